"""Lowers Numba's IR to far fewer of LLVM's instructions, which all later stages then pay for."""

import collections
import operator
from collections.abc import Sequence

from llvmlite import ir as llvm
from numba import types
from numba.core import cgutils, ir, lowering, typed_passes
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.compiler import CompileResult, StateDict
from numba.core.typing import Signature
from numba.cpython import builtins

from ..lowering import Builder, Context, Value, array_member
from . import loops
from .inference import is_extremum, signature_of


class LowerToLlvm(typed_passes.NativeLowering):
    @property
    def lowering_class(self) -> type[lowering.Lower]:
        return _Lower

    def run_pass(self, state: StateDict) -> bool:
        typed_passes.PreLowerStripPhis()._strip_phi_nodes(state.func_ir)
        return super().run_pass(state)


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


class _Lower(lowering.Lower):
    """A variable that is assigned once is an LLVM value. Only the others are kept in memory."""

    def init(self) -> None:
        assignments = (each for b in self.blocks.values() for each in b.find_insts(ir.Assign))
        self.n_assignments = collections.Counter(each.target.name for each in assignments)
        self.values: dict[str, Value] = {}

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

    def lower_binop(self, kind: types.Type, expression: ir.Expr, operation: object) -> Value:
        signature, operands = self.fndesc.calltypes[expression], (expression.lhs, expression.rhs)
        if operation is not operator.pow:
            return self._apply(operation, signature, operands, kind)
        if expression.static_rhs == 2:
            base = signature.return_type
            return self._apply(operator.mul, base(base, base), [expression.lhs] * 2, kind)
        return super().lower_binop(kind, expression, operation)

    def lower_getitem(
        self, kind: types.Type, _: ir.Expr, whole: ir.Var, index: ir.Var, signature: Signature
    ) -> Value:
        if pointer := self._pointer_to_item(whole, index):
            item = self.context.unpack_value(self.builder, signature.return_type, pointer)
            return self.context.cast(self.builder, item, signature.return_type, kind)
        return self._apply(operator.getitem, signature, (whole, index), kind)

    def lower_setitem(
        self, whole: ir.Var, index: ir.Var, value: ir.Var, signature: Signature
    ) -> None:
        if pointer := self._pointer_to_item(whole, index):
            kind = signature.args[0].dtype
            self.context.pack_value(self.builder, kind, self._cast_var(value, kind), pointer)
        else:
            super().lower_setitem(whole, index, value, signature)

    def lower_expr(self, kind: types.Type, expression: ir.Expr) -> Value:
        if expression.op in ("getiter", "iternext"):
            given, name = self.typeof(expression.value.name), expression.value.name
            if given == loops.RANGE:
                return loops.new_iterator(self.builder, self.loadvar(name))
            if given == loops.ITERATOR and expression.op == "iternext":
                return loops.advance(self.builder, self.loadvar(name))
        return super().lower_expr(kind, expression)

    def lower_call(self, kind: types.Type, call: ir.Expr) -> Value:
        callee, signature = self.typeof(call.func.name), self.fndesc.calltypes[call]
        function, builder = getattr(callee, "typing_key", None), self.builder
        if function is len and isinstance(signature.args[0], types.Array):
            result = self._length(call.args[0])
        elif function is range and signature.return_type == loops.RANGE:
            result = loops.new_range(builder, self._arguments(callee, signature, call))
        elif is_extremum(callee, signature.args):
            args = self._arguments(callee, signature, call)
            is_better = operator.lt if function is min else operator.gt
            result = builtins.do_minmax(self.context, builder, signature.args, args, is_better)
        else:
            return super().lower_call(kind, call)
        return self.context.cast(builder, result, signature.return_type, kind)

    def _arguments(self, callee: types.Type, signature: Signature, call: ir.Expr) -> list[Value]:
        return self.fold_call_args(callee, signature, call.args, call.vararg, call.kws)

    def _apply(
        self, operation: object, given: Signature, operands: Sequence[ir.Var], kind: types.Type
    ) -> Value:
        function = self.context.typing_context.resolve_value_type(operation)
        emit = self.context.get_function(function, signature_of(function, *given.args))
        result = emit(self.builder, list(map(self._cast_var, operands, given.args)))
        return self.context.cast(self.builder, result, given.return_type, kind)

    def _member(self, array: ir.Var, name: str) -> Value:
        kind, value = self.typeof(array.name), self.loadvar(array.name)
        return array_member(self.context, self.builder, kind, value, name)

    def _length(self, array: ir.Var) -> Value:
        return self.builder.extract_value(self._member(array, "shape"), 0)

    def _pointer_to_item(self, array: ir.Var, index: ir.Var) -> Value | None:
        """For the commonest indexing, of a contiguous vector by an integer, and else None."""
        builder, kind, index_kind = self.builder, self.typeof(array.name), self.typeof(index.name)
        is_vector = isinstance(kind, types.Array) and (kind.ndim, kind.layout) == (1, "C")
        is_plain = is_vector and kind.aligned and not self.context.enable_boundscheck
        if not (is_plain and isinstance(index_kind, types.Integer)):
            return None
        place = self._cast_var(index, types.intp)
        if index_kind.signed:
            from_end = builder.add(place, self._length(array))
            place = builder.select(builder.icmp_signed("<", place, place.type(0)), from_end, place)
        return builder.gep(self._member(array, "data"), [place])
