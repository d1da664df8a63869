"""Blocks of a kernel matrix in float64, which a Cholesky preconditioner needs."""

import math

from .._core.maps.kernel_function import KernelFunction, Shape
from .._jit import simd
from .._jit.arrays import F64, F64x2
from .._jit.compiler import compiled, inlined
from .._jit.simd import WIDE_LANES
from .._jit.struct import Struct

ROWS_AT_ONCE = 4
_TAYLOR = tuple(1 / math.factorial(k) for k in range(10, -1, -1))


class GramBlock(Struct):
    """For the Abel, Gaussian and Matérn kernels, on points measured in bandwidths.

    Each row of `tiles` holds `WIDE_LANES` centres, one feature after another.
    """

    kernel: KernelFunction
    tiles: F64x2

    @compiled
    def fill(self, rows: F64x2, out: F64x2) -> None:
        """The kernel between rows, whose number is a multiple of `ROWS_AT_ONCE`, and centres."""
        for i in range(0, len(rows), ROWS_AT_ONCE):
            for tile in range(len(self.tiles)):
                _measure(self.tiles[tile], rows, i, out, tile * WIDE_LANES)
            for row in range(i, i + ROWS_AT_ONCE):
                self.apply_kernel(out[row])

    @compiled
    def apply_kernel(self, values: F64) -> None:
        """Turn squared distances into the kernel's values."""
        sharpness, coefficients = self.kernel.sharpness, self.kernel.coefficients
        if self.kernel.shape == Shape.GAUSSIAN:
            for j in range(len(values)):
                values[j] = _decay(values[j] * sharpness * sharpness)
            return
        linear = coefficients[-2] if len(coefficients) > 1 else 0.0
        quadratic = coefficients[-3] if len(coefficients) > 2 else 0.0
        for j in range(len(values)):
            r = min(math.sqrt(values[j]) * sharpness, 40.0)
            values[j] = (1 + r * (linear + r * quadratic)) * _decay(r)

    @compiled
    def add_normal_product(self, block: F64x2, vectors: F64x2, totals: F64x2) -> None:
        """totals[k] += blockᵀ block vectors[k]. BLAS would start threads inside the caller's."""
        for i in range(len(block)):
            row = block[i]
            for k in range(len(vectors)):
                vector, total, score = vectors[k], totals[k], 0.0
                for j in range(len(vector)):
                    score += row[j] * vector[j]
                for j in range(len(vector)):
                    total[j] += score * row[j]


@inlined
def _decay(x: float) -> float:
    """e⁻ˣ for x ≥ 0 to within 1e-13, as (e^(−x/256))²⁵⁶, which in vectors beats `elementary`'s."""
    small, value = min(x, 40.0) * (-1 / 256), 0.0
    for coefficient in _TAYLOR:
        value = value * small + coefficient
    for _ in range(8):
        value *= value
    return value


@inlined
def _measure(tile: F64, rows: F64x2, i: int, out: F64x2, start: int) -> None:
    a = b = c = d = simd.zeros_like(tile)
    for j in range(rows.shape[1]):
        centers = simd.load(tile, j * WIDE_LANES)
        p, q = centers - rows[i, j], centers - rows[i + 1, j]
        r, s = centers - rows[i + 2, j], centers - rows[i + 3, j]
        a, b, c, d = a + p * p, b + q * q, c + r * r, d + s * s
    for offset, distances2 in enumerate((a, b, c, d)):
        simd.store(out, (i + offset) * out.shape[1] + start, distances2)
