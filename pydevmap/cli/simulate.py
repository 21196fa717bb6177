"""pydevmap simulate: run a program or a kernel file on the PULP cluster."""

import argparse
import sys
from pathlib import Path

from pydevmap.atomic import write_atomically
from pydevmap.cli import pulp_options
from pydevmap.cli.output import print_json
from pydevmap.errors import PydevmapError, UsageError
from pydevmap.pulp.energy import CORES, read_energy_table
from pydevmap.pulp.program import Program
from pydevmap.toolchain.compiler import C_SUFFIXES

TAKES_CLANG_FLAGS = True


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "program", type=Path, help="PROGRAM.elf, or KERNEL.c with clang and -fdevmap flags"
    )
    parser.add_argument(
        "--cores",
        type=int,
        choices=range(1, CORES + 1),
        metavar=f"1-{CORES}",
        help=f"the threads of a parallel region (default: {CORES}, or an ELF file's own)",
    )
    parser.add_argument(
        "--output", "-o", type=Path, metavar="ELF", help="also write the program that is run"
    )
    pulp_options.add_simulation_options(parser)


def _prepare(args: argparse.Namespace) -> Program:
    if args.program.suffix in C_SUFFIXES:
        from pydevmap.pulp.toolchain import build_kernel

        compiler = pulp_options.compiler_for(args.clang_flags)
        program = build_kernel(args.program, args.clang_flags, compiler, sys.stderr.write)
    elif args.clang_flags:
        raise UsageError(f"{args.clang_flags[0]}: unknown option; clang flags need a source file")
    else:
        program = Program.read(args.program)
    return program.on_cores(args.cores) if args.cores else program


def run(args: argparse.Namespace) -> int:
    table = read_energy_table(args.energy)
    program = _prepare(args)
    if args.output:
        if args.output.exists() and args.output.samefile(args.program):
            raise UsageError(f"{args.output}: the output would replace the input")
        write_atomically(args.output, program.elf)
    result = pulp_options.BACKENDS[args.backend](program, args.max_cycles)

    if args.json:
        calls = [pulp_options.describe_call(counts, table) for counts in result.calls]
        print_json({"calls": calls, "stdout": result.stdout, "exit_status": result.exit_status})
    else:
        for line in result.stdout.splitlines():
            print(line if line.expandtabs().isprintable() else ascii(line)[1:-1])
        if result.calls:
            pulp_options.print_calls(result.calls, table)
    if result.exit_status:
        raise PydevmapError(f"{program.name}: the program ended with status {result.exit_status}")
    if not result.calls:
        cause = "core 0 never called" if program.has("kernel") else "no symbol marks"
        print(f"pydevmap: {program.name}: nothing was counted: {cause} kernel()", file=sys.stderr)
    return 0
