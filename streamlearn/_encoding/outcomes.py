"""Labels, targets and sample weights, one at a time and by the column."""

import abc
import copy
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .._core.rows.example import LARGEST
from .columns import as_column, as_numbers, factorize, to_list
from .features import is_missing, is_number, plain_key, to_number
from .frames import naming_row

MOST_CLASSES = 10_000


class Outcome(NamedTuple):
    label: int
    targets: tuple[float, ...]
    new_names: tuple[Any, ...] = ()


class Outcomes(NamedTuple):
    labels: NDArray[np.uint16]
    targets: NDArray[np.float64]
    arrivals: list[tuple[int, Any]]  # each new name, after the row that brings it


class Codec(abc.ABC):
    """Reads what is to be predicted. `names` are the classes or targets known so far."""

    __slots__ = ("index", "names")  # as quick to read in a copy as in the original

    def __init__(self) -> None:
        self.names: list[Any] = []
        self.index: dict[Any, int] = {}  # the compiled reader holds its address

    def with_names(self, names: list[Any]) -> Self:
        """A copy that also knows these."""
        codec = copy.copy(self)
        codec.names = self.names + names
        codec.index = self.index | {name: i for i, name in enumerate(names, len(self.names))}
        return codec

    def sorted_names(self) -> list[Any]:
        """In order of arrival if they cannot be compared."""
        try:
            return sorted(self.names)
        except TypeError:
            return list(self.names)

    @abc.abstractmethod
    def n_scores(self, n_names: int) -> int: ...

    @abc.abstractmethod
    def read_one(self, y: Any) -> Outcome: ...

    @abc.abstractmethod
    def read_many(self, y: Any, is_learned: NDArray[np.bool_]) -> Outcomes:
        """Only the rows that are learned need a valid outcome."""


class Classes(Codec):
    __slots__ = ()

    def n_scores(self, n_names: int) -> int:
        return n_names if n_names > 2 else 1

    def read_one(self, y: Any) -> Outcome:
        label = plain_key(y, "the label y")
        if label in self.index:
            return Outcome(self.index[label], ())
        _check_class_count(len(self.names) + 1)
        return Outcome(len(self.names), (), (label,))

    def read_many(self, y: Any, is_learned: NDArray[np.bool_]) -> Outcomes:
        codes, levels = factorize(sized(as_column(y, "y"), "y", len(is_learned)))
        learned = codes if is_learned.all() else np.where(is_learned, codes, np.intp(-1))
        indices = np.zeros(len(levels), np.uint16)
        arrivals: list[tuple[int, int, Any]] = []
        for code, level in enumerate(levels):
            if type(level) in (str, int, bool, float) and level in self.index:
                indices[code] = self.index[level]
            elif (rows := learned == code).any():
                with naming_row(rows):
                    outcome = self.read_one(level)
                    _check_class_count(len(self.names) + len(arrivals) + len(outcome.new_names))
                indices[code] = outcome.label
                arrivals += [(int(np.argmax(rows)), code, name) for name in outcome.new_names]
        arrivals.sort()
        for offset, (_, code, _) in enumerate(arrivals):
            indices[code] = len(self.names) + offset
        are_alike = np.array_equal(indices, np.arange(len(levels)))  # then a cast is far quicker
        labels = codes.astype(np.uint16) if are_alike else indices.take(codes)
        return Outcomes(labels, np.zeros((0, 0)), [(row, name) for row, _, name in arrivals])


class Target(Codec):
    def __init__(self, largest: float, is_count: bool = False) -> None:
        super().__init__()
        self.least, self.largest = 0.0 if is_count else -largest, largest

    def n_scores(self, n_names: int) -> int:
        return 1

    def read_one(self, y: Any) -> Outcome:
        return Outcome(0, (self._read_number(y, "the target y"),))

    def read_many(self, y: Any, is_learned: NDArray[np.bool_]) -> Outcomes:
        column = sized(as_column(y, "y"), "y", len(is_learned))
        values = to_floats(column)
        if (is_bad := is_learned & ~self.is_in_range(values)).any():
            with naming_row(is_bad):
                self.read_one(_item(column, is_bad))
        return Outcomes(np.zeros(0, np.uint16), values[:, None], [])

    def is_in_range(self, values: Any) -> Any:
        return (self.least <= values) & (values <= self.largest)

    def _read_number(self, value: Any, role: str) -> float:
        if (number := to_number(value, role, self.largest)) < self.least:
            raise ValueError(f"{role} is {value!r}, but a count cannot be negative")
        return number


def read_weight(w: Any) -> float:
    weight = to_number(w, "the sample weight w", LARGEST)
    if weight < 0:
        raise ValueError(f"the sample weight w cannot be negative, but is {w!r}")
    return weight


def read_weights(w: Any, n_rows: int) -> NDArray[np.float64]:
    if is_number(w):
        return np.full(n_rows, read_weight(w))
    column = sized(as_column(w, "w"), "w", n_rows)
    weights = to_floats(column)
    if (is_bad := ~((weights >= 0) & (weights <= LARGEST))).any():
        with naming_row(is_bad):
            read_weight(_item(column, is_bad))
    return weights


def _check_class_count(n_classes: int) -> None:
    if n_classes > MOST_CLASSES:
        raise ValueError(
            f"the label y would make over {MOST_CLASSES:,} classes; for a quantity, use a regressor"
        )


def sized(column: Any, role: str, n_rows: int) -> Any:
    if len(column) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but {role} has {len(column)}")
    return column


def to_floats(column: Any) -> NDArray[np.float64]:
    """NaN stands for anything that is not a number."""
    if (numbers := as_numbers(column)) is not None:
        return numbers
    return np.array([_float_or_nan(value) for value in to_list(column)], float)


def _float_or_nan(value: Any) -> float:
    try:
        return float(value) if is_number(value) and not is_missing(value) else np.nan
    except OverflowError:
        return np.nan


def _item(column: Any, rows: NDArray[np.bool_]) -> Any:
    row = int(np.argmax(rows))
    return to_list(column[row : row + 1])[0]
