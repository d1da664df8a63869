"""Notices when a stream has turned against what was learned."""

from .._jit.arrays import F64
from .._jit.compiler import inlined
from . import defaults
from .losses import Loss
from .rows.example import Example
from .state import Merge, State, saved, setting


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

    @inlined
    def update(self, loss: Loss, example: Example, scores: F64) -> float:
        """What the predictor should be multiplied by: 1, or 0 if useless, or −1 if opposite."""
        if not self.is_on:
            return 1.0
        agreement = loss.agreement(example.label, example.target, scores)
        return self.observe(agreement, example, len(scores) == 1 or not loss.classifies)

    @inlined
    def observe(self, agreement: float, example: Example, has_opposite: bool) -> float:
        """`update`, given the `Loss.agreement`, and whether negated scores say the opposite."""
        if not self.is_on or example.run_damping < 1:
            return 1.0
        self.count += 1
        rate = example.pace * defaults.DRIFT_MEMORY_RATE
        if rate * self.count < 1:
            rate = 1 / self.count
        self.usual_size += rate * (min(abs(agreement), 1e3 * self.usual_size + 1) - self.usual_size)
        if self.usual_size == 0:
            return 1.0
        limit = defaults.LARGEST_AGREEMENT
        agreement = max(-limit, min(limit, agreement / self.usual_size))
        self.usual += rate * (agreement - self.usual)
        weight = 1.0 if example.is_minority else example.pace
        self.evidence += weight * (defaults.KEPT_AGREEMENT * self.usual - agreement)
        self.n_suspect += 1
        self.suspect_total += agreement
        factor = 1.0
        is_evident = self.evidence * self.usual > defaults.DRIFT_EVIDENCE
        if is_evident and self.count > defaults.DRIFT_WARM_UP:
            is_opposite = self.suspect_total < -self.usual * self.n_suspect / 2
            factor = -1.0 if has_opposite and is_opposite else 0.0
        # Without a branch, which would be mispredicted whenever the row was.
        goes_on = (factor == 1) & (min(self.evidence, self.usual) > 0)
        self.evidence, self.suspect_total = self.evidence * goes_on, self.suspect_total * goes_on
        self.n_suspect *= goes_on
        if factor == 0:
            self.count = 0
        return factor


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
