"""A row means one thing, whichever way it comes in."""

import datetime
import pickle
import uuid
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import streamlearn as sl

from .ways_in import (
    assert_alike,
    by_command,
    by_every_way,
    by_reader,
    by_records,
    records_of,
    write,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:'at' is given in UTC")

FILES = ["t.csv", "t.jsonl", "t.parquet"]
KINDS = {"n": "number", "flag": "number"}
KINDS |= {"user": "category", "city": "category", "at": "date", "note": "text"}
FLAGS = "--task regression " + " ".join(f"--kind {name}={kind}" for name, kind in KINDS.items())
DECLARED = {"categorical": ["user"], "text": ["note"]}


@st.composite
def tables(draw):
    zone = draw(st.sampled_from([None, ZoneInfo("Asia/Tokyo"), ZoneInfo("America/New_York")]))
    hours = st.integers(0, 20_000).map(
        lambda h: datetime.datetime.fromtimestamp(1.7e9 + 3600 * h, zone or datetime.UTC)
    )
    cells = {
        "n": st.integers(-(10**6), 10**6).map(lambda n: n / 8),
        "flag": st.booleans(),
        "user": st.sampled_from([7, 48213, 123_456_789_012]),
        "city": st.sampled_from(["Lyon", "São Paulo", "a,b", 'the "Hague"']),
        "at": hours.map(lambda time: time.replace(tzinfo=zone)),
        "note": st.text("abÉİΣς_ 1,.!é\u0301", min_size=1).map("word {}".format),
    }
    target = {"y": st.integers(-100, 100).map(lambda y: y / 4)}
    gappy = {name: st.none() | cell | cell for name, cell in cells.items()}
    rest = st.lists(st.fixed_dictionaries(gappy | target), min_size=5, max_size=25)
    rows = [draw(st.fixed_dictionaries(cells | target)), *draw(rest)]
    return [{name: row[name] for name in [*cells, "y"]} for row in rows]


@pytest.mark.slow
@pytest.mark.parametrize(("family", "tolerance"), [("Linear", 1e-6), ("Auto", 2e-3)])
@settings(max_examples=6)
@given(table=tables())
def test_one_table_gives_one_model(cli, train, family, tolerance, table):
    rows = [{name: row[name] for name in KINDS} for row in table]
    targets = [row["y"] for row in table]
    looped, framed = (getattr(sl, f"{family}Regressor")(**DECLARED) for _ in range(2))
    for x, y in zip(rows, targets, strict=True):
        looped.learn_one(x, y)
    framed.learn_many(pd.DataFrame(rows), targets)
    expected = [looped.predict_one(x) for x in rows]
    assert_alike({"frame": framed.predict_many(rows)}, expected, tolerance)

    looped.save("python.sl")
    for path in FILES:
        write(path, table)
        found = by_reader(looped, path, kinds=KINDS, task="regression")
        assert_alike(found | {"command": by_command(cli, "python.sl", path)}, expected, tolerance)
        train(f"{path} {FLAGS} --model {family.lower()} --save {path}.sl")
    for taught_by in FILES:
        model = sl.load(f"{taught_by}.sl")
        for path in FILES:
            found = by_records(model, path) | by_reader(model, path, kinds=KINDS, task="regression")
            found["command"] = by_command(cli, f"{taught_by}.sl", path)
            assert_alike(found, expected, tolerance)


def orders(n=120):
    rng = np.random.default_rng(0)
    for i in range(n):
        tags = rng.choice(["red", "big", "old"], rng.integers(3), replace=False).tolist()
        age, city = int(rng.integers(20, 60)), ["Lyon", "Oslo"][i % 2]
        yield {
            "uuid": f"order-{i}",
            "user": {"age": age, "city": city},
            "tags": tags,
            "scores": [i % 3, i % 5],
            "y": age / 10 + 3 * ("red" in tags) + (city == "Oslo") + 0.5,
        }


@pytest.mark.parametrize("path", ["t.jsonl", "t.parquet"])
@pytest.mark.parametrize("family", ["linear", "kernel"])
def test_nested_values_and_tags(cli, train, path, family):
    train(f"{write(path, list(orders()))} --model {family} --save m")
    model = sl.load("m")
    assert_alike(by_records(model, path) | by_reader(model, path), by_command(cli, "m", path), 1e-4)


def test_raw_records_teach_a_loaded_model_as_their_file_does(train):
    def lines(first):
        colours = ["Teal", "TEAL", " teal.", "red", "NA"] if first else ["red", "Blue", "?"]
        return [
            {"Size": f"{i % 7},5", "colour": colours[i % len(colours)], "k": -999 if i % 4 else i}
            | {"y": ["spam", "Ham", "SPAM"][i % 3]}
            for i in range(first, first + 60)
        ]

    train(f"{write('a.csv', lines(0))} --missing=-999,?,NA --save a")
    train(f"{write('b.csv', lines(60))} --from a --save b")
    looped, batched, records = sl.load("a"), sl.load("a"), records_of("b.csv")
    for record in records:
        looped.learn_one(record, record["y"])
    frame = pd.read_csv("b.csv")
    batched.learn_many(frame.rename(columns=str.lower), frame["y"])
    for model in looped, batched:
        assert model.classes == ["Ham", "spam"]
        assert model.weights == pytest.approx(sl.load("b").weights)


@pytest.fixture
def homes(train):
    rows = [
        {"area": 50 + i % 40, "zip": ["01234", "98765"][i % 2], "built": f"{13 + i % 9}/03/2001"}
        | {"price": 100.5 + i % 40 + 50 * (i % 2)}
        for i in range(200)
    ]
    train(f"{write('homes.csv', rows)} --save m")
    return sl.load("m")


def test_other_spellings_of_a_record(homes):
    expected = homes.predict_one({"area": "60", "zip": "01234", "built": "02/03/2001"})
    other = {"Area": 60, "zip": 1234, "built": datetime.date(2001, 3, 2), "price": 1e9}
    assert homes.predict_one(other) == pytest.approx(expected)
    assert sum(homes.explain_one(other).values()) == pytest.approx(expected)
    assert pickle.loads(pickle.dumps(homes)).predict_one(other) == pytest.approx(expected)
    assert sl.merge([homes, homes]).predict_one(other) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ({"area": "12o.5"}, "feature 'area': '12o.5' is not a number"),
        ({"built": "soon"}, "feature 'built': 'soon' is not a date"),
        ({"area": [1, 2]}, "feature 'area' must be"),
    ],
)
def test_a_cell_that_the_reader_would_refuse_is_refused(homes, x, message):
    for call in (homes.predict_one, lambda x: homes.learn_one(x, 1.0)):
        with pytest.raises((TypeError, ValueError), match=message):
            call(x)
    with pytest.raises((TypeError, ValueError), match=f"row 1: {message}"):
        homes.learn_many([{"area": 1}, x], [1, 2])
    assert homes.n_learned == 200


