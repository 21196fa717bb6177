"""The size of a cluster, and the file that describes one."""

from dataclasses import dataclass, field
from pathlib import Path

from pydevmap.errors import PydevmapError
from pydevmap.pulp.toml_file import read_toml

MOST_CORES = 16
_RANGES = {"cores": (1, MOST_CORES), "fpus": (1, MOST_CORES), "banks": (1, 64)}
_RANGES["tcdm_kib"] = (4, 1024)


@dataclass(frozen=True)
class Cluster:
    """The defaults are GVSoC's pulp-open. `energy` names a table to use in place of Table I."""

    cores: int = 8
    fpus: int = 4
    banks: int = 16
    tcdm_kib: int = 64
    energy: Path | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            value = getattr(self, name)
            if type(value) is not int or not least <= value <= most:
                hint = ", without quotes" if isinstance(value, str) else ""
                raise PydevmapError(f"{name} needs a whole number from {least} to {most}{hint}")
        if self.banks & (self.banks - 1):
            raise PydevmapError("banks needs a power of two")
        if self.fpus > self.cores:
            raise PydevmapError(f"{self.cores} cores cannot use {self.fpus} FPUs: set fpus")

    def __str__(self) -> str:
        return (
            f"{self.cores} cores, {self.fpus} FPUs and {self.tcdm_kib} KiB of TCDM "
            f"in {self.banks} banks"
        )


PULP_OPEN = Cluster()


def read_cluster(path: Path) -> Cluster:
    entries = read_toml(path)
    known = [*_RANGES, "energy"]
    try:
        if not entries:
            raise PydevmapError(f"sets none of {', '.join(known)}")
        if unknown := [name for name in entries if name not in known]:
            raise PydevmapError(f"{unknown[0]!r} is not one of {', '.join(known)}")
        if "energy" in entries:
            name = entries["energy"]
            if not isinstance(name, str) or not name.strip() or "\0" in name:
                raise PydevmapError("energy needs the name of a file, in quotes")
            entries["energy"] = path.parent / name
        return Cluster(**entries)
    except PydevmapError as error:
        raise PydevmapError(f"{path}: {error}") from None
