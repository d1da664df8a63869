"""θ as a vector of weights:

    z_t = Σ_j θ_j φ_j(x_t)        θ_j ← θ_j − γ_t g_t φ_j(x_t)

A step touches only the features that are present. Without a ball, `rarity` may lengthen it for the
rare ones.
"""

import math

import numpy as np

from ..._jit import simd
from ..._jit.arrays import F64, U32, F64x2, Flags, resized
from ..._jit.compiler import apart, compiled, inlined
from ..._jit.simd import WIDE_LANES
from ..rows.example import Features, Vector
from ..state import Merge, Sizes, require, saved, scratch
from . import deinterleaved
from .rarity import Rarity
from .space import Space, Travel, inner

SMALLEST_SCALE = 1e-4  # the average loses this many digits to cancellation before a fold
SMALLEST_OFFSET_SCALE = 1e-150
NEGLIGIBLE2 = 1e-36  # a squared weight this far below ‖θ‖² cannot change a float64 score


class Weights(Space, saved_as="weights"):
    """Folding the scalars visits only the live coordinates.

    Each visit shrinks a weight by `SMALLEST_SCALE`, so one that is not stepped on dies within a few
    visits, and they cost O(1) for each step on it.
    """

    iterate: F64x2 = saved(shape=("scores", "capacity"), merge=Merge.REFIT)
    mean_offset: F64x2 = saved(shape=("scores", "capacity"), merge=Merge.REFIT)
    gradient_sum: F64x2 = saved(shape=("scores", "capacity"), merge=Merge.REFIT)
    is_live: Flags = saved(shape=("capacity",), merge=Merge.REFIT)
    live: U32 = saved(shape=("capacity",), merge=Merge.REFIT)
    n_live: int = saved(most="capacity", merge=Merge.REFIT)
    n_dense: int = saved(most="n_live", merge=Merge.REFIT)  # coordinates below this never die
    rarity: Rarity = saved()

    is_deinterleaved: bool = scratch()  # only within a compiled call, on strided vectors

    def __init__(self, n_scores: int, radius: float, travel: Travel) -> None:
        self.rarity = Rarity()
        super().__init__(n_scores, radius, travel)

    @inlined
    def dot(self, phi: Features) -> None:
        for k in range(len(self.scores)):
            iterate, offset = _products(self.iterate[k], self.mean_offset[k], phi)
            self.scores[k] = self.scale * iterate
            if phi.clipped_part.size:
                more = _products(self.iterate[k], self.mean_offset[k], phi.clipped_part)
                iterate, offset = iterate + more[0], offset + more[1]
            self.last[k], self.mean[k] = self.scale * iterate, self.mean_of(iterate, offset)

    @inlined
    def precondition(self, phi: Features, n_steps: float) -> float:
        self.rarity.observe(phi.indicators, n_steps)
        return self.rarity.extra_norm2

    @inlined
    def add(self, phi: Features, gamma: float, gradient: F64) -> None:
        if self.is_fold_due():
            self.fold_scalars()
        self.track_norm(phi, gamma, gradient)
        if not inner(gradient, gradient) > 0:
            return
        if not 0 < _span(phi) <= self.n_dense:
            self.revive(phi)
        for k in range(len(gradient)):
            if gradient[k] != 0:
                self.add_to_row(k, phi, -gamma * gradient[k] / self.scale, gradient[k])
        if self.rarity.extra_norm2 > 0:
            self.add_extra_steps(phi.indicators, gamma, gradient)

    @inlined
    def is_ready_for(self, phi: Features) -> bool:
        """Whether a vector is in packs, and `add` would neither fold nor revive for it."""
        return (0 < _span(phi) <= self.n_dense) and not self.is_fold_due()

    @compiled
    def set_deinterleaved(self, is_on: bool) -> None:
        """While it is on, only `dot_packed` and `add_packed` may use the one score's arrays."""
        self.is_deinterleaved = is_on
        deinterleaved.rearrange(self.iterate[0], self.n_dense, is_on)
        deinterleaved.rearrange(self.mean_offset[0], self.n_dense, is_on)
        deinterleaved.rearrange(self.gradient_sum[0], self.n_dense, is_on)

    @inlined
    def dot_packed(self, phi: Features) -> tuple[float, float]:
        """The products with `iterate` and `mean_offset`, of a vector that it `is_ready_for`."""
        if self.is_deinterleaved:
            return deinterleaved.products(self.iterate[0], self.mean_offset[0], phi)
        return _packed_products(self.iterate[0], self.mean_offset[0], phi)

    @inlined
    def add_packed(self, phi: Features, gamma: float, g: float, z: float) -> None:
        """`precondition` and `add` for a vector that it `is_ready_for`, with one score z."""
        move = gamma * apart(g * apart(-1 / self.scale))
        if self.is_deinterleaved:
            offset, offset_move = self.mean_offset[0], apart(self.offset_per_move()) * move
            iterate, gradient_sum = self.iterate[0], self.gradient_sum[0]
            deinterleaved.add(phi, iterate, move, offset, offset_move, gradient_sum, g)
        else:
            self.add_packs(0, phi, move, g)
        self.track_move(gamma, g * z, g * g * phi.norm2)
        self.rarity.n_rows += self.rarity.is_on

    @inlined
    def is_fold_due(self) -> bool:
        is_scale_usable = SMALLEST_SCALE <= abs(self.scale) <= 1
        return self.offset_scale < SMALLEST_OFFSET_SCALE or not is_scale_usable

    @inlined
    def add_packs(self, k: int, phi: Features, move: float, gradient: float) -> None:
        iterate, offset, gradient_sum = self.iterate[k], self.mean_offset[k], self.gradient_sum[k]
        offset_move = apart(self.offset_per_move()) * move
        for i in range(0, _span(phi), WIDE_LANES):
            values = _pack_at(phi, i)
            simd.store(iterate, i, simd.load(iterate, i) + move * values)
            simd.store(offset, i, simd.load(offset, i) + offset_move * values)
            simd.store(gradient_sum, i, simd.load(gradient_sum, i) + gradient * values)

    @inlined
    def add_to_row(self, k: int, phi: Features, move: float, gradient: float) -> None:
        if _span(phi):
            self.add_packs(k, phi, move, gradient)
            return
        iterate, offset, gradient_sum = self.iterate[k], self.mean_offset[k], self.gradient_sum[k]
        offset_move = self.offset_per_move() * move
        for i in range(phi.size):
            j, value = phi.coordinates[i], phi.values[i]
            iterate[j] += move * value
            offset[j] += offset_move * value
            gradient_sum[j] += gradient * value

    @compiled
    def add_extra_steps(self, indicators: Vector, gamma: float, gradient: F64) -> None:
        """Take γ g (M − I) φ from θ. Travel is in M's norm, while `norm2` stays Euclidean."""
        self.travel.record(0.0, gamma * gamma * inner(gradient, gradient) * self.rarity.extra_norm2)
        rate, offset_per_move, growth = -gamma / self.scale, self.offset_per_move(), 0.0
        for i in range(indicators.size):
            j = indicators.coordinates[i]
            step = rate * self.rarity.extra_step(j) * indicators.values[i]
            for k in range(len(gradient)):
                move = step * gradient[k]
                growth += move * (2 * self.iterate[k, j] + move)
                self.iterate[k, j] += move
                self.mean_offset[k, j] += offset_per_move * move
        self.norm2 = max(self.norm2 + self.scale * self.scale * growth, 0.0)

    @inlined
    def dot_average(self, phi: Features) -> None:
        """Set `mean` alone, for an average that goes with other features than θ does."""
        for k in range(len(self.scores)):
            iterate, offset = _products(self.iterate[k], self.mean_offset[k], phi)
            self.mean[k] = self.mean_of(iterate, offset)

    @compiled
    def revive(self, phi: Features) -> None:
        span = _span(phi)
        for i in range(span or phi.size):
            self.revive_one(i if span else int(phi.coordinates[i]))
        self.n_dense = max(self.n_dense, span)

    @inlined
    def revive_one(self, j: int) -> None:
        if not self.is_live[j]:
            self.is_live[j] = True
            self.live[self.n_live] = j
            self.n_live += 1

    @compiled
    def fold_scalars(self) -> None:
        if self.offset_scale < SMALLEST_OFFSET_SCALE:  # once in 500 half-lives, or at a drift
            for k in range(len(self.iterate)):
                for j in range(self.mean_offset.shape[1]):
                    self.mean_offset[k, j] *= self.offset_scale
            self.offset_scale = 1.0
        carried = self.mean_weight / self.offset_scale
        n_kept = 0
        for i in range(self.n_live):
            j = self.live[i]
            size2 = 0.0
            for k in range(len(self.iterate)):
                self.mean_offset[k, j] += carried * self.iterate[k, j]
                self.iterate[k, j] *= self.scale
                size2 += self.iterate[k, j] * self.iterate[k, j]
            if j < self.n_dense or size2 > NEGLIGIBLE2 * self.norm2:
                self.live[n_kept] = j
                n_kept += 1
            else:
                self.is_live[j] = False
                for k in range(len(self.iterate)):
                    self.iterate[k, j] = 0.0
        self.n_live = n_kept
        self.scale, self.mean_weight = 1.0, 0.0

    def resize(self, size: int) -> None:
        if (capacity := simd.padded(size, WIDE_LANES)) != self.capacity:
            self._set_capacity(capacity)

    def _set_capacity(self, capacity: int) -> None:
        self.iterate = resized(self.iterate, capacity, axis=1)
        self.mean_offset = resized(self.mean_offset, capacity, axis=1)
        self.gradient_sum = resized(self.gradient_sum, capacity, axis=1)
        self.is_live = resized(self.is_live, capacity)
        self.live = resized(self.live, capacity)
        self.rarity.resize(capacity)

    def set_weights(self, last: F64x2, mean: F64x2, gradient_sum: F64x2) -> None:
        """`assign`, with the gradient sum."""
        self.assign(last, mean, float(np.sum(last * last)))
        self.gradient_sum = gradient_sum
        size = self.n_live = last.shape[1]
        self.is_live, self.live = np.ones(size, bool), np.arange(size, dtype=np.uint32)
        self._set_capacity(simd.padded(size, WIDE_LANES))

    @compiled
    def gradient_norm(self) -> float:
        """In packs, so that spare capacity cannot change how the sum rounds."""
        squares = simd.zeros_like(self.gradient_sum)
        for i in range(0, self.gradient_sum.size, WIDE_LANES):
            pack = simd.load(self.gradient_sum, i)
            squares = squares + pack * pack
        return math.sqrt(simd.total(squares))

    def check_size(self, size: int) -> None:
        require(self.capacity == simd.padded(size, WIDE_LANES), "θ does not fit its features")

    def check(self, sizes: Sizes) -> None:
        listed = np.sort(self.live[: self.n_live])
        is_listed = np.array_equal(listed, np.flatnonzero(self.is_live))
        require(is_listed and self.is_live[: self.n_dense].all(), "its live coordinates disagree")
        require(np.all(self.live < self.capacity), "a live coordinate is out of range")
        n_counts = self.capacity * self.rarity.is_on
        require(len(self.rarity.counts) == n_counts, "its counts do not fit its coordinates")


