"""Puts a feature's value in bins of a few widths, which follow its running deviation."""

import math
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from .._jit.arrays import U64
from .._jit.compiler import compiled, inlined
from . import defaults
from .maps.hashing import random_bits
from .state import Sizes, State, require, saved, setting

SLOT = np.dtype(
    [
        ("key", "u8"),
        ("count", "f8"),  # of changes in the value, the first included; 0 in a free slot
        ("last", "f8"),
        ("mean", "f8"),
        ("deviation", "f8"),  # the mean absolute one
    ]
)
Slots = Annotated[NDArray[Any], SLOT, 1]

MOST_WIDTHS = 16
SMALLEST, LARGEST = 1e-300, 1e300  # deviations, so that a width is neither 0 nor infinite
LAST_BIN = 2.0**62  # so that a bin's number is an integer


class Binning(State, saved_as="binning"):
    """A bin is named by a hash of its feature, its width and its place.

    Widths are powers of two, so when a deviation doubles, all but one of them stay in use. A
    feature that has not varied, such as a category, has a single bin.

    Deviations are kept in a hash table of a fixed size, where a new feature takes the place of one
    that has changed least often. Only changes count, so a feature that rests keeps its widths.
    """

    n_widths: int = setting(defaults.BIN_WIDTHS)
    n_probes: int = setting(defaults.BIN_PROBES, most="n_slots")
    n_slots: int = setting()
    slots: Slots = saved()

    def __init__(self) -> None:
        n_slots = defaults.BINNED_NUMBERS
        super().__init__(n_slots=n_slots, slots=np.zeros(n_slots, SLOT))

    def check(self, sizes: Sizes) -> None:
        require(len(self.slots) == self.n_slots > 0, "it has another number of slots")
        require(0 < self.n_widths <= MOST_WIDTHS, "its number of widths is out of range")

    @compiled
    def write_bins(self, key: np.uint64, value: float, bins: U64, end: int) -> int:
        """Write the value's bins from `end` on, and return their own end."""
        slot = self.slots[self.place_for(key)]
        if slot.key != key or not slot.deviation > SMALLEST:
            bins[end] = key
            return end + 1
        exponent = math.floor(math.log2(slot.deviation))
        in_widths = value / 2.0**exponent
        for k in range(self.n_widths):
            place = math.floor(max(-LAST_BIN, min(LAST_BIN, in_widths)))
            bins[end + k] = random_bits(random_bits(key, np.int64(exponent - k)), np.int64(place))
            in_widths *= 2
        return end + self.n_widths

    @compiled
    def observe(self, key: np.uint64, value: float) -> None:
        slot = self.slots[self.place_for(key)]
        if slot.key != key:
            slot.key, slot.count, slot.mean, slot.deviation = key, 1.0, value, 0.0
        elif value != slot.last:
            reach = min(defaults.FAR * slot.deviation, LARGEST) if slot.deviation else LARGEST
            distance = max(-reach, min(reach, value - slot.mean))
            slot.count += 1
            rate = max(1 / slot.count, defaults.BIN_MEMORY_RATE)
            slot.mean += rate * distance
            slot.deviation += rate * (abs(distance) - slot.deviation)
        slot.last = value

    @inlined
    def place_for(self, key: np.uint64) -> np.int64:
        """The feature's slot, or else the one that it would take."""
        slots = self.slots
        place = weakest = np.int64(key % np.uint64(len(slots)))
        for _ in range(self.n_probes):
            if slots[place].key == key:
                return place
            if slots[place].count < slots[weakest].count:
                weakest = place
            place = place + 1 if place + 1 < len(slots) else np.int64(0)
        return weakest
