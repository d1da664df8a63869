"""A linear model's scores taken apart, in the user's names and units. One result for each score."""

from typing import Any

import numpy as np

from .._core.struct import F64
from .._encoding.features import is_number
from .._encoding.vocabulary import items_of
from .base import Row
from .engine import Engine

INTERCEPT = "<intercept>"
PRESENT = "<present>"


def weights(engine: Engine) -> tuple[list[dict[Any, float]], list[float]]:
    """The weights by name, and the biases."""
    offset, theta = _in_user_units(engine, slice(engine.vocabulary.n_coordinates()))
    bias = offset + theta[:, 0] * engine.pipeline.scaler.intercept
    by_name = {feature.public_name(): theta[:, j] for feature, j in engine.vocabulary}
    if engine.design.scales_features:
        numbers = {j: feature.public_name() for feature, j in engine.vocabulary if j % 2 == 0}
        coordinates = np.array(list(numbers), np.intp)
        moments = engine.pipeline.scaler.features.table[coordinates // 2]
        means, varies = moments["mean"], moments["deviation"] > 0
        # The scaler is affine near the mean, so one probe there gives each feature's slope.
        probe = means + moments["deviation"] * min(1.0, engine.pipeline.scaler.clip / 2)
        scaled = np.zeros(theta.shape[1])
        x = engine.scale(coordinates, probe).x.to_dict()
        scaled[list(x)] = list(x.values())
        effects = theta * scaled
        for (j, name), mean, run, is_varied in zip(
            numbers.items(), means, probe - means, varies, strict=True
        ):
            by_name[name] = effects[:, j] / run if run else effects[:, j] * 0
            when_present = effects[:, j + 1] - by_name[name] * mean
            if scaled[j + 1] == 0:  # it is in every row
                bias += when_present
            elif is_varied or mean == 0:
                by_name[name, PRESENT] = when_present
            else:
                by_name[name] = when_present / mean
    return _split(by_name, len(bias)), bias.tolist()


def shares(engine: Engine, x: Row) -> list[dict[Any, float]]:
    vocabulary = engine.vocabulary
    entries, new = vocabulary.encode(x)
    known = {j: value for j, value in entries.items() if j not in new.values()}
    example = engine.scale(list(known), list(known.values()))
    served = example.x.to_dict()
    for j, excess in example.excess.to_dict().items():
        served[j] += excess
    offset, theta = _in_user_units(engine, list(served))
    effects = dict(zip(served, (theta * list(served.values())).T, strict=True))
    by_name = {INTERCEPT: offset + effects.pop(0)}
    for name, value in items_of(x):
        firsts = [j - j % vocabulary.stride for j in vocabulary.encode({name: value})[0]]
        owned = [first + i for first in firsts for i in range(vocabulary.stride)]
        by_name[name] = sum((effects.pop(j, 0.0) for j in owned), np.zeros(len(offset)))
    return _split(by_name, len(offset))


def _in_user_units(engine: Engine, coordinates: Any) -> tuple[F64, Any]:
    """What a score of 0 stands for, and these coordinates' served weights."""
    space, scaler = engine.head.space(), engine.pipeline.scaler
    theta = space.sgd.served(space.iterate[:, coordinates], space.remainder[:, coordinates])
    if engine.design.classifies:
        return np.zeros(len(theta)), theta * orientation(engine.codec.names)
    if not scaler.standardize_target:
        return np.zeros(len(theta)), theta
    targets = scaler.targets.table
    return targets["mean"].copy(), theta * targets["deviation"][:, None]


def orientation(labels: list[Any]) -> int:
    """The core's shared score favours the label that came second; ours favours the greater."""
    if len(labels) == 1:
        return 1 if is_number(labels[0]) and labels[0] <= 0 else -1
    try:
        return -1 if len(labels) == 2 and labels[1] < labels[0] else 1
    except TypeError:
        return 1


def _split(by_name: dict[Any, F64], n_scores: int) -> list[dict[Any, float]]:
    return [{name: float(values[k]) for name, values in by_name.items()} for k in range(n_scores)]
