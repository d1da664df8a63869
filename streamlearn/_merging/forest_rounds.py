"""Merges forests that went on from one start, and so have most of their cells in common."""

import numpy as np

from .._core.learners.pruning import Trees, visits_within
from .._core.maps.cells import CellTable, both_children
from .._jit.arrays import I64, F64x2, Flags
from .parts import Part
from .tree_pools import linked, pooled

KEPT_VISITS = 0.5  # at the pruning that ends a round, as one round's rows miss the thin cells
GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly, so that each part gets its share of draws


def with_momentum(now: Trees, before: Trees | None = None, *, momentum: float) -> Trees:
    """θ + m (θ − θ′), from the weighted forests (1 + m) θ and −m θ′.

    A cell has a move to go on with if it was a leaf before, or is still cut as it was. The others
    keep their own weights.
    """
    if before is None:
        return now
    weights = now.weights.copy()
    weights[:, : weights.shape[1] // 2] /= 1 + momentum
    ours = theirs = np.arange(now.n_trees)
    while len(ours):
        new, old = now.cells[ours], before.cells[theirs]
        is_alike = _are_cut_alike(new, old)
        has_move = is_alike | (old["left"] == 0)
        weights[ours[has_move]] = now.weights[ours[has_move]] + before.weights[theirs[has_move]]
        ours, theirs = (both_children(own["left"][is_alike]) for own in (new, old))
    return now._replace(weights=weights)


def tree_by_tree(parts: list[Part], theirs: list[Trees]) -> Trees:
    """Merge a round from the roots down. The first part is the model before it.

    Where the parts cut a cell alike, it gets the mean weight of those that had a row in it.
    Where they differ, one part's cut is drawn, and the weights and visits below it are scaled to
    stand for all those that cut the cell. Its squared gradients are not, so that its steps suit
    the few rows that it has seen.
    """
    pool, shares = pooled(theirs), np.array([[part.share] for part in parts])
    pool_visits = np.concatenate([visits_within(own) for own in theirs])
    firsts = np.cumsum([0, *(len(own.cells) for own in theirs[:-1])])
    # For each part and each cell of a level: its place in the pool, if the part has it.
    at = firsts[:, None] + np.arange(theirs[0].n_trees)
    has, factors, by_level = np.ones(at.shape, bool), np.ones(at.shape[1]), list[Trees]()
    visits = np.sum(shares * pool_visits[at], axis=0)
    while at.size:
        cells, columns = pool.cells[at], np.arange(at.shape[1])
        cuts = has & (cells["left"] > 0)
        is_cut = np.any(shares * cuts, axis=0)
        chosen = _draw(shares * np.where(is_cut, cuts, has), len(by_level) + columns)
        level = pool.at(at[chosen, columns])
        stands_for = factors * _stand_ins(shares, has, pool_visits[at])
        level.weights[:] = np.einsum("pc,pck->ck", stands_for, pool.weights[at])
        level.gradients2[:] = np.sum(shares * has * pool.gradients2[at], axis=0)
        level.searches["table"]["visits"] = visits
        _add_searches(pool, at, has & ~cuts, level)
        by_level.append(level)

        agrees = has & _are_cut_alike(cells, level.cells)
        voters, winners = (np.sum(shares * own, axis=0)[is_cut] for own in (cuts, agrees))
        factors = np.repeat(factors[is_cut] * voters / winners, 2)
        has, at = agrees[:, is_cut].repeat(2, axis=1), both_children(cells["left"][:, is_cut])
        sides = np.sum(shares * has * pool_visits[at], axis=0).reshape(-1, 2)
        visits = np.ravel(visits[is_cut, None] * sides / sides.sum(axis=1, keepdims=True))
    return linked(by_level)


def _stand_ins(shares: F64x2, has: Flags, visits: F64x2) -> F64x2:
    """Factors by which the parts that visited a cell stand for all that have it.

    A thin cell gets a row in few shards, and the others would only dilute its move.
    """
    visited = has & (shares > 0) & ~(has[0] & (visits == visits[0]))
    counts = np.where(visited.any(axis=0), visited, has)
    return counts * np.sum(shares * has, axis=0) / np.sum(shares * counts, axis=0)


def _are_cut_alike(ours: CellTable, theirs: CellTable) -> Flags:
    are_cut = (ours["left"] > 0) & (theirs["left"] > 0)
    return are_cut & (ours[["feature", "threshold"]] == theirs[["feature", "threshold"]])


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
