"""Random Fourier features: k(x, x′) ≈ φ(x)·φ(x′), with φ = (cos ω_i·x, sin ω_i·x) / √(pairs)."""

from typing import ClassVar

import numpy as np

from ..._jit import elementary, simd
from ..._jit.arrays import F32, F64, I64, U64, F64x2, Flags, aligned_zeros, resized
from ..._jit.compiler import compiled, inlined
from ..._jit.simd import WIDE_LANES
from ..rows.example import BLOCK, LARGEST, Example, Features, Vector
from ..state import Merge, Sizes, require, saved, scratch, setting
from .feature_map import FeatureMap
from .hashing import random_bits

N_QUANTILES = 2**16
CACHED_FREQUENCIES = 2**21
MOST_TURNS = 2.0**26  # float64 holds such a phase to 1e-8, which is as near as `cos_sin` comes


class FourierMap(FeatureMap, saved_as="fourier"):
    """Coordinate j of ω_i is `radii[i]` times a draw that depends only on i and `keys[j]`.

    So features may come in any order or late, and a wide vocabulary needs no table: the draws of
    the first coordinates are cached, and the others are made again when needed.
    """

    name: ClassVar[str] = "random features"
    span: ClassVar[str] = "linear models on the random features"
    uses_keys: ClassVar[bool] = True

    keys: U64 = setting(shape=("coordinates",))
    quantiles: F32 = setting(shape=("levels",))  # of the law of the draws
    radii: F64 = setting(shape=("waves",))  # in turns for each unit of x; padded to whole packs
    amplitudes: F64 = setting(shape=("waves",))  # 0 in the padding
    origin: F64 = saved(shape=("coordinates",), merge=Merge.REFIT)  # a typical row, for merging

    frequencies: F64x2 = scratch()  # a row for each cached coordinate, then a spare
    cached_keys: U64 = scratch()
    phases: F64x2 = scratch()
    is_projected: Flags = scratch()
    fastest2: float = scratch()  # the largest squared radius

    def __init__(self, quantiles: F64, radii: F64, amplitude: float) -> None:
        room = simd.padded(len(radii), WIDE_LANES)
        amplitudes = resized(np.full(len(radii), amplitude), room)
        super().__init__(quantiles=quantiles, radii=resized(radii, room), amplitudes=amplitudes)

    @property
    def size(self) -> int:
        return 1 + 2 * len(self.radii)

    def rebuild(self) -> None:
        super().rebuild()
        room = len(self.radii)
        n_rows = 1 + min(len(self.keys), CACHED_FREQUENCIES // room)
        # Rows a power of two apart would all fall in the same few sets of the cache.
        self.frequencies = aligned_zeros((n_rows, room + WIDE_LANES))
        self.cached_keys = np.zeros(n_rows, np.uint64)
        self.phases = aligned_zeros((BLOCK, room))
        self.is_projected = np.zeros(BLOCK, bool)
        self.fastest2 = float(self.radii.max()) * float(self.radii.max())

    def check(self, sizes: Sizes) -> None:
        require(len(self.quantiles) == N_QUANTILES, "it lacks quantiles")
        require(len(self.radii) and len(self.radii) % WIDE_LANES == 0, "it lacks waves")

    def resize(self, n_coordinates: int) -> None:
        self.keys = resized(self.keys, n_coordinates)
        self.origin = resized(self.origin, n_coordinates)
        self.rebuild()

    def identify(self, coordinates: I64, keys: U64) -> None:
        self.keys[coordinates] = keys

    def waves(self) -> tuple[I64, I64]:
        """φ's coordinates for the cosines of the waves, and those for their sines."""
        cosines = 1 + np.flatnonzero(self.amplitudes)
        return cosines, cosines + len(self.radii)

    def frequencies_of(self, coordinates: I64) -> F64x2:
        """In radians, with a row for each coordinate and a column for each of `waves`."""
        n_waves = np.count_nonzero(self.amplitudes)
        rows = [
            2 * np.pi * self.frequencies[self.row_of(j), :n_waves] for j in coordinates.tolist()
        ]
        return np.reshape(rows, (len(coordinates), n_waves))

    def phases_at(self, coordinates: I64, values: F64) -> F64:
        """Of the row with these entries, in radians, for each of `waves`."""
        x, phases = Vector(1 + len(values)), np.zeros(len(self.radii))
        x.load([0, *coordinates], [0.0, *values])
        self.project_far(x, phases)
        return 2 * np.pi * phases[: np.count_nonzero(self.amplitudes)]

    @compiled
    def map(self, example: Example) -> Features:
        x, phases, phi = example.x, self.phases[example.slot], self.phi
        if x.norm2 * self.fastest2 > MOST_TURNS**2:
            self.project_far(x, phases)
        elif not self.is_projected[example.slot]:
            self.project(x, phases)
        self.is_projected[example.slot] = False
        phi.values[0] = x.values[0]
        squares = simd.zeros_like(phases)
        for i in range(0, len(phases), WIDE_LANES):
            cos, sin = elementary.cos_sin(simd.load(phases, i))
            amplitude = simd.load(self.amplitudes, i)
            cos, sin = amplitude * cos, amplitude * sin
            simd.store(phi.values, 1 + i, cos)
            simd.store(phi.values, 1 + len(phases) + i, sin)
            squares = squares + cos * cos + sin * sin
        phi.norm2 = x.values[0] ** 2 + simd.total(squares)
        return phi

    @compiled
    def project(self, x: Vector, phases: F64) -> None:
        phases[:] = 0.0
        for entry in range(1, x.n_familiar()):
            value = x.values[entry]
            if value != 0:
                frequencies = self.frequencies[self.row_of(x.coordinates[entry])]
                for i in range(0, len(phases), WIDE_LANES):
                    simd.store(phases, i, simd.load(phases, i) + simd.load(frequencies, i) * value)

    @compiled
    def project_far(self, x: Vector, phases: F64) -> None:
        """`project` without the whole turns, which would crowd out the fractions.

        A value's leading digits are taken apart, so that its neighbours round them as it does.
        """
        phases[:] = 0.0
        for entry in range(1, x.n_familiar()):
            frequencies = self.frequencies[self.row_of(x.coordinates[entry])]
            leading = np.float64(np.float32(max(-LARGEST, min(LARGEST, x.values[entry]))))
            for part in (leading, x.values[entry] - leading):
                for i in range(0, len(phases), WIDE_LANES):
                    turns = simd.load(frequencies, i) * part
                    fraction = turns - simd.nearest_integer(turns)
                    simd.store(phases, i, simd.load(phases, i) + fraction)

    @compiled
    def look_ahead(self, block: list[Example]) -> None:
        """Project four rows at a time, where they have the same cached coordinates."""
        cached = block[0].x
        is_cached = len(block) >= 4 and self.cache_all(cached)
        for slot in range(0, len(block) - 3, 4):
            if not _have_same_coordinates(cached, block[slot].x):
                cached = block[slot].x
                is_cached = self.cache_all(cached)
            is_alike = is_cached
            for other in range(slot + 1, slot + 4):
                is_alike = is_alike and _have_same_coordinates(cached, block[other].x)
            if is_alike:
                self.project_four(block[slot : slot + 4], self.phases[slot:])
                self.is_projected[slot : slot + 4] = True

    @compiled
    def cache_all(self, x: Vector) -> bool:
        """Draw the frequencies of x's coordinates. False if one has no row of its own."""
        for entry in range(1, x.n_familiar()):
            if x.coordinates[entry] >= len(self.frequencies) - 1:
                return False
            self.row_of(x.coordinates[entry])
        return True

    @compiled
    def project_four(self, rows: list[Example], phases: F64x2) -> None:
        first, table = rows[0].x, self.frequencies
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
        """The row of `frequencies` that holds this coordinate's, drawn again if need be."""
        row, key = min(coordinate, len(self.frequencies) - 1), self.keys[coordinate]
        frequencies = self.frequencies[row]
        if self.cached_keys[row] != key:
            self.cached_keys[row] = key
            for i in range(0, len(self.radii), 4):
                bits = random_bits(key, i)
                for part in range(4):
                    draw = self.quantiles[(bits >> np.uint64(16 * part)) & np.uint64(0xFFFF)]
                    frequencies[i + part] = self.radii[i + part] * draw
        return row


@inlined
def _have_same_coordinates(a: Vector, b: Vector) -> bool:
    are_same = a.size == b.size and a.n_novel == b.n_novel
    for i in range(0 if a.is_dense and b.is_dense else min(a.size, b.size)):
        are_same &= a.coordinates[i] == b.coordinates[i]
    return are_same
