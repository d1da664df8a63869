"""|z − y|."""

import math

from ..._jit.compiler import inlined
from .definition import Definition


@inlined
def _of_score(score: float, target: float, parameter: float) -> tuple[float, float]:
    residual = score - target
    return abs(residual), math.copysign(1.0, residual) if residual else 0.0


@inlined
def _lipschitz(n_scores: int, score: float, target: float, parameter: float) -> float:
    return math.sqrt(n_scores)


LOSS = Definition(
    name="absolute",
    regresses=True,
    classifies=None,
    of_score=_of_score,
    lipschitz=_lipschitz,
    smoothness=None,
)
