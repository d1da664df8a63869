"""Projected SGD, written once for every space that θ can live in:

z_t = ⟨θ_{t-1}, φ(x_t)⟩      g_t = ∂ℓ/∂z (y_t, z_t)
θ_t = Π_D((1 − 2γ_t λ) θ_{t-1} − γ_t g_t φ(x_t))
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .averaging import Average, Averager
from .compiler import assume, inlined
from .drift import DriftWatch
from .example import LARGEST, Example
from .ledger import Ledger
from .losses import Loss, LossKind
from .steps import Rule, StepRule
from .struct import F64, Struct


class Sgd(Struct):
    """The scalars of the iteration. A space holds three vectors for each score:

        iterate        θ = scale * iterate, so that shrinking and projecting cost O(1)
        remainder      with the iterate, gives the running average (see `Averager`)
        gradient_sum   Σ g_t φ(x_t), for the certificate (see `Ledger`)

    It reports their products with φ(x) through `score`, then calls `begin_step`, settles its
    vectors if the scale has become too small for its precision, and calls `finish_step`. That
    leaves in `move` and `gradient` the multiples of φ(x) to add to the vectors.
    """

    loss: Loss
    rule: StepRule
    averager: Averager
    ledger: Ledger
    watch: DriftWatch
    n_scores: int = 1
    scale: float = 1.0
    norm2: float
    largest_norm2: float
    is_exact: bool = True  # false once θ has been approximated, which voids the guarantee

    _scores: F64  # z_t
    _served: F64
    _mean: F64  # the average's scores
    _lead: F64  # the last iterate's served scores minus those
    _gradient: F64  # weighted
    _move: F64
    _step: float
    _served_loss: float

    def rebuild(self) -> None:
        scratch = np.zeros((6, self.n_scores))
        self._scores, self._served, self._mean, self._lead, self._gradient, self._move = scratch

    @inlined
    def has_one_score(self) -> bool:
        """Code that follows a true answer is compiled without its loops over the scores."""
        if len(self._scores) != 1:
            return False
        assume(len(self._served) == 1)
        assume(len(self._gradient) == 1)
        return True

    @inlined
    def score(self, k: int, iterate: float, remainder: float) -> None:
        self._scores[k] = self.scale * iterate
        self.serve(k, iterate, remainder)

    @inlined
    def serve(self, k: int, iterate: float, remainder: float) -> None:
        averager = self.averager
        mean = averager.of_remainder * remainder + averager.of_iterate * iterate
        self.serve_between(k, self.scale * iterate, mean)

    @inlined
    def serve_between(self, k: int, last: float, mean: float) -> None:
        self._mean[k] = mean
        self._lead[k] = last - mean
        self._served[k] = mean + self.averager.mix * self._lead[k]

    @inlined
    def begin_step(self, example: Example, features2: float) -> bool:
        """Book the sample, choose γ and apply the penalty. False if the gradient is zero."""
        scores, gradient, ledger = self._scores, self._gradient, self.ledger
        label, target, weight = example.label, example.target, example.weight

        self._served_loss = self.loss.evaluate(label, target, self._served, gradient)
        self.averager.learn_mix(weight * _dot(gradient, self._lead))

        loss = self.loss.evaluate(label, target, scores, gradient)
        ledger.record(weight, loss, _dot(gradient, scores))
        ledger.largest_features2 = max(ledger.largest_features2, features2)
        ledger.largest_target2 = max(ledger.largest_target2, _norm2_of_known(target))
        if self.averager.kind == Average.UNIFORM:
            self.averager.take_in(self.scale)

        for k in range(len(scores)):
            gradient[k] *= weight
        gradient2 = _dot(gradient, gradient)
        is_free = self.rule.kind != Rule.CONSTANT and not math.isfinite(self.rule.radius)
        trust = example.trust if is_free else 1.0
        self._step = trust * self.rule.next(
            trust * trust * gradient2, features2, trust * weight, len(scores), self.loss, ledger
        )
        if self.rule.l2 > 0:
            self.shrink(1 - 2 * self._step * weight * self.rule.l2)
        if self.watch.is_on:
            self.turn(self.watch.verdict(self.loss, example, scores))
        if self.averager.watch.is_on:
            self.averager.turn(self.averager.watch.verdict(self.loss, example, self._mean))
        return gradient2 > 0

    @inlined
    def turn(self, factor: float) -> None:
        """Unless the factor is 1, reverse θ or start again, in place of this step."""
        if factor != 1:
            self._step = 0.0
            self.shrink(factor)
        if factor == 0:
            self.rule.forget()

    @inlined
    def shrink(self, factor: float) -> None:
        self.rule.travel((factor * factor - 1) * self.norm2, 0.0)
        self.scale *= factor
        self.norm2 *= factor * factor
        for k in range(len(self._scores)):
            self._scores[k] *= factor

    @inlined
    def finish_step(self, features2: float) -> float:
        """Step and project. Returns what to add to the remainder for each unit of `move`."""
        step, gradient, averager = self._step, self._gradient, self.averager
        for k in range(len(gradient)):
            self._move[k] = -step * gradient[k] / self.scale
        signal = -2 * step * _dot(gradient, self._scores)
        noise = step * step * _dot(gradient, gradient) * features2
        self.rule.travel(signal, noise)
        self.project(max(self.norm2 + signal + noise, 0.0))

        compensation = -averager.of_iterate / averager.of_remainder
        if averager.kind != Average.UNIFORM:
            averager.take_in(self.scale)
        return compensation

    @inlined
    def project(self, norm2: float) -> None:
        radius = min(self.rule.radius, LARGEST)
        if norm2 > radius * radius:
            self.scale *= radius / math.sqrt(norm2)
            norm2 = radius * radius
        self.norm2 = norm2
        self.largest_norm2 = max(self.largest_norm2, norm2)

    def plain(self, iterate: Any, remainder: Any) -> tuple[Any, Any]:
        """The last and the averaged coefficients, from a space's two vectors."""
        iterate, remainder = iterate.astype(float), remainder.astype(float)
        mean = self.averager.of_remainder * remainder + self.averager.of_iterate * iterate
        return self.scale * iterate, mean

    def served(self, iterate: Any, remainder: Any) -> Any:
        """The coefficients of the predictor that is served."""
        last, mean = self.plain(iterate, remainder)
        return mean + self.averager.mix * (last - mean)

    def add_score(self) -> Callable[..., Any]:
        """Take in a new class or target, and return the function that carries a vector over.

        The ledger restarts, since it says nothing about predictors with the new score.
        """
        # One shared score becomes two that decide alike, and the third class starts between them.
        splits = self.loss.classifies and self.n_scores == 1
        share = 1.0 if self.loss.kind == LossKind.SQUARED else 0.5
        if splits:
            self.project(2 * share * share * self.norm2)
        self.n_scores += 1 + splits
        self.ledger = Ledger()
        self.rule.restart()
        self.rebuild()

        def carry(rows: Any, share: float = share) -> Any:
            known = [0 - share * rows, share * rows] if splits else [rows]  # no -0.0
            return np.vstack([*known, np.zeros_like(rows[:1])])

        return carry


@inlined
def _dot(a: F64, b: F64) -> float:
    if len(a) == 1:
        return a[0] * b[0]
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@inlined
def _norm2_of_known(target: F64) -> float:
    total = 0.0
    for value in target:
        total += 0.0 if math.isnan(value) else value * value
    return total
