"""The process that runs one OpenCL kernel, so that a crash or a hang takes nothing else along.

It receives a Job and a scratch folder. It sends a Step before each thing that may not end, a
Timed for each size, and at last the reason for having stopped early, or None.
"""

import math
import os
import re
import resource
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyopencl as cl

from pydevmap.data.knobs import Choice
from pydevmap.errors import PydevmapError
from pydevmap.measure.opencl.built_kernel import BuiltKernel
from pydevmap.measure.opencl.devices import find_devices
from pydevmap.measure.opencl.extents import MOST_BYTES, CannotWatchError, fit_buffers
from pydevmap.measure.opencl.launch import Launch
from pydevmap.measure.opencl.limits import lacks_doubles, with_small_constants
from pydevmap.measure.opencl.margins import check_margins
from pydevmap.measure.opencl.options import for_drivers
from pydevmap.measure.opencl.rows import describe_failures
from pydevmap.measure.timings import interleaved, too_noisy

BUILD_SECONDS = 120
TOO_LARGE = f"its buffers need more than {MOST_BYTES >> 30} GiB: give smaller `sizes` in a --spec"

_SLOW_SECONDS = 0.5
_LATE_COMPILING = 3
_BATCH_SECONDS = 0.002


@dataclass(frozen=True)
class Job:
    """`series` holds, for each work-group size, the launches in order of rising size.

    Attributes:
        compares_groups: the series are the choices, on one device. Otherwise the devices are.
        launches: how many share each copy. A timing, and its timeout, cover them all.
        start: the series and the size to begin with.
        broken: the devices that have crashed or hung, with how.
        stray: how the kernel crashed while its accesses were being checked, if it has.
    """

    source: str
    folder: Path
    options: list[str]
    kernel: str
    devices: list[str]
    series: list[list[Launch]]
    repeats: int
    timeout: float
    compares_groups: bool = False
    launches: int = 1
    start: tuple[int, int] = (0, 0)
    broken: dict[str, str] = field(default_factory=dict)
    stray: str | None = None


class Step(NamedTuple):
    """What the worker is about to do, and the seconds that it may take."""

    seconds: float
    device: str | None = None
    position: tuple[int, int] = (0, 0)
    is_checking: bool = False


class Timed(NamedTuple):
    launch: Launch
    seconds: dict[Choice, list[float]]
    failures: dict[Choice, str]
    position: tuple[int, int]


def _cause(error: Exception) -> str:
    lines = str(error).splitlines() or ["out of memory"]
    telling = (line for line in lines if re.search("error:|^Invalid build option", line))
    # pyopencl says its first line several times.
    return next(telling, " - ".join(dict.fromkeys(lines[0].split(" - "))))


def _would_outgrow(sized: Sequence[Launch], launch: Launch) -> bool:
    """Carry on the growth of the last two sizes: finding out by a launch could take minutes."""
    if len(sized) < 2 or sized[-1].items <= sized[-2].items or not sized[-2].bytes:
        return False
    before, last = sized[-2:]
    power = math.log(last.bytes / before.bytes) / math.log(last.items / before.items)
    return bool(last.bytes * (launch.items / last.items) ** power > 0.9 * MOST_BYTES)


