import itertools
import math
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from streamlearn import kernels, theory

MARGIN_LOSSES = {
    "logistic": lambda margin: np.logaddexp(0, -margin),
    "hinge": lambda margin: max(0, 1 - margin),
    "squared": lambda margin: (1 - margin) ** 2,
}


def test_bounds_by_hand():
    assert theory.rademacher_bound(1, 2, 3, 144) == 2
    assert theory.subgradient_bound(1, 2, 3, 144) == 1
    assert theory.excess_risk_bound(1, 2, 3, 144) == 3
    assert theory.constant_step(2, 3, 5, 36) == 0.1


@pytest.mark.parametrize("excess", [100, 3, 0.7, 0.1, 0.03, 1e-3])
def test_samples_needed_is_the_least_that_suffices(excess):
    n = theory.samples_needed(1, 2, 3, excess)
    assert theory.excess_risk_bound(1, 2, 3, n) <= excess
    assert n == 1 or theory.excess_risk_bound(1, 2, 3, n - 1) > excess


@pytest.mark.parametrize("kernel", [None, kernels.Abel(2.0)])
def test_empirical_rademacher_matches_the_mean_over_every_sign(kernel, monkeypatch):
    monkeypatch.setattr(theory, "_BLOCK", 4)
    X = np.random.default_rng(0).normal(size=(10, 3))
    gram = kernel(X) if kernel else X @ X.T
    signs = np.array(list(itertools.product([-1, 1], repeat=10)))
    exact = 3 * np.mean([math.sqrt(sign @ gram @ sign) for sign in signs]) / 10
    estimate = theory.empirical_rademacher(X, 3, kernel=kernel, n_draws=40_000)
    assert estimate == pytest.approx(exact, rel=0.01)
    assert estimate <= 3 * math.sqrt(gram.diagonal().max() / 10)


@pytest.mark.parametrize("loss", MARGIN_LOSSES)
@pytest.mark.parametrize("excess_error", [0.01, 0.3, 0.9])
def test_calibration_is_the_cost_of_the_wrong_sign(loss, excess_error):
    p = (1 + excess_error) / 2

    def least_risk(scores):
        return minimize_scalar(
            lambda z: p * MARGIN_LOSSES[loss](z) + (1 - p) * MARGIN_LOSSES[loss](-z),
            bounds=scores,
            options={"xatol": 1e-10},
        ).fun

    cost = least_risk((-9, 0)) - least_risk((-9, 9))
    assert theory.calibration(loss, excess_error) == pytest.approx(cost, abs=1e-7)
    assert theory.excess_error_bound(loss, cost) == pytest.approx(excess_error, abs=1e-5)


@pytest.mark.parametrize("loss", MARGIN_LOSSES)
def test_excess_error_runs_from_zero_to_one(loss):
    assert theory.excess_error_bound(loss, 0) == 0
    assert theory.excess_error_bound(loss, 5) == 1


@pytest.mark.parametrize("order", [1, 2])
def test_approximation_error_matches_ridge_regression_on_a_grid(order):
    x, amplitudes, l2 = np.arange(600) / 600, [0.5, 1.0, 0.0, -0.4], 0.02
    target = sum(a * np.cos(math.tau * m * x + m) for m, a in enumerate(amplitudes))
    gram = kernels.PeriodicSobolev(order)(x)
    alpha = np.linalg.solve(gram + len(x) * l2 * np.eye(len(x)), target)
    least = np.mean((gram @ alpha - target) ** 2) + l2 * alpha @ gram @ alpha
    assert theory.sobolev_approximation_error(l2, order, amplitudes) == pytest.approx(least, 1e-3)


@pytest.mark.parametrize(("s", "t"), [(2, 1), (3, 1), (2, 0.5), (1, 3)])
def test_the_rate_is_that_of_the_root_of_the_approximation_error(s, t):
    amplitudes = np.arange(100_000.0).clip(1) ** -(t + 0.5)
    small, large = (theory.sobolev_approximation_error(1 / n, s, amplitudes) for n in (1e9, 1e7))
    assert math.log(large / small, 100) / 2 == pytest.approx(theory.sobolev_rate(s, t), abs=0.005)


def test_the_abel_kernels_spectrum_falls_as_its_order_says():
    eigenvalues = np.linalg.eigvalsh(kernels.Abel(1.0)(np.linspace(0, 1, 500)))[::-1]
    slope = math.log2(eigenvalues[20] / eigenvalues[40])
    assert slope == pytest.approx(2 * theory.abel_order(1), abs=0.05)
    assert theory.abel_order(4) == 2.5


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (theory.rademacher_bound, (1, -1, 1, 5), "D must be"),
        (theory.subgradient_bound, (1, 1, 1, 0), "k must be"),
        (theory.samples_needed, (1, 1, 1, 0), "excess_risk must be"),
        (theory.empirical_rademacher, ([[math.nan]],), "finite"),
        (theory.empirical_rademacher, ([],), "shape"),
        (theory.empirical_rademacher, ([["a"]],), "dense array of numbers"),
        (partial(theory.empirical_rademacher, kernel="abel"), ([[1]],), "kernel must be"),
        (partial(theory.empirical_rademacher, seed=-1), ([[1]],), "seed must be"),
        (theory.samples_needed, (1, 1, 1, 1e-200), "excess_risk must be"),
        (theory.calibration, ("absolute", 0.1), "one of 'logistic'"),
        (theory.calibration, ("hinge", 2), "from 0 to 1"),
        (theory.approximation_error, (1, [1, 2], [1]), "shape"),
        (theory.approximation_error, (1, [-1], [1]), "eigenvalue"),
    ],
)
def test_bad_arguments_are_named(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)


def test_importing_is_cheap():
    code = "import sys, streamlearn.theory; print({'numba', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
