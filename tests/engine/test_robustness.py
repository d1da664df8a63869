"""Streams that break other online learners."""

import math
import threading
import warnings

import numpy as np
import pytest

import streamlearn as sl

from .support import as_rows, every_family, every_task, loop, make, messy_stream, state


@every_family
def test_a_timestamp_feature_does_not_diverge(family):
    model = make(family, "Regressor")
    loop(model, [{"t": 1.7e9 + i} for i in range(2000)], [1, 2] * 1000)
    assert 1 <= model.predict_one({"t": 1.7e9 + 2000}) <= 2


@every_family
@pytest.mark.parametrize("outlier", [1000, 1e12, -1e300])
@pytest.mark.parametrize(
    ("position", "constant_start"), [(0, 0), (1, 0), (5, 0), (400, 0), (50, 80)]
)
def test_one_wild_feature_does_not_stop_learning(family, outlier, position, constant_start):
    a = np.r_[np.zeros(constant_start), np.random.default_rng(0).choice([-1.0, 1.0], 1001)]
    a[position] = outlier
    served = make(family).test_then_train(a[:, None], a > 0)
    assert np.mean(served[-500:] != (a[-500:] > 0)) < 0.05


@every_family
@pytest.mark.parametrize("position", [0, 2, 999])
def test_one_wild_target_is_soon_forgotten(family, position):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(position + 2000, 2))
    y = 10 + X[:, 0] + 0.2 * rng.normal(size=len(X))
    spoiled = np.where(np.arange(len(y)) == position, 1e9, y)
    clean, hit = (make(family, "Regressor").test_then_train(X, t) - y for t in (y, spoiled))
    assert np.linalg.norm(hit[-300:]) < 2 * np.linalg.norm(clean[-300:])


@every_family
@pytest.mark.parametrize("far", [-1e6, 1e300])
def test_probabilities_stay_probabilities_far_from_the_data(family, far):
    a = np.random.default_rng(0).uniform(0, 3, 500)
    model = make(family)
    model.learn_many(a[:, None], a.astype(int))
    chances = list(model.predict_proba_one({0: far}).values())
    assert min(chances) >= 0
    assert sum(chances) == pytest.approx(1)


@pytest.mark.parametrize(("clip", "outlier"), [(5.0, None), (None, None), (None, 1e3), (None, 1e9)])
@pytest.mark.parametrize("target_follows", [True, False])
def test_protection_while_learning_does_not_cap_what_is_served(clip, outlier, target_follows):
    a = np.random.default_rng(0).uniform(1, 3, 1000)
    y = a.copy()
    if outlier:
        a[500] = outlier
        y[500] = outlier if target_follows else 2
    model = sl.LinearRegressor(clip=clip)
    model.learn_many(a[:, None], y)
    assert model.predict_one({0: 10}) == pytest.approx(10, abs=0.5)


@every_family
@pytest.mark.parametrize(
    ("scale", "shift"), [(1e6, 0), (1e-6, 0), (1, 1e6), (1e-200, 0), (1e150, 0)]
)
def test_units_do_not_matter(family, scale, shift):
    X = np.random.default_rng(0).normal(size=(300, 2))
    y = np.sin(X[:, 0]) + X[:, 1]
    moved = X * [scale, 1] + [shift, 0]
    decisions = [make(family).test_then_train(rows, y > 0).tolist() for rows in (X, moved)]
    assert decisions[0] == decisions[1]
    expected = make(family, "Regressor").test_then_train(X, y)
    served = make(family, "Regressor").test_then_train(moved, y * scale + shift)
    np.testing.assert_allclose((served[1:] - shift) / scale, expected[1:], atol=1e-4)


