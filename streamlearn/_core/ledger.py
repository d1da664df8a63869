"""The sums behind the risk report."""

import math

from .compiler import inlined
from .struct import Struct

RECENT_RATE = 1e-3  # "recent" is about the last thousand rows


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
    """The loss of the predictions that were served, in the user's units."""

    weight: float
    loss: float
    recent: float

    @inlined
    def record(self, weight: float, loss: float) -> None:
        self.weight += weight
        self.loss += weight * loss
        self.recent += max(weight / self.weight, RECENT_RATE) * (loss - self.recent)
