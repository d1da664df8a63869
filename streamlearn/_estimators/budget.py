"""Bounds the memory of a model that has a weight for each feature and each class or target."""

from typing import NamedTuple, Self

from .._core.learners.learner import Learner
from .._core.maps.feature_map import Identity
from .._encoding.vocabulary import Vocabulary

SMALLEST_BUDGET = 2**30  # bytes
BYTES_A_FEATURE = 2**10  # of `max_features`, so that asking for more features raises the budget
NAMED_SHARE = 1 / 4  # the rest is for hashed features, and for classes that come later


class Budget(NamedTuple):
    """New features are hashed once the weights fill `NAMED_SHARE` of it.

    Features keep the weights that they have, so a row that would still overrun it is refused.
    """

    n_bytes: int
    bytes_a_pair: int  # of a feature and a score; 0 if the weights are not on the features

    @classmethod
    def of(cls, learner: Learner, vocabulary: Vocabulary) -> Self:
        learners = [predictor.learner for predictor in learner.predictors()]
        spaces = [own.space for own in learners if isinstance(own.feature_map, Identity)]
        bytes_a_weight = sum(
            getattr(space, name).itemsize
            for space in spaces
            for name, how in space.saved_fields.items()
            if how.shape == ("scores", "capacity")
        )
        n_bytes = max(SMALLEST_BUDGET, BYTES_A_FEATURE * vocabulary.max_features)
        return cls(n_bytes, vocabulary.stride * bytes_a_weight)

    def most_features(self, n_scores: int) -> int:
        return self.n_bytes // max(1, self.bytes_a_pair * n_scores)

    def affordable(self, n_scores: int) -> int:
        """The number of features past which new ones are hashed."""
        return int(NAMED_SHARE * self.most_features(n_scores))

    def check(self, n_features: int, n_scores: int) -> None:
        if n_features > self.most_features(n_scores):
            raise ValueError(
                f"{n_scores:,} classes or targets with {n_features:,} features would take over "
                f"the model's budget of {self.n_bytes / 2**30:.3g} GiB for weights; to hash "
                f"features sooner, set max_features to {self.affordable(n_scores):,} or less, or "
                f"to raise the budget, set it above {self.n_bytes // BYTES_A_FEATURE:,}"
            )
