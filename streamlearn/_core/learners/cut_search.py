"""Looks for cuts across which the loss's slope differs.

A leaf draws candidates, and sums the gradient g on the left of each, and in all. With n rows, of
which n_l go left and n_r right, a candidate has

    excess = Σ_left g − (n_l / n) Σ g        gain = ‖excess‖² (1 / n_l + 1 / n_r) / mean ‖g‖²,

which is about 1 for a cut that tells nothing.
"""

import math
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from ..._jit import simd
from ..._jit.arrays import F32, F64, I64, F32x2, F32x3, F64x2, U32x2, aligned_zeros, resized
from ..._jit.compiler import compiled, inlined
from ..._jit.simd import LANES, WIDE_LANES
from .. import defaults
from ..maps.hashing import random_bits, random_share
from ..rows.example import Vector
from ..state import Merge, Sizes, State, require, saved, scratch
from .jobs import Job, lots

N_CUTS = LANES  # so that a leaf's candidates are one pack
SEARCHES_A_SLICE = 256

SEARCH = np.dtype(
    [
        ("wait", "f8"),  # the rows that it sums before it decides
        ("squares", "f8"),  # Σ‖g‖²
        ("visits", "f8"),  # its recent rows: a pruning forgets them, or a share
        ("n_rows", "u4"),  # since it drew its features, that row included; 0 if it is to draw
        ("depth", "u4"),  # of its leaf
    ]
)
SearchTable = Annotated[NDArray[Any], SEARCH, 1]

BY_SEARCH = ("table", "features", "thresholds", "n_left", "left_sums", "sums")


