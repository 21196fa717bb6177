"""The similarity matrix of DevMap's 256 kernels, beside parasail (pip install parasail).

Every score is checked against parasail's nw_scan_16. One-thread figures are CPU time; the gain of
two threads is wall time, and needs two idle cores.
"""

import argparse
import sys
import time

import numpy as np
import parasail
from _inputs import add_data_option

from pydevmap import align, read_table
from pydevmap.studies.devmap.similarity import PAPER_TOKENS
from pydevmap.studies.devmap.subsets import one_row_a_kernel

# parasail takes text: a byte a token, and one for padding. Its matrices reserve `*`.
PADDING, *LETTERS = (chr(code) for code in range(1, 256) if chr(code) != "*")


def timed(function, rounds=1, clock=time.process_time):
    """Return the result and the least time."""
    times = []
    for _ in range(rounds):
        start = clock()
        result = function()
        times.append(clock() - start)
    return result, min(times)


def parasail_matrix(routine, texts, scores):
    matrix = np.eye(len(texts))
    for i, j in zip(*np.triu_indices(len(texts), 1), strict=True):
        length = max(len(texts[i]), len(texts[j]))
        a, b = texts[i].ljust(length, PADDING), texts[j].ljust(length, PADDING)
        matrix[i, j] = matrix[j, i] = routine(a, b, 1, 1, scores).score / length
    return matrix


def compare_matrices(sequences, scores):
    texts = ["".join(LETTERS[token] for token in tokens) for tokens in sequences]
    lengths = np.array([len(tokens) for tokens in sequences])
    cells = np.triu(np.maximum.outer(lengths, lengths) ** 2, 1).sum()
    print(f"{len(texts)} kernels, {cells / 1e9:.1f} G padded cells, one thread")

    truth, scan = timed(lambda: parasail_matrix(parasail.nw_scan_16, texts, scores))
    quick, striped = timed(lambda: parasail_matrix(parasail.nw_striped_16, texts, scores))
    results = {"parasail nw_scan_16": (truth, scan), "parasail nw_striped_16": (quick, striped)}
    for isa in align.INSTRUCTION_SETS:
        results[f"pydevmap {isa}"] = timed(
            lambda isa=isa: align.similarity_matrix(sequences, isa=isa), rounds=3
        )
    for name, (matrix, seconds) in results.items():
        print(
            f"  {name:<24}{seconds:8.3f} s{cells / seconds / 1e9:8.1f} G cells/s"
            f"{min(scan, striped) / seconds:8.1f}x parasail's best"
            f"{(matrix != truth).sum() // 2:6} scores differ"
        )
    return all(np.array_equal(m, truth) for name, (m, _) in results.items() if "pydevmap" in name)


def compare_one_pair(alphabet, scores):
    """Equal lengths and no padding, so that both programs fill every cell."""
    a, b = np.random.default_rng(0).integers(alphabet, size=(2, 10_000))
    x, y = ("".join(LETTERS[token] for token in tokens) for tokens in (a, b))
    truth, scan = timed(lambda: parasail.nw_scan_16(x, y, 1, 1, scores).score, rounds=3)
    _, striped = timed(lambda: parasail.nw_striped_16(x, y, 1, 1, scores), rounds=3)
    score, seconds = timed(lambda: align.score(a, b), rounds=9)
    print(
        f"one random pair of {len(a)} tokens: {len(a) ** 2 / seconds / 1e9:.0f} G cells/s, "
        f"{min(scan, striped) / seconds:.1f}x parasail's best"
    )
    return score == truth


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    table = read_table(parser.parse_args().data / "devmap" / "cgo17-amd.csv", need_costs=False)
    numbers = {}
    sequences = [
        [numbers.setdefault(token, len(numbers)) for token in kernel.tokens[:PAPER_TOKENS]]
        for kernel in one_row_a_kernel(table).kernels
    ]
    alphabet = PADDING + "".join(LETTERS[: len(numbers)])
    scores = parasail.matrix_create(alphabet, 1, -1, case_sensitive=True)

    agreed = [compare_one_pair(len(numbers), scores), compare_matrices(sequences, scores)]
    one, two = (
        timed(lambda n=n: align.similarity_matrix(sequences, n), 20, time.perf_counter)[1]
        for n in (1, 2)
    )
    print(f"two threads: {one / two:.2f}x one")
    if not all(agreed):
        sys.exit("the scores differ from nw_scan_16's")


if __name__ == "__main__":
    main()
