"""Dates in a declared pattern of Java's, such as `dd/MM/yyyy`."""

import re
from contextlib import suppress
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from .._encoding.dates import parse_date
from .._encoding.numbers import MISSING_NUMBER
from .cells import Faults, parse_each

_STRPTIME = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "EEEE": "%A", "SSS": "%f"}
_STRPTIME |= {mark: f"%{code}" for mark, code in zip("MdHhmsaEDZX", "mdHIMSpajzz", strict=True)}
_ISO_FORMAT = "%Y-%m-%d(.%H:%M(:%S)?)?"
_ISO_CELL = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?$"


class DatePattern:
    def __init__(self, pattern: str) -> None:
        self._pattern = pattern
        parts = [match[0] for match in re.finditer(r"'[^']*'|(.)\1*", pattern)]
        codes = (_STRPTIME.get(part) or _STRPTIME.get(part[0], part.strip("'")) for part in parts)
        self._format = "".join(codes)
        if "%p" not in self._format:  # with no AM or PM, 12:30 is not just after midnight
            self._format = self._format.replace("%I", "%H")
        order = "".join(part[0].lower() for part in parts if part[0] in "yYMd")
        self._order = order if order in ("dmy", "mdy", "ymd") else None
        # A year of four digits shows by itself that it comes first.
        self.needed_order = None if self._format.startswith("%Y") else self._order

    def to_iso(self, column: pa.Array) -> tuple[pa.Array, Faults]:
        is_iso = re.fullmatch(_ISO_FORMAT, self._format)
        if is_iso and not pc.match_substring_regex(column, _ISO_CELL).false_count:
            return column, {}
        return parse_each(column, self._iso, pa.string())

    def _iso(self, cell: str) -> str | None:
        if cell.strip().lower() in MISSING_NUMBER:
            return None
        with suppress(ValueError, re.error):
            return datetime.strptime(cell, self._format).isoformat()
        with suppress(ValueError):  # Java takes more than strptime does
            if self._order and (moment := parse_date(cell, self._order)):
                return moment.isoformat()
        raise ValueError(f"does not fit the declared format {self._pattern}")
