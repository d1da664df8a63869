"""`crosses=`: products of features, by every way in."""

import copy
import datetime

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.base import clone

import streamlearn as sl
from streamlearn import sklearn as adapters

from .support import loop, reloaded, state

CROSSES = [("user", "item"), ("item", "size"), ("size", "age"), ("note", "user", "item")]
DECLARED = {"categorical": ["user"], "text": ["note"]}
ROW = {"user": 1, "item": "pen", "size": 1.5, "age": 2.0, "note": "so so good"}


def stream(n, seed=0):
    """Each cell is missing from some rows. No cell says anything of the target by itself."""
    rng, rows, y = np.random.default_rng(seed), [], []
    for _ in range(n):
        user, item, word = rng.integers(2, size=3).tolist()
        size, age = rng.normal(size=2).tolist()
        row = {"user": user, "item": ["ink", "pen"][item], "size": size, "age": age}
        row["note"] = ["bad", "so so good"][word]
        rows.append({name: value for name, value in row.items() if rng.random() > 0.02})
        y.append((user == item) + (2 * item - 1) * size + size * age)
    return rows, np.array(y)


def taught(n=200, seed=0, **options):
    model = sl.LinearRegressor(**{"crosses": CROSSES} | DECLARED | options)
    model.learn_many(*stream(n, seed))
    return model


def by_hand(row):
    """The twin of `CROSSES`."""
    user, item, size, age = map(row.get, ["user", "item", "size", "age"])
    words, cells = row.get("note", "").split(), {}
    if None not in (user, item):
        cells["user × item"] = f"{user} × {item}"
        cells |= {f"note:{w} × user={user} × item={item}": words.count(w) for w in words}
    if None not in (item, size):
        cells[f"item={item} × size"] = size
    if None not in (size, age):
        cells["size × age"] = size * age
    return row | cells


@pytest.mark.twin
@pytest.mark.filterwarnings("ignore:.*hash")
@pytest.mark.parametrize("options", [{}, {"max_features": 9}, {"standardize": False}])
def test_every_way_in_learns_the_products_as_if_they_were_given(options):
    rows, y = stream(50)
    twin = sl.LinearRegressor(**DECLARED, **options)
    expected = loop(twin, list(map(by_hand, rows)), y)
    for run in (
        lambda model: loop(model, rows, y),
        lambda model: model.test_then_train(rows, y),
        lambda model: model.test_then_train(pd.DataFrame(rows), y),
    ):
        model = twin.clone({"crosses": CROSSES})
        np.testing.assert_allclose(run(model), expected, atol=1e-9)
        assert model.weights == pytest.approx(twin.weights)
        assert model.predict_many([ROW, {}])[0] == pytest.approx(twin.predict_one(by_hand(ROW)))


def test_interactions_are_learned_and_named():
    model = taught(1500)
    assert model.risk.recent_loss < taught(1500, crosses=[]).risk.recent_loss / 8
    weights, shares = model.weights, model.explain_one(ROW)
    assert weights["size × age"] == pytest.approx(1, abs=0.1)
    assert weights["item=pen × size"] - weights["item=ink × size"] == pytest.approx(2, abs=0.2)
    assert weights["user × item", "1 × pen"] > weights["user × item", "1 × ink"]
    assert list(shares) == ["<intercept>", *ROW, *map(" × ".join, CROSSES)]
    assert shares["size × age"] == pytest.approx(3, abs=0.3)
    assert sum(shares.values()) == pytest.approx(model.predict_one(ROW))


def test_dates_parts_squares_and_overlaps_are_alike_in_a_batch():
    day = datetime.datetime(2024, 1, 1)
    rows = [
        {"at": day + datetime.timedelta(i / 3), "x": i % 5, "n^a": i % 2, "n^b": "uv"[i % 2]}
        | [{}, {"n": 2.0}, {"n": None}][i % 3]
        for i in range(40)
    ]
    crosses = [("at", "n"), ("x", "x"), ("n", "x"), ("n^a", "x"), ("x", "absent")]
    one, many = (sl.LinearRegressor(crosses=crosses) for _ in range(2))
    y = np.arange(40) % 7
    np.testing.assert_allclose(many.test_then_train(rows, y), loop(one, rows, y), atol=1e-9)
    assert sum(one.explain_one(rows[0]).values()) == pytest.approx(one.predict_one(rows[0]))


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_columns_of_a_matrix_go_by_position_and_scikit_learn_clones_them(form):
    X = np.random.default_rng(0).normal(size=(500, 2))
    y = X[:, 0] * X[:, 1] > 0
    assert clone(adapters.LinearClassifier(crosses=[(0, 1)])).fit(form(X), y).score(X, y) > 0.9


def test_new_crosses_of_long_names_raise_no_doubt(recwarn):
    rows = [{"town": f"New Town{i}", "item": "red pen"} for i in range(30)]
    loop(sl.LinearClassifier(crosses=[("town", "item")]), rows, [0, 1] * 15)
    assert not recwarn


def test_they_are_saved_copied_and_merged():
    model, other = taught(), taught(seed=1, crosses=CROSSES[::-1])
    merged, copies = sl.merge([model, other]), [reloaded(model), copy.deepcopy(model)]
    mean = (model.predict_one(ROW) + other.predict_one(ROW)) / 2
    assert merged.predict_one(ROW) == pytest.approx(mean, rel=0.02)
    for own in model, *copies:
        loop(own, *stream(20, seed=2))
        assert (own.clone().crosses, state(own)) == (CROSSES, state(model))
    with pytest.raises(ValueError, match="different options cannot be merged: crosses"):
        sl.merge([model, taught(crosses=CROSSES[:1])])


@pytest.mark.parametrize("crosses", ["ab", None, ("user", "item"), [("user",)], [{"a", "b"}]])
def test_the_option_is_checked(crosses):
    with pytest.raises(ValueError, match=r"crosses must be a list of tuples .* \[\('user', 'item'"):
        sl.LinearClassifier(crosses=crosses)


def test_a_bad_row_changes_nothing():
    before, huge = state(model := taught()), {"size": 1e200, "age": 1e200}
    with pytest.raises(ValueError, match="'size × age' must be a finite number"):
        model.learn_one(huge, 1.0)
    with pytest.raises(ValueError, match=r"row 1.*'size × age' must be a finite number"):
        model.learn_many([ROW, huge], [1.0, 2.0])
    with pytest.raises(TypeError, match="a row must be a dict"):
        sl.LinearRegressor(crosses=CROSSES).predict_one([1, 2])
    assert state(model) == before
