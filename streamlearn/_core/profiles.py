"""Kernels as functions of the squared distance, in bandwidths."""

import math
from enum import IntEnum

from . import elementary, simd
from .compiler import compiled, inlined
from .example import LARGEST
from .simd import LANES, Pack
from .struct import F32, F64, Struct


class Shape(IntEnum):
    ABEL = 0
    GAUSSIAN = 1
    MATERN = 2
    PERIODIC = 3
    POLYNOMIAL = 4


class Profile(Struct):
    """With r the distance times `sharpness`, and p the polynomial with these `coefficients`:

        ABEL        exp(−r)
        GAUSSIAN    exp(−r²)
        MATERN      p(r) exp(−r)
        PERIODIC    p((frac(r) − ½)²)
        POLYNOMIAL  p(x·x′)

    `constant` is added to each: it is the intercept's share of the kernel.
    """

    shape: int
    sharpness: float = 1.0
    coefficients: F64  # the highest power first
    constant: float

    @compiled
    def diagonal(self, norm2: float) -> float:
        """k(x, x), given ‖x‖²."""
        at = 0.0
        if self.shape == Shape.PERIODIC:
            at = 0.25
        elif self.shape == Shape.POLYNOMIAL:
            at = min(norm2, self.largest_product())
        value = 0.0
        for coefficient in self.coefficients:
            value = value * at + coefficient
        return value + self.constant

    @inlined
    def largest_product(self) -> float:
        return math.pow(LARGEST, 1 / (len(self.coefficients) - 1))

    @compiled
    def evaluate(self, distances2: F32, norms2: F32, norm2: float, out: F32) -> None:
        """k(x, point) for each point, given the points' squared norms and x's."""
        sharpness, constant, coefficients = self.sharpness, self.constant, self.coefficients
        starts = range(0, len(distances2), LANES)
        if self.shape == Shape.ABEL:
            for i in starts:
                r = simd.sqrt(simd.load(distances2, i))
                simd.store(out, i, elementary.exp(r * -sharpness) + constant)
        elif self.shape == Shape.GAUSSIAN:
            for i in starts:
                exponent = simd.load(distances2, i) * -(sharpness * sharpness)
                simd.store(out, i, elementary.exp(exponent) + constant)
        elif self.shape == Shape.MATERN:
            for i in starts:
                r = simd.sqrt(simd.load(distances2, i)) * sharpness
                r = simd.minimum(r, -elementary.SMALLEST_EXPONENT)
                simd.store(out, i, _horner(coefficients, r) * elementary.exp(r * -1.0) + constant)
        elif self.shape == Shape.PERIODIC:
            for i in starts:
                shifted = simd.sqrt(simd.load(distances2, i)) - 0.5
                centred = shifted - simd.nearest_integer(shifted)
                simd.store(out, i, _horner(coefficients, centred * centred) + constant)
        else:
            limit = self.largest_product()
            for i in starts:
                product = (simd.load(norms2, i) + norm2 - simd.load(distances2, i)) * 0.5
                product = simd.maximum(simd.minimum(product, limit), -limit)
                simd.store(out, i, _horner(coefficients, product) + constant)


@inlined
def _horner(coefficients: F64, at: Pack) -> Pack:
    value = at * coefficients[0] + coefficients[1]
    for i in range(2, len(coefficients)):
        value = value * at + coefficients[i]
    return value
