"""Rows that come before anything is learned count for neither the model nor the baseline."""

import math
from pathlib import Path

import numpy as np
import pytest

import streamlearn as sl
from tests.dask_cluster import in_process_client

from . import data

LATE = "d.csv --id id --label-wait 500 --predictions p.csv"


def write(targets):
    a = np.random.default_rng(1).normal(size=len(targets)).round(3)
    return data.write("d.csv", [{"id": i, "a": a[i], "y": y} for i, y in enumerate(targets)])


def test_a_classifier_and_its_baseline_share_their_rows(train, cli):
    rows = write(np.where(np.random.default_rng(0).random(5000) < 0.05, "fraud", "ok"))
    result, lines = train(LATE), data.read("p.csv")
    assert Path("p.csv").read_text().splitlines()[1:502] == [f"{i},,," for i in range(501)]
    scored = range(501, result["rows"])
    assert result["unscored"] == 501
    assert result["error"] == np.mean([lines[i]["prediction"] != rows[i]["y"] for i in scored])
    share = np.mean([rows[i]["y"] == "fraud" for i in scored])
    assert (
        result["baseline"]["error"] == pytest.approx(share) == result["metrics"]["positive_share"]
    )
    assert result["error"] < share + 0.005
    assert "Not scored, as nothing was learned before them: 501 rows" in cli(f"train {LATE}").out


def test_a_regressor_and_its_baseline_share_their_rows(train):
    rows = write(1000 + np.random.default_rng(0).normal(size=2000))
    result, lines = train(f"{LATE} --report r.html"), data.read("p.csv")
    assert [line["prediction"] == "" for line in lines] == [i <= 500 for i in range(2000)]
    errors = [float(lines[i]["prediction"]) - rows[i]["y"] for i in range(501, result["rows"])]
    assert result["error"] == pytest.approx(math.sqrt(np.mean(np.square(errors))))
    assert 0.9 < result["baseline"]["error"] < 1.1

    late = sl.LateLabels(sl.LinearRegressor(), wait_rows=500)
    for row in rows:
        late.predict_one(row["id"], {"a": row["a"]})
        late.label_one(row["id"], row["y"])
    assert late.error == pytest.approx(result["error"])


def test_a_class_that_comes_later_adds_an_empty_cell_to_them(train):
    data.write("d.csv", data.rows(1200, third_class_from=1100))
    train("d.csv --predictions p.csv")
    header, first, second = Path("p.csv").read_text().splitlines()[:3]
    assert (header.count(","), first, second[-2:]) == (4, "1,,,,", ",0")


@pytest.mark.parametrize("targets", [["a", "b"] * 300, [0.5, 1.5] * 300])
def test_a_run_may_have_no_scored_row(train, cli, targets):
    write(targets)
    result = train(f"{LATE} --checkpoint c --report r.html")
    assert (result["error"], result["baseline"]["error"], result["final_check"]) == (None,) * 3
    assert "nan" not in cli(f"train {LATE} --checkpoint c").out + cli("inspect c").out


def test_the_running_mean_is_not_charged_for_starting_where_the_model_did_not(train):
    rng = np.random.default_rng(0)
    for name in "a.csv", "b.csv":
        data.write(name, [{"a": a, "y": 1e4 + y} for a, y in rng.normal(size=(6000, 2))])
    train("a.csv --save m")
    with in_process_client() as client:
        for flags in "", f"--scheduler {client.scheduler.address}":
            result = train(f"*.csv --from m {flags}")
            assert result["baseline"]["error"] == pytest.approx(result["error"], rel=0.03)
