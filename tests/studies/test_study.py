import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.image import imread

from pydevmap import PydevmapError, read_table
from pydevmap.evaluation import loop
from pydevmap.methods.registry import make_method
from pydevmap.studies.devmap import report, study, subsets
from pydevmap.studies.devmap.plan import SCORE_TABLES, Experiment, Repeats, experiments
from pydevmap.studies.devmap.platform import Result, name_platforms

ONLY_HEADLINES = Repeats(headline=1, peers=0, others=0)


@pytest.fixture(autouse=True)
def brief_training(monkeypatch):
    def make_brief(*arguments):
        method = make_method(*arguments)
        return method.set_params(epochs=2) if hasattr(method, "epochs") else method

    monkeypatch.setattr(study, "make_method", make_brief)


@pytest.fixture(scope="module")
def devmap(shared_data):
    files = [shared_data / "devmap" / f"cgo17-{name}.csv" for name in ("amd", "nvidia")]
    return [read_table(file) for file in files]


def rows_of(tables, name):
    return next(table.rows for table in tables if table.name == name)


def column(rows, index, platform=None):
    return " ".join(row[index] for row in rows if platform in (None, row[0]))


def test_tables_one_to_three_are_the_papers(devmap):
    tables = report.text_tables(name_platforms(devmap))
    assert [column(rows_of(tables, "table-01"), i) for i in (1, 2, 3)] == [
        "12 7 6 6 14 14 12 71",
        "16 114 12 8 27 31 48 256",
        "16 527 12 19 27 31 48 680",
    ]
    printed = {
        ("table-02", "AMD"): (
            "10 326 1 9 2 17 35 400",
            "6 201 11 10 25 14 13 280",
            "62/38 62/38 8/92 47/53 7/93 55/45 73/27 59/41",
        ),
        ("table-02", "NVIDIA"): (
            "1 199 5 13 12 19 44 293",
            "15 328 7 6 15 12 4 387",
            "6/94 38/62 42/58 68/32 44/56 61/39 92/8 43/57",
        ),
        ("table-03", "AMD"): (
            "10 37 1 2 2 17 35 104",
            "6 8 11 4 25 14 13 81",
            "62/38 82/18 8/92 33/67 7/93 55/45 73/27 56/44",
        ),
        ("table-03", "NVIDIA"): (
            "1 22 5 4 12 19 44 107",
            "15 46 7 2 15 12 4 101",
            "6/94 32/68 42/58 67/33 44/56 61/39 92/8 51/49",
        ),
    }
    for (name, platform), expected in printed.items():
        assert tuple(column(rows_of(tables, name), i, platform) for i in (3, 4, 5)) == expected


def test_class_a_stands_for_an_npb_kernel(devmap):
    kernels = subsets.one_row_a_kernel(devmap[0].take(np.arange(680)[::-1]))
    assert set(kernels.columns["dataset"][kernels.suites == "npb-3.3"]) == {"A"}


def test_the_papers_figures_stand_beside_ours(devmap):
    platform = name_platforms(devmap)[1]
    scores = {name: {"mean": 0.5} for name in ("mcc", "of_oracle", "speedup")}
    scores["accuracy"] = {"mean": 0.9, "std": 0.02, "ci95": 0.01}
    platform.results[Experiment("siamese-d")] = Result(3, [], scores)
    assert rows_of(report.text_tables([platform]), "table-07")[-1] == [
        *("Siamese D", "NVIDIA", "88.8 ± 0.6 (0.9)", "90.0 ± 1.0 (2.0)", "+1.2"),
        *("0.771 ± 0.013 (0.018)", "0.500", "50.0%", "0.50x", "3"),
    ]


def test_table_ten_has_the_papers_means(devmap):
    rows = rows_of(report.text_tables(name_platforms(devmap)), "table-10")
    means = " ".join(row[2] for row in rows if row[1] == "mean")
    assert means == "81.0 80.6 83.9 83.8 88.2 90.3 83.3 88.6 89.4"


