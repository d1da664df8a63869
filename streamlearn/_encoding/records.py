"""Turns a record as its file had it into a row of plain cells: numbers, categories and times."""

import contextlib
import datetime
import itertools
import re
import reprlib
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from .columns import is_frame
from .crosses import cells_of
from .decisions import DURATIONS
from .features import describe, is_missing, is_number
from .meanings import Meanings
from .names import NESTED, flatten
from .words import MAX_SPELLINGS, cell_text, spelling_key, tidied, word_counts

Cell = tuple[Any, Any]  # a name and a value
Fresh = dict[Cell, Any]  # how the rows in hand first spelled each category that is not yet learned

_TIMES = datetime.date | np.datetime64
_OTHER_SCALARS = bytes | uuid.UUID | datetime.time | _TIMES
_LONGEST_CODE = 20  # digits


class RecordReader:
    """But for crosses, a plain row is its own record, and so are the rows that `sl.read` yields.

    A cell that the model has learned as it stands stays as it is. That lets compiled code read
    such cells by itself.
    """

    def __init__(
        self, meanings: Meanings, numbers: Collection[Any], categories: Mapping[Any, Any]
    ) -> None:
        """`numbers` and `categories` are the vocabulary's, which go on growing."""
        self._meanings, self._decisions = meanings, meanings.decisions
        self._numbers, self._categories = numbers, categories
        self.missing_numbers = self._decisions.missing_numbers if self._decisions else []
        self._spellings: dict[Any, tuple[int, dict[str, str]]] = {}  # see `_learned_spellings`

    def row(self, x: Mapping[Any, Any]) -> Mapping[Any, Any]:
        row = self.uncrossed(x)
        if not self._meanings.crosses:
            return row
        crossed = row.copy() if type(row) is dict else dict(items_of(row))
        for cross in self._meanings.crosses:
            crossed.update(cells_of(cross, row, self._meanings))
        return crossed

    def uncrossed(self, x: Mapping[Any, Any]) -> Mapping[Any, Any]:
        """The plain cells of the record's own values."""
        if not self._meanings.rewrites_cells:
            return x
        row: dict[Any, Any] = {}
        for name, value in items_of(x):
            if (name := self.own_name(name, x)) in self._meanings.sums and name in row:
                value += row[name]
            row.update(self.cells(name, value, {}))
        return row

    def label(self, y: Any, known: Collection[Any]) -> Any:
        """A label as the reader would give it. One that it could not read is left as it is."""
        if self._decisions and (isinstance(y, str) or is_number(y)) and y not in known:
            with contextlib.suppress(ValueError):
                label = self._decisions.label(cell_text(y))
                return label if isinstance(y, str) or label in known else y
        return y

    def own_name(self, name: Any, beside: Collection[Any]) -> Any:
        """The column that a name stands for, in another letter case perhaps."""
        if self._meanings.sums:
            name = self._meanings.sum_for(name)
        if not self._decisions or self._has_learned(name):
            return name
        if not isinstance(name, str):  # a reader names every column by a string
            text = str(name)
            return text if text in self._decisions.kinds or self._has_learned(text) else name
        column = self._decisions.column_named(name)
        return name if column is None or column in beside else column

    def kind(self, name: Any) -> str:
        """A kind of column, or "code", or "extra" for a key that has no column, or else "plain"."""
        if name in self._meanings.texts:
            return "text"
        if not self._decisions or not isinstance(name, str):
            return "code" if name in self._meanings.codes else "plain"
        kind = "ignore" if self._decisions.drops(name) else self._decisions.kinds.get(name)
        if kind == "ignore" and not self._has_learned(name):
            return kind
        if name in self._meanings.codes:
            return "code"
        if kind is None and self._decisions.is_sparse and name not in self._categories:
            return "extra"
        return "plain" if kind in (None, "empty", "ignore") else kind

    def cells(self, name: Any, value: Any, fresh: Fresh) -> Iterable[Cell]:
        """The plain cells that one value stands for."""
        value = self._meanings.calendar.in_own_unit(value)
        if self._is_learned(name, value):
            return [(name, value)]
        kind, decisions = self.kind(name), self._decisions
        if kind == "ignore" or is_missing(value):
            return []
        if (
            decisions
            and kind != "number"
            and isinstance(value, NESTED if decisions.is_sparse else dict)
        ):
            return self._nested_cells(name, value, fresh)
        if not is_scalar(value) and not (kind == "number" and isinstance(value, DURATIONS)):
            return [(name, value)]  # `Meanings.features` says what is wrong with it
        if decisions and name in decisions.kinds and decisions.is_blank(cell_text(value)):
            return []
        if kind == "text":
            return word_counts(name, cell_text(value)).items()
        if kind == "extra" and isinstance(value, str | bool | np.bool_):
            return [(f"{name}={cell_text(value)}", 1.0)]
        try:
            return [(name, self._typed(name, kind, value, fresh))]
        except ValueError as error:
            raise ValueError(f"feature {name!r}: {reprlib.repr(value)} {error}") from None

    def leaves_times(self, names: Iterable[Any]) -> bool:
        """Whether any time under one of these names is a plain cell, on the local clock."""
        if self._meanings.calendar.is_from_format_1:
            return False
        if self._decisions and self._decisions.has_missing_dates:
            return False
        return all(self.kind(name) in ("plain", "date", "code", "extra") for name in names)

    def forget_spellings(self) -> None:
        """Call this when categories leave the vocabulary."""
        self._spellings.clear()

    def _has_learned(self, name: Any) -> bool:
        return name in self._numbers or name in self._categories

    def _is_learned(self, name: Any, value: Any) -> bool:
        if isinstance(value, str):
            return value in self._categories.get(name, ())
        if not is_number(value):
            return False
        if name in self._numbers:
            return value not in self.missing_numbers
        return value in self._categories.get(name, ())

    def _nested_cells(self, name: Any, value: Any, fresh: Fresh) -> Iterator[Cell]:
        flat = dict(flatten(value, str(name)))
        for key, inner in flat.items():
            yield from self.cells(self.own_name(key, flat), inner, fresh)

    def _typed(self, name: Any, kind: str, value: Any, fresh: Fresh) -> Any:
        decisions = self._decisions
        if kind == "code":
            return self._code(name, value, fresh)
        if decisions and kind == "number" and not is_number(value):
            return decisions.number(value)
        if decisions and kind == "date" and not isinstance(value, _TIMES):
            return decisions.date(tidied(cell_text(value)))
        return self._category(name, value, fresh) if kind == "category" else value

    def _code(self, name: Any, value: Any, fresh: Fresh) -> Any:
        """48213 and "48213" are one code, as it was first given."""
        if isinstance(value, str) and self._decisions and name in self._decisions.kinds:
            if not (found := self._decisions.category(value)):
                return None
            value = found[0]
        text = tidied(cell_text(value))
        if not (text.isdecimal() and len(text) <= _LONGEST_CODE and text == str(int(text))):
            return value
        learned = self._categories.get(name, {})
        has_strings = isinstance(next(iter(learned), None), str)
        for code in (text, int(text), *(_as_written(value, text) if has_strings else ())):
            if code in learned:
                return code
        return fresh.setdefault((name, text), value)

    def _category(self, name: Any, value: Any, fresh: Fresh) -> str | None:
        assert self._decisions
        if not (found := self._decisions.category(cell_text(value))):
            return None
        (word, key), learned = found, self._categories.get(name, {})
        if word not in learned:
            word = next((other for other in _as_written(value, word) if other in learned), word)
        if word in learned or self._decisions.keeps_case:
            return word
        for spellings in self._learned_spellings(name), self._decisions.spellings.get(name, {}):
            if key in spellings:
                return spellings[key]
        return fresh.setdefault((name, key), word) if len(learned) < MAX_SPELLINGS else word

    def _learned_spellings(self, name: Any) -> dict[str, str]:
        """A column's first categories by their keys, which are worked out when first needed."""
        learned = self._categories.get(name, {})
        n_done, spellings = self._spellings.get(name, (0, {}))
        if n_done < (n_wanted := min(len(learned), MAX_SPELLINGS)):
            for word in itertools.islice(learned, n_done, n_wanted):
                spellings.setdefault(spelling_key(word), word)
            self._spellings[name] = n_wanted, spellings
        return spellings


def is_scalar(value: Any) -> bool:
    return isinstance(value, str) or is_number(value) or isinstance(value, _OTHER_SCALARS)


def _as_written(value: Any, text: str) -> Iterator[str]:
    """What a file may have had, that other programs turn into this value with this text."""
    if is_number(value):
        yield from (text.zfill(width) for width in range(len(text) + 1, _LONGEST_CODE))
        if value in (0, 1):
            truth = cell_text(bool(value))
            yield from (truth, truth.title(), truth.upper())
    digits = value.hex() if isinstance(value, bytes) else value
    if isinstance(digits, str) and re.fullmatch("[0-9a-f]{32}", digits):
        yield str(uuid.UUID(digits))


def items_of(x: Any) -> Iterable[Cell]:
    if not hasattr(x, "items") or is_frame(x):
        raise TypeError(f"a row must be a dict of features, not {describe(x)}")
    return x.items()
