"""Upkeep that is worked out ahead: it spares every row a wait, and changes no result."""

import copy
import itertools
import weakref

import numpy as np
import pytest

import streamlearn as sl
from streamlearn._core import defaults
from streamlearn._core.learners import jobs, thinning
from streamlearn._core.learners.pruning import pruned
from streamlearn._core.learners.ridge import solving
from streamlearn._core.maps.points import Points
from streamlearn._jit import struct

from ..engine.support import as_rows, learner_of, loop, state, taught
from .forests import forest_of

N_ROWS = 3300
X = np.random.default_rng(0).normal(size=(N_ROWS, 4))
ROWS, Y = as_rows(X), X[:, 0] * X[:, 1] + (X[:, 2] > 0) + (X[:, 3] > 1)
Y[2100:] += 3 * np.abs(X[2100:, 3])  # which brings on a challenge


def new_model(**options):
    """Its forest is small enough to be pruned soon."""
    model = sl.AutoRegressor(**options)
    forest_of(model).leaves_per_tree = 32
    forest_of(model).rebuild_sizes()
    return model


@pytest.fixture(scope="module")
def expected():
    return state(taught(new_model(), X, Y))


@pytest.fixture
def slices(monkeypatch):
    """The name of the job of each slice that is done, as far as its next yield or its end."""
    names = []

    def counted(job):
        names.append(job.__name__)
        return next(job)

    monkeypatch.setattr(jobs, "next", counted, raising=False)
    return names


def test_no_row_does_more_than_a_slice_of_a_job(slices, expected):
    model, kinds = new_model(), set()
    for x, y in zip(ROWS, Y, strict=True):
        slices.clear()
        model.learn_one(x, y)
        grows_twice = slices == ["making_room"] * 2  # one job ends, and the next begins
        assert len(slices) == len(set(slices)) or grows_twice
        kinds.update(slices)
    assert kinds == {"taking_lesson", "being_thinned", "making_room"}
    assert state(model) == expected


def test_a_job_that_is_lost_is_done_again_in_the_rows_that_are_left(slices, expected):
    model, n_copies, most = new_model(), 0, 0
    for i, (x, y) in enumerate(zip(ROWS, Y, strict=True)):
        slices.clear()
        model.learn_one(x, y)
        if i in (1990, 2047):
            most = max(most, slices.count("being_thinned"))
        if slices and i % 60 == 9:
            model, n_copies = copy.deepcopy(model), n_copies + 1
    assert n_copies > 10
    assert most == 2
    assert state(model) == expected


def test_an_exception_in_a_job_changes_nothing(monkeypatch, expected):
    model, count = new_model(), itertools.count(1)

    def failing(job):
        return job.throw(KeyboardInterrupt) if next(count) % 150 == 0 else next(job)

    monkeypatch.setattr(jobs, "next", failing, raising=False)
    n_failures = 0
    while (n := model.n_learned) < N_ROWS:
        try:
            loop(model, ROWS[n:], Y[n:])
        except KeyboardInterrupt:
            n_failures += 1
    monkeypatch.undo()
    assert n_failures > 5
    assert state(model) == expected


def test_a_class_that_comes_during_a_lesson_is_in_it():
    labels = np.where(np.arange(300) == 240, 2, Y[:300] > 1)
    loop(model := sl.AutoClassifier(), ROWS[:300], labels.tolist())
    assert state(model) == state(taught(sl.AutoClassifier(), X[:300], labels))


def test_a_thinning_starts_again_if_the_scalars_are_folded_meanwhile(monkeypatch):
    monkeypatch.setattr(defaults, "AUTO_POINTS", 1400)
    monkeypatch.setattr(defaults, "LESSONS", (16,))
    starts, split_by = [], thinning.split_by
    monkeypatch.setattr(thinning, "split_by", lambda *a: starts.append(a) or split_by(*a))
    model = sl.AutoRegressor(half_life=2)
    learner_of(model).naps[1].is_allowed = False
    learner_of(model).members[1].lessons.patience = np.inf
    twin = copy.deepcopy(model)
    loop(model, ROWS[:1410], Y[:1410])
    assert len(starts) == 2
    assert state(model) == state(taught(twin, X[:1410], Y[:1410]))


def test_a_forest_is_pruned_as_it_was_when_it_became_full():
    model, rows = new_model(), zip(ROWS, Y, strict=True)
    while forest_of(model).can_grow() or not forest_of(model).is_full():
        model.learn_one(*next(rows))
    n_leaves = int(defaults.KEPT_LEAVES * forest_of(model).most_leaves)
    expected = pruned(forest_of(model).trees(), n_leaves)
    while forest_of(model).is_full():
        model.learn_one(*next(rows))
    trees = forest_of(model).trees()
    assert trees.cells.tolist() == expected.cells.tolist()
    np.testing.assert_allclose(trees.weights, expected.weights, atol=1e-6)
    is_leaf = trees.cells["left"] == 0
    for name, by_cell in expected.searches.items():
        if name != "table":
            np.testing.assert_array_equal(trees.searches[name][is_leaf], by_cell[is_leaf])
    assert forest_of(model).sgd.ledger.n == model.n_learned


def test_a_model_that_is_dropped_during_a_job_is_freed_at_once():
    loop(model := sl.AutoRegressor(), ROWS[:240], Y[:240])
    machine = weakref.ref(learner_of(model).members[1])
    del model
    assert machine() is None


def test_the_first_row_asks_for_all_the_code_that_upkeep_needs(monkeypatch):
    asked, entry_point = set(), struct.entry_point
    monkeypatch.setattr(struct, "_PREPARED", set())
    monkeypatch.setattr(struct, "entry_point", lambda *key: asked.add(key) or entry_point(*key))
    loop(model := new_model(), ROWS[:1], Y[:1])
    at_first = set(asked)
    loop(model, ROWS[1:], Y[1:])
    assert asked == at_first


@pytest.mark.twin
def test_catching_up_is_even_and_leaves_the_last_row_only_its_own_point():
    points, taken = Points(1.0), []
    points.size = 96
    for lot in jobs.catching_up(points, 10, 100):
        taken.append((lot.start, lot.stop))
        points.size += 1
    assert taken == [(10, 33), (33, 55), (55, 77), (77, 99), (99, 100)]


@pytest.mark.twin
def test_ridge_regression_by_blocks_is_the_plain_solution(rng):
    features, outcomes = rng.normal(size=(2, 70, 3)).astype(np.float32)
    gram, ridge = features @ features.T, rng.uniform(0.5, 1, 70)
    alpha = jobs.finished(solving(lambda rows, columns: gram[rows, columns], ridge, outcomes))
    np.testing.assert_allclose(alpha, np.linalg.solve(gram + np.diag(ridge), outcomes), atol=1e-4)
