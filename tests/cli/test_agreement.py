"""New files and flags that differ from what a model or a checkpoint was made with."""

import json
from pathlib import Path

import pytest

import streamlearn as sl

PRICES = "id,x,y\n" + "".join(f"k{i},{i}.5,{1000 + 10 * i}\n" for i in range(30))


@pytest.fixture(autouse=True)
def _prices(_in_empty_folder):
    Path("d.csv").write_text(PRICES)


def test_another_decimal_mark_is_pointed_out(train, cli):
    train("d.csv --save m")
    Path("new.csv").write_text("id;x\na;1,5\n")
    assert "--decimal ',', though the model's input had '.'" in cli("predict m new.csv").err


def test_json_with_other_keys_is_pointed_out(cli):
    Path("a.jsonl").write_text('{"x": 1, "z": 1, "y": 0}\n')
    Path("b.jsonl").write_text('{"x": 1, "label": 1}\n')
    err = cli("train a.jsonl b.jsonl --model linear --save m").err
    assert "b.jsonl: the first rows have no z, y; rows without a label are not learned" in err
    assert "b.jsonl: new keys label" in err
    assert "the first rows have no z\n" in cli("predict m b.jsonl").err


@pytest.mark.parametrize("content", ["id,other\na,1\n", "id,x\na,1\nb,2o\n"])
def test_a_failed_predict_leaves_the_old_output(train, cli, refused, content):
    train("d.csv --save m")
    Path("new.csv").write_text(content)
    Path("p.csv").write_text("precious")
    refused("predict m new.csv --output p.csv")
    assert Path("p.csv").read_text() == "precious"
    assert cli("predict m d.csv --output p.csv").status == 0
    assert Path("p.csv").read_text() == cli("predict m d.csv").out
    assert not list(Path().glob(".p.csv*"))


def test_without_the_id_column_rows_are_numbered(train, cli):
    train("d.csv --id id --save m")
    Path("new.csv").write_text("x,y\n1,5\n2,6\n")

    def names(command):
        return [line.split(",")[0] for line in cli(command).out.splitlines()]

    assert names("predict m new.csv") == ["row", "1", "2"]
    assert names("predict m d.csv new.csv")[-3:] == ["k29", "31", "32"]
    assert names("train new.csv --from m --predictions -")[1:] == ["1", "2"]


@pytest.mark.parametrize(
    ("content", "x", "absent"),
    [
        ("age\n2\n", {"age": 2}, True),
        ("age,income,note\n2,3,so good\n", {"age": 2, "Income": 3, "note:good": 1}, False),
        (
            "age,Income,name\n" + "".join(f"2,3,u{i}\n" for i in range(25)),
            {"age": 2, "Income": 3},
            True,
        ),
    ],
)
def test_a_model_from_python_finds_its_features(cli, content, x, absent):
    model = sl.LinearRegressor()
    for i in range(30):
        model.learn_one({"age": i % 5, "Income": i % 7, "note:good": i % 2}, i % 7 + i % 2)
    model.save("m")
    Path("new.csv").write_text(content)
    _, out, err = cli("predict m new.csv")
    assert float(out.splitlines()[1].split(",")[1]) == pytest.approx(model.predict_one(x))
    assert ("lacks these features" in err) == absent


@pytest.mark.parametrize("flags", ["--keep-case", "--ignore typo", "--missing ?"])
def test_a_flag_that_a_saved_model_cannot_follow_is_refused(train, refused, flags):
    train("d.csv --save m")
    assert {"--ignore typo": "typo"}.get(flags, flags.split()[0]) in refused(
        f"train d.csv --from m {flags}"
    )


def test_a_resumed_file_is_read_as_its_start_was(train, refused):
    Path("d.csv").write_text('x,y\n1,"1,500"\n')
    train("d.csv --checkpoint c --decimal ,")
    Path("d.csv").write_text('x,y\n1,"1,500"\n2,"2,500"\n')
    assert "--decimal ','" in refused("train d.csv --checkpoint c --decimal .")
    assert train("--checkpoint c", str(Path("d.csv").resolve())) == train("d.csv --decimal ,")


def test_a_half_written_line_is_kept_out_of_the_checkpoint(train, cli):
    Path("d.csv").write_text(PRICES + "k30,30.5,13")
    assert train("d.csv --checkpoint c --predictions p.csv")["rows"] == 31
    assert json.loads(cli("inspect c --json").out)["rows"] == 30
    Path("d.csv").write_text(PRICES + "k30,30.5,1300\nk31,31.5,1310\n")
    resumed = train("d.csv --checkpoint c --predictions p.csv")
    assert resumed["error"] == pytest.approx(train("d.csv --predictions q.csv")["error"])
    assert Path("p.csv").read_text() == Path("q.csv").read_text()


def test_when_every_row_is_skipped_the_first_fault_is_named(refused):
    line = refused("train d.csv --model linear --kind id=number --on-error skip")
    assert "every row is malformed, first d.csv, line 2, column 'id'" in line
