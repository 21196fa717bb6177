"""The `omp target` directive that would replace a host loop's, from the preprocessed source."""

import math
import os
import re
import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import takewhile
from pathlib import Path, PurePath

from pydevmap.advice.declaration import Declaration, declaration_of
from pydevmap.toolchain.compiler import find_clang, is_ir, plain_flags
from pydevmap.toolchain.lexer import tokens_of

OFFLOADED = "omp target teams distribute parallel"
UNKNOWN_LENGTH = "LENGTH"
UNKNOWN_MAPS = "map(...)"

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
_Lookup = Callable[[str], Declaration]


@dataclass(frozen=True)
class Directive:
    """A parallel region as it is written.

    Attributes:
        clauses: those that the offloaded loop needs too.
        maps: the sections of the arrays that it subscripts, under `to`, `from` or `tofrom`.
        loops: how many `omp for` it holds; 0 where it is itself a `parallel for`.
        words: the names of its own clauses, and of the directives inside it and theirs.
        uses_pointers: whether it may reach an array without subscripting it by name.
        results: the scalars that it leaves a value in, which a construct does not copy back.
        unmapped: what `maps` may not cover, in words.
        indirect: the arrays whose elements it may follow as pointers.
        is_nest: whether its body is just another loop.
    """

    file: str
    clauses: list[str]
    maps: dict[str, list[str]]
    loops: int = 0
    words: set[str] = field(default_factory=set)
    uses_pointers: bool = False
    results: list[str] = field(default_factory=list)
    unmapped: list[str] = field(default_factory=list)
    indirect: list[str] = field(default_factory=list)
    is_nest: bool = False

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
    def data_clauses(self) -> str:
        """They do not compile until the programmer has filled in what is not known."""
        return f"{self.map_clauses} {UNKNOWN_MAPS if self.unmapped else ''}".strip()

    @property
    def offloaded(self) -> str:
        simd = ["simd"] * ("simd" in self.words and not self.loops)
        results = [f"map(tofrom: {', '.join(self.results)})"] * bool(self.results)
        clauses = [*simd, *self.clauses, *results, self.data_clauses]
        return " ".join(["#pragma", OFFLOADED, "for", *clauses])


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


def _listed(clause: str) -> list[str]:
    """The variables of `lastprivate(conditional: a, b)`."""
    return re.findall(r"\w+", re.sub(r"\[.*?\]", "", clause.partition("(")[2]).rpartition(":")[2])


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
        if str(body[at]) in _TYPES and body[at + 1] != "(":
            names.update(_declarators(body, at + 1))
    return names


def _declarators(body: Sequence[_Word], at: int) -> Iterator[str]:
    """The names in `x = 1, *y, z;`."""
    is_next = True
    while at < len(body) and body[at] not in (";", ">", *_CLOSING):
        if is_next and _is_name(body[at]) and str(body[at]) not in _TYPES:
            yield str(body[at])
            is_next = False
        is_next |= body[at] == ","
        at = _after_group(body, at)


def _is_own_function(name: str) -> bool:
    is_maths = hasattr(math, name) or hasattr(math, name[:-1]) or name in _BY_VALUE
    is_keyword = name in _BRANCHES or name in _TYPES or name in ("sizeof", "else", "return")
    return name.isidentifier() and not (is_maths or is_keyword or name.startswith("__builtin"))


def _may_be_a_reference(body: Sequence[_Word], start: int, end: int) -> bool:
    """Whether the element is a whole argument of a call, other than of the maths library."""
    if body[start - 1] not in ("(", ",") or body[end : end + 1] not in ([")"], [","]):
        return False
    depth, at = 0, start
    while at > 1 and depth >= 0:
        at -= 1
        depth += (body[at] in _CLOSING) - (body[at] in _OPENING)
    return _is_own_function(str(body[at - 1]))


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


def _shared_names(body: Sequence[_Word], private: set[str]) -> Iterator[tuple[int, str]]:
    """Each use of a name from outside, other than of a member, with its place."""
    for at in range(1, len(body) - 1):
        if _is_name(body[at]) and body[at] not in private and body[at - 1] not in (".", "->"):
            yield at, str(body[at])


def _is_written(body: Sequence[_Word], at: int) -> bool:
    before, after = body[at - 1], str(body[at + 1])
    if after in ("[", "(", ".", "->", "::") or body[max(at - 2, 0) : at] == ["for", "("]:
        return False
    is_address = before == "&" and body[at - 2] in ("(", ",", "=")
    return is_address or before in ("++", "--") or bool(_STORES.fullmatch(after))


def _results(body: Sequence[_Word], private: set[str], lookup: _Lookup) -> list[str]:
    counters = {str(body[at + 2]) for at in range(len(body) - 2) if body[at] == "for"}
    names = _shared_names(body, private | counters)
    return [name for at, name in names if _is_written(body, at) and not lookup(name).is_array]


