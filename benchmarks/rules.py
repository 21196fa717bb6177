"""Rules for DevMap's kernels: their cost, their length and how well they copy the model.

The peer is asking the model at each point of a grid of sizes, which also gives the truth.
Times are CPU time.
"""

import argparse
import time

import numpy as np
from _inputs import add_data_option

from pydevmap import load_model, read_table

GRID = [
    {"transfer": int(transfer), "wgsize": wgsize}
    for transfer in np.geomspace(1e3, 4e9, 200)
    for wgsize in (1, 8, 16, 32, 50, 64, 100, 128, 192, 256, 500, 1024)
]


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), (time.process_time() - start) * 1e3


def compare(name, kernels):
    model, loading = min((timed(load_model, name) for _ in range(5)), key=lambda run: run[1])
    rules, ruling = zip(*(timed(model.decide, kernel) for kernel in kernels), strict=True)
    points, asking, known = [], [], []
    for kernel, rule in zip(kernels, rules, strict=True):
        answers, spent = timed(lambda k: [model.decide(k, **sizes) for sizes in GRID], kernel)
        for answer, sizes in zip(answers, GRID, strict=True):
            (wanted, doubt), (given, reason) = answer.at(), rule.at(**sizes)
            points.append((wanted == given, doubt is None, reason is None))
        asking.append(spent)
        known += [len(model.decide(kernel, wgsize=size).steps) for size in (32, 64, 128, 256)]
    steps = [len(rule.steps) for rule in rules]
    same, model_trusts, rule_trusts = np.array(points).T
    print(f"{model.name}, {len(kernels)} kernels: loads in {loading:.1f} ms")
    print(
        f"  a rule takes {np.mean(ruling):.2f} ms, asking at {len(GRID)} points "
        f"{np.mean(asking):.0f} ms; ratio {np.sum(asking) / np.sum(ruling):.0f}x"
    )
    print(f"  steps at a known wgsize: median {np.median(known):.0f}, most {max(known)} (3, 5)")
    print(f"  steps at any wgsize: median {np.median(steps):.0f}, most {max(steps)}")
    print(
        f"  the same choice: {same.mean():.2%}, and {same[rule_trusts].mean():.2%} where the rule"
        f" is trusted; trusted: model {model_trusts.mean():.1%}, rule {rule_trusts.mean():.1%}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["amd-tahiti", "nvidia-gtx970", "nvidia-a100"])
    add_data_option(parser)
    parser.add_argument("--every", type=int, default=5, help="take every Nth kernel")
    args = parser.parse_args()
    table = read_table(args.data / "devmap" / "cgo17-amd.csv")
    kernels = list(dict(zip(table.benchmarks, table.kernels, strict=True)).values())
    for name in args.models:
        compare(name, kernels[:: args.every])


if __name__ == "__main__":
    main()
