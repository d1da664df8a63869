"""Centres numbers on their lines in time, where running means would hide a trend."""

import math
from typing import Any

from ..._jit.compiler import compiled, inlined
from .. import defaults
from ..defaults import FAR
from ..state import Merge, State, saved
from .example import Vector
from .moments import N_SEEDS, Moments


class Trend(State, saved_as="trend"):
    """Finds a clock, a number that keeps moving one way, and gives each series a line on it.

    A counter is always √2 deviations above its running mean, and so is a target that follows it.
    A learner sees two constants, and cannot tell a slope from an intercept. But a series leads its
    mean by its `drift`, so its slope is the ratio of that to the clock's, and its line is

        mean + drift · lead,   where lead = (clock − mean(clock)) / drift(clock).

    The features lose their lines as the targets do. Being one linear filter, that leaves a linear
    law between them as it was, so the clock takes no credit for what a drifting feature explains.
    """

    clock: int = saved(most="coordinates", merge=Merge.REFIT)  # its series; 0 for none
    strength: float = saved(merge=Merge.REFIT)  # lines fade in, so that θ can follow
    now: float = saved(merge=Merge.REFIT)  # the clock's latest value, unless that was far out
    n_faults: float = saved(merge=Merge.REFIT)  # the times that it has lately gone back

    @inlined
    def time_of(self, row: Vector) -> float:
        """A row without the clock is taken to be of the present."""
        for i in range(row.size):
            if row.coordinates[i] == 2 * self.clock:
                return row.values[i]
        return self.now

    @inlined
    def lead(self, clock: Any, z: float) -> float:
        """Of a row whose clock has this standard score."""
        return self.strength * z * clock.deviation / clock.drift if clock.drift else 0.0

    @inlined
    def observe(self, row: Vector, n_rows: int, features: Moments, targets: Moments) -> None:
        """After the moments have taken in the row."""
        if self.clock:
            self.follow_clock(self.time_of(row), features)
            if self.n_faults > defaults.MOST_CLOCK_FAULTS:
                self.drop_clock(row, n_rows, features, targets)
        elif n_rows % defaults.CLOCK_SEARCH_ROWS == 0 and drifts(targets):
            self.seek_clock(row, n_rows, features)

    @compiled
    def seek_clock(self, row: Vector, n_rows: int, features: Moments) -> None:
        """Take the steadiest number that is in most rows, if it is as steady as a counter."""
        least, least_count = defaults.STEADY, max(defaults.CLOCK_COUNT, n_rows / 2)
        for i in range(row.size):
            number = features.table[row.coordinates[i] >> 1]
            is_known = number.n_seeds == N_SEEDS and number.count >= max(
                least_count, number.no_clock_until
            )
            if is_known and steadiness(number) > least:
                self.clock, least = row.coordinates[i] >> 1, steadiness(number) + defaults.STEADIER
                self.now = row.values[i]

    @inlined
    def follow_clock(self, time: float, features: Moments) -> None:
        """A counter that is reset falls behind its mean, and a random walk keeps stepping back."""
        clock = features.table[self.clock]
        rate, direction = features.rate(clock), math.copysign(1.0, clock.drift)
        self.strength = min(1.0, self.strength + rate)
        self.n_faults *= 1 - defaults.CLOCK_FAULT_RATE
        if abs(time - clock.mean) <= FAR * clock.deviation:
            slack = defaults.CLOCK_SLACK * clock.deviation * math.sqrt(rate)
            has_turned = direction * (time - self.now) < -slack
            self.n_faults += has_turned or direction * (time - clock.mean) < 0
            self.now = time

    @compiled
    def drop_clock(self, row: Vector, n_rows: int, features: Moments, targets: Moments) -> None:
        """The deviations were about the lines, so they must now cover the drifts too."""
        clock = features.table[self.clock]
        clock.no_clock_until = defaults.WARY_FACTOR * clock.count
        for i in range(row.size):
            number = features.table[row.coordinates[i] >> 1]
            if has_line(number, steadiness(clock), n_rows):
                number.deviation = math.hypot(number.deviation, self.strength * number.drift)
        for k in range(len(targets.table)):
            target = targets.table[k]
            target.deviation = math.hypot(target.deviation, self.strength * target.drift)
        self.clock, self.strength, self.n_faults = 0, 0.0, 0.0


@inlined
def has_line(number: Any, clock_steadiness: float, n_rows: float) -> bool:
    """A rare number's slope is a guess, and a clock's line would leave only rounding."""
    is_clock = abs(steadiness(number) - clock_steadiness) < defaults.SAME_STEADINESS
    return 2 * number.count >= n_rows and not is_clock


@inlined
def drifts(targets: Moments) -> bool:
    """Whether any has kept to one side of its mean, by more than chance would."""
    for k in range(len(targets.table)):
        target = targets.table[k]
        if steadiness(target) ** 2 > defaults.SIGNIFICANCE * targets.rate(target):
            return True
    return False


@inlined
def steadiness(moment: Any) -> float:
    """About 0 for a series without a trend, and from 0.94 to 1 for a counter."""
    return abs(moment.drift) / moment.deviation if moment.deviation else 0.0
