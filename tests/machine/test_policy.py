"""How many threads a call gets, on a simulated clock and under simulated load."""

import random
import runpy
import subprocess
from itertools import pairwise
from pathlib import Path

import pytest

from pydevmap.toolchain.compiler import find_clang

HERE = Path(__file__).resolve().parent
BENCHMARKS = HERE.parents[1] / "benchmarks"
SIMULATION = runpy.run_path(str(BENCHMARKS / "_simulated_program.py"))
Ability, Machine, Program, Region, FIRST_FORK, MS, US, SOURCES = (
    SIMULATION[name]
    for name in ("Ability", "Machine", "Program", "Region", "FIRST_FORK", "MS", "US", "SOURCES")
)
GUESS = Ability.CAN_RECRUIT | Ability.IS_GUESS
POLLED = GUESS | Ability.IS_POLLED
each_size = pytest.mark.parametrize("cores", [2, 12, 96])


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    return SIMULATION["build_policy"](find_clang(), tmp_path_factory.mktemp("policy"))


@pytest.fixture
def start(policy):
    return lambda cores, team=None, **machine: Program(policy, Machine(cores, **machine), team)


def calls(program, region, count):
    return [program.call(region) for _ in range(count)]


def calls_for(program, region, cycles):
    end, threads = program.now + cycles, []
    while program.now < end:
        threads.append(program.call(region))
    return threads


def mean_time(program, region, count):
    before = program.now
    calls(program, region, count)
    return (program.now - before) / count


def best_time(machine, alone):
    return min(alone, *(alone / k + machine.fork(k) for k in range(2, machine.cores + 1)))


def forks(times):
    return lambda threads: times * FIRST_FORK * (6 + threads) / 8


@each_size
@pytest.mark.parametrize("abilities", [Ability(0), Ability.CAN_RECRUIT, POLLED])
def test_tiny_calls_never_get_threads(start, cores, abilities):
    program = start(cores)
    for alone in (10, 500, FIRST_FORK):
        assert set(calls(program, Region(alone, abilities=abilities), 300)) == {1}


@each_size
@pytest.mark.parametrize("abilities", [Ability(0), Ability.CAN_RECRUIT, GUESS, POLLED])
def test_long_calls_get_all_threads(start, cores, abilities):
    assert set(calls(start(cores), Region(20 * MS, abilities=abilities), 300)) == {cores}


def test_one_item_needs_one_thread(start):
    assert start(8).call(Region(20 * MS, items=1)) == 1


def test_the_count_grows_with_the_work(start):
    counts = [start(96).call(Region(US << power)) for power in range(14)]
    assert counts == sorted(counts)
    assert {1, 4, 16, 96} <= set(counts)


def test_barriers_make_a_team_dearer(start):
    assert start(8).call(Region(100 * US)) == 8
    assert start(8).call(Region(100 * US, barriers=1000)) == 1


def test_calls_of_many_sizes_in_one_region_each_get_their_own_count(start):
    program, region = start(8), Region(0)
    for alone, threads in [(US, 1), (MS, 8)] * 100:
        region.alone = alone
        assert program.call(region) == threads


@pytest.mark.parametrize("lengths", [(30, 3000), (20, 60, 200), (1, 100, 400)])
def test_the_team_keeps_its_size_when_regions_alternate(start, lengths):
    program, regions = start(96), [Region(length * US) for length in lengths]
    teams = [k for _ in range(1000) for each in regions if (k := program.call(each)) > 1]
    assert sum(a != b for a, b in pairwise(teams)) <= 4


def test_the_team_changes_its_size_once_that_pays(start):
    program = start(96)
    assert calls(program, Region(20 * MS), 10)[-1] == 96
    assert calls(program, Region(40 * US), 100)[-1] == 16
    assert program.call(Region(20 * MS)) == 96


@each_size
@pytest.mark.parametrize("times", [0.1, 10])
def test_the_programs_own_forks_correct_their_price(start, cores, times):
    program = start(cores, fork=forks(times))
    calls(program, Region(20 * MS), 12)
    known = program.policy.known_fork(program.state, cores)
    assert known == pytest.approx(program.machine.fork(cores), rel=0.5)


