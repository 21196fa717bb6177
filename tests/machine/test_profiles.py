"""Machine profiles: their files, the cost model's answers, and its correction by measured rows."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from pydevmap import load, load_model
from pydevmap.data.table import Table
from pydevmap.decisions.model import shipped_models
from pydevmap.errors import PydevmapError
from pydevmap.evaluation.training import train
from pydevmap.methods.guard import Guard
from pydevmap.methods.registry import make_method

PROFILES = [name for name, path in shipped_models().items() if path.suffix == ".json"]
KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
SOURCE = """
#define X get_global_id(0)
#define Y get_global_id(1)
kernel void idle(global float *a) {}
kernel void axpy(float s, global float *x, global float *y) { y[X] += s * x[X]; }
kernel void scan(int n, global float *a) { if (X == 0) for (int i = 1; i < n; i++) a[i] += a[i-1]; }
kernel void rows(int n, global float *m, global float *v, global float *out) {
  float s = 0; for (int k = 0; k < n; k++) s += m[X * n + k] * v[k]; out[X] = s; }
kernel void columns(int n, global float *m, global float *v, global float *out) {
  float s = 0; for (int k = 0; k < n; k++) s += m[k * n + X] * v[k]; out[X] = s; }
kernel void product(int n, global float *a, global float *b, global float *c) {
  float s = 0; for (int k = 0; k < n; k++) s += a[Y * n + k] * b[k * n + X]; c[Y * n + X] = s; }
kernel void flat(int n, global float *a, global float *b, global float *c) {
  int i = X / n, j = X % n; float s = 0;
  for (int k = 0; k < n; k++) s += a[i * n + k] * b[k * n + j]; c[X] = s; }
#define PAIRS(name, T) kernel void name(int n, global T *p, global T *f) { T s = 0; \\
  for (int j = 0; j < n; j++) { T d = p[j] - p[X]; s += d * rsqrt(d * d + 1); } f[X] = s; }
PAIRS(pairs, float)
PAIRS(pairs64, double)
kernel void gather(global int *at, global float *a, global float *b) { b[X] = a[at[X]]; }
constant sampler_t S = CLK_FILTER_NEAREST;
kernel void blur(read_only image2d_t in, write_only image2d_t out) {
  float4 s = 0;
  for (int j = -9; j <= 9; j++) for (int i = -9; i <= 9; i++)
    s += read_imagef(in, S, (int2)(X + i, Y + j));
  write_imagef(out, (int2)(X, Y), s); }
