"""The clang bindings, loaded on first use."""

from ctypes import CDLL
from functools import cache
from pathlib import Path
from typing import Any

from pydevmap.errors import PydevmapError
from pydevmap.toolchain.compiler import find_clang

_LIBRARIES = ("libclang-19.so.1", "libclang-22.so.1", "libclang.so.19.1", "libclang.so")


@cache
def bindings() -> Any:
    """Return `clang.cindex`, bound to a libclang that is at least as new as it is."""
    from clang import cindex

    if cindex.Config.loaded:
        return cindex
    beside_clang = Path(find_clang()).resolve().parents[1] / "lib" / "libclang.so"
    for library in (*_LIBRARIES, str(beside_clang)):
        try:
            CDLL(library)
        except OSError:
            continue
        cindex.Config.set_library_file(library)
        return cindex
    raise PydevmapError(
        "this needs libclang: on Debian or Ubuntu, run apt-get install libclang1-19"
    )
