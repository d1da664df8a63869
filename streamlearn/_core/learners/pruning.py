"""Bounds a forest: the splits that change its recent scores least are undone."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._jit.arrays import F64, I64, F64x2
from ..maps.cells import CellTable, both_children, levels


class Trees(NamedTuple):
    """A forest as arrays by cell. The roots come first, and children after their parents."""

    n_trees: int
    cells: CellTable
    weights: F64x2  # θ's scores, and then θ̄'s
    gradients2: F64
    searches: dict[str, NDArray[Any]]  # `CutSearch`'s arrays, which only leaves use

    def at(self, chosen: I64) -> "Trees":
        """A copy of these cells, whose links the caller must mend."""
        searches = {name: by_cell[chosen] for name, by_cell in self.searches.items()}
        arrays = self.cells[chosen], self.weights[chosen], self.gradients2[chosen]
        return Trees(self.n_trees, *arrays, searches)


def visits_within(trees: Trees) -> F64:
    """The recent rows of each cell, which only leaves count. It is never quite 0."""
    visits, lefts = trees.searches["table"]["visits"] + 1e-6, trees.cells["left"]
    for parents in _parents_upwards(trees):
        visits[parents] = visits[lefts[parents]] + visits[lefts[parents] + 1]
    return visits


def pruned(trees: Trees, n_leaves: int, kept_visits: float = 0.0) -> Trees:
    """Keep the splits across which scores vary most over the recent rows.

    A cell that loses its descendants takes on their mean weight. Those in a region that the stream
    has left go first, since they have had no rows. `kept_visits` of those rows stay recent.
    """
    n_trees, cells, searches = trees.n_trees, trees.cells.copy(), dict(trees.searches)
    table = searches["table"] = searches["table"].copy()
    lefts = cells["left"].astype(np.int64)
    visits, means, priority = visits_within(trees), trees.weights.copy(), np.zeros(len(cells))
    for parents in _parents_upwards(trees):
        left, right = lefts[parents], lefts[parents] + 1
        right_share, difference = visits[right] / visits[parents], means[right] - means[left]
        means[parents] += means[left] + right_share[:, None] * difference
        variation = visits[left] * right_share * np.sum(difference**2, axis=1)
        priority[parents] = np.max([variation, priority[left], priority[right]], axis=0)
        table["wait"][parents] = np.minimum(table["wait"][left], table["wait"][right])

    splits = np.flatnonzero(lefts)
    order = splits[np.argsort(-priority[splits], kind="stable")]  # parents before their children
    kept, undone = np.split(order, [n_leaves - n_trees])
    weights = trees.weights.copy()
    weights[undone], table["n_rows"][undone] = means[undone], 0
    table["visits"] = kept_visits * visits

    staying = np.concatenate([np.arange(n_trees), both_children(np.sort(lefts[kept]))])
    cells[undone] = 0
    cells["left"][kept] = np.searchsorted(staying, lefts[kept])
    return Trees(n_trees, cells, weights, trees.gradients2, searches).at(staying)


def _parents_upwards(trees: Trees) -> Iterator[I64]:
    """The cells that are cut, by level, the deepest first."""
    for level in reversed(list(levels(trees.cells, np.arange(trees.n_trees)))):
        yield level[trees.cells["left"][level] > 0]
