"""Run the user's build through the wrappers, so that it compiles its OpenMP code anew.

Where a region calls into other files, those are remade too, to say what their functions do.
"""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from pydevmap.errors import PydevmapError
from pydevmap.measure.openmp.region_counts import FOLDER_VARIABLE
from pydevmap.toolchain.guardian import tell_guardian
from pydevmap.toolchain.processes import describe_exit, started
from pydevmap.toolchain.wrapper import WRAPPER
from pydevmap.tune.host.dates import (
    RECORD,
    SUMMARIES,
    date_back,
    dates_of,
    mark_stale,
    restore_dates,
)
from pydevmap.tune.host.tree import (
    build_folders,
    changed_since,
    compiler_outputs,
    files_below,
    logged_outputs,
)

_INSTRUMENTED, _CALLS_OTHER_FILES = FOLDER_VARIABLE.encode(), b"'linked':["
_OPENMP = (b"__kmpc_fork_call", b"GOMP_parallel")
# CMake gives the cause on the line after one that ends in a colon.
_ERROR_LINE = re.compile(r"(?im)^.*(\berror\b|undefined reference|not found|\*{3}).*((?<=:)\n.*)?")
_MOST_LOG_BYTES = 1 << 20
_USE_THE_WRAPPER = (
    'make the build use $CC and $CXX, as in --build \'make CC="$CC" CXX="$CXX"\'. CMake keeps its '
    "first compiler: configure a new folder inside the command, as in "
    "--build 'cmake -B tuned && cmake --build tuned'"
)


def _is_linked(path: Path) -> bool:
    """Whether it is an ELF program or shared library."""
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(18)
    return head[:4] == b"\x7fELF" and head[16:].strip(b"\0") in (b"\2", b"\3")


class SavedBuild:
    """Copies of a build's programs and libraries, so that two builds can take turns in a race."""

    def __init__(self, outputs: Iterable[Path], folder: Path) -> None:
        own = Path(tempfile.mkdtemp(dir=folder))
        linked = filter(_is_linked, outputs)
        self._copies = {path: shutil.copy2(path, own / str(n)) for n, path in enumerate(linked)}

    def install(self) -> None:
        """Put them back with their dates. An interruption leaves each file whole."""
        for path, copy in self._copies.items():
            partial = path.with_name(f".{path.name}.pydevmap")
            try:
                shutil.copy2(copy, partial)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)


def wrapper_variables() -> dict[str, str]:
    """The wrappers have `clang` in their names, which some Makefiles look for."""
    names = {"CC": "pydevmap-clang", "CXX": "pydevmap-clang++", "FC": "pydevmap-fc"}
    wrappers = {variable: WRAPPER.with_name(name) for variable, name in names.items()}
    variables = {variable: str(path) for variable, path in wrappers.items() if path.exists()}
    for variable in names:
        chosen = os.environ.get(variable, "")
        if re.search("[cf]lang", chosen) and "pydevmap-" not in chosen:
            variables[f"PYDEVMAP_{variable}"] = os.environ.get(f"PYDEVMAP_{variable}", chosen)
    return variables


