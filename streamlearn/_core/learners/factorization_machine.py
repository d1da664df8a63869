"""Low-rank interactions between categories, with both θ and the factors learned:

    f(x) = θ₀ + Σ_j x_j ⟨θ′, a_j⟩ + Σ_{i<j} ⟨θ″, v_i ⊙ v_j⟩

With several classes, each has its own θ, and all share the vectors.
"""

from typing import ClassVar

import numpy as np

from ..._jit.arrays import F64, F64x2
from ..._jit.compiler import compiled
from ..._jit.struct import interpretable
from ..maps.embedding import RANK
from ..maps.factors import SIZE, Factors
from ..maps.hashing import splitmix64
from ..rows.example import Example
from ..serving import Mix
from ..sgd import Sgd
from ..spaces.weights import Weights
from ..state import Merge, saved, scratch
from .backpropagation import backpropagate
from .learner import Predictor, SgdLearner


class FactorizationMachine(SgdLearner, saved_as="factorization_machine"):
    """θ steps and averages as a linear model's does, but from random signs: at 0, no vector moves.

    The vectors' step is cut to Polyak's, ℓ / ‖∇ℓ‖² in their own metric, so that a row's many
    categories do not overshoot together. It abstains until a row has two categories that recur.
    """

    has_certificate: ClassVar[bool] = False
    may_sleep: ClassVar[bool] = False  # it needs thousands of rows to leave the saddle at 0

    feature_map: Factors = saved()
    space: Weights = saved()
    has_pairs: bool = saved(merge=Merge.MAX)  # whether there has been such a row

    slopes: F64 = scratch()  # the loss's, in φ's two sums

    def __init__(self, factors: Factors, space: Weights, sgd: Sgd, mix: Mix) -> None:
        super().__init__(factors, space, sgd, mix)

    def rebuild(self) -> None:
        super().rebuild()
        self.slopes = np.zeros(2 * RANK)

    @compiled
    def evaluate(self, example: Example) -> None:
        self.prediction.abstains = not self.has_pairs
        if self.has_pairs:
            self.space.dot(self.feature_map.map(example))
            self.mix.serve(self.space, self.sgd.prior, self.prediction)

    @compiled
    def learn(self, example: Example) -> None:
        x, factors, sgd = example.x, self.feature_map, self.sgd
        n_categories = factors.admit(x)
        if not self.has_pairs:
            self.has_pairs = n_categories >= 2
            return
        loss = backpropagate(self.space, sgd, example, self.slopes)
        self.judge_and_step(example)
        factors.take_slopes(self.slopes, example.pace)
        fall = factors.accumulate(x, sgd.rule.forgetting)
        share = loss / fall if fall > loss else 1.0
        factors.descend(x, share * example.step_damping * sgd.prior.caution(example))

    @interpretable
    def has_room(self, width: int) -> bool:
        """θ is 0 at first, and once the test for drift has dropped it. It must then be drawn."""
        return not self.has_pairs or (self.space.norm2 != 0 and self.feature_map.has_room(width))

    def make_room(self, width: int) -> None:
        self.feature_map.make_room(width)
        if self.space.norm2 == 0:
            signs = random_signs(self.space.n_scores)
            self.set_theta(signs, signs)
            self.sgd.average.count = 0
            self.feature_map.restart_steps()

    def add_score(self) -> None:
        super().add_score()
        if self.has_pairs:
            last, mean = self.space.coefficients(slice(SIZE))
            last[-1] = mean[-1] = random_signs(len(last))[-1]
            self.set_theta(last, mean)

    def predictors(self) -> list[Predictor]:
        return [Predictor(self, is_asleep=not self.has_pairs, has_gaps=True)]

    def set_theta(self, last: F64x2, mean: F64x2) -> None:
        self.space.set_weights(last, mean, gradient_sum=np.zeros_like(last))


def random_signs(n_scores: int) -> F64x2:
    """A θ of ±1, with intercepts of 0. A score's row is the same however many there are."""
    bits = splitmix64(np.uint64(1), np.arange(n_scores * SIZE)).reshape(n_scores, SIZE)
    signs = np.where(bits & np.uint64(1), 1.0, -1.0)
    signs[:, 0] = 0.0
    return signs
