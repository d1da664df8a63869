import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, make_moons
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import streamlearn as sl
from streamlearn import sklearn as adapters

from .contracts import check_with_scikit_learn

pytestmark = pytest.mark.slow

X, y = make_moons(300, noise=0.2, random_state=0)


@pytest.mark.parametrize("name", adapters.__all__)
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks(name):
    model = getattr(adapters, name)()
    check_with_scikit_learn(model, every_sparse_format=name == "LinearRegressor")


@pytest.mark.parametrize("name", adapters.__all__)
def test_fit_and_partial_fit_are_the_streaming_model(name):
    streaming = getattr(sl, name)(half_life=100)
    streaming.learn_many(X, y)
    whole, parts = (getattr(adapters, name)(half_life=100) for _ in range(2))
    whole.fit(-X, y).fit(X, y)
    parts.partial_fit(X[:100], y[:100]).partial_fit(X[100:], y[100:])
    method = "predict_proba" if name.endswith("Classifier") else "predict"
    expected = getattr(streaming, f"{method}_many")(X)
    for model in (whole, parts):
        assert getattr(model, method)(X) == pytest.approx(expected, abs=1e-4)
        assert model.model_.risk.n == 300


def test_classes_may_be_declared_or_arrive_late():
    model = adapters.LinearClassifier().partial_fit(X, np.where(y, "d", "b"), classes=["b", "c"])
    assert model.classes_.tolist() == ["b", "c", "d"]
    assert not model.predict_proba(X)[:, 1].any()
    model.partial_fit(X + 9, ["a"] * 300)
    assert model.classes_.tolist() == ["a", "b", "c", "d"]
    assert model.predict([[9, 9]]) == model.classes_[model.predict_proba([[9, 9]]).argmax()] == "a"


def test_partial_fit_takes_weights():
    weighted = adapters.LinearRegressor().partial_fit(X, y, sample_weight=np.arange(300) % 2)
    assert weighted.predict(X) == pytest.approx(weighted.fit(X[1::2], y[1::2]).predict(X))


def test_partial_fit_refuses_what_it_would_otherwise_ignore():
    model = adapters.LinearClassifier(categorical=["code"])
    with pytest.raises(ValueError, match="weight is zero"):
        model.partial_fit(X, y, sample_weight=np.zeros(300))
    model.partial_fit(X, y).set_params(categorical=["code"], n_passes=2).partial_fit(X, y)
    with pytest.raises(ValueError, match="radius cannot change"):
        model.set_params(radius=1).partial_fit(X, y)
    assert model.model_.n_learned == 600
    assert model.fit(X, y).partial_fit(X, y).model_.radius == 1


def test_a_search_over_a_pipeline():
    pipeline = make_pipeline(PolynomialFeatures(), adapters.LinearClassifier(n_passes=5))
    grid = {"polynomialfeatures__degree": [1, 3], "linearclassifier__radius": [0.01, 30]}
    search = GridSearchCV(pipeline, grid, scoring="neg_log_loss", cv=3).fit(X, y)
    assert search.best_params_ == {"polynomialfeatures__degree": 3, "linearclassifier__radius": 30}
    assert search.best_estimator_[-1].model_.n_learned == 1500


def test_shuffling_rescues_sorted_rows():
    model = adapters.LinearClassifier(shuffle=True, n_passes=5)
    assert cross_val_score(model, *load_iris(return_X_y=True)).mean() > 0.9


def test_frames_keep_their_names_and_a_bad_batch_changes_nothing():
    frame = pd.DataFrame(
        {"a": np.where(X[:, 0] > 1, np.nan, X[:, 1]), "city": np.where(y, "x", "y")}
    )
    model = adapters.LinearClassifier().fit(frame, y)
    before = model.predict_proba(frame)
    assert model.model_.weights["city", "x"] > 0
    assert model.predict_proba(frame.to_numpy()) == pytest.approx(before)
    for learn in (model.fit, model.partial_fit):
        with pytest.raises(ValueError, match="feature 'a'"):
            learn(frame.assign(a=np.inf), y + 5)
    assert np.array_equal(model.predict_proba(frame), before)
