import datetime
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from river import base, compose, linear_model, preprocessing, tree
from scipy import sparse

import streamlearn as sl
from streamlearn._core import defaults
from streamlearn._core.conformal import Calibrator, Outcomes
from streamlearn._core.location_scale import LocationScale
from streamlearn._estimators.conformal_features import stacked

from ..contracts import check_with_river
from .conftest import assert_refused, raw_rows
from .plain_intervals import PlainModel, plain_intervals


def compiled_intervals(calibrator, rows, predictions, targets):
    outcomes = Outcomes(
        predictions=predictions, targets=targets, intervals=np.empty((len(rows), 2))
    )
    calibrator.run(stacked(rows), outcomes, -math.inf, 0, len(rows))
    return outcomes.intervals


@pytest.mark.twin
@pytest.mark.parametrize("window", [2, 7, 100])
def test_without_cells_it_matches_its_plain_twin(rng, window):
    residuals = np.round(rng.normal(size=600) * np.repeat([1, 30, 1], 200), 1)  # with ties
    stream = [{}] * 600, np.zeros(600), residuals
    calibrator = Calibrator(0.8123, window, 0.0217)
    calibrator.model = LocationScale(n_cells=0)
    expected = list(plain_intervals(*stream, 0.8123, window, 0.0217))
    np.testing.assert_allclose(compiled_intervals(calibrator, *stream), expected, atol=1e-9)


@pytest.mark.twin
@pytest.mark.parametrize("n_slots", [8, 2048])
def test_it_matches_its_plain_twin(rng, monkeypatch, n_slots):
    monkeypatch.setattr(defaults, "BINNED_NUMBERS", n_slots)
    a, b, *others = rng.integers(2**63, 2**64, 22, np.uint64).tolist()
    rows = [
        {a: rng.normal() - 3, b: float(rng.random() < 0.3), others[rng.integers(20)]: 1.0}
        for _ in range(500)
    ]
    predictions = rng.normal(size=500)
    targets = predictions + [3 * x[b] + math.exp(x[a] + 3) * rng.normal() for x in rows]
    stream, options = (rows, predictions, targets), (0.8123, 100, 0.0217)
    found = compiled_intervals(Calibrator(*options), *stream)
    expected = list(plain_intervals(*stream, *options, PlainModel()))
    np.testing.assert_allclose(found, expected, atol=1e-9)
    assert not np.allclose(found, list(plain_intervals(*stream, *options)), atol=1)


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


def daily(rng, n):
    """Hours with biases that no line fits, and with noise from 1 to 9."""
    hour = np.arange(n) % 24
    y = 10 * np.sin(hour) + (5 + 4 * np.cos(hour / 2)) * rng.normal(size=n)
    return pd.DataFrame({"hour": hour, "other": rng.normal(size=n)}), y


def with_one_width(regressor):
    model = sl.ConformalRegressor(regressor)
    model._calibrator.model = LocationScale(n_cells=0)
    return model


def widths(model, X, y):
    return np.diff(model.test_then_train_interval(X, y))[100:, 0]


@pytest.mark.parametrize(
    ("inner", "form"),
    [
        (sl.LinearRegressor, lambda hour: hour),
        (sl.LinearRegressor, lambda hour: 1e9 + 1e-3 * hour),
        (sl.LinearRegressor, lambda hour: hour.astype(str)),
        (lambda: preprocessing.StandardScaler() | linear_model.LinearRegression(), lambda h: h),
    ],
    ids=["number", "far number", "category", "River"],
)
def test_each_hour_is_covered_and_by_narrower_intervals(rng, inner, form):
    X, y = daily(rng, 12_000)
    X["hour"] = form(X["hour"])
    lower, upper = sl.ConformalRegressor(inner()).test_then_train_interval(X, y).to_numpy().T
    by_hour = ((lower <= y) & (y <= upper))[2400:].reshape(-1, 24).mean(axis=0)
    assert 0.82 < by_hour.min() < by_hour.max() < 0.98
    assert (upper - lower)[100:].mean() < 0.95 * widths(with_one_width(inner()), X, y).mean()


@pytest.mark.parametrize("kind", ["apart", "copies"])
def test_useless_features_hardly_widen_the_intervals(rng, kind):
    X = rng.normal(size=(3000, 100))
    X = X if kind == "apart" else X[:, :1] + 0.01 * X
    y = X[:, 0] + rng.normal(size=len(X))
    found = widths(sl.ConformalRegressor(sl.LinearRegressor()), X, y).mean()
    assert found == pytest.approx(widths(with_one_width(sl.LinearRegressor()), X, y).mean(), 0.02)


