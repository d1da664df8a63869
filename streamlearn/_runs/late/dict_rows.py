"""A row that was given as a dict, as JSON values which keep the types of its names and values."""

from datetime import date, datetime, time, timedelta, timezone
from typing import Any
from uuid import UUID

import numpy as np

from ..._encoding.features import from_json, is_missing
from ..._encoding.names import NESTED
from ..._encoding.times import Ticks, UtcTime
from ..._encoding.words import cell_text


def to_tree(x: dict[Any, Any]) -> list[list[Any]]:
    return [[name, _saved_value(value)] for name, value in x.items()]


def from_tree(pairs: list[list[Any]]) -> dict[Any, Any]:
    return {from_json(name): _loaded_value(value) for name, value in pairs}


def _saved_value(value: Any) -> Any:
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.kind}8[us]").item()
    if is_missing(value):
        return None
    if isinstance(value, UtcTime) and not value.utcoffset():
        return {"utc": value.replace(tzinfo=timezone(value.offset)).isoformat()}
    if isinstance(value, date):
        return {"datetime" if isinstance(value, datetime) else "date": value.isoformat()}
    if isinstance(value, dict):
        return {"dict": to_tree(value)}
    if isinstance(value, NESTED):
        return {"tuple" if isinstance(value, tuple) else "list": list(map(_saved_value, value))}
    if isinstance(value, str | int | float | np.generic):
        return {"ticks": [float(value), value.per_second]} if isinstance(value, Ticks) else value
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, bytes | time | UUID):
        return cell_text(value)
    return float(value) if hasattr(value, "__float__") else None  # a Decimal, or an ignored value


def _loaded_value(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    ((kind, saved),) = value.items()
    if kind == "dict":
        return from_tree(saved)
    if kind in ("list", "tuple"):
        return (list if kind == "list" else tuple)(map(_loaded_value, saved))
    if kind == "ticks":
        return Ticks.of(*saved)
    if kind == "utc":
        moment = datetime.fromisoformat(saved)
        return UtcTime.of(moment.replace(tzinfo=None), moment.utcoffset() or timedelta(0))
    return (date if kind == "date" else datetime).fromisoformat(saved)
