"""θ on the cells of a partition, with AdaGrad's step for each (Duchi, Hazan and Singer, 2011).

For each cell j that holds x_t,

    G_j ← G_j + ‖g_t‖²        θ_j ← θ_j − γ_t g_t / √(G_j + `CELL_PRIOR` · mean ‖g‖²).

So a small cell learns from its few rows, while a large one has long since settled.
"""

import math
from typing import ClassVar

import numpy as np

from ..._jit import simd
from ..._jit.arrays import F32, F64, U32, F32x2, F64x2, aligned_zeros, resized
from ..._jit.compiler import compiled, inlined
from ..._jit.simd import LANES
from .. import defaults
from ..maps.cells import Path
from ..state import Merge, State, require, saved, scratch
from .space import Space, Travel, with_new_score

SMALLEST_OFFSET_SCALE = 1e-3  # float32 leaves little room for lazy scalars


class CellWeights(Space, saved_as="cell_weights"):
    """There is no ball, and no certificate.

    Unlike in other spaces, the arrays have a row for each cell, so that its scores are read in
    packs. A pack may run on into the next cells, to which it adds 0, and `LANES` spare ones follow.
    """

    geometry: ClassVar[str] = "none"

    iterate: F32x2 = saved(shape=("capacity", "scores"), merge=Merge.REFIT)
    mean_offset: F32x2 = saved(shape=("capacity", "scores"), merge=Merge.REFIT)
    gradients2: F64 = saved(shape=("capacity",), merge=Merge.REFIT_CLOCK)  # G
    usual_square: float = saved(merge=Merge.MEAN)  # mean ‖g‖²

    rates: F64 = scratch()  # 1/√… for each cell of the path
    total_rate: float = scratch()
    packs: F32x2 = scratch()  # two rows of scores, in whole packs

    def __init__(self, n_scores: int, radius: float, travel: Travel) -> None:
        self.iterate, self.mean_offset = np.zeros((2, 0, n_scores), np.float32)
        State.__init__(self, radius=radius, travel=travel)

    def rebuild(self) -> None:
        super().rebuild()
        self.packs = aligned_zeros((2, simd.padded(self.n_scores)), np.float32)

    @compiled
    def dot(self, phi: Path) -> None:
        cells, iterate, offset = phi.cells[: phi.size], self.packs[0], self.packs[1]
        _sum_rows(self.iterate, cells, iterate)
        _sum_rows(self.mean_offset, cells, offset)
        for k in range(len(self.scores)):
            self.scores[k] = self.last[k] = self.scale * iterate[k]
            self.mean[k] = self.mean_of(iterate[k], offset[k])

    @compiled
    def adapt(self, phi: Path, g2: float, rate: float, memory: float) -> None:
        """Take in ‖g_t‖², before the step. `rate` is its mean's, and G keeps `memory` of itself."""
        self.usual_square += rate * (g2 - self.usual_square)
        cells, gradients2, rates = phi.cells[: phi.size], self.gradients2, self.rates
        for i in range(len(cells)):
            gradients2[cells[i]] = rates[i] = memory * gradients2[cells[i]] + g2
        prior, total = defaults.CELL_PRIOR * self.usual_square + 1e-300, 0.0
        for i in range(len(cells)):
            rates[i] = 1 / math.sqrt(rates[i] + prior)
            total += rates[i]
        self.total_rate = total

    @inlined
    def dual_norm2(self, phi: Path) -> float:
        """⟨φ, M φ⟩, where M has the rates: what a step moves the score by, over γ g."""
        return self.total_rate

    @compiled
    def add(self, phi: Path, gamma: float, gradient: F64) -> None:
        if self.scale != 1 or self.offset_scale < SMALLEST_OFFSET_SCALE:
            self.fold_scalars()
        cells, move, unit = (
            phi.cells[: phi.size],
            self.packs[0],
            math.sqrt(self.usual_square + 1e-300),
        )
        for k in range(len(move)):
            move[k] = -gradient[k] / unit if k < len(gradient) else 0.0  # within float32's range
        _add_to_rows(self.iterate, cells, move, self.rates, gamma * unit)
        _add_to_rows(
            self.mean_offset, cells, move, self.rates, gamma * unit * self.offset_per_move()
        )

    @inlined
    def start(self, cell: int, k: int, weight: float) -> None:
        """Give a new cell this weight, in both θ and θ̄. It must follow an `add`."""
        self.iterate[cell, k] = weight
        self.mean_offset[cell, k] = weight * (1 - self.mean_weight) / self.offset_scale

    @compiled
    def fold_scalars(self) -> None:
        for cell in range(len(self.iterate)):
            if self.scale == 0:  # a restart
                self.gradients2[cell] = 0.0
            for k in range(len(self.scores)):
                iterate = self.iterate[cell, k]
                self.mean_offset[cell, k] = self.mean_of(iterate, self.mean_offset[cell, k])
                self.iterate[cell, k] = self.scale * iterate
        self.scale, self.offset_scale, self.mean_weight = 1.0, 1.0, 0.0

    @inlined
    def gradient_norm(self) -> float:
        return math.nan

    @property
    def n_scores(self) -> int:
        return self.iterate.shape[1]

    def resize(self, size: int) -> None:
        if size + LANES != len(self.iterate):
            self.iterate = resized(self.iterate, size + LANES)
            self.mean_offset = resized(self.mean_offset, size + LANES)
            self.gradients2 = resized(self.gradients2, size + LANES)

    def check_size(self, size: int) -> None:
        require(len(self.iterate) == size + LANES, "θ does not fit its cells")

    def coefficients(self, columns: slice | list[int] = slice(None)) -> tuple[F64x2, F64x2]:
        iterate, offset = (own[columns].T.astype(float) for own in (self.iterate, self.mean_offset))
        return self.scale * iterate, self.offset_scale * offset + self.mean_weight * iterate

    def assign(self, last: F64x2, mean: F64x2, norm2: float) -> None:
        super().assign(last.T, mean.T, norm2)

    def add_score(self, split_share: float | None) -> None:
        self.iterate = with_new_score(self.iterate.T, split_share).T
        self.mean_offset = with_new_score(self.mean_offset.T, split_share).T
        self.rebuild()


@compiled
def _sum_rows(table: F32x2, rows: U32, out: F32) -> None:
    width = table.shape[1]
    if width == 1:
        total = 0.0
        for row in rows:
            total += table[row, 0]
        out[0] = total
        return
    for first in range(0, width, LANES):
        totals = simd.zeros_like(table)
        for row in rows:
            totals = totals + simd.load(table, row * width + first)
        simd.store(out, first, totals)


@compiled
def _add_to_rows(table: F32x2, rows: U32, move: F32, rates: F64, factor: float) -> None:
    """Add `move`, which is 0 past the table's width, times the factor and each row's rate."""
    width = table.shape[1]
    if width == 1:
        factor *= move[0]
        for i in range(len(rows)):
            table[rows[i], 0] += factor * rates[i]
        return
    for first in range(0, width, LANES):
        pack = simd.load(move, first)
        for i in range(len(rows)):
            at = rows[i] * width + first
            simd.store(table, at, simd.load(table, at) + pack * (factor * rates[i]))
