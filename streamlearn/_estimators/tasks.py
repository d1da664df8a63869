"""From scores to what users asked for: labels, probabilities and quantities."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from river import base

from .._docstrings import inherit_docs
from .._encoding.columns import is_from
from . import costs, many
from .base import Estimator
from .engine import Row


class Classifier(Estimator, base.MiniBatchClassifier):
    costs: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        costs.warn_of_unknown(self.costs or (), self.classes)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "costs":
            value = costs.checked(value)
            if "_engine" in vars(self):
                costs.warn_of_unknown(value or (), self.classes)
        super().__setattr__(name, value)

    @property
    def _mutable_attributes(self) -> set[str]:
        return {"costs"}

    def _options(self) -> dict[str, Any]:
        """The costs are checked again, lest a change in place make a file that cannot be opened."""
        return self._given | {"costs": costs.checked(self.costs)}

    @property
    def _multiclass(self) -> bool:
        return True

    @property
    def classes(self) -> list[Any]:
        """The labels declared or seen so far: sorted, or in order of arrival if they cannot be."""
        return self._engine.codec.sorted_names()

    @inherit_docs(Estimator.learn_one)
    def predict_one(self, x: Row) -> Any:  # type: ignore[override]
        """Predict a row's label: the most probable one, after multiplying by any `costs`.

        Returns:
            The label, or `None` while no class is known.
        """
        if weigh := self.costs:
            chances = self.predict_proba_one(x)
            if not weigh.keys() <= chances.keys():
                costs.warn_of_misspelled(weigh, chances)
            return max(chances, key=lambda c: weigh.get(c, 1.0) * chances[c], default=None)
        engine = self._engine
        assembly = engine.assembly
        predict = assembly.predict_row  # CPython calls a local sooner than a would-be method
        index = math.nan if engine.is_shared else predict(x, engine.sole_thread)
        if index != index:
            with engine.lock:
                index, assembly = engine.predict(x), engine.assembly
        labels = assembly.codec.names
        if len(labels) > 1:
            return labels[int(index)]
        return labels[0] if labels else None

    @inherit_docs(Estimator.learn_one)
    def predict_proba_one(self, x: Row) -> dict[Any, float]:  # type: ignore[override]
        """Predict the probability of each class. Only the logistic loss calibrates them.

        Returns:
            The probabilities by label. The dict is empty while no class is known.
        """
        engine = self._engine
        with engine.lock:
            engine.predict(x)
            assembly = engine.assembly
            labels = assembly.codec.names
            if len(labels) < 2:
                return dict.fromkeys(labels, 1.0)
            return dict(zip(labels, assembly.probabilities(), strict=True))

    @inherit_docs(Estimator.learn_many)
    def predict_proba_many(self, X: Any) -> Any:
        """Predict each row's probabilities, as `predict_proba_one` would.

        Returns:
            A column for each of `classes`, in a pandas frame if X is one, and otherwise an array.
        """
        with self._engine.lock:
            return self._probabilities(X, many.predict(self._engine, X))

    @inherit_docs(Estimator.learn_many)
    def test_then_train_proba(self, X: Any, y: Any, w: Any = None) -> Any:
        """Predict each row's probabilities and then learn it, in order.

        Returns:
            A column for each of `classes`. A class has the probability 0 until it is known.
        """
        with self._engine.lock:
            return self._probabilities(X, many.learn(self._engine, X, y, w, many.ResultLog()))

    def _predictions(self, X: Any, served: list[many.Results]) -> Any:
        indices = np.concatenate([self._decisions(part) for part in served])
        labels = self._engine.codec.names + [None] * bool(np.any(indices < 0))
        return like(X, _as_array(labels)[indices])

    def _decisions(self, served: many.Results) -> NDArray[np.intp]:
        """The classes' places in their order of arrival, and -1 where none was known."""
        scores, n_classes = served
        if n_classes < 2:
            return np.full(len(scores), n_classes - 1)
        if self.costs:
            columns = self._engine.codec.index
            costs.warn_of_misspelled(self.costs, columns)
            return costs.decide(self._chances(served, len(columns)), columns, self.costs)
        return scores.argmax(axis=1) if n_classes > 2 else (scores[:, 0] > 0).astype(np.intp)

    def _chances(self, served: many.Results, width: int) -> NDArray[np.float64]:
        """The probabilities in the classes' order of arrival, and then zeros."""
        chances = np.zeros((len(served.values), width))
        if served.n_names > 1:
            self._engine.assembly.loop.loss.probabilities_many(served.values, chances)
        else:
            chances[:, : served.n_names] = 1.0
        return chances

    def _probabilities(self, X: Any, served: list[many.Results]) -> Any:
        engine, classes = self._engine, self.classes
        parts = [self._chances(part, len(classes)) for part in served]
        order = [engine.codec.index[label] for label in classes]
        chances = parts[0] if len(parts) == 1 else np.concatenate(parts)
        return like(X, chances if order == sorted(order) else chances.take(order, axis=1), classes)


class Regressor(Estimator, base.MiniBatchRegressor):
    @inherit_docs(Estimator.learn_one)
    def predict_one(self, x: Row) -> float:
        """Predict a row's target. Before any learning it is 0.0, or 1.0 under the Poisson loss."""
        engine = self._engine
        assembly = engine.assembly
        predict = assembly.predict_row
        value = math.nan if engine.is_shared else predict(x, engine.sole_thread)
        if value == value:
            return value
        with engine.lock:
            return engine.predict(x)

    def _predictions(self, X: Any, served: list[many.Results]) -> Any:
        return like(X, served[0].values[:, 0])

    @property
    def _least_prediction(self) -> float:
        """Which is also the least target."""
        return 0.0 if self._engine.assembly.loop.loss.has_log_link else -math.inf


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
