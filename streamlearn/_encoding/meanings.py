"""What a model takes its input to mean. Every way in goes by this, and it is saved with it."""

import dataclasses
import datetime
import math
import re
from typing import Any

import numpy as np

from .decisions import Decisions
from .features import Feature, Kind, describe, is_missing, is_number, plain_key, to_number
from .time_features import time_features
from .times import Calendar

Cross = tuple[Any, ...]  # of names


@dataclasses.dataclass(frozen=True, kw_only=True)
class Meanings:
    """A record becomes a row of plain cells (see `records.py`), and each of those some features.

    Attributes:
        codes: the names whose numbers are categories.
        texts: the names whose values are free text.
        crosses: the names whose features are also multiplied together (see `crosses.py`).
        largest: the limit on a number's size.
        decisions: how the files that taught the model were read, if any did.
        sums: the names under which a model from format 1 learned the sum of a Vowpal Wabbit
            namespace's nameless values. The reader now gives them apart: `n^`, `n^:1`, and so on.
    """

    codes: frozenset[Any]
    texts: frozenset[Any]
    crosses: tuple[Cross, ...] = ()
    largest: float
    calendar: Calendar
    decisions: Decisions | None = None
    sums: frozenset[str] = frozenset()

    @property
    def rewrites(self) -> bool:
        """Whether a record can differ from its plain row."""
        return bool(self.crosses) or self.rewrites_cells

    @property
    def rewrites_cells(self) -> bool:
        return bool(self.decisions or self.texts or self.codes or self.sums)

    def sum_for(self, name: Any) -> Any:
        """The name that this one's value adds to: itself, unless it is a term of one of `sums`."""
        term = isinstance(name, str) and re.fullmatch(r"(.*):\d+", name)
        return term[1] if term and term[1] in self.sums else name

    def features(self, name: Any, value: Any) -> list[tuple[Feature, float]]:
        """The features that one plain cell stands for, with their values."""
        name = plain_key(name, "a feature's name")
        if is_missing(value):
            return []
        role = f"feature {name!r}"
        if isinstance(value, str):
            return [(Feature(Kind.CATEGORY, name, plain_key(value, role)), 1.0)]
        if isinstance(value, datetime.date | np.datetime64):
            parts = time_features(name, self.calendar.microseconds(value), self.calendar.has_trend)
            return [(f, number) for f, part in parts if not math.isnan(number := part.item())]
        if not is_number(value):
            raise TypeError(
                f"{role} must be a number, a str, a date or missing, not {describe(value)}"
            )
        number = to_number(self.calendar.in_own_unit(value), role, self.largest)
        if name not in self.codes:
            return [(Feature(Kind.NUMBER, name), number)]
        return [(Feature(Kind.CATEGORY, name, int(value) if number.is_integer() else number), 1.0)]
