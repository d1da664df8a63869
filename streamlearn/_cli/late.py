"""Late labels for batches.

A batch becomes a list of steps, each of which predicts a row or learns one, and the model runs
them in one compiled call. So the result does not depend on where the batches were cut.
"""

import argparse
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from .._late.waiting import MAX_WAITING, Held, Rules, Waiting
from .._sources import Batch, Schema
from .._sources.convert import bare_rows, typed_label
from . import cluster, models, serving, tables
from .serving import Outcome, Served

Step = tuple[Held, bool, bool]  # a row, whether it is predicted now, and whether it is learned


def check_flags(args: argparse.Namespace) -> None:
    for flag in ("label_wait", "max_waiting"):
        if getattr(args, flag) and args.id is None:
            raise ValueError(f"--{flag.replace('_', '-')} needs --id COLUMN")
    for flag in ("default_label", "time"):
        if getattr(args, flag) is not None and not args.label_wait:
            raise ValueError(f"--{flag.replace('_', '-')} needs --label-wait")
    if args.label_wait and args.time is None:
        length, has_unit = args.label_wait
        if has_unit or not length.is_integer():
            raise ValueError("--label-wait is a whole number of rows, unless --time names a column")
        if length >= (args.max_waiting or MAX_WAITING):
            raise ValueError(f"a wait of {length:,.0f} rows needs a larger --max-waiting")


def start(args: argparse.Namespace, schema: Schema, saved: dict[str, Any] | None) -> "Late | None":
    """What the flags ask for, with the rows that a checkpoint had waiting."""
    length = args.label_wait and args.label_wait[0]
    rules = Rules(
        wait_rows=int(length) if length and args.time is None else None,
        wait_seconds=None if args.time is None else length,
        default_label=None
        if args.default_label is None
        else typed_label(args.default_label, schema),
        max_waiting=args.max_waiting or MAX_WAITING,
    )
    if not saved:
        # A saved model brings its id column, and its label rows must not pass for ordinary ones.
        return None if schema.id is None or cluster.is_wanted(args) else Late(rules, schema)
    if saved["rules"] | {"max_waiting": rules.max_waiting} != vars(rules):
        raise ValueError(f"{args.checkpoint} has another --label-wait or --default-label")
    if rules.max_waiting < len(saved["rows"]):
        raise ValueError(f"{args.checkpoint} has more rows waiting than --max-waiting allows")
    late = Late(rules, schema)
    late.restore(saved)
    return late


