"""Compiles `simd` to LLVM's portable vector instructions."""

import operator
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.datamodel import DataModelManager
from numba.core.typing import Signature
from numba.extending import lower_builtin, models, register_model, type_callable

from . import simd
from .lowering import Builder, Context, Value, array_member, call, lowers, make_array, prefetch

_AS_WRITTEN = ["contract"]  # or fused; an operation without flags would be given `reassoc`


class PackType(types.Type):
    def __init__(self, dtype: types.Float, lanes: int = 0) -> None:
        self.dtype, self.lanes = dtype, lanes or 8 * simd.PACK_BYTES // dtype.bitwidth
        super().__init__(f"Pack({self.lanes} of {dtype})")


@register_model(PackType)
class _PackModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, pack: PackType) -> None:
        item = manager.lookup(pack.dtype).get_value_type()
        super().__init__(manager, pack, ir.VectorType(item, pack.lanes))


def _as_pack(
    context: Context, builder: Builder, value: Value, given: types.Type, pack: PackType
) -> Value:
    if isinstance(given, PackType):
        return value
    return _repeated(builder, context.cast(builder, value, given, pack.dtype), pack.lanes)


def _repeated(builder: Builder, value: Value, n_lanes: int) -> Value:
    empty = ir.VectorType(value.type, n_lanes)(ir.Undefined)
    first = builder.insert_element(empty, value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(cgutils.int32_t, n_lanes)(None))


def _define_binary(
    function: Callable[..., object], emit: Callable[[Builder, Value, Value], Value]
) -> None:
    def typer(a: types.Type, b: types.Type) -> PackType | None:
        return next((kind for kind in (a, b) if isinstance(kind, PackType)), None)

    type_callable(function)(lambda _: typer)

    @lower_builtin(function, PackType, PackType)
    @lower_builtin(function, PackType, types.Number)
    @lower_builtin(function, types.Number, PackType)
    def lower(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
        pairs = zip(args, sig.args, strict=True)
        return emit(builder, *(_as_pack(context, builder, *p, sig.return_type) for p in pairs))


def _define_unary(function: Callable[..., object], emit: Callable[[Builder, Value], Value]) -> None:
    lower = lowers(function, lambda pack: pack(pack))
    lower(lambda context, builder, sig, args: emit(builder, args[0]))


def _call_llvm(builder: Builder, name: str, pack: Value) -> Value:
    kind = pack.type
    return call(builder, f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}", kind, pack)


def _shuffle(builder: Builder, pack: Value, lanes: Iterable[int]) -> Value:
    """These lanes of a pack. The one after its last is 0."""
    chosen = [int(lane) for lane in lanes]
    mask = ir.VectorType(cgutils.int32_t, len(chosen))(chosen)
    return builder.shuffle_vector(pack, pack.type(None), mask)


def _define_permutation(function: Callable[[simd.Pack], simd.Pack]) -> None:
    def emit(builder: Builder, pack: Value) -> Value:
        lanes = simd.Pack(np.arange(pack.type.count, dtype=float))
        return _shuffle(builder, pack, function(lanes).lanes)

    _define_unary(function, emit)


def _select(builder: Builder, comparison: str, a: Value, b: Value) -> Value:
    return builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


_define_binary(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_AS_WRITTEN))
_define_binary(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_AS_WRITTEN))
_define_binary(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_AS_WRITTEN))
_define_binary(operator.truediv, lambda builder, a, b: builder.fdiv(a, b, flags=_AS_WRITTEN))
_define_binary(simd.minimum, lambda builder, a, b: _select(builder, "<", a, b))
_define_binary(simd.maximum, lambda builder, a, b: _select(builder, ">", a, b))
_define_unary(simd.sqrt, lambda builder, pack: _call_llvm(builder, "sqrt", pack))
_define_unary(simd.nearest_integer, lambda builder, pack: _call_llvm(builder, "rint", pack))
_define_permutation(simd.deinterleave)
_define_permutation(simd.interleave)
type_callable(abs)(lambda _: lambda pack: pack if isinstance(pack, PackType) else None)
lower_builtin(abs, PackType)(lambda _, builder, sig, args: _call_llvm(builder, "fabs", args[0]))


