"""Permutation importance, for any model.

It measures how far predictions move, not how far the loss rises: the sampled rows have been
learned, and a model that remembers them would lose by shuffling even a useless feature.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..._encoding.columns import factorize
from ..._encoding.words import map_column
from .. import serving
from ..families import Model

MOST_COLUMNS = 200
MOST_KEYS = 50  # of each column of words or sparse features


def shifts(model: Model, sample: pa.Table) -> tuple[dict[str, float], int, int]:
    """Each feature's mean shift, how many features were tried, and how many the sample has.

    A shift is in the target's units, or is the share of the probability that changes class.
    """
    order = np.random.default_rng(0).permutation(len(sample))
    before = _answers(model, sample)
    found = {}
    for j, name in enumerate(sample.column_names[:MOST_COLUMNS]):
        for feature, shuffled in _shuffles(name, sample[j].combine_chunks(), order, before):
            after = _answers(model, sample.set_column(j, name, shuffled))
            found[feature] = float(np.abs(after - before).sum() / len(sample))
    return found, len(found), sum(map(_n_features, sample.columns))


def _answers(model: Model, features: pa.Table) -> NDArray[np.float64]:
    """Probabilities are halved, because what one class loses another gains."""
    answers = serving.predict(model, features)
    return answers.probabilities / 2 if answers.classes else answers.predictions[:, None]


def _n_features(column: pa.ChunkedArray) -> int:
    return len(column.combine_chunks().keys.unique()) if pa.types.is_map(column.type) else 1


def _shuffles(
    name: str, column: pa.Array, order: NDArray[np.int64], answers: NDArray[np.float64]
) -> Iterator[tuple[str, pa.Array]]:
    """For each feature in the column: its name, and the column with that feature shuffled."""
    if not pa.types.is_map(column.type):
        yield name, column.take(order)
        return
    rows = np.repeat(np.arange(len(column)), np.diff(column.offsets.to_numpy()))
    codes, keys = factorize(column.keys)
    for code in _likeliest_keys(codes, answers[rows] - answers.mean(axis=0)):
        moved = np.where(codes == code, order[rows], rows)
        by_row = np.argsort(moved, kind="stable")
        entries = column.keys.take(by_row), column.items.take(by_row)
        yield str(keys[code]), map_column(moved[by_row], *entries, len(column))


def _likeliest_keys(codes: NDArray[Any], surprises: NDArray[np.float64]) -> NDArray[np.intp]:
    """The keys whose rows' predictions differ most from the mean, which are worth trying."""
    pull = sum(np.bincount(codes, column) ** 2 for column in surprises.T)
    return np.argsort(-pull / np.bincount(codes), kind="stable")[:MOST_KEYS]
