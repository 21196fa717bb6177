"""The options that `measure` and `calibrate` share."""

import argparse
import re
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

from pydevmap.cli.decision_list import note
from pydevmap.cli.table_options import at_least
from pydevmap.errors import PydevmapError
from pydevmap.measure.growing_table import GrowingTable
from pydevmap.measure.machine import default_thread_counts, others_cpu_seconds, usable_cores
from pydevmap.measure.timings import REPEATS

_MOST_THREADS = 1024
_BUSY_CORES = 0.25
_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}


def thread_counts(text: str) -> list[int]:
    counts: set[int] = set()
    for part in text.split(","):
        span = re.fullmatch(r"\s*(\d+)(?:-(\d+))?\s*", part)
        if not span or not 0 < int(span[1]) <= int(span[2] or span[1]) <= _MOST_THREADS:
            raise argparse.ArgumentTypeError(
                f"{text!r} is not a list such as 1-8 or 1,2,4, of counts up to {_MOST_THREADS}"
            )
        counts.update(range(int(span[1]), int(span[2] or span[1]) + 1))
    if len(counts) < 2:
        raise argparse.ArgumentTypeError(f"{text!r}: comparing needs two counts, as in 1-2")
    return sorted(counts)


def size_list(text: str) -> list[int]:
    sizes = [re.fullmatch(r"\s*([1-9]\d*)([kmg]?)\s*", part) for part in text.lower().split(",")]
    if not all(sizes):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list such as 256,64K,1M")
    return sorted({int(size[1]) * _UNITS[size[2]] for size in sizes if size})


def add_sweep_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--threads",
        type=thread_counts,
        metavar="COUNTS",
        help="such as 1-8 or 1,2,4 (default: each count up to 8 cores, else powers of two)",
    )
    parser.add_argument(
        "--repeats",
        type=at_least(2),
        default=REPEATS,
        metavar="N",
        help="timings of each choice; twice as many where they are noisy (default: %(default)s)",
    )


def thread_counts_from(args: argparse.Namespace) -> list[int]:
    cores = usable_cores()
    counts: list[int] = args.threads or default_thread_counts(cores)
    if counts[-1] > cores:
        note(f"{counts[-1]} threads will share {cores} core{'s' * (cores > 1)}")
    return counts


@contextmanager
def watching_the_load() -> Iterator[None]:
    """A steady load slows every run on all cores alike, so no spread gives it away."""
    start, others = time.monotonic(), others_cpu_seconds()
    yield
    cores = (others_cpu_seconds() - others) / max(time.monotonic() - start, 1)
    if cores > _BUSY_CORES:
        note(
            f"other processes kept {cores:.1f} cores busy meanwhile, which counts against many "
            "threads: unless that load is usual, measure again on an idle machine"
        )


@contextmanager
def keeping_rows(table: GrowingTable) -> Iterator[None]:
    """Treat a job scheduler's or a closed terminal's signal as Ctrl-C, and say what is kept."""
    numbers = [n for n in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    except (PydevmapError, KeyboardInterrupt):
        if kept := len(table.earlier) + len(table.rows):
            note(f"{table.path} keeps the {kept} row{'s' * (kept > 1)} already measured")
        raise
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
