"""`learn_many` on arrays. Errors are on held-out rows."""

import argparse
import math
import warnings
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import numba
import numpy as np
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import SGDClassifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import streamlearn as sl

from .data import gaussian_rows
from .race import Contender, Lap, Result, race

HELD_OUT = 5000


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


def _scaled_epoch(X: Any, y: Any) -> Any:
    return make_pipeline(StandardScaler(), _one_epoch()).fit(X, y).predict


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
        ours, theirs, unscaled, sgd, scan = race(
            _ours(sl.LinearClassifier(), X, y),
            _learner(_scaled_epoch, X, y),
            _ours(sl.LinearClassifier(standardize=False), X, y),
            _learner(lambda X, y: _one_epoch().fit(X, y).predict, X, y),
            _unscored(lambda: np.vdot(X, X)),  # noqa: B023
            rounds=9,
        )
        memory = f"memory, {X.nbytes / scan.seconds / 1e9:.0f} GB/s"
        for work, peer, laps in [
            (f"linear, {n:,} × {d}", "`StandardScaler` and one epoch of SGD", (ours, theirs)),
            ("the same, `standardize=False`", "one epoch of SGD", (unscaled, sgd)),
        ]:
            yield Result(work, peer, *laps, n, _share(scan.seconds, laps[0], memory))


def _kernel_values(X: Any) -> None:
    for stop in range(500, len(X) + 1, 500):  # the triangle, in blocks that stay in cache longest
        rbf_kernel(X[stop - 500 : stop], X[: stop - 250], gamma=1 / X.shape[1])


def kernel(_: argparse.Namespace) -> Iterator[Result]:
    n = 20_000
    product, n_operations = _gemm(np.float32)
    for d in (10, 100):
        X, y = gaussian_rows(n + HELD_OUT, d, bent=True)
        model = sl.KernelClassifier(kernel=sl.kernels.Gaussian(math.sqrt(d / 2)))
        peer = _unscored(lambda: _kernel_values(X[HELD_OUT:]))  # noqa: B023
        ours, theirs, gemm = race(_ours(model, X, y), peer, product, rounds=7)
        rate = n_operations / gemm.seconds
        limit = _share(n * n / 2 * d / rate, ours, f"float32 GEMM, {2 * rate / 1e9:.0f} GFLOP/s")
        yield Result(
            f"exact Gaussian kernel, {n:,} × {d}", "`rbf_kernel` alone", ours, theirs, n, limit
        )


def threads(_: argparse.Namespace) -> Iterator[Result]:
    n, d = 60_000, 10
    X, y = gaussian_rows(n + HELD_OUT, d, bent=True)
    alone = _ours(sl.KernelClassifier(kernel=sl.kernels.Gaussian(math.sqrt(d / 2))), X, y)
    with warnings.catch_warnings(action="ignore"):  # that so many points are slow
        laps = race(_on_two_threads(alone), alone)
    yield Result(
        f"exact Gaussian kernel, {n:,} × {d}, on two threads", "ourselves, on one", *laps, n
    )


def features(_: argparse.Namespace) -> Iterator[Result]:
    n, m = 50_000, 1024
    product, n_operations = _gemm(np.float32)
    for d in (10, 100):
        X, y = gaussian_rows(n + HELD_OUT, d, bent=True)
        gaussian = sl.kernels.Gaussian(math.sqrt(d / 2))
        model = sl.KernelClassifier(kernel=gaussian, compression=sl.RandomFeatures(m))

        def sampled(X: Any, y: Any) -> Any:
            sampler = RBFSampler(gamma=1 / X.shape[1], n_components=m, random_state=0)
            return make_pipeline(sampler, _one_epoch()).fit(X, y).predict

        peer = _learner(sampled, X.astype(np.float32), y)
        ours, theirs, gemm = race(_ours(model, X, y), peer, product, rounds=7)
        rate = n_operations / gemm.seconds
        limit = _share(n * m / 2 * d / rate, ours, f"float32 GEMM, {2 * rate / 1e9:.0f} GFLOP/s")
        peer_name = "float32 `RBFSampler` and SGD"
        yield Result(f"{m:,} random features, {n:,} × {d}", peer_name, ours, theirs, n, limit)
