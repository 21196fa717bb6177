import json
from dataclasses import replace

import numpy as np
import pytest

from pydevmap import PydevmapError, load, load_model, read_table
from pydevmap.cli.main import main
from pydevmap.data.table_writer import write_table
from pydevmap.methods.cpu import SerialThreshold

SOURCE = """
void scale(float *x, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) x[i] *= 2;
}
"""
DEMANDS = [100 * 2**step for step in range(12)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """t.csv follows Amdahl's law with a fork of 5,000: four threads win from a demand of 6,667."""
    folder = tmp_path_factory.mktemp("cpu")
    (folder / "a.c").write_text(SOURCE)
    rows = [
        {"file": "a.c", "iterations": d, "demand": d, "runtime_1": d, "runtime_all": 5000 + d / 4}
        for d in DEMANDS
    ]
    write_table(folder / "t.csv", rows)
    return folder


@pytest.fixture(scope="module")
def table(folder):
    return read_table(folder / "t.csv")


def test_the_threshold_is_the_last_demand_at_which_serial_won(table):
    assert SerialThreshold().fit(table).threshold_ == 6400
    assert SerialThreshold().fit(table[:3]).threshold_ == 400
    assert SerialThreshold().fit(table[-3:]).threshold_ == 0


def test_one_kernel_that_gets_slower_outweighs_several_that_gain(table):
    rows = table.take([*range(12)] * 4)
    rows.costs[:12, 0] *= 4
    assert SerialThreshold(caution=1).fit(rows).threshold_ == 3200
    assert SerialThreshold().fit(rows).threshold_ == 1600


def test_guessed_demands_neither_teach_nor_get_a_decision(table):
    guessed = replace(table.kernels[0], demand={**table.kernels[0].demand, "exact": False})
    rows = replace(table, kernels=[*table.kernels[:2], *[guessed] * 10])
    fitted = SerialThreshold().fit(rows)
    assert fitted.threshold_ == 200
    assert [each.reason is None for each in fitted.decide(rows)] == [True] * 2 + [False] * 10


def test_a_table_without_demand_is_refused(table):
    with pytest.raises(PydevmapError, match="needs the columns `demand` and `runtime_1`"):
        SerialThreshold().fit(replace(table, sizes={"iterations": table.sizes["iterations"]}))


@pytest.mark.parametrize(("method", "size"), [([], "demand"), (["--method=threads"], "iterations")])
def test_a_trained_model_keeps_the_team_where_it_won(folder, table, method, size):
    path = folder / "m.safetensors"
    assert main(["train", str(folder / "t.csv"), "-o", str(path), "--no-score", *method]) == 0
    model = load_model(path)
    decisions = [model.decide(table.kernels[0], **{size: d}).decision for d in DEMANDS]
    assert decisions == np.array([1, "all"], object)[table.labels].tolist()


@pytest.mark.parametrize("schedule", ["static", "dynamic", "guided"])
def test_a_triangle_keeps_its_team_at_every_large_size(tmp_path, capsys, schedule):
    (tmp_path / "t.c").write_text(
        f"void f(float **a, int n) {{\n#pragma omp parallel for schedule({schedule})\n"
        "for (int i = 0; i < n; i++) for (int j = 1; j <= i; j++) a[i][j] += a[i][j - 1];}"
    )
    assert main(["annotate", str(tmp_path / "t.c"), "--json"]) == 0
    [decision] = json.loads(capsys.readouterr().out)["decisions"]
    serial, team = decision["rule"]
    assert (serial["decision"], team["decision"]) == (1, "all")
    assert 16 < serial["max_iterations"] < 1000


def test_the_shipped_model_has_one_threshold_and_never_caps_a_team(folder):
    [kernel] = load(folder / "a.c")
    serial, team = load_model("cpu").decide(kernel).steps
    assert (serial.choice, serial.abstained, team.choice, team.abstained) == (1, None, "all", None)
