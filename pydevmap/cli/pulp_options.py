"""What the commands for the PULP cluster share: their options, and how calls are shown."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

from pydevmap.cli.output import print_table
from pydevmap.pulp.energy import Counts, EnergyTable, dynamic_features, energy_by_component
from pydevmap.pulp.gvsoc import simulate_on_gvsoc
from pydevmap.pulp.program import Program
from pydevmap.pulp.simulator import MAX_CYCLES, Run, simulate

BACKENDS: dict[str, Callable[[Program, int], Run]] = {
    "builtin": simulate,
    "gvsoc": simulate_on_gvsoc,
}
_MOST_CYCLES = 10**18
_MOST_CALLS_SHOWN = 8


def _cycles(text: str) -> int:
    if not (text.isdecimal() and 0 < int(text) <= _MOST_CYCLES):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of cycles")
    return int(text)


def add_energy_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--energy",
        type=Path,
        metavar="FILE",
        help="femtojoules by component, in place of pydevmap/pulp/energy.toml",
    )


def add_simulation_options(parser: argparse.ArgumentParser) -> None:
    add_energy_option(parser)
    parser.add_argument(
        "--backend", choices=BACKENDS, default="builtin", help="default: %(default)s"
    )
    parser.add_argument(
        "--max-cycles",
        type=_cycles,
        default=MAX_CYCLES,
        metavar="N",
        help="stop a program that runs longer (default: %(default)s)",
    )


def compiler_for(flags: Sequence[str]) -> list[str | Path]:
    """Return pydevmap-cc where `flags` need it, and nothing where plain clang will do."""
    if not any(flag.startswith(("-fdevmap", "-Rpass=pydevmap")) for flag in flags):
        return []
    from pydevmap.toolchain.compiler import find_clang
    from pydevmap.toolchain.wrapper import WRAPPER, check_own_flags

    check_own_flags(flags)
    return [WRAPPER, find_clang()]


def describe_call(counts: Counts, table: EnergyTable) -> dict[str, object]:
    components = energy_by_component(counts, table)
    return {
        **counts,
        "energy_fj": sum(components.values()),
        "energy_by_component_fj": components,
        "features": dynamic_features(counts),
    }


def print_calls(calls: Sequence[Counts], table: EnergyTable) -> None:
    """Print a column for each call."""
    columns: list[dict[str, float]] = []
    for counts in calls[:_MOST_CALLS_SHOWN]:
        components = energy_by_component(counts, table)
        column: dict[str, float] = {"energy_fj": sum(components.values())}
        column |= {f"  {name}": energy for name, energy in components.items()}
        columns.append({**column, **counts, **dynamic_features(counts)})
    print_table(
        ["", *(f"call {number + 1}" for number in range(len(columns)))],
        [[name, *(f"{round(column[name], 4):,}" for column in columns)] for name in columns[0]],
    )
    if len(calls) > len(columns):
        print(f"... and {len(calls) - len(columns)} more calls; --json has them all")
