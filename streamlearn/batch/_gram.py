"""The kernel matrix between many rows and some centres, a block at a time."""

import dataclasses
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

import numpy as np
from scipy import sparse

from .. import kernels
from .._core.state import require
from .._cores import n_cores
from .._jit.arrays import F64, I64, F64x2, resized
from .._jit.simd import WIDE_LANES, padded
from .._storage import models
from .._storage.trees import Tree
from ._encoder import Matrix, row_norms2
from ._gram_block import ROWS_AT_ONCE, GramBlock

BLOCK_CELLS = 2**19
NARROW = 64  # features; for more, a matrix product beats direct differences
N_SHARDS = 16  # fixed, so that sums do not depend on the number of cores
BANDWIDTH_ROWS = 200
REACH = 100  # a matrix product gives a squared distance to 1e-10 of (the norms over this)²


class Centers:
    """A kernel with its bandwidth, and the points x_j of an expansion Σ α_j k(x_j, ·)."""

    def __init__(self, kernel: Any, points: Matrix) -> None:
        self.kernel, self.points = kernel, points
        self.size, width = points.shape
        self._compiled = GramBlock(kernel=kernel._compiled())
        self._is_radial = not isinstance(kernel, kernels.Polynomial | kernels.PeriodicSobolev)
        is_dense = not sparse.issparse(points)
        self._origin = np.median(points, axis=0) if self._is_radial and is_dense else None
        self._units = self._in_units(points)
        self._norms2 = row_norms2(self._units)
        if self._is_radial and is_dense and width <= NARROW:
            tiles = resized(self._units, padded(self.size, WIDE_LANES))
            tiles = tiles.reshape(-1, WIDE_LANES, width).transpose(0, 2, 1)
            self._compiled.tiles = tiles.reshape(len(tiles), -1)

    @classmethod
    def draw(cls, kernel: Any, rows: Matrix, n_centers: int, seed: int) -> Self:
        """Uniformly from the rows, which also settle the bandwidth if it is open."""
        if kernel.bandwidth is None:
            sample = _used_columns(random_rows(rows, BANDWIDTH_ROWS, seed))
            distance = kernels._median_distance(sample)
            kernel = dataclasses.replace(kernel, bandwidth=kernel._median_share * distance)
        return cls(kernel, random_rows(rows, n_centers, seed))

    def times(self, rows: Matrix, coefficients: F64x2) -> F64x2:
        """K(rows, centres) @ coefficients."""
        result = np.empty((rows.shape[0], coefficients.shape[1]))
        for span, block in self.blocks(rows):
            result[span] = block @ coefficients
        return result

    def gram(self, rows: Matrix) -> F64x2:
        result = np.empty((rows.shape[0], self.size))
        for span, block in self.blocks(rows):
            result[span] = block
        return result

    def blocks(self, rows: Matrix) -> Iterator[tuple[slice, F64x2]]:
        for span in self._spans(rows):
            yield span, self._block(rows[span])[:, : self.size]

    def normal_product(self, rows: Matrix, coefficients: F64x2) -> F64x2:
        """KᵀK @ coefficients for K = K(rows, centres), on every core."""
        vectors, spans = np.array(coefficients.T, order="C"), self._spans(rows)

        def shard(first: int) -> F64x2:
            totals = np.zeros_like(vectors)
            for span in spans[first::N_SHARDS]:
                self._compiled.add_normal_product(self._block(rows[span]), vectors, totals)
            return totals.T

        if len(spans) == 1:
            return shard(0)
        is_direct = len(self._compiled.tiles) or sparse.issparse(rows)
        n_threads = _n_threads() if is_direct else 1  # BLAS has its own threads
        with ThreadPoolExecutor(n_threads) as pool:
            return np.sum(list(pool.map(shard, range(N_SHARDS))), axis=0)

    def _spans(self, rows: Matrix) -> list[slice]:
        height = padded(max(1, BLOCK_CELLS // self.size), ROWS_AT_ONCE)
        return [slice(start, start + height) for start in range(0, rows.shape[0], height)]

    def _block(self, rows: Matrix) -> F64x2:
        """Contiguous, and perhaps with spare columns."""
        if isinstance(self.kernel, kernels.PeriodicSobolev):
            return self.kernel(_dense(rows), _dense(self.points))
        units = self._in_units(rows)
        if n_tiles := len(self._compiled.tiles):
            units = resized(units, padded(len(units), ROWS_AT_ONCE))
            block = np.empty((len(units), n_tiles * WIDE_LANES))
            self._compiled.fill(units, block)
            return block[: len(rows)]
        block = np.ascontiguousarray(_dense(units @ self._units.T))
        if not self._is_radial:
            return np.asarray(np.polyval(self._compiled.kernel.coefficients, block), float)
        # Rounding must not part a row from its copy: a square root would magnify the gap.
        block *= -2
        norms2 = row_norms2(units)
        block += (1 - 1e-14) * norms2[:, None]
        block += (1 - 1e-14) * self._norms2
        if len(far := np.flatnonzero(norms2 > REACH**2)):
            i, near = np.nonzero(block[far] < norms2[far, None] / REACH**2)
            block[far[i], near] = self._exact_distances2(rows, far[i], near)
        self._compiled.apply_kernel(np.maximum(block, 0, out=block).reshape(-1))
        return block

    def _exact_distances2(self, rows: Matrix, i: I64, j: I64) -> F64:
        """From rows i to centres j, by differences, which large norms do not swamp."""
        distances2 = np.empty(len(i))
        n_pairs = max(1, BLOCK_CELLS * rows.shape[0] // max(1, rows.size))  # of stored cells
        for start in range(0, len(i), n_pairs):
            span = slice(start, start + n_pairs)
            differences = rows[i[span]] - self.points[j[span]]
            distances2[span] = row_norms2(differences / self.kernel.bandwidth)
        return distances2

    def _in_units(self, rows: Matrix) -> Matrix:
        return (rows if self._origin is None else rows - self._origin) / self.kernel.bandwidth

    def to_tree(self) -> Tree:
        points = self.points
        if sparse.issparse(points):
            points = [points.data, points.indices, points.indptr, points.shape]
        return {"kernel": models.to_tree(self.kernel), "points": points}

    @classmethod
    def from_tree(cls, tree: Tree, width: int) -> Self:
        kernel, points = models.from_tree(tree["kernel"]), tree["points"]
        if isinstance(points, list):
            points = sparse.csr_array(tuple(points[:3]), shape=tuple(points[3]))
            points.check_format()  # SciPy's own compiled code trusts the indices
        require(points.shape[1:] == (width,), "its centres do not fit its features")
        return cls(kernel, points)

    def __reduce__(self) -> tuple[Any, ...]:
        return Centers, (self.kernel, self.points)


def random_rows(rows: Matrix, count: int, seed: int) -> Matrix:
    """With the same seed, a larger draw contains a smaller one."""
    return rows[np.sort(np.random.default_rng(seed).permutation(rows.shape[0])[:count])]


def _used_columns(rows: Matrix) -> F64x2:
    return rows[:, np.unique(rows.indices)].toarray() if sparse.issparse(rows) else rows


def _dense(matrix: Matrix) -> F64x2:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def _n_threads() -> int:
    """No more than OMP_NUM_THREADS, which joblib sets in its workers."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(n_cores(), int(limit) if limit.isdecimal() else N_SHARDS))
