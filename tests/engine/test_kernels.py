"""Kernels and their compressions."""

import math

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.gaussian_process.kernels import Matern
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel

import streamlearn as sl
from streamlearn._core.maps.fourier import NEAR_TURNS
from streamlearn._estimators import advice

from . import twins
from .support import TEXTBOOK, as_rows, learner_of, loop

K = sl.kernels
INVARIANT = [K.Abel(1.5), K.Gaussian(1.5), K.Matern(1.5, 1.5), K.Matern(2.5, 1.5)]
INVARIANT += [K.PeriodicSobolev(order) for order in (1, 2, 3)]
XOR = [{"a": a, "b": b} for a, b in [(0, 0), (0, 1), (1, 1), (1, 0)]]


def points_for(kernel, n=40):
    return np.random.default_rng(0).uniform(
        -1, 1.5, (n, 1 if isinstance(kernel, K.PeriodicSobolev) else 3)
    )


def compiled_kernel_row(kernel, X, **options):
    """One step of 1 on the absolute loss leaves θ = φ(x), so predictions are kernel values."""
    model = sl.KernelRegressor(
        kernel=kernel, loss="absolute", step=1.0, average="last", **TEXTBOOK, **options
    )
    model.learn_many(X[:1], [1.0])
    return model.predict_many(X)


def test_kernels_agree_with_independent_formulas():
    X = points_for(None)
    for nu, kernel in [(0.5, INVARIANT[0]), (1.5, INVARIANT[2]), (2.5, INVARIANT[3])]:
        np.testing.assert_allclose(kernel(X), Matern(1.5, nu=nu)(X), atol=1e-12)
    np.testing.assert_allclose(K.Gaussian(2)(X), rbf_kernel(X, gamma=1 / 8))
    np.testing.assert_allclose(K.Polynomial(3, 2)(X), polynomial_kernel(X, degree=3, gamma=1 / 4))
    t, m = X[:, :1], np.arange(1.0, 100_000)
    for order in (1, 2, 3):
        series = 1 + 2 * np.cos(math.tau * (t - t[0]) * m) @ m ** (-2 * order)
        np.testing.assert_allclose(K.PeriodicSobolev(order)(t)[0], series, atol=1e-4)


@pytest.mark.twin
@pytest.mark.parametrize("kernel", [*INVARIANT, K.Polynomial(1, 2.0), K.Polynomial(3, 2.0)])
@pytest.mark.parametrize("compression", [None, sl.Nystrom(4)])
def test_compiled_kernels_match_the_plain_ones(kernel, compression):
    X = points_for(kernel)
    found = compiled_kernel_row(kernel, X, compression=compression)
    np.testing.assert_allclose(found, kernel(X)[0], rtol=0, atol=1e-5)


@pytest.mark.parametrize("kernel", INVARIANT)
def test_random_features_approach_their_kernel(kernel):
    X = points_for(kernel)
    found = compiled_kernel_row(kernel, X, compression=sl.RandomFeatures(40_000))
    np.testing.assert_allclose(found, kernel(X)[0], rtol=0, atol=0.02 * kernel(X)[0, 0])


def test_the_fast_exponential_is_accurate_over_its_whole_range():
    distances = np.r_[0, np.linspace(0, 60, 200_000), np.geomspace(1e-20, 1e29, 1000)]
    found = compiled_kernel_row(K.Abel(1.0), distances[:, None])
    assert np.abs(found - np.exp(-distances)).max() < 3e-7
    assert found[0] == 1


def fourier_map_of(kernel, n_features, X):
    """It has predicted the last row, and looked ahead at it if the rows come in fours."""
    model = sl.KernelRegressor(kernel=kernel, compression=sl.RandomFeatures(n_features), **TEXTBOOK)
    model.learn_many(X[:1], [0.0])
    model.predict_many(X)
    return learner_of(model).feature_map


