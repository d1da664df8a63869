"""Kernels that learn which directions matter."""

import copy

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from threadpoolctl import threadpool_info, threadpool_limits

import streamlearn as sl
from streamlearn._core import defaults
from streamlearn._core.learners.jobs import finished
from streamlearn._core.learners.metric_learning import learning_metric, matrices_of
from streamlearn._core.maps.metric import Metric
from streamlearn._core.maps.points import Points, SparseRows
from streamlearn._core.rows.example import Example

from ..engine.support import as_rows, learner_of, loop, reloaded, rmse, state, taught


def ridge(rng, n, first=3, second=7, d=10):
    """A valley along the difference of two features, under noise of deviation 0.1."""
    X = rng.normal(size=(n, d))
    return X, np.abs(X[:, first] - X[:, second]) + 0.1 * rng.normal(size=n)


def strongest(model, rank=0):
    weights = model.directions()[rank].weights
    return {name for name, weight in weights.items() if abs(weight) > 0.2}


@pytest.mark.twin
def test_the_metric_is_the_mean_outer_product_of_a_ridge_fits_gradients(rng):
    X, y = ridge(rng, 100, 0, 1, d=4)
    w = rng.uniform(0.5, 2, 100)
    bandwidth = defaults.RIDGE_WIDTH * np.median(pdist(X))
    gram = np.exp(-cdist(X, X) / bandwidth) + np.diag(defaults.RIDGE * w.mean() / w)
    alpha = np.linalg.solve(gram, y - np.average(y, weights=w))
    # Central differences leave out a point's own kink, as the product does.
    ups, downs = (
        [np.exp(-cdist(X + s, X) / bandwidth) @ alpha for s in h * np.eye(4)] for h in (1e-5, -1e-5)
    )
    gradients = np.subtract(ups, downs)
    G = gradients @ gradients.T * 4 / np.sum(gradients**2)
    M = 0.4 * G + 0.6 * np.diag(np.diag(G)) + 0.1 * np.eye(4)
    M *= (np.median(pdist(X)) / np.median(pdist(X, "mahalanobis", VI=M))) ** 2

    coordinates = np.arange(4, dtype=np.uint32)
    metric = finished(learning_metric(coordinates, X, y[:, None], w, Metric()))
    np.testing.assert_allclose(np.add(*matrices_of(metric, coordinates)), M, atol=5e-3)


@pytest.mark.twin
@pytest.mark.parametrize(("n_listed", "n_columns"), [(3, 5), (16, 18), (17, 35)])
def test_points_are_measured_under_the_metric(n_listed, n_columns, rng):
    """A metric on few features needs no columns of its own."""
    X, every = rng.normal(size=(20, n_listed + 2)), np.arange(1, n_listed + 3)
    scales, axes = rng.uniform(size=n_listed), rng.normal(size=(n_listed, 16))
    metric = Metric(coordinates=every[1:-1], scales=scales, axes=axes)
    rows = SparseRows(X.ravel(), np.tile(every, 20), np.arange(21) * len(every))
    points, x = Points.unindexed(1.0, n_listed + 3, rows, metric), Example(len(every)).x
    points.reserve(20, 0)
    points.copy_point(0, x)
    points.measure(x, 0)
    M = np.add(*matrices_of(metric, every))
    expected = cdist(X[:1], X, "mahalanobis", VI=M)[0] ** 2
    np.testing.assert_allclose(points.distances2[0, :20], expected, rtol=1e-4, atol=1e-6)
    assert points.tiles.shape[1] == n_columns


