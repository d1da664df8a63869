"""Auto against retrained LightGBM, and what each member adds: `python -m benchmarks.boosting`."""

import argparse
import math
import statistics
from collections.abc import Callable
from typing import Any
from unittest import mock

import lightgbm
import numpy as np
import pandas as pd

import streamlearn as sl
from streamlearn._core import defaults

from . import protocol, tables
from .protocol import WARM_UP, Sample, error_of, is_regression, prequential_error

GROWTH = 1.2  # of the stream, between fits
PLACES = {"kernels": 1, "interactions": 2, "cells": 3}  # among Auto's members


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


def auto_error(samples: list[Sample], *asleep: str) -> float:
    """With these members asleep from the first row to the last."""
    model: Any = sl.AutoRegressor() if is_regression(samples) else sl.AutoClassifier()
    mixture = model._engine.assembly.learner
    mixture.alarm.usual_loss, mixture.alarm.count = 1e300, 1e300  # or a rise would wake them
    for name in asleep:
        mixture.naps[PLACES[name]].n_left = len(samples) + 1
    return prequential_error(model, samples)
