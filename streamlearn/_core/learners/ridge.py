"""Solves kernel ridge regression's system a few rows at a time."""

from collections.abc import Callable

import numpy as np

from ..._jit.arrays import F64, F32x2
from .jobs import Job, lots

ROWS_A_SLICE = 32


def solving(gram: Callable[[slice, slice], F32x2], ridge: F64, outcomes: F32x2) -> Job[F32x2]:
    """The α with (K + diag(`ridge`)) α = `outcomes`, where `gram` gives K's blocks.

    It factors the matrix as UᵀU, by Cholesky's method, and so asks only for its upper triangle.
    The outcomes go along as further columns, which solves Uᵀ z = `outcomes` on the way.
    """
    n, blocks = len(ridge), list(lots(0, len(ridge), ROWS_A_SLICE))
    U, inverses = np.empty((n, n + outcomes.shape[1]), np.float32), []
    for rows in blocks:
        first, size = rows.start, rows.stop - rows.start
        rest = np.hstack([gram(rows, slice(first, n)), outcomes[rows]])
        rest -= U[:first, rows].T @ U[:first, first:]
        lower = np.linalg.cholesky(rest[:, :size] + np.diag(ridge[rows]))
        inverses.append(np.linalg.inv(lower).astype(np.float32))
        U[rows, rows.stop :] = inverses[-1] @ rest[:, size:]
        yield
    alpha = U[:, n:].copy()
    for rows, inverse in zip(reversed(blocks), reversed(inverses), strict=True):
        alpha[rows] = inverse.T @ (alpha[rows] - U[rows, rows.stop : n] @ alpha[rows.stop :])
    return alpha
