"""The `omp target` directive that would replace a host loop's, from the preprocessed source."""

import math
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path, PurePath

from pydevmap.toolchain.compiler import find_clang, is_ir, plain_flags
from pydevmap.toolchain.lexer import tokens_of

OFFLOADED = "omp target teams distribute parallel"
UNKNOWN_LENGTH = "LENGTH"

_MARKER = re.compile(rb'# (\d+) "(.*)"')
_PARALLEL = re.compile(rb"\s*#pragma omp parallel\b")
# `*p` as an operand, or a pointer or reference that gets a value.
_POINTER_USE = re.compile(r"[-+/=;{}(,?:] ?\*[ (]|[*&] ?(\w+|\([^;=]*\)) [-+*/]?= ")
_KEPT_CLAUSES = ("collapse", "reduction", "private", "firstprivate", "lastprivate")
_STORES = re.compile(r"\+\+|--|([-+*/%&|^]|<<|>>)?=")
_BRANCHES = {"if", "switch", "continue", "goto", "while", "for", "?", "&&", "||"}
_TYPES = {"char", "short", "int", "long", "unsigned", "float", "double", "bool"}
_BY_VALUE = {"abs", "min", "max", "fmin", "fmax", "fminf", "fmaxf"}
_OPENING, _CLOSING = ("(", "[", "{"), (")", "]", "}")
_MOST_LINES = 2000

# A token, or the tokens of a whole pragma after `#pragma omp`.
_Word = str | list[str]


@dataclass(frozen=True)
class Directive:
    """A parallel region as it is written.

    Attributes:
        clauses: those that the offloaded loop needs too.
        maps: the sections of the arrays that it subscripts, under `to`, `from` or `tofrom`.
        loops: how many `omp for` it holds; 0 where it is itself a `parallel for`.
        words: the names of its own clauses, and of the directives inside it and theirs.
        uses_pointers: whether it may reach an array without subscripting it by name.
    """

    file: str
    clauses: list[str]
    maps: dict[str, list[str]]
    loops: int = 0
    words: set[str] = field(default_factory=set)
    uses_pointers: bool = False

    def count(self, *ways: str) -> int:
        return sum(len(self.maps.get(way, ())) for way in ways)

    @property
    def collapsed(self) -> int:
        depths = re.findall(r"\bcollapse\((\d)\)", " ".join(self.clauses))
        return int(depths[0]) if depths else 1

    @property
    def map_clauses(self) -> str:
        return " ".join(f"map({way}: {', '.join(each)})" for way, each in self.maps.items())

    @property
    def offloaded(self) -> str:
        simd = ["simd"] * ("simd" in self.words and not self.loops)
        return " ".join(["#pragma", OFFLOADED, "for", *simd, *self.clauses, self.map_clauses])


def _words(text: bytes) -> list[_Word]:
    words: list[_Word] = []
    for line in text.splitlines():
        tokens = [token.text for token in tokens_of(line)]
        if tokens[:3] == ["#", "pragma", "omp"]:
            words.append(tokens[3:])
        elif tokens[:1] != ["#"]:
            words += tokens
    return words


def _after_group(words: Sequence[_Word], start: int) -> int:
    depth = 0
    for index in range(start, len(words)):
        depth += (words[index] in _OPENING) - (words[index] in _CLOSING)
        if depth <= 0:
            return index + 1
    return len(words)


def _after_statement(words: Sequence[_Word], at: int) -> int:
    while at < len(words):
        word = words[at]
        if word in ("{", ";"):
            at = _after_group(words, at)
            if words[at : at + 1] != ["else"]:
                break
        else:
            at = _after_group(words, at)
    return at


def _text(words: Sequence[_Word]) -> str:
    spaced = " ".join(word for word in words if isinstance(word, str))
    return re.sub(r" ?(\.|->|::|[(\[]) ?| ([)\],:])", r"\1\2", spaced)


def _clauses(pragma: list[str]) -> Iterator[tuple[str, str]]:
    """Each name, with its whole text."""
    at = 0
    while at < len(pragma):
        end = _after_group(pragma, at + 1) if pragma[at + 1 : at + 2] == ["("] else at + 1
        yield pragma[at], _text(pragma[at:end])
        at = end


def _counter(loop: Sequence[_Word]) -> tuple[str, str] | None:
    """The counter and the bound of `for (i = 0; i < bound; i++)`."""
    head = _text(loop[: _after_group(loop, 1)])
    form = r"for\((?:[\w:]+ )*(\w+) = 0 ; \1 < ([^;&|?]+) ; (?:\1 \+\+|\+\+ \1)\)"
    return (found[1], found[2]) if (found := re.fullmatch(form, head)) else None


def _is_name(word: _Word) -> bool:
    return isinstance(word, str) and word.isidentifier()


def _declared(body: Sequence[_Word]) -> set[str]:
    names = set()
    for at in range(1, len(body) - 1):
        if _is_name(body[at]) and body[at + 1] in ("=", "[", ";"):
            before = at - 1
            while before and body[before] in ("*", "&"):
                before -= 1
            # `a * b[i]` is a product, unless `a` names a type.
            is_sure = before == at - 1 or body[at + 1] == "=" or str(body[before]) in _TYPES
            if is_sure and _is_name(body[before]) and body[before] not in ("else", "return", "do"):
                names.add(str(body[at]))
    return names


