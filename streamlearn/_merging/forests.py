"""Merges forests, tree by tree, from the roots down.

Where the parts cut a cell alike, as those from one start mostly do, their weights add up. Where
they differ, one part's cut is drawn, and the weights below it are scaled to stand for all those
that cut the cell. So the forest is no larger than a part's, and on average it scores as their mean.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.learners.cut_search import BY_SEARCH
from .._core.learners.forest import Forest
from .._core.learners.pruning import Trees
from .._core.maps.cells import both_children
from .._jit.arrays import F64, I64, F64x2
from .parts import Part, weighted

GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly, so that each part gets its share of draws


def merge_forests(parts: list[Part], forests: list[Forest], merged: Forest) -> None:
    theirs = list(map(_carried, parts, forests, weighted(parts, forests)))
    firsts = np.cumsum([0, *(len(own.cells) for own in theirs)])[:-1, None]
    pool, shares = _joined(theirs), np.array([[part.share] for part in parts])
    n_trees = merged.feature_map.n_trees

    # For each part and each cell of a level, whether it has that cell, and its place in the pool.
    has, at = np.ones((len(parts), n_trees), bool), firsts + np.arange(n_trees)
    factors, levels, n_cells = np.ones(n_trees), [], n_trees
    while at.size:
        cells, columns = pool.cells[at], np.arange(at.shape[1])
        cuts = has & (cells["left"] > 0)
        is_cut = np.any(shares * cuts, axis=0)
        chosen = _draw(shares * np.where(is_cut, cuts, has), n_cells + columns)
        level = _taken(pool, at[chosen, columns])
        level.weights[:] = factors[:, None] * np.einsum("pc,pck->ck", has, pool.weights[at])
        level.gradients2[:] = np.average(pool.gradients2[at], axis=0, weights=shares * has)
        level.cells["left"][is_cut] = n_cells + 2 * np.arange(is_cut.sum())
        _add_searches(parts, pool, at, has, level)
        levels.append(level)
        n_cells += 2 * int(is_cut.sum())

        agrees = cuts & (cells["feature"] == level.cells["feature"])
        agrees &= cells["threshold"] == level.cells["threshold"]
        voters, winners = (np.sum(shares * own, axis=0)[is_cut] for own in (cuts, agrees))
        factors, has = (
            np.repeat(factors[is_cut] * voters / winners, 2),
            agrees[:, is_cut].repeat(2, 1),
        )
        at = both_children((firsts + cells["left"] * agrees)[:, is_cut])

    for part, forest in zip(parts, forests, strict=True):
        features = part.places[::2] // 2
        np.add.at(merged.search.worth, features, part.share * forest.search.worth[: len(features)])
    merged.plant(_joined(levels))


def _carried(part: Part, forest: Forest, weights: F64x2) -> Trees:
    """A part's trees, with the merged features and scores, and its term of the merged weights."""
    trees, features = forest.trees(), part.places[::2] // 2
    cells, searches = trees.cells.copy(), trees.searches
    cells["feature"], searches["features"] = (
        features[cells["feature"]],
        features[searches["features"]],
    )
    if part.scales or not np.array_equal(part.carry, np.eye(len(part.carry))):
        searches["table"]["n_rows"] = 0  # its sums are of other gradients
        for name in "left_sums", "sums":
            searches[name] = np.zeros(
                (len(cells), len(part.carry), *searches[name].shape[2:]), "f4"
            )
    return Trees(cells, weights.T[: len(cells)], trees.gradients2, searches)


def _add_searches(parts: list[Part], pool: Trees, at: I64, has: NDArray[Any], level: Trees) -> None:
    """Where shards are still weighing the candidates that they started with, their sums add up."""
    if parts[0].copies >= 0:
        return
    ours, theirs = level.searches, pool.searches
    is_same = has & (theirs["table"]["n_rows"][at] >= 2) & (pool.cells["left"][at] == 0)
    for name in "features", "thresholds":
        is_same &= np.all(theirs[name][at] == ours[name], axis=2)
    is_same[1:] &= theirs["table"]["n_rows"][at[1:]] >= theirs["table"]["n_rows"][at[0]]
    shared = np.flatnonzero(is_same[0] & is_same[1:].any(axis=0))
    copies = is_same[:, shared].astype(np.float32)
    copies[0] = 1 - copies[1:].sum(axis=0)
    pairs = [(ours[name], theirs[name]) for name in ("n_left", "left_sums", "sums")]
    pairs += [(ours["table"][name], theirs["table"][name]) for name in ("n_rows", "squares")]
    for total, terms in pairs:
        total[shared] = np.einsum("pc,pc...->c...", copies, terms[at[:, shared]])


def _draw(odds: F64x2, counters: I64) -> I64:
    """For each column a row, with chances in proportion to the odds."""
    totals: F64 = np.cumsum(odds, axis=0)
    return np.argmax(totals > counters * GOLDEN % 1 * totals[-1], axis=0)


def _taken(trees: Trees, cells: I64) -> Trees:
    searches = {name: own[cells] for name, own in trees.searches.items()}
    return Trees(trees.cells[cells], trees.weights[cells], trees.gradients2[cells], searches)


def _joined(lots: list[Trees]) -> Trees:
    cells, weights, gradients2, searches = zip(*lots, strict=True)
    by_name = {name: np.concatenate([own[name] for own in searches]) for name in BY_SEARCH}
    return Trees(
        np.concatenate(cells), np.concatenate(weights), np.concatenate(gradients2), by_name
    )
