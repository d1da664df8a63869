"""Two packs of float32 side by side.

A product of matrices reaches the processor's peak with four rows against a pair: eight sums that do
not wait for each other, for six loads.
"""

from . import simd
from .arrays import F32
from .compiler import inlined
from .simd import LANES, Pack

PAIR = 2 * LANES

Pair = tuple[Pack, Pack]


@inlined
def load(array: F32, start: int) -> Pair:
    return simd.load(array, start), simd.load(array, start + LANES)


@inlined
def store(array: F32, start: int, pair: Pair) -> None:
    simd.store(array, start, pair[0])
    simd.store(array, start + LANES, pair[1])


@inlined
def plus_product(sums: Pair, pair: Pair, factor: float) -> Pair:
    return sums[0] + pair[0] * factor, sums[1] + pair[1] * factor
