"""pydevmap models: list the shipped models, or show a model's card."""

import argparse
import json
from collections.abc import Iterator, Mapping
from typing import Any

from pydevmap.cli.output import print_json, print_table
from pydevmap.decisions.model import Model, load_model, shipped_models


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "models", nargs="*", metavar="NAME|FILE", help="show these models' cards in full"
    )


def _summary(model: Model) -> dict[str, Any]:
    return {
        "name": model.name,
        "kind": model.kind,
        "choices": model.choices,
        "targets": model.targets,
        "path": str(model.path),
        "card": model.card,
    }


def _text(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_text, value))
    if isinstance(value, float):
        return f"{value:.4g}"
    return value if isinstance(value, str) else json.dumps(value)


def _card_rows(card: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in card.items():
        if isinstance(value, dict):
            yield from _card_rows(value, f"{prefix}{key}.")
        elif text := _text(value):
            yield prefix + key, text


def run(args: argparse.Namespace) -> int:
    models = [load_model(model) for model in args.models or shipped_models()]
    if args.json:
        print_json({"schema": 1, "models": [_summary(model) for model in models]})
    elif args.models:
        for model in models:
            summary = _summary(model)
            print_table(["model", summary.pop("name")], _card_rows(summary.pop("card") | summary))
    else:
        rows = (
            (model.name, model.kind, _text(model.choices), _text(model.card.get("hardware", "")))
            for model in models
        )
        print_table(["name", "kind", "choices", "hardware"], rows)
    return 0
