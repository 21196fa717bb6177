"""Drive CMake, which builds the extensions, the plugins and the wrapper into the package folder.

CMAKE_ARGS passes options on, such as -DPYDEVMAP_LLVM_MAJORS=19. PYDEVMAP_BUILD_DIR keeps the CMake
build folder between runs.
"""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import Command, Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError

ROOT = Path(__file__).resolve().parent


class BuildWithCMake(build_ext):
    def package_folder(self) -> Path:
        in_place = self.inplace or self.editable_mode
        return (ROOT if in_place else Path(self.build_lib).resolve()) / "pydevmap"

    def run(self) -> None:
        if not (shutil.which("cmake") and shutil.which("ninja")):
            raise CompileError("the build needs CMake and Ninja: run pip install cmake ninja")
        folder = os.environ.get("PYDEVMAP_BUILD_DIR", self.build_temp)
        configure = [
            *("cmake", "-S", str(ROOT), "-B", folder, "-G", "Ninja"),
            f"-DCMAKE_MAKE_PROGRAM={shutil.which('ninja')}",
            "-DCMAKE_BUILD_TYPE=Release",
            f"-DPython_EXECUTABLE={sys.executable}",
            f"-DPYDEVMAP_PACKAGE_DIR={self.package_folder()}",
            # pip's build environment, which holds pybind11, is in a new place each time.
            "-Upybind11_DIR",
            *shlex.split(os.environ.get("CMAKE_ARGS", "")),
        ]
        for command in (configure, ["cmake", "--build", folder]):
            if subprocess.run(command).returncode:
                raise CompileError("the CMake build failed; its messages are above")
        if self.package_folder() != ROOT / "pydevmap":
            self.copy_plugin_sources(self.package_folder() / "lib" / "sources")

    def copy_plugin_sources(self, folder: Path) -> None:
        """For `pydevmap add-plugin`."""
        shutil.rmtree(folder, ignore_errors=True)
        for part in ("csrc", "passes"):
            shutil.copytree(ROOT / part, folder / part)
        shutil.copy(ROOT / "CMakeLists.txt", folder)

    def get_outputs(self) -> list[str]:
        return []

    def get_output_mapping(self) -> dict[str, str]:
        return {}


class CopyWrappers(Command):
    """Stands in for build_scripts, which reads every script as Python source."""

    def initialize_options(self) -> None:
        self.build_dir: str | None = None

    def finalize_options(self) -> None:
        self.set_undefined_options("build", ("build_scripts", "build_dir"))

    def get_source_files(self) -> list[str]:
        return []

    def run(self) -> None:
        self.run_command("build_ext")
        built = self.get_finalized_command("build_ext").package_folder() / "bin"
        self.mkpath(self.build_dir)
        for program in built.glob("pydevmap-*"):
            shutil.copy2(program, self.build_dir)


setup(
    ext_modules=[Extension("pydevmap._core", sources=[])],
    scripts=["pydevmap-cc"],  # CopyWrappers adds its other names.
    cmdclass={"build_ext": BuildWithCMake, "build_scripts": CopyWrappers},
)
