"""What `explain` and `report --log` say of offloading a host loop."""

import json
import os
import shutil
import subprocess

import pytest

from pydevmap.advice.directive import Directives
from pydevmap.toolchain.compiler import find_clang
from pydevmap.toolchain.wrapper import WRAPPER

PROFILE = "--model=nvidia-a100"
TARGET = "#pragma omp target teams distribute parallel for"
LOOPS = """#include <math.h>
void triad(int n, double *a, const double *b, const double *c) {
#pragma omp parallel for schedule(static) if(n > 99)
  for (int i = 0; i < n; i++) a[i] = b[i] + 3 * c[i];
}
double series(int n, const double *x) {
  double sum = 0;
#pragma omp parallel for reduction(+: sum)
  for (int i = 0; i < n; i++)
    for (int k = 0; k < 999; k++) sum += sin(k * x[i]);
  return sum;
}
void tiny(double *a) {
#pragma omp parallel for
  for (int i = 0; i < 64; i++) a[i]++;
}
"""
HOST_ONLY = {
    "elsewhere": "a[i] = elsewhere(i);",
    "critical": "{\n#pragma omp critical\n*a += i; }",
    "thread's number": "a[omp_get_thread_num()] += i;",
    "printf": 'printf("%f", a[i]);',
}
MAIN = """#include <loops.h>
double a[1 << 20], b[1 << 20], c[1 << 20];
int main(void) {
  for (int k = 0; k < 50; k++) triad(1 << 20, a, b, c), tiny(a);
  return series(20000, a) > 1;
}
"""


@pytest.fixture
def advice(cli_json, tmp_path):
    def run(*arguments, source=LOOPS):
        (tmp_path / "a.c").write_text(source)
        cases = cli_json("explain", "a.c", PROFILE, *arguments, cwd=tmp_path)["decisions"]
        return {case["function"]: case["offload"] for case in cases}

    return run


def test_a_stream_needs_resident_data_and_heavy_work_does_not(advice):
    found = advice("--iterations", 10**7)
    triad, series = found["triad"], found["series"]
    assert (triad["verdict"], triad["line"], triad["size_from"]) == ("offload-resident", 3, "given")
    assert triad["pragma"] == f"{TARGET} map(to: b[0:n], c[0:n]) map(from: a[0:n])"
    assert triad["at"]["transfer"] == 24 * 10**7
    assert triad["at"]["gain_with_copies"] < 1 < triad["at"]["gain_resident"] == triad["gain"]
    assert "omp target data map(to" in triad["change"]
    assert (series["verdict"], series["at"]["pays_from_launches"]) == ("offload", 1)
    assert series["pragma"] == f"{TARGET} reduction(+: sum) map(to: x[0:n])"


def test_it_pays_from_the_launches_that_it_names(advice):
    arguments = ["--kernel=triad", "--items", 10**7]
    launches = advice(*arguments)["triad"]["at"]["pays_from_launches"]
    fewer, enough = (advice(*arguments, "--launches", n)["triad"] for n in (launches - 1, launches))
    assert fewer["gain"] <= 1 < enough["gain"]
    assert fewer["verdict"] == "stay"


def test_an_unknown_size_is_said_to_be_so(advice, cli, tmp_path):
    found = advice()
    assert found["triad"]["size_from"] == "assumed" and len(found["triad"]["across_sizes"]) > 3
    assert (found["tiny"]["size_from"], found["tiny"]["verdict"]) == ("code", "stay")
    text = cli("explain", "a.c", PROFILE, cwd=tmp_path).stdout
    for part in ("size is not known", "with copies", "pays from", TARGET, "leave it on the host"):
        assert part in text
    assert "offloading" not in cli("explain", "a.c", cwd=tmp_path).stdout


@pytest.mark.parametrize("cause", HOST_ONLY)
def test_what_cannot_be_offloaded(advice, cause):
    source = (
        "#include <omp.h>\n#include <stdio.h>\ndouble elsewhere(int);\nvoid f(int n, double *a) {\n"
        f"#pragma omp parallel for\nfor (int i = 0; i < n; i++) {HOST_ONLY[cause]}\n}}\n"
    )
    found = advice(source=source)["f"]
    assert (found["verdict"], found["gain"], found["pragma"]) == ("cannot", None, None)
    assert cause in found["reason"]


