"""Ways to bound a kernel model's time and memory, for its `compression` argument."""

import dataclasses

from . import _checks


@dataclasses.dataclass(frozen=True)
class RandomFeatures:
    """Approximates a kernel by random Fourier features, so that a row's cost is constant.

    Pass it as a kernel model's `compression`. It works with every kernel but the polynomial.

    Args:
        n_features: The number of random cosines and sines, rounded up to an even number.
        after: Learn this many rows with the exact kernel first, and then convert what was learned
            into weights on the random features.
    """

    n_features: int = 1024
    after: int = 0

    def __post_init__(self) -> None:
        _checks.whole("n_features", self.n_features, least=1, most=2**20)
        _checks.whole("after", self.after, least=0)


@dataclasses.dataclass(frozen=True)
class Nystrom:
    """Approximates a kernel by its values at a bounded number of rows, called centres.

    Pass it as a kernel model's `compression`. It works with any kernel. A row becomes a centre if
    the earlier centres explain it poorly, and an eighth of the centres are kept for features that
    first appear late.

    Args:
        n_centers: The most centres to keep, up to 16,384. A row costs O(n_centers²).
    """

    n_centers: int = 512

    def __post_init__(self) -> None:
        _checks.whole("n_centers", self.n_centers, least=1, most=2**14)
