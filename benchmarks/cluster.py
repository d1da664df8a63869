"""Learning on a Dask cluster, against one pass in one process.

python -m benchmarks.cluster accuracy    # held-out error at 2, 8 and 32 shards
python -m benchmarks.cluster sorted      # the same, for files sorted by class or by time
python -m benchmarks.cluster speed       # two workers, and an estimate for a hundred
"""

import argparse
import math
import os
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import streamlearn as sl
from streamlearn._merging.combine import finish_round, start_round
from streamlearn._runs.cluster.clients import local_client
from streamlearn._runs.cluster.rounds import plan

SHARDS = (2, 8, 32)
HELD_OUT = 100_000
LINK_BYTES_A_SECOND = 125e6  # one gigabit
ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")


def plane(n, rng):
    """Two classes, with 50 correlated features."""
    fixed = np.random.default_rng(0)
    X = rng.normal(size=(n, 50)) @ (fixed.normal(size=(50, 50)) / np.arange(1, 51)[:, None] ** 0.7)
    return X, (0.8 * X @ fixed.normal(size=50) + rng.logistic(size=n) > 0).astype(int)


def bands(n, rng):
    """Three classes with curved borders."""
    X = rng.normal(size=(n, 6))
    height = np.sin(2 * X[:, 0]) + 0.7 * X[:, 1] * X[:, 2] + X[:, 3] + 0.5 * rng.normal(size=n)
    return X, np.digitize(height, [-0.7, 0.7])


def friedman(n, rng):
    """Friedman's first regression problem."""
    X = rng.random((n, 10))
    curved = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2
    return X, curved + 10 * X[:, 3] + 5 * X[:, 4] + rng.normal(size=n)


def steps(n, rng):
    """A quantity that jumps along three features of six."""
    X = rng.random((n, 6))
    height = 3 * ((X[:, 0] > 0.3) & (X[:, 1] < 0.6)) + np.floor(3 * X[:, 2])
    return X, height + 0.3 * rng.normal(size=n)


def turning(n, rng, start=0.0):
    """Two classes, whose border turns by 90° from the first row to the last."""
    X, angle = rng.normal(size=(n, 6)), np.linspace(start, 1, n) * np.pi / 2
    side = X[:, 0] * np.cos(angle) + X[:, 1] * np.sin(angle)
    return X, (6 * side + rng.logistic(size=n) > 0).astype(int)


def table(X):
    return pa.table({f"x{j}": column for j, column in enumerate(X.T)})


def write(folder, X, y, n_files):
    for k, span in enumerate(np.array_split(np.arange(len(y)), n_files)):
        rows = table(X[span]).append_column("y", pa.array(y[span]))
        pq.write_table(rows, Path(folder, f"part{k}.parquet"), row_group_size=2**16)
    return str(Path(folder, "*.parquet"))


def error(model, X, y):
    predictions = model.predict_many(table(X))
    is_class = y.dtype.kind == "i"
    return np.mean(predictions != y) if is_class else np.sqrt(np.mean((predictions - y) ** 2))


def compare(client, name, family, rows, held_out, shards):
    """Prints a row of the table: one pass's error, and then each number of shards'."""
    X, y = rows
    cls = getattr(sl, family + ("Classifier" if y.dtype.kind == "i" else "Regressor"))
    single = cls()
    single.learn_many(table(X), y)
    cells = [name, family, f"{(base := error(single, *held_out)):.4f}"]
    for n_shards in shards:
        with tempfile.TemporaryDirectory() as folder:
            files = write(folder, X, y, n_shards)
            ours = error(sl.train_on_cluster(client, cls(), files, shards=n_shards), *held_out)
        cells.append(f"{ours:.4f} ({ours / base - 1:+.1%})")
    print(f"| {' | '.join(cells)} |", flush=True)


def shuffled_streams(n, rng):
    for make in plane, bands, friedman, steps:
        yield make.__name__, make(n, rng), make(HELD_OUT, rng)


def sorted_streams(n, rng):
    X, y = bands(n, rng)
    order = np.argsort(y, kind="stable")
    yield "bands, by class", (X[order], y[order]), bands(HELD_OUT, rng)
    yield "turning, by time", turning(n, rng), turning(HELD_OUT, rng, start=1.0)


