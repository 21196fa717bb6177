"""Plot what tuning did: the energy by component and by region, and the time on each core."""

import io
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pydevmap.pulp.energy import energy_by_component
from pydevmap.tune.cluster.tuner import ClusterTuner, Tuned

_MOST_REGIONS = 8


def _total(calls: Sequence[Sequence[Mapping[str, int]]]) -> Counter[str]:
    total: Counter[str] = Counter()
    for call in (call for of_input in calls for call in of_input):
        total.update(call)
    return total


def _stack(axes: Axes, labels: Sequence[str], layers: Mapping[str, Sequence[float]]) -> None:
    bottom = np.zeros(len(labels))
    for name, heights in layers.items():
        axes.bar(labels, heights, bottom=bottom, label=name)
        bottom += heights
    axes.set_ylim(top=1.3 * bottom.max() or 1)
    axes.legend(fontsize="x-small", ncols=4, loc="upper center")


def _components(axes: Axes, tuner: ClusterTuner, tuned: Tuned) -> None:
    runs = {str(cores): calls for cores, calls in tuned.fixed.items()} | {"tuned": tuned.tuned}
    energies = [
        energy_by_component(_total(calls), tuner.table, tuner.layout.cluster)
        for calls in runs.values()
    ]
    _stack(axes, [*runs], {name: [each[name] / 1e6 for each in energies] for name in energies[0]})
    axes.set(title="Energy by component", xlabel="cores for all regions", ylabel="nJ")


def _regions(axes: Axes, tuner: ClusterTuner, tuned: Tuned) -> None:
    for region in sorted(tuned.regions, key=lambda each: -each.energies[-1])[:_MOST_REGIONS]:
        name = ascii(region.kernel.id)[1:-1].replace("$", r"\$")
        axes.plot(range(1, tuner.cores + 1), np.array(region.energies) / 1e6, "o-", label=name)
    axes.set(title="Energy by region", xlabel="cores", ylabel="nJ")
    axes.set_ylim(bottom=0)
    axes.legend(fontsize="x-small")


def _cores(axes: Axes, title: str, total: Mapping[str, int], cores: int) -> None:
    working, asleep = (
        np.array([total[f"{state}_pe{core}"] for core in range(cores)])
        for state in ("insn", "sleep")
    )
    layers = {"working": working, "stalled": total["cycles"] - working - asleep, "asleep": asleep}
    _stack(axes, [*map(str, range(cores))], {name: each.tolist() for name, each in layers.items()})
    axes.set(title=f"Time on each core, {title}", xlabel="core", ylabel="cycles")


def plot_tuning(tuner: ClusterTuner, tuned: Tuned, file_type: str) -> bytes:
    figure = Figure(figsize=(11, 7.5), layout="constrained")
    (components, regions), (before, after) = figure.subplots(2, 2)
    _components(components, tuner, tuned)
    _regions(regions, tuner, tuned)
    _cores(before, "by default", _total(tuned.default), tuner.cores)
    _cores(after, "tuned", _total(tuned.tuned), tuner.cores)
    top = max(before.get_ylim()[1], after.get_ylim()[1])
    for axes in (before, after):
        axes.set_ylim(top=top)
    content = io.BytesIO()
    figure.savefig(content, format=file_type)
    return content.getvalue()
