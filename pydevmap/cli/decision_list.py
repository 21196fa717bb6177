"""Print decisions, as `annotate` and `report` do."""

import argparse
import shutil
import sys
import textwrap
from collections import Counter
from collections.abc import Sequence

from pydevmap.cli.output import print_json, print_table
from pydevmap.data.knobs import KERNEL_KINDS
from pydevmap.data.text import printable
from pydevmap.decisions.decision import Decision
from pydevmap.decisions.rules import BY_THE_CLOCK, cause_of, conditions, describe, summarise
from pydevmap.decisions.run_log import LoggedRegion, RunLog, Usage

_NARROWEST, _WIDEST = 80, 120
_LOG_HEADINGS = ("share", "seconds", "calls", "a call", "threads")


def note(message: str) -> None:
    """Names come from users' files, and may hold escape codes."""
    shown = printable(message)
    print(f"pydevmap: note: {shown}", file=sys.stderr)


def add_details_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--details", action="store_true", help="show each rule in full, and what it rests on"
    )


def _in_brief(decision: Decision, remedies: dict[str, int]) -> str:
    """Many regions share a remedy, so each is numbered here and printed once."""
    if decision.refusal and decision.is_refused:
        number = remedies.setdefault(decision.refusal["remedy"], len(remedies) + 1)
        return f"refused: {cause_of(decision.refusal, short=True)} [{number}]"
    if decision.abstained:
        return f"abstained: {decision.abstained}"
    marks = {"conditional": decision.only_if, "forced": decision.force, "applied": decision.applied}
    marks["on the host"] = decision.in_target
    said = ", ".join(word for word, holds in marks.items() if holds)
    return summarise(decision) + (f" ({said})" if said else "")


def _status(decision: Decision) -> str:
    lines = ["applied"] * decision.applied
    if decision.abstained and not decision.is_refused:
        lines.append(f"abstained: {decision.abstained}")
    return "\n".join(lines + [f"{name}: {text}" for name, text in conditions(decision).items()])


def print_decisions(
    decisions: Sequence[Decision], as_json: bool, details: bool = False, **more_json: object
) -> None:
    if as_json:
        listed = [decision.to_json() for decision in decisions]
        print_json({"schema": 1, "decisions": listed, **more_json})
        return
    uses = Counter((decision.id, decision.kind) for decision in decisions)
    columns: dict[str, list[object]] = {
        "id": [each.id for each in decisions],
        "file": [each.file if uses[each.id, each.kind] > 1 else None for each in decisions],
        "kind": [each.kind if each.kind in KERNEL_KINDS else None for each in decisions],
        "line": [each.line for each in decisions],
    }
    if details or len({each.model for each in decisions}) > 1:
        columns["model"] = [each.model for each in decisions]
    remedies: dict[str, int] = {}
    if details:
        columns["decision"] = [
            BY_THE_CLOCK if each.goes_by_the_clock else describe(each.steps, "\n")
            for each in decisions
        ]
        columns["confidence"] = [each.confidence and f"{each.confidence:.2f}" for each in decisions]
        columns["status"] = [_status(each) for each in decisions]
    else:
        columns["decision"] = [_in_brief(each, remedies) for each in decisions]
    if filled := {name: cells for name, cells in columns.items() if any(cells)}:
        print_table(list(filled), zip(*filled.values(), strict=True))
    if remedies:
        print_table(["", "remedy"], [(f"[{number}]", text) for text, number in remedies.items()])


def note_next_steps(decisions: Sequence[Decision]) -> None:
    """Close a brief list with who decided, and how to see more."""
    if not decisions:
        return
    models = sorted({"pins" if d.model == "pinned" else d.model or "no model" for d in decisions})
    hints = [f"decided by {', '.join(models)}", "--details shows each rule in full"]
    if any(each.is_refused and not each.line for each in decisions):
        hints.append("compiling with -g gives the source lines")
    note("; ".join(hints))


def _duration(seconds: float) -> str:
    for unit, length in {"ns": 1e-9, "us": 1e-6, "ms": 1e-3}.items():
        if seconds / length < 999.5:
            return f"{seconds / length:.3g} {unit}"
    return f"{seconds:.3g} s"


def _figures(usage: Usage, total: Usage) -> tuple[str, ...]:
    """The cells under `_LOG_HEADINGS`. Huge numbers get an exponent, to leave room for names."""

    def number(value: float, decimals: int) -> str:
        plain = f"{value:,.{decimals}f}"
        return plain if len(plain) <= len("999,999,999") else f"{value:.2e}"

    return (
        f"{usage.share_of(total):.1%}",
        number(usage.seconds, 4) if usage.seconds >= 0.0001 else "<0.0001",
        number(usage.calls, 0),
        _duration(usage.seconds_per_call),
        number(usage.mean_threads, 1),
    )


def _what_blocks(region: LoggedRegion) -> list[str]:
    if not (blocker := region.blocker):
        return []
    decision = region.decision
    if decision.is_refused:
        heading = "refused"
    elif decision.abstained:
        heading = "abstained"
    else:
        heading = f"guarded ({', '.join(decision.guarded)})" if decision.guarded else "guarded"
    remedy = [f"remedy: {blocker['remedy']}"] if blocker["remedy"] else []
    return [f"{heading}: {cause_of(blocker, short=True)}", *remedy]


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def print_log(log: RunLog) -> None:
    """Totals, then each region with its causes beneath it, and what blocks it."""
    width = min(max(shutil.get_terminal_size().columns, _NARROWEST), _WIDEST)
    total = log.total
    usages = [log.unmatched, *(u for r in log.regions for u in (r.usage, *r.causes.values()))]
    rows = [_LOG_HEADINGS, *(_figures(usage, total) for usage in usages)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]

    def say(text: str, lead: str = "", hanging: int = 0) -> None:
        wrapper = textwrap.TextWrapper(
            width, lead, " " * (len(lead) + hanging), break_on_hyphens=False
        )
        print(wrapper.fill(printable(text)))

    def row(cells: Sequence[str], text: str, indent: str = "") -> None:
        lead = "".join(f"{cell:>{room}}  " for cell, room in zip(cells, widths, strict=True))
        say(text, lead + indent, hanging=2)

    ran = _counted(len(log.regions), "region") + " and unknown others" * bool(log.unmatched.calls)
    say(f"Region time: {_duration(total.seconds)} in {_counted(total.calls, 'call')} of {ran}.")
    say(f"Regions that can be changed hold {log.changeable_share:.1%} of it.")
    if unmatched := log.unmatched.calls:
        say(
            f"From another build or library, so not listed: {log.unmatched.share_of(total):.1%}, "
            f"{_duration(log.unmatched.seconds)}, {_counted(unmatched, 'call')}."
        )
    print()
    row(_LOG_HEADINGS, "region, and why it got its threads")
    uses = Counter(region.decision.id for region in log.regions)
    for region in log.regions:
        decision = region.decision
        place = (
            decision.place if uses[decision.id] > 1 else decision.line and f"line {decision.line}"
        )
        print()
        row(_figures(region.usage, total), f"{decision.id}, {place}" if place else decision.id)
        for cause, usage in region.causes.items():
            row(("", *_figures(usage, total)[1:]), cause, indent="  ")
        for text in _what_blocks(region):
            say(text, " " * (widths[0] + 2), hanging=2)
    if any(region.blocker and not region.decision.line for region in log.regions):
        note("compiling with -g gives the source lines")
