import pickle
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone

from pydevmap.errors import PydevmapError, UsageError
from pydevmap.methods.guard import Guard
from pydevmap.methods.registry import make_method


def accuracy(fitted, table):
    return (fitted.predict(table) == table.labels).mean()


@pytest.mark.parametrize("name", ["cnn", "siamese"])
@pytest.mark.parametrize("choices", [("cpu", "gpu"), (1, 2, 4)])
def test_networks_learn_from_code_and_sizes_together(name, choices, make_table):
    table = make_table(choices, kernels=30, rows=10)
    training, test = table.take(np.arange(300) % 3 > 0), table.take(np.arange(300) % 3 == 0)
    sizes_alone = accuracy(make_method("size-mlp", table).fit(training), test)
    assert accuracy(make_method(name, table).fit(training), test) > max(0.8, sizes_alone + 0.05)


def test_the_size_perceptron_needs_normalised_sizes(make_table):
    training, test = make_table(), make_table(seed=1)
    raw, normalised = (make_method(n, test).fit(training) for n in ("size-mlp-raw", "size-mlp"))
    assert accuracy(normalised, test) > accuracy(raw, test) + 0.1


@pytest.mark.parametrize("name", ["cnn", "siamese", "size-mlp", "size-tree", "constant"])
@pytest.mark.parametrize("rows", [1, 2, 40])
def test_tiny_tables_without_sizes(name, rows, make_table, saved):
    table = make_table((1, 2, 4), kernels=rows, rows=1)
    table = replace(table, sizes={"iterations": np.full(rows, np.nan)})
    method = make_method(name, table)
    if "epochs" in method.get_params():
        method.set_params(epochs=3)
    fitted = Guard(method, folds=2).fit(table)
    np.testing.assert_allclose(fitted.predict_proba(table).sum(axis=1), 1)
    decision = saved(fitted).decide(table.kernels[0])
    assert decision.decision == table.choices[fitted.predict(table)[0]]


@pytest.mark.parametrize("name", ["cnn", "siamese"])
def test_a_seed_fixes_the_model(name, make_table, saved):
    table = make_table()
    method = make_method(name, table, seed=3).set_params(epochs=2)
    first = method.fit(table)
    again, other = clone(method).fit(table), clone(method).set_params(seed=4).fit(table)
    content = saved(first).path.read_bytes()
    assert content == saved(again).path.read_bytes() != saved(other).path.read_bytes()
    assert content == saved(pickle.loads(pickle.dumps(first))).path.read_bytes()


def test_the_siamese_picks_the_nearest_centroid(make_table):
    table = make_table(("a", "b", "c", "never"))
    table.costs[:, 3] = 1e9
    fitted = make_method("siamese", table).set_params(epochs=5).fit(table)
    points = fitted.project(table)
    centroids = np.array([points[table.labels == choice].mean(axis=0) for choice in range(3)])
    nearest = np.linalg.norm(points[:, None] - centroids, axis=2).argmin(axis=1)
    assert fitted.predict(table).tolist() == nearest.tolist()


def test_constant_is_the_commonest_label(make_table):
    table = make_table()
    table.costs[:] = [2, 1]
    table.costs[:5] = [1, 100]
    assert set(make_method("constant", table).fit(table).predict(table)) == {1}


def test_wrong_methods(make_table):
    with pytest.raises(UsageError, match=r"unknown method 'rnn'.*siamese"):
        make_method("rnn", make_table())
    with pytest.raises(PydevmapError, match="grewe needs a device table"):
        make_method("grewe", make_table((1, 2)))
