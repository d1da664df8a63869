"""What keeps probabilities right on average when some classes are rare."""

import math

import numpy as np

from .._jit.arrays import F64, resized
from .._jit.compiler import compiled, inlined
from . import defaults
from .defaults import RARE_SHARE
from .rows.example import LARGEST, Example
from .spaces.space import with_new_score
from .state import Merge, Sizes, State, require, saved


class Prior(State, saved_as="prior"):
    """If all classes but one have a share s < `RARE_SHARE`, that one leads by log(`RARE_SHARE`/s).

    Like the centring of a quantity, that spares θ a journey, here to the log-odds of a rare class.
    Its average would lag all the way, and steps grow with the distance travelled.

    Long steps bias small probabilities. Each rare row jolts θ, and as those probabilities are
    convex in the score, the intercept sinks until the jolted ones are right on average. The average
    of the iterates has that intercept without the jolts. So `caution` shortens the steps.

    Beside several common classes a rare one has the opposite trouble: see `step_rare_classes`.
    """

    is_on: bool = saved(merge=Merge.HEAVIEST)  # if not, the offsets stay as they are
    weights: F64 = saved(shape=("classes",), merge=Merge.CLASS_COUNTS)  # of each class's rows
    first_weight: float = saved(merge=Merge.MEAN)  # of the first row; added to s, which is never 0
    offsets: F64 = saved(shape=("scores",), merge=Merge.SCORES)

    def __init__(self, is_on: bool) -> None:
        super().__init__(is_on=is_on, weights=np.zeros(2), offsets=np.zeros(1))

    def check(self, sizes: Sizes) -> None:
        require(len(self.weights) == max(2, sizes["scores"]), "its weights do not fit the classes")

    @inlined
    def add_to(self, scores: F64, out: F64) -> None:
        for k in range(len(scores)):
            out[k] = scores[k] + self.offsets[k]

    @inlined
    def caution(self, example: Example) -> float:
        """What a step is multiplied by. It is at its least from a share of about 5% down."""
        return max(example.pace**2, defaults.RARE_STEP) if self.is_on else 1.0

    @inlined
    def observe(self, example: Example, gradient: F64) -> None:
        """Replace the old lead by the new. Whatever else is in the offsets stays."""
        if not self.is_on:
            return
        weights, weight = self.weights, example.weight * example.run_damping
        is_even = min(weights[0], weights[1]) > RARE_SHARE * (weights[0] + weights[1] + weight)
        if is_even and len(self.offsets) == 1:  # so there is no lead, before or after
            weights[np.uint32(example.label)] += weight
        else:
            self.observe_with_leads(example, gradient)

    @compiled
    def observe_with_leads(self, example: Example, gradient: F64) -> None:
        self.add_lead(-1.0)
        self.first_weight = self.first_weight or max(example.weight, 1 / LARGEST)
        self.weights[example.label] += example.weight * example.run_damping
        self.add_lead(1.0)
        if len(self.offsets) > 1:
            self.step_rare_classes(example, gradient)

    @inlined
    def step_rare_classes(self, example: Example, gradient: F64) -> None:
        """Give each rare class's offset a Newton step.

        The common classes set γ, which is far too short for the intercept of a rare one. The
        curvature along that, Σ p(1 − p), is about the weight of the class's rows.
        """
        largest = 0.0
        for weight in self.weights:
            largest = max(largest, weight)
        for k in range(len(self.offsets)):
            if self.weights[k] < defaults.SLOW_CLASS * largest:
                curvature = max(self.weights[k], example.weight)
                self.offsets[k] -= example.run_damping * gradient[k] / curvature

    @inlined
    def add_lead(self, factor: float) -> None:
        total = 0.0
        for weight in self.weights:
            total += weight
        for k in range(len(self.weights)):
            others = total - self.weights[k] + self.first_weight
            if others < RARE_SHARE * total:
                lead = factor * math.log(RARE_SHARE * total / others)
                if len(self.offsets) > 1:
                    self.offsets[k] += lead
                else:
                    self.offsets[0] += lead if k else -lead

    @inlined
    def reverse(self) -> None:
        """Swap two classes."""
        self.offsets[0] = -self.offsets[0]
        self.weights[0], self.weights[1] = self.weights[1], self.weights[0]

    def forget(self) -> None:
        self.weights, self.offsets = np.zeros_like(self.weights), np.zeros_like(self.offsets)
        self.first_weight = 0.0

    def add_score(self, split_share: float | None) -> None:
        self.offsets = with_new_score(self.offsets[:, None], split_share)[:, 0]
        self.weights = resized(self.weights, len(self.offsets))
