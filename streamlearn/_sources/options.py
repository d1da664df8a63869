"""What the user can overrule, the limits on input, and how mistakes are reported."""

import codecs
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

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
    """None leaves the decision to the reader. A column is a name, or a position from 1."""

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


def _words(given: Sequence[str] | None) -> list[str] | None:
    words = given.split(",") if isinstance(given, str) else given
    return None if words is None else sorted({str(word).strip().lower() for word in words})


def _check_choice(what: str, value: object, allowed: Sequence[str]) -> None:
    if value not in allowed:
        raise InputError(f"{what} must be one of {', '.join(map(repr, allowed))}, not {value!r}")
