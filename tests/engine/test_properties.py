"""What holds on every sequence."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize

import streamlearn as sl

from . import twins
from .support import TEXTBOOK, as_rows, every_family, every_task, loop, make, state

KERNEL = sl.kernels.Abel(1.0)
numbers = st.one_of(st.sampled_from([0.0, 1.0, -1.0]), st.floats(-50, 50, width=32))
problems = st.sampled_from(
    [(loss, n) for loss in ("logistic", "hinge", "squared") for n in (2, 3)]
    + [("squared", 0), ("absolute", 0)]
)
radii = st.sampled_from([0.01, 1.0, 30.0])
rules = st.sampled_from(["adaptive", "sqrt"])
samples = st.lists(st.tuples(numbers, numbers, numbers, st.integers(0, 5)), min_size=4, max_size=40)
cells = st.one_of(numbers, st.sampled_from(["p", "q", None, True, 1e9]))
raw_samples = st.lists(
    st.tuples(st.dictionaries(st.sampled_from(["a", "b", 3, ("c", 1)]), cells), st.integers(0, 3)),
    min_size=1,
    max_size=90,
)
few = settings(max_examples=8)


def build(is_kernel, loss, n_classes, **options):
    task = "Classifier" if n_classes else "Regressor"
    if is_kernel:
        return make("kernel", task, kernel=KERNEL, loss=loss, **options, **TEXTBOOK)
    return make("linear", task, loss=loss, **options, **TEXTBOOK)


def norm_of(model):
    if hasattr(model, "weights"):
        is_nested = len(getattr(model, "classes", ())) > 2
        by_class = model.weights.values() if is_nested else [model.weights]
        return np.sqrt(sum(w * w for weights in by_class for w in weights.values()))
    alpha = model.expansion.alpha
    points = [[point.get(j, 0.0) for j in range(2)] for point in model.expansion.points]
    return np.sqrt(abs(np.sum(alpha * (KERNEL(points) @ alpha)))) if points else 0.0


@settings(max_examples=150)
@given(st.booleans(), problems, radii, rules | st.just(3.0), samples)
def test_the_ball_and_the_certificate_hold(is_kernel, problem, radius, step, samples):
    loss, n_classes = problem
    X = np.array(samples)[:, :2]
    y = [label % n_classes if n_classes else value for _, _, value, label in samples]
    y[:n_classes] = range(n_classes)
    model = build(is_kernel, loss, n_classes, radius=radius, step=step, average="last")
    loop(model, as_rows(X), y)
    risk = model.risk
    slack = 1e-4 * (1 + risk.G * risk.D * risk.R)
    assert norm_of(model) <= radius * (1 + 1e-4)
    assert risk.guaranteed == isinstance(step, str)
    assert not risk.guaranteed or risk.gap <= risk.bound + 1e-9

    X, y = X[risk.first_row - 1 :], y[risk.first_row - 1 :]
    features = twins.explicit_features(KERNEL(X)) if is_kernel else X
    rival = twins.Sgd(
        np.tile(features, (4, 1)), y * 4, loss=loss, step=0.1, radius=radius, n_classes=n_classes
    )
    for theta in (rival.iterates[0], rival.served("last"), rival.served("uniform")):
        assert risk.lower_bound <= twins.mean_loss(loss, theta, features, y, n_classes) + slack


@settings(max_examples=40)
@given(st.booleans(), problems, radii, rules, st.sampled_from([1.0, 1.05]))
def test_the_gap_bound_survives_an_adversary(is_kernel, problem, radius, step, growth):
    """It always gives the outcome that the model finds least likely, on rows that may grow."""
    loss, n_classes = problem
    model = build(is_kernel, loss, n_classes, radius=radius, step=step, average="last")
    for t in range(200):
        x = {0: growth**t, 1: float(t % 2)}
        if n_classes:
            chances = model.predict_proba_one(x)
            y = t if t < n_classes else min(chances, key=chances.get)
        else:
            y = -1.0 if model.predict_one(x) > 0 else 1.0
        model.learn_one(x, y)
    assert model.risk.guaranteed
    assert 0 <= model.risk.gap <= model.risk.bound


def test_the_lower_bound_is_close_under_the_batch_optimum():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 5))
    y = np.where(X[:, 0] + rng.logistic(size=len(X)) > 0, 1, -1)
    model = sl.LinearClassifier(radius=2, **TEXTBOOK)
    model.learn_many(X, y)
    best = minimize(lambda theta: np.logaddexp(0, -y * (X @ theta)).mean(), np.zeros(5))
    assert np.linalg.norm(best.x) < 2
    assert best.fun - 0.02 < model.risk.lower_bound <= best.fun <= model.risk.online_risk


@pytest.mark.parametrize(
    "options",
    [{"step": 0.1}, {"l2": 0.1}, {"half_life": 100}, {"radius": None}, {"step": "strong", "l2": 1}],
)
def test_settings_outside_the_theorem_are_not_guaranteed(options):
    model = sl.LinearClassifier(**{"radius": 1.0} | options)
    model.learn_one({"a": 1}, True)
    assert not model.risk.guaranteed


def test_only_weights_of_zero_and_one_keep_the_guarantee():
    model = sl.LinearClassifier(radius=1.0)
    loop(model, [{"a": 1}] * 2, [0, 1], w=[1, 0])
    assert (model.risk.guaranteed, model.risk.n) == (True, 1)
    model.learn_one({"a": 1}, 1, w=0.5)
    assert not model.risk.guaranteed


@every_family
def test_each_class_after_the_second_restarts_the_report(family):
    model = make(family)
    y = [i % 2 for i in range(20)] + [2] * 80 + [3] * 5
    loop(model, [{"a": i % 7} for i in range(100)], y[:100])
    assert (model.risk.first_row, model.risk.n) == (21, 80)
    assert "from row 21" in str(model.risk)
    loop(model, [{"a": 1}] * 5, y[100:])
    assert (model.risk.first_row, model.risk.n, model.n_learned) == (101, 5, 105)


@every_family
@every_task
@few
@given(raw_samples, st.lists(st.integers(0, 90), max_size=3))
def test_batches_equal_the_loop_however_they_are_split(family, task, samples, cuts):
    rows, y = map(list, zip(*samples, strict=True))
    w = [(1.0, 1.0, 0.0, 2.0)[(i + label) % 4] for i, label in enumerate(y)]
    one, many = make(family, task), make(family, task)
    expected = loop(one, rows, y, w)
    edges = [0, *sorted(cuts), 90]
    spans = map(slice, edges, edges[1:])
    served = np.concatenate([many.test_then_train(rows[s], y[s], w[s]) for s in spans])
    tolerance = 1e-9 if family == "linear" else 1e-4
    assert served.tolist() == pytest.approx(expected, abs=tolerance)
    assert many.risk.lower_bound == pytest.approx(one.risk.lower_bound, abs=tolerance, nan_ok=True)


@every_family
@few
@given(raw_samples)
def test_predicting_changes_nothing(family, samples):
    asked, left_alone = make(family), make(family)
    for i, (x, y) in enumerate(samples):
        asked.predict_one({f"unknown {i}": 1.0, "a": f"unknown {i}"})
        asked.predict_proba_one(x if i % 2 else samples[0][0])
        if i % 8 == 1:
            asked._state()  # as saving does, between predicting a row and learning it
        asked.learn_one(x, y)
        left_alone.learn_one(x, y)
    asked.predict_many([{f"unknown {i}": 2.0} for i in range(200)])
    assert state(asked) == state(left_alone)


@every_family
@few
@given(raw_samples)
def test_key_order_does_not_matter(family, samples):
    rows, y = zip(*samples, strict=True)
    forwards = loop(make(family, "Regressor"), rows, y)
    backwards = loop(make(family, "Regressor"), [dict(reversed(x.items())) for x in rows], y)
    assert backwards == pytest.approx(forwards, rel=1e-7, abs=1e-9)


@pytest.mark.twin
@every_family
@few
@given(raw_samples)
def test_the_compiled_dict_reader_agrees_with_the_plain_one(family, samples):
    class Plain(dict):
        """The compiled reader declines anything but an exact dict."""

    rows, y = zip(*samples, strict=True)
    fast, plain = make(family, categorical=["b"]), make(family, categorical=["b"])
    expected = loop(plain, map(Plain, rows), y, proba=True)
    # Skipping an unknown feature's zero term regroups a vectorised sum.
    assert loop(fast, rows, y, proba=True) == [pytest.approx(p, abs=1e-14) for p in expected]
    assert state(fast) == state(plain)


@pytest.mark.parametrize("family", ["linear", "kernel"])
def test_the_average_never_changes_the_iterates(family):
    X = np.random.default_rng(0).normal(size=(3000, 3))
    y = (X[:, 0] > 0) ^ (np.arange(3000) > 2000)
    models = [make(family, average=average) for average in ("auto", "last", "uniform")]
    for model in models:
        model.learn_many(X, y)
    risks = [model.risk.online_risk for model in models]
    assert risks == pytest.approx([risks[0]] * 3, rel=1e-5)
