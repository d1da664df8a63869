"""A model's answer for one record, as a run keeps it and as a client gets it."""

import math
from dataclasses import dataclass, replace
from typing import Any

from ..._estimators.conformal import ConformalRegressor
from ..._estimators.tasks import Classifier
from ..._text import label_text, without_nan
from .. import internals, reasons
from ..families import Model, Predictor, classes_of
from .requests import Record

Reply = dict[str, Any]


@dataclass(slots=True)
class Answer:
    """`prediction` and `interval` are as `LateBatches` keeps them."""

    prediction: Any
    interval: tuple[float, float] | None
    n_learned: int  # it is out of date once the model has learned more

    def as_served(self) -> "Answer":
        """A regressor that has learned nothing says 0, which is no prediction to serve."""
        is_blank = not self.n_learned and isinstance(self.prediction, float)
        return replace(self, prediction=math.nan) if is_blank else self

    def as_reply(self, model: Model, record: Record, n_reasons: int) -> Reply:
        if isinstance(self.prediction, tuple):
            classes, (choice, chances) = internals.classes_by_arrival(model), self.prediction
            reply = {
                "prediction": classes[choice] if chances else None,
                "probabilities": dict(zip(map(label_text, classes), chances, strict=True)),
            }
        else:
            reply = {"prediction": without_nan(self.prediction)}
        if self.interval:
            reply["lower"], reply["upper"] = without_nan(self.interval)
        if n_reasons:
            reply["reasons"] = _reasons(model, record, reply["prediction"], n_reasons)
        return reply


def answer(predictor: Predictor, model: Model, record: Record) -> Answer:
    """Raises what the model does, if it cannot read the record."""
    if isinstance(model, Classifier):
        chances, costs = model.predict_proba_one(record), model.costs
        gains = probabilities = list(chances.values())
        if costs:
            gains = [costs.get(label, 1.0) * chance for label, chance in chances.items()]
        choice = gains.index(max(gains)) if gains else -1
        return Answer((choice, probabilities), None, model.n_learned)
    interval = None
    if isinstance(predictor, ConformalRegressor):
        interval = predictor.predict_interval_one(record)
    return Answer(model.predict_one(record), interval, model.n_learned)


def _reasons(model: Model, record: Record, prediction: Any, n_reasons: int) -> list[Reply]:
    if prediction is None:
        return []
    choice = classes.index(prediction) if (classes := classes_of(model)) else 0
    found = reasons.largest(model, record, choice, n_reasons)
    return [{"feature": name, "share": share} for name, share in found]
