import datetime
import decimal
import json
import math
from pathlib import Path

import numpy as np
import pytest

import streamlearn as sl

from . import data


def events(n, *, only=None, **kind):
    """Rows a minute apart, each with its label up to 30 rows later."""
    rng, timed = np.random.default_rng(1), []
    for i, row in enumerate(data.rows(n, **kind)):
        timed.append((i, {"id": f"r{i}", "t": 60 * i} | data.features(row)))
        if only in (None, row["y"]):
            at = i + int(rng.integers(30)) + 0.5
            timed.append((at, {"id": f"r{i}", "t": 60 * at, "y": row["y"]}))
    return [event for _, event in sorted(timed, key=lambda pair: pair[0])]


def write(name, events):
    if name.endswith(".csv"):
        data.write(name, [dict.fromkeys(["id", "t", "a", "b", "city", "y"]) | e for e in events])
    else:
        Path(name).write_text("".join(json.dumps(event) + "\n" for event in events))
    return events


def feed(late, events):
    said = {}
    for event in events:
        if "y" in event:
            late.label_one(event["id"], event["y"], time=event["t"])
        else:
            said[event["id"]] = late.predict_one(event["id"], data.features(event), time=event["t"])
    return said


FLAGS = "--id id --target y --ignore t"


@pytest.mark.parametrize("name", ["events.csv", "events.jsonl"])
def test_the_error_is_that_of_the_prediction_made_at_the_time(train, name):
    model, rows, said, errors, surprises = sl.LinearClassifier(), {}, {}, [], []
    for event in write(name, events(400, third_class_from=200)):
        if "y" not in event:
            x = rows[event["id"]] = data.features(event)
            said[event["id"]] = model.predict_one(x), model.predict_proba_one(x)
            continue
        model.learn_one(rows[event["id"]], y := event["y"])
        choice, chances = said[event["id"]]
        errors += [] if choice is None else [choice != y]
        surprises += [-math.log(max(chances[y], 1e-15))] if y in chances else []

    result = train(f"{name} {FLAGS} --predictions said.csv --save model")
    assert (result["rows"], result["predicted_only"]) == (400, 0)
    assert result["error"] == pytest.approx(np.mean(errors))
    assert result["metrics"]["log_loss"] == pytest.approx(np.mean(surprises))
    assert result["risk"]["online_risk"] == pytest.approx(model.risk.online_risk)
    written = [(row["id"], row["prediction"] or None) for row in data.read("said.csv")]
    assert written == [(id, choice) for id, (choice, _) in said.items()]


CASES = [
    ("", {}, {"regression": True}),
    ("--max-waiting 10", {"max_waiting": 10}, {}),
    ("--label-wait 20", {"wait_rows": 20}, {}),
    (
        "--label-wait 20 --default-label ham",
        {"wait_rows": 20, "default_label": "ham"},
        {"only": "spam"},
    ),
    (
        "--label-wait 25m --time t --default-label ham",
        {"wait_seconds": 1500, "default_label": "ham"},
        {"only": "spam"},
    ),
]


@pytest.mark.parametrize(("flags", "rules", "kind"), CASES)
def test_the_command_and_a_script_agree_across_restarts(train, flags, rules, kind):
    stream = events(300, **kind)
    new = sl.LinearRegressor if "regression" in kind else sl.LinearClassifier
    whole, late = sl.LateLabels(new(), **rules), sl.LateLabels(new(), **rules)
    feed(whole, stream)
    for start, end in (0, 150), (150, 151), (151, None):
        write("events.csv", stream[:end])
        result = train(f"events.csv {FLAGS} {flags} --checkpoint run --checkpoint-every 97")
        feed(late, stream[start:end])
        late.save("late")
        late = sl.load("late")
    assert result["late_labels"] == late.counts == whole.counts
    assert result["rows"] == late.model.n_learned == whole.model.n_learned
    assert result["error"] == pytest.approx(whole.error) == late.error
    assert result["risk"]["online_risk"] == pytest.approx(whole.model.risk.online_risk)


def test_an_equal_wait_keeps_the_class_balance(train):
    write("events.jsonl", events(600, only="spam"))
    result = train(f"events.jsonl {FLAGS} --label-wait 40 --default-label ham --report page.html")
    model, learned = sl.LinearClassifier(), data.rows(600)[: 600 - 41]
    data.loop(model, learned)
    assert result["late_labels"]["waiting"] == 41
    scored = learned[41:]
    assert result["metrics"]["positive_share"] == np.mean([r["y"] == "spam" for r in scored])
    assert result["risk"]["online_risk"] == pytest.approx(model.risk.online_risk)


