import weakref

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse, stats
from sklearn import metrics

import streamlearn as sl
from streamlearn import batch
from streamlearn._tuning import search, splitting

from .plain import sample

RADII = {"radius": [0.01, 3.0]}


def test_it_matches_the_procedure_by_hand():
    X, y = sample(0, n=500)
    template = sl.LinearRegressor()
    result = batch.tune(template, X, y, RADII, level=0.9)
    for candidate in result.candidates:
        model = sl.LinearRegressor(**candidate.settings)
        model.learn_many(X[:300], y[:300])
        losses = (model.predict_many(X) - y) ** 2
        assert candidate.fit_loss == pytest.approx(losses[:300].mean())
        assert candidate.tune_loss == pytest.approx(losses[300:400].mean())
    assert (result.best.settings, result.sizes) == ({"radius": 3.0}, (300, 100, 100))
    assert result.loss == pytest.approx(losses[400:].mean())
    assert result.interval == pytest.approx(
        stats.ttest_1samp(losses[400:], 0).confidence_interval(0.9)
    )
    assert (template.n_learned, result.model.n_learned) == (0, 300)
    assert str(result).splitlines()[2].endswith("chosen")


@pytest.mark.parametrize("model", [sl.LinearClassifier(), batch.ERMClassifier()], ids=type)
@pytest.mark.parametrize("store", [np.array, pd.DataFrame, sparse.coo_array])
def test_classifiers_are_measured_as_scipy_and_scikit_learn_do(model, store):
    X, y = sample(3, n=300)
    y = np.array(["c", "a", "b"])[y]
    result = batch.tune(model, store(X), y, RADII)
    predict = getattr(result.model, "predict_many", None) or result.model.predict
    n_errors = int(np.sum(predict(store(X[240:])) != y[240:]))
    assert result.loss == n_errors / 60
    assert result.interval == pytest.approx(
        stats.binomtest(n_errors, 60).proportion_ci(method="wilson")
    )
    result = batch.tune(model, store(X), y, RADII, metric="log_loss")
    chances = getattr(result.model, "predict_proba_many", None) or result.model.predict_proba
    assert result.loss == pytest.approx(metrics.log_loss(y[240:], chances(store(X[240:]))))


def test_the_bandwidth_trades_approximation_against_estimation():
    rng = np.random.default_rng(0)
    X = rng.uniform(-3, 3, (300, 1))
    noise = 0.3 * rng.normal(size=300)
    y = np.sin(3 * X[:, 0]) + noise
    model = batch.FalkonRegressor(kernel="gaussian")
    result = batch.tune(model, X, y, {"bandwidth": [0.003, 0.3, 30]})
    narrow, right, wide = result.candidates
    assert result.best is right
    assert result.model.bandwidth_ == 0.3
    assert narrow.fit_loss < right.fit_loss < wide.fit_loss
    assert result.loss == pytest.approx(np.mean(noise[240:] ** 2), abs=0.015)


def test_order_is_kept_unless_shuffled():
    y = np.repeat([0, 1], [300, 200])
    X = y[:, None] + np.random.default_rng(0).normal(0, 0.1, (500, 1))
    assert batch.tune(sl.LinearClassifier(), X, y, RADII).loss == 1
    assert batch.tune(sl.LinearClassifier(), X, y, RADII, shuffle=True).loss == 0


def test_a_stream_of_weighted_arrow_batches_is_not_held():
    X, y = sample(0, n=1000)
    w, seen = np.random.default_rng(0).uniform(size=1000), []

    def batches():
        for start in range(0, 1000, 70):
            assert sum(table() is not None for table in seen) <= 2
            rows = slice(start, start + 70)
            table = pa.table(dict(zip("abc", X[rows].T, strict=True)))
            seen.append(weakref.ref(table))
            yield search.Batch(table, pa.array(y[rows]), w[rows])

    def tune(n_rows):
        parts = splitting.Split(n_rows, (0.6, 0.2, 0.2), False, 0)
        return search.tune_batches(sl.LinearRegressor(), batches, parts, RADII, "absolute", 0.95)

    result = tune(1000)
    model = sl.LinearRegressor(radius=3.0)
    model.learn_many(X[:600], y[:600], w[:600])
    errors = np.abs(model.predict_many(X[800:]) - y[800:])
    assert result.loss == pytest.approx(np.average(errors, weights=w[800:]))
    for n_rows, change in [(999, "grown"), (1001, "shrunk")]:
        with pytest.raises(ValueError, match=f"the input has {change}"):
            tune(n_rows)


@pytest.mark.parametrize("cls", [sl.LinearRegressor, batch.ERMRegressor])
def test_a_quantile_model_is_chosen_by_the_pinball_loss(cls):
    X, y = np.random.default_rng(0).normal(size=(2, 1000))
    result = batch.tune(cls(loss="quantile", quantile=0.9), X[:, None], y, RADII)
    predict = getattr(result.model, "predict_many", None) or result.model.predict
    expected = metrics.mean_pinball_loss(y[800:], predict(X[800:, None]), alpha=0.9)
    assert (result.best.settings, result.loss) == ({"radius": 3.0}, pytest.approx(expected))


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("row", [7, 95])
def test_a_bad_row_is_named_by_its_place_in_the_input(shuffle, row):
    X, y = sample(2, n=100)
    with pytest.raises(ValueError, match=f"row {row}: the label"):
        batch.tune(
            sl.LinearClassifier(), X, [*y[:row], None, *y[row + 1 :]], RADII, shuffle=shuffle
        )
    X[row] = np.inf
    with pytest.raises(ValueError, match=f"row {row}: feature 0"):
        batch.tune(batch.FalkonClassifier(), X, y, {"l2": [1]}, shuffle=shuffle)


@pytest.mark.parametrize("n_rows", [10, 64, 1001])
def test_a_shuffled_split_is_exact_however_it_is_cut(n_rows):
    split = splitting.Split(n_rows, (0.5, 0.3, 0.2), True, 0)
    whole = split.parts(0, n_rows)
    cut = [split.parts(start, min(start + 7, n_rows)) for start in range(0, n_rows, 7)]
    assert tuple(np.bincount(whole)) == split.sizes
    assert np.array_equal(np.concatenate(cut), whole)


@pytest.mark.parametrize(
    ("grid", "options", "message"),
    [
        ({"radius": []}, {}, "a list of values"),
        ({"radius": 3}, {}, "a list of values"),
        ({"bandwidth": [1]}, {}, "has no bandwidth"),
        ({"radius": [0]}, {}, "radius must be"),
        (RADII, {"split": (0.5, 0.5)}, "three positive shares"),
        (RADII, {"split": (0.98, 0.01, 0.01)}, "too few"),
        (RADII, {"metric": "error"}, "'squared', 'absolute'"),
        (RADII, {"level": 95}, "level must be"),
    ],
)
def test_bad_arguments_are_named(grid, options, message):
    with pytest.raises(ValueError, match=message):
        batch.tune(sl.LinearRegressor(), *sample(0), grid, **options)
