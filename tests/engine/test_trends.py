"""Features that hardly move, and features that keep moving one way."""

import datetime
import zoneinfo

import numpy as np
import pytest

import streamlearn as sl

from .support import loop, reloaded, state

MERGEABLE = [sl.LinearRegressor, sl.KernelRegressor, sl.AutoRegressor]
every_regressor = pytest.mark.parametrize("cls", [*MERGEABLE, sl.NeuralRegressor])

DAYS = np.arange(2000)
NOISE = np.random.default_rng(0).normal(size=(3, 2000))
NEARLY_CONSTANT = {
    "rounding": np.where(NOISE[2] > 0, 0.3, 0.1 + 0.2),
    "float32": np.where(NOISE[2] > 0, 0.3, np.float32(0.3).item()),
    "jitter": 0.3 + 1e-9 * NOISE[2],
    "nearly zero": 1e-17 * (NOISE[2] > 0),
}
CLOCKS = {
    "counter": lambda day: day,
    "countdown": lambda day: 1.7e9 - 86_400 * day,
    "date": lambda day: datetime.date(2015, 1, 1) + datetime.timedelta(day),
}


def growth(days, clock="counter"):
    rows = [{"day": CLOCKS[clock](day)} for day in days]
    return rows, 100 + 0.5 * np.array(days) + 2 * NOISE[0, days]


@pytest.mark.parametrize(
    "model",
    [
        *(sl.LinearRegressor(), sl.LinearRegressor(clip=None), sl.LinearRegressor(half_life=50)),
        *(sl.KernelRegressor(), sl.AutoRegressor(), sl.NeuralRegressor()),
    ],
    ids=["linear", "unclipped", "half-life", "kernel", "auto", "neural"],
)
@pytest.mark.parametrize("kind", NEARLY_CONSTANT)
def test_a_nearly_constant_feature_that_moves_throws_no_prediction(model, kind):
    model, a, y = model.clone(), NOISE[0], NOISE[0] + 0.1 * NOISE[1]
    model.learn_many(np.column_stack([a, NEARLY_CONSTANT[kind]]), y)
    # Far from all its points, a kernel falls back on the mean.
    may_shrink = kind != "rounding" and not isinstance(model, sl.LinearRegressor)
    assert (-0.1 if may_shrink else 0.9) < model.predict_one({0: 1.0, 1: 0.31}) < 1.2
    moved = np.column_stack([a, np.full(2000, 0.31)])
    assert np.abs(reloaded(model).test_then_train(moved, y)).max() < 1.5 * np.abs(y).max()


@pytest.mark.parametrize("cls", [sl.LinearRegressor, sl.AutoRegressor])
@pytest.mark.parametrize("level", [0.005 * DAYS, 3.0 * (DAYS > 1500)], ids=["trend", "shift"])
def test_nor_does_a_skewed_one_while_the_target_drifts(cls, level):
    model, skewed = cls(), np.where(NOISE[2] > 1.3, np.float32(0.3).item(), 0.3)
    model.learn_many(np.column_stack([NOISE[0], skewed]), NOISE[0] + level + 0.1 * NOISE[1])
    assert model.predict_one({0: 0.0, 1: 0.31}) == pytest.approx(level[-1], abs=1)


@pytest.mark.parametrize("kind", NEARLY_CONSTANT)
def test_nor_does_it_decide_a_class_or_upset_a_merge(kind):
    X = np.column_stack([NOISE[0], NEARLY_CONSTANT[kind]])
    y, parts = NOISE[0] + NOISE[1] > 0, [sl.LinearClassifier(), sl.LinearClassifier()]
    parts[0].learn_many(X[:1000], y[:1000])
    parts[1].learn_many(X[1000:], y[1000:])
    for model in *parts, sl.merge(parts):
        assert 0.1 < model.predict_proba_one({0: 0.0, 1: 0.31})[True] < 0.9


def test_under_a_half_life_a_feature_that_sticks_keeps_a_modest_weight():
    a = np.random.default_rng(0).normal(size=200_000)
    stuck = np.concatenate([NOISE[2, :20], np.full(len(a) - 20, 0.3)])
    model = sl.LinearRegressor(half_life=50)
    model.learn_many(np.column_stack([a, stuck]), a)
    assert model.weights[0] == pytest.approx(1)
    assert abs(model.weights[1]) < 3


