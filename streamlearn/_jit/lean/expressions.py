"""Lowers the commonest expressions to far fewer instructions, which all later stages pay for."""

import functools
import operator
from collections.abc import Callable, Sequence

from numba import types
from numba.core import ir
from numba.core.registry import cpu_target
from numba.core.typing import Signature
from numba.cpython import builtins

from ..lowering import Value, array_member, make_array
from . import indexing, loops
from .blocks import LowerBlocks
from .inference import CONTEXT, is_extremum, signature_of


class Lower(LowerBlocks):
    """Whatever it has no short way for is left to Numba."""

    def lower_binop(self, kind: types.Type, expression: ir.Expr, operation: object) -> Value:
        signature, operands = self.fndesc.calltypes[expression], (expression.lhs, expression.rhs)
        if operation is not operator.pow:
            return self._lower_operation(operation, signature, operands, kind)
        exponent, power = self.typeof(expression.rhs.name), signature.return_type
        if not (isinstance(exponent, types.IntegerLiteral) and exponent.literal_value > 0):
            return super().lower_binop(kind, expression, operation)
        result = self._power(self._cast_var(expression.lhs, power), power, exponent.literal_value)
        return self.context.cast(self.builder, result, power, kind)

    def _power(self, base: Value, kind: types.Number, exponent: int) -> Value:
        """By squaring. Numba would compile a loop even for `x**2`, and one that can raise."""
        if exponent == 1:
            return base
        times = functools.partial(self._emit_operation, operator.mul, (kind, kind))
        even = self._power(times([base, base]), kind, exponent // 2)
        return times([base, even]) if exponent % 2 else even

    def lower_getitem(
        self, kind: types.Type, _: ir.Expr, whole: ir.Var, index: ir.Var, signature: Signature
    ) -> Value:
        if not self._is_plain(whole, index):
            return self._lower_operation(operator.getitem, signature, (whole, index), kind)
        pointer, shape = self._locate(whole, index)
        if shape:
            picked = make_array(self.context, self.builder, signature.return_type, pointer, shape)
        else:
            picked = self.context.unpack_value(self.builder, signature.return_type, pointer)
        return self.context.cast(self.builder, picked, signature.return_type, kind)

    def lower_setitem(
        self, whole: ir.Var, index: ir.Var, value: ir.Var, signature: Signature
    ) -> None:
        array = signature.args[0]
        if self._is_plain(whole, index) and indexing.picks_item(array, self.typeof(index.name)):
            pointer, _ = self._locate(whole, index)
            item = self._cast_var(value, array.dtype)
            self.context.pack_value(self.builder, array.dtype, item, pointer)
        else:
            super().lower_setitem(whole, index, value, signature)

    def lower_inst(self, statement: ir.Stmt) -> None:
        match statement:
            case ir.StaticSetItem(target=whole, index_var=index) if self._is_plain(whole, index):
                self.lower_setitem(whole, index, statement.value, self.fndesc.calltypes[statement])
            case _:
                super().lower_inst(statement)

    def lower_expr(self, kind: types.Type, expression: ir.Expr) -> Value:
        match expression.op:
            case "getiter" if self.typeof(expression.value.name) == loops.RANGE:
                return loops.new_iterator(self.builder, self.loadvar(expression.value.name))
            case "iternext" if self.typeof(expression.value.name) == loops.ITERATOR:
                return loops.advance(self.builder, self.loadvar(expression.value.name))
            case "pair_first":
                return self.builder.extract_value(self.loadvar(expression.value.name), 0)
            case "pair_second":
                return self.builder.extract_value(self.loadvar(expression.value.name), 1)
            case "static_getitem" if self._is_plain(expression.value, expression.index_var):
                operands = expression.value, expression.index_var, self.fndesc.calltypes[expression]
                return self.lower_getitem(kind, expression, *operands)
        return super().lower_expr(kind, expression)

    def lower_call(self, kind: types.Type, call: ir.Expr) -> Value:
        callee, signature = self.typeof(call.func.name), self.fndesc.calltypes[call]
        function, builder = getattr(callee, "typing_key", None), self.builder
        if function is len and isinstance(signature.args[0], types.Array):
            (array,) = self._arguments(callee, signature, call)
            shape = array_member(self.context, builder, signature.args[0], array, "shape")
            result = builder.extract_value(shape, 0)
        elif function is bool and signature.args[0] == types.boolean:  # every branch asks this
            (result,) = self._arguments(callee, signature, call)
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

    def _lower_operation(
        self, operation: object, given: Signature, operands: Sequence[ir.Var], kind: types.Type
    ) -> Value:
        """On variables, with the casts to its signature's types and then to `kind`."""
        args = list(map(self._cast_var, operands, given.args))
        result = self._emit_operation(operation, given.args, args)
        return self.context.cast(self.builder, result, given.return_type, kind)

    def _emit_operation(
        self, operation: object, kinds: Sequence[types.Type], args: Sequence[Value]
    ) -> Value:
        function = CONTEXT.resolve_value_type(operation)
        return self._emit_call(function, signature_of(function, *kinds), args)

    def _lower_call_normal(self, callee: types.Type, call: ir.Expr, signature: Signature) -> Value:
        owner = [self.loadvar(call.func.name)] if signature.recvr else []
        return self._emit_call(
            callee, signature, [*owner, *self._arguments(callee, signature, call)]
        )

    def _emit_call(
        self, function: types.Type, signature: Signature, args: Sequence[Value]
    ) -> Value:
        emit = _implementation(function, signature)
        self.context.add_linking_libs(getattr(emit, "libs", ()))
        return emit(self.context, self.builder, signature.as_function(), args, loc=None)

    def _is_plain(self, array: ir.Var, index: ir.Var | None) -> bool:
        if index is None:
            return False
        return indexing.is_plain(self.context, self.typeof(array.name), self.typeof(index.name))

    def _locate(self, array: ir.Var, index: ir.Var) -> tuple[Value, list[Value]]:
        kinds = self.typeof(array.name), self.typeof(index.name)
        values = self.loadvar(array.name), self.loadvar(index.name)
        return indexing.locate(self.context, self.builder, kinds, *values)


@functools.cache
def _implementation(function: types.Type, signature: Signature) -> Callable[..., Value]:
    """Numba would find and wrap it afresh for each use."""
    return cpu_target.target_context.get_function(function, signature)._imp
