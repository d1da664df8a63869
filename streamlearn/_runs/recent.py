"""The scores of a run's latest rows."""

from collections import deque

import numpy as np

from .._scoring import Measure, ratio
from .metrics import Floats, Sums

RECENT_ROWS = 1000
BLOCK_ROWS = 100


class RecentScores:
    """Of the last `RECENT_ROWS` and some more, as rows leave by whole blocks.

    Each block has its own sums. A difference of running totals would not outlive one huge error.
    """

    def __init__(self) -> None:
        self._blocks: deque[tuple[int, Floats]] = deque()

    def add(self, n_rows: int, sums: Sums) -> None:
        blocks, totals = self._blocks, np.array(sums)
        if blocks and blocks[-1][0] < BLOCK_ROWS:
            n_earlier, earlier = blocks.pop()
            n_rows, totals = n_rows + n_earlier, totals + earlier
        blocks.append((n_rows, totals))
        while sum(n for n, _ in blocks) - blocks[0][0] >= RECENT_ROWS:
            blocks.popleft()

    def error_and_loss(self, measure: Measure) -> tuple[float, float]:
        """The error rate and the log loss, or the RMSE and its square. NaN without any rows."""
        sums = Sums(*sum((totals for _, totals in self._blocks), np.zeros(len(Sums._fields))))
        return measure.of(sums.errors, sums.weight), ratio(sums.loss, sums.loss_weight)
