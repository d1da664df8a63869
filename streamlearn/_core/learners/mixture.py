"""Any learners, learned side by side and weighted by their recent losses."""

import math
from collections.abc import Sequence

import numpy as np

from ..._jit.arrays import F64
from ..._jit.compiler import compiled, inlined
from ..._jit.struct import unrolled
from .. import defaults
from ..losses import Loss
from ..rows.example import Example
from ..serving import Prediction
from ..state import Merge, Sizes, require, saved, scratch
from .learner import Learner, Predictor, SgdLearner


class Mixture(Learner, saved_as="mixture"):
    """Serves Σ share_m · score_m over its members' predictors, with

        share_m ∝ exp(−regret_m / spread).

    With r_m a predictor's test-then-train loss on a row minus the mixture's, regret_m is the
    discounted sum of r_m, and spread² that of the mean of r_m². So the shares depend neither on the
    scale of the loss nor on how hard the stream is.
    """

    members: tuple[Learner, ...] = saved()
    regrets: F64 = saved(shape=("predictors",), merge=Merge.MEAN)
    spread2: float = saved(merge=Merge.MEAN)
    shares: F64 = saved(shape=("predictors",), merge=Merge.MEAN)

    loss: Loss = scratch()
    predictions: list[Prediction] = scratch()  # the predictors'
    prediction: Prediction = scratch()

    def __init__(self, *members: Learner) -> None:
        n = sum(len(member.predictors()) for member in members)
        super().__init__(members=members, regrets=np.zeros(n), shares=np.full(n, 1 / n))

    @compiled
    def evaluate(self, example: Example) -> None:
        for member in unrolled(self.members):
            member.evaluate(example)
        self.combine()

    @compiled
    def learn(self, example: Example) -> None:
        for member in unrolled(self.members):
            member.learn(example)
        self.reweigh(example)

    @compiled
    def combine(self) -> None:
        for k in range(len(self.prediction.scores)):
            total = 0.0
            for m in range(len(self.shares)):
                total += self.shares[m] * self.predictions[m].scores[k]
            self.prediction.scores[k] = total

    @compiled
    def reweigh(self, example: Example) -> None:
        regrets, shares = self.regrets, self.shares
        weight = example.weight * example.run_damping
        memory = 1 - example.pace * example.run_damping * defaults.MIXTURE_MEMORY_RATE
        self.prediction.judge(self.loss, example)
        self.spread2 = memory * self.spread2 + 1e-300
        least, n_serving = math.inf, 0
        for prediction in self.predictions:
            n_serving += not prediction.abstains
        for m in range(len(shares)):
            if not self.predictions[m].abstains:
                regret = weight * (self.predictions[m].loss - self.prediction.loss)
                self.spread2 += regret * regret / n_serving
                regrets[m] = memory * regrets[m] + regret
                least = min(least, regrets[m])
        total = 0.0
        for m in range(len(shares)):
            odds = math.exp((least - regrets[m]) / math.sqrt(self.spread2))
            shares[m] = 0.0 if self.predictions[m].abstains else odds
            total += shares[m]
        for m in range(len(shares)):
            shares[m] /= total

    @inlined
    def served(self) -> Prediction:
        return self.prediction

    @inlined
    def look_ahead(self, block: list[Example]) -> None:
        for member in unrolled(self.members):
            member.look_ahead(block)

    @inlined
    def has_room(self, width: int) -> bool:
        all_have = True
        for member in unrolled(self.members):
            all_have &= member.has_room(width)
        return all_have

    def make_room(self, width: int) -> None:
        for member in self.members:
            member.make_room(width)

    def resize(self, n_coordinates: int) -> None:
        for member in self.members:
            member.resize(n_coordinates)

    def add_score(self) -> None:
        for member in self.members:
            member.add_score()
        self.rebuild()

    def without(self, leaving: Sequence[Learner]) -> "Mixture":
        """A mixture of the other members, which keep their regrets."""
        stays = [member not in leaving for member in self.members for _ in member.predictors()]
        rest = Mixture(*(member for member in self.members if member not in leaving))
        rest.regrets, rest.spread2 = self.regrets[stays], self.spread2
        odds = np.exp((rest.regrets.min() - rest.regrets) / (math.sqrt(rest.spread2) or 1.0))
        rest.shares = odds / odds.sum()
        return rest

    def rebuild(self) -> None:
        learners = [predictor.learner for predictor in self.predictors()]
        self.loss = learners[0].sgd.loss
        self.predictions = [learner.prediction for learner in learners]
        self.prediction = Prediction(learners[0].space.n_scores)

    def check(self, sizes: Sizes) -> None:
        require(len(self.shares) == len(self.predictors()), "its shares do not fit its members")

    def predictors(self) -> list[Predictor]:
        return [predictor for member in self.members for predictor in member.predictors()]

    def leader(self) -> SgdLearner:
        return self.predictors()[int(np.argmax(self.shares))].learner
