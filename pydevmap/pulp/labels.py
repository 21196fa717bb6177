"""Measure the energy of kernels at each core count, as the rows of a table."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydevmap.data.kernel import load
from pydevmap.errors import PydevmapError
from pydevmap.pulp import toolchain
from pydevmap.pulp.bundled import KERNELS, Sample
from pydevmap.pulp.energy import CORES, Counts, EnergyTable, dynamic_features, energy_of
from pydevmap.pulp.program import Program
from pydevmap.pulp.simulator import MAX_CYCLES, Run, simulate
from pydevmap.tasks import Runner

CORE_COUNTS = range(1, CORES + 1)
_FRACTION_DIGITS = 5


@dataclass(frozen=True)
class Settings:
    """`compiler` replaces clang; `check` compares each checksum with a native run's."""

    compiler: Sequence[str | Path] = ()
    backend: Callable[[Program, int], Run] = simulate
    max_cycles: int = MAX_CYCLES
    check: bool = True


@dataclass(frozen=True)
class Label:
    """A sample's first, cold call on 1 to 8 cores.

    `region` is the id of the parallel region that the call runs, or None unless there is just one.
    """

    sample: Sample
    region: str | None
    iterations: int | None
    calls: list[dict[str, int]]

    def energies(self, table: EnergyTable) -> list[float]:
        return [energy_of(call, table) for call in self.calls]

    def row(self, table: EnergyTable, dynamic: bool = False) -> dict[str, object]:
        """Return the table's columns; with `dynamic`, also Table III at each core count."""
        row: dict[str, object] = {
            "file": self.sample.path,
            "kernel": self.region,
            "flags": _reading_flags(self.sample),
            "program": self.sample.program,
            "suite": self.sample.suite,
            "iterations": self.iterations,
        }
        columns = [_columns(call, table, dynamic) for call in self.calls]
        for name in columns[0]:
            row |= {f"{name}_{cores}": columns[cores - 1][name] for cores in CORE_COUNTS}
        return row


@dataclass(frozen=True)
class _Build:
    program: Program
    region: str | None
    iterations: int | None
    checksum: str | None


def _columns(call: Counts, table: EnergyTable, dynamic: bool) -> dict[str, float]:
    columns = {"energy": energy_of(call, table), "cycles": call["cycles"]}
    if dynamic:
        columns |= {name: round(x, _FRACTION_DIGITS) for name, x in dynamic_features(call).items()}
    return columns


def _reading_flags(sample: Sample) -> list[str]:
    """The flags under which `load` sees what the build saw."""
    # Bundled kernels need no header of the runtime, so their table names no path of this machine.
    headers = [] if sample.path.is_relative_to(KERNELS) else toolchain.header_flags()
    own = [flag for flag in sample.flags if not flag.startswith("-fdevmap")]
    return [*toolchain.target_flags(), *headers, *own]


def _build(settings: Settings, sample: Sample) -> _Build:
    program = toolchain.build_kernel(sample.path, sample.flags, settings.compiler)
    if not program.has("rt_calls"):
        raise PydevmapError(
            f"{sample.path}: has its own main(); a kernel file has setup(), kernel() and checksum()"
        )
    program = replace(program, name=shlex.join([str(sample.path), *sample.flags]))
    regions = load(sample.path, _reading_flags(sample))
    regions = [region for region in regions if region.name not in ("setup", "checksum")]
    only = regions[0] if len(regions) == 1 else None
    return _Build(
        program.with_variable("rt_calls", 1),
        only.id if only else None,
        only.sizes.get("iterations") if only else None,
        toolchain.native_checksum(sample.path, sample.flags) if settings.check else None,
    )


def _run_on_each_count(settings: Settings, build: _Build) -> list[dict[str, int]]:
    calls = []
    for cores in CORE_COUNTS:
        name = f"{build.program.name} on {cores} {'core' if cores == 1 else 'cores'}"
        program = replace(build.program, name=name).on_cores(cores)
        run = settings.backend(program, settings.max_cycles)
        if run.exit_status or not run.calls:
            raise PydevmapError(f"{name}: ended with status {run.exit_status}")
        checksum = toolchain.checksum_in(run.stdout)
        if build.checksum and checksum != build.checksum:
            raise PydevmapError(
                f"{name}: the checksum is {checksum}, but a native run gives {build.checksum}. "
                "If that is rounding and not a race, pass --no-check"
            )
        calls.append(run.calls[0])
    return calls


def label(
    samples: Sequence[Sample],
    settings: Settings | None = None,
    runner: Runner | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> list[Label]:
    """Compile each sample once, on this machine, and simulate it on `runner` at each core count."""
    shared, runner = [settings or Settings()], runner or Runner()

    def stage(before: int) -> Callable[[int, int], None] | None:
        return progress and (lambda done, total: progress(before + done, 2 * total))

    builds = replace(runner, scheduler=None).map(_build, samples, shared, stage(0))
    calls = runner.map(_run_on_each_count, builds, shared, stage(len(samples)))
    return [
        Label(sample, build.region, build.iterations, counts)
        for sample, build, counts in zip(samples, builds, calls, strict=True)
    ]
