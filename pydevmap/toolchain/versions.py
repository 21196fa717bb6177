"""The supported versions of LLVM, and where each one's programs are."""

import os
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
# The order is that of preference: the shipped models were made with the first.
LLVM_MAJORS = [*map(int, Path(__file__).with_name("llvm-majors.txt").read_text().split())]
SUPPORTED = f"{min(LLVM_MAJORS)} to {max(LLVM_MAJORS)}"


def plugin_path(major: int) -> Path:
    return PACKAGE / "lib" / f"pydevmap-llvm{major}.so"


def tools_note(major: int) -> Path:
    """A file that names the folder of the LLVM that the plugin was built with."""
    return PACKAGE / "lib" / f"llvm{major}-tools.txt"


def plugin_majors() -> list[int]:
    """The LLVM majors that this installation has a plugin for."""
    return [major for major in LLVM_MAJORS if plugin_path(major).exists()]


@cache
def major_of(program: str) -> int | None:
    """The LLVM major that a program's --version gives."""
    try:
        version = subprocess.run([program, "--version"], capture_output=True).stdout
    except OSError:
        return None
    found = re.search(rb"(?:^|(?:clang|flang|flang-new|LLVM) version )(\d+)\.", version)
    return int(found[1]) if found else None


def find_tool(name: str, major: int) -> str | None:
    """Return that version of one of LLVM's programs, as Debian or conda-forge installs it."""
    folders = [f"/usr/lib/llvm-{major}/bin"]
    if tools_note(major).exists():
        folders.append(os.fsdecode(tools_note(major).read_bytes()).rstrip("\n"))
    if versioned := shutil.which(f"{name}-{major}"):
        return versioned
    candidates = [shutil.which(name, path=folder) for folder in (*folders, None)]
    return next((each for each in candidates if each and major_of(each) == major), None)