def test_a_full_room_turns_rows_away_and_cuts_no_wait_short():
    late = sl.LateLabels(sl.LinearClassifier(), wait_seconds=100, default_label=0, max_waiting=3)
    with pytest.warns(UserWarning, match="3 rows are waiting"):
        [late.predict_one(i, {"a": i}, time=i) for i in range(10)]
    late.label_one(0, 1, time=100)
    assert late.model.n_learned == 0
    late.label_one(1, 1, time=102.5)  # too late
    assert late.counts == {"waiting": 0, "matched": 1, "unmatched": 1, "defaulted": 2, "dropped": 7}


def test_labels_that_are_not_in_the_first_rows_take_the_default_labels_type(train):
    rows = [{"id": i, "a": i % 7} for i in range(1200)]
    write("events.jsonl", [*rows[:1100], {"id": 1099, "click": 1}, *rows[1100:]])
    train("events.jsonl --id id --target click --label-wait 9 --default-label 0 --save model")
    assert sl.load("model").classes == [0, 1]


def test_a_label_takes_its_rows_weight_and_alone_teaches_nothing(train):
    lines = "first,1,0.5,no\nx,3,1.5,\nz,1,2.5,no\nx,,,yes\nx,,,yes\nq,,,no\n"
    Path("rows.csv").write_text("id,w,a,y\n" + lines)
    result = train("rows.csv --id id --weight w")
    assert (result["rows"], result["metrics"]["positive_share"]) == (3, 0.75)
    assert result["late_labels"]["unmatched"] == 2


def test_words_and_dates_wait_in_a_checkpoint(train):
    head = "id,when,note,y\n"
    cells = [f"r{i},2024-01-{i + 1:02} 09:00,some {i % 3} words here" for i in range(20)]
    labels = ["yes" if i % 3 else "no" for i in range(20)]
    flags = "--id id --task classification --kind note=text"
    Path("now.csv").write_text(
        head + "".join(f"{c},{y}\n" for c, y in zip(cells, labels, strict=True))
    )
    text = head + "".join(f"{c},\n" for c in cells)
    for more in "", "".join(f"r{i},,,{y}\n" for i, y in enumerate(labels)):
        Path("late.csv").write_text(text + more)
        result = train(f"late.csv {flags} --checkpoint run")
    is_late = {"served_risk": None}
    data.assert_same_results(result["risk"], train(f"now.csv {flags}")["risk"] | is_late)


def test_scripts_read_ids_and_times():
    write("events.csv", events(5))
    x, *rest = next(sl.read("events.csv", id="id", time="t", ignore="t"))
    assert (x, rest) == (data.features(data.rows(1)[0]), [None, "r0", 0.0])


def test_any_row_survives_a_save_and_a_bad_one_changes_nothing():
    x = {
        ("a", 1): np.float32(0.5),
        2: decimal.Decimal("1.5"),
        "day": datetime.date(2024, 1, 31),
        "at": datetime.datetime(2024, 1, 31, 9, tzinfo=datetime.UTC),
        "gone": math.nan,
    }
    late, model = sl.LateLabels(sl.LinearRegressor()), sl.LinearRegressor()
    for i in range(3):
        late.predict_one(("order", i), x)
        model.learn_one(x, i)
    with pytest.raises(ValueError, match="'a'"):
        late.predict_one("bad", {"a": math.inf})
    with pytest.raises(ValueError, match="label"):
        late.label_one(("order", 0), "much")
    late.save("late")
    late = sl.load("late")
    for i in range(3):
        late.label_one(("order", i), i)
    assert (late.counts["waiting"], late.model.weights) == (0, model.weights)


@pytest.mark.parametrize(
    ("flags", "fault"),
    [
        ("--label-wait 5", "needs --id"),
        ("--id id --default-label ham", "needs --label-wait"),
        ("--id id --label-wait 2h", "unless --time"),
        ("--id id --label-wait soon", "must be like 5000"),
        ("--id id --label-wait 50 --max-waiting 50", "larger --max-waiting"),
        ("--id id --label-wait 5 --default-label ham", "does not fit 'y'"),
        ("--id id --label-wait 500", "end of its wait"),
        ("--id id --label-wait 6 --checkpoint run", "another --label-wait"),
    ],
)
def test_mistakes(train, refused, flags, fault):
    write("events.csv", events(40, regression=True))
    train("events.csv --id id --label-wait 5 --checkpoint run")
    assert fault in refused(f"train events.csv --model linear {flags}")


def test_a_saved_model_goes_on_matching_labels_by_its_id_column(train):
    write("events.jsonl", events(40))
    train(f"events.jsonl {FLAGS} --save model")
    result = train("events.jsonl --from model")
    assert result["late_labels"]["matched"] == 40
    assert result == train("events.jsonl --from model --id id")


def test_labels_that_match_no_row_are_counted_when_nothing_is_learned(refused):
    Path("events.csv").write_text("id,x,y\n1,0.5,\n2,0.7,\n8,,1.5\n9,,2.5\n")
    assert "2 labels matched no row" in refused("train events.csv --model linear --id id")
