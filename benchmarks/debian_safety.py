"""How many regions of Debian's packages `apply` may change, and whether their tests notice.

Each package is built wholly through the wrapper, with no declaration and no force, and its regions
are counted in the linked result. Each of its own tests then runs in a team of 4 on 1 and on 3
threads, and is compared with the same build under PYDEVMAP=off.
It needs dpkg-dev, cmake, pkg-config, autoconf, automake, libtool, autoconf-archive, gnulib, bison,
flex, bc, help2man, sqlite3, and the -dev packages of GSL, SQLite, plfit, GMP, ARPACK, LAPACK and
f2c.
"""

import argparse
import re
import shlex
import shutil
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from _inputs import add_failures_option, unpack_debian_source
from _packages import PACKAGES
from _reach import print_causes, print_reach, regions_of, replay_flags
from _verdicts import SAME, TIMEOUT, counting_threads, execute, judge, print_outcomes, unusable

from pydevmap.toolchain.wrapper import WRAPPER

TEAM, THREADS = 4, [1, 3]
PLAIN_SECONDS = 300
AUTOMAKE_VERDICT = re.compile(r"^(?:X?PASS|X?FAIL|SKIP|ERROR): \S+(?: \d+)?", re.MULTILINE)


class Build:
    def __init__(self, name, args):
        self.name, self.package, self.failures = name, PACKAGES[name], args.failures / name
        self.tree = args.work.resolve() / name
        self.variables = {"OMP_NUM_THREADS": str(TEAM), "OMP_WAIT_POLICY": "passive"}
        self.variables |= {"CC": f"{WRAPPER} clang-19", "CXX": f"{WRAPPER} clang++-19"}
        self.variables |= {"CFLAGS": f"-O{args.level} -w", "CXXFLAGS": f"-O{args.level} -w"}
        self.variables["PYDEVMAP_FLAGS"] = shlex.join(replay_flags(args.work))
        self.jobs, self.counting = args.jobs, counting_threads(args.work)
        shutil.rmtree(self.failures, ignore_errors=True)
        if not (args.reuse and (self.tree / self.package.linked).exists()):
            shutil.rmtree(self.tree, ignore_errors=True)
            shutil.copytree(unpack_debian_source(name, args.sources), self.tree, symlinks=True)
            self._make(self.package.build)

    def _keep(self, name, log):
        self.failures.mkdir(parents=True, exist_ok=True)
        path = self.failures / (re.sub(r"[^\w.-]+", "-", name).strip(".-") + ".log")
        path.write_text(log)
        return path

    def _make(self, commands):
        done = execute(commands, self.tree, self.variables | {"MAKEFLAGS": f"-j{self.jobs}"}, None)
        if not done.passed:
            sys.exit(f"{self.name} does not build: see {self._keep('build', done.log)}")

    def _run(self, test, seconds, **variables):
        variables |= self.variables | self.counting | {"TEST": test}
        run = execute(self.package.test, self.tree, variables, seconds)
        if not self.package.is_automake or run.status == TIMEOUT:
            return replace(run, output="")  # It holds timings.
        # A part that always fails does not make the others unusable.
        verdicts = sorted(set(AUTOMAKE_VERDICT.findall(run.output)))
        passed = any(each.startswith("PASS") for each in verdicts)
        return replace(run, status=(run.status, verdicts), output="", passed=passed)

    def _compare(self, test):
        run_plain, start = partial(self._run, test, PLAIN_SECONDS, PYDEVMAP="off"), time.monotonic()
        if (plain := run_plain()).passed:
            seconds = 60 + 10 * (time.monotonic() - start)
            applied = [self._run(test, seconds, PYDEVMAP_THREADS=str(k)) for k in THREADS]
            outcome = judge(plain, applied, run_plain, seconds)
        else:
            outcome = unusable(plain)
        if outcome.verdict != SAME:
            kept = self._keep(test, outcome.log)
            print(f"{test}: {outcome.verdict}: see {kept}", file=sys.stderr, flush=True)
        return outcome

    def passes_tests(self):
        self._make(self.package.tests)
        names = (self.tree / "TESTS").read_text().split()
        return print_outcomes(self.name, {name: self._compare(name) for name in names})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PACKAGE", help=", ".join(PACKAGES))
    parser.add_argument("--sources", type=Path, help="a folder that keeps the downloads")
    parser.add_argument("--work", type=Path, help="a folder that keeps the builds")
    parser.add_argument("--reuse", action="store_true", help="take the builds that are in --work")
    parser.add_argument("--level", default="1", help="of optimisation (default: 1)")
    parser.add_argument("--jobs", type=int, default=2, help="of make (default: 2)")
    parser.add_argument("--no-tests", action="store_true", help="only count the regions")
    parser.add_argument("--causes", action="store_true", help="list each refused region")
    add_failures_option(parser, "debian")
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in PACKAGES]:
        parser.error(f"no package is named {', '.join(unknown)}")
    every_region, failed = [], []
    with tempfile.TemporaryDirectory() as scratch:
        args.sources, args.work = args.sources or Path(scratch), args.work or Path(scratch, "work")
        for folder in (args.sources, args.work):
            folder.mkdir(parents=True, exist_ok=True)
        for name in args.names or PACKAGES:
            build = Build(name, args)
            regions = regions_of(build.tree / build.package.linked)
            every_region += regions
            print_reach(name, regions)
            print_causes(regions, args.causes)
            skips_tests = args.no_tests or not build.package.tests
            if not regions or not (skips_tests or build.passes_tests()):
                failed.append(name)
    print_reach("all", every_region)
    if failed:
        sys.exit(f"a test differs, or there was nothing to compare: {', '.join(failed)}")


if __name__ == "__main__":
    main()
