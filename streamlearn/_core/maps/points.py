"""Stored points, laid out for measuring a row's distance to all of them."""

import sys
from typing import NamedTuple, Self

import numpy as np

from ..._jit import simd
from ..._jit.arrays import F32, F64, I64, U32, F32x2, F32x3, F64x2, aligned_zeros, resized
from ..._jit.compiler import apart, compiled, inlined
from ..._jit.simd import LANES
from ..._jit.struct import interpretable
from ..rows.example import BLOCK, Example, Vector
from ..state import Merge, Sizes, State, require, saved, scratch, setting
from . import winograd
from .metric import Metric

DENSE_SHARE = 1 / 16  # a coordinate that this share of the points have gets a dense column
FARTHEST = 1e15  # bandwidths; its square fits in float32
LARGEST_FLOAT = sys.float_info.max
FIRST_CAPACITY = 8
QUAD = 4  # rows that are measured together in registers, and summed in one call
GROUP = 2 * QUAD  # rows whose `queries` are interleaved
SPARE_ENTRIES = 1.25  # times the room that more points like the present ones would take
REACH = 64  # float32 places a point this many lengths away to within 1e-5 of a length


class Distances(NamedTuple):
    """From one row to the stored points, in bandwidths."""

    size: int  # the number of points
    squared: F32  # padded to whole packs
    norms2: F32  # the points' own
    norm2: float  # the row's


class SparseRows(NamedTuple):
    """Row i has the entries from `starts[i]` to `starts[i + 1]`, as in SciPy's CSR format."""

    values: F64
    coordinates: U32
    starts: I64


