"""Runs many rows through an engine, exactly as the loop over them would."""

import copy
import functools
import itertools
import time
import warnings
from typing import Any, NamedTuple

import numpy as np

from .._core.rows.encoded import NO_ROWS, EncodedRows
from .._core.rows.example import BLOCK, Vector
from .._core.rows.loop import Status
from .._encoding.batches import encode, widest_row
from .._encoding.columns import as_column, as_numbers, factorize
from .._encoding.frames import Frame
from .._encoding.outcomes import read_weights
from .._jit.arrays import F64x2
from .assembly import Assembly
from .engine import Engine
from .threads import Helpers
from .warmup import Sample

# Python, and so Ctrl-C, gets a turn between compiled calls. They are sized to take about this long.
SECONDS_A_CALL = 0.02
MOST_ROWS_A_CALL = 2**16
LEARNING_COST = 8  # times that of predicting, at most, for sizing a call by the batch before


class Results(NamedTuple):
    """What was served for consecutive rows, while this many classes or targets were known."""

    values: F64x2
    n_names: int


class ResultLog:
    """Whenever the engine has settled, `results` is filled in up to the last row learned."""

    def __init__(self) -> None:
        self.results: list[Results] = []

    def on_progress(self) -> None:
        """Called after each compiled call."""


def predict(engine: Engine, X: Any) -> list[Results]:
    frame = Frame(X, engine.vocabulary)
    with engine.lock:
        vocabulary = engine.settled().vocabulary
        affordable = [(0, engine.assembly.affordable)]
        rows, new, _ = encode(frame, vocabulary, np.zeros(frame.n_rows, bool), affordable)
        engine.make_space(new, widest_row(rows), n_rows=engine.block_for(0))
        columns = frame.table_features
        is_foreign = columns and not frame.entry_features and all(f in new for f in columns)
        if is_foreign and vocabulary.features:
            known, given = vocabulary.features[0].public_name(), columns[0].name
            message = f"no column of X, such as {given!r}, is a learned feature, such as {known!r}"
            warnings.warn(message, RuntimeWarning, stacklevel=3)
        return predict_encoded(engine, rows)


def predict_encoded(engine: Engine, rows: EncodedRows) -> list[Results]:
    """The engine must have made space for a block of these rows."""
    _run(engine, rows, range(len(rows.table)), log := ResultLog())
    return log.results


def learn(engine: Engine, X: Any, y: Any, w: Any, log: ResultLog | None) -> list[Results]:
    """Learn the rows. With a log, it returns what each was told just before it was learned."""
    frame = Frame(X, engine.vocabulary)
    weights = np.zeros(0) if w is None else read_weights(w, frame.n_rows)
    is_learned = np.ones(frame.n_rows, bool) if w is None else weights > 0
    with engine.lock:
        assembly = engine.settled()
        outcomes = assembly.codec.read_many(_as_read(y, assembly), is_learned)
        affordable = assembly.affordable_by_row([row for row, _ in outcomes.arrivals])
        rows, new, first_rows = encode(frame, assembly.vocabulary, is_learned, affordable)
        rows.labels, rows.targets, rows.weights = outcomes.labels, outcomes.targets, weights
        n_features, n_before = assembly.vocabulary.size, assembly.n_learned
        del assembly  # or its weights would outlive growth
        engine.check_budget(len(first_rows), len(outcomes.arrivals))
        block = engine.block_for(frame.n_rows)
        engine.make_space(new, widest_row(rows), n_rows=block, n_names=len(outcomes.arrivals))
        try:
            engine.add_features(list(new)[: len(first_rows)])
            _learn_in_order(engine, rows, outcomes.arrivals, log)
        except BaseException:
            unlearned = np.flatnonzero(is_learned)[engine.n_learned - n_before :]
            n_kept = np.searchsorted(first_rows, unlearned.min(initial=frame.n_rows))
            engine.forget_features(n_features + int(n_kept))
            raise
        engine.settle_and_warn()
    return log.results if log else []


