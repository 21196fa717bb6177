"""Runs the programs of one executable, and blames each hang or crash on the one that caused it."""

import os
import re
import shlex
import signal
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

HANG = "hang"
_POLL_SECONDS = 0.1
_LIMITS = ["prlimit", f"--stack={8 << 20}", "--core=0"]


@dataclass(frozen=True)
class Setting:
    team: int
    threads: int | None = None  # PYDEVMAP_THREADS
    worker_stack: bool = False
    patience: int = 5  # Seconds of CPU time or of sleep, after which a program is stuck.
    recruits_at: int = 0

    def variables(self):
        variables = {"OMP_NUM_THREADS": str(self.team), "OMP_WAIT_POLICY": "passive"}
        variables |= {"OMP_SCHEDULE": "dynamic,2", "KMP_WARNINGS": "0"}
        variables |= {"PYDEVMAP_THREADS": str(self.threads)} if self.threads else {}
        variables |= {"PYDEVMAP_TEST_RECRUIT": str(self.recruits_at)} if self.recruits_at else {}
        return variables | ({"OMP_STACKSIZE": "32M"} if self.worker_stack else {})

    def command(self, executable, numbers, mode="results"):
        words = [f"{key}={value}" for key, value in self.variables().items()]
        return [*_LIMITS, "env", *words, *map(str, [executable, mode, self.patience, *numbers])]

    def shell_line(self, executable, number):
        return shlex.join(self.command(f"./{executable.name}", [number]))


def _is_asleep(process):
    with suppress(OSError):
        states = Path(f"/proc/{process.pid}/task").glob("*/stat")
        return all(state.read_text().rpartition(")")[2].split()[0] == "S" for state in states)
    return False


def _wait(process, output, patience):
    """Return the exit status. A process in which no thread can run or has printed is stuck."""
    asleep, size = 0, 0
    while asleep < patience / _POLL_SECONDS:
        with suppress(subprocess.TimeoutExpired):
            return process.wait(_POLL_SECONDS)
        before, size = size, os.fstat(output.fileno()).st_size
        if size > before:
            asleep = 0
        elif _is_asleep(process):
            asleep += 1
    os.killpg(process.pid, signal.SIGPROF)  # As the harness's limit on CPU time does.
    return process.wait()


def _ending(status, last_words):
    if status == -signal.SIGPROF:
        return HANG
    if status < 0:
        return f"crash ({signal.Signals(-status).name})"
    return f"{last_words} exit {status}".lstrip()


def results(executable, numbers, setting, mode="results"):
    """Yield each program's number and what it printed, or how it ended."""
    ours = ("OMP_", "GOMP_", "KMP_", "PYDEVMAP")
    variables = {key: value for key, value in os.environ.items() if not key.startswith(ours)}
    numbers = list(numbers)
    while numbers:
        with tempfile.TemporaryFile("w+", errors="replace") as output:
            command = setting.command(executable, numbers, mode)
            process = subprocess.Popen(
                command, stdout=output, stderr=subprocess.DEVNULL, env=variables, process_group=0
            )
            status = _wait(process, output, setting.patience)
            output.seek(0)
            text = output.read()
        found = re.findall(r".*= \w+$", text, re.MULTILINE)
        if len(found) < len(numbers):
            found.append(_ending(status, text.rpartition("\n")[2]))
        yield from zip(numbers, found, strict=False)
        del numbers[: len(found)]
