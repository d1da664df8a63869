"""`sl.train`, which is the command for scripts."""

import json
import sqlite3
from datetime import timedelta
from itertools import islice
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from river import compose, datasets

import streamlearn as sl
from streamlearn._cli.main import main
from streamlearn._runs import checkpoint
from streamlearn._sources import stream

from ..engine.support import state


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"km": rng.uniform(0, 10, 2500).round(3)})
    table["by"] = rng.choice(["bike", "van"], 2500)
    table["minutes"] = (
        table["km"] * np.where(table["by"] == "van", 2, 4) + rng.normal(size=2500)
    ).round(3)
    table.loc[::17, "km"] = np.nan
    return table


def pairs(table):
    return zip(table.iloc[:, :-1].to_dict("records"), table.iloc[:, -1], strict=True)


def test_a_file_gives_what_the_command_gives(table, capfd):
    table.to_csv("d.csv", index=False)
    flags = "--model linear --radius 3 --shuffle --seed 4 --interval 0.8 --json"
    main(f"train d.csv {flags} --save cli.sl --predictions cli.csv --report cli.html".split())
    options = {"radius": 3, "shuffle": True, "seed": 4, "interval": 0.8}
    run = sl.train(Path("d.csv"), model="linear", save="m.sl", predictions="p.csv", **options)
    run.report("r.html")
    assert json.loads(json.dumps(run.scores)) == json.loads(capfd.readouterr().out)
    assert Path("p.csv").read_text() == Path("cli.csv").read_text()
    assert Path("r.html").read_text("utf-8") == Path("cli.html").read_text("utf-8")
    assert state(sl.load("m.sl")) == state(run.model) == state(sl.load("cli.sl"))


def test_a_model_can_be_saved_as_its_checkpoint_under_another_spelling(table):
    run = sl.train(table, model="linear", checkpoint="m.sl", save="./m.sl")
    assert state(sl.load("m.sl")) == state(run.model)


def reusing(table):
    row = {}
    for x, y in pairs(table):
        row.update(x)
        yield row, y


FORMS = {
    "pandas": lambda table: table,
    "polars": pl.from_pandas,
    "arrow": pa.table,
    "pairs": pairs,
    "a list of pairs": lambda table: list(pairs(table)),
    "triples": lambda table: ((x, y, {"w": 1}) for x, y in pairs(table)),
    "one dict, reused": reusing,
    "frames": lambda table: (table[i : i + 700] for i in range(0, len(table), 700)),
    "records": lambda table: table.to_dict("records"),
}


@pytest.mark.parametrize("form", FORMS)
def test_data_in_memory_gives_what_its_file_gives(table, form):
    table.to_csv("d.csv", index=False)
    expected, found = (sl.train(own, model="linear") for own in ("d.csv", FORMS[form](table)))
    assert found.scores["rows"] == 2500
    assert found.scores["metrics"] == pytest.approx(expected.scores["metrics"])
    x = {"km": 5, "by": "VAN"}
    assert found.model.predict_one(x) == pytest.approx(expected.model.predict_one(x))


def test_by_default_it_makes_an_auto_model_for_the_labels():
    run = sl.train(datasets.Bananas(), costs={True: 3})
    assert isinstance(run.model, sl.AutoClassifier)
    assert (run.model.classes, run.model.costs) == ([False, True], {True: 3})
    assert run.scores["metrics"]["roc_auc"] > 0.95
    assert "beat every one of those models" in str(run)
    assert "costs={True: 20}" in run._repr_html_()


def test_a_model_is_taught_in_place_and_its_declarations_hold():
    frame = pd.DataFrame({"shop": np.arange(600) % 3, "y": np.arange(600) % 3 == 1})
    model = sl.LinearClassifier(categorical=["shop"], known_classes=[True, False])
    run = sl.train(frame, "y", model, predictions="p.csv")
    assert run.model is model
    assert [model.predict_one({"shop": shop}) for shop in range(3)] == [False, True, False]
    assert pd.read_csv("p.csv").iloc[0].tolist()[2:] == [0.5, 0.5]
    assert sl.train(frame, model=model).model.n_learned == 1200


