"""The aligner against a plain dynamic program, on every instruction set of this processor."""

import math
import random
import subprocess
import sys
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pydevmap import align

each_isa = pytest.mark.parametrize("isa", align.INSTRUCTION_SETS)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)
short = st.lists(st.integers(0, 3), max_size=80)


def textbook_score(a, b):
    row = list(range(0, -len(b) - 1, -1))
    for i, x in enumerate(a, 1):
        above, row = row, [-i]
        for j, y in enumerate(b, 1):
            row.append(max(above[j - 1] + (1 if x == y else -1), above[j] - 1, row[-1] - 1))
    return row[-1]


def plain_score(a, b):
    """The same table, a row at a time in numpy, for sequences too long for Python's loops."""
    a, b = sorted((np.asarray(a), np.asarray(b)), key=len)
    gaps = np.arange(len(b) + 1, dtype=np.int32)
    row = -gaps
    for x in a:
        row[1:] = np.maximum(row[:-1] + 2 * (b == x).astype(np.int32), row[1:]) - 1
        row[0] -= 1
        row = np.maximum.accumulate(row + gaps) - gaps
    return int(row[-1])


def plain_similarity(a, b):
    length = max(len(a), len(b))
    padded = ([*tokens, *[-1] * (length - len(tokens))] for tokens in (a, b))
    return plain_score(*padded) / length if length else 1.0


def draw(rng, length, alphabet):
    return [rng.randrange(alphabet) for _ in range(length)]


def mutate(rng, tokens, alphabet, edits):
    tokens = list(tokens)
    for _ in range(edits):
        start = rng.randrange(len(tokens) + 1)
        tokens[start : start + rng.randrange(9)] = draw(rng, rng.randrange(9), alphabet)
    return tokens


def check_alignment(a, b, expected, isa):
    result = align.alignment(a, b, isa=isa)
    pairs = list(result.pairs())
    assert [i for i, _ in pairs if i is not None] == list(range(len(a)))
    assert [j for _, j in pairs if j is not None] == list(range(len(b)))
    matches = [None not in (i, j) and a[i] == b[j] for i, j in pairs]
    assert matches == [step == "=" for step in result.steps]
    assert result.score == expected


def test_the_example_from_the_literature():
    assert align.score("GATTACA", "GCATGCU") == 0
    assert align.alignment("GATTACA", "GATACCA").score == 4


@seeded
@given(short, short)
def test_short_sequences(a, b):
    expected = textbook_score(a, b)
    assert plain_score(a, b) == expected
    for isa in align.INSTRUCTION_SETS:
        assert align.score(a, b, isa=isa) == expected
        assert align.similarity(a, b, isa=isa) == plain_similarity(a, b)
        check_alignment(a, b, expected, isa)


@pytest.mark.parametrize("alphabet", [2, 20, 5000])
@pytest.mark.parametrize("length", [62, 63, 64, 126, 127, 252, 504, 505, 1008, 4033, 16129])
def test_lengths_at_the_edges_of_words_lanes_and_strips(length, alphabet):
    rng = random.Random(length + alphabet)
    a = draw(rng, length, alphabet)
    for b in (draw(rng, 1, alphabet), draw(rng, 7, alphabet), mutate(rng, a[-500:], alphabet, 9)):
        expected = plain_score(a, b)
        for isa in align.INSTRUCTION_SETS:
            assert align.score(a, b, isa=isa) == align.score(b, a, isa=isa) == expected
            check_alignment(a, b, expected, isa)
            check_alignment(b, a, expected, isa)


def test_very_long_sequences_with_scores_past_16_bits():
    rng = random.Random(0)
    a, b = draw(rng, 70_000, 3000), draw(rng, 900, 3000)
    expected = plain_score(a, b)
    assert expected < -(2**16)
    # Substituting new symbols loses exactly one match each, so this score needs no table.
    changed = [-1 if i % 50 in (0, 49) else token for i, token in enumerate(a)]
    for isa in align.INSTRUCTION_SETS:
        assert align.score(a, b, isa=isa) == expected
        assert align.score(a, changed, isa=isa) == len(a) - 2 * changed.count(-1)


@each_isa
def test_a_carry_runs_through_every_word(isa):
    a, b = [1] + [0] * 20_000 + [2], [3, 1, 2, 2, 4]
    assert align.score(a, b, isa=isa) == plain_score(a, b)


@pytest.mark.parametrize("alphabet", [2, 30, 4000])
def test_the_matrix_equals_explicitly_padded_scores(alphabet):
    rng = random.Random(alphabet)
    parent = draw(rng, 200, alphabet)
    sequences = [mutate(rng, parent[rng.randrange(200) :], alphabet, 3) for _ in range(16)]
    sequences += [[], [], [0], parent, parent, parent[:63], draw(rng, 130, alphabet)]
    expected = np.eye(len(sequences))
    for i, j in zip(*np.triu_indices(len(sequences), 1), strict=True):
        expected[i, j] = expected[j, i] = plain_similarity(sequences[i], sequences[j])
    for isa in align.INSTRUCTION_SETS:
        for threads in (1, 3):
            assert np.array_equal(align.similarity_matrix(sequences, threads, isa=isa), expected)


