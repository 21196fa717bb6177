"""What the compiler finds out about a region, in the shape that JSON gives it."""

from typing import Any, NotRequired, TypedDict


class Expression(TypedDict):
    """A C formula over doubles b0, b1 and so on, and the source text of each where it has one.

    `tree` is the same formula as the core reads it, and `names` are the bounds for people.
    """

    formula: str
    bounds: list[str | None]
    tree: NotRequired[Any]
    names: NotRequired[list[str | None]]


class Demand(Expression):
    """The cycles of one call on one core. Unless `exact`, some bound or call was guessed."""

    exact: bool
    follows_iterations: bool


class Refusal(TypedDict):
    """Why a region's team is not changed. `callees` are those whose bodies cannot be seen."""

    cause: str
    file: str | None
    line: int | None
    remedy: str
    callees: list[str]
