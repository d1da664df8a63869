"""Errors about one row of many. They stay TypeErrors and ValueErrors, and carry the `row`."""

import contextlib
from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray


def at_row(error: Exception, row: int) -> Exception:
    """An error of the same type, which names this row in place of any that `error` named."""
    fault = getattr(error, "fault", str(error))
    located = type(error)(f"row {row}: {fault}")
    vars(located).update(row=int(row), fault=fault)
    return located


@contextlib.contextmanager
def renumbering_rows(numbers: NDArray[Any]) -> Iterator[None]:
    """Make an error about row i of a batch name row `numbers[i]` of the whole input."""
    try:
        yield
    except (TypeError, ValueError) as error:
        if (row := getattr(error, "row", None)) is None:
            raise
        raise at_row(error, numbers[row]) from None
