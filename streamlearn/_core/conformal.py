"""Adaptive conformal inference (Gibbs and Candès, 2021) on a window of normalised residuals."""

import math

import numpy as np

from .._jit.arrays import F64, I64, F64x2
from .._jit.compiler import compiled, inlined
from .._jit.struct import Struct
from .keyed_rows import KeyedRows
from .location_scale import LocationScale
from .state import Sizes, State, require, saved, setting

WIDENING = 0.25  # of the residuals' range, for each miss that the whole window cannot make up for
RECENT_RATE = 1e-3  # "recent" is about the last thousand rows
LARGEST_RESIDUAL = 1.7e308
LARGEST_UNIT = 1e300  # so that a location stays finite


class Outcomes(Struct):
    """The predictions and the targets of some rows, and their intervals as they are found.

    With late labels, a row may stand for one that was served before. Its origin is then that row's
    place among these, or else −1 − its place in `earlier`. Other rows are their own origins.
    """

    predictions: F64
    targets: F64  # NaN for a row that is only predicted
    intervals: F64x2
    origins: I64  # empty if no label is late
    earlier: F64x2  # a prediction, or NaN if there was none, and the two ends

    @inlined
    def served(self, i: int) -> tuple[float, float, float]:
        """The prediction and the ends that a row is judged by."""
        origin = self.origins[i] if len(self.origins) else i
        if origin >= 0:
            return self.predictions[origin], self.intervals[origin, 0], self.intervals[origin, 1]
        served = self.earlier[-1 - origin]
        return self.predictions[i] if math.isnan(served[0]) else served[0], served[1], served[2]


class Calibrator(State, saved_as="calibrator"):
    """`lower` and `upper` enclose the middle `aim` of the window's residuals, and

        aim ← aim + rate · (missed − (1 − level)).

    So the misses so far, less those expected, are (aim − level) / rate, whatever the stream. Past
    the whole window the interval goes on widening with `aim`, where the paper's is infinite.

    Residuals are kept as (target − prediction) / scale − location, by what `model` says of their
    rows. The location is in units of the window's interquartile range.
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
    model: LocationScale = saved()

    def __init__(self, level: float, window: int, rate: float) -> None:
        recent, ordered = np.zeros((2, window))
        super().__init__(
            level=level, rate=rate, aim=level, recent=recent, ordered=ordered, model=LocationScale()
        )

    def check(self, sizes: Sizes) -> None:
        is_sorted = np.array_equal(np.sort(self.recent[: self.n]), self.ordered[: self.n])
        require(is_sorted, "its two lists of residuals disagree")

    @compiled
    def run(self, rows: KeyedRows, outcomes: Outcomes, least: float, start: int, stop: int) -> None:
        """Write each of these rows' intervals, and then observe the row if it has a target."""
        for i in range(start, stop):
            rows.read(i, self.model.row)
            own = outcomes.predictions[i]
            outcomes.intervals[i, 0], outcomes.intervals[i, 1] = self.interval(own, least)
            if not math.isnan(outcomes.targets[i]):
                prediction, low, high = outcomes.served(i)
                if prediction != own:
                    self.model.evaluate(prediction)
                self.take_in(prediction, low, high, outcomes.targets[i])

    @compiled
    def interval(self, prediction: float, least: float) -> tuple[float, float]:
        """For the row in `model.row`. Neither end is under `least`."""
        self.model.evaluate(prediction)
        scale, location = self.model.scale, self.location()
        low = prediction + scale * (location + self.lower)
        high = prediction + scale * (location + self.upper)
        return max(low, least), max(high, least)

    @compiled
    def observe(self, prediction: float, least: float, target: float) -> None:
        """Take in the row in `model.row`, which was served the present interval."""
        low, high = self.interval(prediction, least)
        self.take_in(prediction, low, high, target)

    @compiled
    def observe_served(self, prediction: float, low: float, high: float, target: float) -> None:
        """The same if it was served the interval from `low` to `high`, however long ago."""
        self.model.evaluate(prediction)
        self.take_in(prediction, low, high, target)

    @compiled
    def take_in(self, prediction: float, low: float, high: float, target: float) -> None:
        """The model must have just evaluated the row, with this prediction."""
        if low > -math.inf and high < math.inf:
            is_covered = low <= target <= high
            self.aim = max(0.0, self.aim + self.rate * (self.level - is_covered))
            self.n_judged += 1
            self.n_covered += is_covered
            share = max(1 / self.n_judged, RECENT_RATE)
            self.recent_coverage += share * (is_covered - self.recent_coverage)
        residual = (target - prediction) / self.model.scale - self.location()
        residual = max(-LARGEST_RESIDUAL, min(LARGEST_RESIDUAL, residual))
        if self.upper < math.inf:  # before that, ranks say little, and predictions may be wild
            self.model.learn(self.rank_of(residual))
        self.remember(residual)
        self.set_ends()

    @inlined
    def size(self) -> int:
        return min(self.n, len(self.ordered))

    @inlined
    def location(self) -> float:
        """That of the row just evaluated, in the residuals' units."""
        size = self.size()
        unit = self.ordered[3 * size // 4] - self.ordered[size // 4]
        return self.model.location * min(unit, LARGEST_UNIT)

    @inlined
    def rank_of(self, residual: float) -> float:
        """From −1 to 1. A tie counts as half."""
        n_twice_under = self.n_under(residual, False) + self.n_under(residual, True)
        return (n_twice_under + 1) / (self.size() + 1) - 1

    @inlined
    def set_ends(self) -> None:
        size = self.size()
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
        place = self.n if self.n < len(ordered) else self.n_under(self.recent[slot], False)
        while place > 0 and ordered[place - 1] > residual:
            ordered[place] = ordered[place - 1]
            place -= 1
        while place < size - 1 and ordered[place + 1] < residual:
            ordered[place] = ordered[place + 1]
            place += 1
        ordered[place] = self.recent[slot] = residual
        self.n += 1

    @inlined
    def n_under(self, residual: float, counts_ties: bool) -> int:
        low, high = 0, self.size()
        while low < high:
            middle = (low + high) // 2
            other = self.ordered[middle]
            if other < residual or (counts_ties and other == residual):
                low = middle + 1
            else:
                high = middle
        return low
