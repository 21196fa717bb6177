"""Measure the figures of a machine profile. docs/gpu-profiles.md says what each means."""

from dataclasses import replace

from pydevmap.measure.opencl.profile_sides import Launch, Side

_LONG_ENOUGH_SECONDS = 0.02
_MOST_TRIPS = 1 << 26
_STREAMED_BYTES = 128 << 20  # Of each of two arrays.
_ITEMS_A_LANE = 32
# The operations in one trip of the kernel `steps`, as the feature `work` counts them.
STEP_OPERATIONS = 12


def _seconds_a_trip(side: Side, launch: Launch, overhead: float) -> float:
    """Lengthen the kernel's loop until its time dwarfs the launch."""
    trips = 16
    while (spent := side.seconds(replace(launch, n=trips))) < max(
        _LONG_ENOUGH_SECONDS, 4 * overhead
    ) and trips < _MOST_TRIPS:
        trips *= 4
    return max(spent - overhead, spent / 2) / trips


def _copy_figures(side: Side, elements: int) -> dict[str, float]:
    if not side.copies:
        return {"buffer_us": 0, "copy_gb_s": 0}

    def copying(count: int) -> float:
        launch = Launch("empty", 1, elements=count)
        return max(side.seconds(launch, with_copies=True) - side.seconds(launch), 1e-7)

    small, rate = 1 << 12, 8 * elements / copying(elements)
    return {
        "buffer_us": max(copying(small) - 8 * small / rate, 1e-7) / 2 * 1e6,
        "copy_gb_s": rate / 1e9,
    }


def measure_side(side: Side) -> dict[str, float]:
    overhead = side.seconds(Launch("empty", side.units))
    items = side.units * side.warp * _ITEMS_A_LANE
    elements = min(_STREAMED_BYTES, side.largest_buffer) // 4

    def trip(kernel: str, width: int) -> float:
        return _seconds_a_trip(side, Launch(kernel, width), overhead) / width

    streaming = side.seconds(Launch("stream", elements))
    figures = {
        "units": side.units,
        "warp": side.warp,
        "launch_us": overhead * 1e6,
        **_copy_figures(side, elements // 4),
        "memory_gb_s": 8 * elements / max(streaming - overhead, streaming / 2) / 1e9,
        "cache_gb_s": (32 if side.warp > 1 else 64) / trip("lines", items) / 1e9,
        "cache_mib": side.cache_bytes / 2**20,
        "float_gflops": 4 * 16 * 2 / trip("floats", items) / 1e9,
        "double_gflops": 4 * 8 * 2 / trip("doubles", items) / 1e9 if side.has_double else 0,
        "step_ns": trip("steps", 1) / STEP_OPERATIONS * 1e9,
        "line_ns": trip("lines", 1) * 1e9,
    }
    return {name: v if isinstance(v, int) else float(f"{v:.3g}") for name, v in figures.items()}
