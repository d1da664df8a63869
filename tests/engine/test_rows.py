"""What rows, frames and matrices mean."""

import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import streamlearn as sl

from .support import as_rows, every_family, every_task, loop, make, messy_stream, state

START = datetime.datetime(2024, 3, 1)


@every_family
def test_a_new_model_has_plain_answers(family):
    classifier, regressor = make(family), make(family, "Regressor")
    assert (classifier.predict_one({"a": 1}), classifier.predict_proba_one({"a": 1})) == (None, {})
    assert regressor.predict_one({"a": 1}) == 0.0
    assert classifier.predict_many(np.ones((2, 1))).tolist() == [None, None]
    assert classifier.predict_proba_many(np.ones((2, 1))).shape == (2, 0)
    assert (classifier.risk.n, str(classifier.risk)) == (0, "No rows have been learned yet.")


@pytest.mark.parametrize("kind", [int, np.int8, np.uint64, np.float16, np.float32, decimal.Decimal])
def test_every_kind_of_number_is_a_number(kind):
    models = sl.LinearRegressor(), sl.LinearRegressor()
    for model, convert in zip(models, (float, kind), strict=True):
        loop(model, [{"a": convert(i % 5)} for i in range(50)], [convert(i % 3) for i in range(50)])
    assert state(models[0]) == state(models[1])


@pytest.mark.parametrize("family", ["linear", "kernel", "auto"])
@pytest.mark.parametrize(
    "rule", [lambda t: 9 <= t.hour < 18, lambda t: t.weekday() >= 5, lambda t: t.month in (6, 7, 8)]
)
def test_time_of_day_week_and_year_are_learned(family, rule):
    minutes = np.random.default_rng(0).integers(0, 3 * 525_600, 3000).tolist()
    times = [START + datetime.timedelta(minutes=m) for m in minutes]
    y = [rule(t) for t in times]
    served = make(family).test_then_train(pd.DataFrame({"when": times}), y)
    assert np.mean((served == y)[-500:]) > 0.95


def test_codes_are_categories():
    ids = np.random.default_rng(0).integers(48_200, 48_220, 1500)
    model = sl.LinearClassifier(categorical=[0])
    model.learn_many(ids[:, None], ids % 2)
    assert [model.predict_one({0: code}) for code in (48_212, 48_213.0, np.int32(48_214))] == [
        0,
        1,
        0,
    ]


def mixed_rows(task):
    rows, y = messy_stream(200, task)
    for i, x in enumerate(rows):
        when = START + datetime.timedelta(hours=7 * i, seconds=i)
        x.update(when=when if i % 9 else None, day=when.date(), code=i % 4, flag=i % 3 == 0)
    names = sorted({name for x in rows for name in x})
    return [dict.fromkeys(names) | x for x in rows], y


@pytest.mark.parametrize("family", ["linear", "auto"])
@every_task
@pytest.mark.parametrize(
    "convert",
    [
        pd.DataFrame,
        lambda rows: pd.DataFrame(rows, dtype=object),
        lambda rows: pd.DataFrame(rows).convert_dtypes().astype({"colour": "category"}),
        lambda rows: pd.DataFrame(rows).assign(when=lambda f: f.when.dt.tz_localize("Asia/Tokyo")),
        lambda rows: pl.DataFrame(rows, infer_schema_length=None),
        pa.Table.from_pylist,
        pa.RecordBatch.from_pylist,
    ],
)
def test_frames_mean_their_rows(family, task, convert):
    rows, y = mixed_rows(task)
    one, many = (make(family, task, categorical=["code"]) for _ in range(2))
    tolerance = 1e-9 if family == "linear" else 1e-4
    X = convert(rows)
    assert list(many.test_then_train(X, y)) == pytest.approx(loop(one, rows, y), abs=tolerance)
    assert list(many.predict_many(X)) == pytest.approx([*map(one.predict_one, rows)], abs=tolerance)