@every_family
@pytest.mark.parametrize("labels", [(-1, 1), (2, 1), (False, True), ("no", "yes"), ((0, "a"), 0.5)])
def test_the_spelling_of_labels_does_not_matter(family, labels):
    X = np.random.default_rng(0).normal(size=(150, 2))
    y = (X[:, 0] > 0).astype(int).tolist()
    expected = [labels[i] for i in loop(make(family), as_rows(X), y)[1:]]
    served = loop(make(family), as_rows(X), [labels[i] for i in y])[1:]
    assert list(map(repr, served)) == list(map(repr, expected))


@every_family
def test_late_classes_features_and_categories_are_learned_without_a_reset(family):
    rng = np.random.default_rng(0)
    early = [{"a": a, "kind": "old"} for a in rng.normal(size=5000).tolist()]
    late = [
        {
            "a": rng.normal(),
            "b": rng.normal(),
            "kind": str(rng.choice(["old", "new"], p=[0.8, 0.2])),
        }
        for _ in range(3000)
    ]
    late[0]["kind"] = "new"

    def label(x):
        return "third" if x["kind"] == "new" else x["a"] + x.get("b", 0) > 0

    model = make(family)
    model.learn_many(early, [label(x) for x in early])
    model.learn_one(late[0], "third")
    assert np.mean([model.predict_one(x) == label(x) for x in early[:200]]) > 0.9
    served = model.test_then_train(late, [label(x) for x in late])
    assert np.mean([p == label(x) for p, x in zip(served, late, strict=True)][-500:]) > 0.9


@every_family
def test_the_spellings_of_missing_give_one_model_that_learns(family):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800, 4))
    y = X.sum(axis=1) > 0
    X[rng.random(X.shape) < 0.2] = np.nan
    with_nan = as_rows(X)
    with_none = [{k: None if math.isnan(v) else v for k, v in x.items()} for x in with_nan]
    left_out = [{k: v for k, v in x.items() if v is not None} for x in with_none]
    models = [make(family) for _ in range(3)]
    served = [
        loop(m, rows, y) for m, rows in zip(models, (with_nan, with_none, left_out), strict=True)
    ]
    assert state(models[0]) == state(models[1]) == state(models[2])
    assert np.mean((served[0] == y)[-300:]) > 0.78


@every_family
def test_presence_alone_is_learned(family):
    y = np.random.default_rng(0).random(400) < 0.3
    served = loop(make(family), [{"free": 1} if spam else {} for spam in y], y)
    assert served[-100:] == y[-100:].tolist()


@every_family
def test_the_caller_may_reuse_its_dict_or_array(family):
    X = np.random.default_rng(0).normal(size=(100, 2))
    fresh, by_dict, by_array, by_copies = (make(family) for _ in range(4))
    row, buffer = {}, np.zeros((1, 2))
    for x in X:
        buffer[0] = x
        row.update(enumerate(x.tolist()))
        by_dict.predict_one(row)
        row[1] = buffer[0, 1] = -row[1]  # between predicting and learning, too
        fresh.learn_one(dict(row), x[0] > 0)
        by_dict.learn_one(row, x[0] > 0)
        by_copies.learn_many(buffer.copy(), [x[0] > 0])
        by_array.learn_many(buffer, [x[0] > 0])
    assert state(by_dict) == state(fresh)
    assert state(by_array) == state(by_copies)


@pytest.mark.parametrize("family", ["linear", "features", "nystrom", "auto"])
def test_endless_categories_are_hashed_in_bounded_memory(family):
    model = make(family, max_features=2000)

    def learn_ids(start):
        ids = range(start, start + 12_000)
        model.learn_many([{"id": f"id{i}"} for i in ids], [i % 10 == 0 for i in ids])
        return model._raw_memory_usage

    with pytest.warns(RuntimeWarning, match="max_features=2,000") as caught:
        sizes = [learn_ids(0), learn_ids(100_000)]
    assert len(caught) == 1
    assert sizes[1] < 1.02 * sizes[0]
    if family != "nystrom":  # its centres are all taken
        loop(model, [{"id": "late"}, {"id": "another"}] * 300, [True, False] * 300)
        assert (model.predict_one({"id": "late"}), model.predict_one({"id": "another"})) == (
            True,
            False,
        )


