"""Whatever interrupts a model, it is the model that its first `n_learned` rows give."""

import copy
import os
import random
import signal
import subprocess
import sys
import threading
import time
import warnings

import numpy as np
import pytest

import streamlearn as sl
from streamlearn import _locks
from streamlearn._core import defaults
from streamlearn._core.history import History
from streamlearn._core.rows.loop import RowLoop
from streamlearn._core.spaces.expansion import SPAN
from streamlearn._estimators import engine, many, specs, threads

from ..interrupting import interrupt, lines_run
from .support import flatten, loop, make, state

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:there are over max_features")]
on_posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and interval timers")

ABEL = sl.kernels.Abel(2.0)


def growing_stream(n, task):
    """Most rows bring a word, and some a category, a class or a target."""
    rng = np.random.default_rng(0)
    rows = [
        {"a": rng.normal(), f"word{i * 2 // 3}": 1.0, "city": f"city{i // 4}"} for i in range(n)
    ]
    for i in range(19, n, 500):
        rows[i] |= {f"wide{i}.{j}": 1.0 for j in range(30)}
    outcomes = {
        "classes": [int(x["a"] > 0) if i % 20 != 16 else 2 + i // 400 for i, x in enumerate(rows)],
        "values": [2 * x["a"] for x in rows],
        "targets": [{"u": x["a"]} | ({"v": 1.0 * i} if i > 15 else {}) for i, x in enumerate(rows)],
    }
    return rows, outcomes[task]


def learn_each(model, rows, y):
    loop(model, rows, y)


def learn_all(model, rows, y):
    if rows:
        model.test_then_train(rows, y)


def learned(model):
    """The whole state, but for the warnings that have been given."""
    regressor = [learned(model.regressor)] if hasattr(model, "regressor") else []
    return [flatten(model._state() | {"warned": None}), *regressor]


def with_short_history():
    model = sl.LinearRegressor()
    model._engine.assembly.loop.history = History(capacity=16)
    return model


# Between rows 14 and 20 each gains features, a class or a target, and room for a wider row.
MODELS = {
    "linear": (sl.LinearClassifier, "classes"),
    "hashing": (lambda: sl.LinearRegressor(max_features=18), "values"),
    "l1": (lambda: sl.LinearClassifier(geometry="l1", radius=2), "classes"),
    "targets": (sl.MultiTargetLinearRegressor, "targets"),
    "neural": (lambda: sl.NeuralClassifier(n_hidden=4), "classes"),
    "new bandwidth": (sl.KernelRegressor, "values"),
    "fold": (
        lambda: sl.KernelClassifier(kernel=ABEL, compression=sl.RandomFeatures(16, after=18)),
        "classes",
    ),
    "nystrom": (lambda: sl.KernelRegressor(kernel=ABEL, compression=sl.Nystrom(32)), "values"),
    "thinning": (sl.AutoClassifier, "classes"),
    "history": (with_short_history, "values"),
    "conformal": (lambda: sl.ConformalRegressor(sl.LinearRegressor(), level=0.5), "values"),
}
START, STOP = 14, 20


class Scenario:
    """A model that has learned the rows before START, and goes on to STOP."""

    def __init__(self, name, learn):
        new, task = MODELS[name]
        self.learn, (self.rows, self.y) = learn, growing_stream(STOP, task)
        self.started = new()
        learn(self.started, self.rows[: START - 1], self.y[: START - 1])

    def after(self, n_rows):
        model = copy.deepcopy(self.started)
        model.learn_one(self.rows[START - 1], self.y[START - 1])  # a copy has no spare room
        self.learn(model, self.rows[START:n_rows], self.y[START:n_rows])
        return model

    def going_on(self, model):
        return lambda: self.learn(model, self.rows[model.n_learned :], self.y[model.n_learned :])

    def last_runs(self):
        """Each line that going on runs, with the number of lines before its last run."""
        self.after(STOP)  # compiles
        return {line: i for i, line in enumerate(lines_run(self.going_on(self.after(START))))}


@pytest.mark.parametrize(
    ("name", "learn"),
    [
        *((name, learn_each) for name in MODELS),
        *(
            (name, learn_all)
            for name in ("linear", "new bandwidth", "thinning", "history", "conformal")
        ),
    ],
)
def test_an_exception_at_any_line_leaves_a_whole_model(name, learn, monkeypatch):
    """A line is left out where a simpler scenario tries it."""
    if name == "thinning":
        monkeypatch.setattr(defaults, "AUTO_POINTS", 16)
        monkeypatch.setattr(defaults, "LESSONS", (8, 16))
        monkeypatch.setattr(defaults, "CHALLENGE_POINTS", 4)
        monkeypatch.setattr(defaults, "WARM_UP_ROWS", 8)
        monkeypatch.setattr(defaults, "WARM_UP_DISTINCT", 4)
    scenario = Scenario(name, learn)
    expected = {n: learned(scenario.after(n)) for n in range(START, STOP + 1)}
    places = scenario.last_runs()
    tried = Scenario("linear", learn).last_runs() if name != "linear" else {}
    if name in ("thinning", "fold", "nystrom"):
        tried |= Scenario("new bandwidth", learn).last_runs()
    if learn is learn_all:  # here the engine's lines run while rows wait in the queue
        tried |= Scenario(name, learn_each).last_runs()
        tried = {line: i for line, i in tried.items() if line[0] != engine.__file__}
    lines = sorted(places.keys() - tried.keys())
    assert len(lines) > 5
    for i, line in enumerate(lines):
        model = scenario.after(START)
        assert interrupt(scenario.going_on(model), places[line])
        if i % 2:  # saving does the upkeep that is due, which going on must also do by itself
            assert learned(model) == expected[model.n_learned], line
        scenario.going_on(model)()
        assert learned(model) == expected[STOP], line


def test_an_exception_among_threads_leaves_a_whole_model(monkeypatch):
    monkeypatch.setattr(threads, "WORK_A_THREAD", 1)
    monkeypatch.setattr(threads, "NAPS", [1e-3])
    monkeypatch.setattr(threads.compiler, "n_threads", lambda: 2)
    X = np.random.default_rng(0).normal(size=(2 * SPAN + 40, 3))
    (started := sl.KernelRegressor(kernel=ABEL)).learn_many(X[:-30], X[:-30, 0])

    def go_on(model):
        return lambda: model.learn_many(X[model.n_learned :], X[model.n_learned :, 0])

    helpers, assist = [], threads._assist
    monkeypatch.setattr(threads, "_assist", lambda *a: (helpers.append(a[2]), assist(*a)))
    lines = lines_run(go_on(expected := copy.deepcopy(started)), threads.__file__)
    assert set(helpers) == {0}
    for place in range(len(lines)):
        model = copy.deepcopy(started)
        assert interrupt(go_on(model), place, threads.__file__)
        go_on(model)()
        assert state(model) == state(expected)


@on_posix
@pytest.mark.parametrize("learn", [learn_each, learn_all])
@pytest.mark.parametrize("family", ["linear", "folded", "nystrom", "auto"])
def test_real_signals_change_nothing(family, learn):
    rows, y = growing_stream(1200, "classes")
    spans = [(rows[i : i + 100], y[i : i + 100], i) for i in range(0, len(rows), 100)]
    expected, model = make(family), make(family)
    for some_rows, outcomes, _ in spans:
        learn(expected, some_rows, outcomes)

    delays, n_interrupts = random.Random(0), 0
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for some_rows, outcomes, first in spans:
            patience = 1e-4
            while (done := model.n_learned - first) < len(some_rows):
                try:
                    signal.setitimer(signal.ITIMER_REAL, delays.uniform(0.1, 1) * patience)
                    learn(model, some_rows[done:], outcomes[done:])
                    signal.setitimer(signal.ITIMER_REAL, 0)
                except KeyboardInterrupt:
                    n_interrupts += 1
                    patience *= 1.3
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert n_interrupts > 10
    assert state(model) == state(expected)


def rows_in_each_call(call, seconds_a_call, monkeypatch):
    sizes, run = [], RowLoop.run

    def recorded(loop, learner, rows, stop):
        sizes.append(stop - rows.position)
        return run(loop, learner, rows, stop)

    with monkeypatch.context() as patch:
        patch.setattr(RowLoop, "run", recorded)
        patch.setattr(many, "SECONDS_A_CALL", seconds_a_call)
        patch.setattr(specs, "History", lambda: History(500))  # whose growth would cut a call short
        call(np.random.default_rng(0).normal(size=(5000, 1)))
    return sizes


@pytest.mark.parametrize(
    "call",
    [
        lambda X: sl.LinearRegressor().predict_many(X),
        lambda X: make("features", "Regressor").learn_many(X, X[:, 0]),  # starts a row at a time
    ],
)
def test_slow_rows_are_taken_a_few_at_a_time_and_quick_ones_ever_more(call, monkeypatch):
    assert max(rows_in_each_call(call, 0.0, monkeypatch)) == 32
    sizes = [size for size in rows_in_each_call(call, np.inf, monkeypatch) if size > 1]
    assert sizes[:7] == [32, 64, 128, 256, 512, 1024, 2048]


@pytest.mark.parametrize(("n_between", "first"), [(0, 512), (1, 32)])
def test_a_batch_starts_with_longer_calls_unless_the_model_has_moved(n_between, first, monkeypatch):
    def two_batches(X):
        model = sl.LinearRegressor()
        model.predict_many(X[:4064])  # in calls of 32 to 2,048 rows
        for _ in range(n_between):
            model.learn_one({}, 1.0)
        model.predict_many(X)

    assert rows_in_each_call(two_batches, np.inf, monkeypatch)[6:9] == [2048, first, 2 * first]


FORK_AMONG_THREADS = """
import os, signal, threading, time
import numpy as np, streamlearn as sl
from streamlearn._estimators import threads

signal.alarm(300)  # a hang fails the test
threads.CELLS_A_THREAD = 50
X = np.random.default_rng(0).normal(size=(3000, 3))
model = sl.KernelRegressor(kernel=sl.kernels.Abel(1.0))
model.predict_one({})
threading.Thread(target=model.learn_many, args=(X, X[:, 0])).start()
while model.n_learned < 100:
    time.sleep(0.001)
if not (child := os.fork()):
    signal.alarm(60)
    model.predict_one({})
    os._exit(model.n_learned != len(X))
assert os.waitpid(child, 0)[1] == 0
"""


@on_posix
def test_a_fork_waits_for_a_batch_that_has_threads_of_its_own():
    """In a new process, since it depends on the order in which modules were imported."""
    environment = os.environ | {"NUMBA_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", FORK_AMONG_THREADS], env=environment, check=True)


