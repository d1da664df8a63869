"""A compiled reader for delimited blocks that hold nothing but short numbers.

It is a few times faster than Arrow, and gives the same floats: up to 15 digits and a power of ten
up to 22 are both exact in a double, so their product or quotient is correctly rounded. It declines
any other block.
"""

import functools
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .stream import count_lines

_MOST_DIGITS = 15
_POWERS = np.array([float(10**k) for k in range(23)])
_ZERO, _MINUS, _PLUS, _LOWER_E, _UPPER_E, _NEWLINE = b"0-+eE\n"


def read_numbers(data: bytes, width: int, delimiter: str, decimal: str) -> NDArray[Any] | None:
    """The columns, with NaN for an empty cell."""
    if not data.endswith(b"\n") or delimiter in f"{decimal}0123456789-+eE":
        return None
    n_rows = count_lines(data)
    if n_rows * width > len(data):
        return None
    columns = np.empty((width, n_rows))
    is_read = _compiled()(np.frombuffer(data, np.uint8), ord(delimiter), ord(decimal), columns)
    return columns if is_read else None


@functools.cache
def _compiled() -> Callable[..., bool]:
    import numba
    from numba.extending import register_jitable

    for part in _digits, _exponent:
        register_jitable(forceinline=True, _nrt=False)(part)
    scan = numba.njit(_scan, nogil=True, error_model="numpy", _nrt=False)
    with suppress(RuntimeError):  # nowhere to write
        scan.enable_caching()  # never stale, since all that it calls is in this file
    text = numba.types.Array(numba.uint8, 1, "C", readonly=True)
    with suppress(OSError):  # a full disk
        scan.compile((text, numba.int64, numba.int64, numba.float64[:, ::1]))
    return scan


def _scan(text: Any, delimiter: int, decimal: int, columns: Any) -> bool:
    """Every loop stops at a line end, and there are as many of those as rows."""
    width, n_rows = columns.shape
    at = 0
    for row in range(n_rows):
        row_start = at
        for column in range(width):
            cell_start = at
            is_negative = text[np.uint64(at)] == _MINUS
            start = at + is_negative
            whole, at = _digits(text, start, 0)
            n_digits, n_decimals = at - start, 0
            if text[np.uint64(at)] == decimal:
                start = at + 1
                whole, at = _digits(text, start, whole)
                n_decimals = at - start
            exponent, at = _exponent(text, at)
            exponent -= n_decimals
            if 0 < n_digits + n_decimals <= _MOST_DIGITS and abs(exponent) < len(_POWERS):
                power = _POWERS[np.uint64(abs(exponent))]
                size = whole / power if exponent <= 0 else whole * power
                columns[column, row] = size * (1 - 2 * is_negative)
            elif at == cell_start:
                columns[column, row] = np.nan
            else:
                return False
            if text[np.uint64(at)] != (delimiter if column < width - 1 else _NEWLINE):
                return False
            at += 1
        if at - row_start == width:  # a blank line is not a row
            return False
    return True


def _digits(text: Any, at: int, value: int) -> tuple[int, int]:
    """`value` with the digits from `at` appended, and where they end."""
    while True:
        digit = text[np.uint64(at)] - _ZERO  # an unsigned index is not checked for wrapping around
        if digit < 0 or digit > 9:
            return value, at
        value, at = 10 * value + digit, at + 1


def _exponent(text: Any, at: int) -> tuple[int, int]:
    """The exponent at `at`, or 0, and where it ends. A malformed one is left unread."""
    if text[np.uint64(at)] != _LOWER_E and text[np.uint64(at)] != _UPPER_E:
        return 0, at
    sign = text[at + 1]
    start = at + 1 + (sign in (_MINUS, _PLUS))
    size, end = _digits(text, start, 0)
    if not 0 < end - start <= 3:
        return 0, at
    return -size if sign == _MINUS else size, end
