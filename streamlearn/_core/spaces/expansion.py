"""Kernel SGD. θ = Σ_j α_j φ(x_j) over the rows so far, where ⟨φ(x), φ(x′)⟩ = k(x, x′).

φ is never computed. The step of `sgd` becomes

    z_t = Σ_{j<t} α_j k(x_j, x_t)
    α_t = −γ_t ℓ′(y_t, z_t)

so each row appends one coefficient. The penalty and the projection multiply all the α alike.

The sum is taken span by span: lane by lane in float32 within one, and in float64 across them. So it
can be begun ahead for a block of rows, or shared among threads, and comes out the same to the bit.
"""

import math

import numpy as np

from ..._jit import simd
from ..._jit.arrays import F32, F64, I64, F32x2, F32x3, F64x2, aligned_zeros, resized
from ..._jit.compiler import compiled, has_avx512, inlined
from ..._jit.simd import LANES, Pack
from ..._jit.struct import Struct
from ..maps.points import QUAD
from ..rows.example import BLOCK
from ..state import Merge, require, saved, scratch
from .space import Space

# Float32 leaves little room for lazy scalars, and a row costs one pass over α in any case.
SMALLEST_SCALE = 0.25
SMALLEST_OFFSET_SCALE = 1e-3
NEGLIGIBLE = 1e-15  # of ‖θ‖; smaller coefficients would decay into slow subnormal numbers

SPAN = 1024  # points
N_SUMS = 3  # for each score: with `iterate`, `mean_offset` and `gradient_sum`
ROWS_AT_ONCE = QUAD if has_avx512() else 2  # as many as have registers for their sums

Sums = tuple[Pack, Pack, Pack]


class KernelValues(Struct):
    """φ(x), as an expansion sees it."""

    size: int  # the number of stored points
    n_summed: int  # the first of them, whose terms were summed ahead
    slot: int  # of the row, in the block for which that was done
    values: F32  # k(x_j, x) for each of the others, at j, and finite numbers up to a whole pack
    norm2: float  # k(x, x)


