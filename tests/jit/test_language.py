"""What compiled code means. `test_modes` also runs this uncompiled, and on the stock compiler."""

import datetime
import itertools
import math
import threading
from typing import Annotated

import numpy as np
import pytest
from numpy.typing import NDArray

from streamlearn._jit import cpython, elementary, simd
from streamlearn._jit.arrays import F64, I64, U32, U64, F32x3
from streamlearn._jit.compiler import assume, compiled, exact, inlined
from streamlearn._jit.struct import Struct, machine_code, unrolled

pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning", "error::pytest.PytestUnraisableExceptionWarning"
)


class Double(Struct):
    n_calls: int

    @inlined
    def apply(self, x):
        self.n_calls += 1
        return 2 * x


class Shift(Double):
    by: float = 1.0

    @compiled
    def apply(self, x):
        return x + self.by


class Chain(Struct):
    first: Double
    alike: list[Double]
    mixed: tuple[Double, ...]

    @compiled
    def apply(self, x):
        assume(len(self.alike) > 0)
        x = self.first.apply(x)
        for part in self.alike[1:]:
            x = part.apply(x)
        for other in unrolled(self.mixed):
            x = other.apply(x)
        return x


def test_code_runs_for_the_classes_that_the_parts_have():
    parts = {"alike": [Shift(by=100), Shift(by=3)], "mixed": (Double(), Shift())}
    assert Chain(first=Double(), **parts).apply(5.0) == 27
    result = Chain(first=Shift(), **parts).apply(5.0)
    assert (result, type(result), parts["mixed"][0].n_calls) == (19, float, 2)


RECORD = np.dtype([("mean", "f8"), ("count", "i4")])


class Numbers(Struct):
    zero: float
    none: int
    places: U32
    bits: U64
    table: Annotated[NDArray[np.void], RECORD, 1]

    @compiled
    def at_the_edges(self):
        self.bits[0] = self.bits[0] * np.uint64(2**63 + 1) + np.uint64(2)
        return 1 / self.zero, -1 / self.none, self.zero / self.zero, self.places[0] - 1

    @compiled
    def observe(self, value):
        rest = self.table[1:]
        record = rest[0]
        record.count += 1
        record.mean += (value - record.mean) / record.count
        self.table[0] = record


def test_numbers_neither_raise_nor_warn_at_their_edges():
    numbers = Numbers(places=[0], bits=[3])
    np.testing.assert_equal(numbers.at_the_edges(), (math.inf, -math.inf, math.nan, -1))
    assert int(numbers.bits[0]) == 2**63 + 5


def test_records_are_read_and_written_by_attribute():
    numbers = Numbers(table=np.zeros(3, RECORD))
    numbers.observe(1.0)
    numbers.observe(4.0)
    assert numbers.table.tolist() == [(2.5, 2), (2.5, 2), (0, 0)]


class Cube(Struct):
    cells: F32x3
    picked: F64

    @compiled
    def pick(self, i, start, stop):
        cells = self.cells
        n = self.list_row(cells[i, i, start:stop], 0)
        n = self.list_row(cells[i][-1][start:], n)
        n = self.list_row(cells[np.uint32(1), 2][:stop], n)
        n = self.list_row(cells[i, start:stop, 1], n)
        n = self.list_row(cells[0, 0][1:-1], n)
        for plane in cells[start:stop]:
            n = self.list_row(plane[i], n)
        rows = cells[i, start:stop]
        for k in range(len(rows)):
            n = self.list_row(rows[k, ::2], n)
        return n, rows.size

    @compiled
    def list_row(self, row, n):
        for k in range(len(row)):
            self.picked[n + k] = row[k]
        return n + len(row)

    @compiled
    def write(self, i):
        self.cells[i, 1, -2] = -1.0
        self.cells[0][0, 0] = self.cells[-1, i, i]
        self.cells[1, i, 1:3] = -2.0


def new_cube():
    return Cube(cells=np.arange(60).reshape(3, 4, 5), picked=np.zeros(60))


@pytest.mark.parametrize("i", [-3, -1, 0, 2])
def test_arrays_are_indexed_and_sliced_as_by_numpy(i):
    ours, plain = new_cube(), new_cube()
    for bounds in itertools.product([-(2**62), -6, -4, -1, 0, 2, 4, 5, 2**62], repeat=2):
        assert ours.pick(i, *bounds) == Cube.pick.py_func(plain, i, *bounds)
        np.testing.assert_array_equal(ours.picked, plain.picked)
    ours.write(i)
    Cube.write.py_func(plain, i)
    np.testing.assert_array_equal(ours.cells, plain.cells)


