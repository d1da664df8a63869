"""Keeps the small matrix products of a model's upkeep on the caller's thread."""

import functools
import threading
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

# The limit may be the whole process's, so two callers would undo each other's. They hold their
# models' locks, which a fork waits for; if it took this one too, it would stall them meanwhile.
_LOCK = threading.RLock()


def single_threaded(work: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """BLAS's threads cost more than they save at this size, and their number changes roundings."""

    @functools.wraps(work)
    def limited(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        with _LOCK:
            # A 1 may be another library's passing limit, which we must not put back after it.
            if any(library.num_threads > 1 for library in libraries().lib_controllers):
                with libraries().limit(limits=1):
                    return work(*args, **kwargs)
        return work(*args, **kwargs)

    return limited


@functools.cache
def libraries() -> Any:
    """Those that are loaded, NumPy's among them. Finding them takes some milliseconds."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
