"""Nyström features φ(x) = L⁻¹k(C, x), with the centres C chosen in the same single pass."""

import math
from typing import ClassVar

import numpy as np

from ..._jit import simd
from ..._jit.arrays import F32, F64, U32, F64x2, resized
from ..._jit.compiler import compiled, inlined
from ..._jit.simd import WIDE_LANES, padded
from ..._jit.struct import interpretable
from .. import defaults
from ..rows.example import Example, Features, Vector
from ..state import Sizes, require, saved, scratch, setting
from .feature_map import FeatureMap
from .kernel_function import KernelFunction
from .points import Points

LEAST_NOVELTY = 1e-3  # keeps L well conditioned for float32 kernel values


class NystromMap(FeatureMap, saved_as="nystrom"):
    """L is the Cholesky factor of the centres' Gram matrix, and grows by a row with each.

    The basis only gains vectors, so the weights learned so far stay valid.
    """

    name: ClassVar[str] = "Nyström"
    span: ClassVar[str] = "linear models on the Nyström features that each row had"
    looks_ahead: ClassVar[bool] = True

    kernel: KernelFunction = saved()
    centers: Points = saved()
    max_centers: int = setting()
    factor: F64x2 = saved(shape=("room", "room"))
    holders: U32 = saved(shape=("coordinates",))  # for each coordinate, the centres that have it
    n_rows: int = saved(most="rows")

    kernel_values: F32 = scratch()
    diagonal: float = scratch()  # k(x, x)
    unexplained: float = scratch()  # the part of it that lies outside the centres' span

    @property
    def size(self) -> int:
        return 1 + len(self.factor)

    def rebuild(self) -> None:
        super().rebuild()
        self.kernel_values = np.zeros(padded(self.centers.capacity), np.float32)

    def check(self, sizes: Sizes) -> None:
        centers = self.centers
        is_unused = len(centers.values) == centers.size == len(self.factor) == 0
        require(is_unused or len(self.factor) == centers.capacity, "L does not fit the centres")
        require(max(1, centers.size) <= self.max_centers, "it has too many centres")

    def resize(self, n_coordinates: int) -> None:
        self.centers.resize(n_coordinates)
        self.holders = resized(self.holders, n_coordinates)

    def on_centers(self, weights: F64x2) -> F64x2:
        """The α with Σ α_j k(c_j, x) = weights·φ(x) but for the intercept, column by column."""
        size = self.centers.size
        return np.linalg.solve(self.factor[:size, :size].T, weights[1 : 1 + size]).astype(float)

    @interpretable
    def has_room(self, width: int) -> bool:
        return self.centers.size == self.max_centers or self.centers.has_room(width)

    def make_room(self, width: int) -> None:
        if not self.has_room(width):
            capacity = min(self.max_centers, max(self.centers.capacity, 2 * self.centers.size))
            self.centers.reserve(capacity, width)
            self.factor = resized(resized(self.factor, capacity), capacity, axis=1)
            self.rebuild()

    @inlined
    def look_ahead(self, block: list[Example]) -> None:
        self.centers.look_ahead(block)

    @compiled
    def map(self, example: Example) -> Features:
        phi, to_centers = self.phi, self.centers.distances_to(example, self.kernel.is_periodic())
        self.kernel.evaluate(
            to_centers.squared, to_centers.norms2, to_centers.norm2, self.kernel_values
        )
        solved = phi.values[1:]
        for i in range(to_centers.size):
            known = _inner(self.factor[i, :i], solved)
            solved[i] = (self.kernel_values[i] - known) / self.factor[i, i]
        phi.values[0] = example.x.values[0]
        phi.size = 1 + to_centers.size
        phi.measure()
        self.diagonal = self.kernel.diagonal(to_centers.norm2)
        self.unexplained = self.diagonal - (phi.norm2 - phi.values[0] ** 2)
        return phi

    @compiled
    def observe(self, example: Example) -> Features:
        """A row that becomes a centre gains the coordinate that its unexplained part spans."""
        x, phi, size = example.x, self.phi, self.centers.size
        self.n_rows += 1
        if self.admits(x):
            phi.append(1 + size, math.sqrt(self.unexplained))
            phi.measure()
            for j in range(size + 1):
                self.factor[size, j] = phi.values[1 + j]
            self.centers.append(x)
            for i in range(1, x.n_familiar()):
                self.holders[x.coordinates[i]] += x.values[i] != 0
        return phi

    @compiled
    def admits(self, x: Vector) -> bool:
        size = self.centers.size
        # The bar falls while there is room, or a smooth kernel would stop at a handful of centres.
        novelty = defaults.FIRST_NOVELTY * min(1.0, self.max_centers / self.n_rows)
        is_explained = self.unexplained <= max(LEAST_NOVELTY, novelty) * self.diagonal
        if size == self.max_centers or is_explained:
            return False
        if size < (1 - defaults.RESERVED_SHARE) * self.max_centers:
            return True
        for i in range(1, x.n_familiar()):
            if x.values[i] != 0 and self.holders[x.coordinates[i]] < defaults.ENOUGH_CENTERS:
                return True
        return False


@inlined
def _inner(a: F64, b: F64) -> float:
    """Over the length of `a`. The last of `b` were only just written, so they go one by one."""
    n_packed = max(len(a) - 1, 0) // (2 * WIDE_LANES) * (2 * WIDE_LANES)
    left = right = simd.zeros_like(a)
    for j in range(0, n_packed, 2 * WIDE_LANES):
        left = left + simd.load(a, j) * simd.load(b, j)
        right = right + simd.load(a, j + WIDE_LANES) * simd.load(b, j + WIDE_LANES)
    total = simd.total(left + right)
    for j in range(n_packed, len(a)):
        total += a[j] * b[j]
    return total