def shops(names, n):
    rows = ((i % 3, i % len(names)) for i in range(n))
    return [{"a": a, "shop": names[shop], "y": 10.5 * (shop % 2)} for a, shop in rows]


def test_the_reader_can_go_by_a_model_s_decisions(cli, train):
    names = [f"s{i}" for i in range(40)]
    train(f"{write('a.csv', shops(names, 800))} --save m")
    model, path = sl.load("m"), write("b.csv", shops(names, 40))
    assert next(sl.read(path))[0] == {"a": 0}  # so few rows make a shop look like an identifier
    assert_alike(by_reader(model, path, model=model), by_command(cli, "m", path), 1e-5)
    with pytest.raises(ValueError, match="one that the command taught"):
        sl.read(path, model=sl.LinearRegressor())


@pytest.mark.parametrize("words", [["false", "true"], ["False", "True"]])
def test_a_file_s_truths_are_known_as_booleans_and_as_numbers(train, words):
    train(f"{write('t.csv', shops(words, 200))} --save m")
    model = sl.load("m")
    for values in [False, True], [0, 1], [0.0, 1.0]:
        found = [model.predict_one({"shop": value, "a": 1}) for value in values]
        assert found == pytest.approx([0, 10.5], abs=0.5)
        assert model.predict_many(pd.DataFrame({"shop": values, "a": 1})).tolist() == pytest.approx(
            found
        )


def test_python_s_booleans_and_a_file_s_truths_do_not_meet_in_silence():
    booleans, path = shops([False, True], 20), write("t.csv", shops(["false", "true"], 20))
    pairs = [({"shop": row["shop"]}, row["y"]) for row in booleans], list(sl.read(path))
    for taught, served in pairs, pairs[::-1]:
        model = sl.LinearRegressor()
        model.learn_many(*zip(*taught, strict=True))
        with pytest.warns(RuntimeWarning, match="'shop' was learned as"):
            model.predict_one(served[0][0])


def test_a_code_is_known_without_its_leading_zeros():
    model = sl.LinearRegressor(categorical=["zip"])
    model.learn_many([{"zip": "00501"}, {"zip": "98765"}] * 50, [0, 10] * 50)
    assert model.predict_one({"zip": 501}) == model.predict_one({"zip": "00501"})


