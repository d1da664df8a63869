"""Answers requests, and learns their labels by the rules of any run with late labels."""

from collections import OrderedDict
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from ..._estimators.conformal import ConformalRegressor
from ..._sources import Schema
from ..._storage import trees
from ..._storage.trees import LABEL, Tree
from ..._text import label_text, printable
from .. import internals, position, trace
from ..families import Predictor, classes_of, model_of, task_of
from ..late.batches import LateBatches, kept_answers
from ..late.waiting import HeldRow, Rules, Waiting
from ..listener import Listener
from ..metrics import new_metrics
from ..run import Run
from . import rows
from .answers import Answer, Reply, answer
from .intake import Intake
from .requests import Item, Record, Refusal, Request, checked_items
from .schemas import first_schema

ROWS_SCORED_TOGETHER = 512  # as scoring one row takes nearly as long
MOST_UNKNOWN = 20  # names, in one reply
TAKEN = ("learned", "held")  # the statuses of the labels that change the run

WriteAhead = Callable[[], None] | None


@dataclass(slots=True)
class Checked:
    """An item that can be taken. One without features has an empty record, and no answer."""

    item: Item
    label: Any
    record: Record
    unknown: list[str]
    answer: Answer | None

    def id_and_unknown(self) -> Reply:
        """The fields that any reply to it may have."""
        fields: Reply = {} if self.item.given_id is None else {"id": self.item.given_id}
        return fields | {"unknown": self.unknown} if self.unknown else fields


