"""Tries the final model on the run's sample, to see whether the run's score describes it.

A run scores each row by the model of that moment. If the rows are sorted, or drift, that model is
good at its own stretch of the input, and the final one may be good only at the last. The sampled
rows have been learned, which flatters the final model. So a bad result there is to be believed, but
a good one is no estimate for new rows.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .._encoding.columns import factorize
from . import serving
from .families import Model
from .metrics import ClassMetrics, Floats, Metrics
from .sample import Sample, row_numbers

MUCH_WORSE = 1.5  # times the run's error
MUCH_WORSE_RATE = 0.1  # or this much above an error rate
# A sample must be this many standard errors from what a sound model would give. Sorted rows make
# the fault likely beforehand, so they need less.
DEVIATIONS, DEVIATIONS_IF_SORTED = 3.0, 1.5
MOST_DISORDER = 0.1  # of sorted rows, as a share of what a random order would have
LEAST_EXPECTED_DISORDER = 5  # with less, a random order might look sorted

# A classifier gives this warning in Python. A front end that reports the check says it better.
SORTED_WARNING = "the rows seem sorted by class"

Cause = Literal["sorted", "drift", "unknown"]


@dataclass(frozen=True)
class FinalCheck:
    """The final model's error on the sampled rows, and the run's error that it is compared with.

    There is a likely `cause` only if it is much worse.
    """

    rows: int
    error: float
    during_run: float
    cause: Cause | None


def check(model: Model, sample: Sample, metrics: Metrics, is_shuffled: bool) -> FinalCheck | None:
    """None if there is nothing to compare, or an old checkpoint's sample lacks its weights."""
    if not metrics.weight or not sample.tables():
        return None
    features, outcomes = sample.tables()
    weights = outcomes["weight"].to_numpy()
    if np.isnan(weights).any():
        return None
    weights = weights / weights.sum()
    answers = serving.predict(model, features)
    targets = _as_predictions(outcomes["target"].combine_chunks(), answers)
    losses = metrics.measure.loss(targets, answers.predictions)
    error = metrics.measure.of(weights @ losses, 1.0)
    scored = metrics.measure.of(metrics.loss, metrics.weight)

    in_order = targets[np.argsort(row_numbers(outcomes))]
    if isinstance(metrics, ClassMetrics):
        is_sorted = not is_shuffled and _are_grouped(in_order)
        deviations = _rate_excess(error, scored, weights)
    else:
        is_sorted = not is_shuffled and _are_monotone(in_order)
        said = outcomes["prediction"].to_numpy()
        was_taught = np.nan_to_num(said) != 0
        earlier = np.where(was_taught, metrics.measure.loss(targets, said), losses)
        if is_sorted and was_taught.any():  # a new model's first answer, 0, can swamp the score
            typical = np.average(earlier[was_taught], weights=weights[was_taught])
            scored = min(scored, metrics.measure.of(typical, 1.0))
        deviations = _paired_excess(losses - earlier, weights) * (error > MUCH_WORSE * scored)
    cause: Cause | None = None
    if deviations > (DEVIATIONS_IF_SORTED if is_sorted else DEVIATIONS):
        cause = "sorted" if is_sorted else "unknown" if is_shuffled else "drift"
    return FinalCheck(len(outcomes), error, scored, cause)


def _as_predictions(labels: pa.Array, answers: serving.Answers) -> NDArray[Any]:
    """The right answers, in the form of `answers.predictions`."""
    if not answers.classes:
        return labels.to_numpy()
    codes, levels = factorize(labels)
    place = {label: j for j, label in enumerate(answers.classes)}
    return np.array([place[label] for label in levels])[codes]


def _rate_excess(error: float, scored: float, weights: Floats) -> float:
    """By how many standard errors a sampled error rate is past the one that is much worse.

    Rates are compared by 2·arcsin √rate, whose variance is Σw² even where errors are rare.
    """
    limit = min(MUCH_WORSE * scored, scored + MUCH_WORSE_RATE)
    found, allowed = (2 * math.asin(math.sqrt(min(rate, 1.0))) for rate in (error, limit))
    return (found - allowed) / math.sqrt(weights @ weights)


def _paired_excess(rises: Floats, weights: Floats) -> float:
    """By how many standard errors the rows' losses have risen since they were predicted in the run.

    A row is compared with itself, so an outlier that happens to be sampled shows nothing.
    """
    if not (largest := np.abs(rises).max()):
        return 0.0
    mean = weights @ (rises := rises / largest)
    return float(mean / max(np.linalg.norm(weights * (rises - mean)), 1e-12))


def _are_grouped(classes: NDArray[Any]) -> bool:
    """Whether the class changes from row to row little more often than it must."""
    counts = np.unique(classes, return_counts=True)[1]
    needed, by_chance = len(counts) - 1, len(classes) - counts @ counts / len(classes)
    return _is_orderly(np.count_nonzero(np.diff(classes)) - needed, by_chance - needed)


def _are_monotone(targets: Floats) -> bool:
    """Whether nearly all steps from row to row go one way."""
    steps = np.diff(targets)
    counts = np.unique(targets, return_counts=True)[1]
    by_chance = (len(targets) - counts @ counts / len(targets)) / 2
    return _is_orderly(min(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)), by_chance)


def _is_orderly(disorder: float | np.integer, by_chance: float) -> bool:
    return bool(by_chance >= LEAST_EXPECTED_DISORDER and disorder <= MOST_DISORDER * by_chance)