def test_the_fast_cosine_is_accurate_over_its_whole_range():
    model = sl.KernelRegressor(
        kernel=K.Gaussian(1.0), compression=sl.RandomFeatures(4096), **TEXTBOOK
    )
    for value in np.geomspace(1e-9, 1e18, 100):
        model.predict_one({"a": value})
        fourier = learner_of(model).feature_map
        is_near = value**2 * fourier.fastest2 <= NEAR_TURNS**2
        near_turns = fourier.projections[0, :2048].astype(float) * fourier.narrow_radii
        turns = near_turns if is_near else fourier.phases - np.rint(fourier.phases)
        expected = np.r_[np.cos(math.tau * turns), np.sin(math.tau * turns)]
        error = np.abs(fourier.phi.values[1:4097] * math.sqrt(2048) - expected).max()
        assert error < (1e-6 + math.tau * 2**-24 * abs(turns).max() if is_near else 2e-8)


@pytest.mark.twin
@pytest.mark.parametrize("kernel", [K.Gaussian(1.0), K.Abel(1.0)])
@pytest.mark.parametrize("n_features", [2, 48, 530])
@pytest.mark.parametrize(("n_rows", "scale", "error"), [(1, 1, 1e-5), (8, 1, 1e-5), (8, 1e3, 2e-8)])
def test_random_features_are_the_plain_waves(kernel, n_features, n_rows, scale, error):
    X = scale * points_for(None, n_rows)
    fourier = fourier_map_of(kernel, n_features, X)
    phases = X[-1] @ fourier.frequencies_of(np.arange(1, 4))
    phi = fourier.phi.values
    waves = phi[np.concatenate(fourier.waves())] * math.sqrt(n_features / 2)
    np.testing.assert_allclose(waves, np.r_[np.cos(phases), np.sin(phases)], rtol=0, atol=error)
    assert fourier.phi.norm2 == pytest.approx(phi @ phi, rel=1e-14)
    assert np.count_nonzero(phi) == n_features


def test_random_features_do_not_depend_on_key_order_and_learn_xor():
    options = {"kernel": K.Gaussian(math.sqrt(0.5)), "compression": sl.RandomFeatures(), **TEXTBOOK}
    model = sl.KernelRegressor(**options)
    model.learn_one({"a": 0, "b": 0}, 1.0)
    far = model.predict_one({"a": 1, "b": 1})
    assert far == pytest.approx(model.predict_one({"b": 1, "a": 1}), abs=1e-12)
    assert far / model.predict_one({"a": 0, "b": 0}) == pytest.approx(math.exp(-2), abs=0.06)
    y = [x["a"] != x["b"] for x in XOR]
    assert loop(sl.KernelClassifier(**options), XOR * 30, y * 30)[-4:] == y


def test_features_that_were_never_learned_still_count_as_distance():
    for compression in (None, sl.RandomFeatures(20_000), sl.Nystrom()):
        model = sl.KernelRegressor(kernel=K.Abel(1.0), compression=compression, **TEXTBOOK)
        model.learn_one({"a": 1.0}, 1.0)
        ratio = model.predict_one({"a": 1.0, "new": 1.0}) / model.predict_one({"a": 1.0})
        assert ratio == pytest.approx(math.exp(-1), abs=0.03)


@pytest.mark.twin
def test_sparse_points_match_the_twin():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 200)) * (rng.random((300, 200)) < np.r_[[0.9] * 3, [0.02] * 197])
    y, kernel = X[:, 0], K.Abel(3.0)
    features = twins.explicit_features(kernel(X))
    twin = sl.testing.ProjectedSgd(features, y, loss="squared", step=0.3, radius=5.0)
    model = sl.KernelRegressor(kernel=kernel, step=0.3, radius=5.0, average="last", **TEXTBOOK)
    loop(model, [{j: v for j, v in x.items() if v} for x in as_rows(X)], y)
    np.testing.assert_allclose(model.predict_many(X), features @ twin.served("last")[0], atol=1e-4)


