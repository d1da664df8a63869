"""Classes that are declared in advance, and the costs of missing them."""

import pickle

import numpy as np
import pytest

import streamlearn as sl

from .support import as_rows, every_family, loop, make, messy_stream, reloaded, state, taught

LEVELS = ["low", "middle", "high"]


def frauds(n=2000):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 2))
    return X, np.where(2 * X[:, 0] + rng.logistic(size=n) > 4, "fraud", "ok")


@every_family
@pytest.mark.parametrize("known", [(True, False), LEVELS])
def test_known_classes_have_probabilities_from_the_first_row(family, known):
    model = make(family, known_classes=known)
    assert model.classes == sorted(known)
    assert model.predict_proba_one({"a": 1}) == pytest.approx(dict.fromkeys(known, 1 / len(known)))
    assert reloaded(model).predict_one({"a": 1}) == known[0]
    assert model.test_then_train_proba([{"a": 1}] * 3, [known[1]] * 3).min() > 0


@every_family
def test_known_classes_keep_the_report_whole_and_others_are_still_learned(family):
    rows, y = messy_stream(300, "Classifier")
    one, many = (make(family, known_classes=[*LEVELS, "never"]) for _ in range(2))
    assert loop(one, rows, y) == many.test_then_train(rows, y).tolist()
    assert (one.risk.first_row, one.risk.n) == (1, 300)
    assert np.mean(one.predict_many(rows) == y) > 0.7
    assert one.predict_proba_many(rows)[:, one.classes.index("never")].mean() < 0.05
    one.learn_one(rows[0], "extreme")
    assert reloaded(one).classes == ["extreme", "high", "low", "middle", "never"]


@pytest.mark.parametrize("known", [LEVELS, LEVELS[::-1]])
def test_sorted_rows_are_noticed_in_whatever_order_the_classes_were_declared(known):
    with pytest.warns(RuntimeWarning, match="sorted by class"):
        sl.LinearClassifier(known_classes=known).learn_many([{}] * 90, np.repeat(LEVELS, 30))


def test_models_that_declare_their_classes_merge():
    X, y = frauds()
    orders = ["ok", "fraud"], ["fraud", "ok"]
    parts = [
        taught(sl.LinearClassifier(known_classes=o), X[i::2], y[i::2]) for i, o in enumerate(orders)
    ]
    assert sl.merge(parts).weights[0] == pytest.approx(-2, abs=0.5)


@every_family
def test_costs_change_the_decision_and_nothing_else(family):
    rows, y = messy_stream(300, "Classifier")
    costs = {"high": 6, "middle": 0.5}
    plain, one, many = make(family), make(family, costs=costs), make(family, costs=costs)
    chances = loop(plain, rows, y, proba=True)
    expected = [max(p, key=lambda c: costs.get(c, 1) * p[c], default=None) for p in chances]
    assert expected != [max(p, key=p.get, default=None) for p in chances]
    assert loop(one, rows, y) == many.test_then_train(rows, y).tolist() == expected
    assert state(one) == state(plain)


def test_costs_can_be_assigned_to_a_trained_model_and_go_with_it():
    X, y = frauds()
    model = taught(sl.LinearClassifier(), X, y)
    chance, before = model.predict_proba_many(X)[:, 0], model.predict_many(X).tolist()
    model.costs = {"fraud": 20}
    expected = np.where(chance > 1 / 21, "fraud", "ok").tolist()
    assert expected.count("fraud") > 3 * before.count("fraud")
    copies = [reloaded(model), pickle.loads(pickle.dumps(model)), sl.merge([model, model])]
    for own in [model, model.iterate("average")._model, *copies]:
        assert own.costs == {"fraud": 20}
    for own in [model, *copies[:2]]:
        assert own.predict_many(X).tolist() == [own.predict_one(x) for x in as_rows(X)] == expected
    assert model.clone().costs == {"fraud": 20}
    assert model.clone({"costs": None}, include_attributes=True).predict_many(X).tolist() == before
    model.mutate({"costs": None})
    assert model.predict_many(X).tolist() == before


def test_a_file_keeps_the_types_of_the_labels_in_costs():
    costs = {True: 2.0, "1": 3.0, 7: 4.0, ("a", 1): 5.0}
    found = reloaded(sl.LinearClassifier(costs=costs)).costs
    assert [(type(label), label, cost) for label, cost in found.items()] == [
        (type(label), label, cost) for label, cost in costs.items()
    ]


def test_a_cost_for_no_known_class_is_warned_of():
    model = taught(sl.LinearClassifier(), *frauds(200))
    with pytest.warns(UserWarning, match="'Fraud', which is not one of the classes"):
        model.costs = {"Fraud": 20}
    with pytest.warns(UserWarning, match="'1', which is not one of the classes"):
        sl.LinearClassifier(known_classes=[0, 1], costs={"1": 20})


@pytest.mark.parametrize("costs", [20, [1, 20], {"a": 0}, {"a": -1}, {"a": np.inf}, {"a": "2"}])
def test_bad_costs_are_refused_and_change_nothing(costs):
    model = sl.LinearClassifier(costs={"a": 2})
    with pytest.raises(ValueError, match=r"cost.* must be"):
        model.costs = costs
    assert model.costs == {"a": 2}


@pytest.mark.parametrize("known", ["yes", 2, [None], range(10_001)])
def test_bad_known_classes_are_refused(known):
    with pytest.raises(ValueError, match=r"known.class"):
        sl.LinearClassifier(known_classes=known)


def test_a_cost_for_a_misspelled_class_is_warned_of_once_the_class_has_come():
    model = taught(sl.LinearClassifier(costs={"Fraud": 20}), *frauds(200))
    for predict in lambda: model.predict_one({}), lambda: model.predict_many([{}]):
        with pytest.warns(UserWarning, match="'Fraud', but the class is 'fraud'"):
            predict()


def test_a_bad_cost_that_was_set_in_place_cannot_spoil_a_file(tmp_path):
    model = sl.LinearClassifier(costs={"a": 2})
    model.costs["a"] = 3
    assert reloaded(model).costs == {"a": 3}
    model.costs["a"] = -1
    with pytest.raises(ValueError, match="the cost of 'a' must be"):
        model.save(tmp_path / "model")


def test_models_with_other_costs_merge_under_the_firsts():
    parts = [taught(sl.LinearClassifier(costs=own), *frauds(200)) for own in ({"fraud": 3}, None)]
    assert sl.merge(parts).costs == {"fraud": 3}


def test_a_fitted_adapter_takes_new_costs():
    X, y = frauds()
    adapter = sl.sklearn.LinearClassifier().fit(X, y).set_params(costs={"fraud": 20})
    assert np.array_equal(adapter.predict(X) == "fraud", adapter.predict_proba(X)[:, 0] > 1 / 21)
    assert adapter.partial_fit(X, y).model_.n_learned == 4000
