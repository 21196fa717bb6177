"""Find the cost columns of a table, and the choices that they name."""

import re
from dataclasses import dataclass
from typing import Literal

from pydevmap.data.kernel import Kind
from pydevmap.data.sheet import Sheet
from pydevmap.errors import PydevmapError

Objective = Literal["runtime", "energy"]
OBJECTIVES: tuple[Objective, ...] = ("runtime", "energy")

# A header may give a unit, as in "runtime_cpu (ms)".
_COST = re.compile(r"(?P<objective>runtime|energy)_(?P<choice>.+?)(?:_?[(\[](?P<unit>.*)[)\]])?")


@dataclass(frozen=True)
class CostColumns:
    """The column of each choice, with choices in an order that the file's order cannot change."""

    objective: Objective
    kind: Kind
    choices: tuple[str, ...] | tuple[int, ...]
    names: list[str]


def find_cost_columns(sheet: Sheet, objective: Objective | None) -> CostColumns | None:
    """Return the columns for `objective`; by default run time or, failing that, energy."""
    matches = [match for name in sheet.columns if (match := _COST.fullmatch(name))]
    present = [each for each in OBJECTIVES if any(m["objective"] == each for m in matches)]
    if not present or (objective and objective not in present):
        return None
    objective = objective or present[0]
    matches = [match for match in matches if match["objective"] == objective]
    if len({match["unit"] for match in matches} - {None}) > 1:
        raise PydevmapError(f"{sheet.path}: the {objective} columns must all have one unit")
    counts = {int(m["choice"]): m[0] for m in matches if m["choice"].isdecimal()}
    devices = {m["choice"]: m[0] for m in matches if not m["choice"].isdecimal()}
    if counts and devices:
        raise PydevmapError(
            f"{sheet.path}: `{min(counts.values())}` names a thread count and "
            f"`{min(devices.values())}` a device: a table holds one kind"
        )
    if len(counts) + len(devices) < len(matches):
        raise PydevmapError(f"{sheet.path}: two {objective} columns name the same choice")
    if 0 in counts:
        raise PydevmapError(f"{sheet.path}: `{counts[0]}`: thread counts start at 1")
    if counts:
        rising = tuple(sorted(counts))
        return CostColumns(objective, "threads", rising, [counts[count] for count in rising])
    names = tuple(sorted(devices))
    return CostColumns(objective, "device", names, [devices[name] for name in names])
