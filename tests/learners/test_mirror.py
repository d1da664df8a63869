"""The ℓ1 ball."""

import math

import numpy as np
import pytest
from scipy.optimize import linprog

import streamlearn as sl
from streamlearn._core.defaults import MIRROR_ALPHA
from streamlearn._core.spaces.mirror import SLACK

from ..contracts import check_with_river
from ..engine.support import TEXTBOOK
from .conftest import assert_refused, raw_rows, weights_of


def l1(cls=sl.LinearRegressor, radius=3.0, **options):
    return cls(geometry="l1", radius=radius, **options)


def plain_iterates(X, y, radius):
    """For the absolute loss. The model also counts the intercept's weight and an idle one."""
    X = np.pad(X, [(0, 0), (0, 2)])
    dual, rate, lost = np.zeros(X.shape[1]), 0.0, 0.0

    def log_total():
        return np.logaddexp.reduce(np.logaddexp(rate * dual, -rate * dual))

    for x, target in zip(X, y, strict=True):
        before = log_total()
        theta = radius * (np.exp(rate * dual - before) - np.exp(-rate * dual - before))
        yield theta[:-2]
        gradient = np.sign(theta @ x - target) * x
        dual -= gradient
        if is_gentle := lost > 0 and rate * np.abs(gradient).max() <= 2:
            lost += (log_total() - before) / rate + gradient @ theta / radius
        else:
            lost += 2 * np.abs(gradient).max()
        if not is_gentle or rate * lost > MIRROR_ALPHA:
            rate = MIRROR_ALPHA / (SLACK * lost)


@pytest.mark.twin
@pytest.mark.parametrize("radius", [0.2, 3.0])
def test_it_matches_its_plain_twin(rng, radius):
    X = rng.normal(size=(1500, 6))
    y = X[:, 0] - X[:, 1] + rng.normal(size=len(X))
    X[700] *= 1e3
    iterates = np.array(list(plain_iterates(X, y, radius)))
    last, mean = (
        l1(radius=radius, loss="absolute", average=a, **TEXTBOOK) for a in ("last", "uniform")
    )
    np.testing.assert_allclose(last.test_then_train(X, y), np.sum(iterates * X, axis=1), atol=1e-8)
    mean.learn_many(X, y)
    np.testing.assert_allclose(weights_of(mean, 6), iterates.mean(axis=0), atol=1e-9)


def test_the_lower_bound_is_under_the_best_loss_in_the_ball(rng):
    n, d, radius = 400, 8, 0.7
    X = rng.uniform(-1, 1, (n, d))
    y = X[:, 0] - X[:, 1] + 0.3 * rng.normal(size=n)
    model = l1(radius=radius, loss="absolute", **TEXTBOOK)
    model.learn_many(X, y)
    best = linprog(  # θ and the residuals, each split into two positive parts
        np.r_[np.zeros(2 * d), np.ones(2 * n) / n],
        A_ub=[np.r_[np.ones(2 * d), np.zeros(2 * n)]],
        b_ub=[radius],
        A_eq=np.c_[X, -X, np.eye(n), -np.eye(n)],
        b_eq=y,
    ).fun
    risk = model.risk
    assert best - 0.05 < risk.lower_bound <= best
    assert np.abs(weights_of(model, d)).sum() <= radius * (1 + 1e-9)
    assert (risk.geometry, risk.G, risk.R) == ("l1", 1, np.abs(X).max())
    assert risk.bound == pytest.approx(6 * radius * risk.R * math.sqrt(math.log(2 * (d + 2)) / n))
    assert "‖θ‖₁ ≤ 0.7" in str(risk)


@pytest.mark.parametrize("loss", ["absolute", "squared"])
@pytest.mark.parametrize("growth", [1.0, 1.05])
def test_the_gap_is_under_the_bound_against_an_adversary(rng, loss, growth):
    model = l1(loss=loss, average="last", **TEXTBOOK)
    for t in range(300):
        x = {int(j): growth**t * rng.choice([-1.0, 1.0]) for j in rng.integers(t + 1, size=5)}
        model.learn_one(x, -math.copysign(3 * growth**t, model.predict_one(x)))
        risk = model.risk
        assert risk.guaranteed
        assert risk.gap <= risk.bound


def test_it_beats_the_round_ball_when_5_of_5000_features_matter(rng):
    X, best = rng.normal(size=(1000, 5000)), np.r_[1.0, -1, 1, -1, 1, np.zeros(4995)]
    y = X @ best + 0.5 * rng.normal(size=len(X))
    errors = []
    for model in l1(radius=5, **TEXTBOOK), sl.LinearRegressor(radius=math.sqrt(5), **TEXTBOOK):
        model.learn_many(X, y)
        errors.append(np.sum((weights_of(model, 5000) - best) ** 2))
    assert errors[0] < min(0.1, errors[1] / 20)


def test_many_is_the_loop_across_a_save_and_a_late_class(rng, reloaded):
    rows, values = raw_rows(rng, 900)
    labels = [
        "far" if i > 300 and v > 2 else "up" if v > 0 else "down" for i, v in enumerate(values)
    ]
    one, many = l1(sl.LinearClassifier, 20), l1(sl.LinearClassifier, 20)
    for x, y in zip(rows, labels, strict=True):
        one.learn_one(x, y)
    many.learn_many(rows[:300], labels[:300])
    assert many.risk.guaranteed
    many = reloaded(many)
    served = many.test_then_train(rows[300:], labels[300:])
    np.testing.assert_allclose(
        many.predict_proba_many(rows), one.predict_proba_many(rows), atol=1e-9
    )
    assert np.mean(served == labels[300:]) > 0.8
    assert not many.risk.guaranteed
    assert_refused(many, ValueError, "'a'", lambda: many.learn_one({"new": 1, "a": math.inf}, "up"))


@pytest.mark.parametrize(
    "options",
    [{"radius": None}, {"step": 0.1}, {"l2": 0.1}, {"half_life": 100}, {"geometry": "L1"}],
)
def test_options_that_do_not_fit_are_refused(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        sl.LinearRegressor(**{"geometry": "l1", "radius": 1} | options)


@pytest.mark.parametrize("cls", [sl.LinearClassifier, sl.LinearRegressor])
def test_rivers_checks(cls):
    check_with_river(l1(cls))
