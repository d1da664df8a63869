"""Late labels for scripts, a row at a time."""

import math
import os
from collections.abc import Mapping
from datetime import UTC, date, datetime
from typing import Any

import numpy as np
from river import base

from .. import _checks
from .._encoding.features import from_json, plain_key
from .waiting import MAX_WAITING, Held, Rules, Waiting


class LateLabels:
    """Predicts rows now, and teaches them to a model when their labels come.

    Args:
        model: a classifier or a regressor.
        wait_rows: hold every row for this many later rows, whenever its label comes.
        wait_seconds: or for this long, by the `time` of the rows and labels.
        default_label: the label of a row that got none in its wait. Without one, it is dropped.
        max_waiting: the most rows held.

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
        self._loss = self._weight = 0.0

    def predict_one(
        self, id: Any, x: Mapping[Any, Any], *, time: float | datetime | None = None, w: float = 1.0
    ) -> Any:
        """Predict a row and remember it. If the row is refused, nothing changes."""
        _checks.at_least("w", w, 0)
        row, seconds = Held(plain_key(id, "the id"), dict(x), float(w)), _seconds(time)
        if seconds is None and self._waiting.rules.wait_seconds:
            raise ValueError("with wait_seconds, each row needs a time")
        row.prediction = self.model.predict_one(row.x)  # which also checks the row
        if due := self._waiting.admit(row, seconds):
            self._learn(due)
            row.prediction = self.model.predict_one(row.x)
        return row.prediction

    def label_one(self, id: Any, y: Any, *, time: float | datetime | None = None) -> None:
        """Give a row its label. One that finds no waiting row is only counted."""
        id, y = plain_key(id, "the id"), self._checked_label(y)
        self._learn(self._waiting.label(id, y, _seconds(time)))

    @property
    def error(self) -> float:
        """The error rate or RMSE of the predictions as they were made, over the rows learned."""
        mean = self._loss / self._weight if self._weight else math.nan
        return mean if self._classifies else math.sqrt(mean)

    @property
    def counts(self) -> dict[str, int]:
        """Rows "waiting", "defaulted" and "dropped"; labels "matched" and "unmatched"."""
        return self._waiting.counts()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model and the waiting rows, atomically. `streamlearn.load` reads them."""
        from .._storage.models import save

        save(self, path)

    def _checked_label(self, y: Any) -> Any:
        """A label may be learned long after it came, which is too late to refuse it."""
        if self._classifies:
            return plain_key(y, "the label")
        _checks.require(_checks.is_number(y), "the label", y, "a finite number")
        return float(y)

    def _learn(self, due: list[Held]) -> None:
        for row in due:
            self.model.learn_one(row.x, row.label, **({} if row.weight == 1 else {"w": row.weight}))
            said, truth = row.prediction, row.label
            self._loss += row.weight * (said != truth if self._classifies else (said - truth) ** 2)
            self._weight += row.weight

    def _options(self) -> dict[str, Any]:
        return {"model": self.model, **vars(self._waiting.rules)}

    def _state(self) -> dict[str, Any]:
        rows = [
            [_saved_row(row.x), row.id, row.weight, row.label, row.prediction, row.since]
            for row in self._waiting.rows
        ]
        return self._waiting.to_tree() | {"rows": rows, "loss": self._loss, "weight": self._weight}

    def _restore(self, state: dict[str, Any]) -> None:
        rows = (
            Held(from_json(id), _loaded_row(x), *map(from_json, rest))
            for x, id, *rest in state["rows"]
        )
        self._waiting.restore(state, rows)
        self._loss, self._weight = state["loss"], state["weight"]


def _seconds(time: Any) -> float | None:
    if isinstance(time, datetime):
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    _checks.require(time is None or _checks.is_number(time), "time", time, "seconds or a datetime")
    return None if time is None else float(time)


def _saved_row(x: dict[Any, Any]) -> list[Any]:
    return [[name, _saved_value(value)] for name, value in x.items()]


def _saved_value(value: Any) -> Any:
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]").item()
    if isinstance(value, date):
        kind = "datetime" if isinstance(value, datetime) else "date"
        return {kind: value.isoformat()} if value == value else None
    if value is None or isinstance(value, str | int | float | np.generic):
        return value
    return float(value) if hasattr(value, "__float__") else None  # a Decimal, or pandas' NA


def _loaded_row(pairs: list[Any]) -> dict[Any, Any]:
    return {from_json(name): _loaded_value(value) for name, value in pairs}


def _loaded_value(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    ((kind, text),) = value.items()
    return (date if kind == "date" else datetime).fromisoformat(text)
