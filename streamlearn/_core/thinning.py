"""Bounds an expansion: its least important points hand their coefficients to their neighbours."""

import math

import numpy as np

from .compiler import compiled, inlined
from .example import BLOCK, Example
from .expansion import Expansion, KernelMachine
from .points import Points
from .simd import padded
from .struct import F32, F64, I64, F32x2, F64x2, Struct, resized

KEPT_SHARE = 0.5
N_NEIGHBOURS = 8
LANDMARK_SPACING = 8
ALWAYS_KEPT = 8  # one point in this many
LEVEL = 1.0  # added to the kernel in a handover, so that it keeps the sum of the coefficients
JITTER = 1e-3  # neighbours may coincide, and their kernel values are float32


def thin(machine: KernelMachine, example: Example) -> None:
    """Replace each dropped φ(x) by its projection on the span of its nearest kept points.

    Under the Abel kernel near points screen off far ones, so this comes close to the projection
    on all of them, at the cost of one row of distances. The small errors lean the same way and add
    up to a smooth one, which is then projected on a few landmarks spread among the kept points.
    """
    points, expansions = machine.points, machine.expansions
    size = points.size
    importance = np.sum([_importance(expansion, size) for expansion in expansions], axis=0)
    importance[::ALWAYS_KEPT] = np.inf  # or they would all crowd along the borders of classes
    ranked = np.argsort(-importance, kind="stable")
    kept, dropped = np.split(ranked, [int(KEPT_SHARE * size)])
    kept.sort()

    coefficients = [(e.iterate[:, dropped], e.remainder[:, dropped]) for e in expansions]
    for expansion in expansions:
        expansion.keep(kept)
    machine.points = points.subset(kept)
    machine.reserve(example, size)

    handover = Handover(machine.points, points.subset(dropped))
    handover.measure()
    for expansion, (iterate, remainder) in zip(expansions, coefficients, strict=True):
        handover.apply(expansion, np.ascontiguousarray(iterate), np.ascontiguousarray(remainder))


def _importance(expansion: Expansion, size: int) -> F64:
    last, mean = expansion.sgd.plain(expansion.iterate[:, :size], expansion.remainder[:, :size])
    energy = np.sum(last * last + mean * mean, axis=0)
    return energy / max(energy.sum(), 1e-300)


def _kernel_values(expansion: Expansion, distances2: F32x2) -> F32x2:
    values = resized(distances2.ravel(), padded(distances2.size))
    expansion.profile.evaluate(values, values, 0.0, values)  # a radial kernel needs no norms
    return values[: distances2.size].reshape(distances2.shape)


class Handover(Struct):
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
        width = int(
            max(np.diff(points.starts[: points.size + 1]).max() for points in (kept, dropped))
        )
        n_pairs = dropped.size * N_NEIGHBOURS
        local_room = padded(N_NEIGHBOURS * (N_NEIGHBOURS + 1))
        super().__init__(
            kept=kept,
            dropped=dropped,
            among_kept2=np.zeros((kept.size, padded(kept.size)), np.float32),
            to_landmarks2=np.zeros((dropped.size, -(-kept.size // LANDMARK_SPACING)), np.float32),
            neighbours=np.zeros(n_pairs, np.int64),
            to_neighbours2=np.full(n_pairs, np.inf, np.float32),
            block=[Example(lane, width, 0) for lane in range(BLOCK)],
            local2=np.zeros(local_room, np.float32),
            similarities=np.zeros(max(padded(kept.size), local_room), np.float32),
            system=np.zeros((N_NEIGHBOURS, N_NEIGHBOURS + 1)),
        )

    def apply(self, expansion: Expansion, iterate: F32x2, remainder: F32x2) -> None:
        """Give the kept points these coefficients of the dropped ones."""
        n, landmarks = self.kept.size, slice(0, self.kept.size, LANDMARK_SPACING)
        before = np.vstack([expansion.iterate[:, :n], expansion.remainder[:, :n]])
        self.hand_over(expansion, iterate, remainder)
        handed = np.vstack([expansion.iterate[:, :n], expansion.remainder[:, :n]]) - before
        to_kept = _kernel_values(expansion, self.among_kept2[landmarks, :n])
        to_dropped = _kernel_values(expansion, self.to_landmarks2).T
        errors = to_dropped @ np.vstack([iterate, remainder]).T - to_kept @ handed.T
        gram = to_kept[:, landmarks] + JITTER * np.eye(len(to_kept))
        for_iterate, for_remainder = np.split(np.linalg.solve(gram, errors).T, 2)
        expansion.iterate[:, landmarks] += for_iterate
        expansion.remainder[:, landmarks] += for_remainder
        expansion.sgd.project(self.norm2(expansion) * expansion.sgd.scale**2)

    @compiled
    def measure(self) -> None:
        for point in range(self.kept.size):
            distances2 = self.kept._distances2[self.measure_from(self.kept, point)]
            among = self.among_kept2[point]
            for j in range(len(among)):
                among[j] = distances2[j]
        for point in range(self.dropped.size):
            distances2 = self.kept._distances2[self.measure_from(self.dropped, point)]
            for j in range(self.to_landmarks2.shape[1]):
                self.to_landmarks2[point, j] = distances2[j * LANDMARK_SPACING]
            span = slice(point * N_NEIGHBOURS, (point + 1) * N_NEIGHBOURS)
            _find_nearest(
                distances2[: self.kept.size], self.neighbours[span], self.to_neighbours2[span]
            )

    @compiled
    def measure_from(self, source: Points, point: int) -> int:
        """Points are taken in order. Returns the lane that has this one's distances."""
        lane = point % BLOCK
        if lane == 0:
            n = min(BLOCK, source.size - point)
            for ahead in range(n):
                source.copy_point(point + ahead, self.block[ahead].x)
            self.kept.look_ahead(self.block[:n])
        self.kept.measure(self.block[lane].x, lane)
        return lane

    @compiled
    def hand_over(self, expansion: Expansion, iterate: F32x2, remainder: F32x2) -> None:
        n, local2, system, norms2 = N_NEIGHBOURS, self.local2, self.system, self.kept._norms2
        for point in range(self.dropped.size):
            neighbours = self.neighbours[point * n : (point + 1) * n]
            for i in range(n):
                for j in range(i):
                    local2[i * (n + 1) + j] = self.among_kept2[neighbours[i], neighbours[j]]
                local2[i * (n + 1) + n] = self.to_neighbours2[point * n + i]
            expansion.profile.evaluate(local2[: n * (n + 1)], norms2, 0.0, self.similarities)
            for i in range(n):
                for j in range(n + 1):
                    system[i, j] = self.similarities[i * (n + 1) + j] + LEVEL
                system[i, i] += JITTER
            _solve(system)
            for k in range(len(iterate)):
                for i in range(n):
                    expansion.iterate[k, neighbours[i]] += system[i, n] * iterate[k, point]
                    expansion.remainder[k, neighbours[i]] += system[i, n] * remainder[k, point]

    @compiled
    def norm2(self, expansion: Expansion) -> float:
        """αᵀKα, from one triangle of K."""
        norms2, norm2 = self.kept._norms2, 0.0
        for point in range(self.kept.size):
            expansion.profile.evaluate(
                self.among_kept2[point, : point + 1], norms2, 0.0, self.similarities
            )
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
