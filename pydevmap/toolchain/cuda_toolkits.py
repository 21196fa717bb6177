"""Find NVIDIA's headers: those of an installed toolkit, and those of its packages on PyPI."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_USUAL_ROOT = Path("/usr/local/cuda")


class Toolkit(NamedTuple):
    folders: tuple[Path, ...]
    version: int  # As CUDA_VERSION has it: 12030 is 12.3.


def _toolkit_of(folders: list[Path]) -> Toolkit | None:
    for header in (folder / "cuda.h" for folder in folders):
        if os.access(header, os.R_OK) and (
            version := re.search(rb"#\s*define\s+CUDA_VERSION\s+(\d+)", header.read_bytes())
        ):
            # Since CUDA 13, Thrust and CUB have a folder of their own.
            both = (each for folder in folders for each in (folder, folder / "cccl"))
            return Toolkit(tuple(each.resolve() for each in both if each.is_dir()), int(version[1]))
    return None


def toolkit_at(root: Path) -> Toolkit | None:
    """The layout is NVIDIA's, or else conda's."""
    return _toolkit_of([root / "include"]) or _toolkit_of(sorted(root.glob("targets/*/include")))


def _installed() -> Toolkit | None:
    roots = [Path(root) for name in ("CUDA_HOME", "CUDA_PATH") if (root := os.environ.get(name))]
    if nvcc := shutil.which("nvcc"):
        roots.append(Path(nvcc).resolve().parent.parent)
    return next(filter(None, map(toolkit_at, [*roots, _USUAL_ROOT])), None)


def _from_pypi() -> Iterator[Toolkit | None]:
    """Up to CUDA 12, each package has its own folder. Later ones share one, such as cu13."""
    for entry in sys.path:
        folders = sorted(Path(entry).glob("nvidia/*/include"))
        shared = [each for each in folders if re.fullmatch(r"cu\d+", each.parent.name)]
        separate = [each for each in folders if each not in shared]
        for group in (separate, *([each] for each in shared)):
            # PyTorch brings the runtime's headers, but not the compiler's.
            if any((each / "crt" / "host_runtime.h").exists() for each in group):
                yield _toolkit_of(group)


def find_toolkits() -> list[Toolkit]:
    return list(dict.fromkeys(filter(None, [_installed(), *_from_pypi()])))
