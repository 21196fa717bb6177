"""Needleman-Wunsch alignment of token sequences: +1 for a match, -1 for a mismatch or a gap.

Tokens are integers or any other hashable values, such as the strings of `Kernel.tokens`. The work
runs in C++ without the GIL, in memory linear in the sequences' length. `isa` names one of
`INSTRUCTION_SETS`, those that this processor runs; all give the same results.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pydevmap import _align

Tokens = Iterable[Hashable]

INSTRUCTION_SETS = _align.INSTRUCTION_SETS
_FASTEST = INSTRUCTION_SETS[0]


@dataclass(frozen=True)
class Alignment:
    """A best alignment of sequences a and b.

    Attributes:
        steps: a letter a column: `=` a match, `X` a mismatch, `D` only in a, `I` only in b.
    """

    steps: str

    @property
    def score(self) -> int:
        return 2 * self.steps.count("=") - len(self.steps)

    def pairs(self) -> Iterator[tuple[int | None, int | None]]:
        """Yield each column's positions in a and in b, with None for a gap."""
        i = j = 0
        for step in self.steps:
            yield None if step == "I" else i, None if step == "D" else j
            i += step != "I"
            j += step != "D"


def score(a: Tokens, b: Tokens, *, isa: str = _FASTEST) -> int:
    """Return the score of a best global alignment."""
    return _align.score(a, b, isa)


def alignment(a: Tokens, b: Tokens, *, isa: str = _FASTEST) -> Alignment:
    """Return a best global alignment."""
    return Alignment(_align.alignment(a, b, isa))


def similarity(a: Tokens, b: Tokens, *, isa: str = _FASTEST) -> float:
    """Return the similarity of Parisi et al. (2022), in [-1, 1].

    The shorter sequence is padded to the longer's length with a token that matches nothing, and
    the score is divided by that length. Two empty sequences are equal, and give 1.
    """
    return _align.similarity(a, b, isa)


def similarity_matrix(
    sequences: Iterable[Tokens],
    threads: int = 1,
    *,
    progress: Callable[[int, int], None] | None = None,
    isa: str = _FASTEST,
) -> NDArray[np.float64]:
    """Return the `similarity` of every pair, as a symmetric matrix with ones on its diagonal."""
    if threads < 1:
        raise ValueError(f"threads must be at least 1, not {threads}")
    return _align.similarity_matrix(sequences, threads, progress, isa)


def self_similarity(matrix: NDArray[np.float64], members: ArrayLike | None = None) -> float:
    """Return the mean similarity of all pairs in a set, or NaN if it has no pair.

    `members` selects rows of a `similarity_matrix`, by index or by mask; the default is all.
    """
    block = matrix if members is None else _block(matrix, members, members)
    pairs = len(block) * (len(block) - 1)
    return float(block.sum() - block.trace()) / pairs if pairs else math.nan


def cross_similarity(matrix: NDArray[np.float64], first: ArrayLike, second: ArrayLike) -> float:
    """Return the mean similarity of the pairs with one member in each set, or NaN without any."""
    block = _block(matrix, first, second)
    return float(block.mean()) if block.size else math.nan


def _block(matrix: NDArray[np.float64], rows: ArrayLike, columns: ArrayLike) -> NDArray[np.float64]:
    return matrix[np.ix_(rows, columns)]  # type: ignore[arg-type]