def test_names_labels_and_weights_mean_what_they_do_in_the_loop():
    rng = np.random.default_rng(0)
    X, w = rng.normal(size=(300, 2)).astype(np.float32), rng.integers(3, size=300)
    rows = [({0: a, "target": b}, str(int(a > b)), own) for (a, b), own in zip(X, w, strict=True)]
    expected = sl.LinearClassifier()
    for row in rows:
        expected.learn_one(*row)
    found, x = sl.train(rows, model="linear").model, {0: 0.3, "target": 0.1}
    assert found.predict_proba_one(x) == pytest.approx(expected.predict_proba_one(x))
    assert found.predict_many([x, {0: -3.0}]).tolist() == ["1", "0"]


def test_an_iterable_is_read_in_the_callers_thread(table):
    with sqlite3.connect(":memory:") as database:
        table.to_sql("rides", database)
        for shuffle in False, True:
            rows = (({"km": km}, y) for km, y in database.execute("select km, minutes from rides"))
            assert sl.train(rows, model="linear", shuffle=shuffle).scores["rows"] == 2500
    database.close()


@pytest.mark.parametrize("options", [{}, {"interval": 0.9}])
def test_a_source_that_fails_keeps_its_error_and_resumes_exactly(table, options):
    def failing():
        yield from islice(pairs(table), 1234)
        raise ConnectionError("gone")

    with pytest.raises(ConnectionError, match="gone"):
        sl.train(failing(), model=sl.LinearRegressor(), checkpoint="c", **options)
    assert sl.load("c").n_learned == 1234
    model = sl.LinearRegressor()
    resumed = sl.train(pairs(table), model=model, checkpoint="c", **options)
    straight = sl.train(pairs(table), model="linear", **options)
    assert getattr(resumed.model, "regressor", resumed.model) is model
    assert model.weights == getattr(straight.model, "regressor", straight.model).weights
    assert resumed.scores["metrics"] == pytest.approx(straight.scores["metrics"])


@pytest.mark.parametrize("form", ["pandas", "pairs"])
def test_a_checkpoint_refuses_other_data_and_another_model(table, form):
    sl.train(FORMS[form](table), model="linear", checkpoint="c")
    assert sl.train(FORMS[form](table), checkpoint="c").model.n_learned == 2500
    for other in table[:2000], table.assign(km=table["km"] + 1):
        with pytest.raises(ValueError, match="not the input that the checkpoint was reading"):
            sl.train(FORMS[form](other), model="linear", checkpoint="c")
    with pytest.raises(ValueError, match="another model, with radius=None"):
        sl.train(FORMS[form](table), model="linear", radius=2, checkpoint="c")


@pytest.mark.parametrize("every", [None, 1000])
def test_after_ctrl_c_the_same_call_learns_each_row_once(table, every):
    def interrupt(rows, scores):
        if rows == 2000:
            raise KeyboardInterrupt

    model, straight = sl.LinearRegressor(), sl.train(pairs(table), model="linear")
    options = {"model": model, "checkpoint": "c", "checkpoint_every": every}
    with mock.patch.object(checkpoint, "SECONDS_BETWEEN", 1e9), pytest.raises(KeyboardInterrupt):
        sl.train(pairs(table), progress=interrupt, **options)
    assert model.n_learned == (2000 if every else 0)
    assert sl.train(pairs(table), **options).scores["error"] == pytest.approx(
        straight.scores["error"]
    )
    assert model.weights == straight.model.weights


def test_a_checkpoint_does_not_overwrite_what_a_model_has_learned_apart(table):
    model = sl.train(table, model="linear", checkpoint="c").model
    model.learn_one({"km": 1}, 3)
    with pytest.raises(ValueError, match="resuming would overwrite it"):
        sl.train(table, model=model, checkpoint="c")
    assert model.n_learned == 2501


def test_a_frames_labels_keep_their_type_and_counts_are_no_classes():
    frame = pd.DataFrame({"a": np.arange(200) % 7, "y": np.arange(200) % 2})
    assert sl.train(frame.astype({"y": str}), model="linear").model.classes == ["0", "1"]
    assert sl.train(frame, model="linear", loss="poisson").scores["task"] == "regression"


def test_durations_are_numbers():
    rows = [({"wait": timedelta(seconds=i % 50)}, i % 50 / 4) for i in range(500)]
    model = sl.train(rows, model="linear").model
    assert model.predict_one({"wait": timedelta(minutes=0.5)}) == pytest.approx(7.5, abs=0.1)


