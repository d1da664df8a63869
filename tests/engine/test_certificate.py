"""The certificate holds on every sequence, and its report says what it proves."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from river import compose, datasets
from scipy.optimize import minimize

import streamlearn as sl
from streamlearn import testing

from .support import TEXTBOOK, every_family, loop, make, reloaded, taught

KERNEL = sl.kernels.Abel(1.0)
SPACES = {
    "weights": ("linear", {}),
    "l1 ball": ("linear", {"geometry": "l1"}),
    "expansion": ("kernel", {"kernel": KERNEL}),
}
PROBLEMS = [(loss, n) for loss in ("logistic", "hinge", "squared") for n in (2, 3)]
PROBLEMS += [(loss, 0) for loss in ("squared", "absolute", "quantile", "poisson")]
every_space = pytest.mark.parametrize("space", SPACES)
every_problem = pytest.mark.parametrize(("loss", "n_classes"), PROBLEMS)
radii = st.sampled_from([0.01, 1.0, 30.0])
rules = st.sampled_from(["adaptive", "sqrt"])
points = testing.rows(numbers=[0, 1], categories=[], messy=False)


def build(space, loss, n_classes, step="adaptive", **options):
    family, own = SPACES[space]
    options |= own | {"step": "adaptive" if space == "l1 ball" else step}
    options |= {"quantile": 0.8} if loss == "quantile" else {}
    return make(family, "Classifier" if n_classes else "Regressor", loss=loss, **options)


def outcomes(loss, n_classes):
    if n_classes or loss == "poisson":
        return st.integers(0, n_classes - 1 if n_classes else 30)
    return st.floats(-50, 50, width=32)


def norm_of(model):
    if hasattr(model, "weights"):
        is_nested = len(getattr(model, "classes", ())) > 2
        by_class = model.weights.values() if is_nested else [model.weights]
        return np.sqrt(sum(w * w for weights in by_class for w in weights.values()))
    alpha = model.expansion.alpha
    points = [[point.get(j, 0.0) for j in range(2)] for point in model.expansion.points]
    return np.sqrt(abs(np.sum(alpha * (KERNEL(points) @ alpha)))) if points else 0.0


@every_space
@every_problem
@settings(max_examples=8)
@given(radii, rules | st.just(3.0), st.data())
def test_the_ball_and_the_certificate_hold(space, loss, n_classes, radius, step, data):
    stream = data.draw(testing.streams(points, outcomes(loss, n_classes), min_size=4, max_size=40))
    stream[:n_classes] = [(x, label) for label, (x, _) in enumerate(stream[:n_classes])]
    model = build(space, loss, n_classes, step, radius=radius, average="last", **TEXTBOOK)
    risk = testing.check_certificate(model, stream).risk
    is_restarted = space == "l1 ball" and n_classes > 2
    assert risk.guaranteed == isinstance(model.step, str) or is_restarted
    loop(model, *zip(*stream, strict=True))
    assert norm_of(model) <= radius * (1 + 1e-4)


@every_space
@every_problem
@settings(max_examples=4)
@given(st.data())
def test_it_holds_of_raw_rows_with_weights(space, loss, n_classes, data):
    stream = data.draw(testing.streams(y=outcomes(loss, n_classes), min_size=10))
    weighted = [(x, y, (1, 0.5, 0, 3)[t % 4]) for t, (x, y) in enumerate(stream)]
    model = build(space, loss, n_classes, radius=2.0 if space == "l1 ball" else None)
    assert testing.check_certificate(model, weighted).best_loss < np.inf


@pytest.mark.filterwarnings("ignore:the rows seem sorted")
@every_space
@every_problem
@settings(max_examples=3)
@given(radii, rules, st.data())
def test_the_gap_bound_survives_an_adversary(space, loss, n_classes, radius, step, data):
    declared = {"known_classes": range(n_classes)} if n_classes else {}
    model = build(
        space, loss, n_classes, step, radius=radius, average="last", **declared, **TEXTBOOK
    )
    extremes = range(n_classes) or ((0, 5) if loss == "poisson" else (-1, 1))
    stream = data.draw(testing.adversarial_streams(model, points, extremes))
    risk = testing.check_certificate(model, stream).risk
    assert risk.guaranteed
    assert risk.is_under_bound


@pytest.mark.parametrize("radius", [2, 50])
def test_the_lower_bound_is_close_under_the_batch_optimum(radius):
    """In the larger ball the tangents alone give less than 0."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000 if radius == 2 else 300, 5))
    y = np.where(X[:, 0] + rng.logistic(size=len(X)) > 0, 1, 0)
    risk = taught(sl.LinearClassifier(radius=radius, **TEXTBOOK), X, y).risk
    best = minimize(lambda theta: np.logaddexp(0, (1 - 2 * y) * (X @ theta)).mean(), np.zeros(5))
    assert np.linalg.norm(best.x) < 2
    assert best.fun - (0.02 if radius == 2 else 0.6) < risk.lower_bound <= best.fun
    assert 0 < risk.lower_bound <= best.fun <= risk.online_risk
    if radius == 50:
        twin = testing.ProjectedSgd(X, y, loss="logistic", radius=50, n_classes=2)
        assert twin._tangent_bound < 0


