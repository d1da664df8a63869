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
from .lowering import Builder, Context, Value, call, lowers, pointer_into

_WORD = cgutils.intp_t
_DOUBLE = ir.DoubleType()


class _ObjectType(types.Type):
    """Any Python object, passed in untouched."""


OBJECT = _ObjectType("Object")
register_model(_ObjectType)(models.OpaqueModel)
unbox(_ObjectType)(lambda kind, item, c: NativeValue(item))


def _object(builder: Builder, address: Value) -> Value:
    return builder.inttoptr(address, cgutils.voidptr_t)


def _define_reader(
    function: Callable[[int], object], returns: types.Type, emit: Callable[[Builder, Value], Value]
) -> None:
    lower = lowers(function, lambda item: returns(types.intp))
    lower(lambda context, builder, sig, args: emit(builder, _object(builder, args[0])))


def _load(offset: int, kind: ir.Type, builder: Builder, item: Value) -> Value:
    return builder.load(pointer_into(builder, item, offset, kind))


def _to_int(builder: Builder, item: Value) -> Value:
    return call(builder, "PyLong_AsSsize_t", _WORD, item)


def _to_float(converter: str, builder: Builder, item: Value) -> Value:
    value = call(builder, converter, _DOUBLE, item)
    result = cgutils.alloca_once_value(builder, value)
    with builder.if_then(builder.fcmp_ordered("==", value, _DOUBLE(-1.0)), likely=False):
        error = call(builder, "PyErr_Occurred", cgutils.voidptr_t)
        with builder.if_then(cgutils.is_not_null(builder, error)):
            call(builder, "PyErr_Clear", ir.VoidType())
            builder.store(_DOUBLE(math.inf), result)
    return builder.load(result)


_define_reader(cpython.type_of, types.intp, functools.partial(_load, cpython.TYPE_OFFSET, _WORD))
_define_reader(
    cpython.float_value, types.float64, functools.partial(_load, cpython.FLOAT_OFFSET, _DOUBLE)
)
_define_reader(cpython.int_value, types.intp, _to_int)
_define_reader(cpython.to_float, types.float64, functools.partial(_to_float, "PyFloat_AsDouble"))
_define_reader(cpython.int_to_float, types.float64, functools.partial(_to_float, "PyLong_AsDouble"))


@lowers(cpython.address_of, lambda item: types.intp(item))
def _address_of(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    return builder.ptrtoint(args[0], _WORD)


@lowers(cpython.dict_get, lambda mapping, key: types.intp(types.intp, types.intp))
def _dict_get(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    # PyDict_GetItem would print the error for an unhashable key, from Python 3.13 on.
    objects = (_object(builder, arg) for arg in args)
    value = call(builder, "PyDict_GetItemWithError", cgutils.voidptr_t, *objects)
    with builder.if_then(cgutils.is_null(builder, value)):
        call(builder, "PyErr_Clear", ir.VoidType())
    return builder.ptrtoint(value, _WORD)


@lowers(cpython.dict_next, lambda mapping, at: types.UniTuple(types.intp, 3)(*[types.intp] * 2))
def _dict_next(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    cursor = cgutils.alloca_once_value(builder, args[1])
    key, value = (cgutils.alloca_once_value(builder, cgutils.voidptr_t(None)) for _ in range(2))
    call(builder, "PyDict_Next", cgutils.int32_t, _object(builder, args[0]), cursor, key, value)
    found = [builder.ptrtoint(builder.load(slot), _WORD) for slot in (key, value)]
    return context.make_tuple(builder, sig.return_type, [builder.load(cursor), *found])


@lowers(cpython.list_append, lambda items, item: types.none(types.intp, types.intp))
def _append(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    call(builder, "PyList_Append", cgutils.int32_t, *(_object(builder, arg) for arg in args))
    return context.get_dummy_value()


@lowers(cpython.list_set, lambda items, index, item: types.none(*[types.intp] * 3))
def _list_set(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    items, item = _object(builder, args[0]), _object(builder, args[2])
    call(builder, "Py_IncRef", ir.VoidType(), item)  # the list takes over a reference
    call(builder, "PyList_SetItem", cgutils.int32_t, items, args[1], item)
    return context.get_dummy_value()
