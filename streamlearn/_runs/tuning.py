"""Tunes a model on files, which are read three times: to count, to fit and to measure."""

import dataclasses
import functools
import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from .._sources import Options, Reader, RowBatch, Schema
from .._text import count
from .._tuning.metrics import check_metric
from .._tuning.search import Batch, Candidate, Tuning, tune_batches
from .._tuning.splitting import Split
from . import internals
from .families import Model
from .inspection import plain_options
from .listener import Listener
from .shuffle import Batches, in_random_order
from .skipped import Skipped

RADII = [0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0]
BANDWIDTHS = [1 / 64, 1 / 16, 1 / 4, 1, 4, 16, 64]  # times √d, about the distance between rows
SHUFFLED_BATCH_ROWS = 2**15

Grid = dict[str, list[Any]]


class CountedInput(NamedTuple):
    """Sources that have been read once."""

    sources: list[str]
    options: Options
    schema: Schema
    n_labelled: int
    skipped: Skipped


def default_grid(family: str, schema: Schema) -> Grid:
    """Radii for a linear model, bandwidths for a kernel, and nothing for the other families."""
    if family == "linear":
        return {"radius": RADII}
    if family == "kernel":
        distance = math.sqrt(max(1, len(schema.features())))
        return {"bandwidth": [float(f"{distance * share:.2g}") for share in BANDWIDTHS]}
    return {}


def choose_metric(model: Model, grid: Grid, wanted: str | None) -> str:
    """The wanted metric, checked, or else one that suits the model and the grid."""
    is_logistic = getattr(model, "loss", None) == "logistic" and "loss" not in grid
    # A radius scales the scores, which the error rate hardly notices.
    default = "log_loss" if is_logistic and "radius" in grid else None
    return check_metric(model, wanted or default, grid)


def count_rows(reader: Reader, options: Options, listener: Listener) -> CountedInput:
    """Take a new reader with these options to its end."""
    n_labelled, n_unlabelled, skipped = 0, 0, Skipped()
    for batch in reader.batches():
        skipped.add(batch.skipped, listener)
        n_labelled += len(batch) - batch.labels.null_count
        n_unlabelled += batch.labels.null_count
    listener.pass_on([*reader.notes, *skipped.describe()])
    if n_unlabelled:
        listener.note(f"Left out for want of a label: {count(n_unlabelled, 'row')}.")
    return CountedInput(reader.paths, options, reader.schema, n_labelled, skipped)


def tune(
    model: Model,
    counted: CountedInput,
    grid: Grid,
    listener: Listener,
    *,
    split: Sequence[float],
    shuffle: bool,
    seed: int,
    metric: str,
    level: float,
) -> Tuning:
    """`batch.tune`, holding one batch at a time. The models take records as the reader does."""

    def batches() -> Iterator[Batch]:
        rows = _labelled_batches(counted, listener)
        if shuffle:
            rows = in_random_order(rows, seed, SHUFFLED_BATCH_ROWS)
        with closing(rows):
            for batch in rows:
                yield Batch(batch.features, batch.labels, batch.weights, batch.rows)

    parts = Split(counted.n_labelled, split, shuffle=False, seed=seed)
    adopt_schema = functools.partial(internals.adopt_schema, schema=counted.schema.to_dict())
    return tune_batches(model, batches, parts, grid, metric, level, adopt_schema)


def results(tuning: Tuning, counted: CountedInput) -> dict[str, Any]:
    """What was found, as JSON values."""
    return vars(tuning) | {
        "task": counted.schema.task,
        "model": type(tuning.model).__name__,
        "best": _plain(tuning.best),
        "candidates": [_plain(candidate) for candidate in tuning.candidates],
        "skipped": counted.skipped.total,
    }


def _plain(candidate: Candidate) -> dict[str, Any]:
    return dataclasses.asdict(candidate) | {"settings": plain_options(candidate.settings)}


def _labelled_batches(counted: CountedInput, listener: Listener) -> Batches:
    reader = Reader(counted.sources, counted.options, schema=counted.schema)
    with closing(reader.batches(ahead=True)) as batches, listener.one_pass():
        for batch in map(_labelled_rows, batches):
            if len(batch):
                yield batch
            listener.progress(batch.position["rows"], batch.share_done)


def _labelled_rows(batch: RowBatch) -> RowBatch:
    if not batch.labels.null_count:
        return batch
    return batch.take(np.flatnonzero(batch.labels.is_valid().to_numpy(zero_copy_only=False)))
