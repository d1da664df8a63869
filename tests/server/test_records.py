"""What raw JSON means to a model, and what is refused."""

import datetime
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamlearn as sl
from streamlearn._runs.live.requests import parse
from streamlearn._sources.json_lines import decode

from .support import orders

SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text('a:é"\n😀')
RAW = {
    "amount": 12.5,
    "at": "2024-03-01T09:30:00",
    "note": "left at the back door",
    "user": {"id": 48213, "plan": "pro", "tags": ["a", "b"]},
    "gift": True,
    "coupon": None,
}


def test_a_new_model_takes_each_key_by_its_first_value(serve):
    client = serve(kinds={"zip": "category", "debug": "ignore"})
    client.learn("ok", RAW | {"zip": 75001, "debug": {"trace": [1]}})
    client.learn("fraud", RAW | {"coupon": "SPRING", "AMOUNT ": 3, "amount": "1,200"})
    assert client.status()["features"] == {
        "zip": "category",
        "amount": "number",
        "at": "date",
        "note": "text",
        "user.id": "category",
        "user.plan": "category",
        "user.tags=a": "number",
        "user.tags=b": "number",
        "gift": "number",
        "coupon": "category",
        "AMOUNT ": "number",
    }
    assert {"note:door", ("user.plan", "pro")} <= client.server.model.weights.keys()


def test_a_string_of_digits_is_a_code_and_a_new_key_is_listed(serve):
    client, x = serve(), {"zip": "75001", "price": "1.50", "size": "12,5"}
    assert client.post("/learn", {"features": x, "label": "ok"}) == {"status": "learned"}
    assert client.predict(x | {"zip": "SW1A", "pirce": 3}, id=2)["unknown"] == ["pirce"]
    kinds = {"zip": "category", "price": "number", "size": "category", "pirce": "number"}
    assert client.status()["features"] == kinds


def test_its_checkpoint_predicts_files_as_it_predicted_requests(serve, cli):
    client = serve(sl.LinearRegressor(), checkpoint="c")
    client.teach([(RAW | x, y) for x, y in orders(30, quantity=True)])
    served = client.predict(RAW)["prediction"]
    client.server.close()
    Path("new.jsonl").write_text(json.dumps(RAW) + "\n")
    assert float(cli("predict c new.jsonl").out.split(",")[-1]) == pytest.approx(served, rel=1e-5)
    assert sl.load("c").predict_one(RAW) == pytest.approx(served)
    assert "after row 30 of a server" in cli("inspect c").out


def test_a_model_taught_in_python_gets_its_times_texts_and_codes(serve):
    model = sl.LinearRegressor(text=["note"], categorical=["shop"])
    for hour in range(50):
        at = datetime.datetime(2024, 3, 1) + datetime.timedelta(hours=hour)
        x = {"at": at, "note": "so late" if hour % 2 else "ok", "shop": hour % 3, "label": hour % 5}
        model.learn_one(x, hour % 24 + x["label"])
    as_json = x | {"at": at.isoformat(), "label": str(x["label"])}
    assert serve(model).predict(as_json) == {"prediction": pytest.approx(model.predict_one(x))}


def test_a_model_that_json_cannot_feed_is_refused_at_the_start():
    (by_number := sl.LinearRegressor()).learn_many(np.eye(2), [1, 2])
    with pytest.raises(ValueError, match="JSON names features by strings"):
        sl.Server(by_number)
    with pytest.raises(ValueError, match="the classes must be all"):
        sl.Server(sl.LinearClassifier(known_classes=[1, "two"]))
    with pytest.raises(TypeError, match="model must be"):
        sl.Server(sl.MultiTargetLinearRegressor())


def test_names_that_a_table_lacked_are_listed_and_left_out(serve, train):
    lines = (f"{x['amount']},{x['country']},{y}\n" for x, y in orders(50))
    Path("orders.csv").write_text("amount,country,y\n" + "".join(lines))
    train("orders.csv --save m")
    client, x = serve(sl.load("m")), {"Country": "fr", "y": "ok"}
    plain = client.predict({"country": "FR"})
    assert client.predict(x | {"amuont": 150}) == plain | {"unknown": ["amuont"]}
    client.learn("ok", x | {"amuont": 150})
    assert "amuont" not in client.server.model.weights
    assert "amount, country" in client.refusal("/predict", {"features": {"amuont": 1}})["error"]
    with pytest.raises(ValueError, match="takes 'amount' as number"):
        serve(sl.load("m"), kinds={"amount": "category"})


@pytest.mark.slow
def test_keys_past_the_most_columns_are_still_learned(serve):
    client = serve()
    for label in "ok", "fraud", "ok":
        client.learn(label, {f"{label} {i}": 1 for i in range(700)})
    assert len(client.status()["features"]) == 999
    assert "unknown" not in client.predict({"fraud 699": 1})
    assert "<svg" in client.http.get("/").text


