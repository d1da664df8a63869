"""The features of a factorisation machine (Rendle, 2010):

    φ(x) = (1,  Σ_j x_j a_j,  Σ_{i<j} v_i ⊙ v_j)

The first sum is over all of a row's features, and the second over its pairs of categories. The
terms a_j and the factors v_j have `RANK` entries each, however many classes there are.
"""

from typing import ClassVar

import numpy as np

from ..._jit import simd
from ..._jit.arrays import F32, F64, U32, aligned_zeros, resized
from ..._jit.compiler import compiled, inlined
from ..._jit.simd import Pack
from ..._jit.struct import interpretable
from .. import defaults
from ..rows.example import Example, Features, Vector
from ..state import Merge, Sizes, require, saved, scratch
from .embedding import RANK, Embedding
from .feature_map import FeatureMap
from .hashing import random_bits

TERMS, PAIRS, SIZE = 1, 1 + RANK, 1 + 2 * RANK  # where φ's two sums start, and where it ends

# A feature gets vectors in its second row, so one that never recurs costs none. Until then it has
# one of the first two slots, whose vectors stay 0.
UNSEEN, SEEN_ONCE, FIRST_SLOT = 0, 1, 2
MOST_SLOTS = 2**19  # they take 76 MiB; features that come later are left out