def test_a_fork_holds_every_lock_in_any_order_and_through_ctrl_c():
    locks, is_nested = [_locks.new_lock() for _ in range(2)], threading.Event()

    def nest(outer, inner):
        with outer:
            is_nested.set()
            time.sleep(0.05)
            with inner:
                pass

    for order in locks, locks[::-1]:
        is_nested.clear()
        (thread := threading.Thread(target=nest, args=order)).start()
        is_nested.wait()
        assert not interrupt(_locks._before_fork, 8, _locks.__file__)
        assert _locks._FORKING.held >= set(locks)
        _locks._release_all()
        thread.join()


@on_posix
@pytest.mark.parametrize("wrap", [lambda model: model, sl.ConformalRegressor])
def test_a_child_forked_while_a_thread_learns_has_a_whole_model(wrap):
    rows, y = growing_stream(3000, "values")
    model, is_done = wrap(sl.LinearRegressor()), threading.Event()

    def learn(model, n_rows):
        while model.n_learned < n_rows and not is_done.is_set():
            i = model.n_learned % len(rows)
            model.learn_one(rows[i], y[i])

    def is_whole():
        signal.alarm(60)  # a hang fails the test
        model.predict_one(rows[0])
        learn(twin := wrap(sl.LinearRegressor()), model.n_learned)
        return learned(model) == learned(twin)

    learn(model, 10)
    model.predict_one(rows[0])
    thread = threading.Thread(target=learn, args=(model, 30_000))
    thread.start()
    children = []
    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            for _ in range(4):
                if not (child := os.fork()):
                    try:
                        os._exit(not is_whole())
                    finally:
                        os._exit(2)
                children.append(child)
    finally:
        is_done.set()
        thread.join()
    assert [os.waitpid(child, 0)[1] for child in children] == [0] * 4
