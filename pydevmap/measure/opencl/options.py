"""Put OpenCL build options in the forms that clang, and every driver, understand."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

_WITH_VALUE = ("-include", "-D", "-U", "-I")
# The standard's options. A vendor's own only tune its compiler, and clang refuses them.
_STANDARD = re.compile(
    r"-cl-(std=.*|single-precision-constant|denorms-are-zero|fp32-correctly-rounded-divide-sqrt"
    r"|mad-enable|no-signed-zeros|unsafe-math-optimizations|finite-math-only|fast-relaxed-math"
    r"|uniform-work-group-size|strict-aliasing)"
)


def _paired(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    remaining = iter(words)
    for word in remaining:
        option = next((each for each in _WITH_VALUE if word.startswith(each)), None)
        yield (option, word[len(option) :] or next(remaining, "")) if option else (word, "")


def unknown_options(words: Sequence[str]) -> list[str]:
    plain = (option for option, value in _paired(words) if not value)
    return [option for option in plain if not re.fullmatch("-cl-.+|-w|-Werror|-g", option)]


def anchored(words: Sequence[str], folder: Path) -> list[str]:
    """Join each option to its value, and make paths relative to `folder` absolute."""
    return [
        option + (str(folder / value) if option in ("-I", "-include") else value)
        for option, value in _paired(words)
    ]


def split_options(text: str) -> list[str]:
    """Split what a program gave clBuildProgram. Drivers know only double quotes."""
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.quotes = True, "", '"'
    with suppress(ValueError):
        return list(lexer)
    return text.split()


def for_clang(words: Sequence[str]) -> list[str]:
    return [o + value for o, value in _paired(words) if value or _STANDARD.fullmatch(o)]


def for_drivers(source: str, words: Sequence[str], scratch: Path) -> tuple[str, list[str]]:
    """Return a source and options with no space in a value: drivers disagree on quoting."""
    lines: list[str] = []
    options: list[str] = []
    for option, value in _paired(words):
        name, equals, body = value.partition("=")
        if option == "-D":
            lines.append(f"#define {name} {body if equals else 1}")
        elif option == "-U":
            lines.append(f"#undef {value}")
        elif option == "-include":
            lines.append(f'#include "{value}"')
        elif option == "-I" and re.search(r"[\s\"'\\]", value):
            (link := scratch / f"include{len(options)}").symlink_to(value)
            options.append(f"-I{link}")
        else:
            options.append(option + value)
    lines.sort(key=lambda line: line.startswith("#include"))
    return "\n".join([*lines, "#line 1", source]) if lines else source, options
