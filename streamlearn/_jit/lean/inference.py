"""Type inference that resolves each kind of call once."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from numba import types
from numba.core import errors, typeinfer
from numba.core.compiler import StateDict
from numba.core.registry import cpu_target
from numba.core.typing import BaseContext, Signature


def infer_types(state: StateDict) -> None:
    function = state.func_ir
    inferer = _Inferer(CONTEXT, function, warnings := errors.WarningsFixer(errors.NumbaWarning))
    frame = CONTEXT.callstack.register(
        state.targetctx.target, inferer, function.func_id, state.args
    )
    with frame, warnings:
        for index, (name, kind) in enumerate(zip(function.arg_names, state.args, strict=True)):
            inferer.seed_argument(name, index, kind)
        inferer.build_constraint()
        inferer.propagate()
        state.typemap, state.return_type, state.calltypes = inferer.unify()


@functools.cache
def signature_of(function: types.Type, *args: types.Type) -> Signature | None:
    """Numba tries each of a function's templates in turn, at every call, in every round."""
    if is_extremum(function, args):
        numbers = [types.unliteral(arg) for arg in args]
        return CONTEXT.unify_types(*numbers)(*numbers)
    return CONTEXT.resolve_function_type(function, args, {})


def is_extremum(function: types.Type, args: Sequence[types.Type]) -> bool:
    """`min` or `max` of numbers, for each kind of which Numba would compile a function."""
    are_numbers = len(args) > 1 and all(isinstance(arg, types.Number) for arg in args)
    return are_numbers and getattr(function, "typing_key", None) in (min, max)


class _RememberingContext:
    """Numba's typing context, which looks up each attribute and each function only once."""

    def __init__(self, context: BaseContext) -> None:
        self._context = context
        self.resolve_getattr = functools.cache(context.resolve_getattr)
        self.resolve_setitem = functools.cache(context.resolve_setitem)
        self.resolve_setattr = functools.cache(context.resolve_setattr)
        self._type_of_function = functools.cache(context.resolve_value_type)

    def resolve_value_type(self, value: object) -> types.Type:
        resolve = self._type_of_function if callable(value) else self._context.resolve_value_type
        return resolve(value)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)


CONTEXT = _RememberingContext(cpu_target.typing_context)


class _Inferer(typeinfer.TypeInferer):
    def __init__(self, *args: object) -> None:
        super().__init__(*args)
        self.constraints = _Constraints()

    def resolve_call(
        self, function: types.Type, args: Sequence[types.Type], keywords: Mapping[str, types.Type]
    ) -> Signature | None:
        if keywords:
            return super().resolve_call(function, args, keywords)
        return signature_of(function, *args)


class _Constraints(typeinfer.ConstraintNetwork):
    def propagate(self, inferer: _Inferer) -> list[Exception]:
        """Without catching the warnings of each constraint, which takes longer than applying it."""
        failures: list[Exception] = []
        for constraint in self.constraints:
            try:
                constraint(inferer)
            except errors.TypingError as error:  # a later round may know more
                failures.append(errors.TypingError(str(error), constraint.loc, highlighting=False))
        return failures
