"""Work out a kernel's ranges and arguments at one size, from its signature and its spec."""

import math
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydevmap.errors import PydevmapError
from pydevmap.measure.opencl.signature import Parameter, Signature
from pydevmap.measure.opencl.spec import COUNT_LIMIT, Spec, evaluate

_SCALARS = {
    **{"char": "i1", "short": "i2", "int": "i4", "long": "i8"},
    **{"uchar": "u1", "ushort": "u2", "uint": "u4", "ulong": "u8"},
    **{"half": "f2", "float": "f4", "double": "f8"},
}
_TYPE = re.compile(rf"({'|'.join(_SCALARS)})(2|3|4|8|16)?")
_IMAGE_AXES = {"image1d_t": 1, "image2d_t": 2, "image3d_t": 3}
_PIXELS = ("float4", "int4", "uint4")
_COPIES = {"in": (True, False), "out": (False, True), "both": (True, True), "none": (False, False)}


@dataclass(frozen=True)
class Argument:
    """One argument: `length` scalars of `dtype`.

    `kind` is value, buffer, local, image or sampler. `values` fill the scalars in turn; without
    them, integers are random below `index_limit` and floats are random near 1.

    Attributes:
        is_guessed: no spec gave the length, so it may follow the kernel's accesses.
        shape: an image's pixels along each axis.
    """

    kind: str
    dtype: str = "u1"
    length: int = 0
    values: tuple[float, ...] = ()
    index_limit: int = 1
    copy_in: bool = False
    copy_out: bool = False
    name: str = ""
    lanes: int = 1
    is_constant: bool = False
    is_guessed: bool = False
    shape: tuple[int, ...] = ()

    @property
    def element_bytes(self) -> int:
        return self.lanes * np.dtype(self.dtype).itemsize

    def resized(self, size: int) -> "Argument":
        """Return a copy with the fewest whole elements that fill `size` bytes."""
        return replace(self, length=math.ceil(size / self.element_bytes) * self.lanes)

    def content(self) -> NDArray[Any]:
        dtype, random = np.dtype(self.dtype), np.random.default_rng(0)
        if self.values:
            return np.resize(np.array(self.values).astype(dtype), self.length)
        if dtype.kind == "f":
            return (random.random(self.length, np.float32) + 0.5).astype(dtype)
        limit = min(self.index_limit, np.iinfo(dtype).max)
        return random.integers(limit, size=self.length, dtype=dtype)

    @property
    def bytes(self) -> int:
        return self.length * np.dtype(self.dtype).itemsize


@dataclass(frozen=True)
class Launch:
    """`items` counts the work-items that were asked for, before rounding up to whole groups."""

    global_range: tuple[int, ...]
    local_range: tuple[int, ...]
    arguments: list[Argument]
    offset: tuple[int, ...] | None = None
    items: int = 0

    @property
    def bytes(self) -> int:
        return sum(each.bytes for each in self.arguments)

    @property
    def transfer(self) -> int:
        return sum(each.bytes * (each.copy_in + each.copy_out) for each in self.arguments)

    @property
    def wgsize(self) -> int:
        return math.prod(self.local_range)


def _whole(expression: object, names: dict[str, int]) -> int:
    value = evaluate(expression, names)
    if not 0 < value < COUNT_LIMIT:
        raise PydevmapError(f"{expression!r} is {value:g} at n = {names['n']}: not a count")
    return math.ceil(value)


def _element(parameter: Parameter, spec: Spec) -> tuple[str, int]:
    """Return the scalar type and the lanes of an element or a pixel."""
    name = str(spec.get("type", parameter.type))
    name = re.sub(r"_Atomic\((.*)\)", r"\1", name).replace("unsigned ", "u")
    if parameter.type in _IMAGE_AXES:
        name = _PIXELS[0] if name == parameter.type else name
        if name not in _PIXELS:
            raise PydevmapError(f"`{parameter.name}`: a pixel's `type` is {' or '.join(_PIXELS)}")
    elif re.fullmatch(r"image[123]d_\w+_t|queue_t", parameter.type):
        raise PydevmapError(
            f"`{parameter.name}` has type {parameter.type}, which only a program can supply: "
            "time one with pydevmap measure -- PROGRAM"
        )
    if not (element := _TYPE.fullmatch(name)):
        remedy = "use one such as float or int4" if "type" in spec else "give its `type` in a spec"
        raise PydevmapError(f"`{parameter.name}` has type {name}: {remedy}")
    lanes = int(element[2] or 1)
    return _SCALARS[element[1]], lanes + (lanes == 3)


