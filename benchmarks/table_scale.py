"""CPU time and memory of `pydevmap train` on CLgen, beside a table with a tenth of the rows.

Options that this script does not know, such as --no-score, go to `train`.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from _inputs import add_data_option

from pydevmap.data.published import CLGEN_ARCHIVE
from pydevmap.data.sheet import read_sheet
from pydevmap.data.table_writer import write_table


def train(table: Path, options: list[str]) -> tuple[float, float]:
    """Return the CPU seconds and the peak megabytes."""
    command = [sys.executable, "-m", "pydevmap", "train", table, "-o", table.with_name("model")]
    process = subprocess.Popen([*command, *options], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("training failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--large", action="store_true", help="also train on ten times the rows")
    args, train_options = parser.parse_known_args()
    sheet = read_sheet(args.data / "clgen/amd-clgen.csv")
    cells = zip(*sheet.columns.values(), strict=True)
    rows = [dict(zip(sheet.columns, row, strict=True)) for row in cells]
    tables = [rows[::10], rows]
    if args.large:
        # Copies get sizes of their own, or trees would find nothing more to split.
        vary = random.Random(0).uniform
        tables.append(
            [{**row, "transfer": int(int(row["transfer"]) * vary(0.8, 1.25))} for row in rows * 10]
        )
    before = None
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, CLGEN_ARCHIVE).symlink_to(args.data.resolve() / "clgen" / CLGEN_ARCHIVE)
        for table in tables:
            write_table(Path(scratch, "t.csv"), table)
            seconds, megabytes = train(Path(scratch, "t.csv"), train_options)
            growth = f", {seconds / before:.1f}x the time of a tenth" if before else ""
            print(f"{len(table):>7,} rows: {seconds:.1f} CPU-seconds, {megabytes:.0f} MB{growth}")
            before = seconds


if __name__ == "__main__":
    main()
