"""Adaptive conformal inference (Gibbs and Candès, 2021) on a window of recent residuals."""

import math

import numpy as np

from .._jit.arrays import F64, F64x2
from .._jit.compiler import compiled, inlined
from .state import Sizes, State, require, saved, setting

WIDENING = 0.25  # of the residuals' range, for each miss that the whole window cannot make up for
RECENT_RATE = 1e-3  # "recent" is about the last thousand rows


class Calibrator(State, saved_as="calibrator"):
    """`lower` and `upper` enclose the middle `aim` of the window's residuals, and

        aim ← aim + rate · (missed − (1 − level)).

    So the misses so far, less those expected, are (aim − level) / rate, whatever the stream. Past
    the whole window the interval goes on widening with `aim`, where the paper's is infinite.
    """

    level: float = setting()
    rate: float = setting()
    aim: float = saved()
    recent: F64 = saved(shape=("window",))  # a ring, in order of arrival
    ordered: F64 = saved(shape=("window",))
    n: int = saved()
    lower: float = saved(-math.inf)
    upper: float = saved(math.inf)
    n_judged: int = saved(most="n")  # rows that were given a finite interval
    n_covered: int = saved(most="n_judged")
    recent_coverage: float = saved()

    def __init__(self, level: float, window: int, rate: float) -> None:
        recent, ordered = np.zeros((2, window))
        super().__init__(level=level, rate=rate, aim=level, recent=recent, ordered=ordered)

    def check(self, sizes: Sizes) -> None:
        is_sorted = np.array_equal(np.sort(self.recent[: self.n]), self.ordered[: self.n])
        require(is_sorted, "its two lists of residuals disagree")

    @compiled
    def run(self, predictions: F64, targets: F64, intervals: F64x2) -> None:
        """Write each row's interval, then observe it unless its target is NaN."""
        for i in range(len(predictions)):
            intervals[i, 0] = predictions[i] + self.lower
            intervals[i, 1] = predictions[i] + self.upper
            if not math.isnan(targets[i]):
                self.observe(predictions[i], targets[i])

    @compiled
    def observe(self, prediction: float, target: float) -> None:
        """Take in a row that was served the present interval."""
        self.observe_served(prediction, prediction + self.lower, prediction + self.upper, target)

    @compiled
    def observe_served(self, prediction: float, low: float, high: float, target: float) -> None:
        """Take in a row that was served the interval from `low` to `high`, however long ago."""
        if low > -math.inf:
            is_covered = low <= target <= high
            self.aim = max(0.0, self.aim + self.rate * (self.level - is_covered))
            self.n_judged += 1
            self.n_covered += is_covered
            share = max(1 / self.n_judged, RECENT_RATE)
            self.recent_coverage += share * (is_covered - self.recent_coverage)
        self.remember(target - prediction)

        size = min(self.n, len(self.ordered))
        widest = (size - 1) / (size + 1)  # the chance that a new residual is within the others
        if widest >= self.level or size == len(self.ordered):
            rank = max(0, min(int((1 - self.aim) / 2 * (size + 1)) - 1, (size - 1) // 2))
            lower, upper = self.ordered[rank], self.ordered[size - 1 - rank]
            margin = WIDENING * (upper - lower) * max(0.0, self.aim - widest) / self.rate
            self.lower, self.upper = lower - margin, upper + margin

    @inlined
    def remember(self, residual: float) -> None:
        """The oldest residual's place moves to where the new one belongs."""
        ordered, slot = self.ordered, self.n % len(self.ordered)
        size = min(self.n + 1, len(ordered))
        place = self.n if self.n < len(ordered) else self.place_of(self.recent[slot])
        while place > 0 and ordered[place - 1] > residual:
            ordered[place] = ordered[place - 1]
            place -= 1
        while place < size - 1 and ordered[place + 1] < residual:
            ordered[place] = ordered[place + 1]
            place += 1
        ordered[place] = self.recent[slot] = residual
        self.n += 1

    @inlined
    def place_of(self, residual: float) -> int:
        low, high = 0, len(self.ordered) - 1
        while low < high:
            middle = (low + high) // 2
            if self.ordered[middle] < residual:
                low = middle + 1
            else:
                high = middle
        return low
