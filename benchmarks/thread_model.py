"""Energy that pulp-8c4f wastes on kernels that GVSoC measured, beside each fixed count.

GVSoC ran no serial copies, so only teams of 2 to 8 are compared.
"""

import argparse
import csv
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from _inputs import add_data_option

import pydevmap
from pydevmap.pulp.energy import energy_of, read_energy_table
from pydevmap.pulp.toolchain import target_flags


def excess_energy(reference: Path) -> dict[str, list[float]]:
    """Return each sample's energy over its least, less one, for the model and for each count."""
    energies: dict[tuple[str, str], dict[int, float]] = defaultdict(dict)
    with (reference / "counts.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            if row["icache"] == "cold" and row["cores"] != "1":
                counts = {name: int(cell) for name, cell in row.items() if cell.isdecimal()}
                energy = energy_of({"l2_reads": 0, "l2_writes": 0, **counts}, read_energy_table())
                energies[row["kernel"], row["bytes"]][counts["cores"]] = energy

    model, excess = pydevmap.load_model("pulp-8c4f"), defaultdict(list)
    for (name, size), by_cores in energies.items():
        flags = [*target_flags(), f"-DBYTES={size}"]
        (region,) = pydevmap.load(reference / "kernels" / f"{name}.c", flags)
        likeliest = max(by_cores, key=model.probabilities(region).get)
        applied = 8 if model.decide(region).abstained else likeliest
        for policy, cores in (("pulp-8c4f", applied), *((f"always {n}", n) for n in range(2, 9))):
            excess[policy].append(by_cores[cores] / min(by_cores.values()) - 1)
    return excess


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    folder = parser.parse_args().data / "pulp-reference"
    if not folder.is_dir():
        sys.exit(f"{folder}: no such folder; name the data sets' folder with --data")
    for policy, wasted in excess_energy(folder).items():
        print(
            f"{policy:10} wastes {np.mean(wasted):5.1%}, at worst {max(wasted):6.1%}; "
            f"{sum(share <= 0.05 for share in wasted)} of {len(wasted)} samples are within 5%"
        )
