"""Every decision about how to read a stream, in a form that is saved with the model."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from typing import Any

from .._encoding.names import Names
from .._text import printable
from .options import InputError, quote

Label = str | int | float | bool

FEATURE_KINDS = ("number", "category", "date", "text", "empty")

_KIND_TITLES = {
    "number": "Numbers",
    "category": "Categories",
    "date": "Dates",
    "text": "Free text, as word counts",
    "empty": "Empty so far",
    "identifier": "Ignored as identifiers",
    "ignore": "Ignored",
}
_DATE_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


@dataclass
class Dialect:
    """How one file spells things. None: it does not apply, or the file gave no evidence."""

    format: str
    delimiter: str | None = None
    header: bool | None = None
    encoding: str | None = None
    decimal: str | None = None
    date_order: str | None = None

    def describe(self) -> str:
        parts = [
            self.format,
            self.delimiter not in (None, ",", "\t") and f"separated by {self.delimiter!r}",
            self.header is False and "no header",
            self.encoding,
            self.decimal == "," and "decimal comma",
            self.date_order and f"dates {_DATE_ORDERS[self.date_order]}",
        ]
        return ", ".join(part for part in parts if part)


@dataclass
class Schema:
    """`kinds` lists every column in order; target, weight and id columns have those as kinds."""

    task: str
    target: str
    label_type: str  # "str", "int", "float" or "bool"
    kinds: dict[str, str]
    dialect: Dialect
    weight: str | None = None
    id: str | None = None
    time: str | None = None
    sparse: bool = False  # whether rows may bring features that are not in `kinds`
    keep_case: bool = False
    guessed: list[str] = field(default_factory=list)  # of "target" and "task"
    spellings: dict[str, dict[str, str]] = field(default_factory=dict)  # by column, by lower case
    missing: list[str] | None = None  # the user's words for a missing value, in lower case
    dropped: list[str] = field(default_factory=list)  # ignored keys, with all that nests in them
    classes: list[Label] = field(default_factory=list)  # those seen, while the task is a guess
    few_labels: int | None = None  # how many the task was guessed from, if too few to trust
    may_be_quantity: bool = False  # whether the guessed classes count up like ratings
    # Whether cells are read as the first release read them, for the models that learned so: those
    # that it saved, and any that `sl.read` feeds.
    as_released: bool = True

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values. Safe while another thread reads ahead."""
        spellings = {name: known.copy() for name, known in self.spellings.copy().items()}
        return vars(self) | {
            "kinds": self.kinds.copy(),
            "dialect": asdict(self.dialect),
            "spellings": spellings,
            "classes": self.classes.copy(),
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Schema":
        try:
            fields = deepcopy(saved)
            return cls(dialect=Dialect(**fields.pop("dialect")), **fields)
        except (AttributeError, KeyError, TypeError) as error:
            raise InputError(f"the saved description of the input is damaged: {error}") from None

    def features(self) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in FEATURE_KINDS]

    def quantities(self) -> set[str]:
        """The columns whose cells are all numbers."""
        names = {name for name, kind in self.kinds.items() if kind in ("number", "weight")}
        return names | {self.target} if self.label_type in ("int", "float") else names

    def describe(self) -> list[str]:
        """The decisions, in a few plain lines."""
        target_hint = " (the last column; --target picks another)" * ("target" in self.guessed)
        basis = f"only {self.few_labels} row(s)" if self.few_labels else "the labels"
        task_hint = f" (from {basis}; --task overrules)" * ("task" in self.guessed)
        lines = [
            f"Format: {self.dialect.describe()}",
            f"Target: {self.target}{target_hint}",
            f"Task: {self.task}{task_hint}",
        ]
        if self.may_be_quantity and "task" in self.guessed:
            lines.append("These labels could be a quantity; if they are, give --task regression")
        roles = {"Weight": self.weight, "Id": self.id, "Time": self.time}
        lines += [f"{title}: {name}" for title, name in roles.items() if name]
        for kind, title in _KIND_TITLES.items():
            if names := [name for name in self.kinds if self.kinds[name] == kind]:
                lines.append(f"{title}: {listing(names)}")
        if self.dropped:
            lines.append(f"Ignored wherever they appear: {listing(self.dropped)}")
        if self.sparse:
            lines.append("Other features: taken by name as they appear")
        return [printable(line) for line in lines]


def listing(names: Sequence[str], limit: int = 8, width: int = 40) -> str:
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(name[:width] for name in names[:limit]) + more


def column_meant(wanted: str | int, columns: Iterable[str], where: str) -> str:
    """The column that an option means, by name or position."""
    names, text = list(columns), str(wanted)
    if found := Names(names).find(text):
        return found
    if text.isdecimal() and 1 <= int(text) <= len(names):
        return names[int(text) - 1]
    match = Names(names).nearest(text)
    hint = f"did you mean {quote(match)}?" if match else f"it has {listing(names)}"
    raise InputError(f"{where} has no column {quote(text)}; {hint}")
