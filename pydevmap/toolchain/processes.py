"""Run the programs under measurement so that none outlives its turn."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any, NamedTuple

from pydevmap.errors import PydevmapError
from pydevmap.toolchain.guardian import note_group
from pydevmap.toolchain.replayed_input import input_for_a_run

_TAIL_BYTES = 4096
_LAST_LINE_LENGTH = 200
_GRACE_SECONDS = 1


@contextmanager
def _interruptions_put_off() -> Iterator[None]:
    """An interruption inside Popen would leave a process that nobody knows of."""
    caught = []
    numbers = [
        number
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        if signal.getsignal(number) is signal.default_int_handler
        and threading.current_thread() is threading.main_thread()
    ]
    for number in numbers:
        signal.signal(number, lambda number, _: caught.append(number))
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.default_int_handler)
    if caught:
        raise KeyboardInterrupt


def _signal_group(process: "subprocess.Popen[bytes]", number: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, number)


def _end_group(process: "subprocess.Popen[bytes]") -> None:
    """Ask first: Make then removes half-written files, and mpiexec ends its ranks."""
    try:
        if process.poll() is None:
            _signal_group(process, signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                process.wait(_GRACE_SECONDS)
    finally:
        _signal_group(process, signal.SIGKILL)
        process.wait()


@contextmanager
def signals_as_interruptions() -> Iterator[None]:
    """Treat a job scheduler's or a closed terminal's signal as Ctrl-C."""
    numbers = [n for n in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def started(
    command: Sequence[str], stdin: int = subprocess.DEVNULL, **options: Any
) -> Iterator["subprocess.Popen[bytes]"]:
    """Start a command in a process group of its own, and end that group on leaving."""
    with ExitStack() as on_exit:
        with _interruptions_put_off():
            try:
                process = subprocess.Popen(command, stdin=stdin, start_new_session=True, **options)
            except OSError as error:
                raise PydevmapError(f"{command[0]}: cannot run: {error.strerror}") from error
            on_exit.enter_context(process)
            on_exit.callback(note_group, process.pid, False)
            on_exit.callback(_end_group, process)
            note_group(process.pid, True)
        yield process


def describe_exit(status: int, log: IO[bytes]) -> str:
    """Say how a process ended, with the last line that it wrote to `log`."""
    ending = f"exited with status {status}"
    if status < 0:
        ending = f"crashed ({signal.strsignal(-status)})"
    log.seek(max(0, log.seek(0, os.SEEK_END) - _TAIL_BYTES))
    lines = log.read().decode(errors="replace").strip().splitlines()
    return f"{ending}: {lines[-1][:_LAST_LINE_LENGTH]}" if lines else ending


class Ending(NamedTuple):
    """`status` is None after a timeout. `account` says in words how the command ended."""

    status: int | None
    seconds: float
    account: str


def run_timed(
    command: Sequence[str],
    variables: Mapping[str, str],
    timeout: float | None,
    stdout: int | IO[bytes] = subprocess.DEVNULL,
) -> Ending:
    """Run a command with more environment variables."""
    environment = {**os.environ, **variables}
    with tempfile.TemporaryFile() as log, input_for_a_run() as stdin:
        start = time.perf_counter()
        with started(command, stdin, env=environment, stdout=stdout, stderr=log) as process:
            # Popen.wait with a timeout polls, and would add up to 50 ms.
            ended = threading.Event()

            def watch() -> None:
                with suppress(ChildProcessError):
                    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
                ended.set()

            threading.Thread(target=watch, daemon=True).start()
            in_time = ended.wait(timeout)
            seconds = time.perf_counter() - start
            if not in_time:
                return Ending(None, seconds, f"still running after {timeout:.3g} s")
            return Ending(process.wait(), seconds, describe_exit(process.returncode, log))


def run_to_end(
    command: Sequence[str],
    variables: Mapping[str, str],
    timeout: float | None,
    stdout: int | IO[bytes] = subprocess.DEVNULL,
) -> None:
    """As `run_timed`, but raises PydevmapError unless the command succeeds."""
    ending = run_timed(command, variables, timeout, stdout)
    if ending.status != 0:
        raise PydevmapError(f"{command[0]}: {ending.account}")
