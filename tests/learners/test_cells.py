"""Auto's trees."""

import math

import numpy as np
import pytest

import streamlearn as sl
from streamlearn._core import defaults
from streamlearn._core.learners.pruning import pruned
from streamlearn._core.maps.hashing import splitmix64

from ..defaults import learning
from ..engine.support import as_rows, loop, reloaded, rmse, state, taught
from .forests import boxes, forest_of, scores


def share(n_draws, counter):
    with np.errstate(over="ignore"):
        return int(splitmix64(splitmix64(np.uint64(0), n_draws), counter)) / 2**64


class Cell:
    def __init__(self, wait, weight=0.0):
        self.wait, self.rows, self.cut, self.children = wait, [], None, ()
        self.theta, self.mean, self.gradients2 = weight, weight, 0.0


class Twin:
    """Keeps each leaf's rows, and looks at them only when it decides."""

    def __init__(self, n_trees, loss, curvature, smoothness):
        self.roots = [Cell(8 * (0.5 + tree / n_trees)) for tree in range(n_trees)]
        self.cells, self.worth, self.n_draws = list(self.roots), {}, 0
        self.loss, self.curvature, self.smoothness = loss, curvature, smoothness
        self.count = self.usual_square = self.usual_weight = self.relative_square = 0

    def path(self, x):
        """Breadth first."""
        cells = list(self.roots)
        for cell in cells:
            if cell.cut:
                feature, threshold = cell.cut
                cells.append(cell.children[not x.get(feature, math.nan) <= threshold])
        return cells

    def learn(self, x, y, weight, damping, caution, offsets):
        cells = self.path(x)
        g = weight * self.loss(y, sum(cell.theta for cell in cells) + offsets)[1]
        rate, self.count = 2 / (self.count + 2), self.count + 1
        self.usual_square += rate * (g @ g - self.usual_square)
        self.usual_weight += rate * (weight - self.usual_weight)
        relative = g / self.usual_weight
        self.relative_square += rate * (relative @ relative - self.relative_square)
        for cell in cells:
            cell.gradients2 = 0.9999 * cell.gradients2 + g @ g
        rates = [(cell.gradients2 + 10 * self.usual_square + 1e-300) ** -0.5 for cell in cells]
        longest = 0.7 / (self.smoothness * sum(rates) * weight * damping)
        gamma = caution * damping * min(2 / len(self.roots), longest)
        for cell, own in zip(cells, rates, strict=True):
            cell.theta = cell.theta - gamma * own * g
        for leaf in [cell for cell in cells if not cell.cut]:
            self.search(leaf, x, relative)

    def search(self, leaf, x, g):
        leaf.rows.append((x, g))
        self.n_draws += len(leaf.rows) <= 2
        if len(leaf.rows) == 1:
            mean = 1 + np.mean([self.worth.get(j, 0) for j in x])
            odds = {j: mean + self.worth.get(j, 0) for j in x}
            times = [{j: share(self.n_draws, 16 * j + c) / odds[j] for j in x} for c in range(16)]
            leaf.cuts = [(j, x[j]) for j in (min(own, key=own.get) for own in times)]
        elif len(leaf.rows) == 2:
            leaf.cuts = [
                (j, first + share(self.n_draws, c) * (x.get(j, first) - first))
                for c, (j, first) in enumerate(leaf.cuts)
            ]
        if len(leaf.rows) >= leaf.wait:
            self.decide(leaf, leaf.rows[1:])

    def decide(self, leaf, rows):
        n, g = len(rows), np.array([g for _, g in rows])
        left = np.array([[x.get(j, math.nan) <= at for x, _ in rows] for j, at in leaf.cuts])
        n_left, excess = left.sum(axis=1), left @ (g - g.mean(axis=0))
        noise = (np.sum(g * g) / n + self.relative_square) / 2
        gains = np.sum(excess**2, axis=1) / noise
        gains *= 1 / (n_left + n / 50) + 1 / (n - n_left + n / 50)
        c = int(np.argmax(gains > gains.max() * (1 - 1e-4)))
        leaf.rows = []
        if gains[c] <= defaults.LEAST_GAIN:
            leaf.wait *= 1.3
            return
        leaf.cut, curvature = leaf.cuts[c], self.curvature or self.relative_square
        self.worth[leaf.cut[0]] = self.worth.get(leaf.cut[0], 0) + gains[c]
        step = defaults.NEWTON_SHARE / len(self.roots) * excess[c] / curvature
        padding = n / 50 + 1 / min(curvature, 1)
        sides = -step / (n_left[c] + padding), step / (n - n_left[c] + padding)
        leaf.children = [Cell(1.05 * leaf.wait, weight) for weight in sides]
        self.cells += leaf.children


