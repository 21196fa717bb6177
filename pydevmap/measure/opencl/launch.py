"""Work out a kernel's ranges and arguments at one size, from its signature and its spec."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from pydevmap.errors import PydevmapError
from pydevmap.measure.opencl.signature import Parameter, Signature
from pydevmap.measure.opencl.spec import Spec, evaluate

_SCALARS = {
    **{"char": "i1", "short": "i2", "int": "i4", "long": "i8"},
    **{"uchar": "u1", "ushort": "u2", "uint": "u4", "ulong": "u8"},
    **{"half": "f2", "float": "f4", "double": "f8"},
}
_TYPE = re.compile(rf"({'|'.join(_SCALARS)})(2|3|4|8|16)?")
_COPIES = {"in": (True, False), "out": (False, True), "both": (True, True), "none": (False, False)}


@dataclass(frozen=True)
class Argument:
    """One argument: `length` scalars of `dtype`.

    `kind` is value, buffer, local, image or sampler. `values` fill the scalars in turn; without
    them, integers are random below `index_limit` and floats are random near 1.
    """

    kind: str
    dtype: str = "u1"
    length: int = 0
    values: tuple[float, ...] = ()
    index_limit: int = 1
    copy_in: bool = False
    copy_out: bool = False

    @property
    def bytes(self) -> int:
        return self.length * np.dtype(self.dtype).itemsize


@dataclass(frozen=True)
class Launch:
    global_range: tuple[int, ...]
    local_range: tuple[int, ...]
    arguments: list[Argument]

    @property
    def transfer(self) -> int:
        return sum(each.bytes * (each.copy_in + each.copy_out) for each in self.arguments)

    @property
    def wgsize(self) -> int:
        return math.prod(self.local_range)


def _whole(expression: object, names: dict[str, int]) -> int:
    value = evaluate(expression, names)
    if not 0 < value < 2**48:
        raise PydevmapError(f"{expression!r} is {value:g} at n = {names['n']}: not a count")
    return math.ceil(value)


def _argument(parameter: Parameter, given: Any, names: dict[str, int], items: int) -> Argument:
    is_value = parameter.space == "private"
    spec = given if isinstance(given, dict) else {"value" if is_value else "count": given}
    if parameter.type == "sampler_t":
        return Argument("sampler")
    is_image = parameter.type == "image2d_t"
    type_name = "float4" if is_image else str(spec.get("type", parameter.type))
    if not (element := _TYPE.fullmatch(type_name)):
        raise PydevmapError(f"`{parameter.name}` has type {type_name}: give its `type` in a spec")
    dtype, lanes = _SCALARS[element[1]], int(element[2] or 1)
    lanes += lanes == 3
    listed = spec.get("value", [])
    values = tuple(evaluate(v, names) for v in (listed if isinstance(listed, list) else [listed]))
    if is_value:
        values = values or (1 if dtype.startswith("f") else names["n"],)
        return Argument("value", dtype, math.ceil(len(values) / lanes) * lanes, values)
    if parameter.space == "local":
        return Argument("local", dtype, lanes * _whole(spec.get("count", "wgsize"), names))
    read_only = parameter.read_only or parameter.space == "constant"
    copy = str(spec.get("copy", "in" if read_only else "out" if parameter.write_only else "both"))
    if copy not in _COPIES:
        raise PydevmapError(f"`{parameter.name}`: `copy` must be one of {', '.join(_COPIES)}")
    count = items if is_image else _whole(spec.get("count", items), names)
    kind = "image" if is_image else "buffer"
    return Argument(kind, dtype, lanes * count, values, names["n"], *_COPIES[copy])


def _balanced(size: int, dimensions: int) -> tuple[int, ...]:
    """Factor `size` over the axes as evenly as halving allows."""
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
    if len(local) != len(wanted) or len(wanted) > 3:
        raise PydevmapError("`global` and `local` must have as many axes, from 1 to 3")
    whole_groups = tuple(math.ceil(a / b) * b for a, b in zip(wanted, local, strict=True))
    names["wgsize"] = math.prod(local)
    arguments = [
        _argument(each, spec.get("args", {}).get(each.name, {}), names, math.prod(whole_groups))
        for each in signature.parameters
    ]
    return Launch(whole_groups, local, arguments)
