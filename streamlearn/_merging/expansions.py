"""Merges θs that are sums over stored points, by pooling the points.

Points are the rows of a sparse matrix here. Coefficients are indexed by kernel, then by score
(the last θ's, and after them the averaged θ's), then by point.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from .._core.defaults import KEPT_SHARE
from .._core.learners.kernel_machine import KernelMachine
from .._core.learners.thinning import importance, split_by
from .._core.maps.points import FIRST_CAPACITY, Points, SparseRows
from .._jit.arrays import I64, F64x2
from .parts import Part, weighted
from .scales import Change, Scales

Rows: TypeAlias = sparse.csr_array
Coefficients = NDArray[np.float64]

N_ANCHORS = 512  # the points at which a part keeps its scores when its kernel changes
RIDGE = 1e-3  # of k(x, x); points may nearly coincide, and their kernel values are float32


def merge_machines(parts: list[Part], machines: list[KernelMachine], merged: KernelMachine) -> None:
    by_kernel = list(zip(*(machine.learners for machine in machines), strict=True))
    terms = [weighted(parts, learners) for learners in by_kernel]
    blocks, coefficients = [], []
    for part, machine in zip(parts, machines, strict=True):
        alpha = np.array([next(own)[:, : machine.points.size] for own in terms])
        if part.share or part.last_weight:
            blocks.append(_carry_over(alpha, part, machine, merged))
            coefficients.append(alpha)
    rows, alpha = _distinct(sparse.vstack(blocks, "csr"), np.concatenate(coefficients, axis=2))

    pooled = _machine(rows, merged)
    if 0 < merged.max_points < rows.shape[0]:
        kept, _ = split_by(importance(alpha), int(KEPT_SHARE * merged.max_points))
        scores, pooled = _scores(pooled, alpha, kept), _machine(rows[kept], merged)
        alpha, scores = _interpolate(pooled, scores)
    else:
        scores = _scores(pooled, alpha, np.arange(rows.shape[0]))

    for m, (learner, theirs) in enumerate(zip(merged.learners, by_kernel, strict=True)):
        norm2 = max(0.0, float(np.sum((alpha[m] * scores[m])[: learner.space.n_scores])))
        norms = zip(parts, (own.space.gradient_norm() for own in theirs), strict=True)
        retired = sum(norm for part, norm in norms if part.is_comparable)
        last, mean = np.split(alpha[m], 2)
        learner.space.set_coefficients(last, mean, norm2, retired)
    merged.take_points(pooled.points)


def _carry_over(
    alpha: Coefficients, part: Part, machine: KernelMachine, merged: KernelMachine
) -> Rows:
    """Returns a part's points as the merged model has them, and corrects `alpha` for that."""
    points = machine.points
    values, coordinates, starts = points.rows
    shape = points.size, len(part.places)
    rows = Rows((values, coordinates.astype(np.int64), starts), shape, copy=True)
    is_alike = part.has_merged_distance
    if points.size and part.scales and not part.scales.are_equal():
        rows, is_alike = _rescaled(rows, part.scales), False
    entries = rows.data, part.places[rows.indices], rows.indptr
    rows = Rows(entries, (points.size, merged.points.n_coordinates))
    rows.sum_duplicates()
    if is_alike or not points.size:
        return rows
    anchors = np.unique(np.linspace(0, points.size - 1, N_ANCHORS).astype(np.int64))
    lost = _scores(machine, alpha, anchors) - _scores(_machine(rows, merged), alpha, anchors)
    correction, _ = _interpolate(_machine(rows[anchors], merged), lost)
    alpha[:, :, anchors] += correction
    return rows


def _rescaled(rows: Rows, scales: Scales) -> Rows:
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


def _distinct(rows: Rows, alpha: Coefficients) -> tuple[Rows, Coefficients]:
    """Models from one start share points, whose coefficients add up."""
    rows.sum_duplicates()
    seen: dict[bytes, int] = {}
    entries = np.rec.fromarrays([rows.indices, rows.data])
    text, starts = entries.tobytes(), (rows.indptr.astype(np.int64) * entries.itemsize).tolist()
    groups = [seen.setdefault(text[span], len(seen)) for span in map(slice, starts, starts[1:])]
    firsts = np.unique(np.array(groups, int), return_index=True)[1]
    totals = [[np.bincount(groups, row, len(seen)) for row in own] for own in alpha if groups]
    return rows[firsts], np.array(totals) if groups else alpha


def _machine(rows: Rows, like: KernelMachine) -> KernelMachine:
    """The same kernels, over these points."""
    entries = SparseRows(rows.data, rows.indices, rows.indptr)
    points = Points.unindexed(like.points.unit, rows.shape[1], entries, like.points.metric)
    points.reserve(max(FIRST_CAPACITY, points.size), 0)
    return like.over(points)


def _scores(machine: KernelMachine, alpha: Coefficients, chosen: I64) -> Coefficients:
    """What these coefficients of the machine's points give at the chosen ones."""
    scores, alpha = np.zeros((*alpha.shape[:2], len(chosen))), alpha.astype(np.float32)
    for i, similarities in enumerate(machine.gram_rows(chosen)):
        for m, row in enumerate(similarities):
            scores[m, :, i] = alpha[m] @ row
    return scores


def _interpolate(machine: KernelMachine, scores: Coefficients) -> tuple[Coefficients, Coefficients]:
    """The coefficients that come closest to these scores at the points, and the scores they give.

    Given the scores of a θ, that is its projection on the span of the points.
    """
    n = machine.points.size
    grams = np.zeros((len(scores), n, n))
    for i, similarities in enumerate(machine.gram_rows(np.arange(n))):
        grams[:, i] = similarities
    alpha = np.array([_solve(gram, own) for gram, own in zip(grams, scores, strict=True)])
    return alpha, alpha @ grams


def _solve(gram: F64x2, scores: F64x2) -> F64x2:
    ridge = RIDGE * gram.diagonal().max() or 1.0
    return linalg.cho_solve(linalg.cho_factor(gram + ridge * np.eye(len(gram))), scores.T).T
