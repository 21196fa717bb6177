"""Runs the programs of one executable, and blames each hang or crash on the one that caused it."""

import os
import re
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

HANG = "hang"
_POLL_SECONDS = 0.1
_POLLS_ASLEEP = 10


def _is_asleep(process):
    with suppress(OSError):
        states = Path(f"/proc/{process.pid}/task").glob("*/stat")
        return all(state.read_text().rpartition(")")[2].split()[0] == "S" for state in states)
    return False


def _wait(process, output):
    """Return the exit status. A process in which no thread can run or has printed is stuck."""
    asleep, size = 0, 0
    while asleep < _POLLS_ASLEEP:
        with suppress(subprocess.TimeoutExpired):
            return process.wait(_POLL_SECONDS)
        before, size = size, os.fstat(output.fileno()).st_size
        if size > before:
            asleep = 0
        elif _is_asleep(process):
            asleep += 1
    process.send_signal(signal.SIGPROF)  # As the harness's limit on CPU time does.
    return process.wait()


def _ending(status):
    if status == -signal.SIGPROF:
        return HANG
    return f"crash ({signal.Signals(-status).name})" if status < 0 else f"exit {status}"


def results(executable, numbers, threads):
    """Yield each program's number and what it printed, or how it ended."""
    variables = {key: value for key, value in os.environ.items() if "OMP_" not in key}
    variables |= {"OMP_NUM_THREADS": str(threads), "OMP_WAIT_POLICY": "passive"}
    variables |= {"OMP_SCHEDULE": "dynamic,2", "KMP_WARNINGS": "0"}
    numbers = list(numbers)
    while numbers:
        with tempfile.TemporaryFile("w+", errors="replace") as output:
            command = [executable, *map(str, numbers)]
            process = subprocess.Popen(
                command, stdout=output, stderr=subprocess.DEVNULL, env=variables
            )
            status = _wait(process, output)
            output.seek(0)
            found = re.findall(r".*= \w+$", output.read(), re.MULTILINE)
        if len(found) < len(numbers):
            found.append(_ending(status))
        yield from zip(numbers, found, strict=False)
        del numbers[: len(found)]
