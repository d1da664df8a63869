"""ROC AUC, precision, recall and calibration in fixed memory, from a histogram of log-odds."""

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
    bins = _places(probabilities).astype(np.intp)
    return np.bincount(bins + BINS * is_positive, weights, 2 * BINS).reshape(SHAPE)  # type: ignore[return-value]


def _places(probabilities: NDArray[np.float64]) -> NDArray[np.float32]:
    """Along the bins, each of which is 1 wide. Float32 is right to 0.002, and far quicker."""
    with np.errstate(divide="ignore"):
        log_odds = np.log((probabilities / (1 - probabilities)).astype(np.float32))
    return np.clip((log_odds + WIDEST) * (BINS / 2 / WIDEST), 0, BINS - 1)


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


def above(counts: Histogram, probability: float) -> NDArray[np.float64]:
    """The weights of the negatives and of the positives that were given more than this."""
    return counts[:, round(float(_places(np.array(probability)))) :].sum(axis=1)


def precision_and_recall(counts: Histogram) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """At each threshold that changes them, from the highest down. There must be a positive."""
    false_alarms, hits = counts[:, counts.any(axis=0)][:, ::-1].cumsum(axis=1)
    return hits / (hits + false_alarms), hits / hits[-1]


def calibration(
    counts: Histogram, n_groups: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The mean probability given, and the share of positives, in groups of neighbouring bins.

    The groups have equal parts of Σ p(1 − p), so a rare class's few positives are spread over them.
    """
    given = 1 / (1 + np.exp(WIDEST - (np.arange(BINS) + 0.5) * (2 * WIDEST / BINS)))
    weights = counts.sum(axis=0)
    variance = np.cumsum(weights * given * (1 - given))
    groups = np.minimum(n_groups * variance / variance[-1], n_groups - 1).astype(np.intp)
    totals, expected, found = (
        np.bincount(groups, v) for v in (weights, weights * given, counts[1])
    )
    is_used = totals > 0
    return expected[is_used] / totals[is_used], found[is_used] / totals[is_used]
