"""The OpenMP kernels that ship with the package, and the samples made from them."""

from pathlib import Path
from typing import NamedTuple

KERNELS = Path(__file__).parent
SIZES_IN_BYTES = (512, 2048, 8192, 32768)
_SHAPES = KERNELS / "shapes"
_SIZES_OF_SHAPES = (128, 256, 512, 1024, 2048, 8192)


class Sample(NamedTuple):
    """One kernel at one data type and size."""

    path: Path
    flags: tuple[str, ...]
    program: str
    suite: str


def kernel_files() -> list[Path]:
    """Return the kernels of every suite but `shapes`, which has sizes of its own."""
    return sorted(path for path in KERNELS.glob("*/*.c") if path.parent != _SHAPES)


def bundled_samples() -> list[Sample]:
    """Return each bundled kernel at each size, in int32 and in float.

    A kernel whose name ends in `_i32` or `_f32` has that one type only.
    """
    samples = []
    for path in kernel_files():
        has_one_type = path.stem.endswith(("_i32", "_f32"))
        for type_flags in [()] if has_one_type else [(), ("-DFLOAT_DATA",)]:
            samples += [
                Sample(path, (f"-DBYTES={size}", *type_flags), path.stem, path.parent.name)
                for size in SIZES_IN_BYTES
            ]
    return samples


def shape_samples() -> list[Sample]:
    """Return the kernels with run-time sizes, narrow integers and library calls, at each size."""
    return [
        Sample(path, (f"-DBYTES={size}",), path.stem, _SHAPES.name)
        for path in sorted(_SHAPES.glob("*.c"))
        for size in _SIZES_OF_SHAPES
    ]
