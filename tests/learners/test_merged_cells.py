"""Auto's trees in a merge, and in the rounds of a cluster."""

import copy

import numpy as np
import pytest

import streamlearn as sl
from streamlearn._core import defaults
from streamlearn._core.learners import forest
from streamlearn._core.learners.pruning import pruned, visits_within
from streamlearn._merging import forests
from streamlearn._merging.combine import finish_round, start_round
from streamlearn._merging.forest_rounds import KEPT_VISITS
from streamlearn._runs.cluster.rounds import plan

from ..engine.support import as_rows, reloaded, rmse, taught
from .forests import boxes, forest_of, scores

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def shards():
    rng = np.random.default_rng(1)
    return [taught(sl.AutoRegressor(), *boxes(rng, n)) for n in (300, 400, 500)]


def test_a_merge_keeps_whole_forests_and_gives_their_mean(shards, rng):
    X, y = boxes(rng, 20)
    merged = reloaded(sl.merge(shards))

    def in_units(model):
        forest, served = forest_of(model), []
        for x in as_rows(X):
            model.predict_one(x)
            example = model._engine.assembly.loop.block[0]
            served.append(example.target_offset + example.target_unit * forest.prediction.scores)
        return np.ravel(served)

    mean = np.average(list(map(in_units, shards)), axis=0, weights=[3, 4, 5])
    np.testing.assert_allclose(in_units(merged), mean, atol=1e-4)
    assert forest_of(taught(merged, X, y)).feature_map.n_trees == 3 * defaults.N_TREES


def test_of_too_many_forests_some_stand_for_all(shards, rng, monkeypatch):
    X, _ = boxes(rng, 50)
    mean = scores(forest_of(sl.merge(shards)).trees(), X)
    monkeypatch.setattr(forests, "MOST_GROVES", 2)
    trees = forest_of(reloaded(sl.merge(shards))).trees()
    assert trees.n_trees == 2 * defaults.N_TREES
    assert rmse(scores(trees, X), mean) < 0.2 * mean.std()


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_the_grove_that_does_the_work_outlasts_a_second_merge(order, rng, monkeypatch):
    models = [taught(sl.AutoRegressor(), *boxes(rng, n)) for n in (1500, 60)]
    pair, (X, _) = sl.merge([models[k] for k in order]), boxes(rng, 50)
    mean = scores(forest_of(pair).trees(), X)
    monkeypatch.setattr(forests, "MOST_GROVES", 2)
    trees = forest_of(sl.merge([pair, pair])).trees()
    assert rmse(scores(trees, X), mean) < 0.1 * mean.std()


def above_two(rng, n):
    """Classes, whose scores keep their unit from round to round."""
    X, y = boxes(rng, n)
    return X, y > 2


def cut_of(cell):
    return (int(cell["feature"]), float(cell["threshold"])) if cell["left"] else None


def by_route(trees):
    """Each cell's place, by its tree and the cuts and sides that lead to it."""
    places = {(tree,): tree for tree in range(trees.n_trees)}
    for route in (routes := list(places)):
        cell = trees.cells[places[route]]
        for side in (0, 1) if cell["left"] else ():
            routes.append((*route, cut_of(cell), side))
            places[routes[-1]] = int(cell["left"]) + side
    return places


def along(routes, model, by_cell):
    """What `by_cell` gives for the cells at the ends of these routes."""
    trees = forest_of(model).trees()
    places = by_route(trees)
    return by_cell(trees)[[places[route] for route in routes]]


