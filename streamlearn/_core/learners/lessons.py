"""The outcomes of a kernel machine's first points, from which it learns its distance."""

import math
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray

from ..._jit.arrays import I64, F64x2, resized
from ..._jit.compiler import compiled
from .. import defaults
from ..maps.points import Points
from ..rows.example import Example
from ..state import Merge, Sizes, State, require, saved, setting
from .metric_learning import MOST_COORDINATES, learned_metric, median_distance

OUTCOME = np.dtype(
    [
        *((name, "f8") for name in ("weight", "step_damping", "run_damping", "pace")),
        ("label", "u4"),
        ("is_minority", "u4"),
    ]
)
OutcomeTable = Annotated[NDArray[Any], OUTCOME, 1]


class Lessons(State, saved_as="lessons"):
    """All that an `Example` has beside its features, for each point.

    The next lesson is due when the table is full. An empty one means that there will be no more.
    """

    median_share: float = setting()  # of the median distance, for the unit; 0 to leave that alone
    outcomes: OutcomeTable = saved(shape=("points",), merge=Merge.REFIT)
    targets: F64x2 = saved(shape=("points", "columns"), merge=Merge.REFIT)

    @classmethod
    def due_at(cls, n_points: int, n_targets: int, median_share: float = 0.0) -> Self:
        targets = np.zeros((n_points, n_targets * (n_points > 0)))
        return cls(median_share=median_share, outcomes=np.zeros(n_points, OUTCOME), targets=targets)

    def next_at(self, n_points: int) -> Self:
        return self.due_at(n_points, self.targets.shape[1], self.median_share)

    def measured_afresh(self, old: Points) -> Points:
        """The points, `unindexed`, with the unit and the metric that they now suggest.

        The latest one is kept out of the metric, so that a report always has a row to cover.
        """
        n, points = old.size, old.subset(np.arange(old.size))
        if self.median_share:
            latest = old.subset(np.arange(max(n // 2, n - defaults.WARM_UP_ROWS), n))
            X = latest.as_matrix(np.arange(latest.size), np.unique(latest.coordinates))
            points.unit = self.median_share * median_distance(X) or old.unit
        if n >= defaults.FEWEST_FOR_METRIC:
            taught = np.arange(max(0, n - 1 - defaults.MOST_FOR_METRIC), n - 1)
            columns, weights = old.commonest(MOST_COORDINATES), self.outcomes["weight"][taught]
            X, outcomes = old.as_matrix(taught, columns), self.as_numbers(taught)
            points.metric = learned_metric(columns, X, outcomes, weights, old.metric)
        return points

    def check(self, sizes: Sizes) -> None:
        n_columns = sizes["targets"] if len(self.outcomes) else 0
        require(self.targets.shape[1] == n_columns, "they are for other targets")
        require(np.all(self.outcomes["label"] < max(2, sizes["scores"])), "one has no such class")

    def add_target(self) -> None:
        if self.targets.size:
            self.targets = resized(self.targets, self.targets.shape[1] + 1, axis=1)
            self.targets[:, -1] = math.nan

    def as_numbers(self, points: I64) -> F64x2:
        """A column for each target, with 0 for a gap, or for each class but one of two."""
        if self.targets.size:
            return np.nan_to_num(self.targets[points])
        labels = self.outcomes["label"][points]
        classes = np.unique(labels)
        return (labels[:, None] == classes[int(len(classes) == 2) :]).astype(float)

    @compiled
    def keep(self, point: int, example: Example) -> None:
        own = self.outcomes[point]
        own.weight, own.label, own.is_minority = example.weight, example.label, example.is_minority
        own.step_damping, own.run_damping = example.step_damping, example.run_damping
        own.pace = example.pace
        for k in range(len(example.target)):
            self.targets[point, k] = example.target[k]

    @compiled
    def recall(self, point: int, example: Example) -> None:
        own = self.outcomes[point]
        example.weight, example.label, example.is_minority = own.weight, own.label, own.is_minority
        example.step_damping, example.run_damping = own.step_damping, own.run_damping
        example.pace = own.pace
        for k in range(len(example.target)):
            example.target[k] = self.targets[point, k]
