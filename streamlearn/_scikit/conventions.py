"""scikit-learn's estimator protocol, written out so that scikit-learn itself is not needed."""

import dataclasses
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from .. import _scoring
from .._docstrings import inherit_docs
from .._encoding.outcomes import read_weights
from . import inputs
from .inputs import Columns


class Conventions:
    """A subclass's fields are its parameters, which are checked when it is fitted.

    Attributes:
        n_features_in_: The number of columns that it was fitted on, unless the rows were dicts.
        feature_names_in_: Their names, if it was fitted on a frame whose names are strings.
    """

    _classifies: ClassVar[bool]
    _columns: Columns

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the options by name.

        Args:
            deep: Accepted for scikit-learn. It has no effect, as no option is an estimator.
        """
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}  # type: ignore[arg-type]

    def set_params(self, **params: Any) -> Self:
        """Change options for the next `fit`, and return the estimator.

        Args:
            **params: The new values by name: any of the constructor's arguments.
        """
        known = self.get_params()
        for name in params.keys() - known.keys():
            raise ValueError(f"{type(self).__name__} has no {name!r}; it takes {', '.join(known)}")
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        cls, params = type(self), self.get_params().items()
        changed = (f"{k}={v!r}" for k, v in params if repr(v) != repr(getattr(cls, k, None)))
        return f"{cls.__name__}({', '.join(changed)})"

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_columns")

    def __sklearn_tags__(self) -> Any:
        from sklearn import utils

        return utils.Tags(
            estimator_type="classifier" if self._classifies else "regressor",
            target_tags=utils.TargetTags(required=True),
            classifier_tags=utils.ClassifierTags() if self._classifies else None,
            regressor_tags=None if self._classifies else utils.RegressorTags(),
            input_tags=utils.InputTags(sparse=True, allow_nan=True, dict=True),
        )

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict each row's label or target.

        Args:
            X: The rows: a NumPy array, a pandas, polars or Arrow frame, a SciPy sparse matrix or a
                list of dicts.
        """
        raise NotImplementedError

    @inherit_docs(predict)
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return a classifier's accuracy on these rows, or a regressor's R².

        Args:
            y: A label or target for each row.
            sample_weight: A weight for each row, or `None` for 1.
        """
        predicted = self.predict(X)
        y = inputs.as_outcomes(y, len(predicted))
        weights = None if sample_weight is None else read_weights(sample_weight, len(y))
        if self._classifies:
            inputs.refuse_continuous(y)
            classes, labels = inputs.read_labels(y)
            return float(np.average(classes[labels] == predicted, weights=weights))
        targets = inputs.read_targets(y, np.finfo(float).max)[:, 0]
        error, spread = (
            float(np.average(_scoring.squared_error(targets, said), weights=weights))
            for said in (predicted, np.average(targets, weights=weights))
        )
        # For a constant target, scikit-learn gives 1 or 0 in place of NaN.
        return _scoring.r_squared(error, spread) if spread else float(error == 0)

    def _mark_fitted(self, columns: Columns) -> None:
        self._columns = columns
        for stale in ("n_features_in_", "feature_names_in_"):
            vars(self).pop(stale, None)
        if columns.width is not None:
            self.n_features_in_ = columns.width
        if columns.names and all(isinstance(name, str) for name in columns.names):
            self.feature_names_in_ = np.array(columns.names, object)

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            error = inputs.sklearn_class("NotFittedError", _NotFittedError)
            raise error(f"this {type(self).__name__} is not fitted yet; call fit first")

    def _conform(self, X: Any) -> Any:
        self._require_fitted()
        return self._columns.conform(X, type(self).__name__)


class _NotFittedError(ValueError, AttributeError):
    pass