def tabulate(streams, args):
    print(f"| data | model | one pass | {' | '.join(f'{k} shards' for k in args.shards)} |")
    print("|---" * (3 + len(args.shards)) + "|")
    with local_client(2) as client:
        for name, rows, held_out in streams(args.rows or 200_000, np.random.default_rng(1)):
            for family in args.models:
                compare(client, name, family, rows, held_out, args.shards)


def timed(work, *args):
    start = time.perf_counter()
    result = work(*args)
    return time.perf_counter() - start, result


def command_seconds(files, *flags):
    """The whole command, with start-up, reading and saving."""
    words = [sys.executable, "-m", "streamlearn", "train", files, *flags]
    options = {"env": os.environ | ONE_THREAD, "check": True, "capture_output": True}
    return timed(lambda: subprocess.run(words, **options))[0]


def speed(args):
    n, rng = args.rows or 8_000_000, np.random.default_rng(1)
    with tempfile.TemporaryDirectory() as folder:
        path, held_out = str(Path(folder, "model")), plane(HELD_OUT, rng)
        command_seconds(write(folder, *plane(30_000, rng), 2), "--workers", "2")  # compiles
        for k in range(n_files := 16):
            X, y = plane(n // n_files, rng)
            rows = table(X.astype(np.float32)).append_column("y", pa.array(y))
            pq.write_table(rows, Path(folder, f"part{k}.parquet"), row_group_size=2**16)
        seconds = []
        for name, flags in ("one process", ()), ("2 workers", ("--workers", "2")):
            seconds.append(command_seconds(f"{folder}/*.parquet", "--save", path, *flags))
            print(f"{name}: {seconds[-1]:.1f} s, error {error(sl.load(path), *held_out):.4f}")
        print(f"Auto on {n:,} rows of 50 features: {seconds[0] / seconds[1]:.2f} times as fast")
        estimate(sl.load(path), seconds[0] / n, rng)


def estimate(model, row_seconds, rng, n_workers=100, n_rows=10**10):
    """Times one round's work on the driver, with as many models as there would be."""
    start_seconds, start = timed(start_round, model, model, n_workers)
    pickles = []
    for _ in range(n_workers):
        own = pickle.loads(pickle.dumps(start))
        X, y = plane(5000, rng)
        own.learn_many(table(X), y)
        pickles.append(pickle.dumps(own))
    merge_seconds, _ = timed(lambda: finish_round(model, [*map(pickle.loads, pickles)], n_workers))
    size = np.mean(list(map(len, pickles)))

    n_rounds, done = 0, 0
    while done < n_rows:
        n_rounds, done = n_rounds + 1, done + math.prod(plan(done, n_workers))
    costs = {
        "learning": row_seconds * n_rows / n_workers,
        "merging": n_rounds * (start_seconds + merge_seconds),
        "sending models at 1 Gbit/s": n_rounds * 2 * n_workers * size / LINK_BYTES_A_SECOND,
    }
    print(
        f"Measured: {1e6 * row_seconds:.2f} µs a row, {size / 1e6:.2f} MB a model, "
        f"{start_seconds + merge_seconds:.1f} s to merge {n_workers} models"
    )
    print(f"Estimate for {n_workers} workers and {n_rows:,} rows, in {n_rounds} rounds:")
    for name, seconds in [*costs.items(), ("in all", sum(costs.values()))]:
        print(f"  {name}: {seconds / 60:.1f} min")
    print(f"  one process: {row_seconds * n_rows / 3600:.1f} h")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=["accuracy", "sorted", "speed"])
    parser.add_argument("--rows", type=int)
    parser.add_argument("--shards", type=int, nargs="+", default=SHARDS)
    parser.add_argument(
        "--models", nargs="+", choices=["Linear", "Auto"], default=["Linear", "Auto"]
    )
    args = parser.parse_args()
    if args.part == "speed":
        speed(args)
    else:
        tabulate(shuffled_streams if args.part == "accuracy" else sorted_streams, args)


if __name__ == "__main__":
    main()
