import json
import os
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pydevmap import PydevmapError
from pydevmap.data.knobs import ALL
from pydevmap.decisions.decision import Decision, Step
from pydevmap.decisions.records import parse_records, read_records
from pydevmap.decisions.rules import summarise
from pydevmap.emit.header import render_header

pytestmark = pytest.mark.usefixtures("project")
SCALE, SAXPY = "a.c:scale#0", "k.cl:saxpy#0"
HOSTILE = "é \"q\" 'r' \\ %41; * ??= $x <b>.c"
RECORD = (
    b"pydevmap-record:1:{'id':'a%27.c:f#0','kind':'threads','function':'f','file':'a%27.c',"
    b"'line':3,'model':'m','decision':null,'confidence':0.5,'abstained':null,'applied':true,"
    b"'rule':[{'max_iterations':9,'decision':1},{'decision':8,'abstained':'far'}],'hash':'0f'};"
)


def ids(*paths):
    return [decision.id for decision in read_records(*paths)]


def test_every_kind_of_host_output(run):
    run("pydevmap-cc -O2 -g -fPIC -ffunction-sections -fopenmp -c a.c main.c")
    run("pydevmap-cc -O2 -flto -fopenmp -c a.c -o full.o")
    run("pydevmap-cc -O2 -flto=thin -fopenmp -c a.c -o thin.o")
    outputs = {
        "lib.a": "ar rc lib.a a.o main.o",
        "thin.a": "ar rcT thin.a a.o main.o",
        "lto.a": "llvm-ar-19 rc lto.a full.o thin.o",
        "lib.so": "clang-19 -fopenmp -shared a.o -o lib.so",
        "joined.o": "ld -r a.o main.o -o joined.o",
        "gc": "clang-19 -fopenmp -Wl,--gc-sections main.o a.o -o gc",
        "full": "clang-19 -fopenmp -flto -fuse-ld=lld -Wl,--gc-sections main.o full.o -o full",
        "thin": "clang-19 -fopenmp -flto=thin -fuse-ld=lld main.o thin.o -o thin",
        "rv.o": "pydevmap-cc --target=riscv32 -fopenmp -c a.c -o rv.o",
    }
    for output, command in outputs.items():
        run(command)
        assert ids(output) == [SCALE], output
    run("strip gc -o stripped")
    assert ids("stripped") == []
    Path("rv.o").unlink()
    Path("loop").symlink_to(".")
    os.mkfifo("pipe")
    (only,) = read_records(".")
    assert only.line == 2


@pytest.mark.parametrize(
    "flags",
    [
        "--target=spir64 -emit-llvm -c -o k.bc",
        "--target=spir64 -emit-llvm -S -o k.ll",
        "--target=nvptx64-nvidia-nvcl -S -o k.ptx",
        "--target=amdgcn-amd-amdhsa -nogpulib -c -o k.o",
    ],
)
def test_every_kind_of_device_output(clang, flags, run):
    run(f"pydevmap-cc {clang} -O2 {flags} k.cl")
    (decision,) = read_records(".")
    assert decision.id == SAXPY
    assert decision.model == ("amd-mi300x" if "amdgcn" in flags else "nvidia-h100")


def test_hostile_names_stay_text(run, pydevmap):
    Path(HOSTILE).write_text(Path("a.c").read_text().replace("scale", "größe"))
    run(["pydevmap-cc", "-fopenmp", "-S", HOSTILE, "-o", "x.s"])
    run("clang-19 -c x.s")
    (decision,) = pydevmap("report --json x.o --header x.h").json["decisions"]
    assert (decision["id"], decision["file"]) == (f"{HOSTILE}:größe#0", HOSTILE)
    assert "größe" in Path("x.h").read_text()
    run("gcc -std=c99 -pedantic -Wall -Werror -fsyntax-only -x c x.h")


def test_json_has_the_documented_fields(run, pydevmap, write_pins):
    run(f"pydevmap-cc -g -fopenmp -c a.c -fdevmap=apply {write_pins({SCALE: 2})}")
    report = pydevmap("report a.o --json").json
    (decision,) = report.pop("decisions")
    assert report == {"schema": 1}
    assert decision.pop("hash") and "confidence" in decision
    assert (
        decision.items()
        >= {
            **{"id": SCALE, "kind": "threads", "function": "scale", "file": "a.c", "line": 2},
            **{"model": "pinned", "decision": 2, "rule": None},
            **{"abstained": None, "applied": True},
        }.items()
    )
    assert pydevmap("report a.o --html a.html").out.split("\n")[3].split()[:3] == [
        SCALE,
        "2",
        "changed:",
    ]
    assert "scale" in Path("a.html").read_text()


