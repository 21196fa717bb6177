"""Write a record's formulas out over the bounds that they read."""

import re
from collections.abc import Sequence

from pydevmap.data.region import Expression

_BOUND = re.compile(r"\bb(\d{1,4})\b")
_ARITHMETIC = re.compile(
    r"(b(?=\d)|e(?=[-+\d])|long|double|/(?![*/])|\?(?!\?)|[-+*%()<>=!&|:. \d])+", re.ASCII
)
_NAME = re.compile(r"[A-Za-z_]\w*((\.|->|::)[A-Za-z_]\w*)*")


def substitute(formula: str, operands: Sequence[str]) -> str:
    """Put the operands in place of b0, b1 and so on."""
    return _BOUND.sub(lambda b: operands[int(b[1])] if int(b[1]) < len(operands) else b[0], formula)


def is_arithmetic(formula: str) -> bool:
    """Records come from any file, so their text is checked before it becomes code."""
    return bool(_ARITHMETIC.fullmatch(formula))


def bound_names(expression: Expression) -> list[str] | None:
    """The source text of each bound, or None if one of them has no name."""
    names = [bound for bound in expression["bounds"] if bound is not None]
    return names if len(names) == len(expression["bounds"]) else None


def in_words(expression: Expression) -> str:
    """For example `12 + 3 * rows * (n + 1)`. A bound with no name stays as b0, b1 and so on."""
    operands = [
        f"b{index}" if bound is None else bound if _NAME.fullmatch(bound) else f"({bound})"
        for index, bound in enumerate(expression["bounds"])
    ]
    return substitute(expression["formula"], operands)
