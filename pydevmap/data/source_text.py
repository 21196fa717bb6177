"""Get IR from source that is given as text."""

import re
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pydevmap.errors import PydevmapError
from pydevmap.toolchain.compiler import Compiled, read_or_compile
from pydevmap.toolchain.lexer import without_comments

_Result = TypeVar("_Result")
_LANGUAGES = {
    ".ll": re.compile(r"^\s*(define|declare)\s.*@|^\s*target triple\s*=", re.M),
    ".hip": re.compile(r"#\s*include\s*.hip/"),
    ".cu": re.compile(r"\b__global__\b"),
    ".cl": re.compile(r"\b(__)?kernel\s+(__attribute__\s*\(\(.*?\)\)\s*)*void\b|\b__kernel\b"),
    ".cpp": re.compile(r'::|\btemplate\s*<|\bnamespace\s+\w|extern\s+"C"|#\s*include\s*<\w+>'),
}


def is_text(source: str) -> bool:
    """Tell source from a file's name: it has a function's body or several lines, and is no file."""
    looks_like_code = "\n" in source or bool(re.search(r"\)\s*\{", source))
    try:
        return looks_like_code and not Path(source).exists()
    except (OSError, ValueError):
        return True


def _compile(
    text: str, flags: Sequence[str], name: str, read: Callable[[Compiled, str], _Result]
) -> _Result:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_text(text, "utf-8", "surrogateescape")
        try:
            own = ["-iquote", ".", f"-ffile-prefix-map={folder}/="]
            return read(read_or_compile(path, [*own, *flags]), name)
        except PydevmapError as error:
            raise PydevmapError(str(error).replace(f"{folder}/", "")) from None


def compile_text(
    text: str, flags: Sequence[str], name: str | None, read: Callable[[Compiled, str], _Result]
) -> _Result:
    """Call `read` with the text's IR and the name that it goes by, while its file still exists.

    Without `name`, guess the language.
    """
    if name:
        return _compile(text, flags, Path(name).name, read)
    code = without_comments(text)
    suffix = next((suffix for suffix, sign in _LANGUAGES.items() if sign.search(code)), ".c")
    try:
        return _compile(text, flags, f"source{suffix}", read)
    except PydevmapError as error:
        if suffix == ".c":  # C++ need not look like it.
            with suppress(PydevmapError):
                return _compile(text, flags, "source.cpp", read)
        raise PydevmapError(f"{error} (if it is no {suffix} file, pass a `name`)") from None
