"""Find the decisions that the plugin left in objects, archives, programs and IR.

A record is plain ASCII wherever it is stored, so one scan of the bytes reads every format, and the
output of clangs whose IR our LLVM could not parse.
"""

import json
import mmap
import os
import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import unquote_to_bytes

from pydevmap import _core
from pydevmap.data.region import Refusal
from pydevmap.decisions.decision import Decision
from pydevmap.decisions.staleness import Setting, parse_settings, why_stale
from pydevmap.errors import PydevmapError
from pydevmap.toolchain.versions import LLVM_MAJORS, SUPPORTED, plugin_majors

Bytes = bytes | mmap.mmap

_RECORD = re.compile(rb"pydevmap-record:(\d{1,9}):(\{[A-Za-z0-9 _.,:{}\[\]()#/+=<>%'-]*)(;?)")
_COMPILER = re.compile(rb"clang version (\d{1,4})\.")
_THIN_ARCHIVE = b"!<thin>\n"
_BINARY_MAGIC = (
    *(b"\x7fELF", b"!<arch>\n", _THIN_ARCHIVE),
    *(b"BC\xc0\xde", b"\xde\xc0\x17\x0b", b"\x10\xff\x10\xad"),  # bitcode, wrapped, offloaded
)
_TEXT_SUFFIXES = {".ll", ".ptx", ".s"}
_ARCHIVE_HEADER_BYTES = 60


@dataclass
class Findings:
    """Decisions, each once, and what shows why there may be fewer than expected."""

    decisions: list[Decision] = field(default_factory=list)
    built_by_gcc: list[Path] = field(default_factory=list)
    gcc_openmp: list[Path] = field(default_factory=list)
    clang_majors: set[int] = field(default_factory=set)
    settings: dict[Path, set[Setting]] = field(default_factory=dict)
    instrumented: list[Path] = field(default_factory=list)

    def gaps(self) -> Iterator[str]:
        """Why decisions may be missing or out of date."""
        empty = not self.decisions
        if by_gcc := self.gcc_openmp or (self.built_by_gcc if empty else []):
            yield (
                f"{first_of(by_gcc)}: built by GCC, which cannot load the plugin, so pydevmap-cc "
                "passes through; use pydevmap annotate --emit source"
            )
        for major in sorted(self.clang_majors - set(plugin_majors())):
            remedy = "see pydevmap add-plugin" if major in LLVM_MAJORS else f"use LLVM {SUPPORTED}"
            yield f"clang {major} has no plugin here and is passed through; {remedy}"
        for path, settings in self.settings.items():
            if reason := why_stale(path, settings):
                yield f"the build is stale: {path}: {reason}; clean it and build again"
                break
        if empty:
            yield (
                "no decisions found: only kernels and -fopenmp code built by pydevmap-cc have any, "
                "and strip removes them"
            )


def first_of(names: Sequence[object]) -> str:
    return f"{names[0]} and {len(names) - 1} more" if names[1:] else str(names[0])


def parse_records(content: Bytes, name: object) -> list[Decision]:
    """Return every record in `content`, repeats included. Errors start with `name`."""
    decisions = []
    for version, payload, ending in _RECORD.findall(content):
        if int(version) != 1:
            raise PydevmapError(f"{name}: its records come from a newer pydevmap; upgrade this one")
        if not ending:
            raise PydevmapError(f"{name}: a decision record is cut short or damaged")
        text = os.fsdecode(unquote_to_bytes(payload.replace(b"'", b'"')))
        try:
            decisions.append(Decision.from_json(json.loads(text, parse_constant=int)))
        except (ValueError, KeyError, TypeError, RecursionError, PydevmapError) as error:
            raise PydevmapError(f"{name}: a decision record is damaged: {error}") from error
    return decisions


def _as_linked(decisions: list[Decision], content: Bytes) -> list[Decision]:
    """In a program or a shared library, refuse the regions whose callees turned out unfit."""
    if not any(decision.linked for decision in decisions):
        return decisions
    found = {}
    for *texts, obstacles in _core.link_refusals(content):
        region, digest, cause, remedy, callee = map(os.fsdecode, texts)
        refusal = Refusal(cause=cause, file=None, line=None, remedy=remedy, callees=[callee])
        found[region, digest] = refusal, sorted(obstacles)

    def judge(decision: Decision) -> Decision:
        if not decision.linked or (decision.id, decision.hash) not in found:
            return decision
        refusal, obstacles = found[decision.id, decision.hash]
        refusal = refusal | {"file": decision.file, "line": decision.line}
        return replace(decision.refused(refusal), obstacles=obstacles)

    return [*map(judge, decisions)]


def _without_locations(decision: Decision) -> str:
    """All that does not depend on whether the compile had -g."""
    fields = {**vars(decision), "line": None, "written_at": None}
    if decision.refusal:
        fields["refusal"] = decision.refusal["cause"]
        fields["abstained"] = decision.is_refused or decision.abstained
    if decision.resize_refusal:
        fields["resize_refusal"] = decision.resize_refusal["cause"]
    formulas = {n: {**v, "bounds": None} for n, v in fields.items() if isinstance(v, dict)}
    return json.dumps(fields | formulas, sort_keys=True)


