"""Losses on held-out rows, and their running means with confidence intervals."""

import dataclasses
import math
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from .. import _checks, _scoring
from .._jit.arrays import F64
from .._scikit import inputs


def check_metric(model: Any, metric: str | None, tuned: Collection[str]) -> str:
    """The metric, checked, or else the model's default. `tuned` names the options of the grid."""
    classifies = hasattr(model, "predict_proba") or hasattr(model, "predict_proba_many")
    known: tuple[str, ...] = ("error", "log_loss") if classifies else ("squared", "absolute")
    if getattr(model, "loss", None) == "quantile" and not {"loss", "quantile"} & set(tuned):
        known = ("quantile", *known)  # the others would choose the model nearest the middle of y
    metric = known[0] if metric is None else metric
    _checks.one_of("metric", metric, known)
    return metric


def row_losses(models: list[Any], X: Any, y: Any, metric: str) -> Iterator[F64]:
    """For each model, the loss on each row."""
    if metric in ("squared", "absolute", "quantile"):
        targets = inputs.read_targets(y, np.finfo(float).max)[:, 0]
        for model in models:
            predict = getattr(model, "predict_many", None) or model.predict
            predicted = np.asarray(predict(X))
            if metric == "squared":
                yield _scoring.squared_error(targets, predicted)
            elif metric == "absolute":
                yield np.abs(targets - predicted)
            else:
                yield (targets - predicted) * (model.quantile - (targets < predicted))
        return
    labels, codes = inputs.read_labels(y)
    for model in models:
        is_streaming = hasattr(model, "predict_many")
        classes = inputs.as_classes(model.classes) if is_streaming else model.classes_
        truth = inputs.places(labels.tolist(), classes)[codes]
        if metric == "error":
            predicted = np.asarray(model.predict_many(X) if is_streaming else model.predict(X))
            yield ((truth < 0) | _scoring.ERROR_RATE.loss(classes[truth], predicted)).astype(float)
        else:
            table = np.asarray(
                (model.predict_proba_many if is_streaming else model.predict_proba)(X)
            )
            chances = np.where(truth < 0, 0.0, table[np.arange(len(truth)), truth])
            yield _scoring.log_loss(chances)


@dataclasses.dataclass
class MeanLoss:
    """A running weighted mean of losses."""

    weight: float = 0.0
    weight2: float = 0.0  # Σ w²
    loss: float = 0.0
    loss2: float = 0.0  # Σ w·loss²

    def add(self, losses: F64, weights: F64 | None) -> None:
        weights = np.ones(len(losses)) if weights is None else weights
        self.weight += float(weights.sum())
        self.weight2 += float(weights @ weights)
        self.loss += float(weights @ losses)
        self.loss2 += float(weights @ losses**2)

    def mean(self) -> float:
        if self.weight == 0:
            raise ValueError("one of the three parts has only rows of weight 0")
        return self.loss / self.weight

    def interval(self, level: float, *, is_rate: bool) -> tuple[float, float]:
        """Wilson's confidence interval for a rate, or else Student's, with n = (Σ w)² / Σ w²."""
        from scipy import special

        mean, n = self.mean(), self.weight**2 / self.weight2
        if is_rate:
            pull = float(special.ndtri((1 + level) / 2)) ** 2 / n
            center = (mean + pull / 2) / (1 + pull)
            reach = math.sqrt(pull * (mean * (1 - mean) + pull / 4)) / (1 + pull)
            return max(0.0, min(mean, center - reach)), min(1.0, max(mean, center + reach))
        if n <= 1:
            return 0.0, math.inf
        variance = max(0.0, self.loss2 / self.weight - mean * mean)
        reach = float(special.stdtrit(n - 1, (1 + level) / 2)) * math.sqrt(variance / (n - 1))
        return max(0.0, mean - reach), mean + reach
