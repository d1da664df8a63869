"""Linear models with their default rules, against the plain twins, at every row."""

import numpy as np
import pytest
from scipy.special import softmax

import streamlearn as sl

from . import classes, learning, scaling
from .learning import RESTART, REVERSE

pytestmark = pytest.mark.twin
every_task = pytest.mark.parametrize("n_classes", [0, 2])


def stream(n, n_classes, *, signal=1, after=None):
    """Numbers at odd scales, gaps and a category. `signal` multiplies scores from row `after`."""
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, n))
    colours = rng.choice(["red", "green", "blue"], n)
    rows = [
        {"a": 1e6 + 1e4 * a[t], "colour": str(colours[t])}
        | ({"b": 1e-3 * b[t]} if t > 20 and rng.random() < 0.7 else {})
        for t in range(n)
    ]
    score = 2 * a + b + (colours == "red") - 0.3
    y = score * np.where(np.arange(n) < (after or n), 1, signal) + 0.3 * noise
    if n_classes == 0:
        return rows, 50 + 10 * y
    return rows, np.digitize(y, [0] if n_classes == 2 else [-1, 1])


def by_arrival(y):
    """The labels as they are numbered, each class's number, and the first row that has them all."""
    _, first_rows, labels = np.unique(y, return_index=True, return_inverse=True)
    arrival = np.argsort(np.argsort(first_rows))
    return arrival[labels], arrival, first_rows.max() + 1


def scaled(rows, y, clip=5.0):
    places = classes.places(by_arrival(y)[0]) if y.dtype.kind == "i" else scaling.targets(y).places
    return scaling.features(rows, places, clip)


def assert_matches_twin(rows, y, w=None, *, ticks=None, **options):
    """Returns the twin, so that a test can check that its subject came up."""
    w = np.ones(len(y)) if w is None else w
    if classifies := y.dtype.kind == "i":
        outcomes, arrival, start = by_arrival(y)
        places = classes.places(outcomes)
    else:
        targets = scaling.targets(y, options.get("half_life"), ticks)
        outcomes, places = targets.learned, targets.places
    x = scaling.features(rows, places, options.get("clip", 5.0), options.get("half_life"), ticks)
    rules = {name: value for name, value in options.items() if name != "clip"}
    rules["indicators"] = x.indicators
    twin = learning.Learner(x.learned.shape[1], classifies=classifies, **learning.LINEAR, **rules)

    scores = []
    for t, outcome in enumerate(outcomes):
        scores.append(twin.scores(x.served[t]))
        if outcome == twin.n_classes == 2:
            twin.add_third_class()
        twin.learn(x.learned[t], outcome, w[t], places[t], served=x.served[t], damping=x.damping[t])

    if classifies:
        expected = [softmax(z if len(z) > 1 else [0, z[0]])[arrival] for z in scores[start:]]
        found = sl.LinearClassifier(**options).test_then_train_proba(rows, y, w)[start:]
    else:
        expected = targets.predictions(np.ravel(scores))
        found = sl.LinearRegressor(**options).test_then_train(rows, y, w)
    np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-8)
    return twin


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_the_default_model(n_classes):
    twin = assert_matches_twin(*stream(300, n_classes))
    assert np.ptp(twin.average.mixes) > 0.1
    assert twin.n_capped > 0 or n_classes


@every_task
def test_sample_weights_and_a_penalty(n_classes):
    w = np.random.default_rng(1).uniform(0.2, 3, 200)
    assert_matches_twin(*stream(200, n_classes), w, l2=0.01)


@pytest.mark.parametrize("half_life", [None, 20])
@pytest.mark.parametrize("n_classes", [0, 3])
def test_rare_ids_and_words_take_longer_steps(n_classes, half_life):
    rows, y = stream(150, n_classes)
    for row, (user, word) in zip(rows, np.random.default_rng(1).zipf(1.5, (150, 2)), strict=True):
        row |= {"user": f"u{user}", f"word{word % 20}": 1}
    twin = assert_matches_twin(rows, y, np.linspace(0.5, 2, 150), half_life=half_life)
    assert 1 in twin.rarity.counts


def test_an_average_that_is_hardly_served_shortens_its_window():
    twin = assert_matches_twin(*stream(120, 2, signal=-1, after=40))
    assert twin.average.count < 100


