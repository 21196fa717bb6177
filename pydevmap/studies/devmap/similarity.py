"""How alike a table's kernels are, by aligning their token streams."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pydevmap import align
from pydevmap.data.table import Table
from pydevmap.errors import PydevmapError
from pydevmap.studies.devmap.subsets import one_row_a_kernel

PAPER_TOKENS = 2048
MAX_KERNELS = 20_000


class SuiteSimilarity(NamedTuple):
    """The mean similarity inside a suite, and between it and all other kernels. NaN if no pair."""

    kernels: int
    self_similarity: float
    cross_similarity: float


@dataclass(frozen=True)
class Similarities:
    """`matrix` has a row and a column for each row of `kernels`."""

    kernels: Table
    matrix: NDArray[np.float64]

    def by_suite(self) -> dict[str, SuiteSimilarity]:
        suites = self.kernels.suites
        return {
            str(name): SuiteSimilarity(
                int((suites == name).sum()),
                align.self_similarity(self.matrix, suites == name),
                align.cross_similarity(self.matrix, suites == name, suites != name),
            )
            for name in np.unique(suites)
        }


def similarities(
    table: Table,
    max_tokens: int = PAPER_TOKENS,
    threads: int = 1,
    progress: Callable[[int, int], None] | None = None,
) -> Similarities:
    """Align the first `max_tokens` tokens of each pair of the table's kernels."""
    kernels = one_row_a_kernel(table)
    if len(kernels) > MAX_KERNELS:
        raise PydevmapError(
            f"{table.path}: {len(kernels)} kernels are too many to compare: "
            f"the limit is {MAX_KERNELS}"
        )
    streams = (kernel.tokens[:max_tokens] for kernel in kernels.kernels)
    return Similarities(kernels, align.similarity_matrix(streams, threads, progress=progress))
