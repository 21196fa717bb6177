"""One kernel's decision, as `annotate`, `report` and `predict` print it."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, TypedDict, get_args

from pydevmap import _core
from pydevmap.data.knobs import ALL, DEVICE, KNOBS, Choice, Knob
from pydevmap.data.region import Demand, Expression, Refusal

# A `Step` as JSON holds it: bounds such as "max_transfer", a "decision", perhaps "abstained".
RuleStep = dict[str, Any]
Mode = Literal["annotate", "apply", "measure"]
Trust = Literal["pin", "force"]
Way = Literal["resize", "replay"]
Schedule = Literal["even", "coarser", "clock"]
Status = Literal["changed", "advised", "unchanged", "undecided", "refused"]

# The sizes that `rule` and a header's plain functions read. Others go in `extended_rule`.
PLAIN_SIZES = {"transfer", "wgsize", "iterations"}
_BOUNDS = {f"max_{size}" for each in KNOBS.values() for size in (*each.sizes, "host_percent")}
_SYMBOL = re.compile(r"(?<=\()_Z\w+(?=\))")
_AFTER_LAST_NAME = re.compile(r"(B5cxx11)?(E|_[0-9]|__[0-9]+_)?")


class Uneven(TypedDict):
    """The share of a region's time that a large team loses by waiting, and the clause to write."""

    lost: float
    clause: str


class AdviceItem(TypedDict):
    """A change to a target construct that would make its launches `gain` times as fast.

    `kind` is `missing-teams`, `repeated-copy` or `few-items`. `assumes` gives the size at which
    the gain was predicted, where the code does not fix it.
    """

    kind: str
    line: int | None
    gain: float
    change: str
    assumes: str | None


class BreakEven(TypedDict):
    """Up to that footprint, the GPU wins if so many launches share a copy of it. None is never."""

    max_footprint: int | None
    launches: float | None


class Residency(TypedDict):
    """A profile's answer for any reuse.

    `item_bytes` is None where it grows with the problem. Up to `small_footprint`, a launch is too
    small for unknown reuse to put the CPU in doubt.
    """

    item_bytes: float | None
    small_footprint: int
    steps: list[BreakEven]


@dataclass(frozen=True)
class Step:
    """Matches where no size exceeds its bound. The first step that matches wins."""

    bounds: Mapping[str, int]
    choice: Choice
    abstained: str | None = None

    def matches(self, sizes: Mapping[str, float]) -> bool:
        return all(sizes[size] <= bound for size, bound in self.bounds.items())

    @property
    def needs_an_empty_call(self) -> bool:
        """Whether it matches only calls with nothing to do."""
        return 0 in (self.bounds.get("iterations"), self.bounds.get("demand"))

    def to_json(self) -> RuleStep:
        bounds = {f"max_{size}": bound for size, bound in self.bounds.items()}
        doubt = {"abstained": self.abstained} if self.abstained else {}
        return {**bounds, "decision": self.choice, **doubt}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Step":
        bounds = {key[4:]: int(bound) for key, bound in fields.items() if key.startswith("max_")}
        return cls(bounds, fields["decision"], fields.get("abstained"))


def steps_from(choice: Choice | None, rule: Sequence[Mapping[str, Any]] | None) -> list[Step]:
    return [Step({}, choice)] if choice is not None else [*map(Step.from_json, rule or ())]


