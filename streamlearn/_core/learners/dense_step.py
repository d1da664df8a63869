"""The step of `sgd` for what most tables need: a linear model with one score, on a dense row.

Its parts are the general step's. Here they pass numbers to each other where that passes arrays,
and ask about no option, which takes half the instructions.
"""

import math

from ..._jit import simd
from ..._jit.compiler import apart, inlined
from ..._jit.simd import Pack
from ..averaging import Weighting
from ..losses import TABLE, logistic, squared
from ..prediction import SERVED, STEP
from ..rows.example import Example
from ..spaces.weights import Weights, packed_products
from ..steps import Rule
from .learner import SgdLearner

LOGISTIC, SQUARED = TABLE.index(logistic.LOSS), TABLE.index(squared.LOSS)


@inlined
def suits(learner: SgdLearner) -> bool:
    """Whether a linear learner has one score, and the default loss, step and average."""
    sgd = learner.sgd
    has_default_step = sgd.rule.kind == Rule.ADAPTIVE and sgd.rule.l2 == 0
    has_default_loss = sgd.loss.kind == (LOGISTIC if sgd.loss.classifies else SQUARED)
    has_defaults = has_default_step and has_default_loss and math.isinf(learner.space.radius)
    return has_defaults and sgd.average.weighting == Weighting.POLYNOMIAL and len(sgd.scores) == 1


@inlined
def predict_and_learn(learner: SgdLearner, example: Example) -> tuple[Pack, Pack]:
    """For a row in packs, of weight 1. Returns the scores that `Prediction` judges, and losses."""
    theta: Weights = learner.space  # type: ignore[assignment]
    sgd, mix, x = learner.sgd, learner.mix, example.x
    target, prior, damping = sgd.loss.target_of(example), sgd.prior.offsets[0], example.step_damping

    with_iterate, with_offset = packed_products(theta.iterate[0], theta.mean_offset[0], x)
    z, mean = theta.scale * with_iterate, theta.mean_of(with_iterate, with_offset)
    sgd_factor = sgd.drift.observe(target * (z + prior), example, True)
    scores = simd.of_four(z, mix.of(z, mean), z, mean) + prior
    if sgd.loss.classifies:
        losses, slopes = logistic.of_pack(scores, target, 0.0)
    else:
        losses, slopes = squared.of_score(scores, target, 0.0)
    mean_factor = mix.drift.observe(target * (mean + prior), example, True)
    loss, g = simd.lane(losses, STEP), simd.lane(slopes, STEP)

    factor = damping * sgd.prior.caution(example)
    gamma = sgd.rule.next_dog(theta.travel, damping * damping * x.norm2, g, factor)
    if not sgd.loss.classifies:
        gamma = min(gamma, apart(factor / (sgd.loss.exact_curvature * x.norm2 * damping)))
    mix.learn_share(simd.lane(slopes, SERVED) * (z - mean), sgd.average, example)
    sgd.average.apply_drift(theta, mean_factor)
    if sgd.apply_drift(theta, sgd_factor):
        gamma = 0.0
    theta.add_dense(x, gamma, g, z)
    theta.project()
    sgd.average.take_in(theta)

    sgd.ledger.record(example, loss, g * z, x.norm2)
    if sgd.loss.classifies:
        sgd.ledger.add_surplus(abs(g), logistic.quadratic_surplus(loss, abs(g), 1.0))
    else:
        sgd.ledger.add_surplus(0.0, loss)
    sgd.prior.observe(example, sgd.gradient)
    return scores, losses
