"""The arrays that a `Struct` can hold, as annotations, and how to allocate them."""

import ctypes
import math
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

CACHE_LINE = 64  # bytes
SHORT = 64  # items of a vector; aligning fewer would double their memory

_IS_CPYTHON = sys.implementation.name == "cpython"
_WORD_BYTES = ctypes.sizeof(ctypes.c_size_t)
# Indexed by an object's address in words, this gives the word that follows its header.
_AFTER_HEADER = ctypes.cast(object.__basicsize__, ctypes.POINTER(ctypes.c_size_t))

# Each carries its dtype and its number of dimensions. A dtype may also be one of records.
F64 = Annotated[NDArray[np.float64], np.float64, 1]
F64x2 = Annotated[NDArray[np.float64], np.float64, 2]
F32 = Annotated[NDArray[np.float32], np.float32, 1]
F32x2 = Annotated[NDArray[np.float32], np.float32, 2]
F32x3 = Annotated[NDArray[np.float32], np.float32, 3]
I64 = Annotated[NDArray[np.int64], np.int64, 1]
U64 = Annotated[NDArray[np.uint64], np.uint64, 1]
U32 = Annotated[NDArray[np.uint32], np.uint32, 1]  # unsigned indices skip a sign check
U32x2 = Annotated[NDArray[np.uint32], np.uint32, 2]
U16 = Annotated[NDArray[np.uint16], np.uint16, 1]
Flags = Annotated[NDArray[np.bool_], np.bool_, 1]


def address_of(array: NDArray[Any]) -> int:
    """Of an array's first item. Growth asks this often, and NumPy's own way is slow."""
    if not _IS_CPYTHON:
        return array.ctypes.data
    return _AFTER_HEADER[id(array) // _WORD_BYTES]  # PyArray_DATA


def aligned_zeros(shape: Sequence[int], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no pack straddles two."""
    memory = np.zeros(math.prod(shape) * np.dtype(dtype).itemsize + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, -address_of(memory) % CACHE_LINE)


def resized(array: NDArray[Any], length: int, axis: int = 0) -> NDArray[Any]:
    """A copy cut, or padded with zeros, to `length` along `axis`."""
    shape = list(array.shape)
    shape[axis] = length
    has_packs = array.dtype.kind == "f" and (array.ndim > 1 or length > SHORT)
    result = aligned_zeros(shape, array.dtype) if has_packs else np.zeros(shape, array.dtype)
    if array.size:
        common = (slice(None),) * axis + (slice(min(length, array.shape[axis])),)
        result[common] = array[common]
    return result


def zero_vectors(count: int, length: int) -> list[F64]:
    """Each has its own memory, which for a short one takes less than a view and its base."""
    return [np.zeros(length) for _ in range(count)]
