"""Bad input is named, and changes nothing."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import streamlearn as sl

from .support import every_family, every_task, make, messy_stream, state

GOOD = {"a": 1.0, "brand new": 2.0, "colour": "mauve"}


def trained(family, task, n=100):
    model = make(family, task)
    model.learn_many(*messy_stream(n, task))
    return model


@every_family
@every_task
def test_a_bad_row_label_or_weight_leaves_the_model_as_it_was(family, task):
    model = trained(family, task)
    before = state(model)
    bad_values = [[1.0], math.inf, -np.float32("inf"), 10**400, b"x", 1j, {}, np.zeros(2)]
    mistakes = [
        *[(GOOD | {"b": value}, 7, 1.0, "feature 'b'") for value in bad_values],
        *[(GOOD, y, 1.0, "(label|target) y") for y in (None, math.nan, [1], math.inf, pd.NA)],
        *[(GOOD, 7, w, "weight w") for w in (-1, math.nan, math.inf, None, "1")],
        (GOOD | {None: 1.0}, 7, 1.0, "name"),
    ]
    for x, y, w, named in mistakes:
        with pytest.raises((TypeError, ValueError), match=named):
            model.learn_one(x, y, w)
        with pytest.raises((TypeError, ValueError), match=f"row 1: .*{named}"):
            model.learn_many([GOOD, x], [5, y], [1.0, w])
    assert state(model) == before


@every_family
@every_task
def test_a_weight_of_zero_changes_nothing(family, task):
    model = trained(family, task)
    before = state(model)
    model.learn_one(GOOD | {"a": 1e9}, 7, w=0)
    served = model.test_then_train([GOOD, GOOD], [7, None], w=[0, 0])
    assert state(model) == before
    assert served.tolist() == pytest.approx([model.predict_one(GOOD)] * 2)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.array([[1.0, 2.0], [3.0, np.inf]]), [1, 2], "row 1: feature 1"),
        (pd.DataFrame({"a": [1, 2], "z": ["p", [1]]}), [1, 2], "row 1: feature 'z'"),
        (pd.DataFrame({"a": pd.to_timedelta([1, 2], "s")}), [1, 2], "row 0: feature 'a'"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), [1], "2 columns are named 'a'"),
        (sparse.csr_array([[0, 0], [0, -np.inf]]), [1, 2], "row 1: feature 1"),
        (np.ones((2, 2)), [1], "X has 2 rows, but y has 1"),
        (np.ones((2, 2)), np.ones((2, 2)), "y must be one-dimensional"),
        (np.ones((2, 2)), ["1", "2"], "row 0: the target y must be a number"),
        (np.ones(2), [1, 2], "two-dimensional"),
        ({"a": 1}, [1], "X must be"),
    ],
)
def test_a_bad_batch_teaches_nothing(X, y, message):
    model = trained("linear", "Regressor")
    before = state(model)
    with pytest.raises((TypeError, ValueError), match=message):
        model.learn_many(X, y)
    assert state(model) == before


@pytest.mark.parametrize("x", [None, [1.0], np.ones(2), "text", pd.DataFrame({"a": [1]})])
def test_a_row_must_be_a_dict(x):
    model = trained("linear", "Classifier")
    with pytest.raises(TypeError, match="must be a dict"):
        model.predict_one(x)
    with pytest.raises(TypeError, match="must be a dict"):
        model.learn_one(x, "low")


def test_stated_limits_are_refused():
    with pytest.raises(ValueError, match=r"feature 'a' is 1e\+40, past the limit"):
        sl.LinearRegressor(standardize=False).learn_one({"a": 1e40}, 1.0)
    with pytest.raises(ValueError, match="10,000 classes"):
        sl.LinearClassifier().learn_many(np.ones((20_000, 1)), np.arange(20_000))


@pytest.mark.parametrize("family", ["linear", "kernel"])
@every_task
@pytest.mark.parametrize(
    ("name", "value", "allowed"),
    [
        ("radius", 0, "a positive number or None"),
        ("radius", math.nan, "a positive number"),
        ("l2", -1, "at least 0"),
        ("step", 0, "'adaptive', 'sqrt'.*positive number"),
        ("step", True, "'adaptive'"),
        ("loss", "logisitc", "'squared'"),
        ("average", None, "'uniform'"),
        ("half_life", 0, "at least 1"),
        ("clip", -1, "a positive number or None"),
        ("standardize", "no", "True or False"),
        ("max_features", 1.5, "a whole number"),
        ("categorical", "ad_id", "a list of feature names"),
    ],
)
def test_a_bad_option_says_what_is_allowed(family, task, name, value, allowed):
    with pytest.raises(ValueError, match=f"{name} must be .*{allowed}"):
        make(family, task, **{name: value})


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: sl.LinearRegressor(loss="hinge"), "'squared', 'absolute'"),
        (lambda: sl.LinearClassifier(step="strong"), "l2 must be positive"),
        (lambda: sl.AutoClassifier(half_life=-1), "half_life"),
        (lambda: sl.KernelClassifier(kernel="rbf"), "'abel', 'gaussian'"),
        (lambda: sl.KernelClassifier(compression=sl.Nystrom), "compression must be"),
        (
            lambda: sl.KernelClassifier(kernel="polynomial", compression=sl.RandomFeatures()),
            "Nystrom",
        ),
        (lambda: sl.RandomFeatures(0), "n_features"),
        (lambda: sl.Nystrom(10**6), "n_centers"),
        (lambda: sl.kernels.Abel(-1), "bandwidth"),
        (lambda: sl.kernels.Matern(2), "1.5, 2.5"),
        (lambda: sl.kernels.PeriodicSobolev(4), "from 1 to 3"),
    ],
)
def test_other_bad_arguments_are_refused_at_construction(build, message):
    with pytest.raises(ValueError, match=message):
        build()
