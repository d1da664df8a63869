"""Links the parts of an entry point, and optimises them, once."""

from collections.abc import Iterator

from llvmlite import binding, ir
from numba.core import callconv, cgutils, codegen, config

from ..lowering import tag_access
from .folding import remove_unused


class PartLibrary(codegen.CodeLibrary):
    """One function's IR, and the libraries of the functions that it calls."""

    def __init__(self, generator: codegen.CPUCodegen, name: str) -> None:
        super().__init__(generator, name)
        self._linking_libraries: list[codegen.CodeLibrary] = []

    def add_linking_library(self, library: codegen.CodeLibrary) -> None:
        self._linking_libraries.append(library)

    def add_ir_module(self, module: ir.Module) -> None:
        defined = [function for function in module.functions if function.blocks]
        for function in defined:
            remove_unused(function)
        _keep_arrays_from_fields(module)
        self.text = cgutils.normalize_ir_text(str(module))
        self.symbols = [function.name for function in defined]
        ends = (block.terminator for function in defined for block in function.blocks)
        self.may_raise = any(
            isinstance(end, ir.Ret) and end.return_value != callconv.RETCODE_OK for end in ends
        )

    def finalize(self) -> None:
        self._finalized = True

    get_function = get_llvm_str = get_asm_str = None


class EntryLibrary(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: binding.ModuleRef) -> None:
        pass

    def finalize(self) -> None:
        reached = list(_reached_from(self, set()))
        parts = [library for library in reached if isinstance(library, PartLibrary)]
        if parts:
            self._final_module.link_in(_linked([binding.parse_assembly(p.text) for p in parts]))
        for symbol in (symbol for part in parts for symbol in part.symbols):
            self.get_function(symbol).linkage = "linkonce_odr"  # dropped once nothing calls it
        self._linking_libraries = [each for each in reached if not isinstance(each, PartLibrary)]
        super().finalize()

    def _optimize_final_module(self) -> None:
        options = binding.create_pipeline_tuning_options(speed_level=int(config.OPT))
        options.loop_vectorization = bool(config.LOOP_VECTORIZE)
        options.slp_vectorization = bool(config.SLP_VECTORIZE)
        options.loop_interleaving = False  # four copies of a loop, where the long ones use `simd`
        builder = binding.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


def _keep_arrays_from_fields(module: ir.Module) -> None:
    """A struct's scalars each have a family. So a store to an array is known to change none."""
    for block in (block for function in module.functions for block in function.blocks):
        for each in block.instructions:
            is_access = isinstance(each, ir.LoadInstr | ir.StoreInstr) and not each.metadata
            if is_access and not isinstance(each.operands[-1], ir.AllocaInstr):
                tag_access(each, "not a field")


def _reached_from(
    caller: codegen.CodeLibrary, seen: set[codegen.CodeLibrary]
) -> Iterator[codegen.CodeLibrary]:
    """Numba's own libraries already hold all that they call."""
    for library in caller._linking_libraries:
        if library not in seen:
            seen.add(library)
            yield library
            if isinstance(library, PartLibrary):
                yield from _reached_from(library, seen)


def _linked(modules: list[binding.ModuleRef]) -> binding.ModuleRef:
    """By halves, since each link reads the whole of the module that it adds to."""
    if half := len(modules) // 2:
        whole = _linked(modules[:half])
        whole.link_in(_linked(modules[half:]))
        return whole
    return modules[0]
