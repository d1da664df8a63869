"""Copies, merges and other libraries' wrappers."""

import numpy as np
import pandas as pd
import pytest
from river.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor

import streamlearn as sl
from streamlearn import sklearn as adapters

X = np.random.default_rng(0).normal(size=(90, 2))
Y = (X > 0).astype(int)


def taught(model, rows=slice(None)):
    model.learn_many(X[rows], Y[rows, 0])
    return model


@pytest.mark.parametrize(
    ("cls", "change"),
    [
        (sl.LinearClassifier, {"radius": 0.001}),
        (sl.KernelRegressor, {"kernel": "gaussian"}),
        (sl.AutoClassifier, {"half_life": 10}),
        (sl.NeuralRegressor, {"categorical": [0]}),
        (sl.MultiTargetLinearRegressor, {"l2": 1.0}),
    ],
)
def test_a_copy_that_keeps_its_learning_cannot_have_other_options(cls, change):
    ((name, value),) = change.items()
    with pytest.raises(ValueError, match=f"{name} cannot change"):
        cls().clone(change, include_attributes=True)
    assert getattr(cls().clone(change), name) == value


def test_a_copy_may_repeat_its_options():
    model = taught(sl.LinearClassifier(radius=3))
    copy = model.clone({"radius": 3.0, "categorical": ()}, include_attributes=True)
    assert (copy.weights, taught(copy).n_learned, model.n_learned) == (model.weights, 180, 90)


@pytest.mark.parametrize("cls", [sl.LinearClassifier, sl.KernelClassifier, sl.AutoRegressor])
def test_a_merge_leaves_its_inputs_as_they_would_be_saved(cls, tmp_path):
    def saved(model):
        model.save(tmp_path / "model")
        return (tmp_path / "model").read_bytes()

    models = [taught(cls(categorical=["code"]), rows) for rows in (slice(20), slice(20, None))]
    before = list(map(saved, models))
    taught(sl.merge(models)).categorical.append("other")
    assert list(map(saved, models)) == before


def test_rivers_one_against_the_rest_takes_pandas():
    frame, model = pd.DataFrame(X, columns=["a", "b"]), OneVsRestClassifier(sl.LinearClassifier())
    model.learn_many(frame, pd.Series(Y.sum(axis=1)))
    assert model.predict_proba_many(frame).shape == (90, 3)


@pytest.mark.parametrize(
    ("wrapper", "cls", "options"),
    [
        (MultiOutputRegressor, adapters.LinearRegressor, {}),
        (MultiOutputClassifier, adapters.LinearClassifier, {"classes": [[0, 1]] * 2}),
    ],
)
def test_sample_weights_pass_through_scikit_learns_wrappers(wrapper, cls, options):
    weights = np.arange(90) % 3
    parts, whole = wrapper(cls()), wrapper(cls()).fit(X, Y, sample_weight=weights)
    parts.partial_fit(X, Y, sample_weight=weights, **options)
    alone = cls().partial_fit(X, Y[:, 1], sample_weight=weights)
    for model in parts, whole:
        assert model.estimators_[1].model_.weights == alone.model_.weights


def test_a_shuffled_fit_keeps_each_weight_with_its_row():
    spoiled = np.where(Y[:, 1], 100, X[:, 0])
    model = adapters.LinearRegressor(shuffle=True, n_passes=5)
    assert model.fit(X, spoiled, sample_weight=1 - Y[:, 1]).score(X, X[:, 0]) > 0.9
