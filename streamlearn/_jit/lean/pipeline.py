"""The passes that take a function from bytecode to LLVM's IR."""

from collections.abc import Callable

from numba.core import analysis, compiler, event, ir_utils, ssa, typed_passes, untyped_passes
from numba.core.compiler import StateDict
from numba.core.targetconfig import ConfigStack

from .inference import infer_types
from .libraries import EntryLibrary, PartLibrary
from .lower import LowerToLlvm, UncheckedCall


def _fold_constants(state: StateDict) -> None:
    """Such as an array's `ndim`."""
    analysis.rewrite_semantic_constants(state.func_ir, state.args)


def _assign_once(state: StateDict) -> None:
    """Put the function in static single assignment form."""
    state.func_ir = ssa.reconstruct_ssa(state.func_ir)
    state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)


def _prune_branches(state: StateDict) -> None:
    analysis.dead_branch_prune(state.func_ir, state.args)


_PASSES: list[Callable[[StateDict], object]] = [
    untyped_passes.TranslateByteCode().run_pass,
    untyped_passes.FixupArgs().run_pass,
    _fold_constants,
    _prune_branches,
    untyped_passes.GenericRewrites().run_pass,
    untyped_passes.LiteralUnroll().run_pass,
    _assign_once,
    infer_types,
    LowerToLlvm().run_pass,
    typed_passes.NoPythonBackend().run_pass,
]


class _Compiler(compiler.CompilerBase):
    def _compile_core(self) -> compiler.CompileResult:
        """Numba's manager of passes would check and describe the whole function after each."""
        with ConfigStack().enter(self.state.flags.copy()):
            for run_pass in _PASSES:
                with event.trigger_event("numba:run_pass"):
                    run_pass(self.state)
        return self.state.cr


class EntryCompiler(_Compiler):
    """Makes machine code for an entry point, with all the parts that it reaches."""

    def compile_extra(self, function: Callable[..., object]) -> compiler.CompileResult:
        self.state.library = EntryLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class PartCompiler(_Compiler):
    """Stops at LLVM's IR, which is optimised once, as a part of the entry point that calls it.

    Numba would optimise and assemble a function again for each level of callers above it.
    """

    def compile_extra(self, function: Callable[..., object]) -> compiler.CompileResult:
        context, flags = self.state.targetctx, self.state.flags
        self.state.library = PartLibrary(context.codegen(), function.__qualname__)
        flags.no_compile = flags.no_cpython_wrapper = True
        result = super().compile_extra(function)
        handle: object = [].copy  # a dispatcher tells its versions apart by a built-in function
        if result.library.may_raise:
            context.insert_user_function(handle, result.fndesc, [result.library])
        else:
            context._defns[handle].append(UncheckedCall(result), result.fndesc.argtypes)
        return result._replace(entry_point=handle)
