"""Weights whose even coordinates come first in each pack, to meet strided vectors.

A scaled row has only even coordinates, so half of each plain pack is work on zeros. Here its values
go against half packs. The sums are taken in the same order, so they round the same.
"""

from ..._jit import simd
from ..._jit.arrays import F64
from ..._jit.compiler import compiled, inlined
from ..._jit.simd import WIDE_LANES, Pack
from ..rows.example import Vector

HALF = WIDE_LANES // 2


@compiled
def rearrange(weights: F64, size: int, deinterleaves: bool) -> None:
    """Deinterleave the packs that hold the first `size` weights, or else put them back."""
    for i in range(0, size, WIDE_LANES):
        pack = simd.load(weights, i)
        simd.store(weights, i, simd.deinterleave(pack) if deinterleaves else simd.interleave(pack))


@inlined
def products(a: F64, b: F64, x: Vector) -> tuple[float, float]:
    """a·x and b·x. Odd and even packs are summed apart, as they are for plain weights."""
    a_even = a_odd = b_even = b_odd = simd.of_four(0.0, 0.0, 0.0, 0.0)
    for i in range(0, x.size, 2 * HALF):
        a_even, b_even = _plus_terms(a_even, a, x, i), _plus_terms(b_even, b, x, i)
        if i + HALF < x.size:
            a_odd, b_odd = _plus_terms(a_odd, a, x, i + HALF), _plus_terms(b_odd, b, x, i + HALF)
    return simd.total(a_even + a_odd), simd.total(b_even + b_odd)


@inlined
def add(x: Vector, a: F64, to_a: float, b: F64, to_b: float, c: F64, to_c: float) -> None:
    """Add to each of a, b and c its own multiple of x."""
    for i in range(0, x.size, HALF):
        values = simd.load_half(x.values, i)
        simd.store(a, 2 * i, simd.load_half(a, 2 * i) + to_a * values)
        simd.store(b, 2 * i, simd.load_half(b, 2 * i) + to_b * values)
        simd.store(c, 2 * i, simd.load_half(c, 2 * i) + to_c * values)


@inlined
def _plus_terms(sums: Pack, weights: F64, x: Vector, entry: int) -> Pack:
    return sums + simd.load_half(weights, 2 * entry) * simd.load_half(x.values, entry)
