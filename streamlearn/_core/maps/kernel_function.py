"""Kernels as functions of the squared distance, in bandwidths."""

import math
from enum import IntEnum

from ..._jit import elementary, simd
from ..._jit.arrays import F32, F64
from ..._jit.compiler import compiled, inlined
from ..._jit.simd import LANES, Pack
from ..rows.example import LARGEST
from ..state import Sizes, State, names_of, require, setting


class Shape(IntEnum):
    ABEL = 0
    GAUSSIAN = 1
    MATERN = 2
    PERIODIC = 3
    POLYNOMIAL = 4


class KernelFunction(State, saved_as="kernel_function"):
    """With r the distance times `sharpness`, and p the polynomial with these `coefficients`:

        ABEL        exp(−r)
        GAUSSIAN    exp(−r²)
        MATERN      p(r) exp(−r)
        PERIODIC    p((frac(r) − ½)²)
        POLYNOMIAL  p(x·x′)

    `constant` is added to each: it is the intercept's share of the kernel.
    """

    shape: int = setting(one_of=names_of(Shape))
    sharpness: float = setting(1.0)
    coefficients: F64 = setting(shape=("terms",))  # the highest power first
    constant: float = setting()

    def check(self, sizes: Sizes) -> None:
        has_polynomial = self.shape not in (Shape.ABEL, Shape.GAUSSIAN)
        require(len(self.coefficients) > has_polynomial, "it lacks coefficients")

    @inlined
    def is_periodic(self) -> bool:
        return self.shape == Shape.PERIODIC

    @inlined
    def is_radial(self) -> bool:
        """Whether it needs nothing but the plain distance."""
        return self.shape != Shape.PERIODIC and self.shape != Shape.POLYNOMIAL

    @inlined
    def is_smooth(self) -> bool:
        """In the squared distance, whose rounding near 0 a root would magnify."""
        return self.shape == Shape.GAUSSIAN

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
                simd.store(out, i, elementary.decay(r, sharpness) + constant)
        elif self.shape == Shape.GAUSSIAN:
            for i in starts:
                r2 = simd.load(distances2, i)
                simd.store(out, i, elementary.decay(r2, sharpness * sharpness) + constant)
        elif self.shape == Shape.MATERN:
            for i in starts:
                r = simd.sqrt(simd.load(distances2, i)) * sharpness
                r = simd.minimum(r, elementary.MOST_DECAY)
                simd.store(out, i, _horner(coefficients, r) * elementary.decay(r, 1.0) + constant)
        elif self.shape == Shape.PERIODIC:
            for i in starts:
                shifted = simd.sqrt(simd.load(distances2, i)) - 0.5
                centred = shifted - simd.nearest_integer(shifted)
                simd.store(out, i, _horner(coefficients, centred * centred) + constant)
        elif self.shape == Shape.POLYNOMIAL:
            self.of_products(distances2, norms2, norm2, out)
        else:
            out[:] = math.nan  # a shape without a formula must not pass for another

    @inlined
    def of_products(self, distances2: F32, norms2: F32, norm2: float, out: F32) -> None:
        limit, constant, coefficients = self.largest_product(), self.constant, self.coefficients
        for i in range(0, len(distances2), LANES):
            product = (simd.load(norms2, i) + norm2 - simd.load(distances2, i)) * 0.5
            product = simd.maximum(simd.minimum(product, limit), -limit)
            simd.store(out, i, _horner(coefficients, product) + constant)


@inlined
def _horner(coefficients: F64, at: Pack) -> Pack:
    value = at * coefficients[0] + coefficients[1]
    for i in range(2, len(coefficients)):
        value = value * at + coefficients[i]
    return value
