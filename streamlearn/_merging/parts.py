"""The models being merged, and where their features and classes go in the result."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._core.losses import LossKind
from .._core.struct import I64, F64x2
from .._encoding.features import Feature, Kind
from .._encoding.vocabulary import Vocabulary
from .._estimators.engine import Engine

_BUCKETS = (Kind.HASHED_NUMBER, Kind.HASHED_OTHER)


@dataclasses.dataclass
class Part:
    """A model's state, with the weight that each side of it gets."""

    engine: Engine
    share: float  # of the averaged θ, the scales and the step sizes; the shares sum to 1
    pull: float  # of the last θ
    copies: int = 1  # of its counts; negative for a start that several parts have counted
    is_booked: bool = True  # whether its rows enter the risk report

    unit: float = dataclasses.field(init=False, default=1.0)  # of its scores, in the merged ones
    places: I64 = dataclasses.field(init=False)  # the merged coordinate of each of its own
    carry: F64x2 = dataclasses.field(init=False)  # maps its scores to the merged ones
    is_comparable: bool = dataclasses.field(init=False)  # whether its tangents bound the result

    def align(self, merged: Engine) -> None:
        own, names = self.engine, merged.codec.names
        self.places = _places(own.vocabulary, merged.vocabulary)
        self.carry = _carry(own, merged)
        self.is_comparable = (
            self.is_booked
            and (len(names) <= 2 or len(names) == len(own.codec.names))
            and own.distance == merged.distance
            and not merged.vocabulary.is_hashing
        )


def weighted(parts: list[Part], spaces: list[Any]) -> Iterator[F64x2]:
    """Each part's term of the merged coefficients: the last θ's, above the averaged θ's."""
    mixes = np.array([space.sgd.averager.mix for space in spaces])
    mixes -= mixes @ [part.share for part in parts]
    for part, space, extra_mix in zip(parts, spaces, mixes, strict=True):
        last, mean = space.sgd.plain(space.iterate, space.remainder)
        # Each served its own mix of the two. With this term, one mix serves their mean.
        lead = part.share * extra_mix * (last - mean)
        terms = part.pull * last + lead, part.share * mean + lead
        yield np.vstack([part.unit * part.carry @ term for term in terms])


def all_features(parts: list[Part]) -> list[Feature]:
    """In order of arrival. Those past `max_features` are hashed, as they are when learning."""
    vocabulary = parts[0].engine.vocabulary
    seen = dict.fromkeys(f for part in parts for f in part.engine.vocabulary.features)
    named = [feature for feature in seen if feature.kind not in _BUCKETS]
    buckets = [feature for feature in seen if feature.kind in _BUCKETS]
    buckets += map(vocabulary.bucket, named[vocabulary.max_features :])
    return named[: vocabulary.max_features] + list(dict.fromkeys(buckets))


def all_names(parts: list[Part]) -> list[Any]:
    return list(dict.fromkeys(name for part in parts for name in part.engine.codec.names))


def _places(own: Vocabulary, merged: Vocabulary) -> I64:
    found = [merged.find(f) or merged.find(merged.bucket(f)) for f in own.features]
    firsts = np.array([0, *found], np.int64) // own.stride * own.stride
    return (firsts[:, None] + np.arange(own.stride)).ravel()


def _carry(own: Engine, merged: Engine) -> F64x2:
    """A class that a model never saw gets the score 0 from it, as a new class does."""
    rows = [merged.codec.index[name] for name in own.codec.names]
    if merged.n_scores == 1:
        return np.array([[-1.0 if rows and rows[0] == 1 else 1.0]])
    carry = np.zeros((merged.n_scores, own.n_scores))
    if own.n_scores > 1:
        carry[rows, np.arange(len(rows))] = 1.0
    else:
        half = 1.0 if own.pipeline.loss.kind == LossKind.SQUARED else 0.5
        carry[rows, 0] = [-half, half][: len(rows)]
    return carry
