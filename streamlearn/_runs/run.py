"""A model, and all that is known about its pass so far."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from .._estimators.conformal import ConformalRegressor
from .._sources import RowBatch, Schema
from .._sources.batch import Position
from .._storage import trees
from .._storage.trees import Tree
from .._text import label_text
from . import costs, final_check, internals, position, serving, trace
from .families import Model, Predictor, model_of, task_of
from .final_check import FinalCheck
from .intervals import IntervalScores
from .late.batches import LateBatches
from .listener import Listener
from .metrics import ClassMetrics, Mask, Metrics, Scores, metrics_class
from .outputs import Predictions
from .outputs.file import FileMark
from .recent import RecentScores
from .sample import Sample
from .serving import Answers
from .skipped import Skipped
from .trace import Trace


@dataclass
class Run:
    """Learns batches from any source, predicting each row first. Between them it can be saved.

    Attributes:
        predictor: what answers the rows, and is saved: a model, or its intervals around it.
        trace: the curves for a report, if one may be wanted.
        sample: learned rows from all over the input. Some old checkpoints have none.
        predictions: where each row's prediction is written.
        resumed_mark: how far the predictions file had got, in the checkpoint that was loaded.
        position: the place in the input after the last batch.
        learned: the rows learned in this run.
        unscored: those of them that had no prediction, as nothing had been learned when they came.
        predicted_only: the rows predicted but not learned, which includes those still waiting.
        late: the rows that wait for their labels, if rows have ids.
        check: what `check_model` found.
        recent: the scores of the latest rows, for monitoring. They are not saved.
    """

    predictor: Predictor
    schema: Schema
    metrics: Metrics
    trace: Trace | None = None
    sample: Sample | None = field(default_factory=Sample)
    predictions: Predictions | None = None
    resumed_mark: FileMark | None = None
    position: Position | None = None
    learned: int = 0
    unscored: int = 0
    predicted_only: int = 0
    check: FinalCheck | None = None
    skipped: Skipped = field(default_factory=Skipped)
    late: LateBatches | None = None
    interval_scores: IntervalScores = field(default_factory=IntervalScores)
    recent: RecentScores = field(default_factory=RecentScores)

    def __post_init__(self) -> None:
        internals.adopt_schema(self.model, self.schema.to_dict())

    @property
    def model(self) -> Model:
        return model_of(self.predictor)

    def learn(self, batch: RowBatch, listener: Listener) -> None:
        self.skipped.add(batch.skipped, listener)
        for stretch, row in trace.stretches(batch) if self.trace else [(batch, None)]:
            for part in serving.parts(stretch, self.model):
                self._learn(part)
            if self.trace and row:
                self.trace.points.append(trace.point(row, self.metrics))
        self.position = batch.position

    def add_learned(self, rows: RowBatch, answers: Answers, unforeseen: Mask | None) -> None:
        """Score rows that the model has learned, by the answers that they got when they came."""
        self._score(rows, answers, unforeseen)
        self.learned += len(rows)
        self.predicted_only -= len(rows)
        if self.sample:
            self.sample.offer(rows, answers)

    def add_scores(self, other: "Run", listener: Listener) -> None:
        """Take in the metrics, the counts and the sample of a run over other rows."""
        self.metrics.merge(other.metrics)  # type: ignore[arg-type]
        self.learned += other.learned
        self.unscored += other.unscored
        self.predicted_only += other.predicted_only
        self.skipped.merge(other.skipped, listener)
        if self.sample and other.sample:
            self.sample.merge(other.sample)

    def check_model(self) -> None:
        """Try the model as it is now on the sample."""
        is_shuffled = position.shuffle_seed(self.position) is not None
        if self.sample:
            self.check = final_check.check(self.model, self.sample, self.metrics, is_shuffled)

    def scores(self) -> Scores:
        """Those of `metrics`, with those of any intervals or costs among them."""
        scores = self.metrics.scores()
        if isinstance(self.predictor, ConformalRegressor):
            scores["metrics"] |= {"level": self.predictor.level, **self.interval_scores.scores()}
        if (given := costs.of(self.model)) and isinstance(self.metrics, ClassMetrics):
            scores["metrics"]["costs"] = {label_text(label): cost for label, cost in given.items()}
            scores["metrics"] |= self.metrics.precision_and_recall()
        return scores

    def results(self) -> dict[str, Any]:
        """The counts, the scores and the risk report, as JSON values."""
        return {
            "task": self.schema.task,
            "model": type(self.model).__name__,
            "target": self.schema.target,
            "rows": self.learned,
            "unscored": self.unscored,
            "predicted_only": self.predicted_only,
            "skipped": self.skipped.total,
            "skipped_rows": self.skipped.listed,
            **({"late_labels": self.late.waiting.counts()} if self.late else {}),
            **self.scores(),
            "final_check": self.check and dataclasses.asdict(self.check),
            "risk": dataclasses.asdict(self.model.risk),
        }

    def check_has_learned(self, can_resume: bool) -> None:
        """A run that can be resumed may so far have only rows that wait for their labels."""
        if not (self.learned or (can_resume and self.late and self.late.waiting.rows)):
            raise ValueError(f"nothing was learned: {self._why_nothing_was_learned()}")

    def check_labels_were_seen(self, with_costs: bool) -> None:
        """The positive class, and if asked the labels that have costs."""
        if self.metrics.weight and isinstance(self.metrics, ClassMetrics):
            self.metrics.check_positive_was_seen()
            if with_costs:
                costs.check_were_seen(self.model)

    def _why_nothing_was_learned(self) -> str:
        if self.late and self.late.waiting.rules.wait:
            return "no row came to the end of its wait with a label"
        if self.late and (n_unmatched := self.late.waiting.counts()["unmatched"]):
            return f"{n_unmatched:,} labels matched no row's id"
        if self.skipped.total and not self.predicted_only:
            return f"every row is malformed, first {self.skipped.listed[0]}"
        return "no row has a label and a weight above 0"

    def annotated_model(self) -> Predictor:
        """The predictor, with the schema and the scores attached so that they are saved with it."""
        scores = {**self.scores(), "skipped": self.skipped.total}
        internals.adopt_schema(self.model, self.schema.to_dict())
        internals.attachments(self.model)["scores"] = scores
        return self.predictor

    def to_tree(self) -> Tree:
        """All but the annotated model. The predictions so far are durable when this returns."""
        mark = self.predictions and self.predictions.commit()
        return {
            "metrics": self.metrics.to_tree(),
            "intervals": self.interval_scores.to_tree(),
            "trace": self.trace and self.trace.to_tree(),
            "sample": self.sample and self.sample.to_tree(),
            "predictions": mark and mark.to_tree(),
            "position": self.position,
            "learned": self.learned,
            "unscored": self.unscored,
            "predicted_only": self.predicted_only,
            "skipped": self.skipped.to_tree(),
            "late": self.late and self.late.to_tree(),
        }

    @classmethod
    def from_tree(cls, predictor: Predictor, tree: Tree) -> Self:
        """The run of this annotated model. Its predictions are not opened."""
        model = model_of(predictor)
        course, sample, mark, late = (
            trees.field(tree, key, dict | None)
            for key in ("trace", "sample", "predictions", "late")
        )
        return cls(
            predictor,
            Schema.from_dict(internals.attachments(model)["schema"]),
            metrics=metrics_class(task_of(model)).from_tree(tree["metrics"]),
            interval_scores=IntervalScores.from_tree(tree["intervals"]),
            trace=None if course is None else Trace.from_tree(course),
            sample=None if sample is None else Sample.from_tree(sample),
            resumed_mark=None if mark is None else FileMark.from_tree(mark),
            position=position.checked(tree["position"]),
            learned=trees.field(tree, "learned", int),
            unscored=trees.field(tree, "unscored", int),
            predicted_only=trees.field(tree, "predicted_only", int),
            skipped=Skipped.from_tree(tree["skipped"]),
            late=None if late is None else LateBatches.from_tree(predictor, late),
        )

    def _learn(self, batch: RowBatch) -> None:
        if self.late:
            result = self.late.learn(self.predictor, batch, self.schema)
        else:
            result = serving.learn(self.predictor, batch)
        self.predicted_only += len(result.predicted)
        self.add_learned(result.learned, result.learned_answers, result.unforeseen)
        if self.predictions and len(result.predicted):
            self.predictions.write(result.predicted, result.answers)

    def _score(self, rows: RowBatch, answers: Answers, unforeseen: Mask | None) -> None:
        if not (is_given := answers.is_given).all():
            places = np.flatnonzero(is_given)
            self.unscored += len(rows) - len(places)
            rows, answers = rows.take(places), answers.select(places)
            unforeseen = None if unforeseen is None else unforeseen[places]
        if len(rows):
            weights = np.ones(len(rows)) if rows.weights is None else rows.weights
            sums = self.metrics.update(rows.labels, answers, weights, unforeseen)
            self.recent.add(len(rows), sums)
            if isinstance(self.predictor, ConformalRegressor):
                self.interval_scores.update(rows.labels.to_numpy(), answers.extras)
