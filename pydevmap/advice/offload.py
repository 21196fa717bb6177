"""Whether to offload a host loop: what stands in the way, the gain, and the change to make."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from pydevmap.advice.directive import OFFLOADED, UNKNOWN_LENGTH, UNKNOWN_MAPS, Directive, Directives
from pydevmap.advice.gain import Gain, PricedLoop, has_unknown_stride, iterations_for
from pydevmap.data.kernel import Kernel
from pydevmap.decisions.model import Model
from pydevmap.decisions.rules import cause_of
from pydevmap.decisions.run_log import Usage

Verdict = Literal["offload", "offload-resident", "stay", "cannot", "unknown"]
SizeSource = Literal["given", "code", "log", "assumed"]

# A smaller gain is within the error of a profile.
_LEAST_GAIN = 1.2
_ASSUMED_TRANSFER = 64 << 20
_SWEPT_TRANSFERS = [16**power for power in range(4, 8)] + [4 << 30]
_HOST_ONLY_WORDS = ("ordered", "critical", "sections", "copyin")
_HOST_CALLS = ("printf", "puts", "malloc", "calloc", "free")


@dataclass(frozen=True)
class OffloadAdvice:
    """The advice for one region.

    Attributes:
        reason: why the verdict is `cannot` or `unknown`.
        gain: of the change, as a factor; for `stay`, the most that offloading could give.
        size_from: what gave the size at which `at` holds.
        across_sizes: other sizes, where that one is assumed.
        saved_seconds: over all the calls of a log.
    """

    id: str
    file: str
    line: int | None
    verdict: Verdict
    reason: str | None = None
    gain: float | None = None
    change: str | None = None
    pragma: str | None = None
    data_pragma: str | None = None
    size_from: SizeSource | None = None
    at: Gain | None = None
    across_sizes: list[Gain] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    measured: Usage | None = None
    saved_seconds: float | None = None

    def to_json(self) -> dict[str, Any]:
        usage = self.measured
        measured = usage and {"seconds": usage.seconds, "calls": usage.calls}
        return asdict(self) | {"measured": measured}


def place_of(file: str, line: int | None, written_at: str | None) -> tuple[str, int | None]:
    """A region in a header is known by the header's base name."""
    name, _, number = (written_at or "").rpartition(":")
    return (name, int(number)) if name and number.isdecimal() else (file, line)


def _obstacle(region: Kernel, directive: Directive | None) -> str | None:
    """What a GPU cannot run, or not as the region is written."""
    details = region.facts.get("region", {}).get("details", {})
    refusal = region.refusal or region.resize_refusal
    if callees := details.get("linked"):
        return f"it calls {', '.join(callees)}, which this file does not compile for a GPU"
    if refusal and (details.get("obstacles") or details.get("guarded")):
        return cause_of(refusal, short=True)
    if region.doubts:
        return region.doubts[0]
    for word in _HOST_ONLY_WORDS:
        if directive and word in directive.words:
            return f"it uses `{word}`, which does not reach across a GPU's teams"
    if region.features.get("op_lock"):
        return "it takes a lock, which does not reach across a GPU's teams"
    if region.features.get("op_work_item"):
        return "it asks for its thread's number, which a GPU repeats in every team"
    for name in _HOST_CALLS:
        if f"@{name}" in region.tokens:
            return f"it calls {name}, which a GPU serves one thread at a time"
    if region.features.get("op_call"):
        return "it calls a library function that a GPU may not have"
    return None


def _has_guessed_bounds(region: Kernel) -> bool:
    """Whether the trip count leaves the work open."""
    if not (region.demand and region.demand["exact"]):
        return True
    return bool(region.demand["bounds"]) and not region.demand["follows_iterations"]


def _caveats(region: Kernel, directive: Directive | None, size_from: SizeSource) -> list[str]:
    caveats = []
    if region.features["loops_on_data"]:
        caveats.append("data decide an inner loop's length, which is taken to be 32")
    elif _has_guessed_bounds(region) and size_from != "log":
        caveats.append("inner bounds are not known, and are taken to be like the outer one")
    if has_unknown_stride(region):
        caveats.append("a stride is set at run time, and is taken to be 1")
    if "@function" in region.tokens:
        caveats.append("its error path calls the host's library, and must move out of the loop")
    if directive and directive.uses_pointers:
        caveats.append("it reaches data through a pointer or a reference: map those too")
    if directive and directive.loops:
        caveats.append("the region is priced as one launch, but each run of a loop would be one")
    return caveats


