"""One kernel's decision, as `annotate`, `report` and `predict` print it."""

import math
from dataclasses import asdict, dataclass
from typing import Any, Literal

Choice = str | int
# Bounds such as "max_transfer", a "decision", and "abstained" if the step is not to be trusted.
RuleStep = dict[str, Any]

_BOUNDS = ("max_transfer", "max_wgsize", "max_iterations")


@dataclass(frozen=True)
class Decision:
    """Where a kernel should run.

    Attributes:
        function: the kernel, or the source function around the region.
        decision: a device name or a thread count. None where it depends on an unknown size.
        confidence: the chance that the decision is right; with unknown sizes, the mean over them.
        rule: None, or steps over the unknown sizes, of which the first that matches wins.
        abstained: None, or the reason not to trust the answer at any size.
        hash: a digest of the canonical kernel.
    """

    id: str
    kind: Literal["device", "threads"]
    function: str
    file: str
    line: int | None
    model: str | None
    decision: Choice | None
    confidence: float | None
    rule: list[RuleStep] | None
    abstained: str | None
    applied: bool = False
    hash: str = ""

    def at(self, **sizes: int) -> tuple[Choice | None, str | None]:
        """Return the choice at `sizes`, and any reason not to trust it."""
        for step in self.rule or ():
            if all(sizes[key.removeprefix("max_")] <= step[key] for key in _BOUNDS if key in step):
                return step["decision"], self.abstained or step.get("abstained")
        return self.decision, self.abstained

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, fields: object) -> "Decision":
        """Read what `to_json` or the plugin wrote. Raises ValueError for anything else."""
        if not isinstance(fields, dict) or fields.get("kind") not in ("device", "threads"):
            raise ValueError("a decision needs a `kind` of device or threads")
        choice = str if fields["kind"] == "device" else int
        confidence = _optional(fields, "confidence", float, int)
        if isinstance(confidence, float) and not math.isfinite(confidence):
            raise ValueError("`confidence` is not a number")
        rule = _optional(fields, "rule", list)
        for step in rule or ():
            if not isinstance(step, dict):
                raise ValueError("a step of `rule` is not an object")
            _required(step, "decision", choice)
            _optional(step, "abstained", str)
            for bound in step.keys() - {"decision", "abstained"}:
                if bound not in _BOUNDS or _required(step, bound, int) < 0:
                    raise ValueError(f"a step of `rule` has a wrong {bound!r}")
        return cls(
            id=_required(fields, "id", str),
            kind=fields["kind"],
            function=_required(fields, "function", str),
            file=_required(fields, "file", str),
            line=_optional(fields, "line", int),
            model=_optional(fields, "model", str),
            decision=_optional(fields, "decision", choice),
            confidence=confidence,
            rule=rule,
            abstained=_optional(fields, "abstained", str),
            applied=_optional(fields, "applied", bool) or False,
            hash=_optional(fields, "hash", str) or "",
        )


def _required(fields: dict[str, Any], key: str, *types: type) -> Any:
    if type(fields.get(key)) not in types:
        raise ValueError(f"`{key}` is missing or of the wrong type")
    return fields[key]


def _optional(fields: dict[str, Any], key: str, *types: type) -> Any:
    return None if fields.get(key) is None else _required(fields, key, *types)
