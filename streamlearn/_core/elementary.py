"""Elementary functions on packs. LLVM would call the scalar library once for each lane."""

import math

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
