"""Turns raw rows and targets into the bounded numbers that SGD learns from."""

import math

import numpy as np

from . import simd
from .compiler import compiled, inlined
from .example import LARGEST, Example, Vector
from .moments import FAR, Moments
from .simd import WIDE_LANES
from .struct import F64, Struct

SETTLING_COUNT = 16  # a feature grows to its full size over this many values
COMMON_NOVELTY = 0.1  # of the rows
WARY_COUNT = 100  # serving clips a feature until it has been seen this often
WARY_FACTOR = 10  # ... and, once it has been clipped, until it has been seen this many times more


class Scaler(Struct):
    """Scales each row by the rows before it, so that serving and learning see the same features.

    When standardising, a number owns the even coordinate of a pair and its presence the odd one.
    Odd coordinates that arrive in a row, such as categories, pass through as they are.
    """

    standardize: bool
    standardize_target: bool
    marks_novel: bool
    clip: float
    intercept: float
    n_rows: int
    n_novel_rows: int  # that brought a feature; counted only if `marks_novel`
    features: Moments
    targets: Moments

    @compiled
    def scale(self, row: Vector, example: Example) -> None:
        x = example.x
        x.values[0] = self.intercept
        x.is_dense = False
        if self.standardize:
            self.standardize_row(row, example)
            x.n_novel = 0
            if self.marks_novel and not self.expects_novelty():
                self.move_novel_to_end(x)
            return
        coordinates, values, norm2 = x.coordinates[1:], x.values[1:], self.intercept**2
        for i in range(row.size):
            coordinates[i] = row.coordinates[i]
            values[i] = row.values[i]
            norm2 += values[i] * values[i]
        x.size, x.norm2 = row.size + 1, norm2

    @inlined
    def copy_dense(self, cells: F64, x: Vector) -> None:
        """`scale` for an unscaled row whose cells are coordinates 1, 2, 3 …"""
        if not x.is_dense or x.size != len(cells) + 1:
            for i in range(len(x.values)):
                x.coordinates[i], x.values[i] = i, 0.0
            x.size, x.is_dense = len(cells) + 1, True
        x.values[0] = self.intercept
        squares, n_packed = simd.zeros_like(cells), len(cells) - len(cells) % WIDE_LANES
        for i in range(0, n_packed, WIDE_LANES):
            pack = simd.load(cells, i)
            simd.store(x.values, i + 1, pack)
            squares = squares + pack * pack
        norm2 = self.intercept**2 + simd.total(squares)
        for i in range(len(cells) % WIDE_LANES):
            x.values[np.uint32(n_packed + i + 1)] = cell = cells[np.uint32(n_packed + i)]
            norm2 += cell * cell
        x.norm2 = norm2

    @inlined
    def standardize_row(self, row: Vector, example: Example) -> None:
        table, clip, n_rows = self.features.table, self.clip, float(self.n_rows)
        x, excess = example.x, example.excess
        excess.size = 0
        end, norm2, farthest = 1, self.intercept**2, FAR
        for i in range(row.size):
            coordinate, value = row.coordinates[i], row.values[i]
            if coordinate & 1:
                end, norm2 = x.put(end, coordinate, value), norm2 + value * value
                continue
            moment = table[coordinate >> 1]
            count = moment.count
            # A deviation from few values is a guess, and a rare feature's would swamp the row.
            size = min(1.0, count / SETTLING_COUNT)
            if count < n_rows:
                # Weighted by how often it is absent: what is always there would copy the intercept.
                presence = 1 - count / n_rows
                end, norm2 = x.put(end, coordinate + 1, presence), norm2 + presence * presence
            if moment.deviation == 0:
                continue
            if count < n_rows:
                size *= math.sqrt(count / (n_rows - moment.first_row))
            z = (value - moment.mean) / moment.deviation
            if abs(z) > min(clip, FAR):
                z = max(-LARGEST, min(LARGEST, z))
                clipped = max(-clip, min(clip, z))
                if clipped != z and count >= max(WARY_COUNT, moment.wary_until):
                    excess.append(coordinate, size * (z - clipped))
                z, farthest = clipped, max(farthest, abs(clipped))
            end, norm2 = x.put(end, coordinate, size * z), norm2 + (size * z) ** 2
        x.size, x.norm2 = end, norm2
        example.trust = (FAR / farthest) ** 2

    @inlined
    def expects_novelty(self) -> bool:
        """As in text, where new words are common and say something about the row."""
        return self.n_novel_rows > COMMON_NOVELTY * self.n_rows

    @compiled
    def move_novel_to_end(self, x: Vector) -> None:
        """A stray key would otherwise put a row far from every stored point."""
        coordinates, values, end = x.coordinates, x.values, x.size
        for i in range(x.size - 1, 0, -1):
            if self.features.table[coordinates[i] >> 1].count == 0:
                end -= 1
                coordinates[i], coordinates[end] = coordinates[end], coordinates[i]
                values[i], values[end] = values[end], values[i]
        x.n_novel = x.size - end

    @inlined
    def observe(self, row: Vector) -> None:
        if self.standardize:
            self.observe_features(row)
        self.n_rows += 1

    @compiled
    def observe_features(self, row: Vector) -> None:
        table, clip = self.features.table, self.clip
        is_novel = False
        for i in range(row.size):
            coordinate, value = row.coordinates[i], row.values[i]
            moment = table[coordinate >> 1]
            if self.marks_novel:
                is_novel |= moment.count == 0
                moment.count += coordinate & 1
            if coordinate & 1:
                continue
            if moment.count < SETTLING_COUNT:
                moment.first_row = moment.first_row if moment.count else self.n_rows
            elif abs(value - moment.mean) > clip * moment.deviation:
                moment.wary_until = WARY_FACTOR * moment.count
            self.features.observe(moment, value, FAR)
        self.n_novel_rows += is_novel

    @inlined
    def note_target_units(self, example: Example) -> None:
        if self.standardize_target:
            for k in range(len(example.target)):
                example.target_offset[k] = self.targets.table[k].mean
                example.target_unit[k] = self.targets.table[k].deviation

    @inlined
    def scale_and_observe_target(self, example: Example) -> None:
        for k in range(len(example.target)):
            value = example.raw_target[k]
            if self.standardize_target and not math.isnan(value):
                example.target[k] = self.targets.scale_and_observe(self.targets.table[k], value)
            else:
                example.target[k] = value
