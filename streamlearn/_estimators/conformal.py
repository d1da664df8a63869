"""Prediction intervals around any regressor."""

import copy
import functools
import math
import os
from typing import Any, NamedTuple, Self

import numpy as np
from river import base

from .. import _checks
from .._core.conformal import Calibrator, Outcomes
from .._core.keyed_rows import KeyedRows
from .._core.state import require
from .._docstrings import inherit_docs
from .._encoding.frames import as_dicts
from .._encoding.outcomes import Target, read_weight, read_weights
from .._encoding.vocabulary import Vocabulary
from .._jit.arrays import F64, I64, F64x2
from .._locks import new_lock
from .._storage import structs
from .._storage.models import save
from . import conformal_features as features
from . import many
from .engine import Engine, Row
from .linear import LinearRegressor
from .pipelines import last_step
from .specs import LARGEST_STANDARDIZED
from .tasks import Regressor, like

LONGEST_WINDOW = 100_000  # a row moves a third of the window, on average
ROWS_A_CALL = 4096  # Python, and so Ctrl-C, gets a turn between compiled calls
_TARGET = Target(LARGEST_STANDARDIZED)

Interval = tuple[float, float]


class Late(NamedTuple):
    """For a batch with late labels, the `origins` and `earlier` of its `Outcomes`."""

    origins: I64
    earlier: F64x2


ON_TIME = Late(np.zeros(0, np.int64), np.zeros((0, 3)))


