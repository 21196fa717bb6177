"""pydevmap tune --simulate SOURCE... -o PINS"""

import argparse
import shlex
from pathlib import Path
from typing import Any

from pydevmap.atomic import write_atomically
from pydevmap.cli import pulp_options
from pydevmap.cli.decision_list import note
from pydevmap.cli.output import print_json, print_table, progress_bar
from pydevmap.cli.pin import add_consent_options, consent_from
from pydevmap.cli.table_options import at_least
from pydevmap.data.table_writer import require_writable
from pydevmap.decisions.pin_file import EarlierPins
from pydevmap.decisions.rules import summarise
from pydevmap.errors import PydevmapError, UsageError
from pydevmap.pulp.energy import read_energy_table
from pydevmap.tune.cluster.search import CYCLES, ENERGY, LONGEST_CALL, Goal
from pydevmap.tune.cluster.tuner import MOST_BUILDS, ClusterTuner, Tuned

TAKES_CLANG_FLAGS = True
_PLOT_TYPES = ("png", "svg", "pdf")


def _flags(text: str) -> list[str]:
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{text!r}: {str(error).lower()}") from None
    return [f"-D{word}" if word.partition("=")[0].isidentifier() else word for word in words]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s --simulate SOURCE... -o PINS [options] [clang flags]"
    parser.description = "find the teams with which a PULP program takes the least energy"
    parser.add_argument("--simulate", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("sources", type=Path, nargs="+", metavar="SOURCE")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="PINS")
    parser.add_argument(
        "--input",
        type=_flags,
        action="append",
        metavar="'NAME=VALUE ...'",
        help="the macros that select one input; give it once for each",
    )
    parser.add_argument(
        "--objective",
        choices=("energy", "edp"),
        default="energy",
        help="edp is energy times delay (default: %(default)s)",
    )
    parser.add_argument(
        "--deadline", type=at_least(1), metavar="CYCLES", help="the most that a call may take"
    )
    parser.add_argument(
        "--count", metavar="FUNCTION", help="whose calls to count (default: kernel, or else main)"
    )
    parser.add_argument(
        "--builds",
        type=at_least(1),
        default=MOST_BUILDS,
        metavar="N",
        help="the most plans to build and run (default: %(default)s)",
    )
    parser.add_argument("--plot", type=Path, metavar="FILE", help="also write plots")
    parser.add_argument("--no-check", action="store_true", help="let teams change the output")
    add_consent_options(parser)
    pulp_options.add_simulation_options(parser)


def _report(tuner: ClusterTuner, tuned: Tuned) -> dict[str, Any]:
    default, costs = tuner.costs(tuned.default), tuner.costs(tuned.tuned)
    fixed = {cores: tuner.costs(calls) for cores, calls in tuned.fixed.items()}
    best = min(fixed, key=lambda cores: tuner.goal.score(fixed[cores], default))
    named = {"default": default, "best_fixed": fixed[best], "tuned": costs}
    columns = {"energy_fj": ENERGY, "cycles": CYCLES, "longest_call": LONGEST_CALL}
    return {
        "objective": tuner.goal.objective,
        "deadline": tuner.goal.deadline,
        "saving": 1 - tuner.goal.score(costs, default)[1],
        "best_fixed_cores": best,
        "builds": tuned.builds,
        "inputs": [
            {"flags": [*flags]}
            | {
                name: {key: round(each[row, column]) for key, column in columns.items()}
                for name, each in named.items()
            }
            for row, flags in enumerate(tuner.inputs)
        ],
        "regions": [
            {
                "id": region.kernel.id,
                "calls": region.calls,
                "energy_fj": region.energies,
                "tuned_energy_fj": region.tuned_energy,
                "obstacle": region.obstacle,
                "pin": pin.to_json(),
            }
            for region, pin in zip(tuned.regions, tuned.pins, strict=True)
        ],
    }


def _print_report(tuned: Tuned, report: dict[str, Any], pins: Path) -> None:
    print_table(
        ["region", "calls", "default (nJ)", "tuned (nJ)", "team"],
        [
            [
                region.kernel.id,
                f"{region.calls:,}",
                *(f"{energy / 1e6:,.1f}" for energy in (region.energies[-1], region.tuned_energy)),
                f"unchanged: {region.obstacle}" if region.obstacle else summarise(pin),
            ]
            for region, pin in zip(tuned.regions, tuned.pins, strict=True)
        ],
    )
    print()
    print_table(
        ["input", "default", f"best fixed count ({report['best_fixed_cores']})", "tuned"],
        [
            [shlex.join(each["flags"]) or "the program"]
            + [
                f"{each[name]['energy_fj'] / 1e6:,.1f} nJ, {each[name]['cycles']:,} cycles"
                for name in ("default", "best_fixed", "tuned")
            ]
            for each in report["inputs"]
        ],
    )
    what = {"energy": "energy", "edp": "energy-delay product"}[report["objective"]]
    flags = shlex.join(["-fdevmap=apply", f"-fdevmap-decisions={pins}"])
    print(f"\nThe pins save {report['saving']:.1%} of the {what}. Build with {flags}")


def run(args: argparse.Namespace) -> int:
    if args.backend != "builtin":
        raise UsageError("only the built-in simulator can count a region by itself")
    if args.plot and args.plot.suffix[1:] not in _PLOT_TYPES:
        raise UsageError(f"--plot needs a name that ends in .{', .'.join(_PLOT_TYPES)}")
    for path in filter(None, (args.output, args.plot)):
        require_writable(path)
    earlier, layout = EarlierPins(args.output), pulp_options.layout_from(args)
    with progress_bar("building and simulating") as progress:
        tuner = ClusterTuner(
            args.sources,
            args.clang_flags,
            args.input or [()],
            Goal(args.objective, args.deadline),
            counted=args.count and ascii(args.count)[1:-1],
            layout=layout,
            table=read_energy_table(args.energy or layout.cluster.energy),
            consent=consent_from(args),
            check=not args.no_check,
            max_cycles=args.max_cycles,
            most_builds=args.builds,
            progress=progress,
        )
        tuned = tuner.tune()
    report = _report(tuner, tuned)
    longest = max(each["tuned"]["longest_call"] for each in report["inputs"])
    if args.deadline and longest > args.deadline:
        raise PydevmapError(
            f"no teams meet the deadline of {args.deadline:,} cycles: the fastest take {longest:,}"
        )
    machine = f"PULP cluster with {layout.cluster}, simulated"
    earlier.update(tuned.pins, machine, note)
    if args.json:
        print_json({"pins": str(args.output), **report})
    else:
        _print_report(tuned, report, args.output)
    if args.plot:
        # matplotlib takes a second to load.
        from pydevmap.tune.cluster.plots import plot_tuning

        write_atomically(args.plot, plot_tuning(tuner, tuned, args.plot.suffix[1:]))
    return 0
