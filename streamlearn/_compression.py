"""Ways to bound a kernel model's time and memory, for its `compression` argument."""

import dataclasses

from . import _checks


@dataclasses.dataclass(frozen=True)
class RandomFeatures:
    """Replace the kernel by `n_features` random cosines and sines (rounded up to an even number).

    With `after=N`, the first N rows are learned exactly, then folded into the features' weights.
    """

    n_features: int = 1024
    after: int = 0

    def __post_init__(self) -> None:
        _checks.whole("n_features", self.n_features, least=1, most=2**20)
        _checks.whole("after", self.after, least=0)


@dataclasses.dataclass(frozen=True)
class Nystrom:
    """Keep θ in the span of at most `n_centers` rows, chosen as they pass for being novel.

    It works with any kernel. A row costs O(n_centers²).
    """

    n_centers: int = 512

    def __post_init__(self) -> None:
        _checks.whole("n_centers", self.n_centers, least=1, most=2**14)
