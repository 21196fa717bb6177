"""A kernel built for one device, and its launches there."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pyopencl as cl
from numpy.typing import NDArray

from pydevmap.measure.opencl.launch import Argument, Launch
from pydevmap.measure.opencl.limits import broken_limit

Contents = Sequence[NDArray[Any]]

_CHANNELS = {"f4": "FLOAT", "i4": "SIGNED_INT32", "u4": "UNSIGNED_INT32"}


def _area(argument: Argument) -> dict[str, Any]:
    return {"origin": (0, 0, 0), "region": argument.shape} if argument.shape else {}


class BuiltKernel:
    """Its methods raise pyopencl's errors."""

    def __init__(self, device: Any, source: str, options: list[str], name: str) -> None:
        self.device, self.name = device, name
        self.context = cl.Context([device])
        self.queue = cl.CommandQueue(self.context)
        start = time.perf_counter()
        self.program = cl.Program(self.context, source).build(options)
        self.build_seconds = time.perf_counter() - start

    def obstacle(self, launch: Launch) -> str | None:
        kernel, about = cl.Kernel(self.program, self.name), cl.kernel_work_group_info
        group = kernel.get_work_group_info(about.WORK_GROUP_SIZE, self.device)
        local = kernel.get_work_group_info(about.LOCAL_MEM_SIZE, self.device)
        return broken_limit(self.device, launch, group, local)

    def _handle(self, argument: Argument, content: NDArray[Any]) -> Any:
        flags = cl.mem_flags.READ_WRITE
        if argument.kind == "value":
            return content
        if argument.kind == "local":
            return cl.LocalMemory(argument.bytes)
        if argument.kind == "sampler":
            modes = cl.addressing_mode.CLAMP_TO_EDGE, cl.filter_mode.NEAREST
            return cl.Sampler(self.context, False, *modes)
        if argument.kind == "buffer":
            return cl.Buffer(self.context, flags, argument.bytes)
        channel = getattr(cl.channel_type, _CHANNELS[argument.dtype])
        pixel = cl.ImageFormat(cl.channel_order.RGBA, channel)
        return cl.create_image(self.context, flags, pixel, argument.shape)

    def prepare(
        self,
        launch: Launch,
        contents: Contents,
        buffers: Mapping[int, Any] | None = None,
        copies: bool = True,
        launches: int = 1,
    ) -> Callable[[], float]:
        """Return a function that copies in, launches and copies out, and gives the seconds taken.

        `buffers` holds, by position, any that the caller has made.
        """
        kernel, handles = cl.Kernel(self.program, self.name), []
        copies_in: list[tuple[Any, Any, dict[str, Any]]] = []
        copies_out: list[tuple[Any, Any, dict[str, Any]]] = []
        for position, (argument, content) in enumerate(
            zip(launch.arguments, contents, strict=True)
        ):
            handles.append((buffers or {}).get(position) or self._handle(argument, content))
            if argument.kind in ("buffer", "image"):
                cl.enqueue_copy(self.queue, handles[-1], content, **_area(argument))
            if copies and argument.copy_in:
                copies_in.append((handles[-1], content, _area(argument)))
            if copies and argument.copy_out:
                copies_out.append((content.copy(), handles[-1], _area(argument)))
        kernel.set_args(*handles)

        def run(_kept_alive: object = handles) -> float:
            start = time.perf_counter()
            # Dropping a copy's event would wait for it.
            events = [self._copy(*copy) for copy in copies_in]
            for _ in range(launches):
                launched = cl.enqueue_nd_range_kernel(
                    self.queue, kernel, launch.global_range, launch.local_range, launch.offset
                )
            events += [self._copy(*copy) for copy in copies_out]
            self.queue.finish()
            seconds = time.perf_counter() - start
            launched.wait()  # Unlike finishing, this tells of a launch that failed.
            return seconds

        return run

    def _copy(self, target: Any, source: Any, area: dict[str, Any]) -> Any:
        return cl.enqueue_copy(self.queue, target, source, is_blocking=False, **area)