@dataclass(frozen=True)
class Decision:
    """Where a kernel should run.

    Attributes:
        function: the kernel, or the source function around the region.
        decision: a device name, a thread count or `ALL`. None where it depends on an unknown size.
        confidence: the chance that the decision is right; with unknown sizes, the mean over them.
        rule: None, or steps over the unknown sizes, of which the first that matches wins.
        abstained: None, or the reason not to trust the decision at any size.
        hash: a digest of the canonical kernel.
        extended_rule: the rule, where it reads `demand`; `rule` then only abstains.
        mode: how the file was compiled; None outside builds.
        needs: `force` where only a forced pin may change the region. Stored records may say `pin`.
        refusal: the cause of `needs`, even if a pin lifted it, or why nothing could be applied.
        force: whether a forced pin gave the decision.
        thread_data: whether any region of the file uses threadprivate or thread-local data.
        only_if: what must be true at the fork for a model's decision to hold.
        iterations: the trip count of the region's loop.
        advice: whether nothing can apply it but the programmer, as for a `pi_cl_team_fork`.
        dialect: `omp-target` for an OpenMP target construct.
        in_target: whether it is a region inside one, whose decision holds only on the host.
        way: how a region runs on fewer threads; None where it is refused.
        resize_refusal: why its team may not shrink, where it can still be replayed.
        linked: its callees in other files, which the program checks against what was linked.
        obstacles: every kind of thing that keeps it as written, such as `thread-data`.
        reasons: the kind of each reason in `abstained`, such as `refused` or `unsure`.
        priced: whether the program compares prices at each call. The steps are what they imply.
        timed: whether the program times the calls and chooses as it runs. `decision` is then `ALL`.
        keeps_team: whether a model's answer leaves the team as it is in every call.
        written_at: `FILE:LINE`, where a header or `#line` puts it outside `file`.
        guarded: the kinds of code that a call may reach only on its whole team, such as `pointer`.
        log_key: the number that stands for the region in PYDEVMAP_LOG; None unless `mode` is apply.
        schedule: how `apply` may share out a plain loop: evened out from its first call, in
            coarser chunks, or evened out once the clock shows that its threads wait.
        launches: the launches that were said to share each copy.
        residency: how long a kernel's data must stay on the GPU, at each size.
        stands_in_for: the GPU architecture that `model` was picked for, if it describes another.
        uneven: what a loop with unequal shares loses, where only the programmer can mend it.
        resident: whether the code shows that a construct's data are on the device, so it stays.
        resident_cause: what shows it.
        advice_items: what the programmer could change in a construct, the largest gain first.
    """

    id: str
    kind: str
    function: str
    file: str
    line: int | None
    model: str | None
    decision: Choice | None = None
    confidence: float | None = None
    rule: list[RuleStep] | None = None
    abstained: str | None = None
    applied: bool = False
    hash: str = ""
    extended_rule: list[RuleStep] | None = None
    mode: Mode | None = None
    needs: Trust | None = None
    refusal: Refusal | None = None
    force: bool = False
    thread_data: bool = False
    only_if: Expression | None = None
    demand: Demand | None = None
    iterations: Expression | None = None
    advice: bool = False
    dialect: str | None = None
    in_target: bool = False
    way: Way | None = None
    resize_refusal: Refusal | None = None
    linked: list[str] = field(default_factory=list)
    obstacles: list[str] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    priced: bool = False
    timed: bool = False
    keeps_team: bool = False
    written_at: str | None = None
    guarded: list[str] = field(default_factory=list)
    log_key: str | None = None
    schedule: Schedule | None = None
    uneven: Uneven | None = None
    stands_in_for: str | None = None
    resident: bool = False
    resident_cause: str | None = None
    advice_items: list[AdviceItem] = field(default_factory=list)
    launches: int | None = None
    residency: Residency | None = None

    @property
    def steps(self) -> list[Step]:
        """The best choices, trusted or not; empty where no model or pin gave any."""
        return steps_from(self.decision, self.extended_rule or self.rule)

    @property
    def is_refused(self) -> bool:
        """Whether `refusal` stands; a pin may have lifted it."""
        return bool(self.refusal and {"refused", "unknown-size"}.intersection(self.reasons))

    @property
    def goes_by_the_clock(self) -> bool:
        """Whether no rule says when it gets fewer threads: only its timings and the load do."""
        if self.model == "pinned" or self.abstained or self.dialect or self.keeps_team:
            return False
        return (self.timed or self.priced) and not self._has_a_step_that_acts

    @property
    def _has_a_step_that_acts(self) -> bool:
        as_written = KNOBS[self.kind].as_written
        if as_written == DEVICE and not self.dialect:  # A kernel's source names no device.
            as_written = None
        return any(
            step.choice != as_written and not (step.abstained or step.needs_an_empty_call)
            for step in self.steps
        )

    @property
    def status(self) -> Status:
        """What became of the kernel. Only `changed` code can run otherwise than it was written."""
        if "refused" in self.reasons:
            return "refused"
        if self.abstained or all(step.abstained for step in self.steps):
            return "undecided"
        if self.keeps_team or not (self._has_a_step_that_acts or self.goes_by_the_clock):
            return "unchanged"
        return "changed" if self.applied else "advised"

    @property
    def can_be_applied(self) -> bool:
        """Whether a build can make the code follow it. Other decisions only advise."""
        return bool(self.dialect) or KNOBS[self.kind].as_written == ALL

    @property
    def model_title(self) -> str | None:
        """The model's name, with a word on a profile of another GPU than the one compiled for."""
        if self.stands_in_for:
            return f"{self.model} (a stand-in for {self.stands_in_for})"
        return self.model

    @property
    def noun(self) -> str:
        """What users call the thing that it is about."""
        return "target construct" if self.dialect else KNOBS[self.kind].noun

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.written_at or self.file

    def formula_for(self, size: str) -> Expression | None:
        """How to compute a size from the values at the pragma, where the compile could tell."""
        return {"iterations": self.iterations, "demand": self.demand}.get(size)

    def with_steps(self, steps: Sequence[Step]) -> "Decision":
        """Return a copy whose `decision`, `rule` and `extended_rule` say what `steps` do."""
        if len(steps) == 1 and not (steps[0].bounds or steps[0].abstained):
            return replace(self, decision=steps[0].choice, rule=None, extended_rule=None)
        rule = [step.to_json() for step in steps] or None
        if all(step.bounds.keys() <= PLAIN_SIZES for step in steps):
            return replace(self, decision=None, rule=rule, extended_rule=None)
        # A reader that ignored the bound would take the first step for one that always matches.
        stand_in = Step({}, steps[-1].choice, "the rule is in extended_rule")
        return replace(self, decision=None, rule=[stand_in.to_json()], extended_rule=rule)

    def refused(self, refusal: Refusal) -> "Decision":
        """Return a copy that says why the region stays as it was written, unless it is forced."""
        stated = replace(self, needs="force", refusal=refusal, way=None, resize_refusal=None)
        if self.force or (self.model == "pinned" and self.decision == ALL):
            return stated
        place = f" ({refusal['file']}:{refusal['line']})" if refusal["line"] else ""
        reason = f"{refusal['cause']}{place}; {refusal['remedy']}"
        return replace(stated, abstained=reason, reasons=["refused"], applied=False)

    def for_resizing(self) -> "Decision":
        """Return the decision for a clause or a header, which can only make a team smaller."""
        return self.refused(self.resize_refusal) if self.resize_refusal else self

    def at(self, **sizes: int) -> tuple[Choice | None, str | None]:
        """Return the choice at `sizes`, and any reason not to trust it."""
        for step in self.steps:
            if step.matches(sizes):
                return step.choice, self.abstained or step.abstained
        return None, self.abstained

    def to_json(self) -> dict[str, Any]:
        return {**asdict(self), "status": self.status}

    @classmethod
    def from_json(cls, fields: object) -> "Decision":
        """Read what `to_json` or the plugin wrote. Raises ValueError for anything else."""
        if not isinstance(fields, dict) or fields.get("kind") not in (*KNOBS,):
            raise ValueError(f"a decision needs a `kind` of {' or '.join(KNOBS)}")
        knob = KNOBS[fields["kind"]]
        confidence = _optional(fields, "confidence", float, int)
        if isinstance(confidence, float) and not math.isfinite(confidence):
            raise ValueError("`confidence` is not a number")
        return cls(
            id=_required(fields, "id", str),
            kind=fields["kind"],
            function=_required(fields, "function", str),
            file=_required(fields, "file", str),
            line=_optional(fields, "line", int),
            model=_optional(fields, "model", str),
            decision=None if fields.get("decision") is None else _choice(fields, knob),
            confidence=confidence,
            rule=_rule(fields, "rule", knob),
            abstained=(why := _optional(fields, "abstained", str)) and _demangled(why),
            applied=_optional(fields, "applied", bool) or False,
            hash=_optional(fields, "hash", str) or "",
            extended_rule=_rule(fields, "extended_rule", knob),
            mode=_one_of(fields, "mode", get_args(Mode)),
            needs=_one_of(fields, "needs", get_args(Trust)),
            refusal=_refusal(_optional(fields, "refusal", dict)),
            force=_optional(fields, "force", bool) or False,
            thread_data=_optional(fields, "thread_data", bool) or False,
            only_if=_expression(_optional(fields, "only_if", dict)),
            demand=_demand(_optional(fields, "demand", dict)),
            iterations=_expression(_optional(fields, "iterations", dict)),
            advice=_optional(fields, "advice", bool) or False,
            dialect=_optional(fields, "dialect", str),
            in_target=_optional(fields, "in_target", bool) or False,
            way=_one_of(fields, "way", get_args(Way)),
            resize_refusal=_refusal(_optional(fields, "resize_refusal", dict)),
            linked=_list_of(fields, "linked", str),
            obstacles=sorted(_list_of(fields, "obstacles", str)),
            reasons=_reasons(fields),
            priced=_optional(fields, "priced", bool) or False,
            timed=_optional(fields, "timed", bool) or False,
            keeps_team=_optional(fields, "keeps_team", bool) or False,
            written_at=_optional(fields, "written_at", str),
            guarded=sorted(_list_of(fields, "guarded", str)),
            log_key=_optional(fields, "log_key", str),
            schedule=_one_of(fields, "schedule", get_args(Schedule)),
            launches=_amount(fields, "launches", int),
            residency=_residency(_optional(fields, "residency", dict)),
            stands_in_for=_optional(fields, "stands_in_for", str),
            uneven=_uneven(_optional(fields, "uneven", dict)),
            resident=_optional(fields, "resident", bool) or False,
            resident_cause=_optional(fields, "resident_cause", str),
            advice_items=[*map(_advice_item, _list_of(fields, "advice_items", dict))],
        )