def test_bad_input(run, pydevmap):
    run("pydevmap-cc -fopenmp -c a.c main.c")
    assert pydevmap("report main.o --json").json["decisions"] == []
    Path("cut.o").write_bytes(Path("a.o").read_bytes()[:200])
    Path("cut.ll").write_bytes(RECORD[:-9])
    Path("new.ll").write_bytes(RECORD.replace(b":1:", b":2:"))
    Path("empty").touch()
    for name, cause in {
        "absent.o": "No such file",
        "a.c": "use pydevmap annotate",
        "empty": "not an object",
        "cut.o": "cut short",
        "cut.ll": "cut short",
        "new.ll": "newer pydevmap",
    }.items():
        (line,) = pydevmap(f"report {name}", status=1).err.splitlines()
        assert name in line and cause in line
    pydevmap("report", status=2)


def test_check_fails_only_on_drift(run, pydevmap, write_pins):
    run("pydevmap-cc -fopenmp -fdevmap-model=pulp-8c4f -c a.c")
    run("pydevmap-cc --target=spir64 -emit-llvm -c k.cl")
    report = pydevmap("report . --json")
    Path("all.json").write_text(report.out)
    pydevmap("report . --check all.json --strict")

    def changes(command, status):
        drift = pydevmap(f"report --json {command}", status).json["drift"]
        return [(each["change"], each["id"]) for each in drift]

    assert changes("a.o --check all.json", 1) == [("missing", SAXPY)]
    write_pins({SAXPY: "fpga"})
    assert changes(". --check pins.json", 1) == [("unpinned", SCALE), ("changed", SAXPY)]
    Path("one.json").write_text(json.dumps(report.json["decisions"][:1]))
    assert changes(". --check one.json", 0) == [("unpinned", SAXPY)]
    pydevmap("report . --check one.json --strict", status=1)


def test_check_compares_rules_by_their_answers(run, pydevmap, write_pins):
    small, rest = {"max_iterations": 9, "decision": 1}, {"decision": 8}
    run(f"pydevmap-cc -fopenmp -c a.c {write_pins({SCALE: [small, rest]})}")
    write_pins({SCALE: [{**small, "max_iterations": 4}, small, rest]})
    pydevmap("report a.o --check pins.json")
    write_pins({SCALE: [{**small, "max_iterations": 10}, rest]})
    assert "iterations <= 10" in pydevmap("report a.o --check pins.json", status=1).out


def test_check_accepts_a_pinned_rule_that_known_sizes_narrowed(run, pydevmap, write_pins):
    rule = [{"max_transfer": 9, "max_wgsize": 32, "decision": "cpu"}, {"decision": "gpu"}]
    for size in ("wgsize=8", "wgsize=64", "transfer=1"):
        run(f"pydevmap-cc -c k.cl -fdevmap-{size} {write_pins({SAXPY: rule})}")
        pydevmap("report k.o --check pins.json")


@settings(
    max_examples=300,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.integers(0, len(RECORD)),
    st.integers(0, 8),
    st.binary(max_size=3)
    | st.sampled_from([b"null", b"[]", b"{}", b"1e999", b"%ff", b"NaN", b"-1"]),
)
def test_damaged_record_is_read_or_refused(start, length, replacement):
    assert parse_records(RECORD, "x")[0].id == "a'.c:f#0"
    with suppress(PydevmapError):
        decisions = parse_records(RECORD[:start] + replacement + RECORD[start + length :], "x")
        json.dumps([each.to_json() for each in decisions], allow_nan=False)
        render_header(decisions).encode()


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([Step({}, 1)], "serial"),
        ([Step({}, ALL)], "all threads"),
        ([Step({"iterations": 2399}, 1), Step({}, ALL)], "serial below 2,400 iterations"),
        (
            [Step({"demand": 9}, 1), Step({"demand": 99}, 1), Step({}, 8, "far")],
            "serial below 100 cycles of work",
        ),
        (
            [Step({"iterations": 9}, 1), Step({"iterations": 19}, 2), Step({}, 4)],
            "serial below 10 iterations, 2 threads below 20, else 4 threads",
        ),
        (
            [*(Step({"iterations": 10 * n}, n) for n in range(1, 8)), Step({}, 8)],
            "1 to 8 threads, by iterations",
        ),
    ],
)
def test_a_rule_in_words(steps, words):
    assert summarise(Decision(SCALE, "threads", "scale", "a.c", 2, "m").with_steps(steps)) == words