class CutSearch(State, saved_as="cut_search"):
    """One search for each leaf. Gradients are in units of the usual sample weight.

    A candidate's feature is one that the leaf's first row has, and its threshold lies between that
    row's value and the second's. So it is inside the cell, and needs no record of past values.
    """

    table: SearchTable = saved(shape=("searches",), merge=Merge.REFIT)
    features: U32x2 = saved(shape=("searches", "cuts"), merge=Merge.REFIT)
    thresholds: F64x2 = saved(shape=("searches", "cuts"), merge=Merge.REFIT)
    n_left: F32x2 = saved(shape=("searches", "cuts"), merge=Merge.REFIT)
    left_sums: F32x3 = saved(shape=("searches", "scores", "cuts"), merge=Merge.REFIT)
    sums: F32x2 = saved(shape=("searches", "scores"), merge=Merge.REFIT)
    worth: F32 = saved(shape=("features",), merge=Merge.REFIT)  # the gains of each one's past cuts
    n_draws: int = saved(merge=Merge.MAX)
    usual_weight: float = saved(merge=Merge.MEAN)
    usual_square: float = saved(merge=Merge.MEAN)  # of ‖g‖

    gradient: F32 = scratch()
    square: float = scratch()
    lanes: F32 = scratch()  # one number for each candidate

    def __init__(self, n_trees: int) -> None:
        self.features = np.zeros((n_trees, N_CUTS), np.uint32)
        self.thresholds = np.zeros((n_trees, N_CUTS))
        self.n_left = np.zeros((n_trees, N_CUTS), np.float32)
        self.table, self.worth = np.zeros(n_trees, SEARCH), np.zeros(1, np.float32)
        # Trees that decided at the same rows would all draw the same thresholds.
        self.table["wait"] = defaults.FIRST_WAIT * (0.5 + np.arange(n_trees) / n_trees)
        self.start_afresh(n_scores=1)
        super().__init__()

    def rebuild(self) -> None:
        self.gradient = np.zeros(self.sums.shape[1], np.float32)
        self.lanes = aligned_zeros([N_CUTS], np.float32)

    def check(self, sizes: Sizes) -> None:
        require(self.features.shape[1] == N_CUTS, "it has another number of candidates")
        require(len(self.worth) == sizes["coordinates"] // 2, "it is for other features")
        require(np.all(self.features < len(self.worth)), "a candidate has no such feature")

    def keeping(self, chosen: I64, capacity: int) -> Job[None]:
        """Keep only these searches, with room for `capacity`."""
        old = [getattr(self, name) for name in BY_SEARCH]
        new = [resized(own[:0], capacity) for own in old]
        for lot in lots(0, len(chosen), SEARCHES_A_SLICE):
            yield
            for source, target in zip(old, new, strict=True):
                source.take(chosen[lot], axis=0, out=target[lot], mode="clip")  # or it would buffer
        for name, own in zip(BY_SEARCH, new, strict=True):
            setattr(self, name, own)

    def start_afresh(self, n_scores: int) -> None:
        """Have every leaf draw again, and sum gradients of this length."""
        self.table = self.table.copy()
        self.table["n_rows"] = 0
        self.left_sums = aligned_zeros((len(self.table), n_scores, N_CUTS), np.float32)
        self.sums = np.zeros((len(self.table), n_scores), np.float32)
        self.rebuild()

    @compiled
    def take_in(self, gradient: F64, weight: float, rate: float) -> None:
        """Begin on a row. `rate` is that of the usual weight and square."""
        self.usual_weight = (1 - rate) * self.usual_weight + rate * weight
        self.square = 0.0
        for k in range(len(gradient)):
            self.gradient[k] = slope = gradient[k] / self.usual_weight if weight > 1e-300 else 0.0
            self.square += slope * slope
        self.usual_square += rate * (self.square - self.usual_square)

    @inlined
    def prefetch(self, s: int) -> None:
        """The searches do not fit in the cache, and a row visits them at random."""
        for start in 0, WIDE_LANES:
            simd.prefetch(self.thresholds, s * N_CUTS + start)
        simd.prefetch(self.features, s * N_CUTS)
        simd.prefetch(self.n_left, s * N_CUTS)
        simd.prefetch(self.left_sums, s * N_CUTS * len(self.gradient))
        simd.prefetch(self.sums, s * len(self.gradient))
        simd.prefetch(self.table, s)

    @inlined
    def observe(self, s: int, row: Vector, values: F64) -> bool:
        """Give the row, whose `values` are by feature, to a search. True if it can now decide."""
        search, goes_left = self.table[s], self.lanes
        search.visits += 1
        search.n_rows += 1
        if search.n_rows == 1:
            self.draw_features(s, row)
            return False
        if search.n_rows == 2:
            self.draw_thresholds(s, values)
        features, thresholds = self.features[s], self.thresholds[s]
        for c in range(N_CUTS):
            goes_left[c] = values[features[c]] <= thresholds[c]
        left, n_left, left_sums = simd.load(goes_left, 0), self.n_left[s], self.left_sums[s]
        simd.store(n_left, 0, simd.load(n_left, 0) + left)
        for k in range(len(self.gradient)):
            at = k * N_CUTS
            simd.store(left_sums, at, simd.load(left_sums, at) + left * self.gradient[k])
            self.sums[s, k] += self.gradient[k]
        search.squares += self.square
        return search.n_rows >= search.wait

    @compiled
    def draw_features(self, s: int, row: Vector) -> None:
        """Each candidate takes one of the row's, with odds of about its worth plus the mean worth.

        A feature's random time depends on it alone, so the order of a row's keys does not matter.
        """
        features, thresholds, best = self.features[s], self.thresholds[s], self.lanes
        mean_worth = 1.0
        for i in range(row.size):
            mean_worth += self.worth[row.coordinates[i] >> 1] / row.size
        self.n_draws += 1
        key = random_bits(np.uint64(0), self.n_draws)
        for c in range(N_CUTS):
            features[c], thresholds[c], best[c] = 0, 0.0, math.inf
        for i in range(row.size):
            feature, value = row.coordinates[i] >> 1, row.values[i]
            handicap = 1 / (mean_worth + self.worth[feature])
            for c in range(N_CUTS):
                time = handicap * random_share(key, feature * N_CUTS + c)
                if time < best[c]:
                    features[c], thresholds[c], best[c] = feature, value, time

    @compiled
    def draw_thresholds(self, s: int, values: F64) -> None:
        self.n_draws += 1
        key = random_bits(np.uint64(0), self.n_draws)
        for c in range(N_CUTS):
            second = values[self.features[s, c]]
            if not math.isnan(second):
                self.thresholds[s, c] += random_share(key, c) * (second - self.thresholds[s, c])
            self.n_left[s, c] = 0.0
        for k in range(len(self.gradient)):
            self.sums[s, k] = 0.0
            simd.store(self.left_sums[s], k * N_CUTS, simd.zeros_like(self.lanes))
        self.table[s].squares = 0.0

    @compiled
    def decide(self, s: int) -> int:
        """The best candidate, or −1 if none stands out from noise. The search will draw again."""
        search = self.table[s]
        n = search.n_rows - 1.0
        noise = (search.squares / n + self.usual_square) / 2 + 1e-300
        best, best_gain, padding = -1, defaults.LEAST_GAIN, defaults.SIDE_PADDING * n
        for c in range(N_CUTS):
            n_left, gain = self.n_left[s, c], 0.0
            for k in range(len(self.gradient)):
                gain += self.excess(s, c, k, n) ** 2
            gain *= (1 / (n_left + padding) + 1 / (n - n_left + padding)) / noise
            if gain > best_gain * (1 + 1e-4) and 0 < n_left < n:  # rounding must not break a tie
                best, best_gain = c, gain
        if best >= 0:
            self.worth[self.features[s, best]] += best_gain
        growth = defaults.WAIT_BY_DEPTH if best >= 0 else defaults.WAIT_BY_FAILURE
        search.n_rows, search.wait = 0, min(growth * search.wait, defaults.LONGEST_WAIT)
        return best

    @inlined
    def excess(self, s: int, c: int, k: int, n: float) -> float:
        return self.left_sums[s, k, c] - np.float64(self.sums[s, k]) * self.n_left[s, c] / n

    @inlined
    def branch(self, s: int, new: int, left_share: float) -> None:
        """Search `s` goes on for its leaf's left child, and `new` starts for the right one."""
        left, right = self.table[s], self.table[new]
        left.depth += 1
        right.wait, right.depth, right.n_rows = left.wait, left.depth, 0
        right.visits = (1 - left_share) * left.visits
        left.visits -= right.visits
