"""Gives a Python function a compiled meaning, as LLVM instructions."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import lower_builtin, type_callable

Context: TypeAlias = BaseContext
Builder: TypeAlias = ir.IRBuilder
Value: TypeAlias = ir.Value
Emitter = Callable[[Context, Builder, Signature, Sequence[Value]], Value]

_size_of = functools.cache(ir.Type.get_abi_size)  # in bytes; each answer takes a module of its own


def lowers(
    function: Callable[..., Any], typer: Callable[..., Signature]
) -> Callable[[Emitter], Emitter]:
    """Decorates what emits a call to `function`. `typer` maps argument types to a signature."""
    type_callable(function)(lambda _: typer)
    return lower_builtin(function, types.VarArg(types.Any))


def call(builder: Builder, name: str, returns: ir.Type, *args: Value) -> Value:
    """Call a C function or one of LLVM's own."""
    kind = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def load_at(builder: Builder, base: Value, offset: int, kind: ir.Type) -> Value:
    """What lies `offset` bytes into the object at `base`."""
    return builder.load(_pointer_into(builder, base, offset), typ=kind)


def store_at(builder: Builder, base: Value, offset: int, value: Value) -> ir.Instruction:
    pointer = builder.bitcast(_pointer_into(builder, base, offset), ir.PointerType(value.type))
    return builder.store(value, pointer)


def _pointer_into(builder: Builder, base: Value, offset: int) -> Value:
    return builder.gep(base, [cgutils.intp_t(offset)], inbounds=True)


def make_array(
    context: Context, builder: Builder, kind: types.Array, data: Value, shape: Sequence[Value]
) -> Value:
    """A contiguous array over memory that it does not own."""
    strides = [cgutils.intp_t(_size_of(context.get_data_type(kind.dtype), context.target_data))]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    members = {
        "nitems": functools.reduce(functools.partial(builder.mul, flags=["nsw"]), shape),
        "itemsize": strides[-1],
        "data": data,
        "shape": cgutils.pack_array(builder, shape),
        "strides": cgutils.pack_array(builder, strides),
    }
    model, array = context.data_model_manager[kind], context.get_constant_null(kind)
    for name, member in members.items():
        array = model.set(builder, array, member, name)
    return array


def array_member(
    context: Context, builder: Builder, kind: types.Array, array: Value, name: str
) -> Value:
    """An array's `data`, `shape` or `strides`. Numba's own way goes through memory."""
    return context.data_model_manager[kind].get(builder, array, name)


def tag_access(access: ir.Instruction, family: str) -> None:
    """Promise that a load or a store shares no memory with those of any other family."""
    access.set_metadata("tbaa", _tag(access.module, family))


@functools.lru_cache(maxsize=8)
def _tag(module: ir.Module, family: str) -> ir.MDValue:
    start = ir.IntType(64)(0)
    kind = module.add_metadata([family, module.add_metadata(["streamlearn"]), start])
    return module.add_metadata([kind, kind, start])


def prefetch(builder: Builder, pointer: Value) -> Value:
    """Start fetching a line. Returns Numba's `None`."""
    line = builder.bitcast(pointer, cgutils.voidptr_t)
    hints = [cgutils.int32_t(hint) for hint in (0, 3, 1)]  # to read, keep close, as data
    call(builder, "llvm.prefetch.p0", ir.VoidType(), line, *hints)
    return cgutils.voidptr_t(None)
