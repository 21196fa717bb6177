"""pydevmap tokens: each kernel's token stream."""

import argparse

from pydevmap.cli.kernel_options import add_kernel_files, identify, kernels_from
from pydevmap.cli.output import print_json

TAKES_CLANG_FLAGS = True


def configure(parser: argparse.ArgumentParser) -> None:
    add_kernel_files(parser)


def run(args: argparse.Namespace) -> int:
    kernels = kernels_from(args)
    if args.json:
        listed = [identify(kernel) | {"tokens": kernel.tokens} for kernel in kernels]
        print_json({"schema": 1, "kernels": listed})
    else:
        for kernel in kernels:
            print(kernel.id, " ".join(kernel.tokens), sep="\t")
    return 0
