"""Learns a distance under which the directions that matter are long.

This is one round of the recursive feature machine of Radhakrishnan, Beaglehole, Pandit and Belkin
(2024): fit f by kernel ridge regression under the present distance, and take the mean of ∇f ∇fᵀ.
The SGD model's own gradients would not do, as after one pass they show little but a linear trend.
"""

import numpy as np

from ..._jit.arrays import F64, U32, F64x2, resized
from .. import defaults
from ..maps.metric import MOST_AXES, Metric

N_GRADIENTS = 512  # rows at which ∇f is taken
N_FOR_MEDIAN = 128  # rows whose distances give the typical one
COINCIDENT = 1e-3  # of the bandwidth; the Abel kernel has no gradient at its centre


def learned_metric(
    coordinates: U32, X: F64x2, outcomes: F64x2, weights: F64, present: Metric
) -> Metric:
    """For rows with these coordinates. The median distance between them stays the Euclidean one.

    It is the `present` one if the rows, or their outcomes, are all alike.
    """
    X = X - X.mean(axis=0)
    typical = _median_distance(X)
    gradients2 = _mean_gradient_product(X, outcomes, weights, matrix_of(present, coordinates))
    if not (typical > 0 and np.trace(gradients2) > 0):
        return present
    gradients2 *= len(coordinates) / np.trace(gradients2)
    oblique = defaults.OBLIQUE_SHARE * gradients2
    diagonal = np.diag(gradients2 - oblique) + defaults.LEAST_RELEVANCE
    metric = metric_from(coordinates, diagonal, oblique)
    stretch = typical / _median_distance(np.hstack([X * metric.scales, X @ metric.axes]))
    return Metric(coordinates=coordinates, scales=stretch * metric.scales, axes=stretch * metric.axes)


def metric_from(coordinates: U32, diagonal: F64, oblique: F64x2) -> Metric:
    """Nearly diag(`diagonal`) + `oblique`: what its top axes miss goes on the diagonal."""
    sizes, axes = (part[..., ::-1][..., :MOST_AXES] for part in np.linalg.eigh(oblique))
    axes = axes * np.sqrt(np.maximum(sizes, 0))
    scales = np.sqrt(np.maximum(diagonal + np.diag(oblique) - np.sum(axes * axes, axis=1), 0))
    return Metric(coordinates=coordinates, scales=scales, axes=resized(axes, MOST_AXES, axis=1))


def matrix_of(metric: Metric, coordinates: U32) -> F64x2:
    """M, such that a difference v on these coordinates has the squared length ⟨v, M v⟩."""
    scales, axes = np.ones(len(coordinates)), np.zeros((len(coordinates), MOST_AXES))
    if metric.is_learned:
        _, ours, theirs = np.intersect1d(coordinates, metric.coordinates, return_indices=True)
        scales[ours], axes[ours] = metric.scales[theirs], metric.axes[theirs]
    return np.diag(scales**2) + axes @ axes.T


def _mean_gradient_product(X: F64x2, outcomes: F64x2, weights: F64, M: F64x2) -> F64x2:
    """Σ ∇f ∇fᵀ, up to a factor, over the latest rows and the outcomes' columns."""
    stretched = X @ M
    distances = _distances(X, stretched)
    bandwidth = defaults.LESSON_WIDTH * _median(distances[-N_FOR_MEDIAN:, -N_FOR_MEDIAN:])
    if not bandwidth > 0:
        return np.zeros_like(M)
    gram = np.exp(distances * (-1 / bandwidth))
    near = distances[-N_GRADIENTS:]
    pulls = np.divide(gram[-N_GRADIENTS:], near, out=0 * near, where=near > COINCIDENT * bandwidth)

    weights = np.maximum(weights / weights.mean(), 1e-12)
    gram.flat[:: len(X) + 1] += defaults.LESSON_RIDGE / weights
    centred = outcomes - np.average(outcomes, axis=0, weights=weights)
    total = np.zeros_like(M)
    for alpha in np.linalg.solve(gram, centred * (np.ptp(outcomes, axis=0) > 0)).T:
        gradients = pulls @ (alpha[:, None] * stretched)
        gradients -= (pulls @ alpha)[:, None] * stretched[-N_GRADIENTS:]
        total += gradients.T @ gradients
    return total


def _distances(X: F64x2, stretched: F64x2) -> F64x2:
    """Between the rows of X, given X M."""
    squares, norms2 = (-2 * X) @ stretched.T, np.sum(X * stretched, axis=1)
    squares += norms2
    squares += norms2[:, None]
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)


def _median_distance(X: F64x2) -> float:
    return _median(_distances(X[-N_FOR_MEDIAN:], X[-N_FOR_MEDIAN:]))


def _median(distances: F64x2) -> float:
    """Of those between rows that differ by more than rounding, or 0 if none do."""
    apart = np.sort(distances[distances > 1e-6 * distances.max() + 1e-9])
    return float(apart[len(apart) // 2]) if len(apart) else 0.0
