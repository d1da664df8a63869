"""Regression on several targets at once, through one feature map."""

from typing import Any

import numpy as np
from river import base

from .._docstrings import inherit_docs
from .._encoding.targets import Targets
from .._jit.arrays import F64x2
from . import many
from .base import Estimator
from .engine import Row
from .kernel import KernelModel
from .linear import LinearModel
from .options import KernelOptions, LinearOptions, LossParameters, arguments
from .tasks import like


class MultiTargetRegressor(Estimator, base.MultiTargetRegressor):
    @property
    def targets(self) -> list[Any]:
        """The targets seen so far: sorted, or in order of arrival if they cannot be compared."""
        return self._engine.codec.sorted_names()

    @inherit_docs(Estimator.learn_one)
    def learn_one(self, x: Row, y: Any, w: float = 1.0) -> None:  # type: ignore[override]
        """Learn one row. A bad row raises an error, and leaves the model unchanged.

        Args:
            y: Its targets by name. A target may be `None`, NaN or left out, but one must be there.
        """
        engine = self._engine
        with engine.lock:
            # The compiled reader takes the first target, and finds the others already in place.
            assembly, first = engine.settled(), None
            codec = assembly.codec
            assert isinstance(codec, Targets)
            if type(y) is dict and y and y.keys() == codec.index.keys():
                values = [y[name] for name in codec.names]
                if all(type(v) in (float, int) and codec.is_in_range(v) for v in values):
                    assembly.loop.block[0].raw_target[:] = values
                    first = values[0]
            if status := assembly.learn_row(x, first, w):
                engine.finish_learning(status, x, y, w)

    @inherit_docs(Estimator.learn_one)
    def predict_one(self, x: Row, **_: Any) -> dict[Any, float]:
        """Predict a row's targets, as a dict with a value for each target seen so far."""
        engine = self._engine
        with engine.lock:
            engine.predict(x)
            return dict(zip(engine.codec.names, engine.assembly.loop.result.tolist(), strict=False))

    @inherit_docs(Estimator.learn_many)
    def predict_many(self, X: Any) -> Any:
        """Predict each row, as `predict_one` would.

        Returns:
            A column for each of `targets`, in a pandas frame if X is one, and otherwise an array.
        """
        with self._engine.lock:
            return super().predict_many(X)

    @inherit_docs(Estimator.learn_many)
    def test_then_train(self, X: Any, y: Any, w: Any = None) -> Any:
        """Predict each row and then learn it, in order.

        Returns:
            A column for each of `targets`. A target's predictions are NaN until it has been seen.
        """
        with self._engine.lock:
            return super().test_then_train(X, y, w)

    def _predictions(self, X: Any, served: list[many.Results]) -> Any:
        width = len(self._engine.codec.names)
        parts = [
            np.pad(results[:, :n], [(0, 0), (0, width - n)], constant_values=np.nan)
            for results, n in served
        ]
        return like(X, self._by_target(np.concatenate(parts)), self.targets)

    def _by_class(self, for_each_score: list[Any]) -> Any:
        return dict(zip(self._engine.codec.names, for_each_score, strict=False))

    def _by_target(self, columns: F64x2) -> F64x2:
        return columns[:, [self._engine.codec.index[name] for name in self.targets]]


@inherit_docs()
@arguments
class MultiTargetLinearRegressor(LossParameters, LinearOptions, MultiTargetRegressor, LinearModel):
    """A linear regressor that predicts a dict of targets for each row.

    Each target has its own scale and trend, and may be missing from any row or first appear at any
    time. The loss is the sum of the targets' losses, and they share one step size and one ball.
    `weights`, `bias` and `explain_one` give a dict by target.

    Examples:
        >>> model = MultiTargetLinearRegressor()
        >>> for i in range(2000):
        ...     model.learn_one({"km": i % 7}, {"minutes": 5 + 3 * (i % 7), "cents": 90 * (i % 7)})
        >>> {name: round(value) for name, value in model.predict_one({"km": 4}).items()}
        {'minutes': 17, 'cents': 360}
    """


@inherit_docs()
@arguments
class MultiTargetKernelRegressor(LossParameters, KernelOptions, MultiTargetRegressor, KernelModel):
    """A kernel regressor that predicts a dict of targets for each row.

    It treats targets as `MultiTargetLinearRegressor` does. They share the stored points and each
    row's kernel values, so one more target costs little.
    """

    def _oriented(self, alpha: F64x2) -> F64x2:
        return self._by_target(alpha)
