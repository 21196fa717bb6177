"""The committed table, and the study and the shipped model that are made from it."""

import csv
import json
import shlex
from dataclasses import replace

import numpy as np
import pytest

from pydevmap.data.table import read_table
from pydevmap.data.table_writer import write_table
from pydevmap.decisions.model import load_model
from pydevmap.errors import PydevmapError
from pydevmap.kernels.bundled import bundled_samples, shape_samples
from pydevmap.pulp.energy import read_energy_table
from pydevmap.pulp.excerpt import ENERGY_TABLE
from pydevmap.pulp.labels import Settings, label
from pydevmap.pulp.toolchain import target_flags
from pydevmap.studies.pulp import DYNAMIC, reproduce

APPLIED_TABLE = ENERGY_TABLE.with_name("applied.csv")


@pytest.fixture(scope="module")
def rows():
    with ENERGY_TABLE.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def table(rows, tmp_path_factory):
    """Every seventh row: about one for each kernel, at all sizes in turn."""
    path = tmp_path_factory.mktemp("pulp") / "some.csv"
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows({**row, "file": ENERGY_TABLE.parent / row["file"]} for row in rows[::7])
    return read_table(path)


@pytest.fixture(scope="module")
def study(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    return folder, reproduce(folder, table, repeats=2)


def test_the_table_has_a_row_for_each_sample(rows):
    listed = [
        ((ENERGY_TABLE.parent / row["file"]).resolve(), shlex.split(row["flags"])) for row in rows
    ]
    assert listed == [(s.path, [*target_flags(), *s.flags]) for s in bundled_samples()]


def test_labelling_again_gives_the_committed_energies(rows):
    for row, again in zip(rows[1::120], label(bundled_samples()[1::120]), strict=True):
        committed = [float(row[f"energy_{cores}"]) for cores in range(1, 9)]
        # Exact with Debian's clang 19.1.7; another build of clang may schedule differently.
        assert again.energies(read_energy_table()) == pytest.approx(committed, rel=0.02)


def test_the_shipped_model_and_its_table_still_fit_what_builds_compute(tmp_path):
    rows = list(csv.DictReader(APPLIED_TABLE.read_text().splitlines()))
    samples = [*bundled_samples(), *shape_samples()]
    listed = [(APPLIED_TABLE.parent / row["file"]).resolve() for row in rows]
    assert listed == [s.path for s in samples]
    [again] = label(samples[-1:], Settings(applied=True))[0].rows(read_energy_table())
    for name in ("energy_1", "energy_4", "energy_8"):
        assert again[name] == pytest.approx(float(rows[-1][name]), rel=0.02)

    some = [{**row, "file": APPLIED_TABLE.parent / row["file"]} for row in rows[::17]]
    write_table(tmp_path / "some.csv", some)
    table, model = read_table(tmp_path / "some.csv"), load_model("pulp-8c4f")
    decisions = [
        model.decide(kernel, iterations=iterations, demand=demand)
        for kernel, iterations, demand in zip(
            table.kernels, table.sizes["iterations"], table.sizes["demand"], strict=True
        )
    ]
    # The model itself never abstains, but a build would leave these regions as they are.
    assert {each.id.partition(".")[0]: each.reasons for each in decisions if each.abstained} == {
        "binary_search": ["unknown-size"],
        "sparse_mv": ["unknown-size"],
        "block_match": ["refused"],
        "gain_control": ["refused"],
    }
    chosen = table.costs[np.arange(len(table)), [decision.decision - 1 for decision in decisions]]
    assert np.mean(chosen / table.costs.min(axis=1)) < 1.015


def test_the_cost_model_wastes_little_on_unseen_kernels(study, table):
    wasted = {name: ratios.mean() - 1 for name, ratios in study[1].slowdowns["program"].items()}
    assert wasted["cost model"] < 0.02 < min(wasted["always 8"], wasted["pruned"])
    fixed = [np.mean(costs / table.costs.min(axis=1)) - 1 for costs in table.costs.T]
    assert wasted[f"always {np.argmin(fixed) + 1}"] == pytest.approx(min(fixed))


def test_the_study_scores_always_8_as_the_table_does(study, table):
    results = json.loads((study[0] / "results.json").read_text())["splits"]["row"]
    excess = table.costs[:, 7] / table.costs.min(axis=1) - 1

    assert {"AGG", "RAW+AGG", "MCA", "all static", "pruned", "dynamic"} < results.keys()
    for tolerance in (0, 0.05, 0.08):
        share = results["always 8"]["within"][f"{tolerance:g}"]["mean"]
        assert share == pytest.approx(np.mean(excess <= tolerance))


def test_the_study_writes_figure_2_and_table_4(study):
    folder, results = study
    assert (folder / "figure-2.png").read_bytes().startswith(b"\x89PNG")
    assert "(61)" in (folder / "report.md").read_text()
    listed = list(csv.DictReader((folder / "table-4.csv").read_text().splitlines()))
    assert [row["kind"] for row in listed] == ["static"] * 6 + ["dynamic"] * 12
    assert {row["feature"] for row in listed[6:]} <= set(DYNAMIC)
    assert sum(results.importances["dynamic"].values()) == pytest.approx(1)


def test_a_feature_that_gives_the_label_away_is_found_and_noise_is_not(table, tmp_path):
    random = np.random.default_rng(0)
    costs = 1 + np.eye(8)[random.integers(2, size=len(table))] * -0.5
    leaky = {**table.columns, "pe_sleep_3": costs.argmin(axis=1).astype(str)}

    results = reproduce(tmp_path, replace(table, costs=costs, columns=leaky), repeats=1)

    assert next(iter(results.importances["dynamic"])) == "PE_sleep_3"
    assert results.accuracies("row", "dynamic")[0, 0] == 1
    assert results.accuracies("row", "pruned")[0, 0] < 0.7


def test_a_table_without_dynamic_features_says_so(table, tmp_path):
    few_programs = replace(table, columns={}, programs=table.suites)
    results = reproduce(tmp_path, few_programs, repeats=1)

    assert list(results.slowdowns) == ["row"] and "dynamic" not in results.slowdowns["row"]
    assert "no dynamic features" in (tmp_path / "report.md").read_text()


def test_a_damaged_dynamic_feature_is_named(table, tmp_path):
    damaged = replace(table, columns={**table.columns, "pe_idle_1": np.full(len(table), "n/a")})
    with pytest.raises(PydevmapError, match=r"some\.csv: .*n/a"):
        reproduce(tmp_path, damaged)