@every_task
def test_batches_hash_as_the_loop_does(task):
    rows, y = messy_stream(400, task)
    rows = [x | {f"n{i}{j}": float(j) for j in range(30)} for i, x in enumerate(rows)]
    with warnings.catch_warnings(action="ignore"):
        expected = loop(make("linear", task, max_features=20), rows, y)
        served = make("linear", task, max_features=20).test_then_train(rows, y)
    assert served.tolist() == pytest.approx(expected, abs=1e-9)


@every_family
def test_threads_may_learn_predict_and_save_at_once(family, tmp_path):
    model = make(family)
    rows = [{"a": i % 5, f"new{i}": 1.0} for i in range(600)]

    def learn():
        for i in range(0, 600, 20):
            loop(model, rows[i : i + 10], [0, 1] * 5)
            model.learn_many(rows[i + 10 : i + 20], [0, 1] * 5)

    thread = threading.Thread(target=learn)
    thread.start()
    while True:
        model.predict_proba_one(rows[-1])
        model.save(tmp_path / "model")
        copy = sl.load(tmp_path / "model")
        assert copy.risk.n == copy.n_learned == max(0, len(copy._state()["features"]) - 1)
        if not thread.is_alive():
            break
    assert model.n_learned == 600


def test_a_diverging_constant_step_warns_and_stays_finite():
    model = sl.LinearRegressor(step=10.0, standardize=False)
    with pytest.warns(RuntimeWarning, match="diverged"):
        model.learn_many(np.full((200, 1), 100.0), np.ones(200))
    assert math.isfinite(model.predict_one({0: 1.0}))


@pytest.mark.parametrize("family", ["linear", "auto"])
@pytest.mark.parametrize("share", [0.01, 0.002])
def test_rare_large_targets_are_signal(family, share):
    rng = np.random.default_rng(0)
    x = (rng.random(30_000) < share).astype(float)
    model = make(family, "Regressor")
    model.learn_many(x[:, None], 1000 * x + rng.normal(size=len(x)))
    assert model.predict_many(np.array([[1.0], [0.0]])) == pytest.approx([1000, 0], abs=100)


@every_family
def test_a_stray_key_does_not_move_a_prediction(family):
    model = make(family, "Regressor")
    model.learn_many(*messy_stream(600, "Regressor"))
    x = {"a": 1010.0, "colour": "red"}
    strays = [x | {"note": "hello"}, x | {7: 5.0}]
    expected = pytest.approx([model.predict_one(x)] * 2)
    assert [model.predict_one(stray) for stray in strays] == expected
    assert model.predict_many(strays).tolist() == expected


def test_the_recent_loss_leaves_the_first_guess_behind():
    rng = np.random.default_rng(0)
    model = sl.LinearRegressor()
    model.learn_many(rng.normal(size=(2000, 1)), 1e6 + rng.normal(size=2000))
    assert model.risk.recent_loss == pytest.approx(1, abs=0.2)


def test_an_overflowing_kernel_warns_and_guarantees_nothing():
    X = np.random.default_rng(0).normal(size=(300, 2)) * 1e4
    model = sl.KernelRegressor(kernel=sl.kernels.Polynomial(3, 1.0), standardize=False, radius=1.0)
    with pytest.warns(RuntimeWarning, match="overflowed"):
        model.learn_many(X, X[:, 0])
    assert not model.risk.guaranteed


def test_an_array_after_a_frame_warns_that_the_names_differ():
    model = sl.LinearRegressor()
    model.learn_one({"age": 30}, 1.0)
    with pytest.warns(RuntimeWarning, match="such as 0, is a learned feature, such as 'age'"):
        model.predict_many(np.ones((1, 1)))
