"""scikit-learn's tree classifiers and their ensembles, as one forest."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from sklearn import ensemble
from sklearn.dummy import DummyClassifier
from sklearn.tree import DecisionTreeClassifier

from pydevmap.methods.forest import Forest, from_sklearn

Link = Literal["identity", "softmax"]


def _bagged(fitted: Any) -> Forest | None:
    members = []
    for member, inputs in zip(fitted.estimators_, fitted.estimators_features_, strict=True):
        forest, link = as_forest(member) or (None, None)
        if forest is None or link != "identity":
            return None
        nodes = np.where(forest.nodes < 0, forest.nodes, inputs[forest.nodes]).astype(np.int16)
        members.append(
            replace(forest, nodes=nodes).mapped(np.eye(fitted.n_classes_)[member.classes_])
        )
    return Forest.sum(members) * (1 / len(members))


def _adaptively_boosted(fitted: Any) -> Forest:
    """SAMME: each tree votes for one class, with its weight."""
    classes, members = fitted.n_classes_, []
    votes = np.eye(classes) * classes / max(1, classes - 1) ** 2 / fitted.estimator_weights_.sum()
    for member, weight in zip(fitted.estimators_, fitted.estimator_weights_, strict=False):
        forest = from_sklearn(member)
        members.append(replace(forest, leaves=weight * votes[forest.leaves.argmax(axis=1)]))
    return Forest.sum(members)


def as_forest(fitted: Any) -> tuple[Forest, Link] | None:
    """Return a forest with an output for each of the classifier's classes, if it is one."""
    match fitted:
        case DummyClassifier(strategy="prior"):
            return Forest.constant(fitted.class_prior_), "identity"
        case (
            DecisionTreeClassifier()
            | ensemble.RandomForestClassifier()
            | ensemble.ExtraTreesClassifier()
        ):
            return from_sklearn(fitted), "identity"
        case ensemble.GradientBoostingClassifier(init=None | "zero"):
            return from_sklearn(fitted) * (2 if fitted.loss == "exponential" else 1), "softmax"
        case ensemble.HistGradientBoostingClassifier(is_categorical_=None):
            return from_sklearn(fitted), "softmax"
        case ensemble.AdaBoostClassifier(estimator_=DecisionTreeClassifier()):
            return _adaptively_boosted(fitted), "softmax"
        case ensemble.BaggingClassifier() if forest := _bagged(fitted):
            return forest, "identity"
    return None
