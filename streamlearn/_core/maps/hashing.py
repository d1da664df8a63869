"""Random bits that depend only on a key and a counter, so that no table of draws is needed."""

from typing import Any

import numpy as np

from ..._jit.compiler import inlined

GOLDEN = 0x9E3779B97F4A7C15  # 2⁶⁴/φ: its multiples spread evenly, and follow no period


def splitmix64(key: np.uint64, counter: Any) -> Any:
    """That generator's output at a step, or at an array of steps. No two steps have the same."""
    bits = key + np.uint64(counter) * np.uint64(GOLDEN)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


random_bits = inlined(splitmix64)  # for compiled code


@inlined
def random_share(key: np.uint64, counter: int) -> float:
    """Uniform on [0, 1)."""
    return np.int64(random_bits(key, counter) >> np.uint64(11)) * 2.0**-53
