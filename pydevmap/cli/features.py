"""pydevmap features: each kernel's static features."""

import argparse

from pydevmap.cli.kernel_options import add_kernel_files, identify, kernels_from
from pydevmap.cli.output import print_json, print_table
from pydevmap.data.kernel import Kernel

TAKES_CLANG_FLAGS = True


def configure(parser: argparse.ArgumentParser) -> None:
    add_kernel_files(parser)
    parser.add_argument(
        "-fdevmap-transfer", dest="transfer", type=int, default=1, metavar="BYTES",
        help="an OpenCL kernel's payload, for F1 (default: 1)",
    )  # fmt: skip
    parser.add_argument(
        "-fdevmap-wgsize", dest="wgsize", type=int, default=1, metavar="N",
        help="its work-group size, for F3 (default: 1)",
    )  # fmt: skip


def _at_sizes(kernel: Kernel, transfer: int, wgsize: int) -> dict[str, float]:
    scales = {"F1": transfer, "F3": wgsize} if kernel.kind == "device" else {}
    return {name: value * scales.get(name, 1) for name, value in kernel.features.items()}


def run(args: argparse.Namespace) -> int:
    rows = [(k, _at_sizes(k, args.transfer, args.wgsize)) for k in kernels_from(args)]
    if args.json:
        listed = [
            identify(kernel)
            | {"features": features, "sizes": kernel.sizes, "doubts": kernel.doubts}
            for kernel, features in rows
        ]
        print_json({"schema": 1, "kernels": listed})
        return 0
    for kernel, features in rows:
        values = [(name, f"{value:.10g}") for name, value in features.items()]
        doubts = [("doubt", doubt) for doubt in kernel.doubts]
        print_table(["feature", "value"], values + doubts, title=kernel.id)
    return 0
