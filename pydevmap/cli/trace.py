"""pydevmap trace: counts, dynamic features and energy from a GVSoC trace."""

import argparse
from dataclasses import replace
from pathlib import Path

from pydevmap.cli import pulp_options
from pydevmap.cli.output import print_json, progress_bar
from pydevmap.pulp.energy import read_energy_table
from pydevmap.pulp.program import Executable
from pydevmap.pulp.trace import read_trace


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", type=Path, help="plain or gzipped; - for standard input")
    parser.add_argument(
        "--elf", type=Path, required=True, metavar="PROGRAM.elf", help="the program that was traced"
    )
    pulp_options.add_energy_option(parser)
    pulp_options.add_count_option(parser)


def run(args: argparse.Namespace) -> int:
    table = read_energy_table(args.energy)
    path = Path("/dev/stdin") if str(args.trace) == "-" else args.trace
    with progress_bar("reading") as progress:
        calls = read_trace(path, replace(Executable.read(args.elf), counted=args.count), progress)
    if args.json:
        print_json({"calls": [pulp_options.describe_call(counts, table) for counts in calls]})
    else:
        pulp_options.print_calls(calls, table)
    return 0
