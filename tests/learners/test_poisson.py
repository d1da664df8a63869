"""The Poisson loss, for counts. `tests/engine` holds it against its twin and its certificate."""

import math

import numpy as np
import pytest
from river import compose
from scipy.special import kl_div

import streamlearn as sl

from ..engine.support import TEXTBOOK, as_rows, loop, taught
from .conftest import assert_refused

WEIGHTS = [0.7, -0.5, 0.0]
CLASSES = [sl.LinearRegressor, sl.KernelRegressor, sl.NeuralRegressor]


def counts(rng, n, level=0.0):
    X = rng.normal(size=(n, 3))
    return X, rng.poisson(np.exp(level + X @ WEIGHTS))


@pytest.mark.parametrize("level", [-2, 0, 10])
def test_it_finds_the_log_rates_at_any_level(rng, level):
    X, y = counts(rng, 20_000, level)
    model = sl.LinearRegressor(loss="poisson")
    served = model.test_then_train(X, y)
    assert [*model.weights.values(), model.bias] == pytest.approx([*WEIGHTS, level], abs=0.08)
    assert model.predict_one({0: 1, 1: 0, 2: 0}) == pytest.approx(
        math.exp(model.bias + model.weights[0])
    )
    assert model.risk.progressive_loss == pytest.approx(kl_div(y, served).mean())
    assert served[10_000:].sum() == pytest.approx(y[10_000:].sum(), rel=0.06)


@pytest.mark.parametrize("cls", CLASSES)
def test_predictions_are_positive_where_least_squares_goes_negative(rng, cls):
    X, y = counts(rng, 2000, level=1)
    ours, squared = (cls(loss=loss).test_then_train(X, y) for loss in ("poisson", "squared"))
    assert squared.min() < 0 < ours.min()
    assert kl_div(y, ours)[1000:].mean() < 0.7


@pytest.mark.parametrize("cls", CLASSES)
def test_a_run_of_zeros_and_a_glitch_do_no_lasting_harm(rng, cls):
    X, y = counts(rng, 4000, level=1)
    y[:300], y[1000] = 0, 10**15
    X[1500] = 1e12
    served = cls(loss="poisson").test_then_train(X, y)
    assert np.all((served > 0) & np.isfinite(served))
    assert kl_div(y, served)[3000:].mean() < 0.75


@pytest.mark.parametrize(
    ("options", "rows", "count"),
    [
        ({}, slice(1), 1e5),
        ({}, slice(1), 1e-9),
        ({"half_life": 200}, slice(500, 2500), 0),
        ({"radius": 100}, slice(0), 0),
    ],
    ids=["huge first count", "tiny first count", "outage", "large ball"],
)
def test_it_finds_the_rates_after_a_hard_start(rng, options, rows, count):
    X, y = counts(rng, 6000, level=1)
    model, y = sl.LinearRegressor(loss="poisson", **options), y.astype(float)
    undisturbed = sl.LinearRegressor(loss="poisson", half_life=model.half_life).test_then_train(
        X, y
    )
    y[rows] = count
    served = model.test_then_train(X, y)
    assert served[4000:].sum() == pytest.approx(y[4000:].sum(), rel=0.05)
    noise = 1.25 if model.half_life else 1.1  # steps that never decay keep the outage's length
    assert kl_div(y, served)[4000:].mean() < noise * kl_div(y, undisturbed)[4000:].mean()
    assert model.risk.online_risk < 10


def test_a_far_value_is_served_at_its_clip(rng):
    model = taught(sl.LinearRegressor(loss="poisson"), *counts(rng, 2000))
    far, further = (model.predict_one({0: value, 1: 0, 2: 0}) for value in (20, 200))
    assert far == further == pytest.approx(math.exp(0.7 * 5), rel=0.5)


def test_limits_are_never_negative_around_a_pipeline_too(rng):
    X, y = counts(rng, 500)
    for wrap in lambda model: model, lambda model: compose.Discard("id") | model:
        conformal = sl.ConformalRegressor(wrap(sl.LinearRegressor(loss="poisson")))
        assert conformal.test_then_train_interval(X, y).min() == 0


def test_the_loop_equals_the_batch(rng):
    X, y = counts(rng, 200)
    expected = loop(sl.LinearRegressor(loss="poisson"), as_rows(X), y.tolist())
    assert expected[0] == 1
    assert sl.LinearRegressor(loss="poisson").test_then_train(X, y) == pytest.approx(expected)


def test_its_lipschitz_constant(rng):
    X, y = counts(rng, 200)
    risk = taught(sl.LinearRegressor(loss="poisson", radius=1.5, **TEXTBOOK), X, y).risk
    assert pytest.approx(math.exp(1.5 * np.linalg.norm(X, axis=1).max()) + y.max()) == risk.G
    assert risk.guaranteed


def test_a_merge_serves_the_mean_of_the_log_rates(rng, reloaded):
    X, y = counts(rng, 4000, level=2)
    is_low = X[:, 0] < np.median(X[:, 0])
    parts = [
        taught(sl.LinearRegressor(loss="poisson"), X[own], y[own]) for own in (is_low, ~is_low)
    ]
    X = X[:20].clip(-1.5, 1.5)  # within both parts' clips
    expected = np.sqrt(parts[0].predict_many(X) * parts[1].predict_many(X))
    assert reloaded(sl.merge(parts)).predict_many(X) == pytest.approx(expected)


def test_a_negative_count_is_refused():
    model = taught(sl.LinearRegressor(loss="poisson"), [{"a": 1}], [2])
    assert_refused(model, ValueError, "cannot be negative", lambda: model.learn_one({"a": 1}, -1))
    assert_refused(
        model, ValueError, "row 1.*negative", lambda: model.learn_many([{}, {}], [1, -1])
    )
    several = taught(sl.MultiTargetLinearRegressor(loss="poisson"), [{}], [{"p": 1, "q": 2}])
    for y in {"p": 1, "q": -2}, {"q": -2}:
        assert_refused(several, ValueError, "'q'.*negative", lambda y=y: several.learn_one({}, y))
    assert_refused(several, ValueError, "negative", lambda: several.learn_many([{}], {"q": [-2]}))
