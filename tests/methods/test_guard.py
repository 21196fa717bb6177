from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from pydevmap.methods.baselines import Constant
from pydevmap.methods.guard import Guard

INPUTS = ["transfer * comp", "wgsize"]


def judged(fitted, table):
    choices, confidences, reasons = zip(*fitted.decide(table), strict=True)
    trusted = np.array([reason is None for reason in reasons])
    return np.array(choices) == table.labels, np.array(confidences), trusted


def test_an_overconfident_tree_is_calibrated(make_table, trees):
    training, test = (make_table(kernels=200, noise=1.5, seed=seed) for seed in (0, 1))
    tree = trees(DecisionTreeClassifier(), INPUTS)
    right, confidence, _ = judged(tree.fit(training), test)
    assert confidence.mean() - right.mean() > 0.25
    right, confidence, _ = judged(Guard(tree).fit(training), test)
    assert abs(confidence.mean() - right.mean()) < 0.04


def test_trusted_answers_are_right_more_often(make_table, trees):
    training, test = (make_table(kernels=100, noise=1, seed=seed) for seed in (0, 1))
    forest = trees(RandomForestClassifier(15, min_samples_leaf=5), INPUTS)
    right, _, trusted = judged(Guard(forest, coverage=0.5, sure=1).fit(training), test)
    assert 0.35 < trusted.mean() < 0.65
    assert right[trusted].mean() > right[~trusted].mean() + 0.15


def test_what_is_only_memorised_per_program_earns_no_trust(make_table, trees):
    table = make_table(kernels=600, rows=2)
    programs = table.programs.astype(int)
    table.costs[:] = np.random.default_rng(0).uniform(1, 2, (300, 2))[programs]
    table.sizes["transfer"][:] = 1000 + programs
    guard = Guard(trees(DecisionTreeClassifier(), ["transfer"]), least_confidence=0.7).fit(table)
    right, _, trusted = judged(guard, table)
    assert right.all()
    assert not trusted.any()


def test_a_thread_count_that_wastes_little_is_right(make_table):
    table = make_table((1, 2, 4, 8), kernels=100)
    table.costs[:] = np.random.default_rng(0).uniform(1, 1.04, table.costs.shape)
    assert judged(Guard(Constant()).fit(table), table)[1].min() > 0.9
    assert judged(Guard(Constant(), tolerance=0).fit(table), table)[1].max() < 0.4


@pytest.mark.parametrize(
    ("kernel_changes", "feature_changes", "transfer", "reason"),
    [
        ({}, {}, 2**27, None),
        ({"doubts": ["calls f, which has no body"]}, {}, 2**27, "calls f, which has no body"),
        ({}, {"op_image": 1.0}, 2**27, "no training kernel has op_image"),
        ({}, {"op_load": 1e9}, 2**27, "the code is unlike any training kernel"),
        ({}, {}, 2**40, "transfer is outside the trained range"),
        ({}, {}, 1, "transfer is outside the trained range"),
    ],
)
def test_reasons(kernel_changes, feature_changes, transfer, reason, make_table, trees, saved):
    table = make_table()
    fitted = Guard(trees(DecisionTreeClassifier(max_depth=2), INPUTS)).fit(table)
    kernel = table.kernels[-1]
    kernel = replace(kernel, features=kernel.features | feature_changes, **kernel_changes)
    sizes = {"transfer": np.array([float(transfer)]), "wgsize": np.array([64.0])}
    assert (
        fitted.decide(replace(table.take([0]), kernels=[kernel], sizes=sizes))[0].reason == reason
    )
    decision = saved(fitted).decide(kernel, transfer=transfer, wgsize=64)
    assert decision.abstained == reason
    assert decision.decision == ("cpu" if transfer == 1 else "gpu")


def test_the_guard_does_not_grow_with_the_rows(make_table):
    def stored(table):
        spec, tensors = Guard(Constant()).fit(table).export_guard()
        return len(spec["features"]), {name: tensor.shape for name, tensor in tensors.items()}

    assert stored(make_table(kernels=6)) == stored(make_table(kernels=60))
