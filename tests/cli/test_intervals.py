import json
from pathlib import Path

import numpy as np
import pytest

import streamlearn as sl
from streamlearn._runs.families import FAMILIES
from streamlearn._runs.training import Settings
from streamlearn._sources import Options

from . import data
from . import test_late_labels as late
from .data import assert_same_results

KEEP = "--checkpoint c --predictions p.csv"
NOISE = {"Lyon": 0.1, "Oslo": 1, "Pune": 10}


def noisy(rows):
    """The noise depends on the city."""
    rng = np.random.default_rng(2)
    return [x | {"y": round(x["y"] + NOISE[x["city"]] * rng.normal(), 3)} for x in rows]


@pytest.fixture
def rows():
    return data.write("d.csv", noisy(data.rows(1500, regression=True)))


def ends(name):
    lines = data.read(name)
    return np.array([[float(x["lower"] or "-inf"), float(x["upper"] or "inf")] for x in lines])


def scores(intervals, targets):
    is_finite = np.isfinite(intervals).all(axis=1)
    (lower, upper), y = intervals[is_finite].T, np.array(targets)[is_finite]
    return {"coverage": np.mean((lower <= y) & (y <= upper)), "mean_width": np.mean(upper - lower)}


def test_the_command_gives_the_librarys_intervals_and_scores_them(train, rows):
    model, y = sl.ConformalRegressor(sl.LinearRegressor(), level=0.8), [x["y"] for x in rows]
    expected = model.test_then_train_interval(list(map(data.features, rows)), y)
    result = train("d.csv --interval 0.8 --predictions p.csv --save m")
    assert Path("p.csv").read_text().startswith("row,prediction,lower,upper\n1,0,,\n")
    np.testing.assert_allclose(ends("p.csv"), expected, atol=1e-9)
    plain = train("d.csv")
    plain["metrics"] |= {"level": 0.8, **scores(expected, y)}
    assert_same_results(result, plain)
    assert sl.load("m").coverage == result["metrics"]["coverage"] == pytest.approx(0.8, abs=0.02)


def test_the_summary_the_report_and_inspect_show_them(cli, rows):
    out = cli("train d.csv --model linear --interval 0.8 --save m --report r.html").out
    facts = json.loads(cli("inspect m --json").out)
    assert (facts["model"], facts["interval"]) == ("LinearRegressor", 0.8)
    coverage, width = f"{facts['metrics']['coverage']:.2%}", f"{facts['metrics']['mean_width']:.4g}"
    for text in out, cli("inspect m").out, Path("r.html").read_text("utf-8"):
        assert all(part in text for part in (coverage, width, "the aim is 80%", "mean width"))


def test_too_few_rows_have_no_coverage(cli, train):
    data.write("d.csv", data.rows(10, regression=True))
    metrics = train("d.csv --task regression --interval 0.9")["metrics"]
    assert (metrics["coverage"], metrics["mean_width"]) == (None, None)
    assert "too few rows" in cli("train d.csv --model linear --task regression --interval 0.9").out


def test_predict_adds_the_ends_that_the_loaded_model_gives(cli, train, rows):
    train("d.csv --interval 0.9 --save m")
    assert cli("predict m d.csv --output p.csv").status == 0
    model, found = sl.load("m"), ends("p.csv")
    expected = [model.predict_interval_one(x) for x in data.read("d.csv")]  # of raw text
    np.testing.assert_allclose(found, expected, atol=1e-9)
    lyon, pune = (np.diff(found[[x["city"] == c for x in rows]]).mean() for c in ("Lyon", "Pune"))
    assert pune > 3 * lyon


@pytest.mark.parametrize("family", ["linear", "kernel", "neural"])
def test_a_wrapper_saved_from_python_predicts_and_learns_on(cli, rows, family):
    X, y = list(map(data.features, rows)), [x["y"] for x in rows]
    model = sl.ConformalRegressor(FAMILIES[family].regressor(), level=0.7, window=200)
    model.learn_many(X[:300], y[:300])
    model.save("m")
    assert "intervals at level 0.7" in cli("inspect m").out
    assert cli("predict m d.csv --output p.csv").status == 0
    np.testing.assert_allclose(ends("p.csv"), model.predict_interval_many(X), atol=1e-4)
    assert cli("train d.csv --from m --save m --predictions p.csv").status == 0
    np.testing.assert_allclose(ends("p.csv"), model.test_then_train_interval(X, y), atol=1e-2)
    assert (sl.load("m").n_learned, sl.load("m").window) == (1800, 200)


