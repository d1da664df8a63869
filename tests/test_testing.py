"""`streamlearn.testing`, as its users have it. `tests/engine` leans on all of it."""

import dataclasses
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import find, given, settings
from river import compose, linear_model

import streamlearn as sl
from streamlearn import testing
from streamlearn._estimators import risk

from .engine.support import TEXTBOOK, as_rows


@pytest.fixture(scope="module")
def stream():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 2))
    return list(zip(as_rows(X), (X[:, 0] + rng.normal(size=400)).tolist(), strict=True))


def test_the_search_finds_the_batch_optimum(stream):
    X, y = np.array([[*x.values()] for x, _ in stream]), [y for _, y in stream]
    for geometry in "l2", "l1":
        model = sl.LinearRegressor(radius=3, geometry=geometry, **TEXTBOOK)
        found = testing.check_certificate(model, stream)
        assert found.best_loss == pytest.approx(np.linalg.lstsq(X, y)[1].item() / 400)
        assert (found.risk.n, model.n_learned) == (400, 0)


@pytest.mark.parametrize("cls", [sl.LinearRegressor, sl.KernelRegressor, sl.AutoRegressor])
def test_a_lower_bound_that_is_too_high_is_caught(monkeypatch, stream, cls):
    best_loss = testing.check_certificate(cls(), stream).best_loss
    monkeypatch.setattr(risk, "scaled_dual", lambda *_: 1.01 * best_loss)
    with pytest.raises(AssertionError, match="a predictor in the ball has a mean loss of"):
        testing.check_certificate(cls(), stream)


@pytest.mark.parametrize(
    ("fault", "words"), [({"lower_bound": -0.1}, "negative"), ({"gap": 1e9}, "over its guaranteed")]
)
def test_a_false_report_is_caught(monkeypatch, fault, words):
    model = sl.LinearRegressor(radius=1)
    model.learn_one({"a": 1}, 1)
    assert np.isnan(testing.check_certificate(model).best_loss)
    monkeypatch.setattr(type(model), "risk_history", [dataclasses.replace(model.risk, **fault)])
    with pytest.raises(AssertionError, match=words):
        testing.check_certificate(model)


def test_a_kernel_is_certified_without_the_features_that_were_new_in_a_row():
    stream = [({"id": "old"}, 0.0)] * 400
    stream[5::12] = [({"id": f"new {t}"}, (-5.0, 5.0)[t % 2]) for t in range(33)]
    model = sl.KernelRegressor(kernel=sl.kernels.Gaussian(0.3), radius=10)
    found = testing.check_certificate(model, stream)
    assert 0 < found.risk.lower_bound <= found.best_loss


PIPELINE = compose.Discard("b") | sl.LinearClassifier(radius=2)


@pytest.mark.filterwarnings("ignore:the rows seem sorted")
@settings(max_examples=10)
@given(testing.streams() | testing.adversarial_streams(PIPELINE))
def test_a_pipeline_is_checked(stream):
    assert testing.check_certificate(PIPELINE, stream).risk.n == len(stream)


@pytest.mark.filterwarnings("ignore:the rows seem sorted")
def test_an_adversary_makes_the_model_wrong_on_every_row():
    model = sl.LinearClassifier(known_classes=["a", "b"])
    stream = find(testing.adversarial_streams(model, outcomes=["b", "a"], size=50), bool)
    rows, y = map(list, zip(*stream, strict=True))
    assert (len(stream), model.n_learned) == (50, 0)
    assert np.all(model.test_then_train(rows, y) != y)


@pytest.mark.parametrize(
    ("model", "error", "words"),
    [
        (linear_model.LinearRegression(), TypeError, "only streamlearn's"),
        (sl.NeuralRegressor(), ValueError, "not convex"),
        (sl.KernelRegressor(compression=sl.Nystrom(8)), ValueError, "leave out the stream"),
    ],
)
def test_what_cannot_be_checked_is_refused(stream, model, error, words):
    with pytest.raises(error, match=words):
        testing.check_certificate(model, stream)


def test_only_the_strategies_need_hypothesis():
    code = "import sys; sys.modules['hypothesis'] = None; from streamlearn import testing\n"
    code += "print(testing.loss_and_gradient('squared', 1, [3])[0]); testing.rows()"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert done.stdout == "4.0\n"
    assert "pip install hypothesis" in done.stderr
