"""Ask and run the native compiler wrapper, which alone knows how to load the plugin."""

import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydevmap.errors import PydevmapError, UsageError
from pydevmap.toolchain.versions import PACKAGE

WRAPPER = PACKAGE / "bin" / "pydevmap-cc"
CMAKE_DIR = PACKAGE / "cmake"
MAKE_INCLUDE = CMAKE_DIR / "pydevmap.mk"


@dataclass(frozen=True)
class Plan:
    """What the wrapper would do. `obstacle` says why it would only pass the compile through."""

    compiler: str
    clang_major: int | None
    obstacle: str | None
    plugin: str | None
    flags: list[str]


def first_error(result: subprocess.CompletedProcess[bytes]) -> str:
    """The line of a failed compiler's output that gives the cause."""
    lines = result.stderr.decode(errors="replace").strip().splitlines()
    if cause := next((line for line in lines if "error: " in line), lines and lines[-1]):
        return re.sub(r"^([\w+.-]+: )?error: (pydevmap: )?", "", cause)
    return f"{result.args[0]} ended with status {result.returncode}"


def run_wrapper(
    arguments: Sequence[str], *, cxx: bool = False, folder: Path | None = None
) -> subprocess.CompletedProcess[bytes]:
    """Return the finished process, or raise PydevmapError with the compiler's message."""
    wrapper = WRAPPER.with_name("pydevmap-c++") if cxx else WRAPPER
    if not wrapper.exists():
        raise PydevmapError(f"{wrapper} is missing: in the source folder, run pip install .")
    result = subprocess.run(
        [wrapper, *arguments], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True
    )
    if result.returncode:
        raise PydevmapError(first_error(result))
    return result


def plan(arguments: Sequence[str] = (), *, cxx: bool = False) -> Plan:
    """Describe a call with these arguments: a compiler first, if any, and -fdevmap flags."""
    answer = run_wrapper([*arguments, "-fdevmap-print-plan"], cxx=cxx).stdout
    compiler, major, obstacle, plugin, *flags = os.fsdecode(answer).split("\0")[:-1]
    return Plan(compiler, int(major) or None, obstacle or None, plugin or None, flags)


def check_own_flags(flags: Sequence[str]) -> None:
    """Raise UsageError for a malformed -fdevmap flag, whatever the files that flags name hold."""
    if own := [flag for flag in flags if flag.startswith("-fdevmap")]:
        try:
            plan([*own, "-fdevmap=off"])
        except PydevmapError as error:
            raise UsageError(error) if "-fdevmap" in str(error) else error from None
