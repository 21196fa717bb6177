from collections.abc import Callable, Hashable, Iterable

import numpy as np
from numpy.typing import NDArray

INSTRUCTION_SETS: tuple[str, ...]

def score(a: Iterable[Hashable], b: Iterable[Hashable], isa: str, /) -> int: ...
def similarity(a: Iterable[Hashable], b: Iterable[Hashable], isa: str, /) -> float: ...
def alignment(a: Iterable[Hashable], b: Iterable[Hashable], isa: str, /) -> str: ...
def similarity_matrix(
    sequences: Iterable[Iterable[Hashable]],
    threads: int,
    progress: Callable[[int, int], None] | None,
    isa: str,
    /,
) -> NDArray[np.float64]: ...
