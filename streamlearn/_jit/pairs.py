"""Two packs of float32 side by side, for products of matrices.

Those reach the processor's peak with four rows against a pair: eight sums that do not wait for each
other. Without AVX-512 there are registers for only half of them, so there a loop advances by one
pack, and a pair's second is a copy that the optimiser drops. The results are the same.
"""

from . import simd
from .arrays import F32
from .compiler import has_avx512, inlined
from .simd import LANES, Pack

PAIR = 2 * LANES
STEP = PAIR if has_avx512() else LANES  # of a loop over pairs

Pair = tuple[Pack, Pack]


@inlined
def load(array: F32, start: int, gap: int) -> Pair:
    """The packs at `start`, and `gap` items further on."""
    first = simd.load(array, start)
    return first, simd.load(array, start + gap) if STEP == PAIR else first


@inlined
def store(array: F32, start: int, pair: Pair) -> None:
    simd.store(array, start, pair[0])
    if STEP == PAIR:
        simd.store(array, start + LANES, pair[1])


@inlined
def plus_product(sums: Pair, pair: Pair, factor: float) -> Pair:
    return sums[0] + pair[0] * factor, sums[1] + pair[1] * factor
