"""Late labels for batches.

A batch becomes a list of steps, each of which predicts a row or learns one, and the model runs
them in one compiled call. So the result does not depend on where the batches were cut.
"""

import math
from dataclasses import replace
from itertools import takewhile
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..._estimators.conformal import ON_TIME, ConformalRegressor, Late
from ..._estimators.tasks import Classifier
from ..._sources import RowBatch, Schema
from ..._sources.convert import bare_rows
from ..._storage import trees
from ..._storage.trees import NUMBER, Tree
from .. import errors, internals, intervals, serving, tables
from ..families import Model, Predictor, classes_of, model_of
from ..serving import Answers, BatchResult
from .waiting import HeldRow, Rules, Waiting

NO_ANSWER = math.nan, -math.inf, math.inf  # a prediction and its interval
_NO_COLUMNS = pa.schema([])


class Step(NamedTuple):
    row: HeldRow
    predicts: bool
    learns: bool
    waits: bool = False  # whether it starts to, though its label may come later in this batch


class LateBatches:
    """Holds the rows of batches until they can be learned.

    While its own batch is being learned, a row's `x` is its place there. After that, it is the
    pair of its number in the input and its cells.

    A regressor's `prediction` is a value. A classifier's is the pair of the chosen class's place
    and the probabilities of the classes then known. Both count classes in their order of arrival,
    which later classes do not disturb. A row has an `interval` if the predictor gives those.
    """

    def __init__(self, rules: Rules, columns: pa.Schema = _NO_COLUMNS) -> None:
        self.waiting = Waiting(rules)
        self._columns = columns

    def resume_under(self, rules: Rules) -> None:
        """Take on the rules of a resumed run, of which only `max_waiting` may have changed."""
        if not rules.waits_like(self.waiting.rules):
            raise errors.OtherWait("the checkpoint has another wait or another default label")
        if rules.max_waiting < len(self.waiting.rows):
            raise errors.TooManyWaiting("the checkpoint has more rows waiting than are allowed")
        self.waiting.rules = rules

    def learn(self, predictor: Predictor, batch: RowBatch, schema: Schema) -> BatchResult:
        """Predict the batch's new rows, and learn whichever rows become due."""
        is_bare = bare_rows(batch.features, schema)
        is_idle = not self.waiting.rows and self.waiting.rules.wait is None
        if is_idle and not batch.labels.null_count and not is_bare.any():
            return serving.learn(predictor, batch)

        model, self._columns = model_of(predictor), batch.features.schema
        steps = self._plan(batch, is_bare.tolist())
        predicts = np.array([step.predicts for step in steps], bool)
        learns = np.array([step.learns for step in steps], bool)
        arrivals = [step.row for step in steps if step.predicts]
        expanded = self._expand(batch, steps)
        if np.any(learns & ~predicts):
            internals.note_late_labels(model)
        n_known, blanks = _classes_known(model, steps), _blanks(model, steps)
        late = _origins(steps, blanks) if isinstance(predictor, ConformalRegressor) else ON_TIME
        answers = serving.test_then_train(predictor, expanded, expanded.weights, late)
        answers = answers.select(predicts)
        if blanks:
            answers.predictions[blanks] = np.nan
        predicted = batch.take(np.array([row.x for row in arrivals], np.intp))
        _keep_answers(model, arrivals, answers, n_known)
        self._keep_cells(arrivals, predicted)

        learned = expanded.take(np.flatnonzero(learns))
        then, unforeseen = kept_answers(predictor, [step.row for step in steps if step.learns])
        return BatchResult(predicted, answers, learned, then, unforeseen)

    def to_tree(self) -> Tree:
        held = self.waiting.rows
        return self.waiting.to_tree() | {
            "rules": self.waiting.rules.to_tree(),
            "rows": [
                [r.id, r.x[0], r.weight, r.label, r.prediction, r.since, r.interval] for r in held
            ],
            "cells": tables.to_bytes(tables.from_rows([r.x[1] for r in held], self._columns)),
        }

    @classmethod
    def from_tree(cls, predictor: Predictor, tree: Tree) -> Self:
        table, records = tables.from_bytes(tree["cells"]), trees.items(tree, "rows", list)
        trees.require(len(table) == len(records), "its waiting rows and their cells disagree")
        rows = []
        for record, cells in zip(records, tables.to_rows(table), strict=True):
            id, number, weight, label, prediction, since, interval = record
            is_sound = isinstance(number, int) and _could_have_said(model_of(predictor), prediction)
            trees.require(is_sound, "a waiting row has a wrong number or prediction")
            rows.append(row := HeldRow(id, (number, cells), weight, label, prediction, since))
            if isinstance(predictor, ConformalRegressor):
                low, high = interval
                row.interval = float(low), float(high)
        late = cls(rules := Rules.from_tree(tree["rules"]))
        late.waiting, late._columns = Waiting.from_tree(tree, rules, rows), table.schema
        return late

    def _plan(self, batch: RowBatch, is_bare: list[bool]) -> list[Step]:
        """Put each row of the batch through the rules. `is_bare` marks those without features."""
        waiting, steps, n = self.waiting, list[Step](), len(batch)
        ids, times = ([None] * n if c is None else c.to_pylist() for c in (batch.ids, batch.times))
        weights = [1.0] * n if batch.weights is None else batch.weights.tolist()

        def learn_due(before_row: bool = False) -> None:
            for due in waiting.due(before_row=before_row):
                waiting.release(due)
                if due.weight > 0:
                    steps.append(Step(due, predicts=False, learns=True))

        for i, (id, label) in enumerate(zip(ids, batch.labels.to_pylist(), strict=True)):
            if label is not None and id is not None and (is_bare[i] or waiting.expects(id)):
                waiting.advance(times[i])
                learn_due()
                waiting.label(id, label)
                learn_due()
                continue
            row = HeldRow(id, i, weights[i], label)
            if label is not None and waiting.rules.wait is None:
                steps.append(Step(row, predicts=True, learns=row.weight > 0))
            else:
                waiting.advance(times[i])
                learn_due(before_row=True)
                waiting.admit(row)
                steps.append(Step(row, predicts=True, learns=False, waits=True))
        return steps

    def _expand(self, batch: RowBatch, steps: list[Step]) -> RowBatch:
        """A batch with a row for each step. Those that only predict have weight 0."""
        places, older = list[int](), list[tuple[int, tuple[Any, ...]]]()
        for row, *_ in steps:
            if isinstance(row.x, int):
                places.append(row.x)
            else:
                places.append(len(batch) + len(older))
                older.append(row.x)
        recalled = tables.from_rows([cells for _, cells in older], self._columns)
        numbers = np.append(batch.rows, np.array([number for number, _ in older], np.int64))
        order = np.array(places, np.intp)
        labels = [step.row.label if step.learns else None for step in steps]
        return replace(
            batch,
            features=pa.concat_tables([batch.features, recalled]).take(order),
            labels=pa.array(labels, batch.labels.type),
            weights=np.array([step.row.weight * step.learns for step in steps], float),
            rows=numbers[order],
            ids=None,
            times=None,
            keys=None,
        )

    def _keep_cells(self, rows: list[HeldRow], batch: RowBatch) -> None:
        """Copy out of their batch the rows that are still held."""
        staying = [i for i, row in enumerate(rows) if row in self.waiting.rows]
        cells = tables.to_rows(batch.features.take(np.array(staying, np.intp)))
        for i, x in zip(staying, cells, strict=True):
            rows[i].x = (int(batch.rows[i]), x)


