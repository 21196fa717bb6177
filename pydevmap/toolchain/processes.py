"""Run the programs under measurement so that none outlives its turn."""

import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any

from pydevmap.errors import PydevmapError

_TAIL_BYTES = 4096
_LAST_LINE_LENGTH = 200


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


def _end_group(process: "subprocess.Popen[bytes]") -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@contextmanager
def started(command: Sequence[str], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """Start a command in a process group of its own, and end that group on leaving."""
    with ExitStack() as on_exit:
        with _interruptions_put_off():
            try:
                process = subprocess.Popen(
                    command, stdin=subprocess.DEVNULL, start_new_session=True, **options
                )
            except OSError as error:
                raise PydevmapError(f"{command[0]}: cannot run: {error.strerror}") from error
            on_exit.enter_context(process)
            on_exit.callback(_end_group, process)
        yield process


def describe_exit(status: int, log: IO[bytes]) -> str:
    """Say how a process ended, with the last line that it wrote to `log`."""
    ending = f"exited with status {status}"
    if status < 0:
        ending = f"crashed ({signal.strsignal(-status)})"
    log.seek(max(0, log.seek(0, os.SEEK_END) - _TAIL_BYTES))
    lines = log.read().decode(errors="replace").strip().splitlines()
    return f"{ending}: {lines[-1][:_LAST_LINE_LENGTH]}" if lines else ending


def run_to_end(
    command: Sequence[str],
    variables: Mapping[str, str],
    timeout: float | None,
    stdout: int | IO[bytes] = subprocess.DEVNULL,
) -> None:
    """Run a command with more environment variables. Raises PydevmapError unless it succeeds."""
    environment = {**os.environ, **variables}
    with (
        tempfile.TemporaryFile() as log,
        started(command, env=environment, stdout=stdout, stderr=log) as process,
    ):
        try:
            status = process.wait(timeout)
        except subprocess.TimeoutExpired:
            raise PydevmapError(f"{command[0]}: still running after {timeout:g} s") from None
        if status:
            raise PydevmapError(f"{command[0]}: {describe_exit(status, log)}")
