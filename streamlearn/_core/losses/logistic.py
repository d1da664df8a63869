"""log(1 + exp(−margin)), and among several classes the cross-entropy of the softmax."""

import math

from ..._jit import elementary, simd
from ..._jit.arrays import F64
from ..._jit.compiler import compiled, inlined
from ..._jit.simd import Pack
from ..rows.example import Example
from .definition import Classification, Definition, margin_lipschitz, softmax, write_softmax


@inlined
def of_pack(scores: Pack, target: float, parameter: float) -> tuple[Pack, Pack]:
    odds = odds_against(scores)
    return losses_at(scores, target, odds), slopes_at(scores, target, odds)


@inlined
def odds_against(scores: Pack) -> Pack:
    """Against the class that each score predicts."""
    return elementary.wide_decay(abs(scores))


@inlined
def slopes_at(scores: Pack, target: float, odds: Pack) -> Pack:
    return simd.if_positive(-target * scores, -target, -target * odds) / (1.0 + odds)


@inlined
def losses_at(scores: Pack, target: float, odds: Pack) -> Pack:
    return elementary.log1p_of_fraction(odds) + simd.maximum(-target * scores, 0.0)


@inlined
def _of_score(score: float, target: float, parameter: float) -> tuple[float, float]:
    losses, slopes = of_pack(simd.of_four(score, score, score, score), target, parameter)
    return simd.lane(losses, 0), simd.lane(slopes, 0)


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
    return missed, quadratic_surplus(loss, missed, example.weight)


@inlined
def quadratic_surplus(loss: float, missed: float, weight: float) -> float:
    return missed - (1 - missed / weight) * loss


LOSS = Definition(
    name="logistic",
    regresses=False,
    classifies=Classification(of_classes=_cross_entropy, probabilities=softmax, split_share=0.5),
    of_score=_of_score,
    of_pack=of_pack,
    lipschitz=margin_lipschitz,
    surplus=_surplus,
    smoothness=(0.25, 0.5),
)
