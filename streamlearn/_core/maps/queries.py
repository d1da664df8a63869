"""Measures rows against spans of the stored points, at the speed of a matrix product."""

import numpy as np

from ..._jit import pairs, simd
from ..._jit.arrays import F32, F32x3, Flags
from ..._jit.compiler import compiled, inlined
from ..._jit.pairs import PAIR, Pair
from ..._jit.simd import LANES
from ..._jit.struct import Struct
from ..rows.example import BLOCK, Vector
from .points import REACH, Distances, Points

GROUP = 4  # rows, as `Points.queries` interleaves them
GROUPS = BLOCK // GROUP
NEAR = 5  # bandwidths from 0, within which products give a squared distance to about 5e-6


class Queries(Struct):
    """The rows of a block, for `Points` without tails.

    A row is measured by differences, as `Points.measure` does, or for a near row by products:

        ‖p − x‖² = ‖p‖² + (‖x − o‖² − ‖o‖²) + ⟨p − o, −2x⟩,

    where o is the tiles' origin. That takes half of the operations, but leaves a small distance
    with an absolute error, which only a kernel that is smooth in the squared distance can bear.
    Its distances are the same to the bit whether it is measured alone or in a group.
    """

    by_products: Flags  # for each slot. If so, its part of `Points.queries` holds −2x
    offsets: F32  # and this is its ‖x − o‖² − ‖o‖²

    def __init__(self) -> None:
        self.by_products, self.offsets = np.zeros(BLOCK, bool), np.zeros(BLOCK, np.float32)

    @compiled
    def load(self, points: Points, x: Vector, slot: int, is_smooth: bool) -> bool:
        """Take in a row. False if the tiles are not enough for it: it has a tail, or may be far."""
        points.load_query(x, slot)
        query, has_tail = points.queries[slot // GROUP, slot % GROUP :], False
        for i in range(1, x.n_familiar()):
            has_tail |= (points.column_of[x.coordinates[i]] == 0) & (x.values[i] != 0)
        from_origin2 = origin2 = 0.0
        for column in range(len(points.origin)):
            from_origin2 += np.float64(simd.item(query, GROUP * column)) ** 2
            origin2 += points.in_units(points.origin[column]) ** 2
        is_near = from_origin2 + origin2 < NEAR**2 and not len(points.metric.coordinates)
        self.by_products[slot] = is_smooth and is_near and not has_tail
        if self.by_products[slot]:
            self.offsets[slot] = from_origin2 - origin2
            for column in range(len(points.origin)):
                value = simd.item(query, GROUP * column) + points.in_units(points.origin[column])
                query[GROUP * column] = -2 * value
        return not has_tail and from_origin2 < 0.99 * REACH**2

    @inlined
    def distances_by_products(self, points: Points, slot: int, start: int) -> Distances:
        """In place of `Points.distances_to`, from this point on, and without the row's norm."""
        squared, end = points.distances2[slot], -(-points.size // PAIR) * PAIR
        self.multiply_row(points, slot, start, squared[start:end])
        points.n_measured[slot] = 0
        return Distances(
            points.size, squared[: -(-points.size // LANES) * LANES], points.norms2, 0.0
        )

    @compiled
    def measure_group(self, points: Points, group: int, start: int, out: F32) -> None:
        """The squared distances to whole pairs of tiles from this point on, row after row."""
        first, n_points, all_by_products = GROUP * group, len(out) // GROUP, True
        tiles, queries = points.tiles[start // LANES :], points.queries[group]
        for slot in range(first, first + GROUP):
            all_by_products &= self.by_products[slot]
        ahead = n_points * tiles.shape[1] * (GROUPS + group) // GROUPS
        if all_by_products:
            _measure_group(
                tiles, queries, points.norms2[start:], self.offsets[first:], out, ahead, True
            )
            return
        _measure_group(
            tiles, queries, points.norms2[start:], self.offsets[first:], out, ahead, False
        )
        for row in range(GROUP):
            if self.by_products[first + row]:
                self.multiply_row(points, first + row, start, out[row * n_points :][:n_points])

    @compiled
    def multiply_row(self, points: Points, slot: int, start: int, out: F32) -> None:
        tiles, query = points.tiles[start // LANES :], points.queries[slot // GROUP, slot % GROUP :]
        for j in range(0, len(out), PAIR):
            left = simd.load(points.norms2, start + j) + self.offsets[slot]
            right = simd.load(points.norms2, start + j + LANES) + self.offsets[slot]
            for column in range(tiles.shape[1]):
                value = simd.item(query, GROUP * column)
                left = left + simd.load(tiles[j // LANES], column * LANES) * value
                right = right + simd.load(tiles[j // LANES + 1], column * LANES) * value
            simd.store(out, j, left)
            simd.store(out, j + LANES, right)


@inlined
def _measure_group(
    tiles: F32x3, queries: F32, norms2: F32, offsets: F32, out: F32, ahead: int, by_products: bool
) -> None:
    """Four rows against a pair of tiles at a time, whose sums stay in registers.

    Meanwhile it fetches this group's share of the next span's cells, which begins at `ahead`.
    """
    n_points, width = len(out) // GROUP, tiles.shape[1]
    for j in range(0, n_points, pairs.STEP):
        a = _first_terms(norms2, j, offsets[0], by_products)
        b = _first_terms(norms2, j, offsets[1], by_products)
        c = _first_terms(norms2, j, offsets[2], by_products)
        d = _first_terms(norms2, j, offsets[3], by_products)
        for column in range(width):
            cells = pairs.load(tiles, j * width + column * LANES, width * LANES)
            simd.prefetch(tiles, ahead)
            ahead += pairs.STEP // GROUPS
            a = _plus_terms(a, cells, simd.item(queries, GROUP * column), by_products)
            b = _plus_terms(b, cells, simd.item(queries, GROUP * column + 1), by_products)
            c = _plus_terms(c, cells, simd.item(queries, GROUP * column + 2), by_products)
            d = _plus_terms(d, cells, simd.item(queries, GROUP * column + 3), by_products)
        pairs.store(out, j, a)
        pairs.store(out, j + n_points, b)
        pairs.store(out, j + 2 * n_points, c)
        pairs.store(out, j + 3 * n_points, d)


@inlined
def _first_terms(norms2: F32, point: int, offset: float, by_products: bool) -> Pair:
    if by_products:
        left, right = pairs.load(norms2, point, LANES)
        return left + offset, right + offset
    return simd.zeros_like(norms2), simd.zeros_like(norms2)


@inlined
def _plus_terms(sums: Pair, cells: Pair, query: float, by_products: bool) -> Pair:
    if by_products:
        return pairs.plus_product(sums, cells, query)
    left, right = cells[0] - query, cells[1] - query
    return sums[0] + left * left, sums[1] + right * right
