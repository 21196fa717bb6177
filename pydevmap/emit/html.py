"""A build's decisions as one HTML page, with no script and nothing to fetch."""

import html
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from importlib.resources import files

from pydevmap.data.knobs import ALL, KERNEL_KINDS, KNOBS, Choice
from pydevmap.data.text import printable
from pydevmap.decisions.decision import Decision, Step
from pydevmap.decisions.rules import conditions, describe, summarise

# Even if a name were to slip through unescaped, it could neither run nor load anything.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
_HATCH = """
<svg class="patterns" aria-hidden="true"><pattern id="hatch" width="5" height="5"
patternUnits="userSpaceOnUse" patternTransform="rotate(45)"><rect width="2.5" height="5"/></pattern>
</svg>
"""
_DEVICE_COLOURS = ("#e08a1e", "#2b7bba", "#2f9e77", "#b8559b", "#8c6d46", "#7a6fd0")
_USUAL_DEVICES = ("cpu", "gpu")
_WARNINGS = ("abstained", "refused", "instrumented")
_CONFIDENCE_BINS = 10
_MOST_BARS = 12
_LARGEST_BOUND = 2**64

_PLOT_WIDTH, _STRIP_HEIGHT, _MAP_HEIGHT = 300, 20, 64
_LEFT, _RIGHT, _TOP, _BOTTOM = 48, 16, 6, 30
_MOST_TICKS = 6

_Colours = Mapping[Choice, str]


def escaped(value: object) -> str:
    """Escape markup, and spell out what would be invisible or would reorder the text."""
    return html.escape(printable(str(value)))


def _assign_colours(decisions: Sequence[Decision]) -> dict[Choice, str]:
    """Devices get distinct hues, and thread counts run from light to dark."""
    choices = {step.choice for decision in decisions for step in decision.steps}
    counts = sorted(choice for choice in choices if isinstance(choice, int))
    others = sorted(choice for choice in choices - {ALL} if isinstance(choice, str))
    colours: dict[Choice, str] = {}
    for index, device in enumerate(dict.fromkeys([*_USUAL_DEVICES, *others])):
        colours[device] = _DEVICE_COLOURS[index % len(_DEVICE_COLOURS)]
    teams: list[Choice] = [*counts, *choices & {ALL}]
    for index, count in enumerate(teams):
        share = index / max(1, len(teams) - 1)
        colours[count] = f"hsl({95 + 190 * share:.0f} 50% {62 - 20 * share:.0f}%)"
    return colours


class _Axis:
    """A logarithmic scale that shows some room on both sides of a rule's thresholds."""

    def __init__(self, size: str, steps: Sequence[Step], length: int) -> None:
        self.size, self.length = size, length
        octaves = [self._octave(step) for step in steps if size in step.bounds]
        self.low = max(-1, math.floor(min(octaves)) - 2)
        self.high = math.ceil(max(octaves)) + 2

    def _octave(self, step: Step) -> float:
        return math.log2(min(max(step.bounds[self.size], 0.75), _LARGEST_BOUND))

    def _position(self, octave: float) -> float:
        return self.length * (octave - self.low) / (self.high - self.low)

    def extent(self, step: Step) -> float:
        return self._position(self._octave(step)) if self.size in step.bounds else self.length

    def ticks(self, most: int) -> list[tuple[float, str]]:
        stride = math.ceil((self.high - self.low + 1) / most)
        return [
            (self._position(octave), f"{2 ** (octave % 10)}{' KMGTPE'[octave // 10]}".strip())
            for octave in range(max(0, self.low), self.high + 1, stride)
        ]


