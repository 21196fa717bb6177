"""The OpenMP tests of libomp and of GCC must give under replay what their plain builds give.

They come from Debian's llvm-toolchain-19 and gcc-12-source. Each that has a parallel region is
built plain and under `apply` with the same flags. It runs in a team of 4 to 6, carried by 1 thread
and by 2 or 3. The exit status must be the same, and the output too where the plain build's repeats.
"""

import argparse
import re
import shlex
import shutil
import sys
import tempfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from _gcc_tests import unpack_gcc_tests
from _inputs import add_failures_option, unpack_debian_source_part
from _reach import print_causes, print_reach, regions_of, replay_flags
from _verdicts import (
    DIFFERS,
    PLAIN_VARIES,
    Outcome,
    counting_threads,
    execute,
    judge,
    print_outcomes,
    unusable,
)

from pydevmap.toolchain.wrapper import WRAPPER

SUITES = ["libomp", "gcc-c", "gcc-c++", "gcc-fortran"]
GCC_FOLDERS = {
    "gcc-c": ["libgomp.c", "libgomp.c-c++-common"],
    "gcc-c++": ["libgomp.c++"],
    "gcc-fortran": ["libgomp.fortran"],
}
NO_BUILD = "unusable: does not build when plain"
PLAIN_SECONDS, APPLIED_SECONDS, BUILD_SECONDS = 3, 30, 120
REGION = re.compile(r"(\bomp\b|\$omp).*\bparallel|\bgo_parallel", re.IGNORECASE)
# Debian lets only one version of the OpenMP runtime be installed.
LIBRARIES = {"LIBRARY_PATH": "/usr/lib/llvm-19/lib"}
# Both suites have C that was valid, or at least accepted, before C99.
OLD_C = ["-Wno-implicit-function-declaration", "-Wno-implicit-int", "-Wno-int-conversion"]


@dataclass(frozen=True)
class Test:
    name: str
    compiler: str
    arguments: list
    variables: dict


def _read(path):
    return path.read_text(errors="replace")


def libomp_tests(args):
    """Take the flags and the environment of each test's first run from its RUN lines."""
    root = unpack_debian_source_part("llvm-toolchain-19", "openmp/runtime", args.sources) / "test"
    for path in sorted(root.rglob("*.c*")):
        text = _read(path)
        script = " ".join(re.findall(r"RUN:(.*)", text))
        build = re.search(r"%libomp-(\S*)compile\S*((?: +-[Dfs]\S*)*)", script)
        headers = [path.with_name(name) for name in re.findall(r'#include "(base\w*.h)"', text)]
        if not build or not any(REGION.search(_read(each)) for each in [path, *headers]):
            continue
        standard = "-std=c++20" if build[1] == "cxx20-" else "-std=c++17"
        flags = ["-x", "c++", standard] if "cxx" in build[1] else OLD_C
        flags = [*flags, *["-fopenmp-enable-irbuilder"] * (build[1] == "irbuilder-")]
        flags += [*shlex.split(build[2]), f"-I{root}", f"-I{root}/ompt", path]
        first_run = re.split(r"%libomp\S*-run", script)[0].rpartition("env ")[2]
        words = re.findall(r"\b((?:OMP|KMP|LIBOMP)_\w+)=('[^']*'|\"[^\"]*\"|\S*)", first_run)
        variables = {key: value.strip("'\"") for key, value in words}
        # With this, the runtime prints a line for each real team, which a replay is meant to save.
        variables.pop("OMP_DISPLAY_AFFINITY", None)
        compiler = "clang++-19" if "cxx" in build[1] else "clang-19"
        yield Test(str(path.relative_to(root)), compiler, flags, variables)


def gcc_tests(suite, paths, flang):
    """Take each test's other sources, macros and environment from its DejaGnu comments."""
    compilers = {".c": "clang-19", ".C": "clang++-19"}
    for path in paths:
        folder, _, name = path.as_posix().rpartition("/testsuite/")[2].partition("/")
        compiler = flang if path.suffix.lower().startswith(".f") else compilers.get(path.suffix)
        if folder not in GCC_FOLDERS[suite] or not compiler:
            continue
        text = _read(path)
        if not REGION.search(text) or re.search(r"dg-do (compile|link)|dg-shouldfail", text):
            continue
        others = " ".join(re.findall(r'dg-additional-sources "?([^"}]*)', text)).split()
        options = " ".join(re.findall(r'dg-(?:additional-)?options "([^"]*)" *}', text)).split()
        flags = [each for each in options if each.startswith(("-D", "-cpp", "-fdefault-"))]
        flags += OLD_C if path.suffix == ".c" else []
        variables = dict(re.findall(r'dg-set-target-env-var (\w+) "([^"]*)"', text))
        sources = [path, *(path.parent / each for each in others)]
        yield Test(f"{folder}/{name}", compiler, [*flags, *sources], variables)


