"""The features that did most for each prediction, as further columns."""

import dataclasses
import heapq
from typing import Any

import numpy as np
import pyarrow as pa

from .._estimators.engine import Row
from .._estimators.explain import INTERCEPT
from .._sources.public import as_rows
from .families import Model, classes_of
from .serving import Answers

MOST_REASONS = 100
BATCH_ROWS = 512  # as each row takes about a millisecond


def columns(n_reasons: int) -> list[str]:
    return [f"{kind}_{i}" for i in range(1, n_reasons + 1) for kind in ("reason", "share")]


def explained(answers: Answers, model: Model, features: pa.Table, n_reasons: int) -> Answers:
    """The answers, with each row's largest shares and their features."""
    names = np.full((n_reasons, len(features)), None, object)
    sizes = np.full(names.shape, np.nan)
    for i, x in enumerate(as_rows(features) if n_reasons else ()):
        for k, reason in enumerate(largest(model, x, answers.predictions[i], n_reasons)):
            names[k, i], sizes[k, i] = reason
    cells = (column for pair in zip(names, sizes, strict=True) for column in pair)
    extras = dict(zip(columns(n_reasons), cells, strict=True))
    return dataclasses.replace(answers, extras=answers.extras | extras)


def largest(model: Model, x: Row, choice: int, n_reasons: int) -> list[tuple[str, float]]:
    """Features and their shares, but for shares of 0. `choice` is a place in its classes."""
    shares = _in_favour(model.explain_one(x), classes_of(model) or [], choice)
    shown = ((str(name), share) for name, share in shares.items() if share and name != INTERCEPT)
    return heapq.nlargest(n_reasons, shown, lambda reason: abs(reason[1]))


def _in_favour(shares: dict[Any, Any], classes: list[Any], choice: int) -> dict[Any, float]:
    """A classifier's shares of the chosen class's lead over the mean of the others."""
    if len(classes) <= 2:
        return {
            name: -share if classes and choice == 0 else share for name, share in shares.items()
        }
    others = [shares[label] for label in classes if label != classes[choice]]
    return {
        name: share - sum(own[name] for own in others) / len(others)
        for name, share in shares[classes[choice]].items()
    }