def _detail(decision: Decision) -> tuple[bool, int]:
    formulas = decision.demand, decision.iterations, decision.only_if
    names = [name for each in formulas if each for name in each["bounds"]]
    return bool(decision.line or decision.written_at), len(names) - names.count(None)


def merge(decisions: Iterable[Decision]) -> list[Decision]:
    """Keep the fullest record of each distinct decision, by file and then as they appear."""
    merged: dict[str, Decision] = {}
    decisions = [*decisions]
    # A program knows more of a region's callees than the object that it was linked from.
    judged = {(d.id, d.file, d.hash) for d in decisions if d.linked and d.needs}
    for decision in decisions:
        if (
            decision.linked
            and not decision.needs
            and (decision.id, decision.file, decision.hash) in judged
        ):
            continue
        key = _without_locations(decision)
        merged[key] = max(merged.get(key, decision), decision, key=_detail)
    return sorted(merged.values(), key=lambda decision: decision.file)


def _check_elf_is_whole(content: Bytes, path: Path) -> None:
    """Section headers come last, so a cut that may have lost records loses them too."""
    order = ">" if content[5:6] == b"\x02" else "<"
    layout = "40xQ10xHH" if content[4:5] == b"\x02" else "32xI10xHH"
    if len(content) >= struct.calcsize(order + layout):
        offset, entry_bytes, entries = struct.unpack_from(order + layout, content)
        if offset + entry_bytes * entries <= len(content):
            return
    raise PydevmapError(f"{path}: the ELF file is cut short")


def _thin_members(content: Bytes, path: Path) -> Iterator[Path]:
    """A thin archive holds only its symbol table and the paths of its members."""
    position = len(_THIN_ARCHIVE)
    while header := content[position : position + _ARCHIVE_HEADER_BYTES]:
        name, size = header[:16].rstrip(), header[48:58].strip()
        if not size.isdigit() or name not in (b"/", b"/SYM64/", b"//"):
            return
        position += _ARCHIVE_HEADER_BYTES
        if name == b"//":
            for member in content[position : position + int(size)].split(b"/\n")[:-1]:
                yield path.parent / os.fsdecode(member.replace(b"\0", b""))
        position += int(size) + int(size) % 2


class _Search:
    def __init__(self) -> None:
        self.findings = Findings()
        self._seen: set[tuple[int, int]] = set()

    def folder(self, folder: Path) -> None:
        def fail(error: OSError) -> None:
            raise error

        for parent, folders, names in os.walk(folder, onerror=fail):
            folders[:] = sorted(name for name in folders if name != ".git")
            for name in sorted(names):
                if (path := Path(parent, name)).is_file():
                    self.file(path, named=False)

    def file(self, path: Path, named: bool) -> None:
        with path.open("rb") as stream:
            status = os.fstat(stream.fileno())
            if (status.st_dev, status.st_ino) in self._seen:
                return
            self._seen.add((status.st_dev, status.st_ino))
            head = stream.read(len(_THIN_ARCHIVE))
            is_output = head.startswith(_BINARY_MAGIC) or path.suffix in _TEXT_SUFFIXES
            if not is_output and not named:
                return
            if status.st_size:
                with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
                    self._content(content, path, named, is_output)
            else:
                self._content(head + stream.read(), path, named, is_output)

    def _content(self, content: Bytes, path: Path, named: bool, is_output: bool) -> None:
        if content[: len(_THIN_ARCHIVE)] == _THIN_ARCHIVE:
            for member in _thin_members(content, path):
                if member.is_file():
                    self.file(member, named=False)
                elif named:
                    raise PydevmapError(f"{path}: its member {member} is missing")
            return
        if named and content[:4] == b"\x7fELF":
            _check_elf_is_whole(content, path)
        decisions = _as_linked(parse_records(content, path), content)
        self.findings.decisions += decisions
        if any(decision.mode == "measure" for decision in decisions):
            self.findings.instrumented.append(path)
        if decisions:
            self.findings.settings[path] = parse_settings(content)
            return
        clang = _COMPILER.search(content)
        if clang:
            self.findings.clang_majors.add(int(clang[1]))
        elif content.find(b"GCC: (") >= 0:
            self.findings.built_by_gcc.append(path)
            if content.find(b"GOMP_parallel") >= 0:
                self.findings.gcc_openmp.append(path)
        elif not is_output:
            raise PydevmapError(
                f"{path}: not an object, archive, program or IR file; "
                "for source files, use pydevmap annotate"
            )


def search(paths: Iterable[str | os.PathLike[str]]) -> Findings:
    """Read compiler outputs, and all those below any folder."""
    under_way = _Search()
    try:
        for path in map(Path, paths):
            if path.is_dir():
                under_way.folder(path)
            else:
                under_way.file(path, named=True)
    except OSError as error:
        raise PydevmapError(f"{error.filename or path}: {error.strerror}") from error
    under_way.findings.decisions = merge(under_way.findings.decisions)
    return under_way.findings


def read_records(*paths: str | os.PathLike[str]) -> list[Decision]:
    """Return the decisions in compiler outputs or build folders, each once."""
    return search(paths).decisions
