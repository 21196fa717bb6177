"""Read the processor's energy counters through Linux's powercap files."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pydevmap.errors import PydevmapError

POWERCAP = Path("/sys/class/powercap")

_MOST_WATTS = 2000
_SHORTEST_PAUSE_SECONDS = 0.01


@dataclass(frozen=True)
class EnergyMeter:
    """The counter file of each processor package, and the value at which it wraps."""

    ranges: dict[Path, int]

    def read(self) -> list[int]:
        return [int(counter.read_text()) for counter in self.ranges]

    @contextmanager
    def counting(self) -> Iterator[Callable[[], float]]:
        """Yield a function that gives the joules used so far, however often the counters wrap."""
        pause = max(min(self.ranges.values()) / 1e6 / _MOST_WATTS, _SHORTEST_PAUSE_SECONDS)
        last, total = self.read(), 0.0
        lock, done = threading.Lock(), threading.Event()

        def joules() -> float:
            nonlocal last, total
            with lock:
                now = self.read()
                counters = zip(last, now, self.ranges.values(), strict=True)
                total += sum((new - old) % (limit + 1) for old, new, limit in counters) / 1e6
                last = now
                return total

        def keep_reading() -> None:
            while not done.wait(pause):
                with suppress(OSError, ValueError):
                    joules()

        threading.Thread(target=keep_reading, daemon=True).start()
        try:
            yield joules
        finally:
            done.set()


def find_energy_meter(powercap: Path = POWERCAP) -> EnergyMeter:
    """Raises PydevmapError, with the reason, where energy cannot be measured."""
    try:
        # AMD's counters go by Intel's name too. Other zones overlap the packages.
        meter = EnergyMeter(
            {
                name.with_name("energy_uj"): int(name.with_name("max_energy_range_uj").read_text())
                for name in sorted(powercap.glob("intel-rapl:*/name"))
                if name.read_text().startswith("package")
            }
        )
        meter.read()
    except PermissionError as error:
        raise PydevmapError(f"{error.filename}: RAPL energy needs read permission") from error
    except (OSError, ValueError) as error:
        raise PydevmapError(f"{powercap}: cannot read RAPL energy: {error}") from error
    if not meter.ranges:
        raise PydevmapError(f"{powercap}: this machine exposes no RAPL energy counters")
    return meter
