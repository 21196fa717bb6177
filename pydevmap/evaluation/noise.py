"""Which measured rows are fit to learn from."""

from collections.abc import Callable

from pydevmap.data.table import Table
from pydevmap.errors import PydevmapError


def steady_rows(table: Table, note: Callable[[str], None]) -> Table:
    """Leave out the rows marked `noisy`, unless one choice wins all others; `note` says which."""
    noisy = table.noisy
    if not noisy.any():
        return table
    if noisy.all():
        raise PydevmapError(
            f"{table.path}: every row is too noisy to rank: "
            "measure again on a quiet machine, or pass --keep-noisy"
        )
    share = f"{noisy.sum()} of {len(table)} rows are too noisy to rank"
    if len(set(table.labels[~noisy])) < 2 <= len(set(table.labels)):
        note(f"{share}; they are used, since one choice wins all the others")
        return table
    note(f"{share}, and are left out (--keep-noisy uses them)")
    return table[~noisy]
