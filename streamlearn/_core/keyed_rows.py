"""Rows whose features go by their digests, and so need no vocabulary.

A row's features are in the order of their keys, so nothing depends on the form that it came in.
"""

import math
from collections.abc import Mapping

import numpy as np

from .._jit.arrays import F64, I64, U64, F64x2
from .._jit.compiler import compiled
from .._jit.struct import Struct


class KeyedRow(Struct):
    """One row. Features past its capacity are left out."""

    size: int
    keys: U64
    values: F64

    def __init__(self, capacity: int) -> None:
        super().__init__(keys=np.zeros(capacity, np.uint64), values=np.zeros(capacity))

    def load(self, values: Mapping[int, float]) -> None:
        keys = sorted(values)[: len(self.keys)]
        self.size = size = len(keys)
        self.keys[:size], self.values[:size] = keys, [values[key] for key in keys]


class KeyedRows(Struct):
    """A table in which NaN is missing, beside entries that differ from row to row."""

    table: F64x2
    columns: I64  # the table's, in the order of their keys
    column_keys: U64
    starts: I64  # of each row's entries, and then their end
    keys: U64
    values: F64

    @compiled
    def read(self, i: int, row: KeyedRow) -> None:
        """Merge the row's columns and its entries."""
        size = column = 0
        entry, end, width = self.starts[i], self.starts[i + 1], len(self.columns)
        while size < len(row.keys) and (column < width or entry < end):
            if entry == end or (column < width and self.column_keys[column] < self.keys[entry]):
                key, value = self.column_keys[column], self.table[i, self.columns[column]]
                column += 1
            else:
                key, value = self.keys[entry], self.values[entry]
                entry += 1
            if not math.isnan(value):
                row.keys[size], row.values[size] = key, value
                size += 1
        row.size = size
