"""Bounds a forest: the splits that change its recent scores least are undone."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._jit.arrays import F64, I64, F64x2
from ..maps.cells import CellTable, both_children, levels
from .jobs import Job, finished


class Trees(NamedTuple):
    """A forest as arrays by cell. The roots come first, and children after their parents."""

    n_trees: int
    cells: CellTable
    weights: F64x2  # θ's scores, and then θ̄'s
    gradients2: F64
    searches: dict[str, NDArray[Any]]  # `CutSearch`'s arrays, which only leaves use

    def at(self, chosen: I64) -> "Trees":
        """A copy of these cells, whose links the caller must mend."""
        searches = {name: own.take(chosen, axis=0) for name, own in self.searches.items()}
        cells, weights = self.cells.take(chosen), self.weights.take(chosen, axis=0)
        return Trees(self.n_trees, cells, weights, self.gradients2[chosen], searches)


def visits_within(trees: Trees) -> F64:
    """The recent rows of each cell, which only leaves count. It is never quite 0."""
    return _visits_within(trees, _parents_upwards(trees))


def pruned(trees: Trees, n_leaves: int, kept_visits: float = 0.0) -> Trees:
    """`pruning`, all at once."""
    return finished(pruning(trees, n_leaves, kept_visits))


def pruning(trees: Trees, n_leaves: int, kept_visits: float) -> Job[Trees]:
    """Keep the splits across which scores vary most over the recent rows.

    A cell that loses its descendants takes on their mean weight. Those in a region that the stream
    has left go first, since they have had no rows. `kept_visits` of those rows stay recent.
    """
    upwards = _parents_upwards(trees)
    yield
    n_trees, lefts = trees.n_trees, trees.cells["left"].astype(np.int64)
    visits, waits = _visits_within(trees, upwards), trees.searches["table"]["wait"].copy()
    yield
    means, priority = trees.weights.copy(), np.zeros(len(lefts))
    for parents in upwards:
        yield
        left, right = lefts[parents], lefts[parents] + 1
        on_left = means.take(left, axis=0)
        right_share, difference = (
            visits[right] / visits[parents],
            means.take(right, axis=0) - on_left,
        )
        means[parents] += on_left + right_share[:, None] * difference
        variation = visits[left] * right_share * np.sum(difference**2, axis=1)
        priority[parents] = np.max([variation, priority[left], priority[right]], axis=0)
        waits[parents] = np.minimum(waits[left], waits[right])

    splits = np.flatnonzero(lefts)
    order = splits[np.argsort(-priority[splits], kind="stable")]  # parents before their children
    kept, undone = np.split(order, [n_leaves - n_trees])
    yield
    staying = np.concatenate([np.arange(n_trees), both_children(np.sort(lefts[kept]))])
    places = np.zeros(len(lefts), np.int64)
    places[staying] = np.arange(len(staying))
    yield
    rest = trees.at(staying)
    yield
    table, bared = rest.searches["table"], np.flatnonzero(np.isin(staying, undone, kind="table"))
    table["wait"], table["visits"] = waits[staying], kept_visits * visits[staying]
    rest.cells["left"] = places[lefts[staying]]
    rest.cells[bared], rest.weights[bared], table["n_rows"][bared] = 0, means[staying[bared]], 0
    return rest


def _visits_within(trees: Trees, upwards: list[I64]) -> F64:
    visits, lefts = trees.searches["table"]["visits"] + 1e-6, trees.cells["left"]
    for parents in upwards:
        visits[parents] = visits[lefts[parents]] + visits[lefts[parents] + 1]
    return visits


def _parents_upwards(trees: Trees) -> list[I64]:
    """The cells that are cut, by level, the deepest first."""
    downwards = levels(trees.cells, np.arange(trees.n_trees))
    return [level[trees.cells["left"][level] > 0] for level in downwards][::-1]
