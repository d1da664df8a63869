"""One-dimensional data from any library, as NumPy arrays."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .features import describe, is_missing


def is_from(library: str, value: Any) -> bool:
    """Whether a value's class belongs to a library, found out without importing that library."""
    cls: type = type(value)
    return library in _libraries_of(cls)


@functools.lru_cache
def _libraries_of(cls: type) -> frozenset[str]:
    return frozenset(base.__module__.partition(".")[0] for base in cls.__mro__)


def is_frame(value: Any) -> bool:
    return hasattr(value, "columns")


def as_column(values: Any, role: str) -> Any:
    """A NumPy array of numbers or objects, or else an Arrow array."""
    if is_from("pandas", values) and values.ndim == 1:
        if isinstance(values.dtype, np.dtype):
            return as_column(values.to_numpy(), role)
        import pyarrow as pa

        try:
            values = pa.array(values)
        except (pa.ArrowException, TypeError):  # sparse columns, and categories of mixed types
            return values.to_numpy(object)
    elif is_from("polars", values) and hasattr(values, "dtype"):
        values = values.to_arrow()
    if is_from("pyarrow", values) and hasattr(values, "type"):
        chunks = getattr(values, "chunks", [values])
        return chunks[0] if len(chunks) == 1 else values.combine_chunks()  # which always copies
    if hasattr(values, "shape"):
        column = np.asarray(values)
        if column.ndim != 1:
            raise ValueError(f"{role} must be one-dimensional, but has shape {column.shape}")
        if np.ma.is_masked(values):
            return np.where(values.mask, None, column.astype(object))  # type: ignore[call-overload]
        return column
    if isinstance(values, str | bytes | dict) or not hasattr(values, "__iter__"):
        raise TypeError(f"{role} must have one value for each row, not be {describe(values)}")
    return np.fromiter(values, object)


def as_numbers(column: Any) -> NDArray[np.float64] | None:
    """The column as floats with NaN for missing, or None unless its type is numeric."""
    if isinstance(column, np.ndarray):
        return column.astype(float, copy=False) if column.dtype.kind in "biuf" else None
    from pyarrow import types

    tests = (types.is_integer, types.is_floating, types.is_boolean, types.is_null)
    if not any(test(column.type) for test in tests):
        return None
    floats = column if types.is_float64(column.type) else column.cast("float64", safe=False)
    return floats.to_numpy(zero_copy_only=False)


def as_times(column: Any, clock: str) -> NDArray[np.datetime64] | None:
    """The column as microseconds on a clock, or None unless its type is a date or a timestamp."""
    if not isinstance(column, np.ndarray):
        from pyarrow import compute, types

        if not (types.is_timestamp(column.type) or types.is_date(column.type)):
            return None
        if getattr(column.type, "tz", None) and clock != "utc":
            column = compute.local_timestamp(column)
        column = column.to_numpy(zero_copy_only=False)
    return column.astype("datetime64[us]") if column.dtype.kind == "M" else None


def factorize(column: Any) -> tuple[NDArray[Any], list[Any]]:
    """A code for each row, and the distinct values that they stand for, in order of appearance."""
    if isinstance(column, np.ndarray) and column.dtype.kind not in "biuf":
        return _factorize_objects(column.tolist() if column.dtype.kind in "OU" else column)
    if isinstance(column, np.ndarray) and (pair := _factorize_pair(column)):
        return pair
    import pyarrow as pa

    array = pa.array(column) if isinstance(column, np.ndarray) else column
    is_plain = pa.types.is_integer(array.type) and not array.null_count and array is column
    if is_plain and (pair := _factorize_pair(array.to_numpy())):
        return pair
    if pa.types.is_dictionary(array.type):
        codes, used = factorize(array.indices)
        return codes, array.dictionary.take(pa.array(used, pa.int64())).to_pylist()
    try:
        encoded = array.dictionary_encode(null_encoding="encode")
    except pa.ArrowNotImplementedError:
        return _factorize_objects(array.to_pylist())
    return encoded.indices.to_numpy(), encoded.dictionary.to_pylist()


def _factorize_pair(column: NDArray[Any]) -> tuple[NDArray[Any], list[Any]] | None:
    """Two classes are the commonest column of labels, and comparing is quicker than hashing."""
    if len(column) == 0:
        return None
    is_second = column != column[0]
    second = column[is_second.argmax()]
    if not is_second.any() or not np.array_equal(is_second, column == second):
        return None
    return is_second.view(np.uint8), [column[0].item(), second.item()]


def _factorize_objects(values: Any) -> tuple[NDArray[Any], list[Any]]:
    index: dict[Any, int] = {}
    levels: list[Any] = []
    codes = []
    for value in values:
        try:
            key = value if type(value) is str or not is_missing(value) else None
            code = index.setdefault(key, len(levels))
        except TypeError:  # unhashable: whoever reads the levels will say what is wrong with it
            code = len(levels)
        if code == len(levels):
            levels.append(value)
        codes.append(code)
    return np.array(codes, np.intp), levels


def to_list(column: Any) -> list[Any]:
    return column.tolist() if isinstance(column, np.ndarray) else column.to_pylist()
