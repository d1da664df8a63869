"""FALKON against scikit-learn's Nystroem + Ridge: test error, time and peak memory.

    python -m benchmarks.falkon [--rows 200000] [--centers 2000]

Both minimise the same objective with the same Gaussian kernel, each in a process of its own.
The rows are Friedman's first problem: ten uniform features, five of which matter, and unit noise.
"""

import argparse
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import numpy as np

BANDWIDTH = 1.0
L2 = 1e-6
TEST_ROWS = 20_000


class Result(NamedTuple):
    error: float
    seconds: float
    megabytes: float


def friedman(n_rows: int, seed: int) -> tuple[Any, Any]:
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(n_rows, 10))
    a, b, c, d, e = X.T[:5]
    signal = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
    return X, signal + rng.normal(size=n_rows)


def falkon(n_rows: int, n_centers: int) -> Any:
    from streamlearn import batch, kernels

    kernel = kernels.Gaussian(BANDWIDTH)
    return batch.FalkonRegressor(kernel=kernel, n_centers=n_centers, l2=L2, standardize=False)


def nystroem_ridge(n_rows: int, n_centers: int) -> Any:
    from sklearn.kernel_approximation import Nystroem
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline

    features = Nystroem(gamma=0.5 / BANDWIDTH**2, n_components=n_centers, random_state=0)
    return make_pipeline(features, Ridge(alpha=n_rows * L2, copy_X=False))


def measure(make: Any, n_rows: int, n_centers: int) -> Result:
    """The time is for fitting and predicting. The memory is the whole process's."""
    (X, y), (X_test, y_test) = friedman(n_rows, seed=0), friedman(TEST_ROWS, seed=1)
    make(100, 10).fit(X[:100], y[:100])  # imports and compiled code are not timed
    start = time.perf_counter()
    predictions = make(n_rows, n_centers).fit(X, y).predict(X_test)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Result(float(np.mean((predictions - y_test) ** 2)), seconds, megabytes)


def in_new_process(make: Any, n_rows: int, n_centers: int) -> Result:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, make, n_rows, n_centers).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--centers", type=int, default=2000)
    size = parser.parse_args()
    in_new_process(falkon, 100, 10)  # fills the compile cache, so the compiler's memory is left out
    ours, theirs = (in_new_process(m, size.rows, size.centers) for m in (falkon, nystroem_ridge))
    print(f"| n = {size.rows:,}, m = {size.centers:,} | test MSE | seconds | peak MB |")
    print("|---|---|---|---|")
    for name, result in (("FALKON", ours), ("Nystroem + Ridge", theirs)):
        print(f"| {name} | {result.error:.4f} | {result.seconds:.1f} | {result.megabytes:,.0f} |")
    print("| ratio |", *(f"{a / b:.3f} |" for a, b in zip(ours, theirs, strict=True)))


if __name__ == "__main__":
    main()
