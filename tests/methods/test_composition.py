"""Our estimators and tables in scikit-learn's tools."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    cross_val_predict,
    cross_val_score,
    train_test_split,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from pydevmap.evaluation.loop import cross_validate
from pydevmap.evaluation.scores import of_oracle
from pydevmap.evaluation.splits import make_folds
from pydevmap.methods.baselines import Constant, GreweTree, SizeTree
from pydevmap.methods.guard import Guard
from pydevmap.methods.model_file import save_model
from pydevmap.methods.networks.cnn import Cnn
from pydevmap.methods.registry import METHODS, make_method


@pytest.fixture(scope="module")
def table(make_table):
    return make_table()


@pytest.mark.parametrize("index", [3, -1, slice(2, 20, 3), [5, 1], np.arange(192) % 7 == 0, []])
def test_a_table_is_indexed_as_an_array_is(table, index):
    part = table[index]
    assert np.array_equal(part.costs, np.atleast_2d(table.costs[index]))
    assert part.kernels == np.atleast_1d(np.array(table.kernels)[index]).tolist()


@pytest.mark.parametrize("name", METHODS)
def test_a_method_that_is_not_fitted_says_so(make_table, table, name):
    if name.startswith(("deeptune", "cdfg")):
        pytest.importorskip("torch")
    rows = table if name in ("forest", "grewe") else make_table((1, 2, 4), kernels=2)
    rows = replace(rows, kind="wgsize") if name == "wgsize" else rows
    for guarded in (False, True):
        method = clone(make_method(name, rows, guarded=guarded))
        for use in (method.predict, method.predict_proba, method.decide, method.score):
            with pytest.raises(NotFittedError):
                use(rows)


def test_a_method_that_is_not_fitted_cannot_be_saved(tmp_path):
    with pytest.raises(NotFittedError):
        save_model(GreweTree(), tmp_path / "model", "model", {})


@pytest.mark.parametrize("method", [GreweTree(), Guard(SizeTree(), folds=2), Cnn(epochs=2)])
def test_cross_val_score_gives_what_a_plain_loop_gives(table, method):
    folds = make_folds(table, "program", folds=3)
    expected = []
    for fold in folds:
        said = clone(method).fit(table.take(fold.train)).predict(table.take(fold.test))
        expected.append(np.mean(said == table.labels[fold.test]))
    assert cross_val_score(method, table, cv=folds).tolist() == expected
    scores = cross_val_score(method, table, table.labels, cv=folds, scoring="accuracy")
    assert scores.tolist() == expected


def test_cross_val_predict_agrees_with_our_own_loop(table):
    folds = make_folds(table, "kernel", folds=4)
    said = cross_val_predict(Constant(), table, table.labels, cv=folds)
    for outcome in cross_validate(Constant(), table, folds):
        assert np.array_equal(said[outcome.fold.test], outcome.choices)


def test_a_search_over_a_pipeline_finds_the_better_method(table, saved):
    pipeline = make_pipeline(FunctionTransformer(), Constant())
    search = GridSearchCV(
        pipeline, {"constant": [Constant(), GreweTree()]}, scoring=of_oracle, cv=GroupKFold(3)
    )
    best = search.fit(table, groups=table.programs).best_estimator_[-1]
    assert isinstance(best, GreweTree)
    chosen = table.costs[np.arange(len(table)), search.predict(table)]
    ratio = np.prod(table.costs.min(axis=1) / chosen) ** (1 / len(table))
    assert search.score(table) == pytest.approx(ratio)
    assert saved(best).choices == table.choices


def test_meta_estimators_take_our_methods(table):
    train, test = train_test_split(table, random_state=0, stratify=table.labels)
    voters = [("sizes", SizeTree()), ("grewe", GreweTree())]
    for meta in (VotingClassifier(voters, voting="soft"), CalibratedClassifierCV(GreweTree())):
        assert meta.fit(train, train.labels).score(test, test.labels) > 0.75


def test_labels_that_the_costs_contradict_are_refused(table):
    for labels in (1 - table.labels, table.labels[1:], np.array(table.choices)[table.labels]):
        with pytest.raises(ValueError, match="learns from the costs"):
            SizeTree().fit(table, labels)


def test_a_subclass_may_define_decide(table):
    class Wary(Constant):
        def decide(self, table):
            return [decision._replace(reason="wary") for decision in super().decide(table)]

    (outcome, _) = cross_validate(Wary(), table, make_folds(table, "row", folds=2))
    assert outcome.abstained.all()
