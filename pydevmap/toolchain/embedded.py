"""Find the OpenCL programs that a C or C++ file holds in strings."""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path
from typing import TypeVar

from pydevmap.errors import PydevmapError
from pydevmap.toolchain.compiler import find_clang, language_of, plain_flags
from pydevmap.toolchain.lexer import tokens_of

_Result = TypeVar("_Result")

_MENTIONS_OPENCL = re.compile(
    rb'\b(__)?kernel([\s"\xc2\xa0]|\\[nrt]?)+(void|__attribute__|/\*)|\bvoid\s+(__)?kernel\s+\w'
    rb"|\bcl(_[a-z]|::|[A-Z])|CL/|\.cl\b|(?i:opencl)"
)
# Clang takes a no-break space for a blank, and code that is copied from a page has them.
_BLANKS = rb"(?:\s|\xc2\xa0|/\*(?:(?!\*/)[\s\S])*\*/|//.*\n)++"
_KERNEL = re.compile(
    rb"\b(?:(__)?kernel~(__attribute__[^;{]*?)?\bvoid\b|void~(__)?kernel~\w)[^;{]*\{".replace(
        b"~", _BLANKS
    )
)
_NARROW_STRING = re.compile(rb'(?:u8)?(?:R"([^(]*)\((?P<raw>.*)\)\1"|"(?P<plain>.*)")', re.DOTALL)
# Python's own decoder differs from C in \x, \u and \?.
_ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|x([\da-fA-F]+)|(u[\da-fA-F]{4}|U[\da-fA-F]{8})|(.))")
_CONTROLS = bytes.maketrans(b"abeEfnrtv", b"\a\b\x1b\x1b\f\n\r\t\v")
# What may stand between the pieces of one program: an array's commas, + or <<, or a new +=.
_JOINT = re.compile(rb"[\s()]*(,|\+|<<|;\s*\w+\s*(\+=|<<|\.append))[\s(]*(std::string\s*\(\s*)?")
_FOR_OPENCL = ("-D", "-U", "-I", "-cl-", "-fdevmap", "-Rpass")


@dataclass
class _Text:
    """`lines` has the file's line for each of the text's; None where it is in a header."""

    code: bytes
    lines: list[int | None]

    def append(self, other: "_Text") -> None:
        starts_line = not self.code or self.code.endswith(b"\n")
        self.lines[-1:] = other.lines if starts_line else [self.lines[-1], *other.lines[1:]]
        self.code += other.code

    def line_in_file(self, line: int | None) -> int | None:
        return self.lines[line - 1] if line and line <= len(self.lines) else None


def _unescaped(escape: re.Match[bytes]) -> bytes:
    octal, hexadecimal, universal, letter = escape.groups()
    if universal:
        return chr(min(int(universal[1:], 16), 0x10FFFF)).encode(errors="replace")
    if letter:
        return letter.translate(_CONTROLS)
    return bytes([(int(octal, 8) if octal else int(hexadecimal, 16)) % 256])


def _literal(token: re.Match[bytes], line: int | None) -> _Text:
    if (raw := token["raw"]) is not None:
        lines = [line and line + n for n in range(raw.count(b"\n") + 1)]
        return _Text(raw.replace(b"\r\n", b"\n"), lines)
    code = _ESCAPE.sub(_unescaped, token["plain"])
    return _Text(code.replace(b"\0", b""), [line] * (code.count(b"\n") + 1))


def _runs(preprocessed: bytes) -> Iterator[list[_Text]]:
    """Yield each run of strings that may be joined when the program runs."""
    run: list[_Text] = []
    between = bytearray()
    main, file, shift = "", "", 0  # A token's line plus `shift` is its line in `file`.
    for directive, group in groupby(tokens_of(preprocessed), lambda token: token.directive):
        if directive is not None:
            opening, *words = group
            if words[1:] and words[0].text.isdecimal():
                file, shift = words[1].text, int(words[0].text) - opening.line - 1
                main = main or file
            continue
        for token in group:
            spelling = preprocessed[token.start : token.end]
            if not (string := _NARROW_STRING.fullmatch(spelling)):
                between += spelling
                continue
            text = _literal(string, token.line + shift if file == main else None)
            shift -= spelling.count(b"\n")  # Clang repeats a raw string's line ends after it.
            if run and not between:
                run[-1].append(text)
            elif _JOINT.fullmatch(between):
                run.append(text)
            else:
                yield run
                run = [text]
            between.clear()
    yield run


def _joined(run: Sequence[_Text]) -> _Text:
    whole = _Text(b"", [None])
    for text in run:
        whole.append(text)
    return whole


def _opencl_flags(flags: Sequence[str]) -> Iterator[str]:
    for flag, following in pairwise([*flags, ""]):
        if flag.startswith(_FOR_OPENCL):
            yield flag + following if flag in _FOR_OPENCL else flag


@dataclass(frozen=True)
class EmbeddedSource:
    """A string's code in a file of its own, with the flags that make it go by its host's name."""

    path: Path
    flags: list[str]
    line_in_host: Callable[[int | None], int | None]


def read_embedded(
    host: Path,
    flags: Sequence[str],
    read: Callable[[EmbeddedSource], list[_Result]],
    folder: Path | None = None,
) -> tuple[list[_Result], list[str]]:
    """Return what `read` finds in each program, and a sentence on each that it fails for."""
    source = (folder or Path()) / host
    if language_of(host, flags) not in ("c", "c++") or not source.is_file():
        return [], []
    if not _MENTIONS_OPENCL.search(source.read_bytes()):
        return [], []
    command = [find_clang(), *plain_flags(host, flags), "-E", "-o", "-", "--", str(host)]
    preprocessed = subprocess.run(command, cwd=folder, capture_output=True).stdout

    def read_text(text: _Text) -> list[_Result]:
        with tempfile.TemporaryDirectory(prefix="pydevmap-") as scratch:
            (path := Path(scratch, host.name)).write_bytes(text.code)
            own = ["-xcl", f"-iquote{source.absolute().parent}", *_opencl_flags(flags)]
            own.append(f"-ffile-prefix-map={scratch}/={os.fspath(host).removesuffix(host.name)}")
            return read(EmbeddedSource(path, own, text.line_in_file))

    found: list[_Result] = []
    problems = []
    for run in _runs(preprocessed):
        whole = _joined(run)
        if not (start := _KERNEL.search(whole.code)):
            continue
        # An array may hold the lines of one program, or several programs.
        apart = [text for text in run if _KERNEL.search(text.code)] if run[1:] else []
        try:
            found += read_text(whole)
        except PydevmapError as error:
            results = []
            for text in apart:
                try:
                    results.append(read_text(text))
                except PydevmapError:
                    continue
            found += (each for result in results for each in result)
            if not apart or len(results) < len(apart):
                line = whole.lines[whole.code.count(b"\n", 0, start.start())]
                problems.append(
                    f"{host}{f':{line}' if line else ''}: the OpenCL in a string does not compile: "
                    f"{str(error).rpartition('error: ')[2]}; give its build options as -D flags, "
                    "or time the program with pydevmap measure -- PROGRAM"
                )
    return found, problems
