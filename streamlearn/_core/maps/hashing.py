"""Random bits that depend only on a key and a counter, so that no table of draws is needed."""

import numpy as np

from ..._jit.compiler import inlined


@inlined
def random_bits(key: np.uint64, counter: int) -> np.uint64:
    """The output at this step of the SplitMix64 generator, seeded with `key`."""
    bits = key + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
