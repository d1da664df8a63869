"""Explicit vectors of 64 bytes, for loops whose values must stay in registers.

LLVM maps a pack to whatever the machine has: one AVX-512 register, two of AVX2 or four of NEON.
Scalars mix freely with packs and take their precision. Sums are never reordered, so a result
does not depend on how its rows were blocked.

The bodies here say what each operation means, and run when the JIT is off. `simd_llvm` compiles
them, without their bounds checks, and may fuse a product with a sum.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

PACK_BYTES = 64
LANES = 16  # of float32
WIDE_LANES = 8  # of float64

Floats = NDArray[np.floating[Any]]


class Pack:
    """`LANES` of float32 or `WIDE_LANES` of float64, with arithmetic lane by lane."""

    __array_ufunc__ = None  # so that a NumPy scalar on the left defers to the pack

    def __init__(self, lanes: Floats) -> None:
        self.lanes = lanes

    def __repr__(self) -> str:
        return f"Pack({self.lanes!r})"

    def __add__(self, other: "Pack | float") -> "Pack":
        return _by_lane(np.add, self, other)

    def __sub__(self, other: "Pack | float") -> "Pack":
        return _by_lane(np.subtract, self, other)

    def __rsub__(self, other: float) -> "Pack":
        return _by_lane(np.subtract, other, self)

    def __mul__(self, other: "Pack | float") -> "Pack":
        return _by_lane(np.multiply, self, other)

    def __truediv__(self, other: "Pack | float") -> "Pack":
        return _by_lane(np.divide, self, other)

    def __rtruediv__(self, other: float) -> "Pack":
        return _by_lane(np.divide, other, self)

    def __abs__(self) -> "Pack":
        return Pack(np.abs(self.lanes))

    __radd__, __rmul__ = __add__, __mul__


def padded(count: int, multiple: int = LANES) -> int:
    """`count`, rounded up to whole packs."""
    return -(-count // multiple) * multiple


def zeros_like(array: Floats) -> Pack:
    """A pack of zeros in the array's precision."""
    return Pack(np.zeros(PACK_BYTES // array.itemsize, array.dtype))


def of_two(a: float, b: float) -> Pack:
    """A quarter of a pack of float64."""
    return Pack(np.array([a, b], np.float64))


def of_four(a: float, b: float, c: float, d: float) -> Pack:
    """Half a pack of float64, for doing to four numbers what takes as long for one."""
    return Pack(np.array([a, b, c, d], np.float64))


def lane(pack: Pack, index: int) -> float:
    return pack.lanes[index]


def with_first(pack: Pack, value: float) -> Pack:
    """The pack with this in its first lane."""
    return Pack(np.r_[value, pack.lanes[1:]].astype(pack.lanes.dtype))


def deinterleave(pack: Pack) -> Pack:
    """The even lanes, and then the odd ones."""
    return Pack(pack.lanes.reshape(-1, 2).T.ravel())


def interleave(pack: Pack) -> Pack:
    """The inverse of `deinterleave`."""
    return Pack(pack.lanes.reshape(2, -1).T.ravel())


def on_stack(size: int) -> NDArray[np.float32]:
    """Room for a constant number of float32, which is the calling function's until it returns."""
    return np.full(size, np.nan, np.float32)


def load(array: Floats, start: int) -> Pack:
    """One pack of a contiguous array, from its flat index `start`.

    It may run past the end of a slice, but not of the array that the slice was cut from.
    """
    return Pack(_span(array, start).copy())


def load_within(array: Floats, start: int) -> Pack:
    """`load` from one dimension, with zeros for the places before it begins and after it ends."""
    pack = zeros_like(array)
    places = start + np.arange(len(pack.lanes))
    is_within = (places >= 0) & (places < len(array))
    pack.lanes[is_within] = array[places[is_within]]
    return pack


def load_half(array: Floats, start: int) -> Pack:
    """`load` for half a pack."""
    return Pack(_span(array, start, PACK_BYTES // 2).copy())


def load_spread(array: Floats, start: int) -> Pack:
    """Half a pack, from `start`, in the even lanes. The odd ones are 0."""
    pack = zeros_like(array)
    pack.lanes[::2] = load_half(array, start).lanes
    return pack


def load_widened(array: NDArray[np.float32], start: int) -> Pack:
    """`WIDE_LANES` of a vector of float32, as a pack of float64."""
    return Pack(array[start + np.arange(WIDE_LANES)].astype(np.float64))


def store(array: Floats, start: int, pack: Pack) -> None:
    """Write a pack, or half of one, where `load` would read it."""
    np.copyto(_span(array, start, pack.lanes.nbytes), pack.lanes, casting="no")


def item(array: NDArray[Any] | Sequence[Any], index: int) -> Any:
    """`array[index]` without the check for a negative index, which takes registers."""
    if index < 0:
        raise IndexError(f"the index {index} is negative")
    return array[index]


def prefetch(array: NDArray[Any], index: int) -> None:
    """Start fetching the line at a flat index, which may lie past the array's end."""


def minimum(a: Pack | float, b: Pack | float) -> Pack:
    """Lane by lane, and `b` where either is NaN."""
    return _by_lane(functools.partial(_select, np.less), a, b)


def maximum(a: Pack | float, b: Pack | float) -> Pack:
    """Lane by lane, and `b` where either is NaN."""
    return _by_lane(functools.partial(_select, np.greater), a, b)


def if_positive(test: Pack, a: Pack | float, b: Pack | float) -> Pack:
    """Lane by lane, `a` where the test is over 0, and else `b`."""

    def choose(first: Floats | float, second: Floats | float) -> Floats:
        return np.where(test.lanes > 0, first, second)

    chosen = _by_lane(choose, a, b)
    return Pack(chosen.lanes.astype(test.lanes.dtype))


def exceeds(pack: Pack, limit: float) -> bool:
    """Whether any lane is over the limit."""
    return bool(np.any(pack.lanes > limit))


def largest(pack: Pack) -> float:
    """Of the lanes, none of which is NaN."""
    return float(pack.lanes.max())


def sqrt(pack: Pack) -> Pack:
    return Pack(np.sqrt(pack.lanes))


def nearest_integer(pack: Pack) -> Pack:
    """Halves go to the even neighbour."""
    return Pack(np.rint(pack.lanes))


def nearest_power_of_two(exponents: Pack) -> tuple[Pack, Pack]:
    """The nearest integers n, and the powers 2**n, which must be normal numbers."""
    bias = rounding_bias(exponents.lanes.dtype)
    whole = (exponents + bias) - bias
    return whole, Pack(np.ldexp(np.ones_like(whole.lanes), whole.lanes.astype(np.int32)))


def rounding_bias(dtype: np.dtype[np.floating[Any]]) -> float:
    """Adding it to a float leaves no fraction, and a power of two's exponent in the last bits."""
    facts = np.finfo(dtype)
    return 1.5 * 2.0**facts.nmant + facts.maxexp - 1


def total(pack: Pack) -> float:
    """The sum of the lanes in float64, by adding the upper half to the lower until one is left."""
    terms = pack.lanes.astype(np.float64)
    while half := len(terms) // 2:
        terms = terms[:half] + terms[half:]
    return terms[0]


def _span(array: Floats, start: int, n_bytes: int = PACK_BYTES) -> Floats:
    whole = array.base if isinstance(array.base, type(array)) else array
    offset = array.ctypes.data - whole.ctypes.data + start * array.itemsize
    if start < 0 or offset + n_bytes > whole.nbytes:
        raise IndexError(f"the pack from item {start} is not within the array")
    return np.frombuffer(whole.data, array.dtype, n_bytes // array.itemsize, offset)


def _select(is_better: np.ufunc, a: Floats | float, b: Floats | float) -> Floats:
    return np.where(is_better(a, b), a, b)


def _by_lane(operation: Callable[..., Floats], a: Pack | float, b: Pack | float) -> Pack:
    # NumPy gives a Python float the precision of the array beside it.
    operands = (each.lanes if isinstance(each, Pack) else float(each) for each in (a, b))
    return Pack(operation(*operands))