@pytest.mark.twin
def test_after_a_lesson_it_is_kernel_sgd_under_the_metric(rng, monkeypatch):
    monkeypatch.setattr(defaults, "FEWEST_FOR_METRIC", 40)
    X, y = ridge(rng, 60, 0, 1, d=3)
    rows = [x | {f"rare {i % 20}": "yes"} for i, x in enumerate(as_rows(X))]
    options = {"kernel": sl.kernels.Abel(2.0), "step": 0.2, "average": "last", "intercept": False}
    model, targets = sl.KernelRegressor(learn_distance=True, **options), []
    for x, outcome in zip(rows, y, strict=True):
        model.learn_one(x, outcome)
        targets.append(model._engine.assembly.loop.block[0].target[0])

    points = learner_of(model).points
    every = np.arange(points.n_coordinates, dtype=np.uint32)
    assert len(points.metric.coordinates) == 3
    stored, M = (
        points.as_matrix(np.arange(points.size), every),
        np.add(*matrices_of(points.metric, every)),
    )
    gram, alpha = np.exp(-cdist(stored, stored, "mahalanobis", VI=M) / 2), np.zeros(60)
    for t in range(60):
        alpha[t] = -0.2 * 2 * (gram[t] @ alpha - targets[t])
    np.testing.assert_allclose(model.expansion.alpha, alpha, atol=1e-4)


def test_it_finds_the_direction_and_beats_the_plain_kernel(rng):
    X, y = ridge(rng, 2500)
    rows = [{f"x{j}": 10.0**j * value for j, value in x.items()} for x in as_rows(X)]
    plain, learning = sl.KernelRegressor(), sl.KernelRegressor(learn_distance=True)
    errors = [rmse(own.test_then_train(rows, y)[-400:], y[-400:]) for own in (plain, learning)]
    assert errors[1] < 0.4 * errors[0]
    assert plain.directions() == []
    first, second = learning.directions()
    assert first.share > 0.9 > 0.1 > second.share
    assert first.weights["x3"] / first.weights["x7"] == pytest.approx(-1e4, rel=0.2)


def test_the_report_covers_only_rows_that_the_distance_had_not_seen(rng):
    X, y = ridge(rng, 700)
    model = sl.KernelClassifier(learn_distance=True, radius=4.0)
    assert taught(model, X[:255], y[:255] > 1).risk.first_row == 1
    assert "learned" not in model.risk.predictors
    assert (taught(model, X[255:256], y[255:256] > 1).risk.n, model.risk.first_row) == (1, 256)
    risk = taught(model, X[256:], y[256:] > 1).risk
    assert (risk.n, risk.first_row, risk.guaranteed) == (189, 512, True)
    assert 0 < risk.gap < risk.bound
    assert "from row 512, when a new class, target or distance" in str(risk)
    assert "under the distance that was learned" in str(risk)

    machine, signs = learner_of(model), np.where(y[511:] > 1, 1, -1) * (1 if y[0] <= 1 else -1)
    last = np.arange(511, 700)
    gram = np.array([row[last].astype(float) for (row,) in machine.gram_rows(last)])
    alpha = np.zeros(len(last))
    for _ in range(300):  # projected gradient descent, to the best predictor in the ball
        alpha += 20 * signs / (1 + np.exp(signs * (gram @ alpha))) / len(last)
        alpha *= min(1, 4 / np.sqrt(alpha @ gram @ alpha))
    best = np.mean(np.logaddexp(0, -signs * (gram @ alpha)))
    assert best - 0.1 < risk.lower_bound <= best


@pytest.mark.parametrize("is_sudden", [True, False])
def test_auto_learns_the_distance_again_when_other_features_come_to_matter(is_sudden, rng):
    n = 4000 if is_sudden else 16_000
    X, y = ridge(rng, 2900 + n)
    fading = np.clip((np.arange(len(y)) - 2900) / (1 if is_sudden else 10_000), 0, 1)
    y += fading * (np.abs(X[:, 0] + X[:, 1]) - np.abs(X[:, 3] - X[:, 7]))
    model = taught(sl.AutoRegressor(), X[:2900], y[:2900])
    assert strongest(model) == {3, 7}
    twin = reloaded(taught(model, X[2900:3200], y[2900:3200]))  # in a challenge, past a thinning
    served = model.test_then_train(X[3200:], y[3200:])
    assert {0, 1} in [strongest(model, rank) for rank in range(1 if is_sudden else 2)]
    assert rmse(served[-500:], y[-500:]) < (0.16 if is_sudden else 0.22)
    if is_sudden:
        loop(twin, as_rows(X[3200:]), y[3200:])
        assert state(twin) == state(model)


