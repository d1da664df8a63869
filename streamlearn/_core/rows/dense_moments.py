"""Standardises a row across its columns, a pack at a time."""

from typing import Any

import numpy as np

from ..._jit import elementary, simd
from ..._jit.arrays import F64, U32, aligned_zeros
from ..._jit.compiler import compiled, inlined
from ..._jit.elementary import SMALL
from ..._jit.simd import WIDE_LANES
from ..._jit.struct import Struct
from .example import Features
from .moments import N_SEEDS, Moments


class DenseMoments(Struct):
    """A working copy of the first series' `Moments`, for numbers that every row has had.

    It has a lane for each, in packs, after one for the intercept. A compiled call that lets it
    `observe` must `store` it before it returns, or before the moments are read.

    A series that is not `is_regular` is still observed where it is kept, and then copied again.
    """

    mean: F64  # 0 for a number that has not varied
    deviation: F64
    drift: F64
    correlation: F64
    varies: F64  # 1, or 0 for a lane whose standard score is always 0
    size: int  # lanes
    n_rows: int  # that they have seen; the copy is stale once the scaler has seen more
    is_ahead: bool  # of the moments
    irregular: U32
    n_irregular: int

    def __init__(self, width: int) -> None:
        lanes = aligned_zeros((5, simd.padded(width + 1, WIDE_LANES)))
        self.mean, self.deviation, self.drift, self.correlation, self.varies = lanes
        self.irregular = np.zeros(width, np.uint32)

    @inlined
    def try_loading(self, moments: Moments, size: int, n_rows: int) -> bool:
        """Load this many lanes as of this row, unless they are. False if one has had a gap."""
        return (self.size == size and self.n_rows == n_rows) or self.load(moments, size, n_rows)

    @compiled
    def load(self, moments: Moments, size: int, n_rows: int) -> bool:
        self.store(moments)
        if size > len(self.irregular) + 1:
            return False
        for series in range(1, size):
            if moments.table[series].count < n_rows:
                return False
        self.size, self.n_rows, self.n_irregular = size, n_rows, 0
        for series in range(simd.padded(size, WIDE_LANES)):
            self.load_series(moments, series)
        return True

    @compiled
    def load_series(self, moments: Moments, series: int) -> None:
        is_number = 0 < series < self.size
        moment = moments.table[series * is_number]
        self.varies[series] = varies = is_number and moment.deviation > 0
        self.mean[series] = moment.mean if varies else 0.0
        self.deviation[series] = moment.deviation if varies else 1.0
        self.drift[series], self.correlation[series] = moment.drift, moment.correlation
        if is_number and not is_regular(moment):
            self.irregular[self.n_irregular] = series
            self.n_irregular += 1

    @inlined
    def reload_irregular(self, moments: Moments) -> None:
        n_listed, self.n_irregular = self.n_irregular, 0
        for i in range(n_listed):
            self.load_series(moments, int(self.irregular[i]))

    @compiled
    def store(self, moments: Moments) -> None:
        n_rows = float(self.n_rows)
        for i in range(1, self.size * self.is_ahead):
            series = np.uint32(i)
            if self.varies[series]:
                moment = moments.table[series]
                moment.mean, moment.deviation = self.mean[series], self.deviation[series]
                moment.drift, moment.correlation = self.drift[series], self.correlation[series]
                moment.count = n_rows
        self.is_ahead = False

    @inlined
    def standardize(self, intercept: float, cells: F64, x: Features, limit: float) -> bool:
        """Give x the intercept, the cells' standard scores, and a norm. False if one is too far.

        The intercept is stored with its pack, which could not otherwise be read back at once.
        """
        squares = largest = simd.zeros_like(x.values)
        for i in range(0, x.size, WIDE_LANES):
            values = simd.load(self.varies, i) * simd.load_within(cells, i - 1)
            z = (values - simd.load(self.mean, i)) / simd.load(self.deviation, i)
            simd.store(x.values, i, z if i else simd.with_first(z, intercept))
            square = z * z if i else simd.with_first(z * z, 0.0)
            squares, largest = squares + square, simd.maximum(largest, square)
        x.norm2 = simd.total(squares) + intercept * intercept
        x.largest_square = simd.largest(largest)
        return x.largest_square <= limit * limit

    @inlined
    def observe(self, x: Features, rate: float, outcome: float) -> None:
        """`Moments.observe` for the row that `standardize` has made x of."""
        if rate * x.largest_square < SMALL:
            self.observe_packs(x, rate, outcome, True)
        else:
            self.observe_packs(x, rate, outcome, False)
        self.n_rows, self.is_ahead = self.n_rows + 1, True

    @inlined
    def observe_packs(self, x: Features, rate: float, outcome: float, is_small: bool) -> None:
        """`is_small` allows a series for the roots. It is a constant, so the loop has no test."""
        shrinkage = elementary.sqrt1p(-rate)
        for i in range(0, x.size, WIDE_LANES):
            z, deviation = simd.load(x.values, i), simd.load(self.deviation, i)
            limited, change = simd.maximum(simd.minimum(z, 1.0), -1.0), z * deviation
            _move_towards(self.correlation, i, limited * outcome, rate)
            _move_towards(self.drift, i, change, rate)
            simd.store(self.mean, i, simd.load(self.mean, i) + rate * change)
            if is_small:
                growth = elementary.scaled_sqrt1p_of_small(shrinkage, rate, z * z)
            else:
                growth = shrinkage * simd.sqrt(1.0 + rate * (z * z))
            simd.store(self.deviation, i, deviation * growth)


@inlined
def is_regular(moment: Any) -> bool:
    """Whether a series has had so many distinct values that it no longer keeps them."""
    return moment.n_seeds == N_SEEDS and moment.deviation > 0


@inlined
def _move_towards(means: F64, start: int, values: simd.Pack, rate: float) -> None:
    old = simd.load(means, start)
    simd.store(means, start, old + rate * (values - old))
