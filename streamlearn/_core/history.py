"""The makings of the risk report, kept at spaced-out rows."""

import math
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from .._jit.arrays import resized
from .._jit.compiler import compiled, inlined
from .learners.learner import SgdLearner
from .ledger import ServedLoss
from .state import Merge, Sizes, State, require, saved

POINTS_A_DOUBLING = 8  # so that 2⁶³ rows make under 500
FIRST_CAPACITY = 40  # points, which last for 128 rows

POINT = np.dtype(
    [
        ("row", "i8"),
        ("n", "i8"),
        ("is_intact", "?"),  # whether θ is exact and the rows unweighted, as the theorem needs
        *((name, "f8") for name in ("online_risk", "served_risk")),
        *((name, "f8") for name in ("tangents", "entropic", "quadratic")),  # T, A and C, as means
        *((name, "f8") for name in ("G", "D", "R", "bound_factor")),
        *((name, "f8") for name in ("progressive_loss", "recent_loss")),
        *((name, "f8") for name in ("last_loss", "average_loss")),
    ]
)

Points = Annotated[NDArray[Any], POINT, 1]


class History(State, saved_as="history"):
    """Compiled code takes the points, so that they cost the loop next to nothing."""

    n_rows: int = saved(merge=Merge.COUNT)
    next_row: int = saved(merge=Merge.REFIT)  # that gets a point
    points: Points = saved(shape=("capacity",), merge=Merge.REFIT)
    size: int = saved(most="capacity", merge=Merge.REFIT)

    def __init__(self, capacity: int = FIRST_CAPACITY) -> None:
        super().__init__(points=np.zeros(capacity, POINT))

    def check(self, sizes: Sizes) -> None:
        require(self.n_rows == sizes["rows"], "it has seen other rows")
        require(self.next_row <= 2 * self.n_rows, "its next point is too far off")
        require(not self.is_full, "it has no room for another point")

    @property
    def is_full(self) -> bool:
        return self.size == len(self.points)

    def make_room(self) -> None:
        if self.is_full:
            self.points = resized(self.points, 2 * self.size)

    def go_on_from(self, earlier: "History", learner: SgdLearner, served: ServedLoss) -> None:
        """Take on the points of the model that this one has grown from, and add one if due."""
        self.points, self.size = earlier.points.copy(), earlier.size
        self.next_row = earlier.next_row
        if self.n_rows >= self.next_row:
            self.add_point(learner, served)
            self.make_room()

    @inlined
    def observe(self, learner: SgdLearner, served: ServedLoss) -> None:
        """Take in a row that has been learned. There must be room."""
        self.n_rows += 1
        if self.n_rows >= self.next_row:
            self.add_point(learner, served)

    @compiled
    def add_point(self, learner: SgdLearner, served: ServedLoss) -> None:
        """A mean of no rows is NaN."""
        point, space, ledger = self.points[self.size], learner.space, learner.sgd.ledger
        self.size += 1
        spacing = 1
        while 2 * POINTS_A_DOUBLING * spacing <= self.n_rows:
            spacing *= 2
        self.next_row = (self.n_rows // spacing + 1) * spacing

        D = space.radius if math.isfinite(space.radius) else math.sqrt(space.largest_norm2)
        R, largest_target = math.sqrt(ledger.largest_features2), math.sqrt(ledger.largest_target2)
        point.G = learner.sgd.loss.lipschitz(space.n_scores_in_G(), D * R, largest_target)
        point.D, point.R, point.bound_factor = D, R, space.bound_factor()
        point.row, point.n = self.n_rows, ledger.n
        point.is_intact = space.is_exact and ledger.is_unweighted

        tangents = ledger.tangents - D * (space.retired_norm + space.gradient_norm())
        point.tangents = _mean(tangents, ledger.weight)
        point.entropic = _mean(ledger.entropic, ledger.weight)
        point.quadratic = _mean(ledger.quadratic, ledger.weight)
        point.online_risk = _mean(ledger.loss, ledger.weight)
        point.served_risk = _mean(ledger.served, ledger.weight)

        recent_weight = served.previous_weight + served.current_weight
        point.recent_loss = _mean(served.previous_loss + served.current_loss, recent_weight)
        point.progressive_loss = _mean(served.loss, served.weight)
        point.last_loss = _mean(served.last_loss, served.iterates_weight)
        point.average_loss = _mean(served.average_loss, served.iterates_weight)


@compiled
def _mean(total: float, weight: float) -> float:
    return total / weight if weight else math.nan
