import math
import pickle

import numpy as np
import pandas as pd
import pytest
from river import compose, linear_model, preprocessing, tree
from scipy import sparse

import streamlearn as sl
from streamlearn._core.conformal import WIDENING, Calibrator

from ..contracts import check_with_river
from .conftest import assert_refused, raw_rows


def plain_intervals(residuals, level, window, rate):
    aim = level
    for t, residual in enumerate(residuals):
        kept = sorted(residuals[max(0, t - window) : t])
        widest = (len(kept) - 1) / (len(kept) + 1)
        if widest < level and len(kept) < window:
            yield -math.inf, math.inf
            continue
        rank = np.clip(int((1 - aim) / 2 * (len(kept) + 1)) - 1, 0, (len(kept) - 1) // 2)
        lower, upper = kept[rank], kept[-1 - rank]
        margin = WIDENING * (upper - lower) * max(0, aim - widest) / rate
        yield lower - margin, upper + margin
        aim = max(0, aim + rate * (level - (lower - margin <= residual <= upper + margin)))


@pytest.mark.twin
@pytest.mark.parametrize("window", [2, 7, 100])
def test_it_matches_its_plain_twin(rng, window):
    residuals = np.round(rng.normal(size=600) * np.repeat([1, 30, 1], 200), 1)  # with ties
    intervals = np.empty((600, 2))
    Calibrator(0.8123, window, 0.0217).run(np.zeros(600), residuals, intervals)
    expected = list(plain_intervals(residuals, 0.8123, window, 0.0217))
    np.testing.assert_allclose(intervals, expected, atol=1e-9)


@pytest.mark.parametrize("level", [0.5, 0.9, 0.99])
@pytest.mark.parametrize("drift", ["none", "noise", "concept", "growth"])
def test_coverage_tracks_the_level(rng, level, drift):
    n = 12_000
    x, phase = rng.normal(size=(n, 1)), np.arange(n) // 3000 % 2
    spread = {"noise": 1 + 19 * phase, "growth": np.exp(np.arange(n) / 500)}.get(drift, 1)
    y = 5 * x[:, 0] * (1 - 2 * phase * (drift == "concept")) + spread * rng.standard_t(3, n)
    model = sl.ConformalRegressor(sl.LinearRegressor(), level=level)
    lower, upper = model.test_then_train_interval(x, y).T
    is_covered, is_finite = (lower <= y) & (y <= upper), np.isfinite(upper - lower)
    assert is_finite[200:].all()
    assert model.coverage == pytest.approx(is_covered[is_finite].mean())
    assert model.coverage == pytest.approx(level, abs=0.01)
    assert model.recent_coverage == pytest.approx(level, abs=0.03)
    most_surplus = 0.5 / model.rate  # misses, as the aim moves by under ½
    quarters = is_covered.reshape(4, -1).mean(axis=1)
    np.testing.assert_allclose(quarters, level, atol=most_surplus / (n / 4))


def test_intervals_are_as_narrow_as_the_noise_and_as_skewed(rng):
    x = rng.normal(size=(10_000, 1))
    model = sl.ConformalRegressor(sl.LinearRegressor())
    intervals = model.test_then_train_interval(x, x[:, 0] + rng.exponential(size=len(x)))
    np.testing.assert_allclose(
        (intervals - x)[2000:].mean(axis=0), -np.log([0.95, 0.05]), atol=0.15
    )


def pipeline():
    return compose.Select(0) | sl.LinearRegressor()


@pytest.mark.parametrize("inner", [sl.LinearRegressor, tree.HoeffdingTreeRegressor, pipeline])
def test_many_is_the_loop(rng, inner):
    X, y, w = rng.normal(size=(200, 2)), rng.normal(size=200), rng.integers(3, size=200)
    one, expected = sl.ConformalRegressor(inner()), []
    for x, target, weight in zip(X.tolist(), y, w, strict=True):
        expected.append(one.predict_interval_one(dict(enumerate(x))))
        one.learn_one(dict(enumerate(x)), target, weight)
    for form in np.asarray, pd.DataFrame, sparse.csr_array:
        many = sl.ConformalRegressor(inner())
        np.testing.assert_allclose(many.test_then_train_interval(form(X), iter(y), w), expected)
        last = np.asarray(many.predict_interval_many(form(X)))[-1]
        np.testing.assert_allclose(last, one.predict_interval_one(dict(enumerate(x))))


def test_a_loaded_model_goes_on_exactly(rng, reloaded):
    rows, y = raw_rows(rng, 200)
    model = sl.ConformalRegressor(sl.LinearRegressor(loss="absolute"), level=0.8, window=50)
    model.learn_many(rows[:100], y[:100])
    copies = [
        reloaded(model),
        pickle.loads(pickle.dumps(model)),
        model.clone(include_attributes=True),
    ]
    expected = model.test_then_train_interval(rows[100:], y[100:])
    for copy in copies:
        np.testing.assert_array_equal(copy.test_then_train_interval(rows[100:], y[100:]), expected)


def test_bad_input_changes_nothing():
    model = sl.ConformalRegressor(sl.LinearRegressor())
    model.learn_one({"x": 1}, 1)
    assert_refused(model, ValueError, "target", lambda: model.learn_one({"x": 1}, math.nan))
    assert_refused(model, ValueError, "'x'", lambda: model.learn_one({"x": math.inf}, 1))
    assert_refused(model, ValueError, "negative", lambda: model.learn_one({"x": 1}, 1, -1))
    assert_refused(model, TypeError, "row 1", lambda: model.learn_many([{}, {"x": []}], [1, 2]))


def test_another_librarys_pipeline_survives_a_bad_batch_and_is_not_saved(tmp_path):
    model = sl.ConformalRegressor(preprocessing.StandardScaler() | linear_model.LinearRegression())
    model.learn_many([{"x": 1}, {"x": 2}], [1, 2])
    before = model.predict_one({"x": 3})
    with pytest.raises(TypeError):
        model.learn_many([{"x": 9}, {"x": "nine"}], [9, 9])
    assert (model.predict_one({"x": 3}), model.n_learned) == (before, 2)
    with pytest.raises(TypeError, match="use pickle"):
        model.save(tmp_path / "model.slm")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "options", [{"level": 90}, {"window": 1}, {"rate": 0}, {"regressor": sl.LinearClassifier()}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        sl.ConformalRegressor(**{"regressor": sl.LinearRegressor()} | options)


def test_rivers_checks():
    check_with_river(sl.ConformalRegressor(sl.LinearRegressor()))
