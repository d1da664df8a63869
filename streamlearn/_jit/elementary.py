"""Elementary functions as inline polynomials.

A call into the C library handles one lane at a time, and spills every vector register.
"""

import math

from . import simd
from .compiler import apart, inlined
from .simd import Pack

MOST_DECAY = 50.0  # keeps products with coefficients clear of slow subnormal numbers
SMALL = 1e-3


@inlined
def decay(x: Pack, rate: float) -> Pack:
    """e**(−rate·x) for float32 x ≥ 0, with an absolute error under 3e-7."""
    binary = simd.maximum(x * (-rate / math.log(2)), -MOST_DECAY / math.log(2))
    whole, power = simd.nearest_power_of_two(binary)
    f = binary - whole
    # A minimax fit of 2**f on [-1/2, 1/2] that is exact at 0, so that k(x, x) is exactly 1.
    tail = 5.5507337e-2 + f * (9.6715126e-3 + f * 1.3264727e-3)
    return (1.0 + f * (0.69314698 + f * (0.24022242 + f * tail))) * power


@inlined
def cos_sin(turns: Pack) -> tuple[Pack, Pack]:
    """The cosine and sine of 2π·turns, with an absolute error under 2e-8, or in float32 1e-6."""
    t = turns - simd.nearest_integer(turns)
    u = t * t
    # Chebyshev fits on [-1/2, 1/2].
    cos = -85.450113428 + u * (60.167429792 + u * (-25.966884613 + u * 6.527705963))
    sin = -76.703005558 + u * (42.025851491 + u * (-14.899578442 + u * 3.237780093))
    cos = 0.999999989 + u * (-19.739204467 + u * (64.939115928 + u * cos))
    return cos, t * (6.283185302 + u * (-41.341700393 + u * (81.605130811 + u * sin)))


@inlined
def wide_decay(x: Pack) -> Pack:
    """e**−x for float64 x ≥ 0, with a relative error under 1e-12 down to e**−700."""
    x = simd.minimum(x, 700.0)
    whole, power = simd.nearest_power_of_two(x * (-1 / math.log(2)))
    r = whole * -math.log(2) - x
    r2 = r * r
    r4 = r2 * r2
    # The Taylor series, in pairs of terms that do not wait for each other.
    low = (1.0 + r) + r2 * (1 / 2 + r * (1 / 6))
    middle = (1 / 24 + r * (1 / 120)) + r2 * (1 / 720 + r * (1 / 5040))
    high = (1 / 40320 + r * (1 / 362880)) + r2 * (1 / 3628800)
    return ((low + r4 * middle) + (r4 * r4) * high) * power


@inlined
def log1p_of_fraction(x: Pack) -> Pack:
    """log(1 + x) for float64 0 ≤ x ≤ 1, with a relative error under 1e-12."""
    s = x / (2.0 + x)
    u = s * s
    # A Chebyshev fit of 2 artanh(s) / s.
    high = 0.2221539541941926 + u * (
        0.183100947584947 + u * (0.140704940644568 + u * 0.20068681974044)
    )
    low = 1.9999999999998734 + u * (
        0.6666666668123215 + u * (0.399999972596397 + u * 0.285716242478252)
    )
    return s * (low + (u * u) * (u * u) * high)


@inlined
def sqrt1p(x: float) -> float:
    """√(1 + x), with a relative error under 1e-13. A series spares the divider for small x."""
    return 1.0 + x * (1 / 2 + x * (-1 / 8 + x * (1 / 16))) if abs(x) < SMALL else math.sqrt(1 + x)


@inlined
def scaled_sqrt1p_of_small(a: float, b: float, x: Pack) -> Pack:
    """a·√(1 + b·x) for |b·x| < `SMALL`, by the series of `sqrt1p`.

    a and b go into its coefficients, which a loop over x works out only once.
    """
    linear = apart(a * b / 2)
    quadratic = apart(linear * b / -4)
    return a + x * (linear + x * (quadratic + x * apart(quadratic * b / -2)))


@inlined
def rsqrt1p_of_small(x: float) -> float:
    """1 / √(1 + x) for |x| < `SMALL`, with a relative error under 3e-13."""
    return apart(1 - x / 2) + (x * x) * apart(3 / 8 - x * (5 / 16))
