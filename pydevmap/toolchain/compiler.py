"""Get IR from a file, through clang where the file is source."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

from pydevmap import _core
from pydevmap.errors import PydevmapError

IR_SUFFIXES = (".ll", ".bc")
_OPENCL_SUFFIXES = (".cl", ".clcpp")
_C_SUFFIXES = (".c", ".i", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".ii")
# The plugin sees IR before any pass has run, so training must too. Line tables give `line`.
_UNOPTIMISED_BITCODE = (
    *("-c", "-emit-llvm", "-o", "-", "-gline-tables-only", "-w"),
    *("-Xclang", "-disable-llvm-passes", "-fno-color-diagnostics"),
)


@cache
def _has_our_major(compiler: str) -> bool:
    try:
        version = subprocess.run([compiler, "--version"], capture_output=True, check=False).stdout
    except OSError:
        return False
    return f"clang version {_core.LLVM_MAJOR}.".encode() in version


def find_clang(cxx: bool = False) -> str:
    """Return a clang whose IR the linked LLVM can read: the user's own where it is one."""
    name = "clang++" if cxx else "clang"
    chosen = os.environ.get("PYDEVMAP_CXX" if cxx else "PYDEVMAP_CC")
    if chosen and _has_our_major(chosen):
        return chosen
    if versioned := shutil.which(f"{name}-{_core.LLVM_MAJOR}"):
        return versioned
    if (plain := shutil.which(name)) and _has_our_major(plain):
        return plain
    raise PydevmapError(
        f"reading source needs clang {_core.LLVM_MAJOR}: apt-get install clang-{_core.LLVM_MAJOR}"
    )


def _is_opencl(path: Path, flags: Sequence[str]) -> bool:
    language = "none"
    for flag, following in pairwise([*flags, ""]):
        if flag.startswith("-x"):
            language = flag.removeprefix("-x") or following
    return path.suffix in _OPENCL_SUFFIXES if language == "none" else language in ("cl", "clcpp")


def default_flags(path: Path, flags: Sequence[str]) -> list[str]:
    """Return what `path` needs besides `flags` for its kernels to show; they go before `flags`."""
    if _is_opencl(path, flags):
        has_target = any(flag == "-target" or flag.startswith("--target=") for flag in flags)
        return ["-O2"] if has_target else ["-O2", "--target=spir64"]
    return ["-O2", "-fopenmp"]


def _compile(path: Path, flags: Sequence[str]) -> bytes:
    if path.suffix not in _OPENCL_SUFFIXES + _C_SUFFIXES and not any(
        flag.startswith("-x") for flag in flags
    ):
        raise PydevmapError(
            f"{path}: not a .ll, .bc, .cl, .c or .cpp file; name its language with -x"
        )
    own_flags = [flag for flag in flags if not flag.startswith("-fdevmap")]
    command = [find_clang(), *default_flags(path, flags), *own_flags, *_UNOPTIMISED_BITCODE]
    result = subprocess.run([*command, "--", path], capture_output=True, check=False)
    if result.returncode != 0:
        lines = result.stderr.decode(errors="replace").splitlines()
        cause = next((line for line in lines if "error" in line), f"status {result.returncode}")
        raise PydevmapError(f"{path}: clang failed: {cause}")
    return result.stdout


def read_or_compile(path: Path, flags: Sequence[str] = ()) -> bytes:
    """Return the IR in `path`, or the IR that clang makes of it."""
    try:
        with path.open("rb") as file:
            if path.suffix.lower() in IR_SUFFIXES:
                return file.read()
    except OSError as error:
        raise PydevmapError(f"{path}: {error.strerror}") from error
    return _compile(path, flags)
