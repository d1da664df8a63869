"""Compiles `cpython` to loads from objects and calls into CPython's C API."""

import functools
import math
from collections.abc import Callable, Sequence

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import Signature
from numba.extending import NativeValue, models, register_model, unbox

from . import cpython
from .lowering import Builder, Context, Value, array_member, call, load_at, lowers, prefetch

_WORD = cgutils.intp_t
_DOUBLE = ir.DoubleType()


class _ObjectType(types.Type):
    """Any Python object, passed in untouched."""


OBJECT = _ObjectType("Object")
register_model(_ObjectType)(models.OpaqueModel)
unbox(_ObjectType)(lambda kind, item, c: NativeValue(item))


def _object(builder: Builder, address: Value) -> Value:
    return builder.inttoptr(address, cgutils.voidptr_t)


def _define_unary(
    function: Callable[[int], object], returns: types.Type, emit: Callable[[Builder, Value], Value]
) -> None:
    lower = lowers(function, lambda item: returns(types.intp))
    lower(lambda context, builder, sig, args: emit(builder, _object(builder, args[0])))


def _ask(function: str, builder: Builder, item: Value) -> Value:
    return call(builder, function, _WORD, item)


def _date_number(builder: Builder, item: Value, first: int, n_bytes: int = 1) -> Value:
    number = _WORD(0)
    for place in range(first, first + n_bytes):
        byte = load_at(builder, item, cpython.DATE_OFFSET + place, cgutils.int8_t)
        number = builder.or_(builder.shl(number, _WORD(8)), builder.zext(byte, _WORD))
    return number


def _string_digest(builder: Builder, item: Value) -> Value:
    offsets = cpython.HASH_OFFSET, cpython.LENGTH_OFFSET
    return builder.xor(*(load_at(builder, item, offset, _WORD) for offset in offsets))


def _date_fields(builder: Builder, item: Value) -> Value:
    spans = (0, 2), (2, 1), (3, 1)
    return cgutils.pack_array(builder, [_date_number(builder, item, *span) for span in spans])


def _microseconds_into_day(builder: Builder, item: Value) -> Value:
    total = _date_number(builder, item, 4)
    for factor, span in (60, (5, 1)), (60, (6, 1)), (10**6, (7, 3)):
        total = builder.add(builder.mul(total, _WORD(factor)), _date_number(builder, item, *span))
    return total


def _is_aware(builder: Builder, item: Value) -> Value:
    return cgutils.is_true(builder, load_at(builder, item, cpython.AWARE_OFFSET, cgutils.int8_t))


def _sort(builder: Builder, items: Value) -> Value:
    call(builder, "PyList_Sort", cgutils.int32_t, items)
    return cgutils.voidptr_t(None)


def _clear(builder: Builder, items: Value) -> Value:
    size = _ask("PyList_Size", builder, items)
    with builder.if_then(cgutils.is_true(builder, size)):
        nothing = cgutils.voidptr_t(None)
        call(builder, "PyList_SetSlice", cgutils.int32_t, items, _WORD(0), size, nothing)
    return cgutils.voidptr_t(None)


def _to_float(converter: str, builder: Builder, item: Value) -> Value:
    value = call(builder, converter, _DOUBLE, item)
    result = cgutils.alloca_once_value(builder, value)
    with builder.if_then(builder.fcmp_ordered("==", value, _DOUBLE(-1.0)), likely=False):
        error = call(builder, "PyErr_Occurred", cgutils.voidptr_t)
        with builder.if_then(cgutils.is_not_null(builder, error)):
            call(builder, "PyErr_Clear", ir.VoidType())
            builder.store(_DOUBLE(math.inf), result)
    return builder.load(result)


_define_unary(
    cpython.type_of, types.intp, functools.partial(load_at, offset=cpython.TYPE_OFFSET, kind=_WORD)
)
_define_unary(
    cpython.float_value,
    types.float64,
    functools.partial(load_at, offset=cpython.FLOAT_OFFSET, kind=_DOUBLE),
)
_define_unary(cpython.int_value, types.intp, functools.partial(_ask, "PyLong_AsSsize_t"))
_define_unary(cpython.string_digest, types.intp, _string_digest)
_define_unary(cpython.dict_size, types.intp, functools.partial(_ask, "PyDict_Size"))
_define_unary(cpython.list_size, types.intp, functools.partial(_ask, "PyList_Size"))
_define_unary(cpython.list_sort, types.none, _sort)
_define_unary(cpython.list_clear, types.none, _clear)
_define_unary(cpython.date_fields, types.UniTuple(types.intp, 3), _date_fields)
_define_unary(cpython.microseconds_into_day, types.intp, _microseconds_into_day)
_define_unary(cpython.is_aware, types.boolean, _is_aware)
_define_unary(cpython.to_float, types.float64, functools.partial(_to_float, "PyFloat_AsDouble"))
_define_unary(cpython.int_to_float, types.float64, functools.partial(_to_float, "PyLong_AsDouble"))


