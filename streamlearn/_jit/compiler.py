"""How this package is compiled: one set of flags, and a cache that cannot go stale."""

import contextlib
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, codegen, compiler, event
from numba.extending import intrinsic

from .cpython import OBJECT

Function = TypeVar("Function", bound=Callable[..., Any])

_FLAGS = {
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},  # `True` would make isnan(nan) false
    "error_model": "numpy",
    "_nrt": False,  # compiled code allocates nothing, so it counts no references
    "no_cfunc_wrapper": True,
}


def compiled(function: Function) -> Function:
    """Compile a function for other compiled code. Python can call it too if it is a method.

    It is never inlined, so its sums are grouped, and round, alike for every caller.
    """
    return cast(Function, numba.njit(function, pipeline_class=_PartCompiler, **_FLAGS))


def inlined(function: Function) -> Function:
    """As `compiled`, but copied into each caller, where constant arguments fold away."""
    return cast(
        Function, numba.njit(function, pipeline_class=_PartCompiler, forceinline=True, **_FLAGS)
    )


@intrinsic
def assume(_: Any, fact: Any) -> Any:
    """Tell the optimiser something that is true."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.assume(args[0])
        return context.get_dummy_value()

    return numba.types.none(numba.boolean), emit


@functools.cache
def entry_point(function: Callable[..., Any], signature: tuple[Any, ...]) -> Callable[..., Any]:
    """Machine code for exactly these argument types, which it does not check again.

    It releases the GIL unless it is given Python objects to read.
    """
    dispatcher = numba.njit(function, nogil=OBJECT not in signature, **_FLAGS)
    with contextlib.suppress(RuntimeError):  # nowhere to write: compile in every process
        dispatcher._cache = _Cache(function, signature)
    dispatcher.compile(signature)
    _KEPT_ALIVE.append(dispatcher)
    return dispatcher.overloads[signature].entry_point


def on_compile(notify: Callable[[], None]) -> None:
    """Call `notify` once, if this process has to compile something that is not cached."""

    class Listener(event.Listener):
        pending = True

        def on_start(self, _: Any) -> None:
            if self.pending:
                self.pending = False
                notify()

        def on_end(self, _: Any) -> None:
            pass

    event.register("numba:compile", Listener())


_KEPT_ALIVE: list[Any] = []  # an entry point does not own its machine code


class _PartLibrary(codegen.JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _PartCompiler(compiler.Compiler):
    """Stops at LLVM's IR, which is optimised once, as a part of the entry point that calls it.

    Numba would optimise and assemble a function again for each level of callers above it.
    """

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        context, flags = self.state.targetctx, self.state.flags
        self.state.library = _PartLibrary(context.codegen(), function.__qualname__)
        flags.no_compile = flags.no_cpython_wrapper = True
        result = super().compile_extra(function)
        if not flags.forceinline:
            code = result.library.get_function(result.fndesc.llvm_func_name)
            code.add_function_attribute("noinline")
        handle: Any = [].copy  # a dispatcher tells its versions apart by a built-in function each
        context.insert_user_function(handle, result.fndesc, [result.library])
        return result._replace(entry_point=handle)


@functools.cache
def _source_digest() -> bytes:
    package = Path(__file__).parent.parent
    folders = (package / name for name in ("_jit", "_core", "batch"))
    sources = sorted(path for folder in folders for path in folder.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()


class _Cache(caching.FunctionCache):
    """Numba's disk cache, keyed on every compiled source rather than on the caller's file alone.

    Each signature has its own files: processes that share an index can swap each other's code.
    """

    def __init__(self, function: Callable[..., Any], signature: tuple[Any, ...]) -> None:
        super().__init__(function)
        key = hashlib.sha256(_source_digest() + repr(signature).encode()).hexdigest()[:16]
        self._cache_file = caching.IndexDataCacheFile(
            self.cache_path, f"{self._impl.filename_base}-{key}", source_stamp=key
        )

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first import all that it can compile, SciPy too. Loading needs none of it.
        return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs time, not the run
            super().save_overload(sig, data)
