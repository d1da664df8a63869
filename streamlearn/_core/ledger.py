"""The sums behind the risk report."""

import math
import sys

from .._jit.compiler import inlined
from .rows.example import Example
from .state import Merge, Sizes, State, require, saved

STRETCH = 500  # rows


class Ledger(State, saved_as="ledger"):
    """A convex loss lies above its tangents, so no u in the ball of radius D has a mean loss under

        T / Σ w_t,        T = Σ [ℓ(z_t) − g_t·z_t] − D ‖Σ g_t φ(x_t)‖,

    where ℓ and g have the sample weight w_t in them. That is the dual objective at the slopes g_t.
    The slopes s g_t are as valid for any s in [0, 1], and by each loss's `surplus` give at least

        s T − A s log s + C s(1 − s),

    whose maximum is never under T or 0. The ledger keeps the scalars of that bound, and the space
    keeps the vector Σ g_t φ(x_t).

    A tangent at one model's iterate bounds the loss of every predictor with the same features and
    classes, so in a merge those tangents add up. Other rows count with the bound 0 of every loss.
    """

    n: int = saved(most="rows", merge=Merge.BOOKED_SUM)
    weight: float = saved(merge=Merge.BOOKED_SUM)
    loss: float = saved(merge=Merge.BOOKED_SUM)
    tangents: float = saved(merge=Merge.COMPARABLE_SUM)
    entropic: float = saved(merge=Merge.COMPARABLE_SUM)  # A
    quadratic: float = saved(merge=Merge.COMPARABLE_SUM)  # C
    served: float = saved(merge=Merge.BOOKED_SUM)  # the model's, in its first ledger; inf if lost
    largest_features2: float = saved(merge=Merge.MAX)  # R²
    largest_target2: float = saved(merge=Merge.MAX)
    is_unweighted: bool = saved(True, merge=Merge.BOOKED_ALL)

    def check(self, sizes: Sizes) -> None:
        is_consistent = self.weight == self.n if self.is_unweighted else self.weight > 0
        require(is_consistent, "its weight disagrees with its count")

    @inlined
    def record(self, example: Example, loss: float, slope_times_score: float, phi2: float) -> None:
        self.n += 1
        self.weight += example.weight
        self.loss += loss
        self.tangents += loss - slope_times_score
        self.is_unweighted &= example.weight == 1
        target2 = 0.0
        for value in example.target:
            target2 += 0.0 if math.isnan(value) else value * value
        self.largest_features2 = max(self.largest_features2, phi2)
        self.largest_target2 = max(self.largest_target2, target2)

    @inlined
    def add_surplus(self, entropic: float, quadratic: float) -> None:
        self.entropic += entropic
        self.quadratic += quadratic


def scaled_dual(tangents: float, entropic: float, quadratic: float) -> float:
    """The maximum over s of the `Ledger`'s bound, given T, A and C. It is concave in s."""
    low, high = math.log(sys.float_info.min), 0.0  # of log s, which can be far below 0
    while high - low > 1e-9:
        middle = (low + high) / 2
        slope = tangents - entropic * (middle + 1) + quadratic * (1 - 2 * math.exp(middle))
        low, high = (middle, high) if slope > 0 else (low, middle)
    s = math.exp(high)
    return max(s * (tangents - entropic * high + quadratic * (1 - s)), 0.0)


class ServedLoss(State, saved_as="served_loss"):
    """The loss of the predictions that were served, in the user's units.

    The recent rows are a full stretch and the current one, so that an early disaster leaves them.
    Beside it are the losses that θ and θ̄ would have had, each served alone.
    """

    weight: float = saved(merge=Merge.BOOKED_SUM)
    loss: float = saved(merge=Merge.BOOKED_SUM)
    n_current: int = saved(most="rows", merge=Merge.SUM)
    current_weight: float = saved(merge=Merge.SUM)
    current_loss: float = saved(merge=Merge.SUM)
    previous_weight: float = saved(merge=Merge.SUM)
    previous_loss: float = saved(merge=Merge.SUM)
    iterates_weight: float = saved(merge=Merge.BOOKED_SUM)  # less than `weight` in an old file
    last_loss: float = saved(merge=Merge.BOOKED_SUM)
    average_loss: float = saved(merge=Merge.BOOKED_SUM)
    has_late_labels: bool = saved(merge=Merge.MAX)  # if so, rows were served before these losses

    def check(self, sizes: Sizes) -> None:
        require(self.n_current <= STRETCH, "its current stretch is too long")

    def finish_merge(self) -> None:
        """The recent rows of all the models make one stretch."""
        self.previous_weight += self.current_weight
        self.previous_loss += self.current_loss
        self.n_current, self.current_weight, self.current_loss = 0, 0.0, 0.0

    @inlined
    def record(self, weight: float, loss: float, last_loss: float, average_loss: float) -> None:
        if self.n_current == STRETCH:
            self.previous_weight, self.previous_loss = self.current_weight, self.current_loss
            self.n_current, self.current_weight, self.current_loss = 0, 0.0, 0.0
        self.n_current += 1
        self.weight += weight
        self.loss += weight * loss
        self.current_weight += weight
        self.current_loss += weight * loss
        self.iterates_weight += weight
        self.last_loss += weight * last_loss
        self.average_loss += weight * average_loss
