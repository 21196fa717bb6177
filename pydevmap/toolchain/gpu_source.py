"""The flags with which clang reads the kernels of a CUDA or HIP file."""

import re
from collections.abc import Sequence
from pathlib import Path

_HEADERS = Path(__file__).with_name("gpu_headers")
_DEFAULT_GPU = {"cuda": "sm_80", "hip": "gfx906"}
_NAMES_GPU = re.compile(r"--(?:offload|cuda-gpu)-arch=([^,]*).*")


def names_toolkit(flags: Sequence[str]) -> bool:
    return any(flag.startswith(("--cuda-path=", "--rocm-path=", "--hip-path=")) for flag in flags)


def device_flags(language: str, flags: Sequence[str]) -> list[list[str]]:
    """Return the lists of flags to try in turn, each for the device code of one GPU.

    The stand-in headers come first: they read alike everywhere, and most toolkits suit only some
    versions of clang. A file that declares CUDA's names itself needs no headers at all, and one
    that uses a library such as CUB needs the toolkit.
    """
    named = [match[1] for match in map(_NAMES_GPU.fullmatch, flags) if match]
    gpu = next(iter(named), _DEFAULT_GPU[language])
    base = ["-O2", f"-x{language}", "--cuda-device-only", f"--offload-arch={gpu}", "-nogpulib"]
    if language == "cuda":
        base.append("-Wno-c++11-narrowing")  # nvcc only warns.
        # Without a toolkit, clang assumes an instruction set with no warp shuffles.
        base += ["--cuda-feature=+ptx78", "-Wno-unknown-cuda-version"]
    bare = [*base, "-nogpuinc", f"--cuda-path={_HEADERS}", "-Qunused-arguments"]
    stand_ins = [*bare, f"-I{_HEADERS}", "-fdeclspec", "-include", "pydevmap/gpu.h"]
    ways = [stand_ins, bare, base]
    if names_toolkit(flags):
        ways = [base, stand_ins, bare]
    rest = [flag for flag in flags if not _NAMES_GPU.fullmatch(flag)]
    return [[*way, *rest] for way in ways]