def _blanks(model: Model, steps: list[Step]) -> list[int]:
    """The places of the rows that start to wait while a regressor has learned nothing.

    Its 0 is no prediction for them, as a classifier's None is not.
    """
    if isinstance(model, Classifier) or model.n_learned:
        return []
    first = enumerate(takewhile(lambda step: not step.learns, steps))
    return [i for i, step in first if step.waits]


def _origins(steps: list[Step], blanks: list[int]) -> Late:
    """Where to find what each step's row was served: at a step of this batch, or before it."""
    places = {step.row: i for i, step in enumerate(steps) if step.predicts}
    origins, earlier = np.arange(len(steps)), [NO_ANSWER]
    places |= {steps[i].row: -1 for i in blanks}  # the origin of that first answer
    for i, (row, *_) in enumerate(steps):
        if row.interval is None:
            origins[i] = places[row]
        else:
            origins[i] = -1 - len(earlier)
            earlier.append((row.prediction, *row.interval))
    return Late(origins, np.array(earlier))


def _classes_known(model: Model, steps: list[Step]) -> list[int]:
    """For each step that predicts, how many classes the model will know by then."""
    known, counts = set(classes_of(model) or ()), []
    for row, predicts, learns, _ in steps:
        if predicts:
            counts.append(len(known))
        if learns:
            known.add(row.label)
    return counts


def _keep_answers(model: Model, rows: list[HeldRow], answers: Answers, n_known: list[int]) -> None:
    """Set each row's `prediction` and any `interval`."""
    predictions = answers.predictions.tolist()
    if isinstance(model, Classifier):
        columns = _columns_by_arrival(model)
        places = np.append(np.argsort(columns), -1)[answers.predictions].tolist()
        chances = answers.probabilities[:, columns].tolist()
        predictions = [(j, p[:n]) for j, p, n in zip(places, chances, n_known, strict=True)]
    for row, prediction in zip(rows, predictions, strict=True):
        row.prediction = prediction
    if answers.extras:
        lower, upper = (answers.extras[name].tolist() for name in intervals.ENDS)
        for row, low, high in zip(rows, lower, upper, strict=True):
            row.interval = low, high


def kept_answers(model: Predictor, rows: list[HeldRow]) -> tuple[Answers, NDArray[np.bool_] | None]:
    """The rows' predictions, and which were made before the row's own class was known."""
    if not isinstance(model, Classifier):
        predictions, ends = np.array([row.prediction for row in rows], float), None
        if isinstance(model, ConformalRegressor):
            ends = np.array([row.interval for row in rows], float).reshape(-1, 2)
        return Answers.of_values(predictions, ends), None
    columns = _columns_by_arrival(model)
    arrival = {label: j for j, label in enumerate(internals.classes_by_arrival(model))}
    padded = [p + [0.0] * (len(columns) - len(p)) for _, p in (row.prediction for row in rows)]
    probabilities = np.reshape(padded, (len(rows), len(columns)))[:, np.argsort(columns)]
    choices = np.append(columns, -1)[[row.prediction[0] for row in rows]]
    unforeseen = np.array([arrival[row.label] >= len(row.prediction[1]) for row in rows], bool)
    return Answers(choices, model.classes, probabilities), unforeseen


def _could_have_said(model: Model, prediction: Any) -> bool:
    """Whether a saved prediction fits the model."""
    if not isinstance(model, Classifier):
        return isinstance(prediction, NUMBER)
    place, chances = prediction
    return -1 <= place < len(chances) <= len(internals.classes_by_arrival(model))


def _columns_by_arrival(model: Classifier) -> NDArray[np.intp]:
    """Each class's column of probabilities, in the classes' order of arrival."""
    column = {label: j for j, label in enumerate(model.classes)}
    return np.array([column[label] for label in internals.classes_by_arrival(model)], np.intp)
