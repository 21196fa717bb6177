"""`explain` on models whose reasons are known, because the test wrote them."""

import json
import os

import numpy as np
import pytest

from pydevmap import load, load_model, read_table
from pydevmap.data.table_writer import write_table
from pydevmap.explain.drivers import find_drivers
from pydevmap.methods.estimator import Estimator
from pydevmap.methods.forest import Forest
from pydevmap.methods.model_file import save_model
from pydevmap.methods.registry import make_method

MEGABYTE = 1 << 20
# Each kernel, and the transfer above which the GPU was "measured" to win it.
KERNELS = {
    "copy": ("y[i] = x[i];", 1 << 40),
    "cube": ("float v = x[i]; y[i] = v * v * v + v / 3;", MEGABYTE),
    "series": ("float v = x[i]; for (int k = 1; k < 99; k++) v = v * v + 1.0f / k; y[i] = v;", 0),
}


def opencl(name, body):
    return (
        f"kernel void {name}(global float *y, global const float *x) "
        f"{{ int i = get_global_id(0); {body} }}\n"
    )


class Threshold(Estimator):
    """The GPU exactly where transfer * mem exceeds 3 MiB. It also reads comp, to no effect."""

    def __init__(self, seed=0):
        self.seed = seed

    def predict_proba(self, table):
        raise NotImplementedError

    def export(self):
        leaves = np.array([[0.9, 0.1], [0.2, 0.8]])
        forest = Forest(np.int16([0, -1, -1]), np.float32([3 * MEGABYTE]), leaves)
        return forest.export(["transfer * mem", "comp"], "identity")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explain")
    (folder / "known.cl").write_text("".join(opencl(k, body) for k, (body, _) in KERNELS.items()))
    (folder / "new.cl").write_text(opencl("mine", KERNELS["cube"][0]) + opencl("other", "y[i]++;"))
    rows = [
        {"file": "known.cl", "kernel": name, "transfer": transfer, "wgsize": 64}
        | {"runtime_cpu": 3 if transfer > threshold else 1, "runtime_gpu": 2}
        for name, (_, threshold) in KERNELS.items()
        for transfer in (1 << 10, 1 << 18, 1 << 26)
    ]
    write_table(folder / "table.csv", rows)
    fitted = Threshold().fit(read_table(folder / "table.csv"))
    save_model(fitted, folder / "toy.safetensors", "toy", {"hardware": "a test bench"})
    return folder


@pytest.fixture
def explain(cli_json, folder):
    def run(*arguments, **options):
        return cli_json("explain", *arguments, cwd=folder, **options)["decisions"]

    return run


def test_the_decision_across_sizes_and_its_drivers(explain):
    flags = ["-fdevmap-model=toy.safetensors", f"-fdevmap-transfer={MEGABYTE}"]
    (result,) = explain("new.cl", "--kernel", "mine", *flags)
    assert (result["decision"], result["hardware"]) == ("cpu", "a test bench")
    assert result["assumed"] == ["wgsize"]
    for answer in result["across_sizes"]:
        two_accesses = 2 * answer["sizes"]["transfer"]
        assert answer["decision"] == ("gpu" if two_accesses > 3 * MEGABYTE else "cpu")
    turns = {each["name"]: (each["turns_at"], each["turns_to"]) for each in result["drivers"]}
    assert turns == {"transfer": (2 * MEGABYTE, "gpu"), "mem": (4, "gpu")}
    assert result["neighbours"] == []


def test_it_explains_what_a_build_records(explain, cli_json, folder):
    for flags in ([], ["--target=nvptx64", "-fdevmap-wgsize=128"]):
        built = cli_json("annotate", "new.cl", *flags, cwd=folder)["decisions"]
        for record, result in zip(built, explain("new.cl", *flags), strict=True):
            assert record.items() <= result.items()
            assert result["hardware"] == load_model(record["model"]).card["hardware"]


def test_flags_from_the_environment(explain):
    flags = "-fdevmap=off -fdevmap-model=toy.safetensors -fdevmap-transfer=9000000"
    result = explain("new.cl", env={**os.environ, "PYDEVMAP_FLAGS": flags})[0]
    assert (result["at"]["sizes"]["transfer"], result["at"]["decision"]) == (9000000, "gpu")


def test_the_nearest_kernels_come_with_their_measurements(explain):
    arguments = ["new.cl", "--kernel=mine#0", "--table=table.csv", "--neighbours=2"]
    (result,) = explain(*arguments, "-fdevmap-transfer=50000000")
    twin, second = result["neighbours"]
    assert (twin["kernel"], twin["distance"]) == ("known.cl:cube#0", 0)
    assert (twin["sizes"]["transfer"], twin["best"]) == (1 << 26, "gpu")
    assert twin["costs"] == {"cpu": 3, "gpu": 2}
    assert second["distance"] > 0


