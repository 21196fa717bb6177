"""Run a program on an installed GVSoC, and count its trace as it is written."""

import io
import os
import re
import select
import shutil
import subprocess
import tempfile
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from pydevmap.errors import PydevmapError
from pydevmap.pulp.program import Executable
from pydevmap.pulp.simulator import MAX_CYCLES, Run, simulate
from pydevmap.pulp.trace import count_calls
from pydevmap.toolchain.processes import started

_PATHS = ("pe./insn", "pe./exec", "l1/bank.*/trace", "icache/l._bank./trace")
_TRACE_LINE = re.compile(rb" *-?\d+: +(-?\d+): \[")
_WARNING = re.compile(rb"\[(?:\x1b\[\d+m)?(\S+)/warning\b.*?\] *(.*)")
_BANNER = re.compile(rb"^Launching GVSOC with command: *\n.*\n", re.MULTILINE)
_MAX_LINE_BYTES = 1 << 16
_MAX_OUTPUT_LINES = 100_000
_SUSPICIOUS_SECONDS = 2
_SILENT_SECONDS = 60
# Runs a command, and ends its process group once this process is gone, however it went. $0 is a
# pipe that only this process can write to.
_WATCHED = '(read _ <"$0"; kill -KILL 0) >/dev/null 2>&1 & exec "$@"'


def _wait_for_output(stream: IO[bytes], program: Executable, max_cycles: int) -> None:
    """With all cores asleep, GVSoC neither ends nor counts cycles: it only falls silent."""
    if select.select([stream], [], [], _SUSPICIOUS_SECONDS)[0]:
        return
    try:
        simulate(program, max_cycles)
    except PydevmapError as error:
        if ": deadlock" in str(error):
            raise PydevmapError(
                f"{error} (gvsoc fell silent; the cause is from the built-in simulator)"
            ) from None
    if not select.select([stream], [], [], _SILENT_SECONDS)[0]:
        raise PydevmapError(f"{program.name}: a deadlock? gvsoc is silent for {_SILENT_SECONDS} s")


def _lines(stream: IO[bytes], program: Executable, max_cycles: int) -> Iterator[bytes]:
    rest = b""
    while True:
        _wait_for_output(stream, program, max_cycles)
        if not (chunk := os.read(stream.fileno(), _MAX_LINE_BYTES)):
            break
        lines = io.BytesIO(rest + chunk).readlines()
        is_whole = lines[-1].endswith(b"\n") or len(lines[-1]) >= _MAX_LINE_BYTES
        rest = b"" if is_whole else lines.pop()
        yield from lines
    if rest:
        yield rest


def _trace_lines(
    lines: Iterator[bytes],
    output: deque[bytes],
    warnings: deque[str],
    program: Executable,
    max_cycles: int,
) -> Iterator[bytes]:
    """Yield the trace's lines, and put the program's own, which are mixed in, in `output`."""
    for line in lines:
        if not (stamp := _TRACE_LINE.match(line)):
            output.append(line)
        elif b"/warning" in line and (warning := _WARNING.search(line)):
            where, cause = (part.decode(errors="replace").strip() for part in warning.groups())
            # It stops by itself at most warnings, but may repeat these for ever.
            if cause.startswith(("Invalid", "Executing illegal")):
                raise PydevmapError(f"{program.name}: gvsoc says of {where}: {cause}")
            warnings.append(f"{where}: {cause}")
        elif int(stamp[1]) > max_cycles:
            raise PydevmapError(
                f"{program.name}: an endless loop? "
                f"Still running at the limit of {max_cycles} cycles"
            )
        else:
            yield line


def simulate_on_gvsoc(program: Executable, max_cycles: int = MAX_CYCLES) -> Run:
    """As `simulate`, with the `gvsoc` on PATH, which must have the target pulp-open of 2023."""
    gvsoc = shutil.which("gvsoc")
    if not gvsoc:
        raise PydevmapError(
            "no gvsoc on PATH: build it from github.com/gvsoc/gvsoc, or use the built-in simulator"
        )
    with tempfile.TemporaryDirectory(prefix="pydevmap-") as folder:
        elf, messages = Path(folder, "program.elf"), Path(folder, "stderr")
        elf.write_bytes(program.elf)
        command = [gvsoc, "--target=pulp-open", f"--work-dir={folder}", f"--binary={elf}"]
        command += ["image", "flash", "run", "--trace-level=debug"]
        command += [f"--trace=cluster/{path}" for path in _PATHS]
        output: deque[bytes] = deque(maxlen=_MAX_OUTPUT_LINES)
        warnings: deque[str] = deque(maxlen=1)
        reading, writing = os.pipe()
        command = ["sh", "-c", _WATCHED, f"/dev/fd/{reading}", *command]

        with (
            os.fdopen(reading),
            os.fdopen(writing, "w"),
            messages.open("wb") as stderr,
            started(command, stdout=subprocess.PIPE, stderr=stderr, pass_fds=[reading]) as process,
        ):

            def lines() -> Iterator[bytes]:
                assert process.stdout
                printed = _lines(process.stdout, program, max_cycles)
                yield from _trace_lines(printed, output, warnings, program, max_cycles)
                if status := process.wait():
                    said = (messages.read_bytes() or b"".join(output)).decode(errors="replace")
                    last = warnings[0] if warnings else said.strip().rpartition("\n")[2]
                    raise PydevmapError(f"{program.name}: gvsoc ended with status {status}: {last}")

            calls = count_calls(lines(), program, f"gvsoc's trace of {program.name}")
    return Run(calls, _BANNER.sub(b"", b"".join(output), 1).decode(errors="replace"), exit_status=0)
