import json
import math
from pathlib import Path

import pytest

import streamlearn as sl
from streamlearn._sources import stream

from . import data

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("regression", [False, True])
def test_the_parts_follow_one_another(cli, regression):
    rows = data.rows(500, regression=regression)
    data.write("rows.csv", [*rows[:9], rows[0] | {"y": None}, *rows[9:]])
    outcome = cli("tune rows.csv --grid radius=0.01,5 --json --save model --plot plot.svg")
    result = json.loads(outcome.out)
    model = (sl.LinearRegressor if regression else sl.LinearClassifier)(radius=5)
    data.loop(model, rows[:300])
    losses = [
        (model.predict_one(x) - y) ** 2 if regression else -math.log(model.predict_proba_one(x)[y])
        for x, y in ((data.features(row), row["y"]) for row in rows[400:])
    ]
    assert (result["best"]["settings"], result["sizes"]) == ({"radius": 5}, [300, 100, 100])
    assert result["loss"] == pytest.approx(sum(losses) / 100)
    assert result["interval"][0] < result["loss"] < result["interval"][1]
    assert "want of a label: 1 row" in outcome.err
    assert "estimation error" in Path("plot.svg").read_text()
    assert cli("predict model rows.csv").out.count("\n") == 502


def test_shuffling_rescues_a_file_sorted_by_label(cli, monkeypatch):
    monkeypatch.setattr(stream, "BLOCK_BYTES", 1000)  # so that a block has rows of one class
    data.write("rows.csv", sorted(data.rows(500), key=lambda row: row["y"]))
    in_order, shuffled = (
        json.loads(cli(f"tune rows.csv --json --metric error {flags}").out)["loss"]
        for flags in ("", "--shuffle --seed 3 --grid clip=3,none --grid l2=0,0.01 --plot p.png")
    )
    assert shuffled < 0.25 < 0.75 < in_order


def test_the_candidates_know_the_kinds_of_the_columns(cli):
    data.write("rows.csv", [{"dose": i % 20 + 0.5, "y": i % 2} for i in range(200)])
    assert "Warning" not in cli("tune rows.csv --kind dose=category").err


def test_a_row_that_a_model_refuses_is_named_by_its_place_in_the_file(refused):
    rows = data.rows(50)
    rows[3]["y"], rows[20]["a"] = None, 1e40
    data.write("rows.csv", rows)
    assert "row 21:" in refused("tune rows.csv --no-standardize --shuffle")


def test_the_grid_may_supply_what_a_flag_needs_and_may_be_repeated(cli):
    data.write("rows.csv", data.rows(100))
    outcome = cli("tune rows.csv --json --geometry l1 --grid radius=1 --grid radius=2,3")
    assert [c["settings"]["radius"] for c in json.loads(outcome.out)["candidates"]] == [1, 2, 3]


def test_a_quantile_model_is_chosen_by_its_own_loss(cli):
    data.write("rows.csv", data.rows(100, regression=True))
    outcome = cli("tune rows.csv --json --loss quantile --quantile 0.9")
    assert json.loads(outcome.out)["metric"] == "quantile"


@pytest.mark.parametrize(
    ("flags", "fault"),
    [
        ("-", "must be a plain file"),
        ("--grid size=1,2", "must be like radius="),
        ("--grid radius=1,-1", "radius must be"),
        ("--grid bandwidth=1,2", "needs --model kernel"),
        ("--radius 3", "is being tuned"),
        ("--split 0.5,0.5", "three positive shares"),
        ("--plot plot.txt", ".png"),
    ],
)
def test_mistakes(refused, flags, fault):
    data.write("rows.csv", data.rows(30))
    assert fault in refused(f"tune rows.csv {flags}")
