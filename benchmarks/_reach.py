"""Count the regions that `apply` may change in linked programs, and say what stops the rest."""

import json
from collections import Counter

from pydevmap.decisions.records import read_records

TARGET = 0.85
_LEFT_OUT = {"thread-data", "pointer"}


def replay_flags(folder):
    """With no decision for any region, PYDEVMAP_THREADS alone sets the threads."""
    pins = folder.resolve() / "no-pins.json"
    pins.write_text(json.dumps({"decisions": []}))
    return ["-fdevmap=apply", f"-fdevmap-decisions={pins}"]


def regions_of(linked):
    return [each for each in read_records(linked) if each.kind == "threads"]


def print_reach(name, regions, target=TARGET):
    ways = Counter(each.way for each in regions if not each.needs)
    print(
        f"{name}: {ways.total()} of {len(regions)} regions can be changed "
        f"({ways['resize']} resized, {ways['replay']} replayed)"
    )
    if counted := [each for each in regions if not _LEFT_OUT.intersection(each.obstacles or ())]:
        changeable = sum(not each.needs for each in counted)
        share = changeable / len(counted)
        aim = f"; target: {target:.0%}, {'met' if share >= target else 'MISSED'}" if target else ""
        print(
            f"  without thread-local data and calls through pointers: "
            f"{changeable} of {len(counted)} ({share:.0%}{aim})",
            flush=True,
        )


def print_causes(regions, each_region=False):
    """Group the refused regions by their obstacles. Those that the target leaves out come last."""
    refused = [each for each in regions if each.needs]
    groups = Counter(tuple(each.obstacles or ()) for each in refused)
    for obstacles in sorted(groups, key=lambda key: (bool(_LEFT_OUT & {*key}), -groups[key])):
        print(f"{groups[obstacles]:6} {', '.join(obstacles) or 'no kind is given'}")
        members = [each for each in refused if tuple(each.obstacles or ()) == obstacles]
        if each_region:
            for each in members:
                refusal = each.refusal
                print(
                    f"         {each.id}: {refusal['file']}:{refusal['line']}: {refusal['cause']}"
                )
        elif not _LEFT_OUT.intersection(obstacles):
            for cause, count in Counter(each.refusal["cause"] for each in members).most_common():
                print(f"{count:12} {cause}")
