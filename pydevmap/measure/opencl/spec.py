"""Read the spec file, which says how to launch kernels whose signatures do not."""

import ast
import json
import operator
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pydevmap.data.text import read_text
from pydevmap.errors import PydevmapError
from pydevmap.measure.opencl.signature import Signature

Spec = dict[str, Any]

COUNT_LIMIT = 2**48

_KERNEL_KEYS = {
    **dict.fromkeys(("sizes", "global", "local", "offset"), list),
    "args": dict,
    "skip": bool,
}
_TYPE_NAMES = {list: "a non-empty list", dict: "a table", bool: "true or false"}
_ARGUMENT_KEYS = ("count", "value", "type", "copy")
_OPERATORS: dict[type[ast.operator], Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}


def evaluate(expression: object, names: Mapping[str, int]) -> float:
    """Return a number, or the value of arithmetic over `names`, such as "n * n / 4"."""

    def value(node: ast.expr) -> float:
        match node:
            case ast.Constant(value=int(number) | float(number)):
                return number
            case ast.Name(id=name) if name in names:
                return names[name]
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return -value(operand)
            case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](value(left), value(right))
        raise ValueError(node)

    try:
        result = value(ast.parse(str(expression).strip(), mode="eval").body)
        float(result)  # Python's integers outgrow every type that a kernel has.
    except (SyntaxError, ValueError, ArithmeticError, RecursionError, MemoryError) as error:
        raise PydevmapError(
            f"cannot work out {expression!r:.80}: use numbers, {', '.join(names)} and + - * / // %"
        ) from error
    return result


def _check(spec: object, signature: Signature) -> Spec:
    if not isinstance(spec, dict):
        raise PydevmapError(f"must be a table of {', '.join(_KERNEL_KEYS)}")
    for key, value in spec.items():
        if key not in _KERNEL_KEYS:
            raise PydevmapError(f"`{key}` is none of {', '.join(_KERNEL_KEYS)}")
        if not isinstance(value, _KERNEL_KEYS[key]) or value == []:
            raise PydevmapError(f"`{key}` must be {_TYPE_NAMES[_KERNEL_KEYS[key]]}")
    if not all(isinstance(size, int) and 0 < size < COUNT_LIMIT for size in spec.get("sizes", [])):
        raise PydevmapError("`sizes` must be whole numbers above zero and below 2^48")
    names = [parameter.name for parameter in signature.parameters]
    for name, argument in spec.get("args", {}).items():
        if name not in names:
            raise PydevmapError(f"has no parameter `{name}`, only {', '.join(names)}")
        if isinstance(argument, dict) and (unknown := set(argument) - set(_ARGUMENT_KEYS)):
            raise PydevmapError(f"{name}: `{min(unknown)}` is none of {', '.join(_ARGUMENT_KEYS)}")
    return spec


def read_specs(path: Path, signatures: Mapping[str, Signature]) -> dict[str, Spec]:
    """Return the checked spec of each kernel that the TOML or JSON file names."""
    text = read_text(path)
    try:
        specs = json.loads(text) if text.lstrip().startswith("{") else tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise PydevmapError(f"{path}: not TOML or JSON: {error}") from error
    checked = {}
    for name, spec in specs.items():
        if name not in signatures:
            raise PydevmapError(f"{path}: no kernel is named {name}, only {', '.join(signatures)}")
        try:
            checked[name] = _check(spec, signatures[name])
        except PydevmapError as error:
            raise PydevmapError(f"{path}: {name}: {error}") from error
    return checked
