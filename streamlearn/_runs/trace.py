"""What a report needs to know about the course of a run, in memory that hardly grows."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from .._estimators.risk import RiskReport
from .._sources import RowBatch
from .._storage import trees
from .._storage.trees import Tree
from . import tables
from .metrics import Metrics
from .serving import Answers

SAMPLE_ROWS = 1000
SAMPLE_BYTES = 2**22
GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # its multiples spread evenly, and follow no period
OUTCOME_COLUMNS = ["lot", "target", "prediction"]


class Point(NamedTuple):
    """The metrics' total loss and weight after a row, and the risk report at that moment."""

    row: float
    loss: float
    weight: float
    n: float
    online_risk: float
    lower_bound: float
    bound: float


def next_point(row: int) -> int:
    """The first row from this one on that gets a point: 16 for each doubling of the stream."""
    spacing = 1 << max(0, row.bit_length() - 5)
    return -(-row // spacing) * spacing


def point(row: int, metrics: Metrics, risk: RiskReport) -> Point:
    return Point(
        row=row,
        loss=metrics.loss,
        weight=metrics.weight,
        n=risk.n,
        online_risk=risk.online_risk,
        lower_bound=risk.lower_bound,
        bound=risk.bound,
    )


@dataclass
class Trace:
    """Points of the curves, and a sample of the learned rows from all over the stream.

    Each row draws a lot, which is a hash of its number. The sample is the rows with the lowest.
    """

    points: list[Point] = field(default_factory=list)
    features: pa.Table | None = None
    outcomes: pa.Table | None = None  # each sampled row's lot, target and prediction
    highest_lot: int = 2**64 - 1  # that can still get into the sample

    def sample(self, batch: RowBatch, answers: Answers) -> None:
        """Offer these learned rows to the sample."""
        lots = batch.rows.astype(np.uint64) * GOLDEN
        rows = np.flatnonzero(lots <= np.uint64(self.highest_lot))
        if not len(rows):
            return
        features = batch.features.take(rows)
        outcomes = pa.table(
            [lots[rows], batch.labels.take(rows), answers.predictions[rows]], OUTCOME_COLUMNS
        )
        if self.features is not None:
            features = pa.concat_tables([_typed_like(features, self.features), features])
            outcomes = pa.concat_tables([self.outcomes, outcomes])
        room = max(20, min(SAMPLE_ROWS, SAMPLE_BYTES * len(features) // max(1, features.nbytes)))
        kept = np.argsort(outcomes["lot"].to_numpy())[:room]
        self.features, self.outcomes = features.take(kept), outcomes.take(kept)
        if len(kept) == room:
            self.highest_lot = self.outcomes["lot"][-1].as_py()

    def to_tree(self) -> Tree:
        return {
            "points": np.array([_saved_point(point) for point in self.points], float),
            "tables": [tables.to_bytes(t) for t in (self.features, self.outcomes) if t is not None],
            "highest_lot": self.highest_lot,
        }

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        sample = [tables.from_bytes(data) for data in trees.items(tree, "tables", np.ndarray)]
        features = outcomes = None
        if sample:
            features, outcomes = sample
            is_sound = len(features) == len(outcomes) and outcomes.column_names == OUTCOME_COLUMNS
            trees.require(is_sound, "the tables of its sample disagree")
        return cls(
            points=list(map(_loaded_point, trees.field(tree, "points", np.ndarray).tolist())),
            features=features,
            outcomes=outcomes,
            highest_lot=trees.field(tree, "highest_lot", int),
        )


def _saved_point(p: Point) -> list[float]:
    return [p.row, p.loss, p.weight, p.n, p.online_risk, p.lower_bound, p.bound]


def _loaded_point(values: list[float]) -> Point:
    row, loss, weight, n, risk, lower, bound = values
    return Point(
        row=row, loss=loss, weight=weight, n=n, online_risk=risk, lower_bound=lower, bound=bound
    )


def _typed_like(new: pa.Table, old: pa.Table) -> pa.Table:
    """The old table with the new one's columns. One that was empty may have gained a type."""
    if old.schema == new.schema:
        return old
    ours = dict(zip(old.column_names, old.columns, strict=True))
    columns = [
        ours[f.name]
        if f.name in ours and ours[f.name].type == f.type
        else pa.nulls(len(old), f.type)
        for f in new.schema
    ]
    return pa.table(columns, schema=new.schema)
