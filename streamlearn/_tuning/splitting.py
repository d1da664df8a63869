"""Deals a known number of rows into three parts, without holding a value for each row."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .. import _checks

FIT, TUNE, ASSESS = range(3)
DECK = 2**16  # rows that are dealt together


class Split:
    """A row's part depends only on its position, however the stream is cut into batches."""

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
        first = start // DECK
        dealt = np.concatenate([self._deal(deck) for deck in range(first, stop // DECK + 1)])
        return dealt[start - first * DECK : stop - first * DECK]

    def _deal(self, deck: int) -> NDArray[np.intp]:
        """Each deck holds its due of each part, in a random order."""
        counts = np.subtract(self._due((deck + 1) * DECK), self._due(deck * DECK))
        return np.random.default_rng([self.seed, deck]).permutation(np.repeat(range(3), counts))

    def _due(self, n_dealt: int) -> tuple[int, int, int]:
        """How many of the first rows go to each part. No count ever falls as more are dealt."""
        n_rows = sum(self.sizes)
        n_dealt = min(n_dealt, n_rows)
        n_fit = n_dealt * self.sizes[FIT] // n_rows
        n_tune = (n_dealt - n_fit) * self.sizes[TUNE] // (n_rows - self.sizes[FIT])
        return n_fit, n_tune, n_dealt - n_fit - n_tune
