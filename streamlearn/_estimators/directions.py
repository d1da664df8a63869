"""The directions in which a model's scores vary, by feature name."""

import dataclasses
from typing import Any

import numpy as np

from .. import _checks
from .base import Estimator


@dataclasses.dataclass(frozen=True)
class Direction:
    """A linear combination of the features that a model's scores depend on.

    Attributes:
        share: Its part of the scores' mean squared gradient. The shares of all directions sum to 1.
        weights: The combination, by feature name and in your units. Its overall sign is arbitrary.
    """

    share: float
    weights: dict[Any, float] = dataclasses.field(repr=False)


class FindsDirections(Estimator):
    def directions(self, n: int = 2) -> list[Direction]:
        """Find the combinations of features along which the model's scores vary most.

        They are the eigenvectors of the mean of ∇f ∇fᵀ, so they are orthonormal in scaled units. A
        network's come from its recent rows. A kernel or Auto model has up to 16, from its learned
        distance, and none until it has one. That takes at least 256 rows whose outcomes vary, and
        for a kernel model `learn_distance=True`.

        Args:
            n: The most directions to return.

        Returns:
            The directions, strongest first. Each has `weights` by feature name, and a `share`.
        """
        _checks.whole("n", n, least=1)
        with self._engine.lock:
            assembly = self._engine.settled()
            if (by_coordinate := assembly.learner.gradient_factor()) is None:
                return []
            names = {j: feature.public_name() for feature, j in assembly.vocabulary}
            coordinates = np.array(list(names), np.int64)
            factor = by_coordinate[coordinates]
            slopes, is_number = np.ones(len(names)), coordinates % 2 == 0
            scales = assembly.loop.scaler.scales(coordinates[is_number])
        slopes[is_number] = scales.size / np.where(scales.deviation > 0, scales.deviation, 1.0)
        axes, strengths, _ = np.linalg.svd(factor * (slopes != 0)[:, None], full_matrices=False)
        return [
            Direction(
                share=float(strength**2 / np.sum(strengths**2)),
                weights=dict(zip(names.values(), (axis * slopes).tolist(), strict=True)),
            )
            for strength, axis in zip(strengths[:n], axes.T, strict=False)
            if strength > 0
        ]