@exact
def move_last_to_front(items, start):
    rest = items[start:]
    if len(rest):
        items[np.int8(0)] = rest[-1]
    return len(rest)


@pytest.mark.parametrize(
    "items", [np.array([False, False, True]), np.array([(0.5, 1), (1.5, 2), (2.5, 3)], RECORD)]
)
def test_flags_and_records_are_indexed_and_may_be_empty(items):
    moved = items.copy()
    assert move_last_to_front(moved[:0], np.uint8(1)) == 0
    assert move_last_to_front(moved, np.uint8(1)) == 2
    assert moved.tolist() == items[[2, 1, 2]].tolist()


@inlined
def take_away(whole, amount):
    return whole - amount


class Builtins(Struct):
    seen: I64

    @compiled
    def count(self, start, stop, step):
        n, span = 0, range(start, stop, step)
        for _ in range(2):
            for i in span:
                if i == 1:
                    continue
                self.seen[n] = i
                n += 1
        return n

    @compiled
    def apply(self, whole, real):
        self.seen[-1] = self.seen[-2] + len(self.seen[1:])
        return min(whole, 2), max(whole, real, 0.5), min(real, 1), whole**2, real**2, whole**3

    @compiled
    def raise_to_powers(self, real):
        whole, total = np.uint32(3), 0.0
        for exponent in range(3):
            total += real**exponent
        return real**0, real**1, real**4, real**7, real**-2, whole**5, total

    @compiled
    def unpack_arguments(self, flag):
        flags, sizes = (flag,), (len(self.seen),)
        print("flag:", flag)
        return bool(*flags), take_away(*sizes, amount=1)

    @inlined
    def check(self, n):
        if n < 0:
            raise ValueError("negative")
        return n

    @compiled
    def check_both(self, m, n):
        return self.check(m) + self.check(n)


@pytest.mark.parametrize("bounds", [(0, 5, 1), (-3, 8, 4), (7, -2, -3), (3, 3, 1), (0, 4, -1)])
def test_ranges_count_as_in_python(bounds):
    builtins = Builtins(seen=np.zeros(10))
    n = builtins.count(*bounds)
    assert builtins.seen[:n].tolist() == 2 * [i for i in range(*bounds) if i != 1]


@pytest.mark.parametrize(("whole", "real"), [(3, -1.5), (-4, 7.0), (0, math.nan)])
def test_builtins_and_negative_indices_work_as_in_python(whole, real):
    builtins = Builtins(seen=[1, 5, 0])
    expected = min(whole, 2), max(whole, real, 0.5), min(real, 1), whole**2, real**2, whole**3
    np.testing.assert_equal(builtins.apply(whole, real), expected)
    assert builtins.seen.tolist() == [1, 5, 7]


def test_powers_are_as_in_python():
    assert Builtins().raise_to_powers(-2.0) == (1, -2, 16, -128, 0.25, 243, 3)


def test_starred_arguments_and_printing_are_as_in_python(capsys):
    assert Builtins(seen=[0, 0, 0]).unpack_arguments(True) == (True, 2)
    assert capsys.readouterr().out == "flag: True\n"


def test_an_exception_passes_through_its_callers():
    assert Builtins().check_both(1, 2) == 3
    with pytest.raises(ValueError, match="negative"):
        Builtins().check_both(1, -2)


@exact
def add_and_take_away(x, large):
    return (x + large) - large


def test_exact_code_is_not_reordered():
    assert add_and_take_away(1.25, 2.0**52) == 1


