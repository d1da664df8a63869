"""The scores that are served: those of the average, of the last iterate, or a mix of the two."""

import math

import numpy as np

from .._jit.arrays import F64
from .._jit.compiler import inlined
from .._jit.struct import Struct
from . import defaults
from .drift import Cusum
from .losses import Loss
from .prior import Prior
from .rows.example import Example
from .sgd import Sgd
from .spaces.space import Space
from .state import Merge, State, saved, setting


class Prediction(Struct):
    """What a learner served for the current row, and after `judge` how good that was."""

    scores: F64
    last: F64  # the scores of θ alone
    mean: F64  # and of θ̄ alone
    loss: float  # without the sample weight
    gradient: F64
    abstains: bool  # if so the rest is 0, and a mixture gives it no share

    def __init__(self, n_scores: int) -> None:
        self.scores, self.last, self.mean, self.gradient = np.zeros((4, n_scores))

    @inlined
    def judge(self, loss: Loss, example: Example) -> None:
        self.loss = loss.evaluate(example.label, example.target, self.scores, self.gradient)


class Mix(State, saved_as="mix"):
    """Serves θ̄ + `share` · (θ − θ̄).

    The last iterate wins under drift and the average on a steady stream, so the share can be
    learned, by normalised gradient steps on the served loss.
    """

    is_learned: bool = setting()
    share: float = saved(merge=Merge.MEAN)
    slopes2: float = saved(merge=Merge.MEAN)
    drift: Cusum = saved(merge=Merge.HEAVIEST)  # watches the average

    @inlined
    def serve(self, theta: Space, prior: Prior, prediction: Prediction) -> None:
        for k in range(len(prediction.scores)):
            last, mean, offset = theta.last[k], theta.mean[k], prior.offsets[k]
            prediction.scores[k] = mean + self.share * (last - mean) + offset
            prediction.last[k], prediction.mean[k] = last + offset, mean + offset

    @inlined
    def learn(self, theta: Space, sgd: Sgd, prediction: Prediction, example: Example) -> None:
        """From a prediction that has been judged."""
        slope = 0.0
        for k in range(len(prediction.scores)):
            slope += prediction.gradient[k] * (theta.last[k] - theta.mean[k])
        slope *= example.weight
        if self.is_learned and slope != 0:
            memory = 1 - example.pace * defaults.MIX_MEMORY_RATE
            self.slopes2 = memory * self.slopes2 + slope * slope + 1e-300
            share = self.share - defaults.MIX_RATE * slope / math.sqrt(self.slopes2)
            self.share = max(0.0, min(1.0, share))
            if self.share > defaults.STALE_MIX:
                sgd.average.count *= 1 - example.pace * defaults.STALE_RATE
        sgd.average.apply_drift(theta, self.drift.update(sgd.loss, example, prediction.mean))
