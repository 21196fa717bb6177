"""Applied thread counts, observed by running programs on libomp."""

import json
import os
import subprocess

import pytest

from pydevmap.decisions.records import read_records
from pydevmap.toolchain.wrapper import WRAPPER

# Regions learn their team from a separate file, so that the plugin sees no thread query.
WITNESS = """
#include <omp.h>
#include <stdio.h>
static int team;
void witness(void) { __atomic_store_n(&team, omp_get_num_threads(), __ATOMIC_RELAXED); }
void report(void) { printf("%d ", team); team = 0; }
"""
RULE = [
    {"max_iterations": 10, "decision": 1},
    {"max_iterations": 1000, "decision": 2},
    {"max_iterations": 2000, "decision": 3, "abstained": "unsure"},
    {"decision": 4},
]


@pytest.fixture
def build(tmp_path):
    """Compile a source with one pin for each `function#ordinal`; return its runner and records."""

    def make(source, pins, name="main.c", flags=("-O2",)):
        listed = [
            {"id": f"{name}:{region}", "rule" if isinstance(answer, list) else "decision": answer}
            for region, answer in pins.items()
        ]
        (tmp_path / "pins.json").write_text(json.dumps({"decisions": listed}))
        (tmp_path / "witness.c").write_text(WITNESS)
        linkage = 'extern "C"' if name.endswith(".cpp") else ""
        (tmp_path / name).write_text(f"{linkage} void witness(void), report(void);\n{source}")
        options = ["-fopenmp", "-fdevmap=apply", "-fdevmap-decisions=pins.json", *flags]
        command = [WRAPPER, "clang-19", *options, name, "witness.c", "-lstdc++", "-o", "program"]
        subprocess.run(command, cwd=tmp_path, check=True)

        def run(**environment):
            variables = os.environ | {"OMP_NUM_THREADS": "6", "KMP_BLOCKTIME": "0"} | environment
            output = subprocess.check_output([tmp_path / "program"], env=variables, text=True)
            return [int(word) for word in output.split()]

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


def test_num_threads_is_never_overruled(build):
    source = """
    int main(int count, char **words) {
    #pragma omp parallel for num_threads(5) if (count > 0 && words)
      for (int i = 0; i < 64; i++) witness();
      report();
    }"""
    run, records = build(source, {"main#0": 2})
    assert run() == [5]
    assert "num_threads" in records["main#0"].abstained
    assert not records["main#0"].applied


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


def test_a_pin_may_lower_a_region_that_only_asks_for_its_size(build):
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
    assert build(source, {"main#0": 2})[0]() == [2]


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
    run, records = build(source, {"region#0": RULE}, flags=["-O0"])
    assert run() == [0, 6]
    assert "not known at the fork" in records["region#0"].abstained
