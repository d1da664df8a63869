"""Files saved by earlier releases still open, whole. Never regenerate or remove one."""

import json
from pathlib import Path

import pytest

import streamlearn as sl

FOLDER = Path(__file__).parent.parent / "fixtures" / "format-1"
RECORD = json.loads((FOLDER / "expected.json").read_text("utf-8"))


@pytest.mark.parametrize("name", RECORD["models"])
def test_it_predicts_as_it_did_and_learns_on(name):
    model, expected = sl.load(FOLDER / f"{name}.sl"), RECORD["models"][name]
    predict = getattr(model, "predict_proba_one", model.predict_one)
    assert type(model).__name__ == expected["class"]
    for x, before in zip(RECORD["rows"], expected["predictions"], strict=True):
        assert predict(x) == pytest.approx(before, abs=1e-4)
    assert model.risk.online_risk == pytest.approx(expected["online_risk"])
    model.learn_one(RECORD["rows"][0], expected["outcome"])
    assert model.n_learned == expected["n_learned"] + 1
    assert predict(RECORD["rows"][1]) == pytest.approx(expected["prediction_after"], abs=1e-4)
