"""The study of Parisi et al. (2021): decision trees that pick the least-energy core count."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier

from pydevmap.atomic import write_atomically
from pydevmap.data.table import Table
from pydevmap.errors import PydevmapError
from pydevmap.evaluation.loop import cross_validate
from pydevmap.evaluation.scores import slowdowns, summarise
from pydevmap.evaluation.splits import FOLDS, Fold, count_groups, make_folds
from pydevmap.methods.formula import MCA_FEATURES, evaluate
from pydevmap.methods.threads import ThreadModel
from pydevmap.studies.devmap.figures import save
from pydevmap.studies.devmap.report import TextTable
from pydevmap.tasks import Runner

Floats = NDArray[np.float64]

AGG = ("F1", "F3", "F4")
# F3 is avgws. Keeping both would split one feature's importance in two.
RAW_AGG = ("op", "tcdm", "transfer", "avgws", "F1", "F4")
MCA = MCA_FEATURES
DYNAMIC = (
    *("PE_idle", "PE_sleep", "PE_alu", "PE_fp", "PE_l1", "PE_l2"),
    *("L1_idle", "L1_read", "L1_write", "L1_conflicts"),
)
TOLERANCES = np.arange(21) / 100

_ALL_STATIC, _PRUNED, _ALL_DYNAMIC, _COST_MODEL = "all static", "pruned", "dynamic", "cost model"
# As many as the paper's Table IV lists.
_MOST_RELEVANT = {_ALL_STATIC: 6, _ALL_DYNAMIC: 12}
_PRINTED_PERCENTS = (0, 5, 8)
_PUBLISHED = {
    "always 8": ("34.8", "", ""),
    "AGG": ("about 57", "over 75", ""),
    "RAW+AGG": ("about 57", "", ""),
    "MCA": ("about 57", "", ""),
    _ALL_STATIC: ("about 57", "near 80", ""),
    _PRUNED: ("61", "79", "over 85"),
}
_SPLIT_TITLES = {"row": "Stratified 10-fold, as in the paper", "program": "Unseen kernels"}
# What the paper did not do gets a tenth of its repeats.
_EXTRA_SHARE = 10


class _FeatureSet(NamedTuple):
    names: Sequence[str]
    values: NDArray[np.float32]
    keep: int | None = None


@dataclass(frozen=True)
class Study:
    """The results of `reproduce`.

    Attributes:
        slowdowns: by split and classifier, chosen over least energy, with shape (repeats, rows).
        importances: for all static and all dynamic features, each one's mean share.
    """

    slowdowns: dict[str, dict[str, Floats]]
    importances: dict[str, dict[str, float]]

    def accuracies(self, split: str, classifier: str) -> Floats:
        """Return the share of rows within each tolerance, with shape (repeats, tolerances)."""
        within = self.slowdowns[split][classifier][:, :, None] <= 1 + TOLERANCES
        return np.asarray(within.mean(axis=1))

    def to_json(self) -> dict[str, Any]:
        def scores(split: str, name: str) -> dict[str, Any]:
            curve = zip(TOLERANCES, self.accuracies(split, name).T, strict=True)
            return {
                "within": {f"{tolerance:g}": summarise(shares) for tolerance, shares in curve},
                "wasted": summarise(self.slowdowns[split][name].mean(axis=1) - 1),
            }

        splits = {
            split: {name: scores(split, name) for name in classifiers}
            for split, classifiers in self.slowdowns.items()
        }
        return {"splits": splits, "importances": self.importances}

    def text_tables(self) -> list[TextTable]:
        return [*map(self._accuracy_table, self.slowdowns), self._importance_table()]

    def _accuracy_table(self, split: str) -> TextTable:
        columns = ["classifier", "exact", "within 5%", "within 8%", "wasted"]
        rows = []
        for name, ratios in self.slowdowns[split].items():
            shares = self.accuracies(split, name).mean(axis=0)[list(_PRINTED_PERCENTS)]
            cells = [f"{100 * share:.1f}" for share in (*shares, ratios.mean() - 1)]
            for index, printed in enumerate(_PUBLISHED.get(name, ()) if split == "row" else ()):
                cells[index] += f" ({printed})" if printed else ""
            rows.append([name, *cells])
        note = "; in brackets, the paper's on its own data" if split == "row" else ""
        return TextTable(f"accuracy-{split}", f"{_SPLIT_TITLES[split]} (%{note})", columns, rows)

    def _importance_table(self) -> TextTable:
        rows = []
        for group, shares in self.importances.items():
            for name in list(shares)[: _MOST_RELEVANT[group]]:
                feature, cores = name.rsplit("_", 1) if group == _ALL_DYNAMIC else (name, "")
                rows.append([group.split()[-1], feature, cores, f"{100 * shares[name]:.1f}"])
        columns = ["kind", "feature", "cores", "importance (%)"]
        return TextTable("table-4", "Table IV: the most relevant features", columns, rows)


def _feature_sets(table: Table) -> dict[str, _FeatureSet]:
    static = {"AGG": AGG, "RAW+AGG": RAW_AGG, "MCA": MCA, _ALL_STATIC: RAW_AGG + MCA}
    sets = {name: _FeatureSet(names, evaluate(names, table)) for name, names in static.items()}
    sets[_PRUNED] = sets[_ALL_STATIC]._replace(keep=_MOST_RELEVANT[_ALL_STATIC])
    names = [f"{feature}_{cores}" for feature in DYNAMIC for cores in table.choices]
    if all(name.lower() in table.columns for name in names):
        try:
            values = np.array([table.columns[name.lower()] for name in names], np.float32).T
        except ValueError as error:
            raise PydevmapError(f"{table.path}: a dynamic feature is no number: {error}") from None
        sets[_ALL_DYNAMIC] = _FeatureSet(names, values)
    return sets


def _classify(
    sets: dict[str, _FeatureSet], labels: NDArray[np.intp], folds: Sequence[Fold]
) -> dict[str, tuple[NDArray[np.intp], Floats]]:
    """Run one repeat. Return each set's choice for every row, and its mean importances."""
    results = {}
    for name, features in sets.items():
        choices, importances = np.empty_like(labels), []
        for fold in folds:
            train, test = features.values[fold.train], features.values[fold.test]
            tree = DecisionTreeClassifier(random_state=fold.seed).fit(train, labels[fold.train])
            importances.append(tree.feature_importances_)
            if features.keep:
                kept = np.argsort(-importances[-1], kind="stable")[: features.keep]
                tree.fit(train[:, kept], labels[fold.train])
                test = test[:, kept]
            choices[fold.test] = tree.predict(test)
        results[name] = choices, np.mean(importances, axis=0)
    return results


