"""The streaming estimators, wrapped for scikit-learn's pipelines, searches and `partial_fit`.

Each takes the options of the estimator with the same name in `streamlearn`, and three for `fit`.
"""

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils import check_random_state
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "streamlearn.sklearn needs scikit-learn: pip install 'streamlearn[sklearn]'",
        name=error.name,
    ) from None

import numpy as np
from numpy.typing import NDArray

from . import _checks
from ._docstrings import inherit_docs
from ._encoding.features import plain_key
from ._encoding.outcomes import read_weights
from ._estimators import auto, kernel, linear, neural
from ._estimators.options import arguments
from ._scikit import inputs
from ._scikit.conventions import Conventions
from ._scikit.inputs import Columns

__all__ = [
    "AutoClassifier",
    "AutoRegressor",
    "KernelClassifier",
    "KernelRegressor",
    "LinearClassifier",
    "LinearRegressor",
    "NeuralClassifier",
    "NeuralRegressor",
]

_Class = TypeVar("_Class", bound=type)


@arguments
class _Adapter(Conventions):
    """What the wrappers share.

    Args:
        n_passes: How many times `fit` goes over the rows. Small data sets gain from several passes.
            An exact kernel model stores a point for each row of each pass.
        shuffle: Whether each pass of `fit` takes the rows in a new random order. Set it if they are
            sorted by their label, since an online model favours what it saw last.
        random_state: The seed of that order.

    Attributes:
        model_: The fitted streaming estimator, with its `risk`, its `save` and the rest.
    """

    _streaming: ClassVar[Any]
    n_passes: int = 1
    shuffle: bool = False
    random_state: Any = 0

    if TYPE_CHECKING:

        def __init__(self, **options: Any) -> None: ...

    @inherit_docs(Conventions.score)
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the rows afresh, and return the estimator. If it raises, nothing has changed."""
        _checks.whole("n_passes", self.n_passes, least=1)
        _checks.flag("shuffle", self.shuffle)
        model, X = self._new_model(), inputs.as_rows(X)
        y, rng = self._read(y, X), check_random_state(self.random_state)
        w = _read_weights(sample_weight, len(y))
        for _ in range(self.n_passes):
            if self.shuffle:
                order = rng.permutation(len(y))
                rows = inputs.take(X, order), inputs.take(y, order)
                model.learn_many(*rows, None if w is None else w[order])
            else:
                model.learn_many(X, y, w)
        return self._keep(model, Columns.of(X), [])

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any, classes: list[Any]) -> Self:
        if self.__sklearn_is_fitted__():
            self._refuse_new_options()
            model, columns, X = self.model_, self._columns, self._conform(X)
            classes = [*getattr(self, "classes_", np.zeros(0)).tolist(), *classes]
        else:
            model, X = self._new_model(), inputs.as_rows(X)
            columns = Columns.of(X)
        y = self._read(y, X)
        model.learn_many(X, y, _read_weights(sample_weight, len(y)))
        return self._keep(model, columns, classes)

    @inherit_docs(Conventions.predict)
    def predict(self, X: Any) -> NDArray[Any]:
        """Predict each row's target."""
        X = self._conform(X)
        return np.array(self.model_.predict_many(X))

    def _new_model(self) -> Any:
        return self._streaming(**self._model_options())

    def _model_options(self) -> dict[str, Any]:
        names = [field.name for field in dataclasses.fields(self._streaming)]
        return {name: getattr(self, name) for name in names}

    def _refuse_new_options(self) -> None:
        for name, value in self._model_options().items():
            old = self._fitted_options[name]
            if name != "costs" and value is not old and np.any(value != old):
                raise ValueError(f"{name} cannot change between calls to partial_fit; call fit")

    def _read(self, y: Any, X: Any) -> Any:
        y = inputs.as_outcomes(y, inputs.count_rows(X))
        if self._classifies:
            inputs.refuse_continuous(y)
        return y

    def _keep(self, model: Any, columns: Columns, classes: list[Any]) -> Self:
        if not model.n_learned:
            raise ValueError("every sample weight is zero, so there is nothing to start from")
        self.model_, self._fitted_options = model, self._model_options()
        if self._classifies:
            self.classes_ = inputs.as_classes([*classes, *model.classes])
        self._mark_fitted(columns)
        return self

    def _options(self) -> dict[str, Any]:
        return self.get_params()


