"""Adam and its learning-rate schedule, as torch defines them, on one vector of parameters."""

import math

import numpy as np

from pydevmap.methods.networks.network import Floats

_BETAS = 0.9, 0.999
_EPSILON = 1e-8
_NEGLIGIBLE = 1e-15


class Adam:
    def __init__(self, weights: Floats, rate: float, weight_decay: float) -> None:
        self.rate = rate
        self._weights = weights
        self._weight_decay = weight_decay
        self._steps = 0
        # The two averages are kept without their factor 1 - beta, which saves two passes.
        self._sum, self._squares, self._scratch = np.zeros((3, len(weights)), np.float32)

    def step(self, gradient: Floats) -> None:
        self._steps += 1
        mean, square = ((1 - beta) / (1 - beta**self._steps) for beta in _BETAS)
        scratch = np.multiply(self._weights, self._weight_decay, out=self._scratch)
        scratch += gradient
        self._sum *= _BETAS[0]
        self._sum += scratch
        scratch *= scratch
        self._squares *= _BETAS[1]
        self._squares += scratch
        np.sqrt(self._squares, out=scratch)
        scratch += _EPSILON / math.sqrt(square)
        np.divide(self._sum, scratch, out=scratch)
        scratch *= self.rate * mean / math.sqrt(square)
        self._weights -= scratch
        # Decay drives unused weights to subnormal numbers, on which arithmetic crawls.
        if self._steps % 32 == 0:
            self._weights *= np.abs(self._weights) > _NEGLIGIBLE
            self._sum *= np.abs(self._sum) > _NEGLIGIBLE


class Plateau:
    """Halve the rate when the loss has not improved for more than five epochs."""

    def __init__(self, optimiser: Adam) -> None:
        self._optimiser = optimiser
        self._best = math.inf
        self._stalled = 0

    def step(self, loss: float) -> None:
        self._stalled += 1
        if loss < self._best * (1 - 1e-4):
            self._best, self._stalled = loss, 0
        elif self._stalled > 5:
            self._optimiser.rate /= 2
            self._stalled = 0
