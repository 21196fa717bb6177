"""Generated target constructs, and their runs on the x86-64 offload device.

That device has its own memory, so the plain build shows what offloading gives. Each case prints a
digest of all its data. A case with no `rule` is harmless, and should move to the host.
"""

import json
import os
import random
import re
import subprocess
from dataclasses import dataclass
from functools import cache

from pydevmap.decisions.records import read_records
from pydevmap.toolchain.wrapper import WRAPPER

OFFLOAD = ["-fopenmp", "-fopenmp-targets=x86_64-pc-linux-gnu"]
# Rules that are tested at each launch, and so cannot be switched off.
AT_LAUNCH = "launch"

PRELUDE = """\
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
enum { N = 48 };
struct Pair { int n; long *in, *out; };
long *source, *sink;
#pragma omp declare target
long kept = 3;
static const long table[4] = {2, 3, 5, 7};
static long twice(long v) { return 2 * v; }
static void put(long *at, long v) { *at = v; }
static long with_kept(long v) { return v + kept; }
static long fibonacci(int k) { return k < 2 ? k : fibonacci(k - 1) + fibonacci(k - 2); }
#pragma omp end declare target
static long digest(const long *v) {
  unsigned long all = 0;
  for (int i = 0; i < N; i++) all = all * 31 + v[i];
  return all;
}
"""
SETUP = """\
  long x[N], y[N], s = 1, *p = x, *q = y;
  struct Pair pair = {n, x, y};
  for (int i = 0; i < N; i++) x[i] = i * 7 % 11, y[i] = i % 5;
"""
DIRECTIVES = [
    "teams distribute parallel for",
    "teams distribute parallel for simd",
    "teams distribute parallel for schedule(dynamic, 3)",
    "teams distribute parallel for schedule(static, 2) dist_schedule(static, 8)",
    "teams distribute parallel for num_teams(2) thread_limit(1)",
    "teams distribute",
    "teams distribute simd dist_schedule(static, 4)",
    "teams loop",
    "parallel for",
    "parallel for schedule(guided) num_threads(2)",
    "simd",
]
SECTIONS = "map(to: p[0:n]) map(tofrom: q[0:n])"
MEMBERS = "map(to: pair.in[0:n]) map(tofrom: pair.out[0:n])"


@dataclass(frozen=True)
class Shape:
    body: str
    clauses: str = SECTIONS
    rule: str | None = None
    before: str = ""
    after: str = ""
    directive: str | None = None


def _held(data, body="q[i] += p[i];", clauses=SECTIONS, rule=AT_LAUNCH):
    """The host's copy changes after the device has taken its own, which only the launch shows."""
    before = f"#pragma omp target data map({data}) if(n)\n{{ x[20] = 99, y[21] = 77;"
    return Shape(body, clauses, rule, before, "}")


# Slow enough for a second thread to overtake the first.
_CHAIN = "for (volatile int k = 0; k < 20000; k++) {} s = s * 3 % 1001 + i; q[i] = s;"
SHAPES = [
    Shape("q[i] += 3 * p[i];"),
    Shape("y[i] = x[i] + n;", ""),
    Shape("y[i] = x[N - 1 - i];", "map(to: x)"),
    Shape("q[i] = table[i % 4] + twice(p[i]);"),
    Shape("put(q + i, fibonacci(p[i]));"),
    Shape("q[i] = sqrt(p[i] * p[i]) + fabs(-1.0 * i);"),
    Shape("for (int j = 0; j <= i; j++) q[i] += p[j];"),
    Shape("long t[3] = {p[i], 1, 2}; q[i] = t[i % 3];"),
    Shape("if (p[i] & 1) q[i] = &p[i] - p;"),
    Shape("memcpy(&q[i], &p[i], sizeof *q);"),
    Shape("s += p[i];", "map(to: p[0:n]) reduction(+: s)"),
    Shape("s = p[i] > s ? p[i] : s; q[i]++;", f"{SECTIONS} reduction(max: s)"),
    Shape("pair.out[i] += pair.in[i];", MEMBERS),
    Shape("q[i] += x[i];", "firstprivate(x) map(q[0:n])", directive="parallel for"),
    Shape("q[i] = i ? q[i - 1] + p[i] : 0;", directive=""),
    Shape("q[i] += p[i];", before="#pragma omp target data map(to: s)\n{", after="}"),
    Shape(_CHAIN, "map(s, q[0:n])", directive="teams distribute num_teams(1)"),
    Shape(
        _CHAIN,
        "map(s, q[0:n])",
        directive="teams distribute parallel for num_teams(1) thread_limit(1)",
    ),
    Shape(
        "sink[i] += source[i];",
        "map(to: source[0:n]) map(sink[0:n])",
        before="source = x, sink = y;",
    ),
    Shape("m[i / 8][i % 8]++;", "map(m[0:n / 8][0:8])", before="long (*m)[n / 6] = (void *)y;"),
    Shape("\n#pragma omp atomic\nq[p[i]] += i;"),
    Shape("source[i] = i;", "map(to: source[0:n])", "copied-back", "source = x;"),
    Shape("q[i] = ++p[i];", rule="copied-back"),
    Shape("put(p + i, 4); q[i] = 1;", rule="copied-back"),
    Shape("long *r = i & 1 ? p : q; r[i] = 8;", rule="copied-back"),
    Shape("p[i] = i; q[i] = p[i];", "map(alloc: p[0:n]) map(q[0:n])", "copied-back"),
    Shape("memset(&x[i], 1, sizeof *x);", "map(to: x)", "copied-back"),
    Shape("pair.out[i] = pair.in[i]--;", MEMBERS, "copied-back"),
    Shape("if (i == 3) s = 9;", "map(to: s)", "copied-back"),
    Shape("q[i] = kept;", rule="declared", before="kept = n;"),
    Shape("q[i] = with_kept(i);", rule="declared", before="kept = -n;"),
    Shape("q[i] = omp_is_initial_device();", rule="place"),
    Shape("q[i] = omp_get_num_teams();", rule="place", directive=f"{DIRECTIVES[0]} num_teams(2)"),
    Shape("q[i] = (long)&p[i] == at + 8 * i;", rule="addresses", before="long at = (long)p;"),
    Shape("q[i] += p[i];", rule="plain", directive=f"{DIRECTIVES[0]} schedule(static, 1)"),
    Shape("q[i] += p[i];", f"{SECTIONS} device(0)", "chosen"),
    Shape("q[i] += p[i];", f"{SECTIONS} if(target: n > 3)", "chosen"),
    Shape("q[i] += p[i];", f"{SECTIONS} nowait", "chosen", after="#pragma omp taskwait"),
    Shape("q[i] += p[i];", f"{SECTIONS} depend(out: s)", "chosen"),
    Shape(
        "q[i] = s++;",
        f"{SECTIONS} firstprivate(s)",
        "plain",
        directive="teams distribute num_teams(2) dist_schedule(static, 1)",
    ),
    Shape(
        "d[i] = i; q[i] = d[i];",
        "is_device_ptr(d) map(q[0:n])",
        "unmapped",
        "long *d = omp_target_alloc(8 * N, 0);",
        "omp_target_free(d, 0);",
    ),
    _held("to: x", clauses="map(q[0:n])", rule="unmapped"),
    _held("to: x"),
    _held("tofrom: y"),
    _held("to: y", "y[i]++;", ""),
    _held("to: x[16:8]", "if (i == 20) y[i] = x[i];", ""),
    _held("to: x", "pair.out[i] += pair.in[i];", MEMBERS),
    Shape("q[i] += p[i];", rule=AT_LAUNCH, before="q = p;"),
    Shape(
        "q[i] += p[i];", rule=AT_LAUNCH, before="#pragma omp parallel num_threads(1)\n{", after="}"
    ),
]