class LiveRun:
    """Its state depends only on the requests that `take` writes ahead, and on their times.

    Attributes:
        labels: of the latest ids that were given one, oldest first. They show up a retry.
    """

    def __init__(self, run: Run, intake: Intake, listener: Listener) -> None:
        assert run.late
        self._run, self.intake, self._listener = run, intake, listener
        self._late, self._waiting = run.late, run.late.waiting
        self.predictor, self._model = run.predictor, run.model
        self.labels: OrderedDict[str, Any] = OrderedDict()
        self._unscored: list[HeldRow] = []
        self._has_noted_lateness = False

    @classmethod
    def begin(cls, predictor: Predictor, listener: Listener) -> Self:
        model = model_of(predictor)
        attached = internals.attachments(model)
        saved, scores = attached.get("schema"), attached.get("scores", {})
        positive = scores.get("metrics", {}).get("positive")  # or the first few labels would choose
        schema = replace(Schema.from_dict(saved), guessed=[]) if saved else first_schema(model)
        run = Run(
            predictor,
            schema,
            new_metrics(task_of(model), None if positive is None else label_text(positive)),
            trace=trace.Trace(),
            position=position.live_at(0),
            late=LateBatches(Rules(), rows.COLUMNS),
        )
        has_label_type = bool(saved) or classes_of(model) != []
        return cls(run, Intake(run, not saved, has_label_type), listener)

    @property
    def run(self) -> Run:
        """With all that has been learned in its scores."""
        self._score()
        return self._run

    def begin_under(self, rules: Rules) -> None:
        self._waiting = self._late.waiting = Waiting(rules)

    def resume_under(self, rules: Rules) -> None:
        self._late.resume_under(rules)

    def take(self, request: Request, now: float, write_ahead: WriteAhead = None) -> list[Reply]:
        """Check all the items, call `write_ahead` if they change anything, and then act on them.

        If a check or that call raises, nothing has changed.
        """
        items, is_label = request.items, request.action == "learn"
        counts_rows = self._waiting.rules.wait_rows is not None
        if not (is_label or counts_rows or any(item.id is not None for item in items)):
            return self.only_predict(request)
        try:
            new_kinds = self.intake.widen(items)
            checked = checked_items(partial(self._check, new_kinds), items, request.is_list)
            if write_ahead:
                write_ahead()
        except BaseException:
            self.intake.take_back()
            raise
        self._waiting.advance(now)
        replies = list(map(self._take_label if is_label else self._take_row, checked))
        if is_label and not any(reply["status"] in TAKEN for reply in replies):
            self.intake.take_back()
            return replies
        self.intake.keep(had_labels=is_label)
        if new_kinds:
            named = (f"{name[:100]} ({kind})" for name, kind in new_kinds.items())
            self._listener.note(printable(f"New features: {', '.join(named)}"))
        return replies

    def only_predict(self, request: Request) -> list[Reply]:
        """Answer a request to predict, but hold none of its rows."""
        checked = checked_items(partial(self._check, ()), request.items, request.is_list)
        self._run.predicted_only += len(checked)
        return [self._reply(each, self._answer(each).as_served()) for each in checked]

    def end_waits(self, now: float, write_ahead: WriteAhead = None) -> None:
        """Learn or drop the rows whose waits have ended by this time."""
        if self._waiting.has_due_by(now):
            if write_ahead:
                write_ahead()
            self._waiting.advance(now)
            self._learn_due()

    def to_tree(self) -> Tree:
        """All but the run."""
        return {
            "is_open": self.intake.is_open,
            "has_label_type": self.intake.has_label_type,
            "ids": list(self.labels),
            "labels": list(self.labels.values()),
        }

    @classmethod
    def from_tree(cls, run: Run, tree: Tree, listener: Listener) -> Self:
        trees.require(run.late and run.trace and run.sample, "it lacks a part of its run")
        flags = (trees.field(tree, key, bool) for key in ("is_open", "has_label_type"))
        live = cls(run, Intake(run, *flags), listener)
        ids, labels = trees.items(tree, "ids", str), trees.items(tree, "labels", LABEL)
        live.labels.update(zip(ids, labels, strict=True))
        return live

    # Checking, which changes nothing.

    def _check(self, new_columns: Collection[str], item: Item) -> Checked:
        reading = self.intake.reading
        label = None if item.label is None else reading.label(item.label)
        if item.features is None:
            return Checked(item, label, {}, [], None)
        record, unknown = reading.record(item.features)
        if new_columns:
            unknown += [name for name in record if name in new_columns]
        if unknown and not self._model.n_learned:  # then every name is, which is no news
            unknown = []
        try:
            first_answer = answer(self.predictor, self._model, record)
        except (TypeError, ValueError) as error:
            raise Refusal("features", str(error)) from None
        return Checked(item, label, record, unknown[:MOST_UNKNOWN], first_answer)

    def _answer(self, checked: Checked) -> Answer:
        """The one from its check, unless a row has been learned since."""
        if checked.answer and checked.answer.n_learned == self._model.n_learned:
            return checked.answer
        return answer(self.predictor, self._model, checked.record)

    def _reply(self, checked: Checked, served: Answer) -> Reply:
        reply = served.as_reply(self._model, checked.record, checked.item.n_reasons)
        return checked.id_and_unknown() | reply

    # Acting.

    def _take_row(self, checked: Checked) -> Reply:
        if earlier := self._row_that_is_retried(checked):
            served = self._answer(checked).as_served()
            earlier.prediction, earlier.interval = served.prediction, served.interval
            return self._reply(checked, served)
        self._learn_due(before_row=True)
        served = self._answer(checked).as_served()
        self._waiting.admit(row := self._new_row(checked, served))
        reply = self._reply(checked, served)
        if row.id is None:
            return reply
        self.labels.pop(row.id, None)
        return reply if row in self._waiting.rows else reply | {"held": False}

    def _row_that_is_retried(self, checked: Checked) -> HeldRow | None:
        """Under a wait it would otherwise stay beside its copy, and get the default label."""
        if self._waiting.rules.wait is None:
            return None
        self._learn_due()
        row = self._waiting.row_for(checked.item.id)
        return row if row and rows.is_of(row, checked.record) else None

    def _take_label(self, checked: Checked) -> Reply:
        id = checked.item.id
        self._learn_due()
        if id is not None and id in self.labels:
            status = "duplicate" if self.labels[id] == checked.label else "conflict"
        elif checked.item.features is None or self._waiting.expects(id):
            status = self._label_held_row(checked)
        else:
            status = self._take_labelled_row(checked)
        if status in TAKEN:
            self._remember(id, checked.label)
        return checked.id_and_unknown() | {"status": status}

    def _label_held_row(self, checked: Checked) -> str:
        is_expected = self._waiting.expects(checked.item.id)
        self._waiting.label(checked.item.id, checked.label)
        if not is_expected:
            return "unmatched"
        if self._waiting.rules.wait:
            return "held"
        return "learned" if self._learn_due() else "over_limit"

    def _take_labelled_row(self, checked: Checked) -> str:
        waiting = self._waiting
        if waiting.rules.wait is None:
            row = self._new_row(checked, self._answer(checked))
            return "learned" if self._learn(row, checked.record) else "over_limit"
        self._learn_due(before_row=True)
        if len(waiting.rows) == waiting.rules.max_waiting:
            return "no_room"
        waiting.admit(self._new_row(checked, self._answer(checked).as_served()))
        return "held"

    def _new_row(self, checked: Checked, given: Answer) -> HeldRow:
        self._run.predicted_only += 1
        return rows.held(checked.item, checked.record, checked.label, given)

    def _remember(self, id: str | None, label: Any) -> None:
        if id is not None:
            self.labels[id] = label
            while len(self.labels) > self._waiting.rules.max_waiting:
                self.labels.popitem(last=False)

    def _learn_due(self, before_row: bool = False) -> int:
        """Returns the number of rows learned."""
        n_learned = 0
        for row in self._waiting.due(before_row=before_row):
            self._waiting.release(row)
            if not self._has_noted_lateness:
                internals.note_late_labels(self._model)
                self._has_noted_lateness = True
            n_learned += self._learn(row, rows.record_of(row))
        return n_learned

    def _learn(self, row: HeldRow, record: Record) -> bool:
        """A row that passed its checks is refused only at a limit, such as that on classes."""
        try:
            if isinstance(predictor := self.predictor, ConformalRegressor):
                assert row.interval
                served = row.prediction, row.interval
                internals.learn_served(predictor, record, row.label, row.weight, *served)
            else:
                predictor.learn_one(record, row.label, row.weight)
        except ValueError as error:
            self._run.skipped.add([f"a row: {error}"], self._listener)
            return False
        self._unscored.append(row)
        n_learned = self._run.learned + len(self._unscored)
        if len(self._unscored) == ROWS_SCORED_TOGETHER or n_learned == trace.next_point(n_learned):
            self._score()
        return True

    def _score(self) -> None:
        run, learned, self._unscored = self._run, self._unscored, []
        if not learned:
            return
        assert run.trace
        batch = rows.as_batch(learned, first_number=run.learned + 1)
        run.add_learned(batch, *kept_answers(self.predictor, learned))
        run.position = position.live_at(run.learned)
        if run.learned == trace.next_point(run.learned):
            run.trace.points.append(trace.point(run.learned, run.metrics))