@each_size
@pytest.mark.parametrize("times", [0.1, 1, 10])
@pytest.mark.parametrize("length", [4, 10, 50, 500])
def test_calls_come_near_the_best_time_whatever_a_fork_takes(start, cores, times, length):
    program = start(cores, fork=forks(times))
    best = best_time(program.machine, length * US)
    assert best / mean_time(program, Region(length * US), 2000) > 0.8


def test_one_dear_team_does_not_spoil_smaller_ones(start):
    program = start(192, fork=lambda threads: 6 * MS if threads > 128 else forks(1)(threads))
    assert calls(program, Region(20 * MS), 30)[-1] == 128
    assert mean_time(program, Region(20 * MS), 5000) < 1.1 * best_time(program.machine, 20 * MS)


@each_size
def test_a_spell_of_dear_forks_is_forgotten_within_a_second(start, cores):
    program, region = start(cores, fork=forks(1000)), Region(200 * US)
    assert calls(program, region, 100)[-1] == 1
    program.machine.fork = forks(1)
    calls_for(program, region, 1000 * MS)
    assert mean_time(program, region, 100) < 1.3 * best_time(program.machine, region.alone)


def test_a_team_that_is_slower_than_its_price_is_given_up(start):
    program, region = start(2), Region(10 * US, longest=lambda threads: 15 * US)
    assert mean_time(program, region, 5000) < 11 * US


def test_sleeping_workers_are_not_woken_for_rare_short_calls(start):
    program, short = start(8), Region(20 * US)
    assert calls(program, short, 10)[-1] > 1
    for _ in range(50):
        program.now += 300 * MS
        assert program.call(short) == 1
    assert program.call(Region(MS)) == 8


def test_sleeping_workers_are_woken_for_a_run_of_short_calls(start):
    program, short = start(8), Region(20 * US)
    calls(program, short, 10)
    program.now += 300 * MS
    threads = calls(program, short, 20)
    assert threads[0] == 1
    assert min(threads[5:]) > 1


def test_the_price_of_waking_is_corrected(start):
    program = start(8, wake=700 * US)
    for _ in range(30):
        program.now += 300 * MS
        program.call(Region(20 * MS))
    assert program.policy.known_wake(program.state) == pytest.approx(700 * US, rel=0.1)
    program.now += 300 * MS
    assert program.call(Region(300 * US)) == 1


@each_size
@pytest.mark.parametrize("abilities", [Ability.CAN_RECRUIT, GUESS, POLLED])
@pytest.mark.parametrize("error", [1 / 1000, 1000])
@pytest.mark.parametrize("length", [1, 100, 5000])
def test_a_formula_that_is_far_off_is_corrected(start, cores, abilities, error, length):
    program = start(cores)
    region = Region(length * US, formula=length * US * error, abilities=abilities)
    calls(program, region, 10)
    assert best_time(program.machine, region.alone) / mean_time(program, region, 1000) > 0.8


@each_size
@pytest.mark.parametrize("abilities", [GUESS, POLLED])
@pytest.mark.parametrize("formula", [10, 20 * US])
def test_a_first_call_that_proves_long_ends_on_all_threads(start, cores, abilities, formula):
    program = start(cores)
    assert mean_time(program, Region(1000 * MS, formula, abilities), 1) < 1001 * MS / cores + MS


@each_size
def test_a_call_that_was_short_until_now_recruits_all_threads(start, cores):
    program, region = start(cores), Region(US, formula=US, abilities=POLLED)
    calls(program, Region(MS), 5)
    assert set(calls(program, region, 50)) == {1}
    region.alone = 1000 * MS
    assert program.call(region) == cores


def test_a_trial_that_recruits_is_not_repeated_for_ever(start):
    program, region = start(2), Region(25 * US, abilities=POLLED)
    assert best_time(program.machine, region.alone) / mean_time(program, region, 1000) > 0.95


