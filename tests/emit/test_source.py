import json
import random
import re
from dataclasses import replace
from pathlib import Path

import pytest

from pydevmap.data.knobs import ALL
from pydevmap.decisions.decision import Decision, Step
from pydevmap.emit.source.edits import Rewrite, rewrite_file, unified_diff
from pydevmap.emit.source.program_facts import ProgramFacts
from pydevmap.emit.source.under_gcc import compare_with_gcc
from pydevmap.toolchain.database import Compile

pytestmark = pytest.mark.usefixtures("project")
EMIT = "annotate --emit source"
AWKWARD = (
    b"\xef\xbb\xbf/* caf\xe9 */\r\n"
    b"void f(int *x) {\r\n"
    b"\t#  pragma omp parallel \\\r\n"
    b"\t   for /* one\r\n two */ schedule(static) // why\r\n"
    b"\tfor (int i = 0; i < 64; i++) x[i]++;\r\n"
    b"#if 0\r\n#pragma omp parallel\r\n#endif\r\n"
    b"}"
)
RULE = [
    {"max_iterations": 10, "decision": 1},
    {"max_iterations": 20, "decision": 2},
    {"decision": 3},
]
SERIAL_IF_SMALL = RULE[:1]
OMP = "#include <omp.h>\n"
STRICT = "-fopenmp -Wall -Wextra -Werror -c"
LOOP = "  for (int i = 0; i < n; i++) x[i] = 1;\n"


def rewrite(path, decisions):
    decisions = [each.for_resizing() for each in decisions]
    job = Compile(path, [])
    return rewrite_file([job], decisions, ProgramFacts(decisions, {}), [compare_with_gcc(job)])


def function(name, clauses="", construct="parallel for", loop=LOOP):
    return f"void {name}(int *x, int n) {{\n#pragma omp {construct} {clauses}\n{loop}}}\n"


@pytest.fixture
def teams(run):
    """Return what GCC's code asks of its runtime in each call: 0 is the program's own team."""

    def teams(source, calls):
        Path("runtime.c").write_text(f"""\
#include "{source}"
int printf(const char *, ...);
void __wrap_GOMP_parallel(void *body, void *data, unsigned count) {{ printf("%u", count); }}
int main(void) {{ {calls} }}
""")
        run("gcc -fopenmp runtime.c -Wl,--wrap=GOMP_parallel -o r")
        return run("./r", env={"OMP_NUM_THREADS": "6"}).stdout

    return teams


@pytest.mark.parametrize("name", ["w.c", 'é "w" x.c'])
def test_diff_and_in_place_keep_all_other_bytes(name, run, pydevmap, write_pins):
    command = [*EMIT.split(), name, write_pins({f"{name}:f#0": 1})]
    expected = AWKWARD.replace(b"(static)", b"(static) /* pydevmap */ if(0)")
    Path(name).write_bytes(AWKWARD)
    diff = pydevmap(command).out
    assert Path(name).read_bytes() == AWKWARD
    run("git apply", input=diff)
    assert Path(name).read_bytes() == expected

    Path(name).write_bytes(AWKWARD)
    pydevmap([*command, "--in-place"])
    assert Path(name).read_bytes() == expected
    assert pydevmap(command).out == ""


def test_kernel_comment_is_replaced_not_repeated(pydevmap, write_pins):
    text = "#define N 1\r\n  __attribute__((vec_type_hint(int)))\r\n  kernel void\r\n  f() {}  %s"
    Path("k.cl").write_bytes((text % "kernel void g() {}").encode())
    rule = [{"max_wgsize": 8, "decision": "cpu"}, {"decision": "gpu"}]
    for pin, device in [(rule, "cpu if wgsize <= 8,\r\n     gpu otherwise"), ("gpu", "gpu")]:
        pydevmap(f"{EMIT} k.cl -i {write_pins({'k.cl:f#0': pin, 'k.cl:g#0': 'cpu'})}")
        expected = (text % "/* pydevmap: cpu; by pinned */ kernel void g() {}").replace(
            "  __attr", f"  /* pydevmap: {device}; by pinned */\r\n  __attr"
        )
        assert Path("k.cl").read_bytes().decode() == expected


