"""Turns raw rows and targets into the bounded numbers that SGD learns from."""

import math

from .compiler import compiled, inlined
from .example import Example, Vector
from .moments import FAR, Moments
from .struct import F64, Struct

SETTLING_COUNT = 16  # a feature grows to its full size over this many values
WARY_COUNT = 100  # serving clips a feature until it has been seen this often
WARY_FACTOR = 10  # ... and, once it has been clipped, until it has been seen this many times more


class Scaler(Struct):
    """Scales each row by the rows before it, so that serving and learning see the same features.

    When standardising, a number owns the even coordinate of a pair and its presence the odd one.
    Odd coordinates that arrive in a row, such as categories, pass through as they are.
    """

    standardize: bool
    standardize_target: bool
    clip: float
    intercept: float
    n_rows: int
    features: Moments
    targets: Moments

    @compiled
    def scale(self, row: Vector, example: Example) -> None:
        x = example.x
        x.coordinates[0] = 0
        x.values[0] = self.intercept
        if self.standardize:
            self.standardize_row(row, example)
        else:
            coordinates, values = x.coordinates[1:], x.values[1:]
            for i in range(row.size):
                coordinates[i] = row.coordinates[i]
                values[i] = row.values[i]
            x.size = row.size + 1
        x.is_dense = False
        x.measure()

    @inlined
    def copy_dense(self, cells: F64, x: Vector) -> None:
        """`scale` for an unscaled row whose cells are coordinates 1, 2, 3 …"""
        if not x.is_dense or x.size <= len(cells):
            for i in range(len(cells) + 1):
                x.coordinates[i] = i
        x.values[0] = self.intercept
        values = x.values[1:]
        for i in range(len(cells)):
            values[i] = cells[i]
        x.size = len(cells) + 1
        x.is_dense = True
        x.measure()

    @compiled
    def standardize_row(self, row: Vector, example: Example) -> None:
        coordinates, values, table = row.coordinates, row.values, self.features.table
        x, excess, clip, n_rows = example.x, example.excess, self.clip, float(self.n_rows)
        x.size = 1
        excess.size = 0
        farthest = FAR
        for i in range(row.size):
            coordinate = coordinates[i]
            if coordinate & 1:
                x.append(coordinate, values[i])
                continue
            moment = table[coordinate >> 1]
            count = moment.count
            if count < n_rows:
                # Weighted by how often it is absent: what is always there would copy the intercept.
                x.append(coordinate + 1, 1 - count / n_rows)
            if moment.deviation == 0:
                continue
            # A deviation from few values is a guess, and a rare feature's would swamp the row.
            size = min(1.0, count / SETTLING_COUNT)
            if count < n_rows:
                size *= math.sqrt(count / (n_rows - moment.first_row))
            z = self.features.standardize(moment, values[i])
            clipped = max(-clip, min(clip, z))
            x.append(coordinate, size * clipped)
            farthest = max(farthest, abs(clipped))
            if clipped != z and count >= max(WARY_COUNT, moment.wary_until):
                excess.append(coordinate, size * (z - clipped))
        example.trust = (FAR / farthest) ** 2

    @compiled
    def observe(self, row: Vector) -> None:
        if self.standardize:
            coordinates, values, table = row.coordinates, row.values, self.features.table
            for i in range(row.size):
                if coordinates[i] & 1:
                    continue
                moment = table[coordinates[i] >> 1]
                if moment.count == 0:
                    moment.first_row = self.n_rows
                is_clipped = abs(values[i] - moment.mean) > self.clip * moment.deviation
                if is_clipped and moment.count >= SETTLING_COUNT:
                    moment.wary_until = WARY_FACTOR * moment.count
                self.features.observe(moment, values[i])
        self.n_rows += 1

    @compiled
    def note_target_units(self, example: Example) -> None:
        if self.standardize_target:
            for k in range(len(example.target)):
                example.target_offset[k] = self.targets.table[k].mean
                example.target_unit[k] = self.targets.table[k].deviation

    @compiled
    def scale_and_observe_target(self, example: Example) -> None:
        for k in range(len(example.target)):
            value = example.raw_target[k]
            if self.standardize_target and not math.isnan(value):
                moment = self.targets.table[k]
                example.target[k] = max(-FAR, min(FAR, self.targets.standardize(moment, value)))
                self.targets.observe(moment, value)
            else:
                example.target[k] = value
