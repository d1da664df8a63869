"""The first rows of a stream, kept until they have shown what bandwidth suits it."""

import copy
from typing import NamedTuple

import numpy as np

from .. import kernels
from .._core import defaults
from .._core.maps.metric import Metric
from .._core.maps.points import Points, SparseRows
from .._core.rows.scaler import Scaler
from .._core.rows.trend import Trend
from .._jit.arrays import F64, U32, F64x2


class Sample(NamedTuple):
    """A row and its outcome, encoded but not scaled."""

    coordinates: U32
    values: F64
    label: int
    targets: F64
    weight: float


class BandwidthWarmup:
    """The bandwidth is picked again whenever the rows have doubled, and they are learned again.

    So no row waits to be learned, and the ledger covers every row under one fixed kernel.
    """

    def __init__(self, samples: list[Sample]) -> None:
        """The bandwidth is taken to be up to date with these samples."""
        self.samples = list(samples)
        self._n_at_start = len(samples)

    def is_due(self, n_learned: int) -> bool:
        del self.samples[n_learned:]  # a sample is kept first, and may then have been interrupted
        return n_learned > max(1, self._n_at_start) and n_learned.bit_count() == 1

    def median_distance(self, scaler: Scaler) -> tuple[float, bool]:
        """Between the distinct rows as now scaled, and whether there are enough to trust it."""
        scaler = copy.copy(scaler)
        scaler.trend = Trend()  # a clock that is held would put every row at one point
        rows = [x.to_dict() for x in scaler.scaled([sample[:2] for sample in self.samples])]
        distinct = list({frozenset(row.items()): row for row in rows}.values())
        is_varied = len(distinct) >= defaults.WARM_UP_DISTINCT
        is_final = len(rows) >= (defaults.WARM_UP_ROWS if is_varied else defaults.LONGEST_WARM_UP)
        return kernels._median_distance(_as_matrix(distinct[-defaults.WARM_UP_ROWS :])), is_final


def as_points(samples: list[Sample], n_coordinates: int) -> Points:
    """The rows as they were given, `unindexed`."""
    values = np.concatenate([sample.values for sample in samples])
    coordinates = np.concatenate([sample.coordinates for sample in samples])
    starts = np.cumsum([0, *(len(sample.values) for sample in samples)])
    return Points.unindexed(1.0, n_coordinates, SparseRows(values, coordinates, starts), Metric())


def _as_matrix(rows: list[dict[int, float]]) -> F64x2:
    places = {coordinate: j for j, coordinate in enumerate(sorted(set().union(*rows)))}
    matrix = np.zeros((len(rows), len(places)))
    for cells, row in zip(matrix, rows, strict=True):
        cells[[places[coordinate] for coordinate in row]] = list(row.values())
    return matrix
