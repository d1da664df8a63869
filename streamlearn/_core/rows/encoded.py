"""Many encoded rows, as the core reads them."""

import math

from ..._jit import simd
from ..._jit.arrays import F64, I64, U16, U32, F64x2
from ..._jit.compiler import compiled, inlined
from ..._jit.simd import WIDE_LANES
from ..._jit.struct import Struct
from .example import Vector


class EncodedRows(Struct):
    """A table whose columns every row shares, beside entries that differ from row to row.

    NaN is a missing value. `labels`, `targets`, `weights` and `results` are empty if unused.
    """

    table: F64x2
    columns: U32  # the table's coordinates
    is_plain: bool  # no entries, no NaN, and the columns are the first features, in order
    starts: I64
    coordinates: U32
    values: F64

    labels: U16
    targets: F64x2
    weights: F64
    results: F64x2  # served scores, or predictions in the user's units
    first_result: int  # the row that `results` starts at

    learns: bool
    position: int  # the next row to learn or predict

    @compiled
    def sum_of_squares(self) -> float:
        """Of the table, as fast as memory gives it: in two halves, which are fetched at once."""
        table, first = self.table, simd.zeros_like(self.table)
        half, second = table.size // (2 * WIDE_LANES) * WIDE_LANES, first
        for i in range(0, half, WIDE_LANES):
            a, b = simd.load(table, i), simd.load(table, half + i)
            first, second = first + a * a, second + b * b
        total = simd.total(first + second)
        for i in range(2 * half, table.size):
            total += table[i // table.shape[1], i % table.shape[1]] ** 2
        return total

    @inlined
    def prefetch(self, i: int) -> None:
        """Start fetching a row of the table, which may lie past its end."""
        width = self.table.shape[1]
        for j in range(0, width, WIDE_LANES):
            simd.prefetch(self.table, i * width + j)

    @compiled
    def read(self, i: int, row: Vector) -> None:
        cells, columns = self.table[i], self.columns
        end = 0
        for j in range(len(cells)):
            if not math.isnan(cells[j]):
                end = row.put(end, columns[j], cells[j])
        if len(self.starts):
            for entry in range(self.starts[i], self.starts[i + 1]):
                if not math.isnan(self.values[entry]):
                    end = row.put(end, self.coordinates[entry], self.values[entry])
        row.size = end


NO_ROWS = EncodedRows()
