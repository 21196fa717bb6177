import os

import numpy as np
import pytest

from pydevmap import Kernel, read_table
from pydevmap.data.row_kernels import pack_kernel
from pydevmap.data.table_writer import write_table
from pydevmap.decisions.pins import measured_pins
from pydevmap.measure.machine import default_thread_counts, others_cpu_seconds
from pydevmap.measure.timings import interleaved, spread, too_noisy


def test_the_spread_is_about_a_95_percent_interval():
    samples = np.exp(np.random.default_rng(0).normal(0, 0.1, (1000, 10)))
    hits = [abs(np.log(np.median(row))) <= np.log1p(spread(row)) for row in samples]
    assert 0.88 < np.mean(hits) < 0.98


@pytest.mark.parametrize(
    ("second", "noisy"),
    [
        ([1.0, 1.01, 0.99, 1.0, 1.02], False),  # A tie.
        ([1.2, 1.21, 1.19, 1.2, 90.0], False),  # One disturbed run.
        ([20, 40, 30, 15, 60], False),  # Unsteady, but far behind.
        ([0.7, 1.6, 1.1, 0.8, 1.5], True),
        ([5.0], True),
    ],
)
def test_only_noise_that_could_change_the_choice_is_marked(second, noisy):
    assert too_noisy({1: [1.0, 1.01, 0.99, 1.0, 1.0], 2: second}) is noisy


def test_each_choice_leads_a_round_in_turn():
    assert ["".join(interleaved("abc", turn)) for turn in range(4)] == ["abc", "bca", "cab", "abc"]


def test_default_thread_counts():
    counts = [default_thread_counts(cores) for cores in (1, 4, 24)]
    assert counts == [[1, 2], [1, 2, 3, 4], [1, 2, 4, 8, 16, 24]]


def test_the_load_of_others_leaves_out_idle_time_our_own_and_other_cores(tmp_path, monkeypatch):
    second = os.sysconf("SC_CLK_TCK")
    line = f"{3 * second} {2 * second} {second} 9999 9 9\n"
    (tmp_path / "stat").write_text(f"cpu {line}cpu0 {line}cpu1 {line}cpu2 {line}")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 2})
    monkeypatch.setattr(os, "times", lambda: (1, 1, 2, 1, 500))
    assert others_cpu_seconds(tmp_path / "stat") == 7


@pytest.fixture
def pin(tmp_path):
    def pin(columns, rows, kind="threads", sizes=None):
        kernel = Kernel("a.c:f#0", kind, "f", "a.c", None, "00", [], {"op": 1}, sizes or {}, [])
        cells = {"file": "a.c", "reading": pack_kernel(kernel)}
        names = columns.split()
        write_table(tmp_path / "t.csv", [cells | dict(zip(names, r, strict=False)) for r in rows])
        pins, _ = measured_pins(read_table(tmp_path / "t.csv"))
        return pins[0] if pins else None

    return pin


THREADS = "iterations runtime_1 runtime_4 runtime_8 noisy"


def test_a_rule_picks_the_best_count_at_each_measured_size(pin):
    def costs(n):
        return [n / threads + 100 * threads for threads in (1, 4, 8)]

    sizes = [10, 100, 1000, 2000, 10_000, 100_000]
    decision = pin(THREADS, [(n, *costs(n)) for n in reversed(sizes)])
    assert [decision.at(iterations=n) for n in sizes] == [(t, None) for t in (1, 1, 4, 4, 8, 8)]
    bounds = [step["max_iterations"] for step in decision.rule[:-1]]
    assert bounds == pytest.approx([400, 3200], rel=0.15)


def test_ties_add_no_steps(pin):
    decision = pin(THREADS, [(10, 1, 1.02, 1.01), (100, 3, 1, 1.02), (1000, 8, 2, 1)])
    assert (decision.decision, decision.rule) == (8, None)


def test_few_threads_are_not_forced_on_sizes_that_were_not_measured(pin):
    decision = pin(THREADS, [(100, 1, 2, 3)])
    assert decision.at(iterations=200) == (1, None)
    assert decision.at(iterations=201)[1]
    assert pin(THREADS, [(100, 1, 2, 3)], sizes={"iterations": 100}).decision == 1


def test_noisy_sizes_abstain_until_they_are_measured_again(pin):
    rows = [(10, 1, 2, 3), (1000, 1, 2, 3, "yes"), (10**6, 3, 2, 1)]
    assert "noisy" in pin(THREADS, rows).at(iterations=1000)[1]
    assert pin(THREADS, [*rows, (1000, 1.5, 1.2, 1.5)]).at(iterations=1000) == (4, None)
    assert pin(THREADS, rows[1:2]) is None


def test_a_device_rule_covers_both_sizes(pin):
    rows = [(100, 1, 1, 2), (10**6, 1, 1, 2), (100, 256, 1, 2), (10**6, 256, 2, 1)]
    decision = pin("transfer wgsize runtime_cpu runtime_gpu", rows, "device")
    answers = [decision.at(transfer=row[0], wgsize=row[1])[0] for row in rows]
    assert answers == ["cpu", "cpu", "cpu", "gpu"]
