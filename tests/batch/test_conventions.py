import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import streamlearn as sl
from streamlearn import batch

from ..contracts import check_with_scikit_learn
from .plain import sample

pytestmark = pytest.mark.slow

MODELS = [
    batch.ERMClassifier(),
    batch.ERMRegressor(l2=1e-3),
    batch.EarlyStoppingClassifier(max_iter=50),
    batch.EarlyStoppingRegressor(kernel=sl.kernels.Matern(2.5), max_iter=50),
    batch.FalkonClassifier(),
    batch.FalkonRegressor(),
]
every_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)


def messy(model, n=200):
    """The target needs the number, the category, the code and the gaps."""
    rng = np.random.default_rng(0)
    a, city, code = rng.normal(size=n), rng.choice(["Lyon", "Oslo"], n), rng.choice([5, 6, 7], n)
    is_missing = rng.random(n) < 0.3
    y = np.where(is_missing, 3, a) + 2 * (city == "Oslo") - 3 * (code == 6)
    X = pd.DataFrame({"a": np.where(is_missing, np.nan, 1e6 + a), "city": city, "code": code})
    model = clone(model).set_params(categorical=["code"])
    return model, X, np.where(y > 1, "high", "low") if model._classifies else y


def scores(model, X):
    return model.predict_proba(X) if model._classifies else model.predict(X)


@every_model
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks(model):
    check_with_scikit_learn(model, every_sparse_format=isinstance(model, batch.FalkonRegressor))


@every_model
def test_every_kind_of_frame_gives_the_same_model(model):
    model, X, y = messy(model)
    expected = scores(model.fit(X, y), X)
    assert model.score(X, y) > 0.9
    assert list(model.feature_names_in_) == ["a", "city", "code"]
    for rows in (X.iloc[:, ::-1], X.to_numpy()):
        assert scores(model, rows) == pytest.approx(expected)
    for rows in (pl.from_pandas(X), pa.table(X), X.to_dict("records")):
        assert scores(model.fit(rows, y), rows) == pytest.approx(expected, abs=1e-6)
    assert np.isfinite(scores(model, [{"city": "Quito", "new": 1.0}, {}])).all()


@every_model
@pytest.mark.parametrize("is_sparse", [False, True])
def test_saving_and_pickling_change_nothing(model, is_sparse, tmp_path):
    model, X, y = messy(model, n=60)
    if is_sparse:
        X = sparse.random_array((60, 50), density=0.05, rng=0)
    model.fit(X, y).save(tmp_path / "model")
    for copy in (sl.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert type(copy) is type(model)
        assert copy.n_iter_ == model.n_iter_
        assert np.array_equal(copy.predict(X), model.predict(X))
        assert np.array_equal(scores(copy, X), scores(model, X))


@every_model
def test_units_do_not_matter(model):
    X, y = sample(2 if model._classifies else 0)
    X = np.column_stack([X, np.full(len(X), 0.1)])
    moved = X * [1e6, 1e-6, 1, 3] + [0, 0, 1e6, 1e9]
    expected = scores(clone(model).fit(X, y), X)
    assert scores(clone(model).fit(moved, y), moved) == pytest.approx(expected, abs=1e-5)


@every_model
def test_bad_rows_are_named_and_change_nothing(model):
    model, X, y = messy(model, n=40)
    before = scores(model.fit(X, y), X)
    with pytest.raises(ValueError, match="row 0: feature 'a' must be a finite number"):
        model.fit(X.assign(a=np.inf), y)
    with pytest.raises(ValueError, match=r"row 39: the .* y"):
        model.fit(X[["a"]], [*y[:-1], None])
    with pytest.raises(ValueError, match=r"lacks \['city'\] and adds \['town'\]"):
        model.predict(X.rename(columns={"city": "town"}))
    assert np.array_equal(scores(model, X), before)


def test_rows_that_cannot_match_the_fitted_columns_are_refused():
    X, y = sample(0)
    dicts, model = pd.DataFrame(X, columns=[*"abc"]).to_dict("records"), batch.FalkonRegressor()
    with pytest.raises(ValueError, match="columns need names"):
        model.fit(dicts, y).predict(X)
    with pytest.raises(ValueError, match="by position, not as 'a'"):
        model.fit(X, y).predict(dicts)
    with pytest.raises(TypeError, match="list of dicts, not a dict"):
        model.predict(dicts[0])
    assert model.predict([dict(enumerate(X[0]))]) == pytest.approx(model.predict(X[:1]))


def test_weights_are_in_the_users_units():
    model, X, y = messy(batch.ERMRegressor(tol=1e-12))
    weights = model.fit(X, y).weights_
    assert weights["a"] == pytest.approx(1, abs=1e-4)
    assert weights["city", "Oslo"] - weights["city", "Lyon"] == pytest.approx(2, abs=1e-4)
    absent = model.bias_ + weights["city", "Oslo"] + weights["code", 5]
    present = absent + weights["a", "<present>"] + weights["a"] * 1e6
    assert (absent, present) == pytest.approx((5, 2), abs=1e-4)


def test_a_sparse_matrixs_gaps_are_zeros():
    X, y = sample(0)
    X[X < 0] = 0
    for fitted_on in (X, sparse.csr_array(X)):
        model = batch.FalkonRegressor().fit(fitted_on, y)
        assert model.predict(sparse.csr_array(X)) == pytest.approx(model.predict(X))


def test_it_works_in_a_search_over_a_pipeline():
    X, y = sample(0, n=90)
    pipeline = make_pipeline(StandardScaler(), batch.FalkonRegressor())
    search = GridSearchCV(pipeline, {"falkonregressor__l2": [100, 0.01]}, cv=3).fit(X, y)
    assert search.best_params_ == {"falkonregressor__l2": 0.01}
    assert search.score(X, y) == pytest.approx(metrics.r2_score(y, search.predict(X)))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (batch.ERMClassifier(radius=0), "radius must be"),
        (batch.ERMClassifier(radius=None), "l2 must be positive with radius=None"),
        (batch.ERMClassifier(loss="hinge", solver="saga"), "for the hinge loss"),
        (batch.ERMRegressor(loss="logistic"), "loss must be one of 'squared'"),
        (batch.EarlyStoppingClassifier(loss="hinge"), "'logistic', 'squared', not"),
        (batch.FalkonRegressor(l2=0), "l2 must be"),
        (batch.FalkonRegressor(kernel=None), "kernel must be"),
        (batch.FalkonRegressor(n_centers=0), "n_centers must be"),
    ],
)
def test_bad_options_say_what_is_allowed(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*sample(2))


def test_only_the_adapters_need_scikit_learn():
    code = """if True:
        import sys
        sys.modules["sklearn"] = None
        from streamlearn import *
        print(batch.FalkonClassifier().fit([[0], [1]], ["a", "b"]).score([[0]], ["a"]))
        import streamlearn.sklearn
    """
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert run.stdout == "1.0\n"
    assert run.stderr.splitlines()[-1].endswith("pip install 'streamlearn[sklearn]'")
