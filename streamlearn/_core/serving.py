"""The scores that are served: those of the average, of the last iterate, or a mix of the two."""

import math

from .._jit.compiler import inlined
from . import defaults
from .averaging import Average
from .drift import Cusum
from .prediction import Prediction
from .prior import Prior
from .rows.example import Example
from .sgd import Sgd
from .spaces.space import Space
from .state import Merge, State, saved, setting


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
    def of(self, last: float, mean: float) -> float:
        return mean + self.share * (last - mean)

    @inlined
    def serve(self, theta: Space, prior: Prior, prediction: Prediction) -> None:
        prediction.step_score = theta.scores[0] + prior.offsets[0]
        for k in range(len(prediction.scores)):
            last, mean, offset = theta.last[k], theta.mean[k], prior.offsets[k]
            prediction.scores[k] = self.of(last, mean) + offset
            prediction.last[k], prediction.mean[k] = last + offset, mean + offset

    @inlined
    def learn(self, theta: Space, sgd: Sgd, prediction: Prediction, example: Example) -> None:
        """From a prediction that has been judged."""
        slope = 0.0
        for k in range(len(prediction.scores)):
            slope += prediction.gradient[k] * (theta.last[k] - theta.mean[k])
        self.learn_share(example.weight * slope, sgd.average, example)
        sgd.average.apply_drift(theta, self.drift.update(sgd.loss, example, prediction.mean))

    @inlined
    def learn_share(self, slope: float, average: Average, example: Example) -> None:
        """`slope` is that of the served loss in the share."""
        if self.is_learned and slope != 0:
            memory = 1 - example.pace * defaults.MIX_MEMORY_RATE
            self.slopes2 = memory * self.slopes2 + slope * slope + 1e-300
            share = self.share - defaults.MIX_RATE * slope / math.sqrt(self.slopes2)
            self.share = max(0.0, min(1.0, share))
            if self.share > defaults.STALE_MIX:
                average.count *= 1 - example.pace * defaults.STALE_RATE