def _cost_model_slowdowns(table: Table, folds: Sequence[Fold], runner: Runner) -> Floats:
    choices = np.empty((len(folds) // FOLDS, len(table)), np.intp)
    for outcome in cross_validate(ThreadModel(), table, folds, runner):
        choices[outcome.fold.repeat, outcome.fold.test] = outcome.choices
    return np.array([slowdowns(table.costs, repeat) for repeat in choices])


def _figure_2(study: Study) -> Figure:
    baseline, *_ = classifiers = list(study.slowdowns["row"])
    panels = {
        "Static and dynamic features": ("row", [baseline, "AGG", _ALL_DYNAMIC]),
        "Sets of static features": ("row", ["AGG", "RAW+AGG", "MCA", _ALL_STATIC, _PRUNED]),
        "Unseen kernels (not in the paper)": ("program", [baseline, _PRUNED, _COST_MODEL]),
    }
    panels = {title: panel for title, panel in panels.items() if panel[0] in study.slowdowns}
    figure = Figure((4.4 * len(panels), 4), layout="constrained")
    row = figure.subplots(1, len(panels), sharey=True)
    for axes, (title, (split, names)) in zip(row, panels.items(), strict=True):
        for name in filter(classifiers.__contains__, names):
            colour, dashes = f"C{classifiers.index(name) - 1}", "-"
            if name in (baseline, _COST_MODEL):
                colour, dashes = ("grey", "--") if name == baseline else ("black", "-")
            curve = 100 * study.accuracies(split, name).mean(axis=0)
            axes.plot(100 * TOLERANCES, curve, dashes, color=colour, label=name)
        axes.set(title=title, xlabel="energy tolerance (%)", xlim=(0, 20), xticks=range(0, 21, 5))
        axes.grid(alpha=0.3)
        axes.legend(loc="lower right")
    row[0].set_ylabel("accuracy (%)")
    row[0].set_ylim(top=101)
    return figure


def _write(study: Study, folder: Path) -> None:
    save(_figure_2(study), folder / "figure-2.png")
    write_atomically(folder / "results.json", json.dumps(study.to_json(), indent=1) + "\n")
    sections = ["# Least-energy core counts (Parisi et al. 2021)", "![Figure 2](figure-2.png)"]
    for table in study.text_tables():
        write_atomically(folder / f"{table.name}.csv", table.as_csv())
        sections += [f"## {table.title}", table.as_markdown()]
    if _ALL_DYNAMIC not in study.importances:
        sections.append("The table has no dynamic features, so that classifier is left out.")
    write_atomically(folder / "report.md", "\n\n".join(sections) + "\n")


def reproduce(
    folder: Path,
    table: Table,
    repeats: int = 100,
    seed: int = 0,
    runner: Runner = Runner(),  # noqa: B008 (it is frozen)
    progress: Callable[[int, int], None] | None = None,
) -> Study:
    """Run the study on a table from `pydevmap label`, and write its report into `folder`.

    Beyond the paper, the trees also meet the best fixed count, the default method, and kernels
    that they have not seen.
    """
    if table.kind != "threads":
        raise PydevmapError(f"{table.path}: this study needs a table of thread counts")
    sets = _feature_sets(table)
    extra = -(-repeats // _EXTRA_SHARE)
    folds = {"row": make_folds(table, "row", repeats, seed)}
    if count_groups(table, "program") >= FOLDS:
        folds["program"] = make_folds(table, "program", extra, seed)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise PydevmapError(f"{folder}: cannot make the folder: {error.strerror}") from error

    tasks = [
        (split, of_split[first : first + FOLDS])
        for split, of_split in folds.items()
        for first in range(0, len(of_split), FOLDS)
    ]
    done = runner.map(_classify, [task for _, task in tasks], (sets, table.labels), progress)
    widest = np.full(len(table), len(table.choices) - 1)
    ratios = table.costs / table.costs.min(axis=1, keepdims=True)
    best_fixed = np.full(len(table), ratios.mean(axis=0).argmin())
    study = Study({}, {})
    for split, of_split in folds.items():
        results = [result for (name, _), result in zip(tasks, done, strict=True) if name == split]
        study.slowdowns[split] = {
            f"always {table.choices[-1]}": slowdowns(table.costs, widest)[None],
            **{
                name: np.array([slowdowns(table.costs, result[name][0]) for result in results])
                for name in sets
            },
            f"always {table.choices[best_fixed[0]]}": slowdowns(table.costs, best_fixed)[None],
            _COST_MODEL: _cost_model_slowdowns(table, of_split[: extra * FOLDS], runner),
        }
    for name in filter(sets.__contains__, _MOST_RELEVANT):
        shares = np.mean([result[name][1] for result in done[:repeats]], axis=0)
        order = np.argsort(-shares, kind="stable")
        study.importances[name] = {sets[name].names[i]: float(shares[i]) for i in order}
    _write(study, folder)
    return study
