"""Bounds an expansion: its least important points hand their coefficients to their neighbours."""

import math
from collections.abc import Iterable

import numpy as np

from ..._blas import single_threaded
from ..._jit.arrays import F32, F64, I64, F32x2, F64x2, resized
from ..._jit.compiler import compiled, inlined
from ..._jit.simd import padded
from ..._jit.struct import Struct
from ..defaults import ALWAYS_KEPT, KEPT_SHARE, LANDMARK_SPACING, N_NEIGHBOURS
from ..maps.kernel_function import KernelFunction
from ..maps.points import Points
from ..rows.example import Example
from ..spaces.expansion import Expansion

N_AHEAD = 4  # points measured at once; the kept ones are few enough to stay in the cache
LEVEL = 1.0  # added to the kernel in a projection, so that it keeps the sum of the coefficients
JITTER = 1e-3  # neighbours may coincide, and their kernel values are float32


def thin(
    points: Points,
    expansions: list[Expansion],
    kernels: list[KernelFunction],
    width: int,
    n_protected: int = 0,
) -> Points:
    """Replace each dropped φ(x) by its projection on the span of its nearest kept points.

    Under the Abel kernel near points screen off far ones, so this comes close to the projection
    on all of them, at the cost of one row of distances. The small errors lean the same way and add
    up to a smooth one, which is then projected on a few landmarks spread among the kept points.

    Returns the kept points, with as much room as the old ones had, and for a next one of `width`.
    The last `n_protected` are among them.
    """
    size = points.size
    ranks = importance(np.vstack(expansion.coefficients(slice(size))) for expansion in expansions)
    ranks[::ALWAYS_KEPT] = ranks[size - n_protected :] = np.inf
    kept, dropped = split_by(ranks, int(KEPT_SHARE * size))
    survivors = points.subset(kept)
    survivors.reserve(size, width)

    projection = NeighbourProjection(survivors, points.subset(dropped))
    projection.measure()
    for expansion, kernel in zip(expansions, kernels, strict=True):
        arrays = [own.take(dropped, axis=1) for own in (expansion.iterate, expansion.mean_offset)]
        expansion.keep(kept)
        projection.apply(expansion, kernel, *arrays)
    return survivors


def importance(coefficients: Iterable[F64x2]) -> F64:
    """Each point's share of an expansion's squared coefficients, summed over the expansions."""
    energies = [np.sum(rows * rows, axis=0) for rows in coefficients]
    return np.sum([energy / max(energy.sum(), 1e-300) for energy in energies], axis=0)


def split_by(importance: F64, n_kept: int) -> tuple[I64, I64]:
    """The most important points in their own order, and the others."""
    kept, dropped = np.split(np.argsort(-importance, kind="stable"), [n_kept])
    return np.sort(kept), dropped


def _kernel_values(kernel: KernelFunction, distances2: F32x2) -> F32x2:
    values = resized(distances2.ravel(), padded(distances2.size))
    kernel.evaluate(values, values, 0.0, values)  # a radial kernel needs no norms
    return values[: distances2.size].reshape(distances2.shape)


