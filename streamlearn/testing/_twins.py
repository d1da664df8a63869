"""Projected SGD and kernel SGD as a textbook has them: slow, plain, and written from the formulas.

They share no code with the engine. A model equals its twin under `standardize=False` and
`intercept=False`.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize_scalar
from scipy.special import entr, expit, kl_div, logsumexp, softmax, xlogy

from .. import _checks
from .._docstrings import inherit_docs

Floats = NDArray[np.float64]

_CLASS_LOSSES = ("logistic", "hinge", "squared")
_VALUE_LOSSES = ("squared", "absolute", "quantile", "poisson")
_POWERS = {"linear": 1, "polynomial": 3}


def loss_and_gradient(
    loss: str, y: ArrayLike, z: ArrayLike, n_classes: int = 0, quantile: float = 0.5
) -> tuple[Floats, Floats]:
    """Compute a loss ℓ(y, z) and its gradient ∂ℓ/∂z, for one row or for many.

    Args:
        loss: "logistic", "hinge" or "squared" for classes; "squared", "absolute", "quantile" or
            "poisson" for regression.
        y: The target, or with `n_classes` the index of the class. With several targets it has the
            shape of z, and NaN where one is missing.
        z: The scores, along the last axis. Two classes share one score, which is positive for class
            1.
        n_classes: The number of classes, or 0 for regression.
        quantile: The level of the quantile loss.

    Returns:
        The losses, and the gradients in the shape of z.
    """
    _checks.one_of("loss", loss, _CLASS_LOSSES if n_classes else _VALUE_LOSSES)
    z = np.asarray(z, float)
    target = _targets(y, z, n_classes)
    if n_classes > 2 and loss != "squared":
        own = (target + 1) / 2
        if loss == "logistic":
            return logsumexp(z, axis=-1) - np.sum(own * z, axis=-1), softmax(z, axis=-1) - own
        rival = np.eye(n_classes)[np.where(own, -np.inf, z).argmax(axis=-1)]
        shortfall = 1 + np.sum((rival - own) * z, axis=-1)
        return np.maximum(shortfall, 0), (rival - own) * (shortfall > 0)[..., None]
    value, slope = _of_each_score(loss, target, z, quantile)
    is_given = ~np.isnan(target)
    return np.sum(value, axis=-1, where=is_given), np.where(is_given, slope, 0.0)


def _targets(y: ArrayLike, z: Floats, n_classes: int) -> Floats:
    """One for each score. A class is a target of 1 or −1."""
    if n_classes > 2:
        return 2 * np.eye(n_classes)[np.asarray(y, int)] - 1
    target = np.asarray(y, float).reshape(z.shape)
    return 2 * target - 1 if n_classes else target


def _of_each_score(loss: str, y: Floats, z: Floats, quantile: float) -> tuple[Floats, Floats]:
    match loss:
        case "logistic":
            return np.logaddexp(0, -y * z), -y * expit(-y * z)
        case "hinge":
            return np.maximum(0, 1 - y * z), -y * (y * z < 1)
        case "squared":
            return (z - y) ** 2, 2 * (z - y)
        case "poisson":
            return kl_div(y, np.exp(z)), np.exp(z) - y
        case "absolute":
            return np.abs(z - y), np.sign(z - y)
    slope = (z > y) * (1 - quantile) - (z < y) * quantile
    return slope * (z - y), slope


def _minus_conjugate(loss: str, y: Floats, u: Floats, n_classes: int) -> Floats:
    """−ℓ*(u) = min over z of ℓ(y, z) − u·z, for each row, where u is a slope that ℓ can have."""
    if loss == "logistic" and n_classes == 2:
        return np.sum(entr(np.abs(u)) + entr(1 - np.abs(u)), axis=-1)
    if loss == "logistic":
        return np.sum(entr(np.maximum(u + (y + 1) / 2, 0)), axis=-1)
    if loss == "hinge":
        return np.abs(u).max(axis=-1)
    if loss == "poisson":
        return np.sum(entr(np.maximum(y + u, 0)) + u + xlogy(y, y), axis=-1)
    return np.sum(-u * y - (loss == "squared") * u**2 / 4, axis=-1)


@inherit_docs(loss_and_gradient)
class ProjectedSgd:
    """Textbook projected SGD in plain NumPy, to compare a linear model with.

    The constructor runs `θ_t = Π_D(θ_{t−1} − γ_t (g_t x_t + 2λθ_{t−1}))` over all the rows, where
    g_t is the slope of the loss, and Π_D projects on the ball of radius D.

    Args:
        X: An array with the features x_t of each row.
        y: Each row's target, or with `n_classes` the index of its class.
        radius: D, the radius of the ball.
        step: The rule for γ_t: "adaptive", "sqrt" or a constant.
        l2: λ in the penalty λ‖θ‖².
        w: A sample weight for each row, or `None` for 1.

    Attributes:
        iterates: θ_0 … θ_n, each with a row for each score.
        losses: Each row's loss, without its weight.
        slopes: Each row's g_t, without its weight.
        online_risk: The weighted mean of `losses`.
        lower_bound: The best dual bound at the slopes s·g_t, for s from 0 to 1. A model's
            `risk.lower_bound` equals it, or under the logistic and Poisson losses is a little less.
        G: The Lipschitz constant of the loss.
        R: The largest norm of a row.
    """

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        loss: str,
        radius: float,
        step: str | float = "adaptive",
        n_classes: int = 0,
        quantile: float = 0.5,
        l2: float = 0.0,
        w: ArrayLike | None = None,
    ) -> None:
        X, y = np.asarray(X, float), np.asarray(y)
        w = np.ones(len(y)) if w is None else np.asarray(w, float)
        self._loss, self._n_classes, self._quantile = loss, n_classes, quantile
        theta = gradient_sum = np.zeros((n_classes if n_classes > 2 else 1, X.shape[1]))
        self.iterates, self.R = [theta], 0.0
        losses, slopes, gradients2 = [], [], 0.0
        for t, x in enumerate(X):
            value, g = loss_and_gradient(loss, y[t], self._inner(theta, x), n_classes, quantile)
            gradient = w[t] * np.outer(g, x)
            gradient_sum, gradients2 = (
                gradient_sum + gradient,
                gradients2 + self._norm(gradient) ** 2,
            )
            self.R = max(self.R, self._norm(x[None]))
            self.G = self._lipschitz(radius * self.R, float(np.abs(y[: t + 1]).max()))
            if not isinstance(step, str):
                gamma = step
            elif step == "adaptive":
                root = math.sqrt(gradients2)
                if loss == "poisson":  # in a large ball, the steps of a small one
                    root = max(root, min(root * radius / 3, self.G * self.R * math.sqrt(t + 1)))
                gamma = 0.36 * radius / (root or math.inf)
            else:
                _checks.one_of("step", step, ("adaptive", "sqrt"), besides=", or a number")
                gamma = math.sqrt(2) * radius / (self.G * self.R * math.sqrt(t + 1) or math.inf)
            theta = theta - gamma * (gradient + 2 * w[t] * l2 * theta)
            theta = theta * radius / max(radius, self._norm(theta))
            self.iterates.append(theta)
            losses.append(value)
            slopes.append(g)

        self.losses, self.slopes = np.array(losses), np.array(slopes)
        self.online_risk = float(np.average(self.losses, weights=w))
        targets, reach = _targets(y, self.slopes, n_classes), radius * self._norm(gradient_sum)

        def dual(s: float) -> float:
            terms = _minus_conjugate(loss, targets, s * self.slopes, n_classes)
            return float((w @ terms - s * reach) / w.sum())

        best = minimize_scalar(lambda s: -dual(s), bounds=(0, 1), options={"xatol": 1e-12})
        self._tangent_bound, self.lower_bound = dual(1), max(0.0, dual(best.x), dual(1))

    def served(self, average: str) -> Floats:
        """Return the θ that a model would predict with.

        Args:
            average: The model's option of that name: "last", "uniform", "linear" or "polynomial".
        """
        _checks.one_of("average", average, ("last", "uniform", *_POWERS))
        if average == "last":
            return self.iterates[-1]
        if average == "uniform":
            return np.mean(self.iterates[:-1], axis=0)
        mean, power = self.iterates[0], _POWERS[average]
        for t, theta in enumerate(self.iterates[1:], start=1):
            mean = mean + (power + 1) / (t + power + 1) * (theta - mean)
        return mean

    def _inner(self, theta: Floats, x: Floats) -> Floats:
        return theta @ x

    def _norm(self, theta: Floats) -> float:
        return math.sqrt(max(0.0, np.trace(self._inner(theta, theta.T))))

    def _lipschitz(self, largest_score: float, largest_target: float) -> float:
        n_classes = self._n_classes
        if self._loss == "squared":
            reach = {0: largest_target, 2: 1.0}.get(n_classes, math.sqrt(n_classes))
            return 2 * (largest_score + reach)
        if self._loss == "poisson":
            return math.exp(largest_score) + largest_target
        if self._loss == "quantile":
            return max(self._quantile, 1 - self._quantile)
        return math.sqrt(2) if n_classes > 2 else 1.0


@inherit_docs(but=["X"])
class KernelSgd(ProjectedSgd):
    """Textbook kernel SGD in plain NumPy, to compare a kernel model with.

    It is `ProjectedSgd` for θ = Σ α_j φ(x_j). Row t has the score `z_t = Σ_{j<t} α_j k(x_j, x_t)`,
    and adds the coefficient α_t = −γ_t g_t. As there, `loss` and `radius` must be given.

    Args:
        gram: The Gram matrix of the rows, such as `kernels.Abel(1.0)(X)`.

    Attributes:
        iterates: The coefficients α before the first row and after each, with a row for each score.
    """

    def __init__(self, gram: ArrayLike, y: ArrayLike, **options: Any) -> None:
        self._gram = np.asarray(gram, float)
        super().__init__(np.eye(len(self._gram)), y, **options)

    def _inner(self, theta: Floats, x: Floats) -> Floats:
        return theta @ self._gram @ x
