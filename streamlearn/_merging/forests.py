"""Merges forests.

A forest's trees correct each other, so a few of them are no stand-in for it. Independent forests
are therefore kept whole, side by side. Those that went on from one start are for `forest_rounds`.
"""

import numpy as np

from .._core import defaults
from .._core.learners.forest import Forest
from .._core.learners.pruning import Trees, visits_within
from .._core.maps.cells import levels
from .._jit.arrays import F64, I64, F64x2
from .forest_rounds import KEPT_VISITS, tree_by_tree, with_momentum
from .parts import Part, weighted
from .tree_pools import linked, pooled

MOST_GROVES = 8  # of `N_TREES` trees each; every row pays for each


def merge_forests(parts: list[Part], forests: list[Forest], merged: Forest) -> None:
    theirs = list(map(_carried, parts, forests, weighted(parts, forests)))
    for part, forest in zip(parts, forests, strict=True):
        features = part.places[::2] // 2
        np.add.at(merged.search.worth, features, part.share * forest.search.worth[: len(features)])
    merged.is_in_shard = is_start_of_round = not parts[0].is_booked
    if parts[0].is_independent:
        merged.plant(_side_by_side(parts, theirs))
    elif is_start_of_round:
        merged.plant(with_momentum(*theirs, momentum=parts[0].last_weight - 1), KEPT_VISITS)
    else:
        merged.plant(tree_by_tree(parts, theirs), KEPT_VISITS)


def _carried(part: Part, forest: Forest, weights: F64x2) -> Trees:
    """A part's trees, with the merged features and scores, and its term of the merged weights."""
    trees, features = forest.trees(), part.places[::2] // 2
    cells, searches = trees.cells.copy(), trees.searches
    cells["feature"] = features[cells["feature"]]
    searches["features"] = features[searches["features"]]
    if part.is_independent or not np.array_equal(part.carry, np.eye(len(part.carry))):
        searches["table"]["n_rows"] = 0  # its sums are of other gradients
        for name in "left_sums", "sums":
            shape = len(cells), len(part.carry), *searches[name].shape[2:]
            searches[name] = np.zeros(shape, np.float32)
    return trees._replace(cells=cells, weights=weights.T[: len(cells)])


def _side_by_side(parts: list[Part], theirs: list[Trees]) -> Trees:
    """The exact mean of up to `MOST_GROVES` groves. Of more, that many stand for them all."""
    roots, shares, first = [], [], 0
    for part, own in zip(parts, theirs, strict=True):
        groves = np.array_split(np.arange(own.n_trees), max(1, own.n_trees // defaults.N_TREES))
        roots += [first + grove for grove in groves]
        sizes = _sizes(own, groves)
        shares += list(part.share * sizes / sizes.sum())
        first += len(own.cells)
    factors = np.ones(len(roots))
    if len(roots) > MOST_GROVES:
        drawn = np.searchsorted(np.cumsum(shares), (np.arange(MOST_GROVES) + 0.5) / MOST_GROVES)
        factors = np.bincount(drawn, minlength=len(roots)) / MOST_GROVES / shares

    pool, kept = pooled(theirs), np.flatnonzero(factors)
    by_level = list(levels(pool.cells, np.concatenate([roots[grove] for grove in kept])))
    for grove in kept:
        pool.weights[np.concatenate(list(levels(pool.cells, roots[grove])))] *= factors[grove]
    return linked([pool.at(level) for level in by_level])


def _sizes(trees: Trees, groves: list[I64]) -> F64:
    """The typical weight in each grove. An earlier merge has scaled them by their models' rows."""
    visits, squares = visits_within(trees), np.sum(trees.weights**2, axis=1)
    by_grove = [np.concatenate(list(levels(trees.cells, roots))) for roots in groves]
    sums = [visits[cells] @ squares[cells] for cells in by_grove]
    return np.sqrt(np.divide(sums, [visits[roots].sum() for roots in groves])) + 1e-300
