"""Compare a test under `apply` with its plain build."""

import os
import signal
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

TIMEOUT = "timed out"
SAME, SAME_STATUS, DIFFERS = "same", "same status, and the plain output varies", "DIFFERS"
PLAIN_FAILS, PLAIN_VARIES = "unusable: fails when plain", "unusable: does not repeat when plain"
PLAIN_SLOW = "unusable: too slow when plain"
_MOST_REPEATS = 40


@dataclass(frozen=True)
class Run:
    status: object
    output: str  # What is compared besides.
    passed: bool
    log: str


def execute(command, folder, variables, timeout):
    """Run a command, or a line of the shell. The output is its stdout."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        process = subprocess.Popen(
            command,
            shell=isinstance(command, str),
            cwd=folder,
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            process_group=0,
        )
        try:
            status = process.wait(timeout)
        except subprocess.TimeoutExpired:
            status = TIMEOUT
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        output, errors = (_text(each) for each in (out, err))
    words = [f"{key}={value}" for key, value in variables.items()]
    words += [command] if isinstance(command, str) else map(str, command)
    return Run(status, output, status == 0, f"$ {' '.join(words)}\n{output}{errors}-> {status}\n")


def _text(stream):
    stream.seek(0)
    return stream.read().decode(errors="replace")


def refusal_of(plain):
    """Return why a test with this plain run is unusable, if it is."""
    return None if plain.passed else PLAIN_SLOW if plain.status == TIMEOUT else PLAIN_FAILS


def judge(plain, applied, run_plain, seconds):
    """Return the verdict on the `applied` runs, and the log of all runs.

    Only the plain build can excuse a difference. It runs again for up to `seconds`, to show whether
    it repeats. The applied build gets no second try.
    """
    plains, deadline = [plain], time.monotonic() + seconds
    same_status = all(each.status == plain.status for each in applied)
    verdict = (
        SAME if same_status and {each.output for each in applied} == {plain.output} else DIFFERS
    )
    while verdict == DIFFERS and len(plains) < _MOST_REPEATS and time.monotonic() < deadline:
        plains.append(run_plain())
        if plains[-1].status != plain.status:
            verdict = PLAIN_VARIES
        elif same_status and plains[-1].output != plain.output:
            verdict = SAME_STATUS
    logs = [plain.log, *(each.log for each in applied)]
    if plains[1:]:
        logs.append(f"The last of {len(plains)} plain runs:\n{plains[-1].log}")
    return verdict, "\n".join(logs)


def print_verdicts(name, verdicts):
    """Print a suite's verdicts, which are by test. Return whether it passed."""
    counts = Counter(verdicts.values())
    print(f"{name}: {len(verdicts)} tests, of which {counts[DIFFERS]} differ")
    for verdict, count in sorted(counts.items()):
        tests = [test for test, each in verdicts.items() if each == verdict]
        print(f"{count:6} {verdict}" + ("" if verdict == SAME else f": {' '.join(tests)}"))
    return counts[SAME] + counts[SAME_STATUS] > 0 and not counts[DIFFERS]
