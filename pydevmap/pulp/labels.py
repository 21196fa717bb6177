"""Measure the energy of kernels at each core count, as the rows of a table."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydevmap.data.kernel import load
from pydevmap.errors import PydevmapError
from pydevmap.pulp import toolchain
from pydevmap.pulp.bundled import KERNELS, Sample
from pydevmap.pulp.cluster import PULP_OPEN, Cluster
from pydevmap.pulp.energy import CORES, Counts, EnergyTable, dynamic_features, energy_of
from pydevmap.pulp.layout import DEFAULT_LAYOUT, Layout
from pydevmap.pulp.program import Program
from pydevmap.pulp.simulator import MAX_CYCLES, Run, simulate
from pydevmap.tasks import Runner

CORE_COUNTS = range(1, CORES + 1)
_FRACTION_DIGITS = 5
_PMSIS_SYMBOL = re.compile(rb"\0pi_(cl_|cluster_|core_id|l2_|perf_)")


@dataclass(frozen=True)
class Settings:
    """`compiler` replaces clang; `check` compares each checksum with a native run's."""

    compiler: Sequence[str | Path] = ()
    backend: Callable[[Program, int], Run] = simulate
    max_cycles: int = MAX_CYCLES
    check: bool = True
    more_sources: Sequence[Path] = ()
    layout: Layout = DEFAULT_LAYOUT


@dataclass(frozen=True)
class Label:
    """A sample's first, cold call on 1 core, 2 cores, and so on up to all.

    `region` is the id of the parallel region that the call runs, or None unless there is just one.
    """

    sample: Sample
    region: str | None
    iterations: int | None
    calls: list[dict[str, int]]
    cluster: Cluster = PULP_OPEN

    def energies(self, table: EnergyTable) -> list[float]:
        return [energy_of(call, table, self.cluster) for call in self.calls]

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
        columns = [_columns(call, table, self.cluster, dynamic) for call in self.calls]
        for name in columns[0]:
            row |= {f"{name}_{cores}": each[name] for cores, each in enumerate(columns, 1)}
        return row


@dataclass(frozen=True)
class _Build:
    sample: Sample
    program: Program
    region: str | None
    iterations: int | None
    checksum: str | None


def _columns(call: Counts, table: EnergyTable, cluster: Cluster, dynamic: bool) -> dict[str, float]:
    columns = {"energy": energy_of(call, table, cluster), "cycles": call["cycles"]}
    if dynamic:
        features = dynamic_features(call, cluster)
        columns |= {name: round(x, _FRACTION_DIGITS) for name, x in features.items()}
    return columns


def _reading_flags(sample: Sample) -> list[str]:
    """The flags under which `load` sees what the build saw."""
    # Bundled kernels need no header of the runtime, so their table names no path of this machine.
    headers = [] if sample.path.is_relative_to(KERNELS) else toolchain.header_flags()
    own = [flag for flag in sample.flags if not flag.startswith("-fdevmap")]
    return [*toolchain.target_flags(), *headers, *own]


def _build(settings: Settings, sample: Sample) -> _Build:
    program = toolchain.build_kernel(
        sample.path, sample.flags, settings.compiler, None, settings.more_sources, settings.layout
    )
    if not program.has("rt_calls"):
        raise PydevmapError(
            f"{sample.path}: has its own main(); a kernel file has setup(), kernel() and checksum()"
        )
    program = replace(program, name=shlex.join([str(sample.path), *sample.flags]))
    regions = load(sample.path, _reading_flags(sample))
    regions = [region for region in regions if region.name not in ("setup", "checksum")]
    only = regions[0] if len(regions) == 1 else None
    # PMSIS has no native build, so there the run on one core gives the checksum.
    checksum = None
    if settings.check and not _PMSIS_SYMBOL.search(program.elf):
        checksum = toolchain.native_checksum(sample.path, sample.flags, settings.more_sources)
    return _Build(
        sample,
        program.with_variable("rt_calls", 1),
        only.id if only else None,
        only.sizes.get("iterations") if only else None,
        checksum,
    )


def _run_on_each_count(settings: Settings, build: _Build) -> Label:
    calls, expected = [], build.checksum
    for cores in range(1, settings.layout.cluster.cores + 1):
        name = f"{build.program.name} on {cores} {'core' if cores == 1 else 'cores'}"
        program = replace(build.program, name=name).on_cores(cores)
        run = settings.backend(program, settings.max_cycles)
        if run.exit_status or not run.calls:
            raise PydevmapError(f"{name}: ended with status {run.exit_status}")
        checksum = toolchain.checksum_in(run.stdout)
        expected = expected or checksum
        if settings.check and checksum != expected:
            witness = "a native run" if build.checksum else "one core"
            raise PydevmapError(
                f"{name}: the checksum is {checksum}, but {witness} gives {expected}. "
                "If that is rounding and not a race, pass --no-check"
            )
        calls.append(run.calls[0])
    return Label(build.sample, build.region, build.iterations, calls, settings.layout.cluster)


def _build_and_run(settings: Settings, sample: Sample) -> Label:
    return _run_on_each_count(settings, _build(settings, sample))


def label(
    samples: Sequence[Sample],
    settings: Settings | None = None,
    runner: Runner | None = None,
    progress: Callable[[int, int], None] | None = None,
    finished: dict[int, Label] | None = None,
) -> list[Label]:
    """Compile each sample once, on this machine, and simulate it on `runner` at each core count.

    `finished` gets each label by its sample's index as it is ready, and outlives an interruption.
    """
    shared, runner = [settings or Settings()], runner or Runner()
    finished = {} if finished is None else finished
    progress = progress or (lambda done, total: None)
    progress(0, len(samples))
    if runner.scheduler:
        builds = replace(runner, scheduler=None).map(_build, samples, shared)
        results = runner.as_completed(_run_on_each_count, builds, shared)
    else:
        results = runner.as_completed(_build_and_run, samples, shared)
    for index, result in results:
        finished[index] = result
        progress(len(finished), len(samples))
    return [finished[index] for index in range(len(samples))]
