"""`measure` on programs that care about their teams."""

import json

import pandas
import pytest

QUICK = ["--threads", "1-2", "--repeats", "2"]
ELSEWHERE = """
#include <omp.h>
#include <unistd.h>
static _Atomic int arrived;
void meet(void) { for (arrived++; arrived < 2;) usleep(1000); }
void tell(int *team) { *team = omp_get_num_threads(); }
void touch(int *item) { ++*item; }
"""
HEAD = "#include <omp.h>\n#include <stdio.h>\nvoid meet(void), touch(int *);\nint a[64];\n"


def region(name, statement, clause="", count=64):
    loop = f"for (int i = 0; i < {count}; i++) {statement}"
    return f"void {name}(void) {{\n#pragma omp parallel for {clause}\n{loop}\n}}\n"


@pytest.fixture
def measure(cli_json, build, tmp_path):
    """Return the teams that each function's region had, and its row."""

    def measure(source, *options):
        (tmp_path / "a.c").write_text(HEAD + source)
        (tmp_path / "b.c").write_text(ELSEWHERE)
        program = build(tmp_path / "a.c", tmp_path / "a", tmp_path / "b.c", "-fdevmap=measure")
        table = ["--overwrite", "-o", tmp_path / "t.csv"]
        rows = cli_json("measure", *QUICK, *options, *table, "--", program)["rows"]
        named = {row["kernel"][4:-2]: row for row in rows}
        return {name: (row["team_1"], row["team_2"]) for name, row in named.items()}, named

    return measure


@pytest.fixture
def pin(cli, tmp_path):
    """Pin the table as if one thread had won clearly. Return the entries and the notes."""

    def pin(*options):
        table = pandas.read_csv(tmp_path / "t.csv").assign(runtime_1=1, runtime_2=2, noisy="")
        table.to_csv(tmp_path / "won.csv", index=False)
        notes = cli("pin", tmp_path / "won.csv", "-o", tmp_path / "p.json", *options).stderr
        entries = json.loads((tmp_path / "p.json").read_text())["decisions"]
        return {entry["function"]: entry for entry in entries}, notes

    return pin


def test_the_program_stays_on_its_usual_path(measure):
    source = region("always", "a[i]++;") + region("with_many", "a[i]--;")
    main = "omp_set_num_threads(3); always(); if (omp_get_max_threads() > 1) with_many();"
    teams, _ = measure(f"{source}int main(void) {{ {main} }}")
    assert teams == {"always": (1, 2), "with_many": (1, 2)}


def test_a_region_that_hangs_on_one_thread_keeps_its_team(measure, pin):
    source = region("waits", "meet();", count=2) + region("harmless", "touch(a + i);")
    teams, rows = measure(f"{source}int main(void) {{ waits(); harmless(); }}")
    assert teams == {"waits": (2, 2), "harmless": (1, 2)}
    assert "still running" in rows["waits"]["blocked"]
    entries, notes = pin()
    assert list(entries) == ["harmless"]
    assert "the pin for a.c:harmless#0 trusts that touch" in notes
    assert pin("--strict")[0] == {}


def test_only_the_users_word_gives_a_forced_pin(measure, pin):
    source = region("by_id", "a[i] = omp_get_thread_num();")
    source += region("clause", "a[i]++;", "num_threads(4)")
    source += region("both", "a[i] = omp_get_thread_num();", "num_threads(4)")
    source += "int main(void) { by_id(); clause(); both(); }"
    assert measure(source)[0] == {"by_id": (2, 2), "clause": (1, 2), "both": (4, 4)}
    assert pin()[0] == {}
    entries, notes = pin("--force", "clause", "--force", "a.c:by*")
    assert [(name, each["decision"], each["force"]) for name, each in entries.items()] == [
        ("clause", 1, True)
    ]
    assert "pass --force to measure too" in notes
    assert measure(source, "--force=by_id")[0]["by_id"] == (1, 2)


def test_rows_and_rules_follow_an_inner_bound(measure, pin):
    source = "int n;\n" + region("rows", "for (int j = 0; j < n; j++) a[i] ^= j;")
    _, rows = measure(f"{source}int main(void) {{ for (n = 10; n < 9999; n *= 100) rows(); }}")
    [first, rest] = pin()[0]["rows"]["extended_rule"]
    assert rows["rows"]["iterations"] == 64
    assert (first["decision"], rest["decision"]) == (1, "all")
    assert first["max_demand"] > 1000


def test_calls_behind_a_condition_or_a_clause_are_checked_too(measure, pin):
    source = "int loud;\n" + region("guarded", "if (loud) tell(a + i);")
    source += region("clause", "tell(a + 32 + i);", "num_threads(2)", count=8)
    source += region("quiet", "if (loud) touch(a + i);")
    main = 'loud = 1; guarded(); clause(); loud = 0; quiet(); printf("%d %d", a[0], a[32]);'
    teams, _ = measure(f"void tell(int *);\n{source}int main(void) {{ {main} }}")
    assert teams == {"guarded": (2, 2), "clause": (2, 2), "quiet": (1, 2)}
    assert "a.c:quiet#0 trusts that touch" in pin()[1]
