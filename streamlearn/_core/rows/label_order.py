"""Watches how often classes come, and in what order."""

import math

import numpy as np

from ..._jit.arrays import F64, resized
from ..._jit.compiler import inlined
from .. import defaults
from ..state import Merge, Sizes, State, require, saved
from .example import Example


class LabelOrder(State, saved_as="label_order"):
    """Finds rare classes, long runs of one class, and streams that are nothing but such runs.

    A stream is sorted while no class has come back after another.
    """

    n_rows: float = saved(merge=Merge.COUNT)
    counts: F64 = saved(shape=("classes",), merge=Merge.CLASS_COUNTS)
    largest_count: float = saved(merge=Merge.REFIT)
    label: int = saved(most="scores", merge=Merge.REFIT)  # the latest
    run: int = saved(most="rows", merge=Merge.REFIT)  # consecutive rows that have had it
    usual_run: float = saved(1.0, merge=Merge.MEAN)  # the mean length of the recent ones
    longest_run: int = saved(most="rows", merge=Merge.REFIT)  # while the rows are in order
    is_decided: bool = saved(merge=Merge.REFIT)  # whether it is known if they are sorted
    sorted_at: int = saved(most="rows", merge=Merge.REFIT)  # the row that showed so; 0 for none

    def __init__(self) -> None:
        super().__init__(counts=np.zeros(2))

    def resize(self, n_scores: int) -> None:
        self.counts = resized(self.counts, max(2, n_scores))

    def check(self, sizes: Sizes) -> None:
        require(len(self.counts) == max(2, sizes["scores"]), "its counts do not fit the classes")

    def finish_merge(self) -> None:
        self.largest_count, self.is_decided = float(self.counts.max()), bool(self.n_rows)

    @inlined
    def observe(self, label: int) -> None:
        self.n_rows += 1
        self.counts[label] += 1
        self.largest_count = max(self.largest_count, self.counts[label])
        has_changed = label != self.label
        ended = min(self.run, defaults.LONG_RUN * self.usual_run)  # one burst is no new habit
        self.usual_run += has_changed * defaults.RUN_MEMORY_RATE * (ended - self.usual_run)
        self.run = self.run * (not has_changed) + 1
        if not self.is_decided:
            self.test_order(label)
        self.label = label

    @inlined
    def test_order(self, label: int) -> None:
        """The longest run is no evidence of sorting, as the other classes may just be rare."""
        self.longest_run = max(self.longest_run, self.run)
        n_changes = -1
        for count in self.counts:
            n_changes += count > 0
        if self.counts[label] > self.run:
            self.is_decided = True
        elif self.n_rows - self.longest_run - n_changes >= defaults.SORTED_REPEATS:
            self.is_decided, self.sorted_at = True, int(self.n_rows)

    @inlined
    def weigh(self, example: Example) -> None:
        """Set the `pace` and the `run_damping` of the example just observed."""
        n_rows, count = self.n_rows, self.counts[example.label]
        example.is_minority = count < self.largest_count
        example.pace = example.run_damping = 1.0  # as a rule, which spares the divisions
        n_others = n_rows - self.largest_count
        if n_others < defaults.RARE_SHARE * n_rows:
            example.pace = n_others / (defaults.RARE_SHARE * n_rows)
        if self.run > defaults.LONG_RUN * self.usual_run:
            # The rows of other classes that were due in this run, by all rows or by recent ones.
            n_missed = self.run * min(1 - count / n_rows, 1 / self.usual_run)
            example.run_damping = defaults.LONG_RUN / max(defaults.LONG_RUN, n_missed)

    @inlined
    def standard_score(self, label: int) -> float:
        """Of being the first class, which stands for the outcome in a feature's correlation."""
        first, rest = self.counts[0], self.n_rows - self.counts[0]
        return (-first if label else rest) / math.sqrt(max(1.0, first * rest))
