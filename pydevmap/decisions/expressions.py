"""A record's formulas as C, in words, or as numbers. The core prints and evaluates their trees.

Stored records may have only a formula's text, which then stays as it was written.
"""

import re
from collections.abc import Sequence

from pydevmap import _core
from pydevmap.data.region import Expression

_BOUND = re.compile(r"\bb(\d{1,4})\b")
_INDEX = re.compile(r"\[[^]]*\]")
_ARITHMETIC = re.compile(
    r"(b(?=\d)|e(?=[-+\d])|long|double|/(?![*/])|\?(?!\?)|[-+*%()<>=!&|:. \d])+", re.ASCII
)


def _printed(
    expression: Expression, how: _core.Wording, operands: Sequence[str], negated: bool = False
) -> str:
    if "tree" in expression:
        tree = ["!", expression["tree"]] if negated else expression["tree"]
        text = _core.print_formula(tree, how)
    else:
        text = f"!({expression['formula']})" if negated else expression["formula"]
    return _BOUND.sub(lambda b: operands[int(b[1])] if int(b[1]) < len(operands) else b[0], text)


def bound_names(expression: Expression) -> list[str] | None:
    """The source text of each bound, or None if one of them has no name."""
    names = [bound for bound in expression["bounds"] if bound is not None]
    return names if len(names) == len(expression["bounds"]) else None


def plain_names(expression: Expression) -> list[str]:
    """The same for people. A bound with no name is b0, b1 and so on."""
    names = expression.get("names", expression["bounds"])
    return [name or f"b{index}" for index, name in enumerate(names)]


def is_arithmetic(expression: Expression) -> bool:
    """Records come from any file, so their text is checked before it becomes code."""
    return bool(_ARITHMETIC.fullmatch(expression["formula"]))


def in_c(expression: Expression, operands: Sequence[str], negated: bool = False) -> str:
    """Put `operands` in place of b0, b1 and so on. The result can stand before a comparison."""
    return _printed(expression, _core.Wording.C, operands, negated)


def in_words(expression: Expression, exactly: bool = False) -> str:
    """For example `12 + 3 * rows * (n + 1)`."""
    how = _core.Wording.EXACT if exactly else _core.Wording.WORDS
    names = [f"({n})" if " " in _INDEX.sub("", n) else n for n in plain_names(expression)]
    return _printed(expression, how, names)


def value_at(expression: Expression, iterations: int) -> float | None:
    """Return the value at that trip count, if nothing else changes it."""
    return _core.evaluate_formula(expression["tree"], iterations) if "tree" in expression else None
