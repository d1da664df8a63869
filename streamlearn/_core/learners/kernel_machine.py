"""Exact kernel SGD with its upkeep: growing, thinning, and learning a distance."""

import math
from typing import Self

import numpy as np

from ..._jit.arrays import F64x2
from ..._jit.compiler import compiled, inlined
from .. import defaults
from ..maps.points import Points
from ..rows.example import Example
from ..spaces.space import inner
from ..state import Sizes, require, saved, setting
from .expansions import Expansions
from .learner import Predictor
from .lessons import Lessons
from .thinning import thin

GROWTH = 1.5


class KernelMachine(Expansions, saved_as="kernel_machine"):
    """At each of its `lessons` it learns a distance, and then learns the lesson's points again."""

    max_points: int = setting()  # at which it is thinned; 0 for never
    lessons: Lessons = saved()

    @compiled
    def learn(self, example: Example) -> None:
        has_moved = False
        for learner in self.learners:
            learner.learn(example)
            has_moved |= inner(learner.sgd.gradient, learner.sgd.gradient) > 0
        if len(self.lessons.outcomes):
            middle = self.learners[len(self.learners) // 2]  # its loss stands for them all
            self.lessons.take_in(example, middle.prediction.loss, self.points.size)
        if has_moved or self.lessons.is_open:
            self.points.append(example.x)

    @inlined
    def has_room(self, width: int) -> bool:
        return self.points.has_room(width) and not self.lessons.is_due(self.points.size)

    def make_room(self, width: int) -> None:
        if self.lessons.is_due(self.points.size):
            self.take_lesson()
        points, lessons = self.points, self.lessons
        if points.has_room(width):
            return
        if points.size == self.max_points > 0:
            spaces = [learner.space for learner in self.learners]
            kernels = [learner.feature_map.kernel for learner in self.learners]
            n_protected = (points.size - lessons.first) * lessons.is_open
            points = thin(points, spaces, kernels, width, n_protected)
            lessons.first = (points.size - n_protected) * lessons.is_open
        else:
            capacity = max(points.capacity, int(GROWTH * points.size))
            points.reserve(min(capacity, self.max_points or capacity), width)
        self.take_points(points)

    def take_lesson(self) -> None:
        is_challenge = self.lessons.first > 0
        if not is_challenge or self.may_be_beaten():
            fresh = self.relearned()
            if not is_challenge or self.lessons.is_beaten_by(fresh.lessons):
                self.points, self.learners = fresh.points, fresh.learners
                self.lessons = fresh.lessons
                return
        self.lessons.close()

    def may_be_beaten(self) -> bool:
        """Not on rows that were easier than usual, unless it has little to lose.

        A stretch that lacks the rare class, for one, favours a model that has never seen it.
        """
        lessons, ledger = self.lessons, self.learners[len(self.learners) // 2].sgd.ledger
        losses, weights = lessons.judged_losses(len(lessons.outcomes))
        is_young = not self.points.metric.is_learned and lessons.first <= 2 * len(lessons.outcomes)
        return is_young or losses.sum() * ledger.weight > ledger.loss * weights.sum()

    def relearned(self) -> Self:
        """A machine that has learned only the lesson's points, under the distance that it gives."""
        lessons, fresh = self.lessons, self.draft()
        own = self.points.subset(np.arange(lessons.first, self.points.size))
        later = [size for size in defaults.LESSONS if own.size < size]
        points = lessons.with_new_distance(own)
        points.reserve_as_empty(min(later, default=own.size))
        fresh.lessons.open_for(points.capacity)
        for learner in fresh.learners:
            learner.forget()
        fresh.take_points(points)

        example = Example(own.widest, lessons.targets.shape[1])
        fresh.replay(own, lessons, example, 0, own.size - 1)
        if points.metric.is_learned:  # from those rows' outcomes, so their losses would flatter it
            for learner in fresh.learners:
                learner.space.clear_gradient_sum()
                learner.sgd.restart_ledger(learner.space)
        fresh.replay(own, lessons, example, own.size - 1, own.size)
        ledger, latest = fresh.leader().sgd.ledger, lessons.outcomes[own.size - 1]
        ledger.served = latest["weight"] * latest["loss"] if ledger.n == 1 else math.inf

        fresh.lessons.alarm, fresh.lessons.patience = lessons.alarm, lessons.patience
        if not later:
            fresh.lessons.close()
        return fresh

    @compiled
    def replay(
        self, points: Points, lessons: Lessons, example: Example, first: int, end: int
    ) -> None:
        for point in range(first, end):
            points.copy_point(point, example.x)
            lessons.recall(point, example)
            self.evaluate(example)
            self.learn(example)

    def add_score(self) -> None:
        for learner in self.learners:
            learner.add_score()
        self.lessons.add_target()

    def gradient_factor(self) -> F64x2 | None:
        metric = self.points.metric
        if not metric.is_learned:
            return None
        factor = np.zeros((self.points.n_coordinates, metric.n_axes))
        factor[metric.coordinates] = metric.axes[:, : metric.n_axes]
        return factor

    def predictors(self) -> list[Predictor]:
        unit, is_learned = self.points.unit, self.points.metric.is_learned
        return [
            Predictor(own, unit / own.feature_map.kernel.sharpness, is_learned)
            for own in self.learners
        ]

    def check(self, sizes: Sizes) -> None:
        points, lessons = self.points, self.lessons
        if lessons.is_open:
            require(0 <= points.size - lessons.first < len(lessons.outcomes), "it missed a lesson")
        if self.max_points:
            is_challenge = lessons.first or not lessons.is_open
            fits = len(lessons.outcomes) <= self.max_points * (3 / 8 if is_challenge else 1)
            require(fits, "its lesson would not outlast thinning")
            least = max(points.capacity, 2 * defaults.N_NEIGHBOURS)
            require(least <= self.max_points, "it has too many points")
        for learner in self.learners:
            require(learner.feature_map.capacity == points.capacity, "α does not fit its points")
            require(not learner.space.iterate[:, points.size + 1 :].any(), "an α has no point")
