"""Get IR from source that is given as text."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from pydevmap.errors import PydevmapError
from pydevmap.toolchain.compiler import read_or_compile

_COMMENTS = re.compile(r"//[^\n]*|/\*.*?\*/", re.S)
_LANGUAGES = {
    ".ll": re.compile(r"^\s*(define|declare)\s.*@|^\s*target triple\s*=", re.M),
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


def compile_text(text: str, flags: Sequence[str], name: str | None) -> tuple[str, bytes]:
    """Return the name that the text goes by, and its IR. Without `name`, guess the language."""
    code = _COMMENTS.sub("", text)
    suffix = next((suffix for suffix, sign in _LANGUAGES.items() if sign.search(code)), ".c")
    known_as = Path(name).name if name else f"source{suffix}"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, known_as)
        path.write_text(text, "utf-8", "surrogateescape")
        try:
            return known_as, read_or_compile(
                path, ["-iquote", ".", f"-ffile-prefix-map={folder}/=", *flags]
            )
        except PydevmapError as error:
            hint = "" if name else f" (read as {known_as}; `name` gives another language)"
            raise PydevmapError(str(error).replace(f"{folder}/", "") + hint) from None
