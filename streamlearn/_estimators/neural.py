"""Networks with one hidden layer."""

from .._docstrings import inherit_docs
from .directions import FindsDirections
from .options import ClassOptions, LossParameters, NeuralOptions, arguments
from .specs import NeuralSpec, Task
from .tasks import Classifier, Regressor


class NeuralModel(FindsDirections):
    """A network is not convex, so the certificate's fields in its `risk` are NaN."""

    def _spec(self, task: Task) -> NeuralSpec:
        return NeuralSpec(NeuralOptions._of(self), task)


@inherit_docs()
@arguments
class NeuralClassifier(ClassOptions, NeuralOptions, NeuralModel, Classifier):
    """A classifier with one hidden layer, learned in one pass with nothing to tune.

    It learns which `directions` matter, so it beats a kernel model when few of many do. Its time
    and memory do not grow with the stream. It is not convex, so its `risk` has no certificate.

    Examples:
        >>> model = NeuralClassifier()
        >>> for a, b in [(0, 0), (0, 1), (1, 1), (1, 0)] * 100:
        ...     model.learn_one({"a": a, "b": b}, a != b)
        >>> model.predict_one({"a": 1, "b": 0}), model.predict_one({"a": 1, "b": 1})
        (True, False)
    """

    loss: str = "logistic"


@inherit_docs()
@arguments
class NeuralRegressor(LossParameters, NeuralOptions, NeuralModel, Regressor):
    """A regressor with one hidden layer, learned in one pass with nothing to tune.

    It learns which `directions` matter, so it beats a kernel model when few of many do. Its time
    and memory do not grow with the stream. It is not convex, so its `risk` has no certificate.

    Examples:
        >>> import numpy as np
        >>> X = np.random.default_rng(0).normal(size=(5000, 10))
        >>> model = NeuralRegressor()
        >>> model.learn_many(X, np.abs(X[:, 3] - X[:, 7]))
        >>> (direction,) = model.directions(1)
        >>> [name for name, weight in direction.weights.items() if abs(weight) > 0.1]
        [3, 7]
    """
