"""Print decisions, as `annotate` and `report` do."""

import argparse
import sys
from collections import Counter
from collections.abc import Sequence

from pydevmap.cli.output import print_json, print_table
from pydevmap.data.knobs import KERNEL_KINDS
from pydevmap.data.text import printable
from pydevmap.decisions.decision import Decision
from pydevmap.decisions.rules import cause_of, conditions, describe, summarise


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
        columns["decision"] = [describe(each.steps, "\n") for each in decisions]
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
