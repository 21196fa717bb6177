"""`measure` on programs that care about their teams."""

import json
import os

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


def test_a_region_that_waits_in_another_file_keeps_its_threads(measure, pin):
    source = region("waits", "meet();", count=2) + region("harmless", "touch(a + i);")
    teams, _ = measure(f"{source}int main(void) {{ waits(); harmless(); }}")
    assert teams == {"harmless": (1, 2)}
    entries, notes = pin()
    assert not entries and "harmless#0 gets no pin: its work is not known" in notes


def test_only_the_users_word_gives_a_forced_pin(measure, pin):
    source = "_Thread_local int mine;\n" + region("by_thread", "a[i] = ++mine;")
    source += region("by_id", "a[i] = omp_get_thread_num();", "num_threads(4)")
    source += "int main(void) { by_thread(); by_id(); }"

    def forced(entries):
        return {name: each["force"] for name, each in entries.items()}

    assert measure(source)[0] == {"by_thread": (2, 2), "by_id": (1, 2)}
    assert forced(pin()[0]) == {"by_id": False}
    assert "pass --force to measure too" in pin("--force", "a.c:by_t*")[1]
    assert measure(source, "--force=by_thread")[0]["by_thread"] == (1, 2)
    assert forced(pin("--force=by_thread", "--force=by_id")[0]) == {
        "by_id": True,
        "by_thread": True,
    }


def test_rows_and_rules_follow_an_inner_bound(measure, pin):
    source = "int n;\n" + region("rows", "for (int j = 0; j < n; j++) a[i] ^= j;")
    _, rows = measure(f"{source}int main(void) {{ for (n = 10; n < 9999; n *= 100) rows(); }}")
    [first, rest] = pin()[0]["rows"]["extended_rule"]
    assert rows["rows"]["iterations"] == 64
    assert (first["decision"], rest["decision"]) == (1, "all")
    assert first["max_demand"] > 1000


def test_the_program_sees_its_own_team_at_each_count(measure):
    source = region("asks", "tell(a + i);", "num_threads(3)")
    main = "asks(); return a[0] != 3;"
    teams, _ = measure(f"void tell(int *);\n{source}int main(void) {{ {main} }}")
    assert teams == {"asks": (1, 2)}


@pytest.mark.parametrize("is_pipe", [False, True])
def test_every_run_gets_the_input_and_an_ascii_terminal_gets_the_table(
    is_pipe, cli, build, tmp_path
):
    source = "int n;\n" + region("rows", "a[i % 64] = 1;", count="n")
    (tmp_path / "a.c").write_text(f'{HEAD}{source}int main(void) {{ scanf("%d", &n); rows(); }}')
    program = build(tmp_path / "a.c", tmp_path / "a", "-fdevmap=measure")
    (tmp_path / "input").write_text("777")
    in_ascii = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    with (tmp_path / "input").open() as file:
        given = {"input": "777"} if is_pipe else {"stdin": file}
        cli("measure", *QUICK, "-o", tmp_path / "t.csv", "--", program, env=in_ascii, **given)
    assert pandas.read_csv(tmp_path / "t.csv")["iterations"].tolist() == [777]


def test_pin_keeps_the_other_pins_in_its_file(measure, pin, tmp_path):
    measure(region("f", "a[i]++;") + "int main(void) { f(); }")
    own = [{"id": "other.c:mine#0", "function": "mine", "decision": 2}]
    text = json.dumps([*own, {"id": "a.c:f#0", "decision": 2}])
    (tmp_path / "p.json").write_text(text)
    entries, notes = pin()
    assert ([entries["mine"]], entries["f"]["decision"]) == (own, 1)
    assert "p.json.old" in notes and (tmp_path / "p.json.old").read_text() == text
