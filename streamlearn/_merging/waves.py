"""Merges random-feature models.

They share their draws, but a model's scales and bandwidth stretch and shift its waves. Each θ is
therefore fitted again on the merged waves, by least squares over a normal law of rows. There the
mean product of two waves is known: E exp(i(ω − ω′)·x) = exp(−Var((ω − ω′)·x) / 2).
"""

from collections import Counter
from typing import Any

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist

from .._core.fourier import Fourier
from .._core.struct import F64, I64, F64x2
from .._estimators.engine import Engine
from . import vectors
from .parts import Part, weighted
from .scales import Change, Scale, Scales

MOST_COORDINATES = 1024  # the law of rows has this many, those that vary most
WAVES_AT_ONCE = 1024  # a fit costs the cube of this
RIDGE = 1e-4


def merge_waves(parts: list[Part], merged: Engine, scales: list[Scales] | None) -> None:
    head = _head(merged)
    spaces = [_head(part.engine).weights for part in parts]
    thetas = list(weighted(parts, spaces))
    for k, part in enumerate(parts):
        if scales and not (scales[k].are_equal() and part.engine.distance == merged.distance):
            _refit(thetas[k], part, merged, scales[k])
    places = [np.arange(head.weights.iterate.shape[1])] * len(parts)
    vectors.add_up(parts, spaces, head.weights, thetas, places)


def _refit(theta: F64x2, part: Part, merged: Engine, scales: Scales) -> None:
    own, head = _head(part.engine), _head(merged)
    deviations = _deviations(part.engine, scales.merged)
    chosen = np.argsort(-deviations, kind="stable")[:MOST_COORDINATES]
    chosen = chosen[deviations[chosen] > 0]
    stretch, shift = Change.between(scales.merged, scales.own)
    old, new = _frequencies(own, chosen), _frequencies(head, part.places[chosen])
    phases = (shift * scales.merged.frequency)[chosen] @ old
    old *= (stretch * deviations)[chosen, None]
    new *= deviations[chosen, None]

    n_waves = np.count_nonzero(head.amplitudes)
    for waves in np.array_split(np.arange(n_waves), -(-n_waves // WAVES_AT_ONCE)):
        cosines, sines = 1 + waves, 1 + len(head.radii) + waves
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


def _products(a: F64x2, b: F64x2) -> tuple[F64x2, F64x2]:
    """The mean products of the waves' cosines, and of their sines, over standard normal rows."""
    alike, opposite = (np.exp(-cdist(a.T, sign * b.T, "sqeuclidean") / 2) for sign in (1, -1))
    return (alike + opposite) / 2, (alike - opposite) / 2


def _deviations(engine: Engine, scale: Scale) -> F64:
    """Of each coordinate. Nothing counts categories, so a column's are taken as equally likely."""
    levels = Counter(feature.name for feature in engine.vocabulary.features)
    deviations = np.zeros(len(scale.size))
    for feature, j in engine.vocabulary:
        deviations[j] = levels[feature.name] ** -0.5
    numbers = scale.numbers
    deviations[numbers] = scale.size[numbers] * np.sqrt(scale.frequency[numbers])
    deviations[numbers + 1] = scale.size[numbers + 1] * np.sqrt(scale.frequency[numbers])
    return deviations


def _frequencies(head: Fourier, coordinates: I64) -> F64x2:
    """In radians, with a row for each coordinate."""
    n = len(head.radii)
    rows = [2 * np.pi * head._frequencies[head.row_of(j), :n] for j in coordinates.tolist()]
    return np.reshape(rows, (len(coordinates), n))


def _head(engine: Any) -> Fourier:
    return engine.head
