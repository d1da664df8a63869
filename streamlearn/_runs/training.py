"""Opens the sources and outputs of a run, and takes it through the sources in this process."""

import time
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import partial
from threading import Event
from typing import Any, Self

from .. import _checks
from .._sources import InputError, Options, Reader, RowBatch, Schema
from .._sources.broker import is_topic
from .._sources.convert import typed_label
from . import costs, errors, intervals, outputs, shuffle
from .checkpoint import Checkpoint
from .families import Predictor, classes_of, family_of, model_of, task_of
from .late.batches import LateBatches
from .late.waiting import Rules
from .listener import Listener
from .metrics import new_metrics
from .outputs import Destination
from .position import is_sharded, reading_start, shuffle_seed
from .reading import reader_for
from .run import Run
from .trace import Trace
from .vitals import vitals

# A run from a checkpoint, a model to go on with, or what makes a new model for the input.
Start = Run | Predictor | Callable[[Schema], Predictor]


@dataclass(frozen=True, kw_only=True)
class Settings:
    """All that a training run is asked to do, apart from the model.

    Attributes:
        sources: as `expand` gives them.
        reading: how to read them.
        checkpoint: where the run is kept.
        predictions: where each row's prediction is written.
        positive: the class that ROC AUC and PR AUC are about, as text.
        costs: by label, as text. If there are any, they replace the model's own.
        interval: the level of prediction intervals. A start that has intervals keeps them anyway.
        late_labels: how rows with ids wait. The default label is text, as a cell would hold it.
        shuffle_seed: with one, all the sources' rows are learned in the random order it gives.
        keeps_trace: whether a new run keeps a report's curves.
        on_cluster: whether `cluster.rounds.Rounds` will do the learning, in place of `learn`.
    """

    sources: list[str]
    reading: Options
    checkpoint: Checkpoint | None = None
    predictions: Destination | None = None
    positive: str | None = None
    costs: dict[str, float] = field(default_factory=dict)
    interval: float | None = None
    late_labels: Rules = field(default_factory=Rules)
    shuffle_seed: int | None = None
    keeps_trace: bool = False
    on_cluster: bool = False

    def __post_init__(self) -> None:
        if self.interval is not None:
            _checks.fraction("interval", self.interval)
            intervals.check_task(self.reading.task)
        if self.shuffle_seed is not None:
            _checks.whole("seed", self.shuffle_seed, least=0)
            if obstacle := self._obstacle_to_shuffling():
                raise errors.CannotShuffle(obstacle)

    def _obstacle_to_shuffling(self) -> str | None:
        has_topic = any(map(is_topic, self.sources))
        if self.on_cluster:
            return "a shuffle needs a single process"
        if self.late_labels.wait:
            return "rows that wait for their labels must keep their order"
        if has_topic and not self.reading.until_caught_up:
            return "a shuffle needs all the rows first, and a topic never ends"
        if has_topic and self.checkpoint:
            return "a topic may not give the same rows again, so its shuffle cannot be resumed"
        return None


