"""Elementary functions as inline polynomials.

A call into the C library handles one lane at a time, and spills every vector register.
"""

import math

import numpy as np

from . import simd
from .compiler import inlined
from .simd import Pack

SMALLEST_EXPONENT = -50.0  # keeps products with coefficients clear of slow subnormal numbers


@inlined
def exp(x: Pack) -> Pack:
    """e**x for float32 x ≤ 0, with an absolute error under 3e-7."""
    binary = simd.maximum(x, SMALLEST_EXPONENT) * (1 / math.log(2))
    whole = simd.nearest_integer(binary)
    f = binary - whole
    # A minimax fit of 2**f on [-1/2, 1/2] that is exact at 0, so that k(x, x) is exactly 1.
    tail = 5.5507337e-2 + f * (9.6715126e-3 + f * 1.3264727e-3)
    return (1.0 + f * (0.69314698 + f * (0.24022242 + f * tail))) * simd.power_of_two(whole)


@inlined
def cos_sin(turns: Pack) -> tuple[Pack, Pack]:
    """The cosine and sine of 2π·turns for float64, with an absolute error under 2e-7."""
    half = (turns - simd.nearest_integer(turns)) * math.pi
    h = half * half
    # Taylor series of the half angle, which lies within ±π/2.
    sin_tail = -1 / 5040 + h * (1 / 362880 + h * (-1 / 39916800 + h * (1 / 6227020800)))
    cos_tail = -1 / 720 + h * (1 / 40320 + h * (-1 / 3628800 + h * (1 / 479001600)))
    sin = half * (1.0 + h * (-1 / 6 + h * (1 / 120 + h * sin_tail)))
    cos = 1.0 + h * (-1 / 2 + h * (1 / 24 + h * cos_tail))
    return 1.0 - 2.0 * sin * sin, 2.0 * sin * cos


@inlined
def exp_of_negative(x: float) -> float:
    """e**x for float64 x ≤ 0, with a relative error under 1e-12 down to e**-700."""
    x = x if x > -700.0 else -700.0
    whole = np.rint(x * (1 / math.log(2)))
    r = x - whole * math.log(2)
    r2 = r * r
    # The Taylor series, in pairs of terms that do not wait for each other.
    low = (1 + r) + r2 * (1 / 2 + r * (1 / 6))
    middle = (1 / 24 + r * (1 / 120)) + r2 * (1 / 720 + r * (1 / 5040))
    high = (1 / 40320 + r * (1 / 362880)) + r2 * (1 / 3628800)
    power = np.int64((np.int64(whole) + 1023) << 52).view(np.float64)
    return (low + r2 * r2 * (middle + r2 * r2 * high)) * power


@inlined
def log1p_of_fraction(x: float) -> float:
    """log(1 + x) for 0 ≤ x ≤ 1, with a relative error under 1e-12."""
    s = x / (2 + x)
    u = s * s
    # A Chebyshev fit of 2 artanh(s) / s.
    high = 0.2221539541941926 + u * (
        0.183100947584947 + u * (0.140704940644568 + u * 0.20068681974044)
    )
    low = 1.9999999999998734 + u * (
        0.6666666668123215 + u * (0.399999972596397 + u * 0.285716242478252)
    )
    return s * (low + (u * u) * (u * u) * high)
