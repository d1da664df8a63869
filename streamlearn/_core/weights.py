"""θ as explicit weights, with a step that touches only the features present."""

import numpy as np

from . import simd
from .compiler import compiled, inlined
from .example import Example, Vector
from .sgd import Sgd
from .simd import WIDE_LANES
from .struct import F64, U32, F64x2, Flags, Struct, resized

SMALLEST_SCALE = 1e-4  # the average loses this many digits to cancellation before a settling
SMALLEST_REMAINDER = 1e-150
NEGLIGIBLE2 = 1e-36  # a squared weight this far below ‖θ‖² cannot change a float64 score


class Weights(Struct):
    """The three vectors that `Sgd` describes, one row for each score.

    Settling visits only the live coordinates. Each visit shrinks a weight by `SMALLEST_SCALE`, so
    one that is not stepped on dies within a few visits, and they cost O(1) for each step on it.
    """

    sgd: Sgd
    iterate: F64x2
    remainder: F64x2
    gradient_sum: F64x2
    is_live: Flags
    live: U32
    n_live: int
    n_dense: int  # coordinates below this never die

    def __init__(self, sgd: Sgd, size: int = 1) -> None:
        super().__init__(sgd=sgd)
        self.iterate, self.remainder, self.gradient_sum = np.zeros((3, sgd.n_scores, 0))
        self.resize(size)

    def resize(self, size: int) -> None:
        size = simd.padded(size, WIDE_LANES)
        self.iterate = resized(self.iterate, size, axis=1)
        self.remainder = resized(self.remainder, size, axis=1)
        self.gradient_sum = resized(self.gradient_sum, size, axis=1)
        self.is_live = resized(self.is_live, size)
        self.live = resized(self.live, size)

    def add_score(self) -> None:
        carry = self.sgd.add_score()
        self.iterate, self.remainder = carry(self.iterate), carry(self.remainder)
        self.gradient_sum = np.zeros_like(self.iterate)

    def assign(self, iterate: F64x2, remainder: F64x2, gradient_sum: F64x2) -> None:
        """Replace the vectors by approximations of θ's, and project again."""
        self.iterate, self.remainder, self.gradient_sum = iterate, remainder, gradient_sum
        size = self.n_live = iterate.shape[1]
        self.is_live, self.live = np.ones(size, bool), np.arange(size, dtype=np.uint32)
        self.resize(size)
        self.sgd.project(float(np.sum(np.square(self.sgd.scale * iterate))))
        self.sgd.is_exact = False

    def served(self) -> F64x2:
        return self.sgd.served(self.iterate, self.remainder)

    def gradient_norm(self) -> float:
        # Without the zeros, so that spare capacity cannot change how the sum rounds.
        return float(np.sqrt(np.sum(np.square(self.gradient_sum[self.gradient_sum != 0]))))

    @inlined
    def evaluate(self, x: Vector, excess: Vector) -> None:
        for k in range(len(self.iterate)):
            iterate, remainder = _products(self.iterate[k], self.remainder[k], x)
            self.sgd.score(k, iterate, remainder)
            if excess.size:
                more, more_remainder = _products(self.iterate[k], self.remainder[k], excess)
                self.sgd.serve(k, iterate + more, remainder + more_remainder)

    @inlined
    def learn(self, example: Example, x: Vector) -> None:
        if self.sgd.has_one_score():
            self.step(example, x, 1)
        else:
            self.step(example, x, len(self.iterate))

    @inlined
    def step(self, example: Example, x: Vector, n_scores: int) -> None:
        sgd = self.sgd
        moves = sgd.begin_step(example, x.norm2)
        is_faint = sgd.averager.of_remainder < SMALLEST_REMAINDER
        if is_faint or not SMALLEST_SCALE <= abs(sgd.scale) <= 1:
            self.settle()
        compensation = sgd.finish_step(x.norm2)
        if not moves:
            return
        if not x.is_dense or x.size > self.n_dense:
            self.revive(x)
        for k in range(n_scores):
            if sgd._gradient[k] != 0:
                self.add(k, compensation, x)

    @inlined
    def add(self, k: int, compensation: float, x: Vector) -> None:
        iterate, remainder, gradient_sum = self.iterate[k], self.remainder[k], self.gradient_sum[k]
        move, gradient = self.sgd._move[k], self.sgd._gradient[k]
        counter_move = compensation * move
        if x.is_dense:
            for i in range(0, x.size, WIDE_LANES):
                values = simd.load(x.values, i)
                simd.store(iterate, i, simd.load(iterate, i) + move * values)
                simd.store(remainder, i, simd.load(remainder, i) + counter_move * values)
                simd.store(gradient_sum, i, simd.load(gradient_sum, i) + gradient * values)
            return
        for i in range(x.size):
            j, value = x.coordinates[i], x.values[i]
            iterate[j] += move * value
            remainder[j] += counter_move * value
            gradient_sum[j] += gradient * value

    @inlined
    def revive(self, x: Vector) -> None:
        is_live, coordinates = self.is_live, x.coordinates
        for i in range(x.size):
            if not is_live[coordinates[i]]:
                is_live[coordinates[i]] = True
                self.live[self.n_live] = coordinates[i]
                self.n_live += 1
        if x.is_dense:
            self.n_dense = x.size

    @compiled
    def settle(self) -> None:
        """Multiply the scalars into the vectors."""
        sgd, averager = self.sgd, self.sgd.averager
        if averager.of_remainder < SMALLEST_REMAINDER:  # once in 500 half-lives, or at a drift
            for k in range(sgd.n_scores):
                for j in range(self.remainder.shape[1]):
                    self.remainder[k, j] *= averager.of_remainder
            averager.of_remainder = 1.0
        carried = averager.of_iterate / averager.of_remainder
        n_kept = 0
        for i in range(self.n_live):
            j = self.live[i]
            size2 = 0.0
            for k in range(sgd.n_scores):
                self.remainder[k, j] += carried * self.iterate[k, j]
                self.iterate[k, j] *= sgd.scale
                size2 += self.iterate[k, j] * self.iterate[k, j]
            if j < self.n_dense or size2 > NEGLIGIBLE2 * sgd.norm2:
                self.live[n_kept] = j
                n_kept += 1
            else:
                self.is_live[j] = False
                for k in range(sgd.n_scores):
                    self.iterate[k, j] = 0.0
        self.n_live = n_kept
        sgd.scale = 1.0
        averager.of_iterate = 0.0


@inlined
def _products(iterate: F64, remainder: F64, x: Vector) -> tuple[float, float]:
    if x.is_dense:
        first = second = simd.zeros_like(iterate)
        for i in range(0, x.size, WIDE_LANES):
            values = simd.load(x.values, i)
            first = first + simd.load(iterate, i) * values
            second = second + simd.load(remainder, i) * values
        return simd.total(first), simd.total(second)
    with_iterate = with_remainder = 0.0
    for i in range(x.size):
        with_iterate += iterate[x.coordinates[i]] * x.values[i]
        with_remainder += remainder[x.coordinates[i]] * x.values[i]
    return with_iterate, with_remainder
