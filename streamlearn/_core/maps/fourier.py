"""Random Fourier features: k(x, x′) ≈ φ(x)·φ(x′), with φ = (cos ω_i·x, sin ω_i·x) / √(pairs)."""

from typing import ClassVar

import numpy as np

from ..._jit import elementary, pairs, simd
from ..._jit.arrays import F32, F64, I64, U32, U64, F32x2, F64x2, Flags, aligned_zeros, resized
from ..._jit.compiler import compiled, inlined
from ..._jit.pairs import PAIR
from ..._jit.simd import LANES, WIDE_LANES
from ..rows.example import BLOCK, LARGEST, Example, Features, Vector
from ..state import Merge, Sizes, require, saved, scratch, setting
from .feature_map import FeatureMap
from .hashing import random_bits

N_QUANTILES = 2**16
CACHED_FREQUENCIES = 2**21
NEAR_TURNS = 8.0  # float32 holds such a phase to a millionth of a turn
MOST_TURNS = 2.0**26  # float64 holds such a phase to 1e-8, which is as near as `cos_sin` comes
FAST_ONE_IN = 8  # of the waves: the fastest, which can be projected apart from the others


class FourierMap(FeatureMap, saved_as="fourier"):
    """Coordinate j of ω_i is `radii[i]` times a draw that depends only on i and `keys[j]`.

    So features may come in any order or late, and a wide vocabulary needs no table: the draws of
    the first coordinates are cached, and the others are made again when needed.

    A row is mapped in float32, unless it is so far from 0 that its phases would be lost. Under
    a heavy-tailed law of radii, a few fast waves need float64 on rows that are near for the rest.
    """

    name: ClassVar[str] = "random features"
    span: ClassVar[str] = "linear models on the random features"
    looks_ahead: ClassVar[bool] = True
    uses_keys: ClassVar[bool] = True

    keys: U64 = setting(shape=("coordinates",))
    quantiles: F32 = setting(shape=("levels",))  # of the law of the draws
    radii: F64 = setting(shape=("waves",))  # in turns for each unit of x; padded to whole packs
    amplitudes: F64 = setting(shape=("waves",))  # 0 in the padding
    origin: F64 = saved(shape=("coordinates",), merge=Merge.REFIT)  # a typical row, for merging

    draws: F32x2 = scratch()  # a row for each cached coordinate, then a spare
    fast_draws: F32x2 = scratch()  # its columns for the fast waves
    cached_keys: U64 = scratch()
    fast_waves: I64 = scratch()
    fast_radii: F64 = scratch()
    fastest2: float = scratch()  # the largest squared radius
    fastest_other2: float = scratch()  # and the largest but for the fast waves'
    phases: F64 = scratch()  # in turns, of the waves that were last projected in float64

    # For near rows, in float32.
    narrow_radii: F32 = scratch()
    narrow_amplitudes: F32 = scratch()
    narrow_phi: F32 = scratch()
    narrow_values: F32x2 = scratch()  # for each four rows of a block, their values interleaved
    projections: F32x2 = scratch()  # for each slot, the row's products with the draws
    is_projected: Flags = scratch()
    entries: U32 = scratch()  # see `entries_in_order`

    def __init__(self, quantiles: F64, radii: F64, amplitude: float) -> None:
        room = simd.padded(len(radii), WIDE_LANES)
        amplitudes = resized(np.full(len(radii), amplitude), room)
        super().__init__(quantiles=quantiles, radii=resized(radii, room), amplitudes=amplitudes)

    @property
    def size(self) -> int:
        return 1 + 2 * len(self.radii)

    def rebuild(self) -> None:
        super().rebuild()
        n_waves, room = len(self.radii), simd.padded(len(self.radii), PAIR)
        n_rows = 1 + min(len(self.keys), CACHED_FREQUENCIES // n_waves)
        # Rows a power of two apart would all fall in the same few sets of the cache.
        self.draws = aligned_zeros((n_rows, room + LANES), np.float32)
        self.projections = aligned_zeros((BLOCK, room + LANES), np.float32)
        self.cached_keys, self.is_projected = np.zeros(n_rows, np.uint64), np.zeros(BLOCK, bool)
        self.phases, self.entries = aligned_zeros([n_waves]), np.zeros(len(self.keys), np.uint32)
        by_speed = np.argsort(-self.radii, kind="stable")
        n_fast = np.count_nonzero(self.radii) // (FAST_ONE_IN * WIDE_LANES) * WIDE_LANES
        self.fast_waves, self.fast_radii = by_speed[:n_fast], self.radii[by_speed[:n_fast]]
        self.fast_draws = np.zeros((n_rows, n_fast), np.float32)
        fastest, other = float(self.radii[by_speed[0]]), float(self.radii[by_speed[n_fast]])
        self.fastest2, self.fastest_other2 = fastest * fastest, other * other
        self.narrow_radii = resized(self.radii.clip(max=LARGEST).astype(np.float32), room)
        self.narrow_amplitudes = resized(self.amplitudes.astype(np.float32), room)
        self.narrow_phi = aligned_zeros([1 + n_waves + room], np.float32)
        self.narrow_values = np.zeros((BLOCK // 4, 4 * n_rows), np.float32)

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
        rows = [self.draws[self.row_of(j), :n_waves].astype(float) for j in coordinates.tolist()]
        return 2 * np.pi * (self.radii[:n_waves] * np.reshape(rows, (len(coordinates), n_waves)))

    def phases_at(self, coordinates: I64, values: F64) -> F64:
        """Of the row with these entries, in radians, for each of `waves`."""
        x, phases = Vector(1 + len(values)), np.zeros(len(self.radii))
        x.load([0, *coordinates], [0.0, *values])
        self.project_far(x, self.draws, self.radii, phases, True)
        return 2 * np.pi * phases[: np.count_nonzero(self.amplitudes)]

    @compiled
    def map(self, example: Example) -> Features:
        x, phi, projections = example.x, self.phi, self.projections[example.slot]
        most_turns2 = x.norm2 * self.fastest2
        if self.is_far(x):
            self.project_far(x, self.draws, self.radii, self.phases, most_turns2 > MOST_TURNS**2)
            self.write_far_waves()
        else:
            if not self.is_projected[example.slot]:
                self.project(x, projections)
            if most_turns2 > NEAR_TURNS**2:
                self.correct_fast_waves(x, projections, most_turns2 > MOST_TURNS**2)
            self.write_waves(projections)
        self.is_projected[example.slot] = False
        phi.values[0] = x.values[0]
        phi.norm2 += x.values[0] ** 2
        return phi

    @inlined
    def is_far(self, x: Vector) -> bool:
        return x.norm2 * self.fastest_other2 > NEAR_TURNS**2 or x.norm2 > LARGEST

    @inlined
    def correct_fast_waves(self, x: Vector, projections: F32, splits_values: bool) -> None:
        """Give them the projections that are less than a turn from 0, and have the same phases."""
        phases, radii = self.phases, self.fast_radii
        self.project_far(x, self.fast_draws, radii, phases[: len(radii)], splits_values)
        for i in range(len(radii)):
            projections[self.fast_waves[i]] = (phases[i] - np.rint(phases[i])) / radii[i]

    @inlined
    def write_waves(self, projections: F32) -> None:
        """φ and its norm, with an intercept of 0."""
        narrow, phi, n_waves = self.narrow_phi, self.phi, len(self.radii)
        # Backwards, as the last pack of cosines may reach into the first sines.
        for i in range((n_waves - 1) // LANES * LANES, -1, -LANES):
            turns = simd.load(projections, i) * simd.load(self.narrow_radii, i)
            cos, sin = elementary.cos_sin(turns)
            amplitude = simd.load(self.narrow_amplitudes, i)
            simd.store(narrow, 1 + i, amplitude * cos)
            simd.store(narrow, 1 + n_waves + i, amplitude * sin)
        left2 = right2 = simd.zeros_like(phi.values)
        for i in range(0, 2 * n_waves, LANES):
            left, right = simd.load_widened(narrow, i), simd.load_widened(narrow, i + WIDE_LANES)
            simd.store(phi.values, i, left)
            simd.store(phi.values, i + WIDE_LANES, right)
            left2, right2 = left2 + left * left, right2 + right * right
        phi.values[2 * n_waves] = narrow[2 * n_waves]
        phi.norm2 = simd.total(left2 + right2) + phi.values[2 * n_waves] ** 2

    @inlined
    def write_far_waves(self) -> None:
        """`write_waves` in float64, from `phases`."""
        phases, phi = self.phases, self.phi
        squares = simd.zeros_like(phases)
        for i in range(0, len(phases), WIDE_LANES):
            cos, sin = elementary.cos_sin(simd.load(phases, i))
            amplitude = simd.load(self.amplitudes, i)
            cos, sin = amplitude * cos, amplitude * sin
            simd.store(phi.values, 1 + i, cos)
            simd.store(phi.values, 1 + len(phases) + i, sin)
            squares = squares + cos * cos + sin * sin
        phi.norm2 = simd.total(squares)

    @compiled
    def entries_in_order(self, x: Vector) -> U32:
        """Those to project, by coordinate, so that sums round alike for any order of a dict's keys.

        It is Shell's sort, which needs no other memory.
        """
        entries, coordinates, gap = self.entries[: x.n_familiar() - 1], x.coordinates, 1
        for i in range(len(entries)):
            entries[i] = 1 + i
        while 3 * gap + 1 < len(entries):
            gap = 3 * gap + 1
        while gap:
            for i in range(gap, len(entries)):
                entry, place = entries[i], i
                while place >= gap and coordinates[entries[place - gap]] > coordinates[entry]:
                    entries[place], place = entries[place - gap], place - gap
                entries[place] = entry
            gap //= 3
        return entries

    @compiled
    def project(self, x: Vector, out: F32) -> None:
        out[:] = 0.0
        for entry in self.entries_in_order(x):
            value = x.values[entry]
            if value != 0:
                draws = self.draws[self.row_of(x.coordinates[entry])]
                for i in range(0, len(self.radii), LANES):
                    simd.store(out, i, simd.load(out, i) + simd.load(draws, i) * value)

    @compiled
    def project_far(
        self, x: Vector, table: F32x2, radii: F64, phases: F64, splits_values: bool
    ) -> None:
        """Some waves' phases, in float64.

        Past `MOST_TURNS`, whole turns would crowd out the fractions, so each term drops its own.
        A value's leading digits are then taken apart, so that its neighbours round them as it does.
        """
        phases[:] = 0.0
        for entry in range(1, x.n_familiar()):
            draws, value = table[self.row_of(x.coordinates[entry])], x.values[entry]
            if splits_values:
                leading = np.float64(np.float32(max(-LARGEST, min(LARGEST, value))))
                _add_fractions(phases, radii, draws, leading)
                _add_fractions(phases, radii, draws, value - leading)
            else:
                for i in range(0, len(phases), WIDE_LANES):
                    simd.store(
                        phases, i, simd.load(phases, i) + simd.load_widened(draws, i) * value
                    )
        for i in range(0, 0 if splits_values else len(phases), WIDE_LANES):
            simd.store(phases, i, simd.load(phases, i) * simd.load(radii, i))

    @compiled
    def look_ahead(self, block: list[Example]) -> None:
        """Project together each run of rows that have the same cached coordinates.

        Where the first is far, the others mostly are too, and the work would be wasted.
        """
        start = 0
        while start < len(block):
            first, end = block[start].x, start + 1
            while end < len(block) and _have_same_coordinates(first, block[end].x):
                end += 1
            n_rows = (end - start) // 4 * 4
            if n_rows and not self.is_far(first) and self.cache_all(first):
                self.project_fours(block[start : start + n_rows], self.projections[start:])
                self.is_projected[start : start + n_rows] = True
            start = end

    @compiled
    def cache_all(self, x: Vector) -> bool:
        """Draw the frequencies of x's coordinates. False if one has no row of its own."""
        for entry in range(1, x.n_familiar()):
            if x.coordinates[entry] >= len(self.draws) - 1:
                return False
            self.row_of(x.coordinates[entry])
        return True

    @compiled
    def project_fours(self, rows: list[Example], out: F32x2) -> None:
        """`project`, for four rows and a pair of packs at a time, whose sums stay in registers."""
        entries, coordinates = self.entries_in_order(rows[0].x), rows[0].x.coordinates
        for row in range(len(rows)):
            values, given = self.narrow_values[row // 4, row % 4 :], rows[row].x.values
            for entry in range(len(entries)):
                values[4 * entry] = given[entries[entry]]
        for entry in range(len(entries)):  # from here on, only their coordinates are needed
            entries[entry] = coordinates[entries[entry]]
        for i in range(0, len(self.narrow_radii), pairs.STEP):
            for row in range(0, len(rows), 4):
                values, zeros = self.narrow_values[row // 4], simd.zeros_like(out)
                a = b = c = d = zeros, zeros
                for entry in range(len(entries)):
                    draws = pairs.load(self.draws[simd.item(entries, entry)], i, LANES)
                    a = pairs.plus_product(a, draws, simd.item(values, 4 * entry))
                    b = pairs.plus_product(b, draws, simd.item(values, 4 * entry + 1))
                    c = pairs.plus_product(c, draws, simd.item(values, 4 * entry + 2))
                    d = pairs.plus_product(d, draws, simd.item(values, 4 * entry + 3))
                pairs.store(out[row], i, a)
                pairs.store(out[row + 1], i, b)
                pairs.store(out[row + 2], i, c)
                pairs.store(out[row + 3], i, d)

    @compiled
    def row_of(self, coordinate: int) -> int:
        """The row of `draws` that holds this coordinate's, drawn again if need be."""
        row, key = min(coordinate, len(self.draws) - 1), self.keys[coordinate]
        draws = self.draws[row]
        if self.cached_keys[row] != key:
            self.cached_keys[row] = key
            for i in range(0, len(self.radii), 4):
                bits = random_bits(key, i)
                for part in range(4):
                    level = (bits >> np.uint64(16 * part)) & np.uint64(0xFFFF)
                    draws[i + part] = self.quantiles[level]
            for i in range(len(self.fast_waves)):
                self.fast_draws[row, i] = draws[self.fast_waves[i]]
        return row


@inlined
def _add_fractions(phases: F64, radii: F64, draws: F32, value: float) -> None:
    for i in range(0, len(phases) if value else 0, WIDE_LANES):
        turns = simd.load(radii, i) * simd.load_widened(draws, i) * value
        simd.store(phases, i, simd.load(phases, i) + (turns - simd.nearest_integer(turns)))


@inlined
def _have_same_coordinates(a: Vector, b: Vector) -> bool:
    are_same = a.size == b.size and a.n_novel == b.n_novel
    are_regular = (a.is_dense and b.is_dense) or (a.is_strided and b.is_strided)
    for i in range(0 if are_regular else min(a.size, b.size)):
        are_same &= a.coordinates[i] == b.coordinates[i]
    return are_same