def test_late_labels():
    events = []
    for i in range(300):
        events += [{"order": i, "amount": i % 5}] + [{"order": i, "fraud": True}] * (i % 5 == 0)
    run = sl.train(events, "fraud", "linear", id="order", wait_rows=10, default_label=False)
    assert run.scores["late_labels"]["matched"] == 60
    assert run.model.predict_one({"amount": 0}) is True


def test_progress_goes_to_a_function_or_to_standard_error(table, capfd):
    seen = []
    run = sl.train(pairs(table), model="linear", progress=lambda *news: seen.append(news))
    assert [rows for rows, _ in seen] == [1000, 2000, 2500]
    assert seen[-1][1]["error"] == run.scores["error"]
    assert capfd.readouterr() == ("", "")
    sl.train(table, model="linear", progress=True)
    assert capfd.readouterr().err.startswith("2,500 rows  RMSE")


def test_what_the_command_would_say_is_warned_of(table):
    rows = [({"km": "far"}, 1.5) if i == 1500 else row for i, row in enumerate(pairs(table))]
    with pytest.warns(UserWarning, match="skipped <rows>, line 1501, column 'km'"):
        assert sl.train(rows, model="linear", on_error="skip").scores["skipped"] == 1
    with pytest.warns(RuntimeWarning, match="sorted by target.*shuffle=True"):
        sl.train(table.sort_values("minutes"), model="linear")
    with pytest.warns(UserWarning, match="car is not a label"):
        sl.train(table, "by", "linear", costs={"car": 2})


ROWS = [({"a": 1.0}, 1.5), ({"a": 2.0}, 2.5)]


@pytest.mark.parametrize(
    ("source", "options", "error", "words"),
    [
        (7, {}, TypeError, "a path, a frame or rows"),
        (np.ones((3, 2)), {}, TypeError, "a path, a frame or rows"),
        ([], {}, ValueError, "no rows"),
        ("absent.csv", {}, ValueError, "no such file"),
        ([*ROWS, ([1.0], 2.0)], {}, ValueError, r"row 3: it must be \(x, y\), with x a dict"),
        ([({"a": 1}, {"p": 1})], {}, ValueError, "one label or number"),
        ([({("a", 1): 1}, 1)], {}, ValueError, "a string or an int"),
        ([({"a": {1, 2}}, 1)], {}, ValueError, "row 1: 'a' must be a number, a string or a time"),
        ([*ROWS, {"a": 1}], {}, ValueError, "row 3: dicts and .* cannot be mixed"),
        (
            ROWS,
            {"model": compose.Discard("b") | sl.LinearRegressor()},
            TypeError,
            "not the Pipeline",
        ),
        (pd.DataFrame({"a": [1, "x"], "y": [1, 2]}), {}, ValueError, "column a"),
        (ROWS, {"model": "forest"}, ValueError, "model must be one of"),
        (ROWS, {"model": sl.MultiTargetLinearRegressor()}, TypeError, "of one target"),
        (ROWS, {"radius": 1}, TypeError, "has the option 'radius'"),
        (ROWS, {"model": sl.LinearRegressor(), "radius": 1}, TypeError, "its constructor"),
        (ROWS, {"costs": {1: 2}}, ValueError, "costs is not for regression"),
        (ROWS, {"checkpoint_every": 5}, ValueError, "checkpoint must be a file"),
        (ROWS, {"wait_rows": 5}, ValueError, "only if id"),
        (ROWS, {"save": "no/folder"}, ValueError, "there is no folder"),
    ],
)
def test_mistakes_are_named(source, options, error, words):
    with pytest.raises(error, match=words):
        sl.train(source, **options)


def test_text_is_checksummed_only_for_a_checkpoint(table, monkeypatch):
    table.to_csv("rows.csv", index=False)
    monkeypatch.setattr(
        stream, "zlib", spy := mock.Mock(wraps=stream.zlib, error=stream.zlib.error)
    )
    plain = sl.train("rows.csv", model="linear")
    assert not spy.crc32.called
    assert sl.train("rows.csv", model="linear", checkpoint="c").scores == plain.scores
    assert spy.crc32.called