@pytest.mark.parametrize("n_copies", [1, 30, 300])
def test_a_bias_that_many_features_show_is_not_overshot(rng, n_copies):
    hour = np.arange(5000) % 24
    X, y = np.tile(hour[:, None], n_copies), 10 * np.sin(hour) + 0.01 * rng.normal(size=len(hour))
    found = widths(sl.ConformalRegressor(sl.LinearRegressor()), X, y).mean()
    assert found < 0.5 * widths(with_one_width(sl.LinearRegressor()), X, y).mean()


def test_widths_recover_from_a_constant_target_and_from_outliers(rng):
    X, y = daily(rng, 12_000)
    y[:2000], y[2500], X.loc[[21, 2600], "other"] = 0, 1e6, 1e100
    model = sl.ConformalRegressor(Constant())
    lower, upper = model.test_then_train_interval(X, y).to_numpy().T
    assert ((lower <= y) & (y <= upper))[-4000:].mean() == pytest.approx(0.9, abs=0.02)
    assert (upper - lower)[-4000:].mean() == pytest.approx(2 * 1.645 * 5, rel=0.25)


class Constant(base.Regressor):
    def learn_one(self, x, y):
        pass

    def predict_one(self, x):
        return 0.0


def test_what_only_another_library_can_read_is_left_out(rng):
    X, y = daily(rng, 500)
    rows = X.to_dict("records")
    odd = {"list": [1], "huge": math.inf, object(): 1.0, "none": None}
    found, expected = (
        sl.ConformalRegressor(Constant()).test_then_train_interval(given, y)
        for given in ([x | odd for x in rows], rows)
    )
    np.testing.assert_array_equal(found, expected)
    model = sl.ConformalRegressor(Constant(), level=0.5)
    for target in 1, 2, 3:
        model.learn_one("a text, and no dict", target)
    assert model.predict_interval_one("another") == (1, 3)


def test_every_kind_of_cell_means_the_same_in_a_frame_as_in_a_dict(rng):
    X, y = daily(rng, 1500)
    start = datetime.datetime(2024, 1, 1)
    X["at"] = [start + datetime.timedelta(hours=i) for i in range(len(X))]
    X["note"], X["other"] = [f"ride {h % 5} ride" for h in X["hour"]], X["other"].where(y > 0)
    one, many = (
        sl.ConformalRegressor(sl.LinearRegressor(categorical=["hour"], text=["note"]))
        for _ in range(2)
    )
    expected = []
    for x, target in zip(X.iloc[:, ::-1].to_dict("records"), y, strict=True):
        expected.append(one.predict_interval_one(x))
        one.learn_one(x, target)
    np.testing.assert_allclose(many.test_then_train_interval(X, y), expected, atol=1e-6)
    assert np.ptp(np.diff(many.predict_interval_many(X[:24]))) > 5


def test_a_row_of_more_features_than_are_read(rng):
    X, y = rng.normal(size=(60, defaults.INTERVAL_FEATURES + 5)), rng.normal(size=60)
    one, many = (sl.ConformalRegressor(sl.LinearRegressor()) for _ in range(2))
    for x, target in zip(X.tolist(), y, strict=True):
        one.learn_one(dict(enumerate(x)), target)
    many.learn_many(X, y)
    found, expected = (model._calibrator.model.cells["variance"] for model in (many, one))
    np.testing.assert_allclose(found, expected)
    assert found.max() > 30


class NeverNegative(sl.LinearRegressor):
    _least_prediction = 0.0


def test_no_end_is_under_the_regressors_least_prediction(rng):
    X = rng.normal(size=(3000, 1))
    y = rng.poisson(np.exp(X[:, 0]))
    model = sl.ConformalRegressor(NeverNegative())
    assert model.predict_interval_one({0: 1.0}) == (0, math.inf)
    lower, upper = model.test_then_train_interval(X, y).T
    assert lower.min() == 0
    assert model.coverage == ((lower <= y) & (y <= upper))[np.isfinite(upper)].mean()
    assert model.coverage == pytest.approx(0.9, abs=0.02)
    assert model.predict_one({0: -9.0}) < -5
    assert model.predict_interval_one({0: -9.0}) == (0, 0)
    assert model.predict_interval_many([[-9.0]]).tolist() == [[0, 0]]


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
