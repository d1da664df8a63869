"""Exact kernel SGD with its upkeep: growing, thinning, and learning a distance."""

import math
from typing import Self

import numpy as np

from ... import _blas
from ..._jit.arrays import F64x2
from ..._jit.compiler import compiled
from ..._jit.struct import interpretable
from .. import defaults
from ..maps.feature_map import FeatureMap
from ..maps.points import Points
from ..rows.example import Example
from ..spaces.space import inner
from ..state import Sizes, require, saved, setting
from .expansions import Expansions
from .jobs import Job, Jobs, catching_up, on_one_thread
from .learner import Predictor
from .lessons import Lessons
from .projection import compile_projection
from .thinning import thinning

GROWTH = 2  # each growth lays out all the points afresh
FEW_POINTS, FIRST_GROWTH = 128, 4  # while it is small, the time matters more than the memory
UNRANKED_ONE_IN = 32  # of the points: the last to come, over whose rows a thinning is worked out


class KernelMachine(Expansions, saved_as="kernel_machine"):
    """At each of its `lessons` it learns a distance, and then learns the lesson's points again."""

    max_points: int = setting()  # at which it is thinned; 0 for never
    lessons: Lessons = saved()

    @compiled
    def learn(self, example: Example) -> None:
        has_moved, size = False, self.points.size
        for learner in self.learners:
            if size == self.n_ranked():  # so that the arrays can stay as they are until it is full
                learner.space.fold_scalars(learner.feature_map.phi)
            learner.judge_and_step(example)  # `learn` would compile it twice, to save nanoseconds
            has_moved |= inner(learner.sgd.gradient, learner.sgd.gradient) > 0
        if len(self.lessons.outcomes):
            middle = self.learners[len(self.learners) // 2]  # its loss stands for them all
            self.lessons.take_in(example, middle.prediction.loss, size, self.may_be_challenged())
        if has_moved or self.lessons.is_open:
            self.points.append(example.x)

    @interpretable
    def n_ranked(self) -> int:
        """The points among which a thinning chooses; 0 if it is never thinned."""
        return self.max_points - self.max_points // UNRANKED_ONE_IN

    @interpretable
    def may_be_challenged(self) -> bool:
        """From this point on, unless that would be worked out over the same rows as a thinning."""
        end = self.points.size + len(self.lessons.outcomes)
        return not self.n_ranked() < end < self.max_points + defaults.JUDGED_POINTS

    @interpretable
    def has_room(self, width: int) -> bool:
        return self.points.has_room(width) and not self.lessons.is_due(self.points.size)

    @interpretable
    def has_work_ahead(self) -> bool:
        size = self.points.size
        return self.lessons.is_nearly_due(size) or 0 < self.n_ranked() < size

    def work_ahead(self, jobs: Jobs) -> None:
        lessons, size = self.lessons, self.points.size
        if lessons.is_nearly_due(size):
            n = size - lessons.first
            jobs.advance(self.taking_lesson, n - lessons.n_taught(), len(lessons.outcomes) - n)
        elif 0 < self.n_ranked() < size:
            jobs.advance(self.being_thinned, size - self.n_ranked() - 1, self.max_points - size)

    def with_room(self, width: int, jobs: Jobs) -> Self:
        if self.has_room(width):
            return self
        if self.lessons.is_due(self.points.size):
            return self.after_lesson(jobs).with_room(width, jobs)
        if self.points.size == self.max_points > 0:
            return jobs.finish(self.being_thinned).with_room(width, jobs)
        jobs.clear()  # they were for these points
        return super().with_room(width, jobs)

    def make_room(self, width: int) -> None:
        points = self.points
        points.reserve(max(points.capacity, self.room_after(points.size)), width)
        self.take_points(points)

    def room_after(self, n_points: int) -> int:
        """The capacity to grow to. It must not run out while a thinning is worked out."""
        capacity = n_points * (FIRST_GROWTH if n_points <= FEW_POINTS else GROWTH)
        return self.max_points if 0 < self.n_ranked() <= capacity else capacity

    def being_thinned(self) -> Job[Self]:
        """The machine that goes on once this one is full. A challenge keeps its points."""
        lessons, end = self.lessons, self.max_points
        first_protected = lessons.first if lessons.is_open else end
        machine = yield from thinning(self, self.n_ranked(), first_protected, end)
        if lessons.is_open:  # it may have opened meanwhile
            machine.lessons = lessons.replaced(first=lessons.first - end + machine.points.size)
        return machine

    def after_lesson(self, jobs: Jobs) -> Self:
        """The machine that has taken it, unless that is a challenger and loses."""
        is_challenge = self.lessons.first > 0
        if not is_challenge or self.may_be_beaten():
            fresh = jobs.finish(self.taking_lesson)
            if not is_challenge or self.lessons.is_beaten_by(fresh.lessons):
                return fresh
        jobs.discard(self.taking_lesson)
        unbeaten = self.replaced(lessons=self.lessons.draft())
        unbeaten.lessons.close()
        return unbeaten

    def may_be_beaten(self) -> bool:
        """Not on rows that were easier than usual, unless it has little to lose.

        A stretch that lacks the rare class, for one, favours a model that has never seen it.
        """
        lessons, ledger = self.lessons, self.learners[len(self.learners) // 2].sgd.ledger
        losses, weights = lessons.judged_losses(len(lessons.outcomes))
        is_young = not self.points.metric.is_learned and lessons.first <= 2 * len(lessons.outcomes)
        return is_young or losses.sum() * ledger.weight > ledger.loss * weights.sum()

    def taking_lesson(self) -> Job[Self]:
        """A machine that has learned only the lesson's points, under the distance that it gives."""
        own, lessons = self.points, self.lessons
        first, end = lessons.first, lessons.first + len(lessons.outcomes)
        sizes = [min(size, self.n_ranked() or size) for size in defaults.LESSONS]
        later = [size for size in sizes if end - first < size]
        points = yield from on_one_thread(lessons.finding_distance(own))
        points.choose_columns()
        capacity = min(later, default=self.room_after(end - first))
        points.reserve_as_empty(capacity, len(own.values) - own.starts[first])
        yield
        fresh = self.draft()
        fresh.lessons.open_for(capacity)
        example = Example(own.widest_possible, lessons.targets.shape[1])
        yield
        for learner in fresh.learners:
            learner.forget()
        yield
        fresh.take_points(points)
        for lot in catching_up(own, first, end):
            fresh.replay(own, lessons, example, lot.start, min(lot.stop, end - 1))
            if own.size < end:
                yield
        if points.metric.is_learned:  # from those rows' outcomes, so their losses would flatter it
            for learner in fresh.learners:
                learner.space.clear_gradient_sum()
                learner.sgd.restart_ledger(learner.space)
        fresh.replay(own, lessons, example, end - 1, end)
        ledger, latest = fresh.learners[0].sgd.ledger, lessons.outcomes[-1]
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
            lessons.recall(point - lessons.first, example)
            self.evaluate(example)
            self.learn(example)

    def compile_upkeep(self) -> None:
        """By calling each entry point on a machine that has nothing to do."""
        self.points.index_from(self.points.size)
        if len(self.lessons.outcomes):
            self.replay(self.points, self.lessons, Example(0), 0, 0)
            _blas.libraries()
        if self.max_points:
            compile_projection(self)
            self.learners[0].space.gradient_norm()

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

    def feature_maps(self) -> list[FeatureMap]:
        return [own.feature_map for own in self.learners]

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
