"""Energy of whole programs under pulp-8c4f and under tune, beside fixed counts.

The programs in pulp_programs/ have several regions and run-time sizes. They are in no training
table, and no setting of the model was chosen on them.
"""

import argparse
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np

from pydevmap.decisions.pin_file import write_pins
from pydevmap.pulp.energy import energy_of, read_energy_table
from pydevmap.pulp.simulator import simulate
from pydevmap.pulp.toolchain import build_kernel, checksum_in, compiler_for
from pydevmap.tune.cluster.tuner import ClusterTuner

PROGRAMS = sorted(Path(__file__).with_suffix("").glob("*.c"))
SCALES = (1, 4, 16, 64)
TABLE = read_energy_table()


def build(source, flags):
    return build_kernel(source, flags, compiler_for(flags)).with_variable("rt_calls", 1)


def run(program):
    result = simulate(program)
    return energy_of(result.calls[0], TABLE), checksum_in(result.stdout)


def compare(source, flags, model="pulp-8c4f"):
    """Return the energy under apply, over that of 8 cores and over that of the best fixed count."""
    plain = build(source, flags)
    fixed = [run(plain.on_cores(cores)) for cores in range(1, 9)]
    energy, checksum = run(build(source, [*flags, "-fdevmap=apply", f"-fdevmap-model={model}"]))
    assert checksum == fixed[-1][1], f"{source}: the result changed"
    return energy / fixed[-1][0], energy / min(fixed)[0]


def by_the_model(model):
    ratios = []
    print("program      scale  against 8  against the best fixed count")
    for source, scale in product(PROGRAMS, SCALES):
        ratios.append(compare(source, [f"-DSCALE={scale}"], model))
        print(f"{source.stem:12} {scale:5} {ratios[-1][0] - 1:+10.1%} {ratios[-1][1] - 1:+10.1%}")
    for name, each in (("mean", np.mean(ratios, 0)), ("worst", np.max(ratios, 0))):
        print(f"{name:18} {each[0] - 1:+10.1%} {each[1] - 1:+10.1%}")


def against_every_plan(source, flags):
    start = time.monotonic()
    tuner = ClusterTuner([source], flags)
    tuned = tuner.tune()
    seconds, energy = time.monotonic() - start, tuner.energy(tuned.tuned[0][0])
    energies = []
    with tempfile.TemporaryDirectory() as folder:
        pins = Path(folder, "pins.json")
        for plan in product(range(1, 9), repeat=sum(len(r.groups) for r in tuned.regions)):
            teams = iter(plan)
            plans = [r.pin([next(teams) for _ in r.groups], 8) for r in tuned.regions]
            write_pins(pins, plans, None)
            applied = [*flags, "-fdevmap=apply", f"-fdevmap-decisions={pins}"]
            energies.append(run(build(source, applied))[0])
    print(
        f"{source.stem} {' '.join(flags)}: tune took {seconds:.0f} s and {tuned.builds} builds, "
        f"and is {energy / min(energies) - 1:.2%} above the best of {len(energies)} plans"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="pulp-8c4f")
    parser.add_argument(
        "--exhaustive", type=int, metavar="SCALE", help="build all 512 plans for relaxation.c"
    )
    args = parser.parse_args()
    if args.exhaustive:
        against_every_plan(PROGRAMS[0].with_stem("relaxation"), [f"-DSCALE={args.exhaustive}"])
    else:
        by_the_model(args.model)