def test_what_cannot_be_reached_is_reported(pydevmap, write_pins):
    Path("inner.h").write_text(Path("a.c").read_text().replace("scale", "header"))
    text = """\
#include "inner.h"
#define PARALLEL _Pragma("omp parallel for")
#define LOOP(n) for (int i = 0; i < n; i++) x[i] = 1;
int omp_get_thread_num(void), next(void);
void macro(int *x) {
  PARALLEL LOOP(9)
}
void chosen(int *x) {
#pragma omp parallel for num_threads(7)
  LOOP(9)
}
void by_id(int *x) {
#pragma omp parallel
  x[omp_get_thread_num()] = 1;
}
void hidden_bounds(int *x, int n) {
#pragma omp parallel
  {
#pragma omp single
    n = x[0];
#pragma omp for
    LOOP(n)
  }
}
"""
    Path("m.c").write_text(text)
    reasons = {
        "header": "included file",
        "macro": "macro",
        "chosen": "num_threads",
        "by_id": "thread",
        "hidden_bounds": "not known at the fork",
    }
    pins = {f"m.c:{name}#0": RULE if name == "hidden_bounds" else 2 for name in reasons}
    result = pydevmap(f"{EMIT} m.c -i --json {write_pins(pins)}")
    assert Path("m.c").read_text() == text
    skipped = {each["id"]: each["reason"] for each in result.json["skipped"]}
    for name, reason in reasons.items():
        assert reason in skipped[f"m.c:{name}#0"]
        assert f"m.c:{name}#0" in result.err


def test_the_default_model_needs_no_flag_and_no_header(pydevmap):
    assert re.search(r"parallel for /\* pydevmap \*/ if\(n > \d+\)\n", pydevmap(f"{EMIT} a.c").out)


def test_template_instances_must_agree(pydevmap, write_pins):
    Path("t.cpp").write_text(
        f"{OMP}template <class T> void f(T *x) {{\n#pragma omp parallel for\n"
        "  for (int i = 0; i < 9; i++) x[i] = 1;\n}\n"
        "template void f(int *);\ntemplate void f(float *);\n"
    )
    pins = {"t.cpp:f<int>#0": 2, "t.cpp:f<float>#0": 2}
    assert pydevmap(f"{EMIT} t.cpp {write_pins(pins)}").out.count("num_threads(") == 1
    result = pydevmap(f"{EMIT} t.cpp {write_pins({**pins, 't.cpp:f<int>#0': 3})}")
    assert result.out == "" and "different decisions" in result.err


def test_rules_pick_the_count_in_a_gcc_build(teams, pydevmap, write_pins):
    loops = ["i = 0; i < n; i++", "i = 1; i <= n; ++i", "i = n; i < 3 * n; i += 2"]
    pragma = "#if 1\n#pragma omp parallel for\n#else\n#pragma omp simd\n#endif"
    regions = "".join(f"{pragma}\n  for (int {loop}) x[i] = 1;\n" for loop in loops)
    Path("r.c").write_text(f"{OMP}void f(int *x, int n) {{\n{regions}}}\n")
    pydevmap(f"{EMIT} r.c -i {write_pins({f'r.c:f#{i}': RULE for i in range(3)})}")
    assert teams("r.c", "f(0, 10); f(0, 11); f(0, 20); f(0, 21);") == "111222222333"


def test_no_count_is_above_the_programs_own_team(teams, pydevmap, write_pins):
    pins = write_pins({"a.c:scale#0": 9})
    assert "#include <omp.h>" in pydevmap(f"{EMIT} a.c --clamp {pins}").err
    Path("a.c").write_text(OMP + Path("a.c").read_text())
    pydevmap(f"{EMIT} a.c {pins} -i")
    assert teams("a.c", "scale(0, 99);") == "6"


NESTED = "  for (int i = 0; i < n; i++) for (int k = 0; k < {}; k++) x[i] += k;\n"


