"""Bounds and step sizes, as plain formulas.

Throughout, the loss is G-Lipschitz, ‖φ(x)‖ ≤ R, predictors lie in the ball ‖θ‖ ≤ D, and n is the
number of samples.
"""

import math

from . import _checks

__all__ = ["constant_step", "excess_risk_bound"]


def excess_risk_bound(G: float, D: float, R: float, n: float) -> float:
    """6GDR/√n: the most that one averaged pass of SGD loses, on average, to the best in the ball."""
    _check(G, D, R, n)
    return 6 * G * D * R / math.sqrt(n)


def constant_step(G: float, D: float, R: float, n: float) -> float:
    """2D/(GR√n): the step size that attains `excess_risk_bound` when n is known in advance."""
    _check(G, D, R, n)
    _checks.positive("G × R", G * R)
    return 2 * D / (G * R * math.sqrt(n))


def _check(G: float, D: float, R: float, n: float) -> None:
    for name, value in {"G": G, "D": D, "R": R}.items():
        _checks.at_least(name, value, 0)
    _checks.positive("n", n)
