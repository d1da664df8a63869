"""A run's prediction intervals: how it comes by them, their columns and their scores."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._estimators.conformal import ConformalRegressor
from .._jit.arrays import F64, F64x2
from .._scoring import ratio
from .._storage import trees
from .._storage.trees import NUMBER, Tree
from . import errors
from .families import Predictor, task_of

ENDS = ("lower", "upper")


def level_of(predictor: Predictor) -> float | None:
    """None if it gives no intervals."""
    return predictor.level if isinstance(predictor, ConformalRegressor) else None


def columns_of(predictor: Predictor) -> tuple[str, ...]:
    """The names of the `extras` in its answers."""
    return ENDS if isinstance(predictor, ConformalRegressor) else ()


def as_columns(intervals: F64x2) -> dict[str, F64]:
    return dict(zip(ENDS, intervals.T, strict=True))


def check_task(task: str | None) -> None:
    if task == "classification":
        raise errors.IntervalsOfClasses("only the task of regression has prediction intervals")


def at_level(predictor: Predictor, level: float | None) -> Predictor:
    """The predictor with intervals at this level, which must be that of any it has already."""
    if level is None or level == level_of(predictor):
        return predictor
    check_task(task_of(predictor))
    if (own := level_of(predictor)) is not None:
        raise errors.OtherLevel(f"the model's intervals are at level {own}, not {level}")
    return ConformalRegressor(predictor, level=level)


def check_resumed_at(predictor: Predictor, level: float | None) -> None:
    """A checkpoint's intervals cannot change, but need not be asked for again."""
    if level not in (None, own := level_of(predictor)):
        has = "no intervals" if own is None else f"intervals at level {own}"
        error = errors.ResumedAtOtherLevel(f"the checkpoint has {has}")
        error.level = own
        raise error


@dataclass
class IntervalScores:
    """Of the finite intervals that rows were served. As in calibration, each row counts once."""

    rows: int = 0
    covered: int = 0
    width: float = 0.0  # their sum

    def update(self, targets: F64, columns: dict[str, F64]) -> None:
        lower, upper = (columns[name] for name in ENDS)
        is_finite = np.isfinite(lower) & np.isfinite(upper)
        lower, targets, upper = lower[is_finite], targets[is_finite], upper[is_finite]
        self.rows += len(targets)
        self.covered += int(np.count_nonzero((lower <= targets) & (targets <= upper)))
        self.width += float((upper - lower).sum())

    def scores(self) -> dict[str, float]:
        coverage, mean_width = ratio(self.covered, self.rows), ratio(self.width, self.rows)
        return {"coverage": coverage, "mean_width": mean_width}

    def to_tree(self) -> Tree:
        return {"rows": self.rows, "covered": self.covered, "width": self.width}

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        rows, covered = (trees.field(tree, key, int) for key in ("rows", "covered"))
        trees.require(0 <= covered <= rows, "its counts of intervals disagree")
        return cls(rows, covered, trees.field(tree, "width", NUMBER))
