"""The options that `measure`, `calibrate` and `tune` share."""

import argparse
import math
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from pydevmap.cli.decision_list import note
from pydevmap.cli.table_options import at_least
from pydevmap.errors import PydevmapError
from pydevmap.measure.growing_table import GrowingTable
from pydevmap.measure.machine import counts_to_measure, noting_the_load
from pydevmap.measure.outputs import Comparison
from pydevmap.measure.timings import REPEATS
from pydevmap.toolchain.processes import signals_as_interruptions

_MOST_THREADS = 1024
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


def _number(text: str, limit: float, wanted: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 < number < limit:
        raise argparse.ArgumentTypeError(f"{text!r} is not {wanted}")
    return number


def seconds(text: str) -> float:
    return _number(text, 1e6, "a number of seconds")


def _share(text: str) -> float:
    return _number(text, 1, "a share between 0 and 1, such as 1e-9")


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text!r} is no regular expression: {error}") from error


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


def add_comparison_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ignore",
        type=_pattern,
        action="append",
        metavar="REGEX",
        help="leave matching lines, such as timings, out when outputs are compared",
    )
    parser.add_argument(
        "--tolerance",
        type=_share,
        metavar="SHARE",
        help="let numbers in outputs differ by this much, such as 1e-9",
    )


def comparison_from(args: argparse.Namespace) -> Comparison:
    return Comparison(args.ignore or (), args.tolerance or 0)


def thread_counts_from(args: argparse.Namespace) -> list[int]:
    return counts_to_measure(args.threads, note)


def watching_the_load() -> AbstractContextManager[None]:
    return noting_the_load(note)


@contextmanager
def keeping_rows(table: GrowingTable) -> Iterator[None]:
    """Say what is kept after a failure or a signal."""
    try:
        with signals_as_interruptions():
            yield
    except (PydevmapError, KeyboardInterrupt):
        if kept := len(table.earlier) + len(table.rows):
            note(f"{table.path} keeps the {kept} row{'s' * (kept > 1)} already measured")
        raise
