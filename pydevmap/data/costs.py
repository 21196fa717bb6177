"""Find the cost columns of a table, and the choices that they name."""

import re
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal, cast

from pydevmap.data.kernel import Kind
from pydevmap.data.knobs import ALL, KNOBS, Choice
from pydevmap.data.sheet import Sheet
from pydevmap.errors import PydevmapError, PydevmapWarning

Objective = Literal["runtime", "energy"]
OBJECTIVES: tuple[Objective, ...] = ("runtime", "energy")

# A header may give a unit, as in "runtime_cpu (ms)".
_COST = re.compile(r"(?P<objective>runtime|energy)_(?P<choice>.+?)(?:_?[(\[](?P<unit>.*)[)\]])?")
_DEVICE_TYPE = re.compile(r"(cpu|gpu|accelerator|custom)\d*")
# Words for a figure that is worked out from costs, and for one that may be the cost itself.
_DERIVED = re.compile(
    r"st?d|std_?dev|stdev|dev|deviation|sigma|var|variance|err|error|stderr|se|sem|ci\d*|cv|iqr|mad"
    r"|spread|ratio|speedup|diff|difference|delta|gain|pct|percent|%|vs|units?|runs|samples|count"
)
_SUMMARY = re.compile(r"mean|avg|average|median|min|max|best|worst|oracle|total|sum|p[579]\d")


@dataclass(frozen=True)
class CostColumns:
    """The column of each choice, with choices in an order that the file's order cannot change."""

    objective: Objective
    kind: Kind
    choices: tuple[Choice, ...]
    names: list[str]


def named_kind(sheet: Sheet) -> Kind | None:
    """Return the knob that the `kind` column names. Older tables may keep other things there."""
    knobs = cast(list[Kind], sorted(name for name, knob in KNOBS.items() if knob.default_method))
    cells = [cell.lower() for cell in sheet.cells("kind")]
    named = [cell for cell in dict.fromkeys(cells) if cell]
    kind = next((knob for cell in named for knob in knobs if cell == knob), None)
    listed = " or ".join(knobs)
    for cell in named:
        if cell != kind and (kind or get_close_matches(cell, knobs, cutoff=0.8)):
            cause = "a table holds one kind" if cell in knobs else f"write {listed}"
            raise sheet.error(cells.index(cell), f"`kind` is {cell[:40]!r}: {cause}")
    if named and not kind:
        message = f"{sheet.path}: ignoring `kind`: {named[0][:40]!r} is not {listed}"
        warnings.warn(message, PydevmapWarning, stacklevel=1)
    return kind


def must_be_named(kind: str) -> bool:
    """Whether a table needs a `kind` column, since its kernels would suggest another knob."""
    return KNOBS[kind].kernel_kind != kind


def _has_word(choice: str, words: re.Pattern[str]) -> bool:
    return any(words.fullmatch(word) for word in re.split(r"[_.]", choice))


def _statistics(choices: Collection[str]) -> set[str]:
    """Return the names that describe other columns, where two choices are left without them."""
    derived = {choice for choice in choices if _has_word(choice, _DERIVED)}
    summaries = {choice for choice in choices if _has_word(choice, _SUMMARY)}
    return derived | summaries if len(set(choices) - derived - summaries) >= 2 else derived


def _doubtful(devices: Collection[str]) -> list[str]:
    """Return the names that extend another's, or that are odd among names of device types."""
    typed = [name for name in devices if _DEVICE_TYPE.fullmatch(name.partition("_")[0])]
    return [
        name
        for name in devices
        if any(name.startswith(f"{other}_") or name.endswith(f"_{other}") for other in devices)
        or (len(typed) >= 2 and name not in typed)
        or (len(devices) > 2 and _has_word(name, _SUMMARY))
    ]


def _warn(sheet: Sheet, columns: list[str], message: str) -> None:
    if columns:
        listed = ", ".join(f"`{column}`" for column in columns)
        warnings.warn(f"{sheet.path}: {message.format(listed)}", PydevmapWarning, stacklevel=1)


def _count_columns(sheet: Sheet, columns: dict[str, str], kind: Kind) -> dict[Choice, str]:
    numbers = sorted((choice for choice in columns if choice.isdecimal()), key=int)
    knob = KNOBS[kind]
    count, words = (f"{knob.unit} count", [ALL]) if knob.as_written == ALL else (knob.noun, [])
    for other in sorted(columns.keys() - {*numbers, *words}):
        among = f"`{columns[numbers[0]]}` names" if numbers else "`kind` asks for"
        raise PydevmapError(
            f"{sheet.path}: {among} a {count} and `{columns[other]}` names a device: "
            "a table holds one kind"
        )
    if numbers and int(numbers[0]) == 0:
        raise PydevmapError(f"{sheet.path}: `{columns[numbers[0]]}`: {count}s start at 1")
    counts: dict[Choice, str] = {int(number): columns[number] for number in numbers}
    return counts | ({ALL: columns[ALL]} if ALL in columns else {})


def find_cost_columns(sheet: Sheet, objective: Objective | None) -> CostColumns | None:
    """Return the columns for `objective`; by default run time or, failing that, energy."""
    matches = [match for name in sheet.columns if (match := _COST.fullmatch(name))]
    present = [each for each in OBJECTIVES if any(m["objective"] == each for m in matches)]
    if not present or (objective and objective not in present):
        return None
    objective = objective or present[0]
    matches = [match for match in matches if match["objective"] == objective]
    statistics = _statistics([match["choice"] for match in matches])
    ignored = [match[0] for match in matches if match["choice"] in statistics]
    _warn(sheet, ignored, "ignoring {}: a statistic is not a choice")
    matches = [match for match in matches if match["choice"] not in statistics]
    if not matches:
        return None
    if len({match["unit"] for match in matches} - {None}) > 1:
        raise PydevmapError(f"{sheet.path}: the {objective} columns must all have one unit")
    columns = {match["choice"]: match[0] for match in matches}
    named = named_kind(sheet)
    kind = named or ("threads" if any(map(str.isdecimal, columns)) else "device")
    chosen: dict[Choice, str]
    if KNOBS[kind].counts:
        chosen = _count_columns(sheet, columns, kind)
    else:
        chosen = {device: columns[device] for device in sorted(columns)}
        _warn(
            sheet,
            [columns[device] for device in _doubtful(columns) if not named],
            "taking {} for a device: rename what is none, or confirm with a `kind` column",
        )
    if len(chosen) < len(matches):
        raise PydevmapError(f"{sheet.path}: two {objective} columns name the same choice")
    return CostColumns(objective, kind, tuple(chosen), list(chosen.values()))
