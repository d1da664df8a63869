"""Linear models."""

from typing import Any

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
        """The served predictor's weights by name, such that the score is `bias` + Σ weight · value.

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


@arguments
class LinearClassifier(ClassOptions, LinearOptions, LinearModel, Classifier):
    """A linear classifier for any number of classes, learned in one pass by projected SGD.

    Args:
        loss: "logistic", "hinge" or "squared".
        radius: D, the radius of the ball that θ stays in; `None` lets it grow with the data.
        geometry: the ball's norm, "l2" or "l1". "l1" needs a radius, learns by exponentiated
            gradient, and suits many dense features of which few matter.
        step: "adaptive", "sqrt", "strong" (needs `l2`), "smooth" (for the squared loss), or a
            constant step size.
        average: the predictor served: "last", "uniform", "linear", "polynomial", or "auto" for a
            learned mix of the last iterate and the polynomial average.
        l2: λ in the penalty λ‖θ‖².
        half_life: in rows; steps, scales and averages forget at this rate.
        standardize: scale numbers, and a regression target, by their running moments.
        clip: standardised features are learned as at most this far out. `None` clips only those
            that have explained nothing, at 10.
        intercept: add a constant feature.
        categorical: the names of features whose numbers are codes.
        text: the names of features that are free text, to be learned as counts of words.
        max_features: past this many features, new ones share a fixed set of hashed weights.
        crosses: tuples of names, such as `[("user", "item")]`, whose products are features too:
            a weight for each pair of categories, or a number's slope for each category or word.
        known_classes: labels that have a probability from the first row on. Others are learned too.
        costs: of missing each class, 1 by default. The prediction maximises cost · probability. It
            can be assigned at any time.

    Examples:
        >>> model = LinearClassifier()
        >>> for hour in [9, 22, 11, 23, 10, 21] * 5:
        ...     model.learn_one({"hour": hour, "city": "Lyon"}, "day" if hour < 18 else "night")
        >>> model.predict_one({"hour": 20, "city": "Oslo"})
        'night'
    """

    loss: str = "logistic"


@arguments
class LinearRegressor(LossParameters, LinearOptions, LinearModel, Regressor):
    """A linear regressor, learned in one pass by projected SGD.

    It takes the options of `LinearClassifier` that are not about classes, and:

    Args:
        loss: "squared", "absolute", "quantile", or "poisson" for counts, whose score is the
            logarithm of the prediction.
        quantile: the level that the quantile (pinball) loss aims at.

    Examples:
        >>> model = LinearRegressor()
        >>> for i in range(2000):
        ...     model.learn_one({"rooms": i % 7}, 50_000 + 20_000 * (i % 7))
        >>> round(model.weights["rooms"], -2)
        20000.0
    """
