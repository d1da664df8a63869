"""The plain twin of the calibrator, and of its model of the residuals."""

import collections
import math

import numpy as np

from streamlearn._core import defaults
from streamlearn._core.conformal import WIDENING
from streamlearn._core.maps.hashing import splitmix64

PREDICTION = 1


def hashed(key, counter):
    with np.errstate(over="ignore"):
        return int(splitmix64(np.uint64(key), counter % 2**64))


class PlainBinning:
    def __init__(self):
        self.slots = [{"key": None, "count": 0} for _ in range(defaults.BINNED_NUMBERS)]

    def slot(self, key):
        near = [self.slots[(key + i) % len(self.slots)] for i in range(defaults.BIN_PROBES)]
        return min(near, key=lambda slot: (slot["key"] != key, slot["count"]))

    def bins(self, key, value):
        slot = self.slot(key)
        if slot["key"] != key or not slot["deviation"]:
            return [key]
        powers = [math.floor(math.log2(slot["deviation"])) - k for k in range(defaults.BIN_WIDTHS)]
        return [hashed(hashed(key, power), math.floor(value / 2**power)) for power in powers]

    def observe(self, key, value):
        slot = self.slot(key)
        if slot["key"] != key:
            slot.update(key=key, count=1, mean=value, deviation=0)
        elif value != slot["last"]:
            reach = defaults.FAR * slot["deviation"] or math.inf
            distance = np.clip(value - slot["mean"], -reach, reach)
            slot["count"] += 1
            rate = max(1 / slot["count"], defaults.BIN_MEMORY_RATE)
            slot["mean"] += rate * distance
            slot["deviation"] += rate * (abs(distance) - slot["deviation"])
        slot["last"] = value


class PlainModel:
    """Rows are dicts by key. Pairs are of the location and the scale."""

    def __init__(self):
        self.binning, self.mean_scores = PlainBinning(), np.zeros(2)
        self.sums = collections.defaultdict(lambda: np.zeros(2))
        self.variances = collections.defaultdict(float)

    def cells(self, row):
        bins = (one for item in sorted(row.items()) for one in self.binning.bins(*item))
        return [one % defaults.INTERVAL_CELLS for one in bins]

    def evaluate(self, row):
        z = np.array([self.sums[c] / math.sqrt(1 + self.variances[c]) for c in self.cells(row)])
        effects = np.sign(z) * np.maximum(0, abs(z) - defaults.EFFECT_THRESHOLD)
        totals = effects.sum(axis=0) / (len(z) ** 0.5 + np.count_nonzero(effects, axis=0))
        totals *= [defaults.LOCATION_STEP, defaults.SCALE_STEP]
        location, log_scale = totals.clip(-defaults.FURTHEST_EFFECT, defaults.FURTHEST_EFFECT)
        return location, math.exp(log_scale)

    def learn(self, row, rank):
        scores = np.array([rank / math.sqrt(1 / 3), (rank**4 - 1 / 5) / math.sqrt(1 / 9 - 1 / 25)])
        self.mean_scores += defaults.SCORE_MEMORY_RATE * (scores - self.mean_scores)
        kept = 1 - defaults.EFFECT_MEMORY_RATE
        for cell in self.cells(row):
            self.sums[cell] = kept * self.sums[cell] + scores - self.mean_scores
            self.variances[cell] = kept**2 * self.variances[cell] + 1
        for item in sorted(row.items()):
            self.binning.observe(*item)


def plain_intervals(rows, predictions, targets, level, window, rate, model=None):
    aim, residuals = level, []
    for x, prediction, target in zip(rows, predictions, targets, strict=True):
        kept, row = sorted(residuals[-window:]), x | {PREDICTION: prediction}
        n = len(kept)
        widest = (n - 1) / (n + 1)
        if widest < level and n < window:
            yield -math.inf, math.inf
            residuals.append(target - prediction)
            continue
        location, scale = model.evaluate(row) if model else (0, 1)
        location *= kept[3 * n // 4] - kept[n // 4]
        rank = np.clip(int((1 - aim) / 2 * (n + 1)) - 1, 0, (n - 1) // 2)
        lower, upper = kept[rank], kept[-1 - rank]
        margin = WIDENING * (upper - lower) * max(0, aim - widest) / rate
        low, high = prediction + scale * (location + np.array([lower - margin, upper + margin]))
        yield low, high
        aim = max(0, aim + rate * (level - (low <= target <= high)))
        residuals.append((target - prediction) / scale - location)
        if model:
            model.learn(row, np.sign(residuals[-1] - np.array(kept)).sum() / (n + 1))
