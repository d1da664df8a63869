"""Retries, waits, and the types of labels."""

import time

import pytest

import streamlearn as sl
from streamlearn._runs.live import service

X = {"a": 1}


def test_a_retry_is_learned_once(serve):
    client = serve()
    client.predict(X, id=7)
    assert [client.learn("ok", id=id) for id in (7, 7, "7")] == ["learned", *["duplicate"] * 2]
    assert [client.learn("ok", X, id="new") for _ in range(2)] == ["learned", "duplicate"]
    assert client.status()["n_learned"] == 2


def test_a_new_prediction_reopens_an_id(serve):
    client = serve()
    for label in "ok", "fraud":
        client.predict(X, id=7)
        assert client.learn(label, id=7) == "learned"


def test_only_the_latest_ids_are_remembered(serve):
    client = serve(max_waiting=2)
    for id in 1, 2, 3:
        client.learn("ok", X, id=id)
    assert [client.learn("ok", X, id=id) for id in (3, 2, 1)] == [*["duplicate"] * 2, "learned"]


def test_a_label_that_is_not_taken_is_an_error_alone_and_a_status_in_a_list(serve):
    client = serve()
    client.learn("ok", X, id=1)
    items = [{"id": 1, "label": "fraud", "features": {"b": 1}}, {"id": 2, "label": "ok"}]
    alone = [client.http.post("/learn", json=item) for item in items]
    assert [(each.status_code, each.json()["field"]) for each in alone] == [
        (409, "id"),
        (404, "id"),
    ]
    assert client.status()["features"] == {"a": "number"}
    replies = client.post("/learn", [*items, {"features": X, "label": "ok"}])
    assert [reply["status"] for reply in replies] == ["conflict", "unmatched", "learned"]


def test_a_wait_in_seconds_ends_while_no_request_comes(serve, monkeypatch):
    monkeypatch.setattr(service, "UPKEEP_SECONDS", 0.01)
    monkeypatch.setattr(time, "time", lambda: now)
    now = 1000.0
    client = serve(wait_seconds=60, default_label=False)
    client.post("/predict", [{"id": id, "features": X} for id in (1, 2)])
    now += 59
    assert client.learn(True, id=2) == "held"
    assert client.status()["n_learned"] == 0
    now += 2
    for _ in range(3000):
        if (status := client.status())["n_learned"]:
            break
        time.sleep(0.01)
    assert (status["classes"], status["late_labels"]["defaulted"]) == ([False, True], 1)
    assert client.learn(True, id=1) == "unmatched"


def test_a_retried_prediction_does_not_leave_a_row_for_the_default_label(serve):
    client = serve(wait_rows=2, default_label="0")
    for _ in range(3):
        client.predict(X, id=1)
    assert client.learn("fraud", id=1) == "held"
    client.post("/predict", [{"features": X}] * 5)
    assert (client.status()["n_learned"], client.status()["classes"]) == (1, ["fraud"])


@pytest.mark.filterwarnings("ignore:1 rows are waiting")
def test_a_prediction_says_if_there_was_no_room_for_its_row(serve):
    client = serve(wait_seconds=3600, max_waiting=1)
    assert [client.predict(X, id=id).get("held") for id in "aba"] == [None, False, None]
    assert [client.learn("ok", id=id) for id in "ab"] == ["held", "unmatched"]


def test_a_label_is_not_acknowledged_if_its_row_cannot_be_held(serve):
    client = serve(wait_seconds=3600, max_waiting=1)
    assert client.learn("ok", X, id=1) == "held"
    response = client.http.post("/learn", json={"id": 2, "features": X, "label": "ok"})
    assert (response.status_code, response.json()["status"]) == (503, "no_room")
    assert client.learn("ok", id=2) == "unmatched"


def test_a_label_that_the_model_refuses_when_its_turn_comes_is_not_acknowledged(serve, monkeypatch):
    client = serve()
    monkeypatch.setattr("streamlearn._encoding.outcomes.MOST_CLASSES", 2)
    replies = client.post("/learn", [{"features": X, "label": label} for label in "abca"])
    assert [reply["status"] for reply in replies] == ["learned", "learned", "over_limit", "learned"]
    assert "classes" in client.status()["skipped_rows"][0]


@pytest.mark.parametrize(
    ("first", "alike", "other", "wrong"),
    [
        (True, "true", False, "maybe"),
        (1, "1", 0, 0.5),
        ("ok", " ok", "fraud", 1),
        (1, 1.0, 2, 2**60),
    ],
)
def test_the_first_label_gives_them_all_their_type(serve, first, alike, other, wrong):
    client = serve()
    client.refusal("/learn", {"features": {"b": 10**400}, "label": "x"})
    assert client.learn(0.25, id="unknown") == "unmatched"
    client.teach([(X, first), (X, alike), (X, other)])
    assert client.refusal("/learn", {"features": X, "label": wrong})["field"] == "label"
    classes = client.status()["classes"]
    assert (classes, type(classes[0])) == (sorted([first, other]), type(first))


def test_labels_are_spelled_as_in_the_files_that_taught_the_model(serve):
    client = serve(sl.train([({"a": 1}, "Fraud"), ({"a": 2}, "ok")] * 3, model="linear").model)
    client.teach([(X, "FRAUD"), (X, "Other"), (X, "other")])
    assert client.status()["classes"] == ["Fraud", "Other", "ok"]


def test_a_count_is_checked_when_it_comes_and_not_when_its_wait_ends(serve):
    client = serve(sl.LinearRegressor(loss="poisson"), wait_rows=5)
    assert "negative" in client.refusal("/learn", {"features": X, "label": -1})["error"]
    with pytest.raises(ValueError, match="the default label does not fit"):
        serve(sl.LinearRegressor(), wait_rows=5, default_label="none of them")
