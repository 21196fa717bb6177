"""Print what offloading would gain, as `explain` and `report` do."""

from collections.abc import Sequence

from pydevmap.advice.gain import Gain
from pydevmap.advice.offload import OffloadAdvice
from pydevmap.cli.decision_list import print_columns
from pydevmap.cli.output import print_table
from pydevmap.decisions.prediction import LIMITS, duration

_SIZE_SOURCES = {
    "given": "as given",
    "code": "from the code",
    "log": "estimated from its time a call",
    "assumed": "assumed, since its size is not known: pass --iterations",
}


def _factor(gain: float) -> str:
    return f"{gain:,.0f}x" if gain >= 10 else f"{gain:.2g}x"


def _pays_from(gain: Gain) -> str:
    launches = gain.pays_from_launches
    return "never" if launches is None else f"{launches:,} launch{'es' * (launches != 1)}"


def _headline(advice: OffloadAdvice) -> str:
    gain = _factor(advice.gain or 0)
    return {
        "offload": f"{gain} as fast, even with copies",
        "offload-resident": f"{gain} as fast, if its data stay on the GPU",
        "stay": f"not worth it: at best {gain} as fast",
        "cannot": f"cannot be offloaded as written: {advice.reason}",
        "unknown": f"not known: {advice.reason}",
    }[advice.verdict]


def advice_rows(advice: OffloadAdvice) -> list[tuple[str, str]]:
    """Headings and their text."""
    rows = [("offloading", _headline(advice))]
    if (at := advice.at) and advice.size_from:
        size = f"{at.iterations:,} iterations, {_SIZE_SOURCES[advice.size_from]}"
        host = f"{duration(at.profile_host_seconds)} on the profile's host"
        if usage := advice.measured:
            host = f"{duration(at.host_seconds)} at {usage.mean_threads:.1f} threads; {host}"
        copied = f"{duration(at.with_copies_seconds)}, {_factor(at.gain_with_copies)}"
        resident = f"{duration(at.resident_seconds)}, {_factor(at.gain_resident)}"
        pays = f"pays from {_pays_from(at)}" if at.pays_from_launches else "never pays"
        rows += [
            ("size", size),
            ("a call", host),
            ("with copies", f"{copied}, for {at.transfer:,} bytes"),
            ("resident", f"{resident}, limited by {LIMITS[at.limit]}; {pays}"),
        ]
    rows += [("change", advice.change or ""), ("but", "\n".join(advice.caveats))]
    return [(name, text) for name, text in rows if text]


def print_across_sizes(advice: OffloadAdvice) -> None:
    rows = [
        [
            *(f"{at.iterations:,}", f"{at.transfer:,}", duration(at.host_seconds)),
            *(_factor(at.gain_with_copies), _factor(at.gain_resident), _pays_from(at)),
        ]
        for at in advice.across_sizes
    ]
    if rows:
        headings = ["iterations", "transfer", "host", "with copies", "resident", "pays from"]
        print_table(headings, rows, "\nThe gain from offloading, across sizes")


def print_ranking(listed: Sequence[OffloadAdvice], profile: str) -> None:
    total = sum(each.measured.seconds for each in listed if each.measured)
    lines = [f"Offloading to {profile}, as predicted for {duration(total)} of region time:"]
    for verdict, how in {
        "offload": "with copies",
        "offload-resident": "with resident data",
    }.items():
        saved = [each.saved_seconds or 0 for each in listed if each.verdict == verdict]
        lines.append(f"  {len(saved)} of {len(listed)} pay {how}, and save {duration(sum(saved))}")
    print_columns([[lines]])
    for each in listed:
        rows = [("where", f"{each.file}:{each.line}" if each.line else each.file)]
        if usage := each.measured:
            calls = f"{usage.calls:,} call{'s' * (usage.calls != 1)}"
            saves = f"; would save {duration(each.saved_seconds)}" if each.saved_seconds else ""
            rows.append(("measured", f"{duration(usage.seconds)} in {calls}{saves}"))
        print()
        print_columns([[[each.id]]])
        print_columns([[[name], text.split("\n")] for name, text in rows + advice_rows(each)])
