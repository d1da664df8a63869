"""A sample on its way through the core."""

import numpy as np

from .compiler import inlined
from .struct import F64, U32, Struct

LARGEST = 1e30  # no feature, target or norm exceeds this, so that products of them stay finite
BLOCK = 16  # rows scaled at a time, so that a head can look ahead at them


class Vector(Struct):
    """A sparse vector. No coordinate appears twice."""

    size: int
    coordinates: U32
    values: F64
    norm2: float
    is_dense: bool  # entry i is coordinate i, so loops over it can use vector instructions

    def reserve(self, capacity: int) -> None:
        self.size = 0
        self.coordinates = np.arange(capacity, dtype=np.uint32)
        self.values = np.zeros(capacity)

    def to_dict(self) -> dict[int, float]:
        coordinates, values = self.coordinates[: self.size], self.values[: self.size]
        return dict(zip(coordinates.tolist(), values.tolist(), strict=True))

    @inlined
    def append(self, coordinate: int, value: float) -> None:
        self.coordinates[self.size] = coordinate
        self.values[self.size] = value
        self.size += 1

    @inlined
    def measure(self) -> None:
        values, norm2 = self.values, 0.0
        for i in range(self.size):
            norm2 += values[i] * values[i]
        self.norm2 = norm2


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
