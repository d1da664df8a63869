"""Merges forests.

A forest's trees correct each other, so a few of them are no stand-in for it. Independent forests
are therefore kept whole, side by side. Those that went on from one start still have most of their
cells in common, and are merged tree by tree.
"""

import copy

import numpy as np

from .._core import defaults
from .._core.learners.cut_search import BY_SEARCH
from .._core.learners.forest import Forest
from .._core.learners.pruning import Trees
from .._core.maps.cells import both_children, levels
from .._jit.arrays import I64, F64x2, Flags
from .parts import Part, weighted

MOST_GROVES = 8  # of `N_TREES` trees each; every row pays for each
GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly, so that each part gets its share of draws


def merge_forests(parts: list[Part], forests: list[Forest], merged: Forest) -> None:
    # Momentum would magnify the error of leaving out some parts' cuts, round after round.
    parts = [copy.copy(part) for part in parts]
    for part in parts:
        part.last_weight = part.share
    theirs = list(map(_carried, parts, forests, weighted(parts, forests)))
    for part, forest in zip(parts, forests, strict=True):
        features = part.places[::2] // 2
        np.add.at(merged.search.worth, features, part.share * forest.search.worth[: len(features)])
    share_a_start = parts[0].scales is None
    merged.plant((_tree_by_tree if share_a_start else _side_by_side)(parts, theirs))


def _carried(part: Part, forest: Forest, weights: F64x2) -> Trees:
    """A part's trees, with the merged features and scores, and its term of the merged weights."""
    trees, features = forest.trees(), part.places[::2] // 2
    cells, searches = trees.cells.copy(), trees.searches
    cells["feature"] = features[cells["feature"]]
    searches["features"] = features[searches["features"]]
    if part.scales or not np.array_equal(part.carry, np.eye(len(part.carry))):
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
        shares += [part.share / len(groves)] * len(groves)
        first += len(own.cells)
    factors = np.ones(len(roots))
    if len(roots) > MOST_GROVES:
        drawn = np.searchsorted(np.cumsum(shares), (np.arange(MOST_GROVES) + 0.5) / MOST_GROVES)
        factors = np.bincount(drawn, minlength=len(roots)) / MOST_GROVES / shares

    pool, kept = _pooled(theirs), np.flatnonzero(factors)
    by_level = list(levels(pool.cells, np.concatenate([roots[grove] for grove in kept])))
    for grove in kept:
        pool.weights[np.concatenate(list(levels(pool.cells, roots[grove])))] *= factors[grove]
    return _linked([pool.at(level) for level in by_level])


def _tree_by_tree(parts: list[Part], theirs: list[Trees]) -> Trees:
    """From the roots down. Where the parts cut a cell alike, their weights add up.

    Where they differ, one part's cut is drawn, and the weights below it are scaled to stand for
    all those that cut the cell.
    """
    pool, shares = _pooled(theirs), np.array([[part.share] for part in parts])
    firsts = np.cumsum([0, *(len(own.cells) for own in theirs[:-1])])
    # For each part and each cell of a level: its place in the pool, if the part has it.
    at = firsts[:, None] + np.arange(theirs[0].n_trees)
    has, factors, by_level = np.ones(at.shape, bool), np.ones(at.shape[1]), list[Trees]()
    while at.size:
        cells, columns = pool.cells[at], np.arange(at.shape[1])
        cuts = has & (cells["left"] > 0)
        is_cut = np.any(shares * cuts, axis=0)
        chosen = _draw(shares * np.where(is_cut, cuts, has), len(by_level) + columns)
        level = pool.at(at[chosen, columns])
        level.weights[:] = factors[:, None] * np.einsum("pc,pck->ck", has, pool.weights[at])
        level.gradients2[:] = np.average(pool.gradients2[at], axis=0, weights=shares * has)
        if parts[0].copies < 0:
            _add_searches(pool, at, has & ~cuts, level)
        by_level.append(level)

        agrees = cuts & (cells["feature"] == level.cells["feature"])
        agrees &= cells["threshold"] == level.cells["threshold"]
        voters, winners = (np.sum(shares * own, axis=0)[is_cut] for own in (cuts, agrees))
        factors = np.repeat(factors[is_cut] * voters / winners, 2)
        has, at = agrees[:, is_cut].repeat(2, axis=1), both_children(cells["left"][:, is_cut])
    return _linked(by_level)


def _add_searches(pool: Trees, at: I64, is_leaf: Flags, level: Trees) -> None:
    """Where shards are still weighing the candidates of their start, their sums add up."""
    ours, theirs = level.searches, pool.searches
    n_rows = theirs["table"]["n_rows"][at]
    is_same = is_leaf & (n_rows >= np.maximum(n_rows[0], 2))
    for name in "features", "thresholds":
        is_same &= np.all(theirs[name][at] == ours[name], axis=2)
    shared = np.flatnonzero(is_same[0] & is_same[1:].any(axis=0))
    copies = is_same[:, shared].astype(float)
    copies[0] = 1 - copies[1:].sum(axis=0)
    pairs = [(ours[name], theirs[name]) for name in ("n_left", "left_sums", "sums")]
    pairs += [(ours["table"][name], theirs["table"][name]) for name in ("n_rows", "squares")]
    for total, terms in pairs:
        total[shared] = np.einsum("pc,pc...->c...", copies, terms[at[:, shared]])


def _draw(odds: F64x2, counters: I64) -> I64:
    """For each column a row, with chances in proportion to the odds."""
    totals = np.cumsum(odds, axis=0)
    return np.argmax(totals > counters * GOLDEN % 1 * totals[-1], axis=0)


def _pooled(forests: list[Trees]) -> Trees:
    """All their cells in one table, in which each forest's roots are where its cells begin."""
    pool, lengths = _joined(forests), [len(own.cells) for own in forests]
    firsts = np.repeat(np.cumsum([0, *lengths[:-1]]), lengths)
    pool.cells["left"] = np.where(pool.cells["left"], pool.cells["left"] + firsts, 0)
    return pool


def _linked(by_level: list[Trees]) -> Trees:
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
