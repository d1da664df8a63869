"""A sample of a run's learned rows from all over its input, in bounded memory."""

from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .._core.maps.hashing import GOLDEN
from .._sources import RowBatch
from .._storage import trees
from .._storage.trees import Tree
from . import tables
from .serving import Answers

FEWEST_ROWS, MOST_ROWS = 100, 2000
MOST_BYTES = 2**22
OUTCOME_COLUMNS = ["lot", "target", "prediction", "weight"]


class Sample:
    """Each row draws a lot, which is a hash of its number. The sample is the rows with the lowest.

    It takes as many as fit, so it does not depend on the rows' batches or their order.

    Args:
        highest_lot: that can still get in.
        offset: is added to the rows' numbers, which every shard of a cluster counts from 1.
    """

    def __init__(self, highest_lot: int = 2**64 - 1, offset: int = 0) -> None:
        self.highest_lot, self.offset = highest_lot, offset
        self._features: list[pa.Table] = []
        self._outcomes: list[pa.Table] = []
        self._n_unsorted = 0

    def offer(self, batch: RowBatch, answers: Answers) -> None:
        """Consider these learned rows, with what was predicted for them."""
        lots = (batch.rows + self.offset).view(np.uint64) * np.uint64(GOLDEN)
        rows = np.flatnonzero(lots <= np.uint64(self.highest_lot))
        if len(rows) > MOST_ROWS:
            rows = rows[np.argpartition(lots[rows], MOST_ROWS)[: MOST_ROWS + 1]]
        if len(rows):
            weights = np.ones(len(rows)) if batch.weights is None else batch.weights[rows]
            outcomes = [lots[rows], batch.labels.take(rows), answers.predictions[rows], weights]
            self._add(batch.features.take(rows), pa.table(outcomes, OUTCOME_COLUMNS))

    def merge(self, other: "Sample") -> None:
        self.highest_lot = min(self.highest_lot, other.highest_lot)
        for features, outcomes in zip(other._features, other._outcomes, strict=True):
            self._add(features, outcomes)

    def tables(self) -> list[pa.Table]:
        """The rows' features and their `OUTCOME_COLUMNS`, lowest lot first; or no tables yet."""
        if self._n_unsorted:
            self._keep_lowest()
        return [*self._features, *self._outcomes]

    def with_features(self, features: pa.Table, rows: NDArray[np.int64]) -> "Sample":
        """A sample of these of its rows, which has other columns for their features."""
        sample = Sample(self.highest_lot, self.offset)
        sample._features, sample._outcomes = [features], [self.tables()[1].take(rows)]
        return sample

    def to_tree(self) -> Tree:
        saved = [tables.to_bytes(table) for table in self.tables()]
        return {"tables": saved, "highest_lot": self.highest_lot}

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        sample = cls(trees.field(tree, "highest_lot", int))
        if saved := trees.items(tree, "tables", np.ndarray):
            features, outcomes = map(tables.from_bytes, saved)
            is_sound = len(features) == len(outcomes) and outcomes.column_names == OUTCOME_COLUMNS
            trees.require(is_sound, "the tables of its sample disagree")
            sample._features, sample._outcomes = [features], [outcomes]
        return sample

    def _add(self, features: pa.Table, outcomes: pa.Table) -> None:
        """Sorting waits until the sample has grown by half, which happens ever more rarely."""
        self._features.append(features)
        self._outcomes.append(outcomes)
        self._n_unsorted += len(outcomes)
        if 2 * self._n_unsorted > len(self._outcomes[0]):
            self._keep_lowest()

    def _keep_lowest(self) -> None:
        features, outcomes = map(tables.concatenated, (self._features, self._outcomes))
        lots = outcomes["lot"].to_numpy()
        order = np.argsort(lots)[: np.count_nonzero(lots <= np.uint64(self.highest_lot))]
        n_fitting = np.count_nonzero(_row_bytes(features)[order].cumsum() <= MOST_BYTES)
        room = min(max(FEWEST_ROWS, int(n_fitting)), MOST_ROWS)
        if room < len(order):
            self.highest_lot = int(lots[order[room]]) - 1
        self._features, self._outcomes = ([t.take(order[:room])] for t in (features, outcomes))
        self._n_unsorted = 0


def row_numbers(outcomes: pa.Table) -> NDArray[np.uint64]:
    """The numbers that drew these lots."""
    return outcomes["lot"].to_numpy() * np.uint64(pow(GOLDEN, -1, 2**64))


def _row_bytes(features: pa.Table) -> NDArray[np.int64]:
    """About what each row takes."""
    sizes = np.full(len(features), 8 * features.num_columns)
    for column in features.columns:
        if pa.types.is_map(column.type):
            sizes += 24 * np.diff(column.combine_chunks().offsets.to_numpy())
        elif pa.types.is_string(column.type):
            sizes += pc.binary_length(column).fill_null(0).to_numpy()
    return sizes
