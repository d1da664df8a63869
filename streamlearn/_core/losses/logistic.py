"""log(1 + exp(−margin)), and among several classes the cross-entropy of the softmax."""

import math

from ..._jit import elementary
from ..._jit.arrays import F64
from ..._jit.compiler import compiled, inlined
from ..rows.example import Example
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


@inlined
def _surplus(loss: float, gradient: F64, example: Example) -> tuple[float, float]:
    """With m the probability of the wrong classes and H the entropy of a coin, it is

        H(sm) − s H(m) = −m s log s + Σ_{k≥2} (s − sᵏ) mᵏ / (k(k − 1)).

    There s − sᵏ ≥ s(1 − s), and the rest of the series sums to m + (1 − m) log(1 − m).
    """
    missed = abs(gradient[example.label if len(gradient) > 1 else 0])
    return missed, missed - (1 - missed / example.weight) * loss


LOSS = Definition(
    name="logistic",
    regresses=False,
    classifies=Classification(of_classes=_cross_entropy, probabilities=softmax, split_share=0.5),
    of_score=_of_score,
    lipschitz=margin_lipschitz,
    surplus=_surplus,
    smoothness=(0.25, 0.5),
)
