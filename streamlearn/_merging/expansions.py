"""Merges θs that are sums over stored points, by pooling the points.

Points are the rows of a sparse matrix here. Coefficients are indexed by expansion, then by score
(the last θ's, and after them the averaged θ's), then by point.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import linalg, sparse

from .._core.example import Example, Vector
from .._core.expansion import Expansion, KernelMachine
from .._core.points import FIRST_CAPACITY, Points
from .._core.struct import F32, I64, F64x2
from . import books
from .parts import Part, weighted
from .scales import Change, Scales

N_ANCHORS = 512  # the points at which a part keeps its scores when its kernel changes
RIDGE = 1e-3  # of k(x, x); points may nearly coincide, and their kernel values are float32


def merge_machines(
    parts: list[Part],
    machines: list[KernelMachine],
    merged: KernelMachine,
    scales: list[Scales] | None,
    max_points: int | None = None,
) -> None:
    members = list(zip(*(machine.expansions for machine in machines), strict=True))
    terms = [weighted(parts, list(spaces)) for spaces in members]
    blocks, coefficients = [], []
    for k, (part, machine) in enumerate(zip(parts, machines, strict=True)):
        alpha = np.array([next(own)[:, : machine.points.size] for own in terms])
        if part.share or part.pull:
            rows = _carry_over(
                alpha, machine, merged, len(part.places), scales[k] if scales else None
            )
            entries = rows.data, part.places[rows.indices], rows.indptr
            blocks.append(sparse.csr_array(entries, (rows.shape[0], merged.points.n_coordinates)))
            coefficients.append(alpha)
    rows, alpha = _distinct(sparse.vstack(blocks, "csr"), np.concatenate(coefficients, axis=2))

    if max_points and rows.shape[0] > max_points:
        kept = _most_important(alpha, max_points // 2)
        scores = _scores(_machine(rows, merged), alpha, kept)
        rows = rows[kept]
        alpha, scores = _interpolate(_machine(rows, merged), scores)
    else:
        scores = _scores(_machine(rows, merged), alpha, np.arange(rows.shape[0]))

    merged.points = _machine(rows, merged).points
    for m, (expansion, spaces) in enumerate(zip(merged.expansions, members, strict=True)):
        expansion.iterate, expansion.remainder = np.split(alpha[m], 2)
        expansion.reserve(merged.points.capacity)
        norm2 = np.sum((alpha[m] * scores[m])[: expansion.sgd.n_scores])
        books.merge_sgd(parts, spaces, expansion, max(0.0, float(norm2)))
        # The points have moved or gone, so the triangle inequality bounds the gradient sum.
        for part, space in zip(parts, spaces, strict=True):
            expansion.sgd.ledger.retired_norm += part.is_comparable * space.gradient_norm()


def _carry_over(
    alpha: Any, machine: KernelMachine, merged: KernelMachine, width: int, scales: Scales | None
) -> Any:
    """Returns a part's points on the merged scale, and corrects `alpha` for the new distances."""
    points = machine.points
    starts = points.starts[: points.size + 1]
    entries = points.values[: starts[-1]], points.coordinates[: starts[-1]].astype(np.int64)
    rows = sparse.csr_array((*entries, starts), (points.size, width), copy=True)
    if points.size == 0:
        return rows
    if scales and not scales.are_equal():
        rows = _rescaled(rows, scales)
    elif points.unit == merged.points.unit:
        return rows
    anchors = np.unique(np.linspace(0, points.size - 1, N_ANCHORS).astype(np.int64))
    lost = _scores(machine, alpha, anchors) - _scores(_machine(rows, merged), alpha, anchors)
    correction, _ = _interpolate(_machine(rows[anchors], merged), lost)
    alpha[:, :, anchors] += correction
    return rows


