"""The outcomes of a stretch of a kernel machine's points, from which it learns its distance."""

import math
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from ..._jit.arrays import F64, I64, F64x2, resized
from ..._jit.compiler import compiled
from ..._jit.struct import interpretable
from .. import defaults
from ..drift import Alarm
from ..maps.metric import Metric
from ..maps.points import Points
from ..rows.example import Example
from ..state import Merge, Sizes, State, require, saved, setting
from .jobs import Job
from .metric_learning import MOST_COORDINATES, learning_metric, median_distance

HELD_ONE_IN, FEWEST_HELD = 8, 6  # of a lesson's points, over whose rows it is worked out

OUTCOME = np.dtype(
    [
        ("loss", "f8"),  # of the machine's prediction
        *((name, "f8") for name in ("weight", "step_damping", "run_damping", "pace")),
        ("label", "u4"),
        ("is_minority", "u4"),
    ]
)
OutcomeTable = Annotated[NDArray[Any], OUTCOME, 1]


class Lessons(State, saved_as="lessons"):
    """All that an `Example` has beside its features, for the points from `first` on.

    A lesson is due when the table is full. The first few cover all the points. After those the
    table is closed, but opens now and then, and when the loss rises, for a *challenge*: a lesson
    on new points alone, which counts only if it predicts better. With no table there are none.

    The distance comes from the first `n_taught` points. It is worked out while the others arrive.
    """

    median_share: float = setting()  # of the median distance, for the unit; 0 to leave that alone
    outcomes: OutcomeTable = saved(shape=("points",), merge=Merge.REFIT)
    targets: F64x2 = saved(shape=("points", "columns"), merge=Merge.REFIT)
    is_open: bool = saved(merge=Merge.REFIT)
    first: int = saved(most="rows", merge=Merge.REFIT)  # over 0 in a challenge
    alarm: Alarm = saved()
    patience: float = saved(defaults.CHALLENGE_EVERY, merge=Merge.REFIT)  # rows to a challenge

    def __init__(self, n_points: int, n_targets: int, median_share: float = 0.0) -> None:
        super().__init__(
            median_share=median_share,
            outcomes=np.zeros(n_points, OUTCOME),
            targets=np.zeros((n_points, n_targets if n_points else 0)),
            is_open=n_points > 0,
            alarm=Alarm(),
        )

    def check(self, sizes: Sizes) -> None:
        n_columns = sizes["targets"] if len(self.outcomes) else 0
        require(self.targets.shape[1] == n_columns, "they are for other targets")
        require(np.all(self.outcomes["label"] < max(2, sizes["scores"])), "one has no such class")

    def add_target(self) -> None:
        if self.targets.size:
            self.targets = resized(self.targets, self.targets.shape[1] + 1, axis=1)
            self.targets[:, -1] = math.nan

    def open_for(self, n_points: int) -> None:
        """Begin a new table, from the first point."""
        self.outcomes = np.zeros(n_points, OUTCOME)
        self.targets = np.zeros((n_points, self.targets.shape[1]))
        self.is_open, self.first = True, 0

    def close(self) -> None:
        if len(self.outcomes):
            self.open_for(defaults.CHALLENGE_POINTS)
            self.is_open = False

    @interpretable
    def is_due(self, n_points: int) -> bool:
        return self.is_open and n_points - self.first == len(self.outcomes)

    @interpretable
    def is_nearly_due(self, n_points: int) -> bool:
        return self.is_open and n_points - self.first >= self.n_taught()

    @interpretable
    def n_taught(self) -> int:
        """A challenge is judged on the others, which its distance must not have seen."""
        n = len(self.outcomes)
        n_held = defaults.JUDGED_POINTS
        if not self.first:
            n_held = min(max(n // HELD_ONE_IN, FEWEST_HELD), n_held)
        return max(n - n_held, n // 2)

    @compiled
    def take_in(self, example: Example, loss: float, point: int, may_open: bool) -> None:
        """If it is then open, the example must become this point."""
        self.patience = 0 if self.alarm.rings(loss) else self.patience - 1
        if self.patience <= 0 and may_open and not self.is_open and point > 0:
            self.is_open, self.first, self.patience = True, point, defaults.CHALLENGE_EVERY
        if not self.is_open:
            return
        own = self.outcomes[point - self.first]
        own.weight, own.label, own.is_minority = example.weight, example.label, example.is_minority
        own.step_damping, own.run_damping = example.step_damping, example.run_damping
        own.pace, own.loss = example.pace, loss
        for k in range(len(example.target)):
            self.targets[point - self.first, k] = example.target[k]

    @compiled
    def recall(self, i: int, example: Example) -> None:
        own = self.outcomes[i]
        example.weight, example.label, example.is_minority = own.weight, own.label, own.is_minority
        example.step_damping, example.run_damping = own.step_damping, own.run_damping
        example.pace = own.pace
        for k in range(len(example.target)):
            example.target[k] = self.targets[i, k]

    def finding_distance(self, points: Points) -> Job[Points]:
        """The taught points, `unindexed`, with the unit and the metric that they suggest."""
        n = self.n_taught()
        own = points.span(self.first, self.first + n)
        if self.median_share:
            latest = own.span(max(n // 2, n - defaults.WARM_UP_ROWS), n)
            X = latest.as_matrix(np.arange(latest.size), np.unique(latest.coordinates))
            own.unit = self.median_share * median_distance(X) or own.unit
            yield
        if len(self.outcomes) >= defaults.FEWEST_FOR_METRIC:
            taught = np.arange(n)[-defaults.MOST_FOR_METRIC :]
            columns, weights = own.commonest(MOST_COORDINATES), self.outcomes["weight"][taught]
            X, outcomes = own.as_matrix(taught, columns), self._as_numbers(taught)
            present = Metric() if self.first else own.metric
            yield
            own.metric = yield from learning_metric(columns, X, outcomes, weights, present)
            yield
        return own

    def judged_losses(self, n_points: int) -> tuple[F64, F64]:
        """The weighted losses, and the weights, of the points that a challenge is judged on."""
        judged = self.outcomes[:n_points][-defaults.JUDGED_POINTS :]
        return judged["weight"] * judged["loss"], judged["weight"]

    def is_beaten_by(self, challenger: "Lessons") -> bool:
        """Whether its gain is both worth having and more than noise."""
        ours, theirs = (own.judged_losses(len(self.outcomes))[0] for own in (self, challenger))
        gains = (ours - theirs) / (ours.sum() + 1e-300)
        noise = defaults.CHALLENGE_DEVIATIONS * gains.std() * math.sqrt(len(gains))
        return bool(gains.sum() > max(defaults.CHALLENGE_GAIN, noise))

    def _as_numbers(self, points: I64) -> F64x2:
        """A column for each target, with 0 for a gap, or for each class but one of two."""
        if self.targets.size:
            return np.nan_to_num(self.targets[points])
        labels = self.outcomes["label"][points]
        classes = np.unique(labels)
        return (labels[:, None] == classes[int(len(classes) == 2) :]).astype(float)
