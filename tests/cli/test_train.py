import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest

import streamlearn as sl

from . import data


@pytest.mark.parametrize(
    ("flags", "model"),
    [
        ("--model auto", sl.AutoClassifier),
        ("--model linear", sl.LinearClassifier),
        ("--loss hinge --radius 2", lambda: sl.LinearClassifier(loss="hinge", radius=2)),
        (
            "--model kernel --kernel gaussian --bandwidth 2",
            lambda: sl.KernelClassifier(kernel=sl.kernels.Gaussian(2)),
        ),
    ],
)
def test_classification_is_the_librarys_loop(train, flags, model):
    rows = data.write("d.csv", data.rows(400, third_class_from=100))
    results = train(f"d.csv --predictions p.csv {flags}")
    expected = data.loop(model := model(), rows)
    assert [row["prediction"] or None for row in data.read("p.csv")] == expected
    errors = [guess != row["y"] for guess, row in zip(expected, rows, strict=True)]
    assert results["error"] == pytest.approx(np.mean(errors[1:]))  # the first had no prediction
    assert results["risk"]["gap"] == pytest.approx(model.risk.gap, rel=1e-4)
    assert (results["task"], results["rows"], results["skipped"]) == ("classification", 400, 0)


def test_regression_with_weights_and_missing_labels_is_the_librarys_loop(train):
    rows = [row | {"w": i % 3} for i, row in enumerate(data.rows(300, regression=True))]
    rows[10]["y"] = rows[200]["y"] = None
    data.write("d.csv", rows)
    results = train("d.csv --target y --weight w --predictions p.csv")
    expected = data.loop(sl.LinearRegressor(), rows)
    assert [float(row["prediction"]) for row in data.read("p.csv")] == pytest.approx(expected)
    pairs = zip(expected, rows, strict=True)
    squares, weights = np.array([((z - r["y"]) ** 2, r["w"]) for z, r in pairs if r["y"]]).T
    assert results["error"] == pytest.approx(np.average(squares, weights=weights) ** 0.5)
    assert (results["rows"], results["predicted_only"]) == (198, 102)


def test_auto_is_the_default_and_only_results_go_to_stdout(cli):
    data.write("d.csv", data.rows(200))
    status, out, err = cli("train d.csv")
    assert status == 0
    assert out.startswith("AutoClassifier learned 200 rows")
    assert all(word in out for word in ("baseline", "'ham'", "PR AUC", "lower bound"))
    assert "Target: y (the last column" in err
    assert "\x1b" not in err


def test_a_river_data_set(train):
    results = train("river:Phishing")
    assert results["rows"] == 1250
    assert results["error"] < 0.15 < results["baseline"]["error"]
    assert results["metrics"]["positive"] is True


def test_every_model_flag_reaches_the_model(train):
    data.write("d.csv", data.rows(30, regression=True))
    train(
        "d.csv --save m --loss quantile --quantile 0.9 --radius 3 --step 0.1 --average last "
        "--l2 0.01 --half-life 50 --no-standardize --clip none --no-intercept --max-features 99"
    )
    assert sl.load("m")._options() == {
        "loss": "quantile",
        "quantile": 0.9,
        "radius": 3,
        "step": 0.1,
        "average": "last",
        "l2": 0.01,
        "half_life": 50,
        "standardize": False,
        "clip": None,
        "intercept": False,
        "max_features": 99,
        "categorical": [],
        "text": [],
        "geometry": "l2",
        "crosses": [],
    }


def test_compression_flags(train):
    data.write("d.csv", data.rows(30))
    train("d.csv --save m --model kernel --compression random-features:64:100 --seed 7")
    assert (sl.load("m").compression, sl.load("m").seed) == (sl.RandomFeatures(64, after=100), 7)


def test_from_goes_on_as_if_the_files_were_one(train):
    rows = data.write("all.csv", data.rows(300))
    data.write("first.csv", rows[:200])
    data.write("second.csv", [dict(reversed(row.items())) for row in rows[200:]])
    whole = train("all.csv")
    train("first.csv --save m")
    second = train("second.csv --from m --save m")
    assert (second["rows"], sl.load("m").n_learned) == (100, 300)
    assert second["risk"] == data.nearly(whole["risk"])