@pytest.mark.parametrize(("count", "length", "alphabet"), [(130, 300, 9), (11, 5000, 20_000)])
def test_shared_sweeps_agree_with_single_pairs(count, length, alphabet):
    rng = random.Random(count)
    sequences = [draw(rng, rng.randint(length // 2, length), alphabet) for _ in range(count)]
    expected = [[align.similarity(a, b) for b in sequences] for a in sequences]
    assert align.similarity_matrix(sequences, threads=2).tolist() == expected


def test_empty_input():
    assert align.score([], []) == 0
    assert align.score([], [1, 2]) == -2
    assert align.similarity_matrix([]).shape == (0, 0)
    assert align.similarity_matrix([[], [5]]).tolist() == [[1, -1], [-1, 1]]


@pytest.mark.parametrize(
    "convert",
    [
        tuple,
        bytes,
        iter,
        lambda tokens: [f"token{t}" for t in tokens],
        lambda tokens: [t - 2 for t in tokens],
        lambda tokens: [t << 64 for t in tokens],
        lambda tokens: [t << 32 for t in tokens],
        lambda tokens: np.array(tokens, np.uint8),
        lambda tokens: np.array(tokens, ">i4"),
        lambda tokens: np.array(tokens, np.uint64) << np.uint64(62),
        lambda tokens: np.repeat(tokens, 2)[::2],
    ],
)
def test_any_kind_of_token(convert):
    a, b = [0, 1, 2, 3, 3, 1, 0], [1, 2, 0, 3, 1]
    assert align.score(convert(a), convert(b)) == textbook_score(a, b)


def test_arrays_and_lists_share_an_alphabet():
    tokens = [-5, 7, 1 << 40]
    assert align.score(np.array(tokens), tokens) == 3
    assert align.score(list(np.array(tokens)), tokens) == 3


def test_bad_arguments():
    for bad in (5, [[1], [2]], np.zeros((2, 2), int)):
        with pytest.raises(TypeError):
            align.score(bad, [1])
    with pytest.raises(ValueError, match="at least 1"):
        align.similarity_matrix([[1]], threads=0)
    with pytest.raises(ValueError, match="no instruction set 'mmx'"):
        align.score([1], [1], isa="mmx")


def test_self_and_cross_similarity_are_means_over_pairs():
    matrix = align.similarity_matrix(["aaaa", "aaab", "aabb", "cccc"])
    assert align.self_similarity(matrix, [0, 1, 2]) == pytest.approx((0.5 + 0 + 0.5) / 3)
    assert align.self_similarity(matrix) == pytest.approx((1 - 3) / 6)
    assert align.cross_similarity(matrix, [True, False, False, False], [1, 3]) == -0.25
    assert math.isnan(align.self_similarity(matrix, [2]))
    assert math.isnan(align.cross_similarity(matrix, [], [1]))


def test_progress_ends_at_its_total():
    reports = []
    align.similarity_matrix(["ab", "b", "ab", "c"], progress=lambda *pair: reports.append(pair))
    assert reports[-1] == (3, 3)


def test_other_threads_run_meanwhile_and_a_callback_can_stop_the_work():
    """The work would take minutes: it ends only because a Python thread ran during it."""
    sequences = np.random.default_rng(0).integers(50, size=(300, 20_000), dtype=np.int32)
    started, answered = threading.Event(), threading.Event()

    def stop_once_answered(_done, _total):
        if answered.is_set():
            raise InterruptedError
        started.set()

    other = threading.Thread(target=lambda: started.wait() and answered.set())
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # The GIL now changes hands only when it is released.
    try:
        other.start()
        with pytest.raises(InterruptedError):
            align.similarity_matrix(sequences, threads=2, progress=stop_once_answered)
    finally:
        sys.setswitchinterval(interval)
        started.set()
        other.join()


def test_memory_is_linear_even_when_every_token_is_distinct():
    """A table would take 2.5 GB at two bits a cell, and a mask for each symbol 1.2 GB."""
    program = """
import resource, numpy as np
from pydevmap import align
a = np.arange(100_000)
b = np.roll(a, 10)
with open("/proc/self/statm") as statm:
    limit = int(statm.read().split()[0]) * resource.getpagesize() + (64 << 20)
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
print(align.score(a, b), align.alignment(a, b).score, align.similarity_matrix([a, b])[0, 1])
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout.split() == ["99970", "99970", "0.9997"], result.stderr