def _required(fields: dict[str, Any], key: str, *types: type) -> Any:
    if type(fields.get(key)) not in types:
        raise ValueError(f"`{key}` is missing or of the wrong type")
    return fields[key]


def _optional(fields: dict[str, Any], key: str, *types: type) -> Any:
    return None if fields.get(key) is None else _required(fields, key, *types)


def _list_of(fields: dict[str, Any], key: str, *types: type) -> list[Any]:
    return [_required({key: item}, key, *types) for item in _optional(fields, key, list) or ()]


def _one_of(fields: dict[str, Any], key: str, words: Sequence[str]) -> Any:
    if fields.get(key) not in (None, *words):
        raise ValueError(f"`{key}` is none of {', '.join(words)}")
    return fields.get(key)


def _choice(fields: dict[str, Any], knob: Knob) -> Any:
    of_type = int if knob.counts else str
    return ALL if fields.get("decision") == ALL else _required(fields, "decision", of_type)


def _rule(fields: dict[str, Any], key: str, knob: Knob) -> list[RuleStep] | None:
    steps = _list_of(fields, key, dict)
    for step in steps:
        _choice(step, knob)
        _optional(step, "abstained", str)
        for bound in step.keys() - {"decision", "abstained"}:
            if bound not in _BOUNDS or _required(step, bound, int) < 0:
                raise ValueError(f"a step of `{key}` has a wrong {bound!r}")
    return steps or None


