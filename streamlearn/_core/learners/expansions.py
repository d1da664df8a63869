"""Scores a row by one kernel expansion, or by several on the same points."""

from collections.abc import Iterator
from typing import Self

from ..._jit.arrays import F32, I64
from ..._jit.compiler import compiled, inlined
from .. import defaults
from ..drift import Cusum
from ..ledger import Ledger
from ..maps.kernel_row import KernelRow
from ..maps.points import Points
from ..prediction import Prediction
from ..rows.example import Example
from ..spaces.expansion import Expansion
from ..spaces.space import Travel
from ..state import saved
from .learner import Learner, SgdLearner


class KernelLearner(SgdLearner, saved_as="kernel_learner"):
    """A kernel with its α. It is evaluated on `Distances`, which its machine measures."""

    feature_map: KernelRow = saved()
    space: Expansion = saved()

    def reserve(self, capacity: int) -> None:
        self.feature_map.reserve(capacity)
        self.space.resize(capacity)

    def forget(self) -> None:
        """Go back to how it was before the first row, but with all its classes or targets."""
        old, sgd = self.space, self.sgd
        self.space = Expansion(old.n_scores, old.radius, Travel(noise_share=old.travel.noise_share))
        sgd.ledger = Ledger()
        sgd.prior.forget()
        if self.mix.is_learned:
            self.mix.share, self.mix.slopes2 = defaults.FIRST_MIX, 0.0
        sgd.rule.count = sgd.rule.gradients2 = sgd.average.count = 0.0
        sgd.drift, self.mix.drift = (Cusum(is_on=own.drift.is_on) for own in (sgd, self.mix))


class Expansions(Learner):
    """They share their points, and so the cost of measuring distances.

    On its own it serves the first. In a mixture, each is a member.
    """

    points: Points = saved()
    learners: list[KernelLearner] = saved()

    @compiled
    def evaluate(self, example: Example) -> None:
        is_periodic = self.learners[0].feature_map.kernel.is_periodic()
        distances = self.points.distances_to(example, is_periodic)
        for learner in self.learners:
            learner.evaluate(distances)  # type: ignore[arg-type]

    @inlined
    def served(self) -> Prediction:
        return self.learners[0].prediction

    @inlined
    def first(self) -> KernelLearner:
        return self.learners[0]

    @inlined
    def look_ahead(self, block: list[Example]) -> None:
        self.points.look_ahead(block)

    def take_points(self, points: Points) -> None:
        """Measure against these points from now on. The caller sees to their coefficients."""
        self.points = points
        for learner in self.learners:
            learner.reserve(points.capacity)

    def resize(self, n_coordinates: int) -> None:
        self.points.resize(n_coordinates)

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
