"""The paper's experiments, the tables that they fill, and the figures that it printed."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from pydevmap.errors import PydevmapError

Rows = Literal["all", "code", "sizes"]

FETCHED = Path("devmap")
_DEVMAP_TABLES = ("cgo17-amd.csv", "cgo17-nvidia.csv")


def table_paths(given: list[Path]) -> list[Path]:
    """Return the tables to study. A folder stands for the DevMap tables in it."""
    paths = []
    for path in given or [FETCHED]:
        if given and not path.is_dir():
            paths.append(path)
        elif found := [path / name for name in _DEVMAP_TABLES if (path / name).exists()]:
            paths += found
        else:
            raise PydevmapError(
                f"{path}: DevMap is not here: run `pydevmap data fetch devmap`, or name a table"
            )
    return paths


@dataclass(frozen=True)
class Experiment:
    """A method under a split, on all rows or on the code-only or size-only set."""

    method: str
    rows: Rows = "all"
    split: str = "row"
    training_folds: int | None = None

    @property
    def name(self) -> str:
        parts = [
            self.method,
            {"all": "", "code": "code-only", "sizes": "size-only"}[self.rows],
            "" if self.split == "row" else self.split,
            f"{self.training_folds}-folds" if self.training_folds else "",
        ]
        return "_".join(filter(None, parts))

    @property
    def is_peer(self) -> bool:
        return self.method.startswith(("deeptune", "cdfg"))


HEADLINES = (Experiment("siamese-d"), Experiment("cnn-d"))


@dataclass(frozen=True)
class Repeats:
    """How often each experiment is run, each time on new folds. 0 leaves it out."""

    headline: int = 10
    peers: int = 1
    others: int = 10

    def of(self, experiment: Experiment) -> int:
        if experiment in HEADLINES:
            return self.headline
        return self.peers if experiment.is_peer else self.others


class Printed(NamedTuple):
    """A score as the paper gives it."""

    mean: float
    std: float | None = None
    ci95: float | None = None


class Line(NamedTuple):
    """A line of a table. `amd` and `nvidia` hold the printed accuracy, then any printed MCC."""

    label: str
    experiment: Experiment | None
    amd: tuple[Printed, ...] = ()
    nvidia: tuple[Printed, ...] = ()


class ScoreTable(NamedTuple):
    name: str
    title: str
    lines: list[Line]
    averages_platforms: bool = False


def _line(label: str, experiment: Experiment | None, amd: str = "", nvidia: str = "") -> Line:
    """Read thousandths: the accuracy's mean, sigma and interval, a slash, and the same for MCC."""

    def read(text: str) -> tuple[Printed, ...]:
        scores = (part.split() for part in text.split("/") if part)
        return tuple(Printed(*(int(number) / 1000 for number in score)) for score in scores)

    return Line(label, experiment, read(amd), read(nvidia))


_E = Experiment
# fmt: off
SCORE_TABLES = [
    ScoreTable("table-04", "Table IV. The CNN on code alone, under three splits", [
        _line("stratified 10-fold", _E("cnn-d", "code"),
              "808 20 14 / 611 41 10", "774 26 19 / 548 53 38"),
        _line("benchmark folds", _E("cnn-d", "code", "benchmark-fold"),
              "730 124 25 / 471 250 51", "756 116 24 / 521 225 46"),
        _line("suite folds", _E("cnn-d", "code", "suite"),
              "492 47 33 / -7 89 64", "443 49 35 / -137 107 76"),
    ]),
    ScoreTable("table-05", "Table V. Sizes alone", [
        _line("tree, raw", _E("size-tree-raw", "sizes"), "738 / 488", "727 / 456"),
        _line("tree, normalised", _E("size-tree", "sizes"), "711 / 422", "724 / 453"),
        _line("MLP, raw", _E("size-mlp-raw", "sizes"), "465 / -12", "535 / 74"),
        _line("MLP, normalised", _E("size-mlp", "sizes"), "731 / 472", "636 / 248"),
    ]),
    ScoreTable("table-07", "Table VII. Size preprocessing (B, D) and a size layer (C, D)", [
        _line("CNN A", _E("cnn-a"), "853 13 9 / 695 27 20", "823 10 7 / 638 21 15"),
        _line("CNN B", _E("cnn-b"), "882 8 6 / 758 15 11", "843 8 6 / 678 17 12"),
        _line("CNN C", _E("cnn-c"), "868 8 6 / 726 17 12", "830 9 6 / 653 17 12"),
        _line("CNN D", _E("cnn-d"), "890 6 4 / 775 12 8", "873 9 6 / 767 18 13"),
        _line("Siamese A", _E("siamese-a"), "882 6 4 / 757 12 9", "859 10 7 / 713 21 15"),
        _line("Siamese B", _E("siamese-b"), "910 8 5 / 816 15 11", "885 8 6 / 765 17 12"),
        _line("Siamese C", _E("siamese-c"), "873 9 7 / 738 19 14", "832 10 7 / 657 20 14"),
        _line("Siamese D", _E("siamese-d"), "917 7 5 / 829 14 10", "888 9 6 / 771 18 13"),
    ]),
    ScoreTable("table-08", "Table VIII. Two peers without (A) and with (B) size preprocessing", [
        _line("DeepTune A", _E("deeptune-a"), "814 20 14", "805 8 6"),
        _line("DeepTune B", _E("deeptune-b"), "855 15 7", "839 7 5"),
        _line("CDFG A", _E("cdfg-a"), "864 10 7", "814 6 4"),
        _line("CDFG B", _E("cdfg-b"), "889 7 5", "853 9 6"),
    ]),
    ScoreTable("table-09", "Table IX. All rows against code alone", [
        _line("CNN, all rows", _E("cnn-d"), "890 6 4 / 775 12 8", "873 9 6 / 741 18 13"),
        _line("CNN, code alone", _E("cnn-d", "code"),
              "808 20 14 / 611 41 10", "774 26 19 / 548 53 38"),
        _line("Siamese, all rows", _E("siamese-d"), "917 7 5 / 829 14 29", "888 9 6 / 771 18 13"),
        _line("Siamese, code alone", _E("siamese-d", "code"),
              "789 19 13 / 578 38 27", "769 24 17 / 539 48 35"),
    ]),
    ScoreTable("table-10", "Table X. Methods compared, trained on 9 or 8 of 10 folds", [
        _line("DeepTune", _E("deeptune-a"), "814", "805"),
        _line("inst2vec (quoted)", None, "802", "810"),
        _line("CDFG", _E("cdfg-a"), "864", "814"),
        _line("DeepLLVM (CNN A)", _E("cnn-a"), "853", "823"),
        _line("CNN", _E("cnn-d"), "890", "873"),
        _line("Siamese", _E("siamese-d"), "917", "888"),
        _line("ProGraML, 8 folds (quoted)", None, "866", "800"),
        _line("CNN, 8 folds", _E("cnn-d", training_folds=8), "894", "877"),
        _line("Siamese, 8 folds", _E("siamese-d", training_folds=8), "908", "879"),
    ], averages_platforms=True),
    ScoreTable("baselines", "Baselines on all rows, which the paper does not print", [
        _line("always one choice", _E("constant")),
        _line("Grewe's tree", _E("grewe")),
        _line("tree on sizes", _E("size-tree")),
    ]),
]
# fmt: on


def experiments() -> list[Experiment]:
    """Return each experiment once, the headlines first and the slow peers last."""
    listed = [line.experiment for table in SCORE_TABLES for line in table.lines if line.experiment]
    return sorted(dict.fromkeys([*HEADLINES, *listed]), key=lambda experiment: experiment.is_peer)
