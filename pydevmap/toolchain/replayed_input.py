"""Give every run of a program the standard input that was meant for one."""

import os
import select
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

_BLOCK_BYTES = 1 << 16


class _Stream:
    """Read only as far as some run reads, since a pipe may never end."""

    def __init__(self, source: int) -> None:
        self._source, self._size, self._has_ended = source, 0, False
        # A feeder may outlive its run, so the file goes only with this object.
        self._kept = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._reading = threading.Lock()

    def _block_at(self, offset: int) -> bytes:
        if offset == self._size:
            with self._reading:
                if offset == self._size and not self._has_ended:
                    select.select([self._source], [], [])  # The pipe may be one that never blocks.
                    block = os.read(self._source, _BLOCK_BYTES)
                    self._has_ended = not block
                    self._size += self._kept.write(block)
        return os.pread(self._kept.fileno(), _BLOCK_BYTES, offset)

    def _feed(self, pipe: int) -> None:
        with suppress(OSError), os.fdopen(pipe, "wb") as run:
            offset = 0
            while block := self._block_at(offset):
                offset += run.write(block)
                run.flush()

    def open(self) -> int:
        reading, writing = os.pipe()
        threading.Thread(target=self._feed, args=[writing], daemon=True).start()
        return reading


class _File:
    """Each run gets the file itself, which it may map or seek in."""

    def __init__(self, source: int) -> None:
        self._source, self._start = source, os.lseek(source, 0, os.SEEK_CUR)

    def open(self) -> int:
        os.lseek(self._source, self._start, os.SEEK_SET)
        return os.dup(self._source)


_INPUT: ContextVar[_Stream | _File | None] = ContextVar("input", default=None)


@contextmanager
def replaying_input() -> Iterator[None]:
    """A terminal is not replayed: its runs get an empty input."""
    path = Path("/proc/self/fd/0")
    is_stream = path.is_fifo() or path.is_socket()
    token = _INPUT.set(_File(0) if path.is_file() else _Stream(0) if is_stream else None)
    try:
        yield
    finally:
        _INPUT.reset(token)


@contextmanager
def input_for_a_run() -> Iterator[int]:
    source = _INPUT.get()
    descriptor = source.open() if source else os.open(os.devnull, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
