"""Learns a distance under which the directions that matter are long.

This is one round of the recursive feature machine of Radhakrishnan, Beaglehole, Pandit and Belkin
(2024): fit f by kernel ridge regression under the present distance, and take the mean of ∇f ∇fᵀ.
The SGD model's own gradients would not do, as after one pass they show little but a linear trend.
"""

import numpy as np

from ..._jit.arrays import F64, U32, F32x2, F64x2, resized
from .. import defaults
from ..maps.metric import MOST_AXES, Metric

MOST_COORDINATES = 512  # a lesson costs their cube
N_GRADIENTS = 256  # rows at which ∇f is taken
N_FOR_MEDIAN = 128  # rows whose distances give the typical one
ROWS_AT_ONCE = 64  # whose distances stay in the cache
MOST_WEIGHT = 10.0  # times the mean; a smaller ridge would be lost in float32
COINCIDENT = 1e-3  # of the bandwidth; the Abel kernel has no gradient at its centre


def learned_metric(
    coordinates: U32, X: F64x2, outcomes: F64x2, weights: F64, present: Metric
) -> Metric:
    """For rows with these coordinates. The median distance between them stays the Euclidean one.

    It is the `present` one if the rows, or their outcomes, are all alike.
    """
    X = X - X.mean(axis=0)
    typical = median_distance(X)
    M = np.add(*matrices_of(present, coordinates))
    gradients2 = _mean_gradient_product(X, outcomes, weights, M)
    if not (typical > 0 and np.trace(gradients2) > 0):
        return present
    gradients2 *= len(coordinates) / np.trace(gradients2)
    oblique = defaults.OBLIQUE_SHARE * gradients2
    diagonal = np.diag(gradients2 - oblique) + defaults.LEAST_RELEVANCE
    metric = metric_from(coordinates, diagonal, oblique)
    stretch = typical / median_distance(np.hstack([X * metric.scales, X @ metric.axes]))
    return Metric(
        coordinates=coordinates, scales=stretch * metric.scales, axes=stretch * metric.axes
    )


def metric_from(coordinates: U32, diagonal: F64, oblique: F64x2) -> Metric:
    """Nearly diag(`diagonal`) + `oblique`: what its top axes miss goes on the diagonal."""
    sizes, axes = (part[..., ::-1][..., :MOST_AXES] for part in np.linalg.eigh(oblique))
    axes = axes * np.sqrt(np.maximum(sizes, 0))
    scales = np.sqrt(np.maximum(diagonal + np.diag(oblique) - np.sum(axes * axes, axis=1), 0))
    return Metric(coordinates=coordinates, scales=scales, axes=resized(axes, MOST_AXES, axis=1))


def matrices_of(metric: Metric, coordinates: U32) -> tuple[F64x2, F64x2]:
    """The diagonal and oblique parts of the M that gives v the squared length ⟨v, M v⟩."""
    scales, axes = np.ones(len(coordinates)), np.zeros((len(coordinates), MOST_AXES))
    if metric.is_learned:
        _, ours, theirs = np.intersect1d(coordinates, metric.coordinates, return_indices=True)
        scales[ours], axes[ours] = metric.scales[theirs], metric.axes[theirs]
    return np.diag(scales**2), axes @ axes.T


def _mean_gradient_product(X: F64x2, outcomes: F64x2, weights: F64, M: F64x2) -> F64x2:
    """Σ ∇f ∇fᵀ, up to a factor, over the latest rows and the outcomes' columns."""
    from scipy import linalg  # here, so that a first prediction does not wait for it

    distances, stretched = _distances(X, X @ M), (X @ M).astype(np.float32)
    bandwidth = defaults.RIDGE_WIDTH * _median(distances[-N_FOR_MEDIAN:, -N_FOR_MEDIAN:])
    if not bandwidth > 0:
        return np.zeros_like(M)
    near = distances[-N_GRADIENTS:]
    pulls = (near > COINCIDENT * bandwidth) / (near + 1e-9 * bandwidth)
    gram = np.exp(np.divide(distances, -bandwidth, out=distances), out=distances)
    pulls *= gram[-N_GRADIENTS:]

    weights = np.maximum(weights / weights.mean(), 1e-12)
    gram.flat[:: len(X) + 1] += defaults.RIDGE / np.minimum(weights, MOST_WEIGHT)
    centred = (outcomes - np.average(outcomes, axis=0, weights=weights)).astype(np.float32)
    factor = linalg.cho_factor(gram.T, overwrite_a=True, check_finite=False)
    total = np.zeros_like(M)
    for alpha in linalg.cho_solve(factor, centred * (np.ptp(outcomes, axis=0) > 0)).T:
        gradients = pulls @ (alpha[:, None] * stretched)
        gradients -= (pulls @ alpha)[:, None] * stretched[-N_GRADIENTS:]
        total += gradients.T @ gradients
    return total


def _distances(X: F64x2, stretched: F64x2) -> F32x2:
    """Between the rows of X, given X M. They cancel in float64, and the rest can be float32."""
    norms2, ones = np.sum(X * stretched, axis=1, keepdims=True), np.ones((len(X), 1))
    left, right = np.hstack([-2 * X, norms2, ones]), np.hstack([stretched, ones, norms2])
    squares = np.empty((len(X), len(X)), np.float32)
    for first in range(0, len(X), ROWS_AT_ONCE):
        squares[first : first + ROWS_AT_ONCE] = left[first : first + ROWS_AT_ONCE] @ right.T
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)


def median_distance(X: F64x2) -> float:
    """Between the latest rows."""
    return _median(_distances(X[-N_FOR_MEDIAN:], X[-N_FOR_MEDIAN:]))


def _median(distances: F32x2) -> float:
    """Of those between rows that differ by more than rounding, or 0 if none do."""
    apart = np.sort(distances[distances > 1e-6 * distances.max() + 1e-9])
    return float(apart[len(apart) // 2]) if len(apart) else 0.0
