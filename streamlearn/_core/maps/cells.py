"""φ(x) marks the nested cells that hold x, in each of several trees.

A tree's root is the whole space, and a cut `value ≤ threshold` divides a cell in two. A split only
adds coordinates, so the weights learned so far stay valid.
"""

import math
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ..._jit.arrays import F64, I64, U32, resized
from ..._jit.compiler import compiled, inlined
from ..._jit.struct import Struct
from ..rows.example import Example, Vector
from ..state import Merge, Sizes, require, saved, scratch, setting
from .feature_map import FeatureMap

DEEPEST = 24  # cuts between a root and a leaf

CELL = np.dtype(
    [
        ("threshold", "f8"),
        ("feature", "u4"),  # half its coordinate
        ("left", "u4"),  # the child that is under the threshold, before the other; 0 for a leaf
    ]
)
CellTable = Annotated[NDArray[Any], CELL, 1]


class Path(Struct):
    """φ(x), as the coordinates at which it is 1."""

    size: int
    cells: U32
    norm2: float


class Cells(FeatureMap, saved_as="cells"):
    """Cuts are on raw values, so scales and outliers do not matter. A missing value goes right.

    A category has the value 1 or is missing. The first `n_trees` cells are the roots.
    """

    name: ClassVar[str] = "cells"
    sees_unknown_features: ClassVar[bool] = False
    reads_unscaled_rows: ClassVar[bool] = True

    n_trees: int = saved(merge=Merge.REFIT)
    n_coordinates: int = setting(2)
    table: CellTable = saved(shape=("capacity",), merge=Merge.REFIT)
    n_cells: int = saved(most="capacity", merge=Merge.REFIT)

    phi: Path = scratch()  # type: ignore[assignment]
    leaves: U32 = scratch()  # those of `phi`, with one place to spare
    values: F64 = scratch()  # by feature; all NaN, but between `spread` and `clear`

    def __init__(self, n_trees: int) -> None:
        super().__init__(n_trees=n_trees, n_cells=n_trees, table=np.zeros(n_trees, CELL))

    @property
    def size(self) -> int:
        return len(self.table)

    def rebuild(self) -> None:
        self.phi = Path(cells=np.arange(self.n_trees * (DEEPEST + 1) + 1))
        self.leaves = np.zeros(self.n_trees + 1, np.uint32)
        self.resize(self.n_coordinates)

    def resize(self, n_coordinates: int) -> None:
        self.n_coordinates = n_coordinates
        self.values = np.full(n_coordinates // 2, math.nan)

    def reserve(self, capacity: int) -> None:
        self.table = resized(self.table, capacity)

    def check(self, sizes: Sizes) -> None:
        require(self.n_coordinates == sizes["coordinates"], "they are for other features")
        require(np.all(self.table["feature"] < self.n_coordinates // 2), "a cut has no feature")
        parents = np.flatnonzero(self.table["left"])
        lefts = self.table["left"][parents]
        are_pairs = np.array_equal(np.sort(lefts), np.arange(self.n_trees, self.n_cells, 2))
        is_whole = 0 < self.n_trees == self.n_cells - 2 * len(lefts)
        require(are_pairs and is_whole and np.all(parents < lefts), "they are not trees")
        require(self.depths().max() <= DEEPEST, "a tree is too deep")

    def depths(self) -> I64:
        depths = np.zeros(self.n_cells, np.int64)
        for depth, level in enumerate(levels(self.table, np.arange(self.n_trees))):
            depths[level] = depth
        return depths

    @compiled
    def map(self, example: Example) -> Path:
        """Walks all the trees breadth first, without a branch, so that their loads overlap."""
        table, values, path, leaves = self.table, self.values, self.phi.cells, self.leaves
        self.spread(example.row)
        i, end, n_leaves = np.uint32(0), np.uint32(self.n_trees), np.uint32(0)
        while i < end:
            cell = table[path[i]]
            leaves[n_leaves] = path[i]
            path[end] = cell.left + (not values[cell.feature] <= cell.threshold)
            n_leaves = np.uint32(n_leaves + (cell.left == 0))
            i, end = np.uint32(i + 1), np.uint32(end + (cell.left != 0))
        self.clear(example.row)
        self.phi.size, self.phi.norm2 = int(end), float(end)
        return self.phi

    @compiled
    def spread(self, row: Vector) -> None:
        for i in range(row.size):
            self.values[row.coordinates[i] >> 1] = row.values[i]

    @compiled
    def clear(self, row: Vector) -> None:
        for i in range(row.size):
            self.values[row.coordinates[i] >> 1] = math.nan

    @inlined
    def split(self, leaf: int, feature: int, threshold: float) -> int:
        """Returns the left child."""
        cell = self.table[leaf]
        cell.feature, cell.threshold, cell.left = feature, threshold, self.n_cells
        self.n_cells += 2
        return self.n_cells - 2


def both_children(lefts: I64 | U32) -> I64:
    """Along the last axis, each of these left children and then its sibling."""
    return np.stack([lefts, lefts + 1], axis=-1, dtype=np.int64).reshape(*lefts.shape[:-1], -1)


def levels(cells: CellTable, roots: I64) -> Iterator[I64]:
    """The roots, then their children, and so on."""
    level = roots
    while len(level):
        yield level
        lefts = cells["left"][level]
        level = both_children(lefts[lefts > 0])
