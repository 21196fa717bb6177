"""Write a file so that readers see the old content or the new, never a part."""

import fcntl
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydevmap.errors import PydevmapError


def write_atomically(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Replace `path` with `content`, keeping its permissions and any symbolic link to it."""
    data = content.encode("utf-8", "surrogateescape") if isinstance(content, str) else content
    try:
        if Path(path).exists() and not Path(path).is_file():
            Path(path).write_bytes(data)  # A device or a pipe cannot be replaced.
            return
        target = Path(path).resolve()
        draft = target.with_name(f".pydevmap-{secrets.token_hex(6)}.tmp")
        try:
            draft.write_bytes(data)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise PydevmapError(f"{path}: cannot write: {error.strerror}") from error


@contextmanager
def exclusively(path: Path) -> Iterator[None]:
    """Wait until no other process is in this block for `path`. No lock file is left behind."""
    if path.exists() and not path.is_file():
        yield
        return
    lock = path.resolve().with_name(f".{path.resolve().name[:200]}.lock")
    while True:
        with lock.open("ab") as file:
            # Some network file systems have no locks.
            with suppress(OSError):
                fcntl.flock(file, fcntl.LOCK_EX)
            try:
                is_current = os.path.samestat(os.fstat(file.fileno()), lock.stat())
            except FileNotFoundError:
                continue
            if is_current:
                try:
                    yield
                finally:
                    lock.unlink(missing_ok=True)
                return
