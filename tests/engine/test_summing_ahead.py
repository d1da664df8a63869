"""An exact kernel's scores, summed ahead for a block of rows and on several threads."""

import multiprocessing
import threading
from unittest import mock

import numpy as np
import pytest

import streamlearn as sl
from streamlearn._core.learners.team import Team
from streamlearn._core.maps import winograd
from streamlearn._core.maps.metric import Metric
from streamlearn._core.maps.points import Points, SparseRows
from streamlearn._core.maps.queries import NEAR
from streamlearn._core.rows.example import Example
from streamlearn._core.spaces import expansion
from streamlearn._core.spaces.expansion import SPAN
from streamlearn._estimators import threads
from streamlearn._jit import compiler
from streamlearn._jit.compiler import compiled
from streamlearn._jit.struct import Struct

from .support import TEXTBOOK, as_rows, learner_of, loop, reloaded, state

K = sl.kernels
N = 2 * SPAN + 300


def stream(kind="plain"):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N, 4))
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2]
    if kind == "drift":
        y[N - 200 :] *= -1
    elif kind == "some not near":
        X[::3, 3] += 8
    elif kind == "some far":
        X[::100, 3] += 1e6
    elif kind == "a late tail":
        X[:, 3] *= np.arange(N) == N - 77
    return X, y


@pytest.fixture
def with_threads(monkeypatch):
    """Call it to let a model have this many, however small it is."""

    def allow(n):
        monkeypatch.setattr(threads, "WORK_A_THREAD", 1)
        monkeypatch.setattr(compiler, "n_threads", lambda: n)

    return allow


@pytest.fixture(params=[False, True], ids=["by columns", "by triples"])
def either_product(request, monkeypatch):
    """Runs a test with each way of multiplying, whichever this processor would be given."""
    monkeypatch.setattr(winograd, "GAINS_ON", [compiler.processor()] * request.param)


@pytest.mark.usefixtures("either_product")
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("plain", {"kernel": "gaussian"}),
        ("plain", {"kernel": "matern52", "learn_distance": True}),
        ("plain", {"kernel": "polynomial"}),
        ("plain", {"kernel": "gaussian", "half_life": 10}),  # which folds the scalars often
        ("plain", {"kernel": "abel", "l2": 0.05}),
        ("drift", {"kernel": "gaussian"}),
        ("some not near", {"kernel": K.Gaussian(1.0), **TEXTBOOK}),
        ("some far", {"kernel": K.Gaussian(1.0), **TEXTBOOK}),
        ("a late tail", {"kernel": K.Gaussian(1.0), **TEXTBOOK}),
    ],
)
def test_batches_give_what_the_loop_gives_to_the_bit(kind, options, with_threads):
    X, y = stream(kind)
    expected = loop(looped := sl.KernelRegressor(**options), as_rows(X), y.tolist())
    with_threads(2)
    model = sl.KernelRegressor(**options)
    served = model.test_then_train(X[:-250], y[:-250]).tolist()
    model = reloaded(model)
    assert served + model.test_then_train(X[-250:], y[-250:]).tolist() == expected
    assert state(model) == state(looped)
    assert model.predict_many(X[:41]).tolist() == list(map(looped.predict_one, as_rows(X[:41])))


def classifier_state(_=None):
    X, y = stream()
    model = sl.KernelClassifier(kernel="gaussian")
    return model.test_then_train_proba(X, np.digitize(y, [-1, 0, 1])).tobytes(), state(model)


def test_results_depend_on_neither_threads_nor_forks(with_threads, monkeypatch):
    with_threads(1)
    expected, helped, assist = classifier_state(), [], threads._assist
    n_before = threading.active_count()
    monkeypatch.setattr(threads, "_assist", lambda *args: helped.append(assist(*args)))
    with_threads(3)
    assert classifier_state() == expected
    assert helped
    assert threading.active_count() == n_before
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map(classifier_state, [0]) == [expected]


def test_a_helper_that_is_never_dismissed_ends():
    dismissal = mock.Mock(**{"wait.return_value": False})
    threads._assist(learner_of(sl.KernelRegressor()), Team(n_helpers=1), 0, dismissal)
    assert dismissal.wait.call_args_list == [mock.call(seconds) for seconds in threads.NAPS]


