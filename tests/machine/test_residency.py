"""Copies, footprint and items as three sizes, from flags to headers and tables."""

import ctypes
import itertools
import re
from pathlib import Path

import pytest

from pydevmap import load, load_model, read_table
from pydevmap.data.table import Table
from pydevmap.decisions.rules import verdict
from pydevmap.errors import PydevmapError
from pydevmap.evaluation.training import train

pytestmark = pytest.mark.usefixtures("project")
MIB, GIB = 1 << 20, 1 << 30
PROFILE = "nvidia-a100"
FALLBACK = -1
DECAY = "kernel void decay(global float *x) { x[get_global_id(0)] *= 0.999f; }\n"
ROWS = """kernel void rows(int n, global float *m, global float *out) {
  float s = 0; for (int k = 0; k < n; k++) s += m[get_global_id(0) * n + k];
  out[get_global_id(0)] = s; }
"""


@pytest.fixture
def decay():
    Path("decay.cl").write_text(DECAY)
    return load("decay.cl")[0]


def test_launches_share_the_copies_and_not_the_footprint(decay):
    model = load_model(PROFILE)
    once, often = (model.predict(decay, transfer=GIB, launches=n) for n in (1, 100))
    assert often.gpu.copies == pytest.approx(once.gpu.copies / 100)
    assert often.gpu.launch <= once.gpu.launch
    assert (often.footprint, often.gpu.kernel, often.cpu) == (GIB, once.gpu.kernel, once.cpu)
    with pytest.raises(PydevmapError, match="launches must be a whole number from 1"):
        model.decide(decay, launches=0)


def test_the_footprint_follows_from_the_items(decay):
    model = load_model(PROFILE)
    for transfer in (0, 1000):
        assert model.predict(decay, transfer=transfer, items=MIB).footprint == 8 * MIB
        assert model.decide(decay, transfer=transfer, items=64 * MIB).at() == ("gpu", None)
    (rows,) = load(ROWS, name="rows.cl")
    assert model.predict(rows, transfer=64 * MIB, items=MIB).footprint == pytest.approx(64 * MIB)


@pytest.mark.parametrize("transfer", [16 * MIB, GIB])
def test_unknown_reuse_names_the_fewest_launches_that_pay(decay, transfer):
    model = load_model(PROFILE)
    said = model.decide(decay, transfer=transfer).abstained
    count = int(re.fullmatch(r"gpu if the data stay for (\d+) launches or more", said)[1])
    assert model.decide(decay, transfer=transfer, launches=count).at() == ("gpu", None)
    assert model.decide(decay, transfer=transfer, launches=count - 1).at() == ("cpu", None)


def test_a_rule_trusts_the_cpu_only_where_no_reuse_would_help(decay):
    model = load_model(PROFILE)
    rule, resident = model.decide(decay), model.decide(decay, launches=10**12)
    assert re.search(r"gpu if the data stay for \d+ launches or more$", verdict(rule))
    for transfer in (3**power for power in range(1, 24)):
        is_sure = rule.at(transfer=transfer) == ("cpu", None)
        is_tiny = model.predict(decay, transfer=transfer).work < 1e5
        assert is_sure == (is_tiny or resident.at(transfer=transfer) == ("cpu", None))


def test_a_trained_model_sees_a_launchs_share(decay):
    model = load_model("amd-tahiti")
    one, ten = (model.decide(decay, wgsize=64, launches=n) for n in (None, 10))
    for share in (3**power for power in range(1, 24)):
        assert ten.at(transfer=10 * share + 9) == one.at(transfer=share)
    shared = model.decide(decay, transfer=10 * MIB, wgsize=64, launches=10)
    assert shared.confidence == model.decide(decay, transfer=MIB, wgsize=64).confidence


def test_flags_give_a_cuda_kernel_its_sizes(pydevmap):
    Path("a.cu").write_text("__global__ void k(float *a) { a[blockIdx.x * 256 + threadIdx.x]++; }")

    def answer(flags):
        found = pydevmap(f"annotate a.cu --offload-arch=sm_80 --json {flags}").json["decisions"][0]
        return found["decision"], found["abstained"]

    assert answer("") != ("cpu", None)
    assert answer(f"-fdevmap-transfer={GIB}")[1].startswith("gpu if the data stay for")
    assert answer(f"-fdevmap-transfer={GIB} -fdevmap-launches=1") == ("cpu", None)
    assert answer(f"-fdevmap-transfer={GIB} -fdevmap-launches=5000") == ("gpu", None)
    assert answer(f"-fdevmap-transfer=4096 -fdevmap-items={GIB}") == ("gpu", None)
    for flag in ("launches=0", "items=0", "items=many"):
        assert "from 1 up" in pydevmap(f"annotate a.cu -fdevmap-{flag}", status=2).err


