"""Running scores of predictions, in bounded memory. Those of several shards can be merged.

Only rows that had a prediction are added, so a model and its baseline are scored on the same rows.
"""

from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self, TypedDict

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .. import _scoring
from .._encoding.columns import factorize
from .._scoring import Measure, ratio
from .._sources.schema import listing
from .._storage import trees
from .._storage.trees import LABEL, NUMBER, Tree
from .._text import label_text
from . import errors, ranking
from .serving import Answers

MOST_CONFUSED = 64  # later classes share the last row and column of the confusion matrix
CONFUSION_SHAPE = (MOST_CONFUSED + 1, MOST_CONFUSED + 1)
AFFIRMATIVE = ("yes", "y", "true", "t", "positive", "pos")

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


class Scores(TypedDict):
    """JSON values, which are also saved with a model."""

    error: float  # the error rate or the RMSE
    baseline: dict[str, Any]  # the "error" of the majority class or of the running mean
    metrics: dict[str, Any]  # the task's other scores


class Sums(NamedTuple):
    """Over some rows: the measure's losses; and the log loss, or again the squared errors."""

    errors: float
    weight: float
    loss: float
    loss_weight: float


@dataclass
class ClassMetrics:
    """A classifier's scores."""

    measure: ClassVar[Measure] = _scoring.ERROR_RATE

    positive: str | None = None  # as the user typed it
    classes: list[Any] = field(default_factory=list)  # in order of arrival
    totals: Floats = field(default_factory=lambda: np.zeros(0))  # each class's weight
    confusion: Floats = field(default_factory=lambda: np.zeros(CONFUSION_SHAPE))
    ranks: Floats = field(default_factory=ranking.empty)  # for the class `_ranked()`
    weight: float = 0.0
    loss: float = 0.0  # the weight of the errors
    log_loss: float = 0.0
    log_weight: float = 0.0  # of the rows that have a log loss

    def update(
        self, labels: pa.Array, answers: Answers, weights: Floats, unforeseen: Mask | None = None
    ) -> Sums:
        """Add rows. With late labels, `unforeseen` marks those that came before their class."""
        codes, levels = factorize(labels)
        codes, width = codes.astype(np.intp), len(answers.classes)
        level_places, answer_places = self._places(levels), self._places(answers.classes)
        columns = {label: j for j, label in enumerate(answers.classes)}
        column = np.array([columns[label] for label in levels]).take(codes)
        row_starts = np.arange(0, len(codes) * width, width)
        chance = answers.probabilities.take(row_starts + column)  # quicker than a pair of indices

        # No model can give a probability to a class before its first row.
        new = np.flatnonzero(self.totals[level_places] == 0)
        firsts = [row for code in new if chance[row := np.argmax(codes == code)] == 0]
        if unforeseen is not None:
            firsts = list(np.flatnonzero(unforeseen))
        chance[firsts] = 1.0
        weight = weights.sum()
        log_loss, log_weight = (
            _scoring.total_log_loss(chance, weights),
            weight - weights[firsts].sum(),
        )
        self.log_loss += log_loss
        self.log_weight += log_weight
        self.weight += weight

        # Rows that have the same label and the same answer are counted together.
        tally: NDArray[Any] = np.bincount(codes * width + answers.predictions, weights)
        pairs = np.flatnonzero(tally)
        truth, choice = level_places[pairs // width], answer_places[pairs % width]
        errors = self._count(truth, choice, tally[pairs])

        ranked = self._ranked()
        if ranked is None or self.classes[ranked] not in columns:
            self.ranks[0, 0] += weight
        else:
            own = columns[self.classes[ranked]]
            self.ranks += ranking.histogram(answers.probabilities[:, own], column == own, weights)
        return Sums(errors, weight, log_loss, log_weight)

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

    def scores(self) -> Scores:
        error = self.measure.of(self.loss, self.weight)
        metrics = {"accuracy": 1 - error, "log_loss": ratio(self.log_loss, self.log_weight)}
        if (positive := self._positive()) is not None:
            metrics["roc_auc"], metrics["pr_auc"] = ranking.areas(self.positive_ranks()[1])
            metrics["positive"] = self.classes[positive]
            metrics["positive_share"] = ratio(self.totals[positive], self.weight)
        baseline = {
            "error": 1 - ratio(self.totals.max(initial=0), self.weight),
            "majority": self.classes[self.totals.argmax()] if self.classes else None,
        }
        return {"error": error, "baseline": baseline, "metrics": metrics}

    def precision_and_recall(self) -> dict[str, float]:
        """Of the decisions for the positive class, if there is one."""
        if (positive := self._positive()) is None or positive >= MOST_CONFUSED:
            return {}
        hits, flagged = self.confusion[positive, positive], self.confusion[:, positive].sum()
        return {"precision": ratio(hits, flagged), "recall": ratio(hits, self.totals[positive])}

    def positive_ranks(self) -> tuple[Any, ranking.Histogram]:
        """The positive class, which there must be, and the histogram of its probabilities."""
        positive = self._positive()
        assert positive is not None
        is_ranked = positive == self._ranked()
        return self.classes[positive], self.ranks if is_ranked else ranking.flipped(self.ranks)

    def check_positive_was_seen(self) -> None:
        if self.positive is not None and self._ranked() is None:
            known = listing([label_text(label) for label in self.classes])
            raise errors.PositiveNotSeen(f"{self.positive} is not a label; they are {known}")

    def to_tree(self) -> Tree:
        return {
            "positive": self.positive,
            "classes": self.classes,
            "totals": self.totals,
            "confusion": self.confusion,
            "ranks": self.ranks,
            "weight": self.weight,
            "loss": self.loss,
            "log_loss": self.log_loss,
            "log_weight": self.log_weight,
        }

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        classes = trees.items(tree, "classes", LABEL)
        return cls(
            positive=trees.field(tree, "positive", str | None),
            classes=classes,
            totals=trees.floats(tree, "totals", (len(classes),)),
            confusion=trees.floats(tree, "confusion", CONFUSION_SHAPE),
            ranks=trees.floats(tree, "ranks", ranking.SHAPE),
            weight=trees.field(tree, "weight", NUMBER),
            loss=trees.field(tree, "loss", NUMBER),
            log_loss=trees.field(tree, "log_loss", NUMBER),
            log_weight=trees.field(tree, "log_weight", NUMBER),
        )

    def _count(self, truth: NDArray[np.intp], choice: NDArray[np.intp], weights: Floats) -> float:
        """Add decisions, as places in `classes`, and return the weight of the wrong ones."""
        self.loss += (errors := (weights * self.measure.loss(truth, choice)).sum())
        np.add.at(self.totals, truth, weights)
        np.add.at(self.confusion, (_cell(truth), _cell(choice)), weights)
        return errors

    def _places(self, labels: list[Any]) -> NDArray[np.intp]:
        """Each label's place in `classes`, to which new ones are added."""
        index = {label: i for i, label in enumerate(self.classes)}
        places = np.array([index.setdefault(label, len(index)) for label in labels], np.intp)
        if len(index) > len(self.classes):
            self.totals = np.append(self.totals, np.zeros(len(index) - len(self.classes)))
            self.classes = list(index)
        return places

    def _ranked(self) -> int | None:
        """The place of the class whose probabilities go into `ranks`.

        It is the class that was asked for, or else the first. Of two classes, either gives the
        other's ranks, so the positive one need not be chosen until the end.
        """
        return 0 if self.positive is None else find_label(self.positive, self.classes)

    def _positive(self) -> int | None:
        """The place of the positive class.

        Unless one was asked for, it is the larger of two numbers, a word like "yes", or else the
        rarer of two classes. With more classes there is none.
        """
        if self.positive is not None:
            return self._ranked()
        if len(self.classes) != 2:
            return None
        if not any(isinstance(label, str) for label in self.classes):
            return self.classes.index(max(self.classes))
        return min(
            (0, 1), key=lambda i: (_plain(self.classes[i]) not in AFFIRMATIVE, self.totals[i])
        )


def find_label(text: str, classes: list[Any]) -> int | None:
    """The place of the class that a user means by this text."""
    spellings = [label_text(label) for label in classes]
    if text in spellings:
        return spellings.index(text)
    return next((i for i, own in enumerate(spellings) if _plain(own) == _plain(text)), None)


def _cell(places: NDArray[np.intp]) -> NDArray[np.intp]:
    """The classes' rows, or columns, of the confusion matrix."""
    return places.clip(0, MOST_CONFUSED)


def _plain(label: Any) -> str:
    return str(label).strip().casefold().removeprefix("+").removesuffix(".0")


@dataclass
class ValueMetrics:
    """A regressor's scores."""

    measure: ClassVar[Measure] = _scoring.RMSE
    positive: ClassVar[None] = None

    weight: float = 0.0
    loss: float = 0.0  # the sum of squared errors
    absolute_loss: float = 0.0
    baseline_loss: float = 0.0  # of the running mean, which borrows the model's first answer
    mean: float = 0.0
    spread: float = 0.0  # the sum of squares about the mean

    def update(
        self, labels: pa.Array, answers: Answers, weights: Floats, unforeseen: Mask | None = None
    ) -> Sums:
        """Add rows. `unforeseen` is only for classes."""
        targets, predictions = labels.to_numpy(), answers.predictions
        origin = self.mean if self.weight else targets[0]  # keeps a large offset out of the sums
        shifted = targets - origin
        sums, seen = np.cumsum(weights * shifted), np.cumsum(weights)
        surprises = shifted.copy()  # each target less the mean of those before it
        surprises[0] = targets[0] - (self.mean if self.weight else predictions[0])
        surprises[1:] -= sums[:-1] / (self.weight + seen[:-1])
        rows = ValueMetrics(
            weight=seen[-1],
            loss=(weights * self.measure.loss(targets, predictions)).sum(),
            absolute_loss=(weights * np.abs(targets - predictions)).sum(),
            baseline_loss=(weights * surprises**2).sum(),
            mean=origin + sums[-1] / seen[-1],
            spread=(weights * (shifted - sums[-1] / seen[-1]) ** 2).sum(),
        )
        self.merge(rows)
        return Sums(rows.loss, rows.weight, rows.loss, rows.weight)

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

    def scores(self) -> Scores:
        return {
            "error": self.measure.of(self.loss, self.weight),
            "baseline": {"error": self.measure.of(self.baseline_loss, self.weight)},
            "metrics": {
                "mae": ratio(self.absolute_loss, self.weight),
                "r2": _scoring.r_squared(self.loss, self.spread),
            },
        }

    def to_tree(self) -> Tree:
        return {
            "weight": self.weight,
            "loss": self.loss,
            "absolute_loss": self.absolute_loss,
            "baseline_loss": self.baseline_loss,
            "mean": self.mean,
            "spread": self.spread,
        }

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        return cls(
            weight=trees.field(tree, "weight", NUMBER),
            loss=trees.field(tree, "loss", NUMBER),
            absolute_loss=trees.field(tree, "absolute_loss", NUMBER),
            baseline_loss=trees.field(tree, "baseline_loss", NUMBER),
            mean=trees.field(tree, "mean", NUMBER),
            spread=trees.field(tree, "spread", NUMBER),
        )


Metrics = ClassMetrics | ValueMetrics


def metrics_class(task: str) -> type[Metrics]:
    return ClassMetrics if task == "classification" else ValueMetrics


def new_metrics(task: str, positive: str | None = None) -> Metrics:
    """Metrics of no rows yet. `positive` names the class that ROC AUC and PR AUC are about."""
    metrics = metrics_class(task)()
    if isinstance(metrics, ClassMetrics):
        metrics.positive = positive
    elif positive is not None:
        raise errors.PositiveWithoutClasses("only classification has a positive class")
    return metrics
