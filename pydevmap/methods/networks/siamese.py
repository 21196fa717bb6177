"""The 2022 paper's Siamese network: a projection to the plane, then the nearest centroid."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pydevmap.data.table import Table
from pydevmap.methods.forest import NEVER
from pydevmap.methods.networks.adam import Adam
from pydevmap.methods.networks.cnn import Cnn
from pydevmap.methods.networks.network import Floats, Samples, Shape

MARGIN = 2.0


class Siamese(Cnn):
    """The CNN's network with two outputs, trained by contrastive loss on all pairs in a batch.

    Attributes:
        centroids_: the mean projection of each choice's training rows, with shape (choices, 2).
            NaN for a choice that is never best.
    """

    BATCH = 64

    def __init__(
        self,
        preprocess: bool = True,
        size_layer: bool = True,
        use_sizes: bool = True,
        epochs: int = 150,
        seed: int = 0,
    ) -> None:
        super().__init__(preprocess, size_layer, use_sizes, epochs, seed)

    def project(self, table: Table) -> Floats:
        """Return each row's point in the plane, with shape (rows, 2)."""
        return self.network_.outputs(self.samples(table))

    def _shape(self) -> Shape:
        return replace(super()._shape(), outputs=2)

    def _train(
        self, samples: Samples, labels: NDArray[np.intp], random: np.random.Generator
    ) -> None:
        optimiser = Adam(self.network_.all_weights, self.LEARNING_RATE, self.WEIGHT_DECAY)
        for epoch in range(self.epochs):
            optimiser.rate = self.LEARNING_RATE * (1 + math.cos(math.pi * epoch / self.epochs)) / 2
            self._epoch(optimiser, samples, labels, random)

    @staticmethod
    def loss(outputs: Floats, labels: NDArray[np.intp]) -> tuple[float, Floats]:
        """Return the mean contrastive loss over all pairs, and its gradient."""
        axes = np.ascontiguousarray(outputs.T)
        gaps = axes[:, :, None] - axes[:, None, :]
        distances = np.sqrt(np.add.reduce(gaps * gaps) + 1e-12)
        excess = np.where(labels[:, None] == labels, distances, np.minimum(distances - MARGIN, 0))
        pulls = excess / distances
        pairs = max(1, len(labels) * (len(labels) - 1))
        gradient = np.einsum("ij,aij->ia", pulls, gaps) * (4 / pairs)
        return float(np.vdot(excess, excess)) / pairs, gradient

    def _fit_scores(self, samples: Samples, labels: NDArray[np.intp]) -> tuple[Floats, Floats]:
        """Score by minus the squared distance to each centroid, less the term that all share."""
        points = self.network_.outputs(samples)
        self.centroids_ = np.full((len(self.choices_), 2), np.nan, np.float32)
        for choice in np.unique(labels):
            self.centroids_[choice] = points[labels == choice].mean(axis=0)
        bias = np.nan_to_num(-(self.centroids_**2).sum(axis=1), nan=NEVER)
        return 2 * np.nan_to_num(self.centroids_).T, bias
