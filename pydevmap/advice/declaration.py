"""What the nearest declaration of a name says of its type, from preprocessed text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

_NUMBER = r"char|short|int|long|unsigned|float|double|bool|_Bool|size_t|ptrdiff_t|u?int\d+_t"
_QUALIFIER = re.compile(r"\b(const|volatile|restrict|__restrict(__)?)\b")


@dataclass(frozen=True)
class Declaration:
    """`pointers` and `dimensions` count the stars and brackets; `double (*a)[4]` has one each."""

    of_numbers: bool = False
    pointers: int = 0
    dimensions: int = 0
    is_bracketed: bool = False

    @property
    def is_array(self) -> bool:
        return bool(self.pointers or self.dimensions)

    @property
    def flat_depth(self) -> int:
        """How many subscripts stay within one block of memory."""
        return max(self.dimensions + self.is_bracketed, 1)


def declaration_of(name: str, lines_before: Sequence[bytes]) -> Declaration:
    """A product `x * name` reads as a pointer to an unknown type, about which nothing is sure."""
    form = re.compile(
        rf"(?:\b({_NUMBER})\b(?:[^;(){{}}]*,)?|\b(?!return\b|else\b)\w+|(?<!-)>(?= ?&))"
        rf"([\s*&]*(?:\(\s*\*\s*)?)\b{re.escape(name)}\s*(?=[,;=)\[]|$)\)?((?:\[[^\]]*\])*)"
    )
    wanted = name.encode()
    for line in reversed(lines_before):
        if wanted not in line or line.lstrip().startswith(b"#"):
            continue
        text = _QUALIFIER.sub("", line.decode(errors="replace"))
        for found in reversed([*form.finditer(text)]):
            number, marks, brackets = found.groups()
            statement = re.split(r"[;{(,]", text[: found.start()])[-1]
            if not number and ("=" in statement or "[" in statement or "return" in statement):
                continue
            return Declaration(bool(number), marks.count("*"), brackets.count("["), "(" in marks)
    return Declaration()
