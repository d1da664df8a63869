import math

import numpy as np
import pytest

import streamlearn as sl
from streamlearn._core import defaults

from ..contracts import check_with_river
from ..engine.support import learner_of
from .conftest import assert_refused, raw_rows


def units(hidden, x):
    inputs = x @ hidden
    scale = defaults.AMPLITUDE / math.sqrt(hidden.shape[1])
    return np.r_[1, scale * np.maximum(inputs, defaults.LEFT_SLOPE * inputs)]


def layers(model):
    """The last and the averaged weights of each layer."""
    network, size = learner_of(model), model._engine.vocabulary.n_coordinates()
    layer = network.feature_map
    hidden = layer.weights[:size].copy(), layer.mean_weights()[:size]
    return hidden, network.space.coefficients(slice(1 + model.n_hidden))


@pytest.mark.twin
def test_a_row_is_served_and_learned_as_plain_calculus_says(rng):
    X = rng.normal(size=(151, 2))
    y = np.digitize(X[:, 0] * X[:, 1], [-0.3, 0.3])
    model = sl.NeuralClassifier(n_hidden=5)
    model.learn_many(X[:150], y[:150])
    engine, row = model._engine, dict(enumerate(X[150].tolist()))
    entries = engine.vocabulary.encode(row)[0]
    cells = list(entries), list(entries.values())
    scaled = next(engine.assembly.loop.scaler.scaled([cells])).to_dict()
    x = np.array([scaled.get(j, 0.0) for j in range(engine.vocabulary.n_coordinates())])
    (hidden, mean_hidden), (beta, mean_beta) = layers(model)

    mix, offsets = learner_of(model).mix.share, learner_of(model).sgd.prior.offsets.copy()
    mixed = mix * beta @ units(hidden, x) + (1 - mix) * mean_beta @ units(mean_hidden, x)
    odds = np.exp(mixed + offsets)
    np.testing.assert_allclose(list(model.predict_proba_one(row).values()), odds / odds.sum())

    def loss(hidden):
        scores = beta @ units(hidden, x) + offsets
        return np.log(np.exp(scores).sum()) - scores[engine.codec.index[y[150]]]

    nudges = 1e-6 * np.eye(hidden.size).reshape(-1, *hidden.shape)
    descent = np.array([loss(hidden - nudge) - loss(hidden + nudge) for nudge in nudges])
    model.learn_one(row, y[150])
    after, mean_after = layers(model)[0]
    move = (after - hidden).ravel()
    expected = descent / np.linalg.norm(descent)
    np.testing.assert_allclose(move / np.linalg.norm(move), expected, atol=1e-6)
    rate = 4 / (learner_of(model).sgd.average.count + 5)
    np.testing.assert_allclose(mean_after, mean_hidden + rate * (after - mean_hidden))


def test_starting_weights_are_centred_and_follow_the_seed():
    def first_biases(seed):
        model = sl.NeuralRegressor(n_hidden=4096, seed=seed)
        model.learn_one({}, 0)
        return learner_of(model).feature_map.weights[0].copy()

    biases = first_biases(0)
    assert (biases.mean(), biases.std()) == pytest.approx((0, defaults.FIRST_SPREAD), abs=0.1)
    assert abs(np.corrcoef(biases, first_biases(1))[0, 1]) < 0.05


def test_it_finds_2_directions_among_50_and_halves_the_kernels_excess_risk(rng):
    X, plane = rng.normal(size=(7000, 50)), np.linalg.qr(rng.normal(size=(50, 2)))[0]
    u, v = (X @ plane).T
    best = np.tanh(u) + v**2 / 2
    y = best + 0.3 * rng.normal(size=len(X))
    scales = 10.0 ** rng.integers(-3, 4, size=50)
    X = X * scales + 100
    neural, kernel = sl.NeuralRegressor(), sl.KernelRegressor()
    risks = []
    for model in neural, kernel:
        model.learn_many(X[:6000], y[:6000])
        risks.append(np.mean((model.predict_many(X[6000:]) - best[6000:]) ** 2))
    assert risks[0] < risks[1] / 2

    directions = neural.directions()
    found = np.array([[d.weights[j] for j in range(50)] for d in directions]) * scales
    np.testing.assert_allclose(np.linalg.svd(found @ plane)[1], 1, atol=0.05)
    assert sum(d.share for d in directions) > 0.9


def test_it_claims_no_bound_and_no_directions_before_learning():
    model = sl.NeuralRegressor()
    assert (model.predict_one({"x": 1}), model.directions()) == (0.0, [])
    model.learn_many([{"x": 1}, {"x": 2}], [1, 2])
    risk = model.risk
    assert np.isnan([risk.lower_bound, risk.gap, risk.bound]).all()
    assert not risk.guaranteed
    assert "not convex" in str(risk)
    assert "nan" not in str(risk)


@pytest.mark.parametrize(("half_life", "accuracy"), [(None, 0.85), (1, 0.4)])
def test_many_is_the_loop_across_a_save_and_a_late_class(rng, reloaded, half_life, accuracy):
    rows, values = raw_rows(rng, 700)
    labels = np.where((np.arange(700) > 300) & (values > 2), 2, values > 0).tolist()
    one, many = (sl.NeuralClassifier(half_life=half_life) for _ in range(2))
    for x, y in zip(rows, labels, strict=True):
        one.predict_one({"never learned": 1.0})
        one.learn_one(x, y)
    many.learn_many(rows[:50], labels[:50])
    many = reloaded(many)
    served = many.test_then_train(rows[50:], labels[50:])
    np.testing.assert_allclose(
        many.predict_proba_many(rows), one.predict_proba_many(rows), atol=1e-6
    )
    assert np.mean(served[-200:] == labels[-200:]) > accuracy
    assert_refused(many, ValueError, "'a'", lambda: many.learn_one({"new": 1, "a": math.inf}, 9))


def test_outliers_and_a_turn_of_the_concept_do_not_stop_it(rng):
    X = rng.normal(size=(9000, 3))
    y = 10 + np.where(np.arange(9000) < 5000, X[:, 0] * X[:, 1], np.abs(X[:, 2]))
    clean = y.copy()
    X[2, 0], y[3], y[1000] = 1e9, 1e9, -1e9
    errors = (sl.NeuralRegressor().test_then_train(X, y) - clean) ** 2
    assert max(errors[4000:5000].mean(), errors[-1000:].mean()) < 0.05


@pytest.mark.parametrize("options", [{"n_hidden": 0}, {"seed": -1}, {"loss": "hinge"}])
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        sl.NeuralRegressor(**options)


@pytest.mark.parametrize("cls", [sl.NeuralClassifier, sl.NeuralRegressor])
def test_rivers_checks(cls):
    check_with_river(cls())
