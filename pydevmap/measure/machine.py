"""Describe this machine's processor."""

import math
import os
import platform
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import product
from pathlib import Path

from pydevmap.errors import PydevmapError

_EVERY_COUNT_UP_TO = 8
_BUSY_CORES = 0.25
_USUAL_CACHE_BYTES = 32 << 20


def cpu_quota(root: Path = Path("/")) -> float:
    """Return the cores' worth of time that this process's control groups allow it."""
    quota = math.inf
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
            group = Path(name.lstrip("/"))
            # Some kernels list a mount's controllers in another order than its name does.
            mounts = {controllers, ",".join(sorted(controllers.split(",")))}
            for mount, level in product(mounts, (group, *group.parents)):
                folder = root / "sys/fs/cgroup" / mount / level
                with suppress(OSError, ValueError):
                    allowed, period = " ".join((folder / f).read_text() for f in files).split()
                    if int(allowed) > 0:
                        quota = min(quota, int(allowed) / int(period))
    return quota


def usable_cores() -> int:
    return math.ceil(min(len(os.sched_getaffinity(0)), cpu_quota()))


def physical_cores(cpus: Path = Path("/sys/devices/system/cpu")) -> int:
    """Count the cores that this process may run on, taking hardware threads of one as one."""
    usable = os.sched_getaffinity(0)
    try:
        return len({(cpus / f"cpu{n}/topology/thread_siblings_list").read_text() for n in usable})
    except OSError:
        return len(usable)


def default_thread_counts(cores: int, physical: int | None = None) -> list[int]:
    """Return every count on a small machine; else powers of two, the physical cores and all."""
    if cores <= _EVERY_COUNT_UP_TO:
        return list(range(1, max(cores, 2) + 1))
    powers = {1 << power for power in range(cores.bit_length())}
    return sorted(powers | {cores, min(physical or cores, cores)})


def counts_to_measure(wanted: Sequence[int] | None, note: Callable[[str], None]) -> list[int]:
    """Return `wanted`, or the default counts, as far as OMP_THREAD_LIMIT lets them run."""
    cores = usable_cores()
    counts = list(wanted or default_thread_counts(cores, physical_cores()))
    setting = os.environ.get("OMP_THREAD_LIMIT", "").strip()
    if setting.isdecimal() and 0 < (limit := int(setting)) < counts[-1]:
        counts = sorted({min(count, limit) for count in counts})
        if len(counts) < 2:
            raise PydevmapError(f"OMP_THREAD_LIMIT={limit} leaves one count to compare: unset it")
        note(f"OMP_THREAD_LIMIT={limit} allows no larger team, so the counts end there")
    if counts[-1] > cores:
        note(f"{counts[-1]} threads will share {cores} core{'s' * (cores > 1)}")
    return counts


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


@contextmanager
def noting_the_load(note: Callable[[str], None]) -> Iterator[None]:
    """A steady load slows every run on all cores alike, so no spread gives it away."""
    start, others = time.monotonic(), others_cpu_seconds()
    yield
    cores = (others_cpu_seconds() - others) / max(time.monotonic() - start, 1)
    if cores > _BUSY_CORES:
        note(
            f"other processes kept {cores:.1f} cores busy meanwhile, which counts against many "
            "threads: unless that load is usual, measure again on an idle machine"
        )


def largest_cache_bytes() -> int:
    sizes = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    kilobytes = [int(size[1]) for file in sizes if (size := re.match(r"(\d+)K", file.read_text()))]
    return max(kilobytes, default=0) << 10 or _USUAL_CACHE_BYTES
