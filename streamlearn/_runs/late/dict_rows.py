"""A row that was given as a dict, as JSON values which keep the types of its names and dates."""

from datetime import date, datetime
from typing import Any

import numpy as np

from ..._encoding.features import from_json


def to_tree(x: dict[Any, Any]) -> list[list[Any]]:
    return [[name, _saved_value(value)] for name, value in x.items()]


def from_tree(pairs: list[list[Any]]) -> dict[Any, Any]:
    return {from_json(name): _loaded_value(value) for name, value in pairs}


def _saved_value(value: Any) -> Any:
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]").item()
    if isinstance(value, date):
        kind = "datetime" if isinstance(value, datetime) else "date"
        return {kind: value.isoformat()} if value == value else None
    if value is None or isinstance(value, str | int | float | np.generic):
        return value
    return float(value) if hasattr(value, "__float__") else None  # a Decimal, or pandas' NA


def _loaded_value(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    ((kind, text),) = value.items()
    return (date if kind == "date" else datetime).fromisoformat(text)