@dataclass(frozen=True)
class Case:
    name: str
    rule: str | None
    text: str


def generate(seed, count=None):
    """Each shape comes once before any comes again."""
    pick = random.Random(seed).choice
    cases = []
    for number in range(count or len(SHAPES)):
        shape, name = SHAPES[number % len(SHAPES)], f"case{number}"
        directive = pick(DIRECTIVES) if shape.directive is None else shape.directive
        loop = pick(
            ["int i = 0; i < n; i++", "long i = n - 1; i >= 0; i--", "int i = 0; i != N; ++i"]
        )
        text = (
            f"void {name}(int n) {{\n{SETUP}{shape.before}\n"
            f"#pragma omp target {directive} {shape.clauses}\n"
            f"  for ({loop if directive else 'int i = 0; i < n; i++'}) {{ {shape.body} }}\n"
            f"{shape.after}\n"
            f'  printf("{name} %ld %ld %ld\\n", digest(x), digest(y), s);\n}}\n'
        )
        cases.append(Case(name, shape.rule, text))
    return cases


@cache
def library_folder():
    return subprocess.check_output(["llvm-config-19", "--libdir"], text=True).strip()


def run_offloading(command, **variables):
    """Return what it prints, and the function of each construct that ran on the device."""
    environment = {key: value for key, value in os.environ.items() if "OMP_" not in key}
    environment |= {"LD_LIBRARY_PATH": library_folder(), "LIBOMPTARGET_INFO": "16", **variables}
    done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=120)
    assert done.returncode == 0, done.stderr[-2000:]
    launched = re.findall(r"Launching kernel __omp_offloading_\w+?_\w+?_(\w+)_l\d+", done.stderr)
    return done.stdout, launched


class Batch:
    def __init__(self, cases, folder, flags=("-O0",)):
        self.cases, self.folder, self.flags = cases, folder, flags
        calls = "".join(f"  {case.name}(N);\n" for case in cases)
        text = "".join(case.text for case in cases)
        (folder / "all.c").write_text(f"{PRELUDE}{text}int main(void) {{\n{calls}}}\n")
        pins = [{"id": f"all.c:{case.name}#0", "decision": "cpu"} for case in cases]
        (folder / "host.json").write_text(json.dumps(pins))
        self.plain = self.build("plain", "clang-19")

    def build(self, name, *compiler):
        command = [*compiler, *OFFLOAD, *self.flags, "-w", "all.c", "-lm", "-o", name]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-2000:]
        return self.folder / name

    def applied(self, *flags):
        return self.build("applied", WRAPPER, "clang-19", "-fdevmap=apply", *flags)

    def compare(self, program, **variables):
        """Return the cases whose results differ from the plain build's, and those that moved."""
        expected, offloaded = run_offloading([self.plain], **variables)
        found, stayed = run_offloading([program], **variables)
        assert len(expected.splitlines()) == len(self.cases)
        changed = set(expected.splitlines()) - set(found.splitlines())
        return {line.split()[0] for line in changed}, set(offloaded) - set(stayed)

    def named(self, *rules):
        return {case.name for case in self.cases if case.rule in rules}

    @staticmethod
    def refused(program):
        return {each.function for each in read_records(program) if each.dialect and each.is_refused}
