"""Running scores of predictions, in bounded memory.

The fields are JSON values and arrays, so `vars` saves them. `merge` takes in another shard's.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .._encoding.columns import factorize
from . import ranking
from .serving import Served, label_text

MOST_CONFUSED = 64  # later classes share the last row and column of the confusion matrix
LEAST_PROBABILITY = 1e-15
AFFIRMATIVE = ("yes", "y", "true", "t", "positive", "pos")

Floats = NDArray[np.float64]


def ratio(total: float, weight: float) -> float:
    return float(total / weight) if weight else math.nan


@dataclass
class ClassMetrics:
    """A row that comes before any class is known counts as an error."""

    positive: str | None = None  # as the user typed it
    classes: list[Any] = field(default_factory=list)  # in order of arrival
    totals: Floats = field(default_factory=lambda: np.zeros(0))
    confusion: Floats = field(default_factory=lambda: np.zeros((MOST_CONFUSED + 1,) * 2))
    ranks: Floats = field(default_factory=ranking.empty)  # for the class `_ranked()`
    weight: float = 0.0
    loss: float = 0.0  # the weight of the errors
    log_loss: float = 0.0
    log_weight: float = 0.0

    def update(
        self, labels: pa.Array, served: Served, weights: Floats, unforeseen: Any = None
    ) -> None:
        """`unforeseen` marks rows with late labels that came before their class was known."""
        codes, levels = factorize(labels)
        codes = codes.astype(np.intp)
        level_places, served_places = self._places(levels), self._places(served.classes)
        columns = {label: j for j, label in enumerate(served.classes)}
        truth = level_places.take(codes)
        choice = np.append(served_places, -1).take(served.predictions)
        column = np.array([columns[label] for label in levels]).take(codes)
        chance = served.probabilities[np.arange(len(codes)), column]

        # No model can give a probability to a class before its first row.
        new = np.flatnonzero(self.totals[level_places] == 0)
        firsts = [row for code in new if chance[row := np.argmax(codes == code)] == 0]
        if unforeseen is not None:
            firsts = list(np.flatnonzero(unforeseen))
        chance[firsts] = 1.0
        weight = weights.sum()
        self.log_loss -= (weights * np.log(np.maximum(chance, LEAST_PROBABILITY))).sum()
        self.log_weight += weight - weights[firsts].sum()
        self.weight += weight
        self.loss += (weights * (choice != truth)).sum()
        self.totals += np.bincount(truth, weights, len(self.classes))

        answered = weights * (choice >= 0)
        cells = _cell(truth) * (MOST_CONFUSED + 1) + _cell(choice)
        self.confusion += np.bincount(cells, answered, self.confusion.size).reshape(
            self.confusion.shape
        )
        ranked = self._ranked()
        if ranked is None or self.classes[ranked] not in columns:
            self.ranks[0, 0] += answered.sum()
        else:
            scores = served.probabilities[:, columns[self.classes[ranked]]]
            self.ranks += ranking.histogram(scores, truth == ranked, answered)

    def merge(self, other: "ClassMetrics") -> None:
        places = self._places(other.classes)
        self.totals[places] += other.totals
        cells = np.full(MOST_CONFUSED + 1, MOST_CONFUSED)
        cells[: min(len(places), MOST_CONFUSED)] = _cell(places[:MOST_CONFUSED])
        np.add.at(self.confusion, np.ix_(cells, cells), other.confusion)
        ranks_the_other = self.positive is None and places[:1].any()
        self.ranks += ranking.flipped(other.ranks) if ranks_the_other else other.ranks
        self.weight += other.weight
        self.loss += other.loss
        self.log_loss += other.log_loss
        self.log_weight += other.log_weight

    @staticmethod
    def error_of(loss: Any, weight: Any) -> Any:
        return loss / weight

    def scores(self) -> dict[str, Any]:
        error = ratio(self.loss, self.weight)
        metrics = {"accuracy": 1 - error, "log_loss": ratio(self.log_loss, self.log_weight)}
        if (positive := self._positive()) is not None:
            ranks = self.ranks if positive == self._ranked() else ranking.flipped(self.ranks)
            metrics["roc_auc"], metrics["pr_auc"] = ranking.areas(ranks)
            metrics["positive"] = self.classes[positive]
            metrics["positive_share"] = ratio(self.totals[positive], self.weight)
        baseline = {
            "error": 1 - ratio(self.totals.max(initial=0), self.weight),
            "majority": self.classes[self.totals.argmax()] if self.classes else None,
        }
        return {"error": error, "baseline": baseline, "metrics": metrics}

    def _places(self, labels: list[Any]) -> NDArray[np.intp]:
        index = {label: i for i, label in enumerate(self.classes)}
        places = np.array([index.setdefault(label, len(index)) for label in labels], np.intp)
        if len(index) > len(self.classes):
            self.totals = np.append(self.totals, np.zeros(len(index) - len(self.classes)))
            self.classes = list(index)
        return places

    def _ranked(self) -> int | None:
        """Either of two classes gives the other's ranks, so the positive can be picked last."""
        if self.positive is None:
            return 0
        spellings = [label_text(label) for label in self.classes]
        if self.positive in spellings:
            return spellings.index(self.positive)
        alike = (i for i, text in enumerate(spellings) if _plain(text) == _plain(self.positive))
        return next(alike, None)

    def _positive(self) -> int | None:
        """Of two classes: the larger number, a word like "yes", or else the rarer."""
        if self.positive is not None:
            return self._ranked()
        if len(self.classes) != 2:
            return None
        if not any(isinstance(label, str) for label in self.classes):
            return self.classes.index(max(self.classes))
        return min(
            (0, 1), key=lambda i: (_plain(self.classes[i]) not in AFFIRMATIVE, self.totals[i])
        )