class ConformalRegressor(base.MiniBatchRegressor):
    """Gives a regressor prediction intervals that hold a chosen share of the targets.

    An interval is the prediction plus a range between two quantiles of the recent test-then-train
    residuals, shifted and scaled to suit the row. The range widens after each miss and narrows
    after each hit (adaptive conformal inference), so it follows drift. If labels come later than
    their rows, teach it through `LateLabels`, which remembers the interval that each row was given.

    Args:
        regressor: Any River regressor or pipeline. It stays available as the attribute `regressor`.
        level: The share of targets that the intervals should hold.
        window: The number of recent residuals to keep, at most 100,000.
        rate: How much one miss widens the range. A higher rate follows drift sooner, but makes the
            widths vary more.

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
        self._lock = new_lock()

    @inherit_docs(Regressor.learn_one)
    def learn_one(self, x: Row, y: Any, w: float = 1.0) -> None:
        """Teach the regressor one row, and calibrate the intervals on it.

        Args:
            w: Its sample weight, for the regressor. For the intervals, any w > 0 counts as 1.
        """
        self._learn_served(x, y, w)

    @inherit_docs(Regressor.learn_one)
    def predict_one(self, x: Row, **_: Any) -> float:
        """Return the regressor's own prediction for a row."""
        return self.regressor.predict_one(x)

    @inherit_docs(Regressor.learn_one)
    def predict_interval_one(self, x: Row) -> tuple[float, float]:
        """Predict an interval for a row's target.

        Returns:
            The lower and upper ends. They are infinite for about the first 2 / (1 − level) rows.
        """
        with self._lock:
            prediction = self._checked_prediction(x)
            self._load(x)
            return self._calibrator.interval(prediction, self._least)

    @inherit_docs(Regressor.learn_many)
    def learn_many(self, X: Any, y: Any, w: Any = None) -> None:
        """Learn many rows in order, as `learn_one` would. If any is bad, none is learned."""
        self._learn_many(X, y, w)

    @inherit_docs(Regressor.learn_many)
    def predict_many(self, X: Any) -> Any:
        """Return the regressor's own prediction for each row."""
        if _is_ours(self.regressor):
            return self.regressor.predict_many(X)
        return like(X, np.array([self._checked_prediction(x) for x in as_dicts(X)]))

    @inherit_docs(Regressor.learn_many)
    def predict_interval_many(self, X: Any) -> Any:
        """Predict an interval for each row, as two columns: "lower" and "upper"."""
        return like(X, self._predict_many(X)[1], ["lower", "upper"])

    @inherit_docs(Regressor.learn_many)
    def test_then_train(self, X: Any, y: Any, w: Any = None) -> Any:
        """Learn the rows, and return for each the prediction from just before it was learned."""
        return like(X, self._learn_many(X, y, w)[0])

    @inherit_docs(Regressor.learn_many)
    def test_then_train_interval(self, X: Any, y: Any, w: Any = None) -> Any:
        """Learn the rows, and return for each the interval from just before it was learned."""
        return like(X, self._learn_many(X, y, w)[1], ["lower", "upper"])

    @property
    def coverage(self) -> float:
        """The share of targets that fell in their intervals, counting only the finite intervals.

        It is NaN until there has been one.
        """
        with self._lock:
            n_judged = self._calibrator.n_judged
            return self._calibrator.n_covered / n_judged if n_judged else math.nan

    @property
    def recent_coverage(self) -> float:
        """The `coverage` of about the last thousand rows."""
        return self._calibrator.recent_coverage if self._calibrator.n_judged else math.nan

    @property
    def n_learned(self) -> int:
        """The number of rows learned through this wrapper."""
        return self._calibrator.n

    @inherit_docs(Regressor.save)
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the regressor and the intervals' state to a file, which `streamlearn.load` reads.

        The regressor must be one of streamlearn's. Use pickle for any other, or for a pipeline.
        """
        if not hasattr(self.regressor, "_restore"):
            raise TypeError(
                f"a model file holds no code, so it cannot hold a {type(self.regressor).__name__}; "
                "use pickle, or wrap one of streamlearn's regressors"
            )
        with self._lock:
            save(self, path)

    def clone(self, new_params: Any = None, include_attributes: bool = False) -> Self:
        """Return a new model with the same options, or a copy with all that this one has learned.

        Args:
            new_params: Options to change, such as `{"level": 0.8}`.
            include_attributes: Whether to keep what the regressor and the intervals have learned.
                No option can then change.
        """
        if not include_attributes:
            return super().clone(new_params)
        if new_params:
            raise ValueError("the residuals cannot be kept under other options")
        return copy.deepcopy(self)

    def _learn_served(
        self,
        x: Row,
        y: Any,
        w: float,
        prediction: float | None = None,
        interval: Interval | None = None,
    ) -> None:
        """Learn a row, and calibrate on what it was served: by default, what it would be now."""
        if (weight := read_weight(w)) == 0:
            return
        (target,) = _TARGET.read_one(y).targets
        with self._lock:
            if prediction is None:
                prediction = self._checked_prediction(x)
            self._load(x)
            calibrator, lead = self._calibrator, self._lead()
            if interval is None:
                observe = functools.partial(calibrator.observe, prediction, self._least, target)
            else:
                observe = functools.partial(
                    calibrator.observe_served, prediction, *interval, target
                )
            try:
                _teach(self.regressor, x, target, weight)
                observe()
            except BaseException:
                if self._lead() > lead:
                    observe()
                raise

    @property
    def _least(self) -> float:
        """Where both ends of every interval are clipped."""
        return float(getattr(last_step(self.regressor), "_least_prediction", -math.inf))

    @property
    def _vocabulary(self) -> Vocabulary:
        """It says what a row means: the same to the intervals as to a regressor of ours."""
        return self.regressor._engine.vocabulary if _is_ours(self.regressor) else features.PLAIN

    def _load(self, x: Row) -> None:
        self._calibrator.model.row.load(features.read_one(x, self._vocabulary))

    def _checked_prediction(self, x: Row) -> float:
        prediction = self.regressor.predict_one(x)
        if not _checks.is_number(prediction):
            raise ValueError(f"the regressor predicted {prediction!r}, not a finite number")
        return float(prediction)

    def _lead(self) -> int:
        """The rows that the regressor is known to have learned, minus those calibrated on."""
        n_taught = self.regressor.n_learned if _is_ours(self.regressor) else 0
        return n_taught - self._calibrator.n

    def _read_many(self, X: Any) -> KeyedRows:
        if _is_ours(self.regressor):
            return features.read_many(X, self._vocabulary)
        return features.stacked([features.read_one(x, self._vocabulary) for x in as_dicts(X)])

    def _predict_many(self, X: Any) -> tuple[F64, F64x2]:
        """The rows' predictions and intervals."""
        with self._lock:
            predictions = np.asarray(self.predict_many(X), float)
            outcomes = _outcomes(predictions, np.full(len(predictions), np.nan))
            self._run(self._read_many(X), outcomes, 0, len(predictions))
            return predictions, outcomes.intervals

    def _run(self, rows: KeyedRows, outcomes: Outcomes, start: int, stop: int) -> None:
        for first in range(start, stop, ROWS_A_CALL):
            self._calibrator.run(rows, outcomes, self._least, first, min(first + ROWS_A_CALL, stop))

    def _learn_many(self, X: Any, y: Any, w: Any, late: Late = ON_TIME) -> tuple[F64, F64x2]:
        """The predictions and the intervals that the rows were served."""
        with self._lock:
            if not _is_ours(self.regressor):
                return self._loop(as_dicts(X), y, w, late)
            y, w = _kept(y), _kept(w)
            engine = self.regressor._engine
            with engine.lock:
                log = _CalibratingLog(self, self._read_many(X), y, w, late)
                try:
                    many.learn(engine, X, y, w, log)
                except BaseException:
                    log.on_progress()
                    raise
            return log.finish()

    def _loop(self, rows: list[Row], y: Any, w: Any, late: Late) -> tuple[F64, F64x2]:
        """Another library's `learn_many` need not mean the loop, nor leave it whole on an error."""
        targets, weights = _read_outcomes(y, w, len(rows))
        keyed, outcomes = self._read_many(rows), _outcomes(np.empty(len(rows)), targets, late)
        before, n_learned = copy.deepcopy(self.regressor), self.n_learned
        try:
            for i, (target, weight) in enumerate(
                zip(targets.tolist(), weights.tolist(), strict=True)
            ):
                outcomes.predictions[i] = self._checked_prediction(rows[i])
                if weight > 0:
                    _teach(self.regressor, rows[i], target, weight)
            self._calibrator.run(keyed, outcomes, self._least, 0, len(rows))  # all or none
        except BaseException:
            if self.n_learned == n_learned:
                self.regressor.__dict__ = vars(before)
            raise
        return outcomes.predictions, outcomes.intervals

    def _options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("regressor", "level", "window", "rate")}

    def _state(self) -> dict[str, Any]:
        return structs.to_tree(self._calibrator)

    def _restore(self, state: dict[str, Any]) -> None:
        calibrator = structs.from_tree(state, Calibrator, {"window": self.window})
        is_as_asked = (calibrator.level, calibrator.rate) == (float(self.level), float(self.rate))
        require(is_as_asked, "its level and rate are not its options'")
        require(calibrator.n <= self.regressor.n_learned, "it has more rows than its regressor")
        self._calibrator = calibrator

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return copy.deepcopy({k: v for k, v in vars(self).items() if k != "_lock"})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=new_lock())

    def __setattr__(self, name: str, value: Any) -> None:
        if "_lock" in vars(self) and name in self._options():
            raise AttributeError(f"{name} cannot change; use model.clone({{{name!r}: ...}})")
        super().__setattr__(name, value)

    @classmethod
    def _unit_test_params(cls) -> Any:
        yield {"regressor": LinearRegressor()}


