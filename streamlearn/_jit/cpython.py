"""The few calls into CPython that let compiled code walk a dict. The caller holds the GIL.

Objects are passed around as their addresses. Every reference is borrowed.
"""

import functools
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

_WORD = cgutils.intp_t
_TYPE_OFFSET = object.__basicsize__ - _WORD.width // 8  # the type ends every object's header


class _ObjectType(types.Type):
    """Any Python object, passed in untouched."""


OBJECT = _ObjectType("Object")
register_model(_ObjectType)(models.OpaqueModel)
unbox(_ObjectType)(lambda kind, item, c: NativeValue(item))


def _call(builder: Any, name: str, returns: Any, args: list[Any]) -> Any:
    signature = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def _object(builder: Any, address: Any) -> Any:
    return builder.inttoptr(address, cgutils.voidptr_t)


def _on_object(returns: Any, emit: Callable[[Any, Any], Any]) -> Any:
    @intrinsic
    def function(_: Any, address: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return emit(builder, _object(builder, args[0]))

        return returns(types.intp), lower

    return function


def _load_type(builder: Any, item: Any) -> Any:
    field = builder.gep(item, [_WORD(_TYPE_OFFSET)])
    return builder.load(builder.bitcast(field, ir.PointerType(_WORD)))


def _load_float(builder: Any, item: Any) -> Any:
    field = builder.gep(item, [_WORD(object.__basicsize__)])
    return builder.load(builder.bitcast(field, ir.PointerType(ir.DoubleType())))


def _convert_to_float(converter: str, builder: Any, item: Any) -> Any:
    """Infinite if it does not fit."""
    value = _call(builder, converter, ir.DoubleType(), [item])
    result = cgutils.alloca_once_value(builder, value)
    with builder.if_then(builder.fcmp_ordered("==", value, value.type(-1.0)), likely=False):
        error = _call(builder, "PyErr_Occurred", cgutils.voidptr_t, [])
        with builder.if_then(cgutils.is_not_null(builder, error)):
            _call(builder, "PyErr_Clear", ir.VoidType(), [])
            builder.store(value.type(float("inf")), result)
    return builder.load(result)


type_of = _on_object(types.intp, _load_type)
float_value = _on_object(types.float64, _load_float)  # of an object that is exactly a float
int_to_float = _on_object(types.float64, functools.partial(_convert_to_float, "PyLong_AsDouble"))
to_float = _on_object(types.float64, functools.partial(_convert_to_float, "PyFloat_AsDouble"))
int_value = _on_object(types.intp, lambda b, item: _call(b, "PyLong_AsSsize_t", _WORD, [item]))


@intrinsic
def address_of(_: Any, item: Any) -> Any:
    return types.intp(item), lambda context, builder, sig, args: builder.ptrtoint(args[0], _WORD)


@intrinsic
def dict_get(_: Any, mapping: Any, key: Any) -> Any:
    """The value, or 0 if the key is absent or cannot be hashed."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        objects = [_object(builder, arg) for arg in args]
        return builder.ptrtoint(_call(builder, "PyDict_GetItem", cgutils.voidptr_t, objects), _WORD)

    return types.intp(types.intp, types.intp), lower


@intrinsic
def dict_next(_: Any, mapping: Any, position: Any) -> Any:
    """The next position, key and value. Positions start at 0, and the key is 0 at the end."""
    returns = types.UniTuple(types.intp, 3)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        cursor = cgutils.alloca_once_value(builder, args[1])
        key, value = (cgutils.alloca_once_value(builder, cgutils.voidptr_t(None)) for _ in range(2))
        _call(
            builder, "PyDict_Next", cgutils.int32_t, [_object(builder, args[0]), cursor, key, value]
        )
        found = [builder.ptrtoint(builder.load(slot), _WORD) for slot in (key, value)]
        return context.make_tuple(builder, returns, [builder.load(cursor), *found])

    return returns(types.intp, types.intp), lower


@intrinsic
def list_append(_: Any, items: Any, item: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, "PyList_Append", cgutils.int32_t, [_object(builder, a) for a in args])

    return types.int32(types.intp, types.intp), lower


@intrinsic
def list_set(_: Any, items: Any, index: Any, item: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        target, value = _object(builder, args[0]), _object(builder, args[2])
        _call(builder, "Py_IncRef", ir.VoidType(), [value])  # the list takes over a reference
        return _call(builder, "PyList_SetItem", cgutils.int32_t, [target, args[1], value])

    return types.int32(types.intp, types.intp, types.intp), lower
