"""Explicit vectors of 64 bytes, for loops whose values must stay in registers.

LLVM maps a pack to whatever the machine has: one AVX-512 register, two of AVX2 or four of NEON.
Scalars mix freely with packs and take their precision. Sums are never reordered, so a result
does not depend on how its rows were blocked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16  # of float32
WIDE_LANES = 8  # of float64

Pack = Any


class PackType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.lanes = 512 // dtype.bitwidth
        super().__init__(f"Pack({dtype})")


@register_model(PackType)
class _PackModel(models.PrimitiveModel):
    def __init__(self, manager: Any, pack: PackType) -> None:
        item = manager.lookup(pack.dtype).get_value_type()
        super().__init__(manager, pack, ir.VectorType(item, pack.lanes))


def padded(count: int, multiple: int = LANES) -> int:
    """`count`, rounded up to whole packs."""
    return -(-count // multiple) * multiple


def _as_pack(context: Any, builder: Any, value: Any, given: Any, pack: PackType) -> Any:
    if isinstance(given, PackType):
        return value
    empty = context.get_value_type(pack)(ir.Undefined)
    first = builder.insert_element(
        empty, context.cast(builder, value, given, pack.dtype), cgutils.int32_t(0)
    )
    return builder.shuffle_vector(first, empty, ir.VectorType(cgutils.int32_t, pack.lanes)(None))


def _call_llvm(builder: Any, name: str, *packs: Any) -> Any:
    kind = packs[0].type
    suffix = f"v{kind.count}{kind.element.intrinsic_name}"
    signature = ir.FunctionType(kind, [kind] * len(packs))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, packs)


def _define_binary(function: Any, emit: Callable[..., Any]) -> None:
    @type_callable(function)
    def typing(_: Any) -> Any:
        return lambda a, b: next((kind for kind in (a, b) if isinstance(kind, PackType)), None)

    @lower_builtin(function, PackType, PackType)
    @lower_builtin(function, PackType, types.Number)
    @lower_builtin(function, types.Number, PackType)
    def lowering(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args, signature.args, strict=True)
        return emit(
            builder, *(_as_pack(context, builder, *p, signature.return_type) for p in pairs)
        )


def _define_unary(emit: Callable[..., Any]) -> Callable[[Pack], Pack]:
    @intrinsic
    def function(_: Any, pack: Any) -> Any:
        return pack(pack), lambda context, builder, signature, args: emit(builder, args[0])

    return function


def minimum(a: Pack, b: Pack) -> Pack:
    """Lane by lane. Compiled code only."""


def maximum(a: Pack, b: Pack) -> Pack:
    """Lane by lane. Compiled code only."""


def _power_of_two(builder: Any, exponent: Any) -> Any:
    words = ir.VectorType(cgutils.int32_t, LANES)
    biased = builder.add(builder.fptosi(exponent, words), words([127] * LANES))
    return builder.bitcast(builder.shl(biased, words([23] * LANES)), exponent.type)


_define_binary(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
_define_binary(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
_define_binary(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_define_binary(minimum, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_define_binary(maximum, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
sqrt = _define_unary(lambda builder, pack: _call_llvm(builder, "sqrt", pack))
nearest_integer = _define_unary(lambda builder, pack: _call_llvm(builder, "rint", pack))
power_of_two = _define_unary(_power_of_two)  # of float32 whole numbers from -126 to 127


def _pack_pointer(context: Any, builder: Any, kind: Any, array: Any, start: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    pack = context.get_value_type(PackType(kind.dtype))
    return builder.bitcast(builder.gep(data, [start]), ir.PointerType(pack))


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """One pack of a contiguous array, from its flat index `start`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pack_pointer(context, builder, array, *args), align=4)

    return PackType(array.dtype)(array, types.intp), emit


@intrinsic
def item(_: Any, array: Any, index: Any) -> Any:
    """`array[index]` without the check for a negative index, which takes registers."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        return builder.load(builder.gep(data, [args[1]], inbounds=True))

    return array.dtype(array, types.intp), emit


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start fetching the line at a flat index, which may lie past the array's end."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        line = builder.bitcast(_pack_pointer(context, builder, array, *args), cgutils.voidptr_t)
        hints = [cgutils.int32_t(hint) for hint in (0, 3, 1)]  # to read, keep close, as data
        kind = ir.FunctionType(ir.VoidType(), [line.type, *(hint.type for hint in hints)])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [line, *hints])
        return context.get_dummy_value()

    return types.none(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, start: Any, pack: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _pack_pointer(context, builder, array, *args[:2]), align=4)
        return context.get_dummy_value()

    return types.none(array, types.intp, PackType(array.dtype)), emit


@intrinsic
def zeros_like(_: Any, array: Any) -> Any:
    pack = PackType(array.dtype)
    return pack(array), lambda context, builder, *_: context.get_constant_null(pack)


@intrinsic
def total(_: Any, pack: Any) -> Any:
    """The sum of the lanes, in float64."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        terms = args[0]
        if pack.dtype == types.float32:
            terms = builder.fpext(terms, ir.VectorType(ir.DoubleType(), pack.lanes))
        while half := terms.type.count // 2:
            mask = ir.VectorType(cgutils.int32_t, half)
            halves = (mask(list(range(start, start + half))) for start in (0, half))
            terms = builder.fadd(*(builder.shuffle_vector(terms, terms, h) for h in halves))
        return builder.extract_element(terms, cgutils.int32_t(0))

    return types.float64(pack), emit
