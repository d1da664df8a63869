"""Members of Auto that sleep, and ones that join a saved model."""

import numpy as np
import pytest

import streamlearn as sl
from streamlearn._core.drift import Alarm
from streamlearn._core.learners.nap import Nap

from ..engine.support import as_rows, loop, reloaded, state
from ..release import records, streams


def awake(model):
    return {member.name.split()[0] for member in model.members if not member.is_asleep}


@pytest.mark.twin
def test_each_failed_trial_doubles_the_nap_up_to_a_limit():
    nap, lengths = Nap(is_allowed=True), []
    for share in [0.02] * 5 + [0.04, 0.02]:
        nap.n_tried, nap.total_share = 1023, 1023 * share
        nap.judge(share)
        lengths.append(nap.n_to_sleep)
        nap.n_to_sleep = 0
    assert lengths == [1024, 2048, 4096, 8192, 8192, 0, 1024]


@pytest.mark.twin
def test_the_alarm_rings_once_for_a_loss_that_doubles_and_not_for_an_outlier():
    alarm, losses = Alarm(), [1.0] * 999 + [1e30] + [1.0] * 100 + [2.0] * 400
    (row,) = np.flatnonzero([alarm.rings(loss) for loss in losses])
    assert 1160 < row < 1175


def test_on_a_linear_law_the_others_sleep_and_cost_the_blend_nothing(rng):
    X = rng.normal(size=(5000, 5))
    y = X @ np.arange(5) + 0.01 * rng.normal(size=5000)
    auto, linear = sl.AutoRegressor(), sl.LinearRegressor()
    errors = [np.std((model.test_then_train(X, y) - y)[1000:]) for model in (auto, linear)]
    assert errors[0] < 1.02 * errors[1]
    assert awake(auto) == {"linear"}
    assert [member.weight for member in auto.members] == [1, 0, 0, 0, 0]
    assert (auto.risk.n, auto.risk.predictors) == (5000, "linear models")
    assert "5,000 rows, against" in str(auto.risk)
    cells = auto.members[-1].risk
    assert cells.n == 2048
    assert "2,048 rows (of 5,000" in str(cells)


def test_sleepers_wake_when_the_law_bends_alike_in_batches_the_loop_and_copies(rng):
    X = rng.normal(size=(11_000, 5))
    y = X.sum(axis=1)
    many, one, served = sl.AutoRegressor(), sl.AutoRegressor(), []

    def serve(n_rows):
        span = slice(len(served), len(served) + n_rows)
        served.extend(many.test_then_train(X[span], y[span]))

    serve(4500)
    while awake(many) != {"linear"} and len(served) < 9000:
        serve(100)
    assert awake(many) == {"linear"}
    y[len(served) :] = (2 * X[:, 1] * X[:, 2])[len(served) :]
    many = reloaded(many)
    serve(100)
    assert awake(many) == {"linear", "kernel", "cells"}
    serve(1600)
    X, y = X[: len(served)], y[: len(served)]
    assert np.std((served - y)[-500:]) < 0.4
    np.testing.assert_array_equal(loop(one, as_rows(X), y), served)
    assert state(one) == state(many)


@pytest.mark.parametrize(
    ("name", "outcome"), [("auto-thinned", "value"), ("merged-auto", "binary")]
)
def test_an_auto_from_format_1_gains_the_cells_and_merges_with_a_new_one(name, outcome):
    old, (rows, y) = (
        sl.load(records.FIXTURES / "format-1" / f"{name}.sl"),
        streams.stream(1100, outcome, "plain", 7),
    )
    assert awake(old) == {"linear", "kernel"}
    new = type(old)()
    new.learn_many(rows[:300], y[:300])
    merged = sl.merge([old, new])
    assert merged.n_learned == old.n_learned + 300
    assert "cells" in awake(merged)
    old.learn_many(rows, y)
    assert (old.members[-1].name, old.members[-1].risk.n > 0) == ("cells", True)
