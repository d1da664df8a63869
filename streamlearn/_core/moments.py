"""Running means and deviations that one wild value cannot ruin."""

import math
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from . import elementary
from .compiler import compiled, inlined
from .example import LARGEST
from .struct import Struct, records, resized

FAR = 10.0  # a value further out than this many deviations counts as this far
N_SEEDS = 8
SPARE_BLOCKS = 32  # of seeds, so that new features can mostly be added without a check
MAD_TO_DEVIATION = 1.4826  # for a normal law

MOMENT = np.dtype(
    [
        ("mean", "f8"),
        ("deviation", "f8"),  # never squared, so any scale of number is safe
        ("count", "f8"),
        ("first_row", "f8"),
        ("wary_until", "f8"),  # the count up to which serving clips this feature
        ("last_leap", "f8"),  # how far out the last two far values of a target were
        ("leap_before", "f8"),
        ("seed_block", "i4"),
        ("n_seeds", "i4"),
    ]
)
SEED = np.dtype([("value", "f8"), ("count", "f8")])


class Moments(Struct):
    """One mean and deviation for each of many series.

    Value t has weight 2/(t + 1), so early values fade. A limit of `FAR` deviations means nothing
    until there is a deviation to trust, so the first `N_SEEDS` distinct values are kept, and each
    new one remakes the moments with a limit drawn from their median and MAD.
    """

    forgetting: float  # the least weight that a new value gets
    table: Annotated[NDArray[Any], records(MOMENT)]
    seeds: Annotated[NDArray[Any], records(SEED)]  # sorted blocks, one for each series that varies
    n_blocks: int

    def resize(self, n_series: int, n_varying: int) -> None:
        self.table = resized(self.table, n_series)
        self.seeds = resized(self.seeds[: self.n_blocks * N_SEEDS], n_varying * N_SEEDS)

    @property
    def capacity(self) -> int:
        """The number of series that may vary."""
        return len(self.seeds) // N_SEEDS

    def reserve_seeds(self, n_varying: int) -> None:
        if len(self.table) and n_varying >= self.capacity - SPARE_BLOCKS:
            capacity = 2 * (n_varying + SPARE_BLOCKS)
            self.seeds = resized(self.seeds[: self.n_blocks * N_SEEDS], capacity * N_SEEDS)

    @inlined
    def observe(self, moment: Any, value: float, limit: float) -> None:
        moment.count += 1
        if moment.n_seeds == 0 and (moment.count == 1 or value == moment.mean):
            moment.mean = value
            return
        if moment.n_seeds < N_SEEDS and self.seed(moment, value):
            return
        rate = max(2 / (moment.count + 1), self.forgetting)
        if moment.deviation == 0:  # only forgetting can shrink it this far
            moment.deviation = math.sqrt(rate * (1 - rate)) * abs(value - moment.mean)
            moment.mean += rate * (value - moment.mean)
            return
        z = max(-limit, min(limit, (value - moment.mean) / moment.deviation))
        moment.mean += rate * z * moment.deviation
        moment.deviation *= elementary.sqrt1p(rate * ((1 - rate) * z * z - 1))

    @compiled
    def scale_and_observe(self, moment: Any, value: float) -> float:
        """For a target. One far value is a glitch, but rare large claims are the very signal.

        So a value may be twice as far out as the nearer of the last two far ones.
        """
        deviation, change = moment.deviation, value - moment.mean
        z, limit = change / deviation if deviation else 0.0, FAR
        if abs(z) > FAR:
            limit = max(
                FAR, min(2 * min(moment.last_leap, moment.leap_before) / deviation, LARGEST)
            )
            moment.leap_before, moment.last_leap = moment.last_leap, abs(change)
        self.observe(moment, value, limit)
        z = max(-limit, min(limit, z))
        # Such a value can multiply the deviation, so it is learned in the units that it leaves.
        return z * (deviation / moment.deviation) if abs(z) > FAR else z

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
            if seeds[i].value == value:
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
