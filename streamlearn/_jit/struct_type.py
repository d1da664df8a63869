"""Teaches Numba to read, write and call the members of a `Struct` through a pointer."""

import functools
import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing import Signature
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import NativeValue, lower_builtin, models, register_model, unbox

from .lowering import Builder, Context, Value, load_at, make_array, store_at, tag_access

_WORD_BYTES = cgutils.intp_t.width // 8


class StructType(types.Type):
    def __init__(
        self, name: str, owner: type, fields: dict[str, types.Type], offsets: dict[str, int]
    ) -> None:
        self.owner, self.fields, self.offsets = owner, fields, offsets
        super().__init__(name)

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        """Names nest, and would otherwise fill the machine code with long symbols."""
        digest = hashlib.sha256(self.name.encode()).hexdigest()[:12]
        return f"{self.owner.__name__}_{digest}", ()

    def is_constant(self, name: str) -> bool:
        declaration = self.owner.declarations.get(name)  # type: ignore[attr-defined]
        return declaration is not None and declaration.is_constant

    def method(self, name: str) -> types.Dispatcher:
        """None if there is no compiled method of that name."""
        dispatcher = getattr(getattr(self.owner, name, None), "dispatcher", None)
        return dispatcher and types.Dispatcher(dispatcher)


register_model(StructType)(models.OpaqueModel)
unbox(StructType)(lambda kind, address, c: NativeValue(c.pyapi.long_as_voidptr(address)))


def classes_in(kinds: Iterable[types.Type]) -> Iterator[type]:
    """The classes of these structs and of all their parts."""
    for kind in kinds:
        if isinstance(kind, StructType):
            yield kind.owner
            yield from classes_in(kind.fields.values())
        elif isinstance(kind, types.BaseTuple):
            yield from classes_in(kind)
        elif isinstance(kind, types.Array):
            yield from classes_in([kind.dtype])


@infer_getattr
class _Members(AttributeTemplate):
    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> types.Type | None:
        return _member_type(struct, name)


@functools.cache
def _member_type(struct: StructType, name: str) -> types.Type | None:
    if not (method := struct.method(name)):
        return struct.fields.get(name)

    class Call(AbstractTemplate):
        key = (StructType, name)

        def generic(self, args: Sequence[types.Type], kws: Mapping[str, types.Type]) -> Signature:
            return method.get_call_type(self.context, (struct, *args), kws).as_method()

    return types.BoundFunction(Call, struct)


@functools.cache
def register_method(name: str) -> None:
    @lower_builtin((StructType, name), StructType, types.VarArg(types.Any))
    def call(
        context: Context, builder: Builder, signature: Signature, args: Sequence[Value]
    ) -> Value:
        function = context.get_function(signature.args[0].method(name), signature)
        context.add_linking_libs(function.libs)
        return function(builder, args)


def _load_fixed(builder: Builder, base: Value, offset: int, kind: ir.Type) -> Value:
    """Only Python replaces arrays and structs, so LLVM may keep their addresses in registers."""
    value = load_at(builder, base, offset, kind)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@lower_getattr_generic(StructType)
def _get(context: Context, builder: Builder, struct: StructType, base: Value, name: str) -> Value:
    kind, offset = struct.fields[name], struct.offsets[name]
    if isinstance(kind, StructType):
        return _load_fixed(builder, base, offset, cgutils.voidptr_t)
    if isinstance(kind, types.BaseTuple):
        addresses = _load_fixed(builder, base, offset, cgutils.voidptr_t)
        places = range(0, _WORD_BYTES * len(kind), _WORD_BYTES)
        parts = [_load_fixed(builder, addresses, place, cgutils.voidptr_t) for place in places]
        return context.make_tuple(builder, kind, parts)
    if not isinstance(kind, types.Array):
        model = context.data_model_manager[kind]
        if struct.is_constant(name):
            return model.from_data(
                builder, _load_fixed(builder, base, offset, model.get_data_type())
            )
        value = load_at(builder, base, offset, model.get_data_type())
        tag_access(value, name)
        return model.from_data(builder, value)
    return _load_array(context, builder, base, offset, kind)


def _load_array(
    context: Context, builder: Builder, base: Value, offset: int, kind: types.Array
) -> Value:
    shape = [
        _load_fixed(builder, base, offset + _WORD_BYTES * (1 + axis), cgutils.intp_t)
        for axis in range(kind.ndim)
    ]
    data = _load_fixed(builder, base, offset, ir.PointerType(context.get_data_type(kind.dtype)))
    return make_array(context, builder, kind, data, shape)


@lower_setattr_generic(StructType)
def _set(
    context: Context, builder: Builder, signature: Signature, args: Sequence[Value], name: str
) -> None:
    (struct, given), (base, value) = signature.args, args
    kind = struct.fields[name]
    if struct.is_constant(name) or not isinstance(kind, types.Number | types.Boolean):
        raise TypeError(f"only Python can replace {struct}.{name}, because Python owns it")
    value = context.get_value_as_data(builder, kind, context.cast(builder, value, given, kind))
    tag_access(store_at(builder, base, struct.offsets[name], value), name)
