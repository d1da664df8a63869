"""The compiled iteration against its plain twin."""

import numpy as np
import pytest
from scipy import sparse

import streamlearn as sl
from streamlearn.testing import KernelSgd, ProjectedSgd

from .support import TEXTBOOK, as_rows, learner_of, loop

PROBLEMS = [
    *[(loss, n_classes) for loss in ("logistic", "hinge", "squared") for n_classes in (2, 4)],
    ("squared", 0),
    ("absolute", 0),
    ("quantile", 0),
    ("poisson", 0),
]
every_problem = pytest.mark.parametrize(("loss", "n_classes"), PROBLEMS)


def problem(n_classes, loss=None, n=150, d=4):
    rng = np.random.default_rng(n_classes)
    X = rng.normal(size=(n, d))
    scores = X @ rng.normal(size=(d, max(n_classes, 1))) + 0.3 * rng.normal(size=(n, 1))
    if n_classes == 0:
        return X, rng.poisson(np.exp(scores[:, 0] / 2)) if loss == "poisson" else scores[:, 0]
    y = scores.argmax(axis=1)
    X[:n_classes], y[:n_classes] = 0.0, range(n_classes)  # empty rows introduce every class
    return X, y


def learn(family, X, y, n_classes, w=None, **options):
    model = getattr(sl, family + ("Classifier" if n_classes else "Regressor"))(**options)
    loop(model, as_rows(X), y, w)
    return model


def n_projected(twin, radius, gram=None):
    squares = [np.sum(own * (own if gram is None else own @ gram)) for own in twin.iterates]
    return np.count_nonzero(np.sqrt(squares) > radius - 1e-9)


def expected_lower_bound(twin, loss, y):
    """The scaled dual, with the logistic and Poisson losses' surplus bounded as the ledger does."""
    if loss not in ("logistic", "poisson"):
        return twin.lower_bound
    slope = np.abs(twin.slopes).max(axis=1)
    entropic, quadratic = slope, slope + (1 - slope) * np.log1p(-slope * (loss == "logistic"))
    if loss == "poisson":
        highest_mean = y + np.maximum(twin.slopes[:, 0], 0)
        entropic, quadratic = slope * (y == 0), (y > 0) * slope**2 / (2 * highest_mean + 1e-300)
    s = np.linspace(1e-12, 1, 200_001)
    bound = max(
        s * (twin._tangent_bound - entropic.mean() * np.log(s) + quadratic.mean() * (1 - s))
    )
    assert twin._tangent_bound - 1e-12 <= bound <= twin.lower_bound + 1e-12
    assert twin.lower_bound - bound < 0.05 * twin.online_risk
    return bound


def weights_of(model, d):
    by_class = (
        [model.weights[k] for k in model.classes]
        if len(getattr(model, "classes", "")) > 2
        else None
    )
    return np.array([[weights[j] for j in range(d)] for weights in by_class or [model.weights]])


@pytest.mark.twin
@every_problem
@pytest.mark.parametrize("average", ["last", "uniform", "linear", "polynomial"])
@pytest.mark.parametrize("l2", [0.0, 0.05])
def test_linear_models_match_the_twin(loss, n_classes, average, l2):
    X, y = problem(n_classes, loss)
    w = np.random.default_rng(1).uniform(0.5, 2, len(y))
    options = {"loss": loss, "step": 0.1, "radius": 0.6, "l2": l2}
    twin = ProjectedSgd(X, y, n_classes=n_classes, w=w, **options)
    model = learn("Linear", X, y, n_classes, w, average=average, **options, **TEXTBOOK)
    assert n_projected(twin, 0.6) > 10
    np.testing.assert_allclose(weights_of(model, 4), twin.served(average), rtol=0, atol=1e-9)


@pytest.mark.twin
@every_problem
@pytest.mark.parametrize("step", [0.1, "adaptive", "sqrt"])
def test_steps_and_certificate_match_the_twin(loss, n_classes, step):
    X, y = problem(n_classes, loss)
    options = {"loss": loss, "step": step, "radius": 0.6}
    if n_classes:  # the ledger starts with the last class, at a row that must not be empty
        X[n_classes - 1] = 1.0
    start = n_classes - 1 if n_classes > 2 else 0
    if n_classes == 2:
        X[0] = 0.5
    twin = ProjectedSgd(X[start:], y[start:], n_classes=n_classes, **options)
    risk = learn("Linear", X, y, n_classes, **options, **TEXTBOOK).risk
    assert (risk.n, risk.first_row) == (len(y) - start, start + 1)
    expected = [twin.online_risk, expected_lower_bound(twin, loss, y[start:]), twin.G, twin.R]
    assert [risk.online_risk, risk.lower_bound, risk.G, risk.R] == pytest.approx(expected, abs=1e-9)
    assert risk.bound == pytest.approx(6 * twin.G * 0.6 * twin.R / np.sqrt(risk.n))
    assert risk.guaranteed == isinstance(step, str)


