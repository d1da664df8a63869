"""Reads rows for the intervals, each feature under its digest."""

import contextlib
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.keyed_rows import KeyedRows
from .._encoding.features import Feature, Kind
from .._encoding.frames import Frame
from .._encoding.meanings import Meanings
from .._encoding.times import Calendar
from .._encoding.vocabulary import UNLIMITED, Vocabulary
from .specs import LARGEST_STANDARDIZED

KEYS_KEPT = 2**14

Keyed = dict[int, float]

# For the rows of another library's regressor. It never learns a feature.
PLAIN = Vocabulary(
    Meanings(
        codes=frozenset(), texts=frozenset(), largest=LARGEST_STANDARDIZED, calendar=Calendar()
    ),
    paired=False,
    max_features=UNLIMITED,
)


def read_one(x: Any, vocabulary: Vocabulary) -> Keyed:
    """What streamlearn cannot read is left out, as another library's regressor may take it."""
    keyed: Keyed = {}
    if not hasattr(x, "items"):
        return keyed
    meanings = vocabulary.meanings
    codes, largest = meanings.codes, meanings.largest
    for name, value in vocabulary.records.row(x).items():
        is_plain = type(value) in (float, int) and abs(value) <= largest
        if is_plain and type(name) in (str, int) and name not in codes:
            keyed[_key_of_number(name)] = value
            continue
        with contextlib.suppress(TypeError, ValueError):
            keyed.update((_key_of(f), amount) for f, amount in meanings.features(name, value))
    return keyed


def read_many(X: Any, vocabulary: Vocabulary) -> KeyedRows:
    """As `read_one` on each row, except that what cannot be read is refused."""
    frame = Frame(X, vocabulary)
    column_keys, entry_keys = (
        np.fromiter(map(_key_of, features), np.uint64)
        for features in (frame.table_features, frame.entry_features)
    )
    rows, places, values = frame.entries()
    batch = _of_entries(frame.n_rows, rows, entry_keys[places], values)
    batch.table, batch.columns = frame.table, np.argsort(column_keys)
    batch.column_keys = column_keys[batch.columns]
    return batch


def stacked(rows: Sequence[Keyed]) -> KeyedRows:
    """Rows from `read_one`, as `read_many` gives them."""
    keys = np.array([key for row in rows for key in row], np.uint64)
    values = np.array([value for row in rows for value in row.values()], float)
    places = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
    return _of_entries(len(rows), places, keys, values)


def _of_entries(n_rows: int, rows: Any, keys: Any, values: Any) -> KeyedRows:
    """Entries of one row that share a key are added up."""
    order = np.lexsort((keys, rows))
    rows, keys, values = rows[order], keys[order], values[order]
    is_first = np.ones(len(rows), bool)
    is_first[1:] = (rows[1:] != rows[:-1]) | (keys[1:] != keys[:-1])
    firsts = np.flatnonzero(is_first)
    starts = np.searchsorted(rows[firsts], np.arange(n_rows + 1))
    return KeyedRows(starts=starts, keys=keys[firsts], values=np.add.reduceat(values, firsts))


@functools.lru_cache(KEYS_KEPT)
def _key_of(feature: Feature) -> int:
    return feature.digest()


@functools.lru_cache(KEYS_KEPT)
def _key_of_number(name: str | int) -> int:
    return Feature(Kind.NUMBER, name).digest()
