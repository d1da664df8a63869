"""Deals a known number of rows into three parts."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .. import _checks

FIT, TUNE, ASSESS = range(3)


class Split:
    """A row's part depends only on its position, however the stream is cut into batches.

    Shuffling holds a value for each row, so it is for rows in memory.
    """

    def __init__(self, n_rows: int, shares: Sequence[float], shuffle: bool, seed: int) -> None:
        _checks.whole("n_rows", n_rows, least=0)
        _checks.flag("shuffle", shuffle)
        _checks.whole("seed", seed, least=0)
        is_split = (
            np.shape(shares) == (3,)
            and all(_checks.is_number(share) and share > 0 for share in shares)
            and abs(sum(shares) - 1) < 1e-9
        )
        _checks.require(is_split, "split", shares, "three positive shares that sum to 1")
        self.shuffles, self.seed = shuffle, seed
        n_tune, n_assess = round(n_rows * shares[TUNE]), round(n_rows * shares[ASSESS])
        self.sizes = (n_rows - n_tune - n_assess, n_tune, n_assess)
        if min(self.sizes) < 2:
            raise ValueError(f"{n_rows} rows are too few to split: each part needs at least 2")

    def parts(self, start: int, stop: int) -> NDArray[np.intp]:
        """The part of each row from `start` up to `stop`."""
        if not self.shuffles:
            return np.searchsorted(np.cumsum(self.sizes), np.arange(start, stop), side="right")
        dealt = np.repeat(range(3), self.sizes)
        return np.random.default_rng([self.seed, 0]).permutation(dealt)[start:stop]
