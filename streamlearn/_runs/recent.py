"""The scores of a run's latest rows."""

from collections import deque

import numpy as np

from .._scoring import ratio
from .metrics import Floats, Metrics

RECENT_ROWS = 1000
ROWS_BETWEEN_MARKS = 100


class RecentScores:
    """Keeps marks of the metrics' totals. The recent rows are those since the oldest mark.

    They are the last `RECENT_ROWS` and some more, as marks fall only between batches.
    """

    def __init__(self) -> None:
        self._marks: deque[tuple[int, Floats]] = deque()

    def mark(self, n_learned: int, metrics: Metrics) -> None:
        """Call this before each batch is scored."""
        marks = self._marks
        if not marks or n_learned - marks[-1][0] >= ROWS_BETWEEN_MARKS:
            marks.append((n_learned, _totals(metrics)))
        self._forget_marks(n_learned)

    def error_and_loss(self, n_learned: int, metrics: Metrics) -> tuple[float, float]:
        """The error rate and the log loss, or the RMSE and its square. NaN without any rows."""
        self._forget_marks(n_learned)
        now = _totals(metrics)
        errors, weight, loss, loss_weight = now - (self._marks[0][1] if self._marks else now)
        return metrics.measure.of(errors, weight), ratio(loss, loss_weight)

    def _forget_marks(self, n_learned: int) -> None:
        while len(self._marks) > 1 and n_learned - self._marks[1][0] >= RECENT_ROWS:
            self._marks.popleft()


def _totals(metrics: Metrics) -> Floats:
    return np.array([metrics.loss, metrics.weight, *metrics.totals_of_loss()])
