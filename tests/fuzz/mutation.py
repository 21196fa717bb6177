"""Settings for the Python fuzzers, and strategies that damage a valid sample."""

import copy
import os

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

# scripts/fuzz sets this, to run that many times more cases, and new ones each time.
_SCALE = int(os.environ.get("PYDEVMAP_FUZZ_SCALE", 0))

ODD_VALUES = [
    *(None, True, False, 0, 1, -1, 2, 4.0, 0.5, 1e-320, 1e308, 2**63, 10**400),
    *(float("inf"), float("nan"), "", " ", "4", "x", "all", " GPU ", "é", "a\0b", "\ud800", "a\nb"),
    *([], {}, [1], ["x"], [None], [[]], [{}], {"a": 1}),
]


def cases(number):
    return settings(
        max_examples=number * (_SCALE or 1),
        derandomize=not _SCALE,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


def _places(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])


@st.composite
def mutated(draw, sample, values=ODD_VALUES):
    """The document `sample`, with some parts replaced, dropped, renamed or copied."""
    document = copy.deepcopy(sample)
    for _ in range(draw(st.integers(1, 3))):
        if not (places := list(_places(document))):
            break
        (parent, key), (other, other_key) = (
            places[draw(st.integers(0, len(places) - 1))] for _ in range(2)
        )
        change = draw(st.sampled_from(["replace", "replace", "drop", "rename", "copy"]))
        if change == "replace":
            parent[key] = copy.deepcopy(draw(st.sampled_from(values)))
        elif change == "drop":
            del parent[key]
        elif change == "rename" and isinstance(key, str):
            parent[f" {key.upper()}"] = parent[key]
            parent[key] = None
            if draw(st.booleans()):
                del parent[key]
        else:
            both_named = isinstance(key, str) and isinstance(other_key, str)
            parent[other_key if both_named else key] = copy.deepcopy(other[other_key])
    return document


@st.composite
def damaged(draw, content):
    """The bytes `content`, cut short or with a few of them changed."""
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(content)))
        rest = content[at + draw(st.sampled_from([0, 1, 1, 8, len(content)])) :]
        content = content[:at] + draw(st.binary(max_size=2)) + rest
    return content


def texts_of(*pieces, most=12):
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)
