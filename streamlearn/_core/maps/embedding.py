"""A table of short vectors, each learned with a step of its own."""

import math

import numpy as np

from ..._jit import simd
from ..._jit.arrays import F32, F64, F32x2, aligned_zeros, resized
from ..._jit.compiler import compiled, inlined
from ..._jit.simd import LANES, Pack
from .. import defaults
from ..state import Merge, Sizes, State, require, saved, scratch, setting

RANK = LANES  # so that a vector is one pack


class Embedding(State, saved_as="embedding"):
    """AdaGrad, with one sum for each vector. A row that gives vector j the gradient d does this:

        G_j ← G_j + ‖d‖²
        v_j ← v_j − stride · d / √((first_gradient2 + G_j) (1 + `CROWDING` · p_j))

    where p_j is the share of rows that use v_j. Gradients are in units of the root mean square of
    the loss's recent slopes, so neither the loss's scale nor that of the sample weights matters.
    """

    stride: float = setting()
    first_gradient2: float = setting()
    vectors: F32x2 = saved(shape=("slots", "rank"), merge=Merge.REFIT)
    gradients2: F64 = saved(shape=("slots",), merge=Merge.REFIT)  # G
    slopes2: float = saved(merge=Merge.MEAN)

    slopes: F32 = scratch()  # the loss's, in this table's part of φ, over √`slopes2`

    def __init__(self, stride: float, first_gradient2: float) -> None:
        vectors = np.zeros((0, RANK))
        super().__init__(stride=stride, first_gradient2=first_gradient2, vectors=vectors)

    def rebuild(self) -> None:
        self.slopes = aligned_zeros([RANK], np.float32)

    def check(self, sizes: Sizes) -> None:
        require(self.vectors.shape[1] == RANK, "its vectors have another rank")

    def resize(self, n_slots: int) -> None:
        self.vectors = resized(self.vectors, n_slots)
        self.gradients2 = resized(self.gradients2, n_slots)

    @inlined
    def vector(self, slot: int) -> Pack:
        return simd.load(self.vectors, slot * RANK)

    @inlined
    def add(self, slot: int, move: Pack) -> None:
        simd.store(self.vectors, slot * RANK, self.vector(slot) + move)

    @compiled
    def take_slopes(self, slopes: F64, start: int, rate: float) -> None:
        """Set `slopes` from those at `start`. `rate` is that of their mean square."""
        norm2 = 0.0
        for r in range(RANK):
            norm2 += slopes[start + r] * slopes[start + r]
        self.slopes2 += rate * (norm2 - self.slopes2)
        unit = math.sqrt(self.slopes2 + 1e-300)
        for r in range(RANK):
            self.slopes[r] = slopes[start + r] / unit

    @inlined
    def accumulate(self, slot: int, gradient: Pack, frequency: float, memory: float) -> float:
        """Add to G, after keeping `memory` of it. Returns how far the step would lower the loss."""
        gradient2 = simd.total(gradient * gradient)
        self.gradients2[slot] = memory * self.gradients2[slot] + gradient2
        return self.step_size(slot, frequency) * gradient2 * math.sqrt(self.slopes2)

    @inlined
    def step_size(self, slot: int, frequency: float) -> float:
        crowding = 1 + defaults.CROWDING * frequency
        return self.stride / math.sqrt((self.first_gradient2 + self.gradients2[slot]) * crowding)