def _reasons(fields: dict[str, Any]) -> list[str]:
    """Stored records have none, but their other fields show whether a refusal stands."""
    if "reasons" in fields or not fields.get("abstained"):
        return _list_of(fields, "reasons", str)
    is_lifted = fields.get("force") or (fields.get("model"), fields.get("needs")) == (
        "pinned",
        "pin",
    )
    if is_lifted or not fields.get("refusal"):
        return ["unsure"]
    return ["refused" if fields.get("needs") else "unknown-size"]


def _demangled(cause: str) -> str:
    """A cause may give a C++ variable's symbol in brackets: `(_ZZ1fvE5level)` is `(level)`."""

    def last_name(match: re.Match[str]) -> str:
        symbol = match[0]
        for length in re.finditer(r"(?=([1-9][0-9]{0,2})[A-Za-z_])", symbol):
            start = length.end(1)
            end = start + int(length[1])
            if end <= len(symbol) and _AFTER_LAST_NAME.fullmatch(symbol, end):
                return symbol[start:end]
        return symbol

    return _SYMBOL.sub(last_name, cause)


def _uneven(fields: dict[str, Any] | None) -> Uneven | None:
    if fields is None:
        return None
    if not 0 <= (lost := _required(fields, "lost", float, int)) <= 1:
        raise ValueError("`lost` is not a share from 0 to 1")
    return Uneven(lost=lost, clause=_required(fields, "clause", str))


