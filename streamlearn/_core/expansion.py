"""Kernel SGD: θ = Σ α_j φ(x_j), with one more α for each sample."""

import math
from typing import Any

import numpy as np

from . import simd
from .compiler import compiled, inlined
from .example import Example
from .head import Head
from .points import Points
from .profiles import Profile
from .sgd import Sgd
from .simd import LANES
from .struct import F32, F64, I64, F32x2, Struct, resized

# Float32 leaves little room for lazy scalars, and a row costs one pass over α in any case.
SMALLEST_SCALE = 0.25
SMALLEST_REMAINDER = 1e-3
NEGLIGIBLE = 1e-15  # of ‖θ‖; smaller coefficients would decay into slow subnormal numbers
GROWTH = 1.5


class Expansion(Struct):
    """The three vectors that `Sgd` describes, as coefficients of the stored points."""

    sgd: Sgd
    profile: Profile
    iterate: F32x2
    remainder: F32x2
    gradient_sum: F32x2
    gradient_norm2: float

    _similarities: F32
    _gradient_products: F64  # ⟨gradient_sum, φ(x)⟩
    _diagonal: float

    def __init__(self, sgd: Sgd, profile: Profile) -> None:
        iterate, remainder, gradient_sum = np.zeros((3, sgd.n_scores, LANES))
        super().__init__(
            sgd=sgd,
            profile=profile,
            iterate=iterate,
            remainder=remainder,
            gradient_sum=gradient_sum,
        )

    def rebuild(self) -> None:
        self._similarities = np.zeros(self.iterate.shape[1], np.float32)
        self._gradient_products = np.zeros(self.sgd.n_scores)

    def reserve(self, capacity: int) -> None:
        room = simd.padded(capacity)
        self.iterate = resized(self.iterate, room, axis=1)
        self.remainder = resized(self.remainder, room, axis=1)
        self.gradient_sum = resized(self.gradient_sum, room, axis=1)
        self.rebuild()

    def add_score(self) -> None:
        carry = self.sgd.add_score()
        self.iterate, self.remainder = carry(self.iterate), carry(self.remainder)
        self._restart_gradient_sum()

    def keep(self, points: I64) -> None:
        """Forget the other points.

        The gradient sum needs them all, so the ledger keeps its norm and a new one begins. By the
        triangle inequality the lower bound still holds, though less tightly.
        """
        self.iterate, self.remainder = self.iterate[:, points], self.remainder[:, points]
        self.sgd.ledger.retired_norm += self.gradient_norm()
        self.sgd.is_exact = False
        self._restart_gradient_sum()

    def _restart_gradient_sum(self) -> None:
        self.gradient_sum = np.zeros_like(self.iterate)
        self.gradient_norm2 = 0.0
        self.rebuild()

    def gradient_norm(self) -> float:
        return math.sqrt(self.gradient_norm2)

    @compiled
    def evaluate(self, distances2: F32, norms2: F32, norm2: float) -> None:
        similarities = self._similarities
        self.profile.evaluate(distances2, norms2, norm2, similarities)
        self._diagonal = self.profile.diagonal(norm2)
        for k in range(self.sgd.n_scores):
            iterate, remainder, gradient_sum = (
                self.iterate[k],
                self.remainder[k],
                self.gradient_sum[k],
            )
            with_iterate = with_remainder = with_gradients = simd.zeros_like(similarities)
            for i in range(0, len(distances2), LANES):
                similarity = simd.load(similarities, i)
                with_iterate = with_iterate + similarity * simd.load(iterate, i)
                with_remainder = with_remainder + similarity * simd.load(remainder, i)
                with_gradients = with_gradients + similarity * simd.load(gradient_sum, i)
            self.sgd.score(k, simd.total(with_iterate), simd.total(with_remainder))
            self._gradient_products[k] = simd.total(with_gradients)

    @compiled
    def learn(self, example: Example, point: int) -> bool:
        """Step, giving coefficients to `point`. False if they are all zero."""
        sgd = self.sgd
        moves = sgd.begin_step(example, self._diagonal)
        is_faint = sgd.averager.of_remainder < SMALLEST_REMAINDER
        if is_faint or not SMALLEST_SCALE <= abs(sgd.scale) <= 1:
            self.settle(point)
        compensation = sgd.finish_step(self._diagonal)
        for k in range(sgd.n_scores):
            move, gradient = sgd._move[k], sgd._gradient[k]
            self.iterate[k, point] = move
            self.remainder[k, point] = compensation * move
            self.gradient_sum[k, point] = gradient
            change = gradient * (2 * self._gradient_products[k] + gradient * self._diagonal)
            self.gradient_norm2 = max(self.gradient_norm2 + change, 0.0)
        return moves

    @compiled
    def settle(self, n_points: int) -> None:
        """Multiply the scalars into the vectors."""
        sgd, averager = self.sgd, self.sgd.averager
        scale, of_iterate, of_remainder = sgd.scale, averager.of_iterate, averager.of_remainder
        negligible = NEGLIGIBLE * math.sqrt(sgd.norm2 / max(sgd.ledger.largest_features2, 1.0))
        for k in range(sgd.n_scores):
            iterate, remainder = self.iterate[k], self.remainder[k]
            for j in range(n_points):
                last, mean = (
                    scale * iterate[j],
                    of_remainder * remainder[j] + of_iterate * iterate[j],
                )
                iterate[j] = last if abs(last) > negligible else 0.0
                remainder[j] = mean if abs(mean) > negligible else 0.0
        sgd.scale = averager.of_remainder = 1.0
        averager.of_iterate = 0.0


class KernelMachine(Head):
    """Expansions that share their points, and so the cost of measuring distances."""

    points: Points
    expansions: list[Expansion]
    rows_left: int = -1  # if not negative, counts down to a pause in which Python takes over

    def space(self) -> Expansion:
        return self.expansions[0]

    def resize(self, n_coordinates: int) -> None:
        self.points.resize(n_coordinates)

    def add_score(self) -> None:
        for expansion in self.expansions:
            expansion.add_score()

    def make_room(self, example: Example) -> None:
        self.reserve(example, self.next_capacity())

    def next_capacity(self) -> int:
        return max(self.points.capacity, int(GROWTH * self.points.size))

    def reserve(self, example: Example, capacity: int) -> None:
        self.points.make_room(example.x, capacity)
        for expansion in self.expansions:
            expansion.reserve(capacity)

    @inlined
    def output(self) -> Sgd:
        return self.expansions[0].sgd

    @inlined
    def has_room(self, example: Example) -> bool:
        return self.rows_left != 0 and self.points.has_room(example.x)

    @inlined
    def look_ahead(self, block: Any) -> None:
        self.points.look_ahead(block)

    @compiled
    def evaluate(self, example: Example) -> None:
        distances2 = self.points._distances2[
            example.lane, : self.points.measure(example.x, example.lane)
        ]
        norm2 = self.points.norm2_of(example.x)
        for expansion in self.expansions:
            expansion.evaluate(distances2, self.points._norms2, norm2)

    @compiled
    def learn(self, example: Example) -> None:
        moves = False
        for expansion in self.expansions:
            moves |= expansion.learn(example, self.points.size)
        if moves:
            self.points.append(example.x)
        if self.rows_left > 0:
            self.rows_left -= 1
