"""Replayed teams, against the plain build. tests/differential generates many more programs."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from tests.passes.programs import APPLY, HEAD, build_both, run

EVERY_CONSTRUCT = """
long slots[16], trail;
static void orphan(int n) {
#pragma omp for schedule(static, 3) nowait
  for (int i = n; i > 0; i -= 2) slots[omp_get_thread_num()] += i;
#pragma omp barrier
}
int main(int count, char **words) {
  int n = 100 + count, last = 0, sections = 0;
  long sum = 0;
#pragma omp parallel
  {
    int id = omp_get_thread_num(), size, carried = id;
    orphan(n);
#pragma omp single copyprivate(size)
    size = omp_get_num_threads();
    long beside = slots[(id + 1) % size];
#pragma omp for ordered schedule(static, 2) lastprivate(last)
    for (int i = 0; i < n; i++) {
      last = carried += i;
#pragma omp ordered
      trail = (trail * 3 + id) % 1000003;
    }
#pragma omp for schedule(guided) reduction(+ : sum)
    for (int i = 0; i < n; i++) sum += i;
#pragma omp sections
    {
#pragma omp atomic
      sections += 1;
#pragma omp section
#pragma omp critical
      slots[15] += 1000;
    }
#pragma omp masked filter(1)
    trail += omp_get_level() + 2 * omp_in_parallel();
    slots[id] += beside + carried;
  }
  for (int id = 0; id < 16; id++) printf("%ld ", slots[id]);
  printf("%ld %ld %d %d\\n", trail, sum, last, sections);
}"""


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_each_member_sees_what_it_would_have_seen(cc, level):
    build_both(cc, EVERY_CONSTRUCT, level)
    for team in (1, 2, 3, 7):
        expected, _ = run("plain", team)
        for threads in range(1, team + 2):
            assert run("applied", team, threads) == (expected, min(threads, team))


def test_floating_point_reductions_keep_their_bits(cc):
    source = """
    int main(int count, char **words) {
      float sum = 0.1f;
    #pragma omp parallel for reduction(+ : sum)
      for (int i = 0; i < 999 + count; i++)
        sum += (i % 7 ? 1e-3f : -1e4f) / (i + 1) + i % 97 * 1e3f;
      printf("%a\\n", sum);
    }"""
    build_both(cc, source)
    # In smaller teams, the plain build's order depends on which thread arrives first.
    expected = {team: run("plain", team)[0] for team in (5, 6, 11, 16)}
    assert len({*expected.values()}) > 1
    for team, bits in expected.items():
        for threads in (1, 2, 4):
            assert run("applied", team, threads) == (bits, threads)


SLOTS = """
int slots[16];
int main(int count, char **words) {
  BEFORE;
#pragma omp parallel for
  for (int i = 0; i < 63 + count; i++) slots[omp_get_thread_num()] += i;
  printf("%d %d\\n", slots[0], slots[1]);
}"""


def test_the_limit_is_read_as_users_type_it(cc):
    build_both(cc, SLOTS, "-DBEFORE=")
    expected, _ = run("plain")
    for text, threads in {"2": 2, " 3\r": 3, "02": 2, "0": 4, "-1": 4, "2x": 4, "": 4}.items():
        assert run("applied", 4, text) == (expected, threads)
    assert run("applied", 4, "9" * 30) == run("applied", 4, 1, PYDEVMAP="off") == (expected, 4)


def test_the_default_model_replays_short_calls(cc):
    build_both(cc, SLOTS, "-DBEFORE=")
    cc("-fdevmap=apply", "main.c", "-DBEFORE=", "-omodelled")
    assert run("modelled", 4, "") == (run("plain")[0], 1)


@pytest.mark.parametrize(
    ("before", "environment"),
    [
        ("", {"OMP_THREAD_LIMIT": "3", "KMP_WARNINGS": "0"}),
        ("", {"OMP_NUM_THREADS": "4,2"}),
        ("", {"OMP_MAX_ACTIVE_LEVELS": "0"}),
        ("", {"KMP_SCHEDULE": "static,greedy"}),
        ('kmp_set_defaults("KMP_SCHEDULE=static,greedy|OMP_AFFINITY_FORMAT=@%N@")', {}),
        ("omp_pause_resource_all(omp_pause_soft)", {}),
    ],
)
def test_a_team_that_cannot_be_foretold_runs_as_written(cc, before, environment):
    build_both(cc, SLOTS, f"-DBEFORE={before}")
    assert run("applied", **environment) == run("plain", **environment)


def test_a_program_that_asks_gccs_runtime_for_its_ids_runs_as_written(cc):
    source = SLOTS.replace("[omp_get_thread_num()] += i", "[i] = omp_get_thread_num()")
    build_both(cc, source.replace("63 + count", "1 + count"), "-DBEFORE=", "-l:libgomp.so.1")
    assert run("plain")[0] == "0 0\n"
    for threads in (1, 3):
        assert run("applied", 4, threads) == run("plain")


def test_a_step_that_another_thread_sets_makes_a_waiting_loop(cc):
    source = """
    int main(void) {
      int flag = 0;
    #pragma omp parallel for
      for (int i = 0; i < 4; i++) {
        for (int done = i; done < 1;) {
    #pragma omp critical
          done += flag;
        }
    #pragma omp critical
        flag |= i == 3;
      }
      puts("done");
    }"""
    build_both(cc, source)
    assert run("applied") == ("done\n", 4)


# Each would hang, crash or print something else if its regions took turns or shrank.
NEED_CARE = {
    "a search that ends the program": """
    int main(void) {
    #pragma omp parallel for
      for (long key = 0; key < 1L << 60; key++)
        if (key * key % 1000003 == 0 && key >> 58 == 3) puts("found"), fflush(stdout), _Exit(0);
    }""",
    "a loop that another member ends": """
    static void end(int status) { puts("ended"), fflush(stdout), _Exit(status); }
    int main(int count, char **words) {
    #pragma omp parallel
      for (;;)
        if (omp_get_thread_num() == 3) end(count - 1);
    }""",
    "locks held from region to region": """
    pthread_mutex_t locks[5];
    int passed[5];
    int main(void) {
    #pragma omp parallel
      pthread_mutex_lock(locks + omp_get_thread_num());
    #pragma omp parallel
      {
        int id = omp_get_thread_num();
        pthread_mutex_lock(locks + id + 1), pthread_mutex_unlock(locks + id + 1);
        passed[id] = passed[id + 1] + 1;
        pthread_mutex_unlock(locks + id);
      }
      printf("%d", passed[0]);
    }""",
    "workers that another thread could take": """
    int mine, seen[4];
    #pragma omp threadprivate(mine)
    void *other(void *unused) {
    #pragma omp parallel
      mine = -1;
      return 0;
    }
    int main(void) {
      pthread_t thread;
    #pragma omp parallel
      mine = omp_get_thread_num();
    #pragma omp parallel
      seen[omp_get_thread_num()] = 1;
      pthread_create(&thread, 0, other, 0), pthread_join(thread, 0);
    #pragma omp parallel
      seen[omp_get_thread_num()] = mine;
      printf("%d %d", seen[2], seen[3]);
    }""",
    "members told apart by their addresses": """
    size_t places[4];
    int main(void) {
    #pragma omp parallel
      {
        int own;
        places[omp_get_thread_num()] = (size_t)&own;
      }
      printf("%d", places[2] == places[3]);
    }""",
    "settings changed after the first region": """
    int a[9];
    int main(void) {
    #pragma omp parallel for
      for (int i = 0; i < 9; i++) a[i] = i;
      setenv("OMP_NUM_THREADS", "3", 1);
      printf("%d", omp_get_max_threads());
    }""",
    "a query that the optimiser hoists": """
    float x[8000], sums[4];
    int main(void) {
      for (int i = 0; i < 8000; i++) x[i] = 1.f / (i + 1);
    #pragma omp parallel
      {
        float sum = omp_get_num_threads();
    #pragma omp simd reduction(+ : sum)
        for (int i = 0; i < 8000; i++) sum += x[i] / omp_get_num_threads();
        sums[omp_get_thread_num()] = sum;
      }
      printf("%a", sums[3]);
    }""",
    "computed gotos in an inline function": """
    long steps[4];
    inline void interpret(const char *code) {
      static void *labels[] = {&&step, &&end};
      long *own = steps + omp_get_thread_num();
      goto *labels[*code++];
    step:
      ++*own;
      goto *labels[*code++];
    end:;
    }
    char code[] = {0, 0, 1};
    int main(void) {
    #pragma omp parallel for
      for (int i = 0; i < 100; i++) interpret(code);
      printf("%ld", steps[3]);
    }""",
}


@pytest.mark.parametrize("name", NEED_CARE)
def test_programs_that_need_care_keep_their_results(cc, name):
    source = f"#include <pthread.h>\n#include <stdlib.h>\n{NEED_CARE[name]}"
    Path("main.cpp").write_text(HEAD + source)
    cc("-fdevmap=off", "-Werror", "main.cpp", "-lstdc++", "-oplain")
    cc(*APPLY, "-Werror", "main.cpp", "-lstdc++", "-oapplied")
    for threads in (1, 2):
        assert run("applied", 4, threads)[0] == run("plain")[0]


def test_a_library_notices_that_its_program_reads_the_flags(cc):
    Path("lib.c").write_text("""_Thread_local int makes_a_marker;
    void invert(double *x) {
    #pragma omp parallel for
      for (int i = 0; i < 4; i++) x[i] = 1 / x[i];
    }""")
    cc(*APPLY, "-fPIC", "-shared", "-nostartfiles", "lib.c", "-olib.so")
    source = """#include <fenv.h>
    void invert(double *);
    int main(void) { invert((double[]){1, 1, 1, 0}); printf("%d", fetestexcept(FE_DIVBYZERO)); }"""
    build_both(cc, source, "./lib.so")
    assert run("applied") == (run("applied", PYDEVMAP="off")[0], 1)


def test_the_code_that_files_share_is_built_for_any_processor(cc):
    Path("a.c").write_text(f"int omp_get_thread_num(void), printf(const char *, ...);{SLOTS}")
    cc(*APPLY, "--target=x86_64-linux-gnu", "-march=skylake-avx512", "-DBEFORE=", "-S", "a.c")
    shared = re.findall(r"^pydevmap\.\d\.\S+:.*?cfi_endproc", Path("a.s").read_text(), re.M | re.S)
    assert shared and not re.search(r"^\s+v[a-z]+\s", "".join(shared), re.M)


CALLER = """
int slots[16];
void add(int *slots, int amount);
void region(void) {
#pragma omp parallel
  for (int round = 0; round < 3; round++) add(slots, round + 1);
  printf("%d %d %d %d\\n", slots[0], slots[1], slots[2], slots[3]);
}
"""
CALLEE = """
int next(int *slots);
void add(int *slots, int amount) {
  int beside = next(slots);
#pragma omp barrier
  slots[omp_get_thread_num()] += beside + amount * omp_get_thread_num();
#pragma omp barrier
}
"""
NEXT = "int next(int *slots) { return slots[(omp_get_thread_num() + 1) % 4]; }"
BY_REAL_THREAD = """
_Thread_local int calls;
int next(int *slots) { return ++calls; }
"""


@pytest.fixture
def files(cc):
    """The plain build's output, from files that call each other."""
    sources = {"caller": CALLER, "callee": CALLEE, "next": NEXT, "other": BY_REAL_THREAD}
    sources["main"] = "void region(void);\nint main(void) { region(); }"
    for name, source in sources.items():
        Path(f"{name}.c").write_text(HEAD + source)

    def plain(last="next.c"):
        cc("-fdevmap=off", "main.c", "caller.c", "callee.c", last, "-oplain")
        return run("plain")[0]

    return plain


