"""What the code shows of a construct's data, checked against the copies that a run makes."""

import re
from pathlib import Path

import pytest

from .constructs import OFFLOAD, run_offloading
from .test_constructs import build, constructs, pins

LOOP = (
    "\n#pragma omp target teams distribute parallel for {}\nfor (int i = 0; i < n; i++) a[i]++;\n"
)
MAPPED = LOOP.format("map(a[0:n])")
DATA = "\n#pragma omp target data map({})\n"
ENTER = "\n#pragma omp target enter data map(to: a[0:n])\n"
EXIT = "\n#pragma omp target exit data map({}: a[0:n])\n"
BOTH = DATA.format("a[0:n], b[0:n]")
SWAP = "float *t = a; a = b; b = t;"
STEP = f"static void step(int n, float *a) {{ {MAPPED} }}"
# Whether the data are present at every launch, the code in `main`, and any before it.
CASES = {
    "region": (True, f"{DATA.format('a[0:n]')} for (int r = 0; r < 3; r++) {{ {MAPPED} }}", ""),
    "unmapped": (True, f"{DATA.format('a[0:n]')} {{ {LOOP.format('')} }}", ""),
    "entered": (True, ENTER + MAPPED, ""),
    "nested": (True, f"{ENTER} {DATA.format('a[0:n]')} {{ }} {MAPPED}", ""),
    "swapped": (True, f"{BOTH} for (int r = 0; r < 3; r++) {{ {MAPPED} {SWAP} }}", ""),
    "in the caller": (True, f"{BOTH} {{ step(n, a); step(n, b); }}", STEP),
    "one caller of two": (False, f"{ENTER} step(n, a); step(n, b);", STEP),
    "another array": (False, f"{DATA.format('b[0:n]')} {{ {MAPPED} }}", ""),
    "another section": (False, f"{DATA.format('a[n:n]')} {{ {MAPPED} }}", ""),
    "after the region": (False, f"{DATA.format('a[0:n]')} {{ }} {MAPPED}", ""),
    "deleted": (False, ENTER + ENTER + EXIT.format("delete") + MAPPED, ""),
    "released in a call": (
        False,
        f"{ENTER} release(n, a); {MAPPED}",
        f"static void release(int n, float *a) {{ {EXIT.format('release')} }}",
    ),
    "on one path": (False, f"if (argc > 5) {{ {ENTER} }} {MAPPED}", ""),
    "pointed elsewhere": (False, f"{ENTER} a = b; {MAPPED}", ""),
    "first round only": (
        False,
        f"{ENTER} for (int r = 0; r < 3; r++) {{ {MAPPED} {EXIT.format('from')} }}",
        "",
    ),
}


def program(body, before=""):
    return f"""#include <stdlib.h>
{before}
int main(int argc, char **argv) {{
  int n = 64 * argc;
  float *a = calloc(2 * n, 4), *b = calloc(2 * n, 4);
  {body}
}}
"""


@pytest.mark.parametrize("case", CASES)
def test_a_construct_stays_with_its_data_and_else_moves(case):
    is_resident, *code = CASES[case]
    build(program(*code), *OFFLOAD, "-O2", "-fdevmap=apply")
    [record] = constructs("a.out").values()
    assert record.resident == is_resident
    assert record.status == ("unchanged" if is_resident else "changed")
    if is_resident:
        assert (record.decision, record.applied, record.refusal) == ("gpu", False, None)
        assert run_offloading(["./a.out"])[1]
    else:
        assert len(run_offloading(["./a.out"])[1]) == (
            case in ("one caller of two", "first round only")
        )


def test_callers_in_other_files_may_pass_other_data():
    text = f"{STEP.removeprefix('static')}\nvoid run(int n, float *a) {{ {ENTER} step(n, a); }}"
    build(text, *OFFLOAD, "-c")
    assert not constructs("k.o")["k.c:step#0"].resident


@pytest.mark.parametrize("case", ["region", "unmapped"])
def test_no_report_offers_a_pin_that_would_do_nothing(case, cli):
    text = program(*CASES[case][1:])
    build(text, *OFFLOAD, "-fdevmap=apply")
    assert "left as it is: gpu (where its data are)" in cli("report", "a.out").stdout
    assert '"force": true' not in cli("report", "a.out", "--details").stdout
    build(text, *OFFLOAD, *pins({"id": "k.c:main#0", "decision": "cpu", "force": True}))
    [record] = constructs("a.out").values()
    assert (record.status, record.applied, record.resident) == ("refused", False, True)
    assert "remove any cpu pin" in record.refusal["remedy"]


def test_shared_memory_leaves_a_loop_on_the_device_unless_it_is_pinned(cli_json):
    text = program(MAPPED, "#pragma omp requires unified_shared_memory")
    build(text, *OFFLOAD, "-O2", "-fdevmap=apply")
    assert run_offloading(["./a.out"])[1] == ["main"]
    build(text, *OFFLOAD, *pins({"id": "k.c:main#0", "decision": "cpu"}))
    assert run_offloading(["./a.out"])[1] == []


@pytest.mark.parametrize(
    ("code", "is_copied"),
    [
        ((MAPPED,), True),
        ((MAPPED, "#pragma omp requires unified_shared_memory"), False),
        ((ENTER + MAPPED,), False),
        ((ENTER + LOOP.format("map(always, tofrom: a[0:n])"),), True),
    ],
)
def test_only_copies_that_are_made_are_priced(code, is_copied, cli):
    Path("k.c").write_text(program(*code).replace("64 * argc", "1 << 20"))
    shown = cli("explain", "k.c", "--offload-arch=sm_80", "--json").stdout
    assert any(map(float, re.findall(r'"copies": ([-+.e\d]+)', shown))) == is_copied
