"""CPU time of `pydevmap pin` at the row limit, beside a table with a tenth of the rows."""

import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from pydevmap.data.sheet import MAX_ROWS

SOURCES = {
    "a.cl": "kernel void f(global int *a) { a[get_global_id(0)]++; }",
    "a.c": "void f(int *a, int n) {\n#pragma omp parallel for\nfor (int i=0; i<n; i++) a[i]++;}",
}
# Each row has a size of its own and a random winner, which gives the longest rules.
SHAPES = {
    "a region": ("iterations,runtime_1,runtime_2", "a.c,{row}"),
    "a kernel": ("transfer,wgsize,runtime_cpu,runtime_gpu", "a.cl,{row},{group}"),
}


def pin_seconds(folder, columns, cells, rows):
    costs = random.Random(0)
    lines = (
        f"{cells.format(row=row + 1, group=row // 10 + 1)},1,{costs.uniform(0.5, 1.5):.2f}\n"
        for row in range(rows)
    )
    (folder / "t.csv").write_text(f"file,{columns}\n{''.join(lines)}")
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-m", "pydevmap", "pin", "t.csv", "-o", "pins.json"]
    subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, text in SOURCES.items():
            (folder / name).write_text(text)
        for name, shape in SHAPES.items():
            few, all_ = (pin_seconds(folder, *shape, rows) for rows in (MAX_ROWS // 10, MAX_ROWS))
            print(f"{name}: {all_:.1f} s for {MAX_ROWS:,} rows, {all_ / few:.1f}x a tenth of them")


if __name__ == "__main__":
    main()
