"""The ℓ1 ball, by exponentiated gradient (Kivinen and Warmuth, 1997) over its 2d corners:

    S = −Σ g_t x_t      θ_j = D sinh(η S_j) / Σ_i cosh(η S_i)      η ≈ α / Δ

Δ adds up what each step lost against the potential (1/η) log mean_i cosh(η S_i), as in AdaHedge
(de Rooij, van Erven, Grünwald and Koolen, 2014). A new coordinate or a smaller η only lowers that
potential, so the regret is at most D(Δ + log(2d)/η). With a = ‖g x‖∞ a step loses at most ηa² and
at most 2a, which gives Δ² ≤ (2α + 4)Σa², and a gap under 6GDR√(log(2d)/n) on every sequence.
"""

import math

import numpy as np

from .averaging import Average
from .compiler import compiled, inlined
from .example import Example, Vector
from .head import Linear
from .sgd import Sgd
from .struct import F64x2, resized
from .weights import SMALLEST_REMAINDER, SMALLEST_SCALE, Weights

BOLDNESS = 4.0  # α
SLACK = 1.1  # a new η costs a sweep of all coordinates, so it is set this much lower than needed


class MirrorWeights(Weights):
    """`iterate` holds sinh(ηS) and `masses` cosh(ηS), both times exp(−shift).

    One idle coordinate, whose S stays 0, is counted beside those that have been seen.
    """

    dual: F64x2  # S
    masses: F64x2
    total: float = 1.0
    swept_total: float = 1.0  # the average loses digits as the total moves away from this
    shift: float
    rate: float  # η
    lost: float  # Δ

    def __init__(self, sgd: Sgd) -> None:
        self.dual, self.masses = np.zeros((2, sgd.n_scores, 0))
        super().__init__(sgd)

    def resize(self, size: int) -> None:
        super().resize(size)
        room = self.iterate.shape[1]
        self.dual = resized(self.dual, room, axis=1)
        self.masses = resized(self.masses, room, axis=1)

    def add_score(self) -> None:
        """What was learned carries over, but the bound is for a start from θ = 0."""
        self.sweep()  # moves the average into the remainder
        carry = self.sgd.add_score()
        self.dual, self.remainder = carry(self.dual, share=1.0), carry(self.remainder)
        self.iterate, self.masses, self.gradient_sum = np.zeros((3, *self.dual.shape))
        self.sgd.is_exact &= self.lost == 0
        self.sweep()

    def gradient_norm(self) -> float:
        return float(np.abs(self.gradient_sum).max())

    @inlined
    def dimension(self) -> int:
        return 1 + self.sgd.n_scores * self.n_live

    @compiled
    def learn(self, example: Example, x: Vector) -> None:
        sgd = self.sgd
        largest = steepest = slope_times_score = 0.0
        for i in range(x.size):
            largest = max(largest, abs(x.values[i]))
        sgd.begin_step(example, largest * largest)
        for k in range(sgd.n_scores):
            steepest = max(steepest, abs(sgd._gradient[k]) * largest)
            slope_times_score += sgd._gradient[k] * sgd._scores[k]
        if sgd.averager.of_remainder < SMALLEST_REMAINDER:
            self.sweep()

        mean_before = self.total / self.dimension()
        self.admit(x)
        is_gentle = self.lost > 0 and self.rate * steepest <= 2  # so no mass can overflow
        self.step_dual(x, is_gentle)
        if not is_gentle:
            self.lost += 2 * steepest
        elif steepest > 0:
            rise = math.log(self.total / self.dimension() / mean_before) / self.rate
            self.lost += max(0.0, rise + slope_times_score / sgd.rule.radius)

        if self.lost > 0 and (not is_gentle or self.rate * self.lost > BOLDNESS):
            self.rate = BOLDNESS / (SLACK * self.lost)
            self.sweep()
        elif not SMALLEST_SCALE < self.total / self.swept_total < 1 / SMALLEST_SCALE:
            self.sweep()
        sgd.scale = sgd.rule.radius / self.total
        if sgd.averager.kind != Average.UNIFORM:
            sgd.averager.take_in(sgd.scale)

    @inlined
    def admit(self, x: Vector) -> None:
        first = self.n_live
        self.revive(x)
        for i in range(first, self.n_live):
            for k in range(self.sgd.n_scores):
                self.masses[k, self.live[i]] = math.exp(-self.shift)
                self.total += self.masses[k, self.live[i]]

    @inlined
    def step_dual(self, x: Vector, reweighs: bool) -> None:
        averager = self.sgd.averager
        compensation = -averager.of_iterate / averager.of_remainder
        for k in range(self.sgd.n_scores):
            gradient = self.sgd._gradient[k]
            for i in range(x.size if gradient != 0 else 0):
                j = x.coordinates[i]
                self.gradient_sum[k, j] += gradient * x.values[i]
                self.dual[k, j] -= gradient * x.values[i]
                if reweighs:
                    iterate, mass = self.iterate[k, j], self.masses[k, j]
                    self.weigh(k, j)
                    self.remainder[k, j] += compensation * (self.iterate[k, j] - iterate)
                    self.total += self.masses[k, j] - mass

    @inlined
    def weigh(self, k: int, j: int) -> None:
        exponent = self.rate * self.dual[k, j]
        up, down = math.exp(exponent - self.shift) / 2, math.exp(-exponent - self.shift) / 2
        self.iterate[k, j], self.masses[k, j] = up - down, up + down

    @compiled
    def sweep(self) -> None:
        """Multiply the average's scalars into the remainder, and weigh every coordinate afresh."""
        sgd, averager = self.sgd, self.sgd.averager
        live, farthest = self.live[: self.n_live], 0.0
        for k in range(sgd.n_scores):
            for j in live:
                self.remainder[k, j] *= averager.of_remainder
                self.remainder[k, j] += averager.of_iterate * self.iterate[k, j]
                farthest = max(farthest, abs(self.dual[k, j]))
        averager.of_remainder, averager.of_iterate = 1.0, 0.0
        self.shift = self.rate * farthest
        self.total = math.exp(-self.shift)
        for k in range(sgd.n_scores):
            for j in live:
                self.weigh(k, j)
                self.total += self.masses[k, j]
        self.swept_total = self.total
        sgd.scale = sgd.rule.radius / self.total


class Mirror(Linear):
    """φ(x) = x, with ‖θ‖₁ ≤ D."""

    weights: MirrorWeights
