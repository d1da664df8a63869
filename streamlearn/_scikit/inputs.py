"""X and y as scikit-learn's conventions want them checked. Some wordings are fixed by its tests."""

import contextlib
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .. import _checks
from .._encoding.columns import as_column, as_numbers, factorize, is_frame
from .._encoding.features import plain_key
from .._encoding.outcomes import Classes, Target


def sklearn_class(name: str, otherwise: type) -> Any:
    """One of scikit-learn's errors or warnings, if the program could be catching it."""
    return getattr(sys.modules.get("sklearn.exceptions"), name, otherwise)


def warn(message: str, category: str) -> None:
    """Issue one of scikit-learn's warnings."""
    _checks.warn(message, sklearn_class(category, UserWarning))


def as_rows(X: Any) -> Any:
    """A frame, a two-dimensional array, a sparse matrix or a list of dicts, with some rows."""
    if isinstance(X, Mapping | Iterator):
        raise TypeError(
            "X must be an array, a frame, a sparse matrix or a list of dicts, "
            f"not a {type(X).__name__}"
        )
    if not (is_frame(X) or sparse.issparse(X) or _is_dicts(X)):
        is_list = isinstance(X, Sequence)
        array = np.asanyarray(X)
        X = np.array(X, object) if is_list and array.dtype.kind == "U" else array  # keeps numbers
    shape = getattr(X, "shape", None) or (len(X) if _is_dicts(X) else 1, 1)
    if getattr(X, "ndim", 2) != 2:
        raise ValueError(
            f"X must have two dimensions, not {X.ndim}. Reshape your data with X.reshape(-1, 1) "
            "if it is one feature, or X.reshape(1, -1) if it is one row"
        )
    if hasattr(X, "dtype"):
        _check_cells(X)
    for size, what in zip(shape, ("sample", "feature"), strict=True):
        if size == 0:
            raise ValueError(f"X has 0 {what}(s) (shape={shape}) while a minimum of 1 is required.")
    return X


def count_rows(X: Any) -> int:
    return X.shape[0] if hasattr(X, "shape") else len(X)


def take(rows: Any, chosen: NDArray[np.intp]) -> Any:
    """The chosen rows of anything from `as_rows` or `as_outcomes`."""
    if hasattr(rows, "iloc"):
        return rows.iloc[chosen]
    if sparse.issparse(rows):
        return rows.tocsr()[chosen]
    if isinstance(rows, Sequence):
        return [rows[i] for i in chosen]
    return rows.take(chosen) if hasattr(rows, "to_pylist") else rows[chosen]


class Columns(NamedTuple):
    """The columns that a model was fitted on. Dicts have no width, and only frames have names."""

    width: int | None
    names: tuple[Any, ...] | None

    @classmethod
    def of(cls, X: Any) -> Self:
        if not is_frame(X):
            return cls(X.shape[1] if hasattr(X, "shape") else None, None)
        names = X.schema.names if hasattr(X, "to_pylist") else X.columns
        plain = tuple(plain_key(name, "a column's name") for name in names)
        return cls(len(plain), None if plain == tuple(range(len(plain))) else plain)

    def conform(self, X: Any, model: str) -> Any:
        """Later rows under the same names: matched by name if both have names, else by position."""
        X = as_rows(X)
        width, names = self.of(X)
        # Matching nothing, every feature would count as missing, and every row get one prediction.
        if self.width is None and width is not None and names is None:
            raise ValueError(f"this {model} was fitted on dicts, so X's columns need names")
        if width is None and self.width is not None and self.names is None:
            for name in (name for x in X for name in x if isinstance(name, str)):
                raise ValueError(f"this {model} knows its columns by position, not as {name!r}")
        if width is None or self.width is None:
            return X
        if names and self.names and set(names) != set(self.names):
            missing = [name for name in self.names if name not in names]
            unknown = [name for name in names if name not in self.names]
            raise ValueError(
                f"X's columns are not those fitted on: it lacks {missing} and adds {unknown}"
            )
        if width != self.width:
            raise ValueError(
                f"X has {width} features, but {model} is expecting {self.width} features as input"
            )
        if (names is None) == (self.names is None):
            return X
        array = X.toarray() if sparse.issparse(X) else np.asarray(X)
        return array if self.names is None else _named(array, self.names)


def as_outcomes(y: Any, n_rows: int) -> Any:
    """y as one column."""
    if y is None:
        raise ValueError("this model requires y to be passed, but the target y is None")
    if len(getattr(y, "shape", ())) == 2 or not hasattr(y, "__iter__") or _is_nested(y):
        y = np.asarray(y)
    if getattr(y, "shape", ())[1:] == (1,):
        warn("A column-vector y was passed when a 1d array was expected", "DataConversionWarning")
        y = y[:, 0]
    column = as_column(y, "y")
    if len(column) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but y has {len(column)}")
    return column


def read_targets(y: Any, largest: float) -> NDArray[np.float64]:
    return Target(largest).read_many(y, np.ones(len(y), bool)).targets


def read_labels(y: Any) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """The classes, and each row's place among them."""
    outcomes = Classes().read_many(y, np.ones(len(y), bool))
    labels = [label for _, label in outcomes.arrivals]
    classes = as_classes(labels)
    return classes, places(labels, classes)[outcomes.labels]


def refuse_continuous(y: Any) -> None:
    numbers = as_numbers(y)
    if numbers is None:
        numbers = np.array([level for level in factorize(y)[1] if isinstance(level, float)])
    for label in numbers[numbers > np.floor(numbers)][:1]:
        raise ValueError(f"y looks continuous, with a label of {label}; use a regressor")


def as_classes(labels: Iterable[Any]) -> NDArray[Any]:
    """The distinct labels, sorted if they can be compared."""
    distinct = list(dict.fromkeys(labels))
    with contextlib.suppress(TypeError):
        distinct = sorted(distinct)
    classes = np.fromiter(distinct, object, len(distinct))
    if {type(label) for label in distinct} in ({int}, {float}, {bool}):
        native = np.array(distinct)
        return native if native.tolist() == distinct else classes
    return classes


def places(labels: Iterable[Any], classes: NDArray[Any]) -> NDArray[np.int64]:
    """Where each label is among the classes, or -1."""
    index = {label: place for place, label in enumerate(classes.tolist())}
    return np.array([index.get(label, -1) for label in labels], np.int64)


def _check_cells(array: Any) -> None:
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if array.dtype.kind == "O" and dict in set(map(type, array.flat)):
        row, column = next(at for at, cell in np.ndenumerate(array) if type(cell) is dict)
        raise TypeError(
            f"row {row}: feature {column} is a dict, but each cell of this argument must be "
            "a string, a number, a date or missing"
        )


def _is_dicts(X: Any) -> bool:
    return isinstance(X, Sequence) and all(isinstance(x, Mapping) for x in X)


def _is_nested(y: Any) -> bool:
    return isinstance(y, list) and bool(y) and isinstance(y[0], list)


def _named(array: NDArray[Any], names: tuple[Any, ...]) -> Any:
    if array.dtype.kind not in "biuf" or not all(isinstance(name, str) for name in names):
        return [dict(zip(names, row, strict=True)) for row in array]
    import pyarrow as pa

    return pa.table(dict(zip(names, array.T, strict=True)))
