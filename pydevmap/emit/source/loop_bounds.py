"""Turn a rule over iterations into a C expression over the bounds of a `for` loop."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pydevmap.toolchain.lexer import Token

_CHANGES_STATE = re.compile(r"\+\+|--|([-+*/%&|^]|<<|>>)?=|,|\{|new|throw|co_\w+")
_PURE_CALLS = {"size", "length", "sizeof", "omp_get_max_threads", "omp_get_num_procs"}


@dataclass(frozen=True)
class Loop:
    """`for (i = first; i < last; i += stride)`, or with `<=` where it is `inclusive`."""

    first: str
    last: str
    inclusive: bool
    stride: int

    def limit_for(self, iterations: int) -> tuple[str, int]:
        """An expression, and its largest value that gives at most `iterations`."""
        limit = iterations * self.stride - self.inclusive
        if self.first.isdigit() and not self.first.startswith("0", 0, len(self.first) - 1):
            return self.last, limit + int(self.first)
        return f"{self.last} - {self.first}", limit


def _clauses(tokens: Sequence[Token]) -> list[list[Token]]:
    """Split what follows `for (` at its semicolons."""
    clauses: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        depth += (token.text == "(") - (token.text == ")")
        if depth < 0:
            return clauses
        if token.directive is not None:
            break
        if token.text == ";":
            clauses.append([])
        else:
            clauses[-1].append(token)
    return []


def repeatable_text(tokens: Sequence[Token]) -> str | None:
    """The expression's text, unless evaluating it once more could change anything."""
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        is_call = token.is_name and following is not None and following.text in ("(", "<")
        if _CHANGES_STATE.fullmatch(token.text) or (is_call and token.text not in _PURE_CALLS):
            return None
        if token.text in (")", "]") and following is not None and following.text == "(":
            return None
    text = "".join(
        (" " if index and tokens[index - 1].end < token.start else "") + token.text
        for index, token in enumerate(tokens)
    )
    # A single name may be a macro without parentheses of its own.
    is_atom = len(tokens) == 1 and (text.isdigit() or text.islower())
    return text if is_atom else f"({text})" if text else None


def _stride(words: list[str], counter: str) -> int | None:
    if words in ([counter, "++"], ["++", counter]):
        return 1
    if words[:2] == [counter, "+="] and re.fullmatch(r"[1-9]\d*", "".join(words[2:])):
        return int(words[2])
    return None


def objects_read_by(tokens: Sequence[Token]) -> set[str]:
    """Return each `p->` and `s.` that the loop's header always evaluates, and so the pragma may."""
    clauses = _clauses(tokens[2:]) if [each.text for each in tokens[:2]] == ["for", "("] else []
    words = ["(", *(token.text for clause in clauses[:2] for token in clause)]
    if {"?", "&&", "||", "sizeof", "&"}.intersection(words):
        return set()
    triples = zip(words, words[1:], words[2:], strict=False)
    members = ("->", ".")
    return {
        name + sign for before, name, sign in triples if sign in members and before not in members
    }


def read_loop(tokens: Sequence[Token]) -> Loop | None:
    """Read the loop that `tokens` start with, if it counts up between bounds safe to repeat."""
    if [token.text for token in tokens[:2]] != ["for", "("]:
        return None
    clauses = _clauses(tokens[2:])
    if len(clauses) != 3:
        return None
    start, test, step = ([token.text for token in clause] for clause in clauses)
    if "=" not in start[1:] or "auto" in start or "iterator" in " ".join(start):
        return None
    equals = start.index("=")
    counter = start[equals - 1]
    if test[:2] not in ([counter, "<"], [counter, "<="]):
        return None
    first, last = repeatable_text(clauses[0][equals + 1 :]), repeatable_text(clauses[1][2:])
    stride = _stride(step, counter)
    if first is None or last is None or stride is None:
        return None
    return Loop(first, last, test[1] == "<=", stride)