@lowers(cpython.address_of, lambda item: types.intp(item))
def _address_of(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    return builder.ptrtoint(args[0], _WORD)


@lowers(cpython.thread_ident, lambda: types.intp())
def _thread(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    ident = call(builder, "PyThread_get_thread_ident", context.get_value_type(types.ulong))
    return context.cast(builder, ident, types.ulong, types.intp)


@lowers(cpython.dict_set_int, lambda mapping, key, value: types.none(*[types.intp] * 3))
def _dict_set(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    value = call(builder, "PyLong_FromSsize_t", cgutils.voidptr_t, args[2])
    with builder.if_then(cgutils.is_not_null(builder, value), likely=True):
        objects = (_object(builder, arg) for arg in args[:2])
        call(builder, "PyDict_SetItem", cgutils.int32_t, *objects, value)
        call(builder, "Py_DecRef", ir.VoidType(), value)
    return context.get_dummy_value()


@lowers(cpython.list_get, lambda items, index: types.intp(types.intp, types.intp))
def _list_get(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    item = call(builder, "PyList_GetItem", cgutils.voidptr_t, _object(builder, args[0]), args[1])
    return builder.ptrtoint(item, _WORD)


@lowers(cpython.dict_get, lambda mapping, key: types.intp(types.intp, types.intp))
def _dict_get(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    # PyDict_GetItem would print the error for an unhashable key, from Python 3.13 on.
    objects = (_object(builder, arg) for arg in args)
    value = call(builder, "PyDict_GetItemWithError", cgutils.voidptr_t, *objects)
    with builder.if_then(cgutils.is_null(builder, value)):
        call(builder, "PyErr_Clear", ir.VoidType())
    return builder.ptrtoint(value, _WORD)


@lowers(cpython.dict_items, lambda mapping, out: types.intp(types.intp, out))
def _dict_items(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    mapping = _object(builder, args[0])
    out = array_member(context, builder, sig.args[1], args[1], "data")
    end = cgutils.alloca_once_value(builder, _WORD(0))

    def append(*parts: Value) -> None:
        for part in parts:
            prefetch(builder, part)
            builder.store(builder.ptrtoint(part, _WORD), builder.gep(out, [builder.load(end)]))
            builder.store(builder.add(builder.load(end), _WORD(1)), end)

    is_known: Value = cgutils.false_bit
    if cpython.HAS_KNOWN_DICTS:  # but an object's `__dict__` keeps its values apart
        is_known = cgutils.is_null(builder, load_at(builder, mapping, cpython.VALUES_OFFSET, _WORD))
    with builder.if_else(is_known, likely=True) as (if_known, otherwise):
        with if_known:
            _read_entries(builder, mapping, append)
        with otherwise:
            _ask_for_entries(builder, mapping, append)
    return builder.lshr(builder.load(end), _WORD(1))


def _read_entries(builder: Builder, mapping: Value, append: Callable[[Value, Value], None]) -> None:
    keys = load_at(builder, mapping, cpython.KEYS_OFFSET, cgutils.voidptr_t)
    log2_index_bytes, kind = (
        builder.zext(load_at(builder, keys, offset, cgutils.int8_t), _WORD)
        for offset in (cpython.LOG2_INDEX_BYTES_OFFSET, cpython.KIND_OFFSET)
    )
    hash_bytes = builder.select(cgutils.is_null(builder, kind), _WORD(8), _WORD(0))
    first = builder.add(builder.shl(_WORD(1), log2_index_bytes), hash_bytes)
    entry_bytes = builder.add(hash_bytes, _WORD(16))
    with cgutils.for_range(
        builder, load_at(builder, keys, cpython.N_ENTRIES_OFFSET, _WORD)
    ) as loop:
        entry = builder.gep(keys, [builder.add(first, builder.mul(loop.index, entry_bytes))])
        key, value = (
            load_at(builder, entry, cpython.INDICES_OFFSET + at, cgutils.voidptr_t) for at in (0, 8)
        )
        with builder.if_then(cgutils.is_not_null(builder, value), likely=True):  # or it is deleted
            append(key, value)


def _ask_for_entries(
    builder: Builder, mapping: Value, append: Callable[[Value, Value], None]
) -> None:
    cursor = cgutils.alloca_once_value(builder, _WORD(0))
    key, value = (cgutils.alloca_once(builder, cgutils.voidptr_t) for _ in range(2))
    with cgutils.for_range(builder, _ask("PyDict_Size", builder, mapping)):
        call(builder, "PyDict_Next", cgutils.int32_t, mapping, cursor, key, value)
        append(builder.load(key), builder.load(value))


@lowers(cpython.list_append, lambda items, item: types.none(types.intp, types.intp))
def _append(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    call(builder, "PyList_Append", cgutils.int32_t, *(_object(builder, arg) for arg in args))
    return context.get_dummy_value()
