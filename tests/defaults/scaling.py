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
        self.drift = self.correlation = 0.0
        self.last, self.n_repeats = None, 0

    @property
    def rate(self):
        return max(2 / (self.count + 1), self.least_rate)

    @property
    def steadiness(self):
        return abs(self.drift) / self.deviation if self.deviation else 0.0

    def line(self, lead):
        return self.mean + lead * self.drift

    def z(self, value, lead=0.0):
        return (value - self.line(lead)) / self.deviation if self.deviation else 0.0

    def observe(self, value, limit=FAR, outcome=0.0, damping=1.0, lead=0.0):
        self.count += 1
        if len(self.seeds) < 8:
            value = next((s for s in self.seeds if math.isclose(s, value, rel_tol=1e-14)), value)
            self.seeds[value] += 1
            if self.seeds[value] == 1:
                self._start_from_seeds()
                return
        rate, z = damping * self.rate, np.clip(self.z(value, lead), -limit, limit)
        change = lead * self.drift + z * self.deviation
        self.correlation += rate * (np.clip(z, -1, 1) * outcome - self.correlation)
        self.drift += rate * (change - self.drift)
        self.mean += rate * change
        self.last, self.n_repeats = value, (self.n_repeats + 1) * (value == self.last)
        if self.n_repeats * self.least_rate < 1:
            self.deviation = self.deviation * math.sqrt((1 - rate) * (1 + rate * z**2))

    def _start_from_seeds(self):
        """The first distinct values, each at most `FAR` robust deviations from their median."""
        seeds, counts = np.array(list(self.seeds)), list(self.seeds.values())
        median = np.median(seeds)
        limit = FAR * 1.4826 * np.sort(np.abs(seeds - median))[len(seeds) // 2]
        seeds = np.clip(seeds, median - limit, median + limit)
        self.mean = np.average(seeds, weights=counts)
        self.deviation = math.sqrt(np.average((seeds - self.mean) ** 2, weights=counts))


class Features(NamedTuple):
    learned: np.ndarray
    served: np.ndarray
    damping: np.ndarray  # of each row's step


def features(rows, places, clip=5.0, half_life=None, leads=None):
    """An intercept, an indicator for each category, and each number's value and presence.

    With `leads`, the number named "time" is the clock.
    """
    no_leads = np.zeros(len(rows))
    cells = [(name, value) for row in rows for name, value in row.items()]
    categories = dict.fromkeys(cell for cell in cells if isinstance(cell[1], str))
    numbers = dict.fromkeys(name for name, value in cells if not isinstance(value, str))
    indicators = [[row.get(name) == value for row in rows] for name, value in categories]
    columns = [
        _number(
            [row.get(name) for row in rows],
            places,
            clip,
            half_life,
            no_leads if leads is None or name == "time" else leads,
        )
        for name in numbers
    ]
    learned, served, presence, distance = np.transpose(columns, (2, 0, 1))
    shared = [np.ones(len(rows)), *indicators, *presence]
    return Features(
        learned=np.column_stack([*shared, *learned]),
        served=np.column_stack([*shared, *served]),
        damping=(FAR / np.maximum(FAR, distance.max(axis=0))) ** 4,
    )


def _number(column, places, clip, half_life, leads):
    """In each row: the value learned, the value served, the presence, and how far out it is."""
    moments, clip = Moments(half_life), clip or math.inf
    present = [t for t, value in enumerate(column) if value is not None]
    result, served_clipped_until = np.zeros((len(column), 4)), 100
    for count, t in enumerate(present):
        lead = leads[t] if count >= t / 2 else 0.0
        z = moments.z(column[t], lead)
        is_relevant = moments.correlation**2 >= 16 * (moments.rate + moments.steadiness**2)
        limit = clip if is_relevant else min(clip, FAR)
        clipped = np.clip(z, -limit, limit)
        size = min(1, count / 16) * math.sqrt(count / (t - present[0])) if count else 0.0
        served = z if count >= served_clipped_until else clipped
        if abs(served) > REACH and not is_relevant:
            served = np.sign(z) * max(limit, REACH**2 / abs(z))
        result[t] = size * clipped, size * served, 1 - count / t if t else 0.0, abs(clipped)
        if count >= 16 and abs(z) > clip:
            served_clipped_until = 10 * count
        moments.observe(column[t], FAR, places[t].outcome, places[t].run_damping, lead)
    return result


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


def targets(values, half_life=None, leads=None):
    """A target is at most `FAR` deviations out, or twice the nearer of the last two far ones."""
    moments, leaps, result = Moments(half_life), [0.0, 0.0], []
    for value, lead in zip(values, np.zeros(len(values)) if leads is None else leads, strict=True):
        offset, unit, z, limit = moments.line(lead), moments.deviation, moments.z(value, lead), FAR
        if abs(z) > FAR:
            limit = max(FAR, 2 * min(leaps[-2:]) / unit)
            leaps.append(abs(value - offset))
        moments.observe(value, limit, lead=lead)
        z = np.clip(z, -limit, limit)
        result.append((z * unit / moments.deviation if abs(z) > FAR else z, offset, unit, limit))
    return Targets(*np.transpose(result))


def leads(values, times):
    """For each row, by how many drifts a series' line is above its mean, if `times` are the clock.

    They never go back, and none is far out.
    """
    target, clock, strength, result = Moments(None), Moments(None), None, []
    for t, (value, time) in enumerate(zip(values, times, strict=True)):
        result.append(strength * (time - clock.mean) / clock.drift if strength else 0.0)
        target.observe(value, lead=result[-1])
        clock.observe(time)
        if strength is not None:
            strength = min(1, strength + clock.rate)
        elif t % 11 == 0 and clock.count >= 32 and clock.steadiness > 0.85:
            strength = 0.0 if target.steadiness**2 > 16 * target.rate else None
    return np.array(result)
