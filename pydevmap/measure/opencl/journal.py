"""Run a command under the OpenCL layer, and read what csrc/layer/Journal.h describes."""

import math
import os
import struct
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pydevmap.errors import PydevmapError
from pydevmap.measure.opencl.devices import choice_names, type_name

LAYER = Path(__file__).resolve().parents[2] / "lib" / "pydevmap-layer.so"

_TALLY = struct.Struct("=20Q")
_BUCKETS_AN_OCTAVE = 8


class Build(NamedTuple):
    """`source` is empty for a program that was made from a binary. It was built in `folder`."""

    source: str
    options: str
    folder: str


class Key(NamedTuple):
    """The launches of one kernel at one size. `local` is zeros where the driver chose it."""

    name: str
    build: Build
    local: tuple[int, ...]
    items_bucket: int
    buffer_bucket: int


@dataclass
class Tally:
    """Sums over launches. `ranges` is the first one's global range."""

    ranges: tuple[int, ...]
    launches: int = 0
    regrouped: int = 0
    items: int = 0
    bytes: int = 0
    copy_nanoseconds: int = 0
    firsts: list[int] = field(default_factory=list)
    later: int = 0
    later_nanoseconds: int = 0

    @property
    def kernel_seconds(self) -> float:
        """The mean, without each process's first launch where there are others."""
        total = self.later_nanoseconds if self.later else sum(self.firsts)
        return max(total / (self.later or len(self.firsts)), 1) * 1e-9

    @property
    def copy_seconds(self) -> float:
        return self.copy_nanoseconds / self.launches * 1e-9


@dataclass
class Journal:
    """One run, with the sums of all its processes.

    Attributes:
        variables: the environment that makes a command keep this journal.
        devices: titles by choice name, in the layer's order. None if no process used OpenCL.
    """

    variables: dict[str, str]
    devices: dict[str, str] | None = None
    tallies: dict[Key, Tally] = field(default_factory=dict)


def _texts(path: Path) -> list[str]:
    content = path.read_bytes() if path.exists() else b""
    return content.decode(errors="surrogateescape").split("\0")[:-1]


def _bucket(size: int) -> int:
    return int(_BUCKETS_AN_OCTAVE * math.log2(size + 0.5) + _BUCKETS_AN_OCTAVE)


def _read_process(folder: Path, journal: Journal) -> None:
    if (folder / "devices").exists():
        listed = [text.partition(" ") for text in _texts(folder / "devices")]
        titles = [title for _, _, title in listed]
        names = choice_names([type_name(int(bits)) for bits, _, _ in listed], titles)
        journal.devices = journal.devices or dict(zip(names, titles, strict=True))
    # A process may outlive the command, and writes a text before the tally that names it.
    content = (folder / "tallies").read_bytes() if (folder / "tallies").exists() else b""
    texts = ["", *_texts(folder / "texts")]
    for fields in _TALLY.iter_unpack(content[: len(content) - len(content) % _TALLY.size]):
        axes, buffer = fields[4], fields[11]
        launches, regrouped, items, copied, timed, first, later, copying = fields[12:]
        if not launches:
            continue
        if not 1 <= axes <= 3:
            raise ValueError
        name, *build = (texts[number] for number in fields[:4])
        ranges, local = fields[5 : 5 + axes], fields[8 : 8 + axes]
        key = Key(name, Build(*build), local, _bucket(math.prod(ranges)), _bucket(buffer))
        tally = journal.tallies.setdefault(key, Tally(ranges))
        tally.launches += launches
        tally.regrouped += regrouped
        tally.items += items
        tally.bytes += copied
        tally.copy_nanoseconds += copying
        tally.firsts += [first] if timed else []
        tally.later += max(timed - 1, 0)
        tally.later_nanoseconds += later


@contextmanager
def keeping_journal() -> Iterator[Journal]:
    """Yield a journal, which is filled in on leaving. It stays empty if the layer was not built."""
    with tempfile.TemporaryDirectory(prefix="pydevmap-") as folder:
        layers = filter(None, [os.environ.get("OPENCL_LAYERS"), str(LAYER)])
        variables = {
            "OPENCL_LAYERS": os.pathsep.join(layers),
            "PYDEVMAP_LAYER_FOLDER": folder,
            # Its cache would hand the driver binaries, and hide the sources.
            "PYOPENCL_NO_CACHE": "1",
        }
        journal = Journal(variables if LAYER.exists() else {})
        try:
            yield journal
        finally:
            for process in sorted(Path(folder).iterdir(), key=lambda each: each.stat().st_mtime_ns):
                try:
                    _read_process(process, journal)
                except (ValueError, IndexError) as error:
                    raise PydevmapError(
                        "the program's OpenCL timings are damaged: check that it writes only to "
                        f"its own memory, and that {Path(folder).parent} has room"
                    ) from error
