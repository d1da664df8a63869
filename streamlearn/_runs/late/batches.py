"""Late labels for batches.

A batch becomes a list of steps, each of which predicts a row or learns one, and the model runs
them in one compiled call. So the result does not depend on where the batches were cut.
"""

from dataclasses import replace
from itertools import takewhile
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..._estimators.tasks import Classifier
from ..._sources import RowBatch, Schema
from ..._sources.convert import bare_rows
from ..._storage import trees
from ..._storage.trees import NUMBER, Tree
from .. import errors, internals, serving, tables
from ..families import Model, classes_of
from ..serving import Answers, BatchResult
from .waiting import HeldRow, Rules, Waiting


class Step(NamedTuple):
    row: HeldRow
    predicts: bool
    learns: bool


class LateBatches:
    """Holds the rows of batches until they can be learned.

    While its own batch is being learned, a row's `x` is its place there. After that, it is the
    pair of its number in the input and its cells.

    A regressor's `prediction` is a value. A classifier's is the pair of the chosen class's place
    and the probabilities of the classes then known. Both count classes in their order of arrival,
    which later classes do not disturb.
    """

    def __init__(self, rules: Rules) -> None:
        self.waiting = Waiting(rules)
        self._columns = pa.schema([])

    def resume_under(self, rules: Rules) -> None:
        """Take on the rules of a resumed run, of which only `max_waiting` may have changed."""
        if not rules.waits_like(self.waiting.rules):
            raise errors.OtherWait("the checkpoint has another wait or another default label")
        if rules.max_waiting < len(self.waiting.rows):
            raise errors.TooManyWaiting("the checkpoint has more rows waiting than are allowed")
        self.waiting.rules = rules

    def learn(self, model: Model, batch: RowBatch, schema: Schema) -> BatchResult:
        """Predict the batch's new rows, and learn whichever rows become due."""
        is_bare = bare_rows(batch.features, schema)
        is_idle = not self.waiting.rows and self.waiting.rules.wait is None
        if is_idle and not batch.labels.null_count and not is_bare.any():
            return serving.learn(model, batch)

        self._columns = batch.features.schema
        steps = self._plan(batch, is_bare.tolist())
        predicts = np.array([step.predicts for step in steps], bool)
        learns = np.array([step.learns for step in steps], bool)
        arrivals = [step.row for step in steps if step.predicts]
        expanded = self._expand(batch, steps)
        n_known, blanks = _classes_known(model, steps), self._blanks(model, steps)
        answers = serving.test_then_train(model, expanded, expanded.weights).select(predicts)
        if blanks:
            answers.predictions[blanks] = np.nan
        predicted = batch.take(np.array([row.x for row in arrivals], np.intp))
        _keep_answers(model, arrivals, answers, n_known)
        self._keep_cells(arrivals, predicted)

        learned = expanded.take(np.flatnonzero(learns))
        then, unforeseen = _kept_answers(model, [step.row for step in steps if step.learns])
        return BatchResult(predicted, answers, learned, then, unforeseen)

    def to_tree(self) -> Tree:
        held = self.waiting.rows
        return self.waiting.to_tree() | {
            "rules": self.waiting.rules.to_tree(),
            "rows": [[r.id, r.x[0], r.weight, r.label, r.prediction, r.since] for r in held],
            "cells": tables.to_bytes(tables.from_rows([r.x[1] for r in held], self._columns)),
        }

    @classmethod
    def from_tree(cls, model: Model, tree: Tree) -> Self:
        table, records = tables.from_bytes(tree["cells"]), trees.items(tree, "rows", list)
        trees.require(len(table) == len(records), "its waiting rows and their cells disagree")
        rows = []
        for record, cells in zip(records, tables.to_rows(table), strict=True):
            id, number, weight, label, prediction, since = record
            is_sound = isinstance(number, int) and _could_have_said(model, prediction)
            trees.require(is_sound, "a waiting row has a wrong number or prediction")
            x = number, cells
            rows.append(HeldRow(id, x, weight, label=label, prediction=prediction, since=since))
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
                steps.append(Step(row, predicts=True, learns=False))
        return steps

    def _blanks(self, model: Model, steps: list[Step]) -> list[int]:
        """The places of the rows that start to wait while a regressor has learned nothing.

        Its 0 is no prediction for them, as a classifier's None is not.
        """
        if isinstance(model, Classifier) or model.n_learned:
            return []
        first = enumerate(takewhile(lambda step: not step.learns, steps))
        return [i for i, step in first if self.waiting.rules.wait or step.row.label is None]

    def _expand(self, batch: RowBatch, steps: list[Step]) -> RowBatch:
        """A batch with a row for each step. Those that only predict have weight 0."""
        places, older = list[int](), list[tuple[int, tuple[Any, ...]]]()
        for row, _, _ in steps:
            if isinstance(row.x, int):
                places.append(row.x)
            else:
                places.append(len(batch) + len(older))
                older.append(row.x)
        recalled = tables.from_rows([cells for _, cells in older], self._columns)
        numbers = np.append(batch.rows, np.array([number for number, _ in older], np.int64))
        order = np.array(places, np.intp)
        labels = [row.label if learns else None for row, _, learns in steps]
        return replace(
            batch,
            features=pa.concat_tables([batch.features, recalled]).take(order),
            labels=pa.array(labels, batch.labels.type),
            weights=np.array([row.weight * learns for row, _, learns in steps], float),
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


def _classes_known(model: Model, steps: list[Step]) -> list[int]:
    """For each step that predicts, how many classes the model will know by then."""
    known, counts = set(classes_of(model) or ()), []
    for row, predicts, learns in steps:
        if predicts:
            counts.append(len(known))
        if learns:
            known.add(row.label)
    return counts


def _keep_answers(model: Model, rows: list[HeldRow], answers: Answers, n_known: list[int]) -> None:
    """Set each row's `prediction`."""
    predictions = answers.predictions.tolist()
    if isinstance(model, Classifier):
        columns = _columns_by_arrival(model)
        places = np.append(np.argsort(columns), -1)[answers.predictions].tolist()
        chances = answers.probabilities[:, columns].tolist()
        predictions = [(j, p[:n]) for j, p, n in zip(places, chances, n_known, strict=True)]
    for row, prediction in zip(rows, predictions, strict=True):
        row.prediction = prediction


def _kept_answers(model: Model, rows: list[HeldRow]) -> tuple[Answers, NDArray[np.bool_] | None]:
    """The rows' predictions, and which were made before the row's own class was known."""
    if not isinstance(model, Classifier):
        return Answers.of_values(np.array([row.prediction for row in rows], float)), None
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
