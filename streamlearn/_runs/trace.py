"""The points of a report's curves, in memory that hardly grows."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from .._estimators.risk import RiskReport
from .._sources import RowBatch
from .._storage import trees
from .._storage.trees import Tree
from .metrics import Metrics
from .position import shuffle_seed


class Point(NamedTuple):
    """The metrics' total loss and weight after a row, and the risk report at that moment."""

    row: float
    loss: float
    weight: float
    n: float
    online_risk: float
    lower_bound: float
    bound: float


def next_point(row: int) -> int:
    """The first row from this one on that gets a point: 16 for each doubling of the stream."""
    spacing = 1 << max(0, row.bit_length() - 5)
    return -(-row // spacing) * spacing


def stretches(batch: RowBatch) -> Iterator[tuple[RowBatch, int | None]]:
    """The batch, cut after each row that gets a point. Those pieces come with the row's count.

    Rows are counted in the order in which they are learned, which a shuffle changes.
    """
    counts, start = batch.rows, 0
    if shuffle_seed(batch.position) is not None:
        counts = np.arange(1 - len(batch), 1) + batch.position["rows"]
    while start < len(batch):
        due = next_point(int(counts[start]))
        end = int(np.searchsorted(counts, due, "right"))
        yield batch.part(start, end), due if counts[end - 1] == due else None
        start = end


def point(row: int, metrics: Metrics, risk: RiskReport) -> Point:
    return Point(
        row=row,
        loss=metrics.loss,
        weight=metrics.weight,
        n=risk.n,
        online_risk=risk.online_risk,
        lower_bound=risk.lower_bound,
        bound=risk.bound,
    )


@dataclass
class Trace:
    points: list[Point] = field(default_factory=list)

    def to_tree(self) -> Tree:
        return {"points": np.array([_saved_point(point) for point in self.points], float)}

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        return cls(list(map(_loaded_point, trees.field(tree, "points", np.ndarray).tolist())))


def _saved_point(p: Point) -> list[float]:
    return [p.row, p.loss, p.weight, p.n, p.online_risk, p.lower_bound, p.bound]


def _loaded_point(values: list[float]) -> Point:
    row, loss, weight, n, risk, lower, bound = values
    return Point(
        row=row, loss=loss, weight=weight, n=n, online_risk=risk, lower_bound=lower, bound=bound
    )
