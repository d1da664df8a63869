"""Memory and time stay bounded as classes, or targets, multiply."""

import copy

import numpy as np
import pytest

import streamlearn as sl
from streamlearn._core import defaults
from streamlearn._core.maps.feature_map import Identity
from streamlearn._estimators import budget

from .support import as_rows, learner_of, loop, state, taught

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:.*share a fixed set of hashed weights"),
]

BUDGET = 2**22
MODELS = {
    "linear": sl.LinearClassifier,
    "unscaled": lambda: sl.LinearClassifier(standardize=False),
    "l1": lambda: sl.LinearClassifier(geometry="l1", radius=5.0),
    "auto": sl.AutoClassifier,
}
ORDERS = {
    "classes first": lambda i: i % 20,
    "side by side": lambda i: i // 20,
    "words first": lambda i: i % 2 if i < 100 else i % 20,
}


@pytest.fixture
def small_budget(monkeypatch):
    monkeypatch.setattr(budget, "SMALLEST_BUDGET", BUDGET)
    monkeypatch.setattr(budget, "BYTES_A_FEATURE", 1)


def texts(label_of, n=400, first=0):
    """Each row has its class's word, and fifteen that are new."""
    labels = [label_of(i) for i in range(n)]
    words = [[f"w{first + i} {j}" for j in range(15)] for i in range(n)]
    rows = [dict.fromkeys([f"class {y}", *new], 1) for y, new in zip(labels, words, strict=True)]
    return rows, labels


def weight_bytes(model):
    own = learner_of(model).predictors()[0].learner
    assert isinstance(own.feature_map, Identity)
    arrays = [getattr(own.space, name) for name in own.space.saved_fields]
    return sum(array.nbytes for array in arrays if getattr(array, "ndim", 0) == 2)


def is_hashing(model):
    return model._engine.vocabulary.is_hashing


@pytest.mark.usefixtures("small_budget")
class TestBudget:
    @pytest.mark.parametrize(
        ("name", "order"),
        [
            *(("linear", order) for order in ORDERS),
            ("unscaled", "words first"),
            ("auto", "side by side"),
        ],
    )
    def test_features_are_hashed_with_one_warning_and_batches_equal_the_loop(self, name, order):
        rows, y = texts(ORDERS[order])
        one, many = MODELS[name](), MODELS[name]()
        with pytest.warns(RuntimeWarning, match="memory budget.*hashed") as caught:
            expected = loop(one, rows, y, proba=True)
        assert sum("memory budget" in str(warning.message) for warning in caught) == 1
        served = np.vstack(
            [
                np.pad(part, [(0, 0), (0, 20 - part.shape[1])])
                for span in (slice(7), slice(7, 330), slice(330, None))
                for part in [many.test_then_train_proba(rows[span], y[span])]
            ]
        )
        expected = [[chances.get(k, 0.0) for k in range(20)] for chances in expected]
        np.testing.assert_allclose(served, expected, atol=1e-4 if name == "auto" else 1e-9)
        assert one._engine.vocabulary.features == many._engine.vocabulary.features
        assert max(weight_bytes(one), weight_bytes(many)) < 1.04 * BUDGET

    @pytest.mark.parametrize(("name", "stop"), [("linear", 30), ("l1", 30), ("auto", 300)])
    def test_a_saved_model_resumes_exactly(self, name, stop, tmp_path):
        rows, y = texts(ORDERS["classes first"])
        model = taught(MODELS[name](), rows[:stop], y[:stop])
        assert is_hashing(model) == (stop == 300)
        model.save(tmp_path / "model.sl")
        loaded = sl.load(tmp_path / "model.sl")
        for own in model, loaded:
            loop(own, rows[stop:], y[stop:])
        assert state(loaded) == state(model)
        assert weight_bytes(model) < 1.04 * BUDGET

    def test_a_word_that_comes_late_is_still_learned(self):
        model = taught(sl.LinearClassifier(), *texts(ORDERS["classes first"]))
        late = [{"late": 1}, {"later": 1}]
        model.learn_many(late * 200, [3, 4] * 200)
        assert model.predict_many(late).tolist() == [3, 4]

    def test_targets_count_as_classes_do(self):
        rows, labels = texts(ORDERS["side by side"])
        y = [{label: 1.0 + i % 3} for i, label in enumerate(labels)]
        one, many = sl.MultiTargetLinearRegressor(), sl.MultiTargetLinearRegressor()
        loop(one, rows, y)
        many.learn_many(rows, y)
        assert is_hashing(one)
        assert weight_bytes(one) < 1.04 * BUDGET
        assert many.predict_one(rows[-1]) == pytest.approx(one.predict_one(rows[-1]))

    def test_words_that_are_only_predicted_stay_within_it(self):
        rows, y = texts(ORDERS["classes first"], n=40)
        model = taught(sl.LinearClassifier(), rows, y)
        before, unseen = state(model), texts(ORDERS["classes first"], n=1000, first=40)[0]
        served = model.predict_proba_many(unseen)
        assert weight_bytes(model) < 1.04 * BUDGET
        assert served[-1].tolist() == pytest.approx([*model.predict_proba_one(unseen[-1]).values()])
        assert state(model) == before

    def test_a_class_that_cannot_fit_is_refused_and_nothing_changes(self):
        model = taught(sl.LinearClassifier(), *texts(lambda i: i % 2, n=1000))
        rows = [{"fresh": 1}] * 20
        loop(model, rows[:5], range(5))
        before = state(model)
        with pytest.raises(ValueError, match=r"20 classes .* 15,003 features .* max_features"):
            model.learn_many(rows, range(20))
        with pytest.raises(ValueError, match="6 classes"):
            model.learn_one({"fresher": 1}, 5)
        assert state(model) == before
        assert weight_bytes(model) < 1.04 * BUDGET

    def test_a_model_saved_over_it_predicts_as_it_did_and_learns_on(self, monkeypatch):
        rows, y = texts(ORDERS["classes first"])
        with monkeypatch.context() as patch:
            patch.setattr(budget, "SMALLEST_BUDGET", 2**30)
            model = taught(sl.LinearClassifier(), rows[:350], y[:350])
        loaded = copy.deepcopy(model)
        assert not loaded._engine.assembly.is_within_budget()
        np.testing.assert_allclose(loaded.predict_proba_many(rows), model.predict_proba_many(rows))
        loop(loaded, rows[350:], range(50))
        assert (len(loaded.classes), is_hashing(loaded)) == (50, True)

    def test_more_max_features_raise_it(self):
        model = sl.LinearClassifier(max_features=8 * BUDGET)
        assert not is_hashing(taught(model, *texts(ORDERS["classes first"])))

    def test_a_merge_hashes_what_the_models_cannot_hold_together(self):
        shards = [texts(ORDERS["classes first"], n=60, first=60 * i) for i in range(6)]
        models = [taught(sl.LinearClassifier(), *shard) for shard in shards]
        merged = sl.merge(models)
        assert (any(map(is_hashing, models)), is_hashing(merged)) == (False, True)
        assert merged.predict_many([{f"class {k}": 1} for k in range(20)]).tolist() == [*range(20)]

    def test_a_merge_that_cannot_fit_is_refused(self):
        wordy = taught(sl.LinearClassifier(), *texts(lambda i: i % 2))
        varied = taught(sl.LinearClassifier(), *texts(lambda i: i, n=30))
        with pytest.raises(ValueError, match="budget"):
            sl.merge([wordy, varied])


