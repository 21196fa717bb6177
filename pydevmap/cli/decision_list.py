"""Print decisions, as `annotate` and `report` do."""

import argparse
import os
import re
import shutil
import sys
import textwrap
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

from pydevmap.cli.output import print_json
from pydevmap.data.knobs import KERNEL_KINDS, KNOBS
from pydevmap.data.text import printable
from pydevmap.decisions.construct_advice import advice_lines
from pydevmap.decisions.decision import Decision
from pydevmap.decisions.folding import Fold, fold
from pydevmap.decisions.rules import (
    STATUS_WORDS,
    cause_of,
    conditions,
    count_statuses,
    describe,
    is_in_force,
    uneven_advice,
    verdict,
)
from pydevmap.decisions.run_log import LoggedRegion, RunLog, Usage

_NARROWEST, _WIDEST = 80, 120
_UNWRAPPED = 10_000
_NARROWEST_COLUMN = 12
_HANGING = "  "
_LOG_HEADINGS = ("share", "seconds", "calls", "a call", "threads")


def note(message: str) -> None:
    """Names come from users' files, and may hold escape codes."""
    shown = printable(message)
    print(f"pydevmap: note: {shown}", file=sys.stderr)


def add_details_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--details",
        action="store_true",
        help="list each template instance and header copy, with its rule in full",
    )


def _width() -> int:
    """A pipe gets whole lines, for grep, unless COLUMNS asks otherwise."""
    is_limited = sys.stdout.isatty() or "COLUMNS" in os.environ
    return shutil.get_terminal_size().columns if is_limited else _UNWRAPPED


def _wrapped(text: str, width: int) -> list[str]:
    """Break after a space or a C++ scope, and within a word only where it fills a line."""
    if len(text) <= width:
        return [text]
    lines = [""]
    for word in re.split(r"(?<=::)|(?<= )", text):
        room = width - len(_HANGING)
        for piece in [word] if len(word.rstrip()) <= room else re.findall(f".{{1,{room}}}", word):
            if len(lines[-1] + piece.rstrip()) > width:
                lines.append(_HANGING)
            lines[-1] += piece
    return [line.rstrip() for line in lines]


def print_columns(rows: Sequence[Sequence[Sequence[str]]]) -> None:
    """Each cell is a list of lines. The widest columns give way until the rows fit."""
    rows = [[[*map(printable, cell)] for cell in row] for row in rows]
    widths = [
        max([1, *(len(line) for cell in column for line in cell)])
        for column in zip(*rows, strict=True)
    ]
    room = _width() - 2 * (len(widths) - 1)
    limit = min(max(widths, default=0), room)
    while limit > _NARROWEST_COLUMN and sum(min(each, limit) for each in widths) > room:
        limit -= 1
    widths = [min(each, max(limit, _NARROWEST_COLUMN)) for each in widths]
    for row in rows:
        cells = [
            [piece for line in cell for piece in _wrapped(line, width)]
            for cell, width in zip(row, widths, strict=True)
        ]
        for line in zip_longest(*cells, fillvalue=""):
            print("  ".join(map(str.ljust, line, widths)).rstrip())


def print_totals(decisions: Sequence[Decision]) -> None:
    """A line for each kind of kernel: how many there are, and what became of them."""
    lines = []
    for kind in KNOBS:
        for noun in dict.fromkeys(each.noun for each in decisions if each.kind == kind):
            of_kind = [each for each in decisions if (each.kind, each.noun) == (kind, noun)]
            counts = count_statuses(of_kind).items()
            said = ", ".join(f"{count:,} {STATUS_WORDS[status]}" for status, count in counts)
            name = noun + f" {kind}" * (kind in KERNEL_KINDS and kind != noun)
            lines.append(f"{_counted(len(of_kind), name)}: {said}.")
    if uneven := sum(bool(each.uneven) for each in decisions):
        lines.append(f"Uneven, and in need of a schedule clause: {uneven:,}.")
    if slow := sum(bool(each.advice_items) for each in decisions):
        lines.append(f"Target constructs that a change would speed up: {slow:,}.")
    if lines:
        print_columns([[lines]])
        print()


def _headline(decision: Decision) -> str:
    """Pins and predictions belong to no build, so it goes without saying that they are advice."""
    if decision.mode is None and not decision.applied and is_in_force(decision):
        return verdict(decision)
    return f"{STATUS_WORDS[decision.status]}: {verdict(decision)}"


def _in_brief(row: Fold, remedies: dict[str, int]) -> list[str]:
    """Many regions share a remedy, so each is numbered here and printed once."""
    decision = row.typical
    text = _headline(decision)
    if decision.refusal and decision.is_refused and decision.refusal["remedy"]:
        text += f" [{remedies.setdefault(decision.refusal['remedy'], len(remedies) + 1)}]"
    if others := row.exceptions:
        text += f"; {others} differ{'s' * (others == 1)}"
    advice = next(filter(None, map(uneven_advice, row.members)), None)
    changes = next(filter(None, map(advice_lines, row.members)), [])
    return [text, *[f"uneven: {advice}"] * bool(advice), *changes]


