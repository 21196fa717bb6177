"""What `-fdevmap=apply` alone gains on programs with short regions, beside two OpenMP variables.

Each program runs on a small and a usual input: on idle cores, beside one busy process, as two
copies at once, and with four threads for each core. The machine must be otherwise idle.
It needs clang-19, libomp-19-dev and dpkg-dev, and Debian 12's packages.

To run the native programs where there is no compiler, unpack the archive from --pack there, and run
`python3 real_programs.py --work . --prebuilt --cores N`. That needs only numpy.
"""

import argparse
import json
import math
import os
import random
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from _real_programs import PROGRAMS, RECIPES, shell, write_inputs

HERE = Path(__file__).resolve().parent
SIZES = ["small", "usual"]
SETTINGS = {
    "idle": "idle",
    "busy": "beside a busy process",
    "copies": "two copies at once",
    "crowded": "a team of {team} on {cores} cores",
}
CROWDING = 4
VARIANTS = {
    "plain": "plain",
    "applied": "-fdevmap=apply",
    "one": "OMP_NUM_THREADS=1",
    "dynamic": "OMP_DYNAMIC=true",
    "fitting": "a team of {cores}",
    "control": "plain again",
}
# Each cell's percentage of the time. The targets are about the first five.
SHARES = {
    ("small", "idle"): 11,
    ("usual", "idle"): 23,
    ("small", "busy"): 16,
    ("usual", "busy"): 17,
    ("small", "crowded"): 10,
    ("small", "copies"): 5,
    ("usual", "copies"): 9,
    ("usual", "crowded"): 9,
}
CAPS = {"small": 8, "usual": 4}  # A run is stopped at this multiple of the idle plain time.
PATIENCE = 120  # Seconds, for the runs that must finish.


def build(name, variant, work, jobs):
    recipe, folder = RECIPES[name], work / variant / name
    source = recipe.fetch(work / "sources")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for file, text in recipe.driver.items():
        (folder / file).write_text(text)
    command = "{} -fopenmp -DNDEBUG -w"
    if variant == "applied":
        from pydevmap.toolchain.wrapper import WRAPPER

        command = f"{WRAPPER} {command} -fdevmap=apply"
    compilers = {"CC": command.format("clang-19"), "CXX": command.format("clang++-19")}
    run, start = partial(shell, folder=folder, SRC=source, **compilers), time.monotonic()
    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(run, recipe.compiles))
    run(recipe.finish)
    (folder / "built").touch()
    print(f"built {variant} {name} in {time.monotonic() - start:.0f} s", file=sys.stderr)


def prepare(names, work, rebuild, jobs):
    for folder in ("sources", "inputs", "lib"):
        (work / folder).mkdir(parents=True, exist_ok=True)
    if not (work / "lib/libomp.so.5").exists():
        shell("cp $(clang-19 -print-resource-dir)/../../libomp.so.5 lib", work)
    write_inputs(work / "inputs")
    for name in dict.fromkeys(PROGRAMS[name].recipe for name in names):
        for variant in ("plain", "applied"):
            if not (work / variant / name / "built").exists() or (rebuild and variant == "applied"):
                build(name, variant, work, jobs)


def pack(names, work, path):
    recipes = {PROGRAMS[name].recipe for name in names if not PROGRAMS[name].in_python}
    with tarfile.open(path, "w:gz") as archive:
        for script in ("real_programs.py", "_real_programs.py", "_inputs.py"):
            archive.add(HERE / script, script)
        builds = [f"{variant}/{name}" for variant in ("plain", "applied") for name in recipes]
        for part in ("lib", "inputs", *builds):
            archive.add(work / part, part)


