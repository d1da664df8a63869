"""The scores that are served: those of the average, of the last iterate, or a mix of the two."""

import math

import numpy as np

from .._jit.arrays import F64
from .._jit.compiler import inlined
from .._jit.struct import Struct
from . import defaults
from .averaging import Average
from .drift import Cusum
from .losses import Loss
from .rows.example import Example
from .spaces.space import Space
from .state import Merge, State, saved, setting


class Prediction(Struct):
    """What a learner served for the current row, and after `judge` how good that was."""

    scores: F64
    loss: float  # without the sample weight
    gradient: F64

    def __init__(self, n_scores: int) -> None:
        self.scores, self.gradient = np.zeros((2, n_scores))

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
    def serve(self, theta: Space, prediction: Prediction) -> None:
        for k in range(len(prediction.scores)):
            prediction.scores[k] = theta.mean[k] + self.share * (theta.last[k] - theta.mean[k])

    @inlined
    def learn(
        self, theta: Space, average: Average, prediction: Prediction, loss: Loss, example: Example
    ) -> None:
        """From a prediction that has been judged."""
        slope = 0.0
        for k in range(len(prediction.scores)):
            slope += prediction.gradient[k] * (theta.last[k] - theta.mean[k])
        slope *= example.weight
        if self.is_learned and slope != 0:
            self.slopes2 = defaults.MIX_MEMORY * self.slopes2 + slope * slope + 1e-300
            share = self.share - defaults.MIX_RATE * slope / math.sqrt(self.slopes2)
            self.share = max(0.0, min(1.0, share))
            if self.share > defaults.STALE_MIX:
                average.count *= defaults.STALE_DECAY
        average.apply_drift(theta, self.drift.update(loss, example, theta.mean))
