"""Puts several forests' cells in one table, and makes a forest of cells chosen from it."""

import numpy as np

from .._core.learners.cut_search import BY_SEARCH
from .._core.learners.pruning import Trees


def pooled(forests: list[Trees]) -> Trees:
    """All their cells in one table. It is no forest: each one's roots are where its cells begin."""
    pool, lengths = _joined(forests), [len(own.cells) for own in forests]
    firsts = np.repeat(np.cumsum([0, *lengths[:-1]]), lengths)
    pool.cells["left"] = np.where(pool.cells["left"], pool.cells["left"] + firsts, 0)
    return pool


def linked(by_level: list[Trees]) -> Trees:
    """The trees that have these levels, each of which has the children of the one before."""
    trees = _joined(by_level)._replace(n_trees=len(by_level[0].cells))
    parents = np.flatnonzero(trees.cells["left"])
    trees.cells["left"][parents] = trees.n_trees + 2 * np.arange(len(parents))
    return trees


def _joined(lots: list[Trees]) -> Trees:
    _, cells, weights, gradients2, searches = zip(*lots, strict=True)
    return Trees(
        n_trees=0,
        cells=np.concatenate(cells),
        weights=np.concatenate(weights),
        gradients2=np.concatenate(gradients2),
        searches={name: np.concatenate([own[name] for own in searches]) for name in BY_SEARCH},
    )
