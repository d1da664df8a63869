"""Loops over a `range` of int64, as a counter that LLVM can see through.

Numba's count down a second variable, and check their step. Here a step of 0 makes an empty range.
"""

from collections.abc import Sequence

from llvmlite import ir
from numba import types
from numba.core import cgutils

from ..lowering import Builder, Value

RANGE = types.range_state64_type
ITERATOR = RANGE.iterator_type  # holds a pointer to the counter, the stop and the step


def new_range(builder: Builder, bounds: Sequence[Value]) -> Value:
    """From `range`'s one to three arguments."""
    zero, one = ir.IntType(64)(0), ir.IntType(64)(1)
    start, stop, step = (zero, *bounds, one) if len(bounds) == 1 else (*bounds, one)[:3]
    return cgutils.pack_struct(builder, [start, stop, step])


def new_iterator(builder: Builder, span: Value) -> Value:
    start, stop, step = cgutils.unpack_tuple(builder, span, 3)
    counter = cgutils.alloca_once_value(builder, start)
    return cgutils.pack_struct(builder, [counter, stop, step, counter.type(None)])


def advance(builder: Builder, iterator: Value) -> Value:
    """The next value, paired with whether there is one."""
    counter, stop, step = cgutils.unpack_tuple(builder, iterator, 3)
    value = builder.load(counter)
    builder.store(builder.add(value, step, flags=["nsw"]), counter)
    ascends, descends = (builder.icmp_signed(sign, step, step.type(0)) for sign in "><")
    below, above = (builder.icmp_signed(sign, value, stop) for sign in "<>")
    is_valid = builder.select(ascends, below, builder.and_(descends, above))
    return cgutils.pack_struct(builder, [value, is_valid])


def keep_rolled(back_edges: Sequence[ir.Instruction]) -> None:
    """Spare a loop of unknown length the copies that unrolling makes. Most are over the scores."""
    module = back_edges[0].module
    hint = module.add_metadata([ir.MetaDataString(module, "llvm.loop.unroll.runtime.disable")])
    loop = ir.MDValue(module, [], name=str(len(module.metadata)))
    loop.operands = loop, hint  # a loop's metadata is told apart by referring to itself
    for branch in back_edges:
        branch.metadata["llvm.loop"] = loop
