"""The paper's Figures 1 to 4, and the Siamese network's projection."""

import io
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from pydevmap import align
from pydevmap.atomic import write_atomically
from pydevmap.data.table import Table
from pydevmap.studies.devmap.similarity import Similarities

Floats = NDArray[np.float64]
Sizes = NDArray[np.float32]

_SUITES_A_ROW = 4
_SIZE_LABELS = {"transfer": "bytes transferred", "wgsize": "work-group size"}
_CHOICE_COLOURS = ("C2", "C1", "C0", "C3", "C4", "C5", "C6", "C7", "C8", "C9")
_SPLIT_STYLES = {
    "row": ("stratified 10-fold", "C3"),
    "benchmark-fold": ("benchmark folds", "C2"),
    "suite": ("suite folds", "C0"),
}


class ScoredFold(NamedTuple):
    train: NDArray[np.intp]
    test: NDArray[np.intp]
    accuracy: float


class Projection(NamedTuple):
    """Where a Siamese network puts one fold's rows, and the centroid of each choice."""

    train: Table
    test: Table
    train_points: Floats
    test_points: Floats
    centroids: Floats


def save(figure: Figure, path: Path) -> None:
    image = io.BytesIO()
    figure.savefig(image, format=path.suffix[1:].lower(), dpi=120)
    write_atomically(path, image.getvalue())