def test_a_merged_model_bounds_the_rows_of_all_its_parts():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 3))
    y = X[:, 0] + rng.normal(size=400)
    parts = [taught(sl.LinearRegressor(radius=6, **TEXTBOOK), X[i::2], y[i::2]) for i in (0, 1)]
    assert 0 < sl.merge(parts).risk.lower_bound <= np.linalg.lstsq(X, y)[1].item() / 400


@pytest.fixture(scope="module")
def auto_on_bananas():
    return taught(sl.AutoClassifier(), *map(list, zip(*datasets.Bananas(), strict=True)))


def test_auto_reports_on_its_linear_member_throughout(auto_on_bananas):
    history, linear = auto_on_bananas.risk_history, auto_on_bananas.members[0]
    assert {(risk.member, risk.first_row) for risk in history} == {("linear", 1)}
    assert (linear.name, linear.risk) == ("linear", history[-1])
    assert linear.weight < 0.1
    assert np.ptp([risk.online_risk for risk in history if risk.n > 200]) < 0.05
    assert all(np.isnan(member.risk.served_risk) for member in auto_on_bananas.members[1:])


def test_the_report_says_what_is_proved_of_the_predictions_served(auto_on_bananas):
    risk = auto_on_bananas.risk
    assert risk.served_risk == pytest.approx(risk.progressive_loss)
    assert risk.served_risk < 0.3 < 0.6 < risk.lower_bound
    assert "against all linear models with ‖θ‖ ≤" in str(risk)
    assert "the predictions served beat every one of those models" in str(risk)
    behind = dataclasses.replace(risk, served_risk=risk.lower_bound + 0.125)
    assert "are at most 0.125 behind the best" in str(behind)


@pytest.mark.parametrize("options", [{}, {"learn_distance": True}])
def test_the_served_risk_is_of_what_was_served_though_rows_are_learned_again(options):
    X = np.random.default_rng(0).normal(size=(300, 2))
    y, model = (X[:, 0] * X[:, 1] > 0).astype(int), sl.KernelClassifier(**options)
    chances = model.clone({"known_classes": [0, 1]})
    losses = -np.log(chances.test_then_train_proba(X, y)[np.arange(300), y])
    risk = chances.risk
    assert risk.first_row == (256 if options else 1)
    assert risk.served_risk == pytest.approx(losses[risk.first_row - 1 :].mean(), rel=1e-6)


def test_nothing_is_proved_of_predictions_whose_labels_came_late():
    """The concept flips with each wait, so they are nearly all wrong, and the model cannot know."""
    x = np.random.default_rng(0).normal(size=3000)
    y, events = (x > 0) == (np.arange(3000) // 500 % 2), []
    late = sl.LateLabels(compose.Discard("id") | (model := sl.LinearClassifier()))
    for i, a in enumerate(x.tolist()):
        late.predict_one(i, {"a": a})
        events.append({"id": i, "a": a})
        if i >= 500:
            late.label_one(i - 500, y[i - 500])
            events.append({"id": i - 500, "y": y[i - 500]})
    run = sl.train(events, "y", "linear", id="id")
    assert min(late.error, run.scores["error"]) > 0.8
    for risk in model.risk, reloaded(run.model).risk:
        assert np.isnan(risk.served_risk)
        assert "Proved" not in str(risk)
        assert "as the labels came" in str(risk)


def test_the_report_says_where_its_units_change():
    X = np.random.default_rng(0).normal(size=(200, 1))
    scaled, plain = (
        taught(sl.LinearRegressor(standardize=s), X, X[:, 0]).risk for s in (True, False)
    )
    assert ("in your units" in str(scaled), "scaled" in str(scaled)) == (True, True)
    assert "units" not in str(plain)


def test_the_report_tells_the_fact_from_the_promise():
    X = np.random.default_rng(0).normal(size=(20_000, 2))
    y = X[:, 0] + X[:, 1] ** 2 > 1
    promised, unpromised, wild = (
        taught(sl.LinearClassifier(**options), X, y).risk
        for options in ({"radius": 2}, {}, {"radius": 2, "step": 100.0})
    )
    assert (promised.is_under_bound, promised.why_not_guaranteed) == (True, None)
    assert "The gap is under 6GDR/√n. A theorem guarantees" in str(promised)
    assert (unpromised.is_under_bound, unpromised.guaranteed) == (True, False)
    assert "is under 6GDR/√n. No theorem promised" in str(unpromised)
    assert "needs a fixed radius" in str(unpromised)
    assert not wild.is_under_bound
    assert "The gap is over 6GDR/√n" in str(wild)
    assert "needs the adaptive or sqrt step" in str(wild)


def test_a_bound_of_zero_is_said_to_say_nothing():
    X = np.random.default_rng(0).normal(size=(20, 30))
    risk = taught(sl.LinearClassifier(loss="hinge", radius=100), X, X[:, 0] > 0).risk
    assert (risk.lower_bound, risk.gap) == (0, risk.online_risk)
    assert "says nothing yet" in str(risk)
    assert "Proved" not in str(risk)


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
