"""The `if` or `num_threads` clause that makes a pragma follow a decision."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from pydevmap.data.region import Expression
from pydevmap.decisions.decision import Decision, Step
from pydevmap.decisions.expressions import bound_names, in_c
from pydevmap.emit.source.loop_bounds import Loop, repeatable_text
from pydevmap.toolchain.lexer import Token, tokens_of

LIMIT = "omp_get_max_threads()"
_PLAIN_OPERAND = re.compile(r"[\w$]+((->|\.|::)\w+|\[\w+\]|\(\))*")
_REAL_NUMBER = re.compile(r"\b\d+\.\d+\b")
_DOUBLE_CAST = re.compile(r"(?<=[(<])double(?=[)>])")
# Goes before each clause that we add, so that a later run can find and replace it.
_MARK = " /* pydevmap */ "
_MARKED = re.compile(rb"[ \t]*/\* pydevmap \*/[\s\\]*(?:(if|num_threads)\s*\(|&&|>)")
# In a combined pragma, an `if` clause with no modifier governs these too.
_ALSO_TAKE_IF = {"simd", "target", "teams", "taskloop"}


class OutOfReach(Exception):
    """Why a decision cannot be written down."""


@dataclass(frozen=True, order=True)
class Edit:
    start: int
    end: int
    text: bytes


def edited(content: bytes, edits: Sequence[Edit]) -> bytes:
    pieces: list[bytes] = []
    position = 0
    for edit in sorted(edits):
        pieces += content[position : edit.start], edit.text
        position = edit.end
    return b"".join([*pieces, content[position:]])


def without_own_clauses(content: bytes) -> bytes:
    """Take out the marked clauses, and the marked additions to the user's."""
    marks = list(_MARKED.finditer(content))
    directives = groupby(tokens_of(content) if marks else (), lambda token: token.directive)
    pragmas = ([*tokens] for opening, tokens in directives if opening is not None)
    # A mark counts only between two tokens of an OpenMP pragma, and not in a string or a comment.
    following = {
        token.end: pragma[index + 1 :]
        for pragma in pragmas
        if [each.text for each in pragma[1:3]] == ["pragma", "omp"]
        for index, token in enumerate(pragma)
    }
    removals = []
    for mark in marks:
        depth = 1
        for token in following.get(mark.end(), ()):
            depth += (token.text == "(") - (token.text == ")")
            if not depth:
                removals.append(Edit(mark.start(), token.end if mark[1] else token.start, b""))
                break
    return edited(content, removals)


class Pragma:
    """An OpenMP directive as written. Clauses that come from macros are not seen."""

    def __init__(self, tokens: Sequence[Token], content: bytes) -> None:
        self._content, self._tokens, self._end = content, tokens, tokens[-1].end
        self.lines = range(tokens[0].line, tokens[-1].line + 1)
        self._clauses: list[tuple[str, list[Token]]] = []
        depth = 0
        for token in tokens:
            depth -= token.text == ")"
            if depth > 0:
                self._clauses[-1][1].append(token)
            elif token.text not in ("(", ")"):
                self._clauses.append((token.text, []))
            depth += token.text == "("
        self.words = {name for name, _ in self._clauses}

    def own_count(self) -> str | None:
        """The argument of the user's `num_threads` clause."""
        if not (argument := dict(self._clauses).get("num_threads")):
            return None
        if not (text := repeatable_text(argument)):
            raise OutOfReach("its num_threads clause has calls or side effects")
        return text.removeprefix("(").removesuffix(")") if _is_enclosed(argument) else text

    def with_condition(self, condition: str) -> Edit:
        is_combined = bool(self.words & _ALSO_TAKE_IF)
        for name, argument in self._clauses:
            if name != "if":
                continue
            has_modifier = [token.text for token in argument[1:2]] == [":"]
            if is_combined and not has_modifier:
                raise OutOfReach(
                    "its if clause governs several constructs: write if(parallel: ...)"
                )
            if not has_modifier or argument[0].text == "parallel":
                return self._extended(argument[2 * has_modifier :], f"&& {_enclosed(condition)}")
        return self._added(f"{_MARK}if({'parallel: ' * is_combined}{condition})")

    def with_count(self, count: str) -> Edit:
        if own := self.own_count():
            cap = _enclosed(count)
            return self._extended(dict(self._clauses)["num_threads"], f"> {cap} ? {cap} : {own}")
        return self._added(f"{_MARK}num_threads({count})")

    def _added(self, text: str) -> Edit:
        return Edit(self._end, self._end, text.encode(errors="surrogateescape"))

    def _extended(self, argument: Sequence[Token], text: str) -> Edit:
        """The user's expression stays first, so that it is always evaluated."""
        start, end = argument[0].start, argument[-1].end
        own = (b"%s" if _is_enclosed(argument) else b"(%s)") % self._content[start:end]
        # A comment of the user's goes before the mark, or a later run would take it out.
        closing = next((token.start for token in self._tokens if token.start >= end), end)
        own += self._content[end:closing].rstrip(b" \t")
        return Edit(start, closing, own + (_MARK + text).encode(errors="surrogateescape"))