@pytest.mark.parametrize(
    ("head", "parameters", "loop", "is_written"),
    [
        ("", "int m", NESTED.format("m"), True),
        ("int m;", "int other", NESTED.format("m"), True),
        ("struct s { int m; };", "struct s *p", NESTED.format("p->m"), False),
        (
            "struct s { int m, n; };",
            "struct s *p",
            NESTED.format("p->m").replace("< n", "< p->n"),
            True,
        ),
        ("int m; static int bound(void) { return m; }", "int m", NESTED.format("bound()"), False),
        ("", "long m", NESTED.format("(m & 7)"), False),
    ],
)
def test_a_clause_reads_only_what_is_safe_and_meant(head, parameters, loop, is_written, pydevmap):
    text = function("f", loop=loop).replace("int n)", f"int n, {parameters})")
    Path("r.c").write_text(f"{head}\n{text}")
    result = pydevmap(f"{EMIT} r.c")
    assert (bool(result.out), "left r.c:f#0" in result.err) == (is_written, not is_written)


@pytest.mark.parametrize(
    ("header", "is_written"),
    [
        ("#define STEP 1", True),
        ("#define STEP 1\n#ifdef __clang__\n#define UNUSED\n#endif", True),
        (
            "#ifdef __clang__\n#define STEP 1\n#else\n#define STEP omp_get_thread_num()\n#endif",
            False,
        ),
        ("#define STEP (__GNUC__ > 4 ? omp_get_thread_num() : 1)", False),
        ("#if _OPENMP > 201700\n#define STEP 1\n#else\n#define STEP 2\n#endif", False),
    ],
)
def test_code_that_gcc_compiles_otherwise_is_left_alone(header, is_written, pydevmap):
    Path("step.h").write_text(f"{OMP}#include <assert.h>\n{header}\n")
    Path("r.c").write_text('#include "step.h"\n' + function("f", loop=LOOP.replace("1", "STEP")))
    result = pydevmap(f"{EMIT} r.c")
    assert (bool(result.out), "step.h has other code" in result.err) == (is_written, not is_written)


def test_abstained_step_keeps_the_default_team(pydevmap, write_pins):
    pins = write_pins({"a.c:scale#0": [{"max_iterations": 10, "decision": 2}]})
    assert "#include <omp.h>" in pydevmap(f"{EMIT} a.c {pins}").err
    Path("a.c").write_text("#include <omp.h>\n" + Path("a.c").read_text())
    assert " : 2) : omp_get_max_threads())" in pydevmap(f"{EMIT} a.c {pins}").out


def test_flags_come_from_a_gcc_compilation_database(project, pydevmap, write_pins):
    Path("build/inc").mkdir(parents=True)
    Path("build/inc/config.h").write_text("#ifndef __riscv\n#error wrong target\n#endif\n")
    for name in ("bin/%s-gcc", "lib/gcc/%s/7.1.1/crtbegin.o", "%s/include/pmsis.h"):
        (path := Path("sdk", name % "riscv32-unknown-elf")).parent.mkdir(parents=True)
        path.touch(0o755)
    includes = '#include "config.h"\n#include <pmsis.h>\n'
    Path("a.c").write_text(includes + Path("a.c").read_text().replace("2", "GAIN"))
    command = (
        f"{project}/sdk/bin/riscv32-unknown-elf-gcc -march=rv32imcxgap9 -mPE=8 -fno-tree-sra "
        "-Iinc -D GAIN=2 -fopenmp -MD -MF a.d -c ../a.c -o a.o"
    )
    entry = {"directory": str(project / "build"), "file": "../a.c", "command": command}
    Path("build/compile_commands.json").write_text(json.dumps([entry]))
    diff = pydevmap(f"{EMIT} -p build {write_pins({'a.c:scale#0': 1})}").out
    assert "+#pragma omp parallel for /* pydevmap */ if(0)\n" in diff
    assert sorted(path.name for path in Path("build").iterdir()) == ["compile_commands.json", "inc"]

    assert "not in build" in pydevmap(f"{EMIT} -p build main.c", status=1).err
    assert "no such file" in pydevmap(f"{EMIT} -p .", status=1).err
    Path("build/compile_commands.json").write_text("[{")
    assert "not a compilation database" in pydevmap(f"{EMIT} -p build", status=1).err


