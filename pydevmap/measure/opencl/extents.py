"""Size a launch's buffers from the pages that it touches on a CPU device.

Each buffer lies alone in a large stretch of untouched memory. After a launch the operating system
tells which pages were read or written. Shifting the buffer against a page's edge makes that exact.
"""

import ctypes
import mmap
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from pydevmap.errors import PydevmapError
from pydevmap.measure.opencl.built_kernel import BuiltKernel
from pydevmap.measure.opencl.launch import Argument, Launch

MOST_BYTES = 1 << 30

_PAGE = mmap.PAGESIZE
_LEAD = 64 << 20
_WINDOW = _LEAD + MOST_BYTES + _PAGE
# What a 32-bit index reaches. An access that far from the window crashes.
_FENCE = 64 << 30
# A kernel may cast its pointer to a wider type, and so needs this alignment.
_STEP = 64
_CLOSE_ENOUGH = 1 / 256
_MOST_GROWTHS = 4

_LIBC = ctypes.CDLL(None, use_errno=True)
_LIBC.mmap.restype = ctypes.c_ssize_t


class CannotWatchError(Exception):
    """The system does not tell of pages, or the device does not work in the host's memory."""


def _call(name: str, address: int, size: int, *rest: object) -> int:
    result: int = getattr(_LIBC, name)(ctypes.c_void_p(address), ctypes.c_size_t(size), *rest)
    if result == -1:
        raise CannotWatchError
    return result


class _Window:
    def __init__(self, on_exit: ExitStack) -> None:
        size, flags = _WINDOW + 2 * _FENCE, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
        fenced = _call("mmap", 0, size, 0, flags, -1, ctypes.c_long(0))
        on_exit.callback(_call, "munmap", fenced, size)
        self._address, self._start = fenced + _FENCE, _LEAD
        _call("mprotect", self._address, _WINDOW, mmap.PROT_READ | mmap.PROT_WRITE)
        _LIBC.madvise(ctypes.c_void_p(self._address), _WINDOW, mmap.MADV_NOHUGEPAGE)

    def place(self, size: int, edge: int) -> NDArray[np.uint8]:
        """Return `size` untouched bytes, so placed that a page begins at their byte `edge`."""
        _call("madvise", self._address, _WINDOW, mmap.MADV_DONTNEED)
        self._start = _LEAD + -edge % _PAGE
        return np.ctypeslib.as_array(
            (ctypes.c_uint8 * size).from_address(self._address + self._start)
        )

    def touched(self) -> tuple[int, int]:
        """Return the span of the touched pages, in bytes from the buffer's start."""
        pages = np.zeros(_WINDOW // _PAGE, np.uint8)
        _call("mincore", self._address, _WINDOW, ctypes.c_void_p(pages.ctypes.data))
        numbers = np.flatnonzero(pages & 1)
        if not len(numbers):
            raise CannotWatchError
        return int(numbers[0]) * _PAGE - self._start, int(numbers[-1] + 1) * _PAGE - self._start


def _is_outside(span: tuple[int, int], size: int) -> bool:
    return span[0] <= -_PAGE or span[1] >= size + _PAGE


class _Watch:
    """Runs one launch again and again, with an edge for each buffer by position."""

    def __init__(self, built: BuiltKernel, launch: Launch, windows: Mapping[int, _Window]) -> None:
        self.built, self.launch, self.windows = built, launch, windows
        self.sizes = {at: launch.arguments[at].bytes for at in windows}
        self.contents = [each.content() for each in launch.arguments]

    def spans(self, edges: Mapping[int, int]) -> dict[int, tuple[int, int]]:
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.USE_HOST_PTR
        hosts = {at: self.windows[at].place(self.sizes[at], edges[at]) for at in edges}
        buffers: dict[int, Any] = {
            at: cl.Buffer(self.built.context, flags, hostbuf=host) for at, host in hosts.items()
        }
        run = self.built.prepare(self.launch, self.contents, buffers, copies=False)
        for at, host in hosts.items():
            is_shared = np.array_equal(host[:_PAGE], self.contents[at].view(np.uint8)[:_PAGE])
            if not is_shared or _is_outside(self.windows[at].touched(), self.sizes[at]):
                raise CannotWatchError
        run()
        return {at: window.touched() for at, window in self.windows.items()}


def _narrowed(watch: _Watch, ends: dict[int, int], alive: Callable[[], None]) -> dict[int, int]:
    """Find by bisection where in its last page each buffer's accesses end."""
    steps = {at: max(_STEP, watch.launch.arguments[at].element_bytes) for at in ends}
    lows = {at: (end - _PAGE) // steps[at] for at, end in ends.items()}
    highs = {at: -(-end // steps[at]) for at, end in ends.items()}
    while open_ := [at for at in ends if highs[at] - lows[at] > max(1, highs[at] * _CLOSE_ENOUGH)]:
        alive()
        middles = {at: (lows[at] + highs[at]) // 2 for at in open_}
        spans = watch.spans(watch.sizes | {at: middles[at] * steps[at] for at in open_})
        for at, middle in middles.items():
            (highs if spans[at][1] <= middle * steps[at] else lows)[at] = middle
    return {at: highs[at] * steps[at] for at in ends}


def _too_short(argument: Argument, size: int) -> PydevmapError:
    has, needs = (each // argument.element_bytes for each in (argument.bytes, size))
    return PydevmapError(
        f"it leaves `{argument.name}`: the spec gives {has:,} elements, "
        f"and it reaches about {needs:,}"
    )


def fit_buffers(built: BuiltKernel, launch: Launch, alive: Callable[[], None]) -> Launch:
    """Return the launch with each guessed buffer grown to hold the kernel's accesses.

    The result may exceed MOST_BYTES, and is then unchecked. Raises PydevmapError where it leaves
    a buffer that cannot grow, and CannotWatchError.
    """
    with ExitStack() as on_exit:
        buffers = [at for at, each in enumerate(launch.arguments) if each.kind == "buffer"]
        windows = {at: _Window(on_exit) for at in buffers}
        # New elements hold new indices, so a launch that has grown is checked again.
        for _ in range(_MOST_GROWTHS):
            alive()
            watch, arguments = _Watch(built, launch, windows), list(launch.arguments)
            spans = watch.spans(watch.sizes)
            ends = {at: end for at, (_, end) in spans.items() if end > watch.sizes[at]}
            if not ends and any(size % _PAGE for size in watch.sizes.values()):
                spans = watch.spans(dict.fromkeys(windows, 0))
            for at, (start, _) in spans.items():
                if start <= -_PAGE:
                    raise PydevmapError(
                        f"it reaches before the start of `{arguments[at].name}`: "
                        "give an `offset` or other arguments in a --spec"
                    )
            if not ends:
                return launch
            for at, size in _narrowed(watch, ends, alive).items():
                if not arguments[at].is_guessed:
                    raise _too_short(arguments[at], size)
                arguments[at] = arguments[at].resized(size)
            launch = replace(launch, arguments=arguments)
            if launch.bytes > MOST_BYTES:
                return launch
    raise PydevmapError("it leaves its buffers however they grow: give their `value` in a --spec")
