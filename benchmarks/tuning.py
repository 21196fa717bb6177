"""`tune` on programs from Debian's source packages, beside the default and the best fixed count.

Each program is tuned once, on a small and a large input together, with no other option. Separate
plain, first (`-fdevmap=apply` alone) and tuned builds are then timed afresh, in interleaved rounds.
These are wall-clock times of parallel runs, so the machine must be idle.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
from _inputs import unpack_debian_source
from matplotlib.image import imsave

from pydevmap.measure.machine import default_thread_counts, machine_cells, usable_cores
from pydevmap.measure.outputs import CheckedCommand
from pydevmap.measure.timings import interleaved
from pydevmap.toolchain.versions import PACKAGE
from pydevmap.tune.host.build import Build
from pydevmap.tune.host.race import paired_speedup

CMAKE = (
    "cmake -B out -G Ninja -DCMAKE_BUILD_TYPE=Release -DBUILD_SHARED_LIBS=OFF "
    "-DCMAKE_POLICY_VERSION_MINIMUM=3.5"
)


class Program(NamedTuple):
    """In a run, {} stands for the program."""

    build: str
    path: str
    small: str
    large: str


PROGRAMS = {
    "libsoxr": Program(
        f"{CMAKE} -DBUILD_EXAMPLES=ON && cmake --build out -t 3-options-input-fn",
        "out/examples/3-options-input-fn",
        "{} 48000 44100 2 0 0 4 0 0 0 -1 1 <short.f32",
        "{} 48000 44100 8 0 0 6 0 0 0 -1 1 <long.f32",
    ),
    "libsquish": Program(
        f"{CMAKE} -DBUILD_SQUISH_EXTRA=ON && cmake --build out -t squishpng",
        "out/squishpng",
        "{} small.png",
        "{} large.png",
    ),
    "fasttree": Program(
        "make fasttreeMP CFLAGS=-O2",
        "fasttreeMP",
        "{} -quiet -nosupport -nt small.fasta",
        "{} -quiet -nosupport -nt large.fasta",
    ),
    # It takes 25 threads unless it is told otherwise.
    "spaced": Program(
        "mkdir -p out && cd out && for f in ../src/*.cpp; do [ -f $(basename $f .cpp).o ] || "
        "$CXX -O2 -c $f; done && $CXX -O2 -fopenmp ../src/spaced.cc *.o -o spaced",
        "out/spaced",
        "{} -t $OMP_NUM_THREADS -f patterns -o /dev/stdout genes.fasta",
        "{} -t $OMP_NUM_THREADS -f patterns -o /dev/stdout genomes.fasta",
    ),
}


def write_inputs(folder):
    """Even on a fast machine each run must last well over 10 ms, or `tune` refuses it."""
    random = np.random.default_rng(0)
    for name, samples in {"short": 2 * 48_000 * 20, "long": 8 * 48_000 * 15}.items():
        random.uniform(-0.3, 0.3, samples).astype("<f4").tofile(folder / f"{name}.f32")
    for name, side in {"small": 192, "large": 400}.items():
        imsave(folder / f"{name}.png", random.random((side, side, 3)))
    for name, (count, length) in {
        "small": (12, 200),
        "large": (24, 300),
        "genomes": (16, 4000),
        "genes": (12, 1200),
    }.items():
        family = [random.integers(4, size=length)]
        while len(family) < count:
            mutates = random.random(length) < 0.05
            parent = family[random.integers(len(family))]
            family.append(np.where(mutates, random.integers(4, size=length), parent))
        texts = ("".join("ACGT"[base] for base in bases) for bases in family)
        (folder / f"{name}.fasta").write_text("".join(f">s{n}\n{t}\n" for n, t in enumerate(texts)))
    patterns = ["110101100101011", "101100110100111", "111001010011011", "110011001101101"]
    (folder / "patterns").write_text("\n".join(patterns) + "\n")


def prepare(program):
    """Make the inputs, and the builds that need no timing, unless they are up to date."""
    write_inputs(Path())
    newest = max(
        path.stat().st_mtime for path in [*PACKAGE.glob("lib/*"), *PACKAGE.glob("shipped/*")]
    )
    for name, mode in {"plain": "off", "first": "apply"}.items():
        if not Path(name).exists() or Path(name).stat().st_mtime < newest:
            Build(program.build).run(f"-fdevmap={mode}")
            shutil.copy(program.path, name)


def tune(program):
    Path("pins.json").unlink(missing_ok=True)
    runs = [
        f"--run=exec {run.format(f'./{program.path}')}" for run in (program.small, program.large)
    ]
    options = ["--json", "--build", program.build, "-o", "pins.json", *runs]
    start = time.monotonic()
    done = subprocess.run([sys.executable, "-m", "pydevmap", "tune", *options], capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode())
    shutil.copy(program.path, "tuned")
    regions = json.loads(done.stdout)["regions"]
    changed = sum(region["pinned"] for region in regions)
    blocked = sum(region["share"] for region in regions if region["blocked"])
    return (
        f"{changed} of {len(regions)} regions changed, {blocked:.0%} of the time in blocked "
        f"regions, tuned in {time.monotonic() - start:.0f} s"
    )


def time_builds(run, rounds):
    """Return each variant's seconds. A number stands for the plain build on that many threads."""
    fewer = default_thread_counts(usable_cores())[:-1]
    seconds = {name: [] for name in ["plain", "first", "tuned", *fewer]}
    expected = None
    for turn in range(rounds):
        for name in interleaved(list(seconds), turn):
            build, variables = name, {}
            if name in fewer:
                build, variables = "plain", {"OMP_NUM_THREADS": str(name)}
            command = CheckedCommand(["sh", "-c", f"exec {run.format(f'./{build}')}"])
            ending, outputs = command.run(variables, None)
            expected = expected or outputs
            if ending.status or (outputs != expected and name not in fewer):
                sys.exit(f"{run}: the {name} build gave another result")
            seconds[name].append(ending.seconds)
    return seconds