class _CalibratingLog(many.ResultLog):
    """Keeps the calibrator level with the regressor, so that a long call can stop at any moment."""

    def __init__(
        self, model: ConformalRegressor, rows: KeyedRows, y: Any, w: Any, late: Late
    ) -> None:
        super().__init__()
        self._model, self._rows, self._y, self._w, self._late = model, rows, y, w, late
        self._engine: Engine = model.regressor._engine
        self._n_learned, self._n_observed = self._engine.n_learned, model.n_learned

    @functools.cached_property
    def _outcomes_and_ends(self) -> tuple[Outcomes, I64]:
        """An end is the row that follows each number of rows learned."""
        predictions = self.results[0].values.reshape(-1)
        targets, weights = _read_outcomes(self._y, self._w, len(predictions))
        ends = np.concatenate([[0], np.flatnonzero(weights) + 1])
        return _outcomes(predictions, targets, self._late), ends

    def on_progress(self) -> None:
        n_learned = self._engine.settled().n_learned - self._n_learned
        if self.results:
            self._calibrate(stop=int(self._outcomes_and_ends[1][n_learned]))

    def finish(self) -> tuple[F64, F64x2]:
        outcomes, _ = self._outcomes_and_ends
        self._calibrate(stop=len(outcomes.targets))  # the last rows may have had no weight
        return outcomes.predictions, outcomes.intervals

    def _calibrate(self, stop: int) -> None:
        outcomes, ends = self._outcomes_and_ends
        start = int(ends[self._model.n_learned - self._n_observed])
        self._model._run(self._rows, outcomes, start, stop)


def _outcomes(predictions: F64, targets: F64, late: Late = ON_TIME) -> Outcomes:
    intervals = np.empty((len(predictions), 2))
    return Outcomes(predictions=predictions, targets=targets, intervals=intervals, **late._asdict())


def _teach(regressor: Any, x: Row, target: float, weight: float) -> None:
    """Not every River regressor takes a weight."""
    regressor.learn_one(x, target, **({} if weight == 1 else {"w": weight}))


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
