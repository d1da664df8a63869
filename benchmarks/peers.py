"""River's and Vowpal Wabbit's learners, each set up as its manual advises."""

import re
from typing import Any

from river import forest as forests
from river import linear_model, neighbors, optim, preprocessing

from .protocol import Sample


class VowpalWabbit:
    """Its defaults behind River's methods. Without labels, it is a regressor."""

    def __init__(self, labels: list[Any]) -> None:
        from vowpalwabbit import Workspace

        self.labels = labels
        arguments = ["--quiet"]
        if labels:
            arguments += ["--loss_function", "logistic"]
            arguments += ["--oaa", str(len(labels))] if len(labels) > 2 else ["--link", "logistic"]
        self.workspace = Workspace(arg_list=arguments)

    def _answer(self, x: dict[str, float]) -> Any:
        return self.workspace.predict(_line("", x))

    def predict_proba_one(self, x: dict[str, float]) -> dict[Any, float]:
        chance = self._answer(x)
        return dict(zip(self.labels, [1 - chance, chance], strict=True))

    def predict_one(self, x: dict[str, float]) -> Any:
        answer = self._answer(x)
        if len(self.labels) == 2:
            return self.labels[answer > 0.5]
        return self.labels[answer - 1] if self.labels else answer

    def learn_one(self, x: dict[str, float], y: Any) -> None:
        if self.labels:
            index = self.labels.index(y)
            y = 2 * index - 1 if len(self.labels) == 2 else index + 1
        self.workspace.learn(_line(y, x))


def _line(label: Any, x: dict[str, float]) -> str:
    return f"{label} | " + " ".join([f"{name}:{value}" for name, value in x.items()])


def one_hot(samples: list[Sample], *, dense: bool) -> list[Sample]:
    """The peers take only numbers. River's scaler and trees also need the zeros spelled out."""

    def encode(name: Any, value: Any) -> tuple[str, float]:
        key, number = (f"{name}={value}", 1.0) if isinstance(value, str) else (str(name), value)
        return re.sub(r"[\s:|]", "_", key), float(number)

    rows = [dict(encode(*cell) for cell in x.items()) for x, _ in samples]
    zeros = {key: 0.0 for x in rows for key in x if "=" in key} if dense else {}
    return [(zeros | x, y) for x, (_, y) in zip(rows, samples, strict=True)]


def linear(n_labels: int, optimizer: Any = None) -> Any:
    if n_labels:
        kind = linear_model.LogisticRegression if n_labels == 2 else linear_model.SoftmaxRegression
        return preprocessing.StandardScaler() | kind(optimizer)
    model = linear_model.LinearRegression(optimizer)
    return preprocessing.StandardScaler() | (
        preprocessing.TargetStandardScaler(model) if optimizer else model
    )


def linear_grid(n_labels: int) -> list[Any]:
    optimizers = [*map(optim.SGD, (0.001, 0.01, 0.1)), *map(optim.AdaGrad, (0.03, 0.3, 3.0))]
    return [linear(n_labels, optimizer) for optimizer in [None, *optimizers]]


def forest(is_regression: bool) -> Any:
    kind = forests.ARFRegressor if is_regression else forests.ARFClassifier
    return preprocessing.StandardScaler() | kind(seed=0)


def nearest_neighbours(is_regression: bool) -> Any:
    kind = neighbors.KNNRegressor if is_regression else neighbors.KNNClassifier
    return preprocessing.StandardScaler() | kind(engine=neighbors.LazySearch(300))