def _compare(test, folder, counting):
    """Return the outcome and the regions."""
    draw = zlib.crc32(test.name.encode())
    level, team, threads = f"-O{draw % 2 * 2}", 4 + draw % 3, 2 + draw // 6 % 2
    variables = {"OMP_NUM_THREADS": str(team), "OMP_WAIT_POLICY": "passive", **test.variables}
    arguments = [level, "-fopenmp", "-w", *test.arguments, "-lm", "-latomic", "-o"]

    def run(name, seconds, **more):
        shutil.copy(folder / name, folder / "test")  # A test may print its own name.
        return execute(["./test"], folder, variables | counting | more, seconds)

    built = execute([test.compiler, *arguments, "plain"], folder, LIBRARIES, BUILD_SECONDS)
    if not built.passed:
        return Outcome(NO_BUILD, built.log), []
    plain = run("plain", PLAIN_SECONDS)
    if not plain.passed:
        return unusable(plain), []
    command = [WRAPPER, test.compiler, *replay_flags(folder), *arguments, "applied"]
    rebuilt = execute(command, folder, LIBRARIES, BUILD_SECONDS)
    if not rebuilt.passed:
        return Outcome(DIFFERS, built.log + rebuilt.log), []
    applied = [run("applied", APPLIED_SECONDS, PYDEVMAP_THREADS=str(k)) for k in (1, threads)]
    outcome = judge(plain, applied, partial(run, "plain", APPLIED_SECONDS), 10)
    return replace(outcome, log=built.log + rebuilt.log + outcome.log), regions_of(
        folder / "applied"
    )


def compare(test, failures, counting):
    with tempfile.TemporaryDirectory() as folder:
        outcome, regions = _compare(test, Path(folder), counting)
        kept = failures / test.name.replace("/", "-")
        shutil.rmtree(kept, ignore_errors=True)
        if outcome.verdict in (DIFFERS, PLAIN_VARIES):
            shutil.copytree(folder, kept)
            for source in (each for each in test.arguments if isinstance(each, Path)):
                shutil.copy(source, kept)
            (kept / "log.txt").write_text(outcome.log)
            print(
                f"{test.name}: {outcome.verdict}: see {kept}/log.txt", file=sys.stderr, flush=True
            )
    return outcome, regions


def check(suite, tests, args, counting):
    tests = [each for each in tests if re.search(args.only, each.name)][:: args.every]
    if not tests and args.only:
        return None
    with ThreadPoolExecutor(args.jobs) as pool:
        found = list(pool.map(partial(compare, failures=args.failures, counting=counting), tests))
    outcomes = {test.name: outcome for test, (outcome, _) in zip(tests, found, strict=True)}
    regions = [each for _, own in found for each in own]
    passed = print_outcomes(suite, outcomes)
    print_reach(suite, regions, target=None)
    print_causes(regions, args.causes)
    return passed and any(each.saved_threads for each in outcomes.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", action="append", choices=SUITES, help="default: all")
    parser.add_argument("--sources", type=Path, help="a folder that keeps the downloads")
    parser.add_argument("--flang", default="flang-new-22")
    parser.add_argument("--only", default="", metavar="REGEX", help="of the tests' names")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="run one test in N")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--causes", action="store_true", help="list each refused region")
    add_failures_option(parser, "suites")
    args = parser.parse_args()
    suites, passed = args.suite or SUITES, {}
    with tempfile.TemporaryDirectory() as scratch:
        args.sources = (args.sources or Path(scratch)).resolve()
        (gcc := args.sources / "gcc-tests").mkdir(parents=True, exist_ok=True)
        paths = unpack_gcc_tests("libgomp.", gcc) if GCC_FOLDERS.keys() & suites else []
        counting = counting_threads(scratch)
        for suite in suites:
            tests = libomp_tests(args) if suite == "libomp" else gcc_tests(suite, paths, args.flang)
            passed[suite] = check(suite, tests, args, counting)
    if False in passed.values() or not any(passed.values()):
        sys.exit("a result changed, or no test of a suite was replayed")


if __name__ == "__main__":
    main()
