"""Threads, forks, the compile cache and vector instructions."""

import multiprocessing
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

import streamlearn as sl
from streamlearn._core.losses import Loss, LossKind
from streamlearn._estimators import crew

from .support import state

X = np.random.default_rng(0).normal(size=(600, 5))


def kernel_state(_=None):
    model = sl.KernelRegressor()
    return model.test_then_train(X, X[:, 0]).tolist(), state(model)


def test_results_depend_on_neither_threads_nor_forks(monkeypatch):
    expected, sizes = kernel_state(), []
    look_ahead = crew.Crew.look_ahead
    monkeypatch.setattr(crew.Crew, "look_ahead", lambda *a: sizes.append(look_ahead(*a)))
    monkeypatch.setattr(crew, "CELLS_A_THREAD", 200)
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 3)
    assert kernel_state() == expected
    assert len(sizes) > 10
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map(kernel_state, [0]) == [expected]


def test_the_logistic_loss_is_accurate_over_its_whole_range():
    loss, slope = Loss(kind=LossKind.LOGISTIC, classifies=True), np.zeros(1)
    for margin in np.r_[np.linspace(-700, 700, 2001), np.linspace(-3, 3, 1001), 1e-300]:
        value = loss.evaluate(1, np.zeros(0), np.array([margin]), slope)
        assert value == pytest.approx(np.logaddexp(0, -margin), rel=2e-12, abs=0)
        assert slope[0] == pytest.approx(-1 / (1 + np.exp(margin)), rel=2e-12, abs=0)
    assert loss.evaluate(1, np.zeros(0), np.array([-1e60]), slope) == 1e60


PROBE = """
from streamlearn._core import losses
from streamlearn._jit import compiler
compiler.on_compile(lambda: print("compiled"))
print(round(losses.Loss(kind=0, classifies=True).of_margin(0.0)[0], 3))
"""


def test_code_is_compiled_once_and_again_after_a_callee_changes(tmp_path):
    def run():
        environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
        command = [sys.executable, "-c", PROBE]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    package = tmp_path / "streamlearn"
    shutil.copytree(Path(sl.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    assert [run(), run()] == [["compiled", "0.693"], ["0.693"]]
    callee = package / "_jit" / "elementary.py"
    callee.write_text(callee.read_text("utf-8").replace("x / (2 + x)", "0.1"), "utf-8")
    assert run() == ["compiled", "0.201"]


def test_distances_are_measured_with_vector_instructions():
    from streamlearn._core import points
    from streamlearn._jit import compiler

    routine = numba.njit(points.Points.measure_tiles.dispatcher.py_func, **compiler._FLAGS)
    routine.compile((points.Points.numba_type, numba.int64, numba.int64, numba.int64))
    packed_subtraction = r"subps|fsub\s+v\d+\.4s|fsub\.4s"  # x86 and Arm
    assert re.search(packed_subtraction, routine.inspect_asm(routine.signatures[0]))
