"""pydevmap calibrate --gpu -o PROFILE, and pydevmap calibrate --check PROFILE"""

import argparse
import json
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydevmap.atomic import write_atomically
from pydevmap.cli.decision_list import note
from pydevmap.cli.output import print_json, print_table
from pydevmap.cli.sweep_options import watching_the_load
from pydevmap.data.table_writer import require_writable
from pydevmap.decisions.model import Model, load_model
from pydevmap.decisions.prediction import duration
from pydevmap.errors import PydevmapError
from pydevmap.measure.opencl.profile import measure_side
from pydevmap.measure.opencl.profile_check import GOOD_SHARE, TimedLaunch, summarise, time_launches
from pydevmap.measure.opencl.profile_sides import Side, find_sides


def _hardware(sides: dict[str, Side]) -> str:
    return f"{sides['gpu'].title} beside {sides['cpu'].title}"


def _check(model: Model, sides: dict[str, Side]) -> list[TimedLaunch]:
    note(f"checking {model.name} against {_hardware(sides)}")
    return list(time_launches(model, sides))


def _verdict(scores: dict[str, float]) -> str:
    return (
        f"On {scores['launches']} launches the profile is {scores['right']:.0%} right, at "
        f"{scores['of_oracle']:.0%} of the oracle's speed; always the CPU gets "
        f"{scores['cpu_of_oracle']:.0%}, and always the GPU {scores['gpu_of_oracle']:.0%}.\n"
        f"The median launch took {scores['cpu_time_ratio']:.2f} times its prediction on the CPU, "
        f"and {scores['gpu_time_ratio']:.2f} times on the GPU."
    )


def _launch_row(launch: TimedLaunch) -> list[str]:
    times = [duration(of[s]) for s in ("cpu", "gpu") for of in (launch.predicted, launch.measured)]
    share = launch.share(launch.decision)
    loss = "" if share == 1 else f" ({1 / share:.2f}x the best)"
    return [launch.kernel, f"{launch.transfer:,}", *times, launch.decision + loss]


def check(args: argparse.Namespace) -> int:
    model = load_model(args.check)
    if not model.is_profile:
        raise PydevmapError(f"{args.check}: not a machine profile, so it predicts no times")
    sides = find_sides(args.cpu, args.gpu)
    with watching_the_load():
        launches = _check(model, sides)
    scores = summarise(launches)
    fits = scores["of_oracle"] >= GOOD_SHARE
    if args.json:
        rows = [{**asdict(launch), "decision": launch.decision} for launch in launches]
        found = {"model": model.name, "hardware": _hardware(sides), "fits": fits}
        print_json({"schema": 1, **found, **scores, "trials": rows})
    else:
        headings = ["kernel", "bytes", "cpu predicted", "measured", "gpu predicted", "measured"]
        print_table([*headings, "decision"], map(_launch_row, launches))
        print(_verdict(scores))
    if not fits:
        note(f"{model.name} does not fit this machine: try `pydevmap calibrate --gpu -o mine.json`")
    return 0 if fits else 1


def measure(args: argparse.Namespace) -> int:
    require_writable(args.output)
    sides = find_sides(args.cpu, args.gpu)
    card: dict[str, Any] = {"hardware": _hardware(sides), "data": "measured by pydevmap calibrate"}
    profile = {"format": "pydevmap-profile", "version": 1, "name": args.output.stem, "card": card}
    note(f"measuring {_hardware(sides)}; keep the machine idle")
    with watching_the_load(), tempfile.TemporaryDirectory(prefix="pydevmap-") as folder:
        figures = {name: measure_side(side) for name, side in sides.items()}
        draft = Path(folder, args.output.name)
        draft.write_text(json.dumps(profile | figures))
        scores = summarise(_check(load_model(draft), sides))
    card |= {"checked": "against six other kernels on that machine", "scores": scores}
    write_atomically(args.output, json.dumps(profile | figures, indent=2) + "\n")
    if args.json:
        print_json({"schema": 1, "model": str(args.output), **card, **figures})
        return 0
    rows = ([name, *(f"{side[name]:g}" for side in figures.values())] for name in figures["cpu"])
    print_table(["figure", *figures], rows)
    print(f"Wrote {args.output}. {_verdict(scores)}")
    return 0