def _may_be_a_reference(body: Sequence[_Word], start: int, end: int) -> bool:
    """Whether the element is a whole argument of a call, other than of the maths library."""
    if body[start - 1] not in ("(", ",") or body[end : end + 1] not in ([")"], [","]):
        return False
    depth, at = 0, start
    while at > 1 and depth >= 0:
        at -= 1
        depth += (body[at] in _CLOSING) - (body[at] in _OPENING)
    callee = str(body[at - 1])
    is_maths = hasattr(math, callee) or hasattr(math, callee[:-1]) or callee in _BY_VALUE
    return callee.isidentifier() and not (is_maths or callee in _BRANCHES or callee in _TYPES)


def _subscripts(body: Sequence[_Word]) -> Iterator[tuple[str, list[str], str]]:
    """Each array's name, its subscripts, and the operator that stores to it, if any."""
    for at in range(1, len(body)):
        if body[at] != "[" or not _is_name(body[at - 1]):
            continue
        start, end, indices = at - 1, at, []
        while start > 1 and body[start - 1] in (".", "->", "::"):
            start -= 2
        while body[end : end + 1] == ["["]:
            opening, end = end, _after_group(body, end)
            indices.append(_text(body[opening + 1 : end - 1]))
        whole = end
        while body[end : end + 1] in (["."], ["->"]):
            end += 2
        store = next((str(w) for w in body[end : end + 1] if _STORES.fullmatch(str(w))), "")
        # An address may be written through, and a store to a field keeps the other fields.
        is_passed = body[start - 1] == "&" and body[start - 2] in ("(", ",", "=")
        is_passed |= _may_be_a_reference(body, start, end)
        if body[start - 1] in ("++", "--") or is_passed or (store and end > whole):
            store = "+="
        if _is_name(body[start]):
            yield _text(body[start:at]), indices, store


def _maps(body: Sequence[_Word], private: set[str]) -> dict[str, list[str]]:
    counter = _counter(body)
    uses: dict[str, list[tuple[list[str], str]]] = {}
    for name, indices, store in _subscripts(body):
        if re.split(r"\W", name)[0] not in private:
            uses.setdefault(name, []).append((indices, store))
    is_straight = not _BRANCHES.intersection(map(str, body[1:]))
    maps: dict[str, list[str]] = {"to": [], "from": [], "tofrom": []}
    for name, found in uses.items():
        is_whole = counter and all(indices[0] == counter[0] for indices, _ in found)
        is_filled = is_whole and is_straight and all(len(i) == 1 and s == "=" for i, s in found)
        way = "from" if is_filled else "tofrom" if any(store for _, store in found) else "to"
        maps[way].append(f"{name}[0:{counter[1] if counter and is_whole else UNKNOWN_LENGTH}]")
    return {way: sections for way, sections in maps.items() if sections}


def _read(file: str, text: bytes) -> Directive:
    pragma, *rest = _words(text)
    body = rest[: _after_statement(rest, 0)]
    inner = [word for word in body if isinstance(word, list) and word]
    loops = [each for each in inner if each[0] == "for"]
    own = [*_clauses([*pragma]), *(_clauses(loops[0]) if len(loops) == 1 else ())]
    private = {n for name, text in own if name.endswith("private") for n in re.split(r"\W", text)}
    names = {name for each in ([*pragma], *inner) for name, _ in _clauses(each)}
    return Directive(
        file=file,
        clauses=[text for name, text in own if name in _KEPT_CLAUSES],
        maps=_maps(body, private | _declared(body)),
        loops=len(loops),
        words=names,
        uses_pointers=bool(_POINTER_USE.search(_text(body))),
    )


class Directives:
    """Those of one compile, headers and macros included. IR and Fortran have none."""

    def __init__(self, file: Path, flags: Sequence[str]) -> None:
        self._lines: list[bytes] = []
        self._places: dict[str, tuple[str, int]] = {}
        if is_ir(file) or file.suffix.lower().startswith(".f"):
            return
        command = [find_clang(), *plain_flags(file, flags), "-w", "-E", "--", os.fspath(file)]
        result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
        self._lines = result.stdout.splitlines()
        name, number = "", 0
        for index, line in enumerate(self._lines):
            number += 1
            if marker := _MARKER.match(line):
                name, number = os.fsdecode(marker[2]), int(marker[1]) - 1
            elif _PARALLEL.match(line):
                self._places.setdefault(f"{PurePath(name).name}:{number}", (name, index))

    def at(self, file: str, line: int | None) -> Directive | None:
        if not (found := self._places.get(f"{PurePath(file).name}:{line}")):
            return None
        name, index = found
        following = self._lines[index + 1 : index + _MOST_LINES]
        near = [*takewhile(lambda each: not _PARALLEL.match(each), following)]
        return _read(name, b"\n".join([self._lines[index], *near]))
