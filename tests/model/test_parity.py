"""The C++ evaluation of a saved model equals the Python estimator, row by row."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn import ensemble

from pydevmap.methods.forest import Forest
from pydevmap.methods.formula import evaluate
from pydevmap.methods.guard import Guard
from pydevmap.methods.registry import make_method

NETWORKS = ["cnn-a", "cnn-b", "cnn-c", "cnn", "siamese-a", "siamese", "size-mlp", "size-mlp-raw"]
METHODS = [*NETWORKS, "size-tree", "size-tree-raw", "grewe", "constant"]
ENSEMBLES = [
    (ensemble.RandomForestClassifier(12), "identity"),
    (ensemble.ExtraTreesClassifier(12), "identity"),
    (ensemble.GradientBoostingClassifier(n_estimators=10), "softmax"),
    (ensemble.HistGradientBoostingClassifier(max_iter=10), "softmax"),
    (ensemble.ExtraTreesRegressor(12, min_samples_leaf=2), "softmax"),
]
DEVICE_INPUTS = ["transfer", "ceil(log2(1 + wgsize))", "comp", "transfer / (comp + mem)"]


def quick(name, table, **params):
    estimator = make_method(name, table)
    return estimator.set_params(epochs=2, **params) if name in NETWORKS else estimator


def assert_same(fitted, model, table):
    expected = zip(fitted.decide(table), fitted.predict_proba(table), strict=True)
    for row, ((choice, confidence, reason), probabilities) in enumerate(expected):
        kernel, sizes = table.kernels[row], {k: v[row] for k, v in table.sizes.items()}
        decision = model.decide(kernel, **sizes)
        assert (decision.rule, decision.abstained) == (None, reason)
        if kernel.features:
            assert decision.decision == table.choices[choice]
            assert abs(decision.confidence - confidence) < 1e-3
        else:  # A build asks no model about a kernel that it could not read.
            assert (decision.decision, decision.confidence) == (None, None)
        native = list(model.probabilities(kernel, **sizes).values())
        assert np.abs(native - probabilities).max() < 1e-4


@pytest.fixture(params=["made-up", "devmap"])
def training_and_test(request, make_table):
    if request.param == "made-up":
        return make_table(("cpu", "fpga", "gpu")), make_table(("cpu", "fpga", "gpu"), seed=1)
    table = request.getfixturevalue("devmap")
    assert len(table) == 680
    return table.take(table.source_ids % 3 > 0), table


@pytest.mark.parametrize("name", METHODS)
def test_methods(name, training_and_test, saved):
    training, test = training_and_test
    fitted = quick(name, training).fit(training)
    assert_same(fitted, saved(fitted), test)


@pytest.mark.parametrize(("model", "link"), ENSEMBLES, ids=lambda x: type(x).__name__)
def test_guarded_ensembles(model, link, training_and_test, trees, saved):
    training, test = training_and_test
    fitted = Guard(trees(model, DEVICE_INPUTS, link), folds=2, size_margin=1).fit(training)
    assert_same(fitted, saved(fitted), test)


def test_the_default_device_method(devmap, saved):
    method = make_method(None, devmap).set_params(folds=2, estimator__trees=8)
    fitted = method.fit(devmap.take(devmap.source_ids % 3 > 0))
    assert_same(fitted, saved(fitted), devmap)


@pytest.mark.parametrize("name", ["cnn", "siamese", "size-tree"])
def test_thread_counts(name, make_table, saved):
    table = make_table((1, 2, 4, 8, 16))
    fitted = Guard(quick(name, table), folds=2).fit(table)
    assert_same(fitted, saved(fitted), make_table(table.choices, seed=1))


@pytest.mark.parametrize("name", ["cnn", "siamese"])
def test_code_only_with_unseen_and_overlong_streams(name, make_table, saved):
    table = make_table(kernels=4, rows=1)
    fitted = quick(name, table, use_sizes=False).fit(table)
    streams = [[], ["new", "load"], ["br"] * 2045 + ["sqrt"], ["br"] * 2048 + ["sqrt", "fdiv"]]
    kernels = [replace(k, tokens=tokens) for k, tokens in zip(table.kernels, streams, strict=True)]
    assert_same(fitted, saved(fitted), replace(table, kernels=kernels))


@pytest.mark.parametrize(("model", "link"), ENSEMBLES[:4], ids=lambda x: type(x).__name__)
def test_a_choice_that_is_never_best(model, link, make_table, trees, saved):
    table = make_table(("cpu", "fpga", "gpu"))
    table.costs[:, 1] = 1e9
    fitted = trees(model, DEVICE_INPUTS, link).fit(table)
    assert_same(fitted, saved(fitted), table)


def test_a_kernel_too_large_to_read(make_table, trees, saved):
    table = make_table()
    table.kernels[0] = replace(table.kernels[0], tokens=[], features={}, doubts=["too large"])
    fitted = Guard(trees(ensemble.RandomForestClassifier(3), DEVICE_INPUTS)).fit(table)
    assert fitted.unseen_ == ["op_image"]
    assert_same(fitted, saved(fitted), table)


def test_offsets_add_formulas_to_scores(make_table, saved):
    table = make_table((1, 2))
    formulas = ["log2(iterations) / 4", "log2(comp)"]
    fitted = make_method("constant", table).fit(table)
    fitted.export = lambda: Forest.constant([0, 1]).export(formulas, "softmax", offsets=[1, 0])
    model = saved(fitted)
    for row, (size_term, code_term) in enumerate(evaluate(formulas, table)):
        kernel, iterations = table.kernels[row], table.sizes["iterations"][row]
        expected = 1 / (1 + np.exp(code_term - size_term - 1))
        assert model.probabilities(kernel, iterations=iterations)[2] == pytest.approx(
            expected, 1e-5
        )
        assert model.decide(kernel).at(iterations=iterations)[0] == (2 if expected > 0.5 else 1)
