"""A compiled reader for delimited blocks that hold nothing but short numbers.

It is a few times faster than Arrow, and gives the same floats: up to 15 digits and a power of ten
up to 22 are both exact in a double, so their product or quotient is correctly rounded. It declines
any other block.
"""

import numpy as np

from .._jit.arrays import F64x2
from .stream import count_lines


def read_numbers(data: bytes, width: int, delimiter: str, decimal: str) -> F64x2 | None:
    """The columns, with NaN for an empty cell."""
    if not data.endswith(b"\n") or delimiter in f"{decimal}0123456789-+eE":
        return None
    n_rows = count_lines(data)
    if n_rows * width > len(data):
        return None
    from .numeric_scan import scan  # only now, since importing Numba is slow

    columns = np.empty((width, n_rows))
    is_read = scan(np.frombuffer(data, np.uint8), ord(delimiter), ord(decimal), columns)
    return columns if is_read else None
