"""Shortens compiling. It overrides private methods, so it is used only on a tested Numba."""

from collections.abc import Callable

from numba.core import codegen, compiler


class PartCompiler(compiler.Compiler):
    """Stops at LLVM's IR, which is optimised once, as a part of the entry point that calls it.

    Numba would optimise and assemble a function again for each level of callers above it.
    """

    def compile_extra(self, function: Callable[..., object]) -> compiler.CompileResult:
        context, flags = self.state.targetctx, self.state.flags
        self.state.library = _PartLibrary(context.codegen(), function.__qualname__)
        flags.no_compile = flags.no_cpython_wrapper = True
        result = super().compile_extra(function)
        if not flags.forceinline:
            code = result.library.get_function(result.fndesc.llvm_func_name)
            code.add_function_attribute("noinline")
        handle: object = [].copy  # a dispatcher tells its versions apart by a built-in function
        context.insert_user_function(handle, result.fndesc, [result.library])
        return result._replace(entry_point=handle)


class _PartLibrary(codegen.JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
