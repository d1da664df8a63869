"""Solves small kernel systems in place, by Gaussian elimination, from their upper triangles."""

import numpy as np

from ..._jit import simd
from ..._jit.arrays import F32, F64, F64x2
from ..._jit.compiler import compiled, inlined
from ..._jit.simd import LANES
from ..defaults import N_NEIGHBOURS

JITTER = 1e-3  # added to the diagonal: points may coincide, and their kernel values are float32
SYSTEMS_SIZE = N_NEIGHBOURS * (N_NEIGHBOURS + 1) * LANES  # for `solve_by_lane`


@inlined
def solve(system: F64x2) -> None:
    """The columns past the square matrix get the solutions."""
    n, width = system.shape
    for i in range(n):
        system[i, i] = 1 / max(system[i, i] + JITTER, JITTER)
        for below in range(i + 1, n):
            _subtract(system[below], system[i, below] * system[i, i], system[i], below, width)
    for i in range(n - 1, -1, -1):
        for j in range(i + 1, n):
            _subtract(system[i], system[i, j], system[j], n, width)
        for k in range(n, width):
            system[i, k] *= system[i, i]


@compiled
def _subtract(row: F64, factor: float, other: F64, first: int, end: int) -> None:
    for j in range(np.uint64(first), np.uint64(end)):
        row[j] -= factor * other[j]


@inlined
def at(i: int, j: int) -> int:
    """Where `solve_by_lane` has the pack for row i and column j."""
    return (i * (N_NEIGHBOURS + 1) + j) * LANES


@inlined
def solve_by_lane(systems: F32) -> None:
    """`LANES` systems of `N_NEIGHBOURS` at once, each with one more column for its vector."""
    n = N_NEIGHBOURS
    for i in range(n):
        for place in range(at(i, i), at(i, i + 1)):  # the diagonal holds reciprocals
            systems[place] = 1 / max(systems[place] + JITTER, JITTER)
        for below in range(i + 1, n):
            factor = simd.load(systems, at(i, below)) * simd.load(systems, at(i, i))
            for j in range(below, n + 1):
                rest = simd.load(systems, at(below, j)) - factor * simd.load(systems, at(i, j))
                simd.store(systems, at(below, j), rest)
    for i in range(n - 1, -1, -1):
        rest = simd.load(systems, at(i, n))
        for j in range(i + 1, n):
            rest = rest - simd.load(systems, at(i, j)) * simd.load(systems, at(j, n))
        simd.store(systems, at(i, n), rest * simd.load(systems, at(i, i)))
