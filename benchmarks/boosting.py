"""Auto against retrained LightGBM, and what each member adds: `python -m benchmarks.boosting`."""

import argparse
import math
import statistics
from contextlib import AbstractContextManager
from unittest import mock

import lightgbm
import numpy as np
import pandas as pd

import streamlearn as sl
from streamlearn._core import defaults
from streamlearn._core.learners.factorization_machine import FactorizationMachine
from streamlearn._core.learners.forest import Forest
from streamlearn._core.learners.kernel_machine import KernelMachine
from streamlearn._core.learners.mixture import Mixture
from streamlearn._estimators.specs import AutoSpec

from . import protocol, tables
from .protocol import (
    MOST_ROWS,
    WARM_UP,
    Sample,
    error_of,
    is_regression,
    prequential_error,
    print_row,
)

GROWTH = 1.2  # of the stream, between fits


def retrained_error(samples: list[Sample]) -> float:
    """Of LightGBM's defaults, fitted on all rows so far whenever they have grown by a fifth."""
    X, y = pd.DataFrame([x for x, _ in samples]), np.array([y for _, y in samples])
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude=["number", "bool"]), "category"))
    X.columns = [f"x{j}" for j in range(X.shape[1])]
    kind = lightgbm.LGBMRegressor if is_regression(samples) else lightgbm.LGBMClassifier
    model = kind(verbose=-1, n_jobs=1)  # its threads spin, so on a busy machine more are slower
    served, n = y.copy(), WARM_UP
    while n < len(y):
        end = math.ceil(GROWTH * n)
        is_varied = len(set(y[:n])) > 1
        served[n:end] = model.fit(X[:n], y[:n]).predict(X[n:end]) if is_varied else y[0]
        n = end
    return error_of(served.tolist(), y.tolist())


def auto_error(samples: list[Sample]) -> float:
    model = sl.AutoRegressor() if is_regression(samples) else sl.AutoClassifier()
    return prequential_error(model, samples)


def without(kind: type) -> AbstractContextManager[object]:
    """Within it, new Auto models lack this kind of member."""
    whole = AutoSpec.learner

    def learner(spec: AutoSpec, distance: float) -> Mixture:
        return Mixture(*(own for own in whole(spec, distance).members if type(own) is not kind))

    return mock.patch.object(AutoSpec, "learner", learner)


OMISSIONS = {
    "the learned distance": lambda: mock.patch.object(defaults, "FEWEST_FOR_METRIC", math.inf),
    "kernels": lambda: without(KernelMachine),
    "cells": lambda: without(Forest),
    "interactions": lambda: without(FactorizationMachine),
}


def matching_types() -> list[Sample]:
    """200 users and 200 items of two hidden types. A click is a match, or one of 10% of flips."""
    rng = np.random.default_rng(0)
    types, ids = rng.integers(2, size=(2, 200)), rng.integers(200, size=(2, MOST_ROWS))
    clicks = (types[0, ids[0]] == types[1, ids[1]]) ^ (rng.random(MOST_ROWS) < 0.1)
    rows = [{"user": f"u{user}", "item": f"i{item}"} for user, item in ids.T]
    return list(zip(rows, clicks.tolist(), strict=True))


def compare(name: str, samples: list[Sample]) -> list[float]:
    """Prints and returns Auto's error over LightGBM's: as it is, and with each part left out."""
    theirs, ours = retrained_error(samples), [auto_error(samples)]
    for omission in OMISSIONS.values():
        with omission():
            ours.append(auto_error(samples))
    ratios = [error / theirs for error in ours]
    print_row(name, f"{theirs:.4g}", *(f"{ratio:.2f}" for ratio in ratios))
    return ratios


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.boosting")
    protocol.add_stream_options(parser)
    options = parser.parse_args()
    streams = protocol.streams(options) if options.streams else tables.packaged()

    print_row("stream", "LightGBM", "Auto", *(f"without {part}" for part in OMISSIONS))
    print("|" + "---|" * (3 + len(OMISSIONS)))
    columns = zip(*(compare(*stream) for stream in streams), strict=True)
    print_row("geometric mean", "", *(f"{statistics.geometric_mean(own):.3f}" for own in columns))
    if not options.streams:
        compare("matching types, synthetic", matching_types())