@every_family
@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csc_matrix, "map", "dense", "strided"])
def test_matrices_mean_their_rows(family, layout):
    matrix = sparse.random_array((200, 60), density=0.05, rng=0).toarray()
    y = matrix[:, :30].sum(axis=1)
    rows = [{j: v for j, v in x.items() if v} for x in as_rows(matrix)]
    if layout == "map":
        X = pa.table(
            {"m": pa.array([list(x.items()) for x in rows], pa.map_(pa.int64(), pa.float64()))}
        )
    elif isinstance(layout, str):
        X, rows = (matrix if layout == "dense" else np.asfortranarray(matrix)), as_rows(matrix)
    else:
        X = layout(matrix)
    options = {} if family == "auto" else {"standardize": False}
    served = make(family, "Regressor", **options).test_then_train(X, y)
    expected = loop(make(family, "Regressor", **options), rows, y)
    np.testing.assert_allclose(served, expected, rtol=0, atol=1e-9 if family == "linear" else 1e-4)


@every_family
def test_a_wide_sparse_matrix_is_never_made_dense(family):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 1000)
    columns = np.c_[y, rng.integers(2, 10**9, (1000, 4))].ravel()
    X = sparse.csr_array(
        (np.ones(5000), (np.repeat(np.arange(1000), 5), columns)), shape=(1000, 10**9)
    )
    model = make(family)
    assert np.mean((model.test_then_train(X, y) == y)[-200:]) > 0.8  # chance is 0.5
    assert model._raw_memory_usage < 50e6


def test_pandas_in_gives_pandas_out_and_columns_follow_classes():
    rows, y = messy_stream(300, "Classifier")
    X = pd.DataFrame(rows, index=range(1000, 1300))
    model = sl.LinearClassifier()
    chances = model.test_then_train_proba(X, y)
    assert model.classes == list(chances.columns) == ["high", "low", "middle"]
    expected = pd.DataFrame(loop(model.clone(), rows, y, proba=True), X.index)[model.classes]
    pd.testing.assert_frame_equal(chances, expected.fillna(0.0), atol=1e-9)
    assert model.predict_many(X).index.equals(X.index)
    as_array = model.predict_proba_many(rows[:1])[0]
    assert dict(zip(model.classes, as_array, strict=True)) == pytest.approx(
        model.predict_proba_one(rows[0])
    )


@every_family
def test_progressive_loss_is_that_of_the_served_predictions(family):
    rows, y = messy_stream(2500 if family == "auto" else 300, "Regressor")
    w = np.random.default_rng(0).uniform(0.5, 2, len(y))
    model = make(family, "Regressor")
    errors = (np.array(loop(model, rows, y, w)) - y) ** 2
    assert model.risk.progressive_loss == pytest.approx(np.average(errors, weights=w), rel=1e-6)


@every_task
def test_weights_and_explanations_add_up_to_the_score(task):
    rows, y = messy_stream(1000, "Regressor")
    model = make("linear", task)
    model.learn_many(rows, y if task == "Regressor" else [value < 1 for value in y])
    weights = model.weights
    for x in rows[:20]:
        chances = model.predict_proba_one(x) if task == "Classifier" else None
        score = np.log(chances[True] / chances[False]) if chances else model.predict_one(x)
        shares = model.explain_one(x)
        assert shares.keys() == {*x, "<intercept>"}
        assert sum(shares.values()) == pytest.approx(score)
        terms = [
            weights[name, value] if isinstance(value, str)
            else weights[name] * value + weights.get((name, "<present>"), 0.0)
            for name, value in x.items()
        ]  # fmt: skip
        assert model.bias + sum(terms) == pytest.approx(score)
    assert task == "Classifier" or weights["a"] == pytest.approx(2 / 50, rel=0.05)


def test_each_class_has_its_own_explanation():
    rows, y = messy_stream(500, "Classifier")
    model = sl.LinearClassifier()
    model.learn_many(rows, y)
    x = rows[0] | {"unknown": 3.0}
    odds = {label: np.exp(sum(shares.values())) for label, shares in model.explain_one(x).items()}
    assert {k: v / sum(odds.values()) for k, v in odds.items()} == pytest.approx(
        model.predict_proba_one(x)
    )
    assert model.weights["high"]["a"] > 0 > model.weights["low"]["a"]
