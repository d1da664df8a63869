"""Replaces each dropped point's φ(x) by its projection on the span of its nearest kept points.

Under the Abel kernel near points screen off far ones, so this comes close to the projection on all
of them, at the cost of one row of distances. The small errors lean the same way and add up to a
smooth one, which is then projected on a few landmarks spread among the kept points.
"""

import copy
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
from ..rows.example import Vector
from ..spaces.expansion import Expansion
from .expansions import Expansions
from .jobs import Job, lots, on_one_thread

LEVEL = 1.0  # added to the kernel in a projection, so that it keeps the sum of the coefficients
JITTER = 1e-3  # neighbours may coincide, and their kernel values are float32
POINTS_A_SLICE = 80
SYSTEM_ROW = (N_NEIGHBOURS + 1) * LANES  # the length of a row of `LANES` interleaved systems


class NeighbourProjection(Struct):
    """Moves the kept points from `source` to `survivors`, with the dropped ones' coefficients.

    Coefficients are indexed by kernel, by row (those of `iterate`, then `mean_offset`'s), and by
    point. Squared distances end in 2.
    """

    source: Points
    survivors: Points  # empty at first
    kernels: list[KernelFunction]
    order: I64  # of the source's points: the kept, the dropped, and then any later ones
    n_kept: int
    n_dropped: int
    n_landmarks: int

    among_survivors2: F32  # the lower triangle, row after row
    to_landmarks2: F32  # a row for each kept point, and then for each dropped one
    to_landmarks: F32  # the values there of the kernel that was last handed over
    neighbours: U32x2  # of each dropped point, nearest first
    local2: F32x2  # for each `LANES` dropped points, their systems' distances: see `_solve`
    coefficients: F32x3  # the survivors'
    norm_terms: F64x2  # for each kernel, what each survivor adds to αᵀKα

    x: Vector
    values: F32  # of a kernel, for one point
    least2: F32  # in each lane
    lanes: U32
    nearest2: F32
    systems: F32

    def __init__(self, machine: Expansions, survivors: Points, kept: I64, dropped: I64) -> None:
        source, n_kernels = machine.points, len(machine.learners)
        n_ranked, n_survivors = len(kept) + len(dropped), survivors.capacity - len(dropped)
        n_rows = 2 * machine.learners[0].space.n_scores
        n_landmarks = -(-len(kept) // LANDMARK_SPACING)
        super().__init__(
            source=source,
            survivors=survivors,
            kernels=[own.feature_map.kernel for own in machine.learners],
            order=np.concatenate([kept, dropped, np.arange(n_ranked, survivors.capacity)]),
            n_kept=len(kept),
            n_dropped=len(dropped),
            n_landmarks=n_landmarks,
            among_survivors2=np.empty(n_survivors * (n_survivors + 1) // 2 + LANES, np.float32),
            to_landmarks=np.empty(padded(n_ranked * n_landmarks), np.float32),
            to_landmarks2=np.zeros(padded(n_ranked * n_landmarks), np.float32),
            neighbours=np.zeros((len(dropped), N_NEIGHBOURS), np.uint32),
            local2=np.zeros((padded(len(dropped)) // LANES, N_NEIGHBOURS * SYSTEM_ROW), np.float32),
            coefficients=np.zeros((n_kernels, n_rows, padded(survivors.capacity)), np.float32),
            norm_terms=np.zeros((n_kernels, n_survivors)),
            x=Vector(1 + source.widest_possible),
            values=np.zeros(padded(n_survivors), np.float32),
            least2=np.zeros(LANES, np.float32),
            lanes=np.zeros(N_NEIGHBOURS, np.uint32),
            nearest2=np.zeros(N_NEIGHBOURS, np.float32),
            systems=aligned_zeros([N_NEIGHBOURS * SYSTEM_ROW], np.float32),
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
            yield from on_one_thread(self._correcting(m, ordered))
            yield
        self.to_landmarks2 = self.to_landmarks = np.zeros(0, np.float32)  # freeing takes time too
        for lot in lots(0, self.n_kept, 2 * POINTS_A_SLICE):
            self.add_norm_terms(lot.start, lot.stop)
            yield

    def append(self, later: slice, given: F32x3) -> None:
        """Take in the source's next points, which keep their coefficients."""
        first, end = later.start - self.n_dropped, later.stop - self.n_dropped
        self.coefficients[:, :, first:end] = given
        self.measure(later.start, later.stop)
        self.add_norm_terms(first, end)

    def applied_to(self, space: Expansion, m: int) -> Expansion:
        """Kernel m's space, on the survivors."""
        iterate, offset = self.coefficients[m].reshape(2, space.n_scores, -1)
        last = space.scale * iterate
        mean = space.offset_scale * offset + space.mean_weight * iterate
        norm2 = max(self.norm_terms[m].sum(), 0.0) * space.scale**2
        thinned = copy.copy(space)
        thinned.set_coefficients(last, mean, norm2, retired=space.gradient_norm())
        return thinned

    def _correcting(self, m: int, given: F32x2) -> Job[None]:
        """To what was just handed over, add the kept points' `given`, and the landmarks' share."""
        own = self.coefficients[m, :, : self.n_kept]
        lost = np.hstack([-own, given[:, self.n_kept :]])
        shape = lost.shape[1], self.n_landmarks
        to_landmarks = self.to_landmarks[: math.prod(shape)].reshape(shape)
        errors = lost @ to_landmarks
        own += given[:, : self.n_kept]
        yield
        gram = to_landmarks[: self.n_kept : LANDMARK_SPACING]
        own[:, ::LANDMARK_SPACING] += np.linalg.solve(gram + JITTER * np.eye(len(gram)), errors.T).T

    @compiled
    def measure(self, first: int, end: int) -> None:
        """Measure these points of `order` against the survivors so far, and add those that stay."""
        survivors, distances2 = self.survivors, self.survivors.distances2[0]
        for i in range(first, end):
            n = survivors.size
            self.source.copy_point(self.order[i], self.x)
            for j in range(n, survivors.measure(self.x, 0)):
                distances2[j] = math.inf
            if i < self.n_kept + self.n_dropped:
                for j in range(0, n, LANDMARK_SPACING):
                    self.to_landmarks2[i * self.n_landmarks + j // LANDMARK_SPACING] = distances2[j]
            if 0 <= i - self.n_kept < self.n_dropped:
                self.find_neighbours(i - self.n_kept, distances2)
                continue
            distances2[n] = 0.0
            for j in range(0, n + 1, LANES):
                simd.store(self.among_survivors2, _row_start(n) + j, simd.load(distances2, j))
            if i < self.n_kept and i % LANDMARK_SPACING == 0:
                for j in range(n + 1):
                    self.to_landmarks2[j * self.n_landmarks + i // LANDMARK_SPACING] = distances2[j]
            survivors.append(self.x)

    @inlined
    def find_neighbours(self, point: int, distances2: F32) -> None:
        """The n nearest lie in the n lanes whose own nearest are nearest."""
        neighbours, nearest2, least2 = (
            self.neighbours[point],
            self.nearest2,
            simd.load(distances2, 0),
        )
        for j in range(LANES, self.n_kept, LANES):
            least2 = simd.minimum(simd.load(distances2, j), least2)
        simd.store(self.least2, 0, least2)
        for i in range(N_NEIGHBOURS):
            nearest2[i] = math.inf
        for lane in range(LANES):
            _insert(lane, self.least2[lane], self.lanes, nearest2)
        farthest2 = nearest2[N_NEIGHBOURS - 1]
        for i in range(N_NEIGHBOURS):
            nearest2[i] = math.inf
        for lane in self.lanes:
            for j in range(lane, self.n_kept, LANES):
                if simd.item(distances2, j) <= farthest2:
                    _insert(j, distances2[j], neighbours, nearest2)
        for i in range(N_NEIGHBOURS):
            row = self.local2[point // LANES, i * SYSTEM_ROW + point % LANES :]
            for j in range(i + 1, N_NEIGHBOURS):
                a, b = np.int64(neighbours[i]), np.int64(neighbours[j])
                row[j * LANES] = self.among_survivors2[_row_start(max(a, b)) + min(a, b)]
            row[N_NEIGHBOURS * LANES] = nearest2[i]

    @compiled
    def hand_over(self, m: int, given: F32x2) -> None:
        """Add the dropped points' coefficients to their neighbours', and fill `to_landmarks`."""
        kernel, systems, neighbours = self.kernels[m], self.systems, self.neighbours
        for first in range(0, self.n_dropped, LANES):
            kernel.evaluate(self.local2[first // LANES], systems, 0.0, systems)
            _solve(systems)
            for k in range(len(given)):
                own = self.coefficients[m, k]
                for point in range(first, min(first + LANES, self.n_dropped)):
                    weights, coefficient = systems[point - first :], given[k, self.n_kept + point]
                    for i in range(N_NEIGHBOURS):
                        own[neighbours[point, i]] += weights[_at(i, N_NEIGHBOURS)] * coefficient
        kernel.evaluate(self.to_landmarks2, systems, 0.0, self.to_landmarks)

    @compiled
    def add_norm_terms(self, first: int, end: int) -> None:
        """For these survivors, from their rows of K's lower triangle."""
        values = self.values
        for point in range(first, end):
            distances2 = self.among_survivors2[_row_start(point) : _row_start(point + 1)]
            for m in range(len(self.kernels)):
                self.kernels[m].evaluate(
                    distances2, values, 0.0, values
                )  # radial: it needs no norms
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
    projection.add_norm_terms(0, 0)
    projection.applied_to(machine.learners[0].space, 0)


@inlined
def _row_start(row: int) -> int:
    return row * (row + 1) // 2


@compiled
def _insert(index: int, distance2: float, nearest: U32, nearest2: F32) -> None:
    """Into a sorted list, from which the farthest then drops."""
    place = N_NEIGHBOURS - 1
    if distance2 < nearest2[place]:
        while place > 0 and nearest2[place - 1] > distance2:
            nearest[place], nearest2[place] = nearest[place - 1], nearest2[place - 1]
            place -= 1
        nearest[place], nearest2[place] = index, distance2


@inlined
def _at(i: int, j: int) -> int:
    return i * SYSTEM_ROW + j * LANES


@inlined
def _solve(systems: F32) -> None:
    """`LANES` projections at once, by elimination, in place.

    The pack `_at(i, j)` has the kernel between neighbours i ≤ j. The last column has that between
    each and the point, and gets the neighbours' weights.
    """
    n = N_NEIGHBOURS
    for at in range(len(systems)):
        systems[at] += LEVEL
    for i in range(n):
        for at in range(_at(i, i), _at(i, i + 1)):  # the diagonal holds reciprocals
            systems[at] = 1 / max(systems[at] + JITTER, JITTER)
        for below in range(i + 1, n):
            factor = simd.load(systems, _at(i, below)) * simd.load(systems, _at(i, i))
            for j in range(below, n + 1):
                rest = simd.load(systems, _at(below, j)) - factor * simd.load(systems, _at(i, j))
                simd.store(systems, _at(below, j), rest)
    for i in range(n - 1, -1, -1):
        rest = simd.load(systems, _at(i, n))
        for j in range(i + 1, n):
            rest = rest - simd.load(systems, _at(i, j)) * simd.load(systems, _at(j, n))
        simd.store(systems, _at(i, n), rest * simd.load(systems, _at(i, i)))
