"""Run the study on one table or several, into a folder."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from pydevmap.data.table import Table
from pydevmap.errors import PydevmapError
from pydevmap.evaluation.loop import cross_validate, reproducibly
from pydevmap.evaluation.scores import score, slowdowns
from pydevmap.evaluation.splits import Fold, make_folds
from pydevmap.methods import formula
from pydevmap.methods.estimator import Estimator
from pydevmap.methods.registry import make_method
from pydevmap.methods.sizes import size_formulas
from pydevmap.studies.devmap import figures
from pydevmap.studies.devmap.plan import HEADLINES, Experiment, Repeats, experiments
from pydevmap.studies.devmap.platform import Platform, Result, name_platforms
from pydevmap.studies.devmap.report import write_report
from pydevmap.studies.devmap.similarity import similarities
from pydevmap.tasks import Runner

_SET_NAMES = {"all": "", "code": "in the code-only set, ", "sizes": "in the size-only set, "}
_DEFAULT_REPEATS = Repeats()
_IN_THIS_PROCESS = Runner()


class _Run(NamedTuple):
    platform: Platform
    experiment: Experiment
    method: Estimator
    repeats: int
    folds: list[Fold]


def _require_inputs(experiment: Experiment, rows: Table) -> None:
    if not len(rows):
        raise PydevmapError("no row is left once incoherent labels are dropped")
    if experiment.method.startswith("deeptune") and not all(rows.sources):
        raise PydevmapError("DeepTune needs the source code of every kernel")
    if experiment.method.startswith("cdfg") and not all(kernel.ir for kernel in rows.kernels):
        raise PydevmapError("CDFG needs the IR of every kernel")


def _plan(platforms: Sequence[Platform], repeats: Repeats, seed: int) -> Iterator[_Run]:
    """Yield what can be run, and note on each platform why the rest cannot."""
    for experiment in filter(repeats.of, experiments()):
        count = repeats.of(experiment)
        for platform in platforms:
            rows = platform.subsets[experiment.rows]
            try:
                _require_inputs(experiment, rows)
                method = make_method(experiment.method, rows)
                # The paper's splits are followed as they are, twins and all.
                folds = make_folds(
                    rows, experiment.split, count, seed, experiment.training_folds, keep_twins=True
                )
            except PydevmapError as error:
                cause = str(error).removeprefix(f"{rows.path}: ")
                platform.skipped[experiment] = _SET_NAMES[experiment.rows] + cause
            except ModuleNotFoundError as error:
                if not experiment.is_peer:
                    raise
                platform.skipped[experiment] = f"needs {error.name}, from the `train` extra"
            else:
                yield _Run(platform, experiment, method, count, folds)


def _first_fold(table: Table, seed: int) -> tuple[Table, Table, int]:
    fold = make_folds(table, "row", seed=seed)[0]
    return table.take(fold.train), table.take(fold.test), fold.seed


def _data_figures(platforms: Sequence[Platform], seed: int) -> Iterator[tuple[str, str, Figure]]:
    first = platforms[0]
    yield (
        "figure-1.png",
        f"Figure 1. The similarity of kernels inside each suite ({first.name})",
        figures.suite_similarity(similarities(first.table)),
    )
    if sized := {p.name: p.table for p in platforms if formula.known_sizes(p.table)}:
        yield "figure-3.png", "Figure 3. Sizes and the best choice", figures.size_space(sized)
        name, table = next(iter(sized.items()))
        train, test, _ = _first_fold(table, seed)
        scalings = zip(size_formulas(train, False), size_formulas(train, True), strict=True)
        stages = {
            raw: [
                (formula.evaluate([stage], train)[:, 0], formula.evaluate([stage], test)[:, 0])
                for stage in (raw, normalised)
            ]
            for raw, normalised in scalings
        }
        caption = "Figure 4. Sizes before and after normalisation"
        yield "figure-4.png", caption, figures.size_scaling(name, stages)


def _scored_folds(platform: Platform) -> dict[str, list[figures.ScoredFold]]:
    costs = platform.subsets["code"].costs
    return {
        experiment.split: [
            figures.ScoredFold(
                o.fold.train,
                o.fold.test,
                float(np.mean(slowdowns(costs[o.fold.test], o.choices) == 1)),
            )
            for o in result.outcomes
        ]
        for experiment, result in platform.results.items()
        if (experiment.method, experiment.rows) == ("cnn-d", "code")
    }


def _project(table: Table, seed: int) -> figures.Projection:
    train, test, fold_seed = _first_fold(table, seed)
    model: Any = make_method(HEADLINES[0].method, table, fold_seed)
    with reproducibly():
        model.fit(train)
        points = model.project(train), model.project(test)
    return figures.Projection(train, test, *points, model.centroids_)


def _model_figures(platforms: Sequence[Platform], seed: int) -> Iterator[tuple[str, str, Figure]]:
    if splits := {
        platform.name: (similarities(platform.subsets["code"]).matrix, folds)
        for platform in platforms
        if (folds := _scored_folds(platform))
    }:
        caption = "Figure 2. The CNN on code alone: each fold's similarities and accuracy"
        yield "figure-2.png", caption, figures.split_similarity(splits)
    if shown := {p.name: _project(p.table, seed) for p in platforms if HEADLINES[0] in p.results}:
        caption = "The Siamese network's projection"
        yield "siamese-projection.png", caption, figures.siamese_projection(shown)


def _draw(folder: Path, drawings: Iterator[tuple[str, str, Figure]]) -> dict[str, str]:
    captions = {}
    for file, caption, figure in drawings:
        figures.save(figure, folder / file)
        captions[file] = caption
    return captions


def _execute(
    run: _Run, runner: Runner, keep_in: Path, progress: Callable[[int, int], None]
) -> Result:
    rows = run.platform.subsets[run.experiment.rows]
    if not run.experiment.is_peer:
        # Only the peers read the IR, which would be sent to a worker with every fold.
        bare = {kernel: replace(kernel, ir=None) for kernel in set(rows.kernels)}
        rows = replace(rows, kernels=[bare[kernel] for kernel in rows.kernels])
    outcomes = cross_validate(run.method, rows, run.folds, runner, keep_in, progress)
    return Result(run.repeats, outcomes, score(rows, outcomes))


def reproduce(
    tables: Sequence[Table],
    folder: str | os.PathLike[str],
    repeats: Repeats = _DEFAULT_REPEATS,
    seed: int = 0,
    runner: Runner = _IN_THIS_PROCESS,
    progress: Callable[[int, int], None] | None = None,
    finished: Callable[[Platform, Experiment], None] | None = None,
) -> list[Platform]:
    """Write every table and figure into `folder`. Read the tables with `keep_ir`, for CDFG.

    The report is rewritten after each experiment, and finished folds are kept, so a second call
    resumes. An experiment that a table cannot support is skipped, and the report says why.
    `progress` counts folds; `finished` is called after each experiment that ran.
    """
    for table in tables:
        make_folds(table, "row")  # Raises for a table on which nothing could be run.
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    platforms = name_platforms(list(tables))
    runs = list(_plan(platforms, repeats, seed))
    captions = _draw(folder, _data_figures(platforms, seed))
    write_report(folder, platforms, captions)

    done, total = 0, sum(len(run.folds) for run in runs)

    def report_folds(folds: int, _: int) -> None:
        if progress:
            progress(done + folds, total)

    for run in runs:
        platform, experiment = run.platform, run.experiment
        keep_in = folder / "folds" / experiment.name
        platform.results[experiment] = _execute(run, runner, keep_in, report_folds)
        done += len(run.folds)
        write_report(folder, platforms, captions)
        if finished:
            finished(platform, experiment)

    captions |= _draw(folder, _model_figures(platforms, seed))
    write_report(folder, platforms, dict(sorted(captions.items())))
    return platforms
