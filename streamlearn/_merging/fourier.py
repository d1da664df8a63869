"""Merges random-feature models.

They share their draws, but a model's scales and bandwidth stretch and shift its waves. Each θ is
therefore fitted again on the merged waves, by least squares over a normal law of rows around its
map's `origin`. With x measured from there, the mean product of two waves is known:
E exp(i(ω − ω′)·x) = exp(−Var((ω − ω′)·x) / 2).
"""

from collections import Counter

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist

from .._core.learners.learner import SgdLearner
from .._core.maps.fourier import FourierMap
from .._encoding.vocabulary import Vocabulary
from .._jit.arrays import F64, F64x2
from .parts import Part, weighted
from .scales import Change, Scale, Scales
from .weights import add_up

MOST_COORDINATES = 1024  # the law of rows has this many, those that vary most
WAVES_AT_ONCE = 1024  # a fit costs the cube of this
RIDGE = 1e-4


def merge_fourier(parts: list[Part], learners: list[SgdLearner], merged: SgdLearner) -> None:
    thetas = list(weighted(parts, learners))
    new, heaviest = merged.feature_map, max(parts, key=lambda part: part.share)
    assert isinstance(new, FourierMap)
    for part, learner, theta in zip(parts, learners, thetas, strict=True):
        old = learner.feature_map
        assert isinstance(old, FourierMap)
        if part is heaviest:
            new.origin[part.places] = old.origin[: len(part.places)]
        if part.scales and not (part.scales.are_equal() and part.has_merged_bandwidth):
            _refit(theta, part, part.scales, old, new)
    add_up(parts, learners, merged, thetas, [np.arange(merged.space.capacity)] * len(parts))


def _refit(theta: F64x2, part: Part, scales: Scales, own: FourierMap, merged: FourierMap) -> None:
    deviations = _deviations(part.model.vocabulary, scales.merged)
    chosen = np.argsort(-deviations, kind="stable")[:MOST_COORDINATES]
    chosen = chosen[deviations[chosen] > 0]
    stretch, shift = Change.between(scales.merged, scales.own)
    old, new = own.frequencies_of(chosen), merged.frequencies_of(part.places[chosen])
    phases = (shift * scales.merged.frequency)[chosen] @ old
    moved = np.flatnonzero(own.origin)
    phases += own.phases_at(moved, own.origin[moved])
    new_phases = merged.phases_at(part.places[moved], own.origin[moved])
    old *= (stretch * deviations)[chosen, None]
    new *= deviations[chosen, None]

    all_cosines, all_sines = merged.waves()
    n_waves = len(all_cosines)
    for waves in np.array_split(np.arange(n_waves), -(-n_waves // WAVES_AT_ONCE)):
        cosines, sines = all_cosines[waves], all_sines[waves]
        turned = (theta[:, cosines] - 1j * theta[:, sines]) * np.exp(1j * phases[waves])
        cross = _products(new[:, waves], old[:, waves])
        grams = _products(new[:, waves], new[:, waves])
        kept = np.diag(cross[0] + cross[1])  # how well each wave stands for its old self
        for columns, weights, products, gram in zip(
            (cosines, sines), (turned.real, -turned.imag), cross, grams, strict=True
        ):
            wanted = products @ weights.T + RIDGE * (kept * weights).T
            factor = linalg.cho_factor(gram + RIDGE * np.eye(len(waves)))
            theta[:, columns] = linalg.cho_solve(factor, wanted).T
        turned = (theta[:, cosines] - 1j * theta[:, sines]) * np.exp(-1j * new_phases[waves])
        theta[:, cosines], theta[:, sines] = turned.real, -turned.imag


def _products(a: F64x2, b: F64x2) -> tuple[F64x2, F64x2]:
    """The mean products of the waves' cosines, and of their sines, over standard normal rows."""
    alike, opposite = (np.exp(-cdist(a.T, sign * b.T, "sqeuclidean") / 2) for sign in (1, -1))
    return (alike + opposite) / 2, (alike - opposite) / 2


def _deviations(vocabulary: Vocabulary, scale: Scale) -> F64:
    """Of each coordinate. Nothing counts categories, so a column's are taken as equally likely."""
    levels = Counter(feature.name for feature in vocabulary.features)
    deviations = np.zeros(len(scale.size))
    for feature, j in vocabulary:
        deviations[j] = levels[feature.name] ** -0.5
    numbers = scale.numbers
    deviations[numbers] = scale.size[numbers] * np.sqrt(scale.frequency[numbers])
    deviations[numbers + 1] = scale.size[numbers + 1] * np.sqrt(scale.frequency[numbers])
    return deviations
