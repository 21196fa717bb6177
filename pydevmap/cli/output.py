"""Results on stdout, as JSON or as a table; progress on stderr."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table
from rich.text import Text

_UNWRAPPED_WIDTH = 10_000


def print_json(result: object) -> None:
    print(json.dumps(result, indent=2, allow_nan=False))


def _cell(value: object) -> Text:
    """Show a value as plain text: names come from users' files and may hold escape codes."""
    text = "" if value is None else str(value)
    return Text("".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text))


def print_table(
    columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None
) -> None:
    console = Console()
    if not console.is_terminal:
        console.width = _UNWRAPPED_WIDTH
    if title:
        console.print(_cell(title), style="bold")
    table = Table(box=None, pad_edge=False)
    for column in columns:
        table.add_column(_cell(column), overflow="fold")
    for row in rows:
        table.add_row(*map(_cell, row))
    console.print(table)


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yield `report(done, total)`, which draws a bar while stderr is a terminal."""
    console = Console(stderr=True)
    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ) as progress:
        task = progress.add_task(description, total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)
