"""The names of columns: which of them are alike, and those of nested values."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

SPARSE = "*"  # the map column that holds the features which have no column of their own
NESTED = (dict, list, tuple, np.ndarray)


def folded(name: str) -> str:
    """What is left of a name when letter case and spacing do not count."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def nested_in(keys: Iterable[str]) -> str:
    """A pattern for these keys and what is spread out of them, such as `user.age` of `user`."""
    return rf"(?i)^(?:{'|'.join(map(re.escape, keys))})(?:$|[.=^])"


def flatten(value: Any, name: str = "") -> Iterator[tuple[str, object]]:
    """Nested values as `outer.inner` and `list.0`; a list of strings as `list=string`."""
    prefix = f"{name}." if name else ""
    if isinstance(value, dict):
        for key, inner in value.items():
            if isinstance(inner, NESTED):
                yield from flatten(inner, f"{prefix}{key}")
            else:
                yield f"{prefix}{key}", inner
    elif all(isinstance(inner, str) for inner in value):
        yield from ((f"{name}={inner}", count) for inner, count in Counter(value).items())
    elif all(type(inner) is tuple and len(inner) == 2 for inner in value):  # how Arrow gives a map
        yield from flatten(dict(value), name)
    else:
        yield from flatten(dict(enumerate(value)), name)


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

    def translate(self, names: Sequence[str]) -> dict[str, str]:
        """A file's names to ours, one to one."""
        ours = {name: name for name in names if name in self._exact}
        taken = set(ours)
        for name in names:
            if (found := self.find(name)) and found not in taken:
                ours[name] = found
                taken.add(found)
        return ours
