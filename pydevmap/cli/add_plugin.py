"""pydevmap add-plugin COMPILER"""

import argparse
import sys

from pydevmap.cli.output import print_json
from pydevmap.errors import PydevmapError
from pydevmap.toolchain.plugin_build import add_plugin, supported_major
from pydevmap.toolchain.wrapper import plan


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It needs that LLVM's headers, CMake and Ninja, and honours CMAKE_ARGS."
    parser.add_argument("compiler", metavar="COMPILER", help="a clang or flang, by name or path")
    parser.add_argument("--force", action="store_true", help="build it even if there is one")


def run(args: argparse.Namespace) -> int:
    major = supported_major(args.compiler)
    asking = [args.compiler, "-fdevmap=off"]
    builds = args.force or bool(plan(asking).obstacle)
    if builds:
        print(f"Building the plugin for LLVM {major}, which takes a few minutes", file=sys.stderr)
        add_plugin(args.compiler)
    chosen = plan(asking)
    if chosen.obstacle:
        raise PydevmapError(chosen.obstacle)
    if args.json:
        print_json({"compiler": chosen.compiler, "plugin": chosen.plugin, "built": builds})
    else:
        print(f"{chosen.compiler} {'now' if builds else 'already'} has its plugin: {chosen.plugin}")
    return 0