class Runner(ExitStack):
    """Times programs. It keeps a fork server for each environment of the Python ones."""

    def __init__(self, work, cores):
        super().__init__()
        self.work, self.cores, self._servers = work, cores, {}
        self._pool = self.enter_context(ThreadPoolExecutor(2))

    def _environment(self, variant, setting):
        team = self.cores * (CROWDING if setting == "crowded" else 1)
        team = {"one": 1, "fitting": self.cores}.get(variant, team)
        variables = {k: v for k, v in os.environ.items() if not k.startswith(("OMP_", "KMP_"))}
        variables |= {"OMP_NUM_THREADS": str(team), "LD_LIBRARY_PATH": str(self.work / "lib")}
        variables["OPENBLAS_NUM_THREADS"] = "1"
        return variables | ({"OMP_DYNAMIC": "true"} if variant == "dynamic" else {})

    def _native(self, command, env, cap):
        start, pipe = time.perf_counter(), subprocess.PIPE
        child = subprocess.Popen(
            command, cwd=self.work / "inputs", env=env, stdout=pipe, stderr=subprocess.DEVNULL
        )
        # A timeout in `communicate` would poll, which blurs the time.
        (timer := threading.Timer(cap, child.send_signal, [signal.SIGALRM])).start()
        output = child.communicate()[0]
        seconds = time.perf_counter() - start
        timer.cancel()
        return child.pid, child.returncode, seconds, output

    def _in_python(self, folder, env, request):
        key = (folder, *env.values())
        if key not in self._servers:
            command = [self.work / "sources/venv/bin/python", HERE / "_real_programs.py"]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            server = subprocess.Popen(command, env=env | {"PYTHONPATH": str(folder)}, **pipes)
            self._servers[key] = self.enter_context(server)
        print(json.dumps(request), file=self._servers[key].stdin, flush=True)
        return json.loads(self._servers[key].stdout.readline())

    def run(self, name, size, setting, variant, cap):
        """Return each copy's seconds, and the outputs of those that finished."""
        program, env = PROGRAMS[name], self._environment(variant, setting)
        folder = self.work / ("applied" if variant == "applied" else "plain") / program.recipe
        copies = 2 if setting == "copies" else 1
        if program.in_python:
            endings = self._in_python(folder, env, [name, size, copies, cap])
        else:
            command = [folder / "program", *getattr(program, size).split()]
            endings = list(self._pool.map(partial(self._native, command, env), [cap] * copies))
        for pid, status, _, _ in endings:
            # A stopped libomp leaves this file behind.
            Path(f"/dev/shm/__KMP_REGISTERED_LIB_{pid}_{os.getuid()}").unlink(missing_ok=True)
            if status not in (0, -signal.SIGALRM):
                sys.exit(f"{name}, {size}, {setting}: {variant} ended with status {status}")
        seconds = [cap if status else min(taken, cap) for _, status, taken, _ in endings]
        return seconds, {output for _, status, _, output in endings if not status}

    def reference(self, name, size, setting):
        """Return the plain build's seconds and output."""
        seconds, outputs = self.run(name, size, setting, "plain", PATIENCE)
        if not any(outputs):
            sys.exit(f"{name}, {size}: the plain build gave no result in {PATIENCE} s")
        return seconds[0], outputs


@contextmanager
def busy_process():
    """It also ends when its parent is killed."""
    spin = f"import os\nwhile os.getppid() == {os.getpid()}: sum(range(100_000))"
    with subprocess.Popen([sys.executable, "-c", spin]) as process:
        try:
            yield
        finally:
            process.kill()


def time_cell(runner, idle, size, setting, rounds, deadline):
    """`idle` has each program's reference. Without `rounds`, go on to the deadline."""
    variants = [each for each in VARIANTS if each != "fitting" or setting == "crowded"]
    cell, expected = {}, {}
    for name, (seconds, output) in idle.items():
        expected[name] = (
            runner.reference(name, size, setting)[1] if "fitting" in variants else output
        )
        times = {variant: [] for variant in variants}
        cell[name] = {"cap": CAPS[size] * seconds, "seconds": times, "capped": [], "differs": []}
    with busy_process() if setting == "busy" else ExitStack():
        start, done = time.monotonic(), 0
        while True:
            for name in random.sample(list(cell), len(cell)):
                record = cell[name]
                for variant in random.sample(variants, len(variants)):
                    seconds, outputs = runner.run(name, size, setting, variant, record["cap"])
                    record["seconds"][variant].append(float(np.mean(seconds)))
                    record["capped"] += [variant] * (record["cap"] in seconds)
                    record["differs"] += [variant] * bool(outputs - expected[name])
            done, now = done + 1, time.monotonic()
            if done == rounds or (not rounds and now + (now - start) / done / 2 > deadline):
                return cell


def measure(names, work, args):
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: args.cores])
    end, cells, idle = time.monotonic() + 60 * args.minutes, {}, {}
    left = {
        key: n for key, n in SHARES.items() if key[0] in args.inputs and key[1] in args.settings
    }
    with Runner(work, args.cores) as runner:
        for size in args.inputs:
            # The first run also warms the caches.
            idle[size] = {
                name: min(
                    (runner.reference(name, size, "idle") for _ in range(2)), key=lambda r: r[0]
                )
                for name in names
            }
        # The cells that may overrun come first, so that the others can make up for them.
        for size, setting in reversed(list(left)):
            print(f"timing {size}, {setting}", file=sys.stderr, flush=True)
            now, total = time.monotonic(), sum(left.values())
            deadline = now + (end - now) * left.pop((size, setting)) / total
            cell = time_cell(runner, idle[size], size, setting, args.rounds, deadline)
            cells[f"{size} {setting}"] = cell
    order = [f"{size} {setting}" for size in SIZES for setting in SETTINGS]
    return {"cores": args.cores, "cells": {key: cells[key] for key in order if key in cells}}


