"""Classes that are rare, weighted, sorted, or in long runs."""

import warnings

import numpy as np
import pytest
from scipy.special import expit, softmax, xlogy
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import streamlearn as sl

from .support import as_rows, loop, reloaded, state

pytestmark = pytest.mark.filterwarnings("ignore:this kernel model holds")

SORTED = "^the rows seem sorted by class"
MERGEABLE = [sl.LinearClassifier, sl.KernelClassifier, sl.AutoClassifier]
every_classifier = pytest.mark.parametrize("cls", [*MERGEABLE, sl.NeuralClassifier])


def clusters(labels, seed=0):
    """Rows of five features, whose classes are 3.5 deviations apart in the first."""
    X = np.random.default_rng(seed).normal(size=(len(labels), 5))
    X[:, 0] += 3.5 * np.asarray(labels)
    return X, np.asarray(labels)


def mixed(n, seed):
    return clusters(np.random.default_rng(seed).integers(2, size=n), seed)


def rare_events(n, seed, intercept=-7.5):
    """By default, about one positive in 550. Also returns each row's true probability."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 8))
    chances = expit(intercept + 1.2 * X[:, 0] + X[:, 1])
    return X, (rng.random(n) < chances).astype(int), chances


def log_loss(chances, predicted):
    return -np.mean(xlogy(chances, predicted) + xlogy(1 - chances, 1 - predicted))


def positive(model, X):
    return np.asarray(model.predict_proba_many(X))[:, 1]


@every_classifier
@pytest.mark.parametrize("sizes", [[50] * 3, [500, 40], [30, 500], [3] * 30])
def test_sorted_rows_get_one_warning_from_the_loop_and_from_many(cls, sizes):
    X, y = clusters(np.repeat(range(len(sizes)), sizes))
    one, many = cls(), cls()
    for learn in lambda: loop(one, as_rows(X), y.tolist()), lambda: many.learn_many(X, y):
        with pytest.warns(RuntimeWarning, match=SORTED) as caught:
            learn()
        assert len(caught) == 1
    assert state(one) == state(many)
    with warnings.catch_warnings(action="error"):
        reloaded(one).learn_many(X, y)


def test_sorting_is_noticed_across_a_save_and_without_scaling():
    X, y = clusters([0] * 50 + [1] * 50)
    model = sl.LinearClassifier(standardize=False)
    model.learn_many(X[:60], y[:60])
    with pytest.warns(RuntimeWarning, match=SORTED):
        reloaded(model).learn_many(X[60:], y[60:])


@pytest.mark.parametrize(
    "labels",
    [
        pytest.param([0] * 2000 + [1] + [0] * 100, id="a rare class"),
        pytest.param([0] * 2000, id="one class"),
        pytest.param(list(range(60)), id="each row a class"),
        pytest.param(np.repeat([0, 1] * 20, [12, 15, 200, 70] * 10), id="spells in time"),
        pytest.param([0, 1, 0] + [0] * 500 + [1] * 500, id="late runs"),
    ],
)
def test_other_orders_are_not_called_sorted(labels):
    with warnings.catch_warnings(action="error"):
        sl.LinearClassifier().learn_many(*clusters(labels))


@every_classifier
@pytest.mark.parametrize("label", [0, 1])
def test_a_long_run_of_one_class_does_no_lasting_damage(cls, label):
    model, (X, y) = cls(), mixed(2000, seed=9)
    model.learn_many(*mixed(3000, seed=1))
    before = roc_auc_score(y, positive(model, X))
    model.learn_many(*clusters([label] * 1500, seed=2))
    model = reloaded(model)
    model.learn_many(*clusters([label] * 1500, seed=3))
    assert roc_auc_score(y, positive(model, X)) > before - 0.01
    assert np.mean(model.predict_many(X) != y) < 0.2
    model.learn_many(*mixed(200, seed=4))
    assert np.mean(model.predict_many(X) != y) < 0.07


@every_classifier
def test_a_class_that_takes_over_for_good_is_still_learned(cls):
    model, (X, _) = cls(), mixed(2000, seed=2)
    model.learn_many(*mixed(3000, seed=1))
    assert np.mean(model.test_then_train(X, np.ones(2000, int))[1000:]) > 0.9


@every_classifier
@pytest.mark.parametrize("seed", range(3))
def test_probabilities_of_rare_events_are_right_on_average(cls, seed):
    X, y, chances = rare_events(25_000, seed)
    start = max(1000, np.argmax(y) + 1)
    served = np.asarray(cls().test_then_train_proba(X, y))[start:, 1]
    assert 0.7 < served.mean() / y[start:].mean() < 1.4
    assert log_loss(chances[start:], served) < 1.15 * log_loss(chances[start:], chances[start:])


@every_classifier
@pytest.mark.parametrize("n_common", [2, 5])
def test_so_are_those_of_a_rare_class_beside_several_common_ones(cls, n_common):
    rng = np.random.default_rng(n_common)
    X, is_rare, _ = rare_events(25_000, seed=0)
    common = softmax(0.3 * X @ rng.normal(size=(8, n_common)), axis=1)
    y = np.where(is_rare, n_common, rng.multinomial(1, common).argmax(axis=1))
    start = max(1000, np.argmax(is_rare) + 1)
    served = np.asarray(cls().test_then_train_proba(X, y))[start:, n_common]
    assert 0.7 < served.mean() / is_rare[start:].mean() < 1.4


@pytest.mark.parametrize("n_early", [0, 5])
def test_a_class_that_was_rare_or_unknown_is_soon_learned_when_it_turns_common(n_early):
    rng = np.random.default_rng(0)
    labels = np.concatenate([rng.integers(3, size=20_000), rng.integers(4, size=1000)])
    labels[100 : 100 + n_early] = 3
    X = rng.normal(size=(len(labels), 4)) + 4 * np.eye(4)[labels]
    served = np.asarray(sl.LinearClassifier().test_then_train(X, labels))
    assert np.mean(served[20_300:] != labels[20_300:]) < 0.03


@pytest.mark.parametrize("cls", [sl.LinearClassifier, sl.AutoClassifier])
def test_a_merged_model_has_the_right_probabilities_of_rare_events_and_learns_on(cls):
    (X, y, chances), parts = rare_events(40_000, seed=0, intercept=-6), [cls(), cls()]
    first = np.argmax(y)  # so that the parts number their classes differently
    parts[0].learn_many(X[10_000:20_000], y[10_000:20_000])
    parts[1].learn_many(X[first:10_000], y[first:10_000])
    merged = reloaded(sl.merge(parts))
    assert 0.7 < positive(merged, X[20_000:]).mean() / chances[20_000:].mean() < 1.4
    served = np.asarray(merged.test_then_train_proba(X[20_000:], y[20_000:]))[:, 1]
    assert 0.8 < served.mean() / y[20_000:].mean() < 1.25


def test_a_class_that_has_become_rare_is_not_taken_for_runs_of_the_other():
    model, (X, y, _) = sl.LinearClassifier(), rare_events(20_000, seed=1, intercept=-5.5)
    model.learn_many(*rare_events(5000, seed=0, intercept=0)[:2])
    served = np.asarray(model.test_then_train_proba(X, y))[10_000:, 1]
    assert 0.7 < served.mean() / y[10_000:].mean() < 1.4


def test_weights_and_explanations_hold_the_lead_of_a_common_class():
    X, y, _ = rare_events(5000, seed=0, intercept=-5)
    model, x = sl.LinearClassifier(), as_rows(X)[0]
    model.learn_many(X, y)
    score = model.bias + sum(model.weights[j] * x[j] for j in x)
    assert expit(score) == pytest.approx(model.predict_proba_one(x)[1])
    assert sum(model.explain_one(x).values()) == pytest.approx(score)


def test_the_certificate_compares_with_predictors_that_have_the_same_lead():
    X, y, _ = rare_events(20_000, seed=0, intercept=-6)
    model = sl.LinearClassifier()
    model.learn_many(X, y)
    best = log_loss(y, LogisticRegression(C=1e3).fit(X, y).predict_proba(X)[:, 1])
    assert model.risk.lower_bound < best < model.risk.online_risk


@every_classifier
@pytest.mark.parametrize("seed", range(2))
def test_heavily_weighted_positives_give_the_balanced_error_of_a_batch_fit(cls, seed):
    X, y, _ = rare_events(25_000, seed)
    model, weights = cls(), np.where(y, 500.0, 1.0)
    model.learn_many(X, y, weights)
    new, _, chances = rare_events(4000, seed=9)

    def balanced_error(guesses):
        misses = np.average(1 - guesses, weights=chances)
        return (misses + np.average(guesses, weights=1 - chances)) / 2

    batch = balanced_error(LogisticRegression().fit(X, y, weights).predict(new))
    assert balanced_error(np.asarray(model.predict_many(new))) < batch + 0.03
