"""Run a program on an installed GVSoC, and count its trace as it is written."""

import re
import shutil
import subprocess
import tempfile
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from pydevmap.errors import PydevmapError
from pydevmap.pulp.program import Program
from pydevmap.pulp.simulator import MAX_CYCLES, Run
from pydevmap.pulp.trace import count_calls
from pydevmap.toolchain.processes import started

_PATHS = ("pe./insn", "pe./exec", "l1/bank.*/trace", "icache/l._bank./trace")
_TRACE_LINE = re.compile(rb" *-?\d+: +(-?\d+): \[")
_MAX_LINE_BYTES = 1 << 16
_MAX_OUTPUT_LINES = 100_000


def _trace_lines(
    stream: IO[bytes], output: deque[bytes], program: Program, max_cycles: int
) -> Iterator[bytes]:
    """Yield the trace's lines, and put the program's own, which are mixed in, in `output`."""
    while line := stream.readline(_MAX_LINE_BYTES):
        if not (stamp := _TRACE_LINE.match(line)):
            output.append(line)
        elif int(stamp[1]) > max_cycles:
            raise PydevmapError(
                f"{program.name}: an endless loop? "
                f"Still running at the limit of {max_cycles} cycles"
            )
        else:
            yield line


def simulate_on_gvsoc(program: Program, max_cycles: int = MAX_CYCLES) -> Run:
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

        with (
            messages.open("wb") as stderr,
            started(command, stdout=subprocess.PIPE, stderr=stderr) as process,
        ):

            def lines() -> Iterator[bytes]:
                assert process.stdout
                yield from _trace_lines(process.stdout, output, program, max_cycles)
                if status := process.wait():
                    said = (messages.read_bytes() or b"".join(output)).decode(errors="replace")
                    last = said.strip().rpartition("\n")[2]
                    raise PydevmapError(f"{program.name}: gvsoc ended with status {status}: {last}")

            calls = count_calls(lines(), program, f"gvsoc's trace of {program.name}")
    return Run(calls, b"".join(output).decode(errors="replace"), exit_status=0)
