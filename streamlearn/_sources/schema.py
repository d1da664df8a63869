"""Every decision about how to read a stream, in a form that is saved with the model."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from typing import Any

from .._text import printable
from .options import InputError, quote

Label = str | int | float | bool

SPARSE = "*"  # the map column that holds the features which have no column of their own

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
    by_position: bool = False  # whether Vowpal Wabbit's nameless values are told apart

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
    as_released: bool = True  # whether it was decided as the release did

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
        used = ("number", "category", "date", "text", "empty")
        return [name for name, kind in self.kinds.items() if kind in used]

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


def folded(name: str) -> str:
    """What is left of a name when letter case and spacing do not count."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def nested_in(keys: Iterable[str]) -> str:
    """A pattern for these keys and what is spread out of them, such as `user.age` of `user`."""
    return rf"(?i)^(?:{'|'.join(map(re.escape, keys))})(?:$|[.=^])"


class Names:
    """Finds a column by its exact name, or else by the only name that folds alike."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact = dict.fromkeys(names)
        self._folded: dict[str, str | None] = {}
        for name in self._exact:
            key = folded(name)
            self._folded[key] = None if key in self._folded else name

    def find(self, name: str) -> str | None:
        return name if name in self._exact else self._folded.get(folded(name))

    def nearest(self, name: str, likeness: float = 0.6) -> str | None:
        near = difflib.get_close_matches(folded(name), self._folded, 1, likeness)
        return self._folded[near[0]] if near else None

    def require(self, wanted: str | int, where: str) -> str:
        """The column that an option means, by name or position."""
        names, text = list(self._exact), str(wanted)
        if found := self.find(text):
            return found
        if text.isdecimal() and 1 <= int(text) <= len(names):
            return names[int(text) - 1]
        match = self.nearest(text)
        hint = f"did you mean {quote(match)}?" if match else f"it has {listing(names)}"
        raise InputError(f"{where} has no column {quote(text)}; {hint}")

    def translate(self, names: Sequence[str]) -> dict[str, str]:
        """A file's names to ours, one to one."""
        ours = {name: name for name in names if name in self._exact}
        taken = set(ours)
        for name in names:
            if (found := self.find(name)) and found not in taken:
                ours[name] = found
                taken.add(found)
        return ours