def refusals(cli_json, path):
    return [each["refusal"] for each in cli_json("report", path)["decisions"]]


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["-fno-pie", "-no-pie"],
        ["-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"],
        ["-flto", "-fuse-ld=lld"],
        ["-flto=thin", "-fuse-ld=lld"],
    ],
    ids=" ".join,
)
def test_callees_are_known_across_files(cc, files, cli_json, flags):
    cc(*APPLY, *flags, "main.c", "caller.c", "callee.c", "next.c", "-oapplied")
    assert run("applied") == (files(), 1)
    assert run("applied", 4, 3) == (files(), 3)
    assert refusals(cli_json, "applied") == [None]


def test_only_the_archive_members_that_are_linked_count(cc, files):
    cc(*APPLY, "-c", "callee.c", "next.c", "other.c")
    subprocess.run(["ar", "rc", "lib.a", "callee.o", "next.o"], check=True)
    cc(*APPLY, "main.c", "caller.c", "lib.a", "-oapplied")
    assert run("applied") == (files(), 1)
    cc(*APPLY, "main.c", "caller.c", "other.o", "lib.a", "-oapplied")
    assert run("applied") == (files("other.c"), 4)


def test_a_callee_from_another_build_is_not_known(cc, files, cli_json):
    cc("-fdevmap=off", "-c", "next.c")
    cc(*APPLY, "main.c", "caller.c", "callee.c", "next.o", "-oapplied")
    assert run("applied") == (files(), 4)
    [refusal] = refusals(cli_json, "applied")
    assert "next" in refusal["cause"]