def _grid(rows: int, columns: int, width: float = 5.2, height: float = 4.2) -> tuple[Figure, Any]:
    figure = Figure((width * columns, height * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def _title(axes: Axes, text: str) -> None:
    axes.set_title(text, parse_math=False)  # Names come from users' files.


def _colour(choice: int) -> str:
    return _CHOICE_COLOURS[choice % len(_CHOICE_COLOURS)]


def _key(label: str, colour: str, marker: str = "o", **style: Any) -> Line2D:
    return Line2D([], [], label=label, color=colour, marker=marker, linestyle="", **style)


def _choice_keys(table: Table) -> list[Line2D]:
    return [_key(f"{table.choices[c]} is best", _colour(c)) for c in np.unique(table.labels)]


def suite_similarity(similarities: Similarities) -> Figure:
    """Figure 1: the similarity of each pair of kernels inside each suite."""
    suites = similarities.by_suite()
    columns = min(len(suites), _SUITES_A_ROW)
    figure, grid = _grid(-(-len(suites) // columns), columns, 3.2 + 1.2 / columns, 3.3)
    for axes in grid.flat[len(suites) :]:
        axes.set_axis_off()
    for axes, (name, suite) in zip(grid.flat, suites.items(), strict=False):
        members = similarities.kernels.suites == name
        block = similarities.matrix[np.ix_(members, members)]
        below = np.where(np.tri(len(block), k=-1, dtype=bool), block, np.nan)
        image = axes.imshow(below, cmap="coolwarm", vmin=-1, vmax=1)
        mean = f", mean {suite.self_similarity:+.2f}" if suite.kernels > 1 else ""
        _title(axes, f"{name or 'all'}\n{suite.kernels} kernels{mean}")
        axes.set(xticks=[], yticks=[], frame_on=False)
    figure.colorbar(image, ax=grid, label="similarity", shrink=0.8)
    return figure


def _fold_points(matrix: Floats, folds: Sequence[ScoredFold]) -> Floats:
    """A row for each distinct fold: cross, training and test similarity; accuracy and its range."""
    repeats = defaultdict(list)
    for fold in folds:
        repeats[fold.test.tobytes()].append(fold)
    whole = align.self_similarity(matrix)
    points = []
    for same in repeats.values():
        train, test, _ = same[0]
        accuracies = [100 * fold.accuracy for fold in same]
        similarity = (
            align.cross_similarity(matrix, train, test),
            align.self_similarity(matrix, train),
            align.self_similarity(matrix, test),
        )
        points.append([*np.subtract(similarity, whole), np.mean(accuracies), np.ptp(accuracies)])
    return np.array(points)


def split_similarity(
    platforms: Mapping[str, tuple[Floats, Mapping[str, Sequence[ScoredFold]]]],
) -> Figure:
    """Figure 2, from each platform's similarity matrix and its folds under each split."""
    figure, grid = _grid(len(platforms), 2)
    keys = {}
    for (left, right), (name, (matrix, splits)) in zip(grid, platforms.items(), strict=True):
        for split, folds in splits.items():
            label, colour = _SPLIT_STYLES[split]
            keys[split] = _key(label, colour)
            cross, train, test, accuracy, spread = _fold_points(matrix, folds).T
            for axes, x, y, area in ((left, cross, accuracy, spread), (right, train, test, 0)):
                axes.scatter(x, y, 20 + 8 * area, colour, alpha=0.5, linewidths=0)
                if (known := ~np.isnan(x + y)).any():
                    mean = x[known].mean(), y[known].mean()
                    axes.scatter(*mean, 260, colour, marker="*", edgecolors="black", zorder=3)
        left.set(xlabel="cross-similarity of training and test", ylabel="accuracy (%)")
        right.set(xlabel="self-similarity of training", ylabel="self-similarity of test")
        for axes in (left, right):
            _title(axes, name)
            axes.xaxis.set_major_locator(MaxNLocator(6))
            axes.axvline(0, color="0.85", zorder=0)
    figure.legend(
        handles=[*keys.values(), _key("mean", "white", "*", markeredgecolor="black", ms=13)],
        title="Similarities count from the whole set's mean. "
        "A fold's dot grows with the range of its accuracy over the repeats.",
        loc="outside lower center",
        ncols=4,
    )
    return figure


def size_space(tables: Mapping[str, Table]) -> Figure:
    """Figure 3: each row's sizes, coloured by its best choice. One size is drawn against that."""
    figure, grid = _grid(1, len(tables))
    for axes, (name, table) in zip(grid.flat, tables.items(), strict=True):
        (x_name, x), *others = table.sizes.items()
        y_name, y = others[0] if others else ("best choice", np.take(table.choices, table.labels))
        axes.scatter(x, y, 18, [*map(_colour, table.labels)], alpha=0.5, linewidths=0)
        axes.set_xscale("symlog", linthresh=1)
        if others:
            axes.set_yscale("symlog", base=2, linthresh=1)
        axes.autoscale()
        axes.set(xlabel=_SIZE_LABELS.get(x_name, x_name), ylabel=_SIZE_LABELS.get(y_name, y_name))
        axes.legend(handles=_choice_keys(table))
        _title(axes, name)
    return figure


def size_scaling(name: str, sizes: Mapping[str, Sequence[tuple[Sizes, Sizes]]]) -> Figure:
    """Figure 4, from each size's training and test values: first raw, then normalised."""
    figure, grid = _grid(len(sizes), 2, height=3)
    for row, (size, stages) in zip(grid, sizes.items(), strict=True):
        for axes, stage, values in zip(row, ("raw", "normalised"), stages, strict=True):
            shares = [np.full(len(part), 100 / len(part)) for part in values]
            axes.hist(list(values), bins=20, weights=shares, label=["training", "test"])
            axes.set(xlabel=f"{_SIZE_LABELS.get(size, size)}, {stage}", ylabel="% of rows")
    grid[0, 0].legend()
    figure.suptitle(f"{name}, first fold", parse_math=False)
    return figure


def siamese_projection(projections: Mapping[str, Projection]) -> Figure:
    figure, grid = _grid(1, len(projections), height=4.8)
    for axes, (name, shown) in zip(grid.flat, projections.items(), strict=True):
        train, test = ([*map(_colour, rows.labels)] for rows in (shown.train, shown.test))
        present = np.unique(shown.train.labels)
        axes.scatter(*shown.train_points.T, 12, train, alpha=0.3, linewidths=0)
        axes.scatter(*shown.test_points.T, 36, test, marker="^", edgecolors="black", linewidths=0.6)
        colours = [*map(_colour, present)]
        axes.scatter(*shown.centroids[present].T, 300, colours, marker="*", edgecolors="black")
        axes.set_aspect("equal", adjustable="datalim")
        shapes = (("training row", "o"), ("test row", "^"), ("centroid", "*"))
        keys = [_key(label, "0.5", marker) for label, marker in shapes]
        axes.legend(handles=[*_choice_keys(shown.train), *keys])
        _title(axes, f"{name}, first fold")
    return figure