def test_momentum_moves_the_cells_that_outlast_a_round_and_no_others(rng):
    previous = taught(sl.AutoClassifier(), *above_two(rng, 300))
    model = copy.deepcopy(previous)
    forest_of(model).plant(pruned(forest_of(model).trees(), forest_of(model).n_leaves() // 2))
    model.learn_many(*above_two(rng, 100))
    before, now = forest_of(previous).trees(), forest_of(model).trees()
    moved = forest_of(start_round(model, previous, 8)).trees()

    expected, earlier, kinds = now.weights.copy(), by_route(before), set()
    for route, place in by_route(now).items():
        if route not in earlier:
            kinds.add("new")
        elif cut_of(before.cells[earlier[route]]) not in (None, cut_of(now.cells[place])):
            kinds.add("pruned")
        else:
            kinds.add("lasting")
            move = now.weights[place, 0] - before.weights[earlier[route], 0]
            expected[place, 0] += (1 - 8**-defaults.MOMENTUM_POWER) * move
    assert kinds == {"new", "pruned", "lasting"}
    np.testing.assert_allclose(moved.weights, expected, atol=1e-6)


def test_a_round_counts_the_visits_of_every_shard(rng):
    model = taught(sl.AutoClassifier(), *above_two(rng, 300))
    start, (X, y) = start_round(model, None, 2), above_two(rng, 200)
    halves = X[:, 0] < 0.25, X[:, 0] >= 0.25
    results = [taught(copy.deepcopy(start), X[half], y[half]) for half in halves]
    common = by_route(forest_of(start).trees())

    def visits(own):
        return along(common, own, visits_within)

    mean = np.average(list(map(visits, results)), axis=0, weights=np.sum(halves, axis=1))
    np.testing.assert_allclose(visits(finish_round(model, results, 2)), mean, rtol=1e-4, atol=1e-3)


def test_a_cell_moves_by_the_mean_of_the_shards_that_visit_it(rng):
    model = taught(sl.AutoClassifier(), *above_two(rng, 300))
    start = start_round(model, None, 2)
    results = [taught(copy.deepcopy(start), *above_two(rng, 1)) for _ in range(2)]
    common = by_route(forest_of(start).trees())

    def theta(own):
        return along(common, own, lambda trees: trees.weights[:, 0])

    moves = np.array([theta(own) - theta(start) for own in results])
    n_visitors = np.count_nonzero(moves, axis=0)
    assert set(n_visitors) == {0, 1, 2}
    expected = theta(start) + moves.sum(axis=0) / np.maximum(n_visitors, 1)
    slack = 0.01 * np.abs(moves).max()  # each shard serves its own mix of θ and θ̄
    np.testing.assert_allclose(theta(finish_round(model, results, 2)), expected, atol=slack)


def test_a_shard_keeps_the_cells_of_its_start_and_the_merge_makes_room(rng, monkeypatch):
    monkeypatch.setattr(forest, "MOST_SUMS", 16)  # leaves for each tree
    model = taught(sl.AutoRegressor(), *boxes(rng, 1000))
    start = start_round(model, None, 2)
    results = [taught(copy.deepcopy(start), *boxes(rng, 3000)) for _ in range(2)]
    for shard in map(forest_of, results):
        assert shard.n_leaves() == shard.most_leaves
        assert by_route(shard.trees()).keys() > by_route(forest_of(start).trees()).keys()

    merged = finish_round(model, results, 2)
    before = by_route(forest_of(merged).trees())
    assert forest_of(merged).n_leaves() == defaults.KEPT_LEAVES * shard.most_leaves
    merged.learn_many(*boxes(rng, 3000))
    assert before.keys() - by_route(forest_of(merged).trees()).keys()  # it prunes by itself again


@pytest.mark.parametrize("kept", [0, KEPT_VISITS])
def test_a_pruning_keeps_a_share_of_the_visits(kept, rng):
    trees = forest_of(taught(sl.AutoRegressor(), *boxes(rng, 300))).trees()
    smaller = pruned(trees, 4 * trees.n_trees, kept)
    places, before = by_route(trees), visits_within(trees)
    expected = [kept * before[places[route]] for route in by_route(smaller)]
    found = visits_within(smaller)[list(by_route(smaller).values())]
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-3)


def in_rounds(model, X, y, n_shards):
    """Teaches it the rows that it has not seen, as a cluster would."""
    previous = None
    while (done := model.n_learned) < len(y):
        n_active, n_rows = plan(done, n_shards)
        start = start_round(model, previous, n_active)
        spans = np.array_split(np.arange(done, min(len(y), done + n_active * n_rows)), n_active)
        results = [taught(copy.deepcopy(start), X[span], y[span]) for span in spans]
        model, previous = finish_round(model, results, n_active), model
    return model


@pytest.mark.parametrize(
    ("n", "n_shards"),
    [(16_000, 4), *(pytest.param(150_000, k, marks=pytest.mark.slow) for k in (2, 8))],
)
def test_rounds_keep_up_with_one_pass(n, n_shards, rng):
    (X, y), (X_new, y_new) = boxes(rng, n), boxes(rng, 20_000)
    early = taught(sl.AutoRegressor(), X[:8192], y[:8192])
    model, one_pass = in_rounds(early, X, y, n_shards), taught(early, X[8192:], y[8192:])
    assert forest_of(model).feature_map.n_trees == defaults.N_TREES
    ours, theirs = (rmse(own.predict_many(X_new), y_new) for own in (model, one_pass))
    assert ours < 1.03 * theirs
