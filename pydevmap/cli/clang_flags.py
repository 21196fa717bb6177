"""Separate a subcommand's own arguments from those meant for clang."""

import argparse
import re

from pydevmap.toolchain.nvcc_options import NVCC_WITH_VALUE

_TAKE_A_VALUE = frozenset(
    {
        *("-D", "-U", "-I", "-L", "-F", "-B", "-x", "-MF", "-MT", "-MQ", "-mllvm", "-arch"),
        *("-include", "-include-pch", "-imacros", "-isystem", "-iquote", "-idirafter"),
        *("-isysroot", "--sysroot", "-target", "-resource-dir", "--config", "--param"),
        *("-Xclang", "-Xpreprocessor", "-Xassembler", "-Xlinker", "-Xopenmp-target"),
        *NVCC_WITH_VALUE,
    }
)


def split_clang_flags(
    parser: argparse.ArgumentParser, arguments: list[str]
) -> tuple[list[str], list[str]]:
    """Return the arguments for `parser`, and in their order the options that it does not know."""
    known = parser._option_string_actions
    own: list[str] = []
    clang: list[str] = []
    remaining = iter(arguments)
    for argument in remaining:
        if argument == "--":
            own += [argument, *remaining]
        elif argument in known or argument.partition("=")[0] in known:
            own.append(argument)
        elif argument[:2] in known and re.fullmatch(r"-j-?\d+|-o.*[./].*", argument):
            own.append(argument)  # -j2 and -oT.csv, but not -objcmt or -pthread.
        elif argument.startswith(("-", "@")) and argument != "-":
            clang.append(argument)
            if argument in _TAKE_A_VALUE:
                value = next(remaining, None)
                if value is None:
                    parser.error(f"{argument} needs a value")
                clang.append(value)
        else:
            own.append(argument)
    return own, clang
