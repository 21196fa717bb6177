"""A second process that cleans up if this one is killed, as no handler can after SIGKILL.

It waits for the end of a pipe. Run as a module, it only ends the children that are left.
"""

import fcntl
import json
import math
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import IO, Any

from pydevmap.errors import PydevmapError

Orders = dict[str, Any]
Note = Callable[[str], None]

_MARK = "PYDEVMAP_GUARDED"
_GROUP = "group "
_PIPE: ContextVar[IO[bytes] | None] = ContextVar("guardian", default=None)
_GRACE_SECONDS = 0.5
# Longer than a guardian takes to clean up, so a run that follows a killed one gets its turn.
_PATIENCE_SECONDS = 2
_POLL_SECONDS = 0.02


def _lock(folder: Path, kind: int, stack: ExitStack, on_wait: Note | None) -> list[int]:
    """Return the descriptor that holds the lock, if the folder can have one."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError:
        return []
    stack.callback(os.close, descriptor)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() > deadline:
                busy = f"{folder}: another pydevmap tune or measure is running there"
                if not on_wait:
                    raise PydevmapError(f"{busy}: wait for it to end") from None
                on_wait(f"{busy}: waiting for it to end")
                deadline = math.inf
            time.sleep(_POLL_SECONDS)
        except OSError:
            return []  # Some network file systems have no locks.
        else:
            return [descriptor]


def _lock_trees(folders: Iterable[Path], stack: ExitStack, on_wait: Note | None) -> list[int]:
    """A shared lock on each folder above keeps out a run that would take in this tree."""
    trees = {folder.resolve() for folder in folders}
    above = {parent for tree in trees for parent in tree.parents} - trees
    kinds = dict.fromkeys(above, fcntl.LOCK_SH) | dict.fromkeys(trees, fcntl.LOCK_EX)
    return [
        each for folder in sorted(kinds) for each in _lock(folder, kinds[folder], stack, on_wait)
    ]


@contextmanager
def _watched_by(guardian: "subprocess.Popen[bytes]", mark: str, scratch: str) -> Iterator[None]:
    earlier, token = tempfile.tempdir, _PIPE.set(guardian.stdin)
    os.environ[_MARK], tempfile.tempdir = mark, scratch
    try:
        yield
    finally:
        del os.environ[_MARK]
        tempfile.tempdir = earlier
        _PIPE.reset(token)


def tell_guardian(orders: Orders) -> None:
    """Add to what `after_death` yields in the guardian, if there is one."""
    if pipe := _PIPE.get():
        with suppress(BrokenPipeError):
            pipe.write(json.dumps(orders).encode() + b"\n")
            pipe.flush()


def note_group(group: int, is_running: bool) -> None:
    tell_guardian({f"{_GROUP}{group}": is_running})


@contextmanager
def guarded(
    folders: Iterable[Path], module: str = __name__, on_wait: Note | None = None
) -> Iterator[None]:
    """Keep other runs out of `folders`, and have `module` clean up if this process dies.

    Where another run has them, this one is refused, or with `on_wait` says so and waits.
    """
    mark = secrets.token_hex(8)
    with ExitStack() as stack:
        locks = _lock_trees(folders, stack, on_wait)
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="pydevmap-"))
        guardian = subprocess.Popen(
            [sys.executable, "-P", "-m", module, mark, scratch, str(os.getpgrp())],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            pass_fds=locks,
        )
        stack.enter_context(guardian)
        stack.callback(guardian.kill)
        with _watched_by(guardian, mark, scratch):
            yield


def _marked_processes(mark: str) -> set[int]:
    found = set()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            variables = (process / "environ").read_bytes().split(b"\0")
            if f"{_MARK}={mark}".encode() in variables:
                found.add(int(process.name))
    return found


def _end_children(mark: str, groups: Iterable[int], spared_group: int) -> None:
    """Ask first: Make then removes half-written files, and mpiexec ends its ranks.

    The mark finds a child that has left its group, and the group one that has dropped the mark.
    """
    for number in (signal.SIGTERM, signal.SIGKILL):
        for group in groups:
            with suppress(OSError):
                os.killpg(group, number)
        for process in _marked_processes(mark):
            with suppress(OSError):
                group = os.getpgid(process)
                os.kill(process if group == spared_group else -group, number)
        deadline = time.monotonic() + _GRACE_SECONDS
        while _marked_processes(mark) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)


@contextmanager
def after_death() -> Iterator[Orders]:
    """In the guardian: wait until the guarded process has died, and end its children."""
    _, mark, scratch, group = sys.argv
    orders: Orders = {}
    for line in sys.stdin:
        if line.endswith("\n"):
            orders |= json.loads(line)
    running = (key for key, value in orders.items() if key.startswith(_GROUP) and value)
    _end_children(mark, [int(key.removeprefix(_GROUP)) for key in running], int(group))
    yield orders
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    with after_death():
        pass