@pytest.mark.parametrize("family", ["linear", "auto"])
def test_a_merge_joins_the_spellings_of_a_category(train, family):
    for name, words in ("a", ["Paris", "Rome"]), ("b", ["PARIS", "ROME"]):
        train(f"{write('t.csv', shops(words, 300))} --model {family} --save {name}")
    a, b = sl.load("a"), sl.load("b")
    in_python = a.clone()
    in_python.learn_many([{"shop": "Paris"}, {"shop": "Rome"}] * 100, [0, 10.5] * 100)
    for models in [a, b], [in_python, b]:
        found = sl.merge(models).predict_many([{"shop": "paris"}, {"shop": "ROME"}])
        assert found == pytest.approx([0, 10.5], abs=0.5)


def test_a_merge_refuses_other_kinds_and_other_spellings_of_classes(train):
    for name, labels in ("a", ["Ham", "Spam"]), ("b", ["Ham", "SPAM"]):
        write("t.csv", [{"u": i % 4, "y": labels[i % 2]} for i in range(40)])
        train(f"t.csv --save {name}")
    train("t.csv --kind u=category --save c")
    with pytest.raises(ValueError, match="'Spam' in one is 'SPAM' in another"):
        sl.merge(map(sl.load, "ab"))
    with pytest.raises(ValueError, match="'u' is of the kind number in one and category"):
        sl.merge(map(sl.load, "bc"))


@pytest.mark.parametrize(
    ("labels", "raw"), [([0, 1], ["0", "1"]), (["Ham", "Spam"], ["ham", "SPAM"])]
)
def test_late_labels_are_scored_as_they_are_learned(train, labels, raw):
    train(f"{write('t.csv', [{'a': i % 2, 'y': labels[i % 2]} for i in range(99)])} --save m")
    late = sl.LateLabels(sl.load("m"))
    for i in range(10):
        late.predict_one(i, {"a": str(i % 2)})
        late.label_one(i, raw[i % 2])
    assert (late.error, late.model.classes) == (0, labels)


@pytest.mark.parametrize(
    ("labels", "later", "warning"),
    [([0, 1], ["1o"], "'1o' is a new class"), (["a", "b"], ["Eggs", "eggs"], "different classes")],
)
def test_a_label_that_the_reader_would_not_have_made_a_class(train, labels, later, warning):
    train(f"{write('t.csv', [{'a': i % 3, 'y': labels[i % 2]} for i in range(40)])} --save m")
    with pytest.warns(RuntimeWarning, match=warning):
        sl.load("m").learn_many([{"a": 1}] * len(later), later)


def test_a_feature_of_vowpal_wabbit_may_be_called_weight(cli, train):
    Path("t.vw").write_text("".join(f"{i % 9}.5 | weight:{i % 9} tag\n" for i in range(99)))
    train("t.vw --save m")
    assert_alike(by_reader(sl.load("m"), "t.vw"), by_command(cli, "m", "t.vw"), 1e-5)


def test_waiting_records_are_saved_whole(train):
    records = list(orders())
    train(f"{write('t.jsonl', records)} --save m")
    late = sl.LateLabels(sl.load("m"))
    late.predict_one("a", records[1] | {"tags": ["red"]})
    late.save("late")
    records[1]["user"]["age"] = 1000
    loaded = sl.load("late")
    for own in late, loaded:
        own.label_one("a", 50.0)
    assert loaded.model.weights == late.model.weights


def hourly(zones):
    start = datetime.datetime(2024, 2, 1, tzinfo=datetime.UTC)
    times = [
        (start + datetime.timedelta(hours=i // len(zones))).astimezone(zones[i % len(zones)])
        for i in range(2400)
    ]
    return [{"at": time, "y": int(time.hour < 12)} for time in times]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "zones"),
    [
        ("t.parquet", ["Asia/Tokyo"]),
        ("t.parquet", ["Europe/Paris"]),
        ("t.csv", ["Asia/Tokyo", "UTC", "America/New_York"]),
    ],
)
@pytest.mark.parametrize("teacher", ["command", "read", "read_batches", "dicts"])
def test_one_clock_for_every_way_in(cli, train, path, zones, teacher):
    table = hourly(list(map(ZoneInfo, zones)))
    write(path, table)
    rows, labels = [{"at": row["at"]} for row in table], [row["y"] for row in table]
    if teacher == "command":
        train(f"{path} --save m")
    else:
        model = sl.LinearClassifier()
        pairs = {"read": sl.read(path), "dicts": zip(rows, labels, strict=True)}
        for x, y in pairs.get(teacher) or sl.read_batches(path):
            (model.learn_many if teacher == "read_batches" else model.learn_one)(x, y)
        model.save("m")
    model = sl.load("m")
    found = by_reader(model, path) | {"command": by_command(cli, "m", path)}
    found["dicts"] = model.predict_many(rows)
    if path.endswith(".parquet"):
        found["pandas"] = model.predict_many(pd.read_parquet(path)[["at"]])
    assert_alike(found, labels)


