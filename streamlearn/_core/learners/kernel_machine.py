"""Exact kernel SGD, for one kernel or for several on the same points."""

import copy
from collections.abc import Iterator
from typing import Self

import numpy as np

from ..._jit.arrays import F32, I64, F64x2
from ..._jit.compiler import compiled, inlined
from .. import defaults
from ..drift import Cusum
from ..ledger import Ledger
from ..maps.kernel_row import KernelRow
from ..maps.points import Points
from ..rows.example import Example
from ..serving import Prediction
from ..spaces.expansion import Expansion
from ..spaces.space import Travel, inner
from ..state import Sizes, require, saved, setting
from .learner import Learner, Predictor, SgdLearner
from .lessons import Lessons
from .thinning import thin

GROWTH = 1.5


class KernelLearner(SgdLearner, saved_as="kernel_learner"):
    """A kernel with its α. It is evaluated on `Distances`, which its machine measures."""

    feature_map: KernelRow = saved()
    space: Expansion = saved()

    def reserve(self, capacity: int) -> None:
        self.feature_map.reserve(capacity)
        self.space.resize(capacity)

    def forget(self) -> None:
        """Go back to θ = 0, and to the first step. The classes' frequencies stay."""
        old, sgd = self.space, self.sgd
        self.space = Expansion(old.n_scores, old.radius, Travel(noise_share=old.travel.noise_share))
        sgd.ledger = Ledger()
        sgd.rule.count = sgd.rule.gradients2 = sgd.average.count = 0.0
        sgd.drift, self.mix.drift = (Cusum(is_on=own.drift.is_on) for own in (sgd, self.mix))


class KernelMachine(Learner, saved_as="kernel_machine"):
    """Expansions that share their points, and so the cost of measuring distances.

    On its own it serves the first. In a mixture, each is a member.

    While it has `lessons`, it stops at a few sizes to learn a distance, and then learns its points
    again under it.
    """

    points: Points = saved()
    learners: list[KernelLearner] = saved()
    max_points: int = setting()  # at which it is thinned; 0 for never
    lessons: Lessons = saved()

    @compiled
    def evaluate(self, example: Example) -> None:
        is_periodic = self.learners[0].feature_map.kernel.is_periodic()
        distances = self.points.distances_to(example, is_periodic)
        for learner in self.learners:
            learner.evaluate(distances)  # type: ignore[arg-type]

    @compiled
    def learn(self, example: Example) -> None:
        has_moved = False
        for learner in self.learners:
            learner.learn(example)
            has_moved |= inner(learner.sgd.gradient, learner.sgd.gradient) > 0
        if has_moved:
            if len(self.lessons.outcomes):
                self.lessons.keep(self.points.size, example)
            self.points.append(example.x)

    @inlined
    def served(self) -> Prediction:
        return self.learners[0].prediction

    @inlined
    def look_ahead(self, block: list[Example]) -> None:
        self.points.look_ahead(block)

    @inlined
    def has_room(self, width: int) -> bool:
        return self.points.has_room(width) and not self.is_lesson_due()

    @inlined
    def is_lesson_due(self) -> bool:
        return 0 < len(self.lessons.outcomes) == self.points.size

    def make_room(self, width: int) -> None:
        if 0 < len(self.lessons.outcomes) == self.points.size:
            self.relearn()
        points = self.points
        if points.has_room(width):
            return
        if points.size == self.max_points > 0:
            spaces = [learner.space for learner in self.learners]
            kernels = [learner.feature_map.kernel for learner in self.learners]
            points = thin(points, spaces, kernels, width)
        else:
            capacity = max(points.capacity, int(GROWTH * points.size))
            points.reserve(min(capacity, self.max_points or capacity), width)
        self.take_points(points)

    def relearn(self) -> None:
        """Take the lesson that is due, and learn the points again under the distance it gives."""
        old, lessons, n = self.points, self.lessons, self.points.size
        later = [size for size in defaults.LESSONS if n < size <= (self.max_points or size)]
        self.lessons = lessons.next_at(min(later, default=0))
        points = lessons.measured_afresh(old)
        points.reserve_as_empty(min(later, default=old.capacity))
        priors = [learner.sgd.prior for learner in self.learners]
        for learner in self.learners:
            learner.forget()
            learner.sgd.prior = copy.deepcopy(learner.sgd.prior)  # lest it count the rows twice
        self.take_points(points)

        example = Example(old.widest, lessons.targets.shape[1])
        self.replay(old, lessons, example, 0, n - 1)
        if points.metric.is_learned:  # from those rows' outcomes, so their losses would flatter it
            for learner in self.learners:
                learner.space.clear_gradient_sum()
                learner.sgd.restart_ledger(learner.space)
        self.replay(old, lessons, example, n - 1, n)
        for learner, prior in zip(self.learners, priors, strict=True):
            learner.sgd.prior = prior

    @compiled
    def replay(
        self, points: Points, lessons: Lessons, example: Example, first: int, end: int
    ) -> None:
        for point in range(first, end):
            points.copy_point(point, example.x)
            lessons.recall(point, example)
            self.evaluate(example)
            self.learn(example)

    def take_points(self, points: Points) -> None:
        """Measure against these points from now on. The caller sees to their coefficients."""
        self.points = points
        for learner in self.learners:
            learner.reserve(points.capacity)

    def resize(self, n_coordinates: int) -> None:
        self.points.resize(n_coordinates)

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
        points, due_at = self.points, len(self.lessons.outcomes)
        require(not due_at or points.size < due_at <= defaults.LESSONS[-1], "it missed a lesson")
        if self.max_points:
            require(due_at <= self.max_points, "its lesson would come after thinning")
            least = max(points.capacity, 2 * defaults.N_NEIGHBOURS)
            require(least <= self.max_points, "it has too many points")
        for learner in self.learners:
            require(learner.feature_map.capacity == points.capacity, "α does not fit its points")
            require(not learner.space.iterate[:, points.size + 1 :].any(), "an α has no point")

    def over(self, points: Points) -> Self:
        """The same kernels over other points, for `gram_rows`."""
        machine = self.draft()
        machine.take_points(points)
        return machine

    def gram_rows(self, chosen: I64) -> Iterator[list[F32]]:
        """For each chosen point, each kernel's values at all the points, valid until the next."""
        example = Example(self.points.widest)
        for point in chosen.tolist():
            self.points.copy_point(point, example.x)
            self.evaluate(example)
            yield [own.feature_map.phi.values[: self.points.size] for own in self.learners]
