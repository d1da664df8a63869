"""Runs many rows through an engine, exactly as the loop over them would."""

import contextlib
import itertools
import signal
import threading
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._core.batch import Batch
from .._core.pipeline import Status
from .._core.struct import F64x2
from .._encoding.batches import encode, widest_row
from .._encoding.frames import Frame
from .._encoding.outcomes import read_weights
from .crew import Crew
from .engine import Engine


class Served(NamedTuple):
    """The results for consecutive rows, during which this many classes or targets were known."""

    results: F64x2
    n_names: int


def predict(engine: Engine, X: Any) -> list[Served]:
    frame = Frame(X, engine.vocabulary)
    with engine.lock:
        batch, new, _ = encode(frame, engine.vocabulary, np.zeros(frame.n_rows, bool))
        engine.admit(new, 0, widest_row(batch))
        columns = frame.table_features
        is_foreign = columns and not frame.entry_features and all(f in new for f in columns)
        if is_foreign and engine.vocabulary.features:
            known = engine.vocabulary.features[0].public_name()
            given = columns[0].name
            message = f"no column of X, such as {given!r}, is a learned feature, such as {known!r}"
            warnings.warn(message, RuntimeWarning, stacklevel=3)
        return [_serve(engine, batch, frame.n_rows)]


def learn(engine: Engine, X: Any, y: Any, w: Any, *, serves: bool) -> list[Served]:
    """If `serves`, returns what each row would have been told just before it was learned."""
    frame = Frame(X, engine.vocabulary)
    weights = np.zeros(0) if w is None else read_weights(w, frame.n_rows)
    is_learned = np.ones(frame.n_rows, bool) if w is None else weights > 0
    with engine.lock:
        outcomes = engine.codec.read_many(y, is_learned)
        batch, new, n_learned = encode(frame, engine.vocabulary, is_learned)
        engine.admit(new, n_learned, widest_row(batch))
        batch.labels, batch.targets, batch.weights = outcomes.labels, outcomes.targets, weights
        batch.learns = True
        served = []
        arrivals = [*outcomes.arrivals, (frame.n_rows, None)]
        for row, arriving in itertools.groupby(arrivals, key=lambda arrival: arrival[0]):
            if serves:
                served.append(_serve(engine, batch, row))
            _advance(engine, batch, row)
            if row == frame.n_rows:
                break
            if serves:  # the row that brings a class is predicted without it
                served.append(_peek(engine, batch))
            for _, name in arriving:
                engine.add_name(name)
            _advance(engine, batch, row + 1)
        engine.warn()
    return served


def _serve(engine: Engine, batch: Batch, stop: int) -> Served:
    batch.results = results = np.empty((stop - batch.position, engine.n_scores))
    batch.first_result = batch.position
    _advance(engine, batch, stop)
    batch.results = np.zeros((0, 0))
    return Served(results, len(engine.codec.names))


def _peek(engine: Engine, batch: Batch) -> Served:
    batch.learns = False
    served = _serve(engine, batch, batch.position + 1)
    batch.learns = True
    batch.position -= 1
    return served


def _advance(engine: Engine, batch: Batch, stop: int) -> None:
    while batch.position < stop:
        is_opening = batch.learns and engine.opening is not None
        batch.stop = batch.position + 1 if is_opening else stop
        _run(engine, batch)
        if is_opening and engine.pipeline._block[0].weight > 0:
            batch.read(batch.position - 1, engine.pipeline._row)
            engine.note_opening_row()


def _run(engine: Engine, batch: Batch) -> None:
    pipeline = engine.pipeline
    pipeline.reserve_block()
    with Crew() as crew, _stopping_between_rows(batch):
        while True:
            batch.is_shared = crew.is_worth_it(engine.head, batch)
            status = pipeline.run(engine.head, batch)
            if status == Status.DONE:
                return
            if status == Status.QUEUED:
                crew.look_ahead(pipeline, engine.head, batch)
            else:
                engine.make_room(pipeline._block[pipeline._lane])


@contextlib.contextmanager
def _stopping_between_rows(batch: Batch) -> Iterator[None]:
    """Ctrl-C waits for the rows that are already scaled, so that each is learned whole or not."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    was_interrupted = False

    def stop_early(*_: object) -> None:
        nonlocal was_interrupted
        was_interrupted = True
        batch.stop = batch.position + batch.n_queued

    signal.signal(signal.SIGINT, stop_early)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if was_interrupted:
        raise KeyboardInterrupt