def test_the_reader_yields_utc_whose_offset_survives_copying():
    table = hourly([ZoneInfo("Europe/Paris")])
    (x, _), (X, _) = next(sl.read(write("t.csv", table))), next(sl.read_batches("t.csv"))
    assert x["at"] == datetime.datetime(2024, 2, 1)
    assert X["at"].type == pa.timestamp("us")
    model = sl.LinearRegressor()
    model.learn_many([{"at": row["at"]} for row in table], [row["y"] for row in table])
    places = [2000, 0, 1500]
    expected = [model.predict_one({"at": table[i]["at"]}) for i in places]
    assert model.predict_many(X.take(places)) == pytest.approx(expected)
    assert model.predict_one(pickle.loads(pickle.dumps(x))) == pytest.approx(expected[1])
    week = datetime.timedelta(7)
    moved = {"at": (x["at"] + week).replace(minute=0)}
    assert model.predict_one(moved) == model.predict_one({"at": table[0]["at"] + week})


def test_the_reader_warns_that_a_frame_of_its_times_would_be_in_utc():
    write("t.csv", hourly([ZoneInfo("Asia/Tokyo")]))
    with pytest.warns(UserWarning, match="'at' is given in UTC; .* like_train=True"):
        X, _ = next(sl.read_batches("t.csv"))
    assert pl.from_arrow(X)["at"][0].hour == 0
    assert pl.from_arrow(next(sl.read_batches("t.csv", like_train=True))[0])["at"][0].hour == 9


STEPS = np.arange(60) % 3
NO_WARNINGS = pytest.mark.filterwarnings("error::UserWarning")
UUIDS = [uuid.uuid5(uuid.NAMESPACE_DNS, name).bytes for name in "abc"]


def steps_table(**columns):
    return pa.table(columns | {"a": np.arange(60) % 7 / 2, "y": 10 * STEPS + 0.5})


def parquet(table, path="t.parquet"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(table), path)
    return path


def waits(unit):
    return pa.array((90 * STEPS).astype("m8[s]").astype(f"m8[{unit}]"), mask=np.arange(60) == 9)


@pytest.mark.filterwarnings("ignore:'wait' is given in")
@pytest.mark.parametrize("teacher", ["command", "read", "read_batches"])
def test_a_duration_is_seconds_by_every_way_in(cli, train, teacher):
    paths = [parquet(steps_table(wait=waits(u)), f"{u}.parquet") for u in ("ms", "s", "us", "ns")]
    train("s.parquet --save m")
    expected, model = by_command(cli, "m", "s.parquet"), sl.LinearRegressor()
    if teacher != "command":
        for x, y in getattr(sl, teacher)(paths[0]):
            (model.learn_one if teacher == "read" else model.learn_many)(x, y)
        model.save("m")
    model = sl.load("m")
    for path in paths:
        found = (by_every_way if teacher == "command" else by_reader)(model, path)
        found["list"] = model.predict_many(
            pickle.loads(pickle.dumps([x for x, _ in sl.read(path)]))
        )
        assert_alike(found | {"command": by_command(cli, "m", path)}, expected, 1e-5)


@pytest.mark.filterwarnings("ignore:'wait' is given in")
def test_a_model_from_format_1_takes_a_duration_as_it_is_stored():
    path = parquet(steps_table(wait=waits("ms")))
    old = Path(__file__).parents[1] / "fixtures/format-1/zoned-read.sl"
    read, batched, plain = (sl.load(old) for _ in range(3))
    for x, y in sl.read(path):
        read.learn_one(x, y)
        plain.learn_one({name: float(value) for name, value in x.items()}, y)
    batched.learn_many(*next(sl.read_batches(path)))
    rows = [{"wait": 90_000.0 * step} for step in range(3)]
    found = {"read": read.predict_many(rows), "read_batches": batched.predict_many(rows)}
    assert_alike(found, plain.predict_many(rows), 1e-3)


