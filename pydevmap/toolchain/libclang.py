"""The clang bindings, loaded on first use."""

from ctypes import CDLL
from functools import cache
from pathlib import Path
from typing import Any

from pydevmap.errors import PydevmapError
from pydevmap.toolchain.compiler import find_clang
from pydevmap.toolchain.versions import LLVM_MAJORS

_LIBRARIES = (*(f"libclang-{major}.so.1" for major in LLVM_MAJORS), "libclang.so.13", "libclang.so")


@cache
def bindings() -> Any:
    """Return `clang.cindex`, bound to an installed libclang."""
    from clang import cindex

    if cindex.Config.loaded:
        return cindex
    beside_clang = Path(find_clang()).resolve().parents[1] / "lib" / "libclang.so"
    for library in (*_LIBRARIES, str(beside_clang)):
        try:
            CDLL(library)
        except OSError:
            continue
        cindex.Config.set_compatibility_check(False)  # An older one lacks a few functions.
        cindex.Config.set_library_file(library)
        return cindex
    raise PydevmapError(
        "this needs libclang: on Debian or Ubuntu, run apt-get install libclang1-19"
    )
