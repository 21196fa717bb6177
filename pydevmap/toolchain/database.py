"""Read compile_commands.json."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from pydevmap.errors import PydevmapError
from pydevmap.toolchain.compiler import SOURCE_SUFFIXES
from pydevmap.toolchain.portable_flags import portable_flags

_MOST_NESTED_RESPONSE_FILES = 8
_CXX_DRIVER = re.compile(r".*\+\+(-[\d.]+)?|.*mpicxx")


@dataclass(frozen=True)
class Compile:
    """One source or IR file, its flags, and the folder that relative paths in them start from."""

    file: Path
    flags: Sequence[str]
    folder: Path | None = None

    def adding(self, *flags: str) -> "Compile":
        return replace(self, flags=[*self.flags, *flags])


def _expand_response_files(words: Sequence[str], folder: Path, depth: int = 0) -> Iterator[str]:
    remaining = iter(words)
    for word in remaining:
        name, joined, value = word.partition("=")
        if name in ("--options-file", "-optf"):  # nvcc's spellings
            files = (value if joined else next(remaining, "")).split(",")
            yield from _expand_response_files([f"@{file}" for file in files], folder, depth)
            continue
        if word.startswith("@") and (folder / word[1:]).is_file():
            if depth == _MOST_NESTED_RESPONSE_FILES:
                raise ValueError(f"the response file {word[1:]} names itself")
            inner = shlex.split(os.fsdecode((folder / word[1:]).read_bytes()))
            yield from _expand_response_files(inner, folder, depth + 1)
        else:
            yield word


def _text(value: object, name: str) -> str:
    if not isinstance(value, str) or b"\0" in os.fsencode(value):
        raise ValueError(f'"{name}" is missing, or is not text')
    return value


def _command(entry: dict[str, Any], folder: Path) -> list[str]:
    words = entry.get("arguments")
    if not isinstance(words, list):
        words = shlex.split(_text(entry.get("command"), "command"))
    words = [_text(word, "arguments") for word in words]
    if len(words) < 2:
        raise ValueError(f"{''.join(words)[:60]!r} is not a compiler and its arguments")
    return list(_expand_response_files(words, folder))


def _flags(command: list[str], file: Path, folder: Path) -> list[str]:
    programs = takewhile(lambda word: not word.startswith("-"), command)
    as_cxx = file.suffix == ".c" and any(map(_CXX_DRIVER.fullmatch, programs))
    return ["-xc++"] * as_cxx + portable_flags(command, folder)


def _entries(path: Path) -> list[dict[str, Any]]:
    try:
        # File names are bytes, and need not be UTF-8.
        content = path.read_bytes()
        listed = json.loads(content.decode(json.detect_encoding(content), "surrogateescape"))
    except FileNotFoundError as error:
        raise PydevmapError(
            f"{path}: no such file; configure CMake with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
        ) from error
    except (ValueError, RecursionError) as error:
        raise PydevmapError(f"{path}: not a compilation database: {error}") from error
    if not isinstance(listed, list) or not all(isinstance(entry, dict) for entry in listed):
        raise PydevmapError(f"{path}: not a compilation database: it must be a list of objects")
    return listed


def read_database(build_dir: Path, files: Sequence[Path] = ()) -> list[Compile]:
    """Return the commands for `files`, or for every source. `build_dir` may be the file itself."""
    is_file = build_dir.is_file() or (build_dir.suffix == ".json" and not build_dir.is_dir())
    path = build_dir if is_file else build_dir / "compile_commands.json"
    wanted = {file.resolve(): file for file in files}
    compiles = []
    for number, entry in enumerate(_entries(path), 1):
        try:
            folder = path.parent.resolve() / _text(entry.get("directory"), "directory")
            file = (folder / _text(entry.get("file"), "file")).resolve()
            if file in wanted if files else file.suffix in SOURCE_SUFFIXES:
                flags = _flags(_command(entry, folder), file, folder)
                if not {"c-header", "c++-header"} & {*flags}:
                    compiles.append(Compile(file, flags, folder))
        except ValueError as error:
            raise PydevmapError(
                f"{path}: not a compilation database: entry {number}: {error}"
            ) from error
        except (OSError, RuntimeError) as error:  # The second is a loop of symbolic links.
            raise PydevmapError(f"{path}: entry {number}: {error}") from error
    for absent in wanted.keys() - {each.file for each in compiles}:
        raise PydevmapError(f"{wanted[absent]}: not in {path}")
    return compiles
