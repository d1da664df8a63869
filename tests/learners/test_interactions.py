"""Auto's factorisation machine."""

import copy
import itertools

import numpy as np
import pytest

import streamlearn as sl
from streamlearn._core import defaults
from streamlearn._core.learners.factorization_machine import FactorizationMachine
from streamlearn._core.maps import factors
from streamlearn._core.maps.factors import FIRST_SLOT, PAIRS, SIZE, TERMS
from streamlearn._merging.combine import finish_round, start_round

from ..engine.support import learner_of, loop, reloaded, rmse, state


def pairs(rng, n, n_ids, *, noise=False):
    """Rows of a user and an item, and the numbers of the two."""
    users, items = rng.integers(n_ids, size=(2, n))
    rows = [{"user": f"u{u}", "item": f"i{i}"} for u, i in zip(users, items, strict=True)]
    if noise:
        for row, age, shop in zip(rows, rng.normal(size=n), rng.integers(3, size=n), strict=True):
            row.update(age=40 + 10 * float(age), shop=f"s{shop}")
    return rows, users, items


def clicks(rng, n, n_ids, n_classes=2, **options):
    """The class is the sum of two hidden types, but in a tenth of the rows another."""
    rows, users, items = pairs(rng, n, n_ids, **options)
    of_user, of_item = rng.integers(n_classes, size=(2, n_ids))
    flips = (rng.random(n) < 0.1) * rng.integers(1, n_classes, size=n)
    return rows, (of_user[users] + of_item[items] + flips) % n_classes


def ratings(rng, n, n_ids, **options):
    """Their noise has a deviation of 0.5, and the product of tastes one of 1.4."""
    rows, users, items = pairs(rng, n, n_ids, **options)
    (tastes, traits), biases = rng.normal(size=(2, n_ids, 2)), rng.normal(size=n_ids) / 2
    liking = np.sum(tastes[users] * traits[items], axis=1)
    return rows, 3 + liking + biases[items] + rng.normal(size=n) / 2


def machine_of(model):
    return next(own for own in learner_of(model).members if isinstance(own, FactorizationMachine))


def member_of(model):
    return next((member for member in model.members if member.name == "interactions"), None)


def own_scores(model, rows):
    """The member's, in the user's units."""
    scores = []
    for row in rows:
        model.predict_one(row)
        scores.append(machine_of(model).prediction.scores.copy())
    if hasattr(model, "classes"):
        by_class = np.array(scores)[:, np.argsort(model._engine.codec.names)]
        return by_class - by_class.mean(axis=1, keepdims=True)
    offset, unit = model._engine.assembly.loop.scaler.target_scales()
    return offset + unit * np.array(scores)


@pytest.mark.twin
@pytest.mark.parametrize("is_capped", [False, True])
def test_a_row_is_served_and_learned_as_plain_calculus_says(rng, is_capped):
    rows, y = clicks(rng, 81, 4, n_classes=3, noise=True)
    model, row, label = sl.AutoClassifier(half_life=100), rows[80], y[80]
    model.learn_many(rows[:80], y[:80])
    machine, weight = machine_of(model), 1.0 if is_capped else 0.01
    table, sgd = machine.feature_map, machine.sgd
    for embedding in table.embeddings:
        embedding.stride *= 100 if is_capped else 0.1
    model.predict_one(row)
    x = model._engine.assembly.loop.block[0].x.to_dict()
    del x[0]
    slots, values = table.slots[list(x)], np.array(list(x.values()))
    is_category = np.array(list(x)) % 2 == 1
    a, v = (embedding.vectors[slots].astype(float) for embedding in table.embeddings)

    products = sum(p * q for p, q in itertools.combinations(v[is_category], 2))
    phi = np.r_[1, values @ a, products]
    served = machine.served_coefficients(slice(SIZE)) @ phi + sgd.prior.offsets
    np.testing.assert_allclose(machine.prediction.scores, served, atol=1e-5)

    theta = machine.space.coefficients(slice(SIZE))[0]
    odds = np.exp(theta @ phi + sgd.prior.offsets)
    chances, is_label = odds / odds.sum(), np.arange(3) == model._engine.codec.index[label]
    loss, slopes = -weight * np.log(chances[is_label]), weight * (chances - is_label) @ theta
    others = is_category[:, None] * (v[is_category].sum(axis=0) - v)
    frequency = (table.counts[slots] + 1) / (table.n_steps + 1)
    memory = frequency / (frequency + sgd.rule.forgetting)
    moves, fall = [], 0.0
    for own, slope, inputs in zip(
        table.embeddings,
        (slopes[TERMS:PAIRS], slopes[PAIRS:]),
        (values[:, None], others),
        strict=True,
    ):
        unit = np.sqrt(own.slopes2 + (slope @ slope - own.slopes2) / (table.n_steps + 1))
        gradients = inputs * slope / unit
        G = own.first_gradient2 + memory * own.gradients2[slots] + np.sum(gradients**2, axis=1)
        steps = own.stride / np.sqrt(G * (1 + defaults.CROWDING * frequency))
        moves.append(-steps[:, None] * gradients)
        fall -= np.sum(moves[-1] * inputs * slope)
    assert (fall > loss) == is_capped

    model.learn_one(row, label, weight)
    for own, old, move in zip(machine_of(model).feature_map.embeddings, (a, v), moves, strict=True):
        np.testing.assert_allclose(own.vectors[slots] - old, move * min(1, loss / fall), atol=1e-6)