class Expansion(Space, saved_as="expansion"):
    """α = scale · iterate. The arrays have a column for each stored point, and then zeros."""

    iterate: F32x2 = saved(shape=("scores", "capacity"), merge=Merge.REFIT)
    mean_offset: F32x2 = saved(shape=("scores", "capacity"), merge=Merge.REFIT)
    gradient_sum: F32x2 = saved(shape=("scores", "capacity"), merge=Merge.REFIT)
    gradient_norm2: float = saved(merge=Merge.REFIT)

    gradient_products: F64 = scratch()  # ⟨gradient_sum, φ(x)⟩

    # For each slot of a block, what has been summed ahead.
    n_summed: I64 = scratch()  # the points; 0 once the row is scored, or their α are rewritten
    whole_spans: F64 = scratch()  # the sums over those: see `totals_of`
    last_span: F32x3 = scratch()  # for each score, the lanes of the sums over the other points

    @compiled
    def dot(self, phi: KernelValues) -> None:
        """z = Σ_j α_j k(x_j, x). The same pass finds it for θ̄ and for the gradient sum."""
        for k in range(len(self.scores)):
            z, offset, gradients, sums = 0.0, 0.0, 0.0, _zeros(phi.values)
            if phi.n_summed:
                totals, lanes = self.totals_of(phi.slot, 1), self.last_span[phi.slot, k]
                z, offset, gradients = totals[3 * k], totals[3 * k + 1], totals[3 * k + 2]
                sums = simd.load(lanes, 0), simd.load(lanes, LANES), simd.load(lanes, 2 * LANES)
            for span in range(phi.n_summed // SPAN * SPAN, phi.size, SPAN):
                start, end = max(span, phi.n_summed), min(span + SPAN, phi.size)
                sums = self.plus_terms(sums, k, phi.values[start:end], start)
                z += simd.total(sums[0])
                offset += simd.total(sums[1])
                gradients += simd.total(sums[2])
                sums = _zeros(phi.values)
            self.scores[k] = self.last[k] = self.scale * z
            self.mean[k] = self.mean_of(z, offset)
            self.gradient_products[k] = gradients

    @inlined
    def totals_of(self, slot: int, n_slots: int) -> F64:
        """The part of `whole_spans` for these rows: row after row, and score after score."""
        size = N_SUMS * len(self.scores)
        return self.whole_spans[size * slot : size * (slot + n_slots)]

    @inlined
    def add_whole_span(self, values: F32, start: int, totals: F64) -> None:
        """Add a span's sums to four rows', given the kernel's values for one row after another.

        `ROWS_AT_ONCE` share each load of the coefficients, and do not wait for each other.
        """
        n_scores = len(self.scores)
        for k in range(n_scores):
            for row in range(0, QUAD, ROWS_AT_ONCE):
                a = b = c = d = _zeros(values)
                for j in range(0, SPAN, LANES):
                    coefficients, i = self.packs_at(k, start + j), row * SPAN + j
                    a = _plus(a, coefficients, simd.load(values, i))
                    b = _plus(b, coefficients, simd.load(values, i + SPAN))
                    if ROWS_AT_ONCE == QUAD:
                        c = _plus(c, coefficients, simd.load(values, i + 2 * SPAN))
                        d = _plus(d, coefficients, simd.load(values, i + 3 * SPAN))
                own = totals[N_SUMS * (k + row * n_scores) :]
                _add_totals(own, a)
                _add_totals(own[N_SUMS * n_scores :], b)
                if ROWS_AT_ONCE == QUAD:
                    _add_totals(own[2 * N_SUMS * n_scores :], c)
                    _add_totals(own[3 * N_SUMS * n_scores :], d)

    @inlined
    def begin_last_span(self, values: F32, start: int, slot: int) -> None:
        """Keep the lanes of a span that is not yet whole, for `dot` to go on from."""
        for k in range(len(self.scores)):
            sums, lanes = self.plus_terms(_zeros(values), k, values, start), self.last_span[slot, k]
            simd.store(lanes, 0, sums[0])
            simd.store(lanes, LANES, sums[1])
            simd.store(lanes, 2 * LANES, sums[2])

    @inlined
    def plus_terms(self, sums: Sums, k: int, values: F32, start: int) -> Sums:
        """With the terms of the points from `start` on, at which the kernel has these values."""
        for j in range(0, len(values), LANES):
            sums = _plus(sums, self.packs_at(k, start + j), simd.load(values, j))
        return sums

    @inlined
    def packs_at(self, k: int, j: int) -> Sums:
        """The k-th score's three coefficients, for a pack of points from the j-th."""
        alpha, offset, gradient_sum = self.iterate[k], self.mean_offset[k], self.gradient_sum[k]
        return simd.load(alpha, j), simd.load(offset, j), simd.load(gradient_sum, j)

    @compiled
    def add(self, phi: KernelValues, gamma: float, gradient: F64) -> None:
        """α_t = −γ_t g_t. The learner then stores x_t, unless g_t is 0."""
        if self.offset_scale < SMALLEST_OFFSET_SCALE or not SMALLEST_SCALE <= abs(self.scale) <= 1:
            self.fold_scalars(phi)
        self.track_norm(phi, gamma, gradient)
        t = phi.size
        for k in range(len(gradient)):
            alpha = -gamma * gradient[k] / self.scale
            self.iterate[k, t] = alpha
            self.mean_offset[k, t] = self.offset_per_move() * alpha
            self.gradient_sum[k, t] = gradient[k]
            change = gradient[k] * (2 * self.gradient_products[k] + gradient[k] * phi.norm2)
            self.gradient_norm2 = max(self.gradient_norm2 + change, 0.0)

    @compiled
    def fold_scalars(self, phi: KernelValues) -> None:
        scale, offset_scale, mean_weight = self.scale, self.offset_scale, self.mean_weight
        negligible = NEGLIGIBLE * math.sqrt(self.norm2 / max(phi.norm2, 1.0))
        for k in range(len(self.iterate)):
            alpha, offset = self.iterate[k], self.mean_offset[k]
            for j in range(phi.size):
                last = scale * np.float64(alpha[j])
                mean = offset_scale * np.float64(offset[j]) + mean_weight * np.float64(alpha[j])
                alpha[j] = last if abs(last) > negligible else 0.0
                offset[j] = mean if abs(mean) > negligible else 0.0
        self.scale, self.offset_scale, self.mean_weight = 1.0, 1.0, 0.0
        self.n_summed[:] = 0

    def rebuild(self) -> None:
        super().rebuild()
        self.gradient_products = np.zeros(self.n_scores)
        self.whole_spans = np.zeros(BLOCK * self.n_scores * N_SUMS)
        self.last_span = aligned_zeros((BLOCK, self.n_scores, N_SUMS * LANES), np.float32)
        self._drop_sums()

    def _drop_sums(self) -> None:
        self.n_summed = np.zeros(BLOCK, np.int64)

    def resize(self, size: int) -> None:
        self._drop_sums()  # the points are laid out afresh, even if they are no more
        if (capacity := simd.padded(size)) == self.capacity:
            return
        self.iterate = resized(self.iterate, capacity, axis=1)
        self.mean_offset = resized(self.mean_offset, capacity, axis=1)
        self.gradient_sum = resized(self.gradient_sum, capacity, axis=1)

    def add_score(self, split_share: float | None) -> None:
        super().add_score(split_share)
        self.gradient_norm2 = 0.0

    def set_coefficients(self, last: F64x2, mean: F64x2, norm2: float, retired: float) -> None:
        """`assign`, for other points. The gradient sums of the old ones had the norm `retired`."""
        self.assign(last, mean, norm2)
        self._retire_gradient_sum(retired)

    def _retire_gradient_sum(self, norm: float) -> None:
        """The sum needs all its points, so only its norm is kept, and a new one begins.

        By the triangle inequality the lower bound still holds, though less tightly.
        """
        self.retired_norm += norm
        self.clear_gradient_sum()

    def clear_gradient_sum(self) -> None:
        self.gradient_sum, self.gradient_norm2 = np.zeros_like(self.iterate), 0.0
        self._drop_sums()

    @inlined
    def gradient_norm(self) -> float:
        return math.sqrt(self.gradient_norm2)

    @property
    def has_overflowed(self) -> bool:
        return not math.isfinite(self.norm2 + self.gradient_norm2)

    def check_size(self, size: int) -> None:
        require(self.capacity == simd.padded(size), "α does not fit its points")


@inlined
def _zeros(like: F32) -> Sums:
    zeros = simd.zeros_like(like)
    return zeros, zeros, zeros


@inlined
def _plus(sums: Sums, coefficients: Sums, kernel: Pack) -> Sums:
    alpha, offset, gradient_sum = coefficients
    return sums[0] + kernel * alpha, sums[1] + kernel * offset, sums[2] + kernel * gradient_sum


@inlined
def _add_totals(totals: F64, sums: Sums) -> None:
    totals[0] += simd.total(sums[0])
    totals[1] += simd.total(sums[1])
    totals[2] += simd.total(sums[2])
