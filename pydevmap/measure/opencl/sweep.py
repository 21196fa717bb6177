"""Time OpenCL kernels, transfers included, on each device over a range of sizes."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, NamedTuple

from pydevmap.data.kernel import Kernel, load
from pydevmap.data.row_kernels import Progress
from pydevmap.data.text import read_text
from pydevmap.errors import PydevmapError
from pydevmap.measure.growing_table import GrowingTable, measured_row
from pydevmap.measure.opencl import worker as opencl_worker
from pydevmap.measure.opencl.launch import Launch, plan_launch
from pydevmap.measure.opencl.signature import Signature, read_signatures
from pydevmap.measure.opencl.spec import Spec, read_specs
from pydevmap.measure.opencl.worker import BUILD_SECONDS, Job
from pydevmap.measure.timings import REPEATS, timing_cells
from pydevmap.toolchain.processes import describe_exit, started

WORK_ITEMS = tuple(1 << power for power in range(8, 23, 2))
WGSIZE = 64
TIMEOUT_SECONDS = 20.0

_MAX_MEMORY_BYTES = 1 << 30


@dataclass(frozen=True)
class Sweep:
    """What to measure. `sizes` count work-items; a spec's own sizes take their place."""

    sizes: Sequence[int] = WORK_ITEMS
    wgsizes: Sequence[int] = (WGSIZE,)
    flags: Sequence[str] = ()
    program: str | None = None
    repeats: int = REPEATS
    timeout: float = TIMEOUT_SECONDS


class KernelPlan(NamedTuple):
    path: Path
    kernel: Kernel
    signature: Signature
    spec: Spec


def _series(signature: Signature, spec: Spec, sweep: Sweep) -> list[list[Launch]]:
    axes = len(spec.get("global", [])) or signature.dimensions
    sizes = sorted(set(spec.get("sizes") or (round(items ** (1 / axes)) for items in sweep.sizes)))
    series = []
    for wgsize in sweep.wgsizes:
        launches = [plan_launch(signature, spec, n, wgsize) for n in sizes]
        fitting = [
            launch
            for launch in launches
            if sum(argument.bytes for argument in launch.arguments) <= _MAX_MEMORY_BYTES
        ]
        if not fitting:
            raise PydevmapError(f"its buffers need more than {_MAX_MEMORY_BYTES >> 30} GiB")
        if fitting not in series:
            series.append(fitting)
    return series


def _run_job(job: Job) -> Iterator[tuple[Launch, dict[str, list[float]]]]:
    """Yield timings as a worker sends them. Raises PydevmapError if it ends before its time."""
    worker, inside = Pipe()
    command = [sys.executable, "-m", opencl_worker.__name__, str(inside.fileno())]
    with (
        worker,
        inside,
        tempfile.TemporaryFile() as log,
        started(
            command, pass_fds=[inside.fileno()], stdout=subprocess.DEVNULL, stderr=log
        ) as process,
    ):
        inside.close()
        patience = float(BUILD_SECONDS)
        try:
            worker.send(job)
            while worker.poll(patience):
                match worker.recv():
                    case ("alive", seconds):
                        patience = seconds
                    case ("timed", launch, seconds):
                        yield launch, seconds
                    case ("done", None):
                        return
                    case ("done", reason):
                        raise PydevmapError(reason)
        except (EOFError, ConnectionError):
            raise PydevmapError(
                f"{describe_exit(process.wait(), log)}; if it needs larger buffers, give a --spec"
            ) from None
        raise PydevmapError(f"hung: timed out after {patience:.3g} s")


def plan_kernels(
    paths: Sequence[Path],
    flags: Sequence[str] = (),
    spec: Path | None = None,
    only: Sequence[str] | None = None,
) -> list[KernelPlan]:
    """Read the files and the spec, so that bad input shows before anything is timed."""
    plans = []
    for path in paths:
        kernels, signatures = load(path, flags), read_signatures(path, flags)
        if not kernels:
            raise PydevmapError(f"{path}: has no OpenCL kernel")
        plans += [KernelPlan(path, kernel, signatures[kernel.name], {}) for kernel in kernels]
    signatures = {plan.kernel.name: plan.signature for plan in plans}
    if unknown := set(only or ()) - set(signatures):
        raise PydevmapError(f"no kernel is named {min(unknown)}, only {', '.join(signatures)}")
    specs = read_specs(spec, signatures) if spec else {}
    plans = [plan._replace(spec=specs.get(plan.kernel.name, {})) for plan in plans]
    return [p for p in plans if p.kernel.name in (only or signatures) and not p.spec.get("skip")]


def measure_kernels(
    plans: Sequence[KernelPlan],
    devices: Mapping[str, Any],
    sweep: Sweep,
    table: GrowingTable,
    progress: Progress = None,
) -> dict[str, str]:
    """Add a row for each kernel and size, and return the reason for each kernel that lost rows."""
    hardware = ", ".join(f"{name} = {device.name.strip()}" for name, device in devices.items())
    failures = {}
    for done, (path, kernel, signature, spec) in enumerate(plans):
        if progress:
            progress(done, len(plans))
        rows = list(table.rows)
        try:
            job = Job(
                source=read_text(path),
                folder=path.parent.absolute(),
                options=list(sweep.flags),
                kernel=kernel.name,
                devices=list(devices),
                series=_series(signature, spec, sweep),
                repeats=sweep.repeats,
                timeout=sweep.timeout,
            )
            for launch, seconds in _run_job(job):
                cells = {
                    "kernel": kernel.name,
                    "flags": list(sweep.flags),
                    "transfer": launch.transfer,
                    "wgsize": launch.wgsize,
                    **timing_cells(seconds),
                    "hardware": hardware,
                }
                rows.append(measured_row(kernel, path, sweep.program or path.stem, cells))
        except PydevmapError as error:
            failures[kernel.id] = str(error)
        finally:
            table.save(rows)
    return failures
