"""Advice for the regions of a log. Records hold no features, so their source is read again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydevmap.advice.directive import Directives
from pydevmap.advice.offload import OffloadAdvice, advise, place_of
from pydevmap.data.kernel import Kernel, load
from pydevmap.decisions.model import Model
from pydevmap.decisions.run_log import LoggedRegion, RunLog
from pydevmap.errors import PydevmapError
from pydevmap.explain.fortran import is_fortran, read_fortran
from pydevmap.toolchain.database import Compile, read_database

_FLAGS_HINT = "give the build's -I and -D flags, or -p BUILD_DIR"


@dataclass(frozen=True)
class Sources:
    """Where to look for a record's file, which is named as its compile named it."""

    given: Sequence[Path]
    outputs: Sequence[Path]
    flags: Sequence[str]
    build_dir: Path | None

    def _candidates(self, name: Path) -> list[Compile]:
        known = read_database(self.build_dir) if self.build_dir else []
        files = [each for each in self.given if each.name == name.name]
        if not files:
            folders = [each for each in self.given if each.is_dir()] + [Path()]
            folders += [f for each in self.outputs for f in (each, *each.absolute().parents)]
            files = [job.file for job in known if job.file.name == name.name]
            files += [folder / name for folder in folders]
        jobs = {job.file: job for job in known}
        return [
            jobs.get(file.resolve(), Compile(file, []))
            for file in sorted(files, key=lambda file: not file.match(str(name)))
            if file.is_file()
        ]

    def read(self, name: str) -> tuple[dict[str, Kernel], Directives]:
        """Raises PydevmapError, with a remedy."""
        if not (jobs := self._candidates(Path(name))):
            raise PydevmapError(f"{name} was not found; give --source, or -p BUILD_DIR")
        job = jobs[0].adding(*self.flags)
        flags = [*job.flags, *([f"-working-directory={job.folder}"] if job.folder else [])]
        try:
            is_flangs = is_fortran(job.file)
            found = read_fortran(job.file, job.flags)[1] if is_flangs else load(job.file, flags)
        except PydevmapError as error:
            raise PydevmapError(f"{error}; {_FLAGS_HINT}") from error
        regions = {each.id: each for each in found if each.kind == "threads"}
        return regions, Directives(job.file, flags)


def _unknown(logged: LoggedRegion, reason: str) -> OffloadAdvice:
    record = logged.decision
    place = place_of(record.file, record.line, record.written_at)
    return OffloadAdvice(record.id, *place, "unknown", reason, measured=logged.usage)


def _advise_file(
    profile: Model, name: str, logged: Sequence[LoggedRegion], sources: Sources
) -> list[OffloadAdvice]:
    try:
        regions, directives = sources.read(name)
    except PydevmapError as error:
        return [_unknown(each, str(error)) for each in logged]
    listed = []
    for each in logged:
        if not (region := regions.get(each.decision.id)):
            listed.append(_unknown(each, f"{name} has no such region now; {_FLAGS_HINT}"))
            continue
        advice = advise(profile, region, directives, {}, each.usage)
        if each.decision.hash not in ("", region.hash) and not is_fortran(Path(name)):
            caveat = "its source or flags differ from the build's"
            advice = replace(advice, caveats=[*advice.caveats, caveat])
        listed.append(advice)
    return listed


def advise_log(profile: Model, log: RunLog, sources: Sources) -> list[OffloadAdvice]:
    """One for each host region that ran, with the most measured time first."""
    for path in sources.given:
        if not path.exists():
            raise PydevmapError(f"{path}: No such file or folder")
    if sources.build_dir:
        read_database(sources.build_dir)  # A wrong one is the command's fault, not a region's.
    by_file: dict[str, list[LoggedRegion]] = {}
    for each in log.regions:
        if not each.decision.in_target:
            by_file.setdefault(each.decision.file, []).append(each)
    listed = [
        a for name, each in by_file.items() for a in _advise_file(profile, name, each, sources)
    ]
    return sorted(listed, key=lambda each: -each.measured.nanoseconds if each.measured else 0)
