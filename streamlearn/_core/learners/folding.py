"""Hands an expansion over to explicit features that approximate its kernel."""

import numpy as np

from ..._jit.arrays import F64x2
from ..._jit.compiler import compiled
from ..._jit.struct import Struct
from ..maps.feature_map import FeatureMap
from ..maps.points import Points
from ..rows.example import Example
from ..spaces.space import Space
from ..spaces.weights import Weights
from .kernel_machine import KernelMachine
from .learner import SgdLearner

POINTS_AT_ONCE = 256  # Python, and so Ctrl-C, gets a turn after each lot


def fold(machine: KernelMachine, feature_map: FeatureMap, intercept: float) -> SgdLearner:
    """The learner with θ = Σ α_j φ(x_j), and likewise θ̄ and the gradient sum, that goes on."""
    points, (learner,) = machine.points, machine.learners
    expansion = learner.space
    total = _WeightedSum(
        feature_map=feature_map,
        points=points,
        coefficients=np.vstack([*expansion.coefficients(), expansion.gradient_sum]),
        example=Example(points.widest),
        sums=np.zeros((3 * expansion.n_scores, feature_map.size)),
    )
    total.example.x.values[0] = intercept
    for first in range(0, points.size, POINTS_AT_ONCE):
        total.add(first, min(first + POINTS_AT_ONCE, points.size))

    weights = Weights(expansion.n_scores, expansion.radius, expansion.travel)
    for name in Space.saved_fields:
        setattr(weights, name, getattr(expansion, name))
    weights.set_weights(*np.split(total.sums, 3))
    return SgdLearner(feature_map, weights, learner.sgd, learner.mix)


class _WeightedSum(Struct):
    feature_map: FeatureMap
    points: Points
    coefficients: F64x2
    example: Example
    sums: F64x2

    @compiled
    def add(self, first: int, end: int) -> None:
        for point in range(first, end):
            self.points.copy_point(point, self.example.x)
            self.feature_map.map(self.example)
            phi = self.feature_map.phi
            for row in range(len(self.sums)):
                for i in range(phi.size):
                    self.sums[row, i] += self.coefficients[row, point] * phi.values[i]
