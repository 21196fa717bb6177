"""Applied thread counts, observed by running programs on libomp."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from pydevmap.decisions.records import read_records
from pydevmap.toolchain.wrapper import WRAPPER

# Plain clang builds this file, so it sees the real threads. The regions declare it harmless.
WITNESS = """
#include <omp.h>
#include <stdio.h>
static int team;
void witness(void) { __atomic_store_n(&team, omp_get_num_threads(), __ATOMIC_RELAXED); }
void nested_witness(void) {
#pragma omp parallel
  witness();
}
void report(void) { printf("%d ", team); team = 0; }
"""
RULE = [
    {"max_iterations": 10, "decision": 1},
    {"max_iterations": 1000, "decision": 2},
    {"max_iterations": 2000, "decision": 3, "abstained": "unsure"},
    {"decision": 4},
]


@pytest.fixture
def build(tmp_path, linking_clang):
    """Compile a source with one pin for each `function#ordinal`; return its runner and records."""

    def make(source, pins, name="main.c", flags=("-O2",), force=False):
        if "-fuse-ld=lld" in flags and not Path(linking_clang).resolve().with_name("lld").exists():
            pytest.skip("needs this version's lld")
        listed = [
            {"id": f"{name}:{region}", "rule" if isinstance(answer, list) else "decision": answer}
            | {"force": force}
            for region, answer in pins.items()
        ]
        (tmp_path / "pins.json").write_text(json.dumps({"decisions": listed}))
        (tmp_path / "witness.c").write_text(WITNESS)
        linkage = 'extern "C"' if name.endswith(".cpp") else ""
        (tmp_path / name).write_text(f"{linkage} void witness(void), report(void);\n{source}")
        subprocess.run([linking_clang, "-fopenmp", "-c", "witness.c"], cwd=tmp_path, check=True)
        options = ["-fopenmp", "-fdevmap=apply", "-fdevmap-decisions=pins.json", *flags]
        options.append("-fdevmap-harmless=witness")
        command = [WRAPPER, linking_clang, *options, name, "witness.o", "-lstdc++", "-oprogram"]
        subprocess.run(command, cwd=tmp_path, check=True)

        def run(**environment):
            # With PYDEVMAP_THREADS, this machine's cores and load play no part.
            usual = {"OMP_NUM_THREADS": "6", "KMP_BLOCKTIME": "0", "PYDEVMAP_THREADS": "99"}
            variables = os.environ | usual | environment
            output = subprocess.check_output([tmp_path / "program"], env=variables, text=True)
            return [int(word) for word in output.split()]

        run.printed = lambda **environment: subprocess.check_output(
            [tmp_path / "program"], env=os.environ | environment, text=True
        )
        return run, {
            record.id.split(":", 1)[1]: record for record in read_records(tmp_path / "program")
        }

    return make


FIXED = """
void omp_set_num_threads(int);
void region(void) {
#pragma omp parallel for
  for (int i = 0; i < 64; i++) witness();
  report();
}
int main(void) {
  region();
#pragma omp parallel for
  for (int i = 0; i < 64; i++) witness();
  report();
  omp_set_num_threads(2);
  region();
}
"""


@pytest.mark.parametrize("flags", [("-O0",), ("-O2", "-g"), ("-O2", "-flto", "-fuse-ld=lld")])
def test_count_is_an_upper_bound_for_one_region(build, flags):
    run, records = build(FIXED, {"region#0": 3}, flags=flags)
    assert run() == [3, 6, 2]
    assert run(OMP_NUM_THREADS="1") == [1, 1, 2]
    assert run(PYDEVMAP="off") == [6, 6, 2]
    assert records["region#0"].applied
    assert not records["main#0"].applied


def test_a_num_threads_clause_keeps_its_team_on_fewer_threads(build):
    source = """
    #include <omp.h>
    int main(int count, char **words) {
      int size;
    #pragma omp parallel for num_threads(5) if (count > 0 && words) lastprivate(size)
      for (int i = 0; i < 64; i++) witness(), size = omp_get_num_threads();
      report();
      __builtin_printf("%d", size);
    }"""
    run, records = build(source, {"main#0": 2})
    assert run() == [2, 5]
    assert records["main#0"].applied


def test_a_serialised_region_passes_no_count_on(build):
    source = """
    int main(int count, char **words) {
    #pragma omp parallel for if (count > 5)
      for (int i = 0; i < 64; i++) witness();
      report();
    #pragma omp parallel for
      for (int i = 0; i < 64; i++) witness();
      report();
    }"""
    assert build(source, {"main#0": 2})[0]() == [1, 6]


def test_only_a_forced_pin_lowers_a_region_that_publishes_its_size(build):
    source = """
    #include <omp.h>
    #include <stdio.h>
    int main(void) {
      int size;
    #pragma omp parallel
    #pragma omp single
      size = omp_get_num_threads();
      printf("%d", size);
    }"""
    assert build(source, {"main#0": 2})[0]() == [6]
    assert build(source, {"main#0": 2}, force=True)[0]() == [2]


def test_threadprivate_data_keeps_its_team(build):
    source = """
    int mine;
    #pragma omp threadprivate(mine)
    int main(void) {
    #pragma omp parallel for
      for (int i = 0; i < 64; i++) { mine = 1; witness(); }
      report();
    }"""
    run, records = build(source, {"main#0": 2})
    assert run() == [6]
    assert "threadprivate" in records["main#0"].abstained


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    "loop",
    [
        "\nfor (int i = 0; i < n; i++)",
        "\nfor (std::size_t i = 0; i < v.size(); i++)",
        "schedule(dynamic)\nfor (long i = 3 * n; i > 0; i -= step)",
        "collapse(2)\nfor (int i = 0; i < n; i++) for (int j = 0; j < step - 2; j++)",
    ],
)
def test_rule_follows_the_trip_count(build, loop, level):
    source = f"""
    #include <vector>
    void region(int n, int step) {{
      std::vector<int> v(n);
    #pragma omp parallel for {loop} witness();
      report();
    }}
    int main() {{ for (int n : {{0, 10, 11, 1000, 1001, 2001}}) region(n, 3); }}"""
    run, _ = build(source, {"region#0": RULE}, "main.cpp", [level])
    assert run() == [0, 1, 2, 2, 6, 4]


def test_rule_reads_nothing_that_the_region_might_not(build):
    source = """
    struct Job { int n; };
    void region(struct Job *job) {
    #pragma omp parallel
      if (job) {
    #pragma omp for
        for (int i = 0; i < job->n; i++) witness();
      }
      report();
    }
    int main(void) { region(0); region(&(struct Job){5}); }"""
    assert build(source, {"region#0": RULE}, flags=["-O0"])[0]() == [0, 1]


def test_rule_is_refused_where_the_region_changes_its_bound(build):
    source = """
    void region(int *n, int *alias) {
    #pragma omp parallel
      {
    #pragma omp single
        *alias = 5000;
    #pragma omp for
        for (int i = 0; i < *n; i++) witness();
      }
      report();
    }
    int main(void) { int n = 1; region(&n, &n); }"""
    run, records = build(source, {"region#0": RULE})
    assert run() == [6]
    assert "not known at the fork" in records["region#0"].abstained


@pytest.mark.parametrize(("pin", "teams"), [(1, [1, 6]), (2, [2, 6]), (5, [3, 6])])
def test_a_forced_pin_lowers_a_clause_and_never_raises_it(build, pin, teams):
    source = """
    int main(int count, char **words) {
    #pragma omp parallel for num_threads(3) if (count > 0 && words)
      for (int i = 0; i < 64; i++) witness();
      report();
    #pragma omp parallel for
      for (int i = 0; i < 64; i++) witness();
      report();
    }"""
    assert build(source, {"main#0": pin}, force=True)[0]() == teams


def test_a_serial_region_wakes_no_region_in_an_unseen_callee(build):
    source = """
    void nested_witness(void);
    int main(void) {
    #pragma omp parallel for
      for (int i = 0; i < 8; i++) nested_witness();
      report();
      nested_witness();
      report();
    }"""
    run, records = build(source, {"main#0": 1}, force=True)
    assert records["main#0"].applied
    assert run() == run(PYDEVMAP="off") == [1, 6]
    assert run(OMP_MAX_ACTIVE_LEVELS="2") == [6, 6]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("schedule", ["static", "static, 3", "dynamic", "guided"])
def test_a_serial_copy_starts_no_team_and_ignores_the_team_around_it(build, level, schedule):
    source = f"""
    #include <stdio.h>
    static void add(int *sum, int n) {{
    #pragma omp for schedule({schedule})
      for (int i = 0; i < n; i++)
    #pragma omp atomic
        *sum += i;
    }}
    int region(int n) {{
      int sum = 0, twice = 0;
    #pragma omp parallel
      {{
        add(&sum, n);
    #pragma omp for reduction(+ : twice)
        for (int i = 0; i < n; i++) twice += 2 * i;
    #pragma omp single
        sum += twice;
      }}
      witness();
      return sum;
    }}
    int main(void) {{
      int all = region(10);
      report();
    #pragma omp parallel reduction(+ : all)
      all += region(10);
      printf("%d", all);
    }}"""
    run, records = build(source, {"region#0": 1}, flags=[level])
    assert records["region#0"].applied
    assert run() == [1, 7 * 135]
    # The runtime shows each team that it starts.
    alone = source.replace("witness();", "").replace("#pragma omp parallel reduction", "//")
    run, _ = build(alone, {"region#0": 1}, flags=[level])
    assert "thread 0" in run.printed(OMP_DISPLAY_AFFINITY="true", PYDEVMAP="off")
    assert "thread 0" not in run.printed(OMP_DISPLAY_AFFINITY="true")


def test_a_pointer_that_the_region_sets_as_an_element_is_not_followed_early(build):
    source = """
    int length = 9, *bound, **slots = &bound, zero, a[9];
    void region(void) {
    #pragma omp parallel
      {
    #pragma omp single
        slots[zero] = &length;
    #pragma omp for
        for (int i = 0; i < *bound; i++) a[i] = i;
      }
    }
    int main(void) { region(); __builtin_printf("%d", a[8]); }"""
    run, _ = build(source, {"region#0": RULE})
    assert run() == [8]


def test_longer_chunks_do_not_bring_out_clangs_fault_with_private_arrays(build):
    source = """
#include <stdio.h>
int one = 1; unsigned out[64];
static void orphan(int n) {
#pragma omp for schedule(guided, 2)
  for (int i = 0; i < n; i++) { unsigned t[3] = {1, i, 3}; out[i] = t[one]; }
}
int main(int count, char **words) {
#pragma omp parallel
  orphan(63 + count);
  for (int i = 0; i < 64; i++) printf("%u ", out[i]);
}
"""
    run, _ = build(source, {"main#0": 2})
    assert run() == list(range(64))