def _plot_rule(steps: Sequence[Step], colours: _Colours) -> str:
    """A strip over one size, or a map over two. Untrusted steps are hatched."""
    sizes = sorted({size for step in steps for size in step.bounds})
    if len(sizes) not in (1, 2):
        return ""
    height = _MAP_HEIGHT if sizes[1:] else _STRIP_HEIGHT
    across = _Axis(sizes[0], steps, _PLOT_WIDTH)
    up = _Axis(sizes[1], steps, height) if sizes[1:] else None

    parts = []
    # The first step that matches wins, so it is painted last.
    for step in reversed(steps):
        tall = up.extent(step) if up else height
        box = f'y="{height - tall:.1f}" width="{across.extent(step):.1f}" height="{tall:.1f}"'
        why = f": {step.abstained}" if step.abstained else ""
        title = f"<title>{escaped(describe([step]) + why)}</title>"
        parts.append(f'<rect {box} fill="{colours[step.choice]}">{title}</rect>')
        if step.abstained:
            parts.append(f'<rect {box} fill="url(#hatch)">{title}</rect>')
    for x, label in across.ticks(_MOST_TICKS):
        parts.append(f'<path d="M{x:.1f} {height}v3"/>')
        parts.append(f'<text x="{x:.1f}" y="{height + 14}">{label}</text>')
    parts.append(f'<text x="{_PLOT_WIDTH / 2}" y="{height + 27}">{escaped(across.size)}</text>')
    if up:
        for y, label in up.ticks(_MOST_TICKS - 2):
            parts.append(f'<text class="left" x="-4" y="{height - y + 3:.1f}">{label}</text>')
        parts.append(
            f'<text transform="rotate(-90)" x="{-height / 2}" y="-36">{escaped(up.size)}</text>'
        )
    view = f"{-_LEFT} {-_TOP} {_LEFT + _PLOT_WIDTH + _RIGHT} {_TOP + height + _BOTTOM}"
    return (
        f'<svg class="rule" viewBox="{view}" role="img" '
        f'aria-label="the decision by {escaped(" and ".join(sizes))}">{"".join(parts)}</svg>'
    )


def _bar_chart(title: str, bars: Sequence[tuple[object, int, str]]) -> str:
    """Each bar is a label, a count and a colour."""
    if not bars:
        return ""
    if rest := bars[_MOST_BARS:]:
        others = (f"{len(rest)} others", sum(count for _, count, _ in rest), "var(--faint)")
        bars = [*bars[:_MOST_BARS], others]
    longest = max(count for _, count, _ in bars)
    rows = "".join(
        f'<dt>{escaped(label)}</dt><dd><i style="width:{85 * count / longest:.1f}%;'
        f'background:{colour}"></i>{count}</dd>'
        for label, count, colour in bars
    )
    return f"<figure><figcaption>{escaped(title)}</figcaption><dl>{rows}</dl></figure>"


def _charts(decisions: Sequence[Decision], colours: _Colours) -> str:
    charts = []
    for kind, knob in KNOBS.items():
        plain = Counter(each.decision for each in decisions if each.kind == kind and each.steps)
        bars: list[tuple[object, int, str]] = [
            (choice, plain[choice], colour) for choice, colour in colours.items() if plain[choice]
        ]
        if plain[None]:
            bars.insert(0, ("by size", plain[None], "var(--faint)"))
        charts.append(_bar_chart(f"{knob.noun}s by {kind}", bars))

    bins = Counter(
        min(int(min(max(each.confidence, 0), 1) * _CONFIDENCE_BINS), _CONFIDENCE_BINS - 1)
        for each in decisions
        if each.confidence is not None
    )
    bars = [
        (f"{n / _CONFIDENCE_BINS:.1f} to {(n + 1) / _CONFIDENCE_BINS:.1f}", bins[n], "var(--faint)")
        for n in reversed(range(min(bins, default=_CONFIDENCE_BINS), _CONFIDENCE_BINS))
    ]
    charts.append(_bar_chart("Confidence", bars))
    reasons = Counter(
        each.refusal["cause"] if each.refusal and each.is_refused else each.abstained
        for each in decisions
        if each.abstained
    ).most_common()
    charts.append(_bar_chart("Reasons to abstain", [(*pair, "var(--warning)") for pair in reasons]))
    return f'<section class="charts">{"".join(charts)}</section>'