def test_from_adds_intervals_to_a_model_without(train, rows):
    train("d.csv --save m")
    train("d.csv --from m --interval 0.9 --save m")
    assert (sl.load("m").n_learned, sl.load("m").regressor.n_learned) == (1500, 3000)


@pytest.mark.parametrize("again", ["--interval 0.9", ""])
def test_a_resumed_run_is_as_an_unbroken_one(train, rows, again):
    expected = train("d.csv --interval 0.9 --predictions straight.csv")
    data.write("d.csv", rows[:1111])
    train(f"d.csv --interval 0.9 {KEEP} --checkpoint-every 70")
    with Path("p.csv").open("a") as file:
        file.write("1112,1,0,2\n1113,1")  # as after a kill
    data.write("d.csv", rows)
    assert_same_results(train(f"d.csv {again} {KEEP}"), expected)
    assert Path("p.csv").read_bytes() == Path("straight.csv").read_bytes()
    assert sl.load("c").coverage == expected["metrics"]["coverage"]


@pytest.mark.slow
@pytest.mark.parametrize(("flag", "rules"), [("", {}), ("--label-wait 40", {"wait_rows": 40})])
def test_late_labels_are_judged_by_the_interval_served_wherever_batches_are_cut(train, flag, rules):
    events = late.events(900, regression=True)
    cities = {event["id"]: event["city"] for event in events if "city" in event}
    events = [e | {"y": e["y"] * NOISE[cities[e["id"]]]} if "y" in e else e for e in events]
    script, served = sl.LateLabels(sl.ConformalRegressor(sl.LinearRegressor()), **rules), []
    for event in events:
        late.feed(script, [event])
        if "y" not in event:
            served.append(script.model.predict_interval_one(data.features(event)))

    flags = f"e.jsonl {late.FLAGS} --task regression --interval 0.9 {flag}"
    late.write("e.jsonl", events)
    result = train(f"{flags} --predictions straight.csv")
    np.testing.assert_allclose(ends("straight.csv"), served, atol=1e-9)
    assert result["metrics"]["coverage"] == script.model.coverage
    for n_events in 1001, len(events):
        late.write("e.jsonl", events[:n_events])
        resumed = train(f"{flags} {KEEP} --checkpoint-every 7")
    assert_same_results(resumed, result)
    assert Path("p.csv").read_bytes() == Path("straight.csv").read_bytes()


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        *((f"d.csv --interval {bad}", "between 0 and 1") for bad in ("90", "0", "1", "nan", "x")),
        ("d.csv --interval 0.9 --target city", "--interval needs --task regression"),
        ("d.csv --interval 0.9 --task classification", "--interval needs --task regression"),
        ("d.csv --interval 0.9 --workers 2", "--interval does not work with --workers"),
    ],
)
def test_what_cannot_have_intervals_is_refused_before_any_work(cli, rows, flags, reason):
    status, _, err = cli(f"train {flags} --checkpoint c --save m")
    assert status in (1, 2)
    assert reason in err
    assert [path.name for path in Path().iterdir()] == ["d.csv"]


def test_another_level_is_refused(train, refused, rows):
    train(f"d.csv --interval 0.9 {KEEP}")
    train("d.csv --checkpoint plain")
    kept = {path: path.read_bytes() for path in Path().iterdir()}
    assert "c was made with --interval 0.9" in refused(f"train d.csv --interval 0.8 {KEEP}")
    assert "made without --interval" in refused("train d.csv --interval 0.8 --checkpoint plain")
    assert "at level 0.9, not 0.8" in refused("train d.csv --interval 0.8 --from c")
    assert "c has intervals, so it cannot" in refused("train d.csv --from c --workers 1")
    assert {path: path.read_bytes() for path in Path().iterdir()} == kept


def test_settings_check_the_level():
    with pytest.raises(ValueError, match="interval must be a number between 0 and 1, not 90"):
        Settings(sources=["d.csv"], reading=Options(), interval=90)
