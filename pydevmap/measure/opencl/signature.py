"""Read the parameters of OpenCL kernels from the metadata in clang's IR."""

import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydevmap.errors import PydevmapError
from pydevmap.toolchain.compiler import default_flags, find_clang

_SPACES = {"0": "private", "1": "global", "2": "constant", "3": "local"}
_KERNEL = re.compile(
    r'^define [^@\n]*spir_kernel [^@\n]*@"?([^("]+)"?\((.*?)\n(.*?)^}', re.MULTILINE | re.DOTALL
)
_NODE = re.compile(r"^(!\d+) = !\{(.*)\}$", re.MULTILINE)
_ITEM = re.compile(r'!"([^"]*)"|i32 (\d+)')
_AXIS = re.compile(r"@_Z\d+get_(?:global|local|group)_idj\(i32 (?:noundef )?([012])\)")
_VECTOR = re.compile(r" __attribute__\(\(ext_vector_type\((\d+)\)\)\)")


@dataclass(frozen=True)
class Parameter:
    """`type` is the scalar, vector, struct or image type, with typedefs resolved and no `*`."""

    name: str
    space: str
    type: str
    read_only: bool
    write_only: bool


@dataclass(frozen=True)
class Signature:
    """`dimensions` counts the axes whose ids the kernel asks for."""

    name: str
    parameters: list[Parameter]
    dimensions: int
    required_local: tuple[int, ...]


def _signature(name: str, head: str, body: str, nodes: dict[str, list[str]]) -> Signature:
    metadata = {key: nodes.get(node, []) for key, node in re.findall(r"!(\w+) (!\d+)", head)}
    keys = ("name", "addr_space", "base_type", "type_qual", "access_qual")
    parameters = [
        Parameter(
            parameter,
            _SPACES.get(space, "global"),
            _VECTOR.sub(r"\1", type_name).rstrip("* "),
            "const" in qualifiers or access == "read_only",
            access == "write_only",
        )
        for parameter, space, type_name, qualifiers, access in zip(
            *(metadata.get(f"kernel_arg_{key}", []) for key in keys), strict=True
        )
    ]
    local = tuple(map(int, metadata.get("reqd_work_group_size", [])))
    axes = [*map(int, _AXIS.findall(body)), *(axis for axis, n in enumerate(local) if n > 1)]
    dimensions = max(axes, default=0) + 1
    return Signature(name, parameters, dimensions, local[:dimensions])


def read_signatures(path: Path, flags: Sequence[str]) -> dict[str, Signature]:
    """Drivers' own argument queries are optional, and leave typedefs unresolved."""
    # Optimising inlines the helpers that ask for a work-item's id.
    options = ["-O2", "-w", "-cl-kernel-arg-info", "-S", "-emit-llvm", "-o", "-"]
    command = [find_clang(), *default_flags(path, flags), *flags, *options, str(path.absolute())]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode:
        raise PydevmapError(f"{path}: cannot compile: {result.stderr.strip()}")
    nodes = {
        node: [text or number for text, number in _ITEM.findall(items)]
        for node, items in _NODE.findall(result.stdout)
    }
    return {
        name: _signature(name, head, body, nodes)
        for name, head, body in _KERNEL.findall(result.stdout)
    }
