"""Write a table in the general format."""

import csv
import io
import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydevmap.atomic import write_atomically
from pydevmap.errors import PydevmapError


def require_writable(path: Path) -> None:
    """Refuse an output's path now, and not after the long work that fills it."""
    if path.is_dir() or not (path.exists() or os.access(path.parent, os.W_OK)):
        raise PydevmapError(f"{path}: cannot write: not a file in a writable folder")


def _cell(value: object, folder: Path) -> str:
    if value is None or value is False:
        return ""
    if value is True:
        return "yes"
    if isinstance(value, Path):
        return os.path.relpath(value.resolve(), folder)
    if isinstance(value, list | tuple):
        return shlex.join(map(str, value))
    if isinstance(value, float):
        return f"{value:.15g}"
    return str(value)


def write_table(path: str | os.PathLike[str], rows: Sequence[Mapping[str, object]]) -> None:
    """Replace `path` with `rows`, with the columns in the order of their first appearance.

    A Path is written relative to the table, and a list of flags as a shell would quote it.
    """
    folder = Path(path).parent.resolve()
    names = list(dict.fromkeys(name for row in rows for name in row))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(names)
    writer.writerows([_cell(row.get(name), folder) for name in names] for row in rows)
    write_atomically(path, text.getvalue())
