"""The blend, its bounded expansion, and drift."""

import copy

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import streamlearn as sl
from streamlearn._core import defaults
from streamlearn._core.learners import elimination

from . import twins
from .support import as_rows, every_task, learner_of, loop, make, state, thin


def leader(model):
    return max(model.members, key=lambda member: member.weight)


def test_the_weight_goes_to_the_member_that_suits_the_stream():
    X = np.random.default_rng(0).normal(size=(3000, 6))
    straight, bent = sl.AutoRegressor(), sl.AutoRegressor()
    straight.learn_many(X, X.sum(axis=1))
    bent.learn_many(X, X[:, 0] * X[:, 1])
    assert (leader(straight).name, leader(straight).bandwidth) == ("linear", None)
    assert leader(bent).bandwidth > 0
    assert sum(member.weight for member in bent.members) == pytest.approx(1)


@pytest.mark.twin
@pytest.mark.parametrize("n_unranked", [0, 20])
def test_thinning_matches_the_twin(n_unranked):
    X = np.random.default_rng(0).normal(size=(200, 3))
    kernel = sl.kernels.Abel(2.0)
    model = sl.KernelRegressor(kernel=kernel, average="last", standardize=False, intercept=False)
    model.learn_many(X, np.sin(X[:, 0]))
    alpha, before = model.expansion.alpha, model.risk
    thin(model, n_unranked)
    space = learner_of(model).leader().space
    n = 200 - n_unranked
    importance = np.where(np.arange(n) % defaults.ALWAYS_KEPT, np.abs(alpha[:n]), np.inf)
    kept, dropped = np.split(np.argsort(-importance), 2)
    kept.sort()
    constants = defaults.N_NEIGHBOURS, defaults.LANDMARK_SPACING, elimination.JITTER
    expected = twins.thinned(
        kernel(X[:n]), cdist(X[:n], X[:n]), kept, dropped, alpha[:n], *constants
    )
    kept, expected = np.r_[kept, n:200], np.r_[expected, alpha[n:]]
    np.testing.assert_allclose(model.expansion.alpha, expected, atol=1e-4)
    assert space.norm2 == pytest.approx(expected @ kernel(X[kept]) @ expected, rel=1e-4)
    assert model.risk.lower_bound <= before.lower_bound + 1e-9


def test_thinning_keeps_batches_copies_and_the_loop_alike():
    X = np.random.default_rng(0).normal(size=(3300, 3))
    y = np.sin(X[:, 0])
    one, many = sl.AutoRegressor(), sl.AutoRegressor()
    expected = loop(one, as_rows(X), y)
    served = many.test_then_train(X[:333], y[:333])
    twin = copy.deepcopy(many)
    served = np.r_[served, many.test_then_train(X[333:], y[333:])]
    twin.learn_many(X[333:], y[333:])
    np.testing.assert_allclose(served, expected, atol=1e-4)
    assert state(twin) == state(many)


def test_thinning_does_not_jolt_the_predictions():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(6000, 6))
    scores = np.sin(2 * X[:, 0]) + 0.7 * X[:, 1] * X[:, 2] + X[:, 3] + 0.5 * rng.normal(size=6000)
    y, model, errors = np.digitize(scores, [-0.7, 0.7]), sl.AutoClassifier(), []
    for rows in (
        slice(defaults.AUTO_POINTS - 5),
        slice(defaults.AUTO_POINTS - 5, defaults.AUTO_POINTS + 5),
    ):
        model.learn_many(X[rows], y[rows])
        errors.append(np.mean(model.predict_many(X[3000:]) != y[3000:]))
    assert learner_of(model).members[1].points.size < 0.6 * defaults.AUTO_POINTS
    assert errors[1] < 1.2 * errors[0]  # a handover to neighbours alone gives 1.7


def test_memory_is_bounded_and_learning_goes_on():
    X = np.random.default_rng(0).uniform(-1, 1, (50_000, 3))
    y = np.sin(4 * X[:, 0]) * X[:, 1]
    model = sl.AutoRegressor()
    early = model.test_then_train(X[:5000], y[:5000]) - y[:5000]
    size = model._raw_memory_usage
    late = model.test_then_train(X[5000:], y[5000:]) - y[5000:]
    assert model._raw_memory_usage < 1.1 * size
    assert (
        np.linalg.norm(late[-1000:])
        < np.linalg.norm(early[-1000:])
        < 0.1 * np.linalg.norm(y[:1000])
    )


def error_ratio_after_a_change(model, task, n_before, change):
    """The expected error around 2,000 rows after the change, over that just before it."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_before + 2250, 5))
    truth = X @ rng.normal(size=5) / 2
    if change == "flip":
        truth[n_before:] *= -1
    else:
        X[n_before:, 0] += 10
    if task == "Classifier":
        served = model.test_then_train(X, (truth > 0) ^ (rng.random(len(X)) < 0.1))
        errors = 0.1 + 0.8 * (served != (truth > 0))
    else:
        served = model.test_then_train(X, truth + 0.4 * rng.normal(size=len(X)))
        errors = np.sqrt(0.4**2 + (served - truth) ** 2)
    return errors[-500:].mean() / errors[n_before - 2000 : n_before].mean()


@pytest.mark.parametrize("family", ["linear", "kernel", "auto"])
@every_task
def test_the_defaults_recover_from_a_flip(family, task):
    assert error_ratio_after_a_change(make(family, task), task, 20_000, "flip") < 1.2


@every_task
@pytest.mark.parametrize("change", ["flip", "shift"])
def test_with_a_half_life_age_does_not_slow_recovery(task, change):
    young, old = (
        error_ratio_after_a_change(make("linear", task, half_life=200), task, n, change)
        for n in (20_000, 1_000_000)
    )
    assert old < 1.15 * young < 1.4
