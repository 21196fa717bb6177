"""Sweeps on devices with limits and faults, and kernels that leave their buffers."""

import json
import subprocess
from pathlib import Path

import pytest

from pydevmap import PydevmapError, read_table
from pydevmap.measure.opencl.devices import select_devices

pytest.importorskip("pyopencl")

STRAYING = """
kernel void matvec(global const float *A, global const float *x, global float *y, int n) {
  int i = get_global_id(0);
  for (int j = 0; j < n; j++) y[i] += A[i * n + j] * x[j];
}
kernel void left(global const float *a, global float *b) {
  b[get_global_id(0)] = a[(int)get_global_id(0) - 1];
}
kernel void wide(global float *b) { b[3 * get_global_id(0)] = 1; }
"""


@pytest.fixture(scope="module")
def layer(tmp_path_factory):
    path = tmp_path_factory.mktemp("layer") / "other_devices.so"
    source = Path(__file__).with_name("other_devices.c")
    subprocess.run(["gcc", "-shared", "-fPIC", source, "-o", path], check=True)
    return path


@pytest.fixture
def sweep(cli, layer, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("POCL_DEVICES", "basic pthread")
    monkeypatch.setenv("OPENCL_LAYERS", str(layer))

    def sweep(source, *options, traits="", spec=""):
        monkeypatch.setenv("TRAITS", traits)
        Path("k.cl").write_text(source)
        Path("k.toml").write_text(spec)
        usual = ["--sizes=192", "--repeats=2", "--spec=k.toml", "--json", "-o", "t.csv"]
        result = cli("measure", "k.cl", *usual, *options)
        output = json.loads(result.stdout)
        left_out = {name[5:-2]: reason for name, reason in output["left_out"].items()}
        return output["rows"], left_out, result.stderr

    return sweep


def test_buffers_grow_to_the_accesses_unless_a_spec_sizes_them(sweep):
    rows, left_out, _ = sweep(STRAYING, "--device=basic", spec="[wide.args]\nb = 'n + 1'")
    assert [row["transfer"] for row in rows] == [pytest.approx(4 * (192 + 3) * 192, rel=1 / 256)]
    assert "before the start of `a`" in left_out["left"]
    assert "gives 193 elements, and it reaches about 576" in left_out["wide"]


def test_without_a_cpu_margins_show_a_stray_access(sweep):
    rows, left_out, _ = sweep(STRAYING, traits="gpus", spec="[left]\noffset=[1]\nargs.b='n + 1'")
    assert [row["kernel"] for row in rows] == ["left"]
    assert {"runtime_gpu_basic", "runtime_gpu_pthread"} < set(rows[0])
    assert "reads outside" in left_out["matvec"] and "writes outside `b`" in left_out["wide"]


def test_limits_bar_only_the_launches_that_break_them(sweep):
    source = """
    kernel void doubles(global double *a) { a[get_global_id(0)] = 1; }
    kernel void few(constant float *c, global float *a) { a[get_global_id(0)] = c[3]; }
    kernel void many(constant float *c, global float *a) { a[0] = c[get_global_id(0)]; }
    """
    rows, _, notes = sweep(source, "--wgsize=32", traits="small", spec="[doubles]\nlocal=[8]")
    assert [row.get("failed_cpu_basic") for row in rows] == [
        "it has no double precision",
        None,
        "it allows 512 bytes of constant memory, not 768",
    ]
    assert "cpu_basic fails doubles: it has no double precision" in notes
    assert read_table("t.csv").labels[[0, 2]].tolist() == [1, 1]


@pytest.mark.parametrize(
    ("trait", "causes"),
    [("crashes", ["None", "crashed"]), ("refuses", ["OUT_OF_RESOURCES"] * 2)],
)
def test_the_other_devices_go_on_when_one_fails(sweep, trait, causes):
    rows, left_out, _ = sweep(STRAYING, "--kernel=wide", "--sizes=192,512", traits=trait)
    assert not left_out and all(row["runtime_cpu_pthread"] for row in rows)
    for row, cause in zip(rows, causes, strict=True):
        assert cause in str(row.get("failed_cpu_basic"))


def test_build_options_and_3d_images_reach_the_driver(sweep):
    Path("my headers").mkdir()
    Path("my headers/h.h").write_text("typedef T number;")
    source = """#include <h.h>
    #pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
    kernel void fill(write_only image3d_t v, global atomic_uint *c) {
      int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
      number n = atomic_fetch_add_explicit(c, 1, memory_order_relaxed, memory_scope_device);
      write_imageui(v, at, (uint4)(n));
    }"""
    options = ["-DT=unsigned int", "-I", "my headers", "-cl-std=CL3.0", "-U", "X", "--device=basic"]
    spec = "[fill]\nsizes=[8]\nargs={v={type='uint4'}, c=1}"
    rows, _, _ = sweep(source, *options, spec=spec)
    assert [(row["items"], row["transfer"]) for row in rows] == [(512, 16 * 512 + 8)]


def test_a_sweep_compares_work_group_sizes(sweep):
    source = """
    kernel void plain(global float *a) { a[get_global_id(0)] *= 2; }
    kernel void grouped(global int *a) { a[get_global_id(0)] = get_local_size(0); }
    kernel __attribute__((reqd_work_group_size(4, 2, 1))) void fixed(global float *a) {}
    """
    rows, left_out, _ = sweep(source, "--knob=wgsize", "--wgsize=8,32,64", traits="small")
    assert [row["failed_64"] for row in rows] == [
        "it allows 32 work-items along a group's axis 0, not 64"
    ]
    assert "--force grouped" in left_out["grouped"] and "groups of 8" in left_out["fixed"]
    table = read_table("t.csv")
    assert (table.kind, table.choices, table.sizes_at(0)) == ("wgsize", (8, 32, 64), {"items": 192})


def test_devices_are_selected_by_name_type_or_title():
    titles = {"cpu": "EPYC with gpu", "gpu_a100": "NVIDIA A100", "gpu_mi50": "AMD MI50"}
    assert select_devices(titles, ["gpu"]) == ["gpu_a100", "gpu_mi50"]
    assert select_devices(titles, ["Nvidia, cpu"]) == ["cpu", "gpu_a100"]
    with pytest.raises(PydevmapError, match="none of: cpu = EPYC"):
        select_devices(titles, ["intel"])
