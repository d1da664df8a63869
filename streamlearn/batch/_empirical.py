"""The loss on a sample held in memory, and stochastic passes over that sample."""

import math
from enum import IntEnum

import numpy as np

from .._core.averaging import CUBIC, polynomial_rate
from .._core.losses import Loss
from .._jit.arrays import F64, I64, U32, F64x2
from .._jit.compiler import compiled, inlined
from .._jit.struct import Struct

PIECEWISE_LINEAR = ("hinge", "absolute", "quantile")  # the losses that `SampleLoss.ascend` knows


class SampleLoss(Struct):
    """A label for each row, and a target: ±1 for a class, with one column for each score."""

    loss: Loss
    labels: I64
    targets: F64x2
    scores: F64x2  # this and the next are fields, since arguments cost more than a small sample
    slopes: F64x2
    probe: F64

    def __init__(self, loss: Loss, labels: I64, targets: F64x2) -> None:
        super().__init__(loss=loss, labels=labels, targets=targets, probe=np.zeros(1))
        self.scores, self.slopes = np.zeros((2, *self.targets.shape))

    @compiled
    def mean(self) -> float:
        """Return the mean loss of `scores`, and write each row's gradient to `slopes`."""
        scores, slopes, total = self.scores, self.slopes, 0.0
        for i in range(len(scores)):
            total += self.loss.evaluate(self.labels[i], self.targets[i], scores[i], slopes[i])
        return total / len(scores)

    @compiled
    def ascend(self, i: int, scores: F64, step: float, slope: F64) -> None:
        """A loss with a kink is the highest of some lines. Move `slope` towards that line's."""
        if len(slope) > 1:
            label = self.labels[i]
            for k in range(len(slope)):
                slope[k] += 1 + step * scores[k] if k == label else step * (scores[k] + 1)
            _project_on_simplex(slope)
            slope[label] -= 1
            return
        # With one score there is one kink, at the target.
        wanted = slope[0] + step * (scores[0] - self.targets[i, 0])
        least, most = self.slope_at(i, -math.inf, slope), self.slope_at(i, math.inf, slope)
        slope[0] = max(least, min(most, wanted))

    @inlined
    def slope_at(self, i: int, score: float, scratch: F64) -> float:
        self.probe[0] = score
        self.loss.evaluate(self.labels[i], self.targets[i], self.probe, scratch)
        return scratch[0]


class Method(IntEnum):
    SGD = 0
    SAGA = 1
    PRIMAL_DUAL = 2


class StochasticSolver(Struct):
    """Minimises the mean loss + l2‖θ‖² over the ball ‖θ‖ ≤ radius.

    SAGA and the primal-dual method remember a slope for each row, and step along the mean gradient
    that those give, corrected by the change in the rows just drawn. SAGA's new slope is the loss's
    derivative; the primal-dual method's comes from `SampleLoss.ascend`.
    """

    method: int
    sample: SampleLoss
    table: F64x2  # the rows; or, if there are `starts`, they are compressed in the next three
    starts: I64
    columns: U32
    values: F64
    boosts: F64  # for each row, 1 / (n × its chance of being drawn)

    radius: float
    l2: float
    batch_size: int
    step: float
    dual_step: float

    theta: F64x2  # a row for each score
    slopes: F64x2
    mean_gradient: F64x2
    average: F64x2  # this and the next three are for SGD
    n_steps: int
    largest_norm: float
    gradient_norms2: float

    _scores: F64
    _slope: F64
    _direction: F64x2

    @compiled
    def run(self, order: I64) -> None:
        for start in range(0, len(order), self.batch_size):
            for i in order[start : start + self.batch_size]:
                self.visit(i)
            self.move()

    @compiled
    def visit(self, i: int) -> None:
        sample, scores, slope, old = self.sample, self._scores, self._slope, self.slopes[i]
        for k in range(len(scores)):
            scores[k] = self.dot(i, self.theta[k])
            slope[k] = old[k]
        if self.method == Method.PRIMAL_DUAL:
            sample.ascend(i, scores, self.dual_step, slope)
        else:
            sample.loss.evaluate(sample.labels[i], sample.targets[i], scores, slope)
        share = 1 / len(self.slopes)
        # SAGA's estimate uses the mean from before this visit.
        weight = self.boosts[i] / self.batch_size - (share if self.method == Method.SAGA else 0.0)
        for k in range(len(scores)):
            change = slope[k] - old[k]
            if change != 0:
                self.add(i, change * weight, self._direction[k])
                if self.method != Method.SGD:
                    self.add(i, change * share, self.mean_gradient[k])
                    old[k] = slope[k]

    @compiled
    def move(self) -> None:
        if self.method == Method.SGD:
            self.gradient_norms2 += _norm2(self._direction)
            self.step = self.largest_norm / math.sqrt(self.gradient_norms2 or 1.0)
        step = self.step
        shrink = 1 / (1 + 2 * step * self.l2)
        for k in range(len(self.theta)):
            theta, direction, mean = self.theta[k], self._direction[k], self.mean_gradient[k]
            for j in range(len(theta)):
                theta[j] = shrink * (theta[j] - step * (direction[j] + mean[j]))
                direction[j] = 0.0
        norm = math.sqrt(_norm2(self.theta))
        if norm > self.radius:
            _mix(self.theta, self.radius / norm, self.theta, 0.0)
        if self.method == Method.SGD:
            self.largest_norm = max(self.largest_norm, min(norm, self.radius))
            weight = polynomial_rate(CUBIC, self.n_steps)
            _mix(self.average, 1 - weight, self.theta, weight)
            self.n_steps += 1

    @inlined
    def dot(self, i: int, vector: F64) -> float:
        total = 0.0
        if len(self.starts):
            for entry in range(self.starts[i], self.starts[i + 1]):
                total += self.values[entry] * vector[self.columns[entry]]
        else:
            row = self.table[i]
            for j in range(len(row)):
                total += row[j] * vector[j]
        return total

    @inlined
    def add(self, i: int, amount: float, vector: F64) -> None:
        if len(self.starts):
            for entry in range(self.starts[i], self.starts[i + 1]):
                vector[self.columns[entry]] += amount * self.values[entry]
        else:
            row = self.table[i]
            for j in range(len(row)):
                vector[j] += amount * row[j]


@inlined
def _norm2(matrix: F64x2) -> float:
    total = 0.0
    for k in range(len(matrix)):
        for j in range(matrix.shape[1]):
            total += matrix[k, j] * matrix[k, j]
    return total


@inlined
def _mix(matrix: F64x2, kept: float, other: F64x2, added: float) -> None:
    for k in range(len(matrix)):
        for j in range(matrix.shape[1]):
            matrix[k, j] = kept * matrix[k, j] + added * other[k, j]


@inlined
def _project_on_simplex(point: F64) -> None:
    """Michelot's method: raise a level until what lies above it sums to 1."""
    level = -math.inf
    while True:
        total, count = 0.0, 0
        for value in point:
            if value > level:
                total, count = total + value, count + 1
        if not (total - 1) / count > level:
            break
        level = (total - 1) / count
    for k in range(len(point)):
        point[k] = max(point[k] - level, 0.0)
