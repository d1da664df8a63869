"""A model's answers for a batch, as arrays."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .._sources import Batch
from . import models

MOST_PROBABILITIES = 2**21  # held at once


@dataclass(frozen=True)
class Served:
    """A regressor's values; or places in `classes`, with -1 before any class was known."""

    predictions: NDArray[Any]
    classes: list[Any]
    probabilities: NDArray[np.float64]  # a column for each class

    def select(self, rows: NDArray[Any]) -> "Served":
        return Served(self.predictions[rows], self.classes, self.probabilities[rows])


class Outcome(NamedTuple):
    """What a batch led to. With late labels, the rows learned are not the rows predicted."""

    predicted: Batch
    served: Served
    learned: Batch
    scored: Served  # what the learned rows were told when they came
    unforeseen: NDArray[np.bool_] | None = None  # those that came before their class was known


def label_text(label: Any) -> str:
    return str(label).lower() if isinstance(label, bool) else str(label)


def rows_at_once(model: Any) -> int:
    """Few enough that progress, checkpoints and signals are attended to often."""
    return 2**18 if models.family(model) == "linear" else 2**13


def parts(
    batch: Batch, model: Any, next_stop: Callable[[int], int] | None = None
) -> Iterator[Batch]:
    """The batch in pieces of bounded memory, which also end at the rows that `next_stop` names."""
    start = 0
    while start < len(batch):
        end = start + MOST_PROBABILITIES // max(32, len(model._engine.codec.names))
        if next_stop:
            stop = next_stop(int(batch.rows[start]))
            end = min(end, int(np.searchsorted(batch.rows, stop, "right")))
        yield batch.part(start, end)
        start = end


def predict(model: Any, features: pa.Table) -> Served:
    if models.classes(model) is None:
        return values(model.predict_many(features))
    return _choices(model, model.predict_proba_many(features))


def learn(model: Any, batch: Batch) -> Outcome:
    """Predicts each row, and then learns it if it has a label and a weight."""
    weights = batch.weights
    if batch.labels.null_count:
        has_label = batch.labels.is_valid().to_numpy(zero_copy_only=False)
        weights = has_label * (1.0 if weights is None else weights)
    served = test_then_train(model, batch, weights)
    if weights is None or weights.all():
        return Outcome(batch, served, batch, served)
    places = np.flatnonzero(weights)
    return Outcome(batch, served, batch.take(places), served.select(places))


def test_then_train(model: Any, batch: Batch, weights: NDArray[np.float64] | None) -> Served:
    try:
        if models.classes(model) is None:
            return values(model.test_then_train(batch.features, batch.labels, weights))
        return _choices(model, model.test_then_train_proba(batch.features, batch.labels, weights))
    except ValueError as error:  # the model counts rows from the start of the batch
        message = re.sub(r"^row (\d+)", lambda m: f"row {batch.rows[int(m[1])]}", str(error))
        raise ValueError(message) from None


def values(predictions: NDArray[np.float64]) -> Served:
    return Served(predictions, [], np.zeros((len(predictions), 0)))


def _choices(model: Any, probabilities: NDArray[np.float64]) -> Served:
    classes = model.classes
    column = {label: j for j, label in enumerate(classes)}
    best, top = np.full(len(probabilities), -1), np.zeros(len(probabilities))
    for label in model._engine.codec.names:  # as in the model, the older class wins a tie
        candidate = probabilities[:, column[label]]
        best += (candidate > top) * (column[label] - best)
        np.maximum(top, candidate, out=top)
    return Served(best, classes, probabilities)
