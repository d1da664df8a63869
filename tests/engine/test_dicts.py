"""What compiled code does with a dict by itself: times, new words, and going without the lock."""

import datetime
import enum
import math
import threading

import numpy as np
import pandas as pd
import pytest

import streamlearn as sl
from streamlearn._core.rows.name_cache import NameCache
from streamlearn._encoding.time_features import time_features
from streamlearn._encoding.times import Calendar, UtcTime
from streamlearn._estimators.engine import Engine

from .support import loop, make, state

TOKYO = datetime.timezone(datetime.timedelta(hours=9))
DAY = 86_400_000_000


class Plain(dict):
    """The compiled reader declines anything but an exact dict."""


@pytest.fixture
def rows_left_to_python(monkeypatch):
    rows, finish = [], Engine.finish_learning
    monkeypatch.setattr(Engine, "finish_learning", lambda *a: (rows.append(a[2]), finish(*a)))
    return rows


def times(n):
    """From 1800 to 2200, with leap days and the ends of years among them."""
    offsets = np.random.default_rng(0).integers(0, 146_097 * DAY, n - 3).tolist()
    drawn = [datetime.datetime(1800, 1, 1) + datetime.timedelta(microseconds=m) for m in offsets]
    edges = (2000, 2, 29), (1900, 3, 1), (1969, 12, 31, 23, 59, 59, 999_999)
    return drawn + [datetime.datetime(*edge) for edge in edges]


@pytest.mark.twin
def test_a_time_stands_for_its_weekday_its_waves_and_its_age():
    for time in times(20):
        days = (time - datetime.datetime(1970, 1, 1)) / datetime.timedelta(days=1)
        expected = {time.strftime("%A"): 1.0, "days": days}
        cycles = ("day", days, (1, 2, 3)), ("year", math.floor(days) / 365.2425, (1, 2))
        for cycle, turns, harmonics in cycles:
            for h in harmonics:
                expected[f"cos {h} of {cycle}"] = math.cos(math.tau * h * turns) / math.sqrt(h)
                expected[f"sin {h} of {cycle}"] = math.sin(math.tau * h * turns) / math.sqrt(h)
        features = time_features("when", Calendar().microseconds(time), has_trend=True)
        found = {feature.detail: value for feature, [value] in features if not math.isnan(value)}
        assert found == pytest.approx(expected, abs=1e-9)


@pytest.mark.twin
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize(
    "convert",
    [
        lambda time: time,
        datetime.datetime.date,
        pd.Timestamp,
        lambda time: time.replace(tzinfo=TOKYO),
        lambda time: UtcTime.of(time, datetime.timedelta(hours=-5.5)),
    ],
)
def test_times_are_read_as_python_reads_them(convert, standardize, rows_left_to_python):
    rows = [{"a": i % 3, "when": convert(time), "b": 0.5} for i, time in enumerate(times(60))]
    y = [float(x["when"].month) for x in rows]
    fast, plain = (sl.LinearRegressor(standardize=standardize) for _ in range(2))
    expected = loop(plain, map(Plain, rows), y)
    rows_left_to_python.clear()
    assert loop(fast, rows, y) == pytest.approx(expected, abs=1e-12)
    assert state(fast) == state(plain)
    assert len(rows_left_to_python) <= 8  # those that bring a weekday


def test_odd_times_are_read_as_python_reads_them():
    class Shifted(datetime.datetime):
        def replace(self, **_):
            return datetime.datetime(2001, 1, 1)

    odd = [
        pd.NaT,
        np.datetime64("2024-05-06T07:08"),
        Shifted(2024, 5, 6),
        UtcTime.of(datetime.datetime(2024, 5, 6, tzinfo=TOKYO), datetime.timedelta(hours=2)),
    ]
    model = sl.LinearRegressor()
    loop(model, [{f"t{j}": time for j in range(3)} for time in times(50)], range(50))
    for x in [*({"t0": time} for time in odd), {"new": times(4)[0]}]:
        assert model.predict_one(x) == pytest.approx(model.predict_one(Plain(x)), abs=1e-12)


def test_a_date_that_a_file_marked_as_missing_is_missing_in_a_dict(tmp_path):
    lines = [f"{time.date()},{time.weekday()}.5" for time in times(60)]
    (path := tmp_path / "dates.csv").write_text("\n".join(["when,y", *lines]))
    model = sl.train(path, model="linear", missing=["1970-01-01"]).model
    assert model.predict_one({"when": datetime.date(1970, 1, 1)}) == model.predict_one({})


def words(n):
    ids = np.random.default_rng(0).zipf(1.3, (n, 6)).tolist()
    return [{f"w{i}": row.count(i) for i in row} for row in ids], [row[0] % 2 for row in ids]


