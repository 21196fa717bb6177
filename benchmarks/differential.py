"""Generated OpenMP programs must print the same plain and applied, by every route.

Half of them are harmless, and the share of those that is applied shows that the check does not pass
by refusing everything. Then each rule of the analysis is switched off, and must be missed.
"""

import argparse
import os
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

from tests.differential.comparison import ROUTES, Batch, catch_without
from tests.differential.programs import RULES, THREAD_DATA, generate

BATCH = 250
# Of a batch's builds, one is optimised; the next batch starts one further on.
LEVELS = [[f"-O{2 * (k % 5 == 0)}", *["-g"] * (k % 2)] for k in range(10)]


def batches(first_seed, total):
    """Yield seed, programs and language. A quarter is C++, and a fiftieth has thread data."""
    small = total // 100
    sizes = [min(BATCH, left) for left in range(total - 2 * small, 0, -BATCH)]
    plan = [*((size, None) for size in sizes), *((small, rule) for rule in THREAD_DATA if small)]
    for seed, (count, rule) in enumerate(plan, first_seed):
        cpp = seed % 4 == 1 or rule == "thread-data"
        yield seed, generate(seed, count, cpp, rule), cpp


def compare(seed, programs, cpp, routes):
    differences = []
    with tempfile.TemporaryDirectory() as folder:
        batch = Batch(programs, cpp, Path(folder))
        for turn, route in enumerate(routes, seed):
            flags = LEVELS[turn % len(LEVELS)]
            for difference in batch.differences(route, flags):
                differences.append(difference)
                print(f"seed {seed}, {' '.join(flags)}: {difference}", flush=True)
    for difference in batch.dismissed:
        print(f"seed {seed}, dismissed: {difference}", flush=True)
    return batch, differences


class Tally:
    def __init__(self):
        self.programs, self.applied, self.differences = Counter(), Counter(), Counter()
        self.parts, self.refused_parts = Counter(), defaultdict(Counter)
        self.independent = self.dismissed = 0

    def add(self, batch, differences):
        self.differences.update(each.route for each in differences)
        self.programs.update(each.rule for each in batch.programs)
        self.dismissed += len(batch.dismissed)
        for program in (each for each in batch.programs if each.rule is None):
            self.applied.update(
                key for key, names in batch.applied.items() if program.name in names
            )
            refusals = [each.refusal for each in batch.records[program.name] if each.needs]
            self.independent += not refusals
            for part in set(program.parts):
                self.parts[part] += 1
                self.refused_parts[part].update(each["cause"][:70] for each in refusals[:1])

    def print(self, routes):
        harmless = self.programs[None]
        print(f"{self.programs.total()} programs; {harmless} are harmless")
        print(f"shown independent: {self.independent} ({self.independent / harmless:.0%})")
        print(f"{'route':<16}{'harmless applied':>18}{'differences':>13}")
        for route in routes:
            print(f"{route:<16}{self.applied[route]:>18}{self.differences[route]:>13}")
        print(f"differences that did not repeat, or that plain clang has too: {self.dismissed}")

    def print_refused_parts(self):
        for part, causes in sorted(self.refused_parts.items(), key=lambda item: -item[1].total()):
            if causes.total() >= 0.7 * self.parts[part]:
                cause = causes.most_common(1)[0][0]
                print(f"  {part}: {causes.total()} of {self.parts[part]} refused: {cause}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=10_000, help="default: 10,000")
    parser.add_argument("--seed", type=int, default=1000, help="of the first batch")
    parser.add_argument("--jobs", type=int, default=2, help="batches at a time (default: 2)")
    parser.add_argument("--route", action="append", choices=ROUTES, help="default: all")
    parser.add_argument("--keep-rules", action="store_true", help="do not switch the rules off")
    parser.add_argument("--causes", action="store_true", help="list the parts that are refused")
    args = parser.parse_args()
    routes, tally = args.route or ROUTES, Tally()
    with ThreadPoolExecutor(args.jobs) as pool:
        plan = batches(args.seed, args.programs)
        for batch, differences in pool.map(lambda each: compare(*each, routes), plan):
            tally.add(batch, differences)
            print(f"{tally.programs.total()} compared", file=sys.stderr, flush=True)
    tally.print(routes)
    print(f"CPU time: {sum(os.times()[:4]) / 60:.1f} minutes")
    if args.causes:
        tally.print_refused_parts()
    missed = []
    for rule in [] if args.keep_rules else [*RULES, "thread-data"]:
        with tempfile.TemporaryDirectory() as folder:
            caught = catch_without(rule, Path(folder))
        print(f"without {rule}: {caught.summary if caught else 'NOT CAUGHT'}")
        missed += [] if caught else [rule]
    if tally.differences or missed:
        sys.exit("apply changed a result, or a rule was not missed")


if __name__ == "__main__":
    main()