class Gain(NamedTuple):
    """A speed-up and its 95% interval, which one round leaves open."""

    value: float
    low: float = 0
    high: float = math.inf

    def __str__(self):
        return f"{self.value:.2f}" + (f" ({self.low:.2f} to {self.high:.2f})" if self.low else "")


def _hodges_lehmann(logs):
    first, second = np.triu_indices(logs.shape[-1])
    return np.median(logs[..., first] + logs[..., second], axis=-1) / 2


def gain(records, variant, over="plain"):
    """The geometric mean over programs of the Hodges-Lehmann estimate over paired rounds.

    Its error comes from a bootstrap of each program's rounds. They may be few, so a resample has
    one round less, which removes the bias, and the interval is Student's with Welch's freedom.
    """
    logs = [np.log(np.divide(each["seconds"][over], each["seconds"][variant])) for each in records]
    centre, rounds = np.mean([_hodges_lehmann(each) for each in logs]), len(logs[0])
    if rounds < 2:
        return Gain(math.exp(centre))
    resample = partial(np.random.default_rng(0).choice, size=(500, rounds - 1))
    variances = np.array([_hodges_lehmann(resample(each)).var() + 1e-12 for each in logs])
    freedom = (rounds - 1) * variances.sum() ** 2 / (variances**2).sum()
    student = 1.96 + 2.4 / freedom + 8.4 / freedom**3
    error = student * math.sqrt(variances.sum()) / len(logs)
    return Gain(*np.exp([centre, centre - error, centre + error]).tolist())


def _label(text, results):
    return text.format(cores=results["cores"], team=CROWDING * results["cores"])


def _title(key, results):
    size, setting = key.split()
    return f"{size} inputs, {_label(SETTINGS[setting], results)}"


def _print_table(head, rows):
    print()
    for row in [head, ["---"] * len(head), *rows]:
        print(f"| {' | '.join(map(str, row))} |")


def _count(records, kind):
    return Counter(variant for each in records for variant in each[kind])


def print_tables(results):
    shown = [each for each in VARIANTS if each != "plain"]
    names = [_label(VARIANTS[each], results) for each in shown]
    head = [f"`{name}`" if "=" in name else name for name in names]

    def gains(records):
        return [gain(records, each) if each in records[0]["seconds"] else "" for each in shown]

    summary = []
    for key, cell in results["cells"].items():
        records, rows = list(cell.values()), []
        for name, record in cell.items():
            notes = [
                f"{kind}: {', '.join(f'{n} {variant}' for variant, n in counts.items())}"
                for kind in ("capped", "differs")
                if (counts := _count([record], kind))
            ]
            seconds = f"{np.median(record['seconds']['plain']):.3f}"
            name += " (held out)" * PROGRAMS[name].held_out
            rows.append([name, seconds, *gains([record]), "; ".join(notes)])
        if held_out := [record for name, record in cell.items() if PROGRAMS[name].held_out]:
            rows.append(["all that are held out", "", *gains(held_out), ""])
        _print_table([_title(key, results), "plain, s", *head, "runs"], rows)
        rounds = len(records[0]["seconds"]["plain"])
        capped = f"{_count(records, 'capped')['plain']} of {rounds * len(records)}"
        summary.append([_title(key, results), *gains(records), rounds, capped])
    _print_table(["speed-up over plain", *head, "rounds", "plain runs capped"], summary)
    print(
        f"\nGeometric means of {len(records)} programs, with 95% intervals. A run is stopped at "
        f"{CAPS['small']} times the idle plain time ({CAPS['usual']} for usual inputs) and counts "
        "as that, so a gain over capped runs is understated.\n"
    )


