"""Running means and deviations that one wild value cannot ruin."""

import math
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from ..._jit import elementary
from ..._jit.arrays import F64, I64, resized
from ..._jit.compiler import compiled, inlined
from ..defaults import FAR
from ..state import Merge, Sizes, State, require, saved, setting
from .example import LARGEST

N_SEEDS = 8
MAD_TO_DEVIATION = 1.4826  # for a normal law
ROUNDING = 1e-14  # values that differ by less than this share of their size are one value

MOMENT = np.dtype(
    [
        ("mean", "f8"),
        ("deviation", "f8"),  # never squared, so any scale of number is safe
        ("count", "f8"),
        ("seed_block", "i4"),
        ("n_seeds", "i4"),
        ("drift", "f8"),  # the running mean of value − mean, which is 0 without a trend
        ("slope", "f8"),  # of its line, while there is a `Trend`
        ("correlation", "f8"),  # with the outcome; up to a factor, as scores are limited
        ("last", "f8"),  # the latest value, under forgetting
        ("changed_at", "f8"),  # the count at which it last changed
        ("first_row", "f8"),
        ("clip_until", "f8"),  # the count up to which serving clips this feature
        ("no_clock_until", "f8"),  # ... and up to which it cannot be the clock of a `Trend`
        ("last_leap", "f8"),  # how far out the last two far values of a target were
        ("leap_before", "f8"),
    ]
)
SEED = np.dtype([("value", "f8"), ("count", "f8")])

MomentTable = Annotated[NDArray[Any], MOMENT, 1]
SeedTable = Annotated[NDArray[Any], SEED, 1]


