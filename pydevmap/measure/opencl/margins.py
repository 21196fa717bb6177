"""Check on any device that a launch stays in its buffers, by giving each a margin on both sides.

A stray write changes a margin. A stray read shows when other margins give other results.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from pydevmap.errors import PydevmapError
from pydevmap.measure.opencl.built_kernel import BuiltKernel, Contents
from pydevmap.measure.opencl.launch import Launch

_MARGIN_BYTES = 1 << 20
_REMEDY = "give the element counts, or an `offset`, in a --spec"


def _results(
    built: BuiltKernel, launch: Launch, contents: Contents, is_poisoned: bool
) -> list[bytes]:
    wholes: dict[int, tuple[NDArray[Any], Any]] = {}
    parts = {}
    for at, argument in enumerate(launch.arguments):
        if argument.kind == "buffer":
            dtype = np.dtype(argument.dtype)
            # Integers may be indices, so they stay small.
            poison = np.nan if dtype.kind == "f" else 1
            length = argument.length + 2 * _MARGIN_BYTES // dtype.itemsize
            filled = np.full(length, poison if is_poisoned else 0, dtype).view(np.uint8)
            flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
            wholes[at] = filled, cl.Buffer(built.context, flags, hostbuf=filled)
            parts[at] = wholes[at][1].get_sub_region(_MARGIN_BYTES, argument.bytes)
    built.prepare(launch, contents, parts, copies=False)()
    results = []
    inside = slice(_MARGIN_BYTES, -_MARGIN_BYTES)
    for at, (filled, whole) in wholes.items():
        cl.enqueue_copy(built.queue, after := np.empty_like(filled), whole)
        filled[inside] = after[inside]
        if not np.array_equal(filled, after):
            raise PydevmapError(f"it writes outside `{launch.arguments[at].name}`: {_REMEDY}")
        results.append(after[inside].tobytes())
    return results


def check_margins(built: BuiltKernel, launch: Launch, alive: Callable[[], None]) -> None:
    """Raise PydevmapError if the launch is seen to leave a buffer."""
    contents = [each.content() for each in launch.arguments]

    def results(is_poisoned: bool) -> list[bytes]:
        alive()
        return _results(built, launch, contents, is_poisoned)

    plain = results(False)
    # Races and atomics give other results on any two runs.
    if results(True) != plain and results(False) == plain:
        raise PydevmapError(f"it reads outside its buffers: {_REMEDY}")
