"""The process that runs one OpenCL kernel, so that a crash or a hang takes nothing else along.

It receives a Job and sends ("alive", seconds that the next step may take), ("timed", launch,
seconds by device) and at last ("done", the reason for stopping early or None).
"""

import math
import os
import resource
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from pydevmap.measure.opencl.devices import find_devices
from pydevmap.measure.opencl.launch import Argument, Launch
from pydevmap.measure.timings import interleaved, too_noisy

BUILD_SECONDS = 120

_SLOW_SECONDS = 0.5
_LATE_COMPILING = 3
_BATCH_SECONDS = 0.002
# Stencils read a little past their last element.
_SLACK_BYTES = 4096


@dataclass(frozen=True)
class Job:
    """`series` holds, for each work-group size, the launches in order of rising size."""

    source: str
    folder: Path
    options: list[str]
    kernel: str
    devices: list[str]
    series: list[list[Launch]]
    repeats: int
    timeout: float


def _content(argument: Argument) -> NDArray[Any]:
    dtype, random = np.dtype(argument.dtype), np.random.default_rng(0)
    if argument.values:
        return np.resize(np.array(argument.values).astype(dtype), argument.length)
    if dtype.kind == "f":
        return (random.random(argument.length, np.float32) + 0.5).astype(dtype)
    limit = min(argument.index_limit, np.iinfo(dtype).max)
    return random.integers(limit, size=argument.length, dtype=dtype)


class _Device:
    """A kernel built for one device."""

    def __init__(self, device: Any, job: Job) -> None:
        self.context = cl.Context([device])
        self.queue = cl.CommandQueue(self.context)
        start = time.perf_counter()
        program = cl.Program(self.context, job.source).build(["-I.", *job.options])
        self.build_seconds = time.perf_counter() - start
        self.kernel = cl.Kernel(program, job.kernel)

    def _handle(self, argument: Argument, content: NDArray[Any], launch: Launch) -> Any:
        if argument.kind == "value":
            return content
        if argument.kind == "local":
            return cl.LocalMemory(argument.bytes)
        if argument.kind == "sampler":
            modes = cl.addressing_mode.CLAMP_TO_EDGE, cl.filter_mode.NEAREST
            return cl.Sampler(self.context, False, *modes)
        if argument.kind == "buffer":
            return cl.Buffer(self.context, cl.mem_flags.READ_WRITE, argument.bytes + _SLACK_BYTES)
        pixel = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
        shape = (launch.global_range[0], math.prod(launch.global_range[1:]))
        return cl.create_image(self.context, cl.mem_flags.READ_WRITE, pixel, shape)

    def prepare(self, launch: Launch, contents: list[NDArray[Any]]) -> Callable[[], float]:
        """Return a function that copies in, runs and copies out, and gives the seconds taken."""
        pairs = list(zip(launch.arguments, contents, strict=True))
        handles = [self._handle(argument, content, launch) for argument, content in pairs]
        self.kernel.set_args(*handles)
        copies_in: list[tuple[Any, Any, dict[str, Any]]] = []
        copies_out: list[tuple[Any, Any, dict[str, Any]]] = []
        for (argument, content), handle in zip(pairs, handles, strict=True):
            area = {"origin": (0, 0), "region": handle.shape} if argument.kind == "image" else {}
            if argument.kind in ("buffer", "image"):
                cl.enqueue_copy(self.queue, handle, content, **area)
            if argument.copy_in:
                copies_in.append((handle, content, area))
            if argument.copy_out:
                copies_out.append((content.copy(), handle, area))
        self._in_use = handles

        def run() -> float:
            start = time.perf_counter()
            # Dropping a copy's event would wait for it.
            events = [self._copy(*copy) for copy in copies_in]
            cl.enqueue_nd_range_kernel(
                self.queue, self.kernel, launch.global_range, launch.local_range
            )
            events += [self._copy(*copy) for copy in copies_out]
            self.queue.finish()
            return time.perf_counter() - start

        return run

    def _copy(self, target: Any, source: Any, area: dict[str, Any]) -> Any:
        return cl.enqueue_copy(self.queue, target, source, is_blocking=False, **area)


def _time_launch(
    devices: dict[str, _Device], launch: Launch, job: Job, parent: Connection
) -> dict[str, list[float]]:
    contents = [_content(argument) for argument in launch.arguments]
    runs, batches = {}, {}
    for name, device in devices.items():
        # A driver may put off most of its compiling until the first launch.
        parent.send(("alive", job.timeout + _LATE_COMPILING * device.build_seconds))
        runs[name] = device.prepare(launch, contents)
        runs[name]()
        batches[name] = math.ceil(_BATCH_SECONDS / runs[name]())
    seconds: dict[str, list[float]] = {name: [] for name in devices}
    for done in range(2 * job.repeats):
        if done >= job.repeats and not too_noisy(seconds):
            break
        for name in interleaved(job.devices, done):
            parent.send(("alive", job.timeout))
            seconds[name].append(float(np.mean([runs[name]() for _ in range(batches[name])])))
    return seconds


def _work(job: Job, parent: Connection) -> None:
    found = find_devices()
    os.chdir(job.folder)  # Drivers disagree on how to quote an include folder with spaces.
    devices = {}
    for name in job.devices:
        parent.send(("alive", max(BUILD_SECONDS, job.timeout)))
        devices[name] = _Device(found[name], job)
    for launches in job.series:
        for launch in launches:
            seconds = _time_launch(devices, launch, job, parent)
            parent.send(("timed", launch, seconds))
            if max(map(min, seconds.values())) > _SLOW_SECONDS:
                break


def main(descriptor: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with Connection(descriptor) as parent:
        try:
            _work(parent.recv(), parent)
        except (cl.Error, MemoryError) as error:
            lines = str(error).splitlines() or ["out of memory"]
            parent.send(("done", next((line for line in lines if "error:" in line), lines[0])))
        else:
            parent.send(("done", None))


if __name__ == "__main__":
    main(int(sys.argv[1]))
