"""Indexes contiguous arrays in registers. Numba's way copies each array's members to memory."""

import functools
from collections.abc import Sequence

from numba import types
from numba.core import cgutils

from ..lowering import Builder, Context, Value, array_member


def is_plain(context: Context, array: types.Type, index: types.Type) -> bool:
    """Whether this picks from a contiguous array by integers, and then perhaps by `start:stop`."""
    if not isinstance(array, types.Array) or array.layout != "C" or context.enable_boundscheck:
        return False
    if not (array.aligned or isinstance(array.dtype, types.Record)):  # a record is read by fields
        return False
    *leading, last = _by_axis(index)
    is_span = isinstance(last, types.SliceType) and not last.has_step
    return all(isinstance(kind, types.Integer) for kind in leading + ([] if is_span else [last]))


def picks_item(array: types.Array, index: types.Type) -> bool:
    """Whether a plain index picks one item, and not a part of the array."""
    return sum(isinstance(kind, types.Integer) for kind in _by_axis(index)) == array.ndim


def locate(
    context: Context, builder: Builder, kinds: Sequence[types.Type], array: Value, index: Value
) -> tuple[Value, list[Value]]:
    """The address and the shape of what a plain index picks. `kinds` are the two values' types."""
    array_kind, index_kind = kinds
    member = functools.partial(array_member, context, builder, array_kind, array)
    shape = cgutils.unpack_tuple(builder, member("shape"))
    is_tuple = isinstance(index_kind, types.BaseTuple)
    indices, offsets = cgutils.unpack_tuple(builder, index) if is_tuple else [index], []
    for each, kind in zip(indices, _by_axis(index_kind), strict=True):
        length, *inner = shape
        if isinstance(kind, types.SliceType):
            place, stop = (_bound(builder, builder.extract_value(each, i), length) for i in (0, 1))
            shape = [_at_least_zero(builder, builder.sub(stop, place)), *inner]
        else:
            shape = inner
            place = context.cast(builder, each, kind, types.intp)
            place = _from_start(builder, place, length) if kind.signed else place
        offsets.append(functools.reduce(builder.mul, inner, place))
    return builder.gep(member("data"), [functools.reduce(builder.add, offsets)]), shape


def _by_axis(index: types.Type) -> list[types.Type]:
    return list(index) if isinstance(index, types.BaseTuple) and len(index) else [index]


def _from_start(builder: Builder, place: Value, length: Value) -> Value:
    """A negative place counts from the end."""
    return builder.select(cgutils.is_neg_int(builder, place), builder.add(place, length), place)


def _bound(builder: Builder, place: Value, length: Value) -> Value:
    place = _at_least_zero(builder, _from_start(builder, place, length))
    return builder.select(builder.icmp_signed(">", place, length), length, place)


def _at_least_zero(builder: Builder, value: Value) -> Value:
    return builder.select(cgutils.is_neg_int(builder, value), value.type(0), value)