@pytest.mark.twin
@pytest.mark.parametrize("family", ["linear", "kernel"])
def test_new_words_are_added_as_python_adds_them(family, rows_left_to_python):
    rows, y = words(120)
    fast, plain = make(family), make(family)
    expected = loop(plain, map(Plain, rows), y, proba=True)
    assert loop(fast, rows[:70], y[:70], proba=True) == list(map(pytest.approx, expected[:70]))
    rows_left_to_python.clear()
    loop(fast, rows[70:], y[70:])
    assert state(fast) == state(plain)
    assert len(rows_left_to_python) < 8


@pytest.mark.twin
@pytest.mark.parametrize("n_other_names", [0, 100])
def test_names_with_the_same_bytes_are_different_features(n_other_names):
    narrow, wide = "of", "景"
    assert hash(narrow) == hash(wide)
    model = sl.LinearRegressor(standardize=False)
    model.learn_one({f"w{i}": 1.0 for i in range(n_other_names)}, 0.0)
    loop(model, [{narrow: 1.0}, {wide: 1.0}] * 30, [1.0, -1.0] * 30)
    assert model.predict_one({narrow: 1.0}) > 0.5
    assert model.predict_one({wide: 1.0}) < -0.5


@pytest.mark.twin
def test_a_name_cache_takes_names_until_it_is_half_full_and_again_once_cleared():
    cache = NameCache(3)
    digests = [5 + len(cache.digests) * i for i in range(6)]  # all want the same slot
    for _ in range(2):
        for coordinate, digest in enumerate(digests, 1):
            cache.put(cache.slot_of(digest), digest, coordinate)
        assert [cache.coordinates[cache.slot_of(d)] for d in digests] == [1, 2, 3, 4, 0, 0]
        cache.clear()
        assert not cache.coordinates.any()


@pytest.mark.twin
def test_random_features_round_alike_for_any_order_of_the_keys():
    rng = np.random.default_rng(0)
    rows = [dict(enumerate(row)) for row in rng.normal(size=(12, 20)).tolist()]
    shuffled = [{j: x[j] for j in rng.permutation(20).tolist()} for x in rows]
    options = {"kernel": sl.kernels.Gaussian(4.0), "compression": sl.RandomFeatures(32)}
    served = [loop(sl.KernelRegressor(**options), own, range(12)) for own in (rows, shuffled)]
    assert served[1] == pytest.approx(served[0], rel=1e-12)


def test_a_refused_row_adds_no_word():
    model = sl.LinearClassifier()
    loop(model, *words(50))
    before = state(model)
    for x, y, w in ({"new": 1, "bad": []}, 0, 1), ({"new": 1}, None, 1), ({"new": 1}, 0, -1):
        with pytest.raises((TypeError, ValueError)):
            model.learn_one(x, y, w)
    model.learn_one({"new": 1}, 0, 0.0)
    assert state(model) == before


def test_a_word_that_was_taken_back_is_forgotten():
    model, twin = sl.LinearRegressor(), sl.LinearRegressor()
    for own in model, twin:
        loop(own, [{"a": 1.0}, {"a": 2.0, "b": 1.0}], [0.0, 1.0])
    size = model._engine.vocabulary.size
    model._engine.vocabulary.add_plain(["first"], {"first": 1.0})
    model.predict_one({"first": 1.0})
    model._engine.forget_features(size)
    for own in model, twin:
        loop(own, [{"second": 1.0}, {"first": 3.0}], [5.0, -5.0])
    assert state(model) == state(twin)


class CountedLock:
    def __init__(self):
        self.n_taken = 0

    def __enter__(self):
        self.n_taken += 1

    def __exit__(self, *_):
        pass


def n_locks_taken(model, x, y):
    model._engine._lock = lock = CountedLock()
    model.predict_one(x)
    model.learn_one(x, y)
    return lock.n_taken


def test_only_a_lone_thread_goes_without_the_lock():
    model = sl.LinearClassifier()
    loop(model, [{"a": 1.0}] * 3, [0, 1, 0])
    assert n_locks_taken(model, {"a": 2.0}, 1) == 0
    (thread := threading.Thread(target=model.predict_one, args=({"a": 1.0},))).start()
    thread.join()
    assert n_locks_taken(model, {"a": 2.0}, 1) == 2


def test_keys_whose_hashes_run_python_are_looked_up_under_the_lock():
    Name = enum.IntEnum("Name", "A")
    model = sl.LinearClassifier()
    loop(model, [{1: 1.0}] * 3, [0, 1, 0])
    assert n_locks_taken(model, {1: 2.0}, 1) == 0
    assert n_locks_taken(model, {Name.A: 2.0}, 1) == 2
    assert n_locks_taken(model, {1: 2.0}, Name.A) == 1
    assert model.n_learned == 6