class Moments(State, saved_as="moments"):
    """One mean and deviation for each of many series.

    Value t has weight 2/(t + 1), so early values fade. A limit of `FAR` deviations means nothing
    until there is a deviation to trust, so the first `N_SEEDS` distinct values are kept, and each
    new one remakes the moments with a limit drawn from their median and MAD.

    Under forgetting, a series that stands still keeps its deviation. That would otherwise decay to
    0, and the weights that were learned on the series would grow without limit.
    """

    forgetting: float = setting()  # the least weight that a new value gets
    table: MomentTable = saved(shape=("series",), merge=Merge.REFIT)
    seeds: SeedTable = saved(shape=("seeds",), merge=Merge.REFIT)  # a sorted block for each series
    n_blocks: int = saved(most="capacity", merge=Merge.REFIT)

    @property
    def capacity(self) -> int:
        """The number of series that may vary, and so take a block of seeds."""
        return len(self.seeds) // N_SEEDS

    def resize(self, n_series: int) -> None:
        self.table = resized(self.table, n_series)

    def reserve_seeds(self, n_varying: int) -> None:
        self.seeds = resized(self.seeds[: self.n_blocks * N_SEEDS], n_varying * N_SEEDS)

    def check(self, sizes: Sizes) -> None:
        n_seeds, counts = self.table["n_seeds"], self.table["count"]
        require(np.all((counts >= 0) & (counts <= sizes["rows"])), "a count is out of range")
        require(np.all((n_seeds >= 0) & (n_seeds <= N_SEEDS)), "a number of seeds is out of range")
        blocks = self.table["seed_block"]
        require(np.all((blocks >= 0) & (blocks < max(1, self.n_blocks))), "a block is out of range")
        in_use = blocks[(n_seeds > 0) & (n_seeds < N_SEEDS)]
        require(len(np.unique(in_use)) == len(in_use) <= self.n_blocks, "series share their seeds")
        require(self.n_blocks <= np.count_nonzero(n_seeds), "it has seeds of no series")

    def check_series(self, n_series: int, varying: I64) -> None:
        """`require` this many series, of which only these can take seeds."""
        has_sizes = (len(self.table), len(self.seeds)) == (n_series, len(varying) * N_SEEDS)
        require(has_sizes, "the scales do not fit the features and targets")
        require(not np.delete(self.table["n_seeds"], varying).any(), "a category has seeds")

    def pool(self, tables: MomentTable, series: I64, shares: F64, copies: I64) -> None:
        """Become the moments of a mixture. Each argument has an item for each row of `tables`.

        A row joins the given series, with its count times its share as its weight. Its count is
        added `copies` times.
        """
        pooled = np.zeros(len(self.table), MOMENT)
        pooled["count"] = np.bincount(series, copies * tables["count"], len(pooled))
        weights = shares * tables["count"]
        rows, series, weights = tables[weights > 0], series[weights > 0], weights[weights > 0]
        weights /= np.bincount(series, weights)[series]
        # Measured from one part's mean, a constant stays exactly constant.
        pooled["mean"][series] = rows["mean"]
        offsets = weights * (rows["mean"] - pooled["mean"][series])
        pooled["mean"] += np.bincount(series, offsets, len(pooled))
        spreads = np.hypot(rows["deviation"], rows["mean"] - pooled["mean"][series])
        np.hypot.at(pooled["deviation"], series, np.sqrt(weights) * spreads)
        for name in "drift", "correlation":
            pooled[name] = np.bincount(series, weights * rows[name], len(pooled))
        pooled["changed_at"] = pooled["count"]
        pooled["first_row"][series] = np.inf
        np.minimum.at(pooled["first_row"], series, rows["first_row"])
        for name in "clip_until", "no_clock_until":
            np.maximum.at(pooled[name], series, rows[name])
        pooled["deviation"][pooled["deviation"] <= ROUNDING * np.abs(pooled["mean"])] = 0.0
        pooled["n_seeds"] = N_SEEDS * (pooled["deviation"] > 0)
        self.table = pooled

    @inlined
    def rate(self, moment: Any) -> float:
        """The weight of the latest value."""
        return max(2 / (moment.count + 1), self.forgetting)

    @inlined
    def observe(
        self,
        moment: Any,
        value: float,
        elapsed: float,
        limit: float,
        outcome: float,
        damping: float,
    ) -> float:
        """Take in a value, and return how far above the mean it was counted.

        The deviation is about the series' `line`. `outcome` is a standard score, with which the
        series is to be correlated. The value's weight is multiplied by `damping`.
        """
        moment.count += 1
        if moment.n_seeds < N_SEEDS and self.start(moment, value):
            return 0.0
        rate = damping * self.rate(moment)
        if moment.deviation == 0:  # a merge of constants
            moment.deviation = math.sqrt(rate * (1 - rate)) * abs(value - moment.mean)
            moment.mean += rate * (value - moment.mean)
            return 0.0
        z = max(-limit, min(limit, (value - line(moment, elapsed)) / moment.deviation))
        # Limited to ±1, or a spell of far values would make a correlation out of noise.
        moment.correlation += rate * (max(-1.0, min(1.0, z)) * outcome - moment.correlation)
        change = z * moment.deviation
        if elapsed:
            change += elapsed * moment.slope
        moment.drift += rate * (change - moment.drift)
        moment.mean += rate * change
        if not (self.forgetting and self.stands_still(moment, value)):
            moment.deviation *= elementary.sqrt1p(rate * ((1 - rate) * z * z - 1))
        return change

    @inlined
    def start(self, moment: Any, value: float) -> bool:
        """Take in a value while there are few seeds. True if the moments are then up to date."""
        if moment.count == 1:
            moment.mean = value
        is_constant = moment.n_seeds == 0 and _is_same(value, moment.mean)
        return is_constant or self.seed(moment, value)

    @inlined
    def stands_still(self, moment: Any, value: float) -> bool:
        """Whether the series has had this value for as long as it remembers."""
        if not _is_same(value, moment.last):
            moment.last, moment.changed_at = value, moment.count
        return (moment.count - moment.changed_at) * self.forgetting >= 1

    @compiled
    def observe_target(self, moment: Any, value: float, elapsed: float) -> tuple[float, float]:
        """Return a target's standard score, clipped, and the result of `observe`.

        One far value is a glitch, but rare large values that recur are signal. So the limit is
        max(FAR, 2 · min(d₁, d₂) / deviation), where d₁ and d₂ are how far out the last two far
        values were.
        """
        deviation, residual = moment.deviation, value - line(moment, elapsed)
        z, limit = residual / deviation if deviation else 0.0, FAR
        if abs(z) > FAR:
            limit = max(
                FAR, min(2 * min(moment.last_leap, moment.leap_before) / deviation, LARGEST)
            )
            moment.leap_before, moment.last_leap = moment.last_leap, abs(residual)
        change = self.observe(moment, value, elapsed, limit, outcome=0.0, damping=1.0)
        z = max(-limit, min(limit, z))
        # Such a value can multiply the deviation, so it is learned in the units that it leaves.
        return z * (deviation / moment.deviation) if abs(z) > FAR else z, change

    @compiled
    def seed(self, moment: Any, value: float) -> bool:
        """Count a value among the seeds. True if that leaves the moments up to date."""
        if moment.n_seeds == 0:
            moment.seed_block = self.n_blocks
            moment.n_seeds = 1
            self.seeds[self.n_blocks * N_SEEDS].value = moment.mean
            self.seeds[self.n_blocks * N_SEEDS].count = moment.count - 1
            self.n_blocks += 1

        seeds = self.seeds[moment.seed_block * N_SEEDS :]
        n = moment.n_seeds
        for i in range(n):
            if _is_same(seeds[i].value, value):
                seeds[i].count += 1
                return False
        while n > 0 and seeds[n - 1].value > value:
            seeds[n] = seeds[n - 1]
            n -= 1
        seeds[n].value = value
        seeds[n].count = 1
        moment.n_seeds += 1
        self.remake(moment, seeds[: moment.n_seeds])
        return True

    @compiled
    def remake(self, moment: Any, seeds: Any) -> None:
        n = len(seeds)
        median = seeds[(n - 1) // 2].value / 2 + seeds[n // 2].value / 2
        # Half of the values lie within one MAD; the narrowest such run is among the sorted seeds.
        mad = math.inf
        for i in range(n - n // 2):
            mad = min(mad, max(median - seeds[i].value, seeds[i + n // 2].value - median))
        unit = mad * MAD_TO_DEVIATION
        total = squares = 0.0
        for i in range(n):
            z = max(-FAR, min(FAR, (seeds[i].value - median) / unit))
            total += seeds[i].count * z / moment.count
            squares += seeds[i].count * z * z / moment.count
        moment.mean = median + unit * total
        moment.deviation = unit * math.sqrt(max(squares - total * total, 0.0))


@inlined
def line(moment: Any, elapsed: float) -> float:
    """Where a value is expected: at the mean, unless there is a `Trend`."""
    return moment.mean + elapsed * moment.slope if elapsed else moment.mean


@inlined
def steadiness(moment: Any) -> float:
    """About 0 for a series without a trend, and from 0.94 to 1 for a counter."""
    return abs(moment.drift) / moment.deviation if moment.deviation else 0.0


@inlined
def _is_same(a: float, b: float) -> bool:
    return abs(a - b) <= ROUNDING * abs(b)
