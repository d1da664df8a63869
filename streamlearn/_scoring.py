"""The definitions of error rate, RMSE, log loss and R², for single numbers and for arrays."""

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

LEAST_PROBABILITY = 1e-15  # keeps the log loss finite
_MOST_FACTORS = 16  # a product of so many of the least is still a normal float


class Measure(NamedTuple):
    """An error, as a function of the weighted mean of the rows' losses."""

    loss: Callable[[Any, Any], Any]  # of the truth and the prediction
    from_mean: Callable[[Any], Any]

    def of(self, total_loss: float, total_weight: float) -> float:
        """The error, or NaN without rows."""
        return float(self.from_mean(ratio(total_loss, total_weight)))


def squared_error(target: Any, prediction: Any) -> Any:
    return (target - prediction) ** 2


ERROR_RATE = Measure(loss=operator.ne, from_mean=lambda mean: mean)
RMSE = Measure(loss=squared_error, from_mean=np.sqrt)


def log_loss(probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each row's loss, from the probability that was given to its true class."""
    return -np.log(np.maximum(probabilities, LEAST_PROBABILITY))


def total_log_loss(probabilities: NDArray[np.float64], weights: NDArray[np.float64]) -> float:
    """Logarithms are slow, so rows without weights share one: that of their product."""
    if not (weights == 1).all():
        return float((weights * log_loss(probabilities)).sum())
    grouped, others = np.split(probabilities, [len(weights) // _MOST_FACTORS * _MOST_FACTORS])
    products = np.maximum(grouped, LEAST_PROBABILITY).reshape(_MOST_FACTORS, -1).prod(axis=0)
    return float(log_loss(others).sum() - np.log(products).sum())


def r_squared(squared_errors: float, spread: float) -> float:
    """R², where `spread` is the squared errors of the mean. It is NaN for a constant target."""
    return 1 - ratio(squared_errors, spread)


def ratio(total: float, weight: float) -> float:
    """`total / weight`, or NaN if the weight is 0."""
    return float(total / weight) if weight else math.nan