def _as_read(y: Any, assembly: Assembly) -> Any:
    """A column of labels as their file had them, as the reader would give them."""
    vocabulary, known = assembly.vocabulary, assembly.codec.index
    if not vocabulary.meanings.decisions:
        return y
    column = as_column(y, "y")
    if not assembly.spec.task.classifies and as_numbers(column) is not None:
        return column
    codes, levels = factorize(column)
    labels = [vocabulary.records.label(level, known) for level in levels]
    return column if labels == levels else np.fromiter(labels, object, len(labels))[codes]


def _learn_in_order(
    engine: Engine, rows: EncodedRows, arrivals: list[tuple[int, Any]], log: ResultLog | None
) -> None:
    """A row that brings a class or a target is predicted without it."""
    learning = copy.copy(rows)
    learning.learns, start = True, 0
    for row, arriving in itertools.groupby(arrivals, key=lambda arrival: arrival[0]):
        _run(engine, learning, range(start, row), log)
        if log:
            _run(engine, rows, range(row, row + 1), log)
        learn_row = functools.partial(_run, engine, learning, range(row, row + 1), None)
        engine.learn_with([], [name for _, name in arriving], learn_row)
        start = row + 1
    _run(engine, learning, range(start, len(rows.table)), log)


def _run(engine: Engine, rows: EncodedRows, span: range, log: ResultLog | None) -> None:
    rows = copy.copy(rows)
    rows.position = rows.first_result = span.start
    if log:
        rows.results = np.empty((len(span), engine.assembly.n_scores))
        log.results.append(Results(rows.results, len(engine.codec.names)))
    engine.running, n_rows = rows, _rows_in_first_call(engine)
    with Helpers() as helpers:
        while rows.position < span.stop:
            first, began = rows.position, time.perf_counter()
            _run_until(engine, rows, min(span.stop, first + n_rows), helpers)
            if log:
                log.on_progress()
            if time.perf_counter() - began >= SECONDS_A_CALL:
                n_rows = max(n_rows // 2, BLOCK)
            elif rows.position - first == n_rows:  # a call that stopped early shows nothing
                n_rows = min(2 * n_rows, MOST_ROWS_A_CALL)
    engine.running, engine.last_batch = NO_ROWS, (engine.n_learned, n_rows)


def _rows_in_first_call(engine: Engine) -> int:
    """Rows that were learned since the last batch may have made the model far slower."""
    n_learned, n_rows = engine.last_batch
    return max(n_rows // LEARNING_COST, BLOCK) if n_learned == engine.n_learned else BLOCK


def _run_until(engine: Engine, rows: EncodedRows, stop: int, helpers: Helpers) -> None:
    """It stops sooner where Python has to take over."""
    assembly = engine.assembly
    if rows.learns:
        stop = min(stop, rows.position + assembly.loop.pause_at - assembly.n_learned)
    if rows.learns and assembly.warmup:
        stop = rows.position + 1
        if (sample := _sample_at(rows, assembly.width, assembly.loop.n_targets)).weight > 0:
            assembly.warmup.samples.append(sample)
    while rows.position < stop:
        loop, learner = engine.assembly.loop, engine.assembly.learner
        with helpers.assisting(learner, stop - rows.position):
            status = loop.run(learner, rows, stop)
        if status != Status.DONE:
            engine.make_room()
    engine.settled()


def _sample_at(rows: EncodedRows, width: int, n_targets: int) -> Sample:
    i, row = rows.position, Vector(width)
    rows.read(i, row)
    return Sample(
        coordinates=row.coordinates[: row.size].copy(),
        values=row.values[: row.size].copy(),
        label=0 if n_targets else int(rows.labels[i]),
        targets=rows.targets[i, :n_targets].copy() if n_targets else np.zeros(0),
        weight=float(rows.weights[i]) if len(rows.weights) else 1.0,
    )
