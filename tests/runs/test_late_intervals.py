"""Through `LateLabels`, intervals are calibrated on those that were served."""

import numpy as np
import pytest

import streamlearn as sl

DELAY = 24


def drifting(n):
    """A level that wanders, so that a fresh residual is far smaller than a served one."""
    rng = np.random.default_rng(0)
    level = 10 * np.sin(np.arange(n) / 40) + rng.normal(size=n)
    return [({"a": a}, a + y) for a, y in zip(rng.normal(size=n), level, strict=True)]


def serve(late, rows, span):
    intervals = []
    for i in span:
        late.predict_one(i, rows[i][0])
        intervals.append(late.model.predict_interval_one(rows[i][0]))
        if i >= DELAY:
            late.label_one(i - DELAY, rows[i - DELAY][1])
    return intervals


def new(**rules):
    return sl.LateLabels(sl.ConformalRegressor(sl.LinearRegressor(half_life=20)), **rules)


@pytest.mark.parametrize("rules", [{}, {"wait_rows": 50}])
def test_the_served_intervals_hold_their_level_and_coverage_is_theirs(rules):
    rows, late = drifting(5000), new(**rules)
    served = zip(serve(late, rows, range(5000))[: late.model.n_learned], rows, strict=False)
    held = [low <= y <= high for (low, high), (_, y) in served if np.isfinite(low)]
    assert 0.88 < np.mean(held) < 0.92
    assert late.model.coverage == np.mean(held)


def test_waiting_rows_are_saved_with_their_intervals(tmp_path):
    rows, late = drifting(300), new()
    serve(late, rows, range(50))  # some of them have infinite ones
    late.save(tmp_path / "late")
    loaded = sl.load(tmp_path / "late")
    assert serve(loaded, rows, range(50, 300)) == serve(late, rows, range(50, 300))
    assert loaded.model.coverage == late.model.coverage