@pytest.mark.parametrize(
    ("body", "clauses"),
    [
        ("if (b[i]) a[i] = 1; else c[i]++;", "map(to: b[0:n]) map(tofrom: a[0:n], c[0:n])"),
        ("a[b[i]] += s * p->x[i + 1];", "map(to: b[0:n], p->x[0:LENGTH]) map(tofrom: a[0:LENGTH])"),
        (
            "{ int t[2] = {0}; t[0] = s * b[i]; a[i].x = t[1]; }",
            "map(to: b[0:n]) map(tofrom: a[0:n])",
        ),
        ("assign(a[i], sqrtf(b[i]));", "map(to: b[0:n]) map(tofrom: a[0:n])"),
        ("g(&a[i]);", "map(tofrom: a[0:n])"),
    ],
)
def test_the_map_clauses(tmp_path, body, clauses):
    (tmp_path / "a.c").write_text(
        '#define PARALLEL _Pragma("omp parallel for")\n'
        f"PARALLEL\nfor (int i = 0; i < n; i++) {body}\nlater[0] = 1;\n"
    )
    assert Directives(tmp_path / "a.c", []).at("a.c", 2).map_clauses == clauses


def test_what_the_source_hides_is_a_caveat(advice):
    source = (
        "void f(int n, int step, double *a, double *b) {\n#pragma omp parallel for\n"
        "for (int i = 0; i < n; i++) *(a + i) = b[i * step];\n}\n"
    )
    found = advice("--iterations=1000", source=source)["f"]
    assert "stride" in found["caveats"][0] and "through a pointer" in found["caveats"][1]
    assert found["at"]["transfer"] == pytest.approx(16 * 1000, rel=0.02)


def loop_of(body, clauses="", parameters="double *a, double *c"):
    return (
        f"#include <math.h>\ndouble f(int n, {parameters}) {{ double t = 0;\n"
        f"#pragma omp parallel for {clauses}\nfor (int i = 0; i < n; i++) {body}\nreturn t; }}\n"
    )


@pytest.mark.parametrize(
    ("body", "clauses"),
    [
        ("if (a[i] > 2) {\n#pragma omp atomic\nt++; }", ""),
        ("if (a[i] > 2) {\n#pragma omp atomic write\nt = 1; }", ""),
        ("{ double u, v; u = v = a[i]; t = u + v; c[i] = t; }", "lastprivate(t)"),
        ("c[i] = a[i];", "firstprivate(a, c)"),
        ("c[i] = modf(a[i] / 4, a + i);", ""),
    ],
)
def test_the_pragma_keeps_the_result(advice, tmp_path, body, clauses):
    plain = loop_of(body, clauses)
    pragma = advice(source=plain)["f"]["pragma"].replace("LENGTH", "n").replace("map(...)", "")
    main = (
        "#include <stdio.h>\nint main(void) { double a[9], c[9] = {0};\n"
        "for (int i = 0; i < 9; i++) a[i] = i;\n"
        'double t = f(9, a, c); printf("%g %g %g", t, a[7], c[7]); }'
    )
    libraries = subprocess.check_output(["llvm-config-19", "--libdir"], text=True).strip()
    environment = os.environ | {"LD_LIBRARY_PATH": libraries, "OMP_TARGET_OFFLOAD": "mandatory"}

    def result(source, *flags):
        (tmp_path / "b.c").write_text(source + main)
        subprocess.run([find_clang(), "-fopenmp", *flags, "b.c", "-lm"], cwd=tmp_path, check=True)
        return subprocess.check_output([tmp_path / "a.out"], env=environment)

    changed = plain.replace(f"#pragma omp parallel for {clauses}", pragma)
    assert result(changed, "-fopenmp-targets=x86_64-pc-linux-gnu") == result(plain)


def test_a_pragma_that_may_miss_data_does_not_look_complete(advice):
    found = advice(source=loop_of("a[i] = modf(exp(a[i]), c + i);"))["f"]
    assert found["pragma"].endswith("map(...)") and "what `c` points to" in found["change"]


@pytest.mark.parametrize(
    ("array", "is_flat"),
    [("**a", False), ("*a[9]", False), ("(*a)[n]", True), ("a[n][n]", True)],
)
def test_rows_behind_pointers_have_no_gain(advice, array, is_flat):
    body = "for (int j = 0; j < n; j++) a[i][j] = exp(a[i][j]);"
    found = advice(source=loop_of(body, parameters=f"double {array}"))["f"]
    assert ("flat array" not in (found["reason"] or "")) == is_flat
    assert is_flat or (found["gain"], found["pragma"]) == (None, None)


def test_a_nest_is_not_left_on_the_host_before_it_is_collapsed(advice):
    body = "for (int j = 1; j < n; j++) c[i * n + j] = a[i * n + j - 1] + a[i * n + j];"
    found = advice("--iterations=1000", source=loop_of(body))["f"]
    assert found["verdict"] == "unknown" and "collapse(2)" in found["reason"]
    assert advice("--iterations=4", source=loop_of(body))["f"]["verdict"] == "stay"


