import functools
import itertools
import math

import numpy as np
import pytest
from scipy import optimize, sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_ridge import KernelRidge

import streamlearn as sl
from streamlearn import batch, theory
from streamlearn.batch import _solvers
from streamlearn.batch._empirical import Method, SampleLoss

from . import plain
from .plain import RAW, TASKS, erm, sample, theta_of


@functools.cache
def optimum(loss, n_classes, radius, l2=0.0):
    return plain.optimum(loss, *sample(n_classes), n_classes, radius, l2)


@pytest.mark.parametrize(("loss", "n_classes"), TASKS)
@pytest.mark.parametrize(("radius", "l2"), [(0.7, 0.0), (10, 0.0), (None, 0.05)])
def test_the_optimum_is_scipys(loss, n_classes, radius, l2):
    X, y = sample(n_classes)
    model = erm(loss, n_classes, radius=radius, l2=l2, **RAW).fit(X, y)
    best = optimum(loss, n_classes, radius or 100, l2)
    reached = plain.objective(loss, X, y, n_classes, theta_of(model), l2)
    assert model.objective_ == pytest.approx(reached, abs=1e-12)
    assert best - 1e-4 <= model.lower_bound_ <= best + 1e-7 <= reached + 2e-7 <= best + 1e-4
    assert model.norm_ <= (radius or math.inf) + 1e-12


@pytest.mark.parametrize(("loss", "n_classes"), TASKS)
def test_subgradient_and_sgd_approach_the_optimum(loss, n_classes):
    X, y = sample(n_classes)
    D, R, best = 0.7, np.linalg.norm(X, axis=1).max(), optimum(loss, n_classes, 0.7)
    G = 2 * (D * R + np.abs(y).max()) if loss == "squared" else math.sqrt(2 if n_classes > 2 else 1)
    for k in (1, 10, 100, 2000):
        model = erm(loss, n_classes, radius=D, solver="subgradient", max_iter=k, **RAW).fit(X, y)
        assert model.lower_bound_ - 1e-7 <= best
        assert model.objective_ - best <= theory.subgradient_bound(G, D, R, k)
    assert model.objective_ == pytest.approx(best, abs=1e-4)
    few, many = (
        erm(loss, n_classes, radius=D, solver="sgd", max_iter=k, **RAW).fit(X, y).objective_ - best
        for k in (1, 300)
    )
    assert -1e-7 <= many < min(few / 5, 0.01)


@pytest.mark.parametrize(("loss", "n_classes"), [task for task in TASKS if task[1] != 3])
@pytest.mark.parametrize("radius", [0.7, 10])
def test_the_online_lower_bound_is_under_the_optimum(loss, n_classes, radius):
    X, y = sample(n_classes, n=2000)
    options = {"loss": loss, "radius": radius, **RAW}
    if n_classes:
        online = sl.LinearClassifier(**options)
    else:
        online = sl.LinearRegressor(quantile=plain.QUANTILE, **options)
    online.learn_many(X, y)
    least = erm(loss, n_classes, radius=radius, tol=1e-4, **RAW).fit(X, y).objective_
    assert least - online.risk.bound <= online.risk.lower_bound <= least


@pytest.mark.filterwarnings("ignore:after .* passes")
def test_saga_converges_linearly():
    X, y = sample(0, n=200)
    best = np.linalg.solve(X.T @ X / 200 + 0.01 * np.eye(3), X.T @ y / 200)
    for n_passes, distance in [(10, 1e-2), (20, 1e-4), (40, 1e-7)]:
        model = batch.ERMRegressor(l2=0.01, solver="saga", max_iter=n_passes, tol=1e-17, **RAW)
        model.fit(X, y)
        assert np.linalg.norm(theta_of(model)[:, 0] - best) < distance


def test_stopping_short_warns_with_the_gap():
    with pytest.warns(ConvergenceWarning, match="may still be .* above its minimum") as caught:
        batch.ERMClassifier(max_iter=1).fit(*sample(2))
    assert caught[0].filename == __file__


@pytest.mark.parametrize("loss", ["logistic", "hinge"])
def test_wide_sparse_rows_reach_the_dense_optimum(loss):
    rng = np.random.default_rng(0)
    X = sparse.random_array((200, 300), density=0.01, rng=rng)
    y = X @ rng.normal(size=300) > 0
    thin, full = (erm(loss, 2, standardize=False).fit(rows, y) for rows in (X, X.toarray()))
    assert thin.objective_ == pytest.approx(full.objective_, abs=2e-5)


def test_a_kernel_with_a_penalty_is_kernel_ridge():
    (X, y), kernel = sample(0), sl.kernels.Abel(2.0)
    model = batch.ERMRegressor(kernel=kernel, radius=None, l2=0.01, tol=1e-12, **RAW).fit(X, y)
    ridge = KernelRidge(alpha=0.01 * len(X), kernel="precomputed").fit(kernel(X), y)
    assert model.predict(X + 1) == pytest.approx(ridge.predict(kernel(X + 1, X)), abs=1e-4)


