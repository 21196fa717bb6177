"""Time the kernels of an unmodified OpenCL program, on each device or at each work-group size."""

import math
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median

from pydevmap.data.knobs import Choice
from pydevmap.data.row_kernels import Progress
from pydevmap.decisions.consent import Consent
from pydevmap.errors import PydevmapError
from pydevmap.measure.growing_table import GrowingTable, Row, measured_row
from pydevmap.measure.opencl.devices import describe_devices
from pydevmap.measure.opencl.journal import Journal, Key, Tally, keeping_journal
from pydevmap.measure.opencl.rows import cost_cells, describe_failures, group_obstacle
from pydevmap.measure.opencl.sources import Reading, Sources
from pydevmap.measure.timings import REPEATS, interleaved, rounded
from pydevmap.toolchain.processes import run_timed

# Some programs pick a device by its position, and some check its type.
_PRETENCES = ((), ("PYDEVMAP_LAYER_REPEAT",), ("PYDEVMAP_LAYER_REPEAT", "PYDEVMAP_LAYER_DISGUISE"))


class _TimedOutError(PydevmapError):
    pass


def _by_work(keys: Iterable[Key]) -> dict[tuple[str, int], list[Key]]:
    groups = defaultdict(list)
    for key in keys:
        groups[key.name, key.buffer_bucket].append(key)
    return groups


def counterparts(wanted: Sequence[Key], found: Sequence[Key]) -> dict[Key, Key]:
    """Pair the launches of two runs.

    Programs fit sources and ranges to the device. What is not equal in both runs is paired in
    order, where a kernel has as many sizes on equally large buffers.
    """
    pairs = {key: key for key in set(wanted) & set(found)}
    others = _by_work(key for key in found if key not in pairs)
    for work, keys in _by_work(key for key in wanted if key not in pairs).items():
        if len(keys) == len(others.get(work, ())):
            pairs.update(zip(keys, others[work], strict=True))
    return pairs


@dataclass
class _Series:
    """One kernel at one size: its tally in the first run, and in each run of each choice."""

    reading: Reading
    first: Tally
    runs: defaultdict[Choice, list[Tally]] = field(default_factory=lambda: defaultdict(list))


