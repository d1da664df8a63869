"""The coordinates of numbers, by their names' digests. A dict must fetch and compare the names."""

import numpy as np

from ..._jit.arrays import I64, U32
from ..._jit.compiler import inlined
from ..._jit.struct import Struct

MOST_SLOTS = 2**17
FEW_NAMES = 64


class NameCache(Struct):
    """An open hash table, which is filled as names are met, until it is half full.

    A name's digest has 64 random bits. So the odds that a model with a million names ever takes one
    for another are under one in ten million.
    """

    digests: I64
    coordinates: U32  # 0 in a free slot
    n_free: int  # that may still be taken

    def __init__(self, n_names: int) -> None:
        n_slots = min(1 << (2 * n_names).bit_length(), MOST_SLOTS)
        self.digests, self.coordinates = np.zeros(n_slots, np.int64), np.zeros(n_slots, np.uint32)
        self.n_free = n_slots // 2

    @classmethod
    def of(cls, n_names: int) -> "NameCache":
        """For up to this many names. A few are as quick to find in their dict."""
        return cls(n_names) if n_names > FEW_NAMES else NO_NAMES

    @inlined
    def slot_of(self, digest: int) -> int:
        """The name's own, or else a free one."""
        mask = len(self.digests) - 1
        slot = digest & mask
        while self.digests[np.uint32(slot)] != digest and self.coordinates[np.uint32(slot)]:
            slot = (slot + 1) & mask
        return slot

    @inlined
    def put(self, slot: int, digest: int, coordinate: int) -> None:
        if self.n_free:
            self.digests[slot], self.coordinates[slot] = digest, coordinate
            self.n_free -= 1

    def clear(self) -> None:
        self.coordinates[:], self.n_free = 0, len(self.digests) // 2


NO_NAMES = NameCache(0)