class Training:
    """A `run` with its reader and its predictions open. Leaving the context closes them.

    Setting `stop` ends the learning after the current batch. It makes the constructor raise
    `Stopped`, if that is still waiting for the first rows.
    """

    def __init__(self, start: Start, settings: Settings, listener: Listener, stop: Event) -> None:
        self.settings, self.listener, self.stop = settings, listener, stop
        with ExitStack() as stack:
            self._opened = stack
            self._reader = stack.enter_context(closing(self._open_reader(start)))
            self.run = self._resume(start) if isinstance(start, Run) else self._begin(start)
            if settings.costs:
                self._assign_costs(is_resumed=isinstance(start, Run))
            self._set_up_late_labels()
            if settings.shuffle_seed is None:
                self._open_predictions(self._reader.first_classes)
            self._opened = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def learn(self) -> None:
        """Learn to the end of the sources, or to a stop, and then save the checkpoint.

        A fault in the input leaves the run whole, so it is saved before the fault is raised. After
        any other error, it is not.
        """
        self.listener.observe(partial(vitals, self.run), None)
        try:
            self._learn_batches()
        except InputError:
            self._finish()
            raise
        self._finish()

    def save_checkpoint(self) -> None:
        if self.settings.checkpoint:
            self.settings.checkpoint.save(self.run)

    def _open_reader(self, start: Start) -> Reader:
        sources, options = self.settings.sources, self.settings.reading
        if isinstance(start, Run):
            self._check_place(start)
            model, position = start.model, reading_start(start.position)
        elif isinstance(start, Predictor):
            model, position = model_of(start), None
        else:
            return Reader(sources, options, stop=self.stop)
        return reader_for(model, sources, options, self.listener, position=position, stop=self.stop)

    def _check_place(self, run: Run) -> None:
        if run.position and is_sharded(run.position) != self.settings.on_cluster:
            raise errors.OtherPlace(
                "the checkpoint was not made on a cluster, so it cannot resume on one"
                if self.settings.on_cluster
                else "the checkpoint was made on a cluster, so it can resume only on one"
            )
        if run.position and (seed := shuffle_seed(run.position)) != self.settings.shuffle_seed:
            order = "in their own order" if seed is None else f"shuffled by seed {seed}"
            error = errors.OtherOrder(f"the checkpoint's rows were learned {order}")
            error.seed = seed
            raise error

    def _begin(self, start: Predictor | Callable[[Schema], Predictor]) -> Run:
        schema, settings = self._reader.schema, self.settings
        predictor = start if isinstance(start, Predictor) else start(schema)
        predictor = intervals.at_level(predictor, settings.interval)
        if settings.on_cluster and intervals.level_of(predictor) is not None:
            raise errors.IntervalsOnCluster("prediction intervals need a single process")
        metrics = new_metrics(task_of(predictor), settings.positive)
        trace = Trace() if settings.keeps_trace else None
        return Run(predictor, schema, metrics=metrics, trace=trace)

    def _resume(self, run: Run) -> Run:
        wanted = new_metrics(task_of(run.model), self.settings.positive)
        if wanted.positive not in (None, run.metrics.positive):
            raise errors.OtherPositive(
                f"the checkpoint was not started with {wanted.positive!r} as the positive class"
            )
        intervals.check_resumed_at(run.predictor, self.settings.interval)
        if outputs.is_file(self.settings.predictions) and run.resumed_mark is None:
            name = self.settings.checkpoint.path if self.settings.checkpoint else "the run"
            raise ValueError(f"{name} was not writing predictions to a file")
        run.schema = self._reader.schema
        return run

    def _assign_costs(self, is_resumed: bool) -> None:
        run, before = self.run, costs.of(self.run.model)
        costs.assign(run.model, self.settings.costs, self._reader.first_classes(), run.schema)
        if is_resumed and costs.of(run.model) != before:
            raise errors.OtherCosts("the checkpoint's scores are under other costs")

    def _set_up_late_labels(self) -> None:
        run, rules = self.run, self.settings.late_labels
        keeps_order = not self.settings.on_cluster and self.settings.shuffle_seed is None
        if rules.default_label is not None:
            rules = replace(rules, default_label=typed_label(rules.default_label, run.schema))
        if run.late:
            run.late.resume_under(rules)
        elif run.schema.id is not None and keeps_order:
            # Even if the id column came with a saved model: label rows are not ordinary rows.
            run.late = LateBatches(rules)

    def _open_predictions(self, expected_classes: Callable[[], Iterable[Any]]) -> None:
        """Open them if they are wanted and not yet open."""
        run, classes, destination = self.run, classes_of(self.run.model), self.settings.predictions
        if destination is None or run.predictions:
            return
        if classes is not None and not run.model.n_learned:
            default = run.late and run.late.waiting.rules.default_label
            classes += sorted({*expected_classes(), default} - {None, *classes})
        options, mark = self.settings.reading, run.resumed_mark
        extras = intervals.columns_of(run.predictor)
        predictions = outputs.open_predictions(
            destination, options, run.schema.id, classes, self.listener, mark, extras
        )
        run.predictions = self._opened.enter_context(closing(predictions))

    def _learn_batches(self) -> None:
        """Learn in this thread while another reads."""
        run, seed, checkpoint = self.run, self.settings.shuffle_seed, self.settings.checkpoint
        size = (checkpoint and checkpoint.every_rows) or family_of(run.model).batch_rows
        if seed is None:
            batches = self._reader.batches(
                size, ahead=True, resumable=checkpoint is not None, on_idle=self._between_batches
            )
            self._learn_pass(batches)
            return
        shuffles = shuffle.shuffles(self._reader, run, seed, size, self.listener, self.stop)
        with closing(shuffles):
            for classes, batches in shuffles:
                self._open_predictions(classes.copy)  # the first rows may have had only one
                self._learn_pass(batches)

    def _learn_pass(self, batches: Generator[RowBatch, None, None]) -> None:
        run, listener = self.run, self.listener
        with closing(batches), listener.one_pass():
            for batch in batches:
                if batch.is_provisional:  # no checkpoint can be made after it
                    self.save_checkpoint()
                start = time.perf_counter()
                run.learn(batch, listener)
                listener.observe(partial(vitals, run), time.perf_counter() - start)
                self._between_batches()
                listener.progress(batch.position["rows"], batch.share_done, run.metrics)

    def _between_batches(self) -> None:
        """This is also called now and then while no batch arrives."""
        self.listener.pass_on(self._reader.notes)
        if self.settings.checkpoint:
            self.settings.checkpoint.save_if_due(self.run)

    def _finish(self) -> None:
        self.listener.pass_on(self._reader.notes)
        self.save_checkpoint()
        if self.run.predictions:
            self.run.predictions.finish()