def test_serial_or_the_team_is_an_if_clause(run, teams, pydevmap, write_pins):
    Path("r.c").write_text(
        "int asked;\n"
        + function("plain")
        + function("simd", construct="parallel for simd")
        + function("own", "if(++asked % 2 || x)")
        + function("both", "if(simd: n > 99) if(parallel: n < 20)", "parallel for simd")
    )
    names = ("plain", "simd", "own", "both")
    pins = write_pins({f"r.c:{name}#0": SERIAL_IF_SMALL for name in names})
    pydevmap(f"{EMIT} r.c -i {pins}")
    text = Path("r.c").read_text()
    assert "num_threads" not in text and "if(parallel: n > 10)" in text
    calls = "".join(f"{name}(0, 10); {name}(0, 11); {name}(0, 20);" for name in names)
    assert teams("r.c", calls + 'printf(" %d", asked);') == "100" + "100" + "110" + "101" + " 3"
    run(f"gcc {STRICT} r.c")
    run(f"clang-19 {STRICT} r.c")
    assert pydevmap(f"{EMIT} r.c {pins}").out == ""


def test_a_later_run_replaces_the_if_clauses(teams, pydevmap, write_pins):
    pragma = "#pragma omp parallel for\n"
    original = f"void f(int *x, int n) {{\n{pragma}{LOOP}{pragma}{LOOP}}}\n"
    Path("r.c").write_text(original)
    for pins, expected in [({"r.c:f#0": 1}, "10"), ({"r.c:f#0": 1}, "10"), ({"r.c:f#1": 1}, "01")]:
        pydevmap(f"{EMIT} r.c -i {write_pins(pins)}")
        assert teams("r.c", "f(0, 99);") == expected
        assert pydevmap("annotate r.c --json").json["decisions"][0]["line"] == 2
    pydevmap(f"{EMIT} r.c -i {write_pins({'r.c:f#7': 1})}")
    assert Path("r.c").read_text() == original


def test_no_clause_draws_a_warning_or_an_error(run, pydevmap, write_pins):
    regions = {
        "early": function("early"),
        "narrow": function("narrow").replace("int n", "unsigned char n"),
        "macro": "#define IF_LARGE if(n > 5)\n" + function("macro", "IF_LARGE"),
        "shared_if": function("shared_if", "if(n > 5)", "parallel for simd"),
        "late": '#include "common.h"\n' + function("late"),
    }
    Path("src").mkdir()
    Path("src/common.h").write_text("#include <omp.h>\n")
    Path("src/r.c").write_text("#ifdef NO\n#include <omp.h>\n#endif\n" + "".join(regions.values()))
    serial, two = ([{"max_iterations": 300, "decision": count}] for count in (1, 2))
    pins = {f"r.c:{name}#0": two if name in ("early", "late") else serial for name in regions}
    skipped = pydevmap(f"{EMIT} src/r.c -w -i --json {write_pins(pins)}").json["skipped"]
    reasons = {each["id"]: each["reason"] for each in skipped}
    assert "<omp.h>" in reasons.pop("r.c:early#0")
    assert "'if' clause" in reasons.pop("r.c:macro#0")
    assert "if(parallel:" in reasons.pop("r.c:shared_if#0")
    assert not reasons
    assert Path("src/r.c").read_text().count("300") == 2
    run(f"gcc {STRICT} src/r.c")
    run(f"clang-19 {STRICT} src/r.c")


REGION = Decision("r.c:f#0", "threads", "f", "r.c", 2, "pinned", applied=True)
QUIET = {"formula": "b0 == 0", "bounds": ["x != 0"]}
CUBIC = {"formula": "5 + b0 * b0 * b0", "bounds": ["n"], "exact": True, "follows_iterations": False}


@pytest.mark.parametrize(
    ("clauses", "fields", "steps", "expected"),
    [
        ("", {"demand": CUBIC}, [Step({"demand": 1005}, 1), Step({}, ALL)], "100 1"),
        ("", {"demand": CUBIC}, [Step({"demand": 1005}, 1), Step({}, 4)], "144 1"),
        ("", {}, [Step({"iterations": 10}, ALL), Step({"iterations": 11}, 1)], "010 0"),
        ("", {"only_if": QUIET}, [Step({}, 1)], "000 0"),
        ("", {"force": True}, [Step({"iterations": 10}, 2), Step({}, 9)], "266 2"),
        ("num_threads(3)", {"force": True}, [Step({"iterations": 10}, 1), Step({}, ALL)], "133 1"),
        (
            "num_threads(1 + 2)",
            {"force": True},
            [Step({"iterations": 10}, 2), Step({}, 5)],
            "233 2",
        ),
    ],
)
def test_demand_conditions_and_force(clauses, fields, steps, expected, run, teams):
    Path("r.c").write_text("#include <omp.h>\n" + function("f", clauses))
    decisions = [replace(REGION, line=3, **fields).with_steps(steps)]
    Path("r.c").write_bytes(rewrite(Path("r.c"), decisions).after)
    calls = 'int x; f(0, 10); f(0, 11); f(0, 2000000000); printf(" "); f(&x, 1);'
    assert teams("r.c", calls) == expected
    assert rewrite(Path("r.c"), decisions).after == Path("r.c").read_bytes()


