"""A sample on its way through the core."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from ..._jit import simd
from ..._jit.arrays import F64, U32, aligned_zeros, zero_vectors
from ..._jit.compiler import compiled, inlined
from ..._jit.simd import WIDE_LANES
from ..._jit.struct import Struct

LARGEST = 1e30  # no feature, target or norm exceeds this, so that products of them stay finite
LARGEST_RESULT = 1e308  # in the user's units
BLOCK = 32  # rows scaled at a time, so that a learner can look ahead at them

Coordinates = Sequence[int] | U32
Values = Sequence[float] | F64


class Vector(Struct):
    """A sparse vector. No coordinate appears twice."""

    size: int
    coordinates: U32
    values: F64
    norm2: float
    n_novel: int  # the last entries, of features never learned, which kernels leave out
    is_dense: bool  # entry i is coordinate i, and zeros follow up to a whole pack
    is_strided: bool  # likewise, but entry i is coordinate 2i

    def __init__(self, capacity: int) -> None:
        self.coordinates, self.values = np.arange(capacity, dtype=np.uint32), np.zeros(capacity)

    def load(self, coordinates: Coordinates, values: Values) -> None:
        size = len(values)
        self.coordinates[:size], self.values[:size], self.size = coordinates, values, size

    def to_dict(self) -> dict[int, float]:
        coordinates, values = self.coordinates[: self.size], self.values[: self.size]
        return dict(zip(coordinates.tolist(), values.tolist(), strict=True))

    @inlined
    def n_familiar(self) -> int:
        return self.size - self.n_novel

    @inlined
    def is_filler(self, i: int) -> bool:
        """Whether entry i only holds the place of a feature that has not varied."""
        return self.is_strided and self.values[i] == 0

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
    def has_first_features(self, stride: int) -> bool:
        """Whether its coordinates are `stride` times 1, 2, 3 …, in any order."""
        total = 0
        for i in range(self.size):
            coordinate = self.coordinates[np.uint32(i)]
            total += coordinate + (coordinate & (stride - 1)) * self.size**2
        return 2 * total == stride * self.size * (self.size + 1)

    @inlined
    def lay_out(self, size: int, stride: int) -> None:
        """Become dense, or with a stride of 2 strided. The values are left to the caller."""
        if self.size != size or not (self.is_dense if stride == 1 else self.is_strided):
            self.number_entries(size, stride)

    @compiled
    def number_entries(self, size: int, stride: int) -> None:
        for i in range(size):
            self.coordinates[i] = stride * i
        self.size, self.is_dense, self.is_strided = size, stride == 1, stride == 2

    @inlined
    def measure(self) -> None:
        """Set `norm2`, on a dense vector."""
        squares = simd.zeros_like(self.values)
        for i in range(0, self.size, WIDE_LANES):
            values = simd.load(self.values, i)
            squares = squares + values * values
        self.norm2 = simd.total(squares)


class Features(Vector):
    """A vector that θ is multiplied by. It has room for whole packs."""

    clipped_part: Vector  # what clipping took from it, and serving adds back
    indicators: Vector  # those of its entries that mark a category, or a number's presence
    largest_square: float  # of its standard scores, which `DenseMoments` sets and reads

    def __init__(self, capacity: int, clipped_part: Vector, indicators: Vector) -> None:
        capacity = simd.padded(capacity, WIDE_LANES)
        self.coordinates = np.arange(capacity, dtype=np.uint32)
        self.values = aligned_zeros([capacity])
        self.clipped_part, self.indicators = clipped_part, indicators

    @classmethod
    def dense(cls, size: int) -> Self:
        features = cls(size, _NOTHING, _NOTHING)
        features.size, features.is_dense = size, True
        return features


_NOTHING = Vector(0)


class Example(Struct):
    """A scaled row with its target. The first entry of `x` is always the intercept."""

    x: Features
    row: Vector  # as it was before scaling
    step_damping: float = 1.0  # under 1 for a far row that was not clipped, and in a long run
    run_damping: float = 1.0  # under 1 in a long run of one class, whose rows say little more
    pace: float = 1.0  # of forgetting, and of steps; under 1 while nearly all rows are of one class
    rescaling2: float = 1.0  # of squared gradients, as this row moves the unit of counts
    weight: float
    label: int
    outcome: float  # one standard score for its class or targets, to correlate features with
    is_minority: bool  # whether its class is not the largest
    target: F64  # scaled; NaN where there is none
    raw_target: F64
    target_offset: F64  # a score in the user's units is offset + unit * score
    target_unit: F64
    elapsed: float  # how far along their lines its numbers are: see `Trend`
    slot: int  # its place in the block of rows being looked ahead at

    def __init__(self, width: int, n_targets: int = 0, slot: int = 0) -> None:
        """With room for a row of `width` entries."""
        capacity = 2 * width + 1  # a number brings its presence
        self.x = Features(capacity, Vector(width), Vector(width))
        self.row = Vector(width)
        self.slot = slot
        if n_targets:
            self.target, self.raw_target, self.target_offset = zero_vectors(3, n_targets)
            self.target_unit = np.ones(n_targets)