class Factors(FeatureMap, saved_as="factors"):
    """Mapping a row, and stepping on it, cost O(`RANK`) for each of its entries."""

    name: ClassVar[str] = "interactions"
    sees_unknown_features: ClassVar[bool] = False

    terms: Embedding = saved()  # a
    factors: Embedding = saved()  # v
    slots: U32 = saved(shape=("coordinates",), merge=Merge.REFIT)
    n_slots: int = saved(FIRST_SLOT, most="capacity", merge=Merge.REFIT)
    counts: F64 = saved(shape=("capacity",), merge=Merge.REFIT)  # of each slot's steps
    n_steps: int = saved(most="rows", merge=Merge.COUNT)

    sums: F32 = scratch()  # φ's two, and then Σ v_j

    def __init__(self) -> None:
        # Each G starts at what a typical row adds, if its other factors sum to a unit vector.
        terms = Embedding(defaults.TERM_STRIDE, first_gradient2=1.0)
        factors = Embedding(defaults.FACTOR_STRIDE, first_gradient2=1 / RANK)
        super().__init__(terms=terms, factors=factors)
        self.reserve(FIRST_SLOT)

    @property
    def size(self) -> int:
        return SIZE

    @property
    def embeddings(self) -> tuple[Embedding, Embedding]:
        return self.terms, self.factors

    def rebuild(self) -> None:
        super().rebuild()
        self.phi.values[0] = 1.0
        self.sums = aligned_zeros([3 * RANK], np.float32)

    def check(self, sizes: Sizes) -> None:
        capacities = {len(embedding.vectors) for embedding in self.embeddings}
        require(capacities == {len(self.counts)}, "its vectors do not fit its slots")
        require(self.slots.max(initial=SEEN_ONCE) < self.n_slots, "a feature has no such slot")

    @compiled
    def map(self, example: Example) -> Features:
        x = example.x
        terms = pairs = total = simd.zeros_like(self.sums)
        for entry in range(1, x.size):
            slot = self.slots[x.coordinates[entry]]
            terms = terms + x.values[entry] * self.terms.vector(slot)
            if _is_category(x, entry):
                factor = self.factors.vector(slot)
                pairs, total = pairs + total * factor, total + factor
        simd.store(self.sums, 0, terms)
        simd.store(self.sums, RANK, pairs)
        simd.store(self.sums, 2 * RANK, total)
        for i in range(2 * RANK):
            self.phi.values[TERMS + i] = self.sums[i]
        self.phi.measure()
        return self.phi

    @compiled
    def admit(self, x: Vector) -> int:
        """Give slots to features that recur, if all would fit, and count the categories that do."""
        has_room, n_categories = self.n_slots + x.size <= len(self.counts), 0
        for entry in range(1, x.size):
            j = x.coordinates[entry]
            if self.slots[j] == UNSEEN:
                self.slots[j] = SEEN_ONCE
                continue
            n_categories += _is_category(x, entry)
            if self.slots[j] == SEEN_ONCE and has_room:
                self.slots[j] = self.n_slots
                self.n_slots += 1
        return n_categories

    @inlined
    def take_slopes(self, slopes: F64, pace: float) -> None:
        """Begin a step on the row just mapped, given the loss's slopes in φ's two sums."""
        self.n_steps += 1
        rate = max(1 / self.n_steps, pace * defaults.SLOPE_MEMORY_RATE)
        self.terms.take_slopes(slopes, 0, rate)
        self.factors.take_slopes(slopes, RANK, rate)

    @compiled
    def accumulate(self, x: Vector, forgetting: float) -> float:
        """Take in the row's gradients. Returns how far a whole step would lower its loss."""
        fall = 0.0
        for entry in range(1, x.size):
            slot = self.slots[x.coordinates[entry]]
            if slot >= FIRST_SLOT:
                self.counts[slot] += 1
                frequency = self.frequency(slot)
                memory = frequency / (frequency + forgetting)  # over the rows since its last one
                gradient = self.term_gradient(x.values[entry])
                fall += self.terms.accumulate(slot, gradient, frequency, memory)
                if _is_category(x, entry):
                    gradient = self.factor_gradient(slot)
                    fall += self.factors.accumulate(slot, gradient, frequency, memory)
        return fall

    @compiled
    def descend(self, x: Vector, share: float) -> None:
        """Take this share of a whole step. A factor's first one adds noise, as 0 is a saddle."""
        for entry in range(1, x.size):
            slot = self.slots[x.coordinates[entry]]
            if slot >= FIRST_SLOT:
                frequency = self.frequency(slot)
                step = share * self.terms.step_size(slot, frequency)
                self.terms.add(slot, -step * self.term_gradient(x.values[entry]))
                if _is_category(x, entry):
                    step = share * self.factors.step_size(slot, frequency)
                    self.factors.add(slot, -step * self.factor_gradient(slot))
                    if self.counts[slot] == 1:
                        self.add_noise(slot, x.coordinates[entry])

    @inlined
    def frequency(self, slot: int) -> float:
        return self.counts[slot] / self.n_steps

    @inlined
    def term_gradient(self, value: float) -> Pack:
        return value * simd.load(self.terms.slopes, 0)

    @inlined
    def factor_gradient(self, slot: int) -> Pack:
        others = simd.load(self.sums, 2 * RANK) - self.factors.vector(slot)
        return others * simd.load(self.factors.slopes, 0)

    @inlined
    def add_noise(self, slot: int, coordinate: int) -> None:
        """It follows from the coordinate, since slots depend on the order of a row's keys."""
        bits = random_bits(np.uint64(0), coordinate)
        for r in range(RANK):
            is_up = (bits >> np.uint64(r)) & np.uint64(1)
            self.factors.vectors[slot, r] += defaults.FACTOR_NOISE * (2.0 * is_up - 1)

    @interpretable
    def has_room(self, width: int) -> bool:
        return len(self.counts) >= min(self.n_slots + width, MOST_SLOTS)

    def make_room(self, width: int) -> None:
        if not self.has_room(width):
            self.reserve(min(2 * (self.n_slots + width), MOST_SLOTS))

    def reserve(self, capacity: int) -> None:
        self.counts = resized(self.counts, capacity)
        for embedding in self.embeddings:
            embedding.resize(capacity)

    def resize(self, n_coordinates: int) -> None:
        self.slots = resized(self.slots, n_coordinates)

    def restart_steps(self) -> None:
        for embedding in self.embeddings:
            embedding.gradients2 = np.zeros_like(embedding.gradients2)


@inlined
def _is_category(x: Vector, entry: int) -> bool:
    """A number's presence has an odd coordinate too, but is 1 only before the number has a slot."""
    return x.coordinates[entry] & 1 == 1 and x.values[entry] == 1
