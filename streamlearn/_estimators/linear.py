"""Linear models."""

from typing import Any

from .._docstrings import inherit_docs
from . import explain
from .base import Estimator
from .engine import Row
from .options import ClassOptions, LinearOptions, LossParameters, arguments
from .specs import LinearSpec, Task
from .tasks import Classifier, Regressor


class LinearModel(Estimator):
    """Scores are in the user's units: the prediction, or the log-odds under the logistic loss.

    Two classes share one score, which is positive for `classes[1]`. With more classes each has its
    own, and the members below return a dict by class.
    """

    @property
    def weights(self) -> dict[Any, Any]:
        """The weights by feature name, in your units, such that score = `bias` + Σ weight · value.

        The score is a regressor's prediction (under the Poisson loss, its logarithm), or the
        log-odds of `classes[1]`. With over two classes, or several targets, there is a dict of
        weights for each.

        A category is named `(name, value)`. A number that varies and is sometimes missing also has
        `(name, "<present>")`, which counts once whenever it is there. A cross of categories is
        named like `("user × item", "ann × pen")`, and one with a number `"town=Ely × size"`.
        """
        with self._engine.lock:
            return self._by_class(explain.weights(self._engine.settled())[0])

    @property
    def bias(self) -> Any:
        """The constant that goes with `weights`."""
        with self._engine.lock:
            return self._by_class(explain.weights(self._engine.settled())[1])

    def _shares(self, x: Row) -> list[dict[Any, float]]:
        return explain.shares(self._engine.settled(), x)

    def _spec(self, task: Task) -> LinearSpec:
        return LinearSpec(LinearOptions._of(self), task)


@inherit_docs()
@arguments
class LinearClassifier(ClassOptions, LinearOptions, LinearModel, Classifier):
    """A linear classifier for any number of classes, learned in one pass by projected SGD.

    It is the fastest model, and suits sparse text and ids. Its `weights` are readable, and its
    `risk` certifies how near it is to the best linear model in a ball.

    Examples:
        >>> model = LinearClassifier()
        >>> for hour in [9, 22, 11, 23, 10, 21] * 5:
        ...     model.learn_one({"hour": hour, "city": "Lyon"}, "day" if hour < 18 else "night")
        >>> model.predict_one({"hour": 20, "city": "Oslo"})
        'night'
    """

    loss: str = "logistic"


@inherit_docs()
@arguments
class LinearRegressor(LossParameters, LinearOptions, LinearModel, Regressor):
    """A linear regressor, learned in one pass by projected SGD.

    It is the fastest model, and suits sparse text and ids. Its `weights` are readable, and its
    `risk` certifies how near it is to the best linear model in a ball.

    Examples:
        >>> model = LinearRegressor()
        >>> for i in range(2000):
        ...     model.learn_one({"rooms": i % 7}, 50_000 + 20_000 * (i % 7))
        >>> round(model.weights["rooms"], -2)
        20000.0
    """
