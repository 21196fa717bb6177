import math
import os
from dataclasses import replace

import numpy as np
import pytest

from pydevmap import Kernel, read_table
from pydevmap.data.reading_cell import pack_kernel
from pydevmap.data.table_writer import write_table
from pydevmap.decisions.consent import Consent
from pydevmap.decisions.decision import Step
from pydevmap.decisions.pins import judge_table
from pydevmap.measure.machine import (
    cpu_quota,
    default_thread_counts,
    others_cpu_seconds,
    physical_cores,
)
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
    assert default_thread_counts(24, physical=12) == [1, 2, 4, 8, 12, 16, 24]
    assert default_thread_counts(10, physical=48) == [1, 2, 4, 8, 10]


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")


def test_hardware_threads_of_one_core_count_once(tmp_path, monkeypatch):
    siblings = {f"cpu{n}/topology/thread_siblings_list": f"{n % 4},{n % 4 + 4}" for n in range(8)}
    write_files(tmp_path, siblings)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2, 4, 5})
    assert physical_cores(tmp_path) == 3


@pytest.mark.parametrize(
    ("groups", "files", "quota"),
    [
        ("0::/a/b", {"a/cpu.max": "250000 100000", "a/b/cpu.max": "max 100000"}, 2.5),
        ("0::/", {"cpu.max": "max 100000"}, math.inf),
        ("3:cpu,x:/docker/1", {"cpu,x/cpu.cfs_quota_us": 400, "cpu,x/cpu.cfs_period_us": 100}, 4),
        ("3:x,cpu:/job", {"cpu,x/job/cpu.cfs_quota_us": 2, "cpu,x/job/cpu.cfs_period_us": 1}, 2),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100}, math.inf),
    ],
)
def test_the_tightest_control_group_sets_the_quota(tmp_path, groups, files, quota):
    write_files(tmp_path, {"proc/self/cgroup": groups})
    write_files(tmp_path / "sys/fs/cgroup", files)
    assert cpu_quota(tmp_path) == quota


def test_the_load_of_others_leaves_out_idle_time_our_own_and_other_cores(tmp_path, monkeypatch):
    second = os.sysconf("SC_CLK_TCK")
    line = f"{3 * second} {2 * second} {second} 9999 9 9\n"
    (tmp_path / "stat").write_text(f"cpu {line}cpu0 {line}cpu1 {line}cpu2 {line}")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 2})
    monkeypatch.setattr(os, "times", lambda: (1, 1, 2, 1, 500))
    assert others_cpu_seconds(tmp_path / "stat") == 7


@pytest.fixture
def pin(tmp_path):
    def pin(columns, rows, kind="threads", sizes=None, consent=None, **fields):
        kernel = Kernel("a.c:f#0", kind, "f", "a.c", None, "00", [], {"op": 1}, sizes or {}, [])
        kernel = replace(kernel, **fields)
        cells = {"file": "a.c", "reading": pack_kernel(kernel)}
        names = columns.split()
        write_table(tmp_path / "t.csv", [cells | dict(zip(names, r, strict=False)) for r in rows])
        pins, *_ = judge_table(read_table(tmp_path / "t.csv"), consent or Consent())
        return pins[0] if pins else None

    return pin


THREADS = "iterations runtime_1 runtime_4 runtime_8 noisy"


def test_a_rule_picks_the_best_count_at_each_measured_size(pin):
    def costs(n):
        return [n / threads + 100 * threads for threads in (1, 4, 8)]

    sizes = [10, 100, 1000, 2000, 10_000, 100_000]
    decision = pin(THREADS, [(n, *costs(n)) for n in reversed(sizes)])
    assert [decision.at(iterations=n) for n in sizes] == [
        (t, None) for t in (1, 1, 4, 4, "all", "all")
    ]
    bounds = [step["max_iterations"] for step in decision.rule[:-1]]
    assert bounds == pytest.approx([400, 3200, 100_000], rel=0.15)


def test_ties_add_no_steps(pin):
    decision = pin(THREADS, [(10, 1, 1.02, 1.01), (100, 3, 1, 1.02), (1000, 8, 2, 1)])
    assert [step.choice for step in decision.steps if not step.abstained] == ["all"]


def test_a_team_is_pinned_only_between_the_measured_sizes(pin):
    decision = pin(THREADS, [(1000, 3, 1, 2), (10**6, 3, 2, 1)])
    assert [decision.at(iterations=n) for n in (1000, 10**6)] == [(4, None), ("all", None)]
    assert "smaller" in decision.at(iterations=800)[1]
    assert "larger" in decision.at(iterations=10**6 + 1)[1]


