"""Merges θs that are vectors of weights."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._core.learners.learner import SgdLearner
from .._core.spaces.weights import Weights
from .._jit.arrays import I64, F64x2
from .parts import Part, weighted
from .scales import Change

LEAST_PRESENCE = 0.01  # a fainter mark of presence would need a huge weight to carry a shift


def merge_linear(parts: list[Part], learners: list[SgdLearner], merged: SgdLearner) -> None:
    thetas = map(rescaled, weighted(parts, learners), parts)
    add_up(parts, learners, merged, thetas, [part.places for part in parts])
    _add_counts(parts, [learner.space for learner in learners], merged.space)


def add_up(
    parts: list[Part],
    learners: list[SgdLearner],
    merged: SgdLearner,
    thetas: Iterable[F64x2],
    places: list[I64],
) -> None:
    """The gradient sums are not rescaled: the certificate is about rows as they were learned."""
    space = merged.space
    assert isinstance(space, Weights)
    total = np.zeros((3 * space.n_scores, space.capacity))
    for part, learner, theta, columns in zip(parts, learners, thetas, places, strict=True):
        gradients = part.carry @ learner.space.gradient_sum[:, : len(columns)]
        np.add.at(total.T, columns, np.vstack([theta, part.is_comparable * gradients]).T)
    space.set_weights(*np.split(total, 3))


def _add_counts(parts: list[Part], spaces: list[Any], merged: Any) -> None:
    """A model from a release that did not count features adds neither rows nor counts."""
    for part, space in zip(parts, spaces, strict=True):
        if merged.rarity.is_on and space.rarity.is_on:
            counts = space.rarity.counts[: len(part.places)]
            np.add.at(merged.rarity.counts, part.places, part.copies * counts)


def rescaled(theta: F64x2, part: Part) -> F64x2:
    """The weights that give the same scores on the merged scale."""
    theta, scales = theta[:, : len(part.places)], part.scales
    if scales is None:
        return theta
    stretch, shift = Change.between(scales.merged, scales.own)
    numbers = scales.own.numbers
    presence = scales.merged.size[numbers + 1]
    when_present = theta[:, numbers] * shift[numbers]
    theta = theta * stretch
    is_marked = presence >= LEAST_PRESENCE
    theta[:, numbers + 1] += when_present * is_marked / np.maximum(presence, LEAST_PRESENCE)
    if intercept := part.model.loop.scaler.intercept:
        theta[:, 0] += when_present @ ~is_marked / intercept
    return theta
