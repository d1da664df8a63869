"""Random Fourier features: k(x, x′) ≈ z(x)·z(x′), with z = (cos ω_i·x, sin ω_i·x) / √(pairs)."""

from typing import Any

import numpy as np

from . import elementary, simd
from .compiler import compiled, inlined
from .example import BLOCK, Example, Vector
from .expansion import KernelMachine
from .head import WeightedHead
from .points import Points
from .sgd import Sgd
from .simd import WIDE_LANES
from .struct import F32, F64, U64, F64x2, Flags, aligned_zeros, resized
from .weights import Weights

N_QUANTILES = 2**16
CACHED_FREQUENCIES = 2**21


class Fourier(WeightedHead):
    """Coordinate j of ω_i is `radii[i]` times a draw that depends only on i and `keys[j]`.

    So features may come in any order or late, and a wide vocabulary needs no table: the draws of
    the first coordinates are cached, and the others are made again when needed.
    """

    keys: U64
    quantiles: F32  # of the law of the draws
    radii: F64  # in turns for each unit of x; padded to whole packs
    amplitudes: F64  # 0 in the padding

    _frequencies: F64x2  # a row for each cached coordinate, then a spare
    _cached_keys: U64
    _phases: F64x2
    _is_projected: Flags
    _features: Vector
    _no_excess: Vector

    def __init__(self, sgd: Sgd, quantiles: F32, radii: F64, amplitude: float) -> None:
        room = simd.padded(len(radii), WIDE_LANES)
        super().__init__(
            weights=Weights(sgd, 1 + 2 * room),
            quantiles=quantiles,
            radii=resized(radii, room),
            amplitudes=resized(np.full(len(radii), amplitude), room),
        )

    def rebuild(self) -> None:
        room = len(self.radii)
        n_rows = 1 + min(len(self.keys), CACHED_FREQUENCIES // room)
        # Rows a power of two apart would all fall in the same few sets of the cache.
        self._frequencies = aligned_zeros((n_rows, room + WIDE_LANES))
        self._cached_keys = np.zeros(n_rows, np.uint64)
        self._phases = aligned_zeros((BLOCK, room))
        self._is_projected = np.zeros(BLOCK, bool)
        self._features, self._no_excess = Vector(is_dense=True), Vector()
        self._features.reserve(1 + 2 * room)
        self._features.size = 1 + 2 * room

    def resize(self, n_coordinates: int) -> None:
        self.keys = resized(self.keys, n_coordinates)
        self.rebuild()

    def fold(self, machine: KernelMachine, intercept: float) -> None:
        """Take over an expansion as w = Σ α_j z(x_j), with its average and its gradient sum."""
        points, expansion = machine.points, machine.space()
        coefficients = np.vstack([expansion.iterate, expansion.remainder, expansion.gradient_sum])
        folded = np.zeros((len(coefficients), self._features.size))
        x = Vector()
        x.reserve(1 + int(np.diff(points.starts[: points.size + 1]).max(initial=0)))
        x.values[0] = intercept
        self.add_up(points, coefficients.astype(float), x, folded)
        self.weights.assign(*np.split(folded, 3))

    @compiled
    def add_up(self, points: Points, coefficients: F64x2, x: Vector, out: F64x2) -> None:
        for point in range(points.size):
            points.copy_point(point, x)
            self.map(x, 0)
            for row in range(len(out)):
                for i in range(self._features.size):
                    out[row, i] += coefficients[row, point] * self._features.values[i]

    @compiled
    def evaluate(self, example: Example) -> None:
        self.map(example.x, example.lane)
        self.weights.evaluate(self._features, self._no_excess)

    @inlined
    def learn(self, example: Example) -> None:
        self.weights.learn(example, self._features)

    @compiled
    def map(self, x: Vector, lane: int) -> None:
        phases, features = self._phases[lane], self._features
        if not self._is_projected[lane]:
            self.project(x, phases)
        self._is_projected[lane] = False
        features.values[0] = x.values[0]
        squares = simd.zeros_like(phases)
        for i in range(0, len(phases), WIDE_LANES):
            cos, sin = elementary.cos_sin(simd.load(phases, i))
            amplitude = simd.load(self.amplitudes, i)
            cos, sin = amplitude * cos, amplitude * sin
            simd.store(features.values, 1 + i, cos)
            simd.store(features.values, 1 + len(phases) + i, sin)
            squares = squares + cos * cos + sin * sin
        features.norm2 = x.values[0] ** 2 + simd.total(squares)

    @compiled
    def project(self, x: Vector, phases: F64) -> None:
        phases[:] = 0.0
        for entry in range(1, x.n_familiar()):
            value = x.values[entry]
            if value != 0:
                frequencies = self._frequencies[self.row_of(x.coordinates[entry])]
                for i in range(0, len(phases), WIDE_LANES):
                    simd.store(phases, i, simd.load(phases, i) + simd.load(frequencies, i) * value)

    @compiled
    def look_ahead(self, block: Any) -> None:
        """Project four rows at a time, where they have the same cached coordinates."""
        cached = block[0].x
        is_cached = len(block) >= 4 and self.cache_all(cached)
        for lane in range(0, len(block) - 3, 4):
            if not _have_same_coordinates(cached, block[lane].x):
                cached = block[lane].x
                is_cached = self.cache_all(cached)
            is_alike = is_cached
            for other in range(lane + 1, lane + 4):
                is_alike = is_alike and _have_same_coordinates(cached, block[other].x)
            if is_alike:
                self.project_four(block[lane : lane + 4], self._phases[lane:])
                self._is_projected[lane : lane + 4] = True

    @compiled
    def cache_all(self, x: Vector) -> bool:
        """Draw the frequencies of x's coordinates. False if one has no row of its own."""
        for entry in range(1, x.n_familiar()):
            if x.coordinates[entry] >= len(self._frequencies) - 1:
                return False
            self.row_of(x.coordinates[entry])
        return True

    @compiled
    def project_four(self, rows: Any, phases: F64x2) -> None:
        first, table = rows[0].x, self._frequencies
        xa, xb, xc, xd = first.values, rows[1].x.values, rows[2].x.values, rows[3].x.values
        for i in range(0, phases.shape[1], WIDE_LANES):
            a = b = c = d = simd.zeros_like(table)
            for entry in range(1, first.n_familiar()):
                frequencies = simd.load(table[simd.item(first.coordinates, entry)], i)
                a = a + frequencies * simd.item(xa, entry)
                b = b + frequencies * simd.item(xb, entry)
                c = c + frequencies * simd.item(xc, entry)
                d = d + frequencies * simd.item(xd, entry)
            simd.store(phases[0], i, a)
            simd.store(phases[1], i, b)
            simd.store(phases[2], i, c)
            simd.store(phases[3], i, d)

    @compiled
    def row_of(self, coordinate: int) -> int:
        """The row of `_frequencies` that holds this coordinate's, drawn again if need be."""
        row, key = min(coordinate, len(self._frequencies) - 1), self.keys[coordinate]
        frequencies = self._frequencies[row]
        if self._cached_keys[row] != key:
            self._cached_keys[row] = key
            for i in range(0, len(self.radii), 4):
                bits = scramble(key + np.uint64(i) * GOLDEN)
                for part in range(4):
                    draw = self.quantiles[np.uint16(bits >> np.uint64(16 * part))]
                    frequencies[i + part] = self.radii[i + part] * draw
        return row


GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@inlined
def scramble(bits: Any) -> Any:
    """The output function of the SplitMix64 generator."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def _have_same_coordinates(a: Vector, b: Vector) -> bool:
    are_same = a.size == b.size and a.n_novel == b.n_novel
    for i in range(0 if a.is_dense and b.is_dense else min(a.size, b.size)):
        are_same &= a.coordinates[i] == b.coordinates[i]
    return are_same