@pytest.mark.filterwarnings("ignore:'wait' is given in")
def test_a_waiting_duration_is_saved_with_its_unit():
    x, _ = list(sl.read(parquet(steps_table(wait=waits("ms")))))[1]
    late = sl.LateLabels(sl.LinearRegressor())
    late.model.learn_many([{"wait": 0}, {"wait": 100}], [0, 1])
    late.predict_one("a", x)
    late.save("late")
    loaded = sl.load("late")
    for own in late, loaded:
        own.label_one("a", 50.0)
    assert loaded.model.weights == late.model.weights


def indexed(index):
    return steps_table().to_pandas().set_axis(index)


@NO_WARNINGS
@pytest.mark.parametrize(
    "table",
    [
        indexed(pd.Index(np.arange(60) * 3 % 61, name="key")),
        indexed(pd.RangeIndex(60, name="key")),
        indexed(pd.date_range("2024-01-01", periods=60, freq="8h", name="when")),
        indexed(pd.Index(np.array(list("pqr"))[STEPS], name="shop")),
        indexed(pd.MultiIndex.from_arrays([STEPS, np.arange(60) % 2], names=["u", "v"])),
        steps_table(u=pa.array([UUIDS[step] for step in STEPS], pa.uuid())),
        steps_table(b=[UUIDS[step] for step in STEPS]),
        steps_table(b=[b"text %d" % step for step in STEPS]),
        steps_table(user=[{"age": 30 + step} for step in STEPS.tolist()]),
    ],
    ids=["id", "range", "times", "repeats", "levels", "uuid", "bytes", "text", "struct"],
)
def test_parquet_s_own_kinds_of_column(cli, train, table):
    train(f"{parquet(table)} --save m")
    assert_alike(by_every_way(sl.load("m"), "t.parquet"), by_command(cli, "m", "t.parquet"), 1e-5)


def test_partitions_are_columns_or_are_said_to_be_missing(cli, train):
    for step in range(3):
        part = parquet(steps_table().filter(step == STEPS), f"t.parquet/shop=s{step}/0.parquet")
    train("t.parquet --save m")
    model = sl.load("m")
    assert_alike(by_every_way(model, "t.parquet"), by_command(cli, "m", "t.parquet"), 1e-5)
    with pytest.warns(UserWarning, match="'shop' is left out; like_train=True"):
        sl.read("t.parquet/*/*.parquet")
    with pytest.warns(RuntimeWarning, match=r"lacks columns .*\['shop'\]"):
        model.predict_many(pq.ParquetFile(part).read())


@pytest.mark.parametrize(
    ("table", "warning"),
    [
        (indexed(pd.Index(STEPS, name="shop")), "the target is 'shop', not 'y'"),
        (steps_table(b=[[b"ok", b"\xff", b"no"][step] for step in STEPS]), "'b' has other values"),
        (steps_table(w=waits("s"), tags=[["x"]] * 60), "'w' has other values"),
        (
            "".join(f"{step}  {step % 2}  {step}.5\n" for step in STEPS),
            "'column2' has other values",
        ),
    ],
    ids=["index", "bytes", "nested", "aligned"],
)
def test_the_reader_says_what_a_model_cannot_put_right(cli, train, table, warning):
    Path("t").write_text(table) if isinstance(table, str) else parquet(table, "t")
    train("t --save m")
    with pytest.warns(UserWarning, match="like_train=True") as caught:
        sl.read("t")
    assert any(warning in str(each.message) for each in caught)
    assert_alike(by_reader(sl.load("m"), "t", like_train=True), by_command(cli, "m", "t"), 1e-5)


@NO_WARNINGS
@pytest.mark.parametrize("n_words", [1, 600])
def test_sparse_arff(cli, train, n_words):
    words = "".join(f"@attribute w{j} numeric\n" for j in range(n_words))
    header = f"@relation r\n@attribute shop {{7,8,9}}\n{words}@attribute y real\n@data\n"
    rows = (f"{{0 {7 + s},{'1 2,' if s == 1 else ''}{n_words + 1} {s}.5}}\n" for s in STEPS)
    Path("t.arff").write_text(header + "".join(rows))
    train("t.arff --save m")
    model, zero = sl.load("m"), 0 if n_words == 1 else None  # a wide file's zeros are left out
    records = [{"shop": str(7 + s), "w0": 2 if s == 1 else zero, "y": s} for s in STEPS]
    found = by_reader(model, "t.arff") | {"records": model.predict_many(records)}
    assert_alike(found, by_command(cli, "m", "t.arff"), 1e-5)
