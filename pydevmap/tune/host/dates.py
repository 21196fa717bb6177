"""Make a build remake its outputs.

No build tool notices that the wrapper's mode has changed. But each remakes a file that is older
than its sources, so outputs are dated back. One that the build leaves alone gets its date again.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pydevmap.tune.host.tree import compiler_outputs

RECORD, SUMMARIES = b"pydevmap-record:", b".debug.pydevmap"
# A stripped program still names the variable that our code reads.
_ADDED_CODE = b"PYDEVMAP"
# Make and Ninja give the very first seconds special meanings.
_LONG_AGO_NS = 100 * 10**9

Dates = Mapping[str, Sequence[int]]
"""By path, the nanoseconds of its last access and its last change."""


def _with_libtool_files(outputs: Iterable[Path]) -> set[Path]:
    """Make sees only the text file that libtool writes for an object."""
    paths = set(outputs)
    for path in [path for path in paths if path.suffix == ".o"]:
        folder = path.parent.parent if path.parent.name == ".libs" else path.parent
        paths.update(filter(Path.is_file, [folder / f"{path.stem}.lo"]))
    return paths


def dates_of(outputs: Iterable[Path]) -> Dates:
    dates = {}
    for path in _with_libtool_files(outputs):
        with suppress(OSError):
            status = path.stat()
            dates[str(path)] = status.st_atime_ns, status.st_mtime_ns
    return dates


def date_back(dates: Dates) -> None:
    for path, (accessed, _) in dates.items():
        with suppress(OSError):
            os.utime(path, ns=(accessed, _LONG_AGO_NS))


def restore_dates(dates: Dates) -> None:
    """Undo `date_back`, on the files that were not remade."""
    for path, (accessed, changed) in dates.items():
        with suppress(OSError):
            if Path(path).stat().st_mtime_ns == _LONG_AGO_NS:
                os.utime(path, ns=(accessed, changed))


def mark_stale(remade: Iterable[Path]) -> None:
    """Make the user's next build remake what the plugin has changed among these."""
    date_back(dates_of(compiler_outputs(remade, RECORD, SUMMARIES, _ADDED_CODE)))