def _rescaled(rows: Any, scales: Scales) -> Any:
    """The rows on the merged scale. Zeros are not stored, so presence tells who has a number."""
    stretch, shift = Change.between(scales.own, scales.merged)
    numbers = scales.own.numbers
    is_constant_presence = scales.own.size[numbers + 1] == 0
    always, sometimes = numbers[is_constant_presence], numbers[~is_constant_presence]
    n, width = rows.shape

    marks = (rows[:, sometimes + 1] != 0).tocoo()
    moved = rows * stretch + sparse.csr_array(
        (shift[sometimes[marks.col]], (marks.row, sometimes[marks.col])), (n, width)
    )
    common = np.zeros((1, width))
    common[0, always], common[0, always + 1] = shift[always], scales.merged.size[always + 1]
    return (moved + sparse.csr_array(np.ones((n, 1))) @ sparse.csr_array(common)).tocsr()


def _distinct(rows: Any, alpha: Any) -> tuple[Any, Any]:
    """Models from one start share points, whose coefficients add up."""
    rows.sum_duplicates()
    seen: dict[bytes, int] = {}
    entries = np.rec.fromarrays([rows.indices, rows.data])
    text, starts = entries.tobytes(), (rows.indptr.astype(np.int64) * entries.itemsize).tolist()
    groups = [seen.setdefault(text[span], len(seen)) for span in map(slice, starts, starts[1:])]
    firsts = np.unique(np.array(groups, int), return_index=True)[1]
    totals = [[np.bincount(groups, row, len(seen)) for row in own] for own in alpha if groups]
    return rows[firsts], np.array(totals) if groups else alpha


def _most_important(alpha: Any, n: int) -> I64:
    energy = np.sum(alpha * alpha, axis=1)
    importance = np.sum(energy / np.maximum(energy.sum(axis=1, keepdims=True), 1e-300), axis=0)
    return np.sort(np.argsort(-importance, kind="stable")[:n])


def _machine(rows: Any, like: KernelMachine) -> KernelMachine:
    """The same kernels, over these points."""
    points = Points(like.points.unit)
    points.size, points.n_coordinates = rows.shape
    points.starts, points.coordinates, points.values = rows.indptr, rows.indices, rows.data
    points.make_room(Vector(), max(FIRST_CAPACITY, points.size))
    expansions = [Expansion(expansion.sgd, expansion.profile) for expansion in like.expansions]
    for expansion in expansions:
        expansion.reserve(points.capacity)
    return KernelMachine(points=points, expansions=expansions)


def _gram_rows(machine: KernelMachine, chosen: I64) -> Iterator[list[F32]]:
    """Each chosen point's kernel values with all the points, valid until the next is drawn."""
    points = machine.points
    example = Example(0, int(np.diff(points.starts[: points.size + 1]).max(initial=0)), 0)
    for point in chosen.tolist():
        points.copy_point(point, example.x)
        machine.evaluate(example)
        yield [expansion._similarities[: points.size] for expansion in machine.expansions]


def _scores(machine: KernelMachine, alpha: Any, chosen: I64) -> Any:
    """What these coefficients of the machine's points give at the chosen ones."""
    scores, alpha = np.zeros((*alpha.shape[:2], len(chosen))), alpha.astype(np.float32)
    for i, similarities in enumerate(_gram_rows(machine, chosen)):
        for m, row in enumerate(similarities):
            scores[m, :, i] = alpha[m] @ row
    return scores


def _interpolate(machine: KernelMachine, scores: Any) -> tuple[Any, Any]:
    """The coefficients that come closest to these scores at the points, and the scores they give.

    Given the scores of a θ, that is its projection on the span of the points.
    """
    n = machine.points.size
    grams = np.zeros((len(scores), n, n))
    for i, similarities in enumerate(_gram_rows(machine, np.arange(n))):
        grams[:, i] = similarities
    alpha = np.array([_solve(gram, own) for gram, own in zip(grams, scores, strict=True)])
    return alpha, alpha @ grams


def _solve(gram: F64x2, scores: F64x2) -> F64x2:
    ridge = RIDGE * gram.diagonal().max() or 1.0
    return linalg.cho_solve(linalg.cho_factor(gram + ridge * np.eye(len(gram))), scores.T).T
