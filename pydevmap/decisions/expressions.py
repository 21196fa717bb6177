"""A record's formulas as C, in words, or as numbers.

The compiler puts every operation in parentheses and spaces around its operator, so a formula is
taken apart at the spaces outside parentheses. Whatever has another shape is left as it is.
"""

import operator
import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import Any

from pydevmap.data.region import Expression

_Tree = str | tuple[Any, ...]
"""An operand's text, or an operator and its operands."""

_BOUND = re.compile(r"\bb(\d{1,4})\b")
_ARITHMETIC = re.compile(
    r"(b(?=\d)|e(?=[-+\d])|long|double|/(?![*/])|\?(?!\?)|[-+*%()<>=!&|:. \d])+", re.ASCII
)
_CAST = re.compile(r"\((double|unsigned long long)\)")
_DEEPEST = 200
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_RANKS = {
    "?": 0,
    "||": 1,
    "&&": 1,
    **dict.fromkeys(_COMPARISONS, 2),
    "+": 3,
    "-": 3,
    "*": 4,
    "/": 4,
}
_TIGHTEST = 5
_OPERATIONS: dict[str, Callable[..., float]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "!": operator.not_},
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    **{"==": operator.eq, "!=": operator.ne, "/": lambda a, b: a / b if b else 0},
    **{"&&": lambda a, b: bool(a and b), "||": lambda a, b: bool(a or b)},
    "?": lambda test, then, otherwise: then if test else otherwise,
}


def _parts(text: str) -> list[str]:
    parts, depth = [""], 0
    for piece in re.split(r"([][() ])", text):
        depth += (piece in ("(", "[")) - (piece in (")", "]"))
        if piece == " " and not depth:
            parts.append("")
        else:
            parts[-1] += piece
    return parts


def _is_enclosed(text: str) -> bool:
    depth = 0
    for found in re.finditer(r"[()]", text):
        depth += 1 if found[0] == "(" else -1
        if not depth:
            return text.startswith("(") and found.end() == len(text)
    return False


def _parse(text: str, depth: int = 0) -> _Tree:
    while depth < _DEEPEST and _is_enclosed(text):
        text, depth = text[1:-1], depth + 1
    parts = _parts(text)
    if depth < _DEEPEST:
        if parts[1::2] == ["?", ":"] and len(parts) == 5:
            return ("?", *(_parse(part, depth + 1) for part in parts[::2]))
        if len(parts) == 3 and parts[1] in _RANKS and parts[1] != "?":
            return (parts[1], _parse(parts[0], depth + 1), _parse(parts[2], depth + 1))
        if text.startswith("!") and len(parts) == 1:
            return _negated(_parse(text[1:], depth + 1))
    is_operand = len(parts) == 1 and not re.search(r"[-+*/%&|^<>=?,]", text.replace("->", "."))
    return text if is_operand else f"({text})"


def _negated(tree: _Tree) -> _Tree:
    if isinstance(tree, tuple) and tree[0] in ("==", "!="):
        return ("==" if tree[0] == "!=" else "!=", *tree[1:])
    return ("!", tree)


def _text(tree: _Tree, least_rank: int = 0) -> str:
    """With no more parentheses than compilers like to see."""
    if isinstance(tree, str):
        return tree
    sign, *operands = tree
    if sign == "!":
        return f"(!{_text(operands[0], _TIGHTEST)})"
    if sign in ("min", "max"):
        return f"{sign}({', '.join(map(_text, operands))})"
    rank = _RANKS[sign]
    left = _text(operands[0], rank if rank > _RANKS["<"] else rank + 1)
    others = (_text(each, rank + 1) for each in operands[1:])
    text = f"{left} {sign} {' : '.join(others)}"
    return text if rank >= least_rank else f"({text})"


def _plainer(tree: _Tree) -> _Tree:
    """Take every loop to run: drop what only keeps a count at 0 or a load from being made."""
    if isinstance(tree, str):
        return tree.removesuffix(".0")
    plain = (tree[0], *(_plainer(operand) for operand in tree[1:]))
    match plain:
        case ("?", _, value, "0"):
            return value
        case ("?", (">" | "<" as sign, left, right), first, second) if (left, right) == (
            first,
            second,
        ):
            return ("max" if sign == ">" else "min", left, right)
    return plain


def _substitute(formula: str, operands: Sequence[str]) -> str:
    return _BOUND.sub(lambda b: operands[int(b[1])] if int(b[1]) < len(operands) else b[0], formula)


def bound_names(expression: Expression) -> list[str] | None:
    """The source text of each bound, or None if one of them has no name."""
    names = [bound for bound in expression["bounds"] if bound is not None]
    return names if len(names) == len(expression["bounds"]) else None


def is_arithmetic(formula: str) -> bool:
    """Records come from any file, so their text is checked before it becomes code."""
    return bool(_ARITHMETIC.fullmatch(formula))


def as_operand(text: str) -> str:
    """Return C text that can follow a cast."""
    return _text(_parse(text), _TIGHTEST)


def in_c(formula: str, operands: Sequence[str], negated: bool = False) -> str:
    """Put `operands` in place of b0, b1 and so on. The result can stand before a comparison."""
    tree = _parse(formula)
    return _substitute(_text(_negated(tree), 2) if negated else _text(tree, 3), operands)


def in_words(expression: Expression, exactly: bool = False) -> str:
    """For example `12 + 3 * rows * (n + 1)`. A bound with no name stays as b0, b1 and so on."""
    operands = [f"({bound or f'b{index}'})" for index, bound in enumerate(expression["bounds"])]
    tree = _parse(_CAST.sub("", _substitute(expression["formula"], operands)))
    return _text(tree if exactly else _plainer(tree))


def _value(tree: _Tree, bounds: Sequence[float]) -> float:
    if isinstance(tree, tuple):
        return _OPERATIONS[tree[0]](*(_value(operand, bounds) for operand in tree[1:]))
    return bounds[int(tree[1:])] if _BOUND.fullmatch(tree) else float(tree.strip("()"))


def value_where(wanted: Expression, given: Expression, value: int) -> float | None:
    """Evaluate `wanted` where `given`, by the growth of one of its bounds, reaches `value`."""
    names = given["bounds"]
    if not {*wanted["bounds"]} <= {*names} or names.count(None) > 1:
        return None
    tree = _parse(given["formula"])
    try:
        for varied in range(len(names)):

            def bounds_at(size: int, varied: int = varied) -> list[float]:
                return [size * (index == varied) for index in range(len(names))]

            sizes = range(2**62)
            size = bisect_left(sizes, True, key=lambda n: _value(tree, bounds_at(n)) >= value)
            if size in sizes:
                bounds = [bounds_at(size)[names.index(name)] for name in wanted["bounds"]]
                return _value(_parse(wanted["formula"]), bounds)
    except ValueError:  # An operation on whole numbers, which `_parse` leaves as text.
        pass
    return None
