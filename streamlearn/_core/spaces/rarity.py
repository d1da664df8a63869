"""A step for each coordinate, so that rare categories and words keep up with common ones.

An indicator j that was in n_j of n rows has its step multiplied by

    m_j = min(n / n_j, t)^¼,

where t is the step rule's own count of rows, which forgets and restarts. Every other coordinate has
m_j = 1, as has an indicator that is in every row. With M = diag(m), the move is −γ g M φ: SGD in
the norm ⟨θ, M⁻¹θ⟩, in which the step rule then measures both gradients and travel.
"""

import math

import numpy as np

from ..._jit.arrays import F64, resized
from ..._jit.compiler import compiled, inlined
from ..rows.example import Vector
from ..state import Merge, Sizes, State, require, saved, scratch


class Rarity(State, saved_as="rarity"):
    """Counts rows, as the scales do, whatever their sample weights."""

    is_on: bool = saved(merge=Merge.HEAVIEST)  # if not, it holds no counts
    n_rows: int = saved(most="rows", merge=Merge.COUNT)  # n
    counts: F64 = saved(shape=("counted",), merge=Merge.REFIT)  # n_j

    # For the row last observed.
    n_steps: float = scratch()  # t
    extra_norm2: float = scratch()  # ⟨φ, (M − I) φ⟩

    @inlined
    def observe(self, indicators: Vector, n_steps: float) -> None:
        self.n_rows += self.is_on
        self.n_steps, self.extra_norm2 = n_steps, 0.0
        if self.is_on and indicators.size:
            self.count(indicators)

    @compiled
    def count(self, indicators: Vector) -> None:
        extra_norm2 = 0.0
        for i in range(indicators.size):
            j, value = indicators.coordinates[i], indicators.values[i]
            self.counts[j] += 1
            extra_norm2 += self.extra_step(j) * value * value
        self.extra_norm2 = extra_norm2

    @inlined
    def extra_step(self, j: int) -> float:
        """m_j − 1.

        AdaGrad's power is ½, under which an id's first row moves it as far as the first row of all
        moved θ. That learns the noise of ids that say little. ¼ keeps most of the gain without it.
        """
        rows_between = min(self.n_rows / self.counts[j], self.n_steps)
        return math.sqrt(math.sqrt(max(rows_between, 1.0))) - 1

    def resize(self, capacity: int) -> None:
        self.counts = resized(self.counts, capacity * self.is_on)

    def check(self, sizes: Sizes) -> None:
        require(np.all(self.counts >= 0), "a count is negative")
