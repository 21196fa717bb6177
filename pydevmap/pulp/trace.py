"""Count the events in a GVSoC trace, plain or gzipped, in constant memory."""

import gzip
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from pydevmap import _cluster
from pydevmap.errors import PydevmapError
from pydevmap.pulp.program import Executable, blaming

CHUNK_BYTES = 1 << 18
_GZIP_MAGIC = b"\x1f\x8b"


def count_calls(chunks: Iterable[bytes], program: Executable, name: object) -> list[dict[str, int]]:
    """Return the counts of each call of kernel() in a trace of `program`, given in pieces."""
    with blaming(program.name):
        reader = _cluster.TraceReader(program.parse())
    with blaming(name):
        for chunk in chunks:
            reader.feed(chunk)
        return reader.finish()


def _chunks(path: Path, progress: Callable[[int, int], None] | None) -> Iterator[bytes]:
    try:
        with path.open("rb") as file:
            size = path.stat().st_size if path.is_file() else 0
            is_packed = file.peek(2).startswith(_GZIP_MAGIC)
            text = gzip.GzipFile(fileobj=file) if is_packed else file
            while chunk := text.read(CHUNK_BYTES):
                yield chunk
                if progress and size:
                    progress(file.tell(), size)
    except EOFError as error:
        raise PydevmapError(f"{path}: the trace is cut short: its gzip data end early") from error
    except (gzip.BadGzipFile, zlib.error) as error:
        raise PydevmapError(f"{path}: damaged gzip data: {error}") from error
    except OSError as error:
        raise PydevmapError(f"{path}: {error.strerror}") from error


def read_trace(
    path: Path, program: Executable, progress: Callable[[int, int], None] | None = None
) -> list[dict[str, int]]:
    """Return the counts of each call of kernel(). `path` may be a pipe."""
    return count_calls(_chunks(path, progress), program, path)