@pytest.mark.twin
def test_counts_in_a_large_ball_match_the_twin():
    X, y = problem(0, "poisson")
    risk = learn("Linear", X, y, 0, loss="poisson", radius=20, **TEXTBOOK).risk
    assert risk.online_risk == pytest.approx(
        ProjectedSgd(X, y, loss="poisson", radius=20).online_risk
    )
    assert risk.online_risk < 5


@pytest.mark.twin
@pytest.mark.parametrize(("loss", "n_classes"), [p for p in PROBLEMS if p[1] < 3])
@pytest.mark.parametrize("average", ["last", "uniform"])
@pytest.mark.parametrize("kernel", [sl.kernels.Abel(2.0), sl.kernels.Gaussian(1.5)])
def test_kernel_models_match_the_twin(loss, n_classes, average, kernel):
    X, y = problem(n_classes, loss)
    X += 100  # float32 must survive an offset, and repeated rows
    X[100:120] = X[50:70]
    options = {"loss": loss, "step": 0.4, "radius": 1.5}
    twin = KernelSgd(kernel(X), y, n_classes=n_classes, **options)
    model = learn("Kernel", X, y, n_classes, kernel=kernel, average=average, **options, **TEXTBOOK)
    assert n_projected(twin, 1.5, kernel(X)) > 10
    points = [[point.get(j, 0.0) for j in range(4)] for point in model.expansion.points]
    scores = kernel(X, points) @ model.expansion.alpha
    np.testing.assert_allclose(scores, kernel(X) @ twin.served(average)[0], rtol=0, atol=1e-4)
    assert model.risk.online_risk == pytest.approx(twin.online_risk, abs=1e-4)
    assert model.risk.lower_bound == pytest.approx(expected_lower_bound(twin, loss, y), abs=1e-4)
    if n_classes == 0:
        link = np.log if loss == "poisson" else np.asarray
        np.testing.assert_allclose(link(model.predict_many(X)), scores, rtol=0, atol=1e-4)


@pytest.mark.twin
@pytest.mark.parametrize("loss", ["logistic", "hinge", "squared"])
@pytest.mark.parametrize("average", ["last", "uniform"])
def test_multiclass_kernel_models_match_the_twin(loss, average):
    X, y = problem(3)
    X[:2] = [[1e3] * 4, [-1e3] * 4]  # so far away and so light that only their labels count
    w = np.r_[1e-30, 1e-30, np.ones(len(y) - 2)]
    kernel, options = sl.kernels.Abel(2.0), {"loss": loss, "step": 0.37, "radius": 1.5}
    twin = KernelSgd(kernel(X), y, n_classes=3, w=w, **options)
    model = learn("Kernel", X, y, 3, w, kernel=kernel, average=average, **options, **TEXTBOOK)
    points = [[point.get(j, 0.0) for j in range(4)] for point in model.expansion.points]
    scores = kernel(X, points) @ model.expansion.alpha
    np.testing.assert_allclose(scores, kernel(X) @ twin.served(average).T, rtol=0, atol=1e-4)


@pytest.mark.twin
@pytest.mark.parametrize("average", ["last", "uniform"])
def test_lazy_scaling_is_exact_on_a_long_sparse_stream(average):
    rng = np.random.default_rng(0)
    X = sparse.random_array((4000, 500), density=0.006, rng=rng, format="csr")
    y = rng.normal(size=4000)
    options = {"loss": "absolute", "step": 0.5, "radius": 0.5}
    twin = ProjectedSgd(X.toarray(), y, **options)
    model = sl.LinearRegressor(average=average, **options, **TEXTBOOK)
    model.learn_many(X, y)
    assert n_projected(twin, 0.5) > 2000
    np.testing.assert_allclose(weights_of(model, 500), twin.served(average), rtol=0, atol=1e-9)
    assert learner_of(model).space.n_live < 450  # so folding does not sweep the vocabulary


def test_the_averaged_iterate_meets_the_bound_in_any_dimension_and_at_the_promised_rate():
    def excess_risk(d, n, seed):
        """Least squares with x uniform on the sphere, where it is ‖θ − θ*‖² / d."""
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(n, d))
        X /= np.linalg.norm(X, axis=1, keepdims=True)
        best = np.full(d, 0.8 / np.sqrt(d))
        step = sl.theory.constant_step(G=5, D=1, R=1, n=n)
        model = sl.LinearRegressor(radius=1, step=step, average="uniform", **TEXTBOOK)
        model.learn_many(X, X @ best + rng.uniform(-0.7, 0.7, n))
        return np.sum((weights_of(model, d) - best) ** 2) / d

    sizes = [100, 1000, 10_000]
    low = [np.mean([excess_risk(3, n, seed) for seed in range(30)]) for n in sizes]
    high = np.mean([excess_risk(500, 1000, seed) for seed in range(10)])
    assert all(
        risk < sl.theory.excess_risk_bound(5, 1, 1, n) for risk, n in zip(low, sizes, strict=True)
    )
    assert high < sl.theory.excess_risk_bound(5, 1, 1, 1000)
    assert np.polyfit(np.log(sizes), np.log(low), 1)[0] < -0.5
