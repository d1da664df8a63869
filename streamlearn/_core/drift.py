"""Notices when a stream has turned against what was learned."""

from typing import NamedTuple

from .._jit import simd
from .._jit.arrays import F64
from .._jit.compiler import inlined
from .._jit.simd import Pack
from . import defaults
from .losses import Loss
from .rows.example import Example
from .state import Merge, State, saved, setting


class CusumPair(NamedTuple):
    """The fields of two `Cusum` tests, in a lane each. A row takes as long for both as for one."""

    n_watched: Pack  # `count`, which is a tuple's method
    usual_size: Pack
    usual: Pack
    evidence: Pack
    n_suspect: Pack
    suspect_total: Pack


class Cusum(State, saved_as="cusum"):
    """A CUSUM test (Page, 1954) on how well a predictor's scores agree with outcomes.

    Steps that have decayed for a long time would need thousands of rows to undo a model that has
    become wrong, and a kernel model has to undo it point by point.

    A long run of one class is left out, since it does not show how classes are told apart.
    """

    is_on: bool = setting()
    count: int = saved(most="rows")  # since the predictor was last dropped
    usual_size: float = saved()  # the mean absolute agreement, which is the unit of the rest
    usual: float = saved()  # the mean agreement
    evidence: float = saved()
    n_suspect: int = saved(most="count")  # rows since the evidence was last zero
    suspect_total: float = saved()  # their agreement
    n_drifts: int = saved(most="rows")  # the times that it has reversed or dropped the predictor

    @inlined
    def update(self, loss: Loss, example: Example, scores: F64) -> float:
        """What the predictor should be multiplied by: 1, or 0 if useless, or −1 if opposite."""
        if not self.watches(example):
            return 1.0
        agreement = loss.agreement(example.label, example.target, scores)
        pair = after_row(side_by_side(self, self), simd.of_two(agreement, agreement), example)
        if simd.lane(pair.usual_size, 0) == 0:  # so there is no unit for the rest
            self.count, self.usual_size = self.count + 1, 0.0
            return 1.0
        self.take(pair, 0)
        is_evident = self.evidence * self.usual > defaults.DRIFT_EVIDENCE
        if not (is_evident and self.count > defaults.DRIFT_WARM_UP):
            return 1.0
        is_opposite = self.suspect_total < -self.usual * self.n_suspect / 2
        self.evidence, self.n_suspect, self.suspect_total = 0.0, 0, 0.0
        self.n_drifts += 1
        if is_opposite and (len(scores) == 1 or not loss.classifies):
            return -1.0
        self.count = 0
        return 0.0

    @inlined
    def has_unit(self) -> bool:
        """Whether `usual_size` is over 0, and will stay so. A first row replaces it outright."""
        return self.count > 0 and self.usual_size > 0

    @inlined
    def watches(self, example: Example) -> bool:
        return self.is_on and example.run_damping >= 1

    @inlined
    def take(self, pair: CusumPair, lane: int) -> None:
        self.count = int(simd.lane(pair.n_watched, lane))
        self.n_suspect = int(simd.lane(pair.n_suspect, lane))
        self.usual_size, self.usual = simd.lane(pair.usual_size, lane), simd.lane(pair.usual, lane)
        self.evidence = simd.lane(pair.evidence, lane)
        self.suspect_total = simd.lane(pair.suspect_total, lane)


@inlined
def side_by_side(a: Cusum, b: Cusum) -> CusumPair:
    return CusumPair(
        simd.of_two(a.count, b.count),
        simd.of_two(a.usual_size, b.usual_size),
        simd.of_two(a.usual, b.usual),
        simd.of_two(a.evidence, b.evidence),
        simd.of_two(a.n_suspect, b.n_suspect),
        simd.of_two(a.suspect_total, b.suspect_total),
    )


@inlined
def after_row(pair: CusumPair, agreements: Pack, example: Example) -> CusumPair:
    """Given each predictor's `Loss.agreement`. Suspicion ends once there is no evidence left."""
    count, size, limit = pair.n_watched + 1.0, pair.usual_size, defaults.LARGEST_AGREEMENT
    rate = simd.maximum(1.0 / count, example.pace * defaults.DRIFT_MEMORY_RATE)
    size = size + rate * (simd.minimum(abs(agreements), 1e3 * size + 1.0) - size)
    agreements = agreements / size
    agreements = simd.maximum(simd.minimum(agreements, limit), -limit)
    usual = pair.usual + rate * (agreements - pair.usual)
    weight = 1.0 if example.is_minority else example.pace
    evidence = pair.evidence + weight * (defaults.KEPT_AGREEMENT * usual - agreements)
    goes_on = simd.minimum(evidence, usual)
    return CusumPair(
        count,
        size,
        usual,
        simd.if_positive(goes_on, evidence, 0.0),
        simd.if_positive(goes_on, pair.n_suspect + 1.0, 0.0),
        simd.if_positive(goes_on, pair.suspect_total + agreements, 0.0),
    )


@inlined
def are_calm(pair: CusumPair) -> bool:
    """Whether both tests are sure to keep their predictors at the next row, whatever it is."""
    most_rate = max(1 / defaults.DRIFT_WARM_UP, defaults.DRIFT_MEMORY_RATE)  # no test ends sooner
    limit = defaults.LARGEST_AGREEMENT
    most_evidence = pair.evidence + (1 + defaults.KEPT_AGREEMENT) * limit
    most_usual = pair.usual + 2 * limit * most_rate
    return not simd.exceeds(most_evidence * most_usual, defaults.DRIFT_EVIDENCE)


class Alarm(State, saved_as="alarm"):
    """A CUSUM test for a rise in the loss, after which it is worth trying what was set aside.

    Once it has rung, it takes the new level for the usual one.
    """

    count: float = saved(merge=Merge.MAX)  # since it last rang
    usual_loss: float = saved(merge=Merge.MEAN)  # the mean, with outliers limited
    evidence: float = saved(merge=Merge.REFIT)

    @inlined
    def rings(self, loss: float) -> bool:
        self.count += 1
        if self.count > defaults.DRIFT_WARM_UP:
            rise = min(loss / (self.usual_loss + 1e-300), defaults.LARGEST_RISE)
            self.evidence = max(self.evidence + rise - defaults.ALARM_RISE, 0.0)
            loss = rise * self.usual_loss
        rate = max(1 / self.count, defaults.DRIFT_MEMORY_RATE)
        self.usual_loss += rate * (loss - self.usual_loss)
        if self.evidence < defaults.ALARM_EVIDENCE:
            return False
        self.count = self.evidence = 0.0
        return True
