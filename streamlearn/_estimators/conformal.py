"""Prediction intervals around any regressor."""

import copy
import math
import os
import threading
from typing import Any, Self

import numpy as np
from river import base

from .. import _checks
from .._core.conformal import Calibrator
from .._core.struct import F64, Struct
from .._encoding.frames import as_dicts
from .._encoding.outcomes import Target, read_weight, read_weights
from .base import Row
from .designs import LARGEST_STANDARDIZED
from .linear import LinearRegressor
from .tasks import Regressor, like

LONGEST_WINDOW = 100_000  # a row moves a third of the window, on average
_TARGET = Target(LARGEST_STANDARDIZED)


class _Lock(threading.Condition):
    """A re-entrant lock. A copied or unpickled model gets a new one."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _Lock, ()


class ConformalRegressor(base.MiniBatchRegressor):
    """Wraps a regressor, and gives intervals whose coverage tracks `level`, under drift too.

    An interval is the prediction plus the middle part of the recent test-then-train residuals.
    That part grows after each miss and shrinks after each hit.

    Args:
        regressor: any River regressor or pipeline. Only streamlearn's can be saved with `save`.
        level: the share of targets that the intervals should hold.
        window: how many residuals are kept.
        rate: how far one miss widens the part. Higher follows drift sooner, and wobbles more.

    Examples:
        >>> model = ConformalRegressor(LinearRegressor(), level=0.8)
        >>> for i in range(5000):
        ...     model.learn_one({"x": i % 7}, 10 * (i % 7) + i * 37 % 101 / 10)
        >>> [round(end) for end in model.predict_interval_one({"x": 3})]
        [31, 39]
        >>> round(model.coverage, 2)
        0.8
    """

    def __init__(
        self, regressor: Any, *, level: float = 0.9, window: int = 1000, rate: float = 0.005
    ) -> None:
        is_regressor = isinstance(regressor, base.Regressor)
        _checks.require(is_regressor, "regressor", regressor, "a regressor of one target")
        _checks.fraction("level", level)
        _checks.whole("window", window, least=2, most=LONGEST_WINDOW)
        _checks.fraction("rate", rate)
        self.regressor, self.level, self.window, self.rate = regressor, level, window, rate
        self._calibrator = Calibrator(level, window, rate)
        self._lock = _Lock()

    def learn_one(self, x: Row, y: Any, w: float = 1.0) -> None:
        """The regressor gets the sample weight. For the intervals, any w > 0 counts as 1."""
        if (weight := read_weight(w)) == 0:
            return
        (target,) = _TARGET.read_one(y).targets
        with self._lock:
            self._calibrator.observe(self._test_then_train_one(x, target, weight), target)

    def predict_one(self, x: Row, **_: Any) -> float:
        """The regressor's own prediction."""
        return self.regressor.predict_one(x)

    def predict_interval_one(self, x: Row) -> tuple[float, float]:
        """The lower and upper ends, which are infinite for the first 2 / (1 − level) rows or so."""
        with self._lock:
            prediction = self._checked_prediction(x)
            return prediction + self._calibrator.lower, prediction + self._calibrator.upper

    def learn_many(self, X: Any, y: Any, w: Any = None) -> None:
        """Exactly `learn_one` on each row in turn, except that a bad row refuses them all."""
        self._learn_many(X, y, w)

    def predict_many(self, X: Any) -> Any:
        """`predict_one` for each row."""
        if _is_ours(self.regressor):
            return self.regressor.predict_many(X)
        return like(X, np.array([self._checked_prediction(x) for x in as_dicts(X)]))

    def predict_interval_many(self, X: Any) -> Any:
        """`predict_interval_one` for each row, in the columns "lower" and "upper"."""
        with self._lock:
            offsets = [self._calibrator.lower, self._calibrator.upper]
            return like(X, np.asarray(self.predict_many(X))[:, None] + offsets, ["lower", "upper"])

    def test_then_train(self, X: Any, y: Any, w: Any = None) -> Any:
        """Learn the rows, and return for each the prediction from just before it was learned."""
        return like(X, self._learn_many(X, y, w)[0])

    def test_then_train_interval(self, X: Any, y: Any, w: Any = None) -> Any:
        """As `test_then_train`, for intervals."""
        return like(X, self._learn_many(X, y, w)[1], ["lower", "upper"])

    @property
    def coverage(self) -> float:
        """The share of targets that fell in their finite intervals; NaN before the first."""
        with self._lock:
            n_judged = self._calibrator.n_judged
            return self._calibrator.n_covered / n_judged if n_judged else math.nan

    @property
    def recent_coverage(self) -> float:
        """The same over about the last thousand rows."""
        return self._calibrator.recent_coverage if self._calibrator.n_judged else math.nan

    @property
    def n_learned(self) -> int:
        """The rows learned through this wrapper."""
        return self._calibrator.n

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the regressor and the intervals' state to a file, atomically."""
        from .._storage.models import save

        if not hasattr(self.regressor, "_restore"):
            raise TypeError(
                f"a model file holds no code, so it cannot hold a {type(self.regressor).__name__}; "
                "use pickle, or wrap one of streamlearn's regressors"
            )
        with self._lock:
            save(self, path)

    def clone(self, new_params: Any = None, include_attributes: bool = False) -> Self:
        """River's own would pair the residuals with a regressor that has learned nothing."""
        if not include_attributes:
            return super().clone(new_params)
        if new_params:
            raise ValueError("the residuals cannot be kept under other options")
        return copy.deepcopy(self)

    def _checked_prediction(self, x: Row) -> float:
        prediction = self.regressor.predict_one(x)
        if not _checks.is_number(prediction):
            raise ValueError(f"the regressor predicted {prediction!r}, not a finite number")
        return float(prediction)

    def _test_then_train_one(self, x: Row, target: float, weight: float) -> float:
        prediction = self._checked_prediction(x)
        if weight > 0:  # not every River regressor takes a weight
            self.regressor.learn_one(x, target, **({} if weight == 1 else {"w": weight}))
        return prediction

    def _learn_many(self, X: Any, y: Any, w: Any) -> tuple[F64, F64]:
        with self._lock:
            if _is_ours(self.regressor):
                y, w = _kept(y), _kept(w)
                predictions = np.array(self.regressor.test_then_train(X, y, w))
                targets, _ = _read_outcomes(y, w, len(predictions))
            else:
                rows = as_dicts(X)
                targets, weights = _read_outcomes(y, w, len(rows))
                predictions = self._loop(rows, targets, weights)
            intervals = np.empty((len(predictions), 2))
            self._calibrator.run(predictions, targets, intervals)
        return predictions, intervals

    def _loop(self, rows: list[Row], targets: F64, weights: F64) -> F64:
        """Another library's `learn_many` need not mean the loop, nor leave it whole on an error."""
        before = copy.deepcopy(self.regressor)
        try:
            steps = map(self._test_then_train_one, rows, targets.tolist(), weights.tolist())
            return np.fromiter(steps, float, len(rows))
        except Exception:
            self.regressor.__dict__ = vars(before)
            raise

    def _options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("regressor", "level", "window", "rate")}

    def _state(self) -> dict[str, Any]:
        return self._calibrator.to_tree()

    def _restore(self, state: dict[str, Any]) -> None:
        self._calibrator = Struct.from_tree(state)

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return copy.deepcopy(vars(self))

    def __setattr__(self, name: str, value: Any) -> None:
        if "_lock" in vars(self) and name in self._options():
            raise AttributeError(f"{name} cannot change; use model.clone({{{name!r}: ...}})")
        super().__setattr__(name, value)

    @classmethod
    def _unit_test_params(cls) -> Any:
        yield {"regressor": LinearRegressor()}


def _is_ours(regressor: Any) -> bool:
    """To `isinstance`, a River pipeline passes for its last step."""
    return issubclass(type(regressor), Regressor)


def _kept(values: Any) -> Any:
    """An iterator can be read only once."""
    return list(values) if hasattr(values, "__next__") else values


def _read_outcomes(y: Any, w: Any, n_rows: int) -> tuple[F64, F64]:
    """The targets, with NaN for the rows that are not learned, and the weights."""
    weights = read_weights(1.0 if w is None else w, n_rows)
    targets = _TARGET.read_many(y, weights > 0).targets[:, 0]
    return np.where(weights > 0, targets, np.nan), weights
