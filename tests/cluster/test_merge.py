import pickle

import numpy as np
import pytest
from scipy.optimize import minimize

import streamlearn as sl
from streamlearn._core import defaults

from ..engine.support import learner_of, taught

pytestmark = pytest.mark.slow

FAMILIES = {
    "linear": ("Linear", {}),
    "waves": ("Kernel", {"compression": sl.RandomFeatures(256)}),
    "exact": ("Kernel", {}),
    "auto": ("Auto", {}),
}
families = pytest.mark.parametrize("family", FAMILIES)


def make(family, role, **options):
    name, fixed = FAMILIES[family]
    return getattr(sl, name + role)(**fixed, **options)


def curve(n, seed, shift=0.0, stretch=1.0):
    rng = np.random.default_rng(seed)
    z = shift + stretch * rng.uniform(-2, 2, (n, 2))
    return z * [1e-3, 50] + [7, 1e6], 300 + 10 * (np.sin(z[:, 0]) + z[:, 1] / 2)


def rows(X, names):
    return [dict(zip(names, cells, strict=True)) for cells in X.tolist()]


def state(model):
    return pickle.dumps(model._state())


def mean_prediction(models, X):
    return np.average([m.predict_many(X) for m in models], 0, [m.n_learned for m in models])


def test_linear_scores_are_the_weighted_mean_whatever_the_scales_and_gaps():
    def shard(n, seed, shift, gaps):
        rng = np.random.default_rng(seed)
        X, y = curve(n, seed, shift, 1 + shift)
        X[rng.random(n) < gaps, 0] = np.nan
        towns = rng.choice(["Lyon", "Oslo", f"town {seed}"], n)
        named = [x | {"town": str(t)} for x, t in zip(rows(X, "ab"), towns, strict=True)]
        return [{f"own {seed}": rng.normal(5)} | x for x in named], y + 5 * (towns == "Oslo")

    shards = shard(400, 0, 0, 0), shard(900, 1, 2, 0.3), shard(200, 2, 1, 0.1)
    models = [taught(sl.LinearRegressor(clip=None), *own) for own in shards]
    merged = sl.merge(models)
    X = [x | {"own 0": 4.0, "own 1": 6.0, "own 2": 5.5} for own, _ in shards for x in own[:50]]
    assert merged.n_learned == 1500
    np.testing.assert_allclose(merged.predict_many(X), mean_prediction(models, X), rtol=1e-9)


@pytest.mark.parametrize("family", ["waves", "exact"])
def test_kernel_scores_are_the_weighted_mean_under_one_feature_map(family):
    options = {"standardize": False, "kernel": sl.kernels.Abel(1.0)}
    X = np.random.default_rng(0).normal(size=(600, 2))
    y = np.sin(X[:, 0]) + X[:, 1]
    models = [
        taught(make(family, "Regressor", **options), rows(X[:100], "ab"), y[:100]),
        taught(make(family, "Regressor", **options), [{"b": 0.5}], [0.5]),
    ]
    models[1].learn_many(rows(X[100:500], "ab"), y[100:500])
    new = rows(X[500:], "ab")
    np.testing.assert_allclose(
        sl.merge(models).predict_many(new), mean_prediction(models, new), atol=1e-4
    )


@families
def test_different_scales_and_bandwidths_are_allowed_for(family):
    shards = curve(700, 0), curve(500, 1, shift=0.4, stretch=1.3)
    models = [taught(make(family, "Regressor"), *shard) for shard in shards]
    X, y = curve(300, 2, stretch=0.8)
    difference = sl.merge(models).predict_many(X) - mean_prediction(models, X)
    assert np.sqrt(np.mean(difference**2)) < 0.04 * y.std()


@families
@pytest.mark.parametrize("orders", [("ab", "ba"), ("abc", "cab"), ("ab", "cab", "bc")])
def test_classes_are_matched_by_name(family, orders):
    centres, rng = {"a": (0, 0), "b": (4, 0), "c": (0, 4)}, np.random.default_rng(0)
    models = []
    for order in orders:
        y = list(order) * 60
        X = np.array([centres[label] for label in y]) + rng.normal(0, 0.4, (len(y), 2))
        models.append(taught(make(family, "Classifier"), X, y))
    merged, classes = sl.merge(models), sorted(set("".join(orders)))
    assert merged.classes == classes
    assert list(merged.predict_many(np.array([centres[c] for c in classes], float))) == classes


