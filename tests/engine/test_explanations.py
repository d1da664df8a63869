"""Each feature's share of a score, for the models that are not linear."""

import datetime

import numpy as np
import pytest
from river import compose
from scipy.special import softmax

import streamlearn as sl
from streamlearn._estimators import shapley

from .support import as_rows, every_family, every_task, make, messy_stream, state, taught

INTERCEPT = "<intercept>"


@every_family
@every_task
def test_the_shares_sum_to_the_score_and_explaining_changes_nothing(family, task):
    rows, y = messy_stream(300, task)
    model = taught(make(family, task), rows, y)
    before = state(model)
    for x in [*rows[:3], {}, {"a": 1e7, "b": None, "colour": "new", "unknown": 3.0}]:
        shares = model.explain_one(x)
        if task == "Regressor":
            assert shares.keys() == {INTERCEPT, *x}
            assert sum(shares.values()) == pytest.approx(model.predict_one(x), abs=1e-4)
        else:
            chances = softmax([sum(own.values()) for own in shares.values()])
            expected = model.predict_proba_one(x)
            assert dict(zip(shares, chances, strict=True)) == pytest.approx(expected, abs=1e-5)
    assert state(model) == before


@pytest.mark.parametrize("cls", [sl.KernelClassifier, sl.NeuralClassifier, sl.AutoClassifier])
@pytest.mark.parametrize("first", ["no", "yes"])
def test_two_classes_share_the_log_odds_of_the_greater(cls, first):
    X = np.random.default_rng(0).normal(size=(500, 2))
    y = np.where(X[:, 0] > 0, "yes", "no")
    y[0] = first
    model, x = taught(cls(), X, y), {0: 1.0, 1: 0.5}
    shares, chances = model.explain_one(x), model.predict_proba_one(x)
    assert sum(shares.values()) == pytest.approx(np.log(chances["yes"] / chances["no"]), abs=1e-4)
    assert "score for 'yes'" in model.debug_one(x)
    assert shares[0] > 3 * abs(shares[1])
    assert model.explain_one(dict(reversed(x.items()))) == pytest.approx(shares, abs=1e-4)


@pytest.mark.parametrize(
    "model",
    [sl.AutoRegressor(), sl.NeuralRegressor(), sl.KernelRegressor(learn_distance=True)],
    ids=["auto", "neural", "kernel"],
)
def test_two_features_of_twenty_get_most_of_the_explanation(model):
    X = np.random.default_rng(0).normal(size=(8050, 20))
    model.learn_many(X[:8000], 2 * np.sin(X[:8000, 3]) + X[:8000, 3] * X[:8000, 7] + X[:8000, 7])
    sizes = np.abs(
        [[shares[j] for j in range(20)] for shares in map(model.explain_one, as_rows(X[8000:]))]
    )
    assert sizes[:, [3, 7]].sum() > 0.8 * sizes.sum()


@pytest.mark.parametrize("most_cells", [2**20, 50])
def test_the_estimate_is_exact_for_a_linear_model(monkeypatch, most_cells):
    monkeypatch.setattr(shapley, "MOST_CELLS", most_cells)
    X = np.random.default_rng(0).normal(5, 3, size=(300, 3))
    rows = [x | {"odd": str(i % 2)} for i, x in enumerate(as_rows(X))]  # as the walks draw them
    model = taught(sl.LinearRegressor(), rows, X @ [1, -2, 3] + np.arange(300) % 2)
    assert shapley.shares(model._engine, rows[7]) == [pytest.approx(model.explain_one(rows[7]))]


@pytest.mark.parametrize("cls", [sl.LinearRegressor, sl.NeuralRegressor, sl.AutoRegressor])
def test_a_category_is_measured_from_the_usual_ones(cls):
    rng = np.random.default_rng(0)
    towns, devices = (
        rng.choice(["dear", "cheap"], 3000, p=[0.25, 0.75]),
        rng.choice(["a", "b"], 3000),
    )
    rows = [
        {"town": t, "device": d, "currency": "USD"} for t, d in zip(towns, devices, strict=True)
    ]
    model = taught(cls(), rows, 50 + 8 * (towns == "dear") + rng.normal(size=3000))
    expected = {INTERCEPT: 52, "town": 6, "device": 0, "currency": 0}
    assert model.explain_one(rows[0] | {"town": "dear"}) == pytest.approx(expected, abs=0.6)


def test_a_text_or_a_date_has_one_share():
    start = datetime.datetime(2024, 1, 1)
    rows = [
        {"note": ["act now", "see you"][i % 2], "at": start + datetime.timedelta(hours=7 * i)}
        for i in range(400)
    ]
    model = taught(sl.NeuralRegressor(text=["note"]), rows, [10.0, 0.0] * 200)
    spam, ham = map(model.explain_one, rows[-2:])
    assert spam.keys() == {INTERCEPT, "note", "at"}
    assert spam["note"] - ham["note"] == pytest.approx(10, abs=2)
    assert sum(spam.values()) == pytest.approx(model.predict_one(rows[-2]))


def test_several_targets_and_counts_are_explained():
    X = np.random.default_rng(0).normal(size=(300, 2))
    y, x = np.round(np.exp(X)), {0: 1.0, 1: -1.0}
    model = taught(sl.MultiTargetKernelRegressor(loss="poisson"), X, {"p": y[:, 0], "q": y[:, 1]})
    totals = {name: np.exp(sum(own.values())) for name, own in model.explain_one(x).items()}
    assert totals == pytest.approx(model.predict_one(x), rel=1e-4)
    assert "score for 'q'" in model.debug_one(x)


def test_debug_one_lists_the_largest_share_first_also_in_a_pipeline():
    X = np.random.default_rng(0).normal(size=(300, 2))
    rows = [{"small": a, "line\nbreak": b} for a, b in X.tolist()]
    model, x = taught(sl.KernelRegressor(), rows, X @ [1, 5]), {"small": 1.0, "line\nbreak": 1.0}
    shares, table = model.explain_one(x), model.debug_one(x, decimals=2)
    assert [line.split() for line in table.splitlines()] == [
        ["Name", "Value", "Contribution"],
        ["line\\nbreak", "1.00", f"{shares['line' + chr(10) + 'break']:.2f}"],
        ["small", "1.00", f"{shares['small']:.2f}"],
        [INTERCEPT, f"{shares[INTERCEPT]:.2f}"],
        ["score", f"{model.predict_one(x):.2f}"],
    ]
    assert "Contribution" in (compose.Discard("id") | model).debug_one(x)
