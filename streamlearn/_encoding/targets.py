"""Several named targets for each row."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .columns import as_column, is_frame, to_list
from .features import describe, is_missing, plain_key
from .frames import named_columns, naming_row
from .outcomes import Outcome, Outcomes, Target, sized, to_floats
from .row_errors import at_row

MOST_TARGETS = 10_000


class Targets(Target):
    """A target that is `None`, NaN or left out is not learned from that row."""

    def n_scores(self, n_names: int) -> int:
        return max(1, n_names)

    def read_one(self, y: Any) -> Outcome:
        given = self._read_dict(y)
        new = self._new(given)
        return Outcome(0, tuple(given.get(name, math.nan) for name in (*self.names, *new)), new)

    def read_many(self, y: Any, is_learned: NDArray[np.bool_]) -> Outcomes:
        if isinstance(y, Sequence) and all(row is None or isinstance(row, Mapping) for row in y):
            columns = self._read_dicts(sized(y, "y", len(is_learned)), is_learned)
        else:
            columns = self._read_columns(y, is_learned)
        first_rows = {
            name: int(np.argmax(is_given))
            for name, values in columns.items()
            if (is_given := is_learned & ~np.isnan(values)).any()
        }
        new = self._new(sorted(first_rows, key=first_rows.__getitem__))
        targets = np.full((len(is_learned), max(1, len(self.names) + len(new))), np.nan)
        for k, name in enumerate((*self.names, *new)):
            targets[:, k] = columns.get(name, np.nan)
        if (is_empty := is_learned & np.isnan(targets).all(axis=1)).any():
            with naming_row(is_empty):
                self._read_dict({})
        return Outcomes(np.zeros(0, np.int64), targets, [(first_rows[name], name) for name in new])

    def _new(self, names: Iterable[Any]) -> tuple[Any, ...]:
        new = tuple(name for name in names if name not in self.index)
        _check_count(len(self.names) + len(new))
        return new

    def _read_value(self, name: Any, value: Any) -> float:
        if is_missing(value):
            return math.nan
        return self._read_number(value, f"the target {name!r}")

    def _read_dict(self, y: Any) -> dict[Any, float]:
        if not hasattr(y, "items") or is_frame(y):
            raise TypeError(f"y must be a dict of targets, not {describe(y)}")
        values = {plain_key(k, "a target's name"): self._read_value(k, v) for k, v in y.items()}
        given = {name: value for name, value in values.items() if not math.isnan(value)}
        if not given:
            raise ValueError("y must have a value for at least one target")
        return given

    def _read_dicts(self, rows: Any, is_learned: NDArray[np.bool_]) -> dict[Any, Any]:
        columns: dict[Any, Any] = {}
        for row in np.flatnonzero(is_learned).tolist():
            try:
                given = self._read_dict(rows[row])
            except (TypeError, ValueError) as error:
                raise at_row(error, row) from None
            for name, value in given.items():
                if name not in columns:
                    columns[name] = np.full(len(rows), np.nan)
                columns[name][row] = value
            _check_count(len(columns))
        return columns

    def _read_columns(self, y: Any, is_learned: NDArray[np.bool_]) -> dict[Any, Any]:
        columns = {}
        for name, cells in _columns_of(y):
            column = sized(as_column(cells, f"the target {name!r}"), "y", len(is_learned))
            columns[name] = values = to_floats(column)
            doubtful = np.flatnonzero(is_learned & ~self.is_in_range(values)).tolist()
            items = to_list(column) if doubtful else []
            for row in (row for row in doubtful if not is_missing(items[row])):
                with naming_row(np.arange(len(values)) == row):
                    self._read_value(name, items[row])
        return columns


def _check_count(n_targets: int) -> None:
    if n_targets > MOST_TARGETS:
        raise ValueError(f"y would make over {MOST_TARGETS:,} targets")


def _columns_of(y: Any) -> list[tuple[Any, Any]]:
    if isinstance(y, Mapping):
        return [(plain_key(name, "a target's name"), cells) for name, cells in y.items()]
    if (named := named_columns(y)) is not None:
        return named
    array = y if isinstance(y, np.ndarray) else np.array(y, object)
    if array.ndim != 2:
        raise ValueError(
            "y must be a frame, a two-dimensional array, a dict of columns or a list of dicts, "
            f"not {describe(y)}"
        )
    return list(enumerate(array.T))
