"""Bounds, step sizes and rates, as plain formulas.

Throughout, the loss is G-Lipschitz, ‖φ(x)‖ ≤ R, predictors lie in the ball ‖θ‖ ≤ D, and n is the
number of samples.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _checks
from ._docstrings import inherit_docs

__all__ = [
    "abel_order",
    "approximation_error",
    "calibration",
    "constant_step",
    "empirical_rademacher",
    "excess_error_bound",
    "excess_risk_bound",
    "rademacher_bound",
    "samples_needed",
    "sobolev_approximation_error",
    "sobolev_rate",
    "subgradient_bound",
]

_BLOCK = 1024  # rows at a time, so that no Gram matrix is held whole


def excess_risk_bound(G: float, D: float, R: float, n: float) -> float:
    """Return 6GDR/√n, the bound on the expected excess risk of one averaged pass of SGD.

    The excess is over the best predictor in the ball.

    Args:
        G: The Lipschitz constant of the loss.
        D: The radius of the ball that θ lies in.
        R: The largest norm ‖φ(x)‖ of a row's features.
        n: The number of samples.
    """
    return 6 * _rate(G, D, R, n)


@inherit_docs(excess_risk_bound)
def rademacher_bound(G: float, D: float, R: float, n: float) -> float:
    """Return 4GDR/√n, the bound on the expected excess risk of empirical risk minimisation."""
    return 4 * _rate(G, D, R, n)


@inherit_docs(excess_risk_bound)
def subgradient_bound(G: float, D: float, R: float, k: float) -> float:
    """Return 2GDR/√k, the most by which averaged subgradient descent exceeds the least risk.

    The risk is the empirical one, and the least is that in the ball.

    Args:
        k: The number of full subgradient steps.
    """
    _checks.positive("k", k)
    return 2 * _rate(G, D, R, k)


@inherit_docs(excess_risk_bound)
def constant_step(G: float, D: float, R: float, n: float) -> float:
    """Return 2D/(GR√n), the step size that attains `excess_risk_bound` if n is known in advance."""
    _check(G, D, R, n)
    _checks.positive("G × R", G * R)
    return 2 * D / (G * R * math.sqrt(n))


@inherit_docs(excess_risk_bound)
def samples_needed(G: float, D: float, R: float, excess_risk: float) -> int:
    """Return (6GDR/ε)², rounded up: the least n at which `excess_risk_bound` is at most ε.

    Args:
        excess_risk: ε, the excess risk to reach.
    """
    _checks.positive("excess_risk", excess_risk)
    root = excess_risk_bound(G, D, R, 1) / excess_risk
    _checks.require(root < 1e150, "excess_risk", excess_risk, "over 6GDR / 1e150")
    n = max(1, round(root**2))
    return n + (excess_risk_bound(G, D, R, n) > excess_risk)


@inherit_docs(excess_risk_bound)
def empirical_rademacher(
    X: ArrayLike,
    D: float = 1.0,
    *,
    kernel: Callable[[Any, Any], Any] | None = None,
    n_draws: int = 1000,
    seed: int = 0,
) -> float:
    """Estimate the empirical Rademacher complexity of the ball, (D/n) E‖Σ ε_i φ(x_i)‖.

    The ε_i are random signs, so it measures how well the ball can fit pure noise on this sample.
    Its exact value is at most DR/√n.

    Args:
        X: The sample, with a row for each x_i.
        kernel: A kernel with a bandwidth, whose feature map is φ. With `None`, φ(x) is x.
        n_draws: The number of sets of random signs to average over.
        seed: The seed of the signs.
    """
    rows = _finite("X", X)
    _checks.require(rows.ndim == 2 and rows.size > 0, "X's shape", rows.shape, "(rows, features)")
    _checks.at_least("D", D, 0)
    _checks.whole("n_draws", n_draws, least=1)
    _checks.whole("seed", seed, least=0)
    example = "None, or a kernel with a bandwidth, such as kernels.Abel(1.0)"
    _checks.require(kernel is None or callable(kernel), "kernel", kernel, example)
    rng = np.random.default_rng(seed)
    blocks = np.split(rows, range(_BLOCK, len(rows), _BLOCK))
    signs = (rng.choice([-1.0, 1.0], (len(block), n_draws)) for block in blocks)
    pairs = zip(blocks, signs, strict=True)
    if kernel is None:
        norms2 = np.square(sum(block.T @ sign for block, sign in pairs)).sum(axis=0)
    else:
        held = list(pairs)
        norms2 = sum((u * (kernel(a, b) @ v)).sum(axis=0) for a, u in held for b, v in held)
    return D * float(np.sqrt(np.maximum(norms2, 0)).mean()) / len(rows)


def calibration(loss: str, excess_error: float) -> float:
    """Return ψ(e), the least excess risk of a classifier whose excess error rate is e.

    It is e for "hinge", e² for "squared", and ((1 + e) log(1 + e) + (1 − e) log(1 − e))/2 ≥ e²/2
    for "logistic". There are two classes, and both excesses are over the Bayes predictor's.

    Args:
        loss: The loss that the risk is measured by: "logistic", "hinge" or "squared".
        excess_error: e, from 0 to 1.
    """
    _checks.one_of("loss", loss, ("logistic", "hinge", "squared"))
    e = excess_error
    _checks.require(_checks.is_number(e) and 0 <= e <= 1, "excess_error", e, "from 0 to 1")
    if loss == "logistic":
        return math.log(2) if e == 1 else e * math.atanh(e) + math.log1p(-e * e) / 2
    return e if loss == "hinge" else e * e


@inherit_docs(calibration)
def excess_error_bound(loss: str, excess_risk: float) -> float:
    """Return the largest excess error rate that an excess risk allows. It inverts `calibration`.

    Args:
        excess_risk: The classifier's risk minus that of the Bayes predictor.
    """
    _checks.at_least("excess_risk", excess_risk, 0)
    if excess_risk >= calibration(loss, 1):
        return 1.0
    low, high = 0.0, min(1.0, math.sqrt(2 * excess_risk))  # each ψ(e) is at least e²/2
    while low < (middle := (low + high) / 2) < high:
        low, high = (middle, high) if calibration(loss, middle) < excess_risk else (low, middle)
    return high


def abel_order(d: int) -> float:
    """Return s = (d + 1)/2, the Sobolev order of the Abel kernel: its functions have s derivatives.

    Args:
        d: The number of features.
    """
    _checks.whole("d", d, least=1)
    return (d + 1) / 2


def sobolev_rate(s: float, t: float) -> float:
    """Return the exponent r in an excess risk of O(n⁻ʳ), which is ½ if t ≥ s, and else t/(2s).

    It assumes that the radius D is well chosen for each n.

    Args:
        s: The Sobolev order of the kernel.
        t: The number of square-integrable derivatives that the target function has.
    """
    _checks.positive("s", s)
    _checks.at_least("t", t, 0)
    return min(t / s, 1) / 2


def approximation_error(l2: float, eigenvalues: ArrayLike, coefficients: ArrayLike) -> float:
    """Return the approximation error A(λ) of a target function under a kernel.

    It is `inf ‖f − f*‖² + λ‖f‖²` over the functions f of the kernel's space, where `f*` is the
    target and the second norm is the kernel's. That equals Σ λc²/(λ + μ).

    Args:
        l2: The penalty λ.
        eigenvalues: The eigenvalues μ of the kernel's integral operator.
        coefficients: The coefficients c of the target on its orthonormal eigenfunctions.
    """
    _checks.positive("l2", l2)
    spectrum, target = _finite("eigenvalues", eigenvalues), _finite("coefficients", coefficients)
    allowed = f"that of eigenvalues, {spectrum.shape}"
    _checks.require(target.shape == spectrum.shape, "coefficients' shape", target.shape, allowed)
    _checks.at_least("each eigenvalue", float(spectrum.min(initial=0)), 0)
    return float(np.sum(l2 * target**2 / (l2 + spectrum)))


@inherit_docs(approximation_error, sobolev_rate)
def sobolev_approximation_error(l2: float, s: float, amplitudes: ArrayLike) -> float:
    """Return `approximation_error` for the periodic Sobolev kernel, with inputs uniform on [0, 1].

    If the target has t ≤ s derivatives, A(λ) = O(λ^(t/s)).

    Args:
        amplitudes: a₀, a₁, … in the target a₀ + Σ a_m cos(2πmx + any phase), summed over m ≥ 1.
    """
    _checks.positive("s", s)
    sizes = _finite("amplitudes", amplitudes).ravel()
    harmonics = np.arange(float(len(sizes)))
    coefficients = np.where(harmonics > 0, sizes / math.sqrt(2), sizes)
    return approximation_error(l2, np.maximum(harmonics, 1) ** (-2 * s), coefficients)


def _rate(G: float, D: float, R: float, n: float) -> float:
    _check(G, D, R, n)
    return G * D * R / math.sqrt(n)


def _check(G: float, D: float, R: float, n: float) -> None:
    for name, value in {"G": G, "D": D, "R": R}.items():
        _checks.at_least(name, value, 0)
    _checks.positive("n", n)


def _finite(name: str, values: ArrayLike) -> NDArray[np.float64]:
    try:
        array = np.asarray(values, float)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a dense array of numbers") from None
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must hold only finite numbers")
    return array