class _Classifier(_Adapter, ClassifierMixin, BaseEstimator):
    """A wrapped classifier.

    Attributes:
        classes_: The labels, in the order of the columns of `predict_proba`.
    """

    _classifies = True
    costs: Any

    @inherit_docs(Conventions.score)
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn more rows, in the order given, and return the estimator.

        Args:
            classes: Labels to reserve columns of `predict_proba` for. It is optional, since a class
                may first appear in any call.
        """
        labels = [plain_key(label, "a class") for label in (() if classes is None else classes)]
        return self._partial_fit(X, y, sample_weight, labels)

    @inherit_docs(Conventions.predict)
    def predict(self, X: Any) -> NDArray[Any]:
        """Predict each row's label. It uses the present `costs`, which need no new fit."""
        if self.__sklearn_is_fitted__() and self.model_.costs != self.costs:
            self.model_.costs = self.costs
        return super().predict(X)

    @inherit_docs(Conventions.predict)
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Predict the probability of each of `classes_`. A class has 0 until it is learned."""
        X = self._conform(X)
        learned = np.asarray(self.model_.predict_proba_many(X))
        probabilities = np.zeros((len(learned), len(self.classes_)))
        probabilities[:, inputs.places(self.model_.classes, self.classes_)] = learned
        return probabilities


class _Regressor(_Adapter, RegressorMixin, BaseEstimator):
    _classifies = False

    @inherit_docs(Conventions.score)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn more rows, in the order given, and return the estimator."""
        return self._partial_fit(X, y, sample_weight, [])


def _read_weights(sample_weight: Any, n_rows: int) -> NDArray[np.float64] | None:
    if sample_weight is None:
        return None
    is_array_like = hasattr(sample_weight, "__array__")
    return read_weights(np.asarray(sample_weight) if is_array_like else sample_weight, n_rows)


def _adapting(streaming: Any) -> Callable[[_Class], _Class]:
    """Gives a class the streaming estimator's options, with their defaults and descriptions."""

    def decorate(cls: Any) -> Any:
        fields = dataclasses.fields(streaming)
        cls._streaming = streaming
        cls.__annotations__ = {field.name: field.type for field in fields}
        for field in fields:
            setattr(cls, field.name, field.default)
        return inherit_docs(streaming)(arguments(cls))

    return decorate


@_adapting(linear.LinearClassifier)
class LinearClassifier(_Classifier):
    """`streamlearn.LinearClassifier` as a scikit-learn estimator."""


@_adapting(linear.LinearRegressor)
class LinearRegressor(_Regressor):
    """`streamlearn.LinearRegressor` as a scikit-learn estimator."""


@_adapting(kernel.KernelClassifier)
class KernelClassifier(_Classifier):
    """`streamlearn.KernelClassifier` as a scikit-learn estimator."""


@_adapting(kernel.KernelRegressor)
class KernelRegressor(_Regressor):
    """`streamlearn.KernelRegressor` as a scikit-learn estimator."""


@_adapting(neural.NeuralClassifier)
class NeuralClassifier(_Classifier):
    """`streamlearn.NeuralClassifier` as a scikit-learn estimator."""


@_adapting(neural.NeuralRegressor)
class NeuralRegressor(_Regressor):
    """`streamlearn.NeuralRegressor` as a scikit-learn estimator."""


@_adapting(auto.AutoClassifier)
class AutoClassifier(_Classifier):
    """`streamlearn.AutoClassifier` as a scikit-learn estimator."""


@_adapting(auto.AutoRegressor)
class AutoRegressor(_Regressor):
    """`streamlearn.AutoRegressor` as a scikit-learn estimator."""