@families
def test_the_inputs_are_unchanged_and_the_result_goes_on(family, tmp_path):
    models = [taught(make(family, "Regressor"), *curve(n, n)) for n in (20, 100)]
    before = [state(model) for model in models]
    merged = sl.merge(iter([make(family, "Regressor"), *models]))
    merged.save(tmp_path / "model")
    loaded = sl.load(tmp_path / "model")
    X, y = curve(800, 0)
    first_error = np.std(merged.predict_many(X) - y)
    np.testing.assert_array_equal(merged.test_then_train(X, y), loaded.test_then_train(X, y))
    assert np.std(merged.predict_many(X) - y) < first_error
    assert merged.n_learned == merged.risk.n == 920
    assert [state(model) for model in models] == before


@families
def test_one_model_is_copied_and_blank_ones_stay_blank(family):
    model = taught(make(family, "Regressor"), *curve(30, 0))
    twin = sl.merge([model, make(family, "Regressor")])
    assert twin is not model
    assert twin.risk == model.risk
    assert sl.merge([make(family, "Classifier")] * 2).predict_one({"a": 1}) is None


@families
def test_models_of_a_row_each_merge(family):
    for role, labels in ("Classifier", "xy"), ("Regressor", (1.0, 3.0)):
        models = [
            taught(make(family, role), [x], [y])
            for x, y in zip(({}, {"a": 1}), labels, strict=True)
        ]
        merged = sl.merge(models)
        merged.learn_many([{"a": 0}, {"a": 1}] * 100, list(labels) * 100)
        assert merged.predict_one({"a": 1}) == pytest.approx(labels[1], abs=0.1)


def test_auto_stays_bounded():
    models = [taught(sl.AutoRegressor(), *curve(1500, seed)) for seed in range(3)]
    merged = sl.merge(models)
    assert 0 < learner_of(merged).members[1].points.size <= defaults.AUTO_POINTS
    X, y = curve(2500, 9)
    assert np.std(merged.predict_many(X) - y) < 1.1 * np.std(mean_prediction(models, X) - y)
    merged.learn_many(X, y)
    assert learner_of(merged).members[1].points.capacity <= defaults.AUTO_POINTS


@pytest.mark.parametrize(
    ("sizes", "folds"), [((70, 80), False), ((150, 160), True), ((90, 400), True)]
)
def test_models_fold_when_they_have_enough_rows_between_them(sizes, folds):
    compression = sl.RandomFeatures(1024, after=200)
    models = [taught(sl.KernelRegressor(compression=compression), *curve(n, n)) for n in sizes]
    merged = sl.merge(models)
    assert len(merged.expansion) == (0 if folds else sum(len(m.expansion) for m in models))
    X, y = curve(50, 0)
    assert np.std(merged.predict_many(X) - y) < 0.4 * y.std()
    merged.learn_many(X, y)
    assert len(merged.expansion) == 0


def test_names_past_max_features_are_hashed():
    shards = [[{"id": f"{k}-{i}"} for i in range(30)] * 20 for k in range(2)]
    models = [taught(sl.LinearRegressor(max_features=40), X, [1, -1] * 300) for X in shards]
    merged, X = sl.merge(models), shards[0][:30] + shards[1][:30]
    assert sum(name[0] == "id" for name in merged.weights) == 40
    assert np.mean(np.sign(merged.predict_many(X)) == [1, -1] * 30) > 0.95


def best_logistic_risk(features, signs, radius):
    def risk(theta):
        return np.mean(np.logaddexp(0, -signs * (features @ theta)))

    ball = {"type": "ineq", "fun": lambda theta: radius**2 - theta @ theta}
    return minimize(risk, np.zeros(features.shape[1]), constraints=ball).fun


