"""Merges factorisation machines.

Independent ones have unrelated vectors, as any rotation of them would serve as well. So the
functions that they stand for are added up, and the sum is factorised afresh. Those that went on
from one start have comparable vectors, whose moves are added up.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import hadamard

from .._core.defaults import SETTLING_RATE
from .._core.learners.factorization_machine import FactorizationMachine
from .._core.maps.embedding import RANK, Embedding
from .._core.maps.factors import (
    FIRST_SLOT,
    MOST_SLOTS,
    PAIRS,
    SEEN_ONCE,
    SIZE,
    TERMS,
    UNSEEN,
    Factors,
)
from .._jit.arrays import F64, U32, F64x2
from .parts import Part, weighted
from .weights import rescaled


class Transfer(NamedTuple):
    """Takes what a part has in its slots to the merged ones."""

    sources: U32
    targets: U32
    n_slots: int

    @classmethod
    def between(cls, part: Part, own: Factors, merged: Factors) -> Self:
        sources, targets = own.slots[: len(part.places)], merged.slots[part.places]
        is_kept = np.minimum(sources, targets) >= FIRST_SLOT
        return cls(sources[is_kept], targets[is_kept], merged.n_slots)

    def __call__(self, table: NDArray[Any]) -> NDArray[np.float64]:
        moved = np.zeros((self.n_slots, *table.shape[1:]))
        np.add.at(moved, self.targets, table[self.sources])  # hashing can put two features in one
        return moved


def merge_factors(
    parts: list[Part], learners: list[FactorizationMachine], merged: FactorizationMachine
) -> None:
    new, maps = merged.feature_map, [learner.feature_map for learner in learners]
    _assign_slots(parts, maps, new)
    if not merged.has_pairs:
        return
    transfers = [Transfer.between(part, own, new) for part, own in zip(parts, maps, strict=True)]
    new.counts = _counted(parts, transfers, [own.counts for own in maps])
    share_a_start = not parts[0].is_independent
    for embedding, *theirs in zip(new.embeddings, *(own.embeddings for own in maps), strict=True):
        embedding.gradients2 = _counted(parts, transfers, [own.gradients2 for own in theirs])
        if share_a_start:
            embedding.vectors = _added_moves(parts, transfers, theirs)
    if share_a_start:
        thetas = np.sum(list(weighted(parts, learners)), axis=0)
        merged.set_theta(*np.split(thetas[:, :SIZE], 2))
    else:
        _factorize_mean(parts, learners, transfers, merged)


def _assign_slots(parts: list[Part], maps: list[Factors], merged: Factors) -> None:
    """A feature has one if it has in any part, or is a presence that rescaling may give a term."""
    states = np.full(len(merged.slots), UNSEEN)
    for part, own in zip(parts, maps, strict=True):
        own_states = np.minimum(own.slots[: len(part.places)], FIRST_SLOT)
        if part.scales:
            numbers = part.scales.own.numbers
            own_states[numbers + 1] = np.maximum(own_states[numbers + 1], own_states[numbers])
        np.maximum.at(states, part.places, own_states)
    chosen = np.flatnonzero(states == FIRST_SLOT)[: MOST_SLOTS - FIRST_SLOT]
    slots = np.minimum(states, SEEN_ONCE)
    slots[chosen] = FIRST_SLOT + np.arange(len(chosen))
    merged.slots, merged.n_slots = slots, FIRST_SLOT + len(chosen)
    merged.reserve(merged.n_slots)


def _counted(parts: list[Part], transfers: list[Transfer], tables: list[F64]) -> F64:
    """`Merge.COUNT` for each slot. Sums that forget can fall, but not below the parts' mean."""
    moved = np.array([transfer(own) for transfer, own in zip(transfers, tables, strict=True)])
    return np.maximum([p.copies for p in parts] @ moved, [p.share for p in parts] @ moved)


