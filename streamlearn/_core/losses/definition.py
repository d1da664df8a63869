"""What there is to know about a loss, and two ways to build one from a scalar formula."""

import dataclasses
import math
from collections.abc import Callable

from ..._jit import elementary
from ..._jit.arrays import F64
from ..._jit.compiler import compiled, inlined

# (label, targets, scores, gradient, parameter): returns the loss, and writes its gradient.
Evaluate = Callable[[int, F64, F64, F64, float], float]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Classification:
    """How a loss treats classes. Two classes share one score, which is positive for the second.

    Attributes:
        probabilities: compiled; writes each class's probability, given the scores.
        split_share: a third class turns the shared score z into the two scores ∓ this times z.
    """

    probabilities: Callable[[F64, F64], None]
    split_share: float


@dataclasses.dataclass(frozen=True, kw_only=True)
class Definition:
    """One row of the table of losses. A loss is convex in the scores, and never negative.

    Attributes:
        name: what users pass as `loss`, and what files hold.
        regresses: whether it takes quantities.
        classifies: how it takes classes, if it does.
        evaluate: compiled. At a kink, the subgradient is 0.
        lipschitz: compiled; G, the largest norm of the gradient, given the number of scores, the
            largest norms of scores and of targets, and the parameter.
        smoothness: the most that ℓ″ can be, with one score and with several. `None` with a kink.
        is_quadratic: whether ℓ″ is always that, so that a step can stop at a row's own minimum.
        parameter: the name of the regressors' option that it takes, if any.
        is_symmetric: whether good scores lean towards most outcomes, as the drift test assumes.
    """

    name: str
    regresses: bool
    classifies: Classification | None
    evaluate: Evaluate
    lipschitz: Callable[[int, float, float, float], float]
    smoothness: tuple[float, float] | None
    is_quadratic: bool = False
    parameter: str | None = None
    is_symmetric: bool = True


def summed(of_target: Callable[[float, float, float], tuple[float, float]]) -> Evaluate:
    """Add up a loss of (score, target, parameter), which returns its value and its slope.

    A target of NaN is missing. Without targets, each class is a target of 1 or −1.
    """

    def evaluate(label: int, targets: F64, scores: F64, gradient: F64, parameter: float) -> float:
        total, n = 0.0, len(scores)
        for k in range(n):
            is_own = label == (k if n > 1 else 1)
            target = targets[k] if len(targets) else 1.0 if is_own else -1.0
            gradient[k] = 0.0
            if not math.isnan(scores[k] - target):
                loss, gradient[k] = of_target(scores[k], target, parameter)
                total += loss
        return total

    evaluate.__qualname__ = f"{of_target.__module__}.evaluate"  # names its machine code
    return compiled(evaluate)


def by_margin(
    of_margin: Callable[[float], tuple[float, float]], of_classes: Callable[[int, F64, F64], float]
) -> Evaluate:
    """For two classes, a loss of the margin ±z, which returns its value and its slope.

    For more, a loss of (label, scores, gradient), which writes the gradient.
    """

    def evaluate(label: int, targets: F64, scores: F64, gradient: F64, parameter: float) -> float:
        if len(scores) > 1:
            return of_classes(label, scores, gradient)
        sign = 2.0 * label - 1.0
        loss, slope = of_margin(sign * scores[0])
        gradient[0] = sign * slope
        return loss

    evaluate.__qualname__ = f"{of_margin.__module__}.evaluate"
    return inlined(evaluate)


@inlined
def margin_lipschitz(n_scores: int, score: float, target: float, parameter: float) -> float:
    """G for a slope of at most 1, which among several classes moves from one to the others."""
    return 1.0 if n_scores == 1 else math.sqrt(2)


@inlined
def softmax(scores: F64, out: F64) -> None:
    if len(scores) == 1:
        odds = elementary.exp_of_negative(-abs(scores[0]))
        likelier, other = 1 / (1 + odds), odds / (1 + odds)
        out[0], out[1] = (other, likelier) if scores[0] > 0 else (likelier, other)
        return
    write_softmax(scores, out)


@inlined
def write_softmax(scores: F64, out: F64) -> tuple[float, float]:
    """Write the softmax of several scores. Returns the top one, and Σ exp(score − top)."""
    top, total = scores[0], 0.0
    for k in range(len(scores)):
        top = max(top, scores[k])
    for k in range(len(scores)):
        out[k] = elementary.exp_of_negative(scores[k] - top)
        total += out[k]
    for k in range(len(scores)):
        out[k] = min(out[k] / total, 1.0)
    return top, total


LOG_ODDS = Classification(probabilities=softmax, split_share=0.5)