@dataclass
class OpenCLProgram:
    """Runs `command` under the layer, which shows it one device at a time.

    Attributes:
        titles: every device that the layer found, in its order.
        devices: those to compare, or the one on which to compare `wgsizes`.
        only: the kernels to keep, by name; all if it is empty.
        failures: the choices with which the program does not run, and how it ends.
        left_out: the reason for each kernel of which some launches get no row.
    """

    command: Sequence[str]
    program: str
    titles: Mapping[str, str]
    devices: Sequence[str]
    sources: Sources
    wgsizes: Sequence[int] = ()
    only: Sequence[str] = ()
    timeout: float | None = None
    statuses: Container[int] = (0,)
    consent: Consent = field(default_factory=Consent)
    failures: dict[Choice, str] = field(default_factory=dict, init=False)
    left_out: dict[str, str] = field(default_factory=dict, init=False)
    _keys: list[Key] = field(default_factory=list, init=False)
    _series: dict[Key, _Series] = field(default_factory=dict, init=False)
    _pretences: dict[str, dict[str, str]] = field(default_factory=dict, init=False)

    @property
    def choices(self) -> Sequence[Choice]:
        return self.wgsizes or self.devices

    def _run(self, device: str, wgsize: int | None = None) -> Journal:
        variables = {"PYDEVMAP_LAYER_DEVICE": str(list(self.titles).index(device))}
        variables |= self._pretences[device]
        if wgsize:
            names = {key.name for key in self._series}
            variables["PYDEVMAP_LAYER_WGSIZE"] = " ".join([str(wgsize), *sorted(names), ""])
        with keeping_journal() as journal:
            ending = run_timed(self.command, journal.variables | variables, self.timeout)
        if ending.status is None:
            raise _TimedOutError(f"the program is {ending.account}")
        if ending.status not in self.statuses:
            raise PydevmapError(f"the program {ending.account}")
        if not journal.tallies:
            raise PydevmapError("the program launched no kernel")
        self.sources.learn(journal)
        return journal

    def _first_run(self, device: str) -> Journal:
        """Find the least pretence under which the program runs, or raise its first failure."""
        errors = []
        for pretence in _PRETENCES:
            self._pretences[device] = dict.fromkeys(pretence, "1")
            try:
                return self._run(device)
            except PydevmapError as error:
                errors.append(error)
                if isinstance(error, _TimedOutError):
                    break
        raise errors[0]

    def _choose_series(self, journal: Journal) -> None:
        self._keys = list(journal.tallies)
        names = dict.fromkeys(key.name for key in self._keys)
        if unknown := set(self.only) - names.keys():
            raise PydevmapError(f"no kernel is named {min(unknown)}, only {', '.join(names)}")
        for key, tally in journal.tallies.items():
            if key.name not in (self.only or names):
                continue
            try:
                reading = self.sources.reading(key)
                if self.wgsizes and (obstacle := group_obstacle(reading.kernel, self.consent)):
                    raise PydevmapError(obstacle)
                self._series[key] = _Series(reading, tally)
            except PydevmapError as error:
                self.left_out[key.name] = str(error)
        if self.wgsizes:  # The layer tells kernels apart by name alone.
            self._series = {k: s for k, s in self._series.items() if k.name not in self.left_out}

    def _warm_up(self) -> None:
        for device in self.devices:
            try:
                journal = self._first_run(device)
            except PydevmapError as error:
                self.failures[device] = str(error)
                continue
            if not self._keys:
                self._choose_series(journal)

    def _record(self, choice: Choice) -> None:
        try:
            journal = self._run(*(self.devices[0], choice) if isinstance(choice, int) else [choice])
        except PydevmapError as error:
            self.failures[choice] = str(error)
            return
        pairs = counterparts(self._keys, list(journal.tallies))
        for key, series in self._series.items():
            if key in pairs and (tally := journal.tallies[pairs[key]]).firsts:
                series.runs[choice].append(tally)

    def _row(self, key: Key, series: _Series) -> Row:
        """Raises PydevmapError where the choices cannot be compared."""
        runs = {each: series.runs[each] for each in self.choices if each not in self.failures}
        if missing := [str(choice) for choice, tallies in runs.items() if not tallies]:
            raise PydevmapError(
                f"on {', '.join(missing)} the program gives it other work, which cannot be compared"
            )
        failures, first, kernel = dict(self.failures), series.first, series.reading.kernel
        for size in self.wgsizes:
            if any(tally.regrouped < tally.launches for tally in runs.get(size, ())):
                failures[size] = "such groups do not divide its range, or are too large"
                del runs[size]
        if not runs:
            raise PydevmapError(describe_failures(failures))
        copies = not self.wgsizes
        seconds = {
            choice: [tally.kernel_seconds + copies * tally.copy_seconds for tally in tallies]
            for choice, tallies in runs.items()
        }
        sizes = {
            "transfer": round(first.bytes / first.launches),
            "wgsize": math.prod(key.local) or kernel.sizes.get("wgsize", 0),
        }
        cells: Row = {
            "kernel": kernel.name,
            "flags": series.reading.flags,
            **(sizes if copies else {"kind": "wgsize"}),
            "items": round(first.items / first.launches),
            "global": "x".join(map(str, first.ranges)),
            "local": "x".join(map(str, key.local)) if all(key.local) else None,
            "calls": first.launches,
            **cost_cells(self.choices, seconds, failures),
            **{
                f"copying_{choice}": rounded(median(tally.copy_seconds for tally in tallies))
                for choice, tallies in runs.items()
                if copies
            },
            "hardware": describe_devices({name: self.titles[name] for name in self.devices}),
        }
        return measured_row(kernel, series.reading.path, self.program, cells)

    def _rows(self) -> tuple[list[Row], dict[str, str]]:
        rows, flaws = [], {}
        for key, series in self._series.items():
            try:
                rows.append(self._row(key, series))
            except PydevmapError as error:
                flaws[key.name] = str(error)
        return rows, flaws

    def measure(
        self, table: GrowingTable, repeats: int = REPEATS, progress: Progress = None
    ) -> None:
        """Warm up, then run rounds of all choices: `repeats`, or twice that while rows are noisy.

        The table is saved after each round, so an interruption loses only that one.
        """
        self._warm_up()
        flaws: dict[str, str] = {}
        for done in range(2 * repeats if self._series else 0):
            if done >= repeats and not any(row["noisy"] for row in table.rows):
                break
            working = [choice for choice in self.choices if choice not in self.failures]
            for position, choice in enumerate(interleaved(working, done)):
                if progress:
                    progress(done * len(working) + position, max(repeats, done + 1) * len(working))
                self._record(choice)
            rows, flaws = self._rows()
            table.save(rows)
        self.left_out |= flaws
        if not self._keys or len(self.failures) == len(self.choices):
            raise PydevmapError(f"{self.command[0]}: {describe_failures(self.failures)}")