def _added_moves(parts: list[Part], transfers: list[Transfer], theirs: list[Embedding]) -> F64x2:
    """v + Σ (v_k − v) / max(√K, Σ ρ_k), for a start v that K shards have moved, each to its v_k.

    Over √K, the moves have one shard's noise, and go √K times as far as their mean. That must not
    overshoot, and a shard goes about ρ_k = 1 − exp(−`SETTLING_RATE` (√G_k − √G)) of the way to
    where the vector would settle. There is no momentum, under which factors swing.
    """

    def of_part(k: int) -> tuple[F64x2, F64]:
        own, transfer = theirs[k], transfers[k]
        return transfer(own.vectors), np.sqrt(1 + transfer(own.gradients2) / own.first_gradient2)

    start, start_root = of_part(0)
    moves, (n_moves, progress) = np.zeros_like(start), np.zeros((2, len(start)))
    for k in (k for k in range(1, len(parts)) if parts[k].copies):
        vectors, root = of_part(k)
        moves += vectors - start
        n_moves += np.any(vectors != start, axis=1)
        progress -= np.expm1(-SETTLING_RATE * np.abs(root - start_root))
    return start + moves / np.maximum(np.sqrt(np.maximum(n_moves, 1)), progress)[:, None]


def _factorize_mean(
    parts: list[Part],
    learners: list[FactorizationMachine],
    transfers: list[Transfer],
    merged: FactorizationMachine,
) -> None:
    """Give `merged` the mean of the parts' scores, as nearly as its rank allows."""
    new, n_scores = merged.feature_map, merged.space.n_scores
    theta, weights = np.zeros((n_scores, SIZE)), np.zeros((new.n_slots, n_scores))
    factors = np.zeros((new.n_slots, RANK))
    for part, learner, transfer in zip(parts, learners, transfers, strict=True):
        own = learner.feature_map
        served = part.share * part.unit * part.carry @ learner.served_coefficients(slice(SIZE))
        if n_scores > 1:  # what all classes share changes no probability, and would take up rank
            served -= served.mean(axis=0)
        by_slot = served[:, TERMS:PAIRS] @ own.terms.vectors.T
        linear = rescaled(by_slot[:, own.slots], part)
        theta[:, 0] += served[:, 0] + linear[:, 0]
        np.add.at(weights, new.slots[part.places], linear.T)
        theta[:, PAIRS:], factors = _truncated_pairs(
            np.hstack([theta[:, PAIRS:], served[:, PAIRS:]]),
            np.hstack([factors, transfer(own.factors.vectors)]),
            new.counts,
        )
    weights[:FIRST_SLOT] = factors[:FIRST_SLOT] = 0.0
    theta[:, TERMS:PAIRS], terms = _factorized_terms(weights)
    new.terms.vectors, new.factors.vectors = terms.astype(np.float32), factors.astype(np.float32)
    merged.set_theta(theta, theta)


def _factorized_terms(weights: F64x2) -> tuple[F64x2, F64x2]:
    """θ′ and the terms A for which A θ′ᵀ is nearest to these weights, of each slot and score.

    The entries of θ′ have a mean square of 1, as they do at the start.
    """
    n_scores = weights.shape[1]
    axes = np.linalg.eigh(weights.T @ weights)[1][:, -RANK:]
    rank = axes.shape[1]
    theta = axes @ hadamard(RANK)[:rank] * math.sqrt(n_scores / rank)
    return theta, weights @ theta * (rank / (RANK * n_scores))


def _truncated_pairs(theta: F64x2, factors: F64x2, counts: F64) -> tuple[F64x2, F64x2]:
    """θ″ and the factors V, cut to `RANK` columns that keep most of each score's V diag(θ″) Vᵀ.

    Those matrices are split along θ″'s principal axes, and then into eigenvectors, of which the
    largest are kept. For one score nothing is nearer, if a category weighs as its count.
    """
    n_scores, width = theta.shape
    roots = np.sqrt(1 + counts)[:, None]
    basis, reduced = np.linalg.qr(np.vstack([roots * factors, np.zeros((width, width))]))
    axes = np.linalg.svd(theta, full_matrices=False)[0].T
    values, vectors = np.linalg.eigh((reduced * (axes @ theta)[:, None, :]) @ reduced.T)
    largest = np.argsort(-np.abs(values), axis=None, kind="stable")[:RANK]
    axis, column = np.unravel_index(largest, values.shape)
    kept, size = values[axis, column], math.sqrt(n_scores)  # for entries with a mean square of 1
    directions = basis[: len(factors)] @ vectors[axis, :, column].T / roots
    return axes[axis].T * np.copysign(size, kept), directions * np.sqrt(np.abs(kept) / size)