class Lanes(Struct):
    scalar: float

    @compiled
    def mix(self, x, out):
        pack, n = simd.load(x, 1), out.shape[1]
        simd.prefetch(x, 10**6)
        simd.store(out, 0, self.scalar - pack + simd.zeros_like(x))
        simd.store(out, n, simd.minimum(simd.maximum(pack, -1.0), simd.item(x, 0)))
        simd.store(out, 2 * n, simd.nearest_integer(pack * 0.5))
        simd.store(out, 3 * n, simd.sqrt(pack * pack))

    @compiled
    def total(self, x):
        return simd.total(simd.load(x[1:3], 0))

    @compiled
    def largest(self, x):
        return simd.largest(simd.load(x, 0))

    @compiled
    def approximate(self, narrow, wide):
        simd.store(narrow, 0, elementary.decay(simd.load(narrow, 0), 0.5))
        cos, sin = elementary.cos_sin(simd.load(wide, 0))
        simd.store(wide, 0, cos)
        simd.store(wide, simd.WIDE_LANES, sin)
        x = self.scalar
        four, small = simd.of_four(-x, x, 0.0, 0.0), 1e-3 * x
        return (
            simd.lane(elementary.wide_decay(abs(four)), 0),
            simd.lane(elementary.log1p_of_fraction(abs(four)), 0),
            elementary.sqrt1p(x),
            elementary.sqrt1p(small),
            elementary.rsqrt1p_of_small(small),
            simd.lane(elementary.scaled_sqrt1p_of_small(3.0, 1e-3, four), 1),
        )

    @compiled
    def invert_and_pad(self, a, count):
        two = 1.0 / simd.of_two(a, count)
        return simd.lane(two, 0), simd.lane(two, 1), simd.padded(count, simd.LANES)

    @compiled
    def pick(self, x, out):
        pack, n = simd.load_within(x[1:4], -1), out.shape[1]
        simd.store(out, 0, pack)
        simd.store(out, n, simd.with_first(simd.load_spread(x, 1), 9.0))
        simd.store(out, 2 * n, simd.if_positive(pack - 2.0, pack / 4.0, -1.0))
        simd.store(out, 3 * n, simd.nearest_power_of_two(0.3 - pack)[1])
        return simd.exceeds(pack, 3.5), simd.exceeds(pack, 4.0)

    @compiled
    def slide(self, x, first, out):
        for row in range(len(out)):
            simd.store(out[row], 0, simd.load_within(x, first + row))

    @compiled
    def permute(self, x, out):
        simd.store(out[0], 0, simd.deinterleave(simd.load(x, 0)))
        simd.store(out[1], 0, simd.interleave(simd.load(x, 0)))
        simd.store(out[2], 0, simd.load_half(x, 1))


@pytest.mark.parametrize(("dtype", "n"), [(np.float32, simd.LANES), (np.float64, simd.WIDE_LANES)])
def test_packs_work_lane_by_lane_in_their_own_precision(dtype, n):
    x, out = np.r_[2, np.arange(n) - 3].astype(dtype), np.zeros((4, n), dtype)
    Lanes(scalar=2.9).mix(x, out)
    x = x[1:]
    np.testing.assert_array_equal(out, [dtype(2.9) - x, x.clip(-1, 2), np.rint(x / 2), abs(x)])