def _advice_item(fields: dict[str, Any]) -> AdviceItem:
    if not 1 <= (gain := _required(fields, "gain", float, int)) <= 1e9:
        raise ValueError("`gain` is not a factor of 1 or more")
    return AdviceItem(
        kind=_required(fields, "kind", str),
        line=_optional(fields, "line", int),
        gain=gain,
        change=_required(fields, "change", str),
        assumes=_optional(fields, "assumes", str),
    )


def _amount(fields: dict[str, Any], key: str, *types: type) -> Any:
    if (value := _optional(fields, key, *types)) is not None and not 0 <= value < 2**64:
        raise ValueError(f"`{key}` is not from 0 to 2^64")
    return value


def _residency(fields: dict[str, Any] | None) -> Residency | None:
    if fields is None:
        return None
    steps = [
        BreakEven(
            max_footprint=_amount(step, "max_footprint", int),
            launches=_amount(step, "launches", float, int),
        )
        for step in _list_of(fields, "steps", dict)
    ]
    if not steps or steps[-1]["max_footprint"] is not None:
        raise ValueError("`residency` needs a last step with no bound")
    return Residency(
        item_bytes=_amount(fields, "item_bytes", float, int),
        small_footprint=_amount(fields, "small_footprint", int) or 0,
        steps=steps,
    )


def _refusal(fields: dict[str, Any] | None) -> Refusal | None:
    if fields is None:
        return None
    return Refusal(
        cause=_demangled(_required(fields, "cause", str)),
        file=_optional(fields, "file", str),
        line=_optional(fields, "line", int),
        remedy=_optional(fields, "remedy", str) or "",
        callees=_list_of(fields, "callees", str),
    )


def _expression(fields: dict[str, Any] | None) -> Expression | None:
    if fields is None:
        return None
    bounds = _list_of(fields, "bounds", str, type(None))
    expression = Expression(formula=_required(fields, "formula", str), bounds=bounds)
    if "tree" in fields:
        _core.print_formula(fields["tree"], _core.Wording.C)  # It refuses all but arithmetic.
        expression["tree"] = fields["tree"]
    if "names" in fields:
        expression["names"] = _list_of(fields, "names", str, type(None))
    return expression


def _demand(fields: dict[str, Any] | None) -> Demand | None:
    if fields is None or (expression := _expression(fields)) is None:
        return None
    return Demand(
        **expression,
        exact=_optional(fields, "exact", bool) or False,
        follows_iterations=_optional(fields, "follows_iterations", bool) or False,
    )
