"""Reads the records and labels of requests by a run's schema."""

import contextlib
import json
import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from ..._encoding.decisions import Decisions
from ..._encoding.names import Names, flatten
from ..._encoding.words import MAX_SPELLINGS, cell_text
from ..._sources import Schema
from ..._sources.kinds import kind_by_first
from ..._sources.schema import Label, listing
from .. import internals
from ..run import Run
from .requests import Item, Refusal
from .schemas import MOST_COLUMNS

LARGEST_CLASS = 2**53  # of whole numbers, as in a file

Record = dict[str, Any]


class Intake:
    """The model reads the values, as it does a file's. This sees to the names and the labels.

    Attributes:
        is_open: whether the schema grows, as it does unless a reader made it. A new key then
            becomes a column of the kind of its first value.
        has_label_type: if not, the first label gives it.
    """

    def __init__(self, run: Run, is_open: bool, has_label_type: bool) -> None:
        self._run, self.is_open, self.has_label_type = run, is_open, has_label_type
        self._adopt()

    def declare(self, kinds: Mapping[str, str]) -> None:
        """Give these columns their kinds, which must be those of any that exist."""
        schema, new = self._run.schema, {}
        for name, kind in kinds.items():
            if (column := self._columns.find(name)) is None and self.is_open:
                new[name] = kind
            elif column is None:
                raise ValueError(f"the model learned from files with no column {name!r}")
            elif (own := schema.kinds[column]) != kind:
                raise ValueError(f"the model takes {name!r} as {own}, and that cannot change")
        self.use(replace(schema, kinds=schema.kinds | new))

    def typed(self, text: str, role: str) -> Label:
        """The label that a setting spells. It gives the labels their type, if nothing has yet."""
        if not self.has_label_type:
            self.use(replace(self._run.schema, label_type=type(_as_json(text)).__name__))
            self.has_label_type = True
        try:
            return self.label(text)
        except Refusal as refusal:
            raise ValueError(f"{role} does not fit: {refusal}") from None

    def widen(self, items: list[Item]) -> dict[str, str]:
        """Add what these items show to the schema, and return the kinds of any new columns."""
        schema, changes = self._run.schema, self._news_of_labels(items)
        if new := self._new_kinds(items) if self.is_open else {}:
            changes["kinds"] = schema.kinds | new
        if changes:
            self.use(replace(schema, **changes))
        return new

    def use(self, schema: Schema) -> None:
        """Make this the schema of the run and of its model."""
        if schema is not self._run.schema:
            self._run.schema = schema
            self._adopt()

    def record(self, features: Record) -> tuple[Record, list[str]]:
        """The record to give the model, and the names in it that the model does not know."""
        if self._is_plain(features):
            return features, []
        record, schema = self._flat(features), self._run.schema
        unknown = [name for name, value in record.items() if not self._knows(name, value)]
        if not schema.sparse and unknown and len(unknown) == len(record):
            names = listing(schema.features())
            raise Refusal("features", f"features has none of the model's, which are {names}")
        for name in unknown:
            if not schema.sparse or (self.is_open and _is_blank(record[name])):
                del record[name]
        return record, unknown

    def label(self, value: Any) -> Label:
        """The class or the quantity that a JSON value stands for."""
        schema, model = self._run.schema, self._run.model
        try:
            is_quantity = isinstance(value, float) and not schema.missing
            is_known = is_quantity or value in internals.classes_by_arrival(model)
            is_exact = is_known and type(value).__name__ == schema.label_type
            internals.check_label(model, label := value if is_exact else self._converted(value))
        except (TypeError, ValueError) as error:
            problem = str(error).removeprefix("the label y ").removeprefix("the target y ")
            raise Refusal("label", f"label {reprlib.repr(value)} {problem}") from None
        return label

    def _converted(self, value: Any) -> Label:
        schema, text = self._run.schema, cell_text(value)
        if (label := self._decisions.label(text)) is None:
            raise ValueError("stands for a missing value")
        if schema.label_type == "int" and not (type(label) is int and abs(label) < LARGEST_CLASS):
            raise ValueError("is not a whole number under 2^53, as the other classes are")
        has_other_type = isinstance(label, str) and not isinstance(value, str)
        if has_other_type and label not in internals.classes_by_arrival(self._run.model):
            raise ValueError("is not a string, as the other classes are")
        return label

    def _adopt(self) -> None:
        internals.adopt_schema(self._run.model, saved := self._run.schema.to_dict())
        self._decisions, self._columns = Decisions(saved), Names(saved["kinds"])

    def _is_plain(self, features: Record) -> bool:
        """Whether it has only columns, and nothing nested, as most records do."""
        has_columns = features.keys() <= self._run.schema.kinds.keys()
        return has_columns and {dict, list}.isdisjoint(map(type, features.values()))

    def _flat(self, features: Record) -> Record:
        """Nested values stay where the model is to ignore them, or to refuse them as no numbers."""
        kinds, flat = self._decisions.kinds, Record()
        try:
            for name, value in features.items():
                stays = kinds.get(self._columns.find(name) or name) in ("number", "ignore")
                flat |= {name: value} if stays else dict(flatten({name: value}))
        except RecursionError:
            raise Refusal("features", "features is nested too deeply") from None
        return flat

    def _knows(self, name: str, value: Any) -> bool:
        if self._decisions.column_named(name) or self._decisions.drops(name):
            return True
        numbers = internals.numeric_names(self._run.model)
        return name in numbers or f"{name}={cell_text(value)}" in numbers

    def _news_of_labels(self, items: list[Item]) -> dict[str, Any]:
        """Changes to the schema: the labels' type, or the first spellings of new classes."""
        schema, labels = self._run.schema, [item.label for item in items if item.label is not None]
        if labels and not self.has_label_type:
            return {"label_type": type(labels[0]).__name__}
        if not labels or schema.keep_case or schema.label_type != "str":
            return {}
        known, new = schema.spellings.get(schema.target, {}), dict[str, str]()
        for word, key in filter(None, (self._decisions.category(str(own)) for own in labels)):
            if key not in known and len(known) + len(new) < MAX_SPELLINGS:
                new.setdefault(key, word)
        return {"spellings": schema.spellings | {schema.target: known | new}} if new else {}

    def _new_kinds(self, items: Iterable[Item]) -> dict[str, str]:
        kinds, new = self._run.schema.kinds, dict[str, str]()
        for features in (item.features for item in items):
            if len(kinds) >= MOST_COLUMNS or not features or self._is_plain(features):
                continue
            record, earlier = self._flat(features), Names(new)
            for name, value in record.items():
                column = self._columns.find(name) or earlier.find(name)
                is_new = column is None or (column != name and column in record)
                if is_new and len(kinds) + len(new) < MOST_COLUMNS and not _is_blank(value):
                    new[name] = kind_by_first(name, value)
        return new


def _is_blank(value: Any) -> bool:
    return kind_by_first("", value) == "empty"


def _as_json(text: str) -> Any:
    """The number or the truth value that the text spells, or else the text."""
    with contextlib.suppress(ValueError):
        if isinstance(value := json.loads(text.lower()), int | float):
            return value
    return text