def test_a_bound_with_no_name_is_reported():
    Path("r.c").write_text(function("f"))
    decision = replace(REGION, demand=CUBIC | {"bounds": [None]})
    decision = decision.with_steps([Step({"demand": 9}, 1), Step({}, ALL)])
    change = rewrite(Path("r.c"), [decision])
    assert change.after == change.before and "no name" in change.skipped[0][1]


def test_git_applies_the_diff_of_any_edits(run):
    rng, changes = random.Random(0), []
    lines = [b"a\n", b"a\n", b"b\r\n", b"\n", b"c"]
    for index in range(200):
        before = rng.choices(lines, k=rng.randrange(1, 40))
        after = [new for old in before for new in rng.choice([[old]] * 9 + [[], lines, [b"x\n"]])]
        changes.append(Rewrite(Path(f"{index}.c"), b"".join(before), b"".join(after)))
        changes[-1].path.write_bytes(changes[-1].before)
    Path("all.diff").write_bytes(b"".join(map(unified_diff, changes)))
    run("git apply --whitespace=nowarn all.diff")
    assert [each.path.read_bytes() for each in changes] == [each.after for each in changes]


def test_thread_data_in_one_file_keeps_the_teams_of_all(run, pydevmap, write_pins):
    Path("slot.c").write_text("static _Thread_local int mine;\nint *slot(void) { return &mine; }\n")
    Path("fill.c").write_text(OMP + function("two") + function("one"))
    Path("main.c").write_text("""\
int omp_get_thread_num(void), *slot(void), x[9];
void two(int *, int), one(int *, int);
int main(void) {
  int lost = 0;
#pragma omp parallel
  *slot() = omp_get_thread_num() + 1;
  two(x, 9), one(x, 9);
#pragma omp parallel reduction(+ : lost)
  lost += *slot() != omp_get_thread_num() + 1;
  return lost;
}
""")
    pins = write_pins({"fill.c:two#0": 2, "fill.c:one#0": 1})
    assert "num_threads(" in pydevmap(f"{EMIT} fill.c {pins}").out
    assert "data that slot.c has" in pydevmap(f"{EMIT} -i fill.c slot.c main.c {pins}").err
    assert "if(0)" in Path("fill.c").read_text()
    run("gcc -fopenmp fill.c slot.c main.c -o program")
    run("./program", env={"OMP_NUM_THREADS": "6"})


SHAPES = """\
#include <stddef.h>
struct image { int rows, columns; };
int x[1 << 24];
void f(int n, int m, int loud) {
  struct image shape = {n, m}, *volatile hidden = &shape, *p = hidden;
#pragma omp parallel for
  for (int i = 0; i < p->rows; i++)
    for (int j = 1; j < p->columns; j++) x[i * 2048 + j] += j;
#pragma omp parallel for collapse(2)
  for (size_t i = 0; i < (size_t)n; i++)
    for (int j = 0; j < m; j++) x[i * 2048 + j]++;
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    for (int j = i; j < m; j++) x[i * 2048 + j]++;
#pragma omp parallel
#pragma omp for
  for (int i = n * m; i > 0; i -= 3) x[i]++;
#pragma omp parallel for
  for (int i = 0; i < n * m; i++) x[i] += loud;
}
"""
COUNTER = """\
#include <stdio.h>
void f(int, int, int);
void __wrap_GOMP_parallel(void *body, void *data, unsigned count) { if (!count) putchar('F'); }
void __wrap___kmpc_fork_call(void) { putchar('F'); }
int main(void) {
  for (int n = 0; n < 2000; n += n / 2 + 1)
    for (int m = 0; m < 2000; m += m + 1) f(n, m, n % 2), putchar(' ');
}
"""