def test_a_malformed_row_stops_the_run_or_is_listed(cli, refused):
    rows = data.rows(50)
    rows[20]["a"] = "12o.5"
    data.write("d.csv", rows)
    assert "d.csv, line 22, column 'a'" in refused("train d.csv --model linear --save m")
    assert not Path("m").exists()
    _, out, err = cli("train d.csv --model linear --on-error skip --json --predictions p.csv")
    assert (json.loads(out)["rows"], json.loads(out)["skipped"]) == (49, 1)
    assert "Skipped d.csv, line 22" in err
    assert [int(row["row"]) for row in data.read("p.csv")] == [*range(1, 21), *range(22, 51)]


def test_json_has_null_for_what_is_undefined(cli):
    Path("d.csv").write_text("a,y\n1,2.5\n")
    out = cli("train d.csv --model linear --json").out
    assert json.loads(out, parse_constant=pytest.fail)["metrics"]["r2"] is None


def test_progress_on_a_terminal(cli, monkeypatch):
    data.write("d.csv", data.rows(100))
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr("os.get_terminal_size", lambda _: os.terminal_size((80, 24)))
    err = cli("train d.csv --model linear").err
    assert "\r\x1b[K100 rows  error " in err
    assert err.endswith("\r\x1b[K")


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("", "required"),
        ("train nope.csv", "nope.csv: no such file"),
        ("train d.csv --target citty", "did you mean 'city'?"),
        ("train d.csv --modle linear", "unrecognized arguments"),
        ("train d.csv --kind city", "COLUMN=KIND"),
        ("train d.csv --loss hinge", "--loss needs --model linear or --model kernel"),
        ("train d.csv --model linear --bandwidth 1", "--bandwidth needs --model kernel"),
        ("train d.csv --model linear --quantile 0.1", "--quantile needs --task regression"),
        ("train d.csv --model linear --loss logisitc", "'logistic', 'hinge'"),
        ("train d.csv --model linear --geometry l1", "a positive number with geometry='l1'"),
        ("train d.csv --model linear --radius 0", "radius must be a positive number"),
        ("train d.csv --model kernel --compression zip", "nystrom[:N]"),
        ("train d.csv --model linear --positive eggs", "is not a label; they are"),
        ("train d.csv --model linear --target a --positive 1", "needs --task classification"),
        ("train d.csv --checkpoint-every 5", "needs --checkpoint"),
        ("train d.csv --checkpoint c --checkpoint-every 0", "from 1 up"),
        ("train d.csv --predictions - --json", "standard output"),
        ("train d.csv --predictions ./d.csv", "would overwrite ./d.csv, which is an input"),
        ("train d.csv --save x --report x", "also given to --report"),
        ("train d.csv --save nowhere/m", "there is no folder"),
        ("train d.csv --save .", "needs the name of a file"),
        ("train d.csv --from m --predictions m", "would overwrite m"),
        ("train d.csv --from m --model auto", "m has --model linear"),
        ("train d.csv --from m --radius 3", "m has radius=None, not 3.0"),
        ("train d.csv --from m --target a", "start a new model"),
        ("train d.csv --checkpoint m", "is a model, not a checkpoint"),
        ("predict m d.csv --output m", "would overwrite m"),
        ("predict d.csv m", "d.csv is not a streamlearn model file"),
        ("inspect nope", "nope: No such file or directory"),
    ],
)
def test_mistakes_get_one_line_and_cost_nothing(train, refused, command, expected):
    data.write("d.csv", data.rows(30))
    train("d.csv --save m")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert expected in refused(command)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_number_that_the_model_refuses_is_named_by_its_row(refused):
    rows = data.rows(60)
    rows[40]["a"] = 1e305
    data.write("d.csv", rows)
    assert "row 41: " in refused("train d.csv --model linear --checkpoint c")
