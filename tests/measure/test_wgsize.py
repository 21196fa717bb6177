import json
from pathlib import Path

import pytest

import pydevmap as api
from pydevmap.cli.main import main
from pydevmap.measure.growing_table import GrowingTable
from pydevmap.measure.opencl.launch import plan_launch
from pydevmap.measure.opencl.signature import Signature

pytestmark = pytest.mark.usefixtures("project")
KERNELS = """
kernel void twice(global float *a) { a[get_global_id(0)] *= 2; }
kernel void grouped(global float *a) { a[get_global_id(0)] *= get_local_size(0); }
kernel __attribute__((reqd_work_group_size(16, 2, 1))) void fixed(global float *a) { *a = 0; }
"""


@pytest.fixture
def table(run):
    """Groups of 16 win below 64K work-items, and groups of 256 above."""
    Path("k.cl").write_text(KERNELS)
    rows = [
        f"wgsize,k.cl,twice,{4**power},{1 if power < 8 else 2},1.5,{2 if power < 8 else 1}"
        for power in range(4, 12)
    ]
    header = "kind,file,kernel,items,runtime_16,runtime_64,runtime_256"
    Path("t.csv").write_text("\n".join([header, *rows]))
    return "t.csv"


def printed(run, header, calls):
    prints = "".join(f'printf("%d ", {call});' for call in calls)
    Path("use.c").write_text(f'#include <stdio.h>\n#include "{header}"\nint main() {{ {prints} }}')
    run("gcc -std=c99 -pedantic -Wall -Wextra -Werror use.c -o use")
    return list(map(int, run("./use").stdout.split()))


def records(capsys, *flags):
    capsys.readouterr()
    assert main(["annotate", "--json", "k.cl", *flags]) == 0
    return json.loads(capsys.readouterr().out)["decisions"]


def test_a_pin_reaches_the_header_and_adds_only_its_own_record(table, run, capsys):
    Path("d.csv").write_text(
        "file,kernel,transfer,wgsize,runtime_cpu,runtime_gpu\nk.cl,twice,8,8,2,1"
    )
    assert main(["pin", table, "d.csv", "-o", "pins.json", "--header", "direct.h"]) == 0
    assert [each["kind"] for each in records(capsys)] == ["device"] * 3
    pinned = records(capsys, "-fdevmap-decisions=pins.json", "--emit=header", "-o", "built.h")
    assert [each["kind"] for each in pinned] == ["device", "wgsize", "device", "device"]
    assert (pinned[0]["model"], pinned[0]["decision"]) == ("pinned", "gpu")
    calls = [f"pydevmap_wgsize_twice({items}, 0)" for items in (100, 4**7, 4**8, 2**30)]
    assert printed(run, "direct.h", calls) == printed(run, "built.h", calls) == [16, 16, 256, 256]

    shapes = [(size, axes) for size in (1, 16, 48, 64, 128, 1024) for axes in (1, 2, 3)]
    calls = [f"pydevmap_local_range({s}, {n}, {axis})" for s, n in shapes for axis in range(n)]
    launches = [plan_launch(Signature("k", [], n, ()), {}, 8, size) for size, n in shapes]
    assert printed(run, "built.h", calls) == [x for each in launches for x in each.local_range]


def test_a_model_decides_within_what_the_code_allows(table, capsys):
    assert main(["train", table, "-o", "m.safetensors", "--folds=2"]) == 0
    model, twice = api.load_model("m.safetensors"), api.load("k.cl")[0]
    assert [model.decide(twice, items=items).decision for items in (256, 2**22)] == [16, 256]
    found = records(capsys, "-fdevmap-model=m.safetensors")
    groups = {each["function"]: each for each in found if each["kind"] == "wgsize"}
    assert groups["twice"]["extended_rule"] == model.decide(twice).extended_rule
    assert "depend on the work-group size" in groups["grouped"]["abstained"]
    assert (groups["fixed"]["decision"], groups["fixed"]["abstained"]) == (32, None)


def test_thread_counts_are_not_added_to_a_table_of_work_group_sizes(table):
    with pytest.raises(api.PydevmapError, match="holds wgsize rows"):
        GrowingTable(Path(table), [16, 64, 256])
