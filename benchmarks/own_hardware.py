"""Time examples/own-hardware after measuring it, beside the default build on all cores.

These are wall-clock times of parallel runs, so the machine must be idle.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from pydevmap.measure.machine import machine_cells
from pydevmap.measure.timings import interleaved, spread
from pydevmap.toolchain.wrapper import WRAPPER

EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "own-hardware"
BUILDS = ("plain", "pinned", "learnt")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    args = parser.parse_args()
    os.environ["PATH"] = f"{WRAPPER.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    os.environ.pop("OMP_NUM_THREADS", None)
    commands = {name: [f"./{name}"] for name in BUILDS}
    commands["first build"] = ["./first"]
    commands["one thread"] = ["env", "OMP_NUM_THREADS=1", "./plain"]
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(EXAMPLE, Path(scratch, "example"))
        make = ["make", "-s", "-B", *BUILDS]
        subprocess.run(make, cwd=folder, stdout=subprocess.DEVNULL, check=True)
        first = [WRAPPER, "-O2", "-fopenmp", "-fdevmap=apply", "multigrid.c", "-lm", "-o", "first"]
        subprocess.run(first, cwd=folder, check=True)
        outputs = set()
        for turn in range(args.rounds):
            for name in interleaved(list(commands), turn):
                start = time.perf_counter()
                outputs.add(subprocess.check_output(commands[name], cwd=folder))
                seconds[name].append(time.perf_counter() - start)
    if len(outputs) != 1:
        sys.exit(f"the builds print different results: {outputs}")
    print(machine_cells()["hardware"])
    for name, values in seconds.items():
        ratio = median(seconds["plain"]) / median(values)
        print(f"{name:<12}{median(values):7.3f} s ± {spread(values):3.0%}  {ratio:.2f}x plain")


if __name__ == "__main__":
    main()
