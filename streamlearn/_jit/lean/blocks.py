"""Lowers a function's blocks and its variables."""

import collections

from llvmlite import ir as llvm
from numba.core import cgutils, ir, lowering
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.funcdesc import FunctionDescriptor

from ..lowering import Value
from . import loops
from .folding import FoldingBuilder


class LowerBlocks(lowering.Lower):
    """A variable that is assigned once is an LLVM value. Only the others are kept in memory."""

    def init(self) -> None:
        assignments = (each for b in self.blocks.values() for each in b.find_insts(ir.Assign))
        self.n_assignments = collections.Counter(each.target.name for each in assignments)
        self.values: dict[str, Value] = {}

    def setup_function(self, description: FunctionDescriptor) -> None:
        super().setup_function(description)
        self.builder = FoldingBuilder(self.entry_block)

    def lower_function_body(self) -> llvm.Block:
        """In an order in which each value is defined before it is used."""
        graph = compute_cfg_from_blocks(self.func_ir.blocks)
        labels = graph.topo_order()
        self.blkmap = {label: self.function.append_basic_block(f"B{label}") for label in labels}
        self.pre_lower()
        if self.flags.no_compile and not self.fndesc.inline:
            self.function.attributes.add("noinline")
        entry = self.builder.basic_block
        ends = {label: self._lower_block(label) for label in labels}
        for header, loop in graph.loops().items():
            latches = [label for label, _ in graph.predecessors(header) if label in loop.body]
            loops.keep_rolled([ends[label] for label in latches])
        return entry

    def _lower_block(self, label: int) -> llvm.Instruction:
        """Returns the instruction that ends it."""
        self.builder.position_at_end(self.blkmap[label])
        for statement in self.blocks[label].body:
            self.loc = statement.loc
            if isinstance(statement, ir.Assign):
                name = statement.target.name
                self.storevar(self.lower_assign(self.typeof(name), statement), name)
            else:
                self.lower_inst(statement)
        return self.builder.block.terminator

    def storevar(self, value: Value, name: str) -> None:
        if self.n_assignments[name] == 1:
            self.values[name] = value
        else:
            self.builder.store(value, self.getvar(name))

    def loadvar(self, name: str) -> Value:
        if self.n_assignments[name] == 1:
            return self.values[name]
        return self.builder.load(self.getvar(name))

    def getvar(self, name: str) -> Value:
        if name not in self.varmap:
            kind = self.context.get_value_type(self.typeof(name))
            self.varmap[name] = cgutils.alloca_once(self.builder, kind)
        return self.varmap[name]
