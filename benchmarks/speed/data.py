"""Seeded synthetic rows."""

from typing import Any

import numpy as np


def gaussian_rows(n: int, d: int, *, bent: bool = False) -> tuple[Any, Any]:
    """Logistic labels, from a linear score or, if `bent`, with a product of two features too."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d))
    scores = X @ rng.normal(size=d) * 3 / np.sqrt(d) + 3 * bent * X[:, 0] * X[:, 1]
    return X, scores + rng.logistic(size=n) > 0


def as_dicts(X: Any, y: Any) -> list[tuple[dict[str, float], bool]]:
    names = [f"x{j}" for j in range(X.shape[1])]
    rows = [dict(zip(names, x, strict=True)) for x in X.tolist()]
    return list(zip(rows, y.tolist(), strict=True))


def word_counts(
    n: int, n_words: int, length: int, *, zipf: bool
) -> list[tuple[dict[str, int], bool]]:
    rng = np.random.default_rng(0)
    shape = (n, length)
    ids = rng.zipf(1.2, shape) % n_words if zipf else rng.integers(n_words, size=shape)
    labels = rng.normal(size=n_words)[ids].sum(axis=1) > 0
    words = [f"w{i}" for i in range(n_words)]
    rows = [{words[i]: row.count(i) for i in row} for row in ids.tolist()]
    return list(zip(rows, labels.tolist(), strict=True))
