"""The flags with which clang reads the kernels of a CUDA or HIP file."""

import re
import subprocess
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TypeVar

from pydevmap.errors import PydevmapError
from pydevmap.toolchain.cuda_toolkits import Toolkit, find_toolkits, toolkit_at
from pydevmap.toolchain.nvcc_options import from_hipcc, from_nvcc
from pydevmap.toolchain.versions import find_tool, major_of, plugin_majors

_Result = TypeVar("_Result")

_HEADERS = Path(__file__).with_name("gpu_headers")
_DEFAULT_GPU = {"cuda": "sm_80", "hip": "gfx906"}
_NAMES_GPU = re.compile(r"--(?:offload|cuda-gpu)-arch=([^,]*).*")
_GPU = re.compile(r"(sm_)(\d+)[af]?|(gfx)([\da-f]+)(?::.*)?")
_BARE = ("-nogpuinc", f"--cuda-path={_HEADERS}")
_STAND_INS = (*_BARE, f"-I{_HEADERS}", "-fdeclspec", "-include", "pydevmap/gpu.h")
_NVCC_ONLY_WARNS = ("-Wno-c++11-narrowing", "-Wno-register", "-Wno-reserved-user-defined-literal")
_FIRST_WITH_NEW_LAUNCH = 9020
_REMEDY = {
    "cuda": "pip install 'pydevmap[cuda]' adds NVIDIA's, and --cuda-path= names a toolkit",
    "hip": "--rocm-path= names an installed ROCm",
}


@cache
def _nearest_known(gpu: str, language: str, clang: str) -> str:
    """`gpu` if this clang knows it, and else the closest older one that it does."""

    def is_known(name: str) -> bool:
        flags = [f"-x{language}", f"--offload-arch={name}", "--cuda-device-only", "-nogpulib"]
        command = [clang, "-###", "-S", *flags, *_BARE, "/dev/null"]
        return b"error: " not in subprocess.run(command, capture_output=True).stderr

    def age(name: str) -> int:
        parts = _GPU.fullmatch(name)
        return int(parts[2] or parts[4], 16) if parts else 0

    if gpu == _DEFAULT_GPU[language] or not age(gpu) or gpu[0] != _DEFAULT_GPU[language][0]:
        return gpu
    if is_known(gpu):
        return gpu
    target = "nvptx64" if language == "cuda" else "amdgcn"
    command = [clang, f"--target={target}", "--print-supported-cpus"]
    listed = subprocess.run(command, capture_output=True, text=True).stderr.split()
    older = sorted((name for name in listed if 0 < age(name) <= age(gpu)), key=age, reverse=True)
    return next(filter(is_known, older), gpu)


def _in_clangs_words(language: str, flags: Sequence[str]) -> list[str]:
    return list(from_nvcc(flags, among_clangs=True)) if language == "cuda" else from_hipcc(flags)


def _first_gpu(language: str, flags: Sequence[str]) -> str:
    gpus = (match[1] for match in map(_NAMES_GPU.fullmatch, flags) if match)
    return next(gpus, _DEFAULT_GPU[language])


def newer_clang_for_gpu(language: str, flags: Sequence[str], clang: str) -> str | None:
    """If `clang` does not know the GPU in `flags`, the newest clang with a plugin that does."""
    gpu = _first_gpu(language, _in_clangs_words(language, flags))
    if _nearest_known(gpu, language, clang) == gpu:
        return None
    for major in sorted(plugin_majors(), reverse=True):
        newer = major > (major_of(clang) or 0) and find_tool("clang", major)
        if newer and _nearest_known(gpu, language, newer) == gpu:
            return newer
    return None


