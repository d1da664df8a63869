"""FALKON (Rudi, Carratino and Rosasco, 2017): kernel ridge regression on many rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg

from .. import _checks
from .._docstrings import inherit_docs
from .._estimators.options import DataOptions, arguments, resolve_kernel
from .._jit.arrays import F64, F64x2
from ._empirical import SampleLoss
from ._encoder import Matrix
from ._gram import Centers, random_rows
from ._model import Classifier, Model, Solution, warn_unconverged

ROWS_A_CENTER = 4  # in the preconditioner; each further one costs 2m³, and saves iterations


@arguments
class Falkon(Model):
    """Kernel ridge regression over random centres, by preconditioned conjugate gradient.

    Args:
        kernel: "abel", "gaussian", "matern32", "matern52", "polynomial", or a kernel from
            `streamlearn.kernels`. A bandwidth that is not given is picked from the median distance
            between rows.
        l2: λ in the penalty λ‖f‖². `None` is 0.1/n, for n rows.
        max_iter: The most iterations of conjugate gradient. It warns if they are not enough.
        tol: Stop when the objective is estimated to be within this share of its minimum.
        intercept: Whether to add a constant, which is not penalised.
        seed: The seed for the choice of centres.

    Attributes:
        n_iter_: The number of iterations made.
    """

    kernel: Any = "abel"
    n_centers: int = 1024
    l2: float | None = None
    max_iter: int = 100
    tol: float = 1e-6

    def _check(self) -> None:
        super()._check()
        resolve_kernel(self.kernel)
        _checks.positive("l2", self.l2, or_none=True)
        _checks.whole("max_iter", self.max_iter, least=1)
        _checks.at_least("tol", self.tol, 0)

    def _solve(self, rows: Matrix, sample: SampleLoss) -> Solution:
        """Solve (KᵀK/n + λ K_mm) α = Kᵀy/n. An intercept centres y and the columns of K."""
        n, centers = rows.shape[0], self._draw_centers(rows)
        l2 = self.l2 or 0.1 / n
        mean_target = sample.targets.mean(axis=0) * self.intercept
        targets = sample.targets - mean_target
        weights = np.column_stack([targets, np.full(n, float(self.intercept))]) / n
        sums = np.sum([block.T @ weights[span] for span, block in centers.blocks(rows)], axis=0)
        correlations, mean_row = sums[:, :-1], sums[:, -1]
        few_rows = random_rows(rows, ROWS_A_CENTER * centers.size, self.seed)
        T, A = _factors(centers, few_rows, mean_row, l2)

        def operator(beta: F64x2) -> F64x2:
            """In the variable β = ATα, where the system is close to the identity."""
            whitened = _divide(A, beta)
            alpha = _divide(T, whitened)
            product = centers.normal_product(rows, alpha) / n - np.outer(mean_row, mean_row @ alpha)
            return _divide(A, _divide(T, product, "T") + l2 * whitened, "T")

        right = _divide(A, _divide(T, correlations, "T"), "T")
        start = np.mean(targets**2, axis=0)
        beta, n_iter, is_done = conjugate_gradient(operator, right, start, self.tol, self.max_iter)
        if not is_done:
            warn_unconverged(
                f"FALKON has not converged after {n_iter} iterations; raise max_iter or l2"
            )
        alpha = _divide(T, _divide(A, beta))
        return Solution(centers, alpha, mean_target - mean_row @ alpha, {"n_iter_": n_iter})


@inherit_docs(DataOptions)
@arguments
class FalkonRegressor(Falkon):
    """Kernel ridge regression for many rows, by the FALKON algorithm.

    It minimises mean squared error + λ‖f‖² over combinations of the kernel at m random rows. Each
    iteration takes O(nm) time, and it needs O(m²) memory besides the data.

    Examples:
        >>> X = np.linspace(-3, 3, 500)[:, None]
        >>> model = FalkonRegressor(kernel="gaussian", n_centers=50).fit(X, X[:, 0] ** 2)
        >>> model.predict([[2.0]]).round(1)
        array([4.])
    """

    _classifies = False


@inherit_docs(DataOptions)
@arguments
class FalkonClassifier(Falkon, Classifier):
    """A kernel classifier for many rows: `FalkonRegressor` on a target of ±1 for each class."""


def conjugate_gradient(
    operator: Callable[[F64x2], F64x2], right: F64x2, objective: F64, tol: float, max_iter: int
) -> tuple[F64x2, int, bool]:
    """Minimise objective − 2 rightᵀx + xᵀ operator(x) for each column of `right`.

    Near the identity, the squared residual is about what is left to gain.
    """
    solution, residual, direction = np.zeros_like(right), right, right
    norms2, floor = np.sum(right**2, axis=0), 1e-14 * objective
    for iteration in range(1, max_iter + 1):
        image = operator(direction)
        step = _ratio(norms2, np.sum(direction * image, axis=0))
        solution, residual = solution + step * direction, residual - step * image
        objective = objective - step * norms2
        norms2, before = np.sum(residual**2, axis=0), norms2
        if np.all(norms2 <= tol * np.maximum(objective, floor)):
            return solution, iteration, True
        direction = residual + _ratio(norms2, before) * direction
    return solution, max_iter, False


def _factors(centers: Centers, rows: Matrix, mean_row: F64, l2: float) -> tuple[F64x2, F64x2]:
    """Upper triangles with TᵀT = K_mm, and AᵀA the system's matrix for Tα on these few rows.

    The paper takes the centres alone as those rows, which gives AᵀA = TTᵀ/m + λ.
    """
    T = _cholesky(centers.gram(centers.points), 0.0)
    moments = np.zeros_like(T, order="F")
    for _, block in centers.blocks(rows):
        features = _divide(T, (block - mean_row).T, "T")
        moments = linalg.blas.dsyrk(1 / rows.shape[0], features, 1.0, moments, overwrite_c=True)
    return T, _cholesky(moments, l2)


def _cholesky(matrix: F64x2, ridge: float) -> F64x2:
    """Repeated or close centres make the matrix singular, so add the least jitter that works."""
    diagonal = matrix.diagonal().copy()
    for jitter in (1e-14, 1e-12, 1e-10, 1e-8):
        np.fill_diagonal(matrix, diagonal + ridge + jitter * diagonal.sum())
        try:
            return linalg.cholesky(matrix)
        except ValueError:  # not positive definite, or not finite
            continue
    raise ValueError("the kernel's values are too large to solve with; use standardize=True")


def _divide(triangle: F64x2, vectors: F64x2, transpose: str = "N") -> F64x2:
    return linalg.solve_triangular(triangle, vectors, trans=transpose, check_finite=False)


def _ratio(top: F64, bottom: F64) -> F64:
    """0 for a column that is already solved."""
    return top / np.where(bottom > 0, bottom, np.inf)
