"""Fit a method to a table, score it on held-out rows, and write the model with its card."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pydevmap.data.table import Table
from pydevmap.evaluation.held_out import held_out_scores
from pydevmap.evaluation.loop import reproducibly
from pydevmap.evaluation.splits import FOLDS, require_two_winners
from pydevmap.methods.cpu import serial_or_team
from pydevmap.methods.model_file import check_model, encode_model, save_model
from pydevmap.methods.registry import corrects_a_profile, default_method, is_cautious, make_method
from pydevmap.tasks import Runner

_MANY_ROWS = 5000


def train(
    table: Table,
    path: Path,
    method: str | None = None,
    *,
    name: str | None = None,
    stated: Mapping[str, str] | None = None,
    seed: int = 0,
    folds: int | None = None,
    repeats: int = 1,
    scored: bool = True,
    runner: Runner = Runner(),  # noqa: B008 (it is frozen)
    progress: Callable[[int, int], None] | None = None,
) -> dict[str, Any]:
    """Write a guarded model to `path`, and return its card.

    `stated` overrules what the table tells of its origin. `folds` is the most for the score.
    """
    method, name = method or default_method(table), name or path.stem
    if is_cautious(method):
        table = serial_or_team(table)
    if guarded := not (is_cautious(method) or corrects_a_profile(method)):
        require_two_winners(table)
    scored = scored and len(set(table.labels)) > 1
    card = {
        "hardware": "not stated",
        "data": table.path.name,
        **table.card,
        **(stated or {}),
        "rows": len(table),
        "method": method,
    }
    targets = str(card.get("target", "")).replace(",", " ").replace(";", " ").split()
    estimator = make_method(method, table, seed, guarded=guarded)
    with reproducibly():
        estimator.fit(table)
    if scored:
        # A model that cannot be saved should fail before the long wait.
        check_model(encode_model(estimator, name, card, targets), estimator, path)
        folds = folds or (FOLDS if len(table) <= _MANY_ROWS else FOLDS // 2)
        card["scores"] = held_out_scores(estimator, table, folds, seed, runner, progress, repeats)
    save_model(estimator, path, name, card, targets)
    return card
