"""Replaces each dropped point's φ(x) by its projection on the span of its nearest kept points.

Under the Abel kernel near points screen off far ones, so this comes close to the projection on all
of them, at the cost of one row of distances. The small errors lean the same way and add up to a
smooth one, which is then projected on a few landmarks spread among the kept points.
"""

import math

import numpy as np

from ..._jit import simd
from ..._jit.arrays import F32, I64, U32, F32x2, F32x3, F64x2, U32x2, aligned_zeros
from ..._jit.compiler import compiled, inlined
from ..._jit.simd import LANES, padded
from ..._jit.struct import Struct
from ..defaults import LANDMARK_SPACING, N_NEIGHBOURS
from ..maps.kernel_function import KernelFunction
from ..maps.points import Points
from ..rows.example import Example, Features
from .elimination import SYSTEMS_SIZE, at, solve, solve_by_lane
from .expansions import Expansions
from .jobs import Job, lots

LEVEL = 1.0  # added to the kernel in a projection, so that it keeps the sum of the coefficients
POINTS_A_SLICE = 80


class NeighbourProjection(Struct):
    """Moves the kept points from `source` to `survivors`, with the dropped ones' coefficients.

    Coefficients are indexed by kernel, by row (those of `iterate`, then `mean_offset`'s), and by
    point. Squared distances end in 2. The kernels are radial, so are given anything for norms.
    """

    source: Points
    survivors: Points  # empty at first
    kernels: list[KernelFunction]
    order: I64  # of the source's points: the kept, the dropped, and then any later ones
    n_kept: int
    n_dropped: int

    among_survivors2: F32  # the lower triangle, row after row
    to_landmarks2: F32  # a row of whole packs for each kept point, and then for each dropped one
    neighbours: U32x2  # of each dropped point, nearest first
    local2: F32x2  # for each `LANES` dropped points, their systems' distances: see `at`
    coefficients: F32x3  # the survivors'
    norm_terms: F64x2  # for each kernel, what each survivor adds to αᵀKα

    x: Features  # as in a row, so that both have the same compiled code
    values: F32  # of a kernel
    least2: F32  # in each lane
    candidates: U32
    nearest2: F32
    systems: F32
    errors: F32x2  # of each row's scores, at the landmarks
    landmark_system: F64x2  # their kernel matrix, beside the errors

    def __init__(self, machine: Expansions, survivors: Points, kept: I64, dropped: I64) -> None:
        source, n_kernels = machine.points, len(machine.learners)
        n_ranked, n_survivors = len(kept) + len(dropped), survivors.capacity - len(dropped)
        n_rows = 2 * machine.learners[0].space.n_scores
        n_landmarks = -(-len(kept) // LANDMARK_SPACING)
        width = padded(n_landmarks)
        super().__init__(
            source=source,
            survivors=survivors,
            kernels=[own.feature_map.kernel for own in machine.learners],
            order=np.concatenate([kept, dropped, np.arange(n_ranked, survivors.capacity)]),
            n_kept=len(kept),
            n_dropped=len(dropped),
            among_survivors2=np.empty(n_survivors * (n_survivors + 1) // 2 + LANES, np.float32),
            to_landmarks2=aligned_zeros([padded(n_ranked) * width], np.float32),
            neighbours=np.zeros((len(dropped), N_NEIGHBOURS), np.uint32),
            local2=np.zeros((padded(len(dropped)) // LANES, SYSTEMS_SIZE), np.float32),
            coefficients=aligned_zeros((n_kernels, n_rows, padded(survivors.capacity)), np.float32),
            norm_terms=np.zeros((n_kernels, n_survivors)),
            x=Example(source.widest_possible).x,
            values=aligned_zeros([max(padded(n_survivors), LANES * width)], np.float32),
            least2=np.zeros(LANES, np.float32),
            candidates=np.zeros(len(kept) + 1, np.uint32),
            nearest2=np.zeros(N_NEIGHBOURS, np.float32),
            systems=aligned_zeros([SYSTEMS_SIZE], np.float32),
            errors=aligned_zeros((n_rows, width), np.float32),
            landmark_system=np.zeros((n_landmarks, n_landmarks + n_rows)),
        )

    def projecting(self, given: F32x3) -> Job[None]:
        """Take in the kept points and the dropped ones, which have these coefficients."""
        for lot in lots(0, self.n_kept + self.n_dropped, POINTS_A_SLICE):
            self.measure(lot.start, lot.stop)
            yield
        for m in range(len(self.kernels)):
            ordered = given[m].take(self.order[: given.shape[2]], axis=1)
            self.hand_over(m, ordered)
            yield
            own = self.coefficients[m, :, : self.n_kept]
            lost = np.hstack([-own, ordered[:, self.n_kept :]])
            own += ordered[:, : self.n_kept]
            self.correct(m, lost)
            yield
        for lot in lots(0, self.n_kept, 2 * POINTS_A_SLICE):
            self.add_norm_terms(lot.start, lot.stop)
            yield

    def append(self, later: slice, given: F32x3) -> None:
        """Take in the source's next points, which keep their coefficients."""
        first, end = later.start - self.n_dropped, later.stop - self.n_dropped
        self.coefficients[:, :, first:end] = given
        self.measure(later.start, later.stop)
        self.add_norm_terms(first, end)

    @compiled
    def measure(self, first: int, end: int) -> None:
        """Measure these points of `order` against the survivors so far, and add those that stay."""
        survivors, distances2 = self.survivors, self.survivors.distances2[0]
        width = self.errors.shape[1]
        for i in range(first, end):
            n = survivors.size
            self.source.copy_point(self.order[i], self.x)
            for j in range(n, survivors.measure(self.x, 0)):
                distances2[j] = math.inf
            if i < self.n_kept + self.n_dropped:
                for j in range(0, n, LANDMARK_SPACING):
                    self.to_landmarks2[i * width + j // LANDMARK_SPACING] = distances2[j]
            if 0 <= i - self.n_kept < self.n_dropped:
                self.find_neighbours(i - self.n_kept, distances2)
                continue
            distances2[n] = 0.0
            for j in range(0, n + 1, LANES):
                simd.store(self.among_survivors2, _row_start(n) + j, simd.load(distances2, j))
            if i < self.n_kept and i % LANDMARK_SPACING == 0:
                for j in range(n + 1):
                    self.to_landmarks2[j * width + i // LANDMARK_SPACING] = distances2[j]
            survivors.append(self.x)

    @inlined
    def find_neighbours(self, point: int, distances2: F32) -> None:
        neighbours, nearest2 = self.neighbours[point], self.nearest2
        for i in range(N_NEIGHBOURS):
            nearest2[i] = math.inf
        for j in self.candidates[: self.find_candidates(distances2)]:
            _insert(j, distances2[j], neighbours, nearest2)
        local2 = self.local2[point // LANES, point % LANES :]
        for i in range(N_NEIGHBOURS):
            for j in range(i + 1, N_NEIGHBOURS):
                a, b = np.int64(neighbours[i]), np.int64(neighbours[j])
                local2[at(i, j)] = self.among_survivors2[_row_start(max(a, b)) + min(a, b)]
            local2[at(i, N_NEIGHBOURS)] = nearest2[i]

    @inlined
    def find_candidates(self, distances2: F32) -> int:
        """List a few points, the nearest among them, with hardly a branch. Returns their number.

        If n lanes have a point within some distance, then the n nearest points are within it.
        """
        least2, lanes = self.least2, simd.load(distances2, 0)
        for j in range(LANES, self.n_kept, LANES):
            lanes = simd.minimum(simd.load(distances2, j), lanes)
        simd.store(least2, 0, lanes)
        within2, n = np.float32(math.inf), np.uint32(0)
        for own2 in least2:
            n_within = 0
            for lane in range(LANES):
                n_within += least2[lane] <= own2
            within2 = min(within2, own2) if n_within >= N_NEIGHBOURS else within2
        for lane in range(LANES):
            for j in range(lane, self.n_kept * (least2[lane] <= within2), LANES):
                self.candidates[n] = j
                n = np.uint32(n + (simd.item(distances2, j) <= within2))
        return int(n)

    @compiled
    def hand_over(self, m: int, given: F32x2) -> None:
        """Add the dropped points' coefficients to their neighbours', under kernel m."""
        kernel, systems, neighbours = self.kernels[m], self.systems, self.neighbours
        for first in range(0, self.n_dropped, LANES):
            kernel.evaluate(self.local2[first // LANES], systems, 0.0, systems)
            for j in range(len(systems)):
                systems[j] += LEVEL
            solve_by_lane(systems)
            for k in range(len(given)):
                own = self.coefficients[m, k]
                for point in range(first, min(first + LANES, self.n_dropped)):
                    weights, coefficient = systems[point - first :], given[k, self.n_kept + point]
                    for i in range(N_NEIGHBOURS):
                        own[neighbours[point, i]] += weights[at(i, N_NEIGHBOURS)] * coefficient

    @compiled
    def correct(self, m: int, lost: F32x2) -> None:
        """Give the landmarks what makes up, in their own scores, for these coefficients."""
        values, errors, system = self.values, self.errors, self.landmark_system
        n, width = len(system), errors.shape[1]
        for first in range(0, lost.shape[1], LANES):
            distances2 = self.to_landmarks2[first * width : (first + LANES) * width]
            self.kernels[m].evaluate(distances2, values, 0.0, values)
            for k in range(len(lost)):
                _add_product(errors[k], lost[k, first : first + LANES], values)
            for point in range(first, min(first + LANES, self.n_kept)):
                if point % LANDMARK_SPACING == 0:
                    for j in range(n):
                        system[point // LANDMARK_SPACING, j] = values[(point - first) * width + j]
        for k in range(len(lost)):
            for j in range(n):
                system[j, n + k], errors[k, j] = errors[k, j], 0.0
        solve(system)
        for k in range(len(lost)):
            for j in range(n):
                self.coefficients[m, k, j * LANDMARK_SPACING] += system[j, n + k]

    @compiled
    def add_norm_terms(self, first: int, end: int) -> None:
        """For these survivors, from their rows of K's lower triangle."""
        values = self.values
        for point in range(first, end):
            distances2 = self.among_survivors2[_row_start(point) : _row_start(point + 1)]
            for m in range(len(self.kernels)):
                self.kernels[m].evaluate(distances2, values, 0.0, values)
                values[point] /= 2
                for j in range(point + 1, point // LANES * LANES + LANES):
                    values[j] = 0.0
                for k in range(self.coefficients.shape[1] // 2):
                    alpha, products = self.coefficients[m, k], simd.zeros_like(values)
                    for j in range(0, point + 1, LANES):
                        products = products + simd.load(values, j) * simd.load(alpha, j)
                    self.norm_terms[m, point] += 2.0 * alpha[point] * simd.total(products)


def compile_projection(machine: Expansions) -> None:
    """Compile or load the entry points that projecting this machine's points takes."""
    none = np.zeros(0, np.int64)
    projection = NeighbourProjection(machine, Points(1.0), none, none)
    projection.measure(0, 0)
    projection.hand_over(0, projection.coefficients[0])
    projection.correct(0, np.zeros((0, 0), np.float32))
    projection.add_norm_terms(0, 0)


@inlined
def _row_start(row: int | np.int64) -> int:
    return int(row * (row + 1) // 2)


@inlined
def _insert(index: int, distance2: float, nearest: U32, nearest2: F32) -> None:
    """Into a sorted list, from which the farthest then drops."""
    place = N_NEIGHBOURS - 1
    if distance2 < nearest2[place]:
        while place > 0 and nearest2[place - 1] > distance2:
            nearest[place], nearest2[place] = nearest[place - 1], nearest2[place - 1]
            place -= 1
        nearest[place], nearest2[place] = index, distance2


@inlined
def _add_product(totals: F32, vector: F32, matrix: F32) -> None:
    """Add vector · matrix, whose rows are as long as `totals`."""
    for j in range(0, len(totals), LANES):
        total = simd.load(totals, j)
        for i in range(len(vector)):
            total = total + simd.load(matrix, i * len(totals) + j) * simd.item(vector, i)
        simd.store(totals, j, total)
