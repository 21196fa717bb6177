import json
import os
from pathlib import Path

import pytest

from pydevmap import PydevmapError, read_table

pytest.importorskip("pyopencl")

from pydevmap.measure.opencl.devices import choice_names
from pydevmap.measure.opencl.launch import plan_launch
from pydevmap.measure.opencl.sweep import plan_kernels

KERNELS = """
#include "real.h"
typedef struct { float x, y; } Point;
kernel void crash(global float *y) { y[get_global_id(0) << 40] = 1; }
kernel void saxpy(global const real *x, global real *y, real a, int n) {
  int i = get_global_id(0);
  if (i < n) y[i] += a * x[i];
}
kernel void hang(global volatile int *y) { while (get_global_size(0) > 64) y[0]++; }
kernel void checked(global const int *m, global Point *out, local float *tile, int rows) {
  if (rows != get_global_size(0) / 2 || m[4 * rows * rows - 1] != 7) __builtin_trap();
}
static size_t row(void) { return get_global_id(1); }
kernel void copy(read_only image2d_t from, write_only image2d_t to, sampler_t sampler) {
  int2 at = (int2)(get_global_id(0), row());
  write_imagef(to, at, read_imagef(from, sampler, at));
}
kernel __attribute__((reqd_work_group_size(48, 1, 1)))
void grouped(constant uchar3 *colours, local ulong *scratch) {}
"""
SPEC = """
[checked]
sizes = [8]
global = ["2 * n"]
local = [4]
[checked.args]
m = { count = "4 * n * n", value = 7 }
out = { type = "float2", count = "n", copy = "out" }

[grouped]
skip = true
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my kernels ")
    (folder / "real.h").write_text("typedef REAL real;\n")
    (folder / "spec.toml").write_text(SPEC)
    (folder / "k.cl").write_text(KERNELS)
    return folder / "k.cl"


@pytest.fixture(scope="module")
def signatures(source):
    return {plan.kernel.name: plan.signature for plan in plan_kernels([source], ["-DREAL=double"])}


def test_devices_are_named_by_type_and_by_what_tells_them_apart():
    assert choice_names(["gpu", "cpu"], ["Tahiti", "Core i7"]) == ["gpu", "cpu"]
    assert choice_names(["cpu"] * 2, ["basic-znver3", "pthread-znver3"]) == [
        "cpu_basic",
        "cpu_pthread",
    ]
    assert choice_names(["gpu"] * 2, ["GTX 970", "GTX 970"]) == ["gpu_0", "gpu_1"]


def test_arguments_follow_from_the_signature(signatures):
    saxpy = plan_launch(signatures["saxpy"], {}, 100, 64)
    assert (saxpy.global_range, saxpy.transfer) == ((128,), 3 * 128 * 8)
    assert [(each.dtype, each.values) for each in saxpy.arguments[2:]] == [
        ("f8", (1,)),
        ("i4", (100,)),
    ]
    copy = plan_launch(signatures["copy"], {}, 16, 64)
    assert (copy.global_range, copy.local_range, copy.transfer) == ((16, 16), (8, 8), 2 * 256 * 16)
    grouped = plan_launch(signatures["grouped"], {}, 96, 64)
    assert (grouped.wgsize, [each.bytes for each in grouped.arguments]) == (48, [96 * 4, 48 * 8])


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({}, "`out` has type Point"),
        ({"args": {"m": "rows * 2"}}, "cannot work out 'rows \\* 2'"),
        ({"args": {"m": "n - 8"}}, "not a count"),
        ({"args": {"m": {"copy": "up"}}}, "`copy` must be one of"),
        ({"global": ["n"], "local": [2, 2]}, "as many axes"),
        ({"global": [10**400]}, "cannot work out 1000"),
        ({"global": ["-" * 9000 + "n"]}, "cannot work out '---"),
        ({"global": ["n"], "local": [2], "offset": ["1e999"]}, "not a position"),
        ({"args": {"m": {"type": "int", "value": 10**30}}}, "`m`: 1e\\+30 is beyond any integer"),
    ],
)
def test_a_launch_that_cannot_be_planned_says_why(signatures, spec, cause):
    with pytest.raises(PydevmapError, match=cause):
        plan_launch(signatures["checked"], spec, 8, 4)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("[saxpy", "not TOML or JSON"),
        pytest.param("saxpy = " + "[" * 9000, "not TOML or JSON", id="nested"),
        (f"[saxpy]\nsizes = [{10**30}]", "`sizes` must be whole numbers"),
        ("[saxpy]\nskip = ''", "`skip` must be true or false"),
        ("[daxpy]", "no kernel is named daxpy"),
        ("[saxpy]\nsize = [1]", "`size` is none of"),
        ('{"saxpy": {"args": {"z": 1}}}', "has no parameter `z`"),
    ],
)
def test_a_bad_spec_is_refused_before_anything_runs(source, tmp_path, spec, cause):
    (tmp_path / "spec").write_text(spec)
    with pytest.raises(PydevmapError, match=cause):
        plan_kernels([source], ["-DREAL=float"], tmp_path / "spec")


def test_the_examples_spec_sizes_its_matrix():
    example = Path(__file__).parents[2] / "examples/own-hardware/kernels.cl"
    matvec = plan_kernels([example], spec=example.with_suffix(".toml"))[-1]
    assert plan_launch(matvec.signature, matvec.spec, 64, 64).transfer == 4 * (64 * 64 + 64 + 64)


def test_kernels_that_crash_or_hang_lose_only_their_own_rows(cli, source, tmp_path):
    options = ["--sizes=64,256", "--repeats=2", "--timeout=3", "-DREAL=float", "--json"]
    options += ["--spec", source.with_name("spec.toml"), "-o", tmp_path / "t.csv"]
    environment = {**os.environ, "POCL_DEVICES": "basic pthread"}
    result = json.loads(cli("measure", source, *options, env=environment).stdout)
    assert {name: cause.split()[0] for name, cause in result["left_out"].items()} == {
        "k.cl:crash#0": "crashed",
        "k.cl:hang#0": "hung:",
    }
    table = read_table(tmp_path / "t.csv")
    assert sum(choice.startswith("cpu_") for choice in table.choices) >= 2
    assert [
        (k.name, size) for k, size in zip(table.kernels, table.sizes["transfer"], strict=True)
    ] == [
        ("saxpy", 768),
        ("saxpy", 3072),
        ("hang", 512),
        ("checked", 4 * 64 * 4 + 8 * 8),
        ("copy", 2048),
        ("copy", 8192),
    ]


def test_no_driver_is_a_message(cli, source, tmp_path):
    environment = {**os.environ, "OCL_ICD_VENDORS": str(tmp_path)}
    result = cli(
        "measure", source, "-DREAL=int", "-o", tmp_path / "t.csv", env=environment, status=1
    )
    assert "no OpenCL device" in result.stderr
