"""The first rows of a stream, kept until they have shown what bandwidth suits it."""

from typing import Any, NamedTuple

import numpy as np

from .._core.example import Vector
from .._core.struct import F64, U32, Tree

FEWEST_ROWS = 64
MOST_ROWS = 1024
ENOUGH_DISTINCT = 32


class Sample(NamedTuple):
    coordinates: U32
    values: F64
    label: int
    targets: F64
    weight: float


class Opening:
    """The bandwidth is picked again whenever the rows have doubled, and they are learned again.

    So no row waits to be learned, and the ledger covers every row under one fixed kernel.
    """

    def __init__(self) -> None:
        self.samples: list[Sample] = []

    def keep(self, row: Vector, label: int, targets: F64, weight: float) -> None:
        entries = row.coordinates[: row.size].copy(), row.values[: row.size].copy()
        self.samples.append(Sample(*entries, label, targets.copy(), weight))

    def is_due(self) -> bool:
        return len(self.samples) > 1 and len(self.samples).bit_count() == 1

    def to_tree(self) -> list[Tree]:
        return [sample._asdict() for sample in self.samples]

    @classmethod
    def from_tree(cls, tree: list[Tree]) -> "Opening":
        opening = cls()
        opening.samples = [Sample(**sample) for sample in tree]
        return opening


def typical_distance(rows: list[dict[int, float]]) -> tuple[float, bool]:
    """The median distance between distinct rows, and whether there were enough rows to trust it."""
    distinct = list({frozenset(row.items()): row for row in rows}.values())
    is_final = len(rows) >= (FEWEST_ROWS if len(distinct) >= ENOUGH_DISTINCT else MOST_ROWS)
    distances = _distances(distinct[-FEWEST_ROWS:])
    distances = distances[distances > 0]
    return (float(np.median(distances)) if len(distances) else 1.0), is_final


def _distances(rows: list[dict[int, float]]) -> Any:
    places = {coordinate: j for j, coordinate in enumerate(sorted(set().union(*rows)))}
    matrix = np.zeros((len(rows), len(places)))
    for cells, row in zip(matrix, rows, strict=True):
        cells[[places[coordinate] for coordinate in row]] = list(row.values())
    return np.concatenate(
        [np.linalg.norm(matrix[:i] - matrix[i], axis=1) for i in range(len(rows))]
    )
