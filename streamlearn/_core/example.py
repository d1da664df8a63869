"""A sample on its way through the core."""

import numpy as np

from . import simd
from .compiler import inlined
from .simd import WIDE_LANES
from .struct import F64, U32, Struct, aligned_zeros

LARGEST = 1e30  # no feature, target or norm exceeds this, so that products of them stay finite
BLOCK = 32  # rows scaled at a time, so that a head can look ahead at them


class Vector(Struct):
    """A sparse vector. No coordinate appears twice."""

    size: int
    coordinates: U32
    values: F64
    norm2: float
    n_novel: int  # the last entries, of features never learned, which kernels leave out
    is_dense: bool  # entry i is coordinate i, and zeros follow up to a whole pack

    def reserve(self, capacity: int) -> None:
        self.size = 0
        self.values = aligned_zeros([simd.padded(capacity, WIDE_LANES)])
        self.coordinates = np.arange(len(self.values), dtype=np.uint32)

    def to_dict(self) -> dict[int, float]:
        coordinates, values = self.coordinates[: self.size], self.values[: self.size]
        return dict(zip(coordinates.tolist(), values.tolist(), strict=True))

    @inlined
    def n_familiar(self) -> int:
        return self.size - self.n_novel

    @inlined
    def put(self, i: int, coordinate: int, value: float) -> int:
        """Write entry i, and return the next. A loop keeps that in a register, unlike `size`."""
        self.coordinates[np.uint32(i)] = coordinate
        self.values[np.uint32(i)] = value
        return i + 1

    @inlined
    def append(self, coordinate: int, value: float) -> None:
        self.size = self.put(self.size, coordinate, value)

    @inlined
    def measure(self) -> None:
        """Set `norm2`, on a dense vector."""
        squares = simd.zeros_like(self.values)
        for i in range(0, self.size, WIDE_LANES):
            values = simd.load(self.values, i)
            squares = squares + values * values
        self.norm2 = simd.total(squares)


class Example(Struct):
    """A scaled row with its target. The first entry of `x` is always the intercept."""

    x: Vector
    excess: Vector  # what clipping took from x, and serving adds back
    trust: float = 1.0  # under 1 for a far row that was not clipped
    weight: float
    label: int
    target: F64  # scaled; NaN where there is none
    raw_target: F64
    target_offset: F64  # a prediction is offset + unit * score
    target_unit: F64
    lane: int  # its place in the block of rows being looked ahead at

    def __init__(self, lane: int, width: int, n_targets: int) -> None:
        super().__init__(x=Vector(), excess=Vector(), lane=lane)
        self.x.reserve(2 * width + 1)  # a number brings its presence
        self.excess.reserve(width)
        self.target, self.raw_target, self.target_offset = np.zeros((3, n_targets))
        self.target_unit = np.ones(n_targets)
