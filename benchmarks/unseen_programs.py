"""DevMap's unseen programs: what short rules cost, and whether the cost model helps.

Every design is fitted on the same folds, which hold out whole programs. The peer is the default
method, asked at each row's sizes. The fallback for an abstention is the best single device.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from _inputs import add_data_option
from scipy.special import logit

from pydevmap import load_model, read_table
from pydevmap.evaluation.loop import best_single_choice, reproducibly
from pydevmap.evaluation.splits import make_folds
from pydevmap.methods.device import DeviceForest
from pydevmap.methods.model_file import save_model
from pydevmap.methods.registry import make_method

# DevMap's machines, from data sheets and from clpeak's results for their nearest relatives.
HOST = {"units": 4, "memory_gb_s": 30, "cache_gb_s": 120, "cache_mib": 10, "step_ns": 0.11}
HOST |= {"float_gflops": 230, "double_gflops": 115}
KEYS = ("units", "warp", "launch_us", "copy_gb_s", "memory_gb_s", "cache_gb_s", "cache_mib")
KEYS += ("float_gflops", "double_gflops")
GPUS = {
    "amd": (32, 64, 46, 6.9, 247, 950, 0.75, 3817, 907),
    "nvidia": (13, 32, 14, 8.2, 175, 490, 1.75, 3900, 122),
}


class WithCosts(DeviceForest):
    formulas = (*DeviceForest.formulas, "lead", "log2(cpu_seconds)", "log2(gpu_seconds)")


def with_predictions(table, platform, folder):
    profile = json.loads(load_model("nvidia-a100").path.read_text())
    profile["cpu"] |= HOST
    profile["gpu"] |= dict(zip(KEYS, GPUS[platform], strict=True))
    (folder / "profile.json").write_text(json.dumps(profile))
    model = load_model(folder / "profile.json")
    times = [model.predict(k, **table.sizes_at(row)) for row, k in enumerate(table.kernels)]
    cpu, gpu = np.array([(each.cpu.seconds, each.gpu.seconds) for each in times]).T
    sizes = {"lead": np.log2(cpu / gpu), "cpu_seconds": cpu, "gpu_seconds": gpu}
    return replace(table, sizes=table.sizes | sizes)


def choices_of(table, costed, fold, folder):
    test, lead = table.take(fold.test), costed.sizes["lead"][fold.test]
    guarded = make_method(None, table, fold.seed).fit(table.take(fold.train))
    save_model(guarded, folder / "fold.safetensors", "fold", {})
    model = load_model(folder / "fold.safetensors")
    ruled = [
        model.decide(kernel, wgsize=wgsize).at(transfer=transfer)
        for kernel, transfer, wgsize in zip(
            test.kernels, test.sizes["transfer"], test.sizes["wgsize"], strict=True
        )
    ]
    single = best_single_choice(table.take(fold.train))
    informed = WithCosts(seed=fold.seed).fit(costed.take(fold.train))
    return {
        "the default method": guarded.predict(test),
        "its short rule": [choice == "gpu" for choice, _ in ruled],
        "the method, with a fallback": [
            single if d.reason else d.choice for d in guarded.decide(test)
        ],
        "its rule, with a fallback": [single if why else choice == "gpu" for choice, why in ruled],
        "the cost model as an input": informed.predict(costed.take(fold.test)),
        "the cost model as a prior": logit(guarded.predict_proba(test)[:, 1]) + np.tanh(lead) > 0,
        "the cost model alone": lead > 0,
    }


def compare(table, platform, repeats, folder):
    costed = with_predictions(table, platform, folder)
    chosen = defaultdict(lambda: np.zeros((repeats, len(table)), int))
    for fold in make_folds(table, "program", repeats):
        for design, choices in choices_of(table, costed, fold, folder).items():
            chosen[design][fold.repeat, fold.test] = choices
    print(
        f"{platform}: accuracy and share of the oracle's speed, ± the deviation of {repeats} runs"
    )
    for design, choices in chosen.items():
        ratios = table.costs.min(axis=1) / table.costs[np.arange(len(table)), choices]
        scores = 100 * (ratios == 1).mean(axis=1), 100 * np.exp(np.log(ratios).mean(axis=1))
        print(f"  {design:<28}", *(f"{s.mean():6.1f} ± {s.std():.1f}" for s in scores))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, reproducibly():
        for platform in GPUS:
            table = read_table(args.data / "devmap" / f"cgo17-{platform}.csv")
            compare(table, platform, args.repeats, Path(folder))


if __name__ == "__main__":
    main()
