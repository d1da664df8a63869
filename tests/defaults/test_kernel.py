"""Auto's mixture and Nyström's centres, against the plain twins."""

import numpy as np
import pytest
from scipy.special import expit

import streamlearn as sl
from tests.engine.twins import explicit_features

from . import classes, learning, scaling

pytestmark = pytest.mark.twin

OPENING = 64  # rows, after which the bandwidth stays as it is


@pytest.mark.parametrize("half_life", [None, 40])
@pytest.mark.parametrize("classifies", [False, True])
def test_auto_blends_its_members_by_their_regrets(classifies, half_life):
    rng = np.random.default_rng(0)
    X, w = rng.uniform(-2, 2, (200, 2)), rng.uniform(0.5, 2, 200)
    y = X[:, 0] + 2 * np.sin(2 * X[:, 1])
    if classifies:
        y = (y * y[0] < 0).astype(int)  # the first class to arrive is 0
        model = sl.AutoClassifier(half_life=half_life)
        found = model.test_then_train_proba(X, y, w)[:, 1]
        places = classes.places(y)
    else:
        model, targets = sl.AutoRegressor(half_life=half_life), scaling.targets(y, half_life)
        found, y, places = model.test_then_train(X, y, w), targets.learned, targets.places

    rows = scaling.features([dict(enumerate(x)) for x in X], places, half_life=half_life).learned
    grams = [sl.kernels.Abel(member.bandwidth)(rows) + 0.01 for member in model.members[1:]]
    features = [rows, *map(explicit_features, grams)]
    twin = learning.Mixture(
        [
            learning.Learner(phis.shape[1], classifies=classifies, half_life=half_life, **pace)
            for phis, pace in zip(features, [learning.LINEAR, *[learning.KERNEL] * 3], strict=True)
        ]
    )
    scores = np.ravel(list(map(twin.test_then_train, zip(*features, strict=True), y, w, places)))
    expected = expit(scores) if classifies else targets.predictions(scores)

    assert np.ptp(twin.shares) > 0.3
    np.testing.assert_allclose([member.weight for member in model.members], twin.shares, atol=1e-4)
    np.testing.assert_allclose(found[OPENING:], expected[OPENING:], rtol=0, atol=1e-4)


def test_nystrom_admits_novel_rows_and_keeps_a_reserve_for_late_features():
    X = np.random.default_rng(0).normal(size=(200, 3))
    X[:160, 2] = 0
    y, kernel = np.sin(X[:, 0]) + X[:, 2], sl.kernels.Gaussian(1.0)
    centers, features, reasons = learning.nystrom(X, kernel, n_centers=24)
    assert len(reasons) == 6  # every reason to admit or refuse a row came up
    twin, expected = learning.Learner(24, classifies=False, **learning.KERNEL), []
    for phi, target in zip(features, y, strict=True):
        expected.append(twin.scores(phi)[0])
        twin.learn(phi, target)

    options = {"standardize": False, "intercept": False}
    model = sl.KernelRegressor(kernel=kernel, compression=sl.Nystrom(24), **options)
    np.testing.assert_allclose(model.test_then_train(X, y), expected, rtol=0, atol=1e-4)
    points = [[point.get(j, 0.0) for j in range(3)] for point in model.expansion.points]
    np.testing.assert_allclose(points, X[centers], rtol=0, atol=1e-6)
