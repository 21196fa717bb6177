"""Dense layers in the model file's layout, which knows no activation but ReLU."""

from dataclasses import dataclass, replace
from math import log
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydevmap.methods.adapters.base import refuse_export
from pydevmap.methods.adapters.transformers import weighted_sums
from pydevmap.methods.estimator import Spec, Tensors

# Formulas can compute these in a first layer; in later ones they would grow exponentially.
_SMOOTH = {
    "logistic": f"1 / (1 + exp2(min(99, {-1 / log(2)} * {{}})))",
    "tanh": f"1 - 2 / (1 + exp2(min(99, {2 / log(2)} * {{}})))",
}


@dataclass(frozen=True)
class Layer:
    """`activation(x @ weights + bias)`, with scikit-learn's names for activations."""

    weights: NDArray[Any]
    bias: NDArray[Any]
    activation: str = "identity"

    @staticmethod
    def passing(width: int) -> "Layer":
        return Layer(np.eye(width), np.zeros(width))


def extended(layers: list[Layer], layer: Layer) -> list[Layer]:
    """Append `layer`, or merge it into a last layer that has no activation."""
    if not layers or (last := layers[-1]).activation != "identity":
        return [*layers, layer]
    weights, bias = last.weights @ layer.weights, last.bias @ layer.weights + layer.bias
    return [*layers[:-1], replace(layer, weights=weights, bias=bias)]


def without_smooth_start(inputs: list[str], layers: list[Layer]) -> tuple[list[str], list[Layer]]:
    """Turn a first layer with tanh or the logistic function into formulas."""
    if not (formula := _SMOOTH.get(layers[0].activation)):
        return inputs, layers
    sums = weighted_sums(inputs, layers[0].weights, layers[0].bias)
    return [formula.format(text) for text in sums], layers[1:]


def network(
    inputs: list[str], input_layers: list[Layer], head: list[Layer]
) -> tuple[Spec, Tensors]:
    """Return the scorer. Each layer but the head's last, which gives logits, must end in ReLU."""
    for layer in (*input_layers, *head[:-1]):
        if layer.activation != "relu":
            refuse_export(
                f"A network with {layer.activation} in a later layer",
                "ReLU in any layer, and tanh or the logistic function in the first",
            )
    groups = {"input_layers": input_layers, "head": head}
    tensors = {
        f"{group}.{index}.{part}": getattr(layer, part).astype(np.float32)
        for group, layers in groups.items()
        for index, layer in enumerate(layers)
        for part in ("weights", "bias")
    }
    counts = {group: len(layers) for group, layers in groups.items()}
    return {"type": "network", "inputs": inputs, "link": "softmax", **counts}, tensors
