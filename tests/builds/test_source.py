import json
import re
from pathlib import Path

import pytest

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


@pytest.mark.parametrize("name", ["w.c", 'é "w" x.c'])
def test_diff_and_in_place_keep_all_other_bytes(name, run, pydevmap, write_pins):
    command = [*EMIT.split(), name, write_pins({f"{name}:f#0": 2})]
    expected = AWKWARD.replace(b"(static)", b"(static) num_threads(2)")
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
#pragma omp parallel for
  LOOP(n)
}
"""
    Path("m.c").write_text(text)
    reasons = {
        "header": "included file",
        "macro": "macro",
        "chosen": "num_threads",
        "by_id": "thread",
        "hidden_bounds": "trip count",
    }
    pins = {f"m.c:{name}#0": RULE if name == "hidden_bounds" else 2 for name in reasons}
    result = pydevmap(f"{EMIT} m.c -i --json {write_pins(pins)}")
    assert Path("m.c").read_text() == text
    skipped = {each["id"]: each["reason"] for each in result.json["skipped"]}
    for name, reason in reasons.items():
        assert reason in skipped[f"m.c:{name}#0"]
        assert f"m.c:{name}#0" in result.err


def test_advice_for_other_hardware_is_not_written(pydevmap):
    result = pydevmap(f"{EMIT} a.c")
    assert result.out == "" and "left a.c:scale#0" in result.err
    assert "num_threads(" in pydevmap(f"{EMIT} a.c -fdevmap-model=pulp-8c4f").out


def test_template_instances_must_agree(pydevmap, write_pins):
    Path("t.cpp").write_text(
        "template <class T> void f(T *x) {\n#pragma omp parallel for\n"
        "  for (int i = 0; i < 9; i++) x[i] = 1;\n}\n"
        "template void f(int *);\ntemplate void f(float *);\n"
    )
    pins = {"t.cpp:f<int>#0": 2, "t.cpp:f<float>#0": 2}
    assert pydevmap(f"{EMIT} t.cpp {write_pins(pins)}").out.count("num_threads(2)") == 1
    result = pydevmap(f"{EMIT} t.cpp {write_pins({**pins, 't.cpp:f<int>#0': 3})}")
    assert result.out == "" and "different decisions" in result.err


def test_rules_pick_the_count_in_a_gcc_build(run, pydevmap, write_pins):
    loops = ["i = 0; i < n; i++", "i = 1; i <= n; ++i", "i = n; i < 3 * n; i += 2"]
    pragma = "#if 1\n#pragma omp parallel for\n#else\n#pragma omp simd\n#endif"
    regions = "".join(f"{pragma}\n  for (int {loop}) x[i] = 1;\n" for loop in loops)
    Path("r.c").write_text(f"void f(int *x, int n) {{\n{regions}}}\n")
    pydevmap(f"{EMIT} r.c -i {write_pins({f'r.c:f#{i}': RULE for i in range(3)})}")
    Path("runtime.c").write_text("""\
int printf(const char *, ...);
void f(int *, int);
void __wrap_GOMP_parallel(void *body, void *data, unsigned count) { printf("%u", count); }
int main(void) { f(0, 10); f(0, 11); f(0, 20); f(0, 21); }
""")
    run("gcc -fopenmp r.c runtime.c -Wl,--wrap=GOMP_parallel -o r")
    assert run("./r").stdout == "111222222333"


def test_code_that_heeds_the_thread_limit_is_clamped(pydevmap, write_pins):
    pins = write_pins({"a.c:scale#0": 4})
    assert "#include <omp.h>" in pydevmap(f"{EMIT} a.c --clamp {pins}").err
    heeding = "#include <omp.h>\nint slots(void) { return omp_get_max_threads(); }\n"
    Path("a.c").write_text(heeding + Path("a.c").read_text())
    pydevmap(f"{EMIT} a.c {pins} -o b.c")
    assert "omp_get_max_threads() < 4 ? omp_get_max_threads() : 4" in Path("b.c").read_text()


def test_abstained_step_keeps_the_default_team(pydevmap, write_pins):
    pins = write_pins({"a.c:scale#0": RULE[:1]})
    assert "#include <omp.h>" in pydevmap(f"{EMIT} a.c {pins}").err
    Path("a.c").write_text("#include <omp.h>\n" + Path("a.c").read_text())
    assert "num_threads(n <= 10 ? 1 : omp_get_max_threads())" in pydevmap(f"{EMIT} a.c {pins}").out


def test_flags_come_from_a_gcc_compilation_database(folder, pydevmap, write_pins):
    Path("build/inc").mkdir(parents=True)
    Path("build/inc/config.h").write_text("#ifndef __riscv\n#error wrong target\n#endif\n")
    for name in ("bin/%s-gcc", "lib/gcc/%s/7.1.1/crtbegin.o", "%s/include/pmsis.h"):
        (path := Path("sdk", name % "riscv32-unknown-elf")).parent.mkdir(parents=True)
        path.touch(0o755)
    includes = '#include "config.h"\n#include <pmsis.h>\n'
    Path("a.c").write_text(includes + Path("a.c").read_text().replace("2", "GAIN"))
    command = (
        f"{folder}/sdk/bin/riscv32-unknown-elf-gcc -march=rv32imcxgap9 -mPE=8 -fno-tree-sra "
        "-Iinc -D GAIN=2 -fopenmp -MD -MF a.d -c ../a.c -o a.o"
    )
    entry = {"directory": str(folder / "build"), "file": "../a.c", "command": command}
    Path("build/compile_commands.json").write_text(json.dumps([entry]))
    diff = pydevmap(f"{EMIT} -p build {write_pins({'a.c:scale#0': 2})}").out
    assert re.search(r"^\+#pragma omp parallel for num_threads\(2\)$", diff, re.M)
    assert sorted(path.name for path in Path("build").iterdir()) == ["compile_commands.json", "inc"]

    assert "not in build" in pydevmap(f"{EMIT} -p build main.c", status=1).err
    assert "no such file" in pydevmap(f"{EMIT} -p .", status=1).err
    Path("build/compile_commands.json").write_text("[{")
    assert "not a compilation database" in pydevmap(f"{EMIT} -p build", status=1).err
