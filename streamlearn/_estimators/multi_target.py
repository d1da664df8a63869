"""Regression on several targets at once, through one feature map."""

from typing import Any

import numpy as np
from river import base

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

    def learn_one(self, x: Row, y: Any, w: float = 1.0) -> None:  # type: ignore[override]
        """Learn a row and its dict of targets, of which any but one may be missing."""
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

    def predict_one(self, x: Row, **_: Any) -> dict[Any, float]:
        """A value for each target seen so far."""
        engine = self._engine
        with engine.lock:
            engine.predict(x)
            return dict(zip(engine.codec.names, engine.assembly.loop.result.tolist(), strict=False))

    def predict_many(self, X: Any) -> Any:
        """`predict_one` for each row, with a column for each of `targets`."""
        with self._engine.lock:
            return super().predict_many(X)

    def test_then_train(self, X: Any, y: Any, w: Any = None) -> Any:
        """As `predict_many`, each row from before it was learned. A target is NaN until then."""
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


@arguments
class MultiTargetLinearRegressor(LossParameters, LinearOptions, MultiTargetRegressor, LinearModel):
    """`LinearRegressor`, with the same options, for a dict of targets.

    Each target has its own units, and may be missing from any row or first appear at any time.
    The loss is the sum of the targets' losses, and the ball holds all their weights together.
    `weights`, `bias` and `explain_one` give a dict by target.

    Examples:
        >>> model = MultiTargetLinearRegressor()
        >>> for i in range(2000):
        ...     model.learn_one({"km": i % 7}, {"minutes": 5 + 3 * (i % 7), "cents": 90 * (i % 7)})
        >>> {name: round(value) for name, value in model.predict_one({"km": 4}).items()}
        {'minutes': 17, 'cents': 360}
    """


@arguments
class MultiTargetKernelRegressor(LossParameters, KernelOptions, MultiTargetRegressor, KernelModel):
    """`KernelRegressor`, with the same options, for targets as in `MultiTargetLinearRegressor`.

    The targets share the stored points and each row's kernel values, so one more costs little.
    `expansion.alpha` has a column for each of `targets`.
    """

    def _oriented(self, alpha: F64x2) -> F64x2:
        return self._by_target(alpha)
