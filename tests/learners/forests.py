"""A stream that suits Auto's trees, and plain ways to read them."""

import math

import numpy as np

from ..engine.support import learner_of


def forest_of(model):
    return learner_of(model).members[3]


def boxes(rng, n):
    """Steps along three features of six, under noise of deviation 0.3."""
    X = rng.random((n, 6))
    height = 3 * ((X[:, 0] > 0.3) & (X[:, 1] < 0.6)) + np.floor(3 * X[:, 2])
    return X, height + 0.3 * rng.normal(size=n)


def path(cells, n_trees, values):
    """The cells that hold a row, given its values by feature."""
    for cell in range(n_trees):
        yield cell
        while left := int(cells[cell]["left"]):
            value = values.get(int(cells[cell]["feature"]), math.nan)
            yield (cell := left if value <= cells[cell]["threshold"] else left + 1)


def scores(trees, X):
    """By θ and by θ̄, for rows whose columns are the features from 1 on."""
    paths = (path(trees.cells, trees.n_trees, dict(enumerate(x, start=1))) for x in X)
    return np.array([trees.weights[list(cells)].sum(axis=0) for cells in paths])
