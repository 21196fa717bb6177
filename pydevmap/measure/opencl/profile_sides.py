"""Time the kernels of profile_kernels.h on the host's threads, or on an OpenCL device."""

import ctypes
import os
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from pydevmap.errors import PydevmapError
from pydevmap.measure import machine
from pydevmap.measure.opencl.devices import find_devices
from pydevmap.toolchain.wrapper import run_wrapper

SOURCE = Path(__file__).with_name("profile_kernels.h")
_FEWEST_RUNS, _MOST_RUNS, _ENOUGH_SECONDS = 3, 200, 0.05


@dataclass(frozen=True)
class Launch:
    """`kernel` on `width` by `height` items, with arrays of `elements` floats and a number `n`."""

    kernel: str
    width: int
    height: int = 1
    n: int = 0
    elements: int = 1 << 16


def _median_seconds(run: Callable[[], object]) -> float:
    run()
    timings: list[float] = []
    while len(timings) < _FEWEST_RUNS or (
        len(timings) < _MOST_RUNS and sum(timings) < _ENOUGH_SECONDS
    ):
        start = time.perf_counter()
        run()
        timings.append(time.perf_counter() - start)
    return float(np.median(timings))


def _arrays(launch: Launch) -> list[NDArray[np.float32]]:
    count = max(launch.elements, launch.width * launch.height)
    return [np.full(count, 0.5, np.float32) for _ in range(2)]


class Side(ABC):
    """One side of a profile. `largest_buffer` and `cache_bytes` are in bytes."""

    title: str
    units: int
    warp: int = 1
    cache_bytes: int
    largest_buffer: int = 1 << 30
    has_double: bool = True
    copies: bool = False

    @abstractmethod
    def seconds(self, launch: Launch, with_copies: bool = False) -> float:
        """The median time of a launch, perhaps with making, filling and reading its buffers."""


class Host(Side):
    """The cores of this machine, under OpenMP."""

    def __init__(self) -> None:
        self.title = machine.machine_cells()["hardware"]
        self.units = min(machine.usable_cores(), machine.physical_cores())
        self.cache_bytes = machine.largest_cache_bytes()
        # Idle threads would spin on while a device's driver needs the cores.
        os.environ.setdefault("KMP_BLOCKTIME", "1")
        with tempfile.TemporaryDirectory(prefix="pydevmap-") as folder:
            library = str(Path(folder, "kernels.so"))
            native = "-march=native" if os.uname().machine == "x86_64" else "-mcpu=native"
            flags = ["-fdevmap=off", "-O3", native, "-fno-math-errno", "-fopenmp", "-fPIC"]
            run_wrapper([*flags, "-shared", "-xc", str(SOURCE), "-lm", "-o", library])
            try:
                self._library = ctypes.CDLL(library)
            except OSError as error:
                raise PydevmapError(f"cannot load the host's kernels: {error}") from error

    def seconds(self, launch: Launch, with_copies: bool = False) -> float:
        arrays, function = _arrays(launch), self._library[launch.kernel]
        pointers = [ctypes.c_void_p(array.ctypes.data) for array in arrays]
        numbers = launch.n, launch.width, launch.height, self.units
        return _median_seconds(lambda: function(*pointers, *numbers))


class Device(Side):
    copies = True

    def __init__(self, device: Any) -> None:
        self.title = device.name.strip()
        self.units = device.max_compute_units
        self.cache_bytes = device.global_mem_cache_size
        self.largest_buffer = min(device.max_mem_alloc_size, device.global_mem_size // 4)
        self.has_double = "cl_khr_fp64" in device.extensions.split()
        with self._naming_failures():
            self._context = cl.Context([device])
            self._queue = cl.CommandQueue(self._context)
            program = cl.Program(self._context, SOURCE.read_text()).build(["-w"])
            self._kernels = {kernel.function_name: kernel for kernel in program.all_kernels()}
            if not device.type & cl.device_type.CPU:
                multiple = cl.kernel_work_group_info.PREFERRED_WORK_GROUP_SIZE_MULTIPLE
                self.warp = self._kernels["stream"].get_work_group_info(multiple, device)

    @contextmanager
    def _naming_failures(self) -> Iterator[None]:
        try:
            yield
        except cl.Error as error:
            raise PydevmapError(f"{self.title}: {' '.join(str(error).split())[:300]}") from error

    def seconds(self, launch: Launch, with_copies: bool = False) -> float:
        arrays, kernel = _arrays(launch), self._kernels[launch.kernel]
        shape = (launch.width, launch.height)

        def filled(count: int) -> list[Any]:
            buffers = [cl.Buffer(self._context, cl.mem_flags.READ_WRITE, a.nbytes) for a in arrays]
            for buffer, array in zip(buffers[:count], arrays, strict=False):
                cl.enqueue_copy(self._queue, buffer, array)
            kernel.set_args(*buffers, np.int32(launch.n))
            return buffers

        def run() -> None:
            cl.enqueue_nd_range_kernel(self._queue, kernel, shape, None).wait()

        def run_with_copies() -> None:
            buffers = filled(1)
            run()
            cl.enqueue_copy(self._queue, arrays[1], buffers[1])

        with self._naming_failures():
            if with_copies:
                return _median_seconds(run_with_copies)
            _kept_alive = filled(2)
            return _median_seconds(run)


def find_sides(cpu: str | None, gpu: str | None) -> dict[str, Side]:
    """Open the named OpenCL devices. By default they are the host's threads and the first GPU."""
    devices = find_devices()
    listed = ", ".join(f"{name} ({device.name.strip()})" for name, device in devices.items())
    gpu = gpu or next((name for name in devices if name.startswith("gpu")), None)
    if gpu is None:
        raise PydevmapError(f"OpenCL finds no GPU; name a device with --gpu: {listed}")
    for name in filter(None, (cpu, gpu)):
        if name not in devices:
            raise PydevmapError(f"no OpenCL device is named {name}; there are {listed}")
    return {"cpu": Device(devices[cpu]) if cpu else Host(), "gpu": Device(devices[gpu])}