def _argument(
    parameter: Parameter, given: Any, names: dict[str, int], ranges: tuple[int, ...]
) -> Argument:
    is_value = parameter.space == "private"
    spec = given if isinstance(given, dict) else {"value" if is_value else "count": given}
    if parameter.type == "sampler_t":
        return Argument("sampler")
    dtype, lanes = _element(parameter, spec)
    listed = spec.get("value", [])
    values = tuple(evaluate(v, names) for v in (listed if isinstance(listed, list) else [listed]))
    for value in () if dtype.startswith("f") else values:
        if not -(2**63) <= value < 2**64:
            raise PydevmapError(f"`{parameter.name}`: {value:g} is beyond any integer type")
    if is_value:
        values = values or (1 if dtype.startswith("f") else names["n"],)
        return Argument("value", dtype, math.ceil(len(values) / lanes) * lanes, values)
    if parameter.space == "local":
        return Argument("local", dtype, lanes * _whole(spec.get("count", "wgsize"), names))
    read_only = parameter.read_only or parameter.space == "constant"
    copy = str(spec.get("copy", "in" if read_only else "out" if parameter.write_only else "both"))
    if copy not in _COPIES:
        raise PydevmapError(f"`{parameter.name}`: `copy` must be one of {', '.join(_COPIES)}")
    length = lanes * math.prod(ranges)
    plain = Argument("buffer", dtype, length, values, names["n"], *_COPIES[copy], parameter.name)
    if axes := _IMAGE_AXES.get(parameter.type):
        shape = (*(*ranges, 1, 1)[: axes - 1], math.prod(ranges[axes - 1 :]))
        return replace(plain, kind="image", lanes=lanes, shape=shape)
    return replace(
        plain,
        length=lanes * _whole(spec["count"], names) if "count" in spec else length,
        lanes=lanes,
        is_constant=parameter.space == "constant",
        is_guessed="count" not in spec,
    )


def _balanced(size: int, dimensions: int) -> tuple[int, ...]:
    """Factor `size` over the axes as evenly as halving allows, as a header does."""
    axes = [size, *[1] * (dimensions - 1)]
    while dimensions > 1 and axes[0] % 2 == 0 and axes[0] >= 4 * min(axes[1:]):
        axes[0] //= 2
        axes[axes.index(min(axes[1:]), 1)] *= 2
    return tuple(axes)


def plan_launch(signature: Signature, spec: Spec, n: int, wgsize: int) -> Launch:
    """Launch `n` work-items along each axis, with `n` for each integer and an element an item."""
    names = {"n": n, "wgsize": wgsize}
    wanted = [_whole(axis, names) for axis in spec.get("global", [n] * signature.dimensions)]
    local = tuple(_whole(axis, names) for axis in spec.get("local", signature.required_local))
    local = local or _balanced(wgsize, len(wanted))
    offset = [evaluate(axis, names) for axis in spec.get("offset", [0] * len(wanted))]
    if not len(local) == len(offset) == len(wanted) <= 3:
        raise PydevmapError("`global`, `local` and `offset` must have as many axes, from 1 to 3")
    if not all(0 <= axis < COUNT_LIMIT for axis in offset):
        raise PydevmapError(f"`offset` is {offset} at n = {n}: not a position")
    whole_groups = tuple(math.ceil(a / b) * b for a, b in zip(wanted, local, strict=True))
    names["wgsize"] = math.prod(local)
    arguments = [
        _argument(each, spec.get("args", {}).get(each.name, {}), names, whole_groups)
        for each in signature.parameters
    ]
    return Launch(whole_groups, local, arguments, tuple(map(int, offset)), math.prod(wanted))