def test_a_token_model_is_explained_by_tokens(folder, tmp_path):
    table = read_table(folder / "table.csv")
    save_model(make_method("cnn", table).fit(table), tmp_path / "cnn.safetensors", "cnn", {})
    kernel, model = load(folder / "known.cl")[2], load_model(tmp_path / "cnn.safetensors")
    drivers = find_drivers(model, kernel, {"transfer": 1 << 10, "wgsize": 64})
    tokens = {each.name[6:]: each.value for each in drivers if each.name.startswith("token ")}
    assert tokens
    assert all(kernel.tokens.count(token) == count for token, count in tokens.items())


def test_reasons_to_abstain_and_pins(explain, tmp_path):
    source, pins = tmp_path / "odd.cl", tmp_path / "pins.json"
    source.write_text("float hidden(float);\n" + opencl("odd", "y[i] = hidden(x[i]);"))
    assert "hidden" in explain(source)[0]["reasons_to_abstain"][0]
    pins.write_text(json.dumps({"decisions": [{"id": "odd.cl:odd#0", "decision": "gpu"}]}))
    (pinned,) = explain(source, f"-fdevmap-decisions={pins}")
    assert (pinned["model"], pinned["decision"], pinned["drivers"]) == ("pinned", "gpu", [])


def test_a_region_beside_the_bundled_kernels(explain, tmp_path):
    source = tmp_path / "sum.c"
    source.write_text(
        "void sum(int n, int *a, int *b, int *c) {\n#pragma omp parallel for\n"
        "for (int i = 0; i < n; i++) c[i] = a[i] + b[i];\n}\n"
    )
    (result,) = explain(source, "--iterations", 40, "--model=pulp-8c4f")
    assert result["model"] == "pulp-8c4f"
    counts = {each["sizes"]["iterations"]: each["decision"] for each in result["across_sizes"]}
    assert counts[40] == result["at"]["decision"] < counts[4096]
    assert "iterations" in [each["name"] for each in result["drivers"]]
    nearest = result["neighbours"][0]
    assert nearest["costs"][str(nearest["best"])] == min(nearest["costs"].values())
    assert 10 < nearest["sizes"]["iterations"] < 160


def test_a_region_by_its_work_and_a_refusal(explain, cli, tmp_path):
    source = tmp_path / "w.c"
    loop = "#pragma omp parallel for\nfor (int i = 3; i < n; i += 2)"
    source.write_text(
        f"int getchar(void);\nvoid flat(int n, int *x) {{\n{loop} x[i]++;\n}}\n"
        f"void rows(int n, int m, int *x) {{\n{loop}\n"
        "for (int j = 0; j < m; j++) x[i] += j * x[j]; }\n"
        f"void loud(int n) {{\n{loop}\ngetchar();\n}}\n"
    )
    edge = explain(source, "--kernel=flat")[0]["rule"][0]["max_iterations"]
    below, above = (
        explain(source, "--kernel=flat", "--iterations", count)[0] for count in (edge - 9, edge + 9)
    )
    assert (below["at"]["decision"], above["at"]["decision"], above["assumed"]) == (1, "all", [])
    shown = cli("explain", source, "--iterations", 9)
    assert "pass --demand" in shown.stderr and "* m" in shown.stdout
    words = " ".join(shown.stdout.split())
    assert "w.c:13: it calls getchar" in words and "harmless=getchar" in words


def test_the_text_form(cli, folder):
    arguments = ["new.cl", "--model=toy.safetensors", "--table=table.csv", "--kernel=mine"]
    text = " ".join(cli("explain", *arguments, cwd=folder).stdout.split())
    for part in ("made for a test bench", "gpu at 2,097,152", "(assumed)", "known.cl:cube#0 0.00"):
        assert part in text


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["absent.cl"], 1, "absent.cl: No such file"),
        (["new.cl", "--kernel=typo"], 1, "no kernel 'typo', only new.cl:mine#0, new.cl:other#0"),
        (["new.cl", "--model=table.csv"], 1, "table.csv"),
        (["new.cl", "--table=absent.csv"], 1, "absent.csv"),
        (["new.cl", "-fdevmap-transfer=big"], 2, "invalid value 'big'"),
    ],
)
def test_bad_input(cli, folder, arguments, status, cause):
    assert cause in cli("explain", *arguments, status=status, cwd=folder).stderr
