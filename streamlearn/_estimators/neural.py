"""Networks with one hidden layer."""

import dataclasses
import math
from typing import Any

import numpy as np

from .. import _checks
from .._core.network import Network
from .base import Estimator
from .designs import Design, Pace
from .options import DataOptions, SgdOptions, arguments
from .risk import RiskReport
from .tasks import Classifier, Regressor

NETWORK_PACE = Pace(factor=1.75, noise_share=0.3)
MOST_HIDDEN = 4096


@dataclasses.dataclass(frozen=True)
class Direction:
    """A linear combination of the features that a network's scores depend on.

    Attributes:
        share: its part of the scores' mean squared gradient. The shares sum to 1.
        weights: by name and in the user's units, as a linear model's are. Their sign is arbitrary.
    """

    share: float
    weights: dict[Any, float] = dataclasses.field(repr=False)


@arguments
class NeuralOptions(DataOptions):
    max_features: int = 2**15  # each takes 32 bytes for each hidden unit
    loss: str = "squared"
    n_hidden: int = 128
    seed: int = 0

    def _check(self) -> None:
        super()._check()
        _checks.whole("n_hidden", self.n_hidden, least=1, most=MOST_HIDDEN)
        _checks.whole("seed", self.seed, least=0)


class NeuralDesign(Design):
    ignores_unknown = True

    def __init__(self, options: NeuralOptions, **task: Any) -> None:
        super().__init__(SgdOptions._of(options), **task)
        self.n_hidden, self.seed = options.n_hidden, options.seed

    def head(self, typical_distance: float) -> Network:
        return Network(self.sgd(NETWORK_PACE), self.n_hidden, self.seed)


class NeuralModel(Estimator):
    @property
    def risk(self) -> RiskReport:
        """The losses so far. A network is not convex, so the certificate's fields are NaN."""
        unclaimed: Any = dict.fromkeys(("lower_bound", "gap", "bound", "G", "D", "R"), math.nan)
        return dataclasses.replace(super().risk, **unclaimed, guaranteed=False, geometry=None)

    def directions(self, n: int = 2) -> list[Direction]:
        """Up to `n` directions along which the scores have lately varied most, strongest first.

        They are the eigenvectors of the mean of ∇f ∇fᵀ, so they are orthonormal in scaled units.
        """
        _checks.whole("n", n, least=1)
        engine = self._engine
        with engine.lock:
            assert isinstance(engine.head, Network)
            names = {j: feature.public_name() for feature, j in engine.vocabulary}
            coordinates = np.array(list(names), np.intp)
            factor = engine.head.gradient_factor()[coordinates]
            # One deviation above the mean, the scaler gives each number's size.
            moments = engine.pipeline.scaler.features.table[coordinates // 2]
            runs = np.where(coordinates % 2, 1.0, moments["deviation"])
            probe = engine.scale(coordinates, moments["mean"] + runs).x.to_dict()
        sizes = np.array([probe.get(j, 0.0) for j in names])
        axes, strengths, _ = np.linalg.svd(factor * (sizes != 0)[:, None], full_matrices=False)
        slopes = np.divide(sizes, runs, out=np.zeros(len(runs)), where=runs > 0)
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
        max_features: past this many features, new ones share a fixed set of hashed weights.

    Examples:
        >>> model = NeuralClassifier()
        >>> for a, b in [(0, 0), (0, 1), (1, 1), (1, 0)] * 100:
        ...     model.learn_one({"a": a, "b": b}, a != b)
        >>> model.predict_one({"a": 1, "b": 0}), model.predict_one({"a": 1, "b": 1})
        (True, False)
    """

    loss: str = "logistic"

    def _design(self) -> NeuralDesign:
        return NeuralDesign(NeuralOptions._of(self), classifies=True)


@arguments
class NeuralRegressor(NeuralOptions, NeuralModel, Regressor):
    """`NeuralClassifier`'s network, with the same options and the losses of `LinearRegressor`.

    Examples:
        >>> X = np.random.default_rng(0).normal(size=(5000, 10))
        >>> model = NeuralRegressor()
        >>> model.learn_many(X, np.abs(X[:, 3] - X[:, 7]))
        >>> (direction,) = model.directions(1)
        >>> [name for name, weight in direction.weights.items() if abs(weight) > 0.1]
        [3, 7]
    """

    quantile: float = 0.5

    def _design(self) -> NeuralDesign:
        return NeuralDesign(NeuralOptions._of(self), classifies=False, quantile=self.quantile)
