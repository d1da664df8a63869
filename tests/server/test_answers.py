"""What /predict and /learn give, against the model alone and against `train`."""

import json
from pathlib import Path

import pytest

import streamlearn as sl

from .support import orders

SCORES = ("rows", "unscored", "predicted_only", "error")


def write_lines(path, records):
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in records))


@pytest.mark.parametrize("cls", [sl.LinearClassifier, sl.AutoClassifier])
def test_it_predicts_and_learns_as_the_model_does(serve, cls):
    client, model = serve(cls()), cls()
    for id, (x, y) in enumerate(orders(40)):
        expected = {"prediction": model.predict_one(x), "probabilities": model.predict_proba_one(x)}
        assert client.predict(x, id=id) == {"id": id, **expected}
        assert client.learn(y, id=id) == "learned"
        model.learn_one(x, y)
    assert client.status()["n_learned"] == 40


def test_a_list_is_its_items_in_turn(serve):
    together, apart, rows = serve(), serve(), orders(30)
    together.teach(rows)
    for x, y in rows:
        apart.learn(y, x)
    items = [{"features": x} for x, _ in rows]
    assert together.post("/predict", items) == [apart.post("/predict", item) for item in items]
    assert together.status() == apart.status()
    assert together.post("/predict", []) == together.post("/learn", []) == []


@pytest.mark.parametrize("wait", [None, 7])
@pytest.mark.parametrize("quantity", [False, True])
def test_its_scores_are_those_of_train_on_the_same_events(serve, train, quantity, wait):
    rows, events = orders(300, quantity=quantity), []
    default = 0.5 if quantity else "ok"
    for i, (x, y) in enumerate(rows):
        events.append({"id": i, **x} | ({"y": y} if i % 11 == 0 else {}))
        if i >= 5 and (i - 5) % 11 and i % 4:
            events.append({"id": i - 5, "y": rows[i - 5][1]})
    write_lines("events.jsonl", events)
    flags = f"--label-wait {wait} --default-label {default}" if wait else ""
    expected = train(f"events.jsonl --id id --target y {flags} {'--interval 0.8' * quantity}")

    model = sl.ConformalRegressor(sl.LinearRegressor(), level=0.8) if quantity else None
    client = serve(model, wait_rows=wait, default_label=default if wait else None)
    for event in events:
        id, y = event.pop("id"), event.pop("y", None)
        client.predict(event, id=id) if y is None else client.learn(y, event or None, id=id)
    status = client.status()
    assert status["late_labels"] == expected["late_labels"]
    assert [status[key] for key in SCORES] == pytest.approx([expected[key] for key in SCORES])
    assert status["metrics"].pop("positive", None) == expected["metrics"].pop("positive", None)
    assert status["metrics"] == pytest.approx(expected["metrics"], rel=1e-5)


def test_the_scores_are_of_the_predictions_that_were_served(serve):
    client, rows = serve(sl.LinearRegressor()), orders(60, quantity=True)
    client.teach(rows[:1])
    served = client.post("/predict", [{"id": i, "features": x} for i, (x, _) in enumerate(rows)])
    client.post("/learn", [{"id": i, "label": y} for i, (_, y) in enumerate(rows)])
    errors = [rows[0][1], *(r["prediction"] - y for r, (_, y) in zip(served, rows, strict=True))]
    mean_square = sum(error**2 for error in errors) / len(errors)
    assert client.status()["error"] == pytest.approx(mean_square**0.5)
    assert client.metrics()["recent_loss"] == pytest.approx(mean_square)


def test_a_model_that_has_learned_nothing_predicts_nothing(serve):
    item = {"features": {"a": 1}, "id": "x", "explain": 1}
    blank = {"id": "x", "prediction": None, "reasons": []}
    assert serve().post("/predict", item) == blank | {"probabilities": {}}
    with_intervals = serve(sl.ConformalRegressor(sl.LinearRegressor()))
    assert with_intervals.post("/predict", item) == blank | {"lower": None, "upper": None}


def test_reasons_intervals_and_costs_are_those_of_the_predict_command(serve, cli, train):
    x = {"amount": 101.5, "country": "NO"}
    write_lines("new.jsonl", [x])
    for quantity, flags in (True, "--interval 0.8"), (False, "--cost fraud=20"):
        write_lines("old.jsonl", [x | {"y": y} for x, y in orders(200, quantity=quantity)])
        train(f"old.jsonl --save m {flags}")
        names, cells = (
            line.split(",") for line in cli("predict m new.jsonl --explain 2").out.split()
        )
        row, reply = dict(zip(names, cells, strict=True)), serve(sl.load("m")).predict(x, explain=2)
        assert [(r["feature"], r["share"]) for r in reply["reasons"]] == [
            (row[f"reason_{k}"], pytest.approx(float(row[f"share_{k}"]), rel=1e-4)) for k in (1, 2)
        ]
        if quantity:
            for name in "prediction", "lower", "upper":
                assert reply[name] == pytest.approx(float(row[name]), rel=1e-4)
        else:
            assert reply["prediction"] == row["prediction"] == "fraud"
            assert reply["probabilities"]["fraud"] < 0.5


def test_a_weight_counts(serve):
    client, model = serve(), sl.LinearClassifier()
    for i, (x, y) in enumerate(orders(20)):
        client.learn(y, x, weight=1 + i)
        model.learn_one(x, y, 1 + i)
    assert client.predict(x)["probabilities"] == model.predict_proba_one(x)


def test_the_model_that_it_was_given_is_not_changed(serve):
    client = serve(model := sl.LinearClassifier())
    client.teach(orders(5))
    assert (model.n_learned, client.server.model.n_learned) == (0, 5)


def test_read_only_refuses_labels_and_holds_nothing(serve):
    client = serve(sl.train(orders(50), model="linear").model, read_only=True)
    assert client.predict({"amount": 150}, id=1)["prediction"] == "fraud"
    assert "read-only" in client.refusal("/learn", {"id": 1, "label": "ok"})["error"]
    assert (client.status()["n_learned"], client.status()["late_labels"]["waiting"]) == (50, 0)


def test_a_saved_model_keeps_its_positive_class(serve):
    client = serve(sl.train(orders(50), model="linear").model)
    client.teach([({"amount": 150}, "fraud")] * 2 + [({"amount": 50}, "ok")])
    assert client.status()["metrics"]["positive"] == "fraud"
