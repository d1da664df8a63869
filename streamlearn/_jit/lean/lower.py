"""The passes that lower an entry point or a part to LLVM's IR, and the calls between them."""

from collections.abc import Sequence

from numba.core import cgutils, lowering, typed_passes
from numba.core.compiler import CompileResult, StateDict, _LowerResult
from numba.core.funcdesc import PythonFunctionDescriptor
from numba.core.typing import Signature

from ..lowering import Builder, Context, Value
from .expressions import Lower


class LowerToLlvm(typed_passes.NativeLowering):
    @property
    def lowering_class(self) -> type[lowering.Lower]:
        return Lower


def lower_part(state: StateDict) -> None:
    """As `LowerToLlvm`, without what only machine code needs.

    Its symbol leaves out the compiler's flags, since a part is always compiled with the same ones.
    """
    context, typed = state.targetctx, (state.typemap, state.return_type, state.calltypes)
    description = PythonFunctionDescriptor.from_specialized_function(
        state.func_ir, *typed, context.mangler, state.flags.forceinline, noalias=False, abi_tags=()
    )
    with context.push_code_library(state.library):
        lower = Lower(context, state.library, description, state.func_ir)
        lower.lower()
    state.cr = _LowerResult(description, lower.call_helper, cfunc=None, env=lower.env)


class UncheckedCall:
    """Emits a call to a function that cannot raise, so that its status need not be looked at."""

    def __init__(self, callee: CompileResult) -> None:
        self._callee, self.libs = callee.fndesc, (callee.library,)

    def __call__(
        self, context: Context, builder: Builder, sig: Signature, args: Sequence[Value]
    ) -> Value:
        function = context.declare_function(builder.module, self._callee)
        result_pointer, exception_pointer, *_ = function.function_type.args
        result = cgutils.alloca_once(builder, result_pointer.pointee)
        packed = context.get_arg_packer(self._callee.argtypes).as_arguments(builder, args)
        builder.call(function, [result, exception_pointer(None), *packed])
        return context.get_returned_value(builder, sig.return_type, builder.load(result))
