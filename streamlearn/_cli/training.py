"""The training loop, for any source of batches."""

import dataclasses
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._sources import Batch, InputError, Schema
from .._sources.ahead import read_ahead
from . import models, serving, summary, trace
from .console import Progress
from .late import Late
from .metrics import ClassMetrics, Metrics, ValueMetrics
from .predictions import Predictions
from .skipped import Skipped
from .trace import Trace


@dataclass
class Run:
    """A model and all that is known about its pass so far. Between batches it can be saved."""

    model: Any
    schema: Schema
    metrics: Metrics
    trace: Trace | None = None
    predictions: Predictions | None = None
    position: dict[str, Any] | None = None
    learned: int = 0
    predicted_only: int = 0
    skipped: Skipped = field(default_factory=Skipped)
    late: Late | None = None

    def learn(self, batch: Batch) -> None:
        self.skipped.add(batch.skipped)
        for part in serving.parts(batch, self.model, trace.next_point if self.trace else None):
            self._learn(part)
        self.position = batch.position

    def _learn(self, batch: Batch) -> None:
        learn = self.late.test_then_train if self.late else serving.learn
        predicted, served, learned, scored, unforeseen = learn(self.model, batch)
        if len(learned):
            weights = np.ones(len(learned)) if learned.weights is None else learned.weights
            self.metrics.update(learned.labels, scored, weights, unforeseen)
        self.learned += len(learned)
        self.predicted_only += len(predicted) - len(learned)

        if self.predictions and len(predicted):
            self.predictions.write(predicted, served)
        if self.trace:
            self.trace.sample(learned, scored)
            if (row := int(batch.rows[-1])) == trace.next_point(row):
                self.trace.points.append(trace.point(row, self.metrics, self.model.risk))

    def results(self) -> dict[str, Any]:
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

    def annotated_model(self) -> Any:
        """The model, with what `predict` and `inspect` need to know."""
        scores = self.metrics.scores() | {"skipped": self.skipped.total}
        models.attachments(self.model).update(schema=self.schema.to_dict(), scores=scores)
        return self.model

    def to_tree(self) -> dict[str, Any]:
        """All but the model. The predictions so far are on the disk when this returns."""
        return {
            "metrics": vars(self.metrics),
            "trace": self.trace and self.trace.to_tree(),
            "predictions": self.predictions and self.predictions.commit(),
            "position": self.position,
            "learned": self.learned,
            "predicted_only": self.predicted_only,
            "skipped": vars(self.skipped),
            "late": self.late and self.late.to_tree(),
        }

    @classmethod
    def from_tree(cls, model: Any, schema: Schema, tree: dict[str, Any]) -> "Run":
        """Without its predictions and its waiting rows, which depend on the flags."""
        kind = ClassMetrics if schema.task == "classification" else ValueMetrics
        return cls(
            model,
            schema,
            metrics=kind(**tree["metrics"]),
            trace=tree["trace"] and Trace.from_tree(tree["trace"]),
            position=tree["position"],
            learned=tree["learned"],
            predicted_only=tree["predicted_only"],
            skipped=Skipped(**tree["skipped"]),
        )


def learn_all(
    run: Run,
    batches: Generator[Batch, None, None],
    cancel: Callable[[], None],
    between: Callable[[], None],
    keep: Callable[[], None],
) -> InputError | None:
    """Learns in this thread while another reads. `cancel` must end any wait for input.

    `between` is called after each batch, and now and then while none arrives, and `keep` before a
    provisional one. A fault in the input is returned, since it leaves the run whole and worth
    keeping; other errors do not.
    """
    with closing(read_ahead(batches, cancel, on_idle=between)) as ahead, Progress() as progress:
        try:
            for batch in ahead:
                if batch.is_provisional:
                    keep()
                run.learn(batch)
                between()
                error = summary.running_error(run.metrics)
                progress.update(batch.position["rows"], batch.share_done, error)
        except InputError as fault:
            return fault
    return None