def _cell(places: NDArray[np.intp]) -> NDArray[np.intp]:
    return places.clip(0, MOST_CONFUSED)


def _plain(label: Any) -> str:
    return str(label).strip().casefold().removeprefix("+").removesuffix(".0")


@dataclass
class ValueMetrics:
    weight: float = 0.0
    loss: float = 0.0  # the sum of squared errors
    absolute_loss: float = 0.0
    baseline_loss: float = 0.0  # of the running mean, which starts at 0 as the models do
    mean: float = 0.0
    spread: float = 0.0  # the sum of squares about the mean

    def update(self, labels: pa.Array, served: Served, weights: Floats, _: Any = None) -> None:
        targets = labels.to_numpy()
        errors = np.abs(targets - served.predictions)
        origin = self.mean if self.weight else targets[0]  # keeps a large offset out of the sums
        shifted = targets - origin
        sums, seen = np.cumsum(weights * shifted), np.cumsum(weights)
        surprises = shifted.copy()
        surprises[0] = targets[0] - self.mean
        surprises[1:] -= sums[:-1] / (self.weight + seen[:-1])
        self.merge(
            ValueMetrics(
                weight=seen[-1],
                loss=(weights * errors**2).sum(),
                absolute_loss=(weights * errors).sum(),
                baseline_loss=(weights * surprises**2).sum(),
                mean=origin + sums[-1] / seen[-1],
                spread=(weights * (shifted - sums[-1] / seen[-1]) ** 2).sum(),
            )
        )

    def merge(self, other: "ValueMetrics") -> None:
        if not other.weight:
            return
        share, distance = other.weight / (self.weight + other.weight), other.mean - self.mean
        self.spread += other.spread + distance**2 * self.weight * share
        self.mean += distance * share
        self.weight += other.weight
        self.loss += other.loss
        self.absolute_loss += other.absolute_loss
        self.baseline_loss += other.baseline_loss

    @staticmethod
    def error_of(loss: Any, weight: Any) -> Any:
        return (loss / weight) ** 0.5

    def scores(self) -> dict[str, Any]:
        return {
            "error": math.sqrt(ratio(self.loss, self.weight)),
            "baseline": {"error": math.sqrt(ratio(self.baseline_loss, self.weight))},
            "metrics": {
                "mae": ratio(self.absolute_loss, self.weight),
                "r2": 1 - ratio(self.loss, self.spread),
            },
        }


Metrics = ClassMetrics | ValueMetrics
