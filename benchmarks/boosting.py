"""Auto against retrained LightGBM, and what each member adds: `python -m benchmarks.boosting`."""

import argparse
import math
import statistics
from collections.abc import Iterable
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
from .protocol import WARM_UP, Sample, error_of, is_regression, prequential_error, print_row

GROWTH = 1.2  # of the stream, between fits


def retrained_error(samples: list[Sample]) -> float:
    """Of LightGBM's defaults, fitted on all rows so far whenever they have grown by a fifth."""
    X, y = pd.DataFrame([x for x, _ in samples]), np.array([y for _, y in samples])
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude=["number", "bool"]), "category"))
    X.columns = [f"x{j}" for j in range(X.shape[1])]
    kind = lightgbm.LGBMRegressor if is_regression(samples) else lightgbm.LGBMClassifier
    served, n = y.copy(), WARM_UP
    while n < len(y):
        end = math.ceil(GROWTH * n)
        is_varied = len(set(y[:n])) > 1
        served[n:end] = kind(verbose=-1).fit(X[:n], y[:n]).predict(X[n:end]) if is_varied else y[0]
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


def compare(streams: Iterable[tuple[str, list[Sample]]]) -> None:
    """Prints Auto's error over LightGBM's: as it is, and with each part left out."""
    print_row("stream", "LightGBM", "Auto", *(f"without {part}" for part in OMISSIONS))
    print("|" + "---|" * (3 + len(OMISSIONS)))
    ratios = []
    for name, samples in streams:
        theirs, ours = retrained_error(samples), [auto_error(samples)]
        for omission in OMISSIONS.values():
            with omission():
                ours.append(auto_error(samples))
        ratios.append([error / theirs for error in ours])
        print_row(name, f"{theirs:.4g}", *(f"{ratio:.2f}" for ratio in ratios[-1]))
    means = (statistics.geometric_mean(column) for column in zip(*ratios, strict=True))
    print_row("geometric mean", "", *(f"{mean:.3f}" for mean in means))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.boosting")
    protocol.add_stream_options(parser)
    options = parser.parse_args()
    compare(protocol.streams(options) if options.streams else tables.packaged())