class Points(State, saved_as="points"):
    """The points are kept exactly, as sparse rows. The scratch fields index them.

    Common coordinates are copied to float32 tiles of `LANES` points, centred on `origin`. The other
    coordinates, the tail, are found through one linked list each. Both round in proportion to a
    row's distance from the origin, so a far row's neighbours are measured again, exactly.

    A learned `metric` applies to the tiles alone. It is for scaled rows, none of which is far.
    """

    unit: float = saved(merge=Merge.REFIT)  # distances are measured in this
    n_coordinates: int = setting(1)
    size: int = saved(most="capacity", merge=Merge.REFIT)
    starts: I64 = saved(shape=("bounds",), merge=Merge.REFIT)
    coordinates: U32 = saved(shape=("entries",), merge=Merge.REFIT)
    values: F64 = saved(shape=("entries",), merge=Merge.REFIT)
    columns: U32 = saved(shape=("dense",), merge=Merge.REFIT)  # the common coordinates
    origin: F64 = saved(shape=("dense",), merge=Merge.REFIT)
    metric: Metric = saved()

    column_of: U32 = scratch()  # counted from 1; 0 is the tail
    tiles: F32x3 = scratch()
    norms2: F32 = scratch()
    n_in_triples: int = scratch()  # the first columns, which `Queries` multiplies by `winograd`
    first_terms: F32 = scratch()  # of a distance by products: `norms2`, less the `own_terms`
    largest_norm2: float = scratch()
    has_tail: bool = scratch()
    tail_norms2: F64 = scratch()
    tail_products: F64 = scratch()
    latest: U32 = scratch()  # for each coordinate, its latest entry, counted from 1
    earlier: U32 = scratch()  # for each entry, the one before it
    owner: U32 = scratch()
    queries: F32x2 = scratch()  # for each `GROUP` of a block's slots, their values interleaved
    exact_query: F64 = scratch()  # by coordinate; all zeros between calls
    distances2: F32x2 = scratch()  # for each slot. Slot 0 comes first, so the others may borrow its
    n_measured: I64 = scratch()  # for each slot, the tiles that looking ahead has covered

    def __init__(self, unit: float, capacity: int = FIRST_CAPACITY, n_entries: int = 0) -> None:
        self.coordinates, self.values = np.zeros(n_entries, np.uint32), np.zeros(n_entries)
        super().__init__(unit=unit, starts=np.zeros(capacity + 1), metric=Metric())

    @classmethod
    def unindexed(cls, unit: float, n_coordinates: int, rows: SparseRows, metric: Metric) -> Self:
        """These points. They can be read and copied, and after `reserve` measured against."""
        points = cls.__new__(cls)
        points.unit, points.n_coordinates, points.size = unit, n_coordinates, len(rows.starts) - 1
        points.values, points.coordinates, points.starts = rows
        points.metric = metric
        return points

    @property
    def capacity(self) -> int:
        return len(self.starts) - 1

    @property
    def rows(self) -> SparseRows:
        end = self.starts[self.size]
        return SparseRows(self.values[:end], self.coordinates[:end], self.starts[: self.size + 1])

    @property
    def widest(self) -> int:
        """The most entries that a point has."""
        return int(np.diff(self.rows.starts).max(initial=0))

    @property
    def widest_possible(self) -> int:
        """No point has more entries than this, now or before the next `reserve`."""
        return min(self.n_coordinates, len(self.values))

    def check(self, sizes: Sizes) -> None:
        require(self.n_coordinates == sizes["coordinates"], "they are for other features")
        _, coordinates, starts = self.rows
        is_ordered = starts[0] == 0 and np.all(starts[:-1] <= starts[1:])
        require(is_ordered and starts[-1] <= len(self.values), "their entries are out of order")
        for used in coordinates, self.columns:
            require(np.all(used < self.n_coordinates), "a coordinate is out of range")
        require(np.all(self.columns[:-1] < self.columns[1:]), "their columns are out of order")
        require(np.isin(self.metric.coordinates, self.columns).all(), "their metric lacks a column")

    def rebuild(self) -> None:
        room, width = simd.padded(self.capacity, 2 * LANES), len(self.columns) + self.metric.n_added
        self.column_of, self.latest = np.zeros((2, self.n_coordinates), np.uint32)
        self.column_of[self.columns] = np.arange(1, len(self.columns) + 1)
        self.tiles = aligned_zeros((room // LANES, width, LANES), np.float32)
        self.norms2, self.first_terms = aligned_zeros((2, room), np.float32)
        self.n_in_triples = winograd.columns_in_triples(width)
        self.largest_norm2, self.has_tail = 0.0, False
        self.tail_norms2, self.tail_products = np.zeros((2, room))
        self.earlier, self.owner = np.zeros((2, len(self.values)), np.uint32)
        self.queries = np.zeros((BLOCK // GROUP, GROUP * width), np.float32)
        self.exact_query = np.zeros(self.n_coordinates)
        self.distances2 = aligned_zeros((BLOCK, room), np.float32)
        self.n_measured = np.zeros(BLOCK, np.int64)
        if self.size:
            self.index_from(0)

    def resize(self, n_coordinates: int) -> None:
        self.n_coordinates = n_coordinates
        self.column_of = resized(self.column_of, n_coordinates)
        self.latest = resized(self.latest, n_coordinates)
        self.exact_query = np.zeros(n_coordinates)

    def reserve(self, capacity: int, width: int) -> None:
        """Hold `capacity` points, the next of `width` entries. It chooses the columns afresh."""
        n_entries = self.starts[self.size]
        per_point = (n_entries + width) / (self.size + 1)
        room = n_entries + width + int(SPARE_ENTRIES * per_point * (capacity - self.size))
        self.starts = resized(self.starts, capacity + 1)
        self.coordinates = resized(self.coordinates[:n_entries], room)
        self.values = resized(self.values[:n_entries], room)
        self.choose_columns()
        self.rebuild()

    def reserve_as_empty(self, capacity: int, n_entries: int) -> None:
        """Hold no points, but have room for some like these, and for at least `n_entries`."""
        room = max(n_entries, int(SPARE_ENTRIES * self.starts[self.size] * capacity / self.size))
        self.coordinates, self.values = np.zeros(room, np.uint32), np.zeros(room)
        self.size, self.starts = 0, np.zeros(capacity + 1, np.int64)
        self.rebuild()

    def choose_columns(self) -> None:
        """For the present points. `rebuild` must follow."""
        listed = self.metric.coordinates
        counts = np.bincount(self.rows.coordinates, minlength=listed.max(initial=0) + 1)
        is_column = counts >= max(1, DENSE_SHARE * self.size)
        is_column[listed] = True
        self.columns = np.flatnonzero(is_column).astype(np.uint32)
        self.origin = self._sample_medians() if self.size else np.zeros(len(listed))

    def _sample_medians(self) -> F64:
        """Of the dense columns, over some of the points."""
        sample = self.as_matrix(np.arange(0, self.size, 1 + self.size // 32), self.columns)
        sample.sort(axis=0)  # np.median takes longer to start than this takes in all
        return (sample[(len(sample) - 1) // 2] + sample[len(sample) // 2]) / 2

    def as_matrix(self, chosen: I64, columns: U32) -> F64x2:
        """The chosen points' values at these coordinates."""
        values, coordinates, starts = self._gather(chosen)
        n_places = max(coordinates.max(initial=0), columns.max(initial=0)) + 1
        places = np.full(n_places, len(columns))  # a spare column takes the others
        places[columns] = np.arange(len(columns))
        matrix = np.zeros((len(chosen), len(columns) + 1))
        matrix[np.repeat(np.arange(len(chosen)), np.diff(starts)), places[coordinates]] = values
        return matrix[:, :-1]

    def commonest(self, n: int) -> U32:
        """Up to `n` of the coordinates that are common enough for a dense column, in order."""
        counts = np.bincount(self.rows.coordinates)
        ranked = np.argsort(-counts, kind="stable")[:n]
        return np.sort(ranked[counts[ranked] >= DENSE_SHARE * self.size]).astype(np.uint32)

    def typical(self) -> F64:
        """A row in the midst of the points, by coordinate."""
        twin, row = self.span(0, self.size), np.zeros(self.n_coordinates)
        twin.choose_columns()
        row[twin.columns] = twin.origin
        return row

    def span(self, first: int, end: int) -> Self:
        """These points, `unindexed`. They share their entries with this one's."""
        starts = self.starts[first : end + 1]
        entries = slice(starts[0], starts[-1])
        rows = SparseRows(self.values[entries], self.coordinates[entries], starts - starts[0])
        return self.unindexed(self.unit, self.n_coordinates, rows, self.metric)

    def _gather(self, chosen: I64) -> SparseRows:
        firsts = self.starts[chosen]
        lengths = self.starts[chosen + 1] - firsts
        starts = np.concatenate([[0], np.cumsum(lengths)])
        entries = np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], lengths)
        return SparseRows(self.values[entries], self.coordinates[entries], starts)

    @interpretable
    def has_room(self, width: int) -> bool:
        has_place = self.size + 1 < len(self.starts)
        return has_place and self.starts[self.size] + width <= len(self.values)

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
        origin, column_of, per_unit = self.origin, self.column_of, self.per_unit()
        for point in range(first, self.size):
            coordinates, values = self.entries_of(point)
            cells = self.tiles[point // LANES, :, point % LANES]
            for column in range(len(origin)):
                cells[column] = _limited(-origin[column] * per_unit)
            norm2 = 0.0
            for i in range(len(values)):
                norm2 += _limited(values[i] * per_unit) ** 2
                place = np.int64(column_of[coordinates[i]]) - 1
                if place >= 0:
                    cells[place] = _limited((values[i] - origin[place]) * per_unit)
                else:
                    self.index_in_tail(point, self.starts[point] + i)
            if len(self.metric.coordinates):
                self.metric.embed(cells, column_of)
            self.norms2[point], self.largest_norm2 = norm2, max(self.largest_norm2, norm2)
            self.first_terms[point] = norm2 - winograd.own_terms(cells, self.n_in_triples)

    @inlined
    def entries_of(self, point: int) -> tuple[U32, F64]:
        start, end = self.starts[point], self.starts[point + 1]
        return self.coordinates[start:end], self.values[start:end]

    @inlined
    def index_in_tail(self, point: int, entry: int) -> None:
        coordinate, self.has_tail = self.coordinates[entry], True
        self.tail_norms2[point] += self.in_units(self.values[entry]) ** 2
        self.owner[entry], self.earlier[entry] = point, self.latest[coordinate]
        self.latest[coordinate] = entry + 1

    @inlined
    def in_units(self, length: float) -> float:
        return _limited(length * self.per_unit())

    @inlined
    def per_unit(self) -> float:
        """Points and rows are multiplied by this same number, so equal ones stay equal."""
        return apart(min(1 / self.unit, LARGEST_FLOAT))

    @inlined
    def norm2_of(self, x: Vector) -> float:
        norm2 = 0.0
        for i in range(1, x.n_familiar()):
            norm2 += self.in_units(x.values[i]) ** 2
        return norm2

    @inlined
    def query_at(self, slot: int) -> F32:
        """Its values are every `GROUP`-th of these. The next slots' lie between them."""
        return self.queries[slot // GROUP, slot % GROUP :]

    @compiled
    def load_query(self, x: Vector, slot: int) -> None:
        query = self.query_at(slot)[::GROUP]
        origin, per_unit = self.origin, self.per_unit()
        for column in range(len(origin)):
            query[column] = _limited(-origin[column] * per_unit)
        for i in range(1, x.n_familiar()):
            place = np.int64(self.column_of[x.coordinates[i]]) - 1
            if place >= 0:
                query[place] = _limited((x.values[i] - origin[place]) * per_unit)
        if len(self.metric.coordinates):
            self.metric.embed(query, self.column_of)

    @compiled
    def load_queries(self, block: list[Example]) -> None:
        for slot in range(len(block)):
            self.load_query(block[slot].x, slot)

    @compiled
    def look_ahead(self, block: list[Example]) -> None:
        """Measure the dense columns for a block of rows, reading each tile only once."""
        self.n_measured[:] = 0  # a member that fell asleep did not use all of the last block
        if len(block) >= QUAD:
            self.load_queries(block)
            self.measure_tiles(len(block), 0, self.size // LANES)
            self.n_measured[: len(block)] = self.size // LANES

    @compiled
    def measure_tiles(self, n_rows: int, first: int, end: int) -> None:
        for tile in range(first, end):
            for slot in range(0, n_rows, QUAD):
                out = self.distances2[slot:]
                _measure_four_rows(self.tiles[tile], self.query_at(slot), out, tile * LANES)

    @inlined
    def distances_to(self, example: Example, is_periodic: bool) -> Distances:
        """If `is_periodic`, there is one feature, and a distance may be off by whole units."""
        squared = self.distances2[example.slot, : self.measure(example.x, example.slot)]
        norm2 = self.norm2_of(example.x)
        if is_periodic and max(norm2, self.largest_norm2) > REACH**2:
            self.measure_on_circle(example.x, squared)
        return Distances(self.size, squared, self.norms2, norm2)

    @compiled
    def measure(self, x: Vector, slot: int) -> int:
        """Fill the slot's `distances2`, and return their number, padded to whole packs."""
        distances2, query = self.distances2[slot], self.query_at(slot)
        if self.n_measured[slot] == 0:
            self.load_query(x, slot)
        for pair in range(self.n_measured[slot] // 2, -(-self.size // (2 * LANES))):
            _measure_two_tiles(self.tiles, query, distances2, 2 * pair)
        self.n_measured[slot] = 0
        from_origin2 = self.add_tail(x, distances2)
        for column in range(len(self.columns)):
            from_origin2 += np.float64(simd.item(query, GROUP * column)) ** 2
        if from_origin2 > REACH**2 and not len(self.metric.coordinates):
            self.measure_exactly(x, distances2, from_origin2 / REACH**2)
        return simd.padded(self.size, LANES)

    @compiled
    def add_tail(self, x: Vector, distances2: F32) -> float:
        """Returns the squared norm of x's own tail."""
        products, norms2 = self.tail_products, self.tail_norms2
        norm2 = 0.0
        for i in range(1, x.n_familiar()):
            if self.column_of[x.coordinates[i]] == 0:
                value = self.in_units(x.values[i])
                norm2 += value * value
                link = np.int64(self.latest[x.coordinates[i]])
                while link:
                    products[self.owner[link - 1]] += value * self.in_units(self.values[link - 1])
                    link = np.int64(self.earlier[link - 1])
        if norm2 > 0 or self.has_tail:
            for point in range(self.size):
                distances2[point] += max(norm2 + norms2[point] - 2 * products[point], 0.0)
                products[point] = 0.0
        return norm2

    @compiled
    def measure_exactly(self, x: Vector, distances2: F32, within2: float) -> None:
        """Correct the squared distances that are under `within2`, by differences in float64."""
        query, coordinates, values = self.exact_query, x.coordinates, x.values
        entries = range(1, x.n_familiar())
        for i in entries:
            query[coordinates[i]] = values[i]
        for point in range(self.size):
            if distances2[point] < within2:
                total = 0.0
                for entry in range(self.starts[point], self.starts[point + 1]):
                    coordinate = self.coordinates[entry]
                    total += self.in_units(self.values[entry] - query[coordinate]) ** 2
                    query[coordinate] = 0.0
                for i in entries:  # what is left of the query is what the point lacks
                    total += self.in_units(query[coordinates[i]]) ** 2
                    query[coordinates[i]] = values[i]
                distances2[point] = total
        for i in entries:
            query[coordinates[i]] = 0.0

    @compiled
    def measure_on_circle(self, x: Vector, distances2: F32) -> None:
        """Leave out the whole turns, beside which float32 has no room for the fraction."""
        turns = x.values[1] / self.unit if x.n_familiar() > 1 else 0.0
        for point in range(self.size):
            start = self.starts[point]
            own = self.values[start] / self.unit if start < self.starts[point + 1] else 0.0
            distances2[point] = ((turns - np.rint(turns)) - (own - np.rint(own))) ** 2

    @compiled
    def copy_point(self, point: int, x: Vector) -> None:
        x.size, x.norm2 = 1, 0.0  # the intercept is left as it is, and not counted
        for entry in range(self.starts[point], self.starts[point + 1]):
            x.append(self.coordinates[entry], self.values[entry])
            x.norm2 += self.values[entry] ** 2


@inlined
def _limited(length: float) -> float:
    return max(-FARTHEST, min(FARTHEST, length))


@inlined
def _measure_four_rows(cells: F32x2, queries: F32, out: F32x2, start: int) -> None:
    a = b = c = d = simd.zeros_like(cells)
    for column in range(len(cells)):
        points = simd.load(cells, column * LANES)
        simd.prefetch(cells, cells.size + column * LANES)  # the next tile, while we compute
        a = _plus_square(a, points - simd.item(queries, GROUP * column))
        b = _plus_square(b, points - simd.item(queries, GROUP * column + 1))
        c = _plus_square(c, points - simd.item(queries, GROUP * column + 2))
        d = _plus_square(d, points - simd.item(queries, GROUP * column + 3))
    simd.store(out[0], start, a)
    simd.store(out[1], start, b)
    simd.store(out[2], start, c)
    simd.store(out[3], start, d)


@inlined
def _measure_two_tiles(tiles: F32x3, query: F32, out: F32, tile: int) -> None:
    a = b = simd.zeros_like(query)
    for column in range(tiles.shape[1]):
        value = simd.item(query, GROUP * column)
        a = _plus_square(a, simd.load(tiles[tile], column * LANES) - value)
        b = _plus_square(b, simd.load(tiles[tile + 1], column * LANES) - value)
    simd.store(out, tile * LANES, a)
    simd.store(out, (tile + 1) * LANES, b)


@inlined
def _plus_square(total: simd.Pack, difference: simd.Pack) -> simd.Pack:
    return total + difference * difference