def assert_turns(turn, n_classes, signal, **options):
    """The rows after the change are light at first, or so young a θ would follow them in time."""
    rows, y = stream(750, n_classes, signal=signal, after=500)
    twin = assert_matches_twin(rows, y, np.repeat([1, 0.01, 1], [500, 200, 50]), **options)
    assert twin.theta_test.turns == twin.mean_test.turns == [turn]


@pytest.mark.parametrize("l2", [0.0, 0.001])
@pytest.mark.parametrize(("n_classes", "turn"), [(0, REVERSE), (2, REVERSE), (3, RESTART)])
def test_a_flip_turns_the_iterate_and_the_average(n_classes, turn, l2):
    assert_turns(turn, n_classes, signal=-1, l2=l2)


def test_a_signal_that_all_but_ends_restarts_the_iterate_and_the_average():
    assert_turns(RESTART, n_classes=2, signal=-0.03)


@every_task
def test_a_half_life_applies_to_scales_steps_and_the_average(n_classes):
    rows, y = stream(300, n_classes, signal=-1, after=200)
    for row in rows[150:]:
        row["a"] += 3e4
    twin = assert_matches_twin(rows, y, half_life=20)
    assert twin.average.least_rate > 4 / (twin.average.count + 4)


@every_task
def test_far_values_are_clipped_but_served_whole_when_they_are_rare(n_classes):
    rows, y = stream(200, n_classes)
    rows[150]["a"], rows[170]["a"] = 1.2e6, 0.7e6
    x = scaled(rows, y)
    assert np.flatnonzero(np.any(x.served != x.learned, axis=1)).tolist() == [150]
    assert np.abs(x.served[170]).max() == 5
    assert_matches_twin(rows, y)


@every_task
def test_without_clipping_a_far_row_takes_a_shorter_step(n_classes):
    rows, y = stream(300, n_classes)
    rows[230]["a"], rows[290]["a"] = 1.2e6, 0.3e6
    assert np.flatnonzero(scaled(rows, y, clip=None).damping < 0.5).tolist() == [230, 290]
    assert_matches_twin(rows, y, clip=None, l2=0.01)


def test_far_targets_are_cut_until_they_recur():
    rows, y = stream(300, 0)
    y[[3, 100, 150, 200, 250]] = 1e4, 3e3, 4e3, 1e5, 2e4
    limits = scaling.targets(y).limit
    assert limits[3] == limits[100] == scaling.FAR < min(limits[[200, 250]])
    assert_matches_twin(rows, y)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_rare_classes_give_the_other_a_lead_and_slow_the_pace(n_classes):
    rows, y = stream(300, n_classes)
    y[10:] *= np.random.default_rng(1).random(290) < 0.02
    twin = assert_matches_twin(rows, y, np.where(y, 1.5, 1.0))
    assert np.abs(twin.prior.offsets()).max() > 0.3


def test_a_rare_class_beside_common_ones_moves_its_own_offset():
    rows, y = stream(300, 3)
    y[10:][y[10:] == 2] = 1
    twin = assert_matches_twin(rows, y, np.linspace(0.5, 5, 300))
    assert twin.prior.offsets().min() < -0.3


def test_a_long_run_of_one_class_counts_for_less():
    rows, y = stream(350, 2)
    y[220:300] = 1
    assert classes.places(by_arrival(y)[0])[299].run_damping < 0.5
    assert assert_matches_twin(rows, y).theta_test.turns == []


@pytest.mark.parametrize("options", [{}, {"clip": None}, {"half_life": 20}])
def test_numbers_that_explain_nothing_or_stand_still(options):
    rows, y = stream(200, 0)
    noise = np.random.default_rng(1).normal(size=200)
    for t, row in enumerate(rows):
        row["noise"] = 1e6 if t == 180 else noise[t]
        row["stuck"] = noise[min(t, 30)]
        row["rounded"] = 0.31 if t > 150 else 0.3 if t % 2 else 0.1 + 0.2
    assert_matches_twin(rows, y, **options)


def test_a_trend_is_taken_out_of_the_numbers_and_the_targets():
    rows, y = stream(200, 0)
    times = 1e3 + 7.0 * np.arange(200)
    y += times
    ticks = scaling.ticks(times)
    assert scaling.targets(y, ticks=ticks).unit[-1] < scaling.targets(y).unit[-1] / 5
    timed = [row | {"time": time} for row, time in zip(rows, times, strict=True)]
    assert_matches_twin(timed, y, ticks=ticks)
