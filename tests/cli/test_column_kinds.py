"""Ids, row numbers, months and mixed labels."""

import datetime
import json
from pathlib import Path

import pandas as pd
import pytest
from river import evaluate, metrics

import streamlearn as sl

from .ways_in import assert_alike, by_command, by_reader, write


def table(n=300, **columns):
    return write("t.csv", [{name: cell(i) for name, cell in columns.items()} for i in range(n)])


@pytest.fixture
def kinds(cli):
    def decided(path, flags=""):
        assert cli(f"train {path} --model linear --save m {flags}").status == 0
        return json.loads(cli("inspect m --json").out)["input"]["kinds"]

    return decided


@pytest.mark.parametrize(
    ("name", "cell", "kind"),
    [
        ("user_id", lambda i: i % 40, "category"),
        ("user_id", lambda i: 1, "category"),
        ("user_id", lambda i: i // 200, "category"),
        ("movieId", lambda i: 7 * (i % 290), "category"),
        ("order_id", lambda i: 7 * i, "identifier"),
        ("paid", lambda i: i % 40, "number"),
        ("id", lambda i: i + 1, "identifier"),
        ("index", lambda i: i, "identifier"),
        ("rownames", lambda i: i + 1, "identifier"),
        ("", lambda i: i + 1, "identifier"),
        ("day", lambda i: i + 1, "number"),
        ("month", lambda i: f"{1949 + i // 12}-{1 + i % 12:02}", "date"),
        ("month", lambda i: f"{['Jan', 'March'][i % 2]} {1949 + i // 2}", "date"),
        ("day", lambda i: f"{2015 + i // 12}{1 + i % 12:02}28", "date"),
        ("serial", lambda i: 20150101 + i, "number"),
        ("quarter", lambda i: f"{1949 + i // 4}Q{1 + i % 4}", "date"),
        ("season", lambda i: f"{2005 + i % 15}-{6 + i % 15:02}", "category"),
        ("season", lambda i: f"{2000 + i % 12}-{1 + i % 12:02}", "category"),
        ("season", lambda i: f"{2000 + i // 24}/{1 + i // 24:02}", "category"),
        ("grade", lambda i: i % 5 if i % 25 else "other", "category"),
        ("flag", lambda i: [1, "true", 0, "False"][i % 4], "number"),
    ],
)
def test_the_kind_of_a_column(kinds, name, cell, kind):
    path = table(**{name: cell, "a": lambda i: i % 7, "y": lambda i: i % 7 + 0.5})
    assert next(iter(kinds(path).values())) == kind


def test_ratings_could_be_a_quantity(cli):
    path = table(user_id=lambda i: i % 40, rating=lambda i: 1 + i % 5)
    assert "could be a quantity" in cli(f"train {path} --model linear").err
    assert "quantity" not in cli(f"train {path} --model linear --task classification").err
    assert "quantity" not in cli(f"train {table(a=lambda i: i, y=lambda i: i % 2)}").err


def test_the_reader_still_yields_ids_as_numbers_and_the_model_takes_them(cli, kinds):
    path = table(rownames=lambda i: i + 1, user_id=lambda i: i % 40, y=lambda i: i % 40 % 3 + 0.5)
    assert kinds(path)["user_id"] == "category"
    assert next(sl.read(path))[0] == {"rownames": 1.0, "user_id": 0.0}
    assert_alike(by_reader(sl.load("m"), path), by_command(cli, "m", path), 1e-5)


def test_the_reader_takes_months_or_says_that_it_leaves_them_out():
    columns = {"month": lambda i: f"{1949 + i // 12}-{1 + i % 12:02}", "y": lambda i: i + 0.5}
    assert next(sl.read(table(**columns)))[0] == {"month": datetime.datetime(1949, 1, 1)}
    with pytest.warns(UserWarning, match="kinds={'month': 'date'}"):
        assert next(sl.read(table(a=lambda i: i % 3, **columns)))[0] == {"a": 0}


@pytest.mark.parametrize("flags", ["", "--task classification"])
def test_numbered_classes_and_other(train, flags):
    train(
        f"{table(a=lambda i: i % 5, y=lambda i: 1 + i % 5 if i % 25 else 'other')} --save m {flags}"
    )
    assert sl.load("m").classes == ["1", "2", "3", "4", "5", "other"]


def test_a_late_word_among_numbered_classes_names_the_cure(train, refused):
    path = table(1500, a=lambda i: i % 5, y=lambda i: 1 + i % 5 if i != 1400 else "other")
    assert "--kind COLUMN=category" in refused(f"train {path} --model linear")
    train(f"{path} --kind y=category --save m")
    assert len(sl.load("m").classes) == 6


def test_a_cell_that_is_not_a_date_names_the_cure(refused):
    path = table(month=lambda i: f"2012-{13 if i == 200 else 1 + i % 12:02}", y=lambda i: i % 2)
    assert "'2012-13' is not a date; if the column holds names, give --kind" in refused(
        f"train {path} --model linear"
    )


@pytest.mark.parametrize("words_from", [0, 1200])
def test_one_and_true_are_one_class(train, words_from):
    labels = [bool(i % 2) if i % 3 and i >= words_from else i % 2 for i in range(1300)]
    train(f"{write('t.jsonl', [{'a': int(y), 'y': y} for y in labels])} --save m")
    assert sl.load("m").classes == [False, True]


def test_weights_as_keywords_suit_river():
    Path("t.csv").write_text("a,w,y\n" + "".join(f"{i % 2},2,{i % 2}\n" for i in range(100)))
    assert next(sl.read("t.csv", weight="w", as_kwargs=True)) == ({"a": 0.0}, 0, {"w": 2.0})
    rows, model = sl.read("t.csv", weight="w", as_kwargs=True), sl.LinearClassifier()
    assert evaluate.progressive_val_score(rows, model, metrics.Accuracy()).get() > 0.9
    with pytest.raises(ValueError, match="as_kwargs cannot go with id"):
        sl.read("t.csv", id="a", as_kwargs=True)


@pytest.mark.parametrize(("pattern", "month", "day"), [("dd-MM-yyyy", 2, 1), ("MM-dd-yyyy", 1, 2)])
def test_a_model_reads_dates_in_the_order_that_arff_declared(train, pattern, month, day):
    rows = "".join(f"{a:02}-{b:02}-2020,{a}\n" for a in range(1, 13) for b in range(1, 13))
    Path("t.arff").write_text(f"@attribute d date {pattern}\n@attribute y real\n@data\n{rows}")
    train("t.arff --save m")
    predict = sl.load("m").predict_one
    assert predict({"d": "01-02-2020"}) == predict({"d": datetime.datetime(2020, month, day)})
    assert predict({"d": "01-02-2020"}) != predict({"d": "02-01-2020"})


def test_a_series_is_learned_from_its_index_even_where_its_other_cells_are_missing(cli, train):
    when = pd.date_range("2020-01-01", periods=600, freq="h", name="when")
    frame = pd.DataFrame({"a": [1.0, None] * 300, "y": (when.hour < 12) * 10.0}, when)
    frame.to_parquet("t.parquet")
    train("t.parquet --task regression --save m")
    assert sl.load("m").n_learned == 600
    assert cli("predict m t.parquet").out.startswith("when,")
    predictions = by_command(cli, "m", "t.parquet")
    assert predictions[when.hour == 6].min() > predictions[when.hour == 18].max() + 5


@pytest.mark.parametrize("path", ["t.csv", "t.jsonl", "t.parquet", "t.txt", "t.arff"])
def test_true_and_false_can_be_numbers(path):
    write(path, [{"flag": bool(i % 2), "y": i + 0.5} for i in range(2)])
    header = {
        "t.txt": "flag   y\n",
        "t.arff": "@attribute flag {FALSE,TRUE}\n@attribute y real\n@data\n",
    }
    if path in header:
        Path(path).write_text(header[path] + "FALSE  0.5\nTRUE   1.5\n")
    for like_train in False, True:
        rows = sl.read(path, kinds={"flag": "number"}, like_train=like_train)
        assert [repr(x["flag"]) for x, _ in rows] == ["0.0", "1.0"]
