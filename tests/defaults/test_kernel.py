"""Auto's mixture and Nyström's centres, against the plain twins."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import streamlearn as sl
from tests.engine.support import as_rows, learner_of
from tests.engine.twins import explicit_features

from . import classes, learning, scaling

pytestmark = pytest.mark.twin

LESSON = 64  # rows, after which the bandwidth stays as it is for a while
TAUGHT = 56  # of those, from which it is picked


@pytest.mark.parametrize("half_life", [None, 40])
@pytest.mark.parametrize("classifies", [False, True])
def test_auto_blends_linear_and_kernel_members_by_their_regrets(classifies, half_life):
    rng = np.random.default_rng(0)
    X, w = rng.uniform(-2, 2, (150, 2)), rng.uniform(0.5, 2, 150)
    given = y = X[:, 0] + 2 * np.sin(2 * X[:, 1])
    if classifies:
        given = y = (y * y[0] < 0).astype(int)  # the first class to arrive is 0
        model, places = sl.AutoClassifier(half_life=half_life), classes.places(y)
    else:
        model, targets = sl.AutoRegressor(half_life=half_life), scaling.targets(y, half_life)
        y, places = targets.learned, targets.places
    scores, served = [], []
    for x, outcome, weight in zip(as_rows(X), given.tolist(), w, strict=True):
        model.predict_one(x)
        mixture = learner_of(model)
        scores.append([mixture.predictions[m].scores.copy() for m in (0, 1, 2, 3, 5)])
        served.append(mixture.prediction.scores.copy())
        model.learn_one(x, outcome, weight)
    scores = np.array(scores)

    rows = scaling.features(as_rows(X), places, half_life=half_life).learned
    bandwidths = [member.bandwidth for member in model.members[1:4]]
    typical = np.median(pdist(rows[TAUGHT // 2 : TAUGHT]))
    np.testing.assert_allclose(bandwidths, 0.55 * typical * np.array([0.35, 1, 3]), rtol=0.01)
    features = [rows, *(explicit_features(sl.kernels.Abel(h)(rows) + 0.01) for h in bandwidths)]
    for m, phis in enumerate(features):
        pace = learning.KERNEL if m else learning.LINEAR
        twin = learning.Learner(phis.shape[1], classifies=classifies, half_life=half_life, **pace)
        for t, row in enumerate(zip(phis, y, w, places, strict=True)):
            assert t < LESSON or twin.scores(row[0]) == pytest.approx(scores[t, m], abs=1e-4)
            twin.learn(*row)

    blend = learning.Mixture(5, twin.loss)
    expected = list(map(blend.test_then_train, scores, y, w, places))
    assert np.ptp(blend.shares) > 0.2
    np.testing.assert_allclose([member.weight for member in model.members], blend.shares, atol=1e-6)
    np.testing.assert_allclose(served, expected, rtol=0, atol=1e-6)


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
