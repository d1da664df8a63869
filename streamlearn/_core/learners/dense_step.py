"""The step of `sgd` for what most tables need: a linear model with one score, on a dense row.

Its parts are the general step's. Here they pass numbers to each other where that passes arrays,
and ask about no option, which takes half the instructions. Rare rows are left to the general step.
"""

import math

from ..._jit import simd
from ..._jit.compiler import apart, inlined
from ..._jit.simd import Pack
from .. import drift
from ..averaging import Weighting
from ..losses import TABLE, logistic, squared
from ..prediction import SERVED, STEP
from ..rows.example import Example
from ..spaces.weights import Weights
from ..steps import Rule
from .learner import SgdLearner

LOGISTIC, SQUARED = TABLE.index(logistic.LOSS), TABLE.index(squared.LOSS)


@inlined
def suits(learner: SgdLearner) -> bool:
    """Whether a linear learner has one score, and the default loss, step and average.

    Its tests for drift must also have begun.
    """
    sgd, mix = learner.sgd, learner.mix
    has_default_step = sgd.rule.kind == Rule.ADAPTIVE and sgd.rule.l2 == 0
    has_default_loss = sgd.loss.kind == (LOGISTIC if sgd.loss.classifies else SQUARED)
    has_default_average = sgd.average.weighting == Weighting.POLYNOMIAL
    has_defaults = has_default_step and has_default_loss and has_default_average
    has_defaults &= math.isinf(learner.space.radius) and len(sgd.scores) == 1
    if sgd.drift.is_on:
        return has_defaults and sgd.drift.has_unit() and second_test(learner).has_unit()
    return has_defaults and not mix.drift.is_on


@inlined
def second_test(learner: SgdLearner) -> drift.Cusum:
    """The one that goes beside θ's test for drift: θ̄'s if that is on, and otherwise θ's again."""
    return learner.mix.drift if learner.mix.drift.is_on else learner.sgd.drift


@inlined
def admits(learner: SgdLearner, example: Example, tests: drift.CusumPair) -> bool:
    """Whether the row is in packs and of weight 1, and can bring neither upkeep nor a drift."""
    theta: Weights = learner.space  # type: ignore[assignment]
    return (example.weight == 1) & theta.is_ready_for(example.x) & drift.are_calm(tests)


@inlined
def predict_and_learn(
    learner: SgdLearner, example: Example, tests: drift.CusumPair
) -> tuple[Pack, Pack, drift.CusumPair]:
    """Returns the scores that `Prediction` judges, their losses, and the tests for drift.

    The next row waits for θ, so what θ needs comes first. θ may be `deinterleaved`, so all but its
    products and its move must keep to its scalars.
    """
    theta: Weights = learner.space  # type: ignore[assignment]
    sgd, mix, x = learner.sgd, learner.mix, example.x
    target, prior, damping = sgd.loss.target_of(example), sgd.prior.offsets[0], example.step_damping
    factor = damping * sgd.prior.caution(example)
    plan = sgd.rule.plan_dog(theta.travel, damping * damping * x.norm2, factor)

    with_iterate, with_offset = theta.dot_packed(x)
    z, mean = theta.scale * with_iterate, theta.mean_of(with_iterate, with_offset)  # z_t
    scores = simd.of_four(z, mix.of(z, mean), z, mean) + prior
    if sgd.loss.classifies:
        odds = logistic.odds_against(scores)
        slopes = logistic.slopes_at(scores, target, odds)
    else:
        losses, slopes = squared.of_score(scores, target, 0.0)
    g = simd.lane(slopes, STEP)  # g_t
    gamma = sgd.rule.next_dog(theta.travel, plan, g)  # γ_t
    if not sgd.loss.classifies:
        gamma = min(gamma, apart(factor / (sgd.loss.exact_curvature * x.norm2 * damping)))
    theta.add_packed(x, gamma, g, z)  # θ − γ_t g_t x_t
    theta.project()

    if sgd.drift.watches(example):
        watched = simd.of_two(z, mean if mix.drift.is_on else z) + prior
        tests = drift.after_row(tests, target * watched, example)
    mix.learn_share(simd.lane(slopes, SERVED) * (z - mean), sgd.average, example)
    sgd.average.take_in(theta)  # θ̄_t

    if sgd.loss.classifies:
        losses = logistic.losses_at(scores, target, odds)
    loss = simd.lane(losses, STEP)
    sgd.ledger.record(example, loss, g * z, x.norm2)
    if sgd.loss.classifies:
        sgd.ledger.add_surplus(abs(g), logistic.quadratic_surplus(loss, abs(g), 1.0))
    else:
        sgd.ledger.add_surplus(0.0, loss)
    sgd.prior.observe(example, sgd.gradient)
    return scores, losses, tests