class Late:
    """A row's `x` is its number and its cells, or within its own batch its place there.

    Its `prediction` is a value, or a class's place and the probabilities of the classes then known.
    Both go by the classes' order of arrival, which later classes do not disturb.
    """

    def __init__(self, rules: Rules, schema: Schema) -> None:
        self.waiting, self._schema = Waiting(rules), schema
        self._columns = pa.schema([])

    def test_then_train(self, model: Any, batch: Batch) -> Outcome:
        is_bare = bare_rows(batch.features, self._schema)
        is_idle = not self.waiting.rows and self.waiting.rules.wait is None
        if is_idle and not batch.labels.null_count and not is_bare.any():
            return serving.learn(model, batch)

        self._columns = batch.features.schema
        steps = self._plan(batch, is_bare.tolist())
        predicts, learns = (np.array([step[k] for step in steps], bool) for k in (1, 2))
        arrivals = [row for row, is_predicted, _ in steps if is_predicted]
        expanded = self._expand(batch, steps)
        n_known = _classes_known(model, steps)
        served = serving.test_then_train(model, expanded, expanded.weights).select(predicts)
        predicted = batch.take(np.array([row.x for row in arrivals], np.intp))
        self._remember(model, arrivals, predicted, served, n_known)

        learned = [row for row, _, is_learned in steps if is_learned]
        then, unforeseen = _as_served(model, learned)
        return Outcome(predicted, served, expanded.take(np.flatnonzero(learns)), then, unforeseen)

    def to_tree(self) -> dict[str, Any]:
        held = self.waiting.rows
        rows = [[r.id, r.x[0], r.weight, r.label, r.prediction, r.since] for r in held]
        cells = tables.to_bytes(tables.from_rows([row.x[1] for row in held], self._columns))
        rules = vars(self.waiting.rules)
        return self.waiting.to_tree() | {"rules": rules, "rows": rows, "cells": cells}

    def restore(self, tree: dict[str, Any]) -> None:
        table = tables.from_bytes(tree["cells"])
        self._columns = table.schema
        pairs = zip(tree["rows"], tables.to_rows(table), strict=True)
        rows = (Held(id, (number, cells), *rest) for (id, number, *rest), cells in pairs)
        self.waiting.restore(tree, rows)

    def _plan(self, batch: Batch, is_bare: list[bool]) -> list[Step]:
        waiting, steps, n = self.waiting, list[Step](), len(batch)
        ids, times = ([None] * n if c is None else c.to_pylist() for c in (batch.ids, batch.times))
        weights = [1.0] * n if batch.weights is None else batch.weights.tolist()
        for i, (id, label) in enumerate(zip(ids, batch.labels.to_pylist(), strict=True)):
            row = None
            if label is not None and id is not None and (is_bare[i] or waiting.expects(id)):
                due = waiting.label(id, label, times[i])
            elif label is not None and waiting.rules.wait is None:
                steps.append((Held(id, i, weights[i], label), True, weights[i] > 0))
                continue
            else:
                due = waiting.admit(row := Held(id, i, weights[i], label), times[i])
            steps += [(old, False, True) for old in due if old.weight > 0]
            if row:
                steps.append((row, True, False))
        return steps

    def _expand(self, batch: Batch, steps: list[Step]) -> Batch:
        """A row for each step. Those that only predict have weight 0."""
        places, older = list[int](), list[Any]()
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

    def _remember(
        self, model: Any, rows: list[Held], batch: Batch, served: Served, n_known: list[int]
    ) -> None:
        predictions = served.predictions.tolist()
        if models.classes(model) is not None:
            columns = _columns_by_arrival(model)
            places = np.append(np.argsort(columns), -1)[served.predictions].tolist()
            chances = served.probabilities[:, columns].tolist()
            predictions = [(j, p[:n]) for j, p, n in zip(places, chances, n_known, strict=True)]
        for row, prediction in zip(rows, predictions, strict=True):
            row.prediction = prediction
        staying = [i for i, row in enumerate(rows) if row in self.waiting.rows]
        cells = tables.to_rows(batch.features.take(np.array(staying, np.intp)))
        for i, x in zip(staying, cells, strict=True):
            rows[i].x = (int(batch.rows[i]), x)


def _columns_by_arrival(model: Any) -> Any:
    column = {label: j for j, label in enumerate(model.classes)}
    return np.array([column[label] for label in model._engine.codec.names], np.intp)


def _classes_known(model: Any, steps: list[Step]) -> list[int]:
    """How many there will be at each prediction."""
    known, counts = set(models.classes(model) or ()), []
    for row, predicts, learns in steps:
        if predicts:
            counts.append(len(known))
        if learns:
            known.add(row.label)
    return counts


def _as_served(model: Any, rows: list[Held]) -> tuple[Served, Any]:
    """The rows' predictions, and which came before the row's own class was known."""
    if models.classes(model) is None:
        return serving.values(np.array([row.prediction for row in rows], float)), None
    columns = _columns_by_arrival(model)
    arrival = {label: j for j, label in enumerate(model._engine.codec.names)}
    padded = [p + [0.0] * (len(columns) - len(p)) for _, p in (row.prediction for row in rows)]
    probabilities = np.reshape(padded, (len(rows), len(columns)))[:, np.argsort(columns)]
    choices = np.append(columns, -1)[[row.prediction[0] for row in rows]]
    unforeseen = np.array([arrival[row.label] >= len(row.prediction[1]) for row in rows], bool)
    return Served(choices, model.classes, probabilities), unforeseen
