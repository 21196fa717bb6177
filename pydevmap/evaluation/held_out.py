"""A method's held-out scores: in full, and as they go into a trained model's card."""

import os
from collections.abc import Callable
from statistics import geometric_mean
from typing import Any

from pydevmap.data.costs import must_be_named
from pydevmap.data.knobs import ALL
from pydevmap.data.table import Table
from pydevmap.evaluation.loop import best_single_choice, cross_validate
from pydevmap.evaluation.scores import gain_over_best_single, score
from pydevmap.evaluation.splits import FOLDS, count_groups, make_folds, strictest_split
from pydevmap.methods.estimator import Estimator
from pydevmap.methods.registry import default_method, make_method
from pydevmap.tasks import Runner

_LEAST_GROUPS = 5
_REPORTED = ("accuracy", "mcc", "of_oracle", "wasted", "coverage", "covered_accuracy")
_UNSEEN = {"program": "programs", "kernel": "kernels", "row": "sizes of known kernels"}


def evaluate(
    table: Table,
    method: str | None = None,
    split: str | None = None,
    *,
    repeats: int = 1,
    folds: int = FOLDS,
    training_folds: int | None = None,
    seed: int = 0,
    guarded: bool | None = None,
    runner: Runner = Runner(),  # noqa: B008 (it is frozen)
    keep_in: str | os.PathLike[str] | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the setting and the scores. The split is by default the strictest possible."""
    method, split = method or default_method(table), split or strictest_split(table, folds)
    dealt = make_folds(table, split, repeats, seed, training_folds, folds)
    estimator = make_method(method, table, seed, guarded=guarded)
    outcomes = cross_validate(estimator, table, dealt, runner, keep_in, progress)
    setting = {
        "method": method,
        **({"kind": table.kind} if must_be_named(table.kind) else {}),
        "split": split,
        "repeats": repeats,
        "folds": len(dealt) // repeats,
        "seed": seed,
        "rows": len(table),
        "objective": table.objective,
    }
    return setting, score(table, outcomes)


def held_out_scores(
    estimator: Estimator,
    table: Table,
    most_folds: int,
    seed: int,
    runner: Runner,
    progress: Callable[[int, int], None] | None = None,
    repeats: int = 1,
) -> dict[str, Any]:
    """Cross-validate on the strictest split that the table is large enough for."""
    split = strictest_split(table, _LEAST_GROUPS)
    folds = make_folds(
        table, split, repeats, seed, folds=min(most_folds, count_groups(table, split))
    )
    outcomes = cross_validate(estimator, table, folds, runner, progress=progress)
    scores, each = score(table, outcomes), len(folds) // repeats
    # Repeats test the same rows, so they steady the interval but must not narrow it.
    gains = [gain_over_best_single(table, outcomes[n * each :][:each]) for n in range(repeats)]
    gain = {name: geometric_mean(one[name] for one in gains) for name in gains[0]}
    return {
        **({"kind": table.kind} if must_be_named(table.kind) else {}),
        "split": split,
        "folds": each,
        **({"repeats": repeats} if repeats > 1 else {}),
        **{name: round(scores[name]["mean"], 4) for name in _REPORTED if scores[name]},
        "best_single": table.choices[best_single_choice(table)],
        "best_single_accuracy": round(scores["best_single"]["accuracy"]["mean"], 4),
        "best_single_of_oracle": round(scores["best_single"]["of_oracle"]["mean"], 4),
        "speedup": round(gain["speedup"], 4),
        "speedup_interval": [round(gain["low"], 4), round(gain["high"], 4)],
        "beats_best_single": round(gain["low"], 4) > 1,
    }


def describe(scores: dict[str, Any]) -> str:
    """Say in plain words whether the model is worth using."""
    single = scores["best_single"]
    if scores.get("kind") == "wgsize":
        single = f"groups of {single}"
    elif isinstance(single, int):
        single = f"{single} thread{'s' * (single != 1)}"
    elif single == ALL:
        single = "all threads"
    low, high = scores["speedup_interval"]
    gain = f"{scores['speedup']:.2f}x (95% interval {low:.2f} to {high:.2f})"
    if scores["beats_best_single"]:
        conclusion = f"The model beats the best fixed choice by {gain}."
    else:
        conclusion = (
            f"The model is no better than the best fixed choice, as far as this table shows: "
            f"{gain}. Use that choice, or measure more kernels and sizes."
        )
    return (
        f"On held-out {_UNSEEN[scores['split']]} ({scores['folds']} folds):\n"
        f"  the model: {scores['accuracy']:.1%} right, {scores['of_oracle']:.1%} of the oracle, "
        f"abstaining from {1 - scores['coverage']:.0%}\n"
        f"  the best fixed choice, {single}: {scores['best_single_accuracy']:.1%} right, "
        f"{scores['best_single_of_oracle']:.1%} of the oracle\n{conclusion}"
    )