class Block(Struct):
    examples: list[Example]

    def __init__(self, X):
        self.examples = [Example(X.shape[1], slot=slot) for slot in range(len(X))]
        for example, x in zip(self.examples, X, strict=True):
            example.x.load(range(1 + len(x)), [0.0, *x])

    @compiled
    def look_ahead(self, machine):
        machine.look_ahead(self.examples)

    def scores(self, machine):
        self.look_ahead(machine)
        space, found = machine.leader().space, []
        assert space.n_summed[0] > 2 * SPAN
        for example in self.examples:
            machine.evaluate(example)
            found.append(space.scores[0])
        return np.array(found)


def machine_on(X, kernel, alpha):
    n, d = X.shape
    coordinates = np.tile(np.arange(1, d + 1), n)
    rows = SparseRows(X.ravel(), coordinates, np.arange(0, n * d + 1, d))
    points = Points.unindexed(kernel.bandwidth, d + 1, rows, Metric())
    points.reserve(n + 1, d)
    machine = learner_of(sl.KernelRegressor(kernel=kernel, **TEXTBOOK)).over(points)
    machine.leader().space.iterate[0, :n] = alpha
    return machine


@pytest.mark.twin
@pytest.mark.parametrize("kernel", [K.Gaussian(1.5), K.Abel(1.5)])
def test_sums_begun_ahead_are_those_of_the_plain_kernel(kernel):
    X, alpha = (part[: 2 * SPAN + 50] for part in stream("some not near"))
    X, rows = X[:, 2:], np.r_[X[[1, 2, 4, 5]], X[:3]][:, 2:]
    found = Block(rows).scores(machine_on(X, kernel, alpha / 50))
    np.testing.assert_allclose(found, kernel(rows, X) @ alpha / 50, rtol=0, atol=2e-6)


@pytest.mark.twin
@pytest.mark.skipif(compiler.IS_COMPILED, reason="compiled code keeps this processor's constant")
def test_sums_are_the_same_however_many_rows_have_registers(monkeypatch):
    X, alpha = (part[: 2 * SPAN + 50] for part in stream("some not near"))
    X, found = X[:, 2:], []
    for n_rows in 2, 4:
        monkeypatch.setattr(expansion, "ROWS_AT_ONCE", n_rows)
        found.append(Block(X[[1, 2, 4, 5]]).scores(machine_on(X, K.Gaussian(1.5), alpha / 50)))
    np.testing.assert_array_equal(*found)


@pytest.mark.twin
@pytest.mark.usefixtures("either_product")
@pytest.mark.parametrize("width", [3, 5, 10])
def test_products_give_the_distances_of_the_farthest_rows_that_they_are_used_for(width):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(32, width))
    X *= 0.9 * NEAR / np.linalg.norm(X, axis=1, keepdims=True)
    X[16:] = -X[:16]  # which keeps the origin at 0
    rows = X[:8] + rng.normal(size=(8, width)) / 100
    machine = machine_on(X, K.Gaussian(1.0), 0.0)
    Block(rows).look_ahead(machine)
    assert machine.queries.by_products[:8].all()
    machine.queries.measure_group(machine.points, 0, 8, 0, found := np.zeros(8 * 32, np.float32))
    expected = np.sum((rows[:, None] - X) ** 2, axis=2)
    np.testing.assert_allclose(found, expected.ravel(), rtol=5e-7, atol=1e-5)


@pytest.mark.twin
def test_only_the_results_of_the_open_round_are_taken():
    X, alpha = (part[: 2 * SPAN + 50] for part in stream())
    machine, block = machine_on(X[:, :1], K.Gaussian(1.0), alpha), Block(X[:4, :1])
    expected = block.scores(machine)
    machine.team = team = machine.team_of(n_helpers=2)
    block.look_ahead(machine)
    team.signal[0], team.progress[0] = 2, 0  # as if the learning thread had lost its core
    assert not machine.assist(team, 1)
    assert np.flatnonzero(team.finished_in).tolist() == [len(team.results) // 2]
    team.results[:, ::3] += 1.0
    assert not machine.assist(team, 1)  # back from a nap, it must leave them alone
    np.testing.assert_allclose(block.scores(machine), expected + 1, rtol=0, atol=1e-12)
    np.testing.assert_array_equal(block.scores(machine), expected)
