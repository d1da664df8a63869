"""Notices when a stream has turned against what was learned."""

from .compiler import inlined
from .example import Example
from .losses import Loss
from .struct import F64, Struct

MEMORY_RATE = 1e-3
WARM_UP = 200  # rows
KEPT_AGREEMENT = 0.2  # evidence builds while agreement is under this share of its usual level
EVIDENCE = 30.0  # over the usual agreement; a steady stream gets there with odds of about e⁻⁴⁰
LARGEST_AGREEMENT = 2.0


class DriftWatch(Struct):
    """A CUSUM test (Page, 1954) on how well scores agree with outcomes.

    Steps that have decayed for a long time would need thousands of rows to undo a model that has
    become wrong, and a kernel model has to undo it point by point.
    """

    is_on: bool
    count: int
    usual_size: float
    usual: float
    evidence: float
    n_suspect: int  # rows since the evidence was last zero
    suspect_total: float

    @inlined
    def verdict(self, loss: Loss, example: Example, scores: F64) -> float:
        """What the predictor should be multiplied by: 1, or 0 if useless, or −1 if opposite."""
        agreement = loss.agreement(example.label, example.target, scores)
        self.count += 1
        rate = max(1 / self.count, MEMORY_RATE)
        self.usual_size += rate * (min(abs(agreement), 1e3 * self.usual_size + 1) - self.usual_size)
        if self.usual_size == 0:
            return 1.0
        agreement = max(-LARGEST_AGREEMENT, min(LARGEST_AGREEMENT, agreement / self.usual_size))
        self.usual += rate * (agreement - self.usual)
        self.evidence += KEPT_AGREEMENT * self.usual - agreement
        self.n_suspect += 1
        self.suspect_total += agreement
        verdict = 1.0
        if self.count > WARM_UP and self.evidence * self.usual > EVIDENCE:
            has_opposite = len(scores) == 1 or not loss.classifies
            is_opposite = self.suspect_total < -self.usual * self.n_suspect / 2
            verdict = -1.0 if has_opposite and is_opposite else 0.0
        if verdict != 1 or self.evidence <= 0 or self.usual <= 0:
            self.evidence = self.suspect_total = 0.0
            self.n_suspect = 0
        if verdict == 0:
            self.count = 0
        return verdict
