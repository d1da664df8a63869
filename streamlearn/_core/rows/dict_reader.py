"""The fast way into the core for ordinary dict rows.

It reads known names, plain numbers and known categories, and declines everything else, errors
included. `Vocabulary.encode` is the plain path: it defines what a row means, and takes over.
"""

import math
from typing import Any

import numpy as np

from ..._jit import cpython
from ..._jit.arrays import I64, U32
from ..._jit.compiler import compiled, inlined
from ..._jit.struct import Struct
from .example import Vector

LOADED = object()  # stands for a row that Python has read itself
_NUMBER_TYPES = dict.fromkeys(
    [bool, np.float64, np.float32, np.int64, np.int32, np.uint8, np.bool_]
)


class DictReader(Struct):
    """Its integers are the addresses of Python objects, which `read_with` keeps alive."""

    is_open: bool
    skips_unknown: bool  # when predicting, as is right if unknown features have no effect
    largest: float
    numbers: int  # {name: coordinate}
    categories: int  # {name: {value: coordinate}}
    codes: int  # {name: None}, for the names whose numbers are categories
    labels: int  # {label: index}
    unknown: int  # a list, for the names that bring new features
    plain_row: int  # if not 0, the one dict whose unknown cells have no other meaning
    reads_only_plain: bool  # as any other dict lacks its crosses
    has_changed: bool  # whether the row last read differs from the one before

    # Rows mostly repeat the keys of the one before, which spares looking them up.
    recent_keys: I64
    recent_coordinates: U32
    recent_list: int  # owns those keys, so that their addresses are not reused

    dict_type: int = id(dict)
    float_type: int = id(float)
    int_type: int = id(int)
    str_type: int = id(str)
    none: int = id(None)
    loaded: int = id(LOADED)
    number_types: int = id(_NUMBER_TYPES)

    def read_with(
        self,
        width: int,
        numbers: dict[Any, int],
        categories: dict[Any, dict[Any, int]],
        codes: dict[Any, None],
        labels: dict[Any, int],
        unknown: list[str],
        plain_row: dict[Any, Any] | None,
    ) -> None:
        """Open it for rows of under `width` keys, if this Python's objects can be read."""
        recent = [None] * width
        vars(self)["kept alive"] = recent, numbers, categories, codes, labels, unknown, plain_row
        self.numbers, self.categories, self.codes = id(numbers), id(categories), id(codes)
        self.recent_list, self.labels, self.unknown = id(recent), id(labels), id(unknown)
        self.plain_row = 0 if plain_row is None else id(plain_row)
        self.recent_keys = np.zeros(width, np.int64)
        self.recent_coordinates = np.zeros(width, np.uint32)
        self.is_open = cpython.IS_READABLE

    @inlined
    def number(self, item: int) -> float:
        """The value of a plain number, or infinity for anything else."""
        kind = cpython.type_of(item)
        if kind == self.float_type:
            return cpython.float_value(item)
        if kind == self.int_type:
            return cpython.int_to_float(item)
        if cpython.dict_get(self.number_types, kind):
            return cpython.to_float(item)
        return math.inf

    @inlined
    def label(self, item: int) -> int:
        index = cpython.dict_get(self.labels, item)
        return cpython.int_value(index) if index else -1

    @compiled
    def read(self, mapping: int, row: Vector, lists_unknown: bool) -> int:
        """Fill `row`, and return the number of unknown features left out, or −1 to decline."""
        is_plain = self.plain_row == 0 or self.plain_row == mapping
        if cpython.type_of(mapping) != self.dict_type or (self.reads_only_plain and not is_plain):
            return -1
        position = end = n_unknown = 0
        has_changed = False
        for i in range(len(self.recent_keys)):
            position, key, item = cpython.dict_next(mapping, position)
            if not key:
                self.has_changed = has_changed or end != row.size
                row.size = end
                return n_unknown
            coordinate, value = self.cell(i, key, item)
            if math.isnan(value):
                continue
            if abs(value) > self.largest:
                break
            if coordinate:
                has_changed |= (row.coordinates[end] != coordinate) | (row.values[end] != value)
                end = row.put(end, coordinate, value)
            elif is_plain and self.is_plainly_new(key, item):
                n_unknown += 1
                if lists_unknown:
                    cpython.list_append(self.unknown, key)
            else:
                break
        return -1

    @inlined
    def is_plainly_new(self, key: int, item: int) -> bool:
        """Whether an unknown cell is a new number, or one more category, under a `str` name."""
        if cpython.type_of(key) != self.str_type:
            return False
        has_categories = cpython.dict_get(self.categories, key) != 0
        if cpython.type_of(item) != self.str_type:
            return not has_categories or cpython.dict_get(self.codes, key) != 0
        return has_categories and cpython.dict_get(self.numbers, key) == 0

    @inlined
    def cell(self, i: int, key: int, item: int) -> tuple[int, float]:
        """The coordinate, 0 if unknown, and the value: NaN if missing, infinite if not ordinary."""
        if cpython.type_of(item) != self.str_type:
            value = math.nan if item == self.none else self.number(item)
            coordinate = self.coordinate(i, key)
            if coordinate or not abs(value) <= self.largest:
                return coordinate, value
        return self.category(key, item), 1.0  # a number with an unknown name may be a code

    @inlined
    def coordinate(self, i: int, key: int) -> int:
        if self.recent_keys[i] != key:
            found = cpython.dict_get(self.numbers, key)
            if not found:
                return 0
            cpython.list_set(self.recent_list, i, key)
            self.recent_keys[i] = key
            self.recent_coordinates[i] = cpython.int_value(found)
        return self.recent_coordinates[i]

    @inlined
    def category(self, key: int, item: int) -> int:
        known = cpython.dict_get(self.categories, key)
        found = cpython.dict_get(known, item) if known else 0
        return cpython.int_value(found) if found else 0
