"""What it costs for a model to keep its risk history, and to explain a row."""

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np

import streamlearn as sl
from streamlearn._core.rows.loop import NEVER

from .. import protocol
from .data import as_dicts, gaussian_rows, word_counts
from .race import Lap, Result, close_race, dict_loop, race


def history(options: argparse.Namespace) -> Iterator[Result]:
    def without_history() -> Any:
        model = sl.LinearClassifier()
        model._engine.assembly.loop.history.next_row = NEVER
        return model

    words = (
        protocol.read_messages(options.sms)
        if options.sms
        else word_counts(6000, 10_000, 18, zipf=True)
    )
    works = {"dicts of 10 floats": as_dicts(*gaussian_rows(10_000, 10)), "word counts": words}
    for work, samples in works.items():
        ours, bare = close_race(
            dict_loop(sl.LinearClassifier, samples), dict_loop(without_history, samples), rounds=301
        )
        cost = f"the history adds {ours.seconds / bare.seconds - 1:.1%}"
        yield Result(work, "ourselves, keeping no history", ours, bare, len(samples), cost)


def explanations(_: argparse.Namespace) -> Iterator[Result]:
    """The error is the part of the shares, by size, that goes to the 18 features of noise."""
    X = np.random.default_rng(0).normal(size=(20_100, 20))
    y = 2 * np.sin(X[:, 3]) + X[:, 3] * X[:, 7] + X[:, 7]
    rows = [dict(enumerate(x)) for x in X[20_000:].tolist()]
    models = {
        "Auto": sl.AutoRegressor(),
        "a network": sl.NeuralRegressor(),
        "an exact kernel": sl.KernelRegressor(),
        "an exact kernel with a learned distance": sl.KernelRegressor(learn_distance=True),
    }
    for name, model in models.items():
        model.learn_many(X[:20_000], y[:20_000])

        def explain(model: Any = model) -> Any:
            sizes = np.abs([[own[j] for j in range(20)] for own in map(model.explain_one, rows)])
            return lambda: 1 - sizes[:, [3, 7]].sum() / sizes.sum()

        def predict(model: Any = model) -> Any:
            for x in rows:
                model.predict_one(x)
            return lambda: np.nan

        laps: list[Lap] = race(explain, predict)
        yield Result(f"`explain_one`, {name}", "its `predict_one`", *laps, len(rows))
