"""How this package is compiled: the decorators, their flags, and the entry points from Python.

With NUMBA_DISABLE_JIT=1 the same source runs as Python, through `uncompiled`.
"""

import contextlib
import functools
import gc
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar, cast

import numba
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher
from numba.core.registry import cpu_target
from numba.core.typing import Signature

from . import simd_llvm, uncompiled  # noqa: F401 (importing `simd_llvm` teaches it to Numba)
from .cache import Cache, cache_for
from .cpython_llvm import OBJECT
from .interrupts import interrupts_between_passes
from .lowering import Builder, Context, Value, call, lowers

Function = TypeVar("Function", bound=Callable[..., Any])

TESTED_NUMBAS = ("0.68.",)  # any other gets its stock compiler, which is slower

IS_TESTED = numba.__version__.startswith(TESTED_NUMBAS)
IS_COMPILED = not numba.config.DISABLE_JIT

_FLAGS: dict[str, object] = {
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},  # `True` would make isnan(nan) false
    "error_model": "numpy",
    "_nrt": False,  # compiled code allocates nothing, so it counts no references
    "no_cfunc_wrapper": True,
}
_PART_FLAGS = dict(_FLAGS)
if IS_TESTED:
    from .lean.pipeline import EntryCompiler, PartCompiler

    _FLAGS["pipeline_class"] = EntryCompiler
    _PART_FLAGS["pipeline_class"] = PartCompiler

_LISTENERS: list[Callable[[], None]] = []
_KEPT_ALIVE: list[object] = []  # an entry point does not own its machine code


def compiled(function: Function) -> Function:
    """Compile a function for other compiled code. Python can call it too if it is a method.

    A tested Numba never inlines it, so its sums are grouped, and round, alike for every caller.
    """
    return _part(function, forceinline=False)


def inlined(function: Function) -> Function:
    """As `compiled`, but copied into each caller, where constant arguments fold away."""
    return _part(function, forceinline=True)


def exact(function: Function) -> Function:
    """Compile a function of arrays and numbers for Python to call, rounding as it is written."""

    @functools.wraps(function)
    def run(*args: object) -> object:
        return entry_point(function, tuple(map(numba.typeof, args)), is_exact=True)(*args)

    return cast(Function, run)


def assume(fact: bool) -> None:
    """Tell the optimiser something that is true. Uncompiled, it is checked."""
    assert fact


@lowers(assume, lambda fact: numba.types.none(numba.boolean))
def _assume(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    builder.assume(args[0])
    return context.get_dummy_value()


def apart(value: float) -> float:
    """The value, worked out by itself. The optimiser may otherwise regroup it with what follows."""
    return value


@lowers(apart, lambda value: numba.float64(numba.float64))
def _apart(context: Context, builder: Builder, sig: Signature, args: Sequence[Value]) -> Value:
    return call(builder, "llvm.arithmetic.fence.f64", args[0].type, args[0])


def n_threads() -> int:
    """The most threads to use: NUMBA_NUM_THREADS, or else one for each core."""
    return numba.config.NUMBA_NUM_THREADS


@functools.cache
def processor() -> str:
    """The one that code is compiled for: NUMBA_CPU_NAME, or else this machine's."""
    return cpu_target.target_context.codegen().magic_tuple()[1]


def has_avx512() -> bool:
    """Whether that processor holds a whole pack in a register, and has 32 of them."""
    _, name, features = cpu_target.target_context.codegen().magic_tuple()
    return name == "x86-64-v4" or "+avx512f" in features.split(",")


def on_compile(notify: Callable[[], None]) -> None:
    """Call `notify` once, if this process has to wait for something that is not cached."""
    _LISTENERS.append(notify)


@functools.cache
def entry_point(
    function: Callable[..., Any], signature: tuple[numba.types.Type, ...], is_exact: bool = False
) -> Callable[..., Any]:
    """Machine code for exactly these argument types, which it does not check again.

    It releases the GIL unless it is given Python objects to read.
    """
    if not IS_COMPILED:
        return uncompiled.entry_point(function, signature)
    flags = _FLAGS | {"nogil": OBJECT not in signature} | ({"fastmath": False} if is_exact else {})
    dispatcher = numba.njit(function, **flags)
    cache = cache_for(function, signature, dispatcher.targetctx)
    if (result := _load(dispatcher, cache)) is None:
        while _LISTENERS:
            _LISTENERS.pop(0)()
        with cache.turn_to_compile(), global_compiler_lock:
            result = _load(dispatcher, cache) or _compile(dispatcher, signature, cache)
    _KEPT_ALIVE.append((dispatcher, result))
    return result.entry_point


class LazyMethod:
    """A struct's compiled method. Most are never compiled, and a dispatcher is slow to make."""

    def __init__(self, function: Callable[..., Any], forceinline: bool) -> None:
        self.py_func, self._forceinline = function, forceinline

    @functools.cached_property
    def dispatcher(self) -> Dispatcher:
        return numba.njit(self.py_func, forceinline=self._forceinline, **_PART_FLAGS)


def _part(function: Function, forceinline: bool) -> Function:
    part = LazyMethod(function, forceinline)
    is_method = function.__code__.co_varnames[:1] == ("self",)
    return cast(Function, part if is_method else part.dispatcher)


def _load(dispatcher: Dispatcher, cache: Cache) -> CompileResult | None:
    with interrupts_between_passes(), global_compiler_lock:
        # This imports all that Numba can compile, SciPy too, which a tested one loads without.
        if not IS_TESTED:
            dispatcher.targetctx.refresh()
        return cache.load()


def _compile(
    dispatcher: Dispatcher, signature: tuple[numba.types.Type, ...], cache: Cache
) -> CompileResult:
    with interrupts_between_passes(), _without_collecting():
        dispatcher.compile(signature)
        result = dispatcher.overloads[signature]
        cache.save(result)
        return result


@contextlib.contextmanager
def _without_collecting() -> Iterator[None]:
    """The compiler makes millions of objects, which the garbage collector would search in vain."""
    was_enabled = gc.isenabled()
    try:
        gc.disable()
        yield
    finally:
        if was_enabled:
            gc.enable()
