"""A table's rows are scaled and learned in packs. That must change nothing but the rounding."""

import dataclasses
import itertools
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

import streamlearn as sl
from streamlearn._core import drift
from streamlearn._core.rows import loop as row_loop
from streamlearn._core.rows.encoded import EncodedRows
from streamlearn._core.rows.example import Example
from streamlearn._core.rows.sweep import Sweep
from streamlearn._core.spaces import deinterleaved
from streamlearn._estimators import engine
from streamlearn._jit.compiler import IS_COMPILED, compiled
from streamlearn._jit.struct import Struct

from ..engine.support import as_rows, learner_of, loop, reloaded, state
from .learning import RESTART, REVERSE
from .test_linear import assert_matches_twin

every_task = pytest.mark.parametrize("classifies", [False, True])


@pytest.fixture
def in_blocks(monkeypatch):
    """Even a short batch is queued a block at a time."""
    monkeypatch.setattr(engine, "SHORT_STREAM", 0)


def table(n, classifies, *, width=9, signal=1, after=None, threshold=0.0):
    """Odd scales, a flag, a few levels, a constant that moves at last, and two far values."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, width))
    y = (X[:, 0] + X[:, -1]) * np.where(np.arange(n) < (after or n), 1, signal)
    y += 0.3 * rng.normal(size=n)
    X[:, 0] = 1e6 + 1e4 * X[:, 0]
    X[:, 1], X[:, 2] = X[:, 1] > 0, np.rint(1.3 * X[:, 2])
    X[: n * 3 // 4, 3] = 7.0
    X[[n // 3, n // 2], 4] = 6.0, -1e3
    return X, (y > threshold).astype(int) if classifies else 50 + 10 * y


def named(X):
    return [{f"x{j}": value for j, value in x.items()} for x in as_rows(X)]


def is_in_packs(model):
    return model._engine.assembly.loop.block[0].x.is_strided


def takes_dense_steps(model):
    """Whether the sweep would take a row that it has had before."""
    twin = model.clone(include_attributes=True)
    twin.learn_many(np.ones((2, 5)), [1, 1])
    own = twin._engine.assembly.loop
    return own.sweep_through(learner_of(twin), 0, 1, own.no_rows) == 1


@pytest.mark.twin
@every_task
@pytest.mark.parametrize("width", [7, 8, 12])
def test_packs_give_what_the_plain_twin_does(classifies, width):
    X, y = table(150, classifies, width=width)
    assert_matches_twin(named(X), y, np.where(np.arange(150) % 7, 1.0, 2.5))
    model = sl.LinearClassifier() if classifies else sl.LinearRegressor()
    loop(model, named(X), y.tolist())
    assert is_in_packs(model)


@pytest.mark.twin
def test_packs_follow_a_rare_class():
    X, y = table(200, True, threshold=2.2)
    assert 0 < y.mean() < 0.1
    assert_matches_twin(named(X), y)


@pytest.mark.parametrize(("signal", "turn"), [(-1, REVERSE), (-0.03, RESTART)])
def test_packs_turn_with_the_stream(signal, turn):
    X, y = table(3300, True, width=6, signal=signal, after=3000)
    twin = assert_matches_twin(named(X), y)
    assert twin.theta_test.turns == twin.mean_test.turns == [turn]


@every_task
@pytest.mark.parametrize("standardize", [True, False])
def test_the_dense_step_reports_what_the_general_one_does(classifies, standardize, monkeypatch):
    """The stream is long enough for the series that replace square roots."""
    X = np.random.default_rng(0).normal(size=(70_000, 5))
    y = X[:, 0] + np.random.default_rng(1).normal(size=len(X))
    cls, y = (sl.LinearClassifier, y > 0) if classifies else (sl.LinearRegressor, y)
    dense = cls(standardize=standardize)
    served = dense.test_then_train(X, y)
    assert takes_dense_steps(dense)

    monkeypatch.setattr(row_loop, "sweep_for", lambda _: Sweep())
    general = cls(standardize=standardize)
    assert served.tolist() == pytest.approx(general.test_then_train(X, y).tolist(), abs=1e-9)
    for ours, theirs in zip(dense.risk_history, general.risk_history, strict=True):
        numbers = [
            [value for value in dataclasses.astuple(own) if isinstance(value, float)]
            for own in (ours, theirs)
        ]
        np.testing.assert_allclose(*numbers, rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize("options", [{}, {"average": "polynomial"}])
def test_drift_is_met_at_the_row_where_the_general_step_meets_it(options, monkeypatch):
    X = np.random.default_rng(0).normal(size=(12_000, 5))
    y = (X[:, 0] > 0) ^ (np.arange(len(X)) // 3000 % 2 == 1)
    served = (model := sl.LinearClassifier(**options)).test_then_train_proba(X, y)
    assert takes_dense_steps(model)
    monkeypatch.setattr(row_loop, "sweep_for", lambda _: Sweep())
    expected = sl.LinearClassifier(**options).test_then_train_proba(X, y)
    np.testing.assert_allclose(served, expected, atol=1e-7)


@pytest.mark.twin
def test_tests_for_drift_that_are_calm_stay_so_on_the_worst_row():
    example, n_turns, n_calm = Example(0), 0, 0
    loss = learner_of(sl.LinearClassifier()).sgd.loss
    for usual, evidence in itertools.product([0.05, 0.5, 2.0], np.geomspace(10, 700, 60)):
        test = drift.Cusum(is_on=True, count=200, usual_size=1.0, usual=usual, evidence=evidence)
        is_calm = Watch(test=test).is_calm()
        has_turned = test.update(loss, example, np.array([1e3])) != 1
        assert not (is_calm and has_turned)
        n_turns, n_calm = n_turns + has_turned, n_calm + is_calm
    assert min(n_turns, n_calm) > 40


class Watch(Struct):
    test: drift.Cusum

    @compiled
    def is_calm(self):
        return drift.are_calm(drift.side_by_side(self.test, self.test))


@pytest.mark.parametrize("n", [3000, 70_000])
def test_moments_in_packs_are_the_weighted_ones_on_a_long_stream(n):
    X = np.random.default_rng(0).uniform(3, 5, size=(n, 3))
    X[2100:2900:40, 1] = 6.2  # under the clip, but too far out for the series that others take
    model = sl.LinearRegressor()
    model.learn_many(X[:100], X[:100, 0])
    moments = model._engine.assembly.loop.scaler.features.table[1:4]
    weights = np.r_[5050.0, np.arange(101, len(X) + 1)]  # value t weighs as t
    mean = np.average(np.vstack([moments["mean"], X[100:]]), axis=0, weights=weights)
    first = (moments["mean"] - mean) ** 2 + moments["deviation"] ** 2
    variance = np.average(np.vstack([first, (X[100:] - mean) ** 2]), axis=0, weights=weights)

    model.learn_many(X[100:], X[100:, 0])
    moments = model._engine.assembly.loop.scaler.features.table[1:4]
    np.testing.assert_allclose(moments["mean"], mean, rtol=1e-11)
    np.testing.assert_allclose(moments["deviation"], np.sqrt(variance), rtol=1e-9)


@every_task
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.usefixtures("in_blocks")
def test_a_table_gives_one_model_however_its_rows_come(classifies, standardize):
    X, y = table(400, classifies, width=12)
    X[390, 5] = np.nan
    cls = sl.LinearClassifier if classifies else sl.LinearRegressor
    one, whole, parts = (cls(standardize=standardize) for _ in range(3))
    loop(one, named(X), y.tolist())
    frame = pd.DataFrame(named(X))
    whole.learn_many(frame, y)
    for start in range(0, 400, 57):
        parts = reloaded(parts)
        parts.explain_one(named(X[:1])[0])
        parts.learn_many(frame[start : start + 57], y[start : start + 57])
    assert state(one) == state(whole) == state(parts)


@pytest.mark.twin
@every_task
@pytest.mark.parametrize("width", [1, 3, 4, 21])
@pytest.mark.usefixtures("in_blocks")
def test_deinterleaved_weights_learn_what_plain_ones_do(classifies, width):
    """A batch deinterleaves them and the loop does not. A category gives an odd one a weight."""
    X = np.random.default_rng(0).normal(size=(400, width))
    y = X[:, -1] > 0 if classifies else X[:, -1]
    cls = sl.LinearClassifier if classifies else sl.LinearRegressor
    one, whole = cls(), cls()
    for model in one, whole:
        marked = [x | {"kind": "ab"[i % 2]} for i, x in enumerate(named(X[:40]))]
        loop(model, marked, y[:40].tolist())
    loop(one, named(X[40:]), y[40:].tolist())
    whole.learn_many(pd.DataFrame(named(X[40:])), y[40:])
    assert is_in_packs(whole)
    assert learner_of(whole).space.iterate[0, 1::2].any()
    assert state(one) == state(whole)


@pytest.mark.usefixtures("in_blocks")
def test_a_batch_saves_what_the_loop_does_after_a_reversal():
    """Only the loop adds zeros to the odd weights, which can change the sign of a zero."""
    rng = np.random.default_rng(3)
    X = rng.normal(size=(20_000, 3))
    y = X @ rng.normal(size=3) / np.sqrt(3) + 0.3 * rng.normal(size=len(X))
    y *= np.where(np.arange(len(X)) // 3000 % 2, -1, 1)
    one, whole = sl.LinearRegressor(), sl.LinearRegressor()
    loop(one, as_rows(X), y.tolist())
    whole.learn_many(X, y)
    assert state(one) == state(whole)


@pytest.mark.twin
@pytest.mark.skipif(IS_COMPILED, reason="it counts calls that only Python can see")
@pytest.mark.usefixtures("in_blocks")
@pytest.mark.parametrize(("other_weight", "is_worth_it"), [(1.0, True), (2.0, False)])
def test_weights_are_deinterleaved_only_for_runs_of_rows(other_weight, is_worth_it, monkeypatch):
    monkeypatch.setattr(deinterleaved, "add", add := Mock(wraps=deinterleaved.add))
    X = np.random.default_rng(0).normal(size=(400, 3))
    sl.LinearClassifier().learn_many(X, X[:, 0] > 0, np.where(np.arange(400) % 5, 1, other_weight))
    assert add.call_count > 100 if is_worth_it else not add.called


@pytest.mark.twin
@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (1, 1), (2, 8), (5, 7), (9, 10)])
def test_a_table_is_summed_to_its_last_cell(shape):
    table = np.random.default_rng(0).normal(size=shape)
    assert EncodedRows(table=table).sum_of_squares() == pytest.approx(np.sum(table**2))


def test_a_constant_column_adds_no_dimension_to_the_l1_ball():
    X = np.random.default_rng(0).normal(size=(100, 2))
    models = [sl.LinearRegressor(geometry="l1", radius=2) for _ in range(2)]
    models[0].learn_many(X, X[:, 0])
    models[1].learn_many(np.c_[X, np.ones(100)], X[:, 0])
    assert is_in_packs(models[1])
    assert models[1].risk.bound == pytest.approx(models[0].risk.bound, rel=1e-9)
