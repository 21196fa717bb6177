"""A decision's JSON: what it carries, and what it refuses."""

import json
from typing import Any

import pytest

from pydevmap.data.knobs import ALL
from pydevmap.decisions.decision import Decision, Step

pytestmark = pytest.mark.usefixtures("project")
REGION = Decision(id="a.c:f#0", kind="threads", function="f", file="a.c", line=3, model="cpu")


def test_a_rule_over_demand_is_hidden_from_readers_that_know_only_rule() -> None:
    steps = [Step({"demand": 5000}, 1), Step({}, ALL)]
    decision = REGION.with_steps(steps)
    assert decision.extended_rule == [{"max_demand": 5000, "decision": 1}, {"decision": "all"}]
    assert decision.rule and [set(step) for step in decision.rule] == [{"decision", "abstained"}]
    assert decision.steps == steps
    assert (decision.at(demand=5000), decision.at(demand=5001)) == ((1, None), ("all", None))


def test_other_steps_become_a_plain_decision_or_rule() -> None:
    plain = REGION.with_steps([Step({}, ALL)])
    assert (plain.decision, plain.rule, plain.extended_rule) == ("all", None, None)
    rule = plain.with_steps([Step({"iterations": 9}, 1), Step({}, 2, "noisy")])
    assert (rule.decision, rule.extended_rule) == (None, None)
    assert rule.rule == [
        {"max_iterations": 9, "decision": 1},
        {"decision": 2, "abstained": "noisy"},
    ]


def test_every_field_survives_json() -> None:
    fields = REGION.with_steps([Step({"demand": 9}, 1), Step({}, ALL)]).to_json() | {
        "mode": "apply",
        "needs": "pin",
        "refusal": {"cause": "c", "file": "a.h", "line": 7, "remedy": "r", "callees": ["g"]},
        "force": True,
        "iterations": {"formula": "b0", "bounds": ["n"]},
        "thread_data": True,
        "only_if": {"formula": "b0 == 0", "bounds": [None]},
        "demand": {"formula": "3 * b0", "bounds": ["n"], "exact": True, "follows_iterations": True},
    }
    assert Decision.from_json(json.loads(json.dumps(fields))).to_json() == fields


@pytest.mark.parametrize(
    "wrong",
    [
        {"decision": "most"},
        {"mode": "fast"},
        {"needs": []},
        {"refusal": {"cause": 1}},
        {"refusal": {"cause": "c", "callees": [1]}},
        {"only_if": {"bounds": []}},
        {"demand": {"formula": "b0", "bounds": [3]}},
        {"extended_rule": [{"max_weight": 1, "decision": 1}]},
    ],
)
def test_wrong_fields_are_refused(wrong: dict[str, Any]) -> None:
    with pytest.raises(ValueError, match="`"):
        Decision.from_json(REGION.to_json() | wrong)


def test_nested_divisions_do_not_double_the_text_of_a_formula(region) -> None:
    bound = "a / (" * 40 + "n" + ")" * 40
    loops = f"for (unsigned i = 0; i < n; i++) for (unsigned j = 0; j < {bound}; j++) x[i] += j;"
    kernel = region(
        f'void f(int *x, unsigned n, unsigned a) {{ _Pragma("omp parallel for") {loops} }}'
    )
    assert len(kernel.demand["formula"]) < 20_000
