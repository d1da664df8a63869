"""Networks with one hidden layer."""

import dataclasses
from typing import Any

import numpy as np

from .. import _checks
from .._core.learners.network import Network
from .base import Estimator
from .options import LossParameters, NeuralOptions, arguments
from .specs import NeuralSpec, Task
from .tasks import Classifier, Regressor


@dataclasses.dataclass(frozen=True)
class Direction:
    """A linear combination of the features that a network's scores depend on.

    Attributes:
        share: its part of the scores' mean squared gradient. The shares sum to 1.
        weights: by name and in the user's units, as a linear model's are. Their sign is arbitrary.
    """

    share: float
    weights: dict[Any, float] = dataclasses.field(repr=False)


class NeuralModel(Estimator):
    """A network is not convex, so the certificate's fields in its `risk` are NaN."""

    def _spec(self, task: Task) -> NeuralSpec:
        return NeuralSpec(NeuralOptions._of(self), task)

    def directions(self, n: int = 2) -> list[Direction]:
        """Up to `n` directions along which the scores have lately varied most, strongest first.

        They are the eigenvectors of the mean of ∇f ∇fᵀ, so they are orthonormal in scaled units.
        """
        _checks.whole("n", n, least=1)
        with self._engine.lock:
            assembly = self._engine.settled()
            assert isinstance(assembly.learner, Network)
            names = {j: feature.public_name() for feature, j in assembly.vocabulary}
            coordinates = np.array(list(names), np.int64)
            factor = assembly.learner.gradient_factor()[coordinates]
            slopes, is_number = np.ones(len(names)), coordinates % 2 == 0
            scales = assembly.loop.scaler.scales(coordinates[is_number])
        slopes[is_number] = scales.size / np.where(scales.deviation > 0, scales.deviation, 1.0)
        axes, strengths, _ = np.linalg.svd(factor * (slopes != 0)[:, None], full_matrices=False)
        return [
            Direction(
                share=float(strength**2 / np.sum(strengths**2)),
                weights=dict(zip(names.values(), (axis * slopes).tolist(), strict=True)),
            )
            for strength, axis in zip(strengths[:n], axes.T, strict=False)
            if strength > 0
        ]


@arguments
class NeuralClassifier(NeuralOptions, NeuralModel, Classifier):
    """A network with one hidden layer, learned in one pass with nothing to tune.

    It learns which directions matter, so it beats a kernel model when few of many do. Its time
    and memory do not grow with the stream. It is not convex, so it has no certificate.

    Args:
        loss: "logistic", "hinge" or "squared".
        n_hidden: the number of hidden units.
        seed: fixes their starting weights.
        half_life: in rows; steps, scales and averages forget at this rate.
        categorical: the names of features whose numbers are codes.
        text: the names of features that are free text, to be learned as counts of words.
        max_features: past this many features, new ones share a fixed set of hashed weights.

    Examples:
        >>> model = NeuralClassifier()
        >>> for a, b in [(0, 0), (0, 1), (1, 1), (1, 0)] * 100:
        ...     model.learn_one({"a": a, "b": b}, a != b)
        >>> model.predict_one({"a": 1, "b": 0}), model.predict_one({"a": 1, "b": 1})
        (True, False)
    """

    loss: str = "logistic"


@arguments
class NeuralRegressor(LossParameters, NeuralOptions, NeuralModel, Regressor):
    """`NeuralClassifier`'s network, with the same options and the losses of `LinearRegressor`.

    Examples:
        >>> import numpy as np
        >>> X = np.random.default_rng(0).normal(size=(5000, 10))
        >>> model = NeuralRegressor()
        >>> model.learn_many(X, np.abs(X[:, 3] - X[:, 7]))
        >>> (direction,) = model.directions(1)
        >>> [name for name, weight in direction.weights.items() if abs(weight) > 0.1]
        [3, 7]
    """
