"""The result of `tune` as one HTML page with scaling plots, with no script and nothing to fetch."""

import io

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pydevmap.emit.html import escaped, page
from pydevmap.tune.host.result import Region, Result

_STYLE = """table { table-layout: auto; margin-bottom: 1.5rem; }
th, td:not(:last-child) { white-space: nowrap; }
thead th { width: auto !important; }
.charts { grid-template-columns: repeat(auto-fill, minmax(22rem, 1fr)); }
figure svg { width: 100%; height: auto; }"""
_MOST_PLOTS = 12
_MOST_SIZES = 5


def _axes(counts: list[int], label: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(4.6, 3.2), layout="constrained")
    axes = figure.subplots()
    axes.set_xscale("log", base=2)
    axes.set_xticks(counts, [str(count) for count in counts])
    axes.set(xlabel="threads", ylabel=label)
    axes.axhline(1, color="gray", linewidth=0.5)
    return figure, axes


def _figure(title: str, figure: Figure) -> str:
    figure.axes[0].legend(fontsize="x-small")
    text = io.StringIO()
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
    )
    svg = text.getvalue()
    return f"<figure><figcaption>{escaped(title)}</figcaption>{svg[svg.index('<svg') :]}</figure>"


def _whole_run(result: Result) -> str:
    counts = [*result.fixed, result.team]
    figure, axes = _axes(counts, "speed-up over the default")
    fixed = result.fixed.values()
    errors = [[*(s.value - s.low for s in fixed), 0], [*(s.high - s.value for s in fixed), 0]]
    values = [*(each.value for each in fixed), 1]
    axes.errorbar(counts, values, errors, marker="o", capsize=3, label="OMP_NUM_THREADS")
    axes.axhline(result.speedup.value, color="C1", label="tuned")
    axes.axhspan(result.speedup.low, result.speedup.high, color="C1", alpha=0.2)
    return _figure("The whole run", figure)


def _scaling(region: Region, result: Result) -> str:
    counts = [choice if isinstance(choice, int) else result.team for choice in result.choices]
    figure, axes = _axes(counts, f"speed-up over {counts[0]} thread{'s' * (counts[0] > 1)}")
    # The sizes are in order, so these span them.
    sizes = len(region.scaling)
    for position in sorted({n * (sizes - 1) // (_MOST_SIZES - 1) for n in range(_MOST_SIZES)}):
        size, calls, costs = region.scaling[position]
        speedups = [costs[0] / cost for cost in costs]
        axes.plot(counts, speedups, marker="o", label=f"{size} ({calls:,}x)")
    axes.set_ylim(bottom=0)
    return _figure(region.kernel.id, figure)


def _row(region: Region) -> str:
    cells = "".join(f"<td>{escaped(cell)}</td>" for cell in (*region.cells, region.remark))
    return f"<tr>{cells}</tr>\n"


def render_result(result: Result) -> str:
    """Return the page. Any name in `result` may come from a hostile file."""
    head = "".join(f"<th>{name}</th>" for name in (*Region.COLUMNS, ""))
    rows = "".join(map(_row, result.regions))
    varied = [region for region in result.regions if region.scaling][:_MOST_PLOTS]
    plots = [_whole_run(result), *(_scaling(region, result) for region in varied)]
    body = f"""<p>{"<br>".join(map(escaped, result.conclusions()))}</p>
<div class="listing"><table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table></div>
<section class="charts">{"".join(plots)}</section>"""
    return page(f"{result.speedup.value:.2f}x on {result.machine}", body, _STYLE)
