"""Tell, before a launch, which of a device's limits it would break."""

from dataclasses import replace
from typing import Any

from pydevmap.measure.opencl.launch import Launch


def _image_limits(device: Any, axes: int) -> tuple[int, ...]:
    if axes == 3:
        return device.image3d_max_width, device.image3d_max_height, device.image3d_max_depth
    return device.image2d_max_width, device.image2d_max_height


def lacks_doubles(device: Any) -> bool:
    return not {"cl_khr_fp64", "cl_amd_fp64"} & set(device.extensions.split())


def broken_limit(device: Any, launch: Launch, largest_group: int, own_local: int) -> str | None:
    """`largest_group` and `own_local`, its bytes of local memory, are the built kernel's."""
    arguments = launch.arguments
    images = [each for each in arguments if each.kind == "image"]
    if images and not device.image_support:
        return "it has no images"
    constants = [each.bytes for each in arguments if each.is_constant]
    buffers = [each.bytes for each in arguments if each.kind in ("buffer", "image")]
    local = own_local + sum(each.bytes for each in arguments if each.kind == "local")
    needs = [
        ("work-items in a group", launch.wgsize, largest_group),
        *(
            (f"work-items along a group's axis {axis}", size, device.max_work_item_sizes[axis])
            for axis, size in enumerate(launch.local_range)
        ),
        ("bytes of local memory", local, device.local_mem_size),
        ("constant buffers", len(constants), device.max_constant_args),
        ("bytes of constant memory", max(constants, default=0), device.max_constant_buffer_size),
        ("bytes in a buffer", max(buffers, default=0), device.max_mem_alloc_size),
        ("bytes of memory", sum(buffers), device.global_mem_size),
        *(
            ("pixels along an image's side", side, limit)
            for each in images
            for side, limit in zip(each.shape, _image_limits(device, len(each.shape)), strict=False)
        ),
    ]
    return next(
        (
            f"it allows {limit:,} {what}, not {need:,}"
            for what, need, limit in needs
            if need > limit
        ),
        None,
    )


def with_small_constants(launch: Launch, most_bytes: int) -> Launch:
    """A constant buffer seldom has an element for each work-item, so a guess must not bar it."""
    arguments = [
        each.resized(min(each.bytes, most_bytes)) if each.is_constant and each.is_guessed else each
        for each in launch.arguments
    ]
    return replace(launch, arguments=arguments)