def test_the_subsets_drop_incoherent_labels(own_table):
    code = subsets.code_only(own_table)
    assert [kernel.name for kernel in code.kernels] == [f"k{n}" for n in range(24) if n % 3 != 2]
    assert all(np.isnan(values).all() for values in code.sizes.values())

    # The first six rows are best on the GPU, GPU, CPU, CPU, CPU and GPU.
    sizes = {"transfer": np.array([1.0, 1, 1, 2, 2, 3]), "wgsize": np.array([8.0, 8, 9, 8, 8, 8])}
    kept = subsets.size_only(replace(own_table.take(range(6)), sizes=sizes))
    assert kept.labels.tolist() == [1, 0, 0, 1]
    sizes["wgsize"][2] = 8
    kept = subsets.size_only(replace(own_table.take(range(6)), sizes=sizes))
    assert kept.sizes["transfer"].tolist() == [2, 3]


def test_the_whole_study_on_a_table_of_ones_own(own_table, tmp_path):
    pytest.importorskip("torch")
    counts = []
    (platform,) = study.reproduce(
        [own_table], tmp_path, Repeats(1, 1, 1), progress=lambda *pair: counts.append(pair)
    )
    assert set(platform.results) == set(experiments())
    assert counts == sorted(counts) and counts[-1][0] == counts[-1][1]

    text = (tmp_path / "report.md").read_text()
    assert "paper's" not in text and "quoted" not in text and "not run" not in text
    for name in ("figure-1", "figure-2", "figure-3", "figure-4", "siamese-projection"):
        assert f"({name}.png)" in text
        assert imread(tmp_path / f"{name}.png").std() > 0
    assert all((tmp_path / f"{table.name}.csv").exists() for table in SCORE_TABLES)

    # Half the rows are best on each device, and sizes never repeat.
    results = json.loads((tmp_path / "results.json").read_text())["own"]
    assert results["rows"] == {"all": 48, "code": 16, "sizes": 48}
    with (tmp_path / "baselines.csv").open() as file:
        shown = {row["method"]: float(row["accuracy"]) for row in csv.DictReader(file)}
    assert shown["always one choice"] <= 50 < 75 < shown["Grewe's tree"]
    assert shown["Grewe's tree"] == round(
        100 * results["experiments"]["grewe"]["accuracy"]["mean"], 1
    )


def test_an_interrupted_study_resumes_and_gives_the_same(own_table, tmp_path, monkeypatch):
    def interrupt(done, _total):
        if done == 13:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        study.reproduce([own_table], tmp_path / "cut", ONLY_HEADLINES, progress=interrupt)
    partial = json.loads((tmp_path / "cut" / "results.json").read_text())
    assert list(partial["own"]["experiments"]) == ["siamese-d"]

    study.reproduce([own_table], tmp_path / "whole", ONLY_HEADLINES)
    fits, run_fold = [], loop._run_fold
    monkeypatch.setattr(loop, "_run_fold", lambda *task: fits.append(task) or run_fold(*task))
    study.reproduce([own_table], tmp_path / "cut", ONLY_HEADLINES)
    assert len(fits) == 20 - 13
    for file in ("results.json", "report.md", "siamese-projection.png"):
        assert (tmp_path / "cut" / file).read_bytes() == (tmp_path / "whole" / file).read_bytes()


def test_a_thread_table_without_suites_or_sources_skips_what_it_cannot_support(own_table, tmp_path):
    rows = own_table.take(range(24))
    table = replace(
        rows,
        kind="threads",
        choices=(1, 2, 4),
        costs=np.column_stack([rows.costs, np.full(24, 9)]),
        kernels=[replace(kernel, ir=None) for kernel in rows.kernels],
        sizes={"iterations": rows.sizes["transfer"]},
        suites=np.full(24, ""),
        sources=[""] * 24,
    )
    (platform,) = study.reproduce([table], tmp_path, Repeats(1, 1, 1))
    reasons = {experiment.name: reason for experiment, reason in platform.skipped.items()}
    assert "needs a `suite` column" in reasons["cnn-d_code-only_suite"]
    assert "code-only set, the row split needs at least 10 rows" in reasons["cnn-d_code-only"]
    assert "source code" in reasons["deeptune-a"] and "IR" in reasons["cdfg-b"]
    assert "needs a device table" in reasons["grewe"]
    assert Experiment("siamese-d") in platform.results
    assert reasons["grewe"] in (tmp_path / "report.md").read_text()


def test_a_table_that_supports_nothing_is_refused(own_table, tmp_path):
    with pytest.raises(PydevmapError, match="one class only"):
        study.reproduce([own_table.take(own_table.labels == 0)], tmp_path / "out")
    with pytest.raises(PydevmapError, match="at least 10 rows"):
        study.reproduce([own_table.take(range(6))], tmp_path / "out")
    assert not (tmp_path / "out").exists()
