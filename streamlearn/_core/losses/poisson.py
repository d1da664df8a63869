"""Half the Poisson deviance, μ − y − y log(μ / y), of the mean μ = exp(z)."""

import math

from ..._jit.arrays import F64
from ..._jit.compiler import compiled
from ..rows.example import Example
from .definition import HIGHEST_SCORE, Definition

LARGEST_EXPONENT = 700.0
NEARLY_MINUS_ONE = math.nextafter(-1.0, 0.0)


@compiled
def _of_score(score: float, target: float, parameter: float) -> tuple[float, float]:
    """Past the highest score it goes on along its tangent, and so stays finite."""
    exponent = min(score, HIGHEST_SCORE)
    slope = math.exp(exponent) - target
    loss = slope - target * (exponent - math.log(target)) if target > 0 else slope
    return max(loss, 0.0) + slope * (score - exponent), slope


@compiled
def _lipschitz(n_scores: int, score: float, target: float, parameter: float) -> float:
    return math.sqrt(n_scores) * math.exp(min(score, LARGEST_EXPONENT)) + target


@compiled
def _surplus(loss: float, gradient: F64, example: Example) -> tuple[float, float]:
    """−ℓ*(s g) is s μ (1 − log(s μ)) if y = 0. Otherwise its curvature in s is −g² / (y + s g)."""
    entropic = quadratic = 0.0
    for k in range(len(gradient)):
        target, slope = example.target[k], gradient[k] / example.weight
        if target == 0:
            entropic += gradient[k]
        elif target > 0:
            quadratic += gradient[k] * slope / (2 * (target + max(slope, 0.0)))
    return entropic, quadratic


@compiled
def _curvature(gradient: F64, example: Example) -> float:
    """The most, over the scores, of (μ − y) / log(μ / y): the mean ℓ″ between μ and y."""
    most = 0.0
    for k in range(len(gradient)):
        target, slope = example.target[k], gradient[k] / example.weight
        if target > 0 and slope != 0:
            most = max(most, slope / math.log1p(max(slope / target, NEARLY_MINUS_ONE)))
    return most


LOSS = Definition(
    name="poisson",
    regresses=True,
    classifies=None,
    of_score=_of_score,
    lipschitz=_lipschitz,
    surplus=_surplus,
    smoothness=None,
    curvature=_curvature,
    is_symmetric=False,
    has_log_link=True,
)
