"""What there is to know about a loss, and the pieces that losses of a margin share."""

import dataclasses
import math
from collections.abc import Callable

from ..._jit import elementary, simd
from ..._jit.arrays import F64
from ..._jit.compiler import inlined
from ..._jit.simd import Pack
from ..rows.example import LARGEST, Example

HIGHEST_SCORE = math.log(LARGEST)  # that the log link turns into a prediction


@inlined
def no_surplus(loss: float, gradient: F64, example: Example) -> tuple[float, float]:
    """True of every loss, and all that can be said of one that is linear between its kinks."""
    return 0.0, 0.0


@inlined
def no_curvature(gradient: F64, example: Example) -> float:
    return 0.0


@dataclasses.dataclass(frozen=True, kw_only=True)
class Classification:
    """How a loss treats classes. Two classes share one score, which is positive for the second.

    Attributes:
        of_classes: compiled; given the label and a score for each class, returns the loss and
            writes its gradient. If `None`, the loss is `of_score` summed over the classes.
        probabilities: compiled; writes each class's probability, given the scores.
        split_share: a third class turns the shared score z into the two scores ∓ this times z.
    """

    of_classes: Callable[[int, F64, F64], float] | None
    probabilities: Callable[[F64, F64], None]
    split_share: float


@dataclasses.dataclass(frozen=True, kw_only=True)
class Definition:
    """One row of the table of losses. A loss is convex in the scores, and never negative.

    Attributes:
        name: what users pass as `loss`, and what files hold.
        regresses: whether it takes quantities.
        classifies: how it takes classes, if it does.
        of_score: compiled; the loss and its slope, given a score, its target and the parameter. A
            class is a target of 1 or −1. At a kink the slope is 0.
        of_pack: compiled; `of_score` for each lane of a pack of scores, if that is quicker.
        lipschitz: compiled; G, the largest norm of the gradient, given the number of scores, the
            largest norms of scores and of targets, and the parameter.
        surplus: compiled; given a row's loss and gradient g, both with its sample weight, an a and
            a c for which −ℓ*(s g) ≥ −s ℓ*(g) − a s log s + c s(1 − s) on [0, 1]. See `Ledger`.
        smoothness: the most that ℓ″ can be, with one score and with several. `None` with a kink,
            or without a limit.
        is_quadratic: whether ℓ″ is always that, so that a step can stop at a row's own minimum.
        curvature: compiled; for a loss that is too steep to overshoot, and not quadratic, the mean
            ℓ″ from a row's score to its own minimum, given its gradient with the sample weight.
        parameter: the name of the regressors' option that it takes, if any.
        is_symmetric: whether good scores lean towards most outcomes, as the drift test assumes.
        has_log_link: whether a score is the logarithm of a prediction, so no target is negative.
    """

    name: str
    regresses: bool
    classifies: Classification | None
    of_score: Callable[[float, float, float], tuple[float, float]]
    of_pack: Callable[[Pack, float, float], tuple[Pack, Pack]] | None = None
    lipschitz: Callable[[int, float, float, float], float]
    surplus: Callable[[float, F64, Example], tuple[float, float]] = no_surplus
    smoothness: tuple[float, float] | None
    is_quadratic: bool = False
    curvature: Callable[[F64, Example], float] = no_curvature
    parameter: str | None = None
    is_symmetric: bool = True
    has_log_link: bool = False


@inlined
def margin_lipschitz(n_scores: int, score: float, target: float, parameter: float) -> float:
    """G for a slope of at most 1, which among several classes moves from one to the others."""
    return 1.0 if n_scores == 1 else math.sqrt(2)


@inlined
def softmax(scores: F64, out: F64) -> None:
    if len(scores) == 1:
        odds = _decay(abs(scores[0]))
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
        out[k] = _decay(top - scores[k])
        total += out[k]
    for k in range(len(scores)):
        out[k] = min(out[k] / total, 1.0)
    return top, total


@inlined
def _decay(x: float) -> float:
    return simd.lane(elementary.wide_decay(simd.of_four(x, x, x, x)), 0)
