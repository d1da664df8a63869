"""A kernel that depends only on differences gives the same results wherever the rows lie."""

import numpy as np
import pytest
from scipy import sparse

import streamlearn as sl

from .support import TEXTBOOK, as_rows, loop, state, thin

K = sl.kernels
GAUSSIAN = K.Gaussian(np.sqrt(0.5))
N = 600
TIMESTAMP = 1.7e9
APART = 40.0  # too far for the kernels to tell from any larger offset, and near enough for float32

_draws = np.random.default_rng(1).random(N)
PATTERNS = {
    "every row": np.ones(N),
    "later rows": np.arange(N) >= 300,
    "earlier rows": np.arange(N) < 100,
    "few rows": _draws < 0.05,
    "two clusters": _draws < 0.5,
    "five clusters": np.floor(5 * _draws) - 2,
}
every_pattern = pytest.mark.parametrize("pattern", PATTERNS)
every_exact_form = pytest.mark.parametrize("compression", [None, sl.Nystrom(200)], ids=str)


def stream(pattern, offset, width=2):
    """The values are multiples of 1/64, so that adding an offset rounds nothing."""
    X = np.round(64 * np.random.default_rng(0).normal(size=(N, width))) / 64
    X[:, 2:] /= 16
    y = np.sin(2 * X[:, 0]) + X[:, 1]
    X[:, 0] *= (PATTERNS[pattern] != 0) | (pattern != "few rows")  # so that it is a rare feature
    X[:, 0] += offset * PATTERNS[pattern]
    return X, y


def regressor(**options):
    return sl.KernelRegressor(**{"kernel": GAUSSIAN, "radius": 10.0, **TEXTBOOK} | options)


@every_pattern
@every_exact_form
@pytest.mark.parametrize("offset", [TIMESTAMP, -1e4])
def test_an_offset_changes_no_prediction(pattern, compression, offset):
    expected = regressor(compression=compression).test_then_train(*stream(pattern, APART))
    X, y = stream(pattern, offset)
    rows = [{j: value for j, value in x.items() if value} for x in as_rows(X)]
    in_a_batch = regressor(compression=compression).test_then_train(X, y)
    in_a_loop = loop(regressor(compression=compression), rows, y)
    np.testing.assert_allclose([in_a_batch, in_a_loop], [expected] * 2, atol=1e-3)


@pytest.mark.twin
@pytest.mark.parametrize("kernel", [K.Abel(1.5), GAUSSIAN, K.Matern(2.5, 0.7)])
@pytest.mark.parametrize("pattern", ["few rows", "five clusters"])
def test_scores_are_those_of_the_plain_kernel(kernel, pattern):
    X, y = (part[:100] for part in stream(pattern, TIMESTAMP))
    X[::7, 1] = 0.0
    model = regressor(kernel=kernel)
    model.learn_many(X, y)
    points = [[point.get(j, 0.0) for j in range(2)] for point in model.expansion.points]
    expected = kernel(X, points) @ model.expansion.alpha
    np.testing.assert_allclose(model.predict_many(X), expected, atol=1e-5)


@every_exact_form
def test_rows_too_far_out_for_float32_are_told_apart(compression):
    model = regressor(compression=compression)
    model.learn_many([[0.0], [1e20], [1e25]] * 20, [0.0, 1.0, -1.0] * 20)
    np.testing.assert_allclose(model.predict_many([[1e20], [2e20], [1e25]]), [1, 0, -1], atol=0.1)


@pytest.mark.twin
@pytest.mark.parametrize("compression", [None, sl.Nystrom(32), sl.RandomFeatures(64)], ids=str)
def test_whole_periods_change_nothing(compression):
    X, y = (part[:100] for part in stream("every row", 0.0))
    periods = TIMESTAMP * PATTERNS["five clusters"][:100, None]
    near, far = (
        regressor(kernel=K.PeriodicSobolev(), compression=compression).test_then_train(t, y)
        for t in (X[:, :1], X[:, :1] + periods)
    )
    np.testing.assert_allclose(far, near, atol=1e-3)


