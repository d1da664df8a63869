"""Merges θs that are vectors of weights."""

from collections.abc import Iterable
from itertools import repeat

import numpy as np

from .._core.struct import I64, F64x2
from .._core.weights import Weights
from . import books
from .parts import Part, weighted
from .scales import Change, Scales

LEAST_PRESENCE = 0.01  # a fainter mark of presence would need a huge weight to carry a shift


def merge_linear(
    parts: list[Part], spaces: list[Weights], merged: Weights, scales: list[Scales] | None
) -> None:
    places = [part.places for part in parts]
    terms = zip(weighted(parts, spaces), places, strict=True)
    thetas: Iterable[F64x2] = (theta[:, : len(own)] for theta, own in terms)
    if scales:
        thetas = map(_rescaled, thetas, scales, repeat(parts[0].engine.design.intercept))
    add_up(parts, spaces, merged, thetas, places)


def add_up(
    parts: list[Part],
    spaces: list[Weights],
    merged: Weights,
    thetas: Iterable[F64x2],
    places: list[I64],
) -> None:
    """The gradient sums are not rescaled: the certificate is about rows as they were learned."""
    total = np.zeros((2 * merged.sgd.n_scores, merged.iterate.shape[1]))
    gradient_sum = np.zeros_like(merged.iterate)
    for part, space, theta, columns in zip(parts, spaces, thetas, places, strict=True):
        np.add.at(total.T, columns, theta.T)
        if part.is_comparable:
            own = part.carry @ space.gradient_sum[:, : len(columns)]
            np.add.at(gradient_sum.T, columns, own.T)
    last, mean = np.split(total, 2)
    merged.assign(last, mean, gradient_sum)
    merged.sgd.scale = 1.0  # the projection is done again, once the scalars are merged
    books.merge_sgd(parts, spaces, merged, float(np.sum(last * last)))


def _rescaled(theta: F64x2, scales: Scales, intercept: float) -> F64x2:
    """The weights that give the same scores on the merged scale."""
    stretch, shift = Change.between(scales.merged, scales.own)
    numbers = scales.own.numbers
    presence = scales.merged.size[numbers + 1]
    when_present = theta[:, numbers] * shift[numbers]
    theta = theta * stretch
    is_marked = presence >= LEAST_PRESENCE
    theta[:, numbers + 1] += when_present * is_marked / np.maximum(presence, LEAST_PRESENCE)
    if intercept:
        theta[:, 0] += when_present @ ~is_marked / intercept
    return theta
