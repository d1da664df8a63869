"""ROC AUC and PR AUC in fixed memory, from a histogram of log-odds."""

import math

import numpy as np
from numpy.typing import NDArray

BINS = 2**14
SHAPE = (2, BINS)
WIDEST = 20.0  # log-odds beyond this share the outer bins

Histogram = NDArray[np.float64]  # the weight of negatives, and of positives, in each bin


def empty() -> Histogram:
    return np.zeros(SHAPE)


def histogram(
    probabilities: NDArray[np.float64], is_positive: NDArray[np.bool_], weights: NDArray[np.float64]
) -> Histogram:
    with np.errstate(divide="ignore"):
        log_odds = np.log(probabilities / (1 - probabilities))
    bins = np.clip((log_odds + WIDEST) * (BINS / 2 / WIDEST), 0, BINS - 1).astype(np.intp)
    return np.bincount(bins + BINS * is_positive, weights, 2 * BINS).reshape(SHAPE)  # type: ignore[return-value]


def flipped(counts: Histogram) -> Histogram:
    """The histogram with the other of two classes as the positive one."""
    return counts[::-1, ::-1]


def areas(counts: Histogram) -> tuple[float, float]:
    """ROC AUC, and PR AUC as average precision. The rows in one bin count as tied."""
    negatives, positives = counts[:, counts.any(axis=0)][:, ::-1]
    if not (negatives.any() and positives.any()):
        return math.nan, math.nan
    false_alarms, hits = negatives.cumsum(), positives.cumsum()
    roc = negatives @ (hits - positives / 2) / hits[-1] / false_alarms[-1]
    return float(roc), float(positives @ (hits / (hits + false_alarms)) / hits[-1])
