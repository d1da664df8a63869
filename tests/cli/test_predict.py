import json
from pathlib import Path

import pytest

import streamlearn as sl

from . import data


def assert_holds_predictions(name, model, rows):
    for line, row in zip(data.read(name), rows, strict=True):
        assert line["prediction"] == model.predict_one(data.features(row))
        for label, probability in model.predict_proba_one(data.features(row)).items():
            assert float(line[f"p_{label}"]) == pytest.approx(probability)


def test_new_files_need_no_target_and_no_column_order(train, cli):
    data.write("d.csv", data.rows(200, third_class_from=0))
    train("d.csv --save m")
    rows = data.rows(20, seed=1)
    new = [
        {"City": r["city"].upper(), "key": f"00{i}", "b": r["b"], "a": r["a"]}
        for i, r in enumerate(rows)
    ]
    data.write("new.csv", new)
    assert cli("predict m new.csv --id key --output p.csv")[:2] == (0, "")
    assert_holds_predictions("p.csv", sl.load("m"), rows)
    text = Path("p.csv").read_text()
    assert text.startswith("key,prediction,p_eggs,p_ham,p_spam\n000,")
    assert cli("predict m new.csv --id key").out == text


def test_a_model_from_python_can_predict_and_learn_on(train, cli, refused):
    rows, model = data.write("d.csv", data.rows(100)), sl.LinearClassifier()
    data.loop(model, rows)
    model.save("m")
    data.write("new.csv", [data.features(row) for row in rows])
    assert cli("predict m new.csv --output p.csv").status == 0
    assert_holds_predictions("p.csv", model, rows)
    data.loop(model, rows)
    assert train("d.csv --from m")["risk"]["gap"] == pytest.approx(model.risk.gap)
    assert "name the --target" in refused("train new.csv --from m")
    Path("other.csv").write_text("u,v\n1,2\n")
    assert "none is named as a feature" in refused("predict m other.csv")


def test_an_svmlight_index_names_the_same_feature_in_train_and_predict(train, cli):
    Path("d.svm").write_text("1 0:1 1:1\n-1 0:1 2:1\n" * 50)
    Path("new.svm").write_text("0 1:1\n0 2:1\n")
    train("d.svm --save m")
    lines = cli("predict m new.svm").out.splitlines()
    assert [line.split(",")[1] for line in lines] == ["prediction", "1", "-1"]


def test_a_late_class_gets_a_column_in_a_file_and_a_note_on_stdout(train, cli):
    data.write("d.csv", data.rows(1500, third_class_from=1200))
    train("d.csv --predictions p.csv --checkpoint c --checkpoint-every 500")
    lines = data.read("p.csv")
    assert list(lines[0]) == ["row", "prediction", "p_ham", "p_spam", "p_eggs"]
    sums = [sum(map(float, list(line.values())[2:])) for line in lines[1:]]
    assert sums == pytest.approx([1] * 1499)
    _, out, err = cli("train d.csv --model linear --predictions -")
    assert {line.count(",") for line in out.splitlines()} == {3}
    assert "no column for 'eggs'" in err


def test_users_text_stays_text(cli):
    names = ["=cmd()", 'say "hi", twice', "two\nlines", "-5", "@home", "é\x1b[2J"]
    rows = [{"=k": name, "a": i, "y": name} for i, name in enumerate(names)] * 2
    data.write("d.csv", rows)
    _, out, err = cli(
        "train d.csv --model linear --id =k --predictions p.csv --positive", names[-1]
    )
    defused = ["'=cmd()", *names[1:4], "'@home", names[5]]
    assert [line["'=k"] for line in data.read("p.csv")] == defused * 2
    assert {line["prediction"] for line in data.read("p.csv")} <= {"", *defused}
    assert "\x1b" not in out + err
    assert r"é\x1b[2J" in out


@pytest.mark.parametrize("family", ["auto", "linear"])
def test_inspect_repeats_what_train_found(train, cli, family):
    data.write("d.csv", data.rows(200, third_class_from=0))
    results = train(f"d.csv --model {family} --checkpoint m")
    facts = json.loads(cli("inspect m --json").out)
    for key in ("task", "model", "rows", "skipped", "error", "metrics", "risk"):
        assert facts[key] == results[key]
    assert facts["checkpoint"] == {"rows": 200, "sources": ["d.csv"]}
    out = cli("inspect m").out
    assert "Classes: eggs, ham, spam" in out
    assert "Categories: city" in out
    assert ("a (for spam)" if family == "linear" else "Shares of the blend") in out


def test_inspect_a_model_that_knows_nothing(cli):
    sl.LinearRegressor().save("m")
    assert "after 0 rows" in cli("inspect m").out
    assert json.loads(cli("inspect m --json").out)["error"] is None
