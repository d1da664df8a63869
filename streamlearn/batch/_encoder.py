"""From any rows to a matrix, with the streaming models' reading of cells and fixed scales."""

import dataclasses
from typing import Any, Self

import numpy as np
from scipy import sparse

from .._core.rows.example import LARGEST
from .._core.state import require
from .._encoding.batches import encode
from .._encoding.doubts import Doubts
from .._encoding.features import from_json
from .._encoding.frames import Frame
from .._encoding.meanings import Meanings
from .._encoding.times import Calendar
from .._encoding.vocabulary import Vocabulary
from .._jit.arrays import F64, I64
from .._storage.trees import Tree

Matrix = Any  # a float64 array, or a SciPy CSR array

MOST_FEATURES = 2**20  # further ones are hashed
DENSE_SHARE = 0.2  # a matrix with this share of its cells filled is stored dense


@dataclasses.dataclass
class Encoder:
    """A value becomes (value − offset) × factor, and a missing one 0.

    Each of the `gappy` numbers gets a further column, which is 1 where it is present.
    """

    vocabulary: Vocabulary
    is_dense: bool
    offsets: F64
    factors: F64
    gappy: I64
    doubts: Doubts = dataclasses.field(default_factory=Doubts)

    @classmethod
    def fit(
        cls, X: Any, standardize: bool, categorical: list[Any], text: list[Any]
    ) -> tuple[Self, Matrix]:
        vocabulary, doubts = (
            _vocabulary(categorical, text, Calendar(has_trend=standardize)),
            Doubts(),
        )
        cells = _read(X, vocabulary, doubts, learns=True, is_dense=None)
        n_rows, width = cells.shape
        if width == 0:
            raise ValueError("X has no values: every cell is missing")
        offsets, factors, gappy = np.zeros(width), np.ones(width), np.zeros(0, np.int64)
        if standardize:
            is_number = np.array([feature.is_scaled for feature in vocabulary.features])
            counts, means, deviations = _moments(cells)
            if sparse.issparse(X):  # its gaps are zeros, which centring would fill
                means, deviations = offsets, np.hypot(means, deviations)
            else:
                gappy = np.flatnonzero(is_number & (counts < n_rows))
            offsets = np.where(is_number, means, 0.0)
            factors[is_number] = 1 / np.where(deviations > 0, deviations, np.inf)[is_number]
        encoder = cls(vocabulary, not sparse.issparse(cells), offsets, factors, gappy, doubts)
        return encoder, encoder._scale(cells)

    @property
    def width(self) -> int:
        """The number of the matrix's columns."""
        return len(self.offsets) + len(self.gappy)

    def transform(self, X: Any) -> Matrix:
        """Features and categories that were not fitted on are left out."""
        if sparse.issparse(X) and self.offsets.any():
            X = X.toarray()  # its gaps are zeros, not means
        cells = _read(X, self.vocabulary, self.doubts, learns=False, is_dense=self.is_dense)
        return self._scale(cells)

    def unscale(self, weights: Any) -> tuple[dict[Any, Any], Any]:
        """Weights on the matrix's columns as weights by name on raw values, and a constant."""
        names = [feature.public_name() for feature in self.vocabulary.features]
        slopes = weights[: len(names)] * self.factors[:, None]
        shifts = -slopes * self.offsets[:, None]
        presences = weights[len(names) :] + shifts[self.gappy]
        names += [(names[j], "<present>") for j in self.gappy]
        constant = np.delete(shifts, self.gappy, axis=0).sum(axis=0)
        return dict(zip(names, [*slopes, *presences], strict=True)), constant

    def _scale(self, cells: Matrix) -> Matrix:
        if self.is_dense:
            is_missing = np.isnan(cells)
            cells -= self.offsets
            cells *= self.factors
            cells[is_missing] = 0.0
            return np.hstack([cells, ~is_missing[:, self.gappy]]) if len(self.gappy) else cells
        presence = cells[:, self.gappy]
        presence.data[:] = 1.0
        cells.data = (cells.data - self.offsets[cells.indices]) * self.factors[cells.indices]
        return sparse.hstack([cells, presence], format="csr")

    def to_tree(self) -> Tree:
        meanings = self.vocabulary.meanings
        vocabulary = {
            "codes": sorted(meanings.codes, key=repr),
            "texts": sorted(meanings.texts, key=repr),
            "calendar": meanings.calendar._asdict(),
            "features": self.vocabulary.features,
        }
        arrays = {"offsets": self.offsets, "factors": self.factors, "gappy": self.gappy}
        return {"vocabulary": vocabulary, "is_dense": self.is_dense, **arrays}

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        saved = tree["vocabulary"]
        calendar = Calendar.from_tree(saved["calendar"])
        vocabulary = _vocabulary(from_json(saved["codes"]), from_json(saved["texts"]), calendar)
        vocabulary.restore(saved["features"])
        offsets, factors, gappy = tree["offsets"], tree["factors"], tree["gappy"]
        has_shapes = offsets.shape == factors.shape == (vocabulary.size,) and gappy.ndim == 1
        is_in_range = np.all((gappy >= 0) & (gappy < vocabulary.size))
        require(has_shapes and is_in_range, "its scales do not fit its features")
        return cls(vocabulary, tree["is_dense"], offsets, factors, gappy)


