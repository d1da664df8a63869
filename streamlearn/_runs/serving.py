"""A model's answers for a batch, as arrays."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .._encoding.columns import factorize
from .._encoding.row_errors import renumbering_rows
from .._estimators.conformal import ON_TIME, ConformalRegressor, Late
from .._estimators.costs import decide
from .._estimators.tasks import Classifier
from .._sources import RowBatch
from . import internals, intervals
from .families import Model, Predictor

MOST_PROBABILITIES = 2**21  # held at once
EXPECTED_CLASSES = 32  # at least, in a batch that brings new ones


@dataclass(frozen=True)
class Answers:
    """What a model said about some rows.

    Attributes:
        predictions: a regressor's values, or places in `classes`. A row that came before anything
            was learned may have none, and then has NaN or -1.
        classes: the sorted labels.
        probabilities: a column for each class.
        extras: further columns, by name, such as the ends of intervals.
    """

    predictions: NDArray[Any]
    classes: list[Any]
    probabilities: NDArray[np.float64]
    extras: dict[str, NDArray[Any]] = field(default_factory=dict)

    @classmethod
    def of_values(
        cls, predictions: NDArray[np.float64], ends: NDArray[np.float64] | None = None
    ) -> Self:
        """A regressor's, with the two `ends` of each row's interval if it gives those."""
        extras = {} if ends is None else intervals.as_columns(ends)
        return cls(predictions, [], np.zeros((len(predictions), 0)), extras)

    @property
    def is_given(self) -> NDArray[np.bool_]:
        """Which rows have a prediction."""
        is_value = self.predictions.dtype.kind == "f"
        return ~np.isnan(self.predictions) if is_value else self.predictions >= 0

    def select(self, rows: NDArray[Any]) -> "Answers":
        extras = {name: column[rows] for name, column in self.extras.items()}
        return Answers(self.predictions[rows], self.classes, self.probabilities[rows], extras)


class BatchResult(NamedTuple):
    """The rows of a batch that were predicted, and the rows that were learned.

    With late labels, the learned rows may have come, and been predicted, in earlier batches.
    """

    predicted: RowBatch
    answers: Answers
    learned: RowBatch
    learned_answers: Answers  # as they were given when those rows came
    unforeseen: NDArray[np.bool_] | None = None  # learned rows that came before their class


def parts(batch: RowBatch, model: Model) -> Iterator[RowBatch]:
    """The batch in pieces, in which the known classes' probabilities take bounded memory."""
    start, least = 0, EXPECTED_CLASSES if _brings_classes(batch, model) else 1
    while start < len(batch):
        n_classes = max(least, len(internals.classes_by_arrival(model)))
        end = start + MOST_PROBABILITIES // n_classes
        yield batch.part(start, end)
        start = end


def _brings_classes(batch: RowBatch, model: Model) -> bool:
    if not isinstance(model, Classifier):
        return False
    _, labels = factorize(batch.labels)
    return not {None, *internals.classes_by_arrival(model)}.issuperset(labels)


def predict(model: Predictor, features: pa.Table) -> Answers:
    if isinstance(model, ConformalRegressor):
        return Answers.of_values(*internals.predict_intervals(model, features))
    if isinstance(model, Classifier):
        return _decided(model, model.predict_proba_many(features))
    return Answers.of_values(model.predict_many(features))


def learn(model: Predictor, batch: RowBatch) -> BatchResult:
    """Predict each row, and then learn it if it has a label and a weight."""
    weights = batch.weights
    if batch.labels.null_count:
        has_label = batch.labels.is_valid().to_numpy(zero_copy_only=False)
        weights = has_label * (1.0 if weights is None else weights)
    answers = test_then_train(model, batch, weights, ON_TIME)
    if weights is None or weights.all():
        return BatchResult(batch, answers, batch, answers)
    places = np.flatnonzero(weights)
    return BatchResult(batch, answers, batch.take(places), answers.select(places))


def test_then_train(
    model: Predictor, batch: RowBatch, weights: NDArray[np.float64] | None, late: Late
) -> Answers:
    """Predict each row, and then learn it with this weight. Only intervals need `late`."""
    rows = batch.features, batch.labels, weights
    with renumbering_rows(batch.rows):
        if isinstance(model, ConformalRegressor):
            return Answers.of_values(*internals.test_then_train_intervals(model, *rows, late))
        if isinstance(model, Classifier):
            return _decided(model, model.test_then_train_proba(*rows))
        return Answers.of_values(model.test_then_train(*rows))


def _decided(model: Classifier, probabilities: NDArray[np.float64]) -> Answers:
    classes = model.classes
    column = {label: j for j, label in enumerate(classes)}
    by_arrival = {label: column[label] for label in internals.classes_by_arrival(model)}
    return Answers(decide(probabilities, by_arrival, model.costs), classes, probabilities)
