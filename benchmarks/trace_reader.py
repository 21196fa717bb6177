"""The trace reader beside the paper's way: Python and a regular expression for each line."""

import gzip
import re
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from pydevmap.pulp.program import Executable
from pydevmap.pulp.trace import read_trace

REFERENCE = Path(__file__).resolve().parents[1] / "tests" / "simulator" / "reference"
NAME = "fdiv_f32_512_c8"
MEGABYTES, PEER_MEGABYTES = 200, 20
LINE = re.compile(r"\d+: (\d+): \[\S*?/cluster/(\S+) *\S*\] (\S+)")


def count_with_regex(path: Path) -> Counter[tuple[str, str]]:
    """Only split and tally the lines, which is less than a whole analysis."""
    with path.open() as file:
        return Counter((found[2], found[3]) for line in file if (found := LINE.match(line)))


def speed(read: Callable[[Path], object], path: Path, run: bytes, megabytes: int) -> float:
    """Return megabytes of text per CPU-second, on a file of `run` over and over."""
    repeats = megabytes * 10**6 // len(run)
    with path.open("wb") as file:
        file.writelines([gzip.compress(run, 6) if path.suffix == ".gz" else run] * repeats)
    start = time.process_time()
    read(path)
    return repeats * len(run) / 1e6 / (time.process_time() - start)


def main() -> None:
    ours = partial(read_trace, program=Executable.read(REFERENCE / f"{NAME}.elf"))
    with tempfile.TemporaryDirectory() as folder:
        for year in (2021, 2023):
            run = gzip.decompress((REFERENCE / f"{NAME}.gvsoc{year}.trace.gz").read_bytes())
            plain = speed(ours, Path(folder, "trace"), run, MEGABYTES)
            packed = speed(ours, Path(folder, "trace.gz"), run, MEGABYTES)
            peer = speed(count_with_regex, Path(folder, "trace"), run, PEER_MEGABYTES)
            print(
                f"GVSoC {year} trace: {plain:.0f} MB/s plain, {packed:.0f} MB/s gzipped; "
                f"{plain / peer:.1f}x a regular expression in Python ({peer:.0f} MB/s)"
            )


if __name__ == "__main__":
    main()
