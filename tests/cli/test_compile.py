"""Compiling everything ahead."""

import os
from pathlib import Path

import numba
import pytest

from streamlearn._cli import rehearsal
from streamlearn._jit import cache

from . import data
from .conftest import ROOT

# Longer streams and other data than the rehearsal's, through every family.
USES = """
import numpy as np, streamlearn as sl
from streamlearn._cli.main import main
from streamlearn._jit import compiler
from tests.engine.support import FAMILIES, loop, make, messy_stream, reloaded

def refuse(dispatcher, *_):
    raise SystemExit(f"it compiles {dispatcher.py_func.__qualname__}")

compiler._compile = refuse
X = np.random.default_rng(0).normal(size=(4500, 4))
for task, y in ("Regressor", X[:, 0]), ("Classifier", X[:, 0] > 0):
    l1 = make("linear", task, geometry="l1", radius=3.0)
    others = l1, getattr(sl, "Neural" + task)(), make("kernel", task, kernel="gaussian")
    for model in *(make(family, task) for family in FAMILIES), *others:
        rows, outcomes = messy_stream(150, task)
        loop(model.clone(), rows, outcomes, proba=task == "Classifier")
        model.test_then_train(X, y)
        model = reloaded(model)
        model.predict_many(X), model.explain_one({0: 1.0}), model.risk
    for family in "linear", "kernel", "features", "auto":
        parts = [make(family, task) for _ in range(2)]
        for i, part in enumerate(parts):
            part.learn_many(X[i::2], y[i::2])
        sl.merge(parts).predict_many(X[:5])
sl.MultiTargetKernelRegressor().learn_one({"a": 1.0}, {"u": 1.0, "v": 2.0})
(intervals := sl.ConformalRegressor(sl.AutoRegressor())).test_then_train_interval(X, X[:, 0])
(late := sl.LateLabels(intervals)).predict_one("id", {0: 1.0}), late.label_one("id", 1.0)
sl.batch.FalkonClassifier(n_centers=50).fit(X, y).predict(X)
sl.batch.ERMRegressor(kernel="abel", n_centers=20, loss="absolute").fit(X[:200], X[:200, 0])
assert main("train d.csv --interval 0.9 --report r.html --save m".split()) == 0
assert main("predict m d.csv".split()) == main("tune d.csv".split()) == 0
"""


@pytest.mark.slow
def test_afterwards_nothing_is_compiled(spawn):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(Path("cache").resolve())}
    process = spawn("compile", env=environment, text=True)
    out, err = process.communicate()
    assert (process.returncode, out[:23]) == (0, "Every model is compiled"), err
    assert environment["NUMBA_CACHE_DIR"] in err.splitlines()[0]
    data.write("d.csv", data.rows(300, regression=True))
    process = spawn("", python=("-c", USES), env=environment | {"PYTHONPATH": str(ROOT)}, text=True)
    _, err = process.communicate()
    assert process.returncode == 0, err


def test_a_cache_that_cannot_be_made_is_refused(refused, monkeypatch):
    Path("file").touch()
    monkeypatch.setattr(numba.config, "CACHE_DIR", "file/cache")
    assert "cannot write to NUMBA_CACHE_DIR, which is file/cache" in refused("compile")


def test_code_that_could_not_be_saved_is_a_failure(refused, monkeypatch):
    monkeypatch.setattr(cache, "_UNSAVED", [])
    fill_the_disk = lambda: cache._UNSAVED.append(OSError("No space left on device"))  # noqa: E731
    monkeypatch.setattr(rehearsal, "rehearsals", lambda: [("all", fill_the_disk)])
    assert "cannot save compiled code: No space left" in refused("compile")
