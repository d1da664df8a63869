"""The malformed rows that were left out."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from .console import count, say

MOST_LISTED = 100


@dataclass
class Skipped:
    total: int = 0
    listed: list[str] = field(default_factory=list)

    def add(self, problems: Sequence[object]) -> None:
        self.total += len(problems)
        for problem in problems[: MOST_LISTED - len(self.listed)]:
            self.listed.append(str(problem))
            say(f"Skipped {problem}")

    def describe(self) -> list[str]:
        some = f"; the first {MOST_LISTED} were listed" * (self.total > MOST_LISTED)
        return [f"Skipped {count(self.total, 'malformed row')}{some}."] if self.total else []
