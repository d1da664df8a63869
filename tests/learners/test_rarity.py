"""The longer steps of rare features. `tests/defaults` has their twin."""

import numpy as np
import pytest

import streamlearn as sl
from streamlearn._merging.combine import finish_round, start_round
from tests.engine.support import learner_of, make, messy_stream
from tests.release.records import FIXTURES
from tests.release.saved_models import RECIPES


def ratings(n, seed=0):
    rng = np.random.default_rng(seed)
    items, effects = rng.integers(300, size=n), np.random.default_rng(0).normal(size=300)
    return [{"item": f"i{item}"} for item in items], effects[items] + 0.5 * rng.normal(size=n)


def taught(rows, y, model=None):
    model = model or sl.LinearRegressor()
    model.learn_many(rows, y)
    return model


def counts(model):
    rarity = learner_of(model).space.rarity
    by_name = {f.public_name(): rarity.counts[j] for f, j in model._engine.vocabulary}
    return rarity.n_rows, by_name


def test_ids_are_learned_sooner_than_with_a_shared_step():
    rows, y = ratings(3000)
    own, shared = (
        np.mean((sl.LinearRegressor(l2=l2).test_then_train(rows, y) - y) ** 2) for l2 in (0, 1e-12)
    )
    assert own < 0.9 * shared


@pytest.mark.parametrize(
    "options", [{"radius": 5}, {"step": "sqrt"}, {"step": 0.1}, {"l2": 0.1}, {"standardize": False}]
)
def test_other_settings_share_one_step(options):
    assert learner_of(taught(*ratings(20), sl.LinearRegressor(**options))).space.rarity.n_rows == 0


@pytest.mark.parametrize("task", ["Classifier", "Regressor"])
def test_the_norm_is_tracked_exactly(task):
    space = learner_of(taught(*messy_stream(500, task), make("linear", task))).space
    assert space.norm2 == pytest.approx(np.sum(space.coefficients()[0] ** 2), rel=1e-10)


def test_merges_and_rounds_count_each_row_once():
    rows, y = ratings(300)
    parts = [(rows[i : i + 100], y[i : i + 100]) for i in (0, 100, 200)]
    expected, first = counts(taught(rows, y)), taught(*parts[0])
    assert counts(sl.merge([taught(*part) for part in parts])) == expected
    shards = [taught(*part, start_round(first, None, 2)) for part in parts[1:]]
    assert counts(finish_round(first, shards, 2)) == expected


@pytest.mark.parametrize("n_new", [50, 500])
def test_a_model_without_counts_merges_with_one_that_has_them(n_new):
    old, recipe = sl.load(FIXTURES / "format-1" / "merged-linear.sl"), RECIPES["merged-linear"]
    recipe.teach(new := old.clone(), n_new, seed=1)
    recipe.teach(merged := sl.merge([old, new]), 50, seed=2)
    assert learner_of(merged).space.rarity.is_on == (n_new > old.n_learned)
    assert merged.risk.recent_loss < max(old.risk.recent_loss, new.risk.recent_loss)
