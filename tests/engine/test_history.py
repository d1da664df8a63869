"""The risk history, its plot, the two iterates, and the notebook display."""

import dataclasses
import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure

import streamlearn as sl

from .support import (
    as_rows,
    every_family,
    every_task,
    loop,
    make,
    messy_stream,
    reloaded,
    state,
    taught,
)


def numbers_of(report):
    return [value for value in dataclasses.astuple(report) if not isinstance(value, str | None)]


def line(n, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    return X, 100 + 10 * X[:, 0] + rng.normal(size=n)


@pytest.mark.twin
@pytest.mark.parametrize("options", [{}, {"geometry": "l1", "radius": 3}])
def test_the_history_is_the_reports_as_they_were(options):
    model, reports = sl.LinearClassifier(**options), {}
    assert model.risk_history == []
    for x, y in zip(*messy_stream(100, "Classifier"), strict=True):
        model.learn_one(x, y)
        reports[model.n_learned] = model.risk
    rows = [*range(1, 16), *range(16, 32, 2), *range(32, 64, 4), *range(64, 100, 8), 100]
    assert repr(model.risk_history) == repr([reports[row] for row in rows])


@every_family
@every_task
def test_the_history_is_the_same_however_the_rows_come(family, task):
    rows, y = messy_stream(1200, task)  # past the history's first growth
    one, many = make(family, task), make(family, task)
    loop(one, rows, y)
    many.learn_many(rows[:1050], y[:1050])
    many = reloaded(many)
    many.learn_many(rows[1050:], y[1050:])
    assert len(one.risk_history) == 66
    expected = np.array([numbers_of(report) for report in one.risk_history])
    found = [numbers_of(report) for report in many.risk_history]
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-6)
    assert repr(reloaded(one).risk_history) == repr(one.risk_history)


def test_the_history_gains_eight_points_as_the_stream_doubles():
    """So 2⁶³ rows, the most that can be counted, make under 500."""
    model, sizes = sl.LinearRegressor(), []
    for n in 2**17, 2**17, 2**18:
        model.learn_many(*line(n))
        sizes.append(len(model.risk_history))
    assert sizes == [120, 128, 136]


def test_a_merge_starts_a_new_history():
    merged = sl.merge([taught(sl.LinearRegressor(), *line(500, seed)) for seed in (0, 1)])
    assert merged.risk_history == [merged.risk]
    merged.learn_many(*line(200))
    assert [report.n for report in merged.risk_history] == [1001, 1024, 1152, 1200]


def test_the_plot_has_the_historys_curves():
    model, axes = taught(sl.LinearRegressor(radius=2), *line(1000)), Figure().subplots()
    assert model.plot_risk(axes) is axes
    curves = {curve.get_label(): curve.get_xydata() for curve in axes.lines}
    fields = {"6GDR/√n": "bound", "online risk": "online_risk", "lower bound": "lower_bound"}
    fields |= {"gap": "gap", "predictions served": "served_risk"}
    assert curves.keys() == fields.keys()
    for label, field in fields.items():
        expected = [(r.n, getattr(r, field)) for r in model.risk_history if r.n >= 20]
        np.testing.assert_allclose(curves[label], expected)


def test_a_network_plots_only_what_it_has_and_a_blank_model_nothing():
    axes = taught(sl.NeuralRegressor(), *line(1)).plot_risk(Figure().subplots())
    assert [curve.get_label() for curve in axes.lines] == ["online risk", "predictions served"]
    with pytest.raises(ValueError, match="no rows have been learned"):
        sl.LinearRegressor().plot_risk()


def test_a_notebook_shows_the_options_the_report_and_the_plot():
    model = sl.LinearRegressor(radius=2, categorical=["<b>"])
    assert "after 0 rows" in model._repr_html_()
    card = taught(model, *line(300))._repr_html_()
    assert "LinearRegressor(categorical=[&#x27;&lt;b&gt;&#x27;], radius=2)" in card
    assert model.risk._repr_html_() in card
    assert f"<td>{model.risk.lower_bound:.4g}</td>" in card
    assert card.count("<svg") == 1


@pytest.mark.parametrize("family", ["linear", "kernel", "features", "nystrom"])
@every_task
@pytest.mark.parametrize(("which", "average"), [("last", "last"), ("average", "uniform")])
def test_an_iterate_is_the_model_that_serves_only_it(family, task, which, average):
    rows, y = messy_stream(300, task)
    rows[250]["a"] = 1e4  # serving adds back what clipping took
    other = "polynomial" if which == "last" else average
    iterate = taught(make(family, task, average=other), rows, y).iterate(which)
    alone = taught(make(family, task, average=average), rows, y)
    predict = "predict_proba_many" if task == "Classifier" else "predict_many"
    found, expected = (getattr(own, predict)(rows[:50]) for own in (iterate, alone))
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-6)
    assert iterate.progressive_loss == pytest.approx(alone.risk.progressive_loss, rel=1e-4)
    if family == "kernel":
        np.testing.assert_allclose(iterate.expansion.alpha, alone.expansion.alpha, atol=1e-4)


@pytest.mark.parametrize("cls", [sl.LinearRegressor, sl.NeuralRegressor, sl.AutoRegressor])
def test_each_iterate_has_the_loss_of_its_own_predictions(cls):
    X, y = line(40)
    model, errors = cls(), {"last": [], "average": []}
    for x, target in zip(as_rows(X), y, strict=True):
        for which, own in errors.items():
            own.append(model.iterate(which).predict_one(x) - target)
        model.learn_one(x, target)
    losses = {which: np.mean(np.square(own)) for which, own in errors.items()}
    assert losses["last"] != pytest.approx(losses["average"])
    assert {which: model.iterate(which).progressive_loss for which in errors} == pytest.approx(
        losses
    )


def test_an_iterate_is_frozen_and_leaves_its_model_alone():
    model = taught(sl.LinearRegressor(), *line(300))
    before, average = state(model), model.iterate("average")
    weights = average.weights
    assert state(model) == before
    assert weights != model.iterate("last").weights
    model.learn_many(*line(300, seed=1))
    assert pickle.loads(pickle.dumps(average)).weights == average.weights == weights
    with pytest.raises(AttributeError, match="frozen"):
        average.learn_one({0: 1.0}, 1.0)
    with pytest.raises(ValueError, match="one of 'last', 'average'"):
        model.iterate("mean")
    with pytest.raises(ValueError, match="no average is kept"):
        sl.LinearRegressor(average="last").iterate("average")
