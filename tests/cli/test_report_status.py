"""What `report` and `explain` say became of a region, in text, JSON and HTML."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from pydevmap.cli.decision_list import print_decisions, print_log, print_totals
from pydevmap.decisions.decision import Decision, Step
from pydevmap.decisions.folding import fold, without_arguments
from pydevmap.decisions.rules import STATUS_WORDS
from pydevmap.decisions.run_log import read_logs
from pydevmap.emit.html import render_report
from pydevmap.errors import PydevmapError, PydevmapWarning

pytestmark = pytest.mark.usefixtures("project")
BUILD = "pydevmap-cc -O2 -g -fopenmp -fdevmap=apply -c"
LOOP = "\n#pragma omp parallel for\nfor (int i = 0; i < n; i++)"
CHAIN = f"""struct link {{ struct link *next; }};
void lengths(int n, struct link **head, int *length) {{{LOOP}
  for (struct link *p = head[i]; p; p = p->next) length[i]++;
}}"""
NOTIFY = f"void notify(int);\nvoid each(int n) {{{LOOP} notify(i); }}"
TILES = f"""void darken(int n, float (*tile)[200000]) {{{LOOP}
  for (int k = 0; k < 200000; k++) tile[i][k] *= 0.75f;
}}"""
REGION = Decision("a.c:f#0", "threads", "f", "a.c", 2, "cpu", "all", applied=True, mode="apply")
REFUSAL = {"cause": "it is odd", "file": "a.c", "line": 3, "remedy": "mend it", "callees": []}
NEVER = REGION.with_steps([Step({"iterations": 0}, 1), Step({}, "all")])
STOPPED = replace(REGION, applied=False, abstained="it is odd", refusal=REFUSAL)


@pytest.mark.parametrize(
    ("decision", "status"),
    [
        (REGION, "unchanged"),
        (NEVER, "unchanged"),
        (replace(NEVER, priced=True), "changed"),
        (replace(REGION, priced=True), "changed"),
        (replace(REGION, timed=True, model="pinned"), "unchanged"),
        (replace(REGION, decision=1), "changed"),
        (replace(REGION, decision=1, applied=False, mode="annotate"), "advised"),
        (replace(REGION, kind="device", dialect="omp-target", decision="gpu"), "unchanged"),
        (replace(REGION, kind="device", dialect="omp-target", decision="cpu"), "changed"),
        (replace(REGION, decision=None, model=None, applied=False), "undecided"),
        (replace(STOPPED, reasons=["unknown-size"]), "undecided"),
        (replace(STOPPED, reasons=["refused"], needs="force"), "refused"),
    ],
)
def test_text_json_and_html_agree(decision, status, capsys):
    words = STATUS_WORDS[status]
    assert decision.to_json()["status"] == status
    print_totals([decision])
    print_decisions([decision], as_json=False)
    print_decisions([decision], as_json=False, details=True)
    text = capsys.readouterr().out
    assert text.splitlines()[0].endswith(f": 1 {words}.") and text.count(f" {words}: ") == 2
    assert ("refused" in text) == (status == "refused") and "below 1 " not in text
    assert f'<b class="{status}">{words}</b>' in render_report([decision])


@pytest.mark.parametrize("source", [CHAIN, NOTIFY, TILES], ids=["chain", "notify", "tiles"])
def test_a_region_with_no_threshold_goes_by_the_clock(source, run, pydevmap):
    Path("r.c").write_text(source)
    run(f"{BUILD} -fdevmap-harmless=notify r.c")
    text = pydevmap("report r.o --html r.html").out
    assert "changed: by the clock" in text
    explained = pydevmap("explain r.c -fdevmap-harmless=notify").out
    for said in (text, explained, Path("r.html").read_text().partition("<body>")[2]):
        assert "by the clock" in said and not re.search("serial below|refused|applied", said)


def test_instances_and_copies_fold_and_fit(run, pydevmap, monkeypatch):
    Path("h.h").write_text(
        "template <class...> struct Pack {};\n"
        f"template <class T> void wipe(float *x, int n) {{{LOOP} x[i] = 0; }}\n"
        f"inline void fill(float *x, int n) {{{LOOP} x[i] = 1; }}\n"
    )
    long = "Pack<" + ", ".join(["unsigned long long"] * 12) + ">"
    for name in "uv":
        Path(f"{name}.cpp").write_text(
            f'#include "h.h"\nvoid {name}(float *x, int n) '
            f"{{ wipe<int>(x, n), wipe<{long}>(x, n), fill(x, n); }}"
        )
    run(f"{BUILD} u.cpp v.cpp")
    monkeypatch.setenv("COLUMNS", "70")
    brief, details = (pydevmap(f"report u.o v.o {flag}").out for flag in ("", "--details"))
    assert brief.startswith("6 OpenMP regions: 6 changed.")
    assert "wipe<...>#0 (x4)" in brief and "fill#0 (x2)" in brief
    assert details.count("changed: ") == 6
    assert max(map(len, (brief + details).splitlines())) <= 70


def test_only_one_piece_of_source_folds():
    first = replace(REGION, line=None, hash="1")
    assert len(fold([first, replace(first, id="b.c:f#0", file="b.c", hash="2")])) == 2
    assert without_arguments("A<B<int>>::operator<<#0") == "A<...>::operator<<#0"


def test_a_cause_names_the_variable_and_follows_line_directives(run, pydevmap):
    Path("m.cpp").write_text(
        "namespace deep { void f() { static thread_local int level;\n"
        '#line 40 "m.pyx"\n#pragma omp parallel\nlevel++; } }'
    )
    run(f"{BUILD} m.cpp")
    report = pydevmap("report m.o")
    assert re.search(r"m.pyx:41: .*level\)", report.out) and "_Z" not in report.out
    assert "with -g" not in report.err


def test_schedules_and_uneven_loops(capsys):
    uneven = {"lost": 0.5, "clause": "schedule(dynamic)"}
    records = [{"priced": True, "schedule": "even"}, {"uneven": uneven}]
    print_decisions([Decision.from_json(REGION.to_json() | each) for each in records], False)
    text = capsys.readouterr().out
    assert "(evened out)" in text and re.search(r"50% .* write schedule\(dynamic\)", text)


@pytest.mark.parametrize(
    ("schedule", "waited", "is_told"), [(None, 30, True), (None, 10, False), ("clock", 30, False)]
)
def test_the_log_gives_the_time_lost_in_waiting(schedule, waited, is_told, capsys):
    Path("run.log").write_text(
        "pydevmap-log:1 7 5 2000000000 10 the threads pay\n"
        "pydevmap-log:1 7 5 9000000000 5 too short for a team\n"
        + f"pydevmap-wait:1 7 {waited} 100 \n" * 2
        + "pydevmap-wait:1 8 1 1\n"
    )
    print_log(read_logs([Path("run.log")], [replace(REGION, log_key="7", schedule=schedule)]))
    text = capsys.readouterr().out
    assert ("600 ms lost" in text) == ("write schedule(dynamic)" in text) == is_told


def test_a_damaged_line_of_waiting():
    log, regions = Path("run.log"), [replace(REGION, log_key="7")]
    log.write_text("pydevmap-log:1 7 5 20 10 pinned\npydevmap-wait:1 7 30 1")
    with pytest.warns(PydevmapWarning, match="cut short"):
        assert read_logs([log], regions).regions[0].imbalance is None
    log.write_text("pydevmap-wait:1 7 30\n")
    with pytest.raises(PydevmapError, match="WAITED TIMED"):
        read_logs([log], regions)


@pytest.mark.skipif(not shutil.which("flang-new-19"), reason="needs flang-19")
def test_explain_reads_fortran_and_states_the_threshold_once(pydevmap):
    Path("h.f90").write_text(
        "module m\ncontains\nsubroutine halve(x, n)\nreal :: x(n)\n!$omp parallel do\n"
        "do i = 1, n\nx(i) = x(i) / 2\nend do\nend subroutine\nend module\n"
    )
    text = pydevmap("explain h.f90 --demand 10").out
    assert text.count("serial below") == 1 and "Across sizes" not in text
    assert re.search("h.f90:[56]", text) and "serial, at demand 10" in text
    assert not list(Path().glob("*.mod"))
    Path("h.f90").write_text("nonsense(")
    assert "h.f90" in pydevmap("explain h.f90", status=1).err
