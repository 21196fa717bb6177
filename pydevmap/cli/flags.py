"""pydevmap flags [-fdevmap flags]"""

import argparse
import shlex
from dataclasses import asdict

from pydevmap.cli.output import print_json
from pydevmap.errors import PydevmapError, UsageError
from pydevmap.toolchain.wrapper import CMAKE_DIR, MAKE_INCLUDE, WRAPPER, check_own_flags, plan

TAKES_CLANG_FLAGS = True
_PATHS = {"cmake_dir": CMAKE_DIR, "make_include": MAKE_INCLUDE, "wrapper": WRAPPER}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "By default, prints what plain clang needs to obey the -fdevmap flags given."
    parser.add_argument("--compiler", metavar="CLANG", help="the clang that will get the flags")
    one_path = parser.add_mutually_exclusive_group()
    for option, meaning in {
        "cmake-dir": "the folder for pydevmap_DIR",
        "make-include": "the file to include in a Makefile",
        "wrapper": "the path of pydevmap-cc",
        "plugin": "the path of the plugin, for opt",
    }.items():
        one_path.add_argument(
            f"--{option}",
            dest="path",
            action="store_const",
            const=option.replace("-", "_"),
            help=f"print {meaning}",
        )


def run(args: argparse.Namespace) -> int:
    for flag in args.clang_flags:
        if not flag.startswith("-fdevmap"):
            raise UsageError(f"unrecognized argument: {flag}")
    check_own_flags(args.clang_flags)
    result: dict[str, object] = {name: str(path) for name, path in _PATHS.items()}
    if args.path not in _PATHS:
        chosen = plan([*filter(None, [args.compiler]), *args.clang_flags])
        if chosen.obstacle:
            raise PydevmapError(f"no flags can load the plugin: {chosen.obstacle}")
        result |= asdict(chosen)
    if args.json:
        print_json(result)
    else:
        print(result[args.path] if args.path else shlex.join(chosen.flags))
    return 0