@pytest.mark.parametrize(
    ("name", "flags"), [(PROFILE, ""), ("amd-tahiti", ""), ("amd-tahiti", "-fdevmap-launches=7")]
)
def test_a_header_decides_by_launches_as_the_model_does(decay, pydevmap, run, name, flags):
    pydevmap(f"annotate decay.cl -fdevmap-model={name} {flags} -o d.h")
    Path("use.c").write_text('#include "d.h"\nvoid *f = pydevmap_device_decay_by_launches;\n')
    run("gcc -Wall -Wextra -Wconversion -Werror -shared -fPIC use.c -o use.so")
    library = ctypes.CDLL(str(Path("use.so").absolute()))
    signature = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_uint64] * 4, ctypes.c_int)
    function, model = signature(ctypes.c_void_p.in_dll(library, "f").value), load_model(name)
    launches = [1, 3, 30, 1000] + [0] * (not flags)
    items = [0, 100, 64 * MIB] if model.is_profile else [0]
    grid = list(itertools.product([3**power for power in range(6, 22)], items, launches))
    agreed = 0
    for transfer, count, sharers in grid:
        sizes = {"transfer": transfer, "items": count or None, "launches": sharers or None}
        wanted = model.decide(decay, wgsize=64, **sizes)
        expected = FALLBACK if wanted.abstained else ["cpu", "gpu"].index(wanted.decision)
        agreed += function(transfer, 64, count, sharers, FALLBACK) == expected
    assert agreed >= 0.95 * len(grid)


def test_predict_reads_and_shows_each_rows_sizes(decay, pydevmap):
    rows = ["107374,67108864,", f"{GIB},,5000", f"{GIB},,1", f"{GIB},,"]
    Path("t.csv").write_text(
        "\n".join(["file,transfer,items,launches", *(f"decay.cl,{r}" for r in rows)])
    )

    def answers(flags=""):
        found = pydevmap(f"predict t.csv --model {PROFILE} --json {flags}").json["decisions"]
        return [None if each["abstained"] else each["decision"] for each in found]

    assert answers() == ["gpu", "gpu", "cpu", None]
    assert answers("-fdevmap-launches=900") == ["gpu", "gpu", "cpu", "gpu"]
    assert re.search(r"107,374 +67,108,864 +gpu", pydevmap(f"predict t.csv --model {PROFILE}").out)


def test_a_table_of_resident_rows_trains_and_survives_pandas(decay):
    model, lines = load_model(PROFILE), ["file,transfer,wgsize,launches,runtime_cpu,runtime_gpu"]
    for transfer, launches in itertools.product([4**power for power in range(6, 15)], (1, 300)):
        times = model.predict(decay, transfer=transfer, wgsize=64, launches=launches)
        lines.append(f"decay.cl,{transfer},64,{launches},{times.cpu.seconds},{times.gpu.seconds}")
    Path("t.csv").write_text("\n".join(lines))
    table = read_table("t.csv")
    for each in (table, Table.from_pandas(table.to_pandas())):
        assert list(each.sizes["transfer"][:2]) == [4096, 13]
        assert list(each.launch_sizes()["transfer"][:2]) == [4096, 4096]
    train(table, Path("m.safetensors"), f"profile={PROFILE}", scored=False)
    sizes = {"transfer": 64 * MIB, "wgsize": 64, "launches": 300}
    fitted = load_model("m.safetensors").predict(decay, **sizes)
    assert fitted.gpu.seconds == pytest.approx(model.predict(decay, **sizes).gpu.seconds, rel=0.05)
    Path("t.csv").write_text(f"{lines[0]}\ndecay.cl,1,1,0,1,1\n")
    with pytest.raises(PydevmapError, match="`launches` is '0'"):
        read_table("t.csv")


def test_measure_shares_a_copy_among_launches(decay, cli_json):
    pytest.importorskip("pyopencl")
    sizes = ["-fdevmap-items=256", "-fdevmap-launches=5", "--repeats", "2"]
    (row,) = cli_json(
        "measure", Path("decay.cl").absolute(), *sizes, "-o", Path("t.csv").absolute()
    )["rows"]
    assert (row["items"], row["launches"], row["transfer"]) == (256, 5, 2048)
