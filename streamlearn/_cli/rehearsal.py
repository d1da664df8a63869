"""Uses every kind of model in every way on a short stream, which compiles all that they need.

Code is compiled for the classes of a model's parts, and not for its task, options or data.
"""

import argparse
import contextlib
import datetime
import functools
import io
import pickle
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .. import batch
from .._compression import Nystrom, RandomFeatures
from .._core.defaults import AUTO_CLASSES
from .._estimators.conformal import ConformalRegressor
from .._merging import merge
from .._runs.families import FAMILIES, Model
from .._runs.late.public import LateLabels
from .._sources.numeric_block import read_numbers
from .commands import inspect, predict, train

N_ROWS = 400  # enough for a bandwidth, a clock, a learned distance and a full history
N_ALONE = 20  # of them, which go one at a time

# For each kind of model, its family and the options that give it each set of parts.
KINDS: dict[str, tuple[str, list[dict[str, Any]]]] = {
    "linear models": ("linear", [{}, {"geometry": "l1", "radius": 10.0}]),
    "kernels": ("kernel", [{}, {"learn_distance": True}]),
    "compressed kernels": (
        "kernel",
        [{"compression": each} for each in (RandomFeatures(64, after=100), Nystrom(32))],
    ),
    "networks": ("neural", [{}]),
    "Auto": ("auto", [{}]),
}


def rehearsals() -> Iterator[tuple[str, Callable[[], None]]]:
    """Each with the name of what it compiles."""
    for name, (family, variants) in KINDS.items():
        yield name, functools.partial(_quietly, _use_family, family, variants)
    yield "intervals", functools.partial(_quietly, _use_intervals)
    yield "batch models", functools.partial(_quietly, _use_batch_models)
    yield "the commands", functools.partial(_quietly, _use_commands)


def _quietly(use: Callable[..., None], *args: object) -> None:
    with (
        warnings.catch_warnings(action="ignore"),
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()),
    ):
        use(*args)


def _numbers() -> tuple[Any, Any]:
    """A table, and a target with a trend."""
    X = np.random.default_rng(0).normal(size=(N_ROWS, 3))
    return X, X[:, 0] * X[:, 1] + X[:, 2] + np.arange(N_ROWS) / 50


def _records() -> tuple[list[dict[str, Any]], Any]:
    """The same, with a date and a category."""
    X, y = _numbers()
    days = (datetime.date(2020, 1, 1) + datetime.timedelta(days=i) for i in range(N_ROWS))
    pairs = zip(X.tolist(), days, strict=True)
    return [{"a": a, "b": b, "c": c, "day": day, "sign": str(a > 0)} for (a, b, c), day in pairs], y


def _use_family(name: str, variants: list[dict[str, Any]]) -> None:
    family, (rows, y) = FAMILIES[name], _records()
    for options in variants:
        _use(family.regressor(**options), rows, y)
        _use(family.classifier(**options), rows, np.digitize(y, [2, 5]))
    if name == "auto":  # which keeps only its linear member among so many classes
        _use(family.classifier(), rows, np.arange(N_ROWS) % (AUTO_CLASSES + 1))


def _use(model: Model, rows: list[dict[str, Any]], y: Any) -> None:
    for x, outcome in zip(rows[:N_ALONE], y.tolist(), strict=False):
        model.predict_one(x)
        model.learn_one(x, outcome)
    model.test_then_train(rows[N_ALONE:], y[N_ALONE:])
    _ask(model, rows)
    with contextlib.suppress(TypeError, ValueError):  # some cannot be merged
        _ask(merge([model, pickle.loads(pickle.dumps(model))]), rows)


def _ask(model: Any, rows: list[dict[str, Any]]) -> None:
    """Whatever it can be asked."""
    model.predict_one(rows[0])
    model.learn_one(rows[0], model.predict_many(rows[:1]).tolist()[0])
    model.explain_one(rows[0])
    model.iterate("last").predict_one(rows[0])
    if hasattr(model, "predict_proba_one"):
        model.predict_proba_one(rows[0])
        model.predict_proba_many(rows[:1])
    for name in "risk", "risk_history", "weights", "expansion", "members":
        getattr(model, name, None)


def _use_intervals() -> None:
    (rows, y), model = _records(), ConformalRegressor(FAMILIES["linear"].regressor())
    model.test_then_train_interval(rows, y)
    model.learn_one(rows[0], y[0])
    model.predict_interval_one(rows[0])
    model.predict_interval_many(rows)
    late = LateLabels(model)
    late.predict_one(0, rows[0])
    late.label_one(0, y[0])


def _use_batch_models() -> None:
    X, y = _numbers()
    wide = np.tile(X, 30)
    for table in X, wide:
        batch.FalkonRegressor(n_centers=32).fit(table, y).predict(table)
    for solver in "auto", "subgradient", "sgd":
        batch.ERMClassifier(solver=solver, max_iter=2).fit(X, y > 4).predict_proba(X)
    batch.EarlyStoppingRegressor(max_iter=2).fit(X, y).predict(X)


def _use_commands() -> None:
    read_numbers(b"1\n", 1, ",", ".")  # which only a large file would call for
    X, y = (part[:N_ALONE] for part in _numbers())
    with tempfile.TemporaryDirectory() as folder:
        data, model = str(Path(folder, "rows.csv")), str(Path(folder, "model"))
        for target in y, y > 0:
            np.savetxt(data, np.c_[X, target], "%.4g", ",", header="a,b,c,y", comments="")
            for family in FAMILIES:
                _run(train, data, "--model", family, "--save", model)
                _run(
                    predict, model, data, "--explain", "1", "--output", str(Path(folder, "out.csv"))
                )
                _run(inspect, model)


def _run(command: Any, *arguments: str) -> None:
    command.declare(parser := argparse.ArgumentParser())
    command.run(parser.parse_args(arguments))
