"""The estimators under test, and the loop that defines what everything else must equal."""

import pickle
import tempfile
from pathlib import Path

import numpy as np
import pytest

import streamlearn as sl
from streamlearn._core.learners.jobs import finished
from streamlearn._core.learners.thinning import thinning

TEXTBOOK = {"standardize": False, "intercept": False}
FAMILIES = {
    "linear": ("Linear", {}),
    "kernel": ("Kernel", {}),
    "features": ("Kernel", {"compression": sl.RandomFeatures(256)}),
    "folded": ("Kernel", {"compression": sl.RandomFeatures(256, after=80)}),
    "nystrom": ("Kernel", {"compression": sl.Nystrom(128)}),
    "auto": ("Auto", {}),
}
every_family = pytest.mark.parametrize("family", FAMILIES)
every_task = pytest.mark.parametrize("task", ["Classifier", "Regressor"])


def make(family, task="Classifier", **options):
    prefix, defaults = FAMILIES[family]
    return getattr(sl, prefix + task)(**defaults | options)


def as_rows(X):
    return [dict(enumerate(x)) for x in np.asarray(X).tolist()]


def loop(model, rows, y, w=None, *, proba=False):
    predict = model.predict_proba_one if proba else model.predict_one
    served = []
    for i, (x, target) in enumerate(zip(rows, y, strict=True)):
        served.append(predict(x))
        model.learn_one(x, target, 1.0 if w is None else w[i])
    return served


def taught(model, X, y):
    model.learn_many(X, y)
    return model


def rmse(predictions, y):
    return np.sqrt(np.mean((predictions - y) ** 2))


def learner_of(model):
    return model._engine.assembly.learner


def thin(model, n_unranked=0):
    """Halve a kernel model's points, but for the last few."""
    machine = learner_of(model)
    size = machine.points.size
    thinned = finished(thinning(machine, size - n_unranked, size, size))
    machine.points, machine.learners = thinned.points, thinned.learners


def flatten(node):
    """A tree that `==` can compare."""
    if isinstance(node, dict):
        return {key: flatten(value) for key, value in node.items()}
    if isinstance(node, list):
        return [flatten(item) for item in node]
    return (node.shape, node.tobytes()) if isinstance(node, np.ndarray) else node


def state(model):
    """Equal for two models exactly when their whole states are."""
    return flatten(pickle.loads(pickle.dumps(model))._state())


def reloaded(model):
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.sl"))
        return sl.load(path)


def messy_stream(n, task, seed=0):
    """Numbers at different scales, a category, a rare word and gaps, with a nonlinear outcome."""
    rng = np.random.default_rng(seed)
    rows, outcomes = [], []
    for _ in range(n):
        a, b = rng.normal(size=2).tolist()
        colour = str(rng.choice(["red", "green", "blue"]))
        score = 2 * a + abs(b) + (colour == "red") + 0.2 * rng.normal()
        row = {"a": 1e3 + 50 * a, "b": b / 100, "colour": colour, f"word{rng.integers(40)}": 1}
        if rng.random() < 0.1:
            del row["b"]
        rows.append(row)
        label = "high" if score > 2.5 else "middle" if score > 0 else "low"
        outcomes.append(label if task == "Classifier" else score)
    return rows, outcomes
