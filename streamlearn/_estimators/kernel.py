"""Kernel models."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.learners.kernel_machine import KernelMachine
from .._core.maps.nystrom import NystromMap
from .._core.maps.points import Points
from .._docstrings import inherit_docs
from .._encoding.vocabulary import Vocabulary
from .._jit.arrays import F64x2
from .directions import FindsDirections
from .explain import PRESENT, orientation
from .options import ClassOptions, KernelOptions, LossParameters, arguments
from .specs import KernelSpec, Task
from .tasks import Classifier, Regressor


class KernelExpansion:
    """A copy of a kernel model's predictor, Σ α_j k(x_j, ·). Its `len` is the number of points.

    The sum is in scaled units, without any trend or offset for rare classes. With an intercept, an
    exact model's kernel is k + 0.01. With `learn_distance`, k uses the learned distance.

    Attributes:
        alpha: The coefficient of each point. With over two classes, or several targets, it has a
            column for each of the model's `classes` or `targets`.
    """

    def __init__(self, vocabulary: Vocabulary, points: Points, alpha: NDArray[np.float64]) -> None:
        self._points = points.span(0, points.size)
        self._vocabulary = vocabulary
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


class KernelModel(FindsDirections):
    @property
    def bandwidth(self) -> float:
        """The bandwidth in use, in the units of the scaled features."""
        engine = self._engine
        assert isinstance(engine.spec, KernelSpec)
        with engine.lock:
            return engine.spec.bandwidth(engine.settled().distance)

    @property
    def expansion(self) -> KernelExpansion:
        """The stored points and their coefficients α.

        With `Nystrom` the points are its centres. With `RandomFeatures` there are none.
        """
        with self._engine.lock:
            assembly = self._engine.settled()
            learner, points = assembly.learner.leader(), Points(1.0)
            alpha = learner.served_coefficients().T
            if isinstance(assembly.learner, KernelMachine):
                points = assembly.learner.points
            elif isinstance(nystrom := learner.feature_map, NystromMap):
                points, alpha = nystrom.centers, nystrom.on_centers(alpha)
            alpha = self._oriented(alpha[: points.size])
            return KernelExpansion(assembly.vocabulary, points, alpha)

    def _spec(self, task: Task) -> KernelSpec:
        return KernelSpec(KernelOptions._of(self), task)

    def _oriented(self, alpha: F64x2) -> NDArray[np.float64]:
        return alpha[:, 0]


@inherit_docs()
@arguments
class KernelClassifier(ClassOptions, KernelOptions, KernelModel, Classifier):
    """A nonlinear classifier, learned in one pass by kernel SGD.

    Its score is Σ α_j k(x_j, x), and each row adds a point x_j. So its time for a row and its
    memory grow with the stream, unless you choose a `compression`.

    Examples:
        >>> model = KernelClassifier()
        >>> for a, b in [(0, 0), (0, 1), (1, 1), (1, 0)] * 25:
        ...     model.learn_one({"a": a, "b": b}, a != b)
        >>> model.predict_one({"a": 1, "b": 0}), model.predict_one({"a": 1, "b": 1})
        (True, False)
    """

    loss: str = "logistic"

    def _oriented(self, alpha: F64x2) -> NDArray[np.float64]:
        codec = self._engine.codec
        if alpha.shape[1] == 1:
            return alpha[:, 0] * orientation(codec.names)
        return alpha[:, [codec.index[label] for label in self.classes]]


@inherit_docs()
@arguments
class KernelRegressor(LossParameters, KernelOptions, KernelModel, Regressor):
    """A nonlinear regressor, learned in one pass by kernel SGD.

    Its score is Σ α_j k(x_j, x), and each row adds a point x_j. So its time for a row and its
    memory grow with the stream, unless you choose a `compression`.

    Examples:
        >>> model = KernelRegressor()
        >>> for i in range(2000):
        ...     model.learn_one({"x": i % 7 - 3}, (i % 7 - 3) ** 2)
        >>> round(model.predict_one({"x": -2}))
        4

        >>> import numpy as np
        >>> X = np.random.default_rng(0).normal(size=(1500, 10))
        >>> model = KernelRegressor(learn_distance=True)
        >>> model.learn_many(X, np.abs(X[:, 3] - X[:, 7]))
        >>> (direction,) = model.directions(1)
        >>> [name for name, weight in direction.weights.items() if abs(weight) > 0.1]
        [3, 7]
    """
