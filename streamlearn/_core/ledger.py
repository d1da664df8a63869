"""The sums behind the risk report."""

import math

from .._jit.compiler import inlined
from .rows.example import Example
from .state import Merge, Sizes, State, require, saved

STRETCH = 500  # rows


class Ledger(State, saved_as="ledger"):
    """A convex loss lies above its tangents, so no u in the ball of radius D has a mean loss under

        ( Σ [ℓ(z_t) − g_t·z_t] − D ‖Σ g_t φ(x_t)‖ ) / Σ w_t,

    where ℓ and g have the sample weight w_t in them. The ledger keeps the scalars of that bound,
    and the space keeps the vector Σ g_t φ(x_t).

    A tangent at one model's iterate bounds the loss of every predictor with the same features and
    classes, so in a merge those tangents add up. Other rows count with the bound 0 of every loss.
    """

    n: int = saved(most="rows", merge=Merge.BOOKED_SUM)
    weight: float = saved(merge=Merge.BOOKED_SUM)
    loss: float = saved(merge=Merge.BOOKED_SUM)
    tangents: float = saved(merge=Merge.COMPARABLE_SUM)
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


class ServedLoss(State, saved_as="served_loss"):
    """The loss of the predictions that were served, in the user's units.

    The recent rows are a full stretch and the current one, so that an early disaster leaves them.
    """

    weight: float = saved(merge=Merge.BOOKED_SUM)
    loss: float = saved(merge=Merge.BOOKED_SUM)
    n_current: int = saved(most="rows", merge=Merge.SUM)
    current_weight: float = saved(merge=Merge.SUM)
    current_loss: float = saved(merge=Merge.SUM)
    previous_weight: float = saved(merge=Merge.SUM)
    previous_loss: float = saved(merge=Merge.SUM)

    def check(self, sizes: Sizes) -> None:
        require(self.n_current <= STRETCH, "its current stretch is too long")

    def finish_merge(self) -> None:
        """The recent rows of all the models make one stretch."""
        self.previous_weight += self.current_weight
        self.previous_loss += self.current_loss
        self.n_current, self.current_weight, self.current_loss = 0, 0.0, 0.0

    @property
    def mean(self) -> float:
        return self.loss / self.weight

    @property
    def recent(self) -> float:
        weight = self.previous_weight + self.current_weight
        return (self.previous_loss + self.current_loss) / weight

    @inlined
    def record(self, weight: float, loss: float) -> None:
        if self.n_current == STRETCH:
            self.previous_weight, self.previous_loss = self.current_weight, self.current_loss
            self.n_current, self.current_weight, self.current_loss = 0, 0.0, 0.0
        self.n_current += 1
        self.weight += weight
        self.loss += weight * loss
        self.current_weight += weight
        self.current_loss += weight * loss