def test_a_shared_library_notices_that_its_function_is_replaced(cc, files):
    cc(*APPLY, "-fPIC", "-shared", "caller.c", "callee.c", "next.c", "-olib.so")
    cc("-fdevmap=off", "main.c", "./lib.so", "-oapplied")
    assert run("applied") == (files(), 1)
    cc("-fdevmap=off", "-fPIC", "-shared", "other.c", "-oother.so")
    assert run("applied", LD_PRELOAD="./other.so") == (files("other.c"), 4)


def test_a_weak_function_is_known_only_while_it_is_the_one_linked(cc, files):
    Path("weak.c").write_text(f"{HEAD}__attribute__((weak)) {NEXT}")
    cc(*APPLY, "main.c", "caller.c", "callee.c", "weak.c", "-oapplied")
    assert run("applied") == (files(), 1)
    cc("-fdevmap=off", "-c", "other.c")
    cc(*APPLY, "main.c", "caller.c", "callee.c", "weak.c", "other.o", "-oapplied")
    assert run("applied") == (files("other.c"), 4)


def test_a_library_name_does_not_vouch_for_a_function_of_the_programs_own(cc, files):
    Path("own.c").write_text("int next(int *);\nlong random(void) { return next(0); }")
    Path("next.c").write_text("long random(void);\nint first(int *slots) { return random(); }")
    Path("callee.c").write_text(HEAD + CALLEE.replace("next", "first"))
    sources = ["main.c", "caller.c", "callee.c", "next.c", "own.c", "other.c"]
    cc("-fdevmap=off", *sources, "-oplain")
    cc(*APPLY, *sources, "-oapplied")
    assert run("applied") == run("plain")


