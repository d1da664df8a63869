"""Measures rows against spans of the stored points, at the speed of a matrix product."""

import numpy as np

from ..._jit import pairs, simd
from ..._jit.arrays import F32, F32x3, Flags
from ..._jit.compiler import compiled, inlined
from ..._jit.pairs import PAIR, Pair
from ..._jit.simd import LANES, Pack
from ..._jit.struct import Struct
from ..rows.example import BLOCK, Vector
from . import winograd
from .points import GROUP, QUAD, REACH, Distances, Points

GROUPS = BLOCK // GROUP
NEAR = 5  # bandwidths from 0, within which products give a squared distance to about 5e-6

Quad = tuple[Pack, Pack, Pack, Pack]


class Queries(Struct):
    """The rows of a block, for `Points` without tails.

    A row is measured by differences, as `Points.measure` does, or for a near row by products:

        ‖p − x‖² = ‖p‖² + (‖x − o‖² − ‖o‖²) + ⟨p − o, −2x⟩,

    where o is the tiles' origin. That takes half of the operations, but leaves a small distance
    with an absolute error, which only a kernel that is smooth in the squared distance can bear.
    Its distances are the same to the bit whether it is measured alone or in a group.
    """

    by_products: Flags  # for each slot. If so, its part of `Points.queries` holds −2x
    offsets: F32  # and this is its ‖x − o‖² − ‖o‖², less its `winograd.own_terms`

    def __init__(self) -> None:
        self.by_products, self.offsets = np.zeros(BLOCK, bool), np.zeros(BLOCK, np.float32)

    @compiled
    def load(self, points: Points, x: Vector, slot: int, is_smooth: bool) -> bool:
        """Take in a row. False if the tiles are not enough for it: it has a tail, or may be far."""
        points.load_query(x, slot)
        query, has_tail = points.query_at(slot), False
        for i in range(1, x.n_familiar()):
            has_tail |= (points.column_of[x.coordinates[i]] == 0) & (x.values[i] != 0)
        from_origin2 = origin2 = 0.0
        for column in range(len(points.origin)):
            from_origin2 += np.float64(simd.item(query, GROUP * column)) ** 2
            origin2 += points.in_units(points.origin[column]) ** 2
        is_near = from_origin2 + origin2 < NEAR**2 and not len(points.metric.coordinates)
        self.by_products[slot] = is_smooth and is_near and not has_tail
        if self.by_products[slot]:
            for column in range(len(points.origin)):
                value = simd.item(query, GROUP * column) + points.in_units(points.origin[column])
                query[GROUP * column] = -2 * value
            excess = winograd.own_terms(query[::GROUP], points.n_in_triples)
            self.offsets[slot] = from_origin2 - origin2 - excess
        return not has_tail and from_origin2 < 0.99 * REACH**2

    @inlined
    def distances_by_products(self, points: Points, slot: int, start: int) -> Distances:
        """In place of `Points.distances_to`, from this point on, and without the row's norm.

        All rows borrow the first slot's memory, which then stays in the cache.
        """
        squared, end = points.distances2[0], simd.padded(points.size, PAIR)
        self.multiply_row(points, slot, start, squared[start:end])
        points.n_measured[slot] = 0
        return Distances(
            points.size, squared[: simd.padded(points.size, LANES)], points.norms2, 0.0
        )

    @compiled
    def measure_group(self, points: Points, first: int, n_rows: int, start: int, out: F32) -> None:
        """The squared distances to whole pairs of tiles from this point on, row after row.

        `out` has room for the group that begins at the slot `first`, which has this many rows.
        """
        n_points, all_by_products = len(out) // GROUP, True
        tiles, first_terms = points.tiles[start // LANES :], points.first_terms[start:]
        for slot in range(first, first + n_rows):
            all_by_products &= self.by_products[slot]
        if all_by_products and points.n_in_triples:
            _multiply_in_triples(points, start, points.query_at(first), self.offsets[first:], out)
            return
        for slot in range(first, first + n_rows, QUAD):
            queries, offsets = points.query_at(slot), self.offsets[slot:]
            own = out[(slot - first) * n_points :][: QUAD * n_points]
            ahead = n_points * tiles.shape[1] * (BLOCK + slot) // BLOCK
            if all_by_products:
                _measure_quad(tiles, queries, first_terms, offsets, own, ahead, True)
            else:
                _measure_quad(tiles, queries, first_terms, offsets, own, ahead, False)
        for row in range(n_rows):
            if self.by_products[first + row] and not all_by_products:
                self.multiply_row(points, first + row, start, out[row * n_points :][:n_points])

    @compiled
    def multiply_row(self, points: Points, slot: int, start: int, out: F32) -> None:
        tiles, query = points.tiles[start // LANES :], points.query_at(slot)
        for j in range(0, len(out), PAIR):
            left = simd.load(points.first_terms, start + j) + self.offsets[slot]
            right = simd.load(points.first_terms, start + j + LANES) + self.offsets[slot]
            for column in range(0, points.n_in_triples, 3):
                cells = winograd.load_triple(tiles[j // LANES], column)
                left = winograd.plus_triple(left, cells, query, GROUP * column, GROUP)
                cells = winograd.load_triple(tiles[j // LANES + 1], column)
                right = winograd.plus_triple(right, cells, query, GROUP * column, GROUP)
            for column in range(points.n_in_triples, tiles.shape[1]):
                value = simd.item(query, GROUP * column)
                left = left + simd.load(tiles[j // LANES], column * LANES) * value
                right = right + simd.load(tiles[j // LANES + 1], column * LANES) * value
            simd.store(out, j, left)
            simd.store(out, j + LANES, right)


@inlined
def _measure_quad(
    tiles: F32x3,
    queries: F32,
    first_terms: F32,
    offsets: F32,
    out: F32,
    ahead: int,
    by_products: bool,
) -> None:
    """Four rows against a pair of tiles at a time, whose sums stay in registers.

    Meanwhile it fetches their share of the next span's cells, which begins at `ahead`.
    """
    n_points, width = len(out) // QUAD, tiles.shape[1]
    for j in range(0, n_points, pairs.STEP):
        a = _starting_sums(first_terms, j, offsets[0], by_products)
        b = _starting_sums(first_terms, j, offsets[1], by_products)
        c = _starting_sums(first_terms, j, offsets[2], by_products)
        d = _starting_sums(first_terms, j, offsets[3], by_products)
        for column in range(width):
            cells = pairs.load(tiles, j * width + column * LANES, width * LANES)
            simd.prefetch(tiles, ahead)
            ahead += QUAD * pairs.STEP // BLOCK
            a = _plus_terms(a, cells, simd.item(queries, GROUP * column), by_products)
            b = _plus_terms(b, cells, simd.item(queries, GROUP * column + 1), by_products)
            c = _plus_terms(c, cells, simd.item(queries, GROUP * column + 2), by_products)
            d = _plus_terms(d, cells, simd.item(queries, GROUP * column + 3), by_products)
        pairs.store(out, j, a)
        pairs.store(out, j + n_points, b)
        pairs.store(out, j + 2 * n_points, c)
        pairs.store(out, j + 3 * n_points, d)


@inlined
def _multiply_in_triples(points: Points, start: int, queries: F32, offsets: F32, out: F32) -> None:
    """Two quads against one tile at a time, so that adding and multiplying outlast the loads."""
    tiles, first_terms = points.tiles[start // LANES :], points.first_terms[start:]
    n_points, n_in_triples, width = len(out) // GROUP, points.n_in_triples, tiles.shape[1]
    for j in range(0, n_points, LANES):
        tile, terms = tiles[np.uint64(j) // LANES], simd.load(first_terms, j)
        upper, lower = _offset_quad(terms, offsets, 0), _offset_quad(terms, offsets, QUAD)
        for column in range(0, n_in_triples, 3):
            cells = winograd.load_triple(tile, column)
            upper = _plus_triples(upper, cells, queries, GROUP * column)
            lower = _plus_triples(lower, cells, queries, GROUP * column + QUAD)
        for column in range(n_in_triples, width):
            last = simd.load(tile, column * LANES)
            upper = _plus_products(upper, last, queries, GROUP * column)
            lower = _plus_products(lower, last, queries, GROUP * column + QUAD)
        _store_quad(out, j, n_points, upper)
        _store_quad(out, j + QUAD * n_points, n_points, lower)


@inlined
def _offset_quad(terms: Pack, offsets: F32, first: int) -> Quad:
    a, b, c, d = offsets[first], offsets[first + 1], offsets[first + 2], offsets[first + 3]
    return terms + a, terms + b, terms + c, terms + d


@inlined
def _plus_triples(sums: Quad, cells: winograd.Triple, queries: F32, first: int) -> Quad:
    return (
        winograd.plus_triple(sums[0], cells, queries, first, GROUP),
        winograd.plus_triple(sums[1], cells, queries, first + 1, GROUP),
        winograd.plus_triple(sums[2], cells, queries, first + 2, GROUP),
        winograd.plus_triple(sums[3], cells, queries, first + 3, GROUP),
    )


@inlined
def _plus_products(sums: Quad, cells: Pack, queries: F32, first: int) -> Quad:
    return (
        sums[0] + cells * simd.item(queries, first),
        sums[1] + cells * simd.item(queries, first + 1),
        sums[2] + cells * simd.item(queries, first + 2),
        sums[3] + cells * simd.item(queries, first + 3),
    )


@inlined
def _store_quad(out: F32, start: int, gap: int, packs: Quad) -> None:
    simd.store(out, start, packs[0])
    simd.store(out, start + gap, packs[1])
    simd.store(out, start + 2 * gap, packs[2])
    simd.store(out, start + 3 * gap, packs[3])


@inlined
def _starting_sums(first_terms: F32, point: int, offset: float, by_products: bool) -> Pair:
    if by_products:
        left, right = pairs.load(first_terms, point, LANES)
        return left + offset, right + offset
    return simd.zeros_like(first_terms), simd.zeros_like(first_terms)


@inlined
def _plus_terms(sums: Pair, cells: Pair, query: float, by_products: bool) -> Pair:
    if by_products:
        return pairs.plus_product(sums, cells, query)
    left, right = cells[0] - query, cells[1] - query
    return sums[0] + left * left, sums[1] + right * right