@pytest.mark.parametrize("odd", [(1, 2, 3, "yes"), (3, 2, 1, "yes"), (1.2, 1.1, 1)])
def test_odd_sizes_among_serial_ones_add_no_steps(pin, odd):
    rows = [(2**n, *(odd if n % 2 else (1, 2, 3))) for n in range(11)]
    serial, beyond = pin(THREADS, rows).steps
    assert (serial, bool(beyond.abstained)) == (Step({"iterations": 1024}, 1), True)


def test_a_region_whose_work_is_unknown_or_guessed_gets_no_pin(pin):
    assert pin("runtime_1 runtime_2", [(1, 2)]) is None
    guess = {"formula": "b0", "bounds": ["n"], "exact": False, "follows_iterations": True}
    assert pin(THREADS, [(100, 1, 2, 3)], demand=guess) is None


def test_few_threads_are_not_forced_on_sizes_that_were_not_measured(pin):
    decision = pin(THREADS, [(100, 1, 2, 3)])
    assert decision.at(iterations=100) == (1, None)
    assert decision.at(iterations=101)[1]
    assert pin(THREADS, [(100, 1, 2, 3)], sizes={"iterations": 100}).decision == 1


def test_noisy_sizes_abstain_until_they_are_measured_again(pin):
    rows = [(10, 1, 2, 3), (1000, 1, 2, 3, "yes"), (10**6, 3, 2, 1)]
    assert pin(THREADS, rows[:2]).at(iterations=1000)[1]
    assert pin(THREADS, [*rows, (1000, 1.5, 1.2, 1.5)]).at(iterations=1000) == (4, None)
    assert pin(THREADS, rows[1:2]) is None


def test_a_device_rule_covers_both_sizes(pin):
    rows = [(100, 1, 1, 2), (10**6, 1, 1, 2), (100, 256, 1, 2), (10**6, 256, 2, 1)]
    decision = pin("transfer wgsize runtime_cpu runtime_gpu", rows, "device")
    answers = [decision.at(transfer=row[0], wgsize=row[1])[0] for row in rows]
    assert answers == ["cpu", "cpu", "cpu", "gpu"]


def test_a_rule_reaches_the_largest_call_of_a_row_and_no_further(pin):
    decision = pin("iterations max_iterations runtime_1 runtime_2", [(100, 103, 1, 2)])
    assert [decision.at(iterations=n)[0] for n in (1, 103, 104)] == [1, 1, "all"]


@pytest.mark.parametrize(
    ("rows", "choice"),
    [
        ([(10, 40e-3, 20e-3), (50_000, 1e-7, 2e-5)], "all"),  # Short calls must not halve a long.
        ([(1, 1.1e-3, 1e-3), (10_000, 1e-6, 2e-6)], 1),
        ([(1, 1e-6, 9e-6), (1, 1e-6, 9e-6), (1, 1.1e-3, 1e-3)], "all"),
    ],
)
def test_rows_of_one_size_are_weighed_by_the_time_at_stake(pin, rows, choice):
    assert (
        pin(
            "iterations calls runtime_1 runtime_2",
            [(8, *row) for row in rows],
            sizes={"iterations": 8},
        ).decision
        == choice
    )


@pytest.mark.parametrize(("change", "choice"), [(0.1, 4), (0.6, "all"), ("inf", "all")])
def test_a_middle_count_must_pay_for_changing_the_team(pin, change, choice):
    decision = pin("iterations runtime_1 runtime_4 runtime_8 change_4", [(8, 4, 1, 1.5, change)])
    assert decision.at(iterations=8) == (choice, None)


@pytest.mark.parametrize(("follows", "size"), [(True, "iterations"), (False, "demand")])
def test_rules_go_by_demand_unless_that_follows_the_iterations(pin, follows, size):
    demand = {"formula": "b0", "bounds": ["n"], "exact": True, "follows_iterations": follows}
    rows = [(16, 1000, 1, 2), (32, 10**7, 2, 1)]
    first, last, _ = pin("iterations demand runtime_1 runtime_2", rows, demand=demand).steps
    assert (list(first.bounds), first.choice, last.choice) == ([size], 1, "all")


def test_a_pin_takes_no_more_trust_than_it_is_given(pin):
    def forced(needs, consent=None, blocked=""):
        made = pin(
            "iterations runtime_1 runtime_2 blocked",
            [(8, 1, 2, blocked)],
            needs=needs,
            consent=consent,
        )
        return made and made.force

    assert [forced(needs) for needs in (None, "pin", "force")] == [False, False, None]
    assert [forced(needs, Consent(["a.c:*"])) for needs in (None, "force")] == [True, True]
    assert forced("force", Consent(["b.c:*"])) is None
    assert forced("pin", blocked="with fewer threads, the output differs") is None
