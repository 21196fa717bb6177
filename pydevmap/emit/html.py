"""A build's decisions as one HTML page, with no script and nothing to fetch."""

import html
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from importlib.resources import files

from pydevmap.data.knobs import ALL, KNOBS, Choice
from pydevmap.data.text import printable
from pydevmap.decisions.construct_advice import advice_lines
from pydevmap.decisions.decision import Decision, Step
from pydevmap.decisions.folding import Fold, fold
from pydevmap.decisions.rules import (
    BY_THE_CLOCK,
    STATUS_WORDS,
    conditions,
    count_statuses,
    describe,
    is_in_force,
    summarise,
    verdict,
)

# Even if a name were to slip through unescaped, it could neither run nor load anything.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
_HATCH = """
<svg class="patterns" aria-hidden="true"><pattern id="hatch" width="5" height="5"
patternUnits="userSpaceOnUse" patternTransform="rotate(45)"><rect width="2.5" height="5"/></pattern>
</svg>
"""
_DEVICE_COLOURS = ("#e08a1e", "#2b7bba", "#2f9e77", "#b8559b", "#8c6d46", "#7a6fd0")
_USUAL_DEVICES = ("cpu", "gpu")
_WARNINGS = ("refused", "uneven", "instrumented")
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
    for kind in KNOBS:
        decided = [each for each in decisions if each.kind == kind and is_in_force(each)]
        plain = Counter(each.decision for each in decided if not each.goes_by_the_clock)
        bars: list[tuple[object, int, str]] = [
            (choice, plain[choice], colour) for choice, colour in colours.items() if plain[choice]
        ]
        if plain[None]:
            bars.insert(0, ("by size", plain[None], "var(--faint)"))
        if timed := len(decided) - plain.total():
            bars.insert(0, (BY_THE_CLOCK, timed, "var(--faint)"))
        nouns = " and ".join(dict.fromkeys(f"{each.noun}s" for each in decided))
        charts.append(_bar_chart(f"{nouns} by {kind}", bars))

    bins = Counter(
        min(int(min(max(each.confidence, 0), 1) * _CONFIDENCE_BINS), _CONFIDENCE_BINS - 1)
        for each in decisions
        if each.confidence is not None and not each.is_refused
    )
    bars = [
        (f"{n / _CONFIDENCE_BINS:.1f} to {(n + 1) / _CONFIDENCE_BINS:.1f}", bins[n], "var(--faint)")
        for n in reversed(range(min(bins, default=_CONFIDENCE_BINS), _CONFIDENCE_BINS))
    ]
    charts.append(_bar_chart("Confidence", bars))
    for status in ("undecided", "refused"):
        reasons = Counter(
            each.refusal["cause"] if each.refusal and each.is_refused else verdict(each)
            for each in decisions
            if each.status == status
        )
        bars = [(*pair, "var(--warning)") for pair in reasons.most_common()]
        charts.append(_bar_chart(f"Why {status}", bars))
    return f'<section class="charts">{"".join(charts)}</section>'


def _summary(decisions: Sequence[Decision]) -> str:
    totals = {
        **Counter(f"{each.noun}s" for each in decisions),
        "files": len({each.file for each in decisions}),
        **{STATUS_WORDS[status]: count for status, count in count_statuses(decisions).items()},
    }
    tiles = "".join(f"<li><b>{count}</b> {name}</li>" for name, count in totals.items())
    return f'<ul class="totals">{tiles}</ul>'


def _chip(choice: Choice, colours: _Colours) -> str:
    return (
        f'<span class="chip"><i style="background:{colours[choice]}"></i>{escaped(choice)}</span>'
    )


def _choices(decision: Decision, colours: _Colours) -> str:
    """Only a rule that is in force is drawn."""
    if decision.goes_by_the_clock:
        return BY_THE_CLOCK
    steps = [step for step in decision.steps if not step.needs_an_empty_call]
    if not steps or decision.is_refused:
        return "as written"
    lines = "".join(
        f"<li>{escaped(describe([step]) + (f': {step.abstained}' if step.abstained else ''))}</li>"
        for step in steps
    )
    rule = f"The first match wins:<ol>{lines}</ol>"
    if not is_in_force(decision):
        return f"as written<details><summary>a best guess, not used</summary>{rule}</details>"
    chips = " ".join(_chip(choice, colours) for choice in dict.fromkeys(s.choice for s in steps))
    if decision.decision is not None:
        return chips
    return (
        f"{chips}{_plot_rule(steps, colours)}"
        f"<details><summary>{escaped(summarise(decision))}</summary>{rule}</details>"
    )


def _status(decision: Decision) -> str:
    """What calls for action is shown, and the rest is a click away."""
    facts = conditions(decision)
    if decision.mode == "measure":
        facts["instrumented"] = "built with -fdevmap=measure"
    headline = f'<b class="{decision.status}">{STATUS_WORDS[decision.status]}</b>'
    if not is_in_force(decision):
        headline += f": {escaped(verdict(decision))}"
        facts.pop("refused", None)
    lines = {
        name: f'<div><b class="{"warning" * (name in _WARNINGS)}">{name}:</b> {escaped(text)}</div>'
        for name, text in facts.items()
    }
    urgent = "".join(lines.pop(name, "") for name in ("remedy", *_WARNINGS))
    urgent += "".join(f"<div>{escaped(line)}</div>" for line in advice_lines(decision))
    rest = f"<details><summary>{', '.join(lines)}</summary>{''.join(lines.values())}</details>"
    return f"<div>{headline}</div>{urgent}{rest * bool(lines)}"


def _name(row: Fold) -> str:
    if len(row.members) == 1:
        return f'<code title="{escaped(row.typical.id)}">{escaped(row.name)}</code>'
    members = "".join(
        f"<li><code>{escaped(each.id)}</code>: {escaped(verdict(each))}</li>"
        for each in row.members
    )
    differ = f", {row.exceptions} decided otherwise" * bool(row.exceptions)
    return (
        f"<samp>{escaped(row.name)}</samp>"
        f"<details><summary>instances and copies{differ}</summary><ul>{members}</ul></details>"
    )


def _row(row: Fold, colours: _Colours) -> str:
    decision = row.typical
    has_confidence = decision.confidence is not None and 0 <= decision.confidence <= 1
    has_confidence &= not (decision.is_refused or decision.goes_by_the_clock)
    cells = [
        _name(row),
        escaped(decision.line or decision.written_at or ""),
        escaped(decision.model or ""),
        _choices(decision, colours),
        f"{decision.confidence:.2f}" if has_confidence else "",
        _status(decision),
    ]
    return f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>\n"


def _listing(decisions: Sequence[Decision], colours: _Colours) -> str:
    by_file = defaultdict(list)
    for row in fold(decisions):
        by_file[row.typical.file].append(row)
    names = ("Kernel or region", "Line", "Model", "Decision", "Confidence", "Status")
    groups = "".join(
        f'<tbody><tr><th colspan="{len(names)}" scope="rowgroup">{escaped(file)}</th></tr>\n'
        f"{''.join(_row(row, colours) for row in by_file[file])}</tbody>"
        for file in sorted(by_file)
    )
    head = "".join(f"<th>{name}</th>" for name in names)
    return (
        "<p>A plot shows a decision that depends on run-time sizes. Where it is hatched, the model "
        "abstains. Only changed code can run otherwise than it was written. “By the clock” means "
        "that the program times the calls, and chooses their threads as it runs.</p>"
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
