"""Laws whose best predictor is known, so that an excess risk needs no noisy labels."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from .curves import Array

N_TEST = 2000
N_HARMONICS = 512


class Logistic:
    """Rows of norm R = 1 whose variances fall as 1/j, and labels from a θ of norm `radius`."""

    radius = 4.0

    def __init__(self, rng: Generator, d: int) -> None:
        self.sizes = np.arange(1, d + 1) ** -0.5
        self.sizes /= np.linalg.norm(self.sizes)
        self.best = self.radius * self.sizes
        self.test = self.draw(rng, N_TEST)[0]

    def draw(self, rng: Generator, n: int) -> tuple[Array, Any]:
        X = _signs(rng, n, len(self.sizes)) * self.sizes
        return X, rng.random(n) < expit(X @ self.best)

    def excess_risk(self, weights: dict[int, float]) -> float:
        best, scores = self.test @ self.best, self.test @ _vector(weights)
        losses = np.logaddexp(0, scores) - np.logaddexp(0, best) - expit(best) * (scores - best)
        return float(losses.mean())


class Linear:
    """Rows of random signs, of which the first `n_relevant` matter. The best θ has norm 1."""

    def __init__(self, d: int, n_relevant: int, noise: float) -> None:
        self.best, self.noise = (np.arange(d) < n_relevant) / np.sqrt(n_relevant), noise

    def draw(self, rng: Generator, n: int) -> tuple[Array, Array]:
        X = _signs(rng, n, len(self.best))
        return X, X @ self.best + self.noise * rng.normal(size=n)

    def excess_risk(self, model: Any) -> float:
        """Of the squared loss with the model's penalty. The rows' covariance is the identity."""
        curvature = 1 + model.l2
        return curvature * float(np.sum((_vector(model.weights) - self.best / curvature) ** 2))


class Regression:
    """y = f(x) + noise, with f scaled to a variance of 1."""

    noise = 0.3

    def __init__(self, rows: Callable[[int], Array], f: Callable[[Array], Array]) -> None:
        self.rows, self.test = rows, rows(N_TEST)
        values = f(self.test)
        self.f = lambda X: (f(X) - values.mean()) / values.std()
        self.best = self.f(self.test)

    def draw(self, rng: Generator, n: int) -> tuple[Array, Array]:
        X = self.rows(n)
        return X, self.f(X) + self.noise * rng.normal(size=n)

    def excess_risk(self, model: Any) -> float:
        return float(np.mean((model.predict_many(self.test) - self.best) ** 2))


def sobolev(rng: Generator, d: int, t: float, period: float) -> Regression:
    """On the unit cube, a sum of one wave for each feature, with amplitudes m^(−t − ½).

    Its derivatives are square-integrable up to, but not at, order t.
    """
    harmonics = np.arange(1, N_HARMONICS + 1)
    spectrum = np.r_[0, harmonics ** (-t - 0.5) * np.exp(2j * np.pi * rng.random(N_HARMONICS))]
    wave = np.fft.irfft(spectrum, 64 * N_HARMONICS)
    grid = np.linspace(0, period, len(wave), endpoint=False)
    return Regression(lambda n: rng.random((n, d)), lambda X: np.interp(X, grid, wave).sum(1))


def two_directions(rng: Generator, d: int) -> Regression:
    """tanh(u) + v²/2, for two random orthogonal directions u and v of normal rows."""
    u, v = np.linalg.qr(rng.normal(size=(d, 2)))[0].T
    return Regression(
        lambda n: rng.normal(size=(n, d)), lambda X: np.tanh(X @ u) + (X @ v) ** 2 / 2
    )


def _signs(rng: Generator, n: int, d: int) -> Array:
    return 2.0 * rng.integers(2, size=(n, d), dtype=np.int8) - 1


def _vector(weights: dict[int, float]) -> Array:
    return np.array([weights[j] for j in range(len(weights))])
