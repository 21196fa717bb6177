"""Run a program on the built-in model of the cluster."""

from dataclasses import dataclass

from pydevmap import _cluster
from pydevmap.pulp.program import Executable, blaming

MAX_CYCLES = 500_000_000


@dataclass(frozen=True)
class Run:
    """`calls` has the counts of each call of kernel(); `stdout` is what the program printed."""

    calls: list[dict[str, int]]
    stdout: str
    exit_status: int


def simulate(program: Executable, max_cycles: int = MAX_CYCLES) -> Run:
    """Raise PydevmapError, with the core and its pc, on a fault, a deadlock or at the limit."""
    with blaming(program.name):
        result = _cluster.simulate(program.parse(), max_cycles)
    return Run(result["calls"], result["stdout"].decode(errors="replace"), result["exit_status"])
