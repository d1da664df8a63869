"""Exact kernel SGD, for one kernel or for several on the same points."""

from collections.abc import Iterator
from typing import Self

from ..._jit.arrays import F32, I64
from ..._jit.compiler import compiled, inlined
from .. import defaults
from ..maps.kernel_row import KernelRow
from ..maps.points import Points
from ..rows.example import Example
from ..serving import Prediction
from ..spaces.expansion import Expansion
from ..spaces.space import inner
from ..state import Sizes, require, saved, setting
from .learner import Learner, Predictor, SgdLearner
from .thinning import thin

GROWTH = 1.5
FEWEST_POINTS_A_SCORE = 8  # thinning keeps half, and fewer than four cannot outline a class


class KernelLearner(SgdLearner, saved_as="kernel_learner"):
    """A kernel with its α. It is evaluated on `Distances`, which its machine measures."""

    feature_map: KernelRow = saved()
    space: Expansion = saved()

    def reserve(self, capacity: int) -> None:
        self.feature_map.reserve(capacity)
        self.space.resize(capacity)


class KernelMachine(Learner, saved_as="kernel_machine"):
    """Expansions that share their points, and so the cost of measuring distances.

    On its own it serves the first. In a mixture, each is a member.
    """

    points: Points = saved()
    learners: list[KernelLearner] = saved()
    max_points: int = setting()  # at which it is thinned; 0 for never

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
            self.points.append(example.x)

    @inlined
    def served(self) -> Prediction:
        return self.learners[0].prediction

    @inlined
    def look_ahead(self, block: list[Example]) -> None:
        self.points.look_ahead(block)

    @inlined
    def has_room(self, width: int) -> bool:
        return self.points.has_room(width)

    def make_room(self, width: int) -> None:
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

    def can_serve(self, n_scores: int) -> bool:
        """Whether it may hold enough points for this many classes.

        Each class costs a pass over all the points, however few of them are its own.
        """
        return not 0 < self.max_points < FEWEST_POINTS_A_SCORE * n_scores

    def predictors(self) -> list[Predictor]:
        unit = self.points.unit
        return [Predictor(own, unit / own.feature_map.kernel.sharpness) for own in self.learners]

    def check(self, sizes: Sizes) -> None:
        points = self.points
        if self.max_points:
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
