"""Merges learned distances."""

import numpy as np

from .._core.learners.metric_learning import MOST_COORDINATES, matrices_of, metric_from
from .._core.maps.metric import Metric
from .parts import Part


def placed(part: Part, metric: Metric) -> Metric:
    """A part's distance, on the merged coordinates. Of features that hashing joins, one counts."""
    if not metric.is_learned:
        return metric
    coordinates, own = np.unique(part.places[metric.coordinates], return_index=True)
    return Metric(coordinates=coordinates, scales=metric.scales[own], axes=metric.axes[own])


def are_equal(a: Metric, b: Metric) -> bool:
    return all(np.array_equal(getattr(a, name), getattr(b, name)) for name in Metric.saved_fields)


def mean_metric(parts: list[Part], metrics: list[Metric]) -> Metric:
    """The squared distance is the mean of the parts', as nearly as its few axes allow."""
    metrics = list(map(placed, parts, metrics))
    if all(are_equal(metrics[0], other) for other in metrics):
        return metrics[0]
    listed, counts = np.unique(np.concatenate([m.coordinates for m in metrics]), return_counts=True)
    coordinates = np.sort(listed[np.argsort(-counts, kind="stable")[:MOST_COORDINATES]])
    terms = [matrices_of(metric, coordinates) for metric in metrics]
    diagonal, oblique = np.average(terms, axis=0, weights=[part.share for part in parts])
    return metric_from(coordinates, np.diag(diagonal), oblique)