@pytest.mark.parametrize("average", ["last", "uniform"])
def test_a_fold_keeps_the_predictor_and_the_certificate_but_not_the_guarantee(average):
    X = points_for(None, 200)
    y = np.sin(2 * X[:, 0])
    options = {"kernel": K.Gaussian(1.0), "radius": 1.0, "average": average, **TEXTBOOK}
    exact = sl.KernelRegressor(**options)
    folded = sl.KernelRegressor(compression=sl.RandomFeatures(20_000, after=200), **options)
    for model in (exact, folded):
        model.learn_many(X[:199], y[:199])
    assert (folded.risk, len(folded.expansion)) == (exact.risk, 199)
    for model in (exact, folded):
        model.learn_many(X[199:], y[199:])
    np.testing.assert_allclose(folded.predict_many(X), exact.predict_many(X), atol=0.03)
    assert folded.risk.lower_bound == pytest.approx(exact.risk.lower_bound, abs=0.01)
    assert (folded.risk.guaranteed, len(folded.expansion)) == (False, 0)
    weights = learner_of(folded).space
    assert np.linalg.norm(weights.scale * weights.iterate) <= 1 + 1e-9


def test_nystrom_with_every_row_as_a_centre_is_exact():
    X = points_for(None, 100) * 10
    y, options = np.sin(X[:, 0]), {"kernel": K.Abel(3.0), "radius": 2.0, **TEXTBOOK}
    exact, sampled = (
        sl.KernelRegressor(**options),
        sl.KernelRegressor(compression=sl.Nystrom(), **options),
    )
    np.testing.assert_allclose(
        sampled.test_then_train(X, y), exact.test_then_train(X, y), atol=1e-4
    )
    np.testing.assert_allclose(sampled.expansion.alpha, exact.expansion.alpha, atol=1e-4)
    assert sampled.risk.lower_bound == pytest.approx(exact.risk.lower_bound, abs=1e-4)


@pytest.mark.parametrize("kernel", ["abel", "gaussian", "matern52", "polynomial"])
def test_nystrom_survives_identical_rows(kernel):
    X = np.r_[np.ones((200, 2)), np.random.default_rng(0).normal(size=(1500, 2))]
    y = X[:, 0] * X[:, 1] > 0
    model = sl.KernelClassifier(kernel=kernel, compression=sl.Nystrom(64))
    assert np.mean((model.test_then_train(X, y) == y)[-300:]) > 0.88
    assert np.isfinite(model.expansion.alpha).all()
    assert len(model.expansion) <= 64


@pytest.mark.parametrize("scale", [1e-6, 1.0, 1e6])
def test_the_bandwidth_comes_from_the_data_and_the_ledger_covers_every_row(scale):
    X = points_for(None, 200) * scale
    picked = sl.KernelRegressor(radius=2.0, **TEXTBOOK)
    picked.learn_many(X, X[:, 0] / scale)
    assert picked.bandwidth == pytest.approx(0.55 * np.median(pdist(X[:64])))
    given = sl.KernelRegressor(kernel=K.Abel(picked.bandwidth), radius=2.0, **TEXTBOOK)
    given.learn_many(X, X[:, 0] / scale)
    assert (picked.risk.n, picked.risk.lower_bound) == (200, given.risk.lower_bound)


def test_the_periodic_kernel_learns_one_unscaled_feature():
    t = np.random.default_rng(0).random(1000)
    model = sl.KernelRegressor(kernel=K.PeriodicSobolev(2))
    model.learn_many(t[:, None], np.sin(math.tau * t))
    assert model.predict_one({0: 7.25}) == pytest.approx(1, abs=0.05)
    with pytest.raises(ValueError, match="one feature, but got 0 and 'b'"):
        model.learn_one({0: 0.5, "b": 1.0}, 0.0)


def test_an_unbounded_model_warns_once_and_names_the_remedy(monkeypatch):
    monkeypatch.setattr(advice, "SLOW_EXPANSION", 200)
    X = points_for(None, 1000)
    with pytest.warns(RuntimeWarning, match="compression=RandomFeatures") as caught:
        loop(sl.KernelRegressor(), as_rows(X), X[:, 0])
    assert [warning.filename.endswith("support.py") for warning in caught] == [True]
