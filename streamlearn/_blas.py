"""Keeps the small matrix products of a model's upkeep on the caller's thread."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from ._locks import new_lock

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_LOCK = new_lock()  # the limit is the whole process's, so two callers would undo each other's


def single_threaded(work: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """BLAS's threads cost more than they save at this size, and their number changes roundings."""

    @functools.wraps(work)
    def limited(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        with _LOCK, _libraries().limit(limits=1):
            return work(*args, **kwargs)

    return limited


@functools.cache
def _libraries() -> Any:
    import scipy.linalg  # noqa: F401 (it brings a BLAS of its own, and only loaded ones are found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
