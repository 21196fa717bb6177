"""Compile darktable's OpenCL kernels through the wrapper, and check that each gets an answer.

The package comes from `apt-get download`. Plain clang's own IR says which kernels there are, and
its CPU time is the peer.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from _inputs import unpack_debian_packages
from build_overhead import compare, cost

from pydevmap.toolchain.wrapper import WRAPPER

ROUNDS = 15
FLAGS = ["-O2", "--target=spir64", "-cl-std=CL1.2", "-w", "-emit-llvm", "-S"]


def download(scratch):
    unpack_debian_packages(["darktable"], scratch)
    return scratch / "usr/share/darktable/kernels"


def measure(kernels, clang, model, build):
    build.mkdir()
    os.environ["PYDEVMAP_FLAGS"] = f"-fdevmap-model={model}"
    expected, costs = set(), []
    sources = sorted(kernels.glob("*.cl"))
    for source in sources:
        output = build / f"{source.stem}.ll"
        arguments = [clang, *FLAGS, f"-I{kernels}", source, "-o", output]
        cost(arguments)
        names = re.findall(r"^define .*spir_kernel .*?@(\w+)\(", output.read_text(), re.M)
        expected |= {f"{source.name}:{name}#0" for name in names}
        costs.append(compare([*arguments[:-1], "/dev/null"], ROUNDS))
        cost([WRAPPER, *arguments])

    report = subprocess.check_output([sys.executable, "-m", "pydevmap", "report", "--json", build])
    decisions = json.loads(report)["decisions"]
    answered = {each["id"] for each in decisions if each["decision"] or each["rule"]}
    distinct = {each["function"] for each in decisions}
    print(f"{len(sources)} files, {len(expected)} kernels ({len(distinct)} distinct names)")
    print(f"a decision or a rule: {len(answered & expected)} of {len(expected)}")
    rules = [each["rule"] or [each] for each in decisions if not each["abstained"]]
    trusted = sum(not any(step.get("abstained") for step in rule) for rule in rules)
    print(f"{model} is trusted at every size for {trusted / len(decisions):.1%} (target 90%)")
    reasons = Counter((each["abstained"] or "not abstained")[:60] for each in decisions)
    for reason, count in reasons.most_common(5):
        print(f"  {count:4} {reason}")
    plain, wrapped, megabytes = zip(*costs, strict=True)
    worst = max(range(len(sources)), key=lambda index: wrapped[index] / plain[index])
    print(
        f"CPU time: clang {sum(plain):.1f} s, wrapper {sum(wrapped):.1f} s, "
        f"{sum(wrapped) / sum(plain):.2f}x (target 1.5x); "
        f"worst file {wrapped[worst] / plain[worst]:.2f}x, {sources[worst].name} (target 1.3x); "
        f"at most {max(megabytes):+.1f} MB"
    )
    if not expected or answered != expected:
        sys.exit(f"no answer, or no such kernel: {sorted(answered ^ expected)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", type=Path, help="a folder of .cl files, to skip the download")
    parser.add_argument("--clang", default="clang-19")
    parser.add_argument("--model", default="nvidia-a100")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        measure(args.kernels or download(scratch), args.clang, args.model, scratch / "build")


if __name__ == "__main__":
    main()