def test_the_quota_is_never_exceeded(start):
    draw = random.Random(1)
    program = start(64, busy=lambda now: now // (50 * MS) % 3 * 30)
    kinds = [Ability(0), Ability.CAN_RECRUIT, GUESS, POLLED]
    regions = [
        Region(US << draw.randrange(14), US << draw.randrange(14), kind, pinned=pinned)
        for kind in kinds * 3
        for pinned in (0, 0, 48)
    ]
    for _ in range(100):
        program.allow(draw.choice([1, 2, 3, 7, 64]))
        threads = [program.call(draw.choice(regions)) for _ in range(40)]
        assert max(threads) <= program.allowed


@pytest.mark.parametrize("shows_tasks", [True, False])
@pytest.mark.parametrize(("cores", "busy"), [(2, 1), (8, 3), (8, 8), (96, 40)])
@pytest.mark.parametrize("spell", [1300, 2000, 2700])
def test_load_lowers_the_count_until_it_ends(start, cores, busy, shows_tasks, spell):
    program, region = start(cores, shows_tasks=shows_tasks), Region(cores * 200 * US)
    assert set(calls(program, region, 100)) == {cores}
    program.machine.busy = lambda now: busy
    calls_for(program, region, 300 * MS)
    threads = calls_for(program, region, spell * MS)
    assert sum(k <= max(cores - busy, 1) for k in threads) > 0.9 * len(threads)
    program.machine.busy = lambda now: 0
    calls_for(program, region, 1000 * MS)
    assert set(calls(program, region, 100)) == {cores}


def test_load_that_is_there_from_the_start_is_seen_before_any_fork(start):
    program = start(2, busy=lambda now: 1)
    assert set(calls_for(program, Region(50 * US), 500 * MS)) == {1}


@pytest.mark.parametrize("cores", [2, 8])
@pytest.mark.parametrize("barriers", [0, 100_000])
@pytest.mark.parametrize("formula", [None, 100 * US])
def test_passing_load_never_traps_a_long_call(start, cores, barriers, formula):
    program = start(cores)
    calls(program, Region(MS), 10)
    end = program.now + 200 * MS
    program.machine.busy = lambda now: now < end
    assert calls_for(program, Region(100 * US), 190 * MS)[-1] < cores
    long = Region(60_000 * MS, formula, POLLED if formula else Ability.CAN_RECRUIT)
    long.barriers = barriers
    assert program.call(long) == cores


@each_size
@pytest.mark.parametrize("abilities", [Ability.CAN_RECRUIT, GUESS, POLLED])
@pytest.mark.parametrize("length", [1, 20, 2000])
@pytest.mark.parametrize("where", ["stall", "late"])
def test_one_disturbed_call_does_not_upset_a_region(start, cores, abilities, length, where):
    def time_after(position, lost):
        program, region = start(cores), Region(length * US, abilities=abilities)
        calls(program, region, position)
        program.call(region, **{where: lost})
        calls(program, region, 8)
        return mean_time(program, region, 400)

    for position in (0, 1, 2, 3, 32, 50):
        assert time_after(position, 10 * MS) < 1.15 * time_after(position, 0), position


def test_extreme_inputs_overflow_nothing(tmp_path):
    checks = "undefined,unsigned-integer-overflow,implicit-integer-truncation"
    flags = [f"-fsanitize={checks}", "-fsanitize-trap=all", f"-I{SOURCES}"]
    program = tmp_path / "extremes"
    subprocess.run([find_clang(), *flags, HERE / "policy_extremes.c", "-o", program], check=True)
    subprocess.run([program], check=True)


@pytest.mark.parametrize("language", ["c", "c++"])
def test_the_policy_needs_no_floating_point_in_either_language(language):
    command = [find_clang(), "-x", language, f"-I{SOURCES}", "-Wall", "-Wextra", "-Werror"]
    command += ["-femit-all-decls", "-S", "-emit-llvm", "-o", "-", "-"]
    code = subprocess.check_output(command, input='#include "machine/cpu/policy.h"', text=True)
    assert "choose" in code
    assert not {"float", "double"} & set(code.split())