def test_a_collapsed_product_copies_only_its_matrices(advice):
    source = (
        "void f(float *a, float *b, float *c) {\n#pragma omp parallel for collapse(2)\n"
        "for (int i = 0; i < 512; i++) for (int j = 0; j < 512; j++)\n"
        "for (int k = 0; k < 512; k++) c[i * 512 + j] += a[i * 512 + k] * b[k * 512 + j];\n}\n"
    )
    found = advice(source=source)["f"]
    assert (found["at"]["transfer"], found["caveats"]) == (4 * 4 * 512**2, [])
    assert "collapse(2)" in found["pragma"]


def test_a_kernel_takes_launches_and_items(cli_json, tmp_path):
    (tmp_path / "a.cl").write_text("kernel void f(global float *a) { a[get_global_id(0)]++; }")
    sizes = [PROFILE, f"-fdevmap-transfer={1 << 30}", "--items", 1 << 27]
    once, often = (
        cli_json("explain", tmp_path / "a.cl", *sizes, "--launches", n)["decisions"][0]
        for n in (1, 1000)
    )
    assert (once["at"]["decision"], often["at"]["decision"]) == ("cpu", "gpu")
    assert (often["decision"], often["at"]["predicted"]["items"]) == ("gpu", 1 << 27)


def test_a_construct_shows_its_advice_and_residency(cli, tmp_path):
    loop = "for (int i = 0; i < n; i++) a[i]++;"
    (tmp_path / "a.c").write_text(
        f"void f(int n, double *a) {{\n#pragma omp target parallel for map(a[0:n])\n{loop}\n}}\n"
        "void g(int n, double *a) {\n#pragma omp target data map(a[0:n])\n"
        f"{TARGET}\n{loop}\n}}\n"
    )
    text = cli("explain", tmp_path / "a.c", "--offload-arch=sm_80", PROFILE).stdout
    assert (
        "x as fast" in text and "teams" in text and "resident" in text and "offloading" not in text
    )


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("advice")
    for name, text in {"include/loops.h": LOOPS, "src/main.c": MAIN}.items():
        (folder / name).parent.mkdir()
        (folder / name).write_text(text)
    command = [str(WRAPPER), "-O2", "-fopenmp", "-fdevmap=apply", "-Iinclude", "src/main.c"]
    subprocess.run([*command, "-lm", "-o", "program"], cwd=folder, check=True)
    logging = {"PYDEVMAP_LOG": "run.log", "OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
    subprocess.run(["./program"], cwd=folder, env=os.environ | logging, check=True)
    entry = {"directory": str(folder), "file": "src/main.c", "arguments": [*command, "-c"]}
    (folder / "compile_commands.json").write_text(json.dumps([entry]))
    return folder


def test_a_log_ranks_the_loops_and_gives_their_sizes(cli, cli_json, built):
    arguments = ["program", "--log=run.log", PROFILE, "-Iinclude"]
    listed = cli_json("report", *arguments, cwd=built)["offload"]
    seconds = [each["measured"]["seconds"] for each in listed]
    assert seconds == sorted(seconds, reverse=True)
    found = {each["id"]: each for each in listed}
    triad = found["main.c:triad#0"]
    assert (triad["file"], triad["line"], triad["size_from"]) == ("include/loops.h", 3, "log")
    assert triad["at"]["host_seconds"] == pytest.approx(triad["measured"]["seconds"] / 50)
    assert (triad["caveats"], found["main.c:series#0"]["verdict"]) == ([], "offload")
    text = cli("report", *arguments, cwd=built).stdout
    assert "include/loops.h:3" in text and "would save" in text and TARGET in text


def test_report_says_how_to_let_it_read_the_source(cli_json, built, tmp_path):
    for name in ("program", "run.log"):
        shutil.copy(built / name, tmp_path)

    def reason(*more):
        listed = cli_json("report", "program", "--log=run.log", PROFILE, *more, cwd=tmp_path)
        return listed["offload"][0]["reason"]

    assert "src/main.c was not found; give --source" in reason()
    assert "loops.h" in reason("--source", built) and "-I and -D" in reason("--source", built)
    assert reason("--source", built / "src/main.c", "-I", built / "include") is None
    assert reason("-p", built) is None


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ([PROFILE], 2, "--model needs --log"),
        (["--log=run.log", "-Iinclude"], 2, "unrecognized arguments: -Iinclude"),
        (["--log=run.log", "--source=src"], 2, "need --model"),
        (["--log=run.log", "--model=cpu"], 1, "cpu: not a GPU profile"),
        (["--log=run.log", PROFILE, "--source=absent"], 1, "absent: No such file"),
        (["--log=run.log", PROFILE, "-p", "src"], 1, "compile_commands.json: no such file"),
    ],
)
def test_bad_input(cli, built, arguments, status, cause):
    assert cause in cli("report", "program", *arguments, status=status, cwd=built).stderr
