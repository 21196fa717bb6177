"""Read the parameters of OpenCL kernels from the metadata in clang's IR."""

import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydevmap import _core
from pydevmap.errors import PydevmapError
from pydevmap.toolchain.compiler import default_flags, find_clang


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


def read_signatures(path: Path, flags: Sequence[str]) -> dict[str, Signature]:
    """Drivers' own argument queries are optional, and leave typedefs unresolved."""
    # Optimising inlines the helpers that ask for a work-item's id.
    options = ["-O2", "-w", "-cl-kernel-arg-info", "-c", "-emit-llvm", "-o", "-"]
    command = [find_clang(), *default_flags(path, flags), *flags, *options, str(path.absolute())]
    result = subprocess.run(command, capture_output=True, check=False)
    if result.returncode:
        said = result.stderr.decode(errors="replace").strip()
        raise PydevmapError(f"{path}: cannot compile: {said}")
    return {
        name: Signature(name, [Parameter(**each) for each in parameters], axes, tuple(local))
        for name, parameters, axes, local in _core.read_signatures(result.stdout, os.fsencode(path))
    }
