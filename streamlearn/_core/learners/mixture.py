"""Any learners, learned side by side and weighted by their recent losses."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from ..._jit.arrays import F64, I64, F64x2
from ..._jit.compiler import compiled, inlined
from ..._jit.struct import unrolled
from .. import defaults
from ..drift import Alarm
from ..losses import Loss
from ..maps.feature_map import FeatureMap
from ..prediction import Prediction
from ..rows.example import Example
from ..state import Merge, Sizes, require, saved, scratch, setting
from .jobs import Jobs
from .learner import Learner, Predictor, SgdLearner
from .nap import Nap


class Mixture(Learner, saved_as="mixture"):
    """Serves z = Σ share_m · z_m over its members' predictors, with

        share_m ∝ exp(−regret_m / spread)
        r_m = λ ℓ′(z)·(z_m − z) + (1 − λ) (ℓ(z_m) − ℓ(z)).

    regret_m is the discounted sum of r_m over the rows, and spread² that of a mean of the r_m². So
    the shares depend neither on the scale of the loss nor on how hard the stream is. The losses
    alone would find the best predictor. The tangent finds the best blend, in which errors cancel.

    The spread is at most `widest_spread` of the blend's own discounted loss. Otherwise a poor
    predictor with a few huge errors could keep a share that spoils a nearly exact one.

    The first member is always awake, and always has a certificate.
    """

    members: tuple[Learner, ...] = saved()
    naps: list[Nap] = saved()
    alarm: Alarm = saved()
    tangent_share: float = setting(defaults.TANGENT_SHARE)  # λ
    widest_spread: float = setting(defaults.WIDEST_SPREAD)
    total_loss: float = saved(merge=Merge.MEAN)
    regrets: F64 = saved(shape=("predictors",), merge=Merge.MEAN)
    spread2: float = saved(merge=Merge.MEAN)
    shares: F64 = saved(shape=("predictors",), merge=Merge.MEAN)

    loss: Loss = scratch()
    predictions: list[Prediction] = scratch()  # the predictors'
    owners: I64 = scratch()  # each predictor's member
    prediction: Prediction = scratch()

    def __init__(self, *members: Learner) -> None:
        n = sum(len(member.predictors()) for member in members)
        super().__init__(
            members=members,
            naps=[Nap(is_allowed=i > 0 and own.may_sleep) for i, own in enumerate(members)],
            alarm=Alarm(),
            regrets=np.zeros(n),
            shares=np.full(n, 1 / n),
        )

    @compiled
    def evaluate(self, example: Example) -> None:
        i = 0
        for member in unrolled(self.members):
            if self.naps[i].n_to_sleep == 0:
                member.evaluate(example)
            i += 1  # noqa: SIM113 (Numba cannot unroll `enumerate`)
        self.combine()

    @compiled
    def learn(self, example: Example) -> None:
        i = 0
        for member in unrolled(self.members):
            if self.naps[i].n_to_sleep == 0:
                member.learn(example)
            i += 1  # noqa: SIM113
        self.prediction.judge(self.loss, example)
        self.add_regrets(example)
        self.review_naps()
        self.reweigh()

    @inlined
    def look_ahead(self, block: list[Example]) -> None:
        i = 0
        for member in unrolled(self.members):
            member.look_ahead(block[: len(block) * (self.naps[i].n_to_sleep == 0)])
            i += 1  # noqa: SIM113

    @inlined
    def is_serving(self, m: int) -> bool:
        return self.naps[self.owners[m]].n_to_sleep == 0 and not self.predictions[m].abstains

    @compiled
    def combine(self) -> None:
        blend = self.prediction
        for k in range(len(blend.scores)):
            blend.scores[k] = blend.last[k] = blend.mean[k] = 0.0
        for m in range(len(self.shares)):
            own, share = self.predictions[m], self.shares[m]
            for k in range(len(blend.scores) * self.is_serving(m)):
                blend.scores[k] += share * own.scores[k]
                blend.last[k] += share * own.last[k]
                blend.mean[k] += share * own.mean[k]

    @compiled
    def add_regrets(self, example: Example) -> None:
        blend, tangent_share, n_serving = self.prediction, self.tangent_share, 0
        weight = example.weight * example.run_damping
        memory = 1 - example.pace * example.run_damping * defaults.MIXTURE_MEMORY_RATE
        self.spread2 = memory * self.spread2
        self.total_loss = memory * self.total_loss + weight * blend.loss
        for m in range(len(self.shares)):
            n_serving += self.is_serving(m)
        for m in range(len(self.shares)):
            if self.is_serving(m):
                own, tangent = self.predictions[m], 0.0
                for k in range(len(own.scores)):
                    tangent += blend.gradient[k] * (own.scores[k] - blend.scores[k])
                regret = tangent_share * tangent + (1 - tangent_share) * (own.loss - blend.loss)
                regret *= weight
                self.regrets[m] = memory * self.regrets[m] + regret
                # A poor predictor that counted in full would blur the differences of the good.
                part = tangent_share * self.shares[m] + (1 - tangent_share) / n_serving
                self.spread2 += part * regret * regret

    @compiled
    def review_naps(self) -> None:
        """A sleeper's regret follows the least one, so that it wakes with a small share."""
        is_alarmed = self.alarm.rings(self.prediction.loss)
        on_waking = self.least_regret() + defaults.WAKING_HANDICAP * self.spread()
        for i in range(len(self.naps)):
            nap, share = self.naps[i], 0.0
            for m in range(len(self.shares)):
                if self.owners[m] == i:
                    share += self.shares[m]
                    self.regrets[m] = on_waking if nap.n_to_sleep else self.regrets[m]
            if nap.n_to_sleep:
                nap.sleep(is_alarmed)
            else:
                nap.judge(share)

    @inlined
    def spread(self) -> float:
        return (
            min(math.sqrt(self.spread2), self.widest_spread * (self.total_loss + 1e-300)) + 1e-150
        )

    @inlined
    def least_regret(self) -> float:
        least = math.inf
        for m in range(len(self.shares)):
            least = min(least, self.regrets[m]) if self.is_serving(m) else least
        return least

    @compiled
    def reweigh(self) -> None:
        shares, least, total = self.shares, self.least_regret(), 0.0
        for m in range(len(shares)):
            odds = math.exp((least - self.regrets[m]) / self.spread())
            shares[m] = odds if self.is_serving(m) else 0.0
            total += shares[m]
        for m in range(len(shares)):
            shares[m] /= total

    @inlined
    def served(self) -> Prediction:
        return self.prediction

    @inlined
    def first(self) -> SgdLearner:
        return self.members[0].first()

    @inlined
    def has_room(self, width: int) -> bool:
        all_have = True
        for member in unrolled(self.members):
            all_have &= member.has_room(width)
        return all_have

    def with_room(self, width: int, jobs: Jobs) -> Self:
        """A member's successor has its `prediction`, so the scratch fields stay right."""
        return self.replaced(members=tuple(own.with_room(width, jobs) for own in self.members))

    @inlined
    def has_work_ahead(self) -> bool:
        any_has, i = False, 0
        for member in unrolled(self.members):
            any_has |= member.has_work_ahead() and self.naps[i].n_to_sleep == 0
            i += 1  # noqa: SIM113
        return any_has

    def work_ahead(self, jobs: Jobs) -> None:
        for member in self.members:
            member.work_ahead(jobs)

    def compile_upkeep(self) -> None:
        for member in self.members:
            member.compile_upkeep()

    def resize(self, n_coordinates: int) -> None:
        for member in self.members:
            member.resize(n_coordinates)

    def add_score(self) -> None:
        for member in self.members:
            member.add_score()
        self.rebuild()

    def with_members(self, members: Sequence[Learner]) -> "Mixture":
        """A mixture of these members. Its own keep their standing, and new ones start asleep."""
        new = Mixture(*members)
        for name in "alarm", "tangent_share", "widest_spread", "total_loss", "spread2":
            setattr(new, name, getattr(self, name))
        new.shares[:] = 0.0
        new.regrets[:] = self.regrets.min() + defaults.WAKING_HANDICAP * math.sqrt(self.spread2)
        naps = list(new.naps)
        for i, member in enumerate(members):
            naps[i].n_to_sleep, naps[i].has_slept = defaults.TRIAL_ROWS, True
            if member in self.members:
                old = self.members.index(member)
                naps[i] = self.naps[old]
                new.regrets[new.owners == i] = self.regrets[self.owners == old]
                new.shares[new.owners == i] = self.shares[self.owners == old]
        if len(members) < len(self.members):
            new.shares[0] += 1 - new.shares.sum()
        new.naps = naps
        return new

    def finish_merge(self) -> None:
        """Shares follow the mean regrets, so a predictor must have done well in all the parts."""
        regrets = np.where(self.shares > 0, self.regrets, np.inf)
        odds = np.exp((regrets.min() - regrets) / self.spread())
        self.shares = odds / odds.sum()

    def rebuild(self) -> None:
        by_member = [member.predictors() for member in self.members]
        learners = [predictor.learner for own in by_member for predictor in own]
        self.loss = learners[0].sgd.loss
        self.predictions = [learner.prediction for learner in learners]
        self.owners = np.repeat(np.arange(len(by_member)), [len(own) for own in by_member])
        self.prediction = Prediction(learners[0].space.n_scores)

    def check(self, sizes: Sizes) -> None:
        require(len(self.naps) == len(self.members), "its naps do not fit its members")
        require(len(self.shares) == len(self.predictors()), "its shares do not fit its members")
        require(not (self.naps[0].is_allowed or self.naps[0].n_to_sleep), "its first member sleeps")

    def predictors(self) -> list[Predictor]:
        return [
            predictor._replace(
                is_asleep=predictor.is_asleep or nap.n_to_sleep > 0,
                has_gaps=predictor.has_gaps or nap.has_slept,
            )
            for member, nap in zip(self.members, self.naps, strict=True)
            for predictor in member.predictors()
        ]

    def leader(self) -> SgdLearner:
        return self.members[0].leader()

    def feature_maps(self) -> list[FeatureMap]:
        return [own for member in self.members for own in member.feature_maps()]

    def gradient_factor(self) -> F64x2 | None:
        factors = (member.gradient_factor() for member in self.members)
        return next((factor for factor in factors if factor is not None), None)
