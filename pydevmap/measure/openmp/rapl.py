"""Read the processor's energy counters through Linux's powercap files."""

from dataclasses import dataclass
from pathlib import Path

from pydevmap.errors import PydevmapError

POWERCAP = Path("/sys/class/powercap")


@dataclass(frozen=True)
class EnergyMeter:
    """The counter file of each processor package, and the value at which it wraps."""

    ranges: dict[Path, int]

    def read(self) -> list[int]:
        return [int(counter.read_text()) for counter in self.ranges]

    def joules_since(self, start: list[int]) -> float:
        counters = zip(start, self.read(), self.ranges.values(), strict=True)
        return sum((now - before) % (limit + 1) for before, now, limit in counters) / 1e6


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
