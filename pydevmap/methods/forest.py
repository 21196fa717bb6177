"""Sums of decision trees in the model file's layout, and scikit-learn's trees turned into them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import is_classifier

from pydevmap.methods.estimator import Spec, Tensors

NEVER = -1e6  # The logit of a choice that training never saw win.

_LEAF = -1


@dataclass(frozen=True)
class Forest:
    """Trees whose leaves add up to one vector.

    Attributes:
        nodes: tree after tree in preorder: the input that a split reads, or -1 for a leaf.
        thresholds: one for each split. An input up to the threshold goes left.
        leaves: shape (leaves, outputs).
    """

    nodes: NDArray[np.int16]
    thresholds: NDArray[np.float32]
    leaves: NDArray[np.float64]

    @staticmethod
    def constant(outputs: ArrayLike) -> "Forest":
        leaves = np.asarray(outputs, np.float64).reshape(1, -1)
        return Forest(np.array([_LEAF], np.int16), np.empty(0, np.float32), leaves)

    @staticmethod
    def sum(forests: Sequence["Forest"]) -> "Forest":
        return Forest(
            np.concatenate([forest.nodes for forest in forests]),
            np.concatenate([forest.thresholds for forest in forests]),
            np.concatenate([forest.leaves for forest in forests]),
        )

    def __add__(self, other: "Forest") -> "Forest":
        return Forest.sum([self, other])

    def __mul__(self, factor: float) -> "Forest":
        return replace(self, leaves=self.leaves * factor)

    def mapped(self, matrix: ArrayLike) -> "Forest":
        """Return the forest whose outputs are `outputs @ matrix`."""
        return replace(self, leaves=self.leaves @ np.asarray(matrix, np.float64))

    def export(
        self,
        formulas: Sequence[str],
        link: Literal["identity", "softmax"],
        offsets: Sequence[int] | None = None,
    ) -> tuple[Spec, Tensors]:
        """Return the scorer, given one output for each choice.

        `offsets` names for each choice a formula, by index, whose value is added to its output.
        """
        tensors: Tensors = {
            "nodes": self.nodes,
            "thresholds": self.thresholds,
            "leaves": self.leaves.astype(np.float32),
        }
        if offsets is not None:
            tensors["offsets"] = np.array(offsets, np.int16)
        spec = {"type": "forest", "inputs": list(formulas), "link": link}
        return {**spec, "offsets": int(offsets is not None)}, tensors


def _round_down(thresholds: NDArray[np.float64]) -> NDArray[np.float32]:
    """Return float32 thresholds that split float32 inputs exactly as the given ones do."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)


def _one_tree(
    left: NDArray[Any],
    right: NDArray[Any],
    inputs: NDArray[Any],
    thresholds: NDArray[np.float64],
    values: NDArray[np.float64],
) -> Forest:
    """Take arrays indexed by node, in which a leaf's `left` is not positive."""
    lefts, rights = left.tolist(), right.tolist()
    order, waiting = [], [0]
    while waiting:
        order.append(node := waiting.pop())
        if lefts[node] > 0:
            waiting += (rights[node], lefts[node])
    splits = left[order] > 0
    return Forest(
        np.where(splits, inputs[order].astype(np.int16), _LEAF).astype(np.int16),
        _round_down(thresholds[order][splits]),
        values[order][~splits],
    )


def _decision_tree(fitted: Any) -> Forest:
    tree = fitted.tree_
    values = tree.value.reshape(tree.node_count, -1)
    return _one_tree(tree.children_left, tree.children_right, tree.feature, tree.threshold, values)


def _histogram_tree(predictor: Any) -> Forest:
    nodes = predictor.nodes
    if nodes["is_categorical"].any():
        raise ValueError("categorical splits cannot be exported")
    fields = ("left", "right", "feature_idx", "num_threshold")
    left, right, inputs, thresholds = (nodes[field] for field in fields)
    return _one_tree(left, right, inputs, thresholds, nodes["value"][:, None])


def _boosted(start: ArrayLike, stages: list[list[Forest]]) -> Forest:
    """Each stage has a one-output tree for each output."""
    base = Forest.constant(start)
    outputs = np.eye(base.leaves.shape[1])
    trees = [tree.mapped(outputs[[index]]) for stage in stages for index, tree in enumerate(stage)]
    return Forest.sum([base, *trees])


def from_sklearn(fitted: Any, choices: int | None = None) -> Forest:
    """Return the forest of a tree, random forest, extra trees or (histogram) gradient boosting.

    A regressor's outputs are its predictions. A classifier's are one for each of its classes:
    probabilities, for the identity link, or if it is boosted, logits for the softmax link. Where
    the classes are choice indices, `choices` adds an output for each that training never saw.
    """
    if hasattr(fitted, "tree_"):
        forest, boosted = _decision_tree(fitted), False
    elif hasattr(fitted, "_predictors"):
        stages = [[_histogram_tree(tree) for tree in stage] for stage in fitted._predictors]
        forest, boosted = _boosted(fitted._baseline_prediction, stages), True
    elif hasattr(fitted, "learning_rate"):
        start = fitted._raw_predict_init(np.zeros((1, fitted.n_features_in_), np.float32))
        rate = fitted.learning_rate
        stages = [[_decision_tree(tree) * rate for tree in stage] for stage in fitted.estimators_]
        forest, boosted = _boosted(start, stages), True
    else:
        trees = [_decision_tree(tree) for tree in fitted.estimators_]
        forest, boosted = Forest.sum(trees) * (1 / len(trees)), False
    if not is_classifier(fitted):
        return forest
    if boosted and forest.leaves.shape[1] == 1:
        forest = forest.mapped([[0, 1][: len(fitted.classes_)]])
    if choices is None:
        return forest
    return for_choices(forest, fitted.classes_, choices, "softmax" if boosted else "identity")


def for_choices(forest: Forest, classes: ArrayLike, choices: int, link: str) -> Forest:
    """Turn an output for each class into one for each choice. An unseen choice never wins."""
    seen = np.eye(choices)[np.asarray(classes)]
    if link == "softmax" and len(seen) < choices:
        return forest.mapped(seen) + Forest.constant(NEVER * (1 - seen.sum(axis=0)))
    return forest.mapped(seen)
