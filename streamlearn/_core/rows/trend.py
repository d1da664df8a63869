"""Takes a trend out of the targets, where running scales would hide it."""

import math
from typing import Any

import numpy as np

from ..._jit.arrays import F64, resized
from ..._jit.compiler import compiled, inlined
from .. import defaults
from ..defaults import FAR
from ..state import Merge, Sizes, State, saved
from .example import Example, Vector
from .moments import N_SEEDS, Moments


class Trend(State, saved_as="trend"):
    """A least-squares line of each target on the clock: a number that keeps moving one way.

    A counter is always √2 deviations above its running mean, and so is a target that follows it.
    A learner sees two constants, and cannot tell a slope from an intercept. So once there is a
    clock, it learns the standardised residual of

        y ≈ mean(y) + slope · (clock − mean(clock)).
    """

    clock: int = saved(most="coordinates", merge=Merge.REFIT)  # its series; 0 for none
    now: float = saved(merge=Merge.REFIT)  # its latest value, unless that was far out
    slopes: F64 = saved(shape=("targets",), merge=Merge.REFIT)
    residuals: Moments = saved()

    def resize(self, n_targets: int) -> None:
        self.slopes = resized(self.slopes, n_targets)
        self.residuals.resize(n_targets)
        self.residuals.reserve_seeds(n_targets)

    def check(self, sizes: Sizes) -> None:
        self.residuals.check_series(sizes["targets"], np.arange(sizes["targets"]))

    @inlined
    def time_of(self, row: Vector) -> float:
        """A row without the clock is taken to be of the present."""
        for i in range(row.size):
            if row.coordinates[i] == 2 * self.clock:
                return row.values[i]
        return self.now

    @compiled
    def seek_clock(self, row: Vector, n_rows: int, features: Moments, targets: Moments) -> None:
        """If a target drifts, a steady number in most rows may become the clock, or replace it."""
        if not drifts(targets):
            return
        least_count = max(defaults.CLOCK_COUNT, n_rows / 2)
        for i in range(row.size):
            series, least = row.coordinates[i] >> 1, defaults.STEADY
            if self.clock:
                least = max(least, steadiness(features.table[self.clock]) + defaults.STEADIER)
            number = features.table[series]
            is_known = number.n_seeds == N_SEEDS and number.count >= least_count
            if is_known and steadiness(number) > least:
                self.set_clock(series, row.values[i], features, targets)

    @inlined
    def set_clock(self, series: int, now: float, features: Moments, targets: Moments) -> None:
        """The residuals' means take up the change, so that predictions for the present stay."""
        new, old = features.table[series], features.table[self.clock]
        for k in range(len(self.slopes)):
            target, residual = targets.table[k], self.residuals.table[k]
            if not self.clock:
                residual.count = residual.changed_at = target.count
                residual.deviation, residual.n_seeds = target.deviation, N_SEEDS
            residual.mean += self.slopes[k] * (self.now - old.mean)
            self.slopes[k] = target.drift / new.drift
            residual.mean -= self.slopes[k] * (now - new.mean)
        self.clock, self.now = series, now

    @inlined
    def correlation(self, k: int, clock: Any) -> float:
        """Of target k with the clock."""
        explained = self.slopes[k] * clock.deviation
        total = math.hypot(explained, self.residuals.table[k].deviation)
        return explained / total if total else 0.0

    @compiled
    def scale_and_observe(self, k: int, example: Example, clock: Any) -> float:
        """Return the standard score of target k's residual, and take that in.

        The slope takes the step of recursive least squares, unless the clock is far out.
        """
        residual, z = self.residuals.table[k], (example.time - clock.mean) / clock.deviation
        mean, reach = residual.mean, FAR * residual.deviation
        value = example.raw_target[k] - example.target_offset[k] + mean
        score = self.residuals.scale_and_observe(residual, value)
        if abs(z) <= FAR:
            rate, error = self.residuals.rate(residual), max(mean - reach, min(mean + reach, value))
            self.slopes[k] += rate * z / (1 + rate * z * z) * error / clock.deviation
            self.now = example.time
        return score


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