def row_norms2(matrix: Matrix) -> F64:
    if sparse.issparse(matrix):
        return matrix.multiply(matrix).sum(axis=1)
    return np.einsum("ij,ij->i", matrix, matrix)


def _vocabulary(codes: Any, texts: Any, calendar: Calendar) -> Vocabulary:
    meanings = Meanings(
        codes=frozenset(codes), texts=frozenset(texts), largest=LARGEST, calendar=calendar
    )
    return Vocabulary(meanings, paired=False, max_features=MOST_FEATURES)


def _read(
    X: Any, vocabulary: Vocabulary, doubts: Doubts, *, learns: bool, is_dense: bool | None
) -> Matrix:
    """A new matrix with a column for each feature. Missing cells are NaN, or are not stored."""
    frame = Frame(X, vocabulary)
    batch, new, first_rows = encode(frame, vocabulary, np.full(frame.n_rows, learns))
    doubts.about_features(new, vocabulary)
    vocabulary.add(list(new)[: len(first_rows)])
    shape = n_rows, width = frame.n_rows, len(vocabulary.features)
    if is_dense is None:
        is_dense = batch.table.size + len(batch.values) >= DENSE_SHARE * n_rows * width
    if is_dense and batch.is_plain and batch.table.shape == shape:
        return batch.table.copy()

    rows, places = np.nonzero(~np.isnan(batch.table))
    values = np.concatenate([batch.table[rows, places], batch.values])
    columns = np.concatenate([batch.columns[places], batch.coordinates]).astype(np.intp) - 1
    if len(batch.starts):
        rows = np.concatenate([rows, np.repeat(np.arange(n_rows), np.diff(batch.starts))])
    known = columns < width
    rows, columns, values = rows[known], columns[known], values[known]
    if not is_dense:
        return sparse.csr_array((values, (rows, columns)), shape=shape)
    cells = np.full(shape, np.nan)
    cells[rows, columns] = values
    return cells


def _moments(cells: Matrix) -> tuple[Any, F64, F64]:
    """Each column's count, mean and deviation, over the cells that are present."""
    width = cells.shape[1]
    if sparse.issparse(cells):
        values, columns = cells.data, cells.indices
    else:
        values, columns = cells, slice(None)

    def total(terms: Any) -> Any:
        return np.nansum(terms, axis=0) if terms.ndim == 2 else np.bincount(columns, terms, width)

    counts = total(~np.isnan(values))
    divisors = np.maximum(counts, 1)
    means = total(values) / divisors
    means += total(values - means[columns]) / divisors  # so that a constant has no deviation
    return counts, means, np.sqrt(total((values - means[columns]) ** 2) / divisors)
