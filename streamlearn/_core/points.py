"""Stored points, laid out for measuring a row's distance to all of them."""

from typing import Any

import numpy as np

from . import simd
from .compiler import compiled, inlined
from .example import BLOCK, Vector
from .simd import LANES
from .struct import F32, F64, I64, U32, F32x2, F32x3, Struct, aligned_zeros, resized

DENSE_SHARE = 1 / 16  # a coordinate that this share of the points have gets a dense column
FARTHEST = 1e15  # bandwidths; its square fits in float32
FIRST_CAPACITY = 8


class Points(Struct):
    """The points are kept exactly, as sparse rows. The scratch fields index them.

    Common coordinates are copied to float32 tiles of `LANES` points. They are centred first, and
    distances come from direct differences, so near points and large offsets lose no precision.
    The other coordinates, the tail, are found through one linked list each.
    """

    unit: float  # distances are measured in this
    n_coordinates: int
    size: int
    starts: I64
    coordinates: U32
    values: F64
    columns: U32
    origin: F64

    _column_of: U32  # counted from 1; 0 is the tail
    _tiles: F32x3
    _norms2: F32
    _has_tail: bool
    _tail_norms2: F64
    _tail_products: F64
    _latest: U32  # for each coordinate, its latest entry, counted from 1
    _earlier: U32  # for each entry, the one before it
    _owner: U32
    _queries: F32x2  # for each four lanes, their values interleaved
    _distances2: F32x2
    _n_measured: I64  # for each lane, the tiles that looking ahead has covered

    def __init__(self, unit: float) -> None:
        super().__init__(unit=unit, n_coordinates=1, starts=np.zeros(FIRST_CAPACITY + 1))

    @property
    def capacity(self) -> int:
        return len(self.starts) - 1

    def rebuild(self) -> None:
        room, width = simd.padded(self.capacity, 2 * LANES), len(self.columns)
        self._column_of, self._latest = np.zeros((2, self.n_coordinates), np.uint32)
        self._column_of[self.columns] = np.arange(1, width + 1)
        self._tiles = aligned_zeros((room // LANES, width, LANES), np.float32)
        self._norms2 = np.zeros(room, np.float32)
        self._has_tail = False
        self._tail_norms2, self._tail_products = np.zeros((2, room))
        self._earlier, self._owner = np.zeros((2, len(self.values)), np.uint32)
        self._queries = np.zeros((BLOCK // 4, 4 * width), np.float32)
        self._distances2 = aligned_zeros((BLOCK, room), np.float32)
        self._n_measured = np.zeros(BLOCK, np.int64)
        if self.size:
            self.index_from(0)

    def resize(self, n_coordinates: int) -> None:
        self.n_coordinates = n_coordinates
        self._column_of = resized(self._column_of, n_coordinates)
        self._latest = resized(self._latest, n_coordinates)

    def make_room(self, x: Vector, capacity: int) -> None:
        """Hold `capacity` points and x's entries, and choose the dense columns afresh."""
        n_entries = self.starts[self.size]
        per_point = (n_entries + x.size) / (self.size + 1)
        room = n_entries + x.size + int(1.25 * per_point * (capacity - self.size))
        self.starts = resized(self.starts, capacity + 1)
        self.coordinates = resized(self.coordinates[:n_entries], room)
        self.values = resized(self.values[:n_entries], room)
        self._choose_columns()
        self.rebuild()

    def _choose_columns(self) -> None:
        coordinates = self.coordinates[: self.starts[self.size]]
        counts = np.bincount(coordinates)
        self.columns = np.flatnonzero(counts >= max(1, DENSE_SHARE * self.size)).astype(np.uint32)
        sample = self.subset(np.arange(0, self.size, 1 + self.size // 32))
        self.origin = np.median(sample.to_dense(self.columns), axis=0) if self.size else np.zeros(0)

    def subset(self, chosen: I64) -> "Points":
        """The chosen points, not yet indexed."""
        lengths = np.diff(self.starts[: self.size + 1])[chosen]
        starts = np.concatenate([[0], np.cumsum(lengths)])
        entries = np.arange(starts[-1]) + np.repeat(self.starts[chosen] - starts[:-1], lengths)
        points = Points.__new__(Points)
        points.unit, points.n_coordinates, points.size = self.unit, self.n_coordinates, len(chosen)
        points.starts = starts
        points.coordinates, points.values = self.coordinates[entries], self.values[entries]
        return points

    def to_dense(self, columns: U32) -> Any:
        """The points as a matrix over these sorted coordinates."""
        n_entries = self.starts[self.size]
        rows = np.repeat(np.arange(self.size), np.diff(self.starts[: self.size + 1]))
        wanted = np.isin(self.coordinates[:n_entries], columns)
        places = np.searchsorted(columns, self.coordinates[:n_entries][wanted])
        matrix = np.zeros((self.size, len(columns)))
        matrix[rows[wanted], places] = self.values[:n_entries][wanted]
        return matrix

    @inlined
    def has_room(self, x: Vector) -> bool:
        return self.size + 1 < len(self.starts) and self.starts[self.size] + x.size <= len(
            self.values
        )

    @compiled
    def append(self, x: Vector) -> None:
        end = self.starts[self.size]
        for i in range(1, x.n_familiar()):
            if x.values[i] != 0:
                self.coordinates[end] = x.coordinates[i]
                self.values[end] = x.values[i]
                end += 1
        self.size += 1
        self.starts[self.size] = end
        self.index_from(self.size - 1)

    @compiled
    def index_from(self, first: int) -> None:
        for point in range(first, self.size):
            start, end = self.starts[point], self.starts[point + 1]
            cells = self._tiles[point // LANES, :, point % LANES]
            for column in range(len(cells)):
                cells[column] = self.in_units(-self.origin[column])
            norm2 = 0.0
            for entry in range(start, end):
                coordinate, value = self.coordinates[entry], self.values[entry]
                norm2 += self.in_units(value) ** 2
                place = self._column_of[coordinate] - 1
                if place >= 0:
                    cells[place] = self.in_units(value - self.origin[place])
                else:
                    self._has_tail = True
                    self._tail_norms2[point] += self.in_units(value) ** 2
                    self._owner[entry] = point
                    self._earlier[entry] = self._latest[coordinate]
                    self._latest[coordinate] = entry + 1
            self._norms2[point] = norm2

    @inlined
    def in_units(self, length: float) -> float:
        return max(-FARTHEST, min(FARTHEST, length / self.unit))

    @inlined
    def norm2_of(self, x: Vector) -> float:
        norm2 = 0.0
        for i in range(1, x.n_familiar()):
            norm2 += self.in_units(x.values[i]) ** 2
        return norm2

    @compiled
    def load_query(self, x: Vector, lane: int) -> None:
        query = self._queries[lane // 4, lane % 4 :: 4]
        for column in range(len(query)):
            query[column] = self.in_units(-self.origin[column])
        for i in range(1, x.n_familiar()):
            place = self._column_of[x.coordinates[i]] - 1
            if place >= 0:
                query[place] = self.in_units(x.values[i] - self.origin[place])

    @compiled
    def look_ahead(self, block: Any) -> None:
        """Measure the dense columns for a block of rows, reading each tile only once."""
        if len(block) >= 4:
            self.measure_tiles(len(block), 0, self.load_queries(block))

    @compiled
    def load_queries(self, block: Any) -> int:
        """Returns the number of full tiles, which the caller must now measure."""
        for lane in range(len(block)):
            self.load_query(block[lane].x, lane)
            self._n_measured[lane] = self.size // LANES
        return self.size // LANES

    @compiled
    def measure_tiles(self, n_rows: int, first: int, end: int) -> None:
        for tile in range(first, end):
            for group in range((n_rows + 3) // 4):
                out = self._distances2[4 * group :]
                _measure_four_rows(self._tiles[tile], self._queries[group], out, tile * LANES)

    @compiled
    def measure(self, x: Vector, lane: int) -> int:
        """Fill the lane's `_distances2`, and return their number, padded to whole packs."""
        distances2, query = self._distances2[lane], self._queries[lane // 4, lane % 4 :]
        if self._n_measured[lane] == 0:
            self.load_query(x, lane)
        for pair in range(self._n_measured[lane] // 2, -(-self.size // (2 * LANES))):
            _measure_two_tiles(self._tiles, query, distances2, 2 * pair)
        self._n_measured[lane] = 0
        self.add_tail(x, distances2)
        return -(-self.size // LANES) * LANES

    @compiled
    def add_tail(self, x: Vector, distances2: F32) -> None:
        products, norms2 = self._tail_products, self._tail_norms2
        norm2 = 0.0
        for i in range(1, x.n_familiar()):
            if self._column_of[x.coordinates[i]] == 0:
                value = self.in_units(x.values[i])
                norm2 += value * value
                link = np.int64(self._latest[x.coordinates[i]])
                while link:
                    products[self._owner[link - 1]] += value * self.in_units(self.values[link - 1])
                    link = np.int64(self._earlier[link - 1])
        if norm2 > 0 or self._has_tail:
            for point in range(self.size):
                distances2[point] += max(norm2 + norms2[point] - 2 * products[point], 0.0)
                products[point] = 0.0

    @compiled
    def copy_point(self, point: int, x: Vector) -> None:
        x.size = 1  # after the intercept
        for entry in range(self.starts[point], self.starts[point + 1]):
            x.append(self.coordinates[entry], self.values[entry])


@inlined
def _measure_four_rows(cells: F32x2, queries: F32, out: F32x2, start: int) -> None:
    a = b = c = d = simd.zeros_like(cells)
    for column in range(len(cells)):
        points = simd.load(cells, column * LANES)
        simd.prefetch(cells, cells.size + column * LANES)  # the next tile, while we compute
        a = _plus_square(a, points - simd.item(queries, 4 * column))
        b = _plus_square(b, points - simd.item(queries, 4 * column + 1))
        c = _plus_square(c, points - simd.item(queries, 4 * column + 2))
        d = _plus_square(d, points - simd.item(queries, 4 * column + 3))
    simd.store(out[0], start, a)
    simd.store(out[1], start, b)
    simd.store(out[2], start, c)
    simd.store(out[3], start, d)


@inlined
def _measure_two_tiles(tiles: F32x3, query: F32, out: F32, tile: int) -> None:
    a = b = simd.zeros_like(query)
    for column in range(tiles.shape[1]):
        value = simd.item(query, 4 * column)
        a = _plus_square(a, simd.load(tiles[tile], column * LANES) - value)
        b = _plus_square(b, simd.load(tiles[tile + 1], column * LANES) - value)
    simd.store(out, tile * LANES, a)
    simd.store(out, (tile + 1) * LANES, b)


@inlined
def _plus_square(total: simd.Pack, difference: simd.Pack) -> simd.Pack:
    return total + difference * difference
