"""Nyström features L⁻¹k(C, x), with the centres C chosen in the same single pass."""

import math
from typing import Any

import numpy as np

from .compiler import compiled, inlined
from .example import Example, Vector
from .head import WeightedHead
from .points import Points
from .profiles import Profile
from .sgd import Sgd
from .simd import padded
from .struct import F32, U32, F64x2, resized
from .weights import Weights

FIRST_NOVELTY = 0.2  # a row becomes a centre when this share of its k(x, x) is unexplained
LEAST_NOVELTY = 1e-3  # keeps L well conditioned for float32 kernel values
RESERVED_SHARE = 1 / 8  # of the centres are kept for features that come late
ENOUGH_CENTERS = 8  # a feature that fewer centres have may draw on the reserve


class Nystrom(WeightedHead):
    """L is the Cholesky factor of the centres' Gram matrix, and grows by a row with each.

    The basis only gains vectors, so the weights learned so far stay valid.
    """

    centers: Points
    profile: Profile
    max_centers: int
    factor: F64x2
    holders: U32  # for each coordinate, the centres that have it
    n_rows: int

    _similarities: F32
    _features: Vector
    _no_excess: Vector
    _unexplained: float
    _diagonal: float

    def __init__(self, sgd: Sgd, profile: Profile, unit: float, max_centers: int) -> None:
        super().__init__(
            weights=Weights(sgd), profile=profile, centers=Points(unit), max_centers=max_centers
        )

    def rebuild(self) -> None:
        self._similarities = np.zeros(padded(self.centers.capacity), np.float32)
        self._features, self._no_excess = Vector(is_dense=True), Vector()
        self._features.reserve(1 + self.centers.capacity)

    def resize(self, n_coordinates: int) -> None:
        self.centers.resize(n_coordinates)
        self.holders = resized(self.holders, n_coordinates)

    def make_room(self, example: Example) -> None:
        capacity = min(self.max_centers, max(self.centers.capacity, 2 * self.centers.size))
        self.centers.make_room(example.x, capacity)
        self.factor = resized(resized(self.factor, capacity), capacity, axis=1)
        self.weights.resize(1 + capacity)
        self.rebuild()

    @inlined
    def has_room(self, example: Example) -> bool:
        return self.centers.size == self.max_centers or self.centers.has_room(example.x)

    @inlined
    def look_ahead(self, block: Any) -> None:
        self.centers.look_ahead(block)

    @compiled
    def evaluate(self, example: Example) -> None:
        centers, features = self.centers, self._features
        norm2 = centers.norm2_of(example.x)
        distances2 = centers._distances2[example.lane, : centers.measure(example.x, example.lane)]
        self.profile.evaluate(distances2, centers._norms2, norm2, self._similarities)
        solved = features.values[1:]
        for i in range(centers.size):
            row, known = self.factor[i], 0.0
            for j in range(i):
                known += row[j] * solved[j]
            solved[i] = (self._similarities[i] - known) / row[i]
        features.values[0] = example.x.values[0]
        features.size = 1 + centers.size
        features.measure()
        self._diagonal = self.profile.diagonal(norm2)
        self._unexplained = self._diagonal - (features.norm2 - features.values[0] ** 2)
        self.weights.evaluate(features, self._no_excess)

    @compiled
    def learn(self, example: Example) -> None:
        self.n_rows += 1
        if self.admits(example.x):
            features, size = self._features, self.centers.size
            features.append(1 + size, math.sqrt(self._unexplained))
            features.measure()
            for j in range(size + 1):
                self.factor[size, j] = features.values[1 + j]
            self.centers.append(example.x)
            for i in range(1, example.x.n_familiar()):
                self.holders[example.x.coordinates[i]] += example.x.values[i] != 0
        self.weights.learn(example, self._features)

    @compiled
    def admits(self, x: Vector) -> bool:
        size = self.centers.size
        # The bar falls while there is room, or a smooth kernel would stop at a handful of centres.
        novelty = max(LEAST_NOVELTY, FIRST_NOVELTY * min(1.0, self.max_centers / self.n_rows))
        if size == self.max_centers or self._unexplained <= novelty * self._diagonal:
            return False
        if size < (1 - RESERVED_SHARE) * self.max_centers:
            return True
        for i in range(1, x.n_familiar()):
            if x.values[i] != 0 and self.holders[x.coordinates[i]] < ENOUGH_CENTERS:
                return True
        return False