def test_early_stopping_is_the_spectral_filter():
    X, y = sample(0, n=100, d=8)
    model = batch.EarlyStoppingRegressor(stop="sqrt", **RAW).fit(X, y)
    values, vectors = np.linalg.eigh(X.T @ X / 100)
    kept = (1 - (1 - 2 * model.step_ * values) ** 10) / values
    assert model.n_iter_ == 10
    assert model.step_ == pytest.approx(1 / (2 * values[-1]), rel=0.05)
    assert theta_of(model)[:, 0] == pytest.approx(vectors @ (kept * (vectors.T @ X.T @ y / 100)))


@pytest.mark.parametrize("n_classes", [0, 2])
def test_validation_stops_before_overfitting(n_classes):
    X, y = sample(n_classes, n=2150, d=2)
    X = np.hstack([X, np.random.default_rng(1).normal(size=(2150, 100))])
    cls = batch.EarlyStoppingClassifier if n_classes else batch.EarlyStoppingRegressor
    stopped, unstopped = (
        cls(stop=stop, max_iter=500, **RAW).fit(X[:150], y[:150])
        for stop in ("validation", "max_iter")
    )
    early, late = (
        plain.objective(model.loss, X[150:], y[150:], n_classes, theta_of(model))
        for model in (stopped, unstopped)
    )
    assert stopped.n_iter_ == 1 + stopped.validation_losses_.argmin() < unstopped.n_iter_ == 500
    assert early < 0.7 * late


def plain_slope(loss, n_classes, scores, y, old, dual_step):
    if dual_step is None:
        return optimize.approx_fprime(
            scores, lambda z: plain.pieces(loss, z[None], y, n_classes).max()
        )
    # The proximal step on the dual, as a mix of the linear pieces.
    heights = plain.pieces(loss, np.zeros((1, len(scores))), y, n_classes)[0]
    slopes = plain.pieces(loss, np.eye(len(scores)), y.repeat(len(scores)), n_classes) - heights
    mix = optimize.minimize(
        lambda p: np.sum((slopes @ p - old) ** 2) / 2 - dual_step * (scores @ slopes + heights) @ p,
        np.full(len(heights), 1 / len(heights)),
        bounds=[(0, 1)] * len(heights),
        constraints={"type": "eq", "fun": lambda p: p.sum() - 1},
        tol=1e-14,
    )
    return slopes @ mix.x


@pytest.mark.twin
@pytest.mark.parametrize(
    ("method", "loss", "n_classes"),
    [
        (Method.SGD, "logistic", 3),
        (Method.SAGA, "logistic", 2),
        (Method.SAGA, "squared", 3),
        (Method.PRIMAL_DUAL, "hinge", 2),
        (Method.PRIMAL_DUAL, "hinge", 3),
        (Method.PRIMAL_DUAL, "quantile", 0),
    ],
)
@pytest.mark.parametrize(("store", "size"), [(np.array, 1), (sparse.csr_array, 3)])
def test_a_compiled_pass_matches_its_plain_twin(method, loss, n_classes, store, size):
    X, y = sample(n_classes, n=8)
    rng, radius, l2 = np.random.default_rng(0), 0.6, 0.1
    order, boosts = rng.integers(8, size=24), rng.uniform(0.5, 2, 8)
    labels, targets = y.astype(int), plain.targets(y, n_classes)
    held = SampleLoss(loss=erm(loss, n_classes)._loss(), labels=labels, targets=targets)
    solver = _solvers.stochastic_solver(_solvers.Problem(store(X), held, l2, radius), method)
    solver.step, solver.dual_step, solver.batch_size, solver.boosts = 0.2, 0.5, size, boosts
    solver.run(order)

    theta = average = np.zeros((3, targets.shape[1]))
    slopes, step, norms2 = np.zeros_like(targets), 0.2, 0.0
    dual_step = 0.5 if method == Method.PRIMAL_DUAL else None
    for t, rows in zip(itertools.count(), order.reshape(-1, size)):
        before, correction = X.T @ slopes / 8, 0.0
        for i in rows:
            slope = plain_slope(loss, n_classes, X[i] @ theta, y[i : i + 1], slopes[i], dual_step)
            correction += boosts[i] * np.outer(X[i], slope - slopes[i]) / size
            slopes[i] = 0 if method == Method.SGD else slope
        if method == Method.SGD:
            norms2 += np.sum(correction**2)
            step = radius / math.sqrt(norms2)
        mean = X.T @ slopes / 8 if dual_step else before
        theta = (theta - step * (mean + correction)) / (1 + 2 * step * l2)
        theta /= max(1, np.linalg.norm(theta) / radius)
        average = average + (theta - average) * 4 / (t + 4)
    assert solver.theta == pytest.approx(theta.T, abs=1e-5)
    assert method != Method.SGD or solver.average == pytest.approx(average.T, abs=1e-5)
