"""The losses, their gradients in the score, and their Lipschitz constants."""

import math
from enum import IntEnum

from . import elementary
from .compiler import compiled, inlined
from .struct import F64, F64x2, Struct


class LossKind(IntEnum):
    LOGISTIC = 0
    HINGE = 1
    SQUARED = 2
    ABSOLUTE = 3
    QUANTILE = 4


class Loss(Struct):
    """Two classes share one score, positive for the second. At a kink the subgradient is 0."""

    kind: int
    classifies: bool
    quantile: float

    @inlined
    def evaluate(self, label: int, target: F64, scores: F64, gradient: F64) -> float:
        """Return the loss of the scores, and write its gradient."""
        if len(scores) > 1 or not self.classifies or self.kind == LossKind.SQUARED:
            return self.of_vector(label, target, scores, gradient)
        sign = 2.0 * label - 1.0
        loss, slope = self.of_margin(sign * scores[0])
        gradient[0] = sign * slope
        return loss

    @compiled
    def of_vector(self, label: int, target: F64, scores: F64, gradient: F64) -> float:
        n = len(scores)
        if not self.classifies or self.kind == LossKind.SQUARED:
            total = 0.0
            for k in range(n):
                if self.classifies:
                    wanted = 1.0 if label == (k if n > 1 else 1) else -1.0
                else:
                    wanted = target[k]
                loss, gradient[k] = self.of_residual(scores[k] - wanted)
                total += loss
            return total
        if self.kind == LossKind.HINGE:
            return _crammer_singer(label, scores, gradient)
        return _softmax(label, scores, gradient)

    @inlined
    def of_margin(self, margin: float) -> tuple[float, float]:
        if self.kind == LossKind.HINGE:
            return (1.0 - margin, -1.0) if margin < 1 else (0.0, 0.0)
        odds = elementary.exp_of_negative(-abs(margin))
        return elementary.log1p_of_fraction(odds) + max(-margin, 0.0), -(
            odds if margin > 0 else 1.0
        ) / (1 + odds)

    @inlined
    def of_residual(self, residual: float) -> tuple[float, float]:
        """The residual is the score minus the target, and NaN where there is no target."""
        if math.isnan(residual) or residual == 0:
            return 0.0, 0.0
        if self.kind == LossKind.SQUARED:
            return residual * residual, 2 * residual
        if self.kind == LossKind.ABSOLUTE:
            return abs(residual), math.copysign(1.0, residual)
        slope = 1 - self.quantile if residual > 0 else -self.quantile
        return slope * residual, slope

    @inlined
    def agreement(self, label: int, target: F64, scores: F64) -> float:
        """Positive if the scores lean towards the outcome."""
        if self.classifies and len(scores) == 1:
            return (2 * label - 1) * scores[0]
        total = 0.0
        for k in range(len(scores)):
            if self.classifies:
                total += (scores[label] - scores[k]) / len(scores)
            elif not math.isnan(target[k]):
                total += target[k] * scores[k]
        return total

    @inlined
    def probabilities(self, scores: F64, out: F64) -> None:
        """The softmax, or under the squared loss the estimates (1 + z)/2, made to sum to 1."""
        if len(scores) == 1 and self.kind != LossKind.SQUARED:
            odds = elementary.exp_of_negative(-abs(scores[0]))
            likelier, other = 1 / (1 + odds), odds / (1 + odds)
            out[0], out[1] = (other, likelier) if scores[0] > 0 else (likelier, other)
            return
        n = max(2, len(scores))
        top = total = 0.0
        for k in range(n):
            out[k] = scores[k] if n > 2 else (2 * k - 1) * scores[0]
            top = max(top, out[k]) if k else out[k]
        for k in range(n):
            if self.kind == LossKind.SQUARED:
                out[k] = max(1 + out[k], 1e-6 if out[k] < top else 2e-6)
            else:
                out[k] = elementary.exp_of_negative(out[k] - top)
            total += out[k]
        for k in range(n):
            out[k] = min(out[k] / total, 1.0)

    @compiled
    def probabilities_many(self, scores: F64x2, out: F64x2) -> None:
        for i in range(len(scores)):
            self.probabilities(scores[i], out[i])

    @compiled
    def lipschitz(self, n_scores: int, largest_score: float, largest_target: float) -> float:
        """G: the largest norm of the gradient, given the largest norms of scores and targets."""
        if self.kind == LossKind.SQUARED:
            return 2 * (
                largest_score + (math.sqrt(n_scores) if self.classifies else largest_target)
            )
        if self.classifies:
            return 1.0 if n_scores == 1 else math.sqrt(2)
        slope = 1.0 if self.kind == LossKind.ABSOLUTE else max(self.quantile, 1 - self.quantile)
        return slope * math.sqrt(n_scores)


@inlined
def _softmax(label: int, scores: F64, gradient: F64) -> float:
    top = scores[0]
    for k in range(len(scores)):
        top = max(top, scores[k])
    total = 0.0
    for k in range(len(scores)):
        gradient[k] = elementary.exp_of_negative(scores[k] - top)
        total += gradient[k]
    for k in range(len(scores)):
        gradient[k] /= total
    gradient[label] -= 1
    return math.log(total) + (top - scores[label])


@inlined
def _crammer_singer(label: int, scores: F64, gradient: F64) -> float:
    rival = 1 if label == 0 else 0
    for k in range(len(scores)):
        gradient[k] = 0.0
        if k != label and scores[k] > scores[rival]:
            rival = k
    loss = 1 + scores[rival] - scores[label]
    if loss <= 0:
        return 0.0
    gradient[rival] = 1.0
    gradient[label] = -1.0
    return loss
