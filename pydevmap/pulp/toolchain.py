"""Build a kernel file for the cluster, and natively for the checksum that it must print."""

import hashlib
import os
import platform
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from pydevmap.atomic import write_atomically
from pydevmap.errors import PydevmapError
from pydevmap.pulp.program import Program
from pydevmap.toolchain.compiler import find_clang
from pydevmap.toolchain.wrapper import first_error

RUNTIME = Path(__file__).parent / "runtime"
_RUNTIME_SOURCES = ("start.S", "team.c", "loops.c", "sync.c", "libc.c", "main.c")
_NATIVE_SECONDS = 60
_FOR_THE_CLUSTER_ONLY = ("-fdevmap", "-fopenmp", "-m", "--target=", "-O", "-R")


def target_flags() -> list[str]:
    """Return the clang flags that compile OpenMP code for the cluster."""
    return [
        *("--target=riscv32-unknown-elf", "-march=rv32imc_zfinx", "-mabi=ilp32", "-O2"),
        *("-ffreestanding", "-fno-math-errno", "-mno-relax", "-fopenmp"),
    ]


def header_flags() -> list[str]:
    """Return the flags that find the runtime's omp.h and string.h."""
    return ["-isystem", str(RUNTIME / "include")]


@cache
def _find_lld() -> str:
    clang = Path(shutil.which(find_clang()) or "").resolve()
    lld = shutil.which("ld.lld", path=clang.parent) or shutil.which("ld.lld")
    if not lld:
        raise PydevmapError("linking for the cluster needs lld: apt-get install lld-19")
    return lld


def _explain_failure(messages: str) -> str | None:
    if excess := re.findall(r"region 'TCDM': overflowed by (\d+) bytes", messages):
        return (
            f"the data overflow TCDM by {max(map(int, excess))} bytes "
            "(of its 64 KiB, 8 are kept for the stacks)"
        )
    if missing := re.search(r"undefined symbol: (\S+)", messages):
        symbol = missing[1]
        if symbol in ("setup", "kernel", "checksum"):
            return f"defines no {symbol}(); a kernel file has setup(), kernel() and checksum()"
        if re.fullmatch(r"__\w+df\w*", symbol):
            return f"computes in double precision ({symbol}), which the cores lack: use float"
        return f"uses {symbol}, which the PULP runtime lacks"
    if "undeclared identifier 'BYTES'" in messages:
        return "needs its size, such as -DBYTES=2048"
    return None


def _run_tool(command: Sequence[str | Path], subject: object, folder: Path | None = None) -> str:
    """Return the tool's warnings and remarks."""
    result = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    messages = result.stderr.decode(errors="replace")
    if result.returncode:
        cause = _explain_failure(messages) or first_error(result)
        raise PydevmapError(cause if cause.startswith(f"{subject}:") else f"{subject}: {cause}")
    return messages


def _compile_runtime(folder: Path) -> None:
    sources = [RUNTIME / name for name in _RUNTIME_SOURCES]
    flags = [*target_flags(), "-fno-openmp", *header_flags(), "-ffunction-sections"]
    _run_tool([find_clang(), *flags, "-fdata-sections", "-c", *sources], RUNTIME, folder)
    objects = [f"{source.stem}.o" for source in sources]
    _run_tool([_find_lld(), "-r", *objects, "-o", "out.o"], RUNTIME, folder)


def _compile_native_driver(folder: Path) -> None:
    command = [find_clang(), *header_flags(), "-c", str(RUNTIME / "native.c"), "-o", "out.o"]
    _run_tool(command, RUNTIME, folder)


@cache
def _prebuilt(make: Callable[[Path], None]) -> bytes:
    """Return the object that `make` writes, from the user's cache folder if it is there."""
    digest = hashlib.sha256(f"{make.__name__} {platform.machine()}".encode())
    clang = Path(shutil.which(find_clang()) or "").resolve()
    digest.update(os.fsencode(f"{clang} {clang.stat().st_mtime_ns}"))
    for source in [Path(__file__), *sorted(RUNTIME.rglob("*.[chS]"))]:
        digest.update(source.read_bytes())
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    kept = Path(home, "pydevmap", f"runtime-{digest.hexdigest()[:24]}.o")
    with suppress(OSError):
        if content := kept.read_bytes():
            return content
    with tempfile.TemporaryDirectory(prefix="pydevmap-") as folder:
        make(Path(folder))
        content = Path(folder, "out.o").read_bytes()
    with suppress(OSError, PydevmapError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(kept, content)
    return content


def build_kernel(
    source: Path,
    flags: Sequence[str] = (),
    compiler: Sequence[str | Path] = (),
    report: Callable[[str], object] | None = None,
) -> Program:
    """Compile `source` and link it to the runtime, whose main() calls kernel() twice.

    `compiler` is a command to use in place of clang, and `report` gets its warnings and remarks.
    """
    if not source.is_file():
        raise PydevmapError(f"{source}: {'not a file' if source.exists() else 'no such file'}")
    with tempfile.TemporaryDirectory(prefix="pydevmap-") as folder:
        runtime, kernel, elf = (Path(folder, name) for name in ("runtime.o", "kernel.o", "out"))
        command = [*(compiler or [find_clang()]), *target_flags(), *header_flags(), *flags]
        messages = _run_tool([*command, "-c", "-o", kernel, _operand(source)], source)
        if report and messages:
            report(messages)
        runtime.write_bytes(_prebuilt(_compile_runtime))
        link = [_find_lld(), "--no-relax", "--gc-sections", "--threads=1"]
        _run_tool([*link, "-T", RUNTIME / "link.ld", runtime, kernel, "-o", elf], source)
        return Program(str(source), elf.read_bytes())


def _operand(source: Path) -> str:
    """A name that clang cannot take for an option or a response file."""
    return f"./{source}" if str(source).startswith(("-", "@")) else str(source)


def checksum_in(output: str) -> str | None:
    found: list[str] = re.findall(r"checksum=([0-9a-f]{8})\n", output)
    return found[-1] if found else None


def native_checksum(source: Path, flags: Sequence[str] = ()) -> str:
    """Return the checksum after one serial call of kernel() on this machine."""
    # As on the cluster, char is unsigned and a * b + c is rounded once (given the hardware).
    like_the_cluster = ["-funsigned-char", "-fno-math-errno", "-ffreestanding"]
    if platform.machine() == "x86_64":
        like_the_cluster.append("-march=native")
    own = [flag for flag in flags if not flag.startswith(_FOR_THE_CLUSTER_ONLY)]
    subject = f"{source}: the native check"
    with tempfile.TemporaryDirectory(prefix="pydevmap-") as folder:
        driver, program = Path(folder, "driver.o"), Path(folder, "out")
        driver.write_bytes(_prebuilt(_compile_native_driver))
        command = [find_clang(), "-O1", *like_the_cluster, *header_flags(), *own]
        command += [f"--ld-path={_find_lld()}", _operand(source), "-xnone", str(driver), "-lm"]
        _run_tool([*command, "-o", program], subject)
        try:
            result = subprocess.run(
                [program], stdin=subprocess.DEVNULL, capture_output=True, timeout=_NATIVE_SECONDS
            )
        except subprocess.TimeoutExpired as error:
            raise PydevmapError(f"{subject}: still running after {_NATIVE_SECONDS} s") from error
    checksum = checksum_in(result.stdout.decode(errors="replace"))
    if result.returncode or not checksum:
        raise PydevmapError(f"{subject}: ended with status {result.returncode} and no checksum")
    return checksum
