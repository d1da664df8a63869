"""The drift tests stay silent on a stream that does not drift."""

import numba
import numpy as np
import pytest

import streamlearn as sl

SETTLED = 2000  # rows, after which one step moves the scores little
TURN = 0.5  # a jump that no step makes


def largest_jump(cls, average, X, y):
    """The most that one row moves the gap between two fixed rows' scores, as a share of its usual.

    A restart of the predictor served makes that about 1, and a reversal about 2.
    """
    probes = np.broadcast_to([[2.0, 0, 0], [-2.0, 0, 0]], (len(X), 2, 3))
    rows = np.hstack([X[:, None], probes]).reshape(-1, 3)
    model, weights = cls(average=average), np.tile([1.0, 0, 0], len(X))
    if cls is sl.LinearClassifier:
        served = model.test_then_train_proba(rows, np.repeat(y > 0, 3), weights)[:, 1]
    else:
        served = model.test_then_train(rows, np.repeat(y, 3), weights)
    gaps = (served[1::3] - served[2::3])[SETTLED:]
    return np.abs(np.diff(gaps)).max() / np.median(np.abs(gaps))


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="it takes a long stream to show")
@pytest.mark.parametrize("average", ["last", "auto"])
@pytest.mark.parametrize("cls", [sl.LinearClassifier, sl.LinearRegressor])
def test_a_steady_noisy_stream_is_never_taken_for_drift(cls, average):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300_000, 3))
    assert largest_jump(cls, average, X, 0.3 * X[:, 0] + rng.normal(size=len(X))) < TURN


def test_a_turn_would_show_as_a_jump():
    X = np.random.default_rng(0).normal(size=(SETTLED + 500, 3))
    y = X[:, 0] * np.where(np.arange(len(X)) < SETTLED + 100, 1, -1)
    assert largest_jump(sl.LinearClassifier, "last", X, y) > TURN