def _with_change(advice: OffloadAdvice, directive: Directive | None) -> OffloadAdvice:
    if directive is None:
        is_fortran = advice.file.rpartition(".")[2].lower().startswith("f")
        mark, loop = ("!$", "do") if is_fortran else ("#pragma ", "for")
        pragma, maps = f"{mark}{OFFLOADED} {loop}", ""
        steps = [f"write `{pragma}`, with the loop's reduction and private clauses"]
        steps.append("map `tofrom` each shared or lastprivate scalar that it sets")
    else:
        mark, pragma, maps = "#pragma ", directive.offloaded.rstrip(), directive.data_clauses
        steps = [f"write `{pragma}`"]
        if directive.loops:
            steps[0] = f"drop `omp parallel`, and in place of each `omp for` {steps[0]}"
        if directive.loops > 1:
            steps[0] += ", with that loop's own clauses"
    if not maps:
        steps.append("map any arrays that it uses")
    elif UNKNOWN_LENGTH in maps:
        steps.append(f"put each array's length for {UNKNOWN_LENGTH}")
    if directive and directive.unmapped:
        rest = ", and ".join(directive.unmapped)
        steps.append(f"fill in `{UNKNOWN_MAPS}` with {rest}, or drop it if that is all mapped")
    data = f"{mark}omp target data {maps or UNKNOWN_MAPS}"
    if advice.verdict == "offload-resident":
        steps.append(
            f"put `{data}` round the code that repeats it, and offload all else there that uses "
            "those arrays"
        )
    change = "leave it on the host" if advice.verdict == "stay" else "; ".join(steps)
    return replace(advice, change=change, pragma=pragma, data_pragma=data)


def _judged(advice: OffloadAdvice, at: Gain, launches: int | None) -> OffloadAdvice:
    """`launches` is the most calls that can share a copy, where that is known."""
    seconds = at.resident_seconds if launches is None else at.seconds_shared_by(launches)
    verdict: Verdict = "offload-resident" if at.host_seconds >= _LEAST_GAIN * seconds else "stay"
    if at.gain_with_copies >= _LEAST_GAIN:
        verdict, seconds = "offload", at.with_copies_seconds
    saved = None
    if advice.measured:
        saved = 0 if verdict == "stay" else advice.measured.calls * (at.host_seconds - seconds)
    if verdict != "stay" and at.profile_host_seconds < seconds:
        faster = "the profile's own host would be faster still"
        advice = replace(advice, caveats=[*advice.caveats, faster])
    gain = at.host_seconds / seconds
    return replace(advice, verdict=verdict, at=at, gain=gain, saved_seconds=saved)


def _at_logged_size(loop: PricedLoop, region: Kernel, usage: Usage) -> tuple[SizeSource, Gain]:
    """The size at which the profile's cores would be busy for as long as the log's were."""
    seconds = usage.seconds_per_call
    busy = seconds * max(usage.mean_threads, 1)
    if not (fixed := region.sizes.get("iterations")):
        return "log", loop.gain(iterations_for(busy, loop.core_seconds), measured=seconds)
    if _has_guessed_bounds(region):
        return "log", loop.gain(fixed, None, seconds, busy / loop.core_seconds(fixed))
    return "code", loop.gain(fixed, measured=seconds)


def _lacks_items(loop: PricedLoop, at: Gain) -> bool:
    """Whether a loop loses though it is long enough to pay for a launch."""
    launch = loop.gain(1, work_factor=0).resident_seconds
    return at.gain_resident < _LEAST_GAIN and at.host_seconds >= _LEAST_GAIN * launch


def advise(
    profile: Model,
    region: Kernel,
    directives: Directives,
    sizes: Mapping[str, int],
    measured: Usage | None = None,
) -> OffloadAdvice:
    """`sizes` may give `iterations`, `transfer` and `launches`. A log's calls replace them."""
    file, line = place_of(region.file, region.line, region.facts.get("written_at"))
    directive = directives.at(file, line)
    file = directive.file if directive else file
    advice = OffloadAdvice(region.id, file, line, "unknown", measured=measured)
    if not region.features:
        return replace(advice, reason="; ".join(region.doubts) or "it could not be read")
    if obstacle := _obstacle(region, directive):
        return replace(advice, verdict="cannot", reason=obstacle)
    if directive and directive.indirect:
        reason = (
            f"`{directive.indirect[0]}` seems to hold pointers, so its data cannot be sized or "
            "mapped simply; keep them in one flat array"
        )
        return replace(advice, reason=reason)

    loop = PricedLoop(profile, region, directive)
    transfer, launches = sizes.get("transfer"), sizes.get("launches")
    size_from: SizeSource
    if measured:
        (size_from, at), launches = _at_logged_size(loop, region, measured), measured.calls
    elif "iterations" in sizes:
        size_from, at = "given", loop.gain(sizes["iterations"], transfer)
    elif "iterations" in region.sizes:
        size_from, at = "code", loop.gain(region.sizes["iterations"], transfer)
    elif transfer:
        size_from, at = "given", loop.gain(iterations_for(transfer, loop.transfer), transfer)
    else:
        size_from, at = "assumed", loop.gain(iterations_for(_ASSUMED_TRANSFER, loop.transfer))
        counts = {iterations_for(each, loop.transfer) for each in _SWEPT_TRANSFERS}
        advice = replace(advice, across_sizes=[*map(loop.gain, sorted(counts))])
    advice = replace(advice, size_from=size_from, caveats=_caveats(region, directive, size_from))
    if directive and directive.is_nest and directive.collapsed == 1 and _lacks_items(loop, at):
        reason = (
            f"with only its outer loop shared it would be at best {at.gain_resident:.2g}x as fast; "
            "if the inner loop's iterations are independent, add `collapse(2)` and ask again"
        )
        return OffloadAdvice(region.id, file, line, "unknown", reason, measured=measured)
    return _with_change(_judged(advice, at, launches), directive)
