import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import streamlearn as sl

from ..contracts import check_with_river
from ..engine.support import TEXTBOOK
from .conftest import assert_refused, raw_rows

LINEAR, KERNEL = sl.MultiTargetLinearRegressor, sl.MultiTargetKernelRegressor


def stream(rng, n=400):
    """Two targets arrive together, then one during the opening rows and two much later."""
    rows, values = raw_rows(rng, n)
    targets = []
    for i, value in enumerate(values.tolist()):
        y = {"big": 1e6 * value, "gappy": -value if i % 5 != 4 else None}
        y |= {"early": value + 7} if i >= 10 else {}
        targets.append(y | ({"late": 3 * value, "also": 1 - value} if i >= n // 2 else {}))
    return rows, targets


@pytest.mark.parametrize(
    ("multi", "single", "options"),
    [
        (LINEAR, sl.LinearRegressor, {}),
        (KERNEL, sl.KernelRegressor, {"kernel": sl.kernels.Abel(2)}),
    ],
)
def test_under_a_constant_step_each_target_is_learned_as_if_alone(rng, multi, single, options):
    X, Y = rng.normal(size=(200, 3)), rng.normal(size=(200, 2))
    options = options | {"step": 0.05, "average": "uniform"} | TEXTBOOK
    together = multi(**options).test_then_train(X, Y)
    for k in range(2):
        alone = single(**options).test_then_train(X, Y[:, k])
        np.testing.assert_allclose(together[1:, k], alone[1:], atol=1e-6)


@pytest.mark.parametrize(("cls", "tolerance"), [(LINEAR, 1e-9), (KERNEL, 1e-4)])
def test_many_is_the_loop_across_a_save_and_late_targets(rng, reloaded, cls, tolerance):
    rows, targets = stream(rng)
    one, expected = cls(), []
    assert one.predict_one(rows[0]) == {}
    for x, y in zip(rows, targets, strict=True):
        expected.append(one.predict_one(x))
        one.learn_one(x, y)
    expected = pd.DataFrame(expected)[one.targets].to_numpy()
    unit = np.nanstd(expected, axis=0)

    many = cls()
    many.learn_many(rows[:20], targets[:20])
    many = reloaded(many)
    served = many.test_then_train(rows[20:], pd.DataFrame(targets[20:]))
    np.testing.assert_allclose(served / unit, expected[20:] / unit, atol=tolerance)
    errors = (reloaded(many).predict_many(rows) - pd.DataFrame(targets)[one.targets]) / unit
    assert (errors**2).mean().max() < 0.15
    assert many.risk.first_row == 201


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame, pa.table, dict])
def test_targets_come_in_any_frame(rng, form):
    X = pd.DataFrame(rng.normal(size=(300, 1)), columns=["x"], index=range(5, 305))
    model = LINEAR()
    model.learn_many(X, form({"v": (2 * X.x).tolist(), "u": (5 - X.x).tolist()}))
    predictions = model.predict_many(X)
    assert list(predictions.columns) == model.targets == ["u", "v"]
    assert predictions.index.equals(X.index)
    assert model.weights["v"]["x"] == pytest.approx(2, abs=0.1)
    assert model.bias["u"] == pytest.approx(5, abs=0.1)


def test_the_certificate_covers_all_targets(rng):
    X = rng.normal(size=(2000, 3))
    Y = X @ rng.normal(size=(3, 2)) / 4 + rng.normal(size=(2000, 2))
    theta, residuals = np.linalg.lstsq(X, Y)[:2]
    for geometry in "l2", "l1":
        model = LINEAR(radius=np.abs(theta).sum(), geometry=geometry, **TEXTBOOK)
        model.learn_many(X, Y)
        risk = model.risk
        assert 0.8 * residuals.sum() / 2000 < risk.lower_bound <= residuals.sum() / 2000
        assert risk.guaranteed
        assert risk.gap <= risk.bound


def test_kernel_targets_share_their_points(rng):
    model = KERNEL()
    model.learn_many(rng.normal(size=(50, 2)), rng.normal(size=(50, 3)))
    assert model.expansion.alpha.shape == (len(model.expansion), 3)


@pytest.mark.parametrize(
    ("y", "error", "message"),
    [
        (1.5, TypeError, "dict of targets|list of dicts"),
        (None, TypeError, "dict of targets"),
        ({}, ValueError, "at least one"),
        ({"u": math.nan, "v": None}, ValueError, "at least one"),
        ({"u": 1.0, "v": math.inf}, ValueError, "'v'"),
        ({"new": 1.0, "u": "high"}, TypeError, "'u'"),
    ],
)
def test_bad_targets_change_nothing(y, error, message):
    model, good = LINEAR(), {"u": 1.0, "v": 2.0}
    model.learn_one({"x": 1}, good)
    assert_refused(model, error, message, lambda: model.learn_one({"x": 2}, y))
    rows = [{"x": 2}, {"z": 3}]
    assert_refused(
        model, (TypeError, ValueError), message, lambda: model.learn_many(rows, [good, y])
    )
    if isinstance(y, dict):
        frame = pd.DataFrame([good, y])
        assert_refused(model, error, f"row 1.*{message}", lambda: model.learn_many(rows, frame))
    model.learn_many(rows[:1], [y if isinstance(y, dict) else None], w=0)
    assert (model.n_learned, model.targets) == (1, ["u", "v"])


@pytest.mark.parametrize("cls", [LINEAR, KERNEL])
def test_rivers_checks(cls):
    check_with_river(cls())
