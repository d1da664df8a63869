"""How our own costs grow, and the first run's compilation."""

import argparse
import functools
import gc
import tempfile
import timeit
import tracemalloc
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import streamlearn as sl

from .data import as_dicts, gaussian_rows, word_counts
from .processes import python
from .race import dict_loop, race


def _cost(make: Callable[[], Any], n: int, d: int, n_classes: int) -> tuple[float, float]:
    """Seconds and bytes."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d))
    y = (X @ rng.normal(size=(d, n_classes))).argmax(axis=1)

    def run() -> Callable[[], float]:
        model = make()
        model.learn_many(X, y)
        return lambda: model._raw_memory_usage

    [lap] = race(run, rounds=3)
    return lap.seconds, lap.error


def _tenfold() -> Iterator[str]:
    yield "| ten times the | rows | features | classes |\n|---|---|---|---|"
    for name, make, n in [
        ("linear", sl.LinearClassifier, 100_000),
        ("exact kernel", sl.KernelClassifier, 2000),
        (
            "random features",
            functools.partial(sl.KernelClassifier, compression=sl.RandomFeatures()),
            5000,
        ),
        ("Auto", sl.AutoClassifier, 10_000),
    ]:
        seconds, size = _cost(make, n, 10, 3)
        grown = [_cost(make, *shape) for shape in [(10 * n, 10, 3), (n, 100, 3), (n, 10, 30)]]
        cells = [f"{s / seconds:.1f}× time, {b / size:.1f}× memory" for s, b in grown]
        yield f"| {name} | {' | '.join(cells)} |"


def _vocabulary() -> Iterator[str]:
    for zipf, law in [(True, "Zipf's law"), (False, "a uniform law")]:
        contenders = []
        for n_words in (1000, 1_000_000):
            model = sl.LinearClassifier(max_features=2**21)
            for start in range(0, n_words, 1000):
                model.learn_one({f"w{i}": 1 for i in range(start, start + 1000)}, start % 2000 > 0)
            contenders.append(
                dict_loop(lambda model=model: model, word_counts(50_000, n_words, 20, zipf=zipf))
            )
        small, large = race(*contenders)
        ratio = large.seconds / small.seconds
        yield f"A million words against a thousand, 20 a row drawn by {law}: {ratio:.1f}× the time."


def growth(_: argparse.Namespace) -> Iterator[str]:
    yield ""
    yield from _tenfold()
    yield ""
    yield from _vocabulary()


def small(_: argparse.Namespace) -> Iterator[str]:
    """One model for each customer."""
    samples = as_dicts(*gaussian_rows(100, 10))

    def taught(make: Callable[[], Any]) -> Any:
        model = make()
        for x, y in samples:
            model.predict_one(x)
            model.learn_one(x, y)
        return model

    def used_linear_model() -> Any:
        (model := taught(sl.LinearClassifier)).predict_many([x for x, _ in samples])
        return model

    used_linear_model()
    tracemalloc.start()
    models = [used_linear_model() for _ in range(100)]
    gc.collect()
    size = tracemalloc.get_traced_memory()[0] / len(models)
    tracemalloc.stop()
    yield f"\nA linear model, after 100 rows and a `predict_many`: {size / 1000:.1f} KB."
    for name, make in ("A linear model", sl.LinearClassifier), ("Auto", sl.AutoClassifier):
        seconds = min(timeit.repeat(functools.partial(taught, make), number=1, repeat=30))
        yield f"{name}'s first 100 rows: {1000 * seconds:.1f} ms."


def compilation(_: argparse.Namespace) -> Iterator[str]:
    for model in ("linear", "auto"):
        with tempfile.TemporaryDirectory() as cache:
            arguments = ("-m", "streamlearn", "train", "river:Bananas", "--model", model)
            first, second = race(*[python(*arguments, NUMBA_CACHE_DIR=cache)] * 2, rounds=1)
        yield f"`train --model {model}`: {first.seconds:.1f} s, then {second.seconds:.1f} s."
