"""The fast way into the core for ordinary dict rows.

It reads plain numbers, times and known categories, takes new numbers into the vocabulary, and
declines everything else, errors included. `Vocabulary.encode` and `add` are the plain path: they
define what a row means, and take over.
"""

import datetime
import math
from typing import Any

import numpy as np

from ..._jit import cpython, simd
from ..._jit.arrays import I64, U32
from ..._jit.compiler import IS_COMPILED, compiled, inlined
from ..._jit.struct import Struct
from .example import Vector
from .name_cache import NO_NAMES, NameCache
from .time_parts import MICROSECONDS_A_DAY, N_PARTS, TimeParts, days_since_1970

LOADED = object()  # stands for a row that Python has read itself
DECLINED = -1

_NUMBER_TYPES = dict.fromkeys(
    [bool, np.float64, np.float32, np.int64, np.int32, np.uint8, np.bool_]
)
_KEY_TYPES = _NUMBER_TYPES | dict.fromkeys([int, float, np.str_])
_TIME = TimeParts()  # compiled readers share it, as they hold the GIL throughout


class DictReader(Struct):
    """Compiled code sees Python's objects as their addresses.

    A compiled call that holds the GIL throughout is atomic, so the only thread that uses a model
    needs no lock for it. Such a call looks up no key whose hash could run Python code.
    """

    is_open: bool
    skips_unknown: bool  # when predicting, as is right if unknown features have no effect
    largest: float
    labels: Any  # {label: index}
    plain_row: Any  # if given, the one dict whose unknown cells have no other meaning
    reads_only_plain: bool  # as any other dict lacks its crosses

    # The vocabulary.
    features: Any  # a list, in which a name stands for a number
    numbers: Any  # {name: coordinate}
    categories: Any  # {name: {value: coordinate}}
    others: Any  # {feature: coordinate}
    times: Any  # {name: [a coordinate or 0, for each of its `TimeParts`]}
    time_types: Any  # {class: microseconds to add to its fields}
    codes: Any  # {name: None}, for the names whose numbers are categories
    cache: NameCache  # of `numbers`
    stride: int
    has_trend: bool  # whether the last part of a time is a feature
    most_features: int  # that there is room for
    most_numbers: int

    # Of the present call.
    is_locked: bool
    unknown: Any  # a list, for the names that bring new features
    cells: I64  # each key, and then its value
    n_unknown: int
    has_new_category: bool
    has_changed: bool  # whether the row last read differs from the one before
    time: TimeParts

    # Rows mostly repeat the names of the one before, which spares looking them up.
    recent_digests: I64
    recent_coordinates: U32

    dict_type: int = id(dict)
    float_type: int = id(float)
    int_type: int = id(int)
    str_type: int = id(str)
    date_type: int = id(datetime.date)
    none: int = id(None)
    loaded: int = id(LOADED)
    number_types: int = id(_NUMBER_TYPES)
    key_types: int = id(_KEY_TYPES)

    def __init__(self, cache: NameCache = NO_NAMES, **fields: object) -> None:
        super().__init__(cache=cache, time=_TIME if IS_COMPILED else TimeParts(), **fields)

    def open(self, width: int) -> None:
        """For rows of under `width` keys, if this Python's objects can be read."""
        self.cells, self.recent_digests = np.zeros(2 * width, np.int64), np.zeros(width, np.int64)
        self.recent_coordinates = np.zeros(width, np.uint32)
        self.is_open = cpython.IS_READABLE

    def forget_names(self) -> None:
        """Call this before numbers leave the vocabulary."""
        self.recent_coordinates[:] = 0
        self.cache.clear()

    @inlined
    def admits(self, sole_thread: int) -> bool:
        """`sole_thread` is `None` under the lock, or else a list with the one that needs none."""
        is_locked = sole_thread == self.none
        if is_locked or (
            self.is_open
            and cpython.int_value(cpython.list_get(sole_thread, 0)) == cpython.thread_ident()
        ):
            self.is_locked = is_locked
            return True
        return False

    @inlined
    def may_look_up(self, key: int) -> bool:
        kind = cpython.type_of(key)
        if kind in (self.str_type, self.int_type) or self.is_locked:
            return True
        return cpython.dict_get(self.key_types, kind) != 0

    @inlined
    def number(self, item: int) -> float:
        """The value of a plain number, or infinity for anything else."""
        kind = cpython.type_of(item)
        if kind == self.float_type:
            return cpython.float_value(item)
        if kind == self.int_type:
            return cpython.int_to_float(item)
        if kind != self.str_type and cpython.dict_get(self.number_types, kind):
            return cpython.to_float(item)
        return math.inf

    @inlined
    def label(self, item: int) -> int:
        index = cpython.dict_get(self.labels, item) if self.may_look_up(item) else 0
        return cpython.int_value(index) if index else DECLINED

    @compiled
    def read(self, mapping: int, row: Vector) -> int:
        """Fill `row`, and return the number of unknown features left out, or `DECLINED`."""
        is_plain = self.plain_row == 0 or self.plain_row == mapping
        if cpython.type_of(mapping) != self.dict_type or (self.reads_only_plain and not is_plain):
            return DECLINED
        width = len(self.recent_digests)
        if cpython.dict_size(mapping) >= width:
            return DECLINED
        cells, digests, coordinates = self.cells, self.recent_digests, self.recent_coordinates
        end = self.n_unknown = 0
        has_changed = self.has_changed = self.has_new_category = False
        for i in range(cpython.dict_items(mapping, cells)):
            key, item, at = simd.item(cells, 2 * i), simd.item(cells, 2 * i + 1), np.uint32(i)
            if end == width:  # a time has several entries
                return DECLINED
            is_named = cpython.type_of(key) == self.str_type
            if is_named and cpython.string_digest(key) == digests[at] and coordinates[at]:
                value = self.number(item)
                if abs(value) <= self.largest:  # most cells are a number under a recent name
                    has_changed |= _differs(row, end, coordinates[at], value)
                    end = row.put(end, coordinates[at], value)
                    continue
            end = self.read_cell(i, row, end) if is_named or self.may_look_up(key) else DECLINED
            if end == DECLINED:
                return DECLINED
        self.has_changed |= has_changed or end != row.size
        row.size = end
        return self.n_unknown if is_plain or not self.n_unknown else DECLINED

    @inlined
    def read_cell(self, i: int, row: Vector, end: int) -> int:
        """Add the i-th cell to the row. Returns the row's end, or `DECLINED`."""
        key, item = simd.item(self.cells, 2 * i), simd.item(self.cells, 2 * i + 1)
        coordinate, value = 0, 1.0
        if cpython.type_of(item) != self.str_type:
            value = math.nan if item == self.none else self.number(item)
            if math.isnan(value):
                return end
            if abs(value) > self.largest:
                return self.read_time(key, item, row, end)
            coordinate = self.coordinate(i, key)
        if not coordinate:  # a number with an unknown name may be a code
            coordinate, value = self.category(key, item), 1.0
        if coordinate:
            return self.put(row, end, coordinate, value)
        if cpython.type_of(key) != self.str_type:
            return DECLINED
        self.list_unknown(key, item)
        return end if self.keeps_its_kind(key, item) else DECLINED

    @inlined
    def put(self, row: Vector, i: int, coordinate: int, value: float) -> int:
        self.has_changed |= _differs(row, i, coordinate, value)
        return row.put(i, coordinate, value)

    @compiled
    def list_unknown(self, key: int, item: int) -> None:
        if self.n_unknown == 0:
            cpython.list_clear(self.unknown)
        cpython.list_append(self.unknown, key)
        self.n_unknown += 1
        self.has_new_category |= self.is_category(key, item)

    @compiled
    def keeps_its_kind(self, key: int, item: int) -> bool:
        """Whether an unknown cell is a new number, or one more category of a name that has some."""
        has_categories = cpython.dict_get(self.categories, key) != 0
        if cpython.type_of(item) == self.str_type:
            return has_categories and cpython.dict_get(self.numbers, key) == 0
        return self.is_category(key, item) or not has_categories

    @inlined
    def is_category(self, key: int, item: int) -> bool:
        return cpython.type_of(item) == self.str_type or cpython.dict_get(self.codes, key) != 0

    @inlined
    def coordinate(self, i: int, key: int) -> int:
        """Of a number, or 0."""
        if cpython.type_of(key) != self.str_type:
            return self.look_up(key)
        digest = cpython.string_digest(key)
        slot = self.cache.slot_of(digest)
        coordinate = int(self.cache.coordinates[np.uint32(slot)])
        if not coordinate:
            coordinate = self.look_up(key)
            if coordinate:
                self.cache.put(slot, digest, coordinate)
        self.recent_digests[np.uint32(i)] = digest
        self.recent_coordinates[np.uint32(i)] = coordinate
        return coordinate

    @compiled
    def look_up(self, key: int) -> int:
        found = cpython.dict_get(self.numbers, key)
        return cpython.int_value(found) if found else 0

    @inlined
    def category(self, key: int, item: int) -> int:
        known = cpython.dict_get(self.categories, key)
        found = cpython.dict_get(known, item) if known else 0
        return cpython.int_value(found) if found else 0

    @compiled
    def read_time(self, key: int, item: int, row: Vector, end: int) -> int:
        """Add a time whose parts are all known features. Returns the row's end, or `DECLINED`."""
        shift = cpython.dict_get(self.time_types, cpython.type_of(item))
        coordinates = cpython.dict_get(self.times, key) if self.times else 0
        if not (shift and coordinates):
            return DECLINED
        year, month, day = cpython.date_fields(item)
        microseconds = days_since_1970(year, month, day) * MICROSECONDS_A_DAY
        if cpython.type_of(item) != self.date_type:
            if cpython.int_value(shift) and cpython.is_aware(item):
                return DECLINED
            microseconds += cpython.microseconds_into_day(item) + cpython.int_value(shift)
        self.time.take(microseconds)
        for part in range(N_PARTS - (not self.has_trend)):
            value = self.time.values[part]
            if not math.isnan(value):
                coordinate = cpython.int_value(cpython.list_get(coordinates, part))
                if not coordinate or end == len(self.recent_digests):
                    return DECLINED
                end = self.put(row, end, coordinate, value)
        return end

    @compiled
    def add_numbers(self) -> bool:
        """`Vocabulary.add` for the `unknown` names, if they are all numbers and there is room."""
        n_new, size = self.n_unknown, cpython.list_size(self.features)
        n_scaled = cpython.dict_size(self.numbers) + cpython.dict_size(self.others)  # at most
        has_room = size + n_new <= self.most_features and n_scaled + n_new <= self.most_numbers
        if self.has_new_category or not has_room:
            return False
        cpython.list_sort(self.unknown)
        for i in range(n_new):
            name = cpython.list_get(self.unknown, i)
            cpython.list_append(self.features, name)
            coordinate, digest = self.stride * (size + 1 + i), cpython.string_digest(name)
            cpython.dict_set_int(self.numbers, name, coordinate)
            self.cache.put(self.cache.slot_of(digest), digest, coordinate)
        return True


@inlined
def _differs(row: Vector, i: int, coordinate: int, value: float) -> bool:
    return (row.coordinates[np.uint32(i)] != coordinate) | (row.values[np.uint32(i)] != value)
