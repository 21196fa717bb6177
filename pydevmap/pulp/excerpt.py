"""Part of the bundled energy table, for when compiling all of its samples would take too long."""

import csv
import math
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection
from pathlib import Path

from pydevmap.data.table import Table, read_table
from pydevmap.data.table_writer import write_table

ENERGY_TABLE = Path(__file__).with_name("energy.csv")


def read_samples_near(
    iterations: Collection[int], progress: Callable[[int, int], None] | None = None
) -> Table:
    """Return each bundled kernel, in each type, at only the sizes nearest to `iterations`."""
    by_kernel = defaultdict(list)
    with ENERGY_TABLE.open(newline="") as file:
        for row in csv.DictReader(file):
            by_kernel[row["file"], re.sub(r"-DBYTES=\d+", "", row["flags"])].append(row)

    kept = []
    for rows in by_kernel.values():
        octaves = [math.log2(1 + float(row["iterations"] or 0)) for row in rows]
        gaps = [[abs(octave - math.log2(1 + count)) for octave in octaves] for count in iterations]
        kept += [rows[index] for index in sorted({each.index(min(each)) for each in gaps})]
    with tempfile.TemporaryDirectory(prefix="pydevmap-") as folder:
        path = Path(folder, ENERGY_TABLE.name)
        write_table(path, [{**row, "file": ENERGY_TABLE.parent / row["file"]} for row in kept])
        return read_table(path, progress=progress)
