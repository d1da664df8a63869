"""The ℓ1 ball, by exponentiated gradient (Kivinen and Warmuth, 1997) over its 2d corners:

    S = −Σ g_t x_t      θ_j = D sinh(η S_j) / Σ_i cosh(η S_i)      η ≈ α / Δ

Δ adds up what each step lost against the potential (1/η) log mean_i cosh(η S_i), as in AdaHedge
(de Rooij, van Erven, Grünwald and Koolen, 2014). A new coordinate or a smaller η only lowers that
potential, so the regret is at most D(Δ + log(2d)/η). With a = ‖g x‖∞ a step loses at most ηa² and
at most 2a, which gives Δ² ≤ (2α + 4)Σa², and a gap under 6GDR√(log(2d)/n) on every sequence.

In the terms of `sgd`, `add` moves S, with η in place of γ, and `project` divides by Σ cosh.
"""

import math
from typing import ClassVar

import numpy as np

from ..._jit.arrays import F64, F64x2, resized
from ..._jit.compiler import compiled, inlined
from .. import defaults
from ..rows.example import Features
from ..state import saved
from .space import Travel, inner, with_new_score
from .weights import SMALLEST_OFFSET_SCALE, SMALLEST_SCALE, Weights

SLACK = 1.1  # a new η costs a pass over all coordinates, so it is set this much lower than needed


class MirrorWeights(Weights, saved_as="mirror_weights"):
    """`iterate` holds sinh(ηS) and `masses` cosh(ηS), both times exp(−shift).

    One idle coordinate, whose S stays 0, is counted beside those that have been seen.
    """

    geometry: ClassVar[str] = "l1"

    dual: F64x2 = saved(shape=("scores", "capacity"))  # S
    masses: F64x2 = saved(shape=("scores", "capacity"))
    total: float = saved(1.0)  # of the masses
    folded_total: float = saved(1.0)  # the average loses digits as the total moves away from this
    shift: float = saved()
    rate: float = saved()  # η
    lost: float = saved()  # Δ

    def __init__(self, n_scores: int, radius: float, travel: Travel) -> None:
        self.dual, self.masses = np.zeros((2, n_scores, 0))
        super().__init__(n_scores, radius, travel)

    @inlined
    def dual_norm2(self, phi: Features) -> float:
        return _largest(phi.values[: phi.size]) ** 2

    @compiled
    def add(self, phi: Features, gamma: float, gradient: F64) -> None:
        steepest = _largest(gradient) * _largest(phi.values[: phi.size])
        if self.offset_scale < SMALLEST_OFFSET_SCALE:
            self.fold_scalars()

        mean_before = self.total / self.dimension()
        self.admit(phi)
        is_small_step = self.lost > 0 and self.rate * steepest <= 2  # so no mass can overflow
        self.move_dual(phi, gradient, is_small_step)
        if not is_small_step:
            self.lost += 2 * steepest
        elif steepest > 0:
            rise = math.log(self.total / self.dimension() / mean_before) / self.rate
            self.lost += max(0.0, rise + inner(gradient, self.scores) / self.radius)

        if self.lost > 0 and (not is_small_step or self.rate * self.lost > defaults.MIRROR_ALPHA):
            self.rate = defaults.MIRROR_ALPHA / (SLACK * self.lost)
            self.fold_scalars()
        elif not SMALLEST_SCALE < self.total / self.folded_total < 1 / SMALLEST_SCALE:
            self.fold_scalars()

    @inlined
    def project(self) -> None:
        self.scale = self.radius / self.total

    @inlined
    def dimension(self) -> int:
        return 1 + len(self.iterate) * self.n_live

    @inlined
    def admit(self, phi: Features) -> None:
        first = self.n_live
        for i in range(phi.size):
            if not phi.is_filler(i):
                self.revive_one(phi.coordinates[i])
        for i in range(first, self.n_live):
            for k in range(len(self.iterate)):
                self.masses[k, self.live[i]] = math.exp(-self.shift)
                self.total += self.masses[k, self.live[i]]

    @inlined
    def move_dual(self, phi: Features, gradient: F64, reweighs: bool) -> None:
        offset_per_move = self.offset_per_move()
        for k in range(len(gradient)):
            for i in range(phi.size if gradient[k] != 0 else 0):
                j = phi.coordinates[i]
                self.gradient_sum[k, j] += gradient[k] * phi.values[i]
                self.dual[k, j] -= gradient[k] * phi.values[i]
                if reweighs:
                    iterate, mass = self.iterate[k, j], self.masses[k, j]
                    self.weigh(k, j)
                    self.mean_offset[k, j] += offset_per_move * (self.iterate[k, j] - iterate)
                    self.total += self.masses[k, j] - mass

    @inlined
    def weigh(self, k: int, j: int) -> None:
        exponent = self.rate * self.dual[k, j]
        up, down = math.exp(exponent - self.shift) / 2, math.exp(-exponent - self.shift) / 2
        self.iterate[k, j], self.masses[k, j] = up - down, up + down

    @compiled
    def fold_scalars(self) -> None:
        """Move all of θ̄ into `mean_offset`, and weigh every coordinate afresh."""
        live, farthest = self.live[: self.n_live], 0.0
        for k in range(len(self.iterate)):
            for j in live:
                self.mean_offset[k, j] = self.mean_of(self.iterate[k, j], self.mean_offset[k, j])
                farthest = max(farthest, abs(self.dual[k, j]))
        self.offset_scale, self.mean_weight = 1.0, 0.0
        self.shift = self.rate * farthest
        self.total = math.exp(-self.shift)
        for k in range(len(self.iterate)):
            for j in live:
                self.weigh(k, j)
                self.total += self.masses[k, j]
        self.folded_total = self.total
        self.project()

    def _set_capacity(self, capacity: int) -> None:
        super()._set_capacity(capacity)
        self.dual = resized(self.dual, capacity, axis=1)
        self.masses = resized(self.masses, capacity, axis=1)

    def add_score(self, split_share: float | None) -> None:
        """What was learned carries over, but the bound is for a start from θ = 0."""
        self.mean_offset = with_new_score(self.coefficients()[1], split_share)
        self.offset_scale, self.mean_weight = 1.0, 0.0
        self.dual = with_new_score(self.dual, 1.0 if split_share else None)
        self.iterate, self.masses, self.gradient_sum = np.zeros((3, *self.dual.shape))
        self.is_exact &= self.lost == 0
        self.rebuild()
        self.fold_scalars()

    @compiled
    def gradient_norm(self) -> float:
        largest = 0.0
        for k in range(len(self.gradient_sum)):
            largest = max(largest, _largest(self.gradient_sum[k]))
        return largest

    @inlined
    def bound_factor(self) -> float:
        return math.sqrt(math.log(2 * self.dimension()))

    @inlined
    def n_scores_in_G(self) -> int:
        return 1  # in the ℓ∞ norm, a gradient is no larger than that of one score


@compiled
def _largest(values: F64) -> float:
    """The ℓ∞ norm."""
    largest = 0.0
    for value in values:
        largest = max(largest, abs(value))
    return largest
