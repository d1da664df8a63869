"""How long Auto's slowest rows take, in a loop over dicts."""

import argparse
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

import streamlearn as sl

from .. import protocol

ROUNDS = 3


def _row_times(model: Any, samples: list[protocol.Sample]) -> Any:
    ends = [time.perf_counter()]
    for x, y in samples:
        model.predict_one(x)
        model.learn_one(x, y)
        ends.append(time.perf_counter())
    return np.diff(ends)


def pauses(options: argparse.Namespace) -> Iterator[str]:
    """Upkeep falls on the same rows in each round, so a row's least time leaves out only noise."""
    yield "\n| stream | rows | mean | 99.95th percentile | over the mean | longest |"
    yield "|---|---|---|---|---|---|"
    for name, samples in protocol.streams(options):
        make = sl.AutoRegressor if protocol.is_regression(samples) else sl.AutoClassifier
        micros = 1e6 * np.min([_row_times(make(), samples) for _ in range(ROUNDS)], axis=0)
        mean, tail = micros.mean(), np.percentile(micros, 99.95)
        cells = f"{mean:.1f} µs | {tail:.0f} µs | **{tail / mean:.0f}×** | {micros.max():.0f} µs"
        yield f"| {name} | {len(samples):,} | {cells} |"
