"""Type inference that resolves each kind of call once."""

import functools
from collections.abc import Mapping, Sequence

from numba import types
from numba.core import errors, typeinfer
from numba.core.compiler import StateDict
from numba.core.registry import cpu_target
from numba.core.typing import Signature


def infer_types(state: StateDict) -> None:
    context, function = state.typingctx, state.func_ir
    inferer = _Inferer(context, function, warnings := errors.WarningsFixer(errors.NumbaWarning))
    frame = context.callstack.register(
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
    context = cpu_target.typing_context
    if is_extremum(function, args):
        numbers = [types.unliteral(arg) for arg in args]
        return context.unify_types(*numbers)(*numbers)
    return context.resolve_function_type(function, args, {})


def is_extremum(function: types.Type, args: Sequence[types.Type]) -> bool:
    """`min` or `max` of numbers, for each kind of which Numba would compile a function."""
    are_numbers = len(args) > 1 and all(isinstance(arg, types.Number) for arg in args)
    return are_numbers and getattr(function, "typing_key", None) in (min, max)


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
