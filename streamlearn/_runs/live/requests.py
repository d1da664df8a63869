"""The bodies of requests, as checked items."""

import re
import reprlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, TypeVar

import msgspec

from ..._core.rows.example import LARGEST
from ..._sources import json_lines
from ..reasons import MOST_REASONS

MOST_ITEMS = 1000  # no other request is answered while these are
MOST_DEPTH = 32  # far from the limit on recursion, wherever a request is replayed
LONGEST_NAME = 256  # of an id or a class
USUAL_REASONS = 3

Action = Literal["predict", "learn"]
Record = dict[str, Any]
A = TypeVar("A")
B = TypeVar("B")

_ADVICE_ON_FILES = re.compile(r"; (give|see) -[-\w .,]+$")
_NESTED = dict, list
_FIELDS = {
    "predict": ("features", "id", "explain"),
    "learn": ("features", "id", "label", "weight"),
}


class Refusal(ValueError):
    """A request that changed nothing, because of this field.

    Attributes:
        field: a key of the item, or "body".
        index: the item's place, if the body is a list.
    """

    def __init__(self, field: str, message: str) -> None:
        super().__init__(
            _ADVICE_ON_FILES.sub("; send JSON numbers, and dates as 2024-03-01", message)
        )
        self.field = field
        self.index: int | None = None


@dataclass(slots=True)
class Item:
    features: Record | None
    given_id: str | int | None = None
    label: str | float | bool | None = None
    weight: float = 1.0
    n_reasons: int = 0
    id: str | None = field(init=False)  # ids are compared as text, as those in files are

    def __post_init__(self) -> None:
        self.id = None if self.given_id is None else str(self.given_id)


@dataclass(slots=True)
class Request:
    action: Action
    items: list[Item]
    is_list: bool = False


def checked_items(check: Callable[[A], B], items: list[A], is_list: bool) -> list[B]:
    """What the check gives for each item. A refusal is told the item's place in a list."""
    done: list[B] = []
    try:
        done.extend(map(check, items))
    except Refusal as refusal:
        refusal.index = len(done) if is_list else None
        raise
    return done


def parse(action: Action, body: bytes) -> Request:
    """The body is one JSON object, or a list of them."""
    value = _decoded(body)
    if body.count(b"[") + body.count(b"{") > MOST_DEPTH and _is_too_deep(value):
        raise Refusal("body", f"the body is nested more than {MOST_DEPTH} deep")
    if not isinstance(value, list):
        return Request(action, [_item(action, value)])
    if len(value) > MOST_ITEMS:
        raise Refusal("body", f"a list may have {MOST_ITEMS:,} items, not {len(value):,}")
    return Request(action, checked_items(partial(_item, action), value, is_list=True), is_list=True)


def _decoded(body: bytes) -> Any:
    """The reader of JSON lines is slower, but takes NaN, and names a fault or a repeated key."""
    try:
        value = msgspec.json.decode(body)
        if msgspec.json.encode(value).count(b":") == body.count(b":"):  # so no key was lost
            return value
    except (msgspec.DecodeError, ValueError, RecursionError):
        pass
    try:
        return json_lines.decode(body.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise Refusal("body", "the body is not UTF-8") from None
    except ValueError as error:
        raise Refusal("body", f"the body is {error}") from None


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MOST_DEPTH):
        parts = (
            own.values() if type(own) is dict else own for own in level if type(own) in _NESTED
        )
        level = [inner for part in parts for inner in part]
    return any(type(own) in _NESTED for own in level)


def _item(action: Action, fields: Any) -> Item:
    if not isinstance(fields, dict):
        raise _unlike("body", 'an object such as {"features": {...}}, or a list of them', fields)
    for name in fields:
        if name not in _FIELDS[action]:
            allowed = ", ".join(_FIELDS[action])
            hint = '; a record goes inside {"features": {...}}' * ("features" not in fields)
            raise Refusal(name, f"there is no field {reprlib.repr(name)}, only {allowed}{hint}")
    features, id = fields.get("features"), _id(fields.get("id"))
    if features is None and (action == "predict" or id is None):
        raise Refusal("features", "features is missing" + ", and so is id" * (action == "learn"))
    if not isinstance(features, dict | None):
        raise _unlike("features", "an object", features)
    if action == "predict":
        return Item(features, id, n_reasons=_n_reasons(fields.get("explain")))
    label, weight = _label(fields.get("label")), _weight(fields.get("weight"), features)
    return Item(features, id, label, weight)


def _id(id: Any) -> str | int | None:
    if id is not None and not (type(id) in (str, int) and 0 < len(str(id)) <= LONGEST_NAME):
        raise _unlike("id", f"a whole number or a string of 1 to {LONGEST_NAME} characters", id)
    return id


def _label(label: Any) -> str | float | bool:
    if label is None:
        raise Refusal("label", "label is missing")
    if isinstance(label, _NESTED) or (isinstance(label, str) and len(label) > LONGEST_NAME):
        allowed = f"a number, true, false or a string of up to {LONGEST_NAME} characters"
        raise _unlike("label", allowed, label)
    return label


def _weight(weight: Any, features: Record | None) -> float:
    if weight is None:
        return 1.0
    if features is None:
        raise Refusal("weight", "weight goes with features, and not with the label of an id")
    if type(weight) not in (int, float) or not 0 < weight <= LARGEST:
        raise _unlike("weight", f"a number above 0 and up to {LARGEST:.0e}", weight)
    return float(weight)


def _n_reasons(count: Any) -> int:
    if isinstance(count, bool):
        return USUAL_REASONS * count
    if count is not None and (type(count) is not int or not 0 <= count <= MOST_REASONS):
        raise _unlike("explain", f"true, or a number of reasons up to {MOST_REASONS}", count)
    return count or 0


def _unlike(field: str, allowed: str, value: Any) -> Refusal:
    return Refusal(field, f"{field} must be {allowed}, not {reprlib.repr(value)}")
