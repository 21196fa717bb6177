"""GCC's self-checking Fortran tests must still pass when their regions run on one thread.

The tests come from Debian's gcc-12-source. Those with a worksharing loop that pass under plain
flang are built again, with every region that is shown independent of its team pinned to one thread.
"""

import argparse
import json
import os
import re
import sys
import tempfile
from pathlib import Path

from _gcc_tests import builds_and_passes, print_refusals, run_tests, unpack_gcc_tests

from pydevmap.decisions.records import read_records
from pydevmap.toolchain.wrapper import WRAPPER

# Debian lets only one version of the OpenMP runtime be installed.
ENVIRONMENT = {"LIBRARY_PATH": "/usr/lib/llvm-19/lib", **os.environ, "OMP_WAIT_POLICY": "passive"}
LOOP = re.compile(rb"\$omp +(parallel +)?do", re.IGNORECASE)


def run_test(source, flang):
    """Its regions as applied, or None if plain flang fails it; and whether it still passes."""
    # Each gets a folder, for the modules that it writes.
    folder = Path(tempfile.mkdtemp(dir=source.parent))

    def passes(*flags):
        command = [WRAPPER, flang, *flags, "-O1", "-fopenmp", "-w", source, "-latomic", "-o", "p"]
        return builds_and_passes(command, "./p", ENVIRONMENT, folder)

    if not passes("-fdevmap=annotate"):
        return None, not passes("-fdevmap=off")
    regions = [each for each in read_records(folder / "p") if each.kind == "threads"]
    pins = [{"id": each.id, "decision": 1} for each in regions if not each.needs]
    if not pins:
        return regions, True
    (folder / "pins.json").write_text(json.dumps(pins))
    if not passes("-fdevmap=apply", "-fdevmap-decisions=pins.json"):
        return regions, False
    return [each for each in read_records(folder / "p") if each.kind == "threads"], True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flang", default="flang-new-22")
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        sources = [
            path
            for path in unpack_gcc_tests("libgomp.fortran", Path(folder))
            if path.suffix.lower().startswith(".f") and LOOP.search(path.read_bytes())
        ]
        regions, usable, failed = run_tests(lambda s: run_test(s, args.flang), sources, args.jobs)
    print(
        f"{usable} of {len(sources)} tests pass with plain flang; "
        f"{sum(each.applied for each in regions)} of their {len(regions)} regions ran on "
        f"one thread; {len(failed)} tests then fail",
        *failed,
    )
    print_refusals(regions)
    if failed or not regions:
        sys.exit("pydevmap changed a result, or no test ran")


if __name__ == "__main__":
    main()
