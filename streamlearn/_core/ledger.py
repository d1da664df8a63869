"""The sums behind the risk report."""

import math

from .compiler import inlined
from .struct import Struct

STRETCH = 500  # rows


class Ledger(Struct):
    """A convex loss lies above its tangents, so no u in the ball of radius D has a mean loss under

        ( Σ [ℓ(z_t) − g_t·z_t] − D ‖Σ g_t φ(x_t)‖ ) / Σ w_t.

    The ledger keeps the scalars of that bound. The vector Σ g_t φ(x_t) lives beside the weights.
    """

    n: int
    weight: float
    loss: float
    tangents: float
    retired_norm: float  # the norms of gradient sums that are no longer held, added up
    largest_features2: float
    largest_target2: float
    is_unweighted: bool = True

    @inlined
    def record(self, weight: float, loss: float, slope_times_score: float) -> None:
        self.n += 1
        self.weight += weight
        self.loss += weight * loss
        self.tangents += weight * (loss - slope_times_score)
        self.is_unweighted &= weight == 1

    @inlined
    def largest_features(self) -> float:
        return math.sqrt(self.largest_features2)


class Progress(Struct):
    """The loss of the predictions that were served, in the user's units.

    The recent rows are a full stretch and the current one, so that an early disaster leaves them.
    """

    weight: float
    loss: float
    n_current: int
    current_weight: float
    current_loss: float
    previous_weight: float
    previous_loss: float

    @property
    def recent(self) -> float:
        return (self.previous_loss + self.current_loss) / (
            self.previous_weight + self.current_weight
        )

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
