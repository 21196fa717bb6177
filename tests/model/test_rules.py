"""A rule is short, and trusts only what the model gives when it is told the sizes."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from pydevmap import load_model
from pydevmap.methods.baselines import Constant
from pydevmap.methods.forest import Forest
from pydevmap.methods.guard import Guard
from pydevmap.methods.registry import make_method

# Sizes that the rule's own grid lacks, and the powers of two.
SIZES = np.unique(np.r_[np.geomspace(300, 2**34, 260), 2.0 ** np.arange(8, 35)].round())
WGSIZES = [1, 8, 16, 32, 48, 64, 128, 192, 256, 512, 1024]
INPUTS = ["transfer", "ceil(log2(1 + wgsize))", "comp", "transfer / (comp + mem)"]
NOT_MONOTONE = ["max(log2(transfer) - 20, 20 - log2(transfer))", "transfer / wgsize", "comp"]


def agreement(fitted, model, table, kernel, known):
    """The share of the unknown sizes at which choice and trust are the Python estimator's."""
    axes = {"transfer": SIZES, "wgsize": WGSIZES, "iterations": SIZES}
    points = np.meshgrid(*([known[name]] if name in known else axes[name] for name in table.sizes))
    sizes = {name: axis.ravel() * 1.0 for name, axis in zip(table.sizes, points, strict=True)}
    decisions = fitted.decide(replace(table, kernels=[kernel] * points[0].size, sizes=sizes))
    decision = model.decide(kernel, **known)
    assert (decision.decision is None) != (decision.rule is None)
    if decision.rule:
        assert decision.rule[-1].keys() <= {"decision", "abstained"}
        assert not any(f"max_{name}" in step for step in decision.rule for name in known)
    if "wgsize" in known:
        assert len(decision.steps) <= 5
    same = contrary = 0
    for row, (choice, _, reason) in enumerate(decisions):
        ruled, doubt = decision.at(**{name: values[row] for name, values in sizes.items()})
        if decision.rule is None and "range" in (reason or ""):
            reason = doubt  # A plain decision has no step in which to give the range.
        same += ruled == table.choices[choice] and (doubt is None) == (reason is None)
        contrary += ruled != table.choices[choice] and doubt is None
    assert contrary <= 0.01 * len(decisions)
    return same / len(decisions)


@pytest.mark.parametrize("method", ["forest", "extra", "not monotone", "cnn", "siamese"])
def test_device_rules(method, make_table, trees, saved):
    table = make_table(noise=0.3)
    estimator = {
        "forest": trees(RandomForestClassifier(20), INPUTS),
        "extra": trees(ExtraTreesClassifier(20, min_samples_leaf=2), INPUTS),
        "not monotone": trees(RandomForestClassifier(20, max_depth=4), NOT_MONOTONE),
    }.get(method) or make_method(method, table).set_params(epochs=15)
    fitted = Guard(estimator, folds=2).fit(table)
    model = saved(fitted)
    for kernel in make_table(kernels=4, rows=1, seed=1).kernels:
        assert agreement(fitted, model, table, kernel, {"transfer": 2**20}) >= 0.99
        for known in ({}, {"wgsize": 100}):
            assert agreement(fitted, model, table, kernel, known) >= 0.8


def test_thread_rules(make_table, trees, saved):
    table = make_table((1, 2, 4, 8))
    fitted = Guard(trees(RandomForestClassifier(20), ["iterations * comp"]), folds=2).fit(table)
    model, kernel = saved(fitted), table.kernels[0]
    assert agreement(fitted, model, table, kernel, {}) >= 0.99
    assert {step["decision"] for step in model.decide(kernel).rule} == {1, 2, 4, 8}
    assert model.decide(replace(kernel, sizes={"iterations": 2**11})).decision == 1


def test_devmap_rules(devmap, trees, saved):
    fitted = Guard(trees(RandomForestClassifier(30), INPUTS), folds=2).fit(devmap)
    model = saved(fitted)
    assert min(agreement(fitted, model, devmap, k, {}) for k in devmap.kernels[::40]) >= 0.7


@pytest.fixture(scope="module")
def corner(make_table, saved):
    """cpu where transfer <= 65536, wgsize <= 50 and comp <= 99; otherwise gpu."""
    table = make_table(kernels=2, rows=1)
    nodes, thresholds = np.int16([0, 1, 2, -1, -1, -1, -1]), np.float32([65536.5, 50.5, 99])
    forest = Forest(nodes, thresholds, np.array([[1.0, 0], [0, 1], [0, 1], [0, 1]]))
    fitted = Constant().fit(table)
    fitted.export = lambda: forest.export(["transfer", "wgsize", "comp"], "identity")
    return saved(fitted), *table.kernels


def test_a_simple_model_gets_its_exact_and_shortest_rule(corner):
    model, light, _ = corner
    otherwise = {"decision": "gpu"}
    both = {"max_transfer": 65536, "max_wgsize": 50, "decision": "cpu"}
    assert model.decide(light).rule == [both, otherwise]
    assert model.decide(light, transfer=9).rule == [
        {"max_wgsize": 50, "decision": "cpu"},
        otherwise,
    ]


def test_no_rule_where_the_unknown_size_does_not_matter(corner):
    model, light, heavy = corner
    for decision in (model.decide(heavy), model.decide(light, wgsize=51)):
        assert (decision.decision, decision.rule, decision.confidence) == ("gpu", None, 1)


def test_a_doubt_covers_the_whole_rule(corner):
    model, light, _ = corner
    decision = model.decide(replace(light, doubts=["too large"]))
    assert (decision.abstained, decision.rule) == ("too large", model.decide(light).rule)


def test_steps_abstain_near_the_boundary_and_out_of_range(make_table, saved):
    table = make_table(noise=0.3)
    model = saved(Guard(make_method("size-mlp", table), folds=2).fit(table))
    rule = model.decide(table.kernels[0], wgsize=64).rule
    outside, unsure = "transfer is outside the trained range", "low confidence"
    assert [step.get("abstained") for step in rule] == [outside, None, unsure, None, outside]
    assert (rule[1]["decision"], rule[3]["decision"]) == ("cpu", "gpu")


@pytest.mark.parametrize("name", ["amd-tahiti", "nvidia-gtx970", "nvidia-a100"])
def test_shipped_rules_are_short(name, devmap):
    model = load_model(name)
    steps = [len(model.decide(kernel, wgsize=128).steps) for kernel in devmap.kernels[::5]]
    assert max(steps) <= 5 and np.median(steps) <= 3
