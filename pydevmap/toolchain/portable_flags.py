"""Turn a GCC or clang command into the clang flags that give its source the same meaning."""

import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import takewhile
from pathlib import Path

from pydevmap.toolchain.compiler import find_clang
from pydevmap.toolchain.nvcc_options import from_hipcc, from_nvcc

# The rest of a command may be GCC's alone, or write files.
_WITH_VALUE = (
    *("-D", "-U", "-I", "-x", "--sysroot", "-include", "-imacros", "-isystem", "-iquote"),
    *("-idirafter", "-isysroot", "-iprefix", "-iwithprefix", "-cxx-isystem", "-ivfsoverlay"),
)
_WITH_SEPARATE_VALUE = ("-target", "-iwithprefixbefore", "-isystem-after", "-include-pch")
_KEPT = re.compile(
    r"-(O[0-3sgz]?|Ofast|std=.*|ansi|nostd(lib)?inc.*|nobuiltininc|stdlib=.*|pthread|undef"
    r"|trigraphs|cl-.*|-target=.*|-gcc-(toolchain|install-dir)=.*|fpermissive|w|Wno-.*"
    r"|fno-builtin-.*|fdevmap-.*|-(offload|cuda-gpu)-arch=.*|-(cuda|rocm|hip)-path=.*|nogpu(inc|lib))"
)
_KEPT_IF_KNOWN = re.compile(
    r"-m(?!tune=).*|-f(no-)?(openmp.*|freestanding|hosted|builtin|exceptions|rtti|pic|PIC|pie|PIE"
    r"|(fast|finite|unsafe|associative|reciprocal|trapping|rounding)-math.*|math-errno|fp-.*"
    r"|signed-(char|zeros)|unsigned-char|short-(enums|wchar)|pack-struct.*|char8_t|common|asm"
    r"|gnu89-inline|gnu-keywords|operator-names|dollars-in-identifiers|ms-extensions|declspec"
    r"|wrapv|trapv|strict-(aliasing|overflow)|access-control|blocks|coroutines"
    r"|sized-deallocation|aligned-(new|allocation).*|(template|constexpr|bracket)-(depth|steps)=.*"
    r"|(macro|file)-prefix-map=.*|module-file=.*|prebuilt-module-path=.*|enable-matrix)"
)
_DROPPED_WITH_VALUE = (
    *("-o", "-MF", "-MT", "-MQ", "-MJ", "-Xlinker", "-Xassembler", "-mllvm"),
    *("-Xptxas", "-Xcudafe"),
)
_LONG_NAMES = {
    "--define-macro": "-D",
    "--undefine-macro": "-U",
    "--include-directory": "-I",
    "--include-directory-after": "-idirafter",
    "--include": "-include",
    "--imacros": "-imacros",
    "--language": "-x",
    "--std": "-std=",
    "--stdlib": "-stdlib=",
    "--target": "--target=",
}
_CROSS_COMPILER = re.compile(r"(\w+-[\w.-]+?)-(gcc|g\+\+|cc|c\+\+|clang|clang\+\+)(-[\d.]+)?")


@cache
def _clang_options() -> frozenset[str]:
    listing = subprocess.run([find_clang(), "--autocomplete=-"], capture_output=True, text=True)
    return frozenset(line.partition("\t")[0] for line in listing.stdout.splitlines())


def _unwrapped(words: Sequence[str]) -> Iterator[str]:
    """Yield the flags that are passed on to the preprocessor as if they were the compiler's."""
    for word in words:
        if word.startswith("-Wp,"):
            yield from word.split(",")[1:]
        elif word not in ("-Xclang", "-Xpreprocessor"):
            yield word


def _in_short_form(words: Iterator[str]) -> Iterator[str]:
    for word in words:
        name, joined, value = word.partition("=")
        if short := _LONG_NAMES.get(name):
            value = value if joined else next(words, "")
            yield from [short + value] if short.endswith("=") else [short, value]
        else:
            yield word


def _target_flags(command: Sequence[str]) -> Iterator[str]:
    """Read the compiler's name, which may follow a launcher such as ccache."""
    for word in takewhile(lambda word: not word.startswith("-"), command):
        if cross := _CROSS_COMPILER.fullmatch(Path(word).name):
            yield f"--target={cross[1]}"
            if installed := shutil.which(word):
                # Clang finds the C library's headers from there.
                yield f"--gcc-toolchain={Path(installed).resolve().parents[1]}"


def _in_clangs_words(command: Sequence[str]) -> Sequence[str]:
    """The arguments of a command, which nvcc and hipcc spell in their own ways."""
    names = {Path(word).name for word in takewhile(lambda word: not word.startswith("-"), command)}
    if "nvcc" in names:
        return list(from_nvcc(command[1:]))
    if "hipcc" in names:
        is_c = any(word.endswith(".c") for word in command)
        return from_hipcc(command[1:] if is_c else ["-xhip", *command[1:]])
    return command[1:]


def _header_flags(flag: str, file: str, command: Sequence[str], folder: Path) -> list[str]:
    """Read a precompiled header from its source, since other flags make the binary one unfit."""
    if flag == "-include-pch":
        header = file.rpartition(".")[0]
        if not (folder / header).is_file():
            return [flag, file]
        return [] if header in command else ["-Xclang", "-include", "-Xclang", header]
    if any((folder / f"{file}{suffix}").exists() for suffix in (".pch", ".gch")):
        return ["-Xclang", flag, "-Xclang", file]
    return [flag, file]


def portable_flags(command: Sequence[str], folder: Path = Path()) -> list[str]:
    """Keep the flags that give a command's source its meaning. It runs in `folder`."""
    flags = [*_target_flags(command)]
    words = _in_short_form(_unwrapped(_in_clangs_words(command)))
    for word in words:
        if word in _DROPPED_WITH_VALUE:
            next(words, None)
        elif word in ("-include", "-include-pch"):
            flags += _header_flags(word, next(words, ""), command, folder)
        elif word == "-x":
            language = next(words, "")
            flags += [word, "cuda" if language == "cu" else language]
        elif word.startswith("-isystem="):  # nvcc's spelling
            flags += word.split("=", 1)
        elif word in (*_WITH_VALUE, *_WITH_SEPARATE_VALUE):
            flags += [word, next(words, "")]
        elif word.startswith("-fopenmp=lib"):
            flags.append("-fopenmp")  # With libgomp, clang would emit no regions at all.
        elif word.startswith("-march=rv"):
            # PULP's GCC has extensions, such as xgap9, that clang rejects.
            flags.append(re.sub(r"(?<!fin)(?<!din)_?x[a-z0-9]+", "", word))
        elif (
            word.startswith(_WITH_VALUE)
            or _KEPT.fullmatch(word)
            or (_KEPT_IF_KNOWN.fullmatch(word) and re.sub("=.*", "=", word) in _clang_options())
        ):
            flags.append(word)
    if any(flag.startswith("-Wno-") for flag in flags):
        flags.append("-Wno-unknown-warning-option")
    return flags
