"""(z − y)²."""

from typing import TypeVar

from ..._jit.arrays import F64
from ..._jit.compiler import compiled, inlined
from ..._jit.simd import Pack
from ..rows.example import Example
from .definition import Classification, Definition

LEAST_ESTIMATE = 1e-6

Number = TypeVar("Number", float, Pack)


@inlined
def of_score(score: Number, target: float, parameter: float) -> tuple[Number, Number]:
    residual = score - target
    return residual * residual, 2.0 * residual


@inlined
def _lipschitz(n_scores: int, score: float, target: float, parameter: float) -> float:
    return 2 * (score + target)


@inlined
def _surplus(loss: float, gradient: F64, example: Example) -> tuple[float, float]:
    """−ℓ*(g) = −g y − g²/4, and g²/4 is the loss."""
    return 0.0, loss


@compiled
def _probabilities(scores: F64, out: F64) -> None:
    """The estimates (1 + z)/2, made positive, in the scores' order, and made to sum to 1."""
    n = max(2, len(scores))
    top = total = 0.0
    for k in range(n):
        out[k] = scores[k] if n > 2 else (2 * k - 1) * scores[0]
        top = max(top, out[k]) if k else out[k]
    for k in range(n):
        out[k] = max(1 + out[k], LEAST_ESTIMATE if out[k] < top else 2 * LEAST_ESTIMATE)
        total += out[k]
    for k in range(n):
        out[k] = min(out[k] / total, 1.0)


LOSS = Definition(
    name="squared",
    regresses=True,
    classifies=Classification(of_classes=None, probabilities=_probabilities, split_share=1.0),
    of_score=of_score,
    of_pack=of_score,
    lipschitz=_lipschitz,
    surplus=_surplus,
    smoothness=(2.0, 2.0),
    is_quadratic=True,
)
