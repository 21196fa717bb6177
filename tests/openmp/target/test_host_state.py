"""A moved construct leaves the program's state alone.

The x86-64 device shares the host's libomp, and a GPU does not. So the oracle is plain clang's build
of the same program without its constructs.
"""

import re
import subprocess
from pathlib import Path

import pytest

from .constructs import OFFLOAD, run_offloading
from .test_constructs import build, constructs, pins

STATE = """\
#include <omp.h>
#include <stdio.h>
static void show(void) {
  int team = 0, nested = 0, teams = 0, limit = 0;
#pragma omp parallel reduction(+: team, nested, teams, limit)
  {
    team++, teams += omp_get_num_teams() + omp_get_level(), limit += omp_get_thread_limit() % 99;
#pragma omp critical
#pragma omp parallel num_threads(3) reduction(+: nested)
    nested++;
  }
  printf("%d %d %d %d ", team, nested, teams, limit);
  printf("%d %d\\n", omp_get_max_threads(), omp_get_max_active_levels());
}
#ifndef PLAIN
#define TARGET(text) _Pragma(#text)
#else
#define TARGET(text)
#endif
#define CASE(name, ...) \\
  long name(void) { \\
    long s = 0; \\
    TARGET(omp target teams distribute __VA_ARGS__ reduction(+: s)) \\
    for (int i = 0; i < 99; i++) s += i; \\
    return s; \\
  }
CASE(both, parallel for)
CASE(teams)
CASE(chunks, dist_schedule(static, 7))
CASE(many, parallel for num_threads(64))
CASE(narrow, parallel for thread_limit(1))
CASE(alone, parallel for num_teams(1) thread_limit(1))
int main(void) {
  long (*cases[])(void) = {both, teams, chunks, many, narrow, alone};
  for (int n = 0; n < 6; n++) printf("%ld: ", cases[n]()), show();
}
"""


@pytest.mark.parametrize("flags", [["-O0"], ["-O2", "-g"]])
def test_later_regions_get_the_same_teams(flags):
    names = re.findall(r"^CASE\((\w+)", STATE, re.MULTILINE)
    moved = pins(*({"id": f"k.c:{name}#0", "decision": "cpu"} for name in names))
    build(STATE, *OFFLOAD, *flags, *moved)
    subprocess.run(["clang-19", "-fopenmp", "-DPLAIN", "k.c", "-o", "plain"], check=True)
    for variables in (
        {},
        {"OMP_THREAD_LIMIT": "1"},
        {"OMP_THREAD_LIMIT": "2", "OMP_NUM_THREADS": "4"},
        {"OMP_MAX_ACTIVE_LEVELS": "2", "OMP_NUM_THREADS": "2"},
        {"OMP_NUM_THREADS": "5,2", "OMP_TEAMS_THREAD_LIMIT": "1"},
    ):
        variables |= {"OMP_WAIT_POLICY": "passive"}
        assert run_offloading(["./a.out"], **variables) == run_offloading(["./plain"], **variables)


def test_a_forced_construct_still_has_a_league():
    text = """\
#include <omp.h>
#include <stdio.h>
int main(void) {
  int a[8] = {0}, team = 0;
#pragma omp target teams map(a)
  for (int i = omp_get_team_num(); i < 8; i += omp_get_num_teams()) a[i]++;
#pragma omp parallel reduction(+: team)
  team++;
  printf("%d %d\\n", a[0] + a[7], team);
}
"""
    build(text, *OFFLOAD, *pins({"id": "k.c:main#0", "decision": "cpu", "force": True}))
    assert run_offloading(["./a.out"], OMP_THREAD_LIMIT="1") == ("2 1\n", [])
    assert run_offloading(["./a.out"], OMP_NUM_THREADS="2") == ("2 2\n", [])


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_the_choice_leaves_errno_and_the_flags_alone(level):
    text = """\
#define _GNU_SOURCE
#include <errno.h>
#include <fenv.h>
#include <stdio.h>
int main(int n, char **argv) {
  int a[8];
  feclearexcept(FE_ALL_EXCEPT), feraiseexcept(FE_UNDERFLOW), feenableexcept(FE_DIVBYZERO);
  errno = 77;
#pragma omp target teams distribute parallel for map(from: a[0:n]) num_teams(1) thread_limit(1)
  for (int i = 0; i < n; i++) a[i] = i;
  int seen = errno;
  printf("%d %d\\n", seen, fetestexcept(FE_ALL_EXCEPT) == FE_UNDERFLOW);
  return fegetexcept() != FE_DIVBYZERO;
}
"""
    build(text, *OFFLOAD, level, "-fdevmap=apply", "-lm")
    assert constructs("a.out")["k.c:main#0"].rule
    assert run_offloading(["./a.out"]) == ("77 1\n", [])


@pytest.mark.parametrize("directive", ["", "teams distribute"])
def test_the_callers_frame_does_not_grow(directive):
    text = f"""\
void f(int n, int *a) {{
#pragma omp target {directive} map(a[0:n])
  for (int i = 0; i < n; i++) {{
    volatile int big[50000];
    big[a[i]] = i, a[i] = big[a[i]];
  }}
}}
"""

    def frame(*flags):
        build(text, *OFFLOAD, "--offload-host-only", "-O2", "-fstack-usage", "-c", *flags)
        return int(re.search(r":f\t(\d+)", Path("k.su").read_text())[1])

    plain = frame("-fdevmap=off")
    # Saved registers may take a few words.
    assert frame(*pins({"id": "k.c:f#0", "decision": "cpu", "force": True})) <= plain + 64
    assert frame("-fdevmap=measure") <= plain + 256
