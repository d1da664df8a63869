"""Scores a row by one kernel expansion, or by several on the same points.

While a block of rows is learned, the points stored before it change only by lazy scalars. So their
part of every row's score is summed ahead, in one pass that stays in the processor's cache and that
threads can share. Only the block's own points are left for each row in its turn.
"""

from collections.abc import Iterator
from typing import Self

from ..._jit import simd
from ..._jit.arrays import F32, F64, I64
from ..._jit.compiler import compiled, inlined
from ..._jit.pairs import PAIR
from ..._jit.simd import LANES
from .. import defaults
from ..drift import Cusum
from ..ledger import Ledger
from ..maps.kernel_row import KernelRow
from ..maps.points import GROUP, QUAD, Distances, Points
from ..maps.queries import GROUPS, Queries
from ..prediction import Prediction
from ..rows.example import BLOCK, Example
from ..spaces.expansion import N_SUMS, SPAN, Expansion
from ..spaces.space import Travel
from ..state import saved, scratch
from .learner import Learner, SgdLearner
from .team import CLOSED, DISMISSED, Team

JOB_VALUES = GROUP * SPAN  # a job is one group of rows against one span of points
QUAD_VALUES = QUAD * SPAN
KERNEL_COLUMNS = 12  # a kernel's value and its sums take as long as measuring this many columns
PAUSES_A_COLUMN = 120  # so that a helper waits a few times as long as a block's own steps take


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
        for own in sgd, self.mix:
            own.drift = Cusum(is_on=own.drift.is_on, n_drifts=own.drift.n_drifts)


