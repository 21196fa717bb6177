from dataclasses import replace

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, PowerTransformer, StandardScaler

from pydevmap.errors import PydevmapError
from pydevmap.methods.baselines import Constant
from pydevmap.methods.forest import Forest
from pydevmap.methods.formula import evaluate, names, to_postfix
from pydevmap.methods.sizes import size_formulas


@pytest.fixture(scope="module")
def row(make_table):
    table = make_table(kernels=1, rows=1)
    kernel = replace(table.kernels[0], features={"comp": 6.0, "mem": 0.0})
    sizes = {"transfer": np.array([1024.0]), "wgsize": np.array([np.nan])}
    return replace(table, kernels=[kernel], sizes=sizes)


@pytest.fixture(scope="module")
def in_core(row, saved):
    """Evaluate formulas in C++, as the offsets of a forest that adds nothing."""

    def run(formulas):
        fitted = Constant().fit(row)
        fitted.choices_ = [f"c{index}" for index in range(len(formulas))]
        nothing = Forest.constant(np.zeros(len(formulas)))
        fitted.export = lambda: nothing.export(formulas, "identity", range(len(formulas)))
        return list(saved(fitted).probabilities(row.kernels[0], transfer=1024).values())

    return run


def test_known_values(row, in_core):
    expected = {
        "1 + 2 * comp - 3": 10,
        "-comp / -4": 1.5,
        "transfer / mem": 0,
        "log2(mem) + log2(-1) + 1": 1,
        "ceil(log2(1 + transfer))": 11,
        "floor(comp / 4) + exp2(3)": 9,
        "min(comp, 2) - max(comp, 2)": -4,
        "pow(transfer, 0.5) + pow(-1, 0.5) + pow(10, 999)": 32,
        "wgsize + 2.5e-1": 0.25,
        "1e300": np.finfo(np.float32).max,
    }
    assert evaluate(list(expected), row)[0].tolist() == list(expected.values())
    assert in_core(list(expected)) == list(expected.values())


def test_random_formulas_agree_with_the_core(row, in_core):
    random = np.random.default_rng(0)
    leaves = ["comp", "mem", "transfer", "0.3", "-2", "7"]
    forms = ["({} + {})", "({} - {})", "({} * {})", "({} / {})", "pow({}, {})", "min({}, {})"]
    forms += ["max({}, {})", "log2({})", "exp2({})", "-{}"]

    def grow(depth):
        if depth == 0:
            return random.choice(leaves)
        return random.choice(forms).format(grow(depth - 1), grow(depth - 1))

    formulas = [grow(3) for _ in range(300)]
    assert in_core(formulas) == pytest.approx(evaluate(formulas, row)[0].tolist(), 1e-6, 1e-9)


@pytest.mark.parametrize("text", ["a ** 2", "sin(a)", "min(a)", "a.b", "'a'", "1e999", "log2"])
def test_other_syntax_is_refused(text):
    with pytest.raises(ValueError, match="cannot hold"):
        to_postfix(text)


def test_names_and_a_missing_feature(row):
    assert names(["log2(b) / a", "min(a, 1)"]) == ["a", "b"]
    with pytest.raises(PydevmapError, match="lacks the feature `absent`"):
        evaluate(["absent"], row)


def test_size_formulas_equal_the_three_scalers(make_table):
    training, test = make_table(), make_table(seed=1)
    scalers = make_pipeline(PowerTransformer(), StandardScaler(), MinMaxScaler((-1, 1)))
    scalers.fit(np.column_stack(list(training.sizes.values())))
    expected = scalers.transform(np.column_stack(list(test.sizes.values())))
    np.testing.assert_allclose(evaluate(size_formulas(training, True), test), expected, atol=1e-4)


def test_constant_and_unknown_sizes(row):
    assert size_formulas(row, preprocess=True) == ["0"]
    assert size_formulas(row, preprocess=False) == ["transfer"]