"""


@pytest.fixture(scope="module")
def kernels():
    return {kernel.name: kernel for kernel in load(SOURCE, name="a.cl")}


@pytest.fixture
def edited(tmp_path):
    """Write nvidia-a100 with other figures for one side."""

    def write(side="gpu", **figures):
        profile = json.loads(shipped_models()["nvidia-a100"].read_text())
        profile[side] |= figures
        (tmp_path / "mine.json").write_text(json.dumps(profile))
        return tmp_path / "mine.json"

    return write


def test_an_mi300a_copies_nothing_so_it_takes_even_a_stream(kernels):
    model = load_model("amd-mi300a")
    assert model.predict(kernels["axpy"], transfer=GIB).gpu.copies == 0
    choices = [model.decide(kernels[name], transfer=GIB).decision for name in ("axpy", "scan")]
    assert choices == ["gpu", "cpu"]


@pytest.mark.parametrize("name", [name for name in PROFILES if name != "amd-mi300a"])
def test_profiles_give_what_physics_says(name, kernels):
    model = load_model(name)
    assert model.name == name and model.card["checked"].startswith("against")
    for light in ("idle", "axpy", "scan", "rows"):
        decision = model.decide(kernels[light], launches=1)
        assert (decision.decision, decision.abstained) == ("cpu", None), light
    for heavy in ("product", "flat", "pairs", "blur"):
        decision = model.decide(kernels[heavy], launches=1)
        assert [step.choice for step in decision.steps] == ["cpu", "gpu"], heavy
        assert decision.at(transfer=KIB) == ("cpu", None)
        assert decision.at(transfer=64 * MIB) == ("gpu", None)


@pytest.mark.parametrize("name", ["amd-tahiti", "nvidia-gtx970"])
@pytest.mark.parametrize("wgsize", [32, 64, 256])
def test_trained_models_trust_nothing_that_physics_rules_out(name, wgsize, kernels):
    model = load_model(name)
    impossible = [("idle", size, "gpu") for size in (KIB, MIB, GIB)]
    impossible += [("axpy", KIB, "gpu"), ("scan", MIB, "gpu")]
    impossible += [(k, size, "cpu") for k in ("pairs", "product") for size in (64 * MIB, 16 * GIB)]
    for kernel, transfer, device in impossible:
        for known in ({}, {"wgsize": wgsize}, {"wgsize": wgsize, "transfer": transfer}):
            decision = model.decide(kernels[kernel], **known)
            assert decision.at(transfer=transfer, wgsize=wgsize) != (device, None), kernel


def test_the_size_of_a_launch_follows_from_the_bytes(kernels):
    model, n = load_model("nvidia-a100"), 2048
    shapes = {"axpy": (12 * n, n), "rows": (4 * n * n, n), "blur": (32 * n * n, n * n)}
    shapes |= {"product": (12 * n * n, n * n), "flat": (12 * n * n, n * n), "scan": (8 * n, 1)}
    for name, (transfer, items) in shapes.items():
        assert model.predict(kernels[name], transfer=transfer).items == pytest.approx(items), name
    trips = model.predict(kernels["product"], transfer=12 * n * n).work / n**3
    assert trips == pytest.approx(kernels["product"].features["work"] / 128)


def test_a_stream_takes_its_bytes_over_the_bandwidth(kernels, edited):
    model = load_model(edited(launch_us=7, buffer_us=3, copy_gb_s=10, memory_gb_s=500))
    times = model.predict(kernels["axpy"], transfer=12 * 10**8)
    assert times.gpu.seconds == pytest.approx(13e-6 + 0.12 + 0.0024)
    assert (times.gpu.limit, times.cpu.limit) == ("copies", "memory")
    assert model.decide(kernels["axpy"], transfer=0).abstained.startswith("nothing is copied")
    assert load_model(edited(copy_gb_s=0)).decide(kernels["axpy"], transfer=GIB).decision == "gpu"


def test_each_effect_has_its_direction(kernels, edited):
    def busy(name, side="gpu", model="nvidia-t4", changes=None, **sizes):
        kernel = replace(kernels[name], features=kernels[name].features | (changes or {}))
        sizes = {"transfer": GIB, "iterations": 1 << 20, "demand": 1 << 34} | sizes
        return getattr(load_model(model).predict(kernel, **sizes), side).kernel

    assert busy("rows", transfer=MIB) > 2 * busy("columns", transfer=MIB)
    assert busy("columns", "cpu") > 1.5 * busy("rows", "cpu")
    assert busy("gather") > 2 * busy("axpy")
    assert busy("pairs64") > 8 * busy("pairs")
    assert busy("pairs64", model="nvidia-a100") < 2 * busy("pairs", model="nvidia-a100")
    assert busy("pairs", iterations=32) > 50 * busy("pairs")
    assert busy("pairs", wgsize=4) == pytest.approx(8 * busy("pairs", wgsize=64))
    assert busy("pairs", changes={"loops_on_data": 1}) > 1.5 * busy("pairs")
    short = {"demand": 8 << 20, "transfer": KIB}
    assert busy("axpy", changes={"reductions": 4}, **short) > 2 * busy("axpy", **short)
    assert load_model(edited(double_gflops=0)).decide(kernels["pairs64"]).decision == "cpu"


def test_a_collapsed_loop_has_the_strides_of_its_inner_one():
    source = """void f(double (*a)[512], double (*b)[512]) {
    #pragma omp parallel for collapse(2)
    for (int i = 0; i < 512; i++) for (int j = 0; j < 512; j++) a[i][j] = b[j][i]; }"""
    (region,) = load(source, name="a.c")
    assert region.features["traffic_thread"] == pytest.approx(8 + 64, abs=0.1)
    assert region.features["traffic_warp"] == pytest.approx(8 + 32, abs=0.1)


def test_shipped_rates_are_those_that_clpeak_measured(shared_data):
    with (shared_data / "offload" / "peaks.csv").open() as file:
        peaks = list(csv.DictReader(file))
    profiles = {name: json.loads(shipped_models()[name].read_text()) for name in PROFILES}
    measured = [name for name in PROFILES if "clpeak's results" in profiles[name]["card"]["data"]]
    assert len(measured) == 16
    for name in measured:
        profile = profiles[name]
        keys = ("memory_gb_s", "float_gflops", "double_gflops")
        rows = [row for row in peaks if f"({row['result_file']};" in profile["card"]["data"]]
        rates = [[round(float(row[key] or 0)) for key in keys] for row in rows]
        assert [profile["gpu"][key] for key in keys] in rates, name


@pytest.mark.parametrize(
    ("figures", "cause"),
    [
        ({"memory_gbs": 9}, "unknown key gpu.memory_gbs"),
        ({"memory_gb_s": 0}, "gpu.memory_gb_s must be from"),
        ({"copy_gb_s": -1}, "gpu.copy_gb_s must be 0, or"),
        ({"units": "80"}, "gpu.units is not a number"),
        ({"step_ns": float("nan")}, "JSON"),
    ],
)
def test_a_faulty_profile_is_refused_with_its_cause(edited, figures, cause):
    with pytest.raises(PydevmapError, match=f"mine.json: .*{cause}"):
        load_model(edited(**figures))


def measured(kernels, seconds, names=("axpy", "rows", "columns", "product", "pairs", "gather")):
    rows = [(name, 4**power) for name in names for power in range(5, 14)]
    labels = np.array([name for name, _ in rows])
    return Table(
        path=Path("made-up.csv"),
        kind="device",
        choices=("cpu", "gpu"),
        objective="runtime",
        kernels=[kernels[name] for name in labels],
        sizes={
            "transfer": np.array([1.0 * t for _, t in rows]),
            "wgsize": np.full(len(rows), 64.0),
        },
        costs=np.array([seconds(kernels[name], transfer) for name, transfer in rows]),
        programs=labels,
        suites=np.full(len(rows), ""),
        benchmarks=labels,
        source_ids=np.unique(labels, return_inverse=True)[1],
        sources=[""] * len(rows),
    )


@pytest.mark.parametrize("unit", [1, 1000])
def test_measured_rows_correct_a_profile(kernels, edited, tmp_path, unit):
    machine = load_model(edited(copy_gb_s=780, launch_us=4, buffer_us=10))

    def seconds(kernel, transfer):
        times = machine.predict(kernel, transfer=transfer, wgsize=64)
        quirk = 20 if kernel.features["work_math"] else 1
        return times.cpu.seconds, times.gpu.seconds + (quirk - 1) * times.gpu.kernel

    table = measured(kernels, lambda *row: unit * np.array(seconds(*row)))
    train(table, tmp_path / "m.safetensors", "profile=nvidia-a100", scored=False)
    model = load_model(tmp_path / "m.safetensors")
    assert load_model("nvidia-a100").decide(kernels["axpy"], transfer=GIB).decision == "cpu"
    assert model.decide(kernels["axpy"], transfer=GIB).decision == "gpu"
    for name in ("pairs", "product", "flat"):  # The last has no rows.
        times = model.predict(kernels[name], transfer=32 * MIB, wgsize=64)
        ratios = np.array([times.cpu.seconds, times.gpu.seconds]) / seconds(kernels[name], 32 * MIB)
        assert np.abs(np.log2(ratios)).max() < 1, name
    assert model.decide(kernels["blur"], transfer=GIB).abstained is None


def test_measurements_outrank_the_limits_of_a_usual_machine(kernels, saved):
    def trained(gpu_starts):
        table = measured(kernels, lambda _, size: (1e-4 + size / 1e11, gpu_starts + size / 1e9))
        table.costs[table.sizes["transfer"] > 4 * MIB, 1] = 1e-9
        fitted = Guard(make_method("size-tree", table), folds=2).fit(table)
        return fitted.limited_, saved(fitted).decide(kernels["axpy"], transfer=KIB, wgsize=64)

    assert "gpu" in trained(1e-3)[0]
    limited, decision = trained(1e-6)
    assert "gpu" not in limited and (decision.decision, decision.abstained) == ("gpu", None)


def test_explain_gives_both_times_and_their_limits(tmp_path, cli, cli_json):
    (tmp_path / "a.cl").write_text(SOURCE)
    arguments = [tmp_path / "a.cl", "--kernel", "axpy", "--model", "amd-mi50"]
    (case,) = cli_json("explain", *arguments, f"-fdevmap-transfer={GIB}")["decisions"]
    cpu, gpu = (case["at"]["predicted"][side] for side in ("cpu", "gpu"))
    assert (cpu["limit"], gpu["limit"], case["decision"]) == ("memory", "copies", "cpu")
    assert cpu["seconds"] == pytest.approx(GIB / 260e9, rel=0.01)
    assert "limited by" in cli("explain", *arguments).stdout


@pytest.mark.parametrize(
    ("suffix", "architecture", "profile"),
    [
        ("cu", "sm_70", "nvidia-v100"),
        ("cu", "sm_86", "nvidia-rtx5060"),
        ("hip", "gfx90a", "amd-mi250x"),
    ],
)
def test_the_architecture_picks_the_profile(tmp_path, cli_json, suffix, architecture, profile):
    source = tmp_path / f"a.{suffix}"
    source.write_text("__global__ void clear(float *a) { a[threadIdx.x] = 0; }")
    (decision,) = cli_json(
        "annotate", source, f"--offload-arch={architecture}", "-fdevmap-launches=1"
    )["decisions"]
    assert (decision["model"], decision["decision"], decision["abstained"]) == (
        profile,
        "cpu",
        None,
    )


@pytest.mark.parametrize(
    ("update", "status"),
    [
        ("e = __builtin_fmax(e, a[i])", "advised"),
        ("e = e > a[i] ? e : a[i]", "refused"),  # A NaN makes it forget the values before.
        ("e = __builtin_fmin(e, a[i])", "refused"),
    ],
)
def test_a_construct_that_reduces_with_fmax_may_stay_on_the_host(
    tmp_path, cli_json, update, status
):
    (tmp_path / "a.c").write_text(f"""double f(double *a) {{ double e = 0;
    #pragma omp target teams distribute parallel for map(to: a[0:999]) reduction(max: e)
    for (int i = 0; i < 999; i++) {update};
    return e; }}""")
    found = cli_json("annotate", tmp_path / "a.c")["decisions"]
    assert [each["status"] for each in found if each["kind"] == "device"] == [status]


def test_a_reduction_comes_back_after_every_launch(kernels):
    model, plain = load_model("nvidia-v100"), kernels["axpy"]
    reducing = replace(plain, features=plain.features | {"reductions": 1})
    costs = [model.predict(k, transfer=KIB, launches=10**9).gpu.launch for k in (plain, reducing)]
    assert costs == pytest.approx([3.5e-6, 47e-6])
