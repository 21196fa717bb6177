"""The clang bindings, loaded on first use."""

from ctypes import CDLL
from functools import cache
from pathlib import Path
from typing import Any

from pydevmap import _core
from pydevmap.errors import PydevmapError
from pydevmap.toolchain.compiler import find_clang


@cache
def bindings() -> Any:
    """Return `clang.cindex`, bound to the libclang of the clang that reads source."""
    from clang import cindex

    if cindex.Config.loaded:
        return cindex
    beside_clang = (Path(find_clang()).resolve().parents[1] / "lib").glob("libclang.so*")
    for library in (f"libclang-{_core.LLVM_MAJOR}.so.1", *map(str, beside_clang)):
        try:
            CDLL(library)
        except OSError:
            continue
        cindex.Config.set_compatibility_check(False)  # An older one lacks a few functions.
        cindex.Config.set_library_file(library)
        return cindex
    raise PydevmapError(
        "this needs libclang: on Debian or Ubuntu, run "
        f"apt-get install libclang1-{_core.LLVM_MAJOR}"
    )