@pytest.mark.twin
def test_a_feature_gets_its_vectors_in_its_second_row_once_there_are_pairs():
    model = sl.AutoRegressor()
    for i, row in enumerate(["ax", "ay", "ax", "bx", "bz"]):
        model.learn_one({"user": row[0], "item": row[1], "order": f"o{i}"}, i)
        assert machine_of(model).has_pairs == (i >= 2)
    table = machine_of(model).feature_map
    slots = {feature.detail: table.slots[j] for feature, j in model._engine.vocabulary}
    assert {name for name, slot in slots.items() if slot >= FIRST_SLOT} == {"b", "x"}
    noise = table.factors.vectors[slots["x"]]
    np.testing.assert_allclose(np.abs(noise), defaults.FACTOR_NOISE, rtol=1e-6)
    assert abs(np.sign(noise).sum()) < len(noise)


def test_it_learns_which_users_click_on_which_items(rng):
    rows, y = clicks(rng, 30_000, 200)
    model = sl.AutoClassifier()
    assert np.mean((model.test_then_train(rows, y) != y)[20_000:]) < 0.13
    member = member_of(model)
    assert member.weight > 0.9
    assert member.risk.geometry is None
    assert np.isnan(member.risk.lower_bound)


def test_it_learns_three_classes_and_ratings_beside_noise(rng):
    rows, y = clicks(rng, 6000, 50, n_classes=3, noise=True)
    assert np.mean((sl.AutoClassifier().test_then_train(rows, y) != y)[-2000:]) < 0.13
    rows, y = ratings(rng, 6000, 50, noise=True)
    assert rmse(sl.AutoRegressor().test_then_train(rows, y)[-2000:], y[-2000:]) < 0.65


@pytest.mark.parametrize("half_life", [None, 1000])
def test_it_recovers_when_the_types_are_reshuffled(rng, half_life):
    model = sl.AutoClassifier(half_life=half_life)
    model.learn_many(*clicks(rng, 6000, 40))
    rows, y = clicks(rng, 4000, 40)
    assert np.mean((model.test_then_train(rows, y) != y)[-1500:]) < 0.13


def test_it_abstains_on_numbers_words_and_one_category(rng):
    words = rng.integers(200, size=(300, 5))
    rows = [
        {"x": float(own[0]), "note": " ".join(f"w{word}" for word in own), "shop": f"s{own[1] % 3}"}
        for own in words
    ]
    model = sl.AutoRegressor(text=("note",))
    model.learn_many(rows, words[:, 0])
    assert member_of(model) is None
    assert len(machine_of(model).feature_map.counts) == FIRST_SLOT


def test_many_is_the_loop_across_a_save_a_late_class_and_any_order_of_keys(rng):
    rows, y = clicks(rng, 600, 12, noise=True)
    y[400::7], w = 2, rng.choice([0.0, 0.5, 1.0, 3.0], size=600)
    one, many, backward = (sl.AutoClassifier() for _ in range(3))
    for row, label, weight in zip(rows, y.tolist(), w.tolist(), strict=True):
        one.predict_one({"user": "a stranger", "item": row["item"]})
        one.learn_one(row, label, weight)
    many.learn_many(rows[:150], y[:150], w[:150])
    resumed = reloaded(many)
    for model in many, resumed:
        model.learn_many(rows[150:], y[150:], w[150:])
    assert state(resumed) == state(many)
    loop(backward, [dict(reversed(row.items())) for row in rows], y.tolist(), w.tolist())
    for model in many, backward:
        np.testing.assert_allclose(
            own_scores(model, rows[:50]), own_scores(one, rows[:50]), atol=1e-4
        )


