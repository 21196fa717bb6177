"""The simulator's speed and accuracy on the 192 reference programs, beside GVSoC's record.

GVSoC is in no package registry, so its speed is the one measured when the reference was recorded,
on other hardware: 0.42 M instructions a second with the traces that labels need, 8.5 M without.
"""

import csv
import tarfile
import time
from collections import defaultdict
from pathlib import Path

from pydevmap import _cluster
from pydevmap.pulp.energy import energy_of, read_energy_table
from pydevmap.pulp.simulator import MAX_CYCLES

REFERENCE = Path(__file__).resolve().parents[1] / "tests" / "simulator" / "reference"
GVSOC_TRACED, GVSOC_UNTRACED = 0.42e6, 8.5e6
REPEATS = 3


def report_speed(programs: dict[str, _cluster.Program]) -> None:
    instructions, seconds = defaultdict(int), defaultdict(float)
    for name, program in programs.items():
        timings = []
        for _ in range(REPEATS):
            start = time.process_time()
            run = _cluster.simulate(program, MAX_CYCLES)
            timings.append(time.process_time() - start)
        kernel, _, cores = name.rsplit("_", 2)
        for group in (kernel, *([f"{cores[1]}-core runs"] if cores in ("c1", "c8") else []), "all"):
            instructions[group] += run["instructions"]
            seconds[group] += min(timings)
    for group in sorted(instructions, key=lambda group: (group == "all", group)):
        print(f"{group:12} {instructions[group] / seconds[group] / 1e6:6.0f} M instructions/s")
    speed = instructions["all"] / seconds["all"]
    print(
        f"simulator: {speed / GVSOC_TRACED:.0f}x GVSoC's recorded speed with traces, "
        f"{speed / GVSOC_UNTRACED:.0f}x without"
    )


def report_accuracy(programs: dict[str, _cluster.Program]) -> None:
    table, errors, equal = read_energy_table(), [], 0
    with (REFERENCE / "counts.csv").open() as file:
        for row in csv.DictReader(file):
            program = programs[f"{row['kernel']}_{row['bytes']}_c{row['cores']}"]
            ours = _cluster.simulate(program, MAX_CYCLES)["calls"][row["icache"] == "warm"]
            theirs = {name: int(row.get(name, count)) for name, count in ours.items()}
            equal += ours == theirs
            errors.append(abs(ours["cycles"] / theirs["cycles"] - 1))
            errors.append(abs(energy_of(ours, table) / energy_of(theirs, table) - 1))
    print(
        f"{equal} of {len(errors) // 2} calls equal GVSoC's in every count; "
        f"cycles and energy differ by {max(errors):.2%} at worst"
    )


def main() -> None:
    with tarfile.open(REFERENCE / "elf.tar.gz") as archive:
        programs = {
            Path(member.name).stem: _cluster.Program(file.read())
            for member in archive
            if (file := archive.extractfile(member))
        }
    report_speed(programs)
    report_accuracy(programs)


if __name__ == "__main__":
    main()
