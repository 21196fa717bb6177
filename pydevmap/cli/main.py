"""Find the subcommand, run it, and turn errors into messages and exit statuses.

A subcommand is a module here with `configure(parser)` and `run(args) -> int`. One that sets
`TAKES_CLANG_FLAGS = True` gets the options that its parser does not know as `args.clang_flags`.
One that takes a command after `--` sets `TAKES_BUILD_OPTIONS`, and gets `args.build_options`.
"""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from pydevmap import __version__
from pydevmap.cli.clang_flags import split_clang_flags
from pydevmap.cli.overwriting import protect_inputs
from pydevmap.errors import PydevmapError, PydevmapWarning, UsageError

COMMANDS = {
    "annotate": "decide for source or IR files; write annotated IR, a header or source",
    "report": "list the decisions in objects, archives, programs, IR or a build folder",
    "explain": "show why a kernel gets its decision",
    "features": "print each kernel's static features",
    "tokens": "print each kernel's token stream",
    "train": "fit a model to a table of measurements",
    "predict": "decide for each row of a table",
    "evaluate": "score a method on held-out rows",
    "similarity": "align the token streams of a table's kernels",
    "reproduce": "rerun a paper's study into a folder",
    "simulate": "run a program or a kernel on the PULP cluster simulator",
    "trace": "count events and energy in a GVSoC trace",
    "label": "tabulate the energy of kernels at each core count",
    "tune": "build, measure, pin, rebuild and check a program, in one step",
    "measure": "time OpenMP regions or OpenCL kernels on this machine",
    "pin": "turn a table of measurements into pinned decisions, with no model",
    "calibrate": "measure this machine: a thread model, or a profile of its GPU",
    "models": "list the shipped models, or show a model's card",
    "doctor": "check the installation",
    "add-plugin": "build the plugin for a compiler that was installed later",
    "flags": "print the clang flags and paths that build systems need",
    "data": "download a published data set",
}
_EXTRAS = {
    "torch": "train",
    "llvmlite": "train",
    "dask": "cluster",
    "distributed": "cluster",
    "pyopencl": "opencl",
}


def _top_parser() -> argparse.ArgumentParser:
    listing = "\n".join(f"  {name:<12}{summary}" for name, summary in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="pydevmap",
        usage="pydevmap [-h] [--version] COMMAND ...",
        description="Decide where OpenCL kernels and OpenMP regions should run.",
        epilog=f"commands:\n{listing}\n\nTo decide during a build, compile with pydevmap-cc.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"pydevmap {__version__}")
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help=argparse.SUPPRESS)
    return parser


@contextmanager
def _printing_warnings() -> Iterator[None]:
    """Print each warning once, and ours in one line."""
    shown, show_others = set(), warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *origin: Any) -> None:
        if str(message) in shown:
            return
        shown.add(str(message))
        if category is PydevmapWarning:
            print(f"pydevmap: warning: {message}", file=sys.stderr)
        else:
            show_others(message, category, *origin)

    with warnings.catch_warnings(action="always", category=PydevmapWarning):
        warnings.showwarning = show  # type: ignore[assignment]
        yield


def _run(name: str, arguments: list[str]) -> int:
    options = arguments[: arguments.index("--")] if "--" in arguments else arguments
    module = "tune_cluster" if name == "tune" and "--simulate" in options else name
    command = import_module(f"pydevmap.cli.{module}".replace("-", "_"))
    parser = argparse.ArgumentParser(
        prog=f"pydevmap {name}", description=COMMANDS[name], allow_abbrev=False
    )
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    command.configure(parser)
    if getattr(command, "TAKES_CLANG_FLAGS", False):
        arguments, clang_flags = split_clang_flags(parser, arguments)
        args = parser.parse_intermixed_args(arguments, argparse.Namespace(clang_flags=clang_flags))
    elif getattr(command, "TAKES_BUILD_OPTIONS", False):
        args, unknown = parser.parse_known_args(arguments)
        args.build_options = unknown
    else:
        args = parser.parse_args(arguments)
    try:
        protect_inputs(name, args)
        with _printing_warnings():
            status: int = command.run(args)
    except UsageError as error:
        parser.error(str(error))
    sys.stdout.flush()
    return status


def _fail(message: object) -> int:
    print(f"pydevmap: error: {message}", file=sys.stderr)
    return 1


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.encoding.startswith("utf"):
        sys.stdout.reconfigure(errors="backslashreplace")
    name = _top_parser().parse_args(arguments[:1]).command
    try:
        return _run(name, arguments[1:])
    except PydevmapError as error:
        return _fail(error)
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package not in _EXTRAS:
            raise
        return _fail(
            f"this needs {package}: in the source folder, run pip install '.[{_EXTRAS[package]}]'"
        )
    except BrokenPipeError:
        # Without this, Python fails again when it flushes stdout at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else error)
    except KeyboardInterrupt:
        print("pydevmap: interrupted", file=sys.stderr)
        return 130
