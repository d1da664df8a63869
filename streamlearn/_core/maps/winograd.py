"""Inner products with a third fewer multiplications, after Winograd (1968):

    p₀q₀ + p₁q₁ = (p₀ + q₁)(p₁ + q₀) − p₀p₁ − q₀q₁.

The last two terms are found once for each vector. With a third column multiplied as usual, a triple
takes two additions and two multiply-adds in place of three multiply-adds. That is a gain only on a
processor whose adders would otherwise stand idle.
"""

import numpy as np

from ..._jit import compiler, simd
from ..._jit.arrays import F32
from ..._jit.compiler import inlined
from ..._jit.simd import LANES, Pack

GAINS_ON = ("znver4",)  # as LLVM names them; znver5 gains nothing, and no other has been measured

Triple = tuple[Pack, Pack, Pack]


def columns_in_triples(width: int) -> int:
    """How many of the first columns to take three at a time."""
    return width // 3 * 3 if compiler.processor() in GAINS_ON else 0


@inlined
def own_terms(vector: F32, n_columns: int) -> float:
    """What `plus_triple` adds too much on account of one vector, over this many columns."""
    total = 0.0
    for first in range(0, n_columns, 3):
        total += np.float64(vector[first]) * vector[first + 1]
    return total


@inlined
def load_triple(tile: F32, column: int) -> Triple:
    start = column * LANES
    return (
        simd.load(tile, start),
        simd.load(tile, start + LANES),
        simd.load(tile, start + 2 * LANES),
    )


@inlined
def plus_triple(total: Pack, p: Triple, query: F32, first: int, stride: int) -> Pack:
    """With the products of three columns of points and of a query, and both their `own_terms`."""
    q0, q1 = simd.item(query, first), simd.item(query, first + stride)
    return (total + (p[0] + q1) * (p[1] + q0)) + p[2] * simd.item(query, first + 2 * stride)
