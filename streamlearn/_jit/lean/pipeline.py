"""The passes that take a function from bytecode to LLVM's IR."""

from collections.abc import Callable

from numba.core import analysis, compiler, event, ir, ir_utils, ssa, typed_passes, untyped_passes
from numba.core.compiler import StateDict
from numba.core.interpreter import (
    Interpreter,
    peep_hole_call_function_ex_to_call_function_kw,
    peep_hole_list_to_tuple,
)
from numba.core.rewrites import ir_print, static_getitem, static_raise
from numba.core.targetconfig import ConfigStack
from numba.core.transforms import canonicalize_cfg

from .inference import infer_types
from .libraries import EntryLibrary, PartLibrary
from .lower import LowerToLlvm, UncheckedCall, lower_part

Pass = Callable[[StateDict], object]

_REWRITES = (
    ir_print.RewritePrintCalls,
    ir_print.DetectConstPrintArguments,
    static_getitem.RewriteConstGetitems,
    static_getitem.RewriteConstSetitems,
    static_raise.RewriteConstRaises,
)


class _Interpreter(Interpreter):
    def post_process(self, _: object, function: ir.FunctionIR) -> ir.FunctionIR:
        """These are for starred arguments. Numba's others are for `with`, `try` and dicts."""
        return peep_hole_call_function_ex_to_call_function_kw(peep_hole_list_to_tuple(function))


def _translate_bytecode(state: StateDict) -> None:
    state.func_ir = _Interpreter(state.func_id).interpret(state.bc)


def _mark_constant_operands(state: StateDict) -> None:
    """Numba's rewrites, without its analysis of lifetimes, which is for counting references."""
    blocks = state.func_ir.blocks
    for rewrite in (each(state) for each in _REWRITES):
        for label in blocks:
            while rewrite.match(state.func_ir, blocks[label], state.typemap, state.calltypes):
                blocks[label] = rewrite.apply()
    state.func_ir.blocks = canonicalize_cfg(blocks)


def _fold_constants(state: StateDict) -> None:
    """Such as an array's `ndim`."""
    analysis.rewrite_semantic_constants(state.func_ir, state.args)


def _assign_once(state: StateDict) -> None:
    """Put the function in static single assignment form."""
    state.func_ir = ssa.reconstruct_ssa(state.func_ir)
    state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)


def _prune_branches(state: StateDict) -> None:
    analysis.dead_branch_prune(state.func_ir, state.args)


def _remove_phis(state: StateDict) -> None:
    typed_passes.PreLowerStripPhis()._strip_phi_nodes(state.func_ir)


_FRONT_END: list[Pass] = [
    _translate_bytecode,
    untyped_passes.FixupArgs().run_pass,
    _fold_constants,
    _prune_branches,
    _mark_constant_operands,
    untyped_passes.LiteralUnroll().run_pass,
    _assign_once,
    infer_types,
    _remove_phis,
]


class _Compiler(compiler.CompilerBase):
    lower: Pass

    def _compile_core(self) -> compiler.CompileResult:
        """Numba's manager of passes would check and describe the whole function after each."""
        with ConfigStack().enter(self.state.flags.copy()):
            for run_pass in (*_FRONT_END, self.lower, typed_passes.NoPythonBackend().run_pass):
                with event.trigger_event("numba:run_pass"):
                    run_pass(self.state)
        return self.state.cr


class EntryCompiler(_Compiler):
    """Makes machine code for an entry point, with all the parts that it reaches."""

    lower = LowerToLlvm().run_pass

    def compile_extra(self, function: Callable[..., object]) -> compiler.CompileResult:
        self.state.library = EntryLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class PartCompiler(_Compiler):
    """Stops at LLVM's IR, which is optimised once, as a part of the entry point that calls it.

    Numba would optimise and assemble a function again for each level of callers above it.
    """

    lower = staticmethod(lower_part)

    def compile_extra(self, function: Callable[..., object]) -> compiler.CompileResult:
        context, flags = self.state.targetctx, self.state.flags
        self.state.library = PartLibrary(context.codegen(), function.__qualname__)
        flags.no_compile = True
        result = super().compile_extra(function)
        handle: object = [].copy  # a dispatcher tells its versions apart by a built-in function
        if result.library.may_raise:
            context.insert_user_function(handle, result.fndesc, [result.library])
        else:
            context._defns[handle].append(UncheckedCall(result), result.fndesc.argtypes)
        return result._replace(entry_point=handle)
