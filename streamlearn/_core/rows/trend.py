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


class Trend(State, saved_as="trend"):
    """Finds a clock, a number that keeps moving one way, and gives each series a line on it.

    A counter is always √2 deviations above its running mean, and so is a target that follows it.
    A learner sees two constants, and cannot tell a slope from an intercept. So each series is
    centred on its running least-squares line:

        mean + slope · elapsed,   where elapsed = strength · (time − mean(clock)) / unit.

    The features lose their lines as the targets do. Being one linear filter, that leaves a linear
    law between them as it was, so the clock takes no credit for what a drifting feature explains.
    The learner is shown the clock held at the present, or its weight would add a spurious slope.
    """

    reach: float = setting(defaults.REACH)  # deviations; a later time is taken for a placeholder
    clock: int = saved(most="coordinates", merge=Merge.REFIT)  # its series
    unit: float = saved(1.0, merge=Merge.REFIT)  # of time; negative for a countdown
    strength: float = saved(merge=Merge.REFIT)  # lines fade in and out, so that θ can follow
    held: float = saved(merge=Merge.REFIT)  # how far the clock is held, which fades too
    has_turned: bool = saved(merge=Merge.REFIT)  # gone back often, so it need not be held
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
        return (1 - self.held) * time + self.held * self.now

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
        """Not so a placeholder, such as 0 or the year 9999."""
        z = math.copysign(1.0, self.unit) * (time - clock.mean) / clock.deviation
        return -FAR <= z <= self.reach

    @compiled
    def follow(self, row: Vector, values: F64, features: Moments, targets: Moments) -> None:
        """Move `now` to the time of the row to be learned, if its targets' values bear that out.

        If several rows in succession do not, the clock has been set to a new origin. One that
        keeps going back is kept only for a line that has proved its worth.
        """
        clock, time = features.table[self.clock], self.time_of(row)
        self.variance = (clock.deviation / self.unit) ** 2
        is_plausible = self.is_plausible(time, clock)
        self.n_doubted += is_plausible or time != self.last_time  # a placeholder stands still
        self.last_time = time
        if is_plausible and not self.is_belied(time, values, clock, targets):
            went_back = self.goes_back(time, clock, features.rate(clock))
            self.backward_share += defaults.BACKWARD_RATE * (went_back - self.backward_share)
            if self.backward_share > defaults.MOST_BACKWARD:
                self.has_turned = True
                if self.strength < 1 or not self.explains_a_target(targets):
                    _retire(clock)
            self.now, self.n_doubted = time, 0
        elif self.n_doubted >= defaults.RESET_ROWS:
            if is_plausible:  # so those rows were mispredicted, as they would be at every reset
                _retire(clock)
            clock.mean = time + (clock.mean - self.now)
            self.now, self.n_doubted = time, 0
        self.position = (self.now - clock.mean) / self.unit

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
    def goes_back(self, time: float, clock: Any, rate: float) -> bool:
        """A counter that is reset falls behind its mean, and a random walk keeps stepping back."""
        direction = math.copysign(1.0, self.unit)
        slack = defaults.CLOCK_SLACK * clock.deviation * math.sqrt(rate)
        return direction * (time - self.now) < -slack or direction * (time - clock.mean) < 0

    @inlined
    def explains_a_target(self, targets: Moments) -> bool:
        """Whether some target's line explains more of it than it leaves."""
        for k in range(len(targets.table)):
            target = targets.table[k]
            if abs(target.slope) * math.sqrt(self.variance) > target.deviation:
                return True
        return False

    @inlined
    def fit(self, series: Any, change: float, rate: float, least_residual: float) -> None:
        """Recursive least squares, for a value that was `change` above its mean.

        The deviation about the line is kept above `least_residual` times the drift.
        """
        gain = rate * self.position / (self.variance + rate * self.position**2)
        series.slope += gain * (change - series.slope * self.position)
        series.deviation = max(series.deviation, least_residual * abs(series.drift))

    @inlined
    def review(self, row: Vector, n_rows: int, features: Moments, targets: Moments) -> None:
        """Seek a clock, or fade its lines in or out, once the moments have taken in the row."""
        if self.clock == NO_CLOCK:
            if n_rows % defaults.CLOCK_SEARCH_ROWS == 0:
                self.seek_clock(row, n_rows, features, targets)
            return
        clock = features.table[self.clock]
        rate, is_retired = features.rate(clock), clock.count < clock.no_clock_until
        self.strength = _fade(self.strength, rate, is_retired)
        self.held = _fade(self.held, rate, is_retired or self.has_turned)
        if is_retired and self.strength == 0:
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
                furthest = distance
        if self.clock != NO_CLOCK:  # a series that drifts as the clock does rises by 1 in a unit
            for table in features.table, targets.table:
                for j in range(len(table)):
                    table[j].slope = table[j].drift


@inlined
def _fade(share: float, rate: float, is_out: bool) -> float:
    return max(0.0, share - rate) if is_out else min(1.0, share + rate)


@inlined
def _retire(clock: Any) -> None:
    """Its lines fade out, and it cannot be the clock again for a long time."""
    clock.no_clock_until = defaults.WARY_FACTOR * clock.count
