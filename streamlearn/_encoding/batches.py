"""Encodes a frame as the loop over its rows would."""

import bisect
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.rows.encoded import EncodedRows
from .features import Feature
from .frames import Frame
from .vocabulary import UNLIMITED, Vocabulary


def encode(
    frame: Frame,
    vocabulary: Vocabulary,
    is_learned: NDArray[np.bool_],
    affordable: Sequence[tuple[int, int]] = ((0, UNLIMITED),),
) -> tuple[EncodedRows, dict[Feature, int], list[int]]:
    """The rows, and the features that have no coordinate yet.

    Those that are learned come first, and the last result has the first learned row of each.
    `affordable` has rows, each with the number for `Vocabulary.limit` from there on.
    """
    rows, places, values = frame.entries()
    features = [*frame.table_features, *frame.entry_features]
    width = len(frame.table_features)
    coordinates = np.array([vocabulary.find(feature) for feature in features], np.int64)

    new: dict[Feature, int] = {}
    arrivals: list[int] = []
    if len(unknown := np.flatnonzero(coordinates == 0)):
        first_rows = _first_rows(frame, rows, places, is_learned).tolist()
        ordered = sorted(unknown.tolist(), key=lambda i: (first_rows[i], features[i].rank()))
        learned = [i for i in ordered if first_rows[i] < frame.n_rows]
        limit = _limit(vocabulary, [first_rows[i] for i in learned], affordable)
        coordinates[learned] = vocabulary.draft([features[i] for i in learned], new, limit)
        arrival = {int(coordinates[i]): first_rows[i] for i in reversed(learned)}
        arrivals = [arrival[coordinate] for coordinate in new.values()]
        others = ordered[len(learned) :]
        # Features that are not learned take up no places, so they cannot fill the last ones.
        if vocabulary.size + len(arrivals) < limit:
            limit = affordable[-1][1]
        coordinates[others] = vocabulary.draft([features[i] for i in others], new, limit)

    table, columns, entry_coordinates = (
        frame.table,
        coordinates[:width],
        coordinates[width:][places],
    )
    if len(set(columns.tolist())) < width or np.isin(columns, coordinates[width:]).any():
        # Hashing gave a column's coordinate to another feature too, so their values must add up.
        cell_rows, cell_columns = np.nonzero(~np.isnan(table))
        rows = np.concatenate([rows, cell_rows])
        entry_coordinates = np.concatenate([entry_coordinates, columns[cell_columns]])
        values = np.concatenate([values, table[cell_rows, cell_columns]])
        table, columns = table[:, :0], columns[:0]

    batch = EncodedRows(table=table, columns=columns)
    if len(rows):
        _add_entries(batch, rows, entry_coordinates, values)
    elif frame.is_complete:
        batch.is_plain = np.array_equal(columns, vocabulary.stride * np.arange(1, len(columns) + 1))
    return batch, new, arrivals


def widest_row(batch: EncodedRows) -> int:
    return len(batch.columns) + int(np.diff(batch.starts).max(initial=0))


def _limit(
    vocabulary: Vocabulary, first_rows: list[int], affordable: Sequence[tuple[int, int]]
) -> int:
    """Where the loop would start to hash, as features arrive in these rows."""
    limit = vocabulary.limit()
    for row, most in affordable:
        limit = min(limit, max(most, vocabulary.size + bisect.bisect_left(first_rows, row)))
    return limit


def _first_rows(frame: Frame, rows: Any, places: Any, is_learned: NDArray[np.bool_]) -> Any:
    """The first learned row that has each feature, or the number of rows if none does."""
    never = frame.n_rows
    if not is_learned.any():
        return np.full(len(frame.table_features) + len(frame.entry_features), never)
    if frame.is_complete:
        in_table = np.full(len(frame.table_features), np.argmax(is_learned))
    else:
        present = ~np.isnan(frame.table) & is_learned[:, None]
        in_table = np.where(present.any(axis=0), present.argmax(axis=0), never)
    in_entries = np.full(len(frame.entry_features), never)
    np.minimum.at(in_entries, places, np.where(is_learned[rows], rows, never).astype(np.int64))
    return np.concatenate([in_table, in_entries])


def _add_entries(batch: EncodedRows, rows: Any, coordinates: Any, values: Any) -> None:
    from scipy.sparse import csr_array

    shape = len(batch.table), coordinates.max() + 1
    matrix = csr_array((values, (rows, coordinates)), shape=shape)
    batch.starts, batch.coordinates, batch.values = matrix.indptr, matrix.indices, matrix.data