def test_a_stretch_without_the_rare_class_does_not_unseat_the_model(rng):
    X = rng.normal(size=(4600, 5))
    y = (X[:, 0] - 1) ** 2 + (X[:, 1] + X[:, 2]) ** 2 < 0.1
    model = taught(sl.KernelClassifier(learn_distance=True), X[:4000], y[:4000])
    learner_of(model).lessons.patience, common = 0, 4000 + np.flatnonzero(~y[4000:])
    assert len(taught(model, X[common], y[common]).expansion) == 4000 + len(common)


def test_a_merge_of_models_too_short_for_a_distance_soon_learns_one(rng):
    merged = sl.merge(taught(sl.AutoRegressor(), *ridge(rng, 200)) for _ in range(2))
    assert merged.directions() == []
    assert strongest(taught(merged, *ridge(rng, 600))) == {3, 7}


def test_a_challenger_that_is_no_better_changes_nothing(rng):
    X, y = ridge(rng, 3000)
    model = taught(sl.KernelRegressor(learn_distance=True), X[:2100], y[:2100])
    challenged = copy.deepcopy(model)
    learner_of(challenged).lessons.patience = 0
    np.testing.assert_array_equal(
        *(m.test_then_train(X[2100:], y[2100:]) for m in (model, challenged))
    )
    assert learner_of(challenged).lessons.patience > learner_of(model).lessons.patience


@pytest.mark.parametrize(
    ("rows", "y"),
    [
        ([{}] * 300, range(300)),
        ([{"a": 1}] * 300, range(300)),
        (as_rows(np.eye(300)[:, :9]), [2] * 300),
    ],
    ids=["no features", "one row", "one outcome"],
)
def test_rows_that_teach_nothing_leave_the_distance_plain(rows, y):
    model = taught(sl.AutoRegressor(), rows, list(y))
    assert model.directions() == []
    assert np.isfinite(model.predict_one(rows[0]))


def test_several_targets_share_a_distance_though_one_comes_late(rng):
    X, y = ridge(rng, 600)
    targets = [
        {"a": a} | ({"b": np.cos(x[0])} if i > 100 else {})
        for i, (x, a) in enumerate(zip(X, y, strict=True))
    ]
    model = reloaded(taught(sl.MultiTargetKernelRegressor(learn_distance=True), X, targets))
    names = {j for own in model.directions() for j, w in own.weights.items() if abs(w) > 0.3}
    assert names == {0, 3, 7}


def test_a_merge_averages_distances_and_claims_no_bound_from_other_ones(rng):
    models = [
        taught(
            sl.KernelRegressor(kernel=sl.kernels.Abel(2.0), learn_distance=True), *ridge(rng, 600)
        )
        for _ in range(2)
    ]
    merged, (X, y) = sl.merge(models), ridge(rng, 300)
    assert strongest(merged) == {3, 7}
    mean = np.mean([model.predict_many(X) for model in models], axis=0)
    assert rmse(merged.predict_many(X), y) < 1.1 * rmse(mean, y)
    assert merged.risk.lower_bound == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"kernel": "polynomial"}, "Abel, Gaussian or Matérn"),
        ({"standardize": False}, "standardize must be True"),
        ({"compression": sl.Nystrom(8)}, "an Auto model learns a distance in bounded memory"),
    ],
)
def test_options_that_it_cannot_serve_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        sl.KernelRegressor(learn_distance=True, **options)


def test_the_number_of_blas_threads_changes_no_result_and_is_left_as_it_was(rng):
    X, y = ridge(rng, 2200, d=40)
    states = []
    for n_threads in 1, 2:
        with threadpool_limits(n_threads, user_api="blas"):
            before = threadpool_info()
            states.append(state(taught(sl.AutoRegressor(), X, y)))
            assert threadpool_info() == before
    assert states[0] == states[1]
