"""Merges the distances that kernel machines measure by."""

import numpy as np

from .._core.learners.kernel_machine import KernelMachine
from .._core.learners.metric_learning import MOST_COORDINATES, matrices_of, metric_from
from .._core.maps.metric import Metric
from .._estimators.assembly import Assembly
from .parts import Part


def merge_distances(parts: list[Part], merged: Assembly) -> None:
    """The result takes no lesson on the points that it has, as they have lost their outcomes."""
    if not (machine := _machine_of(merged)):
        return
    points = machine.points
    machine.lessons.close()
    theirs = [found.points for part in parts if (found := _machine_of(part.model))]
    metrics = [_placed(part, own.metric) for part, own in zip(parts, theirs, strict=True)]
    points.metric = _mean(parts, metrics)
    if not points.metric.is_learned:  # the parts were too short, so it should not wait
        machine.lessons.patience = 0
    if not merged.spec.warms_up:
        first = theirs[0].unit  # so that equal units stay exactly as they are
        points.unit = first + np.dot([p.share for p in parts], [own.unit - first for own in theirs])
    for part, own, metric in zip(parts, theirs, metrics, strict=True):
        part.has_merged_distance = own.unit == points.unit and _are_equal(metric, points.metric)
        part.is_comparable &= part.has_merged_distance


def _machine_of(model: Assembly) -> KernelMachine | None:
    return next((own for own in model.learner.walk() if isinstance(own, KernelMachine)), None)


def _placed(part: Part, metric: Metric) -> Metric:
    """A part's distance, on the merged coordinates. Of features that hashing joins, one counts."""
    if not metric.is_learned:
        return metric
    coordinates, own = np.unique(part.places[metric.coordinates], return_index=True)
    return Metric(coordinates=coordinates, scales=metric.scales[own], axes=metric.axes[own])


def _are_equal(a: Metric, b: Metric) -> bool:
    return all(np.array_equal(getattr(a, name), getattr(b, name)) for name in Metric.saved_fields)


def _mean(parts: list[Part], metrics: list[Metric]) -> Metric:
    """The squared distance is the mean of the parts', as nearly as its few axes allow."""
    if all(_are_equal(metrics[0], other) for other in metrics):
        return metrics[0]
    listed, counts = np.unique(np.concatenate([m.coordinates for m in metrics]), return_counts=True)
    coordinates = np.sort(listed[np.argsort(-counts, kind="stable")[:MOST_COORDINATES]])
    terms = [matrices_of(metric, coordinates) for metric in metrics]
    diagonal, oblique = np.average(terms, axis=0, weights=[part.share for part in parts])
    return metric_from(coordinates, np.diag(diagonal), oblique)
