"""The 2022 paper's network, with its forward and backward passes in numpy.

    tokens -> embedding, convolution, max pooling, ReLU -+
                                                         +-> batch norm, dense, ReLU, dense
    sizes  -> dense, ReLU (optional) --------------------+

A step on so small a network costs less than torch's own overhead, so torch serves as the
reference in the tests. csrc/model/TokenWindows.h explains the fast convolution.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pydevmap import _core
from pydevmap.methods.estimator import Spec, Tensors

Floats = NDArray[np.float32]

_NORM_EPSILON = 1e-5


@dataclass(frozen=True)
class Shape:
    """Layer widths. No `filters` means no token branch; no `size_layer` passes the sizes on."""

    vocabulary: int
    sizes: int
    outputs: int
    embedding: int = 64
    filters: int = 32
    width: int = 9
    length: int = 2048
    size_layer: int = 32
    hidden: int = 128
    batch_norm: bool = True


@dataclass(frozen=True)
class Samples:
    """Rows as the network reads them: an index into `streams`, and the sizes."""

    streams: _core.TokenStreams
    kernels: NDArray[np.intp]
    sizes: Floats

    def take(self, rows: NDArray[np.intp]) -> "Samples":
        return Samples(self.streams, self.kernels[rows], self.sizes[rows])


def _layout(shape: Shape) -> dict[str, tuple[tuple[int, ...], int]]:
    """Return each parameter's dimensions and its layer's fan-in."""
    joined = shape.filters + (shape.size_layer or shape.sizes)
    dense = {"hidden": (joined, shape.hidden), "output": (shape.hidden, shape.outputs)}
    layout: dict[str, tuple[tuple[int, ...], int]] = {}
    if shape.filters:
        window = shape.embedding * shape.width
        layout["embedding"] = (shape.vocabulary, shape.embedding), 1
        layout["filters"] = (shape.embedding, shape.width * shape.filters), window
        layout["filters.bias"] = (shape.filters,), window
    if shape.size_layer:
        dense["size"] = (shape.sizes, shape.size_layer)
    if shape.batch_norm:
        layout["norm"] = layout["norm.bias"] = (joined,), 1
    for name, (inputs, outputs) in dense.items():
        layout[name] = (inputs, outputs), inputs
        layout[f"{name}.bias"] = (outputs,), inputs
    return layout


class Network:
    """Parameters and their gradients, each as one vector and as named views of it."""

    def __init__(self, shape: Shape, random: np.random.Generator) -> None:
        self.shape = shape
        layout = _layout(shape)
        count = sum(math.prod(dimensions) for dimensions, _ in layout.values())
        self.all_weights, self.all_gradients = np.zeros((2, count), np.float32)
        self.weights: dict[str, Floats] = {}
        self.gradients: dict[str, Floats] = {}
        start = 0
        for name, (dimensions, fan_in) in layout.items():  # Initialised as torch does.
            part = slice(start, start := start + math.prod(dimensions))
            self.weights[name] = weights = self.all_weights[part].reshape(dimensions)
            self.gradients[name] = self.all_gradients[part].reshape(dimensions)
            if name == "embedding":
                weights[1:] = random.standard_normal(weights[1:].shape)  # Padding stays 0.
            elif name.startswith("norm"):
                weights[:] = name == "norm"
            else:
                weights[:] = random.uniform(-1, 1, dimensions) / math.sqrt(max(1, fan_in))

    def _table(self) -> Floats:
        table = self.weights["embedding"] @ self.weights["filters"]
        return table.reshape(self.shape.vocabulary, self.shape.width, self.shape.filters)

    def _dense(self, name: str, inputs: Floats) -> Floats:
        outputs = inputs @ self.weights[name]
        outputs += self.weights[f"{name}.bias"]
        return outputs

    def _learn_dense(self, name: str, inputs: Floats, gradient: Floats) -> Floats:
        np.matmul(inputs.T, gradient, out=self.gradients[name])
        np.add.reduce(gradient, out=self.gradients[f"{name}.bias"])
        return gradient @ self.weights[name].T

    def _join(self, samples: Samples) -> tuple[Floats, NDArray[np.uint32]]:
        """Return the two branches side by side, and the windows that won the pooling."""
        sizes = samples.sizes
        if self.shape.size_layer:
            sizes = np.maximum(self._dense("size", sizes), 0)
        if not self.shape.filters:
            return sizes, np.empty(0, np.uint32)
        maxima, winners = samples.streams.pool(self._table(), samples.kernels)
        maxima += self.weights["filters.bias"]
        return np.concatenate((np.maximum(maxima, 0), sizes), axis=1), winners

    def _learn_branches(
        self, samples: Samples, joined: Floats, winners: NDArray[np.uint32], gradient: Floats
    ) -> None:
        gradient *= joined > 0
        code, sizes = gradient[:, : self.shape.filters], gradient[:, self.shape.filters :]
        if self.shape.size_layer:
            self._learn_dense("size", samples.sizes, sizes)
        if self.shape.filters:
            weights, gradients = self.weights, self.gradients
            table = samples.streams.table_gradient(code, winners, samples.kernels)
            table = table.reshape(self.shape.vocabulary, -1)
            np.matmul(table[1:], weights["filters"].T, out=gradients["embedding"][1:])
            np.matmul(weights["embedding"].T, table, out=gradients["filters"])
            np.add.reduce(code, out=gradients["filters.bias"])

    def forward(self, batch: Samples) -> tuple[Floats, Callable[[Floats], None]]:
        """Return a training batch's outputs, and a function from their gradient to ours."""
        joined, winners = self._join(batch)
        normed, rows = joined, len(joined)
        if self.shape.batch_norm:
            standard = joined - np.add.reduce(joined) / rows
            precision = (np.add.reduce(standard * standard) / rows + _NORM_EPSILON) ** -0.5
            standard *= precision
            normed = standard * self.weights["norm"] + self.weights["norm.bias"]
        hidden = np.maximum(self._dense("hidden", normed), 0)

        def backward(gradient: Floats) -> None:
            gradient = self._learn_dense("output", hidden, gradient)
            gradient *= hidden > 0
            gradient = self._learn_dense("hidden", normed, gradient)
            if self.shape.batch_norm:
                shift = np.add.reduce(gradient, out=self.gradients["norm.bias"])
                scale = np.add.reduce(gradient * standard, out=self.gradients["norm"])
                gradient -= (shift + standard * scale) / rows
                gradient *= self.weights["norm"] * precision
            self._learn_branches(batch, joined, winners, gradient)

        return self._dense("output", hidden), backward

    def finish(self, training: Samples) -> None:
        """End training: fold batch norm, with all training rows' statistics, into `hidden`."""
        if self.shape.batch_norm:
            joined, weights = self._join(training)[0].astype(np.float64), self.weights
            scale = weights["norm"] / np.sqrt(joined.var(axis=0) + _NORM_EPSILON)
            shift = weights["norm.bias"] - joined.mean(axis=0) * scale
            weights["hidden.bias"] += shift @ weights["hidden"]
            weights["hidden"] *= scale[:, None]

    def outputs(self, samples: Samples) -> Floats:
        """Return the outputs of a finished network."""
        return self._dense("output", np.maximum(self._dense("hidden", self._join(samples)[0]), 0))

    def export(
        self, vocabulary: list[str], to_scores: tuple[Floats, Floats]
    ) -> tuple[Spec, Tensors]:
        """Return a finished network's layers, followed by the matrix and bias `to_scores`."""
        weights, (matrix, bias) = self.weights, to_scores
        spec: Spec = {"type": "network", "input_layers": int("size" in weights), "head": 2}
        tensors: Tensors = {
            "head.0.weights": weights["hidden"],
            "head.0.bias": weights["hidden.bias"],
            "head.1.weights": weights["output"] @ matrix,
            "head.1.bias": weights["output.bias"] @ matrix + bias,
        }
        if self.shape.size_layer:
            tensors["input_layers.0.weights"] = weights["size"]
            tensors["input_layers.0.bias"] = weights["size.bias"]
        if self.shape.filters:
            spec["convolution"] = {"vocabulary": vocabulary, "length": self.shape.length}
            tensors["convolution.table"] = self._table()
            tensors["convolution.bias"] = weights["filters.bias"]
        return spec, tensors
