"""The reader's decisions about a stream, as far as they say what a raw value means."""

import datetime
import functools
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from .dates import parse_date, spells_date
from .names import Names, nested_in
from .numbers import parse_number, parse_truth, spells_number
from .words import category, cell_text

DURATIONS = datetime.timedelta | np.timedelta64

_UNLEARNED = ("target", "weight", "id", "identifier", "ignore")
_NAMELESS_FORMATS = ("svmlight", "vw")  # their label, weight and tag are no keys of a record
_ZERO_FRACTION = re.compile(r"(?<=\d)[.,]0+$")


class Decisions:
    """Made from a reader's schema in its saved form.

    Attributes:
        kinds: by column, "number", "category", "date", "text", "ignore" or "empty".
        features: the columns that were learned from.
        is_sparse: whether records name their own keys, which may be nested or come late.
        missing_numbers: the numbers that stand for a missing value, such as -999.
    """

    def __init__(self, schema: Mapping[str, Any]) -> None:
        dialect = schema["dialect"]
        kinds = {} if dialect["format"] in _NAMELESS_FORMATS else schema["kinds"]
        self.kinds = {name: "ignore" if k in _UNLEARNED else k for name, k in kinds.items()}
        self.features = [name for name, k in self.kinds.items() if k not in ("ignore", "empty")]
        self.target, self._label_type = schema["target"], schema["label_type"]
        self.is_sparse = schema["sparse"]
        self.keeps_case, self.spellings = schema["keep_case"], dict(schema["spellings"])
        self._decimal, self._date_order = dialect["decimal"], dialect["date_order"]
        self._has_seconds = not schema.get("as_released", True)  # or else the file's own unit
        self._missing = schema["missing"]
        words = filter(spells_number, self._missing or ())
        self.missing_numbers = [parse_number(w.replace(",", "."), ".") or 0.0 for w in words]
        self.has_missing_dates = any(map(spells_date, self._missing or ()))
        self._dropped = re.compile(nested_in(schema["dropped"])) if schema["dropped"] else None
        self.column_named = functools.lru_cache(maxsize=2**14)(Names(self.kinds).find)

    def drops(self, name: str) -> bool:
        return bool(self._dropped and self._dropped.match(name))

    def is_blank(self, text: str) -> bool:
        """Whether it is one of the user's own words for a missing value."""
        if not self._missing:
            return False
        word = text.strip().lower()
        return word in self._missing or _ZERO_FRACTION.sub("", word) in self._missing

    def number(self, value: Any) -> Any:
        """What a cell that is not yet a number means in a column of numbers."""
        if isinstance(value, DURATIONS):
            return np.timedelta64(value) / np.timedelta64(1, "s") if self._has_seconds else value
        return parse_number(cell_text(value), self._decimal)

    def date(self, text: str) -> Any:
        return parse_date(text, self._date_order)

    def category(self, text: str) -> tuple[str, str] | None:
        return category(text, self._missing)

    def label(self, text: str) -> Any:
        """The label that this text would be in the target's column."""
        if self.is_blank(text):
            return None
        if self._label_type == "bool":
            return parse_truth(text)
        if self._label_type == "str":
            word, key = self.category(text) or (None, None)
            return self.spellings.get(self.target, {}).get(key, word)
        number = self.number(text)
        is_class = self._label_type == "int" and number is not None and number.is_integer()
        return int(number or 0) if is_class else number