@pytest.mark.parametrize("row", [0, 3, 20, 150, 500, 900, 999])
@pytest.mark.parametrize("outlier", [1e3, 1e9])
def test_an_unclipped_model_extrapolates_wherever_an_outlier_falls(row, outlier):
    a = np.random.default_rng(0).uniform(1, 3, 1000)
    y, a[row] = a.copy(), outlier
    model = sl.LinearRegressor(clip=None)
    model.learn_many(a[:, None], y)
    assert model.predict_one({0: 10}) == pytest.approx(10, abs=0.5 if row < 999 else 1)


@pytest.mark.parametrize("options", [{}, {"clip": None}, {"half_life": 100}])
@pytest.mark.parametrize("weights", [[10, 1], [1] * 30])
def test_a_feature_is_followed_though_it_explains_only_a_little(options, weights):
    X = np.random.default_rng(0).uniform(1, 3, (2000, len(weights)))
    model = sl.LinearRegressor(**options)
    model.learn_many(X, X @ weights)
    x = np.r_[2, [10] * (len(weights) - 1)]
    assert model.predict_many(x[None]) == pytest.approx([x @ weights], rel=0.03)


def test_a_feature_that_creeps_with_a_trend_throws_no_forecast():
    days = np.arange(2000)
    model, y = sl.LinearRegressor(), growth(days)[1]
    model.learn_many(np.column_stack([0.3 + 1e-12 * days, days]), y)
    assert model.predict_one({0: 0.31, 1: 2000}) < 2 * y.max()


def test_a_feature_that_explains_the_target_is_followed_however_far():
    parts = [sl.LinearRegressor(), sl.LinearRegressor()]
    for model, a in zip(parts, NOISE, strict=False):
        model.learn_many(a[:, None], 3 * a)
    for model in parts[0], reloaded(sl.merge(parts)):
        assert model.predict_one({0: 1e6}) == pytest.approx(3e6, rel=0.05)


@every_regressor
@pytest.mark.parametrize("clock", CLOCKS)
def test_a_trend_is_forecast(cls, clock):
    rows, y = growth(range(2000), clock)
    one, many = cls(), cls()
    loop(one, rows[:1000], y[:1000])
    one = reloaded(one)
    loop(one, rows[1000:], y[1000:])
    many.learn_many(rows, y)
    assert one.predict_one({"day": CLOCKS[clock](2200)}) == pytest.approx(1200, abs=5)
    assert one.predict_one({}) == pytest.approx(1100, abs=5)
    assert clock == "date" or state(one) == state(many)  # a batch orders its parts otherwise


@pytest.mark.parametrize(("clock", "name"), [("counter", "day"), ("date", ("day", "days"))])
def test_weights_and_explanations_show_a_trend(clock, name):
    model, x = sl.LinearRegressor(), {"day": CLOCKS[clock](2200)}
    model.learn_many(*growth(range(2000), clock))
    assert model.weights[name] == pytest.approx(0.5, abs=0.01)
    for row in x, {}:
        assert sum(model.explain_one(row).values()) == pytest.approx(model.predict_one(row))
    assert model.explain_one(x)["day"] > 400


@pytest.mark.parametrize("gaps", [False, True])
def test_weights_and_bias_give_the_forecast(gaps):
    rows, y = growth(range(2000))
    model = sl.LinearRegressor()
    model.learn_many([{} if gaps and t % 5 == 2 else x for t, x in enumerate(rows)], y)
    present = model.weights.get(("day", "<present>"), 0)
    forecast = model.bias + 2200 * model.weights["day"] + present
    assert forecast == pytest.approx(model.predict_one({"day": 2200}))
    assert forecast == pytest.approx(1200, abs=20)