def compare(size, seconds):
    """Print a line, and return the speed-ups of the first build, the best fixed count and tune."""
    gains = {name: paired_speedup(seconds["plain"], times) for name, times in seconds.items()}
    best = max(gains.keys() - {"first", "tuned"}, key=lambda name: gains[name].value)
    over_best = paired_speedup(seconds[best], seconds["tuned"])
    verdict = "met" if min(over_best.high, gains["tuned"].high) >= 1 else "MISSED"
    print(
        f"  {size} {np.median(seconds['plain']):6.3f} s  first {gains['first']}  "
        f"fixed {'all' if best == 'plain' else best:>3} {gains[best]}  tune {gains['tuned']}  "
        f"tune over fixed {over_best}  {verdict}",
        flush=True,
    )
    return [gains[name].value for name in ("first", best, "tuned")]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PACKAGE", help=", ".join(PROGRAMS))
    parser.add_argument("--folder", type=Path, help="keep the sources and builds here")
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--only-prepare", action="store_true", help="stop before any timing")
    args = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = str(usable_cores())
    print(f"{machine_cells()['hardware']}; speed-ups over the plain build, with 95% intervals")
    gains = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = (args.folder or Path(scratch)).absolute()
        folder.mkdir(exist_ok=True)
        for name in args.names or PROGRAMS:
            os.chdir(unpack_debian_source(name, folder))
            prepare(program := PROGRAMS[name])
            if not args.only_prepare:
                print(f"{name}: {tune(program)}")
                for size, run in {"small": program.small, "large": program.large}.items():
                    gains.append(compare(size, time_builds(run, args.rounds)))
    if gains:
        first, fixed, tuned = map(geometric_mean, zip(*gains, strict=True))
        print(f"geometric mean: first {first:.2f}x, best fixed {fixed:.2f}x, tune {tuned:.2f}x")


if __name__ == "__main__":
    main()
