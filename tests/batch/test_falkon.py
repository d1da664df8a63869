import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from streamlearn import batch, kernels
from streamlearn.batch import _gram

from .plain import RAW, sample, targets

KERNELS = [
    kernels.Abel(2.0),
    kernels.Gaussian(2.0),
    kernels.Matern(1.5, 2.0),
    kernels.Matern(2.5, 2.0),
    kernels.Polynomial(3, 2.0),
]


@pytest.fixture
def _small_blocks(monkeypatch):
    monkeypatch.setattr(_gram, "BLOCK_CELLS", 200)


@pytest.mark.twin
@pytest.mark.usefixtures("_small_blocks")
@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
@pytest.mark.parametrize(("store", "d"), [(np.array, 3), (np.array, 70), (sparse.csr_array, 5)])
def test_compiled_blocks_match_the_plain_kernel(kernel, store, d):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(203, d)) * rng.choice([0.01, 1, 30], (203, 1)) / d**0.5
    centers, rows, gram = _gram.Centers(kernel, store(X[:21])), store(X), kernel(X, X[:21])
    vectors = rng.normal(size=(21, 2))
    np.testing.assert_allclose(centers.gram(rows), gram, rtol=1e-10, atol=1e-12)
    np.testing.assert_allclose(centers.times(rows, vectors), gram @ vectors, 1e-9, 1e-10)
    np.testing.assert_allclose(centers.normal_product(rows, vectors), gram.T @ gram @ vectors, 1e-9)


@pytest.mark.parametrize("kernel", [*KERNELS, kernels.PeriodicSobolev(2)], ids=repr)
@pytest.mark.parametrize("l2", [1e-2, 1e-5])
def test_with_every_row_a_centre_it_is_kernel_ridge(kernel, l2):
    X, y = sample(0, n=250, d=1 if isinstance(kernel, kernels.PeriodicSobolev) else 3)
    X, y, new = X[:200], y[:200], X[200:]
    model = batch.FalkonRegressor(kernel=kernel, l2=l2, **RAW).fit(X, y)
    ridge = KernelRidge(alpha=l2 * 200, kernel="precomputed").fit(kernel(X), y)
    assert model.predict(new) == pytest.approx(ridge.predict(kernel(new, X)), abs=1e-5)
    assert model.n_iter_ <= 2


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_classifier_is_kernel_ridge_on_signs(n_classes):
    X, y = sample(n_classes, n=100)
    model = batch.FalkonClassifier(kernel=kernels.Gaussian(1.0), l2=1e-3, intercept=False)
    scaled = StandardScaler().fit_transform(X)
    ridge = KernelRidge(alpha=0.1, kernel="rbf", gamma=0.5).fit(scaled, targets(y, n_classes))
    scores = model.fit(X, y).decision_function(X)
    assert scores == pytest.approx(ridge.predict(scaled).squeeze(), abs=1e-7)


def test_with_few_centres_it_is_ridge_on_nystrom_features():
    (X, y), kernel = sample(0, n=3000), kernels.Abel(2.0)
    y = np.sin(y) + 100
    model = batch.FalkonRegressor(kernel=kernel, n_centers=60, l2=1e-4, standardize=False)
    points = model.fit(X, y)._solution.centers.points
    features = np.linalg.solve(np.linalg.cholesky(kernel(points)), kernel(points, X)).T
    expected = Ridge(alpha=0.3).fit(features, y).predict(features)
    assert model.predict(X) == pytest.approx(expected, abs=0.01)
    assert model.n_iter_ < 20
    assert model.set_params(tol=1e-14).fit(X, y).predict(X) == pytest.approx(expected, abs=1e-6)
    with pytest.warns(ConvergenceWarning, match="raise max_iter"):
        model.set_params(max_iter=1).fit(X, y)


def test_repeated_rows_do_not_make_it_singular():
    X = np.repeat([[0.0], [1.0], [2.0]], 100, axis=0)
    model = batch.FalkonRegressor(kernel="gaussian", l2=1e-9).fit(X, X[:, 0] ** 2)
    assert model.predict([[0], [1], [2]]) == pytest.approx([0, 1, 4], abs=1e-4)


def test_the_whole_matrix_is_never_held_and_threads_change_nothing(monkeypatch):
    monkeypatch.setattr(_gram, "BLOCK_CELLS", 2**17)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    X, y = sample(0, n=20_000)
    model = batch.FalkonRegressor(n_centers=200, tol=0.01)
    alone = model.fit(X, y).predict(X)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    tracemalloc.start()
    together = model.fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 200 * 8 / 4
    assert np.array_equal(alone, together)