class NeighbourProjection(Struct):
    """Moves the dropped points' coefficients to the kept ones. `measure` comes first."""

    kept: Points
    dropped: Points
    among_kept2: F32x2  # squared distances
    to_landmarks2: F32x2  # from the dropped points
    neighbours: I64  # N_NEIGHBOURS for each dropped point, nearest first
    to_neighbours2: F32
    block: list[Example]
    local2: F32  # one point's squared distances: among its neighbours, then to them
    similarities: F32
    system: F64x2

    def __init__(self, kept: Points, dropped: Points) -> None:
        width = max(kept.widest, dropped.widest)
        n_pairs = dropped.size * N_NEIGHBOURS
        local_room = padded(N_NEIGHBOURS * (N_NEIGHBOURS + 1))
        super().__init__(
            kept=kept,
            dropped=dropped,
            among_kept2=np.zeros((kept.size, padded(kept.size)), np.float32),
            to_landmarks2=np.zeros((dropped.size, -(-kept.size // LANDMARK_SPACING)), np.float32),
            neighbours=np.zeros(n_pairs, np.int64),
            to_neighbours2=np.full(n_pairs, np.inf, np.float32),
            block=[Example(width, slot=slot) for slot in range(N_AHEAD)],
            local2=np.zeros(local_room, np.float32),
            similarities=np.zeros(max(padded(kept.size), local_room), np.float32),
            system=np.zeros((N_NEIGHBOURS, N_NEIGHBOURS + 1)),
        )

    @single_threaded
    def apply(
        self, expansion: Expansion, kernel: KernelFunction, iterate: F32x2, offset: F32x2
    ) -> None:
        """Give the kept points these coefficients of the dropped ones."""
        n, landmarks = self.kept.size, slice(0, self.kept.size, LANDMARK_SPACING)
        before = np.vstack([expansion.iterate[:, :n], expansion.mean_offset[:, :n]])
        self.hand_over(expansion, kernel, iterate, offset)
        handed = np.vstack([expansion.iterate[:, :n], expansion.mean_offset[:, :n]]) - before
        to_kept = _kernel_values(kernel, self.among_kept2[landmarks, :n])
        to_dropped = _kernel_values(kernel, self.to_landmarks2).T
        errors = to_dropped @ np.vstack([iterate, offset]).T - to_kept @ handed.T
        gram = to_kept[:, landmarks] + JITTER * np.eye(len(to_kept))
        for_iterate, for_offset = np.split(np.linalg.solve(gram, errors).T, 2)
        expansion.iterate[:, landmarks] += for_iterate
        expansion.mean_offset[:, landmarks] += for_offset
        expansion.norm2 = self.norm2(expansion, kernel) * expansion.scale**2
        expansion.project()

    @compiled
    def measure(self) -> None:
        for point in range(self.kept.size):
            distances2 = self.kept.distances2[self.measure_from(self.kept, point)]
            among = self.among_kept2[point]
            for j in range(len(among)):
                among[j] = distances2[j]
        for point in range(self.dropped.size):
            distances2 = self.kept.distances2[self.measure_from(self.dropped, point)]
            for j in range(self.to_landmarks2.shape[1]):
                self.to_landmarks2[point, j] = distances2[j * LANDMARK_SPACING]
            span = slice(point * N_NEIGHBOURS, (point + 1) * N_NEIGHBOURS)
            _find_nearest(
                distances2[: self.kept.size], self.neighbours[span], self.to_neighbours2[span]
            )

    @compiled
    def measure_from(self, source: Points, point: int) -> int:
        """Points are taken in order. Returns the slot that has this one's distances."""
        slot = point % N_AHEAD
        if slot == 0:
            n = min(N_AHEAD, source.size - point)
            for ahead in range(n):
                source.copy_point(point + ahead, self.block[ahead].x)
            self.kept.look_ahead(self.block[:n])
        self.kept.measure(self.block[slot].x, slot)
        return slot

    @compiled
    def hand_over(
        self, expansion: Expansion, kernel: KernelFunction, iterate: F32x2, offset: F32x2
    ) -> None:
        n, local2, system, norms2 = N_NEIGHBOURS, self.local2, self.system, self.kept.norms2
        for point in range(self.dropped.size):
            neighbours = self.neighbours[point * n : (point + 1) * n]
            for i in range(n):
                for j in range(i):
                    local2[i * (n + 1) + j] = self.among_kept2[neighbours[i], neighbours[j]]
                local2[i * (n + 1) + n] = self.to_neighbours2[point * n + i]
            kernel.evaluate(local2[: n * (n + 1)], norms2, 0.0, self.similarities)
            for i in range(n):
                for j in range(n + 1):
                    system[i, j] = self.similarities[i * (n + 1) + j] + LEVEL
                system[i, i] += JITTER
            _solve(system)
            for k in range(len(iterate)):
                for i in range(n):
                    expansion.iterate[k, neighbours[i]] += system[i, n] * iterate[k, point]
                    expansion.mean_offset[k, neighbours[i]] += system[i, n] * offset[k, point]

    @compiled
    def norm2(self, expansion: Expansion, kernel: KernelFunction) -> float:
        """αᵀKα, from one triangle of K."""
        norms2, norm2 = self.kept.norms2, 0.0
        for point in range(self.kept.size):
            kernel.evaluate(self.among_kept2[point, : point + 1], norms2, 0.0, self.similarities)
            self.similarities[point] /= 2
            for k in range(len(expansion.iterate)):
                alpha, product = expansion.iterate[k], np.float32(0)
                for j in range(point + 1):
                    product += self.similarities[j] * alpha[j]
                norm2 += 2.0 * alpha[point] * product
        return max(norm2, 0.0)


@inlined
def _find_nearest(distances2: F32, nearest: I64, nearest2: F32) -> None:
    worst = nearest2[-1]
    for j in range(len(distances2)):
        if distances2[j] < worst:
            place = N_NEIGHBOURS - 1
            while place > 0 and nearest2[place - 1] > distances2[j]:
                nearest[place], nearest2[place] = nearest[place - 1], nearest2[place - 1]
                place -= 1
            nearest[place], nearest2[place] = j, distances2[j]
            worst = nearest2[-1]


@inlined
def _solve(system: F64x2) -> None:
    """By Cholesky, in place: the lower triangle is the matrix, and the last column the vector."""
    n = N_NEIGHBOURS
    for i in range(n):
        for j in range(i + 1):
            rest = system[i, j]
            for m in range(j):
                rest -= system[i, m] * system[j, m]
            # The diagonal holds reciprocals.
            system[i, j] = rest * system[j, j] if j < i else 1 / math.sqrt(max(rest, JITTER))
        for m in range(i):
            system[i, n] -= system[i, m] * system[m, n]
        system[i, n] *= system[i, i]
    for i in range(n - 1, -1, -1):
        for m in range(i + 1, n):
            system[i, n] -= system[m, i] * system[m, n]
        system[i, n] *= system[i, i]
