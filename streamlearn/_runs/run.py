"""A model, and all that is known about its pass so far."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from .._sources import RowBatch, Schema
from .._sources.batch import Position
from .._storage import trees
from .._storage.trees import Tree
from . import internals, position, serving, trace
from .families import Model, task_of
from .late.batches import LateBatches
from .listener import Listener
from .metrics import Metrics, metrics_class
from .outputs import Predictions
from .outputs.file import FileMark
from .skipped import Skipped
from .trace import Trace


@dataclass
class Run:
    """Learns batches from any source, predicting each row first. Between them it can be saved.

    Attributes:
        trace: the curves and sampled rows for a report, if one may be wanted.
        predictions: where each row's prediction is written.
        resumed_mark: how far the predictions file had got, in the checkpoint that was loaded.
        position: the place in the input after the last batch.
        learned: the rows learned in this run.
        predicted_only: the rows predicted but not learned, which includes those still waiting.
        late: the rows that wait for their labels, if rows have ids.
    """

    model: Model
    schema: Schema
    metrics: Metrics
    trace: Trace | None = None
    predictions: Predictions | None = None
    resumed_mark: FileMark | None = None
    position: Position | None = None
    learned: int = 0
    predicted_only: int = 0
    skipped: Skipped = field(default_factory=Skipped)
    late: LateBatches | None = None

    def __post_init__(self) -> None:
        internals.adopt_schema(self.model, self.schema.to_dict())

    def learn(self, batch: RowBatch, listener: Listener) -> None:
        self.skipped.add(batch.skipped, listener)
        for part in serving.parts(batch, self.model, trace.next_point if self.trace else None):
            self._learn(part)
        self.position = batch.position

    def add_scores(self, other: "Run", listener: Listener) -> None:
        """Take in the metrics and the counts of a run over other rows."""
        self.metrics.merge(other.metrics)  # type: ignore[arg-type]
        self.learned += other.learned
        self.predicted_only += other.predicted_only
        self.skipped.merge(other.skipped, listener)

    def results(self) -> dict[str, Any]:
        """The counts, the scores and the risk report, as JSON values."""
        return {
            "task": self.schema.task,
            "model": type(self.model).__name__,
            "target": self.schema.target,
            "rows": self.learned,
            "predicted_only": self.predicted_only,
            "skipped": self.skipped.total,
            "skipped_rows": self.skipped.listed,
            **({"late_labels": self.late.waiting.counts()} if self.late else {}),
            **self.metrics.scores(),
            "risk": dataclasses.asdict(self.model.risk),
        }

    def why_nothing_was_learned(self) -> str:
        if self.late and self.late.waiting.rules.wait:
            return "no row came to the end of its wait with a label"
        if self.late and (n_unmatched := self.late.waiting.counts()["unmatched"]):
            return f"{n_unmatched:,} labels matched no row's id"
        if self.skipped.total and not self.predicted_only:
            return f"every row is malformed, first {self.skipped.listed[0]}"
        return "no row has a label and a weight above 0"

    def annotated_model(self) -> Model:
        """The model, with the schema and the scores attached so that they are saved with it."""
        scores = {**self.metrics.scores(), "skipped": self.skipped.total}
        internals.adopt_schema(self.model, self.schema.to_dict())
        internals.attachments(self.model)["scores"] = scores
        return self.model

    def to_tree(self) -> Tree:
        """All but the annotated model. The predictions so far are durable when this returns."""
        mark = self.predictions and self.predictions.commit()
        return {
            "metrics": self.metrics.to_tree(),
            "trace": self.trace and self.trace.to_tree(),
            "predictions": mark and mark.to_tree(),
            "position": self.position,
            "learned": self.learned,
            "predicted_only": self.predicted_only,
            "skipped": self.skipped.to_tree(),
            "late": self.late and self.late.to_tree(),
        }

    @classmethod
    def from_tree(cls, model: Model, tree: Tree) -> Self:
        """The run of this annotated model. Its predictions are not opened."""
        course, mark, late = (
            trees.field(tree, key, dict | None) for key in ("trace", "predictions", "late")
        )
        return cls(
            model,
            Schema.from_dict(internals.attachments(model)["schema"]),
            metrics=metrics_class(task_of(model)).from_tree(tree["metrics"]),
            trace=None if course is None else Trace.from_tree(course),
            resumed_mark=None if mark is None else FileMark.from_tree(mark),
            position=position.checked(tree["position"]),
            learned=trees.field(tree, "learned", int),
            predicted_only=trees.field(tree, "predicted_only", int),
            skipped=Skipped.from_tree(tree["skipped"]),
            late=None if late is None else LateBatches.from_tree(model, late),
        )

    def _learn(self, batch: RowBatch) -> None:
        if self.late:
            result = self.late.learn(self.model, batch, self.schema)
        else:
            result = serving.learn(self.model, batch)
        predicted, learned = result.predicted, result.learned
        if len(learned):
            weights = np.ones(len(learned)) if learned.weights is None else learned.weights
            self.metrics.update(learned.labels, result.learned_answers, weights, result.unforeseen)
        self.learned += len(learned)
        self.predicted_only += len(predicted) - len(learned)

        if self.predictions and len(predicted):
            self.predictions.write(predicted, result.answers)
        if self.trace:
            self.trace.sample(learned, result.learned_answers)
            if (row := int(batch.rows[-1])) == trace.next_point(row):
                self.trace.points.append(trace.point(row, self.metrics, self.model.risk))