def print_targets(results):
    def check(key, peers, least, only=None):
        """The applied build must reach `least` times the speed of each peer."""
        if not (cell := results["cells"].get(key)):
            return
        records = [cell[only]] if only else list(cell.values())
        gains = {peer: gain(records, "applied", peer) for peer in peers}
        peer = min(gains, key=lambda each: (gains[each].low, gains[each].value))
        is_met = gains[peer].low >= least and not _count(records, "differs")["applied"]
        verdict = "met" if is_met else "NOT SHOWN" if gains[peer].value >= least else "MISSED"
        capped = _count(records, "capped")["applied"]
        print(
            f"{verdict:9} {_title(key, results)}{f', {only}' if only else ''}: {gains[peer]} over "
            f"{_label(VARIANTS[peer], results)}{', the hardest peer' * (len(peers) > 1)}; "
            f"target {least}{f'; {capped} applied runs were capped' if capped else ''}"
        )

    check("small idle", ["plain"], 1.5)
    check("small idle", ["plain", "one"], 1)
    check("small busy", ["plain"], 4)
    check("small busy", ["dynamic"], 1.2)
    check("small crowded", ["fitting"], 1)
    for name in results["cells"].get("usual idle", ()):
        check("usual idle", ["plain"], round(1 / 1.02, 3), name)
    check("usual busy", ["plain", "one", "dynamic"], 0.95)


def plot(results, path):
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "0", "font.size": 9})
    colours = {"applied": "#0072b2", "one": "#e69f00", "dynamic": "#999999"}
    cells = results["cells"]
    figure = Figure((7.5, 1 + 0.45 * len(cells)), layout="constrained")
    axes = figure.subplots()
    for place, (variant, colour) in enumerate(colours.items()):
        gains = [gain(list(cell.values()), variant) for cell in cells.values()]
        rows = np.arange(len(cells)) + 0.27 * (place - 1)
        axes.barh(rows, [each.value for each in gains], 0.25, color=colour, label=VARIANTS[variant])
        for row, each in zip(rows, gains, strict=True):
            right = each.high if each.low else each.value
            axes.plot([each.low or right, right], [row, row], color="black", linewidth=0.7)
            axes.text(right, row, f" {each.value:.2f}", va="center", fontsize=7)
    axes.axvline(1, color="black", linewidth=0.7, linestyle=":", zorder=0)
    axes.set_yticks(range(len(cells)), [_title(key, results) for key in cells])
    axes.set_xlabel("speed-up over the plain build (geometric mean, 95% interval)")
    axes.margins(x=0.08, y=0.02)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, metadata={"Date": None})


def parse_arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--work", type=Path, help="a folder that keeps the downloads and the builds")
    add("--rebuild", action="store_true", help="redo the applied builds")
    add("--jobs", type=int, default=2, help="of the builds (default: 2)")
    add("--only-build", action="store_true", help="stop before any timing")
    add("--pack", type=Path, metavar="TGZ", help="archive the native builds, and stop")
    add("--prebuilt", action="store_true", help="build nothing, and run what --work holds")
    add("--only", nargs="+", choices=PROGRAMS, metavar="NAME", help=", ".join(PROGRAMS))
    add("--skip-held-out", action="store_true")
    add("--settings", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    add("--inputs", nargs="+", choices=SIZES, default=SIZES)
    add("--cores", type=int, default=2, help="to run on (default: 2)")
    add("--minutes", type=float, default=11, help="to spend on timing (default: 11)")
    add("--rounds", type=int, help="of every cell, in place of --minutes")
    add("--json", type=Path, metavar="FILE", help="save the raw times")
    add("--load", type=Path, metavar="FILE", help="report saved times, and run nothing")
    add("--plot", type=Path, metavar="SVG")
    args = parser.parse_args()
    if not args.load and not 0 < args.cores <= len(os.sched_getaffinity(0)):
        parser.error(f"--cores must be from 1 to {len(os.sched_getaffinity(0))}")
    if args.rounds is not None and args.rounds < 1:
        parser.error("--rounds must be at least 1")
    return args


def main():
    args = parse_arguments()
    names = [n for n in args.only or PROGRAMS if not (args.skip_held_out and PROGRAMS[n].held_out)]
    if args.load:
        results = json.loads(args.load.read_text())
    else:
        with tempfile.TemporaryDirectory() as scratch:
            work = (args.work or Path(scratch)).resolve()
            if not args.prebuilt:
                prepare(names, work, args.rebuild, args.jobs)
            names = [n for n in names if (work / "applied" / PROGRAMS[n].recipe / "built").exists()]
            if not names:
                sys.exit(f"no chosen program is built in {work}")
            if args.pack:
                pack(names, work, args.pack)
            if args.pack or args.only_build:
                return
            results = measure(names, work, args)
    if args.json:
        args.json.write_text(json.dumps(results))
    print_tables(results)
    print_targets(results)
    if args.plot:
        plot(results, args.plot)
    records = [record for cell in results["cells"].values() for record in cell.values()]
    if wrong := _count(records, "differs").keys() & {"plain", "control", "applied"}:
        sys.exit(f"some runs gave another output: {', '.join(sorted(wrong))}")


if __name__ == "__main__":
    main()
