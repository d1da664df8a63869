"""Turns raw rows and targets into the bounded numbers that SGD learns from."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from ..._jit import simd
from ..._jit.arrays import F64, I64, F64x2
from ..._jit.compiler import apart, compiled, inlined
from ..._jit.simd import WIDE_LANES
from .. import defaults
from ..defaults import FAR
from ..state import Merge, Sizes, State, require, saved, scratch, setting
from .dense_moments import DenseMoments, is_regular
from .example import LARGEST, Coordinates, Example, Features, Values, Vector
from .moments import Moments, line, steadiness
from .trend import NO_CLOCK, Trend


class Scales(NamedTuple):
    """How some numbers are scaled now, unless they are far enough out to be clipped.

    A value v becomes `size * (v − mean) / deviation`, and brings the feature `presence`. A `Trend`
    first takes out v's line, or if v is its clock, holds it.
    """

    mean: F64
    deviation: F64  # 0 for a constant, whose size is 0 too
    size: F64
    presence: F64  # 0 for a number that is in every row
    frequency: F64  # the share of rows that have it


class Scaler(State, saved_as="scaler"):
    """Scales each row by the rows before it, so that serving and learning see the same features.

    When standardising, a number owns the even coordinate of a pair and its presence the odd one.
    Odd coordinates that arrive in a row, such as categories, pass through as they are.

    Most rows of a table are scaled in packs, by `DenseMoments`, and the others entry by entry.
    """

    standardize: bool = setting()
    standardize_target: bool = setting()
    has_log_link: bool = setting()  # if so a target is divided by its mean, and not centred
    marks_novel: bool = setting()
    clip: float = setting()
    intercept: float = setting()
    settling_count: float = setting(defaults.SETTLING_COUNT)
    wary_count: float = setting(defaults.WARY_COUNT)
    common_novelty: float = setting(defaults.COMMON_NOVELTY)
    significance: float = setting(defaults.SIGNIFICANCE)
    reach: float = setting(defaults.REACH)
    n_rows: int = saved(merge=Merge.COUNT)
    n_novel_rows: int = saved(most="rows", merge=Merge.COUNT)  # that brought a feature, if marked
    mean_outcome: float = saved(merge=Merge.MEAN)  # of the standard scores; 0 unless they drift
    features: Moments = saved()
    targets: Moments = saved()
    trend: Trend = saved()

    dense: DenseMoments = scratch()

    def rebuild(self) -> None:
        self.reserve_rows(0)

    def reserve_rows(self, width: int) -> None:
        self.dense = DenseMoments(width * self.standardize)

    def check(self, sizes: Sizes) -> None:
        require(self.n_rows == sizes["rows"], "it has seen other rows")
        self.targets.check_series(sizes["targets"], np.arange(sizes["targets"]))
        self.trend.check_clock(self.features)

    def resize_targets(self, n_targets: int) -> None:
        self.targets.resize(n_targets)
        self.targets.reserve_seeds(n_targets)

    def scaled(self, rows: Sequence[tuple[Coordinates, Values]]) -> Iterator[Features]:
        """Each row as a learner would see it now, valid until the next is drawn."""
        width = max(len(values) for _, values in rows)
        example = Example(width)
        for coordinates, values in rows:
            example.row.load(coordinates, values)
            self.scale_by_entry(example.row, example)
            yield example.x

    def scales(self, numbers: I64) -> Scales:
        """For the standardised numbers that have these coordinates."""
        moments = self.features.table[numbers // 2]
        size, presence = factors = np.zeros((2, len(numbers)))
        self.write_factors(numbers, factors)
        frequency = moments["count"] / max(1, self.n_rows)
        return Scales(moments["mean"], moments["deviation"], size, presence, frequency)

    def target_scales(self) -> tuple[F64, F64]:
        """For each target, what a score of 0 stands for, and what a score of 1 adds to that."""
        example = Example(0, len(self.targets.table))
        self.note_target_units(example)
        return example.target_offset, example.target_unit

    def slopes(self, numbers: I64) -> tuple[F64, F64]:
        """Of the lines of the numbers that have these coordinates, and of the targets' lines."""
        own, factor = np.zeros(len(numbers)), self.trend.strength / self.trend.unit
        if self.trend.clock != NO_CLOCK:
            self.write_slopes(numbers, own)
        return factor * own, factor * self.targets.table["slope"]

    def rise(self, coordinates: Coordinates, values: Values) -> F64:
        """How far each target's line is above its mean, for a row."""
        row = Vector(len(values))
        row.load(coordinates, values)
        return self.trend.elapsed(row, self.features) * self.targets.table["slope"]

    def pool(self, scalers: Sequence[Self], places: list[I64], shares: F64, copies: I64) -> None:
        """Take on the moments of a mixture of scalers, whose coordinates go to these places."""
        shares = shares / [max(1, scaler.n_rows) for scaler in scalers]

        def pool_into(pooled: Moments, parts: list[Moments], series: list[I64]) -> None:
            sizes = [len(own) for own in series]
            tables = [part.table[:size] for part, size in zip(parts, sizes, strict=True)]
            weights = np.repeat(shares, sizes), np.repeat(copies, sizes)
            pooled.pool(np.concatenate(tables), np.concatenate(series), *weights)

        if self.standardize:
            series = [own[::2] // 2 for own in places]
            pool_into(self.features, [s.features for s in scalers], series)
            counts = self.features.table["count"]
            np.minimum(counts, self.n_rows, out=counts)  # hashing can put two features in one
        if self.standardize_target:
            series = [np.arange(len(self.targets.table))] * len(scalers)
            pool_into(self.targets, [s.targets for s in scalers], series)

    @compiled
    def write_factors(self, numbers: I64, out: F64x2) -> None:
        for i in range(len(numbers)):
            moment = self.features.table[numbers[i] >> 1]
            if moment.deviation > 0:
                out[0, i] = _size(moment, self.n_rows, self.settling_count)
            out[1, i] = _presence(moment, self.n_rows) if moment.count < self.n_rows else 0.0

    @compiled
    def write_slopes(self, numbers: I64, out: F64) -> None:
        for i in range(len(numbers)):
            moment = self.features.table[numbers[i] >> 1]
            out[i] = moment.slope * self.trend.has_line(numbers[i] >> 1, moment.count, self.n_rows)

    @compiled
    def scale(self, row: Vector, example: Example) -> None:
        stride, cells = 2 if self.standardize else 1, example.x.values[1 : row.size + 1]
        if row.has_first_features(stride):
            for i in range(row.size):
                cells[np.uint32((row.coordinates[i] >> (stride - 1)) - 1)] = row.values[i]
            if self.scale_in_packs(cells, example):
                return
        self.scale_by_entry(row, example)

    @inlined
    def scale_in_packs(self, cells: F64, example: Example) -> bool:
        """`scale` for the values of the first features, in order, if nothing is special about them.

        Numbers are special if they have been missing, if they are far out, and under a trend.
        """
        x, size = example.x, len(cells) + 1
        if self.standardize:
            is_steady = self.trend.clock == NO_CLOCK and not self.features.forgetting
            is_steady &= self.n_rows >= self.settling_count
            if not (is_steady and self.dense.try_loading(self.features, size, self.n_rows)):
                return False
            x.lay_out(size, 2)
            if not self.dense.standardize(self.intercept, cells, x, min(self.clip, FAR)):
                return False
        else:
            x.lay_out(size, 1)
            _copy_in_packs(self.intercept, cells, x)
        x.n_novel = x.clipped_part.size = x.indicators.size = 0
        example.elapsed, example.step_damping = 0.0, 1.0
        return True

    @compiled
    def scale_by_entry(self, row: Vector, example: Example) -> None:
        x = example.x
        x.values[0] = self.intercept
        x.is_dense = x.is_strided = False
        if self.standardize:
            self.dense.store(self.features)
            if self.trend.clock == NO_CLOCK:
                example.elapsed = 0.0
                self.standardize_row(row, example, False)
            else:
                self.standardize_about_lines(row, example)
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

    @compiled
    def standardize_about_lines(self, row: Vector, example: Example) -> None:
        example.elapsed = self.trend.elapsed(row, self.features)
        self.standardize_row(row, example, True)

    @inlined
    def standardize_row(self, row: Vector, example: Example, has_clock: bool) -> None:
        table, clip, n_rows = self.features.table, self.clip, float(self.n_rows)
        x, clipped_part, settling_count = example.x, example.x.clipped_part, self.settling_count
        clipped_part.size = x.indicators.size = 0
        for i in range(row.size):  # each branch below would otherwise wait for its own fetch
            simd.prefetch(table, row.coordinates[i] >> 1)
        end, norm2, farthest = 1, self.intercept**2, FAR
        for i in range(row.size):
            coordinate, value = row.coordinates[i], row.values[i]
            if coordinate & 1:
                end, norm2 = x.put(end, coordinate, value), norm2 + value * value
                x.indicators.append(coordinate, value)
                continue
            moment = table[coordinate >> 1]
            if moment.count < n_rows:
                presence = _presence(moment, n_rows)
                end, norm2 = x.put(end, coordinate + 1, presence), norm2 + presence * presence
                x.indicators.append(coordinate + 1, presence)
            if moment.deviation == 0:
                continue
            size, elapsed = _size(moment, n_rows, settling_count), 0.0
            if has_clock and coordinate >> 1 == self.trend.clock:
                value = self.trend.as_shown(value)
            elif has_clock and self.trend.has_line(coordinate >> 1, moment.count, n_rows):
                elapsed = example.elapsed
            z = (value - line(moment, elapsed)) / moment.deviation
            if abs(z) > min(clip, FAR):
                z, served = self.clipped(moment, z)
                if served != z:
                    clipped_part.append(coordinate, size * (served - z))
                farthest = max(farthest, abs(z))
            end, norm2 = x.put(end, coordinate, size * z), norm2 + (size * z) ** 2
        x.size, x.norm2 = end, norm2
        # A step grows as the square of a distance, so this makes it shorter the further out.
        example.step_damping = (FAR / farthest) ** 4

    @inlined
    def clipped(self, moment: Any, z: float) -> tuple[float, float]:
        """A standard score as it is learned, and as it is served.

        The weight of a number that is not correlated with the outcome may be noise, which a far
        value would magnify without limit. So past `reach` such a number fades back to its clip.
        Under the log link any would grow exponentially, so all stay at their clips.
        """
        z = max(-LARGEST, min(LARGEST, z))
        is_relevant = self.is_relevant(moment)
        limit = self.clip if is_relevant else min(self.clip, FAR)
        learned = max(-limit, min(limit, z))
        if self.has_log_link or moment.count < max(self.wary_count, moment.clip_until):
            return learned, learned
        if is_relevant or abs(z) <= self.reach:
            return learned, z
        return learned, math.copysign(max(limit, self.reach**2 / abs(z)), z)

    @inlined
    def is_relevant(self, moment: Any) -> bool:
        """Whether a number is correlated with the outcome by more than chance and drift explain.

        A skewed number's score, limited to ±1, has a mean of up to ¼. With a drifting outcome's
        mean, that would pass for a correlation.
        """
        by_chance = self.significance * (self.features.rate(moment) + steadiness(moment) ** 2)
        return abs(moment.correlation) >= abs(self.mean_outcome) / 4 + math.sqrt(by_chance)

    @inlined
    def expects_novelty(self) -> bool:
        """Whether new features are so common, as in text, that they say something of a row."""
        return self.n_novel_rows > self.common_novelty * self.n_rows

    @compiled
    def move_novel_to_end(self, x: Vector) -> None:
        """Set apart the features never learned, which would put a row far from every point."""
        coordinates, values, end = x.coordinates, x.values, x.size
        for i in range(x.size - 1, 0, -1):
            if self.features.table[coordinates[i] >> 1].count == 0:
                end -= 1
                coordinates[i], coordinates[end] = coordinates[end], coordinates[i]
                values[i], values[end] = values[end], values[i]
        x.n_novel = x.size - end

    @inlined
    def observe(self, row: Vector, outcome: float, example: Example) -> None:
        """Take in the row that was scaled last, as `Moments.observe` does. `finish` must follow."""
        if self.standardize:
            dense, damping = self.dense, example.run_damping
            rate = self.observe_outcome(outcome, damping)
            is_in_packs = example.x.is_strided and dense.try_loading(
                self.features, example.x.size, self.n_rows
            )
            if is_in_packs:
                dense.observe(example.x, rate, outcome)
            if dense.n_irregular or not is_in_packs:
                self.observe_by_entry(row, outcome, damping, is_in_packs)
            if self.is_trend_due():
                dense.store(self.features)
                self.trend.review(row, self.n_rows, self.features, self.targets)
        self.n_rows += 1

    @compiled
    def go_on_in_packs(self, table: F64x2, block: list[Example]) -> int:
        """`scale_in_packs` and `observe` labelled rows that follow one that needed no more.

        It asks once what is the same for all of them, and returns how many it took. That is so
        whether it standardises them or only copies them.
        """
        if not self.standardize:
            return self.go_on_copying(table, block)
        dense, limit, n_taken = self.dense, min(self.clip, FAR), 0
        while n_taken < len(block):
            example = simd.item(block, n_taken)
            x, cells = example.x, table[np.uint64(n_taken)]
            is_laid_out = x.is_strided & (x.size == dense.size) & (example.weight > 0)
            if not (is_laid_out and dense.standardize(self.intercept, cells, x, limit)):
                break
            rate = self.observe_outcome(example.outcome, example.run_damping)
            dense.observe(x, rate, example.outcome)
            example.step_damping = example.run_damping
            self.n_rows += 1
            n_taken += 1
        return n_taken

    @inlined
    def go_on_copying(self, table: F64x2, block: list[Example]) -> int:
        """`go_on_in_packs` without `standardize`."""
        n_taken, size = 0, table.shape[1] + 1
        while n_taken < len(block):
            example = simd.item(block, n_taken)
            is_laid_out = example.x.is_dense & (example.x.size == size) & (example.weight > 0)
            if not is_laid_out:
                break
            _copy_in_packs(self.intercept, table[np.uint64(n_taken)], example.x)
            n_taken += 1
        self.n_rows += n_taken
        return n_taken

    @inlined
    def observe_outcome(self, outcome: float, damping: float) -> float:
        """Returns the row's weight among those so far."""
        rate = apart(damping * max(apart(2 / (self.n_rows + 2)), self.features.forgetting))
        self.mean_outcome += rate * (outcome - self.mean_outcome)
        return rate

    @inlined
    def reads_row(self) -> bool:
        """Whether `observe` needs the row itself, even if that was scaled in packs."""
        return self.dense.n_irregular > 0 or self.is_trend_due()

    @inlined
    def is_trend_due(self) -> bool:
        has_trend = len(self.targets.table) > 0 and self.standardize and not self.has_log_link
        return has_trend and self.trend.is_due(self.n_rows)

    @inlined
    def finish(self) -> None:
        """Bring the moments up to date, after one or more rows have been observed."""
        if self.dense.is_ahead:
            self.dense.store(self.features)

    @compiled
    def observe_by_entry(
        self, row: Vector, outcome: float, damping: float, skips_regular: bool
    ) -> None:
        self.observe_numbers(row, outcome, damping, skips_regular)
        if skips_regular:
            self.dense.reload_irregular(self.features)

    @inlined
    def observe_numbers(
        self, row: Vector, outcome: float, damping: float, skips_regular: bool
    ) -> None:
        features, trend, clip = self.features, self.trend, self.clip
        has_clock = trend.clock != NO_CLOCK
        table, settling_count, is_novel = features.table, self.settling_count, False
        for i in range(row.size):
            coordinate, value = row.coordinates[i], row.values[i]
            moment = table[coordinate >> 1]
            if skips_regular and is_regular(moment):
                continue
            is_novel |= self.marks_novel & (moment.count == 0)
            if coordinate & 1:
                moment.count += 1
                continue
            elapsed, limit = 0.0, FAR
            if has_clock and coordinate >> 1 == trend.clock:
                value, limit = trend.now, trend.horizon
            elif has_clock and trend.has_line(coordinate >> 1, moment.count, self.n_rows):
                elapsed = trend.elapsed_now()
            if moment.count < settling_count:
                moment.first_row = moment.first_row if moment.count else self.n_rows
            elif abs(value - line(moment, elapsed)) > clip * moment.deviation:
                moment.clip_until = defaults.WARY_FACTOR * moment.count
            change = features.observe(moment, value, elapsed, limit, outcome, damping)
            if has_clock:
                trend.fit(moment, change, features.rate(moment), defaults.LEAST_FEATURE_RESIDUAL)
        self.n_novel_rows += is_novel

    @inlined
    def note_target_units(self, example: Example) -> None:
        if self.standardize_target:
            for k in range(len(example.target)):
                target = self.targets.table[k]
                if self.has_log_link:  # after n counts of 0, it is taken to be 1 / (n + 1)
                    level = target.mean if target.mean > 0 else 1 / (target.count + 1)
                    example.target_offset[k] = math.log(level)
                else:
                    example.target_offset[k] = line(target, example.elapsed)
                    example.target_unit[k] = target.deviation

    @inlined
    def scale_and_observe_targets(self, row: Vector, example: Example) -> float:
        """Returns one standard score for them all. Their weights differ, lest y and −y cancel."""
        trend, targets, elapsed = self.trend, self.targets, 0.0
        if trend.clock != NO_CLOCK:
            trend.follow(row, example.raw_target, self.features, targets)
            elapsed = trend.elapsed_now()
        total = weights2 = 0.0
        example.rescaling2 = 1.0
        for k in range(len(example.target)):
            example.target[k] = value = example.raw_target[k]
            if self.standardize_target and not math.isnan(value):
                target = targets.table[k]
                mean = target.mean
                example.target[k], change = targets.observe_target(target, value, elapsed)
                if trend.clock != NO_CLOCK:
                    trend.fit(target, change, targets.rate(target), defaults.LEAST_TARGET_RESIDUAL)
                total += example.target[k] / (k + 1)
                weights2 += 1 / (k + 1) ** 2
                if self.has_log_link:
                    self.scale_count(k, mean, example)
        return total / math.sqrt(weights2) if weights2 else 0.0

    @compiled
    def scale_count(self, k: int, mean: float, example: Example) -> None:
        """In place of its standard score, give a count over the `mean` that it found.

        It is limited as that score was, and to what would multiply the mean by `FAR`.
        While the mean is 0, it is taken to be as expected.
        """
        moment, z = self.targets.table[k], example.target[k]
        example.target[k] = 1.0
        if mean > 0 and moment.mean > 0:
            count = min(example.raw_target[k], mean + max(z, FAR) * moment.deviation)
            example.target[k] = min(count / mean, FAR / self.targets.rate(moment))
            if mean < 2 * moment.mean:  # or else the mean has just shed an early outlier
                example.rescaling2 *= (mean / moment.mean) ** (2 / len(example.target))


@inlined
def _copy_in_packs(intercept: float, cells: F64, x: Vector) -> None:
    """Give x the intercept, the cells as they are, and a norm."""
    squares = zeros = simd.zeros_like(cells)
    first = simd.with_first(zeros, intercept)
    for i in range(0, len(cells) + 1, WIDE_LANES):
        pack = simd.load_within(cells, i - 1)
        simd.store(x.values, i, pack + first)
        squares, first = squares + pack * pack, zeros
    x.norm2 = simd.total(squares) + intercept * intercept


@inlined
def _size(moment: Any, n_rows: float, settling_count: float) -> float:
    """What a standard score is multiplied by.

    A deviation from few values is a guess, and a rare feature's would swamp the row.
    """
    size = min(1.0, moment.count / settling_count)
    if moment.count < n_rows:
        size *= math.sqrt(moment.count / (n_rows - moment.first_row))
    return size


@inlined
def _presence(moment: Any, n_rows: float) -> float:
    """The share of rows that lack a number. A constant 1 would only copy the intercept."""
    return 1 - moment.count / n_rows
