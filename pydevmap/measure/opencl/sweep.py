"""Time OpenCL kernels, transfers included, on each device over a range of sizes."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, NamedTuple

from pydevmap.data.kernel import Kernel, load
from pydevmap.data.row_kernels import Progress
from pydevmap.data.text import read_text
from pydevmap.decisions.consent import Consent
from pydevmap.errors import PydevmapError
from pydevmap.measure.growing_table import GrowingTable, measured_row
from pydevmap.measure.opencl import worker as opencl_worker
from pydevmap.measure.opencl.devices import describe_devices
from pydevmap.measure.opencl.extents import MOST_BYTES
from pydevmap.measure.opencl.launch import Launch, plan_launch
from pydevmap.measure.opencl.options import for_clang
from pydevmap.measure.opencl.rows import cost_cells, group_obstacle
from pydevmap.measure.opencl.signature import Signature, read_signatures
from pydevmap.measure.opencl.spec import Spec, read_specs
from pydevmap.measure.opencl.worker import BUILD_SECONDS, TOO_LARGE, Job, Step, Timed
from pydevmap.measure.timings import REPEATS
from pydevmap.toolchain.processes import describe_exit, started

WORK_ITEMS = tuple(1 << power for power in range(8, 23, 2))
WGSIZE = 64
TIMEOUT_SECONDS = 20.0

_START_WORKER = f"import sys, {opencl_worker.__name__} as worker; worker.main(int(sys.argv[1]))"


@dataclass(frozen=True)
class Sweep:
    """What to measure. `sizes` count work-items; a spec's own sizes take their place.

    `knob` is what the rows compare: the devices, or `wgsizes` on one device. `launches` share
    each copy of the data.
    """

    sizes: Sequence[int] = WORK_ITEMS
    wgsizes: Sequence[int] = (WGSIZE,)
    flags: Sequence[str] = ()
    program: str | None = None
    repeats: int = REPEATS
    timeout: float = TIMEOUT_SECONDS
    knob: str = "device"
    consent: Consent = field(default_factory=Consent)
    launches: int = 1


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
        if sweep.knob == "wgsize" and launches[0].wgsize != wgsize:
            raise PydevmapError(f"its spec's `local` does not give groups of {wgsize}")
        if not (fitting := [launch for launch in launches if launch.bytes <= MOST_BYTES]):
            raise PydevmapError(TOO_LARGE)
        if fitting not in series:
            series.append(fitting)
    return series


class _WorkerLostError(Exception):
    def __init__(self, account: str, step: Step, has_crashed: bool) -> None:
        self.account, self.step, self.has_crashed = account, step, has_crashed


def _run_worker(job: Job) -> Iterator[Timed]:
    worker, inside = Pipe()
    command = [sys.executable, "-P", "-c", _START_WORKER, str(inside.fileno())]
    with (
        worker,
        inside,
        tempfile.TemporaryDirectory(prefix="pydevmap-") as scratch,
        tempfile.TemporaryFile() as log,
        started(
            command, pass_fds=[inside.fileno()], stdout=subprocess.DEVNULL, stderr=log
        ) as process,
    ):
        inside.close()
        step = Step(BUILD_SECONDS)
        try:
            worker.send((job, Path(scratch)))
            while worker.poll(step.seconds):
                match worker.recv():
                    case Step() as step:
                        pass
                    case Timed() as timed:
                        yield timed
                    case None:
                        return
                    case reason:
                        raise PydevmapError(reason)
        except (EOFError, ConnectionError):
            raise _WorkerLostError(describe_exit(process.wait(), log), step, True) from None
        raise _WorkerLostError(f"hung: timed out after {step.seconds:.3g} s", step, False)


def _run_job(job: Job) -> Iterator[Timed]:
    """Yield timings, with a new worker after each device that crashes or hangs.

    Raises PydevmapError where no device can go on.
    """
    while True:
        try:
            for timed in _run_worker(job):
                job = replace(job, start=(timed.position[0], timed.position[1] + 1))
                yield timed
            return
        except _WorkerLostError as lost:
            device, account = lost.step.device, lost.account
            if device is None or device in job.broken:
                raise PydevmapError(account) from None
            stray = account if lost.has_crashed and lost.step.is_checking else job.stray
            start = max(job.start, lost.step.position)
            job = replace(job, start=start, broken={**job.broken, device: account}, stray=stray)


def plan_kernels(
    paths: Sequence[Path],
    flags: Sequence[str] = (),
    spec: Path | None = None,
    only: Sequence[str] | None = None,
) -> list[KernelPlan]:
    """Read the files and the spec, so that bad input shows before anything is timed."""
    plans, flags = [], for_clang(flags)
    for path in paths:
        kernels, signatures = load(path, flags, keep_ir=True), read_signatures(path, flags)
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
    hardware = describe_devices({name: device.name for name, device in devices.items()})
    compares_groups = sweep.knob == "wgsize"
    choices = sweep.wgsizes if compares_groups else list(devices)
    failures = {}
    for done, (path, kernel, signature, spec) in enumerate(plans):
        if progress:
            progress(done, len(plans))
        rows = list(table.rows)
        try:
            if compares_groups and (obstacle := group_obstacle(kernel, sweep.consent)):
                raise PydevmapError(obstacle)
            job = Job(
                source=read_text(path),
                folder=path.parent.absolute(),
                options=list(sweep.flags),
                kernel=kernel.name,
                devices=list(devices),
                series=_series(signature, spec, sweep),
                repeats=sweep.repeats,
                timeout=sweep.timeout,
                compares_groups=compares_groups,
                launches=sweep.launches,
            )
            for launch, totals, failed, _ in _run_job(job):
                seconds = {c: [t / sweep.launches for t in times] for c, times in totals.items()}
                sizes = {"transfer": launch.transfer, "wgsize": launch.wgsize}
                sizes |= {"launches": sweep.launches} if sweep.launches > 1 else {}
                cells = {
                    "kernel": kernel.name,
                    "flags": for_clang(sweep.flags),
                    **({"kind": "wgsize"} if compares_groups else sizes),
                    "items": launch.items,
                    **cost_cells(choices, seconds, failed),
                    "hardware": hardware,
                }
                rows.append(measured_row(kernel, path, sweep.program or path.stem, cells))
        except PydevmapError as error:
            failures[kernel.id] = str(error)
        finally:
            table.save(rows)
    return failures
