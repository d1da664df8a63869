"""The outcomes of a kernel machine's first points, from which it learns its distance."""

import math
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from ..._jit.arrays import F64x2, resized
from ..._jit.compiler import compiled
from ..rows.example import Example
from ..state import Merge, Sizes, State, require, saved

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

    outcomes: OutcomeTable = saved(shape=("points",), merge=Merge.REFIT)
    targets: F64x2 = saved(shape=("points", "columns"), merge=Merge.REFIT)

    @classmethod
    def due_at(cls, n_points: int, n_targets: int) -> "Lessons":
        targets = np.zeros((n_points, n_targets * (n_points > 0)))
        return cls(outcomes=np.zeros(n_points, OUTCOME), targets=targets)

    def check(self, sizes: Sizes) -> None:
        n_columns = sizes["targets"] if len(self.outcomes) else 0
        require(self.targets.shape[1] == n_columns, "they are for other targets")
        require(np.all(self.outcomes["label"] < max(2, sizes["scores"])), "one has no such class")

    def add_target(self) -> None:
        if self.targets.size:
            self.targets = resized(self.targets, self.targets.shape[1] + 1, axis=1)
            self.targets[:, -1] = math.nan

    def as_numbers(self, points: slice) -> F64x2:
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
