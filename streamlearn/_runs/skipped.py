"""The malformed rows that were left out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from .._storage import trees
from .._storage.trees import Tree
from .._text import count
from .listener import Listener

MOST_LISTED = 100


@dataclass
class Skipped:
    total: int = 0
    listed: list[str] = field(default_factory=list)  # what was wrong with the first ones

    def add(self, problems: Sequence[object], listener: Listener) -> None:
        self.total += len(problems)
        self._list(problems, listener)

    def merge(self, other: "Skipped", listener: Listener) -> None:
        self.total += other.total
        self._list(other.listed, listener)

    def describe(self) -> list[str]:
        some = f"; the first {MOST_LISTED} were listed" * (self.total > MOST_LISTED)
        return [f"Skipped {count(self.total, 'malformed row')}{some}."] if self.total else []

    def to_tree(self) -> Tree:
        return {"total": self.total, "listed": self.listed}

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        total, listed = trees.field(tree, "total", int), trees.items(tree, "listed", str)
        trees.require(len(listed) <= total and (bool(listed) or not total), "its skips disagree")
        return cls(total=total, listed=listed)

    def _list(self, problems: Sequence[object], listener: Listener) -> None:
        for problem in map(str, problems[: MOST_LISTED - len(self.listed)]):
            self.listed.append(problem)
            listener.skipped(problem)
