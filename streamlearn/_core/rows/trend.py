"""Centres numbers on their lines in time, where running means would hide a trend."""

import math
from typing import Any

from ..._jit.arrays import F64
from ..._jit.compiler import compiled, inlined
from .. import defaults
from ..defaults import FAR
from ..state import Merge, State, require, saved, scratch, setting
from .example import Vector
from .moments import N_SEEDS, Moments, line, steadiness

NO_CLOCK = 0  # the intercept's series
COUNTER_MEAN = math.sqrt(8)  # the deviations from a counter's first value to its running mean


class Trend(State, saved_as="trend"):
    """Finds a clock, a number that keeps moving one way, and gives each series a line on it.

    A counter is always √2 deviations above its running mean, and so is a target that follows it.
    A learner sees two constants, and cannot tell a slope from an intercept. So each series is
    centred on its running least-squares line:

        mean + slope · elapsed,   where elapsed = strength · (time − mean(clock)) / unit.

    The features lose their lines as the targets do. Being one linear filter, that leaves a linear
    law between them as it was. The learner is shown the clock held at the present, or its weight
    would add a spurious slope.
    """

    horizon: float = setting(defaults.REACH)  # deviations; a later time is taken for a placeholder
    clock: int = saved(most="coordinates", merge=Merge.REFIT)  # its series
    unit: float = saved(1.0, merge=Merge.REFIT)  # of time; negative for a countdown
    strength: float = saved(merge=Merge.REFIT)  # lines fade in and out, so that θ can follow
    hold: float = saved(merge=Merge.REFIT)  # how far the clock is held, which fades too
    has_turned: bool = saved(merge=Merge.REFIT)  # gone back often, so it need not be held
    start: float = saved(merge=Merge.REFIT)  # the clock's mean when it was found
    now: float = saved(merge=Merge.REFIT)  # the latest time that was believed
    last_time: float = saved(merge=Merge.REFIT)  # believed or not
    n_doubted: int = saved(most="rows", merge=Merge.REFIT)  # times since `now`
    backward_share: float = saved(merge=Merge.REFIT)  # of recent rows, in which the clock went back

    # In units, before the clock's moments take in the row being learned.
    position: float = scratch()  # of `now`, from their mean
    variance: float = scratch()

    def check_clock(self, features: Moments) -> None:
        varies = features.table["deviation"][self.clock : self.clock + 1].any()
        require(self.clock == NO_CLOCK or (varies and self.unit != 0), "its clock is no number")

    @compiled
    def elapsed(self, row: Vector, features: Moments) -> float:
        """A row without a plausible time is taken to be of the present."""
        clock, time = features.table[self.clock], self.time_of(row)
        time = time if self.is_plausible(time, clock) else self.now
        return self.strength * (time - clock.mean) / self.unit

    @inlined
    def elapsed_now(self) -> float:
        """For the row being learned."""
        return self.strength * self.position

    @inlined
    def as_shown(self, time: float) -> float:
        return (1 - self.hold) * time + self.hold * self.now

    @inlined
    def has_line(self, series: int, count: float, n_rows: float) -> bool:
        """A rare number has none, as its slope is a guess."""
        return (series != self.clock) & (2 * count >= n_rows)

    @inlined
    def time_of(self, row: Vector) -> float:
        for i in range(row.size):
            if row.coordinates[i] == 2 * self.clock:
                return row.values[i]
        return self.now

    @inlined
    def is_plausible(self, time: float, clock: Any) -> bool:
        """Not so a placeholder, such as 0 or the year 9999.

        The distance travelled stands in for a deviation that has forgotten the early rows.
        """
        spread = max(clock.deviation, abs(clock.mean - self.start) / COUNTER_MEAN)
        return -FAR <= math.copysign(1.0, self.unit) * (time - clock.mean) / spread <= self.horizon

    @compiled
    def follow(self, row: Vector, values: F64, features: Moments, targets: Moments) -> None:
        """Move `now` to the time of the row to be learned, unless that is in doubt."""
        clock, time = features.table[self.clock], self.time_of(row)
        self.variance = (clock.deviation / self.unit) ** 2
        is_plausible = self.is_plausible(time, clock)
        if is_plausible and not self.is_belied(time, values, clock, targets):
            self.watch_direction(time, clock, features.rate(clock), targets)
            self.now, self.n_doubted = time, 0
        elif is_plausible or time != self.last_time:  # a spell of one placeholder counts once
            self.doubt(time, clock)
        self.last_time = time
        self.position = (self.now - clock.mean) / self.unit

    @inlined
    def doubt(self, time: float, clock: Any) -> None:
        """Several doubtful times in succession show a leap, which is cut out of the clock."""
        self.n_doubted += 1
        if self.n_doubted >= defaults.LEAP_ROWS:
            clock.mean = time + (clock.mean - self.now)
            self.start = time + (self.start - self.now)
            self.now, self.n_doubted = time, 0
            _retire(clock)  # as it may well leap again

    @inlined
    def is_belied(self, time: float, values: F64, clock: Any, targets: Moments) -> bool:
        """Whether the clock has made a target's line leap, and the target has not come along."""
        leap = self.strength * (time - self.now) / self.unit
        elapsed = self.strength * (time - clock.mean) / self.unit
        for k in range(len(values)):
            target = targets.table[k]
            far = FAR * target.deviation
            if abs(target.slope * leap) > far and abs(values[k] - line(target, elapsed)) > far:
                return True
        return False

    @inlined
    def watch_direction(self, time: float, clock: Any, rate: float, targets: Moments) -> None:
        """A counter that is reset falls behind its mean, and a random walk keeps stepping back.

        Such a clock is kept only for a line that explains more of a target than it leaves.
        """
        direction = math.copysign(1.0, self.unit)
        slack = defaults.CLOCK_SLACK * clock.deviation * math.sqrt(rate)
        goes_back = direction * (time - self.now) < -slack or direction * (time - clock.mean) < 0
        self.backward_share += defaults.BACKWARD_RATE * (goes_back - self.backward_share)
        if self.backward_share > defaults.MOST_BACKWARD:
            self.has_turned = True
            if self.strength < 1 or self.explained(targets) < 1:
                _retire(clock)

    @inlined
    def explained(self, targets: Moments) -> float:
        """The most variance that a target's line explains, over that about its centre."""
        most = 0.0
        for k in range(len(targets.table)):
            target = targets.table[k]
            if target.deviation > 0:
                most = max(most, (target.slope / target.deviation) ** 2 * self.variance)
        return most

    @inlined
    def fit(self, series: Any, change: float, rate: float, least_residual: float) -> None:
        """Recursive least squares, for a value that was `change` above its mean.

        The deviation about the line is kept above `least_residual` times the drift.
        """
        gain = rate * self.position / (self.variance + rate * self.position**2)
        series.slope += gain * (change - series.slope * self.position)
        series.deviation = max(series.deviation, least_residual * abs(series.drift))

    @inlined
    def is_due(self, n_rows: int) -> bool:
        """For a `review`."""
        return self.clock != NO_CLOCK or n_rows % defaults.CLOCK_SEARCH_ROWS == 0

    @compiled
    def review(self, row: Vector, n_rows: int, features: Moments, targets: Moments) -> None:
        """Seek a clock, or fade lines in or out by their significance, after a row."""
        if self.clock == NO_CLOCK:
            self.seek_clock(row, n_rows, features, targets)
            return
        clock = features.table[self.clock]
        rate, is_retired = features.rate(clock), clock.count < clock.no_clock_until
        by_chance = min(defaults.SIGNIFICANCE * rate, defaults.CLEAR_TREND)
        if is_retired or self.explained(targets) < by_chance:
            self.strength = max(0.0, self.strength - rate)
        else:
            self.strength = min(1.0, self.strength + rate)
        if is_retired or self.has_turned:
            self.hold = max(0.0, self.hold - max(rate, defaults.RELEASE_RATE))
        else:
            self.hold = min(1.0, self.hold + rate)
        if is_retired and self.strength == self.hold == 0:
            self.clock, self.has_turned = NO_CLOCK, False
            self.n_doubted, self.backward_share = 0, 0.0

    @compiled
    def seek_clock(self, row: Vector, n_rows: int, features: Moments, targets: Moments) -> None:
        """Take a number that is in most rows and as steady as a counter.

        Of several, take the furthest from 0, as a date is beside a row's number.
        """
        least_count, furthest = max(defaults.CLOCK_COUNT, n_rows / 2), -1.0
        for i in range(row.size):
            number = features.table[row.coordinates[i] >> 1]
            if number.n_seeds < N_SEEDS or number.count < max(least_count, number.no_clock_until):
                continue
            distance = abs(number.mean) / number.deviation
            if steadiness(number) > defaults.STEADY and distance > furthest:
                self.clock, self.now, self.unit = (
                    row.coordinates[i] >> 1,
                    row.values[i],
                    number.drift,
                )
                self.start, furthest = number.mean, distance
        if self.clock != NO_CLOCK:  # a series that drifts as the clock does rises by 1 in a unit
            for table in features.table, targets.table:
                for j in range(len(table)):
                    table[j].slope = table[j].drift


@inlined
def _retire(clock: Any) -> None:
    """Its lines fade out, and it cannot be the clock again for a long time."""
    clock.no_clock_until = defaults.WARY_FACTOR * clock.count