@lowers(simd.if_positive, lambda test, a, b: test(test, a, b))
def _choose(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    pairs = zip(args, sig.args, strict=True)
    test, a, b = (_as_pack(context, builder, *pair, sig.return_type) for pair in pairs)
    return builder.select(builder.fcmp_ordered(">", test, test.type(None)), a, b)


@lowers(simd.exceeds, lambda pack, limit: types.boolean(pack, limit))
def _exceeds(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    limit = _as_pack(context, builder, args[1], sig.args[1], sig.args[0])
    lanes = builder.fcmp_ordered(">", args[0], limit)
    return cgutils.is_true(builder, builder.bitcast(lanes, ir.IntType(lanes.type.count)))


@lowers(simd.of_two, lambda a, b: PackType(types.float64, 2)(*[types.float64] * 2))
@lowers(simd.of_four, lambda a, b, c, d: PackType(types.float64, 4)(*[types.float64] * 4))
def _of_numbers(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    pack = context.get_constant_undef(sig.return_type)
    for index, value in enumerate(args):
        pack = builder.insert_element(pack, value, cgutils.int32_t(index))
    return pack


@lowers(simd.with_first, lambda pack, value: pack(pack, pack.dtype))
def _with_first(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    return builder.insert_element(*args, cgutils.int32_t(0))


@lowers(simd.lane, lambda pack, index: pack.dtype(pack, types.intp))
def _lane(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    return builder.extract_element(*args)


@lowers(simd.padded, lambda count, multiple: types.intp(types.intp, types.intp))
def _padded(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    count, multiple = args
    over = builder.add(count, builder.sub(multiple, multiple.type(1)))
    return builder.mul(builder.udiv(over, multiple), multiple)


def _pointer(
    context: Context, builder: Builder, sig: Signature, args: Sequence[Value], pack: PackType
) -> Value:
    """To such a pack, where the first two arguments are an array and a flat index."""
    data = array_member(context, builder, sig.args[0], args[0], "data")
    kind = ir.PointerType(context.get_value_type(pack))
    return builder.bitcast(builder.gep(data, [args[1]]), kind)


def _half_of(array: types.Array) -> PackType:
    return PackType(array.dtype, PackType(array.dtype).lanes // 2)


@lowers(simd.zeros_like, lambda array: PackType(array.dtype)(array))
def _zeros_like(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    return context.get_constant_null(sig.return_type)


def _type_on_stack(size: types.Type) -> Signature | None:
    return types.float32[::1](size) if isinstance(size, types.IntegerLiteral) else None


@lowers(simd.on_stack, _type_on_stack)
def _on_stack(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    size = cgutils.intp_t(sig.args[0].literal_value)
    with builder.goto_entry_block():  # so that a loop does not take more each time
        data = builder.alloca(ir.FloatType(), size)
    data.align = simd.PACK_BYTES
    return make_array(context, builder, sig.return_type, data, [size])


@lowers(simd.load, lambda array, start: PackType(array.dtype)(array, types.intp))
@lowers(simd.load_half, lambda array, start: _half_of(array)(array, types.intp))
def _load(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    return builder.load(_pointer(context, builder, sig, args, sig.return_type), align=4)


@lowers(simd.load_within, lambda array, start: PackType(array.dtype)(array, types.intp))
def _within(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    pointer = _pointer(context, builder, sig, args, sig.return_type)
    kind, start = context.get_value_type(sig.return_type), args[1]
    length = array_member(context, builder, sig.args[0], args[0], "nitems")
    # Without AVX-512 a masked load is slow, so only the ends have one.
    is_whole = builder.and_(
        builder.icmp_signed(">=", start, start.type(0)),
        builder.icmp_signed("<=", start, builder.sub(length, length.type(kind.count))),
    )
    pack = cgutils.alloca_once(builder, kind)
    with builder.if_else(is_whole) as (whole, part):
        with whole:
            builder.store(builder.load(pointer, align=4), pack)
        with part:
            builder.store(_masked_load(builder, kind, pointer, start, length), pack)
    return builder.load(pack)


def _masked_load(
    builder: Builder, kind: ir.VectorType, pointer: Value, start: Value, length: Value
) -> Value:
    words = ir.VectorType(cgutils.intp_t, kind.count)
    places = builder.add(_repeated(builder, start, kind.count), words(list(range(kind.count))))
    is_within = builder.icmp_unsigned("<", places, _repeated(builder, length, kind.count))
    name = f"llvm.masked.load.v{kind.count}{kind.element.intrinsic_name}.p0"
    return call(builder, name, kind, pointer, cgutils.int32_t(4), is_within, kind(None))


@lowers(simd.load_spread, lambda array, start: PackType(array.dtype)(array, types.intp))
def _spread(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    half = builder.load(_pointer(context, builder, sig, args, _half_of(sig.args[0])), align=4)
    n = half.type.count
    return _shuffle(builder, half, (n if lane % 2 else lane // 2 for lane in range(2 * n)))


@lowers(simd.load_widened, lambda array, start: PackType(types.float64)(array, types.intp))
def _widened(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    half = builder.load(_pointer(context, builder, sig, args, _half_of(sig.args[0])), align=4)
    return builder.fpext(half, context.get_value_type(sig.return_type))


def _type_store(array: types.Array, start: types.Type, pack: PackType) -> Signature:
    return types.none(array, types.intp, PackType(array.dtype, pack.lanes))


@lowers(simd.store, _type_store)
def _store(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    builder.store(args[2], _pointer(context, builder, sig, args, sig.args[2]), align=4)
    return context.get_dummy_value()


@lowers(simd.item, lambda array, index: array.dtype(array, types.intp))
def _item(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    data = array_member(context, builder, sig.args[0], args[0], "data")
    return builder.load(builder.gep(data, [args[1]], inbounds=True))


@lowers(simd.prefetch, lambda array, index: types.none(array, types.intp))
def _prefetch(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    data = array_member(context, builder, sig.args[0], args[0], "data")
    return prefetch(builder, builder.gep(data, [args[1]]))


@lowers(simd.nearest_power_of_two, lambda pack: types.UniTuple(pack, 2)(pack))
def _power(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    floats, facts = args[0].type, np.finfo(sig.args[0].dtype.name)
    words = ir.VectorType(ir.IntType(facts.bits), floats.count)
    bias = floats([simd.rounding_bias(facts.dtype)] * floats.count)
    biased = builder.fadd(args[0], bias, flags=_AS_WRITTEN)
    power = builder.shl(builder.bitcast(biased, words), words([facts.nmant] * floats.count))
    whole = builder.fsub(biased, bias, flags=_AS_WRITTEN)
    return cgutils.pack_array(builder, [whole, builder.bitcast(power, floats)])


@lowers(simd.total, lambda pack: types.float64(pack))
def _total(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    terms = args[0]
    if sig.args[0].dtype == types.float32:
        terms = builder.fpext(terms, ir.VectorType(ir.DoubleType(), terms.type.count))
    return _reduce(builder, terms, lambda a, b: builder.fadd(a, b, flags=_AS_WRITTEN))


@lowers(simd.largest, lambda pack: pack.dtype(pack))
def _largest(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    return _reduce(builder, args[0], lambda a, b: _select(builder, ">", a, b))


def _reduce(builder: Builder, pack: Value, combine: Callable[[Value, Value], Value]) -> Value:
    """Combine the lower half of the lanes with the upper, until one is left."""
    while half := pack.type.count // 2:
        pack = combine(*(_shuffle(builder, pack, range(i, i + half)) for i in (0, half)))
    return builder.extract_element(pack, cgutils.int32_t(0))
