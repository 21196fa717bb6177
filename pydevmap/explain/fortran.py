"""Read a Fortran file through pydevmap-fc, as a build does."""

import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from pydevmap.data.kernel import Kernel, load
from pydevmap.decisions.decision import Decision
from pydevmap.decisions.records import read_records
from pydevmap.errors import PydevmapError
from pydevmap.toolchain.wrapper import WRAPPER, check_own_flags, first_error

_SUFFIXES = (".f", ".for", ".fpp", ".f77", ".f90", ".f95", ".f03", ".f08", ".f18")


def is_fortran(file: Path) -> bool:
    return file.suffix.lower() in _SUFFIXES


def _compile(file: Path, flags: Sequence[str], output: Path) -> Path:
    """Module files go beside `output`, unless the flags give them a folder."""
    has_folder = any(flag.startswith(("-J", "-module-dir")) for flag in flags)
    modules = [] if has_folder else ["-module-dir", str(output.parent)]
    source = file.absolute() if str(file).startswith("-") else file
    command = [str(WRAPPER.with_name("pydevmap-fc")), "-O2", "-fopenmp", "-g", *modules, *flags]
    result = subprocess.run(
        [*command, source, "-o", output], stdin=subprocess.DEVNULL, capture_output=True
    )
    if result.returncode:
        raise PydevmapError(f"{file}: {first_error(result)}")
    return output


def read_fortran(file: Path, flags: Sequence[str]) -> tuple[list[Decision], list[Kernel]]:
    """The decisions, and their kernels unless flang's IR is too new for the core to read."""
    check_own_flags(flags)
    if not file.is_file():
        raise PydevmapError(f"{file}: No such file")
    kernels: list[Kernel] = []
    with TemporaryDirectory() as folder:
        built = _compile(file, [*flags, "-fdevmap=annotate", "-c"], Path(folder, "built.o"))
        decisions = read_records(built)
        # Flang cannot stop before the passes, so the features come from an unoptimised build.
        plain = [*flags, "-fdevmap=off", "-O0", "-S", "-emit-llvm"]
        with suppress(PydevmapError):
            kernels = load(_compile(file, plain, Path(folder, "plain.ll")), flags)
    # Flang's IR does not name its source file.
    return decisions, [
        replace(each, id=f"{file.name}:{each.id.partition(':')[2]}", file=str(file))
        for each in kernels
    ]
