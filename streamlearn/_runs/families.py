"""The estimators that a run can use, by family and task."""

import dataclasses
from typing import Any, NamedTuple

from river import base

from .._core import losses
from .._estimators.auto import AutoClassifier, AutoRegressor
from .._estimators.conformal import ConformalRegressor
from .._estimators.kernel import KernelClassifier, KernelRegressor
from .._estimators.linear import LinearClassifier, LinearRegressor
from .._estimators.neural import NeuralClassifier, NeuralRegressor
from .._estimators.tasks import Classifier, Regressor

Model = Classifier | Regressor
Predictor = Model | ConformalRegressor  # a model, or a regressor within its intervals


class Family(NamedTuple):
    name: str
    classifier: type[Classifier]
    regressor: type[Regressor]
    batch_rows: int = 2**13  # few enough that progress, checkpoints and stops are seen to often

    def estimator(self, task: str) -> type[Model]:
        return self.classifier if task == "classification" else self.regressor

    def takes(self, option: str, task: str) -> bool:
        return option in {field.name for field in dataclasses.fields(self.estimator(task))}  # type: ignore[arg-type]


FAMILIES = {
    family.name: family
    for family in (
        Family("auto", AutoClassifier, AutoRegressor),
        Family("linear", LinearClassifier, LinearRegressor, batch_rows=2**18),
        Family("kernel", KernelClassifier, KernelRegressor),
        Family("neural", NeuralClassifier, NeuralRegressor),
    )
}


def model_of(predictor: Predictor) -> Model:
    return predictor.regressor if isinstance(predictor, ConformalRegressor) else predictor


def find_family(model: object) -> Family | None:
    """The model's family, or None for any other kind of estimator."""
    for family in FAMILIES.values():
        if issubclass(type(model), (family.classifier, family.regressor)):  # not a pipeline
            return family
    return None


def family_of(model: Model) -> Family:
    if family := find_family(model):
        return family
    raise TypeError(f"a run cannot use a {type(model).__name__}")


def task_of(model: Predictor) -> str:
    return "classification" if isinstance(model, base.Classifier) else "regression"


def implies_quantity(loss: object, interval: float | None) -> bool:
    """Whether these settings are only for a regression."""
    is_for_classes = loss in losses.names(classifies=True)
    return interval is not None or (loss in losses.names(classifies=False) and not is_for_classes)


def classes_of(model: Model) -> list[Any] | None:
    """A classifier's sorted labels, or None for a regressor."""
    return model.classes if isinstance(model, Classifier) else None
