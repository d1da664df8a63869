"""The arrays that a `Struct` can hold, as annotations, and how to allocate them."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

CACHE_LINE = 64  # bytes

# Each carries its dtype and its number of dimensions. A dtype may also be one of records.
F64 = Annotated[NDArray[np.float64], np.float64, 1]
F64x2 = Annotated[NDArray[np.float64], np.float64, 2]
F32 = Annotated[NDArray[np.float32], np.float32, 1]
F32x2 = Annotated[NDArray[np.float32], np.float32, 2]
F32x3 = Annotated[NDArray[np.float32], np.float32, 3]
I64 = Annotated[NDArray[np.int64], np.int64, 1]
U64 = Annotated[NDArray[np.uint64], np.uint64, 1]
U32 = Annotated[NDArray[np.uint32], np.uint32, 1]  # unsigned indices skip a sign check
U16 = Annotated[NDArray[np.uint16], np.uint16, 1]
Flags = Annotated[NDArray[np.bool_], np.bool_, 1]


def aligned_zeros(shape: Sequence[int], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no pack straddles two."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(n_bytes + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + n_bytes].view(dtype).reshape(shape)


def resized(array: NDArray[Any], length: int, axis: int = 0) -> NDArray[Any]:
    """A copy cut, or padded with zeros, to `length` along `axis`."""
    shape = list(array.shape)
    shape[axis] = length
    result = aligned_zeros(shape, array.dtype)
    common = tuple(slice(min(old, new)) for old, new in zip(array.shape, shape, strict=True))
    result[common] = array[common]
    return result