@pytest.mark.parametrize(("dtype", "n"), [(np.float32, simd.LANES), (np.float64, simd.WIDE_LANES)])
def test_packs_are_loaded_in_part_and_chosen_from(dtype, n):
    x, out = np.arange(1, n + 1, dtype=dtype), np.zeros((4, n), dtype)
    assert Lanes().pick(x, out) == (True, False)
    within = np.r_[0, 2, 3, 4, np.zeros(n - 4)]
    spread = np.c_[np.r_[9, x[2 : n // 2 + 1]], np.zeros(n // 2)].ravel()
    np.testing.assert_equal(out, [within, spread, np.where(within > 2, within / 4, -1), 2**-within])


@pytest.mark.parametrize(("dtype", "n"), [(np.float32, simd.LANES), (np.float64, simd.WIDE_LANES)])
def test_a_load_within_a_slice_sees_nothing_past_either_end(dtype, n):
    x, out = np.arange(1, n + 7, dtype=dtype)[2:-2], np.zeros((7, n), dtype)
    Lanes().slide(x, -2, out)
    np.testing.assert_equal(out, np.lib.stride_tricks.sliding_window_view(np.pad(x, 2), n))


@pytest.mark.parametrize(("dtype", "n"), [(np.float32, simd.LANES), (np.float64, simd.WIDE_LANES)])
def test_packs_are_permuted_and_halved(dtype, n):
    x, out, half = np.arange(n, dtype=dtype), np.full((3, n), -1, dtype), n // 2
    Lanes().permute(x, out)
    evens_first, woven = np.r_[x[::2], x[1::2]], np.c_[x[:half], x[half:]].ravel()
    np.testing.assert_equal(out, [evens_first, woven, np.r_[x[1 : 1 + half], [-1] * half]])


@pytest.mark.parametrize(("count", "padded"), [(1, 16), (16, 16), (17, 32)])
def test_two_numbers_share_a_pack_and_counts_round_up_to_packs(count, padded):
    assert Lanes().invert_and_pad(4.0, count) == (0.25, 1 / count, padded)


def test_lanes_are_added_half_to_half_in_float64():
    x = np.ones(simd.LANES, np.float32)
    x[0], x[8], x[1] = 2.0**60, -(2.0**60), 2.0**30
    assert Lanes().total(np.r_[x[:1], x]) == 2**30 + 13


@pytest.mark.parametrize(("dtype", "n"), [(np.float32, simd.LANES), (np.float64, simd.WIDE_LANES)])
def test_the_largest_is_found_in_any_lane(dtype, n):
    x = -np.arange(1, n + 1, dtype=dtype)
    assert [Lanes().largest(np.roll(x, lane)) for lane in range(n)] == [-1] * n


def test_elementary_functions_are_as_accurate_as_they_say():
    x, turns = np.linspace(0, 18, simd.LANES, dtype=np.float32), np.linspace(-2, 3, simd.WIDE_LANES)
    narrow, wide = x.copy(), np.tile(turns, 2)
    scalars = Lanes(scalar=0.7).approximate(narrow, wide)
    assert narrow == pytest.approx(np.exp(-0.5 * x.astype(float)), rel=0, abs=3e-7)
    waves = np.r_[np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)]
    assert wide == pytest.approx(waves, rel=0, abs=2e-8)
    roots = math.sqrt(1.7), 1.0007**0.5, 1.0007**-0.5, 3 * 1.0007**0.5
    assert scalars == pytest.approx((math.exp(-0.7), math.log(1.7), *roots), rel=1e-12)


class Reader(Struct):
    cells: I64
    values: F64
    places: I64
    float_type: int = id(float)
    int_type: int = id(int)

    @compiled
    def read(self, row, places, names):
        listed = cpython.address_of(names)
        cpython.list_clear(listed)
        for i in range(cpython.dict_items(cpython.address_of(row), self.cells)):
            key, item = self.cells[2 * i], self.cells[2 * i + 1]
            if cpython.type_of(item) == self.float_type:
                self.values[i] = cpython.float_value(item)
            elif cpython.type_of(item) == self.int_type:
                self.values[i] = cpython.int_to_float(item)
            else:
                self.values[i] = cpython.to_float(item)
            place = cpython.dict_get(cpython.address_of(places), key)
            self.places[i] = cpython.int_value(place) if place else -1
            cpython.list_append(listed, key)
        cpython.list_sort(listed)
        cpython.dict_set_int(cpython.address_of(places), cpython.list_get(listed, 0), 1000)
        sizes = cpython.list_size(listed), cpython.dict_size(cpython.address_of(places))
        return sizes, cpython.dict_get(cpython.address_of(places), listed)

    @compiled
    def look_at(self, time, name):
        at = cpython.address_of(time)
        fields = cpython.date_fields(at), cpython.microseconds_into_day(at), cpython.is_aware(at)
        return fields, cpython.string_digest(cpython.address_of(name)), cpython.thread_ident()


class Plain:
    pass


def with_a_deleted_key(cells):
    row = {"gone": 0.0} | cells
    del row["gone"]
    return row


def with_a_deleted_number(cells):
    """Its table then holds the keys' hashes."""
    row = {1.5: 0.0} | cells
    del row[1.5]
    return row


def as_attributes(cells):
    """Its values lie apart from its keys."""
    owner = Plain()
    for name, value in cells.items():
        setattr(owner, name, value)
    return vars(owner)


where_readable = pytest.mark.skipif(not cpython.IS_READABLE, reason="objects cannot be read")


@where_readable
@pytest.mark.parametrize("make", [dict, with_a_deleted_key, with_a_deleted_number, as_attributes])
def test_dicts_are_walked_through_addresses(make):
    read = machine_code(Reader.read, Reader(), objects=3)
    reader = Reader(cells=np.zeros(8), values=np.zeros(4), places=np.zeros(4))
    row = make({"c": 0.5, "b": -1, "a": 10**400, "d": np.float32(3)})
    places, names = {"b": 7, "d": 0}, [None]
    assert read(reader.address, row, places, names) == ((4, 3), 0)
    assert reader.values.tolist() == [0.5, -1, math.inf, 3]
    assert reader.places.tolist() == [-1, 7, -1, 0]
    assert (names, places["a"]) == (["a", "b", "c", "d"], 1000)


@where_readable
@pytest.mark.parametrize("zone", [None, datetime.UTC])
def test_times_and_strings_are_read_through_addresses(zone):
    time, name = datetime.datetime(2399, 12, 31, 23, 58, 57, 999_998, zone), "a name"
    fields = (2399, 12, 31), 86_337_999_998, zone is not None
    expected = fields, hash(name) ^ len(name), threading.get_ident()
    reader = Reader()
    assert machine_code(Reader.look_at, reader, objects=2)(reader.address, time, name) == expected