class _Worker:
    def __init__(self, job: Job, parent: Connection, scratch: Path) -> None:
        self.job, self.parent, self.position = job, parent, job.start
        self.found = find_devices()
        self.source, self.options = for_drivers(job.source, ["-I.", *job.options], scratch)
        self.broken = dict(job.broken)
        self.built: dict[str, BuiltKernel] = {}

    def _announce(self, device: str, is_checking: bool = False) -> None:
        # A driver may put off most of its compiling until a launch.
        seconds = self.job.timeout + _LATE_COMPILING * self.built[device].build_seconds
        self.parent.send(Step(seconds, device, self.position, is_checking))

    def _obstacle(self, name: str, launch: Launch) -> str | None:
        """Build for the device, and say why it cannot run the launch."""
        if name not in self.built and name not in self.broken:
            self.parent.send(Step(max(BUILD_SECONDS, self.job.timeout), name, self.position))
            device = self.found[name]
            try:
                self.built[name] = BuiltKernel(device, self.source, self.options, self.job.kernel)
            except cl.Error as error:
                needs_doubles = lacks_doubles(device) and re.search("double|fp64", str(error))
                self.broken[name] = "it has no double precision" if needs_doubles else _cause(error)
        if name in self.broken:
            return self.broken[name]
        if lacks_doubles(self.found[name]) and any(a.dtype == "f8" for a in launch.arguments):
            return "it has no double precision"
        return self.built[name].obstacle(launch)

    def _checked(self, launch: Launch) -> Launch:
        """Return the launch with buffers that it does not leave."""
        constant = min(self.found[name].max_constant_buffer_size for name in self.job.devices)
        launch = with_small_constants(launch, constant)
        names = list(dict.fromkeys([*self.job.devices, *self.found]))
        for name in [name for name in names if self.found[name].type & cl.device_type.CPU]:
            with suppress(CannotWatchError, cl.Error):
                if not self._obstacle(name, launch):
                    alive = partial(self._announce, name, True)
                    return fit_buffers(self.built[name], launch, alive)
        if self.job.stray:
            raise PydevmapError(f"{self.job.stray}; if it needs larger buffers, give a --spec")
        for name in self.job.devices:
            with suppress(cl.Error):
                if not self._obstacle(name, launch):
                    check_margins(self.built[name], launch, partial(self._announce, name, True))
                    break
        return launch

    def _time(self, entrants: dict[Choice, tuple[str, Launch]]) -> Timed:
        runs: dict[Choice, Callable[[], float]] = {}
        batches: dict[Choice, int] = {}
        seconds: dict[Choice, list[float]] = {}
        failures: dict[Choice, str] = {}

        @contextmanager
        def attempt(choice: Choice) -> Iterator[None]:
            try:
                yield
            except cl.Error as error:
                failures[choice] = _cause(error)
                seconds.pop(choice, None)

        filled: Launch | None = None  # Devices share one launch, and so its contents.
        for choice, (name, launch) in entrants.items():
            with attempt(choice):
                if obstacle := self._obstacle(name, launch):
                    failures[choice] = obstacle
                    continue
                self._announce(name)
                if launch is not filled:
                    filled, contents = launch, [each.content() for each in launch.arguments]
                copies = not self.job.compares_groups
                runs[choice] = self.built[name].prepare(
                    launch, contents, copies=copies, launches=self.job.launches
                )
                runs[choice]()
                batches[choice], seconds[choice] = math.ceil(_BATCH_SECONDS / runs[choice]()), []
        for done in range(2 * self.job.repeats):
            if not seconds or (done >= self.job.repeats and not too_noisy(seconds)):
                break
            for choice in interleaved(list(seconds), done):
                with attempt(choice):
                    self._announce(entrants[choice][0])
                    batch = [runs[choice]() for _ in range(batches[choice])]
                    seconds[choice].append(float(np.mean(batch)))
        return Timed(launch, seconds, failures, self.position)

    def _measure(self, number: int, sizes: Sequence[Sequence[Launch]]) -> None:
        """Each size has one launch, or one for each work-group size that is compared."""
        job = self.job
        sized: list[Launch] = []
        for index, planned in enumerate(sizes):
            if (number, index) < job.start:
                continue
            self.position = number, index
            if _would_outgrow(sized, planned[0]):
                return
            launches = [self._checked(launch) for launch in planned]
            if max(launch.bytes for launch in launches) > MOST_BYTES:
                if index:
                    return
                raise PydevmapError(TOO_LARGE)
            sized.append(launches[0])
            timed = self._time(
                {
                    launch.wgsize if job.compares_groups else name: (name, launch)
                    for name in job.devices
                    for launch in launches
                }
            )
            if not timed.seconds:
                raise PydevmapError(describe_failures(timed.failures))
            self.parent.send(timed)
            if max(map(min, timed.seconds.values())) > _SLOW_SECONDS:
                return

    def work(self) -> str | None:
        os.chdir(self.job.folder)
        series = self.job.series
        sweeps = [series] if self.job.compares_groups else [[launches] for launches in series]
        reason = None
        for number, compared in enumerate(sweeps):
            try:
                self._measure(number, list(zip(*compared, strict=False)))
            except (PydevmapError, MemoryError) as error:
                reason = reason or _cause(error)
        return reason


def main(descriptor: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with Connection(descriptor) as parent:
        job, scratch = parent.recv()
        parent.send(_Worker(job, parent, scratch).work())
