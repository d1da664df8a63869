"""log(1 + exp(−margin)), and among several classes the cross-entropy of the softmax."""

import math

from ..._jit import elementary
from ..._jit.arrays import F64
from ..._jit.compiler import compiled, inlined
from .definition import Classification, Definition, margin_lipschitz, softmax, write_softmax


@inlined
def _of_score(score: float, target: float, parameter: float) -> tuple[float, float]:
    margin = target * score
    odds = elementary.exp_of_negative(-abs(margin))
    loss = elementary.log1p_of_fraction(odds) + max(-margin, 0.0)
    return loss, -target * (odds if margin > 0 else 1.0) / (1 + odds)


@compiled
def _cross_entropy(label: int, scores: F64, gradient: F64) -> float:
    top, total = write_softmax(scores, gradient)
    gradient[label] -= 1
    return math.log(total) + (top - scores[label])


LOSS = Definition(
    name="logistic",
    regresses=False,
    classifies=Classification(of_classes=_cross_entropy, probabilities=softmax, split_share=0.5),
    of_score=_of_score,
    lipschitz=margin_lipschitz,
    smoothness=(0.25, 0.5),
)