@pytest.mark.twin
@pytest.mark.parametrize("n_classes", [0, 3])
def test_the_trees_grow_and_step_as_the_twin_does(n_classes, rng, monkeypatch):
    monkeypatch.setattr(defaults, "N_TREES", 4)
    X, y = boxes(rng, 120)
    rows = [{j: value for j, value in x.items() if value < 0.9} for x in as_rows(X[:, :3])]
    rows[:3] = [{0: 0.1, 1: 0.2, 2: 0.3}] * 3  # so that features are numbered in order
    if n_classes:
        model, y = sl.AutoClassifier(), np.r_[0, 1, 2, np.digitize(y[3:], [1, 3])]
        twin = Twin(4, lambda y, z: learning.loss_and_gradient("logistic", y, z, 3), 0, 0.25)
        with model._engine.growing() as draft:
            draft.add_names([0, 1, 2])
    else:
        model = sl.AutoRegressor()
        twin = Twin(4, lambda y, z: learning.loss_and_gradient("squared", y, z, 0), 2, 2)

    for x, outcome, weight in zip(rows, y.tolist(), rng.uniform(0.5, 2, 120), strict=True):
        offsets = forest_of(model).sgd.prior.offsets.copy()
        model.learn_one(x, outcome, weight)
        seen = model._engine.assembly.loop.block[0]
        caution = max(0.3, seen.pace**2) if n_classes else 1
        by_feature = {1 + j: value for j, value in x.items()}
        outcome = outcome if n_classes else seen.target[0]
        twin.learn(by_feature, outcome, weight, seen.step_damping, caution, offsets)

    trees = forest_of(model).trees()
    assert len(trees.cells) == len(twin.cells) > 30
    cuts = [cell.cut or (0, 0.0) for cell in twin.cells]
    np.testing.assert_allclose(trees.cells[["feature", "threshold"]].tolist(), cuts)
    theta = trees.weights[:, : max(1, n_classes)]
    np.testing.assert_allclose(theta, [cell.theta for cell in twin.cells], atol=1e-5)


@pytest.mark.twin
@pytest.mark.parametrize("n_classes", [2, 20])
def test_a_score_is_the_sum_over_the_cells_that_hold_the_row(n_classes, rng):
    X = rng.random((60, 3))
    model = taught(sl.AutoClassifier(), X, (n_classes * X[:, 0]).astype(int))
    forest, found = forest_of(model), []
    for x in as_rows(X[:5]):
        model.predict_one(x)
        found.append([*forest.space.last, *forest.space.mean])
    np.testing.assert_allclose(found, scores(forest.trees(), X[:5]), atol=1e-5)


def test_cells_learn_steps_and_go_on_improving(rng):
    X, y = boxes(rng, 24_000)
    model = sl.AutoRegressor()
    served = model.test_then_train(X, y)
    early, late = (rmse(served[span], y[span]) for span in (slice(2000, 6000), slice(-4000, None)))
    assert late < 0.9 * early
    assert late < 0.42
    cells = model.members[-1]
    assert (cells.name, cells.risk.geometry, cells.risk.predictors) == ("cells", None, None)
    assert cells.weight > 0.6
    assert math.isnan(cells.risk.lower_bound)


def test_cuts_do_not_depend_on_units_or_on_the_order_of_keys(rng):
    X, y = boxes(rng, 300)
    moved = [dict(reversed(x.items())) for x in as_rows(1e6 + 1e3 * X)]
    plain, other = taught(sl.AutoRegressor(), X, y), sl.AutoRegressor()
    loop(other, moved, y)
    ours, theirs = forest_of(plain).trees(), forest_of(other).trees()
    assert ours.cells[["feature", "left"]].tolist() == theirs.cells[["feature", "left"]].tolist()
    np.testing.assert_allclose(ours.weights, theirs.weights, atol=1e-6)


def test_pruning_keeps_the_scores_where_the_rows_are(rng):
    X, y = boxes(rng, 3000)
    trees = forest_of(taught(sl.AutoRegressor(), X, y)).trees()
    n_leaves = np.sum(trees.cells["left"] == 0)
    smaller = pruned(trees, 3 * n_leaves // 4)
    assert np.sum(smaller.cells["left"] == 0) == 3 * n_leaves // 4
    before, after = scores(trees, X[:100]), scores(smaller, X[:100])
    assert rmse(after, before) < 0.05 * before.std()


def test_a_full_forest_follows_the_stream_and_resumes_exactly(rng):
    (X, y), (later, z) = boxes(rng, 4000), boxes(rng, 9000)
    later = later[:, ::-1] + 2  # another region, and other features
    model = sl.AutoRegressor()
    forest_of(model).leaves_per_tree = 16
    forest_of(model).rebuild_sizes()
    model.learn_many(X, y)
    size = forest_of(model).feature_map.size
    assert forest_of(model).feature_map.n_cells > 0.7 * size
    twin = reloaded(model)
    served = model.test_then_train(later, z)
    assert state(taught(twin, later, z)) == state(model)

    cells = forest_of(model).trees().cells
    assert forest_of(model).feature_map.size == size
    assert np.mean(cells["threshold"][cells["left"] > 0] > 2) > 0.5
    assert rmse(served[-2000:], z[-2000:]) < 0.55
