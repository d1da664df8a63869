"""Counters by which threads in compiled code hand work to each other.

The bodies here say what each operation means, and run when the JIT is off.
"""

import platform
import time
from collections.abc import Sequence

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import Signature

from .arrays import I64
from .lowering import Builder, Context, Value, array_member, call, lowers


def store(counters: I64, index: int, value: int) -> None:
    """A thread that loads this value also sees all that this thread wrote before it."""
    counters[index] = value


def load(counters: I64, index: int) -> int:
    """From memory, each time."""
    return counters[index]


def pause() -> None:
    """Spare the processor for a moment, in a loop that waits for another thread."""
    time.sleep(0)


def _counter(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    return builder.gep(array_member(context, builder, sig.args[0], args[0], "data"), [args[1]])


@lowers(store, lambda counters, index, value: types.none(counters, types.intp, types.int64))
def _store(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    builder.store_atomic(args[2], _counter(context, builder, sig, args), "release", align=8)
    return context.get_dummy_value()


@lowers(load, lambda counters, index: types.int64(counters, types.intp))
def _load(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    return builder.load_atomic(_counter(context, builder, sig, args), "acquire", align=8)


@lowers(pause, lambda: types.none())
def _pause(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    machine = platform.machine().lower()
    if machine in ("x86_64", "amd64"):
        call(builder, "llvm.x86.sse2.pause", ir.VoidType())
    elif machine in ("aarch64", "arm64"):
        call(builder, "llvm.aarch64.isb", ir.VoidType(), cgutils.int32_t(15))
    return context.get_dummy_value()