def _summary(decisions: Sequence[Decision]) -> str:
    subjects = Counter(
        {f"{knob.noun}s": 0 for knob in KNOBS.values() if knob.name not in KERNEL_KINDS}
    )
    subjects.update(f"{KNOBS[each.kind].noun}s" for each in decisions)
    totals = {
        **subjects,
        "files": len({each.file for each in decisions}),
        "applied": sum(each.applied for each in decisions),
        "abstained": sum(bool(each.abstained) for each in decisions),
    }
    tiles = "".join(f"<li><b>{count}</b> {name}</li>" for name, count in totals.items())
    return f'<ul class="totals">{tiles}</ul>'


def _chip(choice: Choice, colours: _Colours) -> str:
    return (
        f'<span class="chip"><i style="background:{colours[choice]}"></i>{escaped(choice)}</span>'
    )


def _choices(decision: Decision, colours: _Colours) -> str:
    steps = decision.steps
    chips = " ".join(_chip(choice, colours) for choice in dict.fromkeys(s.choice for s in steps))
    if decision.decision is not None or not steps:
        return chips or "none"
    lines = "".join(
        f"<li>{escaped(describe([step]) + (f': {step.abstained}' if step.abstained else ''))}</li>"
        for step in steps
    )
    return (
        f"{chips}{_plot_rule(steps, colours)}"
        f"<details><summary>{escaped(summarise(decision))}</summary>"
        f"The first match wins:<ol>{lines}</ol></details>"
    )


def _status(decision: Decision) -> str:
    facts = conditions(decision)
    if decision.abstained and not decision.is_refused:
        facts = {"abstained": decision.abstained, **facts}
    if decision.mode == "measure":
        facts["instrumented"] = "built with -fdevmap=measure"
    return "<div>applied</div>" * decision.applied + "".join(
        f'<div><b class="{"warning" * (name in _WARNINGS)}">{name}:</b> {escaped(text)}</div>'
        for name, text in facts.items()
    )


def _row(decision: Decision, colours: _Colours) -> str:
    has_confidence = decision.confidence is not None and 0 <= decision.confidence <= 1
    cells = [
        f"<code>{escaped(decision.id)}</code>",
        escaped(decision.line or ""),
        escaped(decision.model or ""),
        _choices(decision, colours),
        f"{decision.confidence:.2f}" if has_confidence else "",
        _status(decision),
    ]
    return f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>\n"


def _listing(decisions: Sequence[Decision], colours: _Colours) -> str:
    by_file = defaultdict(list)
    for decision in decisions:
        by_file[decision.file].append(decision)
    names = ("Kernel or region", "Line", "Model", "Decision", "Confidence", "Status")
    groups = "".join(
        f'<tbody><tr><th colspan="{len(names)}" scope="rowgroup">{escaped(file)}</th></tr>\n'
        f"{''.join(_row(decision, colours) for decision in by_file[file])}</tbody>"
        for file in sorted(by_file)
    )
    head = "".join(f"<th>{name}</th>" for name in names)
    return (
        "<p>A plot shows a decision that depends on run-time sizes. Where it is hatched, the model "
        "abstains. An abstained decision is never applied.</p>"
        f'<div class="listing"><table><thead><tr>{head}</tr></thead>{groups}</table></div>'
    )


def render_report(decisions: Sequence[Decision]) -> str:
    """Return the page. Any text in `decisions` may come from a hostile file."""
    colours = _assign_colours(decisions)
    body = "<p>No decisions were found.</p>"
    if decisions:
        body = _summary(decisions) + _charts(decisions, colours) + _listing(decisions, colours)
    return page("pydevmap decisions", _HATCH + body)


def page(title: str, body: str, style: str = "") -> str:
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escaped(title)}</title>
<style>
{files("pydevmap.emit").joinpath("report.css").read_text()}{style}</style>
</head>
<body>
<h1>{escaped(title)}</h1>
{body}
</body>
</html>
"""
