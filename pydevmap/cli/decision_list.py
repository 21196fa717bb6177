"""Print decisions, as `annotate` and `report` do."""

import sys
from collections import Counter
from collections.abc import Sequence

from pydevmap.cli.output import print_json, print_table
from pydevmap.decisions.decision import Decision
from pydevmap.decisions.rules import describe


def note(message: str) -> None:
    """Names come from users' files, and may hold escape codes."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in message)
    print(f"pydevmap: note: {shown}", file=sys.stderr)


def _status(decision: Decision) -> str:
    if decision.abstained:
        return f"abstained: {decision.abstained}"
    return "applied" if decision.applied else ""


def print_decisions(decisions: Sequence[Decision], as_json: bool, **more_json: object) -> None:
    if as_json:
        listed = [decision.to_json() for decision in decisions]
        print_json({"schema": 1, "decisions": listed, **more_json})
        return
    uses = Counter(decision.id for decision in decisions)
    columns: dict[str, list[object]] = {
        "id": [each.id for each in decisions],
        "file": [each.file if uses[each.id] > 1 else None for each in decisions],
        "line": [each.line for each in decisions],
        "model": [each.model for each in decisions],
        "decision": [describe(each.steps, "\n") for each in decisions],
        "confidence": [each.confidence and f"{each.confidence:.2f}" for each in decisions],
        "status": [_status(each) for each in decisions],
    }
    if filled := {name: cells for name, cells in columns.items() if any(cells)}:
        print_table(list(filled), zip(*filled.values(), strict=True))
