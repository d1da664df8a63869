"""Plain twins of the running scales. Each row is scaled by the rows before it."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from .classes import Place

FAR, REACH = 10, 100


def forgetting(half_life):
    return 1 - 0.5 ** (1 / half_life) if half_life else 0.0


class Moments:
    """A mean and a deviation in which value t has weight 2/(t + 1), or at least the forgetting."""

    def __init__(self, half_life):
        self.least_rate, self.seeds = forgetting(half_life), Counter()
        self.count, self.mean, self.deviation = 0, 0.0, 0.0
        self.drift = self.slope = self.correlation = 0.0
        self.last, self.n_repeats = None, 0

    @property
    def rate(self):
        return max(2 / (self.count + 1), self.least_rate)

    @property
    def steadiness(self):
        return abs(self.drift) / self.deviation if self.deviation else 0.0

    def line(self, elapsed):
        return self.mean + elapsed * self.slope

    def z(self, value, elapsed=0.0):
        return (value - self.line(elapsed)) / self.deviation if self.deviation else 0.0

    def observe(self, value, limit=FAR, outcome=0.0, damping=1.0, elapsed=0.0):
        """Returns how far above the mean the value counted."""
        self.count += 1
        if len(self.seeds) < 8:
            value = next((s for s in self.seeds if math.isclose(s, value, rel_tol=1e-14)), value)
            self.seeds[value] += 1
            if self.seeds[value] == 1:
                self._start_from_seeds()
                return 0.0
        rate, z = damping * self.rate, np.clip(self.z(value, elapsed), -limit, limit)
        change = elapsed * self.slope + z * self.deviation
        self.correlation += rate * (np.clip(z, -1, 1) * outcome - self.correlation)
        self.drift += rate * (change - self.drift)
        self.mean += rate * change
        self.last, self.n_repeats = value, (self.n_repeats + 1) * (value == self.last)
        if self.n_repeats * self.least_rate < 1:
            self.deviation = self.deviation * math.sqrt((1 - rate) * (1 + rate * z**2))
        return change

    def fit(self, change, tick, least_residual):
        """A step of least squares on the clock, whose first slope is the ratio of the drifts."""
        if tick.is_found:
            self.slope = self.drift
        elif tick.variance:
            weight = self.rate * tick.position**2
            share = weight / (weight + tick.variance)
            self.slope = (1 - share) * self.slope + share * change / tick.position
            self.deviation = max(self.deviation, least_residual * abs(self.drift))

    def _start_from_seeds(self):
        """The first distinct values, each at most `FAR` robust deviations from their median."""
        seeds, counts = np.array(list(self.seeds)), list(self.seeds.values())
        median = np.median(seeds)
        limit = FAR * 1.4826 * np.sort(np.abs(seeds - median))[len(seeds) // 2]
        seeds = np.clip(seeds, median - limit, median + limit)
        self.mean = np.average(seeds, weights=counts)
        self.deviation = math.sqrt(np.average((seeds - self.mean) ** 2, weights=counts))


class Tick(NamedTuple):
    """The clock at a row, in units of its drift when it was found. By default there is none."""

    is_found: bool = False  # after this row
    strength: float = 0.0
    position: float = 0.0  # from its mean
    variance: float = 0.0

    @property
    def elapsed(self):
        return self.strength * self.position


class Features(NamedTuple):
    learned: np.ndarray
    served: np.ndarray
    damping: np.ndarray  # of each row's step
    indicators: slice  # the columns of categories and presences


def features(rows, places, clip=5.0, half_life=None, ticks=None):
    """An intercept, an indicator for each category, and each number's value and presence.

    With `ticks`, the number named "time" is the clock.
    """
    ticks = ticks or [Tick()] * len(rows)
    cells = [(name, value) for row in rows for name, value in row.items()]
    categories = dict.fromkeys(cell for cell in cells if isinstance(cell[1], str))
    numbers = dict.fromkeys(name for name, value in cells if not isinstance(value, str))
    indicators = [[row.get(name) == value for row in rows] for name, value in categories]
    columns = [
        _number([row.get(name) for row in rows], places, clip, half_life, ticks, name == "time")
        for name in numbers
    ]
    learned, served, presence, distance = np.transpose(columns, (2, 0, 1))
    shared = [np.ones(len(rows)), *indicators, *presence]
    return Features(
        learned=np.column_stack([*shared, *learned]),
        served=np.column_stack([*shared, *served]),
        damping=(FAR / np.maximum(FAR, distance.max(axis=0))) ** 4,
        indicators=slice(1, len(shared)),
    )


def _number(column, places, clip, half_life, ticks, is_clock):
    """In each row: the value learned, the value served, the presence, and how far out it is."""
    moments, clip = Moments(half_life), clip or math.inf
    present = [t for t, value in enumerate(column) if value is not None]
    result, served_clipped_until = np.zeros((len(column), 4)), 100
    mean_outcomes = _mean_outcomes(places, half_life)
    for count, t in enumerate(present):
        elapsed = ticks[t].elapsed if count >= t / 2 and not is_clock else 0.0
        held = ticks[t].strength * (column[t] - column[t - 1]) if is_clock else 0.0
        z = moments.z(column[t] - held, elapsed)
        by_chance = 4 * math.sqrt(moments.rate + moments.steadiness**2)
        is_relevant = abs(moments.correlation) >= abs(mean_outcomes[t]) / 4 + by_chance
        limit = clip if is_relevant else min(clip, FAR)
        clipped = np.clip(z, -limit, limit)
        size = min(1, count / 16) * math.sqrt(count / (t - present[0])) if count else 0.0
        served = z if count >= served_clipped_until else clipped
        if abs(served) > REACH and not is_relevant:
            served = np.sign(z) * max(limit, REACH**2 / abs(z))
        result[t] = size * clipped, size * served, 1 - count / t if t else 0.0, abs(clipped)
        if count >= 16 and abs(z) > clip:
            served_clipped_until = 10 * count
        change = moments.observe(column[t], FAR, places[t].outcome, places[t].run_damping, elapsed)
        moments.fit(change, ticks[t], least_residual=0.02)
    return result


def _mean_outcomes(places, half_life):
    """Before each row."""
    means = [0.0]
    for count, place in enumerate(places, start=1):
        rate = place.run_damping * max(2 / (count + 1), forgetting(half_life))
        means.append((1 - rate) * means[-1] + rate * place.outcome)
    return means


class Targets(NamedTuple):
    learned: np.ndarray
    offset: np.ndarray  # a prediction is offset + unit * score
    unit: np.ndarray
    limit: np.ndarray  # in deviations

    @property
    def places(self):
        return [Place(outcome=z) for z in self.learned]

    def predictions(self, scores):
        return self.offset + self.unit * scores


def targets(values, half_life=None, ticks=None):
    """A target is at most `FAR` deviations out, or twice the nearer of the last two far ones."""
    moments, leaps, result = Moments(half_life), [0.0, 0.0], []
    for value, tick in zip(values, ticks or [Tick()] * len(values), strict=True):
        offset, unit = moments.line(tick.elapsed), moments.deviation
        z, limit = moments.z(value, tick.elapsed), FAR
        if abs(z) > FAR:
            limit = max(FAR, 2 * min(leaps[-2:]) / unit)
            leaps.append(abs(value - offset))
        change = moments.observe(value, limit, elapsed=tick.elapsed)
        z = np.clip(z, -limit, limit)
        result.append((z * unit / moments.deviation if abs(z) > FAR else z, offset, unit, limit))
        moments.fit(change, tick, least_residual=1e-6)
    return Targets(*np.transpose(result))


def ticks(times):
    """A `Tick` for each row, from times that never go back or leap."""
    clock, unit, strength, result = Moments(None), None, 0.0, []
    for t, time in enumerate(times):
        if unit:
            position, variance = (time - clock.mean) / unit, (clock.deviation / unit) ** 2
            result.append(Tick(False, strength, position, variance))
            clock.observe(time)
            strength = min(1, strength + clock.rate)
        else:
            clock.observe(time)
            result.append(Tick(t % 11 == 0 and clock.count >= 32 and clock.steadiness > 0.85))
            unit = clock.drift if result[-1].is_found else None
    return result