@pytest.mark.parametrize("arrangement", ["shuffled", "by class", "opposed"])
def test_the_lower_bound_holds_for_all_the_rows(arrangement):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(3000, 3))
    y = X @ [2, -1, 0] + rng.logistic(size=3000) > 0
    if arrangement == "by class":
        X, y = X[np.argsort(y)], np.sort(y)
    if arrangement == "opposed":
        y[:1000] ^= True
    options = {"radius": 2.0, "standardize": False, "intercept": False}
    spans = np.split(np.arange(3000), 3)
    models = [taught(sl.LinearClassifier(**options), X[span], y[span]) for span in spans]
    merged = sl.merge(models)
    best, risk = best_logistic_risk(X, 2 * y - 1, 2.0), merged.risk
    assert risk.lower_bound <= best
    assert arrangement != "shuffled" or risk.lower_bound > best - 0.1
    assert risk.online_risk == pytest.approx(np.mean([m.risk.online_risk for m in models]))
    assert (risk.n, risk.D, risk.guaranteed) == (3000, 2.0, False)
    assert np.linalg.norm(list(merged.weights.values())) <= 2.0 + 1e-9


def test_the_kernel_lower_bound_holds_for_all_the_rows():
    rng = np.random.default_rng(2)
    X = rng.integers(8, size=(1200, 1)).astype(float)
    y = np.sin(X[:, 0]) + rng.logistic(size=1200) > 0
    options = {"radius": 1.0, "standardize": False, "intercept": False}
    models = [
        taught(sl.KernelClassifier(kernel=sl.kernels.Abel(2.0), **options), X[k::3], y[k::3])
        for k in range(3)
    ]
    factor = np.linalg.cholesky(np.exp(-abs(np.arange(8) - np.arange(8)[:, None]) / 2))
    best = best_logistic_risk(factor[X[:, 0].astype(int)], 2 * y - 1, 1.0)
    assert best - 0.1 < sl.merge(models).risk.lower_bound <= best


def test_rows_certified_for_other_classes_or_bandwidths_count_as_zero():
    X = np.random.default_rng(0).normal(size=(400, 2))
    pairs = [taught(sl.LinearClassifier(radius=0.1), X, list(p) * 200) for p in ("ab", "bc")]
    widths = [taught(sl.KernelClassifier(radius=0.1), X[k::2], [0, 1] * 100) for k in range(2)]
    for models in pairs, widths:
        assert all(model.risk.lower_bound > 0.5 for model in models)
        assert sl.merge(models).risk.lower_bound == 0


@pytest.mark.parametrize(
    ("models", "error", "message"),
    [
        ([], ValueError, "no models"),
        (sl.LinearRegressor(), TypeError, "a list of models"),
        (["a.model"], TypeError, "not a str"),
        ([sl.LinearRegressor(), sl.LinearClassifier()], TypeError, "different classes"),
        ([sl.LinearRegressor(), sl.LinearRegressor(l2=0.1)], ValueError, "l2 is 0.0 in one"),
        ([sl.KernelRegressor(seed=1), sl.KernelRegressor()], ValueError, "seed is 1 in one"),
        ([sl.KernelRegressor(compression=sl.Nystrom())], ValueError, "Nyström"),
        ([sl.LinearRegressor(geometry="l1", radius=1)], ValueError, "l1 ball"),
        ([sl.NeuralRegressor()], TypeError, "not a NeuralRegressor"),
    ],
)
def test_what_cannot_be_merged_is_named(models, error, message):
    with pytest.raises(error, match=message):
        sl.merge(models)


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "polynomial"},
        {"kernel": "gaussian", "intercept": False},
        {"kernel": "matern52", "half_life": 200},
        {"radius": 3.0, "step": "sqrt", "average": "uniform"},
        {"loss": "absolute", "l2": 1e-3, "step": "strong", "clip": None},
        {"kernel": "gaussian", "compression": sl.RandomFeatures(128), "standardize": False},
    ],
    ids=str,
)
def test_other_options_merge_on_messy_rows(options):
    def shard(n, seed):
        rng = np.random.default_rng(seed)
        z, towns = rng.normal(size=(n, 2)), rng.choice(["Lyon", "Oslo", "Pune"], n)
        y = z[:, 0] + z[:, 1] ** 2 / 2 + (towns == "Oslo")
        z[rng.random(n) < 0.2 * seed, 0] = np.nan
        return [x | {"town": str(t)} for x, t in zip(rows(z, "ab"), towns, strict=True)], y

    models = [taught(sl.KernelRegressor(**options), *shard(500, seed)) for seed in range(2)]
    X, y = shard(200, 1)
    difference = sl.merge(models).predict_many(X) - mean_prediction(models, X)
    assert np.sqrt(np.mean(difference**2)) < 0.05 * y.std()
