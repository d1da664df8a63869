"""`learn_many` on arrays. Errors are on held-out rows."""

import argparse
import math
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import numba
import numpy as np
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import SGDClassifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline

import streamlearn as sl

from .data import gaussian_rows
from .race import Contender, Lap, Result, race

HELD_OUT = 5000
UNSCALED = {"standardize": False}


def _learner(fit: Callable[[Any, Any], Callable[[Any], Any]], X: Any, y: Any) -> Contender:
    def run() -> Callable[[], float]:
        predict = fit(X[HELD_OUT:], y[HELD_OUT:])
        return lambda: float(np.mean(predict(X[:HELD_OUT]) != y[:HELD_OUT]))

    return run


def _ours(model: Any, X: Any, y: Any) -> Contender:
    def fit(X: Any, y: Any) -> Any:
        fresh = model.clone()
        fresh.learn_many(X, y)
        return fresh.predict_many

    return _learner(fit, X, y)


def _one_epoch() -> SGDClassifier:
    return SGDClassifier(loss="log_loss", average=True, shuffle=False, max_iter=1, tol=None)


def _unscored(work: Callable[[], Any]) -> Contender:
    def run() -> Callable[[], float]:
        work()
        return lambda: math.nan

    return run


def _on_two_threads(contender: Contender) -> Contender:
    def run() -> Callable[[], float]:
        with mock.patch.object(numba.config, "NUMBA_NUM_THREADS", 2):
            return contender()

    return run


def _gemm(dtype: type) -> tuple[Contender, float]:
    """A large matrix product, and its number of multiply-adds."""
    square = np.ones((1500, 1500), dtype)
    return _unscored(lambda: square @ square), 1500.0**3


def _share(limit: float, ours: Lap, of: str) -> str:
    return f"{limit / ours.seconds:.0%} of {of}"


def linear(_: argparse.Namespace) -> Iterator[Result]:
    for n, d in [(1_000_000, 10), (200_000, 100)]:
        X, y = gaussian_rows(n + HELD_OUT, d)
        ours, theirs, scan = race(
            _ours(sl.LinearClassifier(**UNSCALED), X, y),
            _learner(lambda X, y: _one_epoch().fit(X, y).predict, X, y),
            _unscored(lambda: np.vdot(X, X)),  # noqa: B023
        )
        limit = _share(scan.seconds, ours, f"memory, {X.nbytes / scan.seconds / 1e9:.0f} GB/s")
        yield Result(
            f"linear, {n:,} × {d}", "scikit-learn, one epoch of SGD", ours, theirs, n, limit
        )


def _kernel_values(X: Any) -> None:
    for stop in range(500, len(X) + 1, 500):  # the triangle, in blocks that stay in cache longest
        rbf_kernel(X[stop - 500 : stop], X[: stop - 250], gamma=1 / X.shape[1])


def kernel(_: argparse.Namespace) -> Iterator[Result]:
    n = 20_000
    product, n_operations = _gemm(np.float32)
    for d in (10, 100):
        X, y = gaussian_rows(n + HELD_OUT, d, bent=True)
        model = sl.KernelClassifier(kernel=sl.kernels.Gaussian(math.sqrt(d / 2)), **UNSCALED)
        peer = _unscored(lambda: _kernel_values(X[HELD_OUT:]))  # noqa: B023
        alone = _ours(model, X, y)
        ours, theirs, gemm, shared = race(alone, peer, product, _on_two_threads(alone), rounds=3)
        rate = n_operations / gemm.seconds
        limit = _share(n * n / 2 * d / rate, ours, f"float32 GEMM, {2 * rate / 1e9:.0f} GFLOP/s")
        yield Result(
            f"exact Gaussian kernel, {n:,} × {d}", "`rbf_kernel` alone", ours, theirs, n, limit
        )
        if d == 100:
            yield Result("the same, on two threads", "ourselves, on one", shared, ours, n)


def features(_: argparse.Namespace) -> Iterator[Result]:
    n, m = 50_000, 1024
    product, n_operations = _gemm(np.float64)
    for d in (10, 100):
        X, y = gaussian_rows(n + HELD_OUT, d, bent=True)
        gaussian = sl.kernels.Gaussian(math.sqrt(d / 2))
        model = sl.KernelClassifier(kernel=gaussian, compression=sl.RandomFeatures(m), **UNSCALED)

        def sampled(X: Any, y: Any) -> Any:
            sampler = RBFSampler(gamma=1 / X.shape[1], n_components=m, random_state=0)
            return make_pipeline(sampler, _one_epoch()).fit(X, y).predict

        peer = _learner(sampled, X.astype(np.float32), y)
        ours, theirs, gemm = race(_ours(model, X, y), peer, product, rounds=3)
        rate = n_operations / gemm.seconds
        limit = _share(n * m / 2 * d / rate, ours, f"float64 GEMM, {2 * rate / 1e9:.0f} GFLOP/s")
        peer_name = "float32 `RBFSampler` and SGD"
        yield Result(f"{m:,} random features, {n:,} × {d}", peer_name, ours, theirs, n, limit)
