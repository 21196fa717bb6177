"""Describe this machine's processor."""

import os
import platform
import re
from pathlib import Path

_EVERY_COUNT_UP_TO = 8
_USUAL_CACHE_BYTES = 32 << 20


def usable_cores() -> int:
    return len(os.sched_getaffinity(0))


def default_thread_counts(cores: int) -> list[int]:
    """Return every count on a small machine; on a large one, powers of two and all cores."""
    if cores <= _EVERY_COUNT_UP_TO:
        return list(range(1, max(cores, 2) + 1))
    return sorted({1 << power for power in range(cores.bit_length())} | {cores})


def machine_cells() -> dict[str, str]:
    """Return the cells of a row from which `train` fills in the model's card."""
    try:
        name = re.search(r"^model name\s*: *(.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    except OSError:
        name = None
    hardware = f"{name[1] if name else platform.machine()}, {usable_cores()} cores"
    return {"hardware": hardware, "target": platform.machine()}


def others_cpu_seconds(stat: Path = Path("/proc/stat")) -> float:
    """Return a clock of the time that the usable cores spend on processes other than ours."""
    try:
        lines = [line.split() for line in stat.read_text().splitlines()]
    except OSError:
        return 0.0
    cores = {f"cpu{core}" for core in os.sched_getaffinity(0)}
    ticks = sum(int(ticks) for line in lines if line[0] in cores for ticks in line[1:4])
    return ticks / os.sysconf("SC_CLK_TCK") - sum(os.times()[:4])


def largest_cache_bytes() -> int:
    sizes = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    kilobytes = [int(size[1]) for file in sizes if (size := re.match(r"(\d+)K", file.read_text()))]
    return max(kilobytes, default=0) << 10 or _USUAL_CACHE_BYTES
