"""Compare a test under `apply` with its plain build."""

import os
import signal
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

TIMEOUT = "timed out"
SAME, SAME_STATUS, DIFFERS = "same", "same status, and the plain output varies", "DIFFERS"
PLAIN_FAILS, PLAIN_VARIES = "unusable: fails when plain", "unusable: does not repeat when plain"
PLAIN_SLOW = "unusable: too slow when plain"
_MOST_REPEATS = 40
_THREAD_COUNTER = r"""
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
int pthread_create(void *thread, void *attributes, void *start, void *argument) {
  int (*create)(void *, void *, void *, void *) = dlsym(RTLD_NEXT, "pthread_create");
  const char *path = getenv("THREADS_STARTED");
  if (path) {
    int file = open(path, O_WRONLY | O_APPEND);
    write(file, "+", 1);
    close(file);
  }
  return create(thread, attributes, start, argument);
}
"""


@dataclass(frozen=True)
class Run:
    status: object
    output: str  # What is compared besides.
    passed: bool
    log: str
    threads: int  # How many it started, if they were counted.


@dataclass(frozen=True)
class Outcome:
    verdict: str
    log: str
    saved_threads: bool = False  # Whether replay is seen to have happened.


def counting_threads(folder):
    """Return the variables under which `execute` counts the threads that a command starts."""
    library = Path(folder).resolve() / "count-threads.so"
    command = ["clang-19", "-w", "-D_GNU_SOURCE", "-shared", "-fPIC", "-xc", "-", "-o", library]
    subprocess.run(command, input=_THREAD_COUNTER, text=True, check=True)
    return {"LD_PRELOAD": str(library)}


def execute(command, folder, variables, timeout):
    """Run a command, or a line of the shell. The output is its stdout."""
    with (
        tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as err,
        tempfile.NamedTemporaryFile() as started,
    ):
        process = subprocess.Popen(
            command,
            shell=isinstance(command, str),
            cwd=folder,
            env=os.environ | variables | {"THREADS_STARTED": started.name},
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
        output, errors, marks = (_text(each) for each in (out, err, started))
    words = [f"{key}={value}" for key, value in variables.items() if key != "LD_PRELOAD"]
    words += [command] if isinstance(command, str) else map(str, command)
    log = f"$ {' '.join(words)}\n{output}{errors}-> {status}\n"
    return Run(status, output, status == 0, log, len(marks))


def _text(stream):
    stream.seek(0)
    return stream.read().decode(errors="replace")


def unusable(plain):
    """Return the outcome of a test whose plain run did not pass."""
    return Outcome(PLAIN_SLOW if plain.status == TIMEOUT else PLAIN_FAILS, plain.log)


def judge(plain, applied, run_plain, seconds):
    """Return the outcome of the `applied` runs.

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
    return Outcome(verdict, "\n".join(logs), any(each.threads < plain.threads for each in applied))


def print_outcomes(name, outcomes):
    """Print a suite's outcomes, which are by test. Return whether it passed."""
    counts = Counter(each.verdict for each in outcomes.values())
    saved = sum(each.saved_threads for each in outcomes.values())
    print(f"{name}: {len(outcomes)} tests; {counts[DIFFERS]} differ; {saved} started fewer threads")
    for verdict, count in sorted(counts.items()):
        tests = [test for test, each in outcomes.items() if each.verdict == verdict]
        print(f"{count:6} {verdict}" + ("" if verdict == SAME else f": {' '.join(tests)}"))
    return counts[SAME] + counts[SAME_STATUS] > 0 and not counts[DIFFERS]
