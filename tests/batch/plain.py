"""Small problems, and slow, obvious ways to solve them."""

import numpy as np
from scipy import optimize

from streamlearn import batch

RAW = {"standardize": False, "intercept": False}
# A loss, and the number of classes: 0 for regression.
TASKS = [(loss, k) for loss in ("logistic", "hinge", "squared") for k in (2, 3)]
TASKS += [("squared", 0), ("absolute", 0), ("quantile", 0)]
QUANTILE = 0.8


def sample(n_classes, n=40, d=3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    scores = X @ rng.normal(size=(d, n_classes or 1)) + rng.normal(size=(n, n_classes or 1))
    return X, scores.argmax(axis=1) if n_classes else scores[:, 0]


def erm(loss, n_classes, **options):
    if n_classes:
        return batch.ERMClassifier(loss=loss, **options)
    return batch.ERMRegressor(loss=loss, quantile=QUANTILE, **options)


def targets(y, n_classes):
    if n_classes == 0:
        return y[:, None]
    return 2 * np.eye(n_classes)[y][:, n_classes == 2 :] - 1


def pieces(loss, scores, y, n_classes):
    """Smooth functions of the scores, whose largest in each row is the loss."""
    wanted = targets(y, n_classes)
    residuals = scores - wanted
    if loss == "squared":
        return np.sum(residuals**2, axis=1, keepdims=True)
    if loss in ("absolute", "quantile"):
        return residuals * ([1, -1] if loss == "absolute" else [1 - QUANTILE, -QUANTILE])
    if n_classes == 2:
        scores = np.column_stack([np.zeros(len(y)), scores])
    leads = scores - scores[np.arange(len(y)), y][:, None]
    if loss == "logistic":
        return np.logaddexp.reduce(leads, axis=1, keepdims=True)
    return leads + 1 - np.eye(n_classes)[y]


def objective(loss, X, y, n_classes, theta, l2=0.0):
    return pieces(loss, X @ theta, y, n_classes).max(axis=1).mean() + l2 * np.sum(theta**2)


def optimum(loss, X, y, n_classes, radius, l2=0.0):
    """By SciPy's SLSQP, with a variable above each row's pieces so that everything is smooth."""
    shape = (X.shape[1], n_classes if n_classes > 2 else 1)
    size = shape[0] * shape[1]

    def slack(v):
        above = v[size:, None] - pieces(loss, X @ v[:size].reshape(shape), y, n_classes)
        return np.append(above, radius**2 - v[:size] @ v[:size])

    result = optimize.minimize(
        lambda v: v[size:].mean() + l2 * v[:size] @ v[:size],
        np.append(np.zeros(size), np.full(len(y), 3.0)),
        jac=lambda v: np.append(2 * l2 * v[:size], np.full(len(y), 1 / len(y))),
        constraints={"type": "ineq", "fun": slack},
        method="SLSQP",
        options={"ftol": 1e-9, "maxiter": 500},
    )
    assert result.success, result.message
    return result.fun


def theta_of(model):
    return np.array(list(model.weights_.values())).reshape(len(model.weights_), -1)