@pytest.mark.parametrize("after", [0, 50])
@pytest.mark.parametrize("offset", [TIMESTAMP, 1e13])
def test_random_features_only_turn_with_an_offset(offset, after):
    options = {"compression": sl.RandomFeatures(256, after=after), "kernel": "abel"}
    near, far = (regressor(**options).test_then_train(*stream("every row", o)) for o in (0, offset))
    np.testing.assert_allclose(far, near, atol=1e-5)


@pytest.mark.twin
def test_a_huge_constant_does_not_drown_the_other_features():
    X, y = (part[:40] for part in stream("every row", 0.0))
    near, far = (
        regressor(compression=sl.RandomFeatures(64)).test_then_train(np.c_[X, [value] * 40], y)
        for value in (0.0, 1.7e18)
    )
    np.testing.assert_allclose(far, near, atol=1e-5)


@every_exact_form
def test_the_bandwidth_is_picked_alike(compression):
    near, far = (regressor(kernel="gaussian", compression=compression) for _ in range(2))
    expected = near.test_then_train(*stream("few rows", APART * 10))
    served = far.test_then_train(*stream("few rows", TIMESTAMP))
    assert far.bandwidth == near.bandwidth
    np.testing.assert_allclose(served[64:], expected[64:], atol=1e-3)


@every_exact_form
def test_a_saved_model_resumes_exactly(compression, tmp_path):
    X, y = stream("five clusters", TIMESTAMP)
    model = regressor(compression=compression)
    model.learn_many(X[:400], y[:400])
    model.save(tmp_path / "model.sl")
    loaded = sl.load(tmp_path / "model.sl")
    for own in model, loaded:
        own.learn_many(X[400:], y[400:])
    assert state(loaded) == state(model)


def test_thinning_finds_the_same_neighbours():
    def thinned(offset):
        model = regressor(kernel=K.Abel(1.0))
        model.learn_many(*stream("two clusters", offset))
        thin(model)
        return model.expansion.alpha

    np.testing.assert_allclose(thinned(TIMESTAMP), thinned(APART), atol=1e-3)


@pytest.mark.parametrize(
    ("pattern", "options"),
    [
        ("two clusters", {}),
        ("later rows", {}),
        ("every row", {"kernel": "gaussian"}),
        ("every row", {"kernel": "gaussian", "compression": sl.RandomFeatures(128)}),
        ("every row", {"kernel": "gaussian", "compression": sl.RandomFeatures(128, after=100)}),
        ("every row", {"kernel": "gaussian", "compression": sl.RandomFeatures(128, after=300)}),
    ],
)
def test_models_merge_alike(pattern, options):
    def merged(offset):
        X, y = stream(pattern, offset)
        models = [regressor(**options) for _ in range(3)]
        for i, model in enumerate(models):
            model.learn_many(X[i::3], y[i::3])
        mean = np.mean([model.predict_many(X) for model in models], axis=0)
        served = sl.merge([sl.merge(models[:2]), models[2]]).predict_many(X)
        assert np.std(served - mean) < 0.25 * np.std(mean)  # a fold alone moves them by 0.2
        return served

    np.testing.assert_allclose(merged(TIMESTAMP), merged(APART), atol=1e-3)


@pytest.mark.parametrize("pattern", ["every row", "few rows", "two clusters"])
@pytest.mark.parametrize("form", ["narrow", "wide", "sparse"])
def test_batch_models_fit_alike(pattern, form):
    def fitted(offset):
        X, y = stream(pattern, offset, width=70 if form == "wide" else 2)
        if form == "sparse":
            X = sparse.hstack([sparse.csr_array(X), sparse.eye_array(N) / 8], format="csr")
        model = sl.batch.FalkonRegressor(kernel=GAUSSIAN, n_centers=64, standardize=False)
        return model.fit(X, y).predict(X)

    np.testing.assert_allclose(fitted(TIMESTAMP), fitted(APART), atol=1e-4)
