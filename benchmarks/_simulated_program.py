"""A program whose calls get their threads from the real policy, on a simulated machine.

Times are in cycles. many_cores.py and tests/machine/test_policy.py share this.
"""

import ctypes
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntFlag
from pathlib import Path

HERE = Path(__file__).resolve().parent
SOURCES = HERE.parent / "csrc"
US = 2600
MS = 1000 * US
FIRST_FORK = 3520  # That of the shipped `cpu` model.
SPIN = 200 * MS  # libomp's default.


class Ability(IntFlag):
    KEEPS_MEMBERS = 1
    IS_GUESS = 2
    CAN_RECRUIT = 4
    IS_POLLED = 8


def build_policy(compiler, folder):
    path = Path(folder) / "policy.so"
    flags = ["-O1", "-shared", "-fPIC", f"-I{SOURCES}"]
    subprocess.run([compiler, *flags, HERE / "simulated_program.c", "-o", path], check=True)
    library = ctypes.CDLL(str(path))
    at, u32, u64, i32 = ctypes.c_void_p, ctypes.c_uint32, ctypes.c_uint64, ctypes.c_int32
    for name, parameters in {
        "program_bytes": [],
        "history_bytes": [],
        "set_limits": [at, u32, u32, u64],
        "known_fork": [at, u32],
        "known_wake": [at],
        "is_surveyed": [at],
        "begin": [at, at, u64, u64, u64, u32, u32, u32, i32, u64],
        "watched_for": [at],
        "ask_again": [at, u64, i32, u64],
        "end": [at, u64, u64, u32, u64],
    }.items():
        function = getattr(library, name)
        function.argtypes, function.restype = parameters, u64
    return library


@dataclass
class Machine:
    cores: int
    #: The price of a fork of that many threads, and what it adds if they are asleep.
    fork: Callable[[int], float] = lambda threads: FIRST_FORK * (6 + threads) / 8
    wake: float = 40 * US
    #: What a fork adds if its team differs from the one before, in forks of the larger.
    change: float = 1
    #: The cores that other processes use at a given time, and whether /proc shows them.
    busy: Callable[[int], int] = lambda now: 0
    shows_tasks: bool = True


@dataclass(eq=False)
class Region:
    #: The true time on one thread, and what the compiler's formula says, if that differs.
    alone: float
    formula: float | None = None
    abilities: Ability = Ability.CAN_RECRUIT
    items: int = 1 << 20
    barriers: int = 0
    pinned: int = 0
    #: The time of the busiest of that many threads, if they do not share the work equally.
    longest: Callable[[int], float] | None = None


class Program:
    def __init__(self, policy, machine, team=None):
        self.policy, self.machine, self.team = policy, machine, team or machine.cores
        self.state = ctypes.create_string_buffer(policy.program_bytes())
        self.histories = {}
        self.now = 1000 * MS
        self.workers, self.sleeps_at = 0, 0
        self.allow(machine.cores)

    def allow(self, cores):
        self.allowed = cores
        self.policy.set_limits(self.state, FIRST_FORK, cores, SPIN)

    def _free(self):
        return max(self.machine.cores - self.machine.busy(self.now), 0)

    def _spare(self):
        return self._free() if self.machine.shows_tasks else -1

    def call(self, region, stall=0, late=0):
        """Run one call, and return the threads on which it ended.

        One thread loses `stall` cycles in its part of the work, and the fork takes `late` more.
        """
        if region not in self.histories:
            self.histories[region] = ctypes.create_string_buffer(self.policy.history_bytes())
        work = round(region.formula or region.alone), region.items, region.barriers
        team = self.team, region.pinned, region.abilities
        start = self.now
        threads = self.policy.begin(
            self.state, self.histories[region], *work, *team, self._spare(), start
        )
        if threads == 1:
            threads = self._run_alone(region, round(region.alone + stall))
        if threads == 1:
            self.policy.end(self.state, 0, 0, 0, self.now)
        elif self.now > start:
            done = self.now - start
            self._fork(region, threads, 1 - done / (region.alone + stall), done, 0, late)
        else:
            self._fork(region, threads, 1, 0, stall, late)
        return threads

    def _run_alone(self, region, length):
        start, wait = self.now, self.policy.watched_for(self.state)
        can_ask = region.barriers or Ability.IS_POLLED in region.abilities
        while wait and can_ask and self.now + wait < start + length:
            self.now += wait
            passed = region.barriers * (self.now - start) // length
            threads = self.policy.ask_again(self.state, passed, self._spare(), self.now)
            if threads > 1:
                return threads
            wait = min(self.now - start, 20 * MS)
        self.now = start + length
        return 1

    def _fork(self, region, threads, left, done, stall, late):
        machine = self.machine
        share = left * (region.longest(threads) if region.longest else region.alone / threads)
        price = machine.fork(threads) * (1 + left * region.barriers / 2) + late
        if self.workers and self.now > self.sleeps_at:
            price += machine.wake
        elif self.workers and self.workers != threads:
            price += machine.change * machine.fork(max(threads, self.workers))
        # Threads beyond the quota take turns. Beside another process, each barrier waits for a
        # thread that has lost its core.
        turns = max(threads / self.allowed, 1)
        crowded = max(min(threads, self.allowed) - self._free(), 0)
        if crowded:
            share, price = 2 * share, price + MS * (1 + left * region.barriers)
        self.now += round(share * turns + stall + price)
        seen = round(share + stall), round(done + share * threads + stall), 128 * crowded
        is_parked = self.policy.end(self.state, *seen, self.now)
        self.workers, self.sleeps_at = threads, 0 if is_parked else self.now + SPIN
