"""The models being merged, and where their features and classes go in the result."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._core.learners.learner import SgdLearner
from .._core.spaces.space import with_new_score
from .._encoding.features import Feature
from .._encoding.vocabulary import BUCKETS, Vocabulary
from .._estimators.assembly import Assembly
from .._jit.arrays import I64, F64x2
from .scales import Scales


@dataclasses.dataclass
class Part:
    """A model's state, with the weight that each side of it gets."""

    model: Assembly
    share: float  # of the averaged θ, the scales and the step sizes; the shares sum to 1
    last_weight: float  # of the last θ
    copies: int = 1  # of its counts; negative for a start that several parts have counted
    is_booked: bool = True  # whether its rows enter the risk report

    unit: float = dataclasses.field(init=False, default=1.0)  # of its scores, in the merged ones
    scales: Scales | None = dataclasses.field(init=False, default=None)  # if θ is to be rescaled
    features: list[Feature] = dataclasses.field(init=False)  # its own, as the result spells them
    places: I64 = dataclasses.field(init=False)  # the merged coordinate of each of its own
    classes: list[int] = dataclasses.field(init=False)  # the merged index of each of its own
    carry: F64x2 = dataclasses.field(init=False)  # maps its scores to the merged ones
    has_merged_bandwidth: bool = dataclasses.field(init=False)
    has_merged_distance: bool = dataclasses.field(init=False)  # set for a kernel machine
    is_comparable: bool = dataclasses.field(init=False)  # whether its tangents bound the result

    @property
    def is_independent(self) -> bool:
        """Whether it learned by itself, and not from a start that the other parts share."""
        return self.scales is not None

    def align(self, merged: Assembly) -> None:
        own, names = self.model, merged.codec.names
        own.loop.is_evaluated = False  # merging borrows its scratch space
        self.places = _places(self.features, merged.vocabulary)
        self.classes = [merged.codec.index[name] for name in own.codec.names]
        self.carry = _carry(own, self.classes, merged)
        self.has_merged_bandwidth = own.distance == merged.distance
        self.is_comparable = (
            self.is_booked
            and (len(names) <= 2 or len(names) == len(own.codec.names))
            and self.has_merged_bandwidth
            and not merged.vocabulary.is_hashing
        )


def weighted(parts: list[Part], learners: Sequence[SgdLearner]) -> Iterator[F64x2]:
    """Each part's term of the merged coefficients: the last θ's, above the averaged θ's."""
    mixes = np.array([learner.mix.share for learner in learners])
    mixes -= mixes @ [part.share for part in parts]
    for part, learner, extra_mix in zip(parts, learners, mixes, strict=True):
        last, mean = learner.space.coefficients()
        # Each served its own mix of the two. With this term, one mix serves their mean.
        lead = part.share * extra_mix * (last - mean)
        terms = part.last_weight * last + lead, part.share * mean + lead
        yield np.vstack([part.unit * part.carry @ term for term in terms])


def all_features(parts: list[Part], affordable: int) -> list[Feature]:
    """In order of arrival. Those past the limit are hashed, as they are when learning."""
    vocabulary, limit = parts[0].model.vocabulary, _limit(parts, affordable)
    seen = dict.fromkeys(f for part in parts for f in part.features)
    named = [feature for feature in seen if feature.kind not in BUCKETS]
    hashed = [feature for feature in seen if feature.kind in BUCKETS] + named[limit:]
    return named[:limit] + list(dict.fromkeys(vocabulary.bucket(f, limit) for f in hashed))


def _limit(parts: list[Part], affordable: int) -> int:
    """Buckets can be joined but not split, so the model that has the fewest decides."""
    vocabularies = [part.model.vocabulary for part in parts]
    limits = [own.limit() for own in vocabularies if own.is_hashing]
    if not limits:
        return max(own.limit(affordable) for own in vocabularies)
    counts = [vocabularies[0].n_buckets(limit) for limit in sorted(limits)]
    if any(count % counts[0] for count in counts):
        raise ValueError(
            "models that hash their features differently cannot be merged; "
            "make max_features a power of two"
        )
    return min(limits)


def all_names(parts: list[Part]) -> list[Any]:
    return list(dict.fromkeys(name for part in parts for name in part.model.codec.names))


def _places(features: list[Feature], merged: Vocabulary) -> I64:
    limit = merged.limit()
    found = [merged.find(f) or merged.find(merged.bucket(f, limit)) for f in features]
    firsts = np.array([0, *found], np.int64) // merged.stride * merged.stride
    return (firsts[:, None] + np.arange(merged.stride)).ravel()


def _carry(own: Assembly, rows: list[int], merged: Assembly) -> F64x2:
    """A class that a model never saw gets the score 0 from it, as a new class does."""
    if merged.n_scores == 1:
        return np.array([[-1.0 if rows and rows[0] == 1 else 1.0]])
    carry = np.zeros((merged.n_scores, own.n_scores))
    if own.n_scores > 1:
        carry[rows, np.arange(len(rows))] = 1.0
    else:
        split = with_new_score(np.ones((1, 1)), own.loop.loss.split_share)
        carry[rows] = split[: len(rows)]
    return carry
