"""Read compile_commands.json, and turn its commands into flags that clang accepts."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydevmap.errors import PydevmapError
from pydevmap.toolchain.compiler import SOURCE_SUFFIXES
from pydevmap.toolchain.libclang import bindings

# What decides the meaning of a source file. The rest may be GCC's alone, or write files.
_WITH_VALUE = (
    *("-D", "-U", "-I", "-x", "-target", "--sysroot", "-include", "-imacros"),
    *("-isystem", "-iquote", "-idirafter", "-isysroot"),
)
_KEPT = re.compile(
    r"-(O[0-3sz]?|Ofast|std=.*|ansi|nostdinc.*|stdlib=.*|pthread|m32|m64|cl-.*|-target=.*"
    r"|f(no-)?(openmp|openmp-simd|freestanding|builtin|exceptions|rtti|fast-math|math-errno"
    r"|signed-char|unsigned-char|short-enums|gnu89-inline|ms-extensions|wrapv)"
    r"|fopenmp=libomp|fopenmp-version=.*|fdevmap-.*)"
)
_MACHINE = re.compile(r"-m(arch=|abi=|cpu=|float-abi=|fpu=|avx|sse|fma|thumb).*")
_CROSS_COMPILER = re.compile(r"(\w+-[\w.-]+?)-(gcc|g\+\+|cc|c\+\+|clang|clang\+\+)(-[\d.]+)?")


@dataclass(frozen=True)
class Compile:
    """One source or IR file, its flags, and the folder that relative paths in them start from."""

    file: Path
    flags: Sequence[str]
    folder: Path | None = None

    def adding(self, *flags: str) -> "Compile":
        return replace(self, flags=[*self.flags, *flags])


def _expand_response_files(words: Sequence[str], folder: Path) -> Iterator[str]:
    for word in words:
        if word.startswith("@") and (folder / word[1:]).is_file():
            yield from shlex.split(os.fsdecode((folder / word[1:]).read_bytes()))
        else:
            yield word


def portable_flags(command: Sequence[str]) -> list[str]:
    """Keep the flags that give a GCC or clang command's source its meaning."""
    flags = []
    for word in command[:2]:
        if cross := _CROSS_COMPILER.fullmatch(Path(word).name):
            flags.append(f"--target={cross[1]}")
            if installed := shutil.which(word):
                # Clang finds the C library's headers from there.
                flags.append(f"--gcc-toolchain={Path(installed).resolve().parents[1]}")
    words = iter(command[1:])
    for word in words:
        if word in ("-o", "-MF", "-MT", "-MQ", "-Xclang", "-Xlinker", "-mllvm"):
            next(words, None)
        elif word in _WITH_VALUE:
            flags += [word, next(words, "")]
        elif word.startswith("-fopenmp=lib"):
            flags.append("-fopenmp")  # With libgomp, clang would emit no regions at all.
        elif word.startswith("-march=rv"):
            # PULP's GCC has extensions, such as xgap9, that clang rejects.
            flags.append(re.sub(r"(?<!fin)(?<!din)_?x[a-z0-9]+", "", word))
        elif word.startswith(_WITH_VALUE) or _KEPT.fullmatch(word) or _MACHINE.fullmatch(word):
            flags.append(word)
    return flags


def read_database(build_dir: Path, files: Sequence[Path] = ()) -> list[Compile]:
    """Return the commands for `files`, or for every C, C++ and OpenCL source."""
    path = build_dir if build_dir.is_file() else build_dir / "compile_commands.json"
    try:
        # libclang reports a damaged file only by printing, and hands back no cause.
        listed = json.loads(path.read_bytes())
        if not all({"directory", "file"} <= entry.keys() for entry in listed):
            raise ValueError('an entry lacks "directory" or "file"')
        commands = bindings().CompilationDatabase.fromDirectory(str(path.parent))
    except FileNotFoundError as error:
        raise PydevmapError(
            f"{path}: no such file; configure CMake with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
        ) from error
    except (ValueError, TypeError, AttributeError, bindings().CompilationDatabaseError) as error:
        raise PydevmapError(f"{path}: not a compilation database: {error}") from error

    wanted = {file.resolve(): file for file in files}
    compiles = []
    for command in commands.getAllCompileCommands() or ():
        folder = path.parent.resolve() / command.directory
        file = (folder / command.filename).resolve()
        if file in wanted if files else file.suffix in SOURCE_SUFFIXES:
            words = list(_expand_response_files(list(command.arguments), folder))
            compiles.append(Compile(file, portable_flags(words), folder))
    for absent in wanted.keys() - {each.file for each in compiles}:
        raise PydevmapError(f"{wanted[absent]}: not in {path}")
    return compiles