def test_the_scale_of_the_weights_does_not_matter_and_wild_ones_leave_scores_finite(rng):
    rows, y = ratings(rng, 400, 10)
    scores = []
    for w in np.full(400, 1e-3), np.full(400, 1e3), 10.0 ** rng.integers(-300, 31, size=400):
        model = sl.AutoRegressor()
        model.learn_many(rows, y, w)
        scores.append(own_scores(model, rows[:50]))
    np.testing.assert_allclose(scores[0], scores[1], atol=1e-3)
    assert np.isfinite(scores[2]).all()


def test_once_its_slots_are_used_up_it_learns_on_with_the_features_that_have_them(rng):
    rows, y = clicks(rng, 1500, 10)
    model = sl.AutoClassifier()
    model.learn_many(rows[:500], y[:500])
    table = machine_of(model).feature_map
    table.reserve(factors.MOST_SLOTS)
    table.n_slots = factors.MOST_SLOTS - 10
    rows = [row | {"visit": f"v{i // 2}"} for i, row in enumerate(rows)]
    assert np.mean(model.test_then_train(rows[500:], y[500:]) != y[500:]) < 0.14
    table = machine_of(model).feature_map
    assert table.n_slots <= len(table.counts) == factors.MOST_SLOTS


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda table: table.slots.fill(table.n_slots), "no such slot"),
        (lambda table: setattr(table, "n_slots", len(table.counts) + 1), "more than capacity"),
        (lambda table: table.factors.resize(len(table.counts) - 1), "do not fit its slots"),
        (lambda table: setattr(table.terms, "vectors", table.terms.vectors[:, :8]), "another rank"),
    ],
)
def test_a_file_that_would_index_out_of_range_is_refused(rng, damage, message):
    model = sl.AutoClassifier()
    model.learn_many(*clicks(rng, 100, 5))
    damage(machine_of(model).feature_map)
    with pytest.raises(ValueError, match=message):
        reloaded(model)


@pytest.mark.parametrize("cls", [sl.AutoRegressor, sl.AutoClassifier])
def test_a_merge_serves_the_mean_of_unrelated_factors(rng, cls):
    is_regression = cls is sl.AutoRegressor
    rows, y = (
        ratings(rng, 5000, 25, noise=True)
        if is_regression
        else clicks(rng, 5000, 25, 3, noise=True)
    )
    north, south = cls(), cls()
    north.learn_many(rows[:2500], y[:2500])
    south.learn_many([row | {"age": row["age"] + 5} for row in rows[2500:]], y[2500:])
    merged = sl.merge([north, south])
    mean = (own_scores(north, rows[:200]) + own_scores(south, rows[:200])) / 2
    assert rmse(own_scores(merged, rows[:200]), mean) < 0.1 * mean.std()
    served = merged.test_then_train(rows[:1000], y[:1000])
    assert rmse(served, y[:1000]) < 0.6 if is_regression else np.mean(served != y[:1000]) < 0.13


def test_a_merge_takes_in_a_model_that_has_abstained(rng):
    rows, y = ratings(rng, 200, 3)
    paired, single = sl.AutoRegressor(), sl.AutoRegressor()
    paired.learn_many(rows, y)
    single.learn_many([{"item": row["item"]} for row in rows], y)
    mean = (own_scores(paired, rows[:20]) + own_scores(single, rows[:20])) / 2
    np.testing.assert_allclose(own_scores(sl.merge([single, paired]), rows[:20]), mean, atol=1e-4)
    assert member_of(sl.merge([single, single])) is None


def test_rounds_keep_up_with_one_pass(rng):
    rows, y = ratings(rng, 10_000, 100)
    model, previous = sl.AutoRegressor(), None
    model.learn_many(rows[:3000], y[:3000])
    one_pass = copy.deepcopy(model)
    one_pass.learn_many(rows[3000:8000], y[3000:8000])
    for first in range(3000, 8000, 1000):
        start = start_round(model, previous, 4)
        shards = [copy.deepcopy(start) for _ in range(4)]
        for k, shard in enumerate(shards):
            shard.learn_many(rows[first + k : first + 1000 : 4], y[first + k : first + 1000 : 4])
        previous, model = model, finish_round(model, shards, 4)
    errors = [rmse(own.predict_many(rows[8000:]), y[8000:]) for own in (model, one_pass)]
    assert errors[0] < 1.03 * errors[1] < 0.8
