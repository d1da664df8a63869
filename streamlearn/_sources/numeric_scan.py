"""The compiled loop of `numeric_block`."""

import numpy as np
from numpy.typing import NDArray

from .._jit.arrays import F64x2
from .._jit.compiler import exact, inlined

Bytes = NDArray[np.uint8]

_MOST_DIGITS = 15
_POWERS = np.array([float(10**k) for k in range(23)])
_SIGNS = np.array([1.0, -1.0])  # arithmetic on the sign compiles to a branch, which is a coin toss
_ZERO, _MINUS, _PLUS, _LOWER_E, _UPPER_E, _NEWLINE = b"0-+eE\n"


@exact
def scan(text: Bytes, delimiter: int, decimal: int, columns: F64x2) -> bool:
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
                columns[column, row] = size * _SIGNS[np.uint64(is_negative)]
            elif at == cell_start:
                columns[column, row] = np.nan
            else:
                return False
            if text[np.uint64(at)] != (delimiter if column < width - 1 else _NEWLINE):
                return False
            at += 1
        if at - row_start == width:  # a blank line is not a row
            return False
    return at == len(text)


@inlined
def _digits(text: Bytes, at: int, value: int) -> tuple[int, int]:
    """`value` with the digits from `at` appended, and where they end."""
    while True:
        digit = text[np.uint64(at)] - _ZERO  # an unsigned index is not checked for wrapping around
        if digit < 0 or digit > 9:
            return value, at
        value, at = 10 * value + digit, at + 1


@inlined
def _exponent(text: Bytes, at: int) -> tuple[int, int]:
    """The exponent at `at`, or 0, and where it ends. A malformed one is left unread."""
    if text[np.uint64(at)] != _LOWER_E and text[np.uint64(at)] != _UPPER_E:
        return 0, at
    sign = text[at + 1]
    start = at + 1 + (sign in (_MINUS, _PLUS))
    size, end = _digits(text, start, 0)
    if not 0 < end - start <= 3:
        return 0, at
    return -size if sign == _MINUS else size, end
