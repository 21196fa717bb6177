"""The OpenCL side of `pydevmap measure`: its options, for files and for programs."""

import argparse
from collections.abc import Mapping
from pathlib import Path

from pydevmap.cli.decision_list import note
from pydevmap.cli.kernel_options import count
from pydevmap.cli.output import progress_bar
from pydevmap.cli.pin import consent_from
from pydevmap.cli.sweep_options import keeping_rows, size_list, watching_the_load
from pydevmap.errors import UsageError
from pydevmap.measure.growing_table import GrowingTable
from pydevmap.measure.opencl.devices import find_devices, select_devices
from pydevmap.measure.opencl.journal import Journal
from pydevmap.measure.opencl.options import anchored
from pydevmap.measure.opencl.program import OpenCLProgram
from pydevmap.measure.opencl.rows import GROUP_SIZES
from pydevmap.measure.opencl.sources import Sources


def add_opencl_options(parser: argparse.ArgumentParser) -> None:
    both = parser.add_argument_group("OpenCL")
    both.add_argument(
        "--device",
        action="append",
        metavar="LIST",
        help="only these devices, by name, type or part of the driver's name for them",
    )
    both.add_argument("--kernel", action="append", metavar="NAME", help="only this kernel")
    both.add_argument(
        "--knob", choices=["device", "wgsize"], help="what to compare (default: device)"
    )
    both.add_argument(
        "--wgsize",
        type=size_list,
        metavar="LIST",
        help="work-group sizes (default: 64; to compare them, 16,32,64,128,256)",
    )
    files = parser.add_argument_group("OpenCL files", "-cl-std= and its like are passed on too.")
    files.add_argument("--spec", type=Path, metavar="FILE", help="ranges and arguments, in TOML")
    files.add_argument(
        "--sizes",
        "-fdevmap-items",
        type=size_list,
        metavar="LIST",
        help="work-items (default: 256,1K,4K ... 4M)",
    )
    files.add_argument(
        "--launches",
        "-fdevmap-launches",
        type=count,
        metavar="N",
        help="launches that share each copy of the data (default: 1)",
    )
    files.add_argument("-D", action="append", metavar="MACRO[=VALUE]")
    files.add_argument("-I", action="append", type=Path, metavar="FOLDER")


def _compared_groups(args: argparse.Namespace) -> list[int]:
    if args.knob != "wgsize":
        if args.force:
            raise UsageError("--force is only for OpenMP, and for --knob wgsize")
        return []
    if len(sizes := args.wgsize or list(GROUP_SIZES)) < 2:
        raise UsageError("comparing work-group sizes needs two, as in --wgsize 32,64")
    return sizes


def _devices(args: argparse.Namespace, titles: Mapping[str, str]) -> list[str]:
    names = select_devices(titles, args.device or ())
    if args.knob != "wgsize":
        if len(names) == 1:
            note(f"{names[0]} is the only OpenCL device, and training needs two to choose from")
        return names
    name = next((name for name in names if name.startswith("gpu")), names[0])
    if len(names) > 1:
        note(f"comparing work-group sizes on {name}; --device picks another of {', '.join(names)}")
    return [name]


def measure_files(args: argparse.Namespace) -> tuple[GrowingTable, dict[str, str]]:
    from pydevmap.measure.opencl import sweep as opencl  # It needs pyopencl, an extra.

    groups = _compared_groups(args)
    options = [f"-D{macro}" for macro in args.D or ()] + [f"-I{each}" for each in args.I or ()]
    sweep = opencl.Sweep(
        sizes=args.sizes or opencl.WORK_ITEMS,
        wgsizes=groups or args.wgsize or [opencl.WGSIZE],
        flags=anchored([*options, *args.build_options], Path.cwd()),
        program=args.program,
        repeats=args.repeats,
        timeout=args.timeout or opencl.TIMEOUT_SECONDS,
        knob=args.knob or "device",
        consent=consent_from(args),
        launches=args.launches or 1,
    )
    plans = opencl.plan_kernels(
        list(map(Path, args.to_measure)), sweep.flags, args.spec, args.kernel
    )
    found = find_devices()
    names = _devices(args, {name: device.name for name, device in found.items()})
    table = GrowingTable(args.output, groups or names, args.overwrite, sweep.knob)
    devices = {name: found[name] for name in names}
    with watching_the_load(), keeping_rows(table), progress_bar("Timing kernels") as progress:
        return table, opencl.measure_kernels(plans, devices, sweep, table, progress)


def measure_program(
    args: argparse.Namespace, first_run: Journal
) -> tuple[GrowingTable, dict[str, str]]:
    groups, titles = _compared_groups(args), first_run.devices or {}
    if args.wgsize and not groups:
        raise UsageError("a program has its own work-group sizes: to vary them, add --knob wgsize")
    names, program = _devices(args, titles), args.program or Path(args.to_measure[0]).name
    table = GrowingTable(args.output, groups or names, args.overwrite, args.knob)
    sources = Sources(args.output.with_suffix(".kernels"), program)
    sources.learn(first_run)
    timer = OpenCLProgram(
        args.to_measure,
        program,
        titles,
        names,
        sources,
        wgsizes=groups,
        only=args.kernel or (),
        timeout=args.timeout,
        statuses=[0, *(args.accept_status or ())],
        consent=consent_from(args),
    )
    with watching_the_load(), keeping_rows(table), progress_bar("Running") as progress:
        timer.measure(table, args.repeats, progress)
    return table, timer.left_out
