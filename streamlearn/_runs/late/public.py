"""Late labels for scripts, a row at a time."""

import copy
import os
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from river import base

from ... import _checks, _scoring
from ..._docstrings import inherit_docs
from ..._encoding.features import from_json, plain_key
from ..._encoding.names import NESTED
from ..._estimators.base import Estimator
from ..._estimators.conformal import ConformalRegressor
from ..._estimators.pipelines import last_step
from ..._storage import trees
from ..._storage.models import save
from ..._storage.trees import NUMBER, Tree
from . import dict_rows
from .waiting import MAX_WAITING, HeldRow, Rules, Waiting


class LateLabels:
    """Predicts rows now, remembers them by id, and teaches them to a model when their labels come.

    By default a row is learned as soon as its label arrives. If some labels come sooner than
    others, or only the positive ones come, set a wait: every row is then held equally long, and
    learned in order of arrival.

    Ctrl-C loses no labelled row, and makes none be learned twice: later calls learn what an
    interrupted one left. A model from another library may learn the interrupted row again.

    Args:
        model: A classifier or a regressor, which is taught in place and stays available as the
            attribute `model`. A `ConformalRegressor` is calibrated on the interval that each row
            was given: the one that its `predict_interval_one` returns just after `predict_one`.
        wait_rows: Hold every row until this many later rows have been predicted.
        wait_seconds: Or hold it for this many seconds, by the `time` of the rows and labels.
        default_label: The label of a row that got none during its wait. With `None`, such a row is
            dropped.
        max_waiting: The most rows to hold, 100,000 by default. Past it the oldest row is dropped,
            or with a wait the new one.

    Examples:
        >>> import streamlearn as sl
        >>> late = LateLabels(sl.LinearClassifier())
        >>> late.predict_one("order 1", {"amount": 900})
        >>> late.label_one("order 1", "fraud")
        >>> late.predict_one("order 2", {"amount": 950})
        'fraud'
    """

    def __init__(
        self,
        model: Any,
        *,
        wait_rows: int | None = None,
        wait_seconds: float | None = None,
        default_label: Any = None,
        max_waiting: int = MAX_WAITING,
    ) -> None:
        is_model = isinstance(model, base.Classifier | base.Regressor)
        _checks.require(is_model, "model", model, "a classifier or a regressor")
        self.model, self._classifies = model, isinstance(model, base.Classifier)
        if default_label is not None:
            default_label = self._checked_label(default_label)
        self._waiting = Waiting(Rules(wait_rows, wait_seconds, default_label, max_waiting))
        self._totals = 0.0, 0.0  # the loss and the weight of the rows scored
        own = last_step(model.regressor if self._gives_intervals else model)
        if isinstance(own, Estimator):
            own._note_late_labels()

    @inherit_docs(Estimator.learn_one)
    def predict_one(
        self, id: Any, x: Mapping[Any, Any], *, time: float | datetime | None = None, w: float = 1.0
    ) -> Any:
        """Return the model's prediction for a row, and hold the row until it is learned.

        If the row is refused, nothing changes.

        Args:
            id: The row's id, which its label will come with.
            time: When the row came, in seconds or as a datetime. `wait_seconds` needs it.
        """
        _checks.at_least("w", w, 0)
        row, seconds = HeldRow(plain_key(id, "the id"), _own_copy(x), float(w)), _seconds(time)
        if seconds is None and self._waiting.rules.wait_seconds:
            raise ValueError("with wait_seconds, each row needs a time")
        answer = self.model.predict_one(row.x)  # which also checks the row
        self._waiting.advance(seconds)
        if self._learn_all(self._waiting.due(before_row=True)):
            answer = self.model.predict_one(row.x)
        row.prediction = None if self._is_untaught() else answer
        if self._gives_intervals:
            row.interval = self.model.predict_interval_one(row.x)
        self._waiting.admit(row)
        return answer

    def label_one(self, id: Any, y: Any, *, time: float | datetime | None = None) -> None:
        """Give a waiting row its label. A label that finds no waiting row is only counted.

        Args:
            id: The id that the row was predicted with. If it came twice, the latest row is meant.
            y: The row's label, or its target value.
            time: When the label came, in seconds or as a datetime.
        """
        id, y = plain_key(id, "the id"), self._checked_label(y)
        self._waiting.advance(_seconds(time))
        self._learn_all(self._waiting.due())
        self._waiting.label(id, y)
        self._learn_all(self._waiting.due())

    @property
    def error(self) -> float:
        """The error rate or RMSE of the predictions as they were made, over the rows learned.

        Rows that came before the model had learned anything are left out.
        """
        return self._measure.of(*self._totals)

    @property
    def counts(self) -> dict[str, int]:
        """How many rows are "waiting", or were "defaulted" or "dropped", and how labels fared.

        A label is "matched" if it found its row, and otherwise "unmatched".
        """
        return self._waiting.counts()

    @inherit_docs(Estimator.save)
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model and the waiting rows to a file, which `streamlearn.load` reads."""
        save(self, path)

    @property
    def _measure(self) -> _scoring.Measure:
        return _scoring.ERROR_RATE if self._classifies else _scoring.RMSE

    @property
    def _gives_intervals(self) -> bool:
        """To `isinstance`, a River pipeline passes for its last step."""
        return issubclass(type(self.model), ConformalRegressor)

    def _is_untaught(self) -> bool:
        """Whether the model is known to have learned nothing, so that its answer is a blank."""
        model = self.model.regressor if self._gives_intervals else self.model
        return getattr(model, "n_learned", None) == 0

    def _checked_label(self, y: Any) -> Any:
        """Check a label when it comes, since it may be learned much later."""
        if issubclass(type(self.model), Estimator):
            y = self.model._as_label(y)
        if self._classifies:
            return plain_key(y, "the label")
        _checks.require(_checks.is_number(y), "the label", y, "a finite number")
        return float(y)

    def _learn_all(self, due: Iterator[HeldRow]) -> bool:
        """Learn the rows, and return whether there were any."""
        row = None
        for row in due:
            self._learn(row)
        return row is not None

    def _learn(self, row: HeldRow) -> None:
        """Learn a row and retire it. After an interrupt, the model's count says how far it got."""
        n_learned, totals = self._n_learned(), self._totals
        try:
            self._teach(row)
            self._retire(row, *totals)
        except BaseException as error:
            if self._n_learned() != n_learned:
                self._retire(row, *totals)
            elif isinstance(error, Exception):  # the model refuses the row, and always would
                self._waiting.release(row)
            raise

    def _teach(self, row: HeldRow) -> None:
        if self._gives_intervals:
            self.model._learn_served(row.x, row.label, row.weight, row.prediction, row.interval)
        else:
            self.model.learn_one(row.x, row.label, **({} if row.weight == 1 else {"w": row.weight}))

    def _retire(self, row: HeldRow, loss: float, weight: float) -> None:
        """Release a learned row, and add it to the totals from before it. This can be repeated."""
        self._waiting.release(row)
        if row.prediction is not None:
            row_loss = self._measure.loss(row.label, row.prediction)
            self._totals = loss + row.weight * row_loss, weight + row.weight

    def _n_learned(self) -> int | None:
        return getattr(self.model, "n_learned", None)

    def _options(self) -> dict[str, Any]:
        return {"model": self.model, **self._waiting.rules.to_tree()}

    def _state(self) -> Tree:
        rows = [_saved_row(row) for row in self._waiting.rows]
        loss, weight = self._totals
        return self._waiting.to_tree() | {"rows": rows, "loss": loss, "weight": weight}

    def _restore(self, state: Tree) -> None:
        rows = [_loaded_row(record) for record in trees.items(state, "rows", list)]
        self._waiting = Waiting.from_tree(state, self._waiting.rules, rows)
        self._totals = trees.field(state, "loss", NUMBER), trees.field(state, "weight", NUMBER)


def _own_copy(x: Mapping[Any, Any]) -> dict[Any, Any]:
    """The caller may change a record, and what is nested in it, while it waits."""
    return {name: copy.deepcopy(v) if isinstance(v, NESTED) else v for name, v in dict(x).items()}


def _saved_row(row: HeldRow) -> list[Any]:
    x = dict_rows.to_tree(row.x)
    return [x, row.id, row.weight, row.label, row.prediction, row.since, row.interval]


def _loaded_row(record: list[Any]) -> HeldRow:
    x, id, weight, label, prediction, since, interval = record
    if interval is not None:
        low, high = interval
        interval = float(low), float(high)
    return HeldRow(
        id=from_json(id),
        x=dict_rows.from_tree(x),
        weight=weight,
        label=from_json(label),
        prediction=from_json(prediction),
        since=since,
        interval=interval,
    )


def _seconds(time: Any) -> float | None:
    if isinstance(time, datetime):
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    _checks.require(time is None or _checks.is_number(time), "time", time, "seconds or a datetime")
    return None if time is None else float(time)
