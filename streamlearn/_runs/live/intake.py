"""A live run's schema, which grows with what the requests show."""

import contextlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from ..._encoding.names import Names
from ..._encoding.words import MAX_SPELLINGS
from ..._sources import Schema
from ..._sources.kinds import kind_by_first
from ..._sources.schema import Label
from .. import internals
from ..run import Run
from .reading import Reading, is_blank
from .requests import Item, Refusal
from .schemas import MOST_COLUMNS


class Intake:
    """Changes the schema of a run and of its model, and has the `reading` that goes by it.

    Attributes:
        is_open: whether a new key becomes a column, of the kind of its first value. It does unless
            a reader made the schema.
        has_label_type: if not, the next label that is taken gives it.
    """

    reading: Reading

    def __init__(self, run: Run, is_open: bool, has_label_type: bool) -> None:
        self._run, self.is_open, self.has_label_type = run, is_open, has_label_type
        self._adopt()

    def declare_kinds(self, kinds: Mapping[str, str]) -> None:
        """Give these columns their kinds, which must be those of any that exist."""
        schema, new = self._run.schema, {}
        for name, kind in kinds.items():
            if (column := self.reading.columns.find(name)) is None and self.is_open:
                new[name] = kind
            elif column is None:
                raise ValueError(f"the model learned from files with no column {name!r}")
            elif (own := schema.kinds[column]) != kind:
                raise ValueError(f"the model takes {name!r} as {own}, and that cannot change")
        self._use(replace(schema, kinds=schema.kinds | new))

    def declare_label(self, text: str, role: str, label_type: str | None = None) -> Label:
        """The label that a setting spells. It gives the labels their type, if nothing has yet."""
        if not self.has_label_type:
            own = label_type or type(_as_json(text)).__name__
            self._use(replace(self._run.schema, label_type=own))
            self.has_label_type = True
        try:
            return self.reading.label(text)
        except Refusal as refusal:
            raise ValueError(f"{role} does not fit: {refusal}") from None

    def widen(self, items: list[Item]) -> dict[str, str]:
        """Add what these items show to the schema, and return the kinds of any new columns.

        Follow it with `keep` or `take_back`.
        """
        schema = self._before = self._run.schema
        changes = self._changes_for_labels(items)
        if new := self._new_kinds(items) if self.is_open else {}:
            changes["kinds"] = schema.kinds | new
        if changes:
            self._use(replace(schema, **changes))
        return new

    def keep(self, had_labels: bool) -> None:
        self.has_label_type |= had_labels

    def take_back(self) -> None:
        if self._run.schema is not self._before:
            self._use(self._before)

    def _use(self, schema: Schema) -> None:
        self._run.schema = schema
        self._adopt()

    def _adopt(self) -> None:
        model, schema = self._run.model, self._run.schema
        internals.adopt_schema(model, schema.to_dict())
        self.reading = Reading(model, schema, self.is_open)

    def _changes_for_labels(self, items: list[Item]) -> dict[str, Any]:
        """Their type, or the first spellings of new classes."""
        schema = self._run.schema
        if self.has_label_type and (schema.keep_case or schema.label_type != "str"):
            return {}
        labels = [item.label for item in items if item.label is not None]
        if not self.has_label_type:
            return {"label_type": type(labels[0]).__name__} if labels else {}
        known, new = schema.spellings.get(schema.target, {}), dict[str, str]()
        for word, key in filter(None, map(self.reading.decisions.category, map(str, labels))):
            if key not in known and len(known) + len(new) < MAX_SPELLINGS:
                new.setdefault(key, word)
        return {"spellings": schema.spellings | {schema.target: known | new}} if new else {}

    def _new_kinds(self, items: Iterable[Item]) -> dict[str, str]:
        reading = self.reading
        new: dict[str, str] = {}
        room = MOST_COLUMNS - len(self._run.schema.kinds)
        for item in items:
            if not item.features or reading.is_plain(item.features) or len(new) >= room:
                continue
            record, earlier = reading.flat(item.features), Names(new)
            for name, value in record.items():
                column = reading.columns.find(name) or earlier.find(name)
                is_new = column is None or (column != name and column in record)
                if is_new and len(new) < room and not is_blank(value):
                    new[name] = kind_by_first(name, value)
        return new


def _as_json(text: str) -> Any:
    """The number or the truth value that the text spells, or else the text."""
    with contextlib.suppress(ValueError):
        if isinstance(value := json.loads(text.lower()), int | float):
            return value
    return text
