"""The points of a report's learning curve, in memory that hardly grows."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from .._sources import RowBatch
from .._storage import trees
from .._storage.trees import Tree
from .metrics import Metrics
from .position import shuffle_seed


class Point(NamedTuple):
    """The metrics' total loss and weight after a row."""

    row: float
    loss: float
    weight: float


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


def point(row: int, metrics: Metrics) -> Point:
    return Point(row, metrics.loss, metrics.weight)


@dataclass
class Trace:
    """`early_risk` is from a checkpoint of format 1, whose model kept no history of its own.

    It has rows of the row, n, the online risk, the lower bound and the bound.
    """

    points: list[Point] = field(default_factory=list)
    early_risk: list[list[float]] = field(default_factory=list)

    def to_tree(self) -> Tree:
        points = [[p.row, p.loss, p.weight] for p in self.points]
        return {"points": np.array(points, float), "early_risk": np.array(self.early_risk, float)}

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        points, early = (trees.field(tree, key, np.ndarray) for key in ("points", "early_risk"))
        trees.require(not len(early) or early.shape[1:] == (5,), "its early risk is misshapen")
        return cls(
            [Point(row, loss, weight) for row, loss, weight in points.tolist()], early.tolist()
        )
