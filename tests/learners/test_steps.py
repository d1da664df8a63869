"""The fast rates, and the quantile loss."""

import numpy as np
import pytest

import streamlearn as sl

from ..engine.support import TEXTBOOK
from .conftest import weights_of

D = 10
BEST = np.ones(D) / np.sqrt(D)
STRONG = {"step": "strong", "l2": 0.05, "average": "linear"}
SMOOTH = {"step": "smooth", "average": "uniform"}


def signs(rng, n):
    """The covariance is the identity, so an excess risk is a squared distance."""
    X = rng.choice([-1.0, 1.0], (n, D))
    return X, X @ BEST + rng.normal(size=n)


def mean_error(rng, n, best, **options):
    errors = []
    for _ in range(20):
        model = sl.LinearRegressor(**options, **TEXTBOOK)
        model.learn_many(*signs(rng, n))
        errors.append(np.sum((weights_of(model, D) - best) ** 2))
    return np.mean(errors)


def test_strong_steps_are_the_textbook_ones(rng):
    X, y = signs(rng, 300)
    l2, theta, iterates = 0.5, np.zeros(D), [np.zeros(D)]
    for t, (x, target) in enumerate(zip(X, y, strict=True), 1):
        theta = theta - (np.sign(theta @ x - target) * x + 2 * l2 * theta) / (2 * l2 * t)
        iterates.append(theta)
    model = sl.LinearRegressor(loss="absolute", **STRONG | {"l2": l2}, **TEXTBOOK)
    model.learn_many(X, y)
    expected = np.average(iterates, axis=0, weights=np.arange(1, len(iterates) + 1))
    np.testing.assert_allclose(weights_of(model, D), expected, atol=1e-9)


def test_smooth_steps_are_the_textbook_ones(rng):
    X, y = signs(rng, 300)
    theta, iterates = np.zeros(D), []
    for x, target in zip(X, y, strict=True):
        iterates.append(theta)
        theta = theta - 2 * (theta @ x - target) * x / (8 * D)
    model = sl.LinearRegressor(**SMOOTH, **TEXTBOOK)
    model.learn_many(X, y)
    np.testing.assert_allclose(weights_of(model, D), np.mean(iterates, axis=0), atol=1e-9)


@pytest.mark.parametrize("options", [STRONG, SMOOTH])
@pytest.mark.parametrize("n", [1000, 30_000])
def test_the_excess_risk_is_of_order_d_over_n(rng, options, n):
    best = BEST / (1 + options.get("l2", 0))
    assert mean_error(rng, n, best, **options) < 2 * D / n


def test_strong_steps_do_not_blow_up_under_a_faint_penalty(rng):
    assert mean_error(rng, 3000, BEST, **STRONG | {"l2": 1e-6}) < 0.05


@pytest.mark.parametrize(
    ("options", "message"),
    [({"step": "strong"}, "l2 must be positive"), ({"step": "smooth", "loss": "absolute"}, "loss")],
)
def test_a_step_needs_its_assumption(options, message):
    with pytest.raises(ValueError, match=message):
        sl.LinearRegressor(**options)


@pytest.mark.parametrize("level", [0.05, 0.5, 0.9])
def test_the_pinball_loss_finds_the_conditional_quantile(rng, level):
    x = rng.uniform(size=(40_000, 1))
    noise = rng.logistic(size=len(x))
    y = 100 + 10 * x[:, 0] + (1 + 3 * x[:, 0]) * noise
    model = sl.LinearRegressor(loss="quantile", quantile=level)
    served = model.test_then_train(x, y)
    logit = np.log(level / (1 - level))
    assert np.mean(y <= served) == pytest.approx(level, abs=0.01)
    assert model.bias == pytest.approx(100 + logit, abs=0.3)
    assert model.weights[0] == pytest.approx(10 + 3 * logit, abs=0.6)
    pinball = np.maximum(level * (y - served), (level - 1) * (y - served))
    assert model.risk.progressive_loss == pytest.approx(pinball.mean())
