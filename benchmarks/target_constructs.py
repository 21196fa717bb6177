"""What `apply` does to target constructs, on the x86-64 offload device.

It times the check at a launch, compares generated constructs with the plain build, and runs GCC's
self-checking offload tests from Debian's gcc-12-source with every construct pinned to the host.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

sys.path.append(str(Path(__file__).resolve().parents[1]))

from _gcc_tests import unpack_gcc_tests
from _reach import print_causes
from _verdicts import execute

from pydevmap.decisions.records import read_records
from pydevmap.toolchain.wrapper import WRAPPER
from tests.openmp.target.constructs import OFFLOAD, Batch, generate, library_folder

# The launch itself is replaced by one that does nothing, so that only the check is left.
TIMED = r"""
#include <omp.h>
#include <stdio.h>
int __tgt_target_kernel() { return 0; }
int main(void) {
  static double x[4096], y[4096], z[4096];
  for (volatile int n = 4096, round = 0; round < 31; round++) {
    double start = omp_get_wtime();
    for (int call = 0; call < 20000; call++)
#pragma omp target teams distribute parallel for map(to: x[0:n], y[0:n]) map(from: z[0:n])
      for (int i = 0; i < 1000 * n; i++)
        for (int j = 0; j < 1000 * n; j++) z[i & 4095] += x[i & 4095] * y[j & 4095] / (j + 1);
    printf("%f\n", (omp_get_wtime() - start) / 20000 * 1e9);
  }
}
"""
ENVIRONMENT = os.environ | {"LD_LIBRARY_PATH": library_folder(), "KMP_WARNINGS": "0"}


def time_the_check(folder):
    (folder / "timed.c").write_text(TIMED)
    for mode in ("off", "apply"):
        command = [WRAPPER, f"-fdevmap={mode}", *OFFLOAD, "-O2", "-w", "timed.c", "-o", mode]
        subprocess.run(command, cwd=folder, check=True)
    assert any(each.dialect and each.applied for each in read_records(folder / "apply"))
    times = {"off": [], "apply": []}
    for mode in [*times] * 5:
        times[mode] += map(float, subprocess.check_output([folder / mode], env=ENVIRONMENT).split())
    plain, applied = (median(each) for each in times.values())
    print(f"the check, for three arrays: {applied - plain:.0f} ns (target: under 1,000 ns)")


def compare_generated(folder, total):
    tally = Counter()
    for seed in range(100, 100 + total // 250):
        flags = [["-O0"], ["-O0", "-g"], ["-O2"]][seed % 3]
        batch = Batch(generate(seed, 250), folder, flags)
        program = batch.applied("-fdevmap-decisions=host.json")
        for threads in ("1", "2"):
            changed, moved = batch.compare(program, OMP_NUM_THREADS=threads)
            tally["changed"] += len(changed)
        tally.update(all=250, harmless=len(batch.named(None)), moved=len(moved))
    print(
        f"{tally['all']} generated constructs: {tally['moved']} of {tally['harmless']} harmless "
        f"ones moved, and {tally['changed']} results changed"
    )
    return tally["changed"]


def run_gcc_test(source):
    """Return its constructs, if it passes as it was written, and whether it passes applied."""
    program, pins = source.with_suffix(".exe"), source.with_suffix(".json")
    compiler = WRAPPER.with_name("pydevmap-c++") if source.suffix == ".C" else WRAPPER

    def passes(*flags):
        command = [compiler, *flags, *OFFLOAD, "-w", source, "-lm", "-latomic", "-o", program]
        return all(execute(step, None, ENVIRONMENT, 30).passed for step in (command, [program]))

    if not passes("-fdevmap=annotate"):
        return None, True
    constructs = [each for each in read_records(program) if each.dialect]
    if all(each.needs for each in constructs):
        return constructs, True
    pins.write_text(json.dumps([{"id": each.id, "decision": "cpu"} for each in constructs]))
    return constructs, passes("-fdevmap=apply", f"-fdevmap-decisions={pins}", "-fdevmap-model=cpu")


def run_gcc_tests(folder, jobs):
    sources = [
        path
        for path in unpack_gcc_tests("libgomp.c", folder)
        if path.suffix in (".c", ".C") and b"pragma omp target" in path.read_bytes()
    ]
    with ThreadPoolExecutor(jobs) as pool:
        outcomes = list(pool.map(run_gcc_test, sources))
    constructs = [each for found, _ in outcomes for each in found or ()]
    usable = sum(found is not None for found, _ in outcomes)
    failed = [source.name for source, (_, ok) in zip(sources, outcomes, strict=True) if not ok]
    print(
        f"GCC's tests: {usable} of {len(sources)} pass with "
        f"plain clang; {sum(not each.needs for each in constructs)} of their {len(constructs)} "
        f"constructs may move; {len(failed)} fail when they do",
        *failed,
    )
    print_causes(constructs)
    return len(failed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--constructs", type=int, default=2000, help="to generate (default: 2,000)")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--only", choices=("check", "generated", "gcc"))
    args = parser.parse_args()
    parts = {
        "check": time_the_check,
        "generated": lambda folder: compare_generated(folder, args.constructs),
        "gcc": lambda folder: run_gcc_tests(folder, args.jobs),
    }
    with tempfile.TemporaryDirectory() as scratch:
        faults = [part(Path(scratch)) for name, part in parts.items() if args.only in (None, name)]
    if any(faults):
        sys.exit("apply changed a result")


if __name__ == "__main__":
    main()