def test_models_with_more_and_fewer_buckets_merge(monkeypatch):
    monkeypatch.setattr(budget, "SMALLEST_BUDGET", 10**7)
    monkeypatch.setattr(budget, "BYTES_A_FEATURE", 1)
    late, models = [{"late": 1}, {"later": 1}], []
    for n_classes in 3, 5:
        rows, y = texts(lambda i: i % n_classes, n=1200)  # noqa: B023
        models.append(taught(sl.LinearClassifier(), rows + late * 200, y + [1, 2] * 200))
    vocabularies = [model._engine.vocabulary for model in models]
    assert [own.n_buckets(own.limit()) for own in vocabularies] == [2048, 1024]
    merged = sl.merge(models)
    assert min(np.diag(merged.predict_proba_many(late), 1)) > 0.8


def clusters(n_classes, n, first=0):
    rng = np.random.default_rng(first)
    y = first + np.arange(n) % n_classes
    return np.random.default_rng(0).normal(size=(400, 3))[y] + rng.normal(size=(n, 3)) / 9, y


def names(model):
    return [member.name.split()[0] for member in model.members]


def test_auto_keeps_its_members_up_to_256_classes_and_is_then_its_linear_member():
    X, y = clusters(300, 600)
    auto = taught(sl.AutoClassifier(), X[:256], y[:256])
    assert names(auto) == ["linear", "kernel", "kernel", "kernel", "cells"]
    auto.learn_many(X[256:], y[256:])
    linear = taught(sl.LinearClassifier(), X, y)
    assert [(member.name, member.weight) for member in auto.members] == [("linear", 1.0)]
    assert auto.risk.lower_bound == pytest.approx(linear.risk.lower_bound)
    np.testing.assert_allclose(auto.predict_proba_many(X), linear.predict_proba_many(X))


@pytest.mark.parametrize("most_classes", [8, 80])
def test_members_go_alike_in_the_loop_in_batches_and_in_copies(most_classes, monkeypatch):
    monkeypatch.setattr(defaults, "AUTO_CLASSES", most_classes)
    X, y = clusters(90, 200)
    one, many = sl.AutoClassifier(), sl.AutoClassifier()
    expected = loop(one, as_rows(X), y.tolist())
    served = many.test_then_train(X[:5], y[:5]).tolist()
    twin = copy.deepcopy(many)
    for span in slice(5, 20), slice(20, 100), slice(100, None):
        served += many.test_then_train(X[span], y[span]).tolist()
        twin = copy.deepcopy(taught(twin, X[span], y[span]))
    assert (served, names(many)) == (expected, ["linear"])
    assert state(twin) == state(many)


@pytest.mark.parametrize("n_classes", [(6, 6), (6, 12), (12, 12)])
def test_a_merge_has_the_members_that_suit_all_its_classes(n_classes, monkeypatch):
    monkeypatch.setattr(defaults, "AUTO_CLASSES", 8)
    shards = [clusters(n, 100, first=4 * i) for i, n in enumerate(n_classes)]
    autos = [taught(sl.AutoClassifier(), *shard) for shard in shards]
    linear = sl.merge(taught(sl.LinearClassifier(), *shard) for shard in shards)
    merged, X = sl.merge(autos), shards[0][0]
    assert names(merged) == ["linear"]
    assert len(autos[0].members) == (5 if n_classes[0] == 6 else 1)
    np.testing.assert_allclose(merged.predict_proba_many(X), linear.predict_proba_many(X))