def _bare_pointers(body: Sequence[_Word], private: set[str], lookup: _Lookup) -> list[str]:
    """Those that it uses without a subscript, as in `*p`, `p->x` or `f(p + i)`."""
    found = []
    for at, name in _shared_names(body, private):
        end = at + 1
        while body[end : end + 1] in (["."], ["->"]):
            end += 2
        if body[end : end + 1] in (["["], ["("], ["::"]) or name in _TYPES:
            continue
        if end > at + 1 and lookup(str(body[end - 1])).is_array:
            found.append(_text(body[at:end]))
        if body[at + 1] == "->" or (end == at + 1 and lookup(name).is_array):
            found.append(name)
    return found


def _unmapped(body: Sequence[_Word], private: set[str], lookup: _Lookup) -> Iterator[str]:
    for name in _bare_pointers(body, private, lookup):
        yield f"what `{name}` points to"
    for name, _, _ in _subscripts(body):
        parts = re.split(r"\W+", name)
        if parts[0] not in private and not lookup(parts[-1]).is_array:
            yield f"the storage of `{name}`, which may not be a plain array"
    for at, word in enumerate(body[:-1]):
        if body[at + 1] == "(" and _is_own_function(str(word)) and word not in private:
            yield f"what `{word}` reaches through globals, members or references"


def _indirect(body: Sequence[_Word], private: set[str], lookup: _Lookup) -> Iterator[str]:
    for name, indices, _ in _subscripts(body):
        parts = re.split(r"\W+", name)
        declared = lookup(parts[-1])
        holds_pointers = declared.pointers > (declared.is_bracketed or not declared.dimensions)
        if parts[0] not in private and (holds_pointers or len(indices) > declared.flat_depth):
            yield name
    for at, name in _shared_names(body, private):
        if body[at + 1] == "[":
            after = body[_after_group(body, at + 1) :][:3]
            if after[:1] == ["->"] or (
                after[::2] == [".", "["] and not lookup(str(after[1])).dimensions
            ):
                yield name


def _is_nest(body: Sequence[_Word]) -> bool:
    at = _after_group(body, 1)
    is_block = body[at : at + 1] == ["{"]
    at += is_block
    is_loop = body[:1] == body[at : at + 1] == ["for"]
    return is_loop and _after_statement(body, at) + is_block == len(body)


def _maps(body: Sequence[_Word], private: set[str], bare: list[str]) -> dict[str, list[str]]:
    counter = _counter(body)
    uses: dict[str, list[tuple[list[str], str]]] = {}
    for name, indices, store in _subscripts(body):
        if re.split(r"\W", name)[0] not in private:
            uses.setdefault(name, []).append((indices, store))
    for name in uses.keys() & bare:
        uses[name].append(([UNKNOWN_LENGTH], "+="))
    is_straight = not _BRANCHES.intersection(map(str, body[1:]))
    maps: dict[str, list[str]] = {"to": [], "from": [], "tofrom": []}
    for name, found in uses.items():
        is_whole = counter and all(indices[0] == counter[0] for indices, _ in found)
        is_filled = is_whole and is_straight and all(len(i) == 1 and s == "=" for i, s in found)
        way = "from" if is_filled else "tofrom" if any(store for _, store in found) else "to"
        maps[way].append(f"{name}[0:{counter[1] if counter and is_whole else UNKNOWN_LENGTH}]")
    return {way: sections for way, sections in maps.items() if sections}


def _read(file: str, text: bytes, lookup: _Lookup) -> Directive:
    pragma, *rest = _words(text)
    body = rest[: _after_statement(rest, 0)]
    inner = [word for word in body if isinstance(word, list) and word]
    loops = [each for each in inner if each[0] == "for"]
    own = [*_clauses([*pragma]), *(_clauses(loops[0]) if len(loops) == 1 else ())]
    private = {n for name, text in own if name.endswith("private") for n in re.split(r"\W", text)}
    names = {name for each in ([*pragma], *inner) for name, _ in _clauses(each)}
    last = [n for name, text in own if name == "lastprivate" for n in _listed(text)]
    reduced = {n for name, text in own if name == "reduction" for n in _listed(text)}
    # What is firstprivate is a copy of the pointer, whose data are still shared.
    first = {n for name, text in own if name == "firstprivate" for n in _listed(text)}
    private |= _declared(body)
    local = private - {name for name in first if lookup(name).pointers}
    return Directive(
        file=file,
        clauses=[text for name, text in own if name in _KEPT_CLAUSES],
        maps=_maps(body, local, _bare_pointers(body, local, lookup)),
        loops=len(loops),
        words=names,
        uses_pointers=bool(_POINTER_USE.search(_text(body))),
        results=[*dict.fromkeys([*last, *_results(body, private | reduced, lookup)])],
        unmapped=[*dict.fromkeys(_unmapped(body, local, lookup))],
        indirect=[*dict.fromkeys(_indirect(body, local, lookup))],
        is_nest=_is_nest(body),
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
        before = self._lines[:index]
        lookup = cache(lambda variable: declaration_of(variable, before))
        return _read(name, b"\n".join([self._lines[index], *near]), lookup)