def test_a_trend_is_found_beside_a_weekly_cycle_other_features_and_a_wrong_date():
    rows, y = growth(range(2000), "date")
    rows = [x | {"price": price} for x, price in zip(rows, NOISE[1], strict=True)]
    rows[100]["day"] = datetime.date(1970, 1, 1)
    model = sl.LinearRegressor()
    model.learn_many(rows, y + 10 * (np.arange(2000) % 7 == 2) - 5 * NOISE[1])
    assert model.predict_one({"day": CLOCKS["date"](2200), "price": 1}) == pytest.approx(
        1205, abs=20
    )
    assert model.weights["price"] == pytest.approx(-5, abs=0.5)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("names", "slope"), [(["walk"], 0), (["row", "walk"], 0), (["row", "walk"], 0.2)]
)
def test_a_clock_takes_no_credit_for_a_drifting_feature(names, slope, seed):
    steps, noise = np.random.default_rng(seed).normal(size=(2, 2000))
    columns = {"row": np.arange(2000), "walk": np.cumsum(slope + steps)}
    model, y = sl.LinearRegressor(), 3 * columns["walk"] + 0.3 * noise
    served = model.test_then_train(np.column_stack([columns[name] for name in names]), y)
    assert model.weights[len(names) - 1] == pytest.approx(3, abs=0.15)
    assert np.std((served - y)[200:]) < 0.8


def test_a_clock_may_be_a_little_out_of_order_and_then_be_reset():
    days = np.argsort(np.arange(2000) + NOISE[2] / 3)
    model = sl.LinearRegressor()
    model.learn_many(*growth(days))
    assert model.predict_one({"day": 2200}) == pytest.approx(1200, abs=5)
    served = model.test_then_train(growth(range(500))[0], 1100 + 2 * NOISE[1, :500])
    assert np.abs(served[200:] - 1100).max() < 100


@pytest.mark.parametrize("placeholder", [0, -1, 253_402_300_799])
def test_placeholders_among_the_times_are_taken_for_the_present(placeholder):
    times, y = 1.7e9 + 86_400 * DAYS, growth(DAYS)[1]
    times[100::97] = times[1000:1005] = placeholder
    model = sl.LinearRegressor()
    assert np.abs(model.test_then_train(times[:, None], y) - y)[100:].max() < 12
    assert model.predict_one({0: 1.7e9 + 86_400 * 2200}) == pytest.approx(1200, abs=5)


IRREGULAR_DAYS = {
    "a long pause": DAYS + 10_000 * (DAYS > 1500),
    "late rows": DAYS - 30 * (NOISE[2] > 1.5),
    "jitter": DAYS + 3 * NOISE[2],
    "three passes": DAYS % 700,
}


@pytest.mark.parametrize("kind", IRREGULAR_DAYS)
def test_a_line_holds_wherever_the_target_follows_its_clock(kind):
    days, model = IRREGULAR_DAYS[kind], sl.LinearRegressor()
    served = model.test_then_train(days[:, None], 100 + 0.5 * days + 2 * NOISE[0])
    assert np.abs(served - (100 + 0.5 * days))[500:].max() < 6
    assert reloaded(model).weights[0] == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("leap", [-1000, 5000])
def test_a_clock_that_leaps_without_the_target_costs_three_rows(leap):
    days, y = DAYS + leap * (DAYS >= 1000), growth(DAYS)[1]
    errors = np.abs(sl.LinearRegressor().test_then_train(days[:, None], y) - y)
    assert np.flatnonzero(errors[100:] > 12).tolist() == [900, 901, 902]


def test_bursts_of_rows_are_not_credited_with_the_rise_between_them():
    days, place = np.divmod(DAYS, 200)
    times, model = 1.7e9 + 86_400 * days + place / 100, sl.LinearRegressor()
    model.learn_many(times[:, None], 100 + 7 * days + NOISE[0])
    assert model.predict_one({0: times[-1] + 600}) == pytest.approx(163, abs=2)


def test_a_feature_that_came_sorted_is_soon_learned_from_when_it_comes_shuffled():
    x, model = np.random.default_rng(0).uniform(0, 10, 3000), sl.KernelRegressor()
    x[:2000].sort()
    served = model.test_then_train(x[:, None], 10 * np.sin(x))
    assert np.std((served - 10 * np.sin(x))[2200:]) < 1.5