def test_a_first_report_has_a_line_for_each_kernel(run, pydevmap):
    run("pydevmap-cc -fopenmp -fdevmap-model=pulp-8c4f -c a.c")
    run("pydevmap-cc --target=spir64 -emit-llvm -c k.cl")
    _totals, table = pydevmap("report .").out.split("\n\n")
    assert [line.split()[0] for line in table.splitlines()[1:]] == [SCALE, SAXPY]
    (decision,) = read_records("a.o")
    details = pydevmap("report a.o --details").out
    assert all(f"<= {step.bounds['iterations']}" in details for step in decision.steps[:-1])


REFUSED = """\
int sched_getcpu(void);
int getchar(void);
void slots(int *x) {
#pragma omp parallel
  x[sched_getcpu()] = 1;
}
void loud(int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    getchar();
}
"""


def test_each_refusal_has_its_line_and_remedy(run, pydevmap):
    Path("r.c").write_text(REFUSED)
    run("pydevmap-cc -fopenmp -c r.c -o bare.o")
    assert "-g" in pydevmap("report bare.o").err
    run("pydevmap-cc -g -fopenmp -c r.c")
    assert len(read_records(".")) == 2
    brief = pydevmap("report . --html r.html").out
    for text in (brief, pydevmap("report . --details").out, Path("r.html").read_text()):
        assert all(part in text for part in ("r.c:5: ", "force", "r.c:10: ", "harmless=getchar"))


@pytest.mark.parametrize("mode", ["annotate", "apply"])
def test_check_fails_where_a_pin_is_refused(mode, run, pydevmap):
    Path("r.c").write_text(REFUSED)

    def check(status, **pin):
        pins = [{"id": "r.c:slots#0", **pin}, {"id": "r.c:loud#0", "decision": "all"}]
        Path("pins.json").write_text(json.dumps(pins))
        run(f"pydevmap-cc -g -fopenmp -c r.c -fdevmap={mode} -fdevmap-decisions=pins.json")
        return pydevmap("report r.o --check pins.json --json", status).json["drift"]

    (refused,) = check(1, decision=1)
    assert refused["change"] == "refused" and "r.c:5: " in refused["reason"]
    assert check(0, decision=1, force=True) == check(0, decision="all") == []


def test_check_fails_where_an_apply_build_left_a_pin_out(run, pydevmap, write_pins):
    Path("r.c").write_text(REFUSED)
    run("pydevmap-cc -fopenmp -c a.c r.c -fdevmap=apply")
    Path("pins.json").write_text(pydevmap("report a.o --json").out)
    pydevmap("report a.o --check pins.json")
    run(f"pydevmap-cc -fopenmp -c a.c -fdevmap=apply {write_pins({}, 'none.json')}")
    (drift,) = pydevmap("report a.o --check pins.json --json", 1).json["drift"]
    assert drift["change"] == "unapplied"


def test_check_reads_rules_over_demand(run, pydevmap, write_pins):
    rule = [{"max_demand": 900, "decision": 1}, {"decision": "all"}]
    run(f"pydevmap-cc -fopenmp -c a.c -fdevmap=apply {write_pins({SCALE: rule})}")
    Path("again.json").write_text(pydevmap("report a.o --check pins.json --json").out)
    pydevmap("report a.o --check again.json")
    write_pins({SCALE: [{**rule[0], "max_demand": 901}, rule[1]]})
    assert "demand <= 901" in pydevmap("report a.o --check pins.json", 1).out


def test_an_instrumented_program_is_named(run, pydevmap):
    run("pydevmap-cc -fopenmp -fdevmap=measure a.c main.c -o timed")
    run("pydevmap-cc -fopenmp a.c main.c -o plain")
    assert "warning: timed: still instrumented" in pydevmap("report .").err
    assert "instrumented" not in pydevmap("report plain").err