def _device_flags(language: str, gpu: str, clang: str) -> list[str]:
    known = _nearest_known(gpu, language, clang)
    # The wrapper takes the profile from the first GPU that is named, and clang ignores this one.
    flags = ["-Xopenmp-target", f"-march={gpu}"] if known != gpu else []
    flags += ["-O2", f"-x{language}", "--cuda-device-only", f"--offload-arch={known}", "-nogpulib"]
    flags += ["-Qunused-arguments", "-ferror-limit=1"]
    if language == "cuda":
        # Without libdevice, clang assumes an instruction set with no warp shuffles.
        major = major_of(clang) or 0
        ptx = 78 if major < 17 else 80 if major < 20 else 87 if major < 22 else 90
        flags += [f"--cuda-feature=+ptx{ptx}", "-Wno-unknown-cuda-version", *_NVCC_ONLY_WARNS]
        flags += ["-Xclang", "-fcuda-allow-variadic-functions"]  # Thrust and CUB declare some.
    return flags


def _toolkit_flags(toolkit: Toolkit, flags: Sequence[str]) -> list[str]:
    """Clang's own search wants a whole toolkit, and ignores its version under -nogpulib."""
    found = [*_BARE]
    if toolkit.version >= _FIRST_WITH_NEW_LAUNCH:
        # It only selects the launch call, and a version that clang does not know counts as old.
        found += ["-Xclang", "-target-sdk-version=11.0"]
    if {"-nogpuinc", "-nocudainc"}.isdisjoint(flags):
        # Debian's are in /usr/include, which must keep its place after the C++ library.
        found += [f"-isystem{each}" for each in toolkit.folders if each != Path("/usr/include")]
        found += [f"-idirafter{_HEADERS}", "-include", "pydevmap/toolkit.h"]
    return found


def _named_toolkit(flags: Sequence[str], folder: Path) -> list[str] | None:
    for flag in reversed(flags):
        name, _, root = flag.partition("=")
        if name == "--cuda-path" and (toolkit := toolkit_at(folder / root)):
            return _toolkit_flags(toolkit, flags)
        if name in ("--cuda-path", "--rocm-path", "--hip-path"):
            return []
    return None


def compile_device_code(
    language: str,
    flags: Sequence[str],
    clang: str,
    folder: Path,
    compile_with: Callable[[list[str]], _Result],
) -> _Result:
    """Call `compile_with` for the device code of one GPU, with each set of headers in turn.

    Unless a toolkit is named, the stand-in headers come first: they are quick, and read alike
    everywhere. A file that declares CUDA's names itself needs no headers at all, and one that uses
    a library such as CUB needs a toolkit.
    """
    is_cuda = language == "cuda"
    flags = _in_clangs_words(language, flags)
    base = _device_flags(language, _first_gpu(language, flags), clang)
    rest = [flag for flag in flags if not _NAMES_GPU.fullmatch(flag)]

    ways = {"stand-ins": [*_STAND_INS, *["-D__NVCC__"] * is_cuda], "bare": [*_BARE]}
    if (named := _named_toolkit(flags, folder)) is not None:
        ways = {"named": named, **ways}
    elif not is_cuda:
        ways["rocm"] = []
    else:
        for number, toolkit in enumerate(find_toolkits()):
            ways[f"toolkit {number}"] = _toolkit_flags(toolkit, flags)
    if is_cuda:  # Some libraries keep for nvcc what clang cannot read.
        ways["stand-ins as clang"] = [*_STAND_INS]

    failures = {}
    for name, way in ways.items():
        try:
            return compile_with([*base, *way, *rest])
        except PydevmapError as error:
            failures[name] = error
    if "named" in failures:
        raise failures["named"]
    if "error: redefinition of" in str(failures["stand-ins"]):  # It declares CUDA's names itself.
        raise failures["bare"]
    if by_toolkit := [error for name, error in failures.items() if name.startswith("toolkit")]:
        raise by_toolkit[-1]
    raise PydevmapError(
        f"{failures['stand-ins']} (pydevmap's own headers hold only the common parts of "
        f"{language.upper()}; {_REMEDY[language]})"
    )
