"""A program for the cluster, as the bytes of its ELF file."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydevmap import _cluster
from pydevmap.errors import PydevmapError
from pydevmap.pulp.cluster import Cluster

_MAX_ELF_BYTES = 256 << 20


@contextmanager
def blaming(name: object) -> Iterator[None]:
    """Put a file's name before the messages of the extension, which knows none."""
    try:
        yield
    except _cluster.ClusterError as error:
        raise PydevmapError(f"{name}: {error}") from None


@dataclass(frozen=True)
class Executable:
    """`name` is for messages. The calls of the function `counted` are measured."""

    name: str
    elf: bytes = field(repr=False)
    counted: str = "kernel"

    @classmethod
    def read(cls, path: Path) -> "Executable":
        try:
            with path.open("rb") as file:
                elf = file.read(_MAX_ELF_BYTES + 1)
        except OSError as error:
            raise PydevmapError(f"{path}: {error.strerror}") from error
        if len(elf) > _MAX_ELF_BYTES:
            raise PydevmapError(f"{path}: larger than the limit of 256 MiB for a program")
        return cls(str(path), elf)

    def parse(self) -> _cluster.Program:
        with blaming(self.name):
            return _cluster.Program(self.elf, self.counted)

    def cluster(self) -> Cluster:
        """The one that it was linked for."""
        shape = self.parse().shape()
        try:
            return Cluster(*shape)
        except PydevmapError as error:
            raise PydevmapError(f"{self.name}: its cluster is impossible: {error}") from None

    def has(self, symbol: str) -> bool:
        return self.parse().find_symbol(symbol) is not None

    @property
    def is_kernel_file(self) -> bool:
        """Whether the runtime's main() drives it. The linker drops what no main() calls."""
        return all(map(self.has, ("rt_calls", "setup", "kernel", "checksum")))

    def with_variable(self, variable: str, value: int) -> "Executable":
        """Return a copy in which an initialised 32-bit global starts with `value`."""
        image = self.parse()
        address = image.find_symbol(variable)
        offset = None if address is None else image.file_offset_of_word(address)
        if offset is None:
            raise PydevmapError(f"{self.name}: has no initialised variable {variable} to set")
        patched = self.elf[:offset] + value.to_bytes(4, "little") + self.elf[offset + 4 :]
        return replace(self, elf=patched)

    def on_cores(self, cores: int) -> "Executable":
        """Return a copy whose OpenMP regions have `cores` threads unless they ask otherwise."""
        return self.with_variable("rt_team_size", cores)
