"""The pinball loss at level τ: (1 − τ)(z − y) above the target, and τ(y − z) below it."""

import math

from ..._jit.compiler import inlined
from .definition import Definition


@inlined
def _of_score(score: float, target: float, level: float) -> tuple[float, float]:
    residual = score - target
    slope = 1 - level if residual > 0 else -level if residual < 0 else 0.0
    return slope * residual, slope


@inlined
def _lipschitz(n_scores: int, score: float, target: float, level: float) -> float:
    return max(level, 1 - level) * math.sqrt(n_scores)


LOSS = Definition(
    name="quantile",
    regresses=True,
    classifies=None,
    of_score=_of_score,
    lipschitz=_lipschitz,
    smoothness=None,
    parameter="quantile",
    is_symmetric=False,
)
