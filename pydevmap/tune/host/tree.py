"""Find the files that builds and runs have written."""

import mmap
import os
import shlex
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

_BUILD_FILES = ("Makefile", "makefile", "GNUmakefile", "build.ninja")
_ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
_OUTPUT_SUFFIXES = {".o", ".obj", ".os", ".a", ".so", ".bc"}
_OUTPUT_MAGIC = (b"\x7fELF", b"!<arch>\n", b"BC\xc0\xde")


def build_folders(command: str) -> list[Path]:
    """Return the current folder, and those outside it with a Makefile that `command` names."""
    try:
        words = list(shlex.shlex(command, posix=True, punctuation_chars=True))
    except ValueError:
        words = command.split()
    folders = [Path.cwd()]
    for word in words:
        for name in (word, word[2:], word.partition("=")[2]):
            folder = Path(os.path.expanduser(name)).resolve()  # noqa: PTH111 (it never raises)
            with suppress(OSError):
                is_build = any((folder / file).is_file() for file in _BUILD_FILES)
                if is_build and not any(map(folder.is_relative_to, folders)):
                    folders.append(folder)
    return folders


def files_below(folders: Iterable[Path]) -> dict[Path, os.stat_result]:
    """List regular files, leaving out version control and Python or conda environments."""
    found = {}
    for folder in folders:
        for parent, inner, names in os.walk(folder):
            if _ENVIRONMENT_MARKS.intersection(inner + names) and parent != str(folder):
                inner.clear()
                continue
            inner[:] = [name for name in inner if name not in (".git", ".hg", ".svn", ".cache")]
            for path in (Path(parent, name) for name in names):
                with suppress(OSError):
                    if stat.S_ISREG((status := path.lstat()).st_mode):
                        found[path] = status
    return found


def logged_outputs(log: Path) -> dict[Path, os.stat_result]:
    """List the files that the wrapper says it was asked for, wherever they are."""
    found = {}
    for name in filter(None, log.read_bytes().split(b"\0")):
        with suppress(OSError):
            if stat.S_ISREG((status := (path := Path(os.fsdecode(name)).resolve()).stat()).st_mode):
                found[path] = status
    return found


def changed_since(before: dict[Path, os.stat_result], folders: Iterable[Path]) -> list[Path]:
    return [
        path
        for path, status in files_below(folders).items()
        if path not in before or before[path].st_mtime_ns != status.st_mtime_ns
    ]


def compiler_outputs(paths: Iterable[Path], *marks: bytes) -> Iterator[Path]:
    """Yield the objects, libraries and programs among `paths` that hold any of `marks`."""
    for path in paths:
        if _OUTPUT_SUFFIXES.intersection(path.suffixes) or os.access(path, os.X_OK):
            with (
                suppress(OSError, ValueError),
                path.open("rb") as file,
                mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
            ):
                is_output = content[:8].startswith(_OUTPUT_MAGIC)
                if is_output and (not marks or any(content.find(mark) >= 0 for mark in marks)):
                    yield path
