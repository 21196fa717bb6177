"""Generated OpenMP programs must print the same plain and applied, by every route.

They run at teams of 2 to 16, and replay is forced onto every count of threads up to the team's
size. Counting the real threads shows that the check does not pass by refusing everything. Then each
check of the analysis is switched off, and must be missed. A batch that fails is kept with its log.
"""

import argparse
import os
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

from _inputs import add_failures_option

from tests.differential.comparison import CHECKS, LAYOUTS, ROUTES, Batch, catch_without
from tests.differential.programs import APART, generate

BATCH = 250
LEAST_THREADLESS = 0.9  # Of the changeable programs. A few start threads themselves, or exit early.


def batches(first_seed, total):
    """Yield seed, programs and language. A quarter is C++."""
    small = total // 100
    sizes = [min(BATCH, left) for left in range(total - len(APART) * small, 0, -BATCH)]
    plan = [*((size, None) for size in sizes), *((small, kind) for kind in APART if small)]
    for seed, (count, kind) in enumerate(plan, first_seed):
        cpp = seed % 4 == 1 or kind == "thread-data"
        yield seed, generate(seed, count, cpp, kind), cpp


def builds(seed, routes):
    """Yield route and level. Optimising is slow, so the routes but replay take turns at it."""
    for turn, route in enumerate(routes, seed):
        if route == "replay":
            yield from [(route, "-O0"), (route, "-O2")]
        elif route == "default model":
            yield route, "-O2" if seed % 8 < 4 else "-O0"
        else:
            yield route, "-O2" if turn % 7 == 0 and route != "source" else "-O0"


@dataclass
class Outcome:
    batch: Batch
    differences: list = field(default_factory=list)
    errors: list = field(default_factory=list)
    changeable: set = field(default_factory=set)
    threadless: set = field(default_factory=set)


def compare(seed, programs, cpp, args):
    teams = [first + seed % 5 for first in (2, 7, 12)]
    with tempfile.TemporaryDirectory() as folder:
        batch = Batch(programs, cpp, Path(folder), teams, LAYOUTS[seed % 3])
        outcome = Outcome(batch)
        for turn, (route, level) in enumerate(builds(seed, args.route or ROUTES), seed):
            try:
                for difference in batch.differences(route, level, ["-g"] * (turn % 2)):
                    outcome.differences.append(difference)
                    print(f"seed {seed}, {level}: {difference.summary}", flush=True)
            except RuntimeError as error:
                outcome.errors.append(str(error))
                continue
            # One region that uses a worker's state rightly stops replay in the whole executable.
            if (route, level) == ("replay", "-O2") and programs[0].kind != "worker-state":
                outcome.errors += batch.wrong_carriers()[:1]
                outcome.changeable, outcome.threadless = batch.changeable(), batch.threadless()
        for error in outcome.errors:
            batch.log(error)
            print(f"seed {seed}: {error}", flush=True)
        if outcome.differences or outcome.errors:
            kept = args.failures / f"seed-{seed}"
            shutil.rmtree(kept, ignore_errors=True)
            shutil.copytree(folder, kept)
            print(f"seed {seed}: see {kept}/log.txt", flush=True)
    return outcome


class Tally:
    def __init__(self):
        self.programs, self.changeable, self.threadless = Counter(), Counter(), Counter()
        self.applied, self.differences, self.runs = Counter(), Counter(), Counter()
        self.parts, self.refused_parts = Counter(), defaultdict(Counter)
        self.differing = Counter()
        self.errors = 0

    def add(self, outcome):
        batch = outcome.batch
        self.errors += len(outcome.errors)
        self.runs += batch.runs
        self.differences.update(each.route for each in outcome.differences)
        differing = {each.program.name for each in outcome.differences}
        for program in batch.programs:
            kind, name = program.kind or "harmless", program.name
            self.programs[kind] += 1
            self.changeable[kind] += name in outcome.changeable
            self.threadless[kind] += name in outcome.threadless
            self.differing[program.parts[0]] += name in differing
            self.applied.update(key for key, names in batch.applied.items() if name in names)
            refusals = [each.refusal for each in batch.records.get(name, ()) if each.needs]
            for part in set(program.parts):
                self.parts[part] += 1
                self.refused_parts[part].update(each["cause"][:70] for each in refusals[:1])

    def print(self, routes):
        print(f"{'kind':<16}{'programs':>9}{'changeable':>12}{'no thread at k = 1':>20}")
        for kind, count in self.programs.most_common():
            print(f"{kind:<16}{count:>9}{self.changeable[kind]:>12}{self.threadless[kind]:>20}")
        totals = (each.total() for each in (self.programs, self.changeable, self.threadless))
        print("{:<16}{:>9}{:>12}{:>20}".format("all", *totals))
        print(f"{'route':<16}{'applied':>9}{'differences':>13}")
        for route in routes:
            print(f"{route:<16}{self.applied[route]:>9}{self.differences[route]:>13}")
        if runs := +self.runs:
            print(
                f"{len(runs)} of 135 pairs of team and k, each in {min(runs.values())} runs or more"
            )
        for part, count in sorted((+self.differing).items()):
            print(f"differs: {part} ({count})")

    def print_refused_parts(self):
        for part, causes in sorted(self.refused_parts.items(), key=lambda item: -item[1].total()):
            if causes.total() >= 0.7 * self.parts[part]:
                cause = causes.most_common(1)[0][0]
                print(f"  {part}: {causes.total()} of {self.parts[part]} refused: {cause}")

    def failures(self, routes):
        if self.differences:
            yield "a result changed"
        if self.errors:
            yield "a build failed, or a team ran on the wrong threads"
        least = max(1, LEAST_THREADLESS * self.changeable.total())
        if "replay" in routes and self.threadless.total() < least:
            yield "too few programs were replayed"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=10_000, help="default: 10,000")
    parser.add_argument("--seed", type=int, default=1000, help="of the first batch")
    parser.add_argument("--jobs", type=int, default=2, help="batches at a time (default: 2)")
    parser.add_argument("--route", action="append", choices=ROUTES, help="default: all")
    parser.add_argument("--keep-checks", action="store_true", help="do not switch the checks off")
    parser.add_argument("--causes", action="store_true", help="list the parts that are refused")
    add_failures_option(parser, "differential")
    args = parser.parse_args()
    routes, tally = args.route or ROUTES, Tally()
    with ThreadPoolExecutor(args.jobs) as pool:
        plan = batches(args.seed, args.programs)
        for outcome in pool.map(lambda each: compare(*each, args), plan):
            tally.add(outcome)
            print(f"{tally.programs.total()} compared", file=sys.stderr, flush=True)
    tally.print(routes)
    print(f"CPU time: {sum(os.times()[:4]) / 60:.1f} minutes")
    if args.causes:
        tally.print_refused_parts()
    failures = list(tally.failures(routes))
    for check in [] if args.keep_checks else CHECKS:
        with tempfile.TemporaryDirectory() as folder:
            caught = catch_without(check, Path(folder))
        print(f"without {check}: {caught.summary if caught else 'NOT CAUGHT'}")
        failures += [] if caught else [f"the check {check} was not missed"]
    if failures:
        sys.exit("; ".join(failures))


if __name__ == "__main__":
    main()
