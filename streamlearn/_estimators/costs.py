"""The costs of missing each class, and the decisions that they give."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _checks
from .._encoding.features import plain_key
from .._encoding.names import folded

Costs = dict[Any, float]


def checked(given: Any) -> Costs | None:
    """A model file has them as pairs."""
    if given is None:
        return None
    is_paired = isinstance(given, tuple) and all(
        isinstance(pair, tuple) and len(pair) == 2 for pair in given
    )
    allowed = "a dict of costs by label, such as {'fraud': 20}"
    _checks.require(isinstance(given, Mapping) or is_paired, "costs", given, allowed)
    costs = {plain_key(label, "a label in costs"): cost for label, cost in dict(given).items()}
    for label, cost in costs.items():
        _checks.positive(f"the cost of {label!r}", cost)
    return {label: float(cost) for label, cost in costs.items()}


def warn_of_unknown(costs: Iterable[Any], classes: Sequence[Any]) -> None:
    """A label that is misspelled would change nothing, and silently."""
    if classes and (unknown := [label for label in costs if label not in classes]):
        message = f"costs has {unknown[0]!r}, which is not one of the classes so far, {classes[:8]}"
        _checks.warn(message, UserWarning)


def warn_of_misspelled(costs: Iterable[Any], classes: Collection[Any]) -> None:
    """A class may be yet to come, but hardly if one that is spelled nearly alike has come."""
    for label in (label for label in costs if label not in classes):
        for alike in (own for own in classes if folded(str(own)) == folded(str(label))):
            _checks.warn(f"costs has {label!r}, but the class is {alike!r}", UserWarning)


def decide(
    probabilities: NDArray[np.float64], columns: Mapping[Any, int], costs: Costs | None
) -> NDArray[np.intp]:
    """Each row's column with the largest cost · probability, or −1 if it has only zeros.

    `columns` has each class's, in their order of arrival. The older wins a tie.
    """
    n_rows, width = probabilities.shape
    narrowest = np.min_scalar_type(-1 - width)  # and so the quickest
    best, top = np.full(n_rows, -1, narrowest), np.zeros(n_rows)
    for label, j in columns.items():
        candidate = probabilities[:, j] * costs.get(label, 1.0) if costs else probabilities[:, j]
        best += (candidate > top) * (j - best)
        np.maximum(top, candidate, out=top)
    return best.astype(np.intp)
