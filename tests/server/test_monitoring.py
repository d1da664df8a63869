"""/metrics and the live report."""

import math

import numpy as np
import pyarrow as pa
import pytest

import streamlearn as sl
from streamlearn._runs.metrics import ValueMetrics
from streamlearn._runs.recent import RecentScores
from streamlearn._runs.serving import Answers

from .support import orders


def test_the_metrics_agree_with_the_status(serve):
    client = serve()
    assert math.isnan(client.metrics()["recent_loss"])
    client.teach(orders(100))
    client.post("/predict", [{"id": id, "features": {}} for id in range(3)])
    client.learn("ok", id=0)
    client.learn("ok", id=9)
    metrics, status = client.metrics(), client.status()
    expected = {
        "rows_learned_total": 101,
        "rows_predicted_total": 103,
        "rows_waiting": 2,
        "labels_matched_total": 1,
        "labels_unmatched_total": 1,
        "drift_events_total": 0,
        "error": status["error"],
        "recent_error": status["error"],
        "recent_loss": status["metrics"]["log_loss"],
        "risk_gap": status["risk"]["gap"],
        "risk_bound": status["risk"]["bound"],
        "latency_seconds_count predict ok": 1,
        "latency_seconds_count learn ok": 2,
        "latency_seconds_count learn refused": 1,
    }
    assert {name: metrics[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("outlier", [1e10, 1e200])
@pytest.mark.filterwarnings("ignore:overflow", "ignore:invalid value")
def test_the_recent_scores_forget_an_outlier(outlier):
    recent, metrics = RecentScores(), ValueMetrics()
    for errors in [outlier], *[[0.5] * 50] * 30:
        answers = Answers.of_values(np.array(errors))
        sums = metrics.update(pa.array([0.0] * len(errors)), answers, np.ones(len(errors)))
        recent.add(len(errors), sums)
    assert recent.error_and_loss(metrics.measure) == (0.5, 0.25)


@pytest.mark.parametrize("cls", [sl.LinearClassifier, sl.AutoClassifier])
def test_a_drift_is_counted_and_shows_in_the_recent_error(serve, cls):
    client, values = serve(cls()), np.random.default_rng(0).normal(size=(6, 500)).tolist()
    seen = []
    for i, part in enumerate(values):
        client.teach(({"a": a}, (a > 0) == (i < 2)) for a in part)
        seen.append(client.metrics())
    drifts = [each["drift_events_total"] for each in seen]
    assert drifts[:3] == [0, 0, 1]
    assert drifts[3] == drifts[5] <= 1 + (cls is sl.AutoClassifier)  # a member may turn twice
    assert seen[2]["recent_error"] > 2 * seen[5]["recent_error"]
    assert seen[5]["error"] > seen[5]["recent_error"]


@pytest.mark.parametrize("quantity", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_report_is_live_and_keeps_text_as_text(serve, quantity):
    client = serve(sl.LinearRegressor() if quantity else None)
    assert "No labels yet" in client.http.get("/").text
    rows = [(x | {"<script>": x["amount"]}, y) for x, y in orders(40, quantity=quantity)]
    for part, n_learned in (rows[:1], 1), (rows[1:], 40):
        client.teach(part)
        page = client.http.get("/").text
        assert f"learned {n_learned} row" in page
    assert ("&lt;script&gt;" in page, "<script>" in page) == (True, False)
    assert ("Residuals" if quantity else "Confusion matrix") in page