def test_a_row_s_number_gives_a_steady_target_no_slope():
    model = sl.LinearRegressor()
    model.learn_many(np.column_stack([DAYS, NOISE[0]]), NOISE[0] + NOISE[1])
    assert model.weights[0] == 0
    assert model.predict_one({0: 30_000, 1: 1.0}) == pytest.approx(1, abs=0.2)


def test_a_short_half_life_does_not_make_placeholders_of_early_times():
    model = sl.LinearRegressor(half_life=20)
    model.learn_many(*growth(DAYS))
    assert model.predict_one({"day": 1000}) == pytest.approx(600, abs=30)


@pytest.mark.parametrize("slope", [0.0, 0.5])
def test_shops_in_a_fixed_order_add_no_slope_of_their_own(slope):
    days, shops = np.divmod(np.arange(10_000), 50)
    rows = [{"day": day, "shop": f"s{shop}"} for day, shop in zip(days, shops, strict=True)]
    model = sl.LinearRegressor()
    model.learn_many(rows, slope * days + 10 * shops + np.tile(NOISE[0], 5))
    assert model.weights["day"] == pytest.approx(slope, abs=0.03)


def test_under_a_half_life_a_trend_ends_when_the_target_stands_still():
    days, model = np.arange(5000), sl.LinearRegressor(half_life=50)
    model.learn_many(days[:, None], np.minimum(days, 500))
    assert model.predict_one({0: 5200}) == pytest.approx(500, abs=0.1)


@pytest.mark.parametrize("names", [("id", "day"), ("day", "id")])
def test_a_date_is_the_clock_rather_than_a_row_s_number(names):
    rows, y = growth(range(2000), "date")
    model = sl.LinearRegressor()
    model.learn_many([{name: x.get(name, i) for name in names} for i, x in enumerate(rows)], y)
    assert model.predict_one({"day": CLOCKS["date"](2200), "id": 0}) == pytest.approx(1200, abs=10)
    assert model.weights["day", "days"] == pytest.approx(0.5, abs=0.03)


def test_each_target_has_its_own_trend():
    rows, y = growth(range(2000))
    model = sl.MultiTargetLinearRegressor()
    model.learn_many(rows, {"up": y, "down": -2 * y, "flat": NOISE[1]})
    expected = {"up": 1200, "down": -2400, "flat": 0}
    assert model.predict_one({"day": 2200}) == pytest.approx(expected, abs=5)


@pytest.mark.parametrize("cls", MERGEABLE)
@pytest.mark.parametrize("spans", [(range(1000), range(1000, 1800)), (range(0, 1800, 2),) * 2])
def test_a_merged_model_has_the_trend_and_learns_on(cls, spans):
    parts = [cls(), cls()]
    parts[1].learn_one({"shop": "north"}, 100 + 0.5 * spans[1][0])  # shifts its coordinates
    for model, days in zip(parts, spans, strict=True):
        model.learn_many(*growth(days))
    merged = reloaded(sl.merge(parts))
    assert merged.predict_one({"day": 2200}) == pytest.approx(1200, abs=10)
    merged.learn_many(*growth(range(1800, 2000)))
    assert merged.predict_one({"day": 2200}) == pytest.approx(1200, abs=10)


def test_a_model_with_a_trend_and_one_without_merge_to_their_mean():
    parts, x = [sl.LinearRegressor(), sl.LinearRegressor()], {"day": 1100}
    rows, y = growth(range(1000))
    parts[0].learn_many(rows, y)
    parts[1].learn_many(rows, NOISE[1, :1000])
    mean = np.mean([model.predict_one(x) for model in parts])
    assert sl.merge(parts).predict_one(x) == pytest.approx(mean)


@pytest.mark.parametrize(
    "cls", [sl.LinearClassifier, sl.KernelClassifier, sl.AutoClassifier, sl.NeuralClassifier]
)
def test_a_date_s_trend_does_not_hide_its_cycles(cls):
    start = datetime.datetime(2024, 1, 1, tzinfo=zoneinfo.ZoneInfo("Asia/Tokyo"))
    rows = [{"at": start + datetime.timedelta(hours=hour)} for hour in range(3000)]
    y, model = np.arange(3000) % 24 < 12, cls()
    model.learn_many(rows[:2400], y[:2400])
    assert np.mean(model.predict_many(rows) == y) > 0.99