class Build:
    """A shell command that builds the program.

    Attributes:
        remade: the files that the latest build wrote.
        flags: those that the latest build was given, even if it failed.
    """

    def __init__(self, command: str) -> None:
        self.command = command
        self._log_folder = tempfile.gettempdir()
        self.remade: list[Path] = []
        self.flags: Sequence[str] = ()
        self._ever_remade: set[Path] = set()

    def _execute(self, flags: Sequence[str], output_log: str) -> None:
        variables = {**os.environ, **wrapper_variables(), "PYDEVMAP_OVERRIDE": shlex.join(flags)}
        variables["PYDEVMAP_OUTPUT_LOG"] = output_log
        variables["PATH"] = f"{os.environ.get('PATH', os.defpath)}{os.pathsep}{WRAPPER.parent}"
        with tempfile.TemporaryFile() as log:
            command = ["sh", "-c", self.command]
            with started(command, env=variables, stdout=log, stderr=subprocess.STDOUT) as process:
                if not process.wait():
                    return
            account = describe_exit(process.returncode, log)
            log.seek(0)
            said = log.read()
        if cause := _ERROR_LINE.search(said[-_MOST_LOG_BYTES:].decode(errors="replace")):
            account = f"{account.partition(':')[0]}: {' '.join(cause[0].split())[:300]}"
        remedy = f"run it yourself with CC={variables['CC']} to see why"
        if said:
            file, name = tempfile.mkstemp(".log", "pydevmap-build-", self._log_folder)
            with os.fdopen(file, "wb") as kept:
                kept.write(said)
            remedy = f"all that it printed is in {name}"
        raise PydevmapError(f"the build failed: it {account} ({remedy})")

    def _run(self, flags: Sequence[str], *marks: bytes) -> None:
        self.flags = flags
        descriptor, log = tempfile.mkstemp(prefix="pydevmap-outputs-")
        os.close(descriptor)
        folders = build_folders(self.command)
        # Once a build has shown which outputs are its own, the others are left alone.
        known = self._ever_remade if marks and self._ever_remade else files_below(folders)
        dates = dates_of(compiler_outputs(known, *marks))
        tell_guardian({"dates": dates, "log": log})
        date_back(dates)
        before = files_below(folders)
        try:
            self._execute(flags, log)
        finally:
            self.remade = changed_since(before, build_folders(self.command))
            self.remade += logged_outputs(Path(log)).keys() - before.keys() - {*self.remade}
            self._ever_remade.update(self.remade)
            tell_guardian({"remade": [*map(str, self._ever_remade)], "log": None})
            Path(log).unlink()
            restore_dates(dates)

    def run(self, *flags: str) -> None:
        """Build with -fdevmap flags that overrule the build's own; with none, as it would alone."""
        self._run(flags, RECORD, *_OPENMP)

    def run_first(self, *flags: str) -> None:
        """As `run`. An earlier build by another compiler may have left OpenMP out altogether."""
        had_outputs = any(compiler_outputs(files_below(build_folders(self.command))))
        self.run(*flags)
        if had_outputs and not any(compiler_outputs(self.remade, RECORD, *_OPENMP)):
            self._run(flags)

    def run_instrumented(self, *flags: str) -> None:
        """As `run`, after a build that has recorded the regions."""
        if any(compiler_outputs(self.remade, _CALLS_OTHER_FILES)):
            self._run(flags)
        else:
            self.run(*flags)

    def restore(self, *flags: str) -> None:
        self._run(flags, RECORD, SUMMARIES, *_OPENMP)

    def save(self, folder: Path) -> SavedBuild:
        return SavedBuild(self._ever_remade, folder)

    def instrumented_files(self) -> list[Path]:
        return sorted(compiler_outputs(self._ever_remade, _INSTRUMENTED))

    def mark_stale(self) -> None:
        """Make the user's next build remake what these builds have changed."""
        mark_stale(self._ever_remade)

    def why_no_region_ran(self) -> str:
        """Give the cause and the remedy, after an instrumented build."""

        def first(*marks: bytes) -> str | None:
            path = next(compiler_outputs(self.remade, *marks), None)
            return os.path.relpath(path) if path else None

        if found := first(_INSTRUMENTED):
            return (
                f"the run reached no OpenMP region, though {found} has some: "
                "give a command that runs this build, on an input that takes the parallel path"
            )
        if found := first(*_OPENMP):
            return f"the build ignored the wrapper for {found}: {_USE_THE_WRAPPER}"
        if not (found := first()):
            return (
                "the build compiled nothing below this folder, and the run reached no instrumented "
                "region: run tune above the build's outputs, or make the command rebuild, as in "
                "--build 'make clean all'"
            )
        if not first(b"clang version", b"LLVM"):
            return f"the build ignored the wrapper: clang did not make {found}; {_USE_THE_WRAPPER}"
        return (
            "the program has no OpenMP parallel region: "
            "if its source has, make the build pass -fopenmp to clang"
        )
