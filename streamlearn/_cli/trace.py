"""What a report needs to know about the course of a run, in memory that hardly grows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from .._sources import Batch
from . import tables
from .metrics import Metrics
from .serving import Served

SAMPLE_ROWS = 1000
SAMPLE_BYTES = 2**22
GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # its multiples spread evenly, and follow no period


class Point(NamedTuple):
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


def point(row: int, metrics: Metrics, risk: Any) -> Point:
    certificate = risk.n, risk.online_risk, risk.lower_bound, risk.bound
    return Point(row, metrics.loss, metrics.weight, *certificate)


@dataclass
class Trace:
    """Points of the curves, and a sample of the learned rows from all over the stream."""

    points: list[Point]
    features: pa.Table | None = None
    outcomes: pa.Table | None = None  # each sampled row's lot, target and prediction
    highest_lot: int = 2**64 - 1

    def sample(self, batch: Batch, served: Served) -> None:
        """Keeps the rows with the lowest lots, which depend only on the rows' numbers."""
        lots = batch.rows.astype(np.uint64) * GOLDEN
        rows = np.flatnonzero(lots <= np.uint64(self.highest_lot))
        if not len(rows):
            return
        features = batch.features.take(rows)
        outcomes = pa.table(
            [lots[rows], batch.labels.take(rows), served.predictions[rows]],
            ["lot", "target", "prediction"],
        )
        if self.features is not None:
            features = pa.concat_tables([_typed_like(features, self.features), features])
            outcomes = pa.concat_tables([self.outcomes, outcomes])
        room = max(20, min(SAMPLE_ROWS, SAMPLE_BYTES * len(features) // max(1, features.nbytes)))
        kept = np.argsort(outcomes["lot"].to_numpy())[:room]
        self.features, self.outcomes = features.take(kept), outcomes.take(kept)
        if len(kept) == room:
            self.highest_lot = self.outcomes["lot"][-1].as_py()

    def to_tree(self) -> dict[str, Any]:
        return {
            "points": np.array(self.points, float),
            "tables": [tables.to_bytes(t) for t in (self.features, self.outcomes) if t is not None],
            "highest_lot": self.highest_lot,
        }

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> "Trace":
        features, outcomes = [tables.from_bytes(data) for data in tree["tables"]] or (None, None)
        points = [Point(*values) for values in tree["points"].tolist()]
        return cls(points, features, outcomes, tree["highest_lot"])


def _typed_like(new: pa.Table, old: pa.Table) -> pa.Table:
    """A column that starts out empty gets its type later."""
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