class Expansions(Learner):
    """They share their points, and so the cost of measuring distances.

    On its own it serves the first. In a mixture, each is a member.
    """

    points: Points = saved()
    learners: list[KernelLearner] = saved()

    queries: Queries = scratch()
    team: Team = scratch()
    n_rows: int = scratch()  # in the block that is being summed ahead

    def rebuild(self) -> None:
        self.queries, self.team = Queries(), Team()

    @compiled
    def evaluate(self, example: Example) -> None:
        slot, n_summed = example.slot, self.points.size
        for learner in self.learners:
            n_summed = min(n_summed, learner.space.n_summed[slot])
            learner.space.n_summed[slot] = 0
        distances = self.distances_to(example, n_summed)
        for learner in self.learners:
            learner.feature_map.phi.n_summed, learner.feature_map.phi.slot = n_summed, slot
            learner.evaluate(distances)  # type: ignore[arg-type]

    @inlined
    def distances_to(self, example: Example, start: int) -> Distances:
        """Those to the points from `start` on."""
        points, queries, slot = self.points, self.queries, example.slot
        kernel = self.learners[0].feature_map.kernel
        if kernel.is_smooth() and not points.has_tail:
            if start == 0:
                queries.load(points, example.x, slot, kernel.is_smooth())
            if queries.by_products[slot]:
                return queries.distances_by_products(points, slot, start)
        if start:
            points.n_measured[slot] = start // LANES
        return points.distances_to(example, kernel.is_periodic())

    @inlined
    def served(self) -> Prediction:
        return self.learners[0].prediction

    @inlined
    def first(self) -> KernelLearner:
        return self.learners[0]

    @compiled
    def look_ahead(self, block: list[Example]) -> None:
        """Sum ahead if it can, and otherwise measure ahead."""
        points, n_summed = self.points, 0
        if len(block) >= QUAD and self.can_sum_ahead() and self.loads_plain_rows(block):
            n_summed = points.size // PAIR * PAIR
            self.sum_ahead(len(block), n_summed)
        points.look_ahead(block[: 0 if n_summed else len(block)])
        for learner in self.learners:
            for slot in range(BLOCK):
                learner.space.n_summed[slot] = n_summed if slot < len(block) else 0

    @inlined
    def can_sum_ahead(self) -> bool:
        return self.learners[0].feature_map.kernel.is_radial() and not self.points.has_tail

    @inlined
    def loads_plain_rows(self, block: list[Example]) -> bool:
        """Load the rows, and say whether the tiles are all that any of them needs."""
        is_smooth, are_plain = self.learners[0].feature_map.kernel.is_smooth(), True
        for slot in range(len(block)):
            are_plain &= self.queries.load(self.points, block[slot].x, slot, is_smooth)
        return are_plain

    @inlined
    def sum_ahead(self, n_rows: int, n_points: int) -> None:
        """Spans are added in their order, whichever thread has summed them."""
        team, self.n_rows, n_groups = self.team, n_rows, -(-n_rows // GROUP)
        in_place = self.learners[0].space.scores[:0]
        team.open_round()
        for learner in self.learners:
            learner.space.whole_spans[:] = 0.0
        for group in range(n_groups):
            self.sum_span(n_points // SPAN * SPAN, n_points, group, in_place)
        for span in range(n_points // SPAN):
            team.reach(span * GROUPS)
            for group in range(n_groups):
                if team.has_result(span * GROUPS + group):
                    self.take_sums(team.results[span * GROUPS + group], group)
                else:
                    self.sum_span(span * SPAN, (span + 1) * SPAN, group, in_place)
        team.close_round()

    @compiled
    def sum_span(self, start: int, end: int, group: int, result: F64) -> None:
        """Sum these points' terms for a group of rows, into `result` unless that is empty.

        A result has each learner's `totals_of` the group, one after another.
        """
        first, n_points = GROUP * group, end - start
        n_rows = max(0, min(GROUP, self.n_rows - first))  # a late helper may see the next block's
        distances2 = simd.on_stack(JOB_VALUES)[: GROUP * n_points]
        self.queries.measure_group(self.points, first, n_rows, start, distances2)
        values = simd.on_stack(QUAD_VALUES)[: QUAD * n_points]
        for row in range(0, n_rows, QUAD):
            quad, place = distances2[row * n_points :][: len(values)], 0
            for learner in self.learners:
                space, totals = learner.space, learner.space.totals_of(first, GROUP)
                learner.feature_map.kernel.evaluate(quad, quad, 0.0, values)  # it needs no norms
                if n_points == SPAN:
                    sums = result[place:] if len(result) else totals
                    space.add_whole_span(values, start, sums[len(totals) // GROUP * row :])
                else:
                    for i in range(QUAD):
                        own = values[i * n_points :][:n_points]
                        space.begin_last_span(own, start, first + row + i)
                place += len(totals)

    @inlined
    def take_sums(self, result: F64, group: int) -> None:
        place = 0
        for learner in self.learners:
            totals = learner.space.totals_of(GROUP * group, GROUP)
            for i in range(len(totals)):
                totals[i] += simd.item(result, place + i)
            place += len(totals)

    @property
    def work_a_point(self) -> int:
        """What one point adds to the cost of a row, counted in columns to measure."""
        return len(self.points.columns) + KERNEL_COLUMNS * len(self.learners)

    def team_of(self, n_helpers: int) -> Team:
        n_sums = GROUP * N_SUMS * sum(learner.space.n_scores for learner in self.learners)
        n_jobs = self.points.capacity // SPAN * GROUPS
        return Team(n_helpers, PAUSES_A_COLUMN * (self.work_a_point + n_sums), n_jobs, n_sums)

    @compiled
    def assist(self, team: Team, helper: int) -> bool:
        """On a helper's thread, sum its share of the spans. False if it has left for lack of work.

        It writes only its own results, so it does no harm if the machine has moved on.
        """
        round_ = team.round_after(CLOSED)
        while round_ > CLOSED:
            n_groups = -(-self.n_rows // GROUP)
            for span in range(self.points.size // SPAN - 1, -1, -1):
                for group in range(n_groups - 1, -1, -1):
                    job = span * GROUPS + group
                    if span % team.n_helpers == helper and team.is_wanted(job, round_):
                        team.results[job] = 0.0
                        self.sum_span(span * SPAN, (span + 1) * SPAN, group, team.results[job])
                        team.hand_in(job, round_)
            round_ = team.round_after(round_)
        return round_ == DISMISSED

    def take_points(self, points: Points) -> None:
        """Measure against these points from now on. The caller sees to their coefficients."""
        self.points, self.queries = points, Queries()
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