def _is_enclosed(tokens: Sequence[Token]) -> bool:
    depth = 0
    for token in tokens[:-1]:
        depth += (token.text == "(") - (token.text == ")")
        if not depth:
            return False
    return len(tokens) > 1


def _enclosed(expression: str) -> str:
    return f"({expression})" if re.search(r"[&|?]", expression) else expression


@dataclass(frozen=True)
class Wording:
    """Writes a decision's tests over the variables at its pragma.

    Attributes:
        can_read: whether an operand's text means at the pragma what it does in the region, and is
            safe to evaluate there.
        in_doubles: compare even plain loop bounds as doubles, which no integer type can make
            always true, and so worth a warning.
        lacks_double: the target has hardware only for float, so estimates are made in that.
    """

    decision: Decision
    loop: Loop | None
    can_read: Callable[[str], bool]
    is_cxx: bool
    in_doubles: bool
    lacks_double: bool = False

    def condition(self, steps: Sequence[Step]) -> str:
        """True where the team runs, for steps that choose between it and serial."""
        runs_team = "0" if steps[-1].choice == 1 else "1"
        for step in reversed(steps[:-1]):
            is_serial = step.choice == 1
            test = self._test(step.bounds, negated=is_serial)
            runs_team = _both(test, runs_team) if is_serial else _either(test, runs_team)
        return runs_team

    def count(self, steps: Sequence[Step], count_of: Callable[[Step], str]) -> str:
        cases = [(self._test(step.bounds), step) for step in steps[:-1]]
        return "".join(f"{test} ? {count_of(step)} : " for test, step in cases) + count_of(
            steps[-1]
        )

    def _test(self, bounds: Mapping[str, int], negated: bool = False) -> str:
        limits = [self._limit(size, bound) for size, bound in bounds.items()]
        operator, joint = (" > ", " || ") if negated else (" <= ", " && ")
        return joint.join(map(operator.join, limits)) or str(int(not negated))

    def _limit(self, size: str, bound: int) -> tuple[str, str]:
        if size == "iterations" and self.loop:
            value, limit = self.loop.limit_for(bound)
            if value != self.loop.last:  # The difference of two integers could overflow.
                ends = map(self._double, (self.loop.last, self.loop.first))
                return " - ".join(ends), f"{limit}.0"
            return (self._double(value), f"{limit}.0") if self.in_doubles else (value, str(limit))
        meaning = "its trip count" if size == "iterations" else "its work"
        value, most = self._formula(self.decision.formula_for(size), meaning), f"{bound}.0"
        if self.lacks_double:
            return _REAL_NUMBER.sub(r"\g<0>f", _DOUBLE_CAST.sub("float", value)), f"{most}f"
        return value, most

    def _formula(self, expression: Expression | None, meaning: str) -> str:
        if expression is None or (names := bound_names(expression)) is None:
            raise OutOfReach(f"{meaning} depends on a value that has no name at the pragma")
        if "(long long)" in expression["formula"]:
            raise OutOfReach(f"{meaning} depends on bits or remainders, which a double would lose")
        for name in names:
            if not self.can_read(name):
                raise OutOfReach(f"{meaning} depends on {name}, which the pragma may not read")
        return in_c(expression, [*map(self._double, names)])

    def _double(self, value: str) -> str:
        if self.is_cxx:
            return f"static_cast<double>({value})"
        is_operand = _PLAIN_OPERAND.fullmatch(value) or _is_enclosed(
            [*tokens_of(os.fsencode(value))]
        )
        return f"(double){value}" if is_operand else f"(double)({value})"


def _both(test: str, rest: str) -> str:
    return {"1": test, "0": "0"}.get(rest) or f"{_enclosed(test)} && {_enclosed(rest)}"


def _either(test: str, rest: str) -> str:
    return {"0": test, "1": "1"}.get(rest) or f"{_enclosed(test)} || {_enclosed(rest)}"