def test_a_wrapped_function_is_not_known(cc, files):
    cc("-fdevmap=off", "-Dnext=__wrap_next", "-c", "other.c")
    cc(
        *APPLY,
        "main.c",
        "caller.c",
        "callee.c",
        "next.c",
        "other.o",
        "-Wl,--wrap=next",
        "-oapplied",
    )
    assert run("applied") == (files("other.c"), 4)


def test_a_pin_that_has_no_effect_draws_a_warning_with_the_remedy(cc, files):
    def pin(id):
        Path("pins.json").write_text(json.dumps({"decisions": [{"id": id, "decision": 1}]}))
        return ["-fdevmap=apply", "-fdevmap-decisions=pins.json", "-Werror"]

    sources = ["main.c", "caller.c", "callee.c"]
    assert cc(*pin("caller.c:region#0"), *sources, "next.c") == ""
    cc("-fdevmap=off", "-c", "next.c")
    warning = cc(*pin("caller.c:region#0"), *sources, "next.o")
    assert re.search(r"warning: .*caller.c:region#0.*next.*-fdevmap-harmless=", warning)

    Path("tasks.c").write_text("void f(int *x) {\n#pragma omp parallel\n#pragma omp task\n*x = 1;}")
    warning = cc(*pin("tasks.c:f#0"), "-c", "tasks.c")
    assert re.search(r'warning: .*tasks.c:f#0.*tasks.*"force": true', warning)


@pytest.mark.parametrize("mode", ["apply", "measure"])
@pytest.mark.parametrize("index", ["i", "omp_get_thread_num()"])
def test_the_frame_around_a_region_does_not_grow(cc, mode, index):
    Path("a.c").write_text(f"""{HEAD}
    void after(int *);
    void around(int *x, int n) {{
    #pragma omp parallel for
      for (int i = 0; i < n; i++) {{
        int window[500];
        for (int j = 0; j < 500; j++) window[j] = x[j] * i;
        x[500 + {index}] = window[x[i] % 500];
      }}
      after(x);
    }}""")

    def frame(mode):
        cc(f"-fdevmap={mode}", "-fstack-usage", "-c", "a.c")
        return int(re.search(r":around\t(\d+)", Path("a.su").read_text())[1])

    assert frame(mode) <= frame("off")


def test_a_captured_flag_is_read_in_the_targets_byte_order(cc, cli_json):
    Path("a.c").write_text("""
    int omp_get_thread_num(void);
    void f(int *x) {
      int by_thread = 1;
    #pragma omp parallel for firstprivate(by_thread)
      for (int i = 0; i < 64; i++) x[by_thread ? omp_get_thread_num() : i] += i;
    }""")
    ways = {}
    for processor in ("x86_64", "aarch64", "s390x"):
        cc("-fdevmap=apply", f"--target={processor}-linux-gnu", "-c", "a.c")
        [decision] = cli_json("report", "a.o")["decisions"]
        ways[processor] = decision["way"]
    assert ways == {"x86_64": "replay", "aarch64": "replay", "s390x": None}
