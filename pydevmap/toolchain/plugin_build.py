"""Build the plugin for a compiler that was installed after pydevmap."""

import os
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path

from pydevmap.atomic import write_atomically
from pydevmap.errors import PydevmapError
from pydevmap.toolchain.versions import (
    LLVM_MAJORS,
    PACKAGE,
    SUPPORTED,
    major_of,
    plugin_path,
    tools_note,
)
from pydevmap.toolchain.wrapper import first_error, plan


def _sources() -> Path:
    """An installed package has a copy; an editable one is in its checkout."""
    for folder in (PACKAGE / "lib" / "sources", PACKAGE.parent):
        if (folder / "passes" / "Plugin.cpp").exists():
            return folder
    raise PydevmapError("this installation lacks the plugin's sources: reinstall pydevmap")


def _llvm_config(compiler: str, major: int) -> str:
    beside = Path(compiler).resolve().with_name("llvm-config")
    for name in (str(beside), f"llvm-config-{major}", "llvm-config"):
        if (found := shutil.which(name)) and major_of(found) == major:
            headers = subprocess.run([found, "--includedir"], capture_output=True).stdout
            if Path(os.fsdecode(headers).strip(), "llvm/IR/Module.h").exists():
                return found
    raise PydevmapError(
        f"the plugin for {compiler} needs LLVM's headers: run apt-get install llvm-{major}-dev, "
        f"or conda install -c conda-forge llvmdev={major}"
    )


def _build(major: int, llvm_config: str, scratch: Path) -> None:
    path = os.pathsep.join([os.environ.get("PATH", os.defpath), sysconfig.get_path("scripts")])
    cmake, ninja = (shutil.which(name, path=path) for name in ("cmake", "ninja"))
    if not (cmake and ninja):
        raise PydevmapError("building a plugin needs CMake and Ninja: run pip install cmake ninja")
    configure = [
        *(cmake, "-S", str(_sources()), "-B", str(scratch / "build"), "-G", "Ninja"),
        *(f"-DCMAKE_MAKE_PROGRAM={ninja}", "-DCMAKE_BUILD_TYPE=Release"),
        *shlex.split(os.environ.get("CMAKE_ARGS", "")),
        *("-DPYDEVMAP_PLUGINS_ONLY=ON", f"-DPYDEVMAP_PACKAGE_DIR={scratch}"),
        *(f"-DPYDEVMAP_LLVM_MAJORS={major}", f"-DLLVM_CONFIG_{major}={llvm_config}"),
    ]
    for command in (configure, [cmake, "--build", str(scratch / "build")]):
        result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        if result.returncode:
            result.stderr = result.stdout
            cause = result.stdout.decode(errors="replace").partition("CMake Error")[2].strip()
            raise PydevmapError(
                f"the plugin for LLVM {major} did not build: {cause or first_error(result)}"
            )


def supported_major(compiler: str) -> int:
    """Return the compiler's LLVM major, or raise PydevmapError if no plugin can serve it."""
    found = plan([compiler, "-fdevmap=off"])
    if not found.clang_major:
        raise PydevmapError(f"{found.obstacle}; only clang and flang load plugins")
    if found.clang_major not in LLVM_MAJORS:
        raise PydevmapError(
            f"{found.compiler} is of LLVM {found.clang_major}; pydevmap supports {SUPPORTED}"
        )
    return found.clang_major


def add_plugin(compiler: str) -> Path:
    """Build and install the plugin, in place of any other for that major. Return its path."""
    major = supported_major(compiler)
    llvm_config = _llvm_config(plan([compiler, "-fdevmap=off"]).compiler, major)
    plugin = plugin_path(major)
    if not os.access(plugin.parent, os.W_OK):
        raise PydevmapError(f"{plugin.parent}: cannot write there; run this as its owner")
    with tempfile.TemporaryDirectory(prefix="pydevmap-") as scratch:
        _build(major, llvm_config, Path(scratch))
        for path in (tools_note(major), plugin):
            write_atomically(path, Path(scratch, "lib", path.name).read_bytes())
    return plugin
