"""From scores to what users asked for: labels, probabilities and quantities."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from river import base

from .._encoding.columns import is_from
from . import many
from .base import Estimator
from .engine import Row


class Classifier(Estimator, base.MiniBatchClassifier):
    @property
    def _multiclass(self) -> bool:
        return True

    @property
    def classes(self) -> list[Any]:
        """The labels seen so far: sorted, or in order of arrival if they cannot be compared."""
        return self._engine.codec.sorted_names()

    def predict_one(self, x: Row) -> Any:  # type: ignore[override]
        """The most likely label, or `None` before any learning."""
        engine = self._engine
        with engine.lock:
            assembly = engine.assembly
            predict = assembly.predict_row  # CPython calls a local sooner than a would-be method
            index = predict(x)
            if index != index:
                index = engine.predict(x)
            labels = assembly.codec.names
            if len(labels) > 1:
                return labels[int(index)]
            return labels[0] if labels else None

    def predict_proba_one(self, x: Row) -> dict[Any, float]:  # type: ignore[override]
        """Each label's probability. They are calibrated only under the logistic loss."""
        engine = self._engine
        with engine.lock:
            assembly = engine.assembly
            index = assembly.predict_row(x)
            if index != index:
                engine.predict(x)
                assembly = engine.assembly
            labels = assembly.codec.names
            if len(labels) < 2:
                return dict.fromkeys(labels, 1.0)
            assembly.find_probabilities()
            return dict(zip(labels, assembly.loop.probabilities.tolist(), strict=True))

    def predict_proba_many(self, X: Any) -> Any:
        """`predict_proba_one` for each row, with a column for each of `classes`."""
        with self._engine.lock:
            return self._probabilities(X, many.predict(self._engine, X))

    def test_then_train_proba(self, X: Any, y: Any, w: Any = None) -> Any:
        """As `test_then_train`, for probabilities. A class has 0 until it has been learned."""
        with self._engine.lock:
            return self._probabilities(X, many.learn(self._engine, X, y, w, many.ResultLog()))

    def _predictions(self, X: Any, served: list[many.Results]) -> Any:
        indices = np.concatenate([_best_indices(*part) for part in served])
        labels = self._engine.codec.names + [None] * bool(np.any(indices < 0))
        return like(X, _as_array(labels)[indices])

    def _probabilities(self, X: Any, served: list[many.Results]) -> Any:
        engine, classes = self._engine, self.classes
        parts = []
        for scores, n_classes in served:
            part = np.zeros((len(scores), len(classes)))
            if n_classes > 1:
                engine.assembly.loop.loss.probabilities_many(scores, part)
            else:
                part[:, :n_classes] = 1.0
            parts.append(part)
        order = [engine.codec.index[label] for label in classes]
        chances = parts[0] if len(parts) == 1 else np.concatenate(parts)
        return like(X, chances if order == sorted(order) else chances.take(order, axis=1), classes)


class Regressor(Estimator, base.MiniBatchRegressor):
    def predict_one(self, x: Row) -> float:
        """The predicted value, or 0.0 before any learning."""
        engine = self._engine
        with engine.lock:
            assembly = engine.assembly
            value = assembly.predict_row(x)
            return value if value == value else engine.predict(x)

    def _predictions(self, X: Any, served: list[many.Results]) -> Any:
        return like(X, served[0].values[:, 0])


def _best_indices(scores: NDArray[np.float64], n_classes: int) -> NDArray[np.intp]:
    """-1 where no class was known."""
    if n_classes < 2:
        return np.full(len(scores), n_classes - 1)
    return scores.argmax(axis=1) if n_classes > 2 else (scores[:, 0] > 0).astype(np.intp)


def _as_array(labels: list[Any]) -> NDArray[Any]:
    """With a native dtype only where that leaves every label as it was given."""
    if {type(label) for label in labels} in ({int}, {float}, {bool}):
        array = np.array(labels)
        if array.tolist() == labels:
            return array
    return np.fromiter(labels, object, len(labels))


def like(X: Any, values: NDArray[Any], columns: list[Any] | None = None) -> Any:
    if not is_from("pandas", X):
        return values
    import pandas as pd

    if columns is None:
        return pd.Series(values, index=X.index, dtype=values.dtype)
    return pd.DataFrame(values, index=X.index, columns=pd.Index(columns, tupleize_cols=False))
