"""How many `parallel for` regions of Debian's packages are shown independent of their team.

Each package is built once by plain clang. Its files with regions are then compiled again through
the wrapper, the independent regions are pinned to one thread, and the package's own tests run.
It needs dpkg-dev, cmake, autoconf, automake, libtool, autoconf-archive, gnulib, bison, flex, bc,
help2man, sqlite3, and the -dev packages of GSL, SQLite, plfit, GMP, ARPACK, LAPACK and f2c.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

from _inputs import unpack_debian_source
from _packages import PACKAGES

from pydevmap.decisions.records import merge, read_records
from pydevmap.toolchain.wrapper import WRAPPER

TARGET = 0.75
PARALLEL_FOR = re.compile(r"\bparallel\s+for\b|\bOMP_for")  # The second is Apophenia's macro.
NOTE_COMMAND = """#!/bin/sh
printf '%s\\0' "$PWD" "$@" > "$(mktemp -p "$(dirname "$0")/commands")"
exec "$@"
"""


class Build:
    """One package's tree, and the commands that compiled its files with regions."""

    def __init__(self, name, sources, work):
        self.package = PACKAGES[name]
        self.folder = work.resolve() / name
        self.tree = self.folder / "tree"
        listing = self.folder / "compiles.json"
        if not listing.exists():
            shutil.rmtree(self.folder, ignore_errors=True)
            shutil.copytree(unpack_debian_source(name, sources), self.tree, symlinks=True)
            (self.folder / "commands").mkdir()
            (self.folder / "note").write_text(NOTE_COMMAND)
            (self.folder / "note").chmod(0o755)
            if not self.shell(self.package.build, "build.log"):
                sys.exit(f"{name} does not build: see {self.folder}/build.log")
            listing.write_text(json.dumps(self._compiles_with_regions()))
        self.compiles = json.loads(listing.read_text())

    def shell(self, commands, log):
        note, flags = self.folder / "note", "-O0 -w"
        variables = {"CC": f"{note} clang-19", "CXX": f"{note} clang++-19"}
        variables |= {"CFLAGS": flags, "CXXFLAGS": flags}
        variables |= {"OMP_NUM_THREADS": "3", "OMP_WAIT_POLICY": "passive"}
        with (self.folder / log).open("w") as output:
            options = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            options |= {"cwd": self.tree, "env": os.environ | variables}
            return subprocess.call(commands, shell=True, **options) == 0

    def _compiles_with_regions(self):
        found = {}
        for note in (self.folder / "commands").iterdir():
            folder, *words = note.read_text().split("\0")[:-1]
            if "-c" in words:
                name = (
                    words[words.index("-o") + 1] if "-o" in words else Path(words[-1]).stem + ".o"
                )
                output = Path(folder, name)
                if output.is_file() and b"__kmpc_fork_call" in output.read_bytes():
                    found[str(output)] = (folder, words)
        return dict(sorted(found.items()))

    def compile_regions(self, flags):
        """Return the records of the `parallel for` regions."""
        records = []
        for output, (folder, words) in self.compiles.items():
            declared = self.package.harmless_in(Path(output).stem)
            command = [WRAPPER, *words, "-gline-tables-only", *flags]
            command += [f"-fdevmap-harmless={pattern}" for pattern in declared]
            subprocess.run(command, cwd=folder, check=True)
            if (stamp := Path(output).with_suffix(".lo")).exists():
                stamp.touch()  # libtool links again only if this is new.
            records += [each for each in read_records(output) if _is_parallel_for(each, folder)]
        return merge(records)


def _is_parallel_for(record, folder):
    lines = Path(folder, record.file).read_bytes().decode(errors="replace").split("\n")
    return record.line is not None and PARALLEL_FOR.search(lines[record.line - 1])


def _has_clause(record):
    """A clause is named as the cause only where nothing but unseen callees is wrong besides."""
    return bool(record.needs) and "num_threads clause" in record.refusal["cause"]


def _has_only_a_clause(record):
    """The result is the same on any team, but the programmer's count stands unless it is forced."""
    return _has_clause(record) and not record.refusal["callees"]


def _lacks_declarations(record):
    return record.needs == "pin" or (_has_clause(record) and not _has_only_a_clause(record))


def _print_causes(refused):
    for record in refused:
        cause = record.refusal
        print(f"    {record.id}: {cause['file']}:{cause['line']}: {cause['cause']}")
    callees = Counter(name for record in refused for name in record.refusal["callees"])
    print("    unseen:", ", ".join(f"{name} ({count})" for name, count in callees.most_common()))


def _passes_tests(build, flags, independent):
    pins = build.folder / "pins.json"
    entries = [
        {"id": each.id, "file": each.file, "decision": 1, "force": _has_only_a_clause(each)}
        for each in independent
    ]
    pins.write_text(json.dumps({"decisions": entries}))
    records = build.compile_regions([*flags, "-fdevmap=apply", f"-fdevmap-decisions={pins}"])
    passed = build.shell(build.package.test, "test.log")
    applied = sum(record.applied for record in records)
    print(f"  tests with {applied} regions serial: {'passed' if passed else 'FAILED'}")
    return passed and applied == len(independent)


def check(name, args, scratch):
    build = Build(name, args.sources or scratch, args.work or scratch)
    if args.no_declarations:
        build.package = replace(build.package, harmless="")
    flags = [f"-O{args.level}"]
    records = build.compile_regions(flags)
    independent = [record for record in records if not record.needs or _has_only_a_clause(record)]
    share = len(independent) / len(records)
    guarded = sum(record.only_if is not None for record in independent)
    print(
        f"{name}: {len(independent)} of {len(records)} independent ({share:.0%}, "
        f"{'met' if share >= TARGET else 'MISSED'}); {guarded} of them under a condition, "
        f"{sum(map(_has_only_a_clause, independent))} with a num_threads clause; "
        f"{len(build.package.harmless.split())} declarations; "
        f"{sum(map(_lacks_declarations, records))} more have only undeclared callees",
        flush=True,
    )
    if args.causes:
        _print_causes([record for record in records if record not in independent])
    return args.no_tests or not build.package.test or _passes_tests(build, flags, independent)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PACKAGE", help=", ".join(PACKAGES))
    parser.add_argument("--sources", type=Path, help="a folder that keeps the downloads")
    parser.add_argument("--work", type=Path, help="a folder that keeps the builds and their logs")
    parser.add_argument("--level", default="2", help="-O level of files with regions (default: 2)")
    parser.add_argument("--no-tests", action="store_true", help="only count the regions")
    parser.add_argument("--no-declarations", action="store_true", help="declare no callee")
    parser.add_argument("--causes", action="store_true", help="list the refusals")
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in PACKAGES]:
        parser.error(f"no package is named {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        failed = [name for name in args.names or PACKAGES if not check(name, args, Path(scratch))]
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
