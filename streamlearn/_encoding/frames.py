"""Reads arrays, frames, sparse matrices and lists of dicts into one form, checking every cell."""

import collections
import contextlib
import math
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._checks import warn
from . import crosses
from .columns import as_column, as_numbers, as_times, factorize, is_frame, is_from, to_list
from .features import Feature, Kind, describe, is_missing, plain_key
from .names import SPARSE
from .records import Fresh, items_of
from .row_errors import at_row
from .time_features import time_features
from .times import offsets_of, ticks_a_second
from .vocabulary import Vocabulary
from .words import word_count_column

SLAB = 8000


@contextlib.contextmanager
def naming_row(rows: NDArray[Any]) -> Iterator[None]:
    """Make an error name the first row that this mask marks."""
    try:
        yield
    except (TypeError, ValueError) as error:
        raise at_row(error, int(np.argmax(rows))) from None


class Frame:
    """Rows as a table of numbers, in which NaN is missing, and as scattered entries."""

    def __init__(self, X: Any, vocabulary: Vocabulary) -> None:
        self._meanings, self._records = vocabulary.meanings, vocabulary.records
        self._fresh: Fresh = {}
        self.table_features: list[Feature] = []
        self._table_columns: list[NDArray[np.float64]] = []
        self.entry_features: dict[Feature, int] = {}
        self._entries: list[tuple[NDArray[Any], NDArray[Any], NDArray[Any]]] = []
        self.is_complete = True  # no NaN in the table

        table = self._read(X)
        if table is None:
            table = _side_by_side(self._table_columns, self.n_rows)
        self.table = np.ascontiguousarray(table, float)
        self._check_table()
        if self._meanings.crosses:
            self._add_crosses()

    def entries(self) -> tuple[NDArray[Any], ...]:
        """The row of each entry, its feature's place in `entry_features`, and its value."""
        parts = self._entries or [(np.zeros(0, int), np.zeros(0, int), np.zeros(0))]
        return tuple(np.concatenate(arrays) for arrays in zip(*parts, strict=True))

    def _read(self, X: Any) -> NDArray[Any] | None:
        """Returns X itself if it can serve as the table."""
        if is_from("scipy", X) and X.ndim == 2:
            self.n_rows = X.shape[0]
            matrix = X.tocsr(copy=True)
            matrix.sum_duplicates()  # row by row; in COO form it is one long sort
            matrix = matrix.tocoo()
            self._add_keyed(matrix.row, matrix.col, matrix.data)
        elif (named := named_columns(X)) is not None:
            self.n_rows = len(X)
            named += self._other_columns(X, [name for name, _ in named])
            names = {name for name, _ in named}
            for name, cells in named:
                column = as_column(cells, f"column {name!r}")
                if is_from("pyarrow", X) and not self._meanings.calendar.is_from_format_1:
                    column = _as_noted(X.schema.field(name), column)
                self._add_column(self._records.own_name(name, names), column)
        elif isinstance(X, Sequence) and all(isinstance(x, Mapping) for x in X):
            self._add_dicts(X)
        else:
            array = _as_matrix(X)
            self.n_rows, width = array.shape
            if array.dtype.kind in "biuf" and self._are_numbers(range(width)):
                self.table_features = [Feature(Kind.NUMBER, j) for j in range(width)]
                return array
            for j in range(width):
                self._add_column(j, array[:, j])
        return None

    def _other_columns(self, X: Any, names: list[Any]) -> list[tuple[Any, Any]]:
        """The columns of the model's files that pandas holds as an index. Warns of any others."""
        if not (decisions := self._meanings.decisions):
            return []
        present = {self._records.own_name(name, ()) for name in names}
        absent = [name for name in decisions.features if name not in present]
        levels = [name for name in absent if is_from("pandas", X) and name in X.index.names]
        nested = tuple(f"{name}." for name in present)
        absent = [name for name in absent if name not in levels and not name.startswith(nested)]
        if absent and not decisions.is_sparse:
            lack = f"X lacks columns that the model learned from: {reprlib.repr(absent)}"
            warn(f"{lack}; they are taken as missing", RuntimeWarning)
        return [(name, X.index.get_level_values(name)) for name in levels]

    def _are_numbers(self, names: Iterable[Any]) -> bool:
        """Whether numbers under these names are quantities."""
        return (self._meanings.codes | self._meanings.texts).isdisjoint(names)

    def _add_column(self, name: Any, column: Any) -> None:
        """All but the last branch are quick ways to its result."""
        kind, calendar = self._records.kind(name), self._meanings.calendar
        if kind == "ignore":
            return
        if kind in ("plain", "number") and (numbers := as_numbers(column)) is not None:
            if kind == "number" and (blanks := self._records.missing_numbers):
                numbers = np.where(np.isin(numbers, blanks), np.nan, numbers)
            self.table_features.append(Feature(Kind.NUMBER, name))
            self._table_columns.append(numbers)
        elif kind in ("plain", "date") and (times := as_times(column, calendar.clock)) is not None:
            for feature, part in time_features(name, times.astype(np.int64), calendar.has_trend):
                self.table_features.append(feature)
                self._table_columns.append(np.where(np.isnat(times), np.nan, part))
        elif _is_map(column) and (kind != "extra" or not name.strip(SPARSE)):
            self._add_map(column)
        elif kind == "text" and not self._meanings.decisions and (texts := _as_texts(column)):
            self._add_map(word_count_column(name, texts))
        else:
            codes, levels = factorize(column)
            self._add_cells(np.arange(self.n_rows), codes, [(name, level) for level in levels])

    def _add_map(self, column: Any) -> None:
        offsets = column.offsets.to_numpy()
        rows = np.repeat(np.arange(self.n_rows), np.diff(offsets))
        span = slice(offsets[0], offsets[-1])
        self._add_keyed(rows, column.keys[span], column.items[span])

    def _add_keyed(self, rows: NDArray[Any], keys: Any, column: Any) -> None:
        """Entries that each have a name of their own."""
        codes, names = factorize(keys)
        if self._meanings.sums:
            names = list(map(self._meanings.sum_for, names))
        values = as_numbers(column)
        if values is None or not self._are_numbers(names):
            value_codes, levels = factorize(column)
            pairs, codes = np.unique(
                codes * np.int64(len(levels)) + value_codes, return_inverse=True
            )
            cells = [(names[p // len(levels)], levels[p % len(levels)]) for p in pairs.tolist()]
            self._add_cells(rows, codes, cells)
            return
        for entry in np.flatnonzero(np.abs(values) > self._meanings.largest)[:1]:
            self._read_cell(names[codes[entry]], values[entry], rows[entry : entry + 1])
        places = np.array([self._place(Feature(Kind.NUMBER, name)) for name in names], np.intp)
        known = ~np.isnan(values)
        self._entries.append((rows[known], places[codes[known]], values[known]))

    def _add_dicts(self, X: Sequence[Any]) -> None:
        self.n_rows = len(X)
        cells = [(self._records.own_name(name, x), cell) for x in X for name, cell in items_of(x)]
        rows = np.repeat(np.arange(self.n_rows), [len(x) for x in X])
        self._add_cells(rows, np.arange(len(cells)), cells)

    def _add_cells(self, rows: NDArray[Any], codes: NDArray[Any], cells: list[Any]) -> None:
        """Row `rows[i]` has the (name, value) pair `cells[codes[i]]`."""
        meanings = []
        try:
            for name, value in cells:
                meanings.append(self._features(name, value))
        except (TypeError, ValueError):
            self._read_cell(name, value, rows[codes == len(meanings)])
        places = np.array([self._place(f) for meaning in meanings for f, _ in meaning], np.intp)
        values = np.array([amount for meaning in meanings for _, amount in meaning], float)
        sizes = np.array([len(meaning) for meaning in meanings], np.intp)
        counts, ends = sizes[codes], np.cumsum(sizes)[codes]
        chosen = np.arange(counts.sum()) + np.repeat(ends - np.cumsum(counts), counts)
        self._entries.append((np.repeat(rows, counts), places[chosen], values[chosen]))

    def _add_crosses(self) -> None:
        meanings, features = self._meanings, list(self.entry_features)
        parts = [self.entries()]
        for feature, column in zip(self.table_features, self.table.T, strict=True):
            if crosses.is_factor(feature.name, meanings):
                rows = np.flatnonzero(~np.isnan(column))
                parts.append((rows, np.full(len(rows), len(features)), column[rows]))
                features.append(feature)
        products, (rows, codes, values) = crosses.entries_of(meanings.crosses, features, parts)
        for i in np.flatnonzero(np.abs(values) > meanings.largest)[:1]:
            with naming_row(np.arange(self.n_rows) == rows[i]):
                meanings.features(products[codes[i]].name, values[i].item())
        places = np.array(list(map(self._place, products)), np.intp)
        self._entries.append((rows, places[codes], values))

    def _features(self, name: Any, value: Any) -> list[tuple[Feature, float]]:
        if not self._meanings.rewrites_cells:
            return self._meanings.features(name, value)
        cells = self._records.cells(name, value, self._fresh)
        return [feature for cell in cells for feature in self._meanings.features(*cell)]

    def _place(self, feature: Feature) -> int:
        return self.entry_features.setdefault(feature, len(self.entry_features))

    def _read_cell(self, name: Any, value: Any, rows: NDArray[Any]) -> None:
        """Raise the error that this bad cell would raise in a dict, with its first row."""
        with naming_row(np.arange(self.n_rows) == rows[0]):
            self._features(name, value)

    def _check_table(self) -> None:
        from .._core.rows.encoded import EncodedRows  # here, so that reading a file needs no Numba

        largest = self._meanings.largest
        if math.sqrt(EncodedRows(table=self.table).sum_of_squares()) <= largest:  # as a rule
            return
        self.is_complete = False
        for row, j in np.argwhere(np.abs(self.table) > largest)[:1]:
            self._read_cell(self.table_features[j].name, self.table[row, j].item(), np.array([row]))


def as_dicts(X: Any) -> list[Any]:
    """The rows one by one, for a model from another library."""
    if is_from("scipy", X) and X.ndim == 2:
        matrix = X.tocsr()
        spans = map(slice, matrix.indptr[:-1], matrix.indptr[1:])
        names, values = matrix.indices.tolist(), matrix.data.tolist()
        return [dict(zip(names[span], values[span], strict=True)) for span in spans]
    if (named := named_columns(X)) is not None:
        lists = {k: v.to_pylist() if hasattr(v, "to_pylist") else v.to_list() for k, v in named}
        return [{name: cells[i] for name, cells in lists.items()} for i in range(len(X))]
    if isinstance(X, Sequence) and all(isinstance(x, Mapping) for x in X):
        return list(X)
    return [dict(enumerate(cells)) for cells in _as_matrix(X).tolist()]


def named_columns(X: Any) -> list[tuple[Any, Any]] | None:
    if not is_frame(X):
        return None
    if is_from("pandas", X):
        named = list(X.items())
    elif is_from("polars", X) and hasattr(X, "get_columns"):
        named = [(column.name, column) for column in X.get_columns()]
    elif is_from("pyarrow", X):
        named = list(zip(X.schema.names, X.columns, strict=True))
    else:
        return None
    named = [(plain_key(name, "a column's name"), column) for name, column in named]
    for name, count in collections.Counter(name for name, _ in named).items():
        if count > 1:
            raise ValueError(f"{count} columns are named {name!r}")
    return named


def _is_map(column: Any) -> bool:
    return hasattr(column, "items") and hasattr(column, "offsets")


def _as_texts(column: Any) -> list[str | None] | None:
    """The cells, if each is a string or missing."""
    cells = [c if type(c) is str or not is_missing(c) else None for c in to_list(column)]
    return cells if set(map(type, cells)) <= {str, type(None)} else None


def _as_noted(field: Any, column: Any) -> Any:
    """From `sl.read_batches`: durations in seconds, and times in UTC as they were written."""
    if (per_second := ticks_a_second(field)) and (ticks := as_numbers(column)) is not None:
        return ticks / per_second
    offsets = offsets_of(field, column)
    if offsets is None:
        return column
    return as_times(column, "utc") + offsets.astype("timedelta64[us]")


def _side_by_side(columns: list[NDArray[np.float64]], n_rows: int) -> NDArray[np.float64]:
    """`np.column_stack`, a slab of rows at a time so that the strided writes stay in cache."""
    table = np.empty((n_rows, len(columns)))
    for start in range(0, n_rows, SLAB):
        for j, column in enumerate(columns):
            table[start : start + SLAB, j] = column[start : start + SLAB]
    return table


def _as_matrix(X: Any) -> NDArray[Any]:
    if np.ma.is_masked(X):
        X = np.where(X.mask, None, X.data.astype(object))
    array = np.asarray(X) if hasattr(X, "shape") else np.array(X, object)
    if array.ndim != 2:
        given = f"an array of shape {array.shape}" if array.ndim else describe(X)
        raise ValueError(
            "X must be a frame, a two-dimensional array, a sparse matrix or a list of dicts, "
            f"not {given}"
        )
    return array
