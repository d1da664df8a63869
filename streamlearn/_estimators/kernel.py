"""Kernel models."""

import functools
from typing import Any

import numpy as np

from .._core.expansion import KernelMachine
from .._core.nystrom import Nystrom
from .._core.points import Points
from .base import Estimator
from .designs import KernelDesign
from .engine import Engine
from .explain import PRESENT, orientation
from .options import KernelOptions, arguments
from .tasks import Classifier, Regressor


class KernelExpansion:
    """A copy of the served predictor Σ α_j k(x_j, ·). Its `len` is the number of points held.

    Attributes:
        alpha: one coefficient for each point, or beyond two classes a column for each of
            `classes`. Scores are in scaled units, and with an intercept an exact model's kernel
            is k + 0.01.
    """

    def __init__(self, engine: Engine, points: Points, alpha: Any) -> None:
        self._points = points.subset(np.arange(points.size))
        self._vocabulary = engine.vocabulary
        self.alpha = alpha

    def __len__(self) -> int:
        return self._points.size

    def __repr__(self) -> str:
        return f"<KernelExpansion of {len(self):,} points>"

    @functools.cached_property
    def points(self) -> list[dict[Any, float]]:
        """Each point's non-zero features by name, as they were scaled when it arrived."""
        points, names = self._points, {j: f.public_name() for f, j in self._vocabulary}
        keys = [
            names[j] if j in names else (names[j - 1], PRESENT) for j in points.coordinates.tolist()
        ]
        values = points.values.tolist()
        spans = map(slice, points.starts[:-1], points.starts[1:])
        return [dict(zip(keys[span], values[span], strict=True)) for span in spans]


class KernelModel(Estimator):
    @property
    def bandwidth(self) -> float:
        """The bandwidth in use, in the units of the scaled features."""
        design = self._engine.design
        assert isinstance(design, KernelDesign)
        return design.bandwidth(self._engine.distance)

    @property
    def expansion(self) -> KernelExpansion:
        """The stored points and their α: Nyström's centres, or none under random features."""
        engine = self._engine
        with engine.lock:
            head, space = engine.head, engine.head.space()
            alpha = space.sgd.served(space.iterate, space.remainder).T
            points = Points(1.0)
            if isinstance(head, KernelMachine):
                points = head.points
            elif isinstance(head, Nystrom):
                points, size = head.centers, head.centers.size
                alpha = np.linalg.solve(head.factor[:size, :size].T, alpha[1 : 1 + size])
            return KernelExpansion(engine, points, self._oriented(alpha[: points.size]))

    def _oriented(self, alpha: Any) -> Any:
        return alpha[:, 0]


@arguments
class KernelClassifier(KernelOptions, KernelModel, Classifier):
    """A nonlinear classifier, learned in one pass by kernel SGD.

    Without compression it stores a point for each row, so time and memory grow with the stream.
    It takes the options of `LinearClassifier`, and:

    Args:
        kernel: "abel", "gaussian", "matern32", "matern52", "polynomial", or a kernel from
            `streamlearn.kernels`.
        compression: `RandomFeatures(...)` or `Nystrom(...)`, to bound time and memory.
        seed: fixes the random features.

    Examples:
        >>> model = KernelClassifier()
        >>> for a, b in [(0, 0), (0, 1), (1, 1), (1, 0)] * 25:
        ...     model.learn_one({"a": a, "b": b}, a != b)
        >>> model.predict_one({"a": 1, "b": 0}), model.predict_one({"a": 1, "b": 1})
        (True, False)
    """

    loss: str = "logistic"

    def _design(self) -> KernelDesign:
        return KernelDesign(KernelOptions._of(self), classifies=True)

    def _oriented(self, alpha: Any) -> Any:
        codec = self._engine.codec
        if alpha.shape[1] == 1:
            return alpha[:, 0] * orientation(codec.names)
        return alpha[:, [codec.index[label] for label in self.classes]]


@arguments
class KernelRegressor(KernelOptions, KernelModel, Regressor):
    """A nonlinear regressor, learned in one pass by kernel SGD.

    It takes the options of `KernelClassifier`, with the losses of `LinearRegressor`.

    Examples:
        >>> model = KernelRegressor()
        >>> for i in range(2000):
        ...     model.learn_one({"x": i % 7 - 3}, (i % 7 - 3) ** 2)
        >>> round(model.predict_one({"x": -2}))
        4
    """

    quantile: float = 0.5

    def _design(self) -> KernelDesign:
        return KernelDesign(KernelOptions._of(self), classifies=False, quantile=self.quantile)
