"""Learns a distance under which the directions that matter are long.

This is one round of the recursive feature machine of Radhakrishnan, Beaglehole, Pandit and Belkin
(2024): fit f by kernel ridge regression under the present distance, and take the mean of ∇f ∇fᵀ.
The SGD model's own gradients would not do, as after one pass they show little but a linear trend.
"""

import numpy as np

from ..._jit.arrays import F64, U32, F32x2, F64x2, resized
from .. import defaults
from ..maps.metric import MOST_AXES, Metric
from .jobs import Job, lots
from .ridge import solving

MOST_COORDINATES = 512  # a lesson costs their cube
N_GRADIENTS = 256  # rows at which ∇f is taken
N_FOR_MEDIAN = 128  # rows whose distances give the typical one
CELLS_A_SLICE = 2**15  # of the kernel matrix
ROWS_FOR_A_SLICE = 64  # of the fit, for each slice that the outcomes' gradients may take
MOST_WEIGHT = 10.0  # times the mean; a smaller ridge would be lost in float32
COINCIDENT = 1e-3  # of the bandwidth; the Abel kernel has no gradient at its centre


def learning_metric(
    coordinates: U32, X: F64x2, outcomes: F64x2, weights: F64, present: Metric
) -> Job[Metric]:
    """For rows with these coordinates. The median distance between them stays the Euclidean one.

    It is the `present` one if the rows, or their outcomes, are all alike.
    """
    X = X - X.mean(axis=0)
    typical = median_distance(X)
    M = np.add(*matrices_of(present, coordinates))
    yield
    gradients2 = yield from _mean_gradient_product(X, outcomes, weights, M)
    if not (typical > 0 and np.trace(gradients2) > 0):
        return present
    gradients2 *= len(coordinates) / np.trace(gradients2)
    oblique = defaults.OBLIQUE_SHARE * gradients2
    diagonal = np.diag(gradients2 - oblique) + defaults.LEAST_RELEVANCE
    metric = metric_from(coordinates, diagonal, oblique)
    yield
    latest = X[-N_FOR_MEDIAN:]
    stretch = typical / median_distance(np.hstack([latest * metric.scales, latest @ metric.axes]))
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


def _mean_gradient_product(X: F64x2, outcomes: F64x2, weights: F64, M: F64x2) -> Job[F64x2]:
    """Σ ∇f ∇fᵀ, up to a factor, over the latest rows and the outcomes' columns."""
    n, stretched = len(X), X @ M
    distances = _Distances(X, stretched)
    bandwidth = defaults.RIDGE_WIDTH * distances.median()
    if not bandwidth > 0:
        return np.zeros_like(M)
    yield

    def gram(rows: slice, columns: slice) -> F32x2:
        return np.exp(distances.between(rows, columns) * (-1 / bandwidth))

    weights = np.maximum(weights / weights.mean(), 1e-12)
    centred = (outcomes - weights @ outcomes / weights.sum()) * (np.ptp(outcomes, axis=0) > 0)
    ridge = defaults.RIDGE / np.minimum(weights, MOST_WEIGHT)
    alphas = yield from solving(gram, ridge, centred.astype(np.float32))
    yield

    first = max(0, n - N_GRADIENTS)
    pulls = np.empty((n - first, n), np.float32)
    for lot in lots(0, n - first, 1 + CELLS_A_SLICE // n):
        near = distances.between(slice(first + lot.start, first + lot.stop), slice(n))
        pulls[lot] = np.exp(near * (-1 / bandwidth)) / (near + 1e-9 * bandwidth)
        pulls[lot] *= near > COINCIDENT * bandwidth
        yield
    total, stretched = np.zeros_like(M), stretched.astype(np.float32)
    for some in np.array_split(alphas.T, min(alphas.shape[1], 1 + n // ROWS_FOR_A_SLICE)):
        for alpha in some:
            gradients = pulls @ (alpha[:, None] * stretched)
            gradients -= (pulls @ alpha)[:, None] * stretched[first:]
            total += gradients.T @ gradients
        yield
    return total


def median_distance(X: F64x2) -> float:
    """Between the latest rows."""
    return _Distances(X[-N_FOR_MEDIAN:], X[-N_FOR_MEDIAN:]).median()


class _Distances:
    """Between the rows of X, given X M. They cancel in float64, and the rest can be float32."""

    def __init__(self, X: F64x2, stretched: F64x2) -> None:
        norms2, ones = np.sum(X * stretched, axis=1, keepdims=True), np.ones((len(X), 1))
        self._left = np.hstack([-2 * X, norms2, ones])
        self._right = np.hstack([stretched, ones, norms2])

    def between(self, rows: slice, columns: slice) -> F32x2:
        squares = (self._left[rows] @ self._right[columns].T).astype(np.float32)
        return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)

    def median(self) -> float:
        """Of those between the latest rows that differ by more than rounding, or 0 if none do."""
        latest = slice(-N_FOR_MEDIAN, None)
        distances = self.between(latest, latest)
        apart = distances[distances > 1e-6 * distances.max() + 1e-9]
        return float(np.partition(apart, len(apart) // 2)[len(apart) // 2]) if len(apart) else 0.0
