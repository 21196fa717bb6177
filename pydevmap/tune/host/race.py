"""Time variants of whole runs in turn, until it is clear which is faster."""

import math
import random
import time
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from pydevmap.data.row_kernels import Progress

Name = TypeVar("Name", bound=Hashable)
Variant = Callable[[], Sequence[float] | None]
"""Runs each command once and returns their seconds; or None if a run went wrong."""

LEAST_ROUNDS = 7
FEWEST_FOR_AN_INTERVAL = 6

_MOST_ROUNDS_FACTOR = 6
_BUDGET_SECONDS = 15
_BUDGET_SECONDS_IF_VAGUE = 60
_WIDEST_INTERVAL = 1.4
_PRECISE = math.log(1.015)
_ROUNDS_TO_DROP = 4


@dataclass(frozen=True)
class Speedup:
    """A ratio of run times, and its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.2f}x ({self.low:.2f} to {self.high:.2f})"

    @property
    def is_vague(self) -> bool:
        """It shows neither a gain or loss nor that there is little of either."""
        return self.low <= 1 <= self.high and self.high / self.low > _WIDEST_INTERVAL

    @property
    def is_settled(self) -> bool:
        """More rounds would not change what anyone concludes."""
        error = math.log(self.high / self.low) / 2
        return error < max(_PRECISE, abs(math.log(self.value)) / 4)


def paired_speedup(before: Sequence[float], after: Sequence[float]) -> Speedup:
    """The Hodges-Lehmann estimate over paired rounds, which a few disturbed ones do not move."""
    rounds = min(len(before), len(after))
    logs = np.log(np.divide(before[:rounds], after[:rounds]))
    means = np.sort(np.add.outer(logs, logs)[np.triu_indices(rounds)]) / 2
    deviation = math.sqrt(len(means) * (2 * rounds + 1) / 12)
    cut = max(int(len(means) / 2 - 1.96 * deviation - 0.5), 0)
    return Speedup(*np.exp([np.median(means), means[cut], means[-1 - cut]]).tolist())


class Race(Generic[Name]):
    """Interleaved rounds of some variants.

    Attributes:
        seconds: for each variant that ran well, each round's time of each command.
        running: the variants that have neither failed nor fallen clearly behind.
    """

    def __init__(self, variants: Mapping[Name, Variant], least_rounds: int = LEAST_ROUNDS) -> None:
        self._variants, self._least = variants, least_rounds
        self.seconds: dict[Name, list[Sequence[float]]] = {name: [] for name in variants}
        self.running = list(variants)

    def _times(self, name: Name, command: int | None = None) -> list[float]:
        """Several commands count alike, however long each takes."""
        logs = np.log(self.seconds[name])
        times: list[float] = np.exp(
            logs.mean(axis=1) if command is None else logs[:, command]
        ).tolist()
        return times

    def median_seconds(self, name: Name, command: int | None = None) -> float:
        return float(np.median(self._times(name, command)))

    def speedup(self, name: Name, over: Name, command: int | None = None) -> Speedup:
        return paired_speedup(self._times(over, command), self._times(name, command))

    def fastest(self, names: Sequence[Name]) -> Name:
        return max(names, key=lambda name: self.speedup(name, names[0]).value)

    def _round(self, number: int, progress: Progress) -> None:
        # A run warms the machine for the next, so the order changes as well as the start.
        order = random.Random(number).sample(self.running, len(self.running))
        for position, name in enumerate(order):
            if progress:
                progress(number * len(order) + position, max(self._least, number + 1) * len(order))
            if (seconds := self._variants[name]()) is None:
                self.running.remove(name)
                del self.seconds[name]
            else:
                self.seconds[name].append(seconds)

    def run(
        self,
        progress: Progress = None,
        pair: tuple[Name, Name] | None = None,
        kept: Collection[Name] = (),
    ) -> None:
        """Run until the fastest is known or, given a `pair`, until the ratio of those two is.

        The pair, and those `kept`, run in every round however far behind they are.
        """
        start = time.monotonic()
        for number in range(self._least * _MOST_ROUNDS_FACTOR):
            self._round(number, progress)
            if not self.running or not set(pair or ()) <= set(self.running):
                return
            leader = self.fastest(self.running)
            if number + 1 >= _ROUNDS_TO_DROP:
                # With few rounds the interval is the range, which chance can put to one side.
                behind = 0.99 if number + 1 >= LEAST_ROUNDS else 0.8
                self.running = [
                    name
                    for name in self.running
                    if name in (*(pair or ()), *kept) or self.speedup(name, leader).high >= behind
                ]
            pairs = [pair] if pair else [(name, leader) for name in self.running]
            is_settled = all(self.speedup(*each).is_settled for each in pairs)
            is_vague = pair and self.speedup(*pair).is_vague
            budget = _BUDGET_SECONDS_IF_VAGUE if is_vague else _BUDGET_SECONDS
            is_late = time.monotonic() - start > budget
            is_enough = number + 1 >= self._least and (is_settled or is_late)
            if is_enough or len(self.running) == 1:
                return
