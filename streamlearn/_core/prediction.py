"""What a learner served for the current row, and how good that was."""

from .._jit import simd
from .._jit.arrays import F64, zero_vectors
from .._jit.compiler import inlined
from .._jit.struct import Struct
from .losses import Loss
from .rows.example import Example

STEP, SERVED, LAST, MEAN = range(4)  # the lanes of the scores that are judged together


class Prediction(Struct):
    """`judge` finds its losses and gradients, which are without the sample weight."""

    scores: F64
    last: F64  # the scores of θ alone
    mean: F64  # and of θ̄ alone
    loss: float
    gradient: F64
    abstains: bool  # if so the rest is 0, and a mixture gives it no share

    # With one score, one pack judges all that a row needs.
    last_loss: float
    mean_loss: float
    step_score: float  # z_t, which is `last` without what clipping took
    step_loss: float
    step_slope: float

    def __init__(self, n_scores: int) -> None:
        self.scores, self.last, self.mean, self.gradient = zero_vectors(4, n_scores)

    @inlined
    def judge(self, loss: Loss, example: Example) -> None:
        if len(self.scores) > 1:
            self.loss = loss.of_several(example.label, example.target, self.scores, self.gradient)
            return
        scores = simd.of_four(self.step_score, self.scores[0], self.last[0], self.mean[0])
        losses, slopes = loss.of_four(scores, loss.target_of(example))
        self.step_loss, self.step_slope = simd.lane(losses, STEP), simd.lane(slopes, STEP)
        self.loss, self.gradient[0] = simd.lane(losses, SERVED), simd.lane(slopes, SERVED)
        self.last_loss, self.mean_loss = simd.lane(losses, LAST), simd.lane(losses, MEAN)
