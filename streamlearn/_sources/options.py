"""What the user can overrule, the limits on input, and how mistakes are reported."""

import codecs
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

from .._text import printable

MAX_LINE_BYTES = 16 * 2**20
MAX_COLUMNS = 100_000
SAMPLE_ROWS = 1000

KINDS = ("number", "category", "date", "text", "ignore")
CHOICES = {
    "task": ("classification", "regression"),
    "format": ("csv", "tsv", "aligned", "arff", "jsonl", "parquet", "svmlight", "vw"),
    "decimal": (".", ","),
    "date_order": ("dmy", "mdy", "ymd"),
    "on_error": ("stop", "skip"),
}


class InputError(ValueError):
    """The input, or an option that describes it, is wrong. The message is one printable line."""

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


class Stopped(Exception):
    """A stop was requested while waiting for input."""


def quote(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= 40 else text[:40] + "...")


@dataclass(frozen=True, kw_only=True)
class Options:
    """What a user can tell the reader. None leaves the decision to it.

    Args:
        target: The column to predict, by name or by position from 1. By default it is the last.
        task: "classification" or "regression". By default the first labels decide.
        weight: The column that holds sample weights. It is not a feature.
        id: The column that names each row, as late labels need. It is not a feature.
        time: The column of dates or seconds that times the wait for late labels.
        kinds: The kinds of some columns, such as `{"zip": "category"}`. A kind is "number",
            "category", "date", "text" or "ignore". The first 1,000 rows decide the other columns'
            kinds.
        ignore: The names of columns to leave out.
        keep_case: Whether to tell "a" from "A" in categories and labels. The default is False.
        missing: The words for a missing cell, such as `["?", "-999"]`. For categories and labels
            they replace the usual words, so that "NA" can be a class. For numbers and dates they
            add to them.
        format: "csv", "tsv", "aligned", "arff", "jsonl", "parquet", "svmlight" or "vw". By default
            this and the next five are worked out from the source.
        delimiter: The ASCII character between cells, or "tab".
        decimal: The decimal mark, "." or ",".
        encoding: Any of Python's text encodings, such as "cp1250".
        header: Whether the first row holds the columns' names.
        date_order: The order of day, month and year in dates: "dmy", "mdy" or "ymd".
        on_error: What a malformed row does. "stop", the default, raises a ValueError that names its
            file, line and column, after the rows before it. "skip" leaves it out with a warning.
        default_label: An example of a label, which gives the labels' type if the first rows have
            none.
        until_caught_up: Whether to stop at the end of what a Kafka topic holds now. By default a
            topic is followed for ever.
        kafka_config: Settings for the Kafka client, as a dict or a file of `name=value` lines.
        kafka_timeout: The longest Kafka outage to wait through, in seconds. The default is 30.
    """

    target: str | int | None = None
    task: str | None = None
    weight: str | int | None = None
    id: str | int | None = None
    time: str | int | None = None
    kinds: Mapping[str, str] = field(default_factory=dict)
    ignore: Sequence[str] = ()
    keep_case: bool = False
    missing: Sequence[str] | None = None  # or one string of words between commas
    format: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    date_order: str | None = None
    on_error: str = "stop"
    default_label: object = None  # shows the labels' type when the first rows have none
    until_caught_up: bool = False
    kafka_config: str | os.PathLike[str] | Mapping[str, object] | None = field(
        default=None, repr=False
    )
    kafka_timeout: float = 30.0
    prefers_quantity: bool = False  # whether labels that are numbers are not to be guessed classes
    as_released: bool = False  # see `Schema`

    @classmethod
    def given(cls, options: Mapping[str, Any], **others: Any) -> Self:
        """From a caller's `**options`, which may name only the public ones."""
        for name in options.keys() - PUBLIC_OPTIONS:
            raise TypeError(f"there is no option {name!r} for reading")
        return cls(**options, **others)

    def __post_init__(self) -> None:
        if not 0 < self.kafka_timeout <= 86_400:
            raise InputError(
                f"the Kafka timeout is up to a day, in seconds, not {self.kafka_timeout}"
            )
        for name, allowed in CHOICES.items():
            if getattr(self, name) is not None:
                _check_choice(name, getattr(self, name), allowed)
        for column, kind in self.kinds.items():
            _check_choice(f"the kind of {quote(column)}", kind, KINDS)
        if isinstance(self.ignore, str):
            object.__setattr__(self, "ignore", (self.ignore,))
        object.__setattr__(self, "missing", _words(self.missing))
        if self.delimiter in ("tab", r"\t"):
            object.__setattr__(self, "delimiter", "\t")
        mark = self.delimiter
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'):
            raise InputError(f"the delimiter must be one ASCII character or 'tab', not {mark!r}")
        if self.encoding is not None:
            try:
                "".encode(codecs.lookup(self.encoding).name)
            except LookupError:
                raise InputError(f"unknown encoding {quote(self.encoding)}") from None

    def named_columns(self, saved: Iterable[str] = ()) -> list[str]:
        """Those that the options name, and then a saved schema's."""
        roles = (self.target, self.weight, self.id, self.time)
        return [str(n) for n in (*roles, *self.kinds, *self.ignore, *saved) if n is not None]


PUBLIC_OPTIONS = {own.name for own in fields(Options)} - {"prefers_quantity", "as_released"}
KAFKA_OPTIONS = ("until_caught_up", "kafka_config", "kafka_timeout")


def _words(given: Sequence[str] | None) -> list[str] | None:
    words = given.split(",") if isinstance(given, str) else given
    return None if words is None else sorted({str(word).strip().lower() for word in words})


def _check_choice(what: str, value: object, allowed: Sequence[str]) -> None:
    if value not in allowed:
        raise InputError(f"{what} must be one of {', '.join(map(repr, allowed))}, not {value!r}")