def _in_full(decision: Decision) -> list[str]:
    lines = [_headline(decision)]
    if decision.confidence and not decision.is_refused:
        lines[0] += f" (confidence {decision.confidence:.2f})"
    if is_in_force(decision):
        if decision.decision is None and not decision.goes_by_the_clock:
            lines += describe(decision.steps, "\n").split("\n")
    elif decision.steps and not decision.is_refused:
        lines.append(f"best guess, abstained: {describe(decision.steps)}")
    facts = conditions(decision)
    lines += [f"{name}: {text}" for name, text in facts.items() if name != "refused"]
    return lines + advice_lines(decision)


def _names(rows: Sequence[Fold], details: bool) -> list[list[str]]:
    """Where files in several folders give the same id, each path goes beneath it."""
    files: dict[str, set[str]] = {}
    for row in rows:
        files.setdefault(row.typical.id, set()).add(row.typical.file)
    return [
        [row.typical.id if details else row.name]
        + [f"{_HANGING}in {row.typical.file}"] * (len(files[row.typical.id]) > 1)
        for row in rows
    ]


def print_decisions(
    decisions: Sequence[Decision], as_json: bool, details: bool = False, **more_json: object
) -> None:
    if as_json:
        listed = [decision.to_json() for decision in decisions]
        print_json({"schema": 1, "decisions": listed, **more_json})
        return
    rows = [Fold([each]) for each in decisions] if details else fold(decisions)
    shown = [row.typical for row in rows]
    columns: dict[str, list[object]] = {
        "kind": [each.kind if each.kind in KERNEL_KINDS else None for each in shown],
        "line": [each.line or each.written_at for each in shown],
    }
    if details or len({each.model for each in shown}) > 1:
        columns["model"] = [each.model_title for each in shown]
    remedies: dict[str, int] = {}
    filled = {"id": _names(rows, details)}
    for name, cells in columns.items():
        if any(cells):
            filled[name] = [[str(cell or "")] for cell in cells]
    filled["decision"] = [
        _in_full(row.typical) if details else _in_brief(row, remedies) for row in rows
    ]
    if rows:
        print_columns([[[name] for name in filled], *zip(*filled.values(), strict=True)])
    if remedies:
        numbered = [[[f"[{number}]"], [text]] for text, number in remedies.items()]
        print()
        print_columns([[[], ["remedy"]], *numbered])


def _lacks_a_line(decision: Decision) -> bool:
    return not (
        decision.line or decision.written_at or (decision.refusal and decision.refusal["line"])
    )


def note_next_steps(decisions: Sequence[Decision]) -> None:
    """Close a brief list with who decided, and how to see more."""
    if not decisions:
        return
    models = {"pins" if d.model == "pinned" else d.model_title or "no model" for d in decisions}
    hints = [f"decided by {', '.join(sorted(models))}", "--details shows each one in full"]
    if any(
        each.mode == "annotate"
        and each.status == "advised"
        and each.can_be_applied
        and not each.advice
        for each in decisions
    ):
        hints.append("-fdevmap=apply follows the advice")
    if any(each.is_refused and _lacks_a_line(each) for each in decisions):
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
    if not is_in_force(decision):
        heading = STATUS_WORDS[decision.status]
    else:
        heading = f"guarded ({', '.join(decision.guarded)})" if decision.guarded else "guarded"
    remedy = [f"remedy: {blocker['remedy']}"] if blocker["remedy"] else []
    return [f"{heading}: {cause_of(blocker, short=True)}", *remedy]


def _what_waiting_costs(region: LoggedRegion) -> list[str]:
    if not (lost := region.imbalance):
        return []
    return [
        f"uneven: {_duration(lost.seconds)} lost, as its threads wait {lost.share:.0%} of the time "
        "for the longest share",
        f"remedy: write {lost.clause}",
    ]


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
    if lost := sum(each.imbalance.seconds for each in log.regions if each.imbalance):
        say(f"Uneven loops lose {_duration(lost)}, which a schedule clause could save.")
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
            decision.place
            if uses[decision.id] > 1 or decision.written_at
            else decision.line and f"line {decision.line}"
        )
        print()
        row(_figures(region.usage, total), f"{decision.id}, {place}" if place else decision.id)
        for cause, usage in region.causes.items():
            row(("", *_figures(usage, total)[1:]), cause, indent="  ")
        for text in _what_blocks(region) + _what_waiting_costs(region):
            say(text, " " * (widths[0] + 2), hanging=2)
    if any(region.blocker and _lacks_a_line(region.decision) for region in log.regions):
        note("compiling with -g gives the source lines")