@pytest.mark.parametrize("name", ["s.c", "s.cpp"])
def test_gcc_forks_exactly_where_an_apply_build_does(name, run, pydevmap):
    Path(name).write_text(SHAPES if name == "s.c" else f'extern "C" {{\n{SHAPES}}}\n')
    Path("counter.c").write_text(COUNTER)
    run("gcc -c counter.c")
    wrap = "-Wl,--wrap=GOMP_parallel,--wrap=__kmpc_fork_call -lstdc++"
    run(f"pydevmap-cc -O1 -fopenmp -fdevmap=apply {name} counter.o {wrap} -o applied")
    assert not pydevmap(f"{EMIT} {name} -i --json").json["skipped"]
    run(f"gcc {STRICT} {name}")
    run(f"gcc s.o counter.o -fopenmp {wrap} -o annotated")
    # With PYDEVMAP_THREADS, only the formula counts.
    forks = run("./applied", env={"OMP_NUM_THREADS": "4", "PYDEVMAP_THREADS": "4"}).stdout
    assert run("./annotated").stdout == forks
    assert {len(each) for each in forks.split(" ")} >= {0, 1, 5}
    assert pydevmap(f"{EMIT} {name}").out == ""


def test_only_a_forced_pin_shrinks_a_team_that_would_need_a_replay(pydevmap, write_pins):
    bodies = {"calls": "other(x + i)", "by_id": "x[i] = omp_get_thread_num()", "plain": "x[i] = 1"}
    Path("r.c").write_text(
        "void other(int *);\nint omp_get_thread_num(void);\n"
        + "".join(function(n, loop=LOOP.replace("x[i] = 1", body)) for n, body in bodies.items())
    )
    pins = write_pins({f"r.c:{name}#0": 1 for name in bodies})
    result = pydevmap(f"{EMIT} r.c {pins}")
    assert result.out.count("if(0)") == 1
    assert "calls other" in result.err and "omp_get_thread_num" in result.err
    forced = [{"id": "r.c:by_id#0", "decision": 1, "force": True}]
    Path("pins.json").write_text(json.dumps(forced))
    assert "if(0)" in pydevmap(f"{EMIT} r.c {pins}").out


def test_a_file_that_reads_the_floating_point_flags_keeps_the_teams_of_all(pydevmap, write_pins):
    Path("r.c").write_text(function("f", loop=LOOP.replace("x[i] = 1", "x[i] = 1.0 / i")))
    Path("flags.c").write_text("#include <fenv.h>\nint g(void) { return fetestexcept(4); }")
    pins = write_pins({"r.c:f#0": 1})
    assert "if(0)" in pydevmap(f"{EMIT} r.c {pins}").out
    result = pydevmap(f"{EMIT} r.c flags.c {pins}")
    assert not result.out and "flags.c reads the floating-point flags" in result.err


def test_what_only_gcc_compiles_in_other_files_counts_too(pydevmap):
    only_gcc = "#ifndef __clang__\n{}\n#endif\n".format
    Path("flags.c").write_text(only_gcc("int g(void) { return fetestexcept(4); }"))
    assert "flags.c reads" in pydevmap(f"{EMIT} a.c flags.c").err
    Path("third").mkdir()
    Path("third/lib.h").write_text(only_gcc("static int more;"))
    Path("r.c").write_text("#include <lib.h>\n" + function("f"))
    assert "lib.h has other code" in pydevmap(f"{EMIT} r.c -isystem third").err


def test_a_mark_in_a_string_or_a_comment_stays(pydevmap):
    text = 'char *s = "a /* pydevmap */ if(n > 5) b"; // /* pydevmap */ if(0)\n'
    Path("r.c").write_text(text + function("f"))
    pydevmap(f"{EMIT} r.c -i")
    assert Path("r.c").read_text().startswith(text)


def test_a_region_in_deeply_nested_code_gets_its_clause(pydevmap):
    branches = "".join(f"if (m == -{n}) x[0] = 0; else " for n in range(1, 1100))
    region = f"\n#pragma omp parallel for\n{NESTED.format('m')}"
    Path("r.c").write_text(f"void f(int *x, int n, int m) {{ {branches} {{ {region} }} }}")
    assert "pydevmap */ if(" in pydevmap(f"{EMIT} r.c").out