GOOD = '{"features": {"amount": 1, "new": 2}, "label": "other"}'
MALFORMED = [
    ("/predict", "", "body", "bad JSON"),
    ("/predict", b'{"features": {"\xff": 1}}', "body", "UTF-8"),
    ("/predict", '{"features": {"a": 1, "a": 2}}', "body", "'a' is repeated"),
    ("/predict", '{"features": {"a": "\\ud800"}}', "body", "surrogate"),
    ("/predict", "[" * 100_000, "body", "bad JSON"),
    ("/predict", f'{{"id": 1, "features": {{"label": {"[" * 31}{"]" * 31}}}}}', "body", "32 deep"),
    ("/predict", '{"id": 1, "features": {"at": "04/03/2021"}}', "features", "dates as 2024-03-01"),
    ("/predict", '{"features": {"amount": "12,5"}}', "features", "send JSON numbers"),
    ("/learn", json.dumps({"id": "held", "label": "x" * 257}), "label", "256"),
    ("/predict", "3", "body", "must be an object"),
    ("/predict", json.dumps([{"features": {}}] * 1001), "body", "1,000 items"),
    ("/predict", '{"amount": 1}', "amount", "goes inside"),
    ("/predict", '{"id": 1}', "features", "missing"),
    ("/predict", '{"features": [1]}', "features", "an object"),
    ("/predict", '{"id": 1, "features": {"new": 1, "amount": "lots"}}', "features", "'amount'"),
    ("/predict", '{"id": 1, "features": {"amount": Infinity}}', "features", "'amount'"),
    ("/predict", '{"id": 1, "features": {"amount": {"a": 1}}}', "features", "'amount'"),
    ("/predict", '{"features": {}, "id": 1.5}', "id", "whole number"),
    ("/predict", '{"features": {}, "id": true}', "id", "whole number"),
    ("/predict", json.dumps({"features": {}, "id": "x" * 257}), "id", "256"),
    ("/predict", '{"features": {}, "explain": 101}', "explain", "100"),
    ("/predict", '{"features": {}, "label": "ok"}', "label", "no field"),
    ("/learn", '{"label": "ok"}', "features", "and so is id"),
    ("/learn", '{"id": "held"}', "label", "missing"),
    ("/learn", '{"id": "held", "label": ["ok"]}', "label", "must be"),
    ("/learn", '{"id": "held", "label": ""}', "label", "missing value"),
    ("/learn", '{"id": "held", "label": NaN}', "label", "missing value"),
    ("/learn", '{"id": "held", "label": "ok", "weight": 2}', "weight", "goes with features"),
    ("/learn", '{"features": {}, "label": "ok", "weight": -1}', "weight", "above 0"),
    ("/learn", f'[{GOOD}, {{"features": {{"new": "x"}}, "label": "ok"}}]', "features", "'new'"),
]


def test_a_malformed_request_names_its_field_and_changes_nothing(serve):
    client, twin = serve(checkpoint="c"), serve()
    for each in client, twin:
        each.teach(orders(20))
        each.predict({"amount": 5}, id="held")
    for route, body, field, words in MALFORMED:
        response = client.http.post(
            route, content=body, headers={"Content-Type": "application/json"}
        )
        refusal = response.json()
        assert response.status_code == 400, body
        assert (refusal["field"], words in refusal["error"]) == (field, True), refusal
    assert refusal["index"] == 1
    for each in client, twin:
        each.learn("ok", id="held")
    assert client.status() == twin.status()


@given(
    st.recursive(
        SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8
    ),
    st.booleans(),
)
def test_the_quick_way_to_parse_agrees_with_the_reader_of_json_lines(value, escapes):
    text = json.dumps({"features": {"a": value}}, ensure_ascii=escapes)
    assert repr(parse("predict", text.encode()).items[0].features) == repr(decode(text)["features"])


def test_a_byte_order_mark_and_nan_for_a_gap_are_no_faults(serve):
    client, headers = serve(), {"Content-Type": "application/json; charset=utf-8"}
    client.teach(orders(20))
    body = '{"features": {"amount": NaN, "country": "FR"}}'.encode("utf-8-sig")
    reply = client.http.post("/predict", content=body, headers=headers).json()
    assert reply == client.predict({"country": "FR"})


def test_a_model_that_takes_only_one_feature_can_be_served(serve):
    client = serve(sl.KernelRegressor(kernel=sl.kernels.PeriodicSobolev(1)))
    assert client.learn(1.5, {"phase": 0.25}) == "learned"
    assert "one feature" in client.refusal("/predict", {"features": {"other": 1}})["error"]