@inlined
def _span(x: Vector) -> int:
    """The coordinates that a vector covers, if it can be read in packs, or else 0."""
    return x.size * (x.is_dense + 2 * x.is_strided)


@inlined
def _pack_at(x: Vector, coordinate: int) -> simd.Pack:
    if x.is_strided:
        return simd.load_spread(x.values, coordinate >> 1)
    return simd.load(x.values, coordinate)


@inlined
def _packed_products(a: F64, b: F64, x: Vector) -> tuple[float, float]:
    """a·x and b·x. Odd and even packs are summed apart, so that each waits for half as many."""
    span, a_even = _span(x), simd.zeros_like(a)
    a_odd = b_even = b_odd = a_even
    for i in range(0, span, 2 * WIDE_LANES):
        values = _pack_at(x, i)
        a_even, b_even = a_even + simd.load(a, i) * values, b_even + simd.load(b, i) * values
        if i + WIDE_LANES < span:
            values = _pack_at(x, i + WIDE_LANES)
            a_odd = a_odd + simd.load(a, i + WIDE_LANES) * values
            b_odd = b_odd + simd.load(b, i + WIDE_LANES) * values
    return simd.total(a_even + a_odd), simd.total(b_even + b_odd)


@inlined
def _products(a: F64, b: F64, x: Vector) -> tuple[float, float]:
    """a·x and b·x."""
    if _span(x):
        return _packed_products(a, b, x)
    with_a = with_b = 0.0
    for i in range(x.size):
        with_a += a[x.coordinates[i]] * x.values[i]
        with_b += b[x.coordinates[i]] * x.values[i]
    return with_a, with_b
