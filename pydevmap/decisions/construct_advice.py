"""The wording of advice for `omp target` constructs."""

from pydevmap.decisions.decision import Decision


def advice_lines(decision: Decision) -> list[str]:
    """For example `line 4, 31x as fast: add teams ...`. A record holds the largest gain first."""
    lines = []
    for item in decision.advice_items:
        place = f"line {item['line']}, " if item["line"] else ""
        gain = f"{item['gain']:,.0f}" if item["gain"] >= 10 else f"{item['gain']:.1f}"
        size = f" at {item['assumes']}" if item["assumes"] else ""
        lines.append(f"{place}{gain}x as fast{size}: {item['change']}")
    return lines
