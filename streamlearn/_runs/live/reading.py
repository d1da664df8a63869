"""Reads the records and labels of requests by a schema."""

import reprlib
from typing import Any

from ..._encoding.decisions import Decisions
from ..._encoding.names import Names, flatten
from ..._encoding.words import cell_text
from ..._sources import Schema
from ..._sources.kinds import kind_by_first
from ..._sources.schema import Label, listing
from .. import internals
from ..families import Model
from .requests import Record, Refusal

LARGEST_CLASS = 2**53  # of whole numbers, as in a file
_NESTED = frozenset([dict, list])


class Reading:
    """The model reads the values, as it does a file's. This sees to the names and the labels."""

    def __init__(self, model: Model, schema: Schema, is_open: bool) -> None:
        self._model, self._schema, self._is_open = model, schema, is_open
        self.decisions, self.columns = Decisions(schema.to_dict()), Names(schema.kinds)
        self._names = frozenset(schema.kinds)

    def record(self, features: Record) -> tuple[Record, list[str]]:
        """The record to give the model, and the names in it that the model does not know."""
        if self.is_plain(features):
            return features, []
        record, schema = self.flat(features), self._schema
        unknown = [name for name, value in record.items() if not self._knows(name, value)]
        if not schema.sparse and unknown and len(unknown) == len(record):
            names = listing(schema.features())
            raise Refusal("features", f"features has none of the model's, which are {names}")
        for name in unknown:
            if not schema.sparse or (self._is_open and is_blank(record[name])):
                del record[name]
        return record, unknown

    def label(self, value: Any) -> Label:
        """The class or the quantity that a JSON value stands for."""
        schema, model = self._schema, self._model
        is_quantity = isinstance(value, float) and not schema.missing
        is_known = is_quantity or value in internals.classes_by_arrival(model)
        is_exact = is_known and type(value).__name__ == schema.label_type
        try:
            internals.check_label(model, label := value if is_exact else self._converted(value))
        except (TypeError, ValueError) as error:
            problem = str(error).removeprefix("the label y ").removeprefix("the target y ")
            raise Refusal("label", f"label {reprlib.repr(value)} {problem}") from None
        return label

    def is_plain(self, features: Record) -> bool:
        """Whether it has only columns, and nothing nested, as most records do."""
        return self._names.issuperset(features) and _NESTED.isdisjoint(map(type, features.values()))

    def flat(self, features: Record) -> Record:
        """Nested values stay where the model is to ignore them, or to refuse them as no numbers."""
        kinds, flat = self.decisions.kinds, Record()
        for name, value in features.items():
            stays = kinds.get(self.columns.find(name) or name) in ("number", "ignore")
            flat |= {name: value} if stays else dict(flatten({name: value}))
        return flat

    def _converted(self, value: Any) -> Label:
        if (label := self.decisions.label(cell_text(value))) is None:
            raise ValueError("stands for a missing value")
        is_whole = type(label) is int and abs(label) < LARGEST_CLASS
        if self._schema.label_type == "int" and not is_whole:
            raise ValueError("is not a whole number under 2^53, as the other classes are")
        has_other_type = isinstance(label, str) and not isinstance(value, str)
        if has_other_type and label not in internals.classes_by_arrival(self._model):
            raise ValueError("is not a string, as the other classes are")
        return label

    def _knows(self, name: str, value: Any) -> bool:
        if self.decisions.column_named(name) or self.decisions.drops(name):
            return True
        numbers = internals.numeric_names(self._model)
        return name in numbers or f"{name}={cell_text(value)}" in numbers


def is_blank(value: Any) -> bool:
    return kind_by_first("", value) == "empty"
