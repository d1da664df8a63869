"""A learned distance between rows."""

import numpy as np

from ..._jit import simd
from ..._jit.arrays import F32, U32, F32x2, aligned_zeros, resized
from ..._jit.compiler import compiled
from ..._jit.simd import LANES
from ..state import Merge, Sizes, State, require, saved, scratch

MOST_AXES = LANES  # so that a coordinate's loadings are one pack


class Metric(State, saved_as="metric"):
    """The squared length of a difference v is

        Σ_j (scale_j v_j)² + Σ_a ⟨axis_a, v⟩²,

    which is the Euclidean length of v, stretched, with its projections on the axes appended. Every
    coordinate that is not listed has the scale 1 and is in no axis. It is never changed in place.

    If few are listed, their number of columns is enough: the length is ‖R v‖ for a square R.
    """

    coordinates: U32 = saved(shape=("listed",), merge=Merge.REFIT)
    scales: F32 = saved(shape=("listed",), merge=Merge.REFIT)
    axes: F32x2 = saved(shape=("listed", "axes"), merge=Merge.REFIT)  # the unused ones are 0

    n_added: int = scratch()  # columns, to those of a row
    loadings: F32x2 = scratch()  # the axes, or if it adds no columns, Rᵀ
    projections: F32 = scratch()

    @property
    def is_learned(self) -> bool:
        return len(self.coordinates) > 0

    @property
    def n_axes(self) -> int:
        return min(len(self.coordinates), MOST_AXES)

    def rebuild(self) -> None:
        if self.is_learned:
            self.projections = aligned_zeros([MOST_AXES], np.float32)
        if len(self.coordinates) > MOST_AXES:
            self.n_added, self.loadings = MOST_AXES, self.axes
        elif self.is_learned:
            stacked = np.vstack([np.diag(self.scales), self.axes.T], dtype=float)
            R = np.linalg.qr(stacked).R
            self.loadings = resized(R.T, MOST_AXES, axis=1)

    def check(self, sizes: Sizes) -> None:
        require(self.axes.shape[1] == MOST_AXES * self.is_learned, "it has other axes")
        require(np.isfinite(self.scales).all() and np.isfinite(self.axes).all(), "it is not finite")

    @compiled
    def embed(self, row: F32, column_of: U32) -> None:
        """Map a row's columns, which are counted from 1, and fill the `n_added` after them."""
        projections = simd.zeros_like(self.projections)
        for i in range(len(self.coordinates)):
            column = column_of[self.coordinates[i]] - 1
            projections = projections + simd.load(self.loadings, i * MOST_AXES) * row[column]
            row[column] *= self.scales[i]
        simd.store(self.projections, 0, projections)
        if self.n_added:
            for a in range(self.n_added):
                row[len(row) - self.n_added + a] = self.projections[a]
        else:
            for i in range(len(self.coordinates)):
                row[column_of[self.coordinates[i]] - 1] = self.projections[i]
