"""Which rows wait for a label, and when each is learned."""

import itertools
import math
import warnings
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from ... import _checks
from ..._storage import trees
from ..._storage.trees import LABEL, NUMBER, Tree

MAX_WAITING = 100_000
COUNTED = ("matched", "unmatched", "defaulted", "dropped")


@dataclass(frozen=True)
class Rules:
    """The arguments of `LateLabels`. Without a wait, a row is learned when its label comes."""

    wait_rows: int | None = None
    wait_seconds: float | None = None
    default_label: Any = None
    max_waiting: int = MAX_WAITING

    def __post_init__(self) -> None:
        _checks.whole("max_waiting", self.max_waiting, least=1)
        _checks.positive("wait_seconds", self.wait_seconds, or_none=True)
        if self.wait_rows is not None:
            _checks.whole("wait_rows", self.wait_rows, least=1)
            if self.wait_seconds is not None:
                raise ValueError("give wait_rows or wait_seconds, not both")
            if self.wait_rows >= self.max_waiting:
                raise ValueError(f"a wait of {self.wait_rows:,} rows needs a larger max_waiting")
        if self.default_label is not None and self.wait is None:
            raise ValueError("default_label needs wait_rows or wait_seconds")

    @property
    def wait(self) -> float | None:
        """The wait, in the clock's unit."""
        return self.wait_rows or self.wait_seconds

    def waits_like(self, other: "Rules") -> bool:
        """Whether the two differ only in `max_waiting`."""
        ours = self.wait_rows, self.wait_seconds, self.default_label
        return ours == (other.wait_rows, other.wait_seconds, other.default_label)

    def to_tree(self) -> Tree:
        return {
            "wait_rows": self.wait_rows,
            "wait_seconds": self.wait_seconds,
            "default_label": self.default_label,
            "max_waiting": self.max_waiting,
        }

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        return cls(
            wait_rows=tree["wait_rows"],
            wait_seconds=tree["wait_seconds"],
            default_label=trees.field(tree, "default_label", LABEL | None),
            max_waiting=tree["max_waiting"],
        )


@dataclass(slots=True, eq=False)
class HeldRow:
    """A predicted row. `Waiting` never looks into `x`, `prediction` or `interval`."""

    id: Any
    x: Any
    weight: float
    label: Any = None
    prediction: Any = None
    since: float = 0.0  # the clock when it came
    interval: tuple[float, float] | None = None  # that was served with the prediction


class Waiting:
    """The rows that are held, and a clock that counts rows or seconds.

    When a row or a label comes, call `advance`, learn and `release` the rows that are `due`, and
    then call `admit` or `label`. A label can make its own row due.

    An interrupt between any two lines leaves a valid state. A row is held until it is released, so
    one that was not learned is due again; and changes that belong together are one assignment.
    """

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.rows: OrderedDict[HeldRow, bool] = OrderedDict()  # a set, oldest first
        self._latest: dict[Any, HeldRow] = {}  # for each id, the row that a label would go to
        self._last_labelled: HeldRow | None = None
        self._clock = -math.inf if rules.wait_seconds else 0.0
        self._counts = dict.fromkeys(COUNTED, 0)
        self._has_warned = False

    def counts(self) -> dict[str, int]:
        return {"waiting": len(self.rows), **self._counts}

    def expects(self, id: Any) -> bool:
        """Whether a label for this id would find a row."""
        return id in self._latest and self._latest[id].label is None

    def row_for(self, id: Any) -> HeldRow | None:
        """The row that a label for this id would find."""
        return self._latest[id] if self.expects(id) else None

    def has_due_by(self, time: float) -> bool:
        """Whether a wait in seconds will have ended by this time."""
        wait, oldest = self.rules.wait_seconds, next(iter(self.rows), None)
        return bool(wait and oldest and time - oldest.since > wait)

    def advance(self, time: float | None) -> None:
        """Move a clock that counts seconds on to this time. It never goes back."""
        if self.rules.wait_seconds is None or time is None or time <= self._clock:
            return
        if self._clock == -math.inf:  # rows that came before any time was known
            for row in self.rows:
                row.since = time
        self._clock = time

    def due(self, *, before_row: bool = False) -> Iterator[HeldRow]:
        """The rows to learn now, oldest first. Release each before asking for the next.

        With `before_row`, the row that is about to be admitted counts towards the waits.
        """
        wait = self.rules.wait
        if wait is None:
            if self._last_labelled and self._last_labelled in self.rows:
                yield self._last_labelled
            return
        clock = self._clock_at_next_row() if before_row else self._clock
        while self.rows and clock - (row := next(iter(self.rows))).since > wait:
            if row.label is None and (default := self.rules.default_label) is not None:
                row.label, self._counts["defaulted"] = default, self._counts["defaulted"] + 1
            if row.label is None:
                self._drop(row)
            else:
                yield row

    def release(self, row: HeldRow) -> bool:
        """Stop holding a row. Returns whether it was held."""
        if self._latest.get(row.id) is row:
            del self._latest[row.id]
        return self.rows.pop(row, False)

    def admit(self, row: HeldRow) -> None:
        """Hold a row, if there is room for it and it can get a label."""
        clock, is_full = self._clock_at_next_row(), len(self.rows) == self.rules.max_waiting
        if row.id is None and row.label is None:
            self._clock = clock
            return
        if self.rules.wait is None:
            if row.id in self._latest:
                self._drop(self._latest[row.id])
            elif is_full:
                self._drop(next(iter(self.rows)))
        elif is_full:
            # Cutting a wait short would favour the default label. Turning a row away does not.
            self._latest.pop(row.id, None)
            self._clock, self._counts["dropped"] = clock, self._counts["dropped"] + 1
            self._warn()
            return
        row.since = clock
        self._clock, self.rows[row], self._latest[row.id] = clock, True, row

    def label(self, id: Any, label: Any) -> None:
        """Give the label to the latest row with this id, or count it as unmatched."""
        if not self.expects(id):
            self._counts["unmatched"] += 1
            return
        row, counts = self._latest[id], self._counts
        row.label, self._last_labelled, counts["matched"] = label, row, counts["matched"] + 1

    def to_tree(self) -> Tree:
        """All but the rules and the rows."""
        expected = [row.label is None and self._latest.get(row.id) is row for row in self.rows]
        return {"clock": self._clock, "counts": dict(self._counts), "expected": expected}

    @classmethod
    def from_tree(cls, tree: Tree, rules: Rules, rows: list[HeldRow]) -> Self:
        expected = trees.items(tree, "expected", bool)
        trees.require(len(expected) == len(rows), "its lists of waiting rows differ in length")
        trees.require(len(rows) <= rules.max_waiting, "it has more rows waiting than it allows")
        are_numbers = all(isinstance(n, NUMBER) for row in rows for n in (row.weight, row.since))
        trees.require(are_numbers, "a waiting row's weight or time is not a number")
        waiting = cls(rules)
        waiting.rows = OrderedDict.fromkeys(rows, True)
        waiting._latest = {row.id: row for row in itertools.compress(rows, expected)}
        waiting._last_labelled = next((row for row in rows if row.label is not None), None)
        waiting._clock = trees.field(tree, "clock", NUMBER)
        waiting._counts = {name: trees.field(tree["counts"], name, int) for name in COUNTED}
        return waiting

    def _clock_at_next_row(self) -> float:
        return self._clock + 1 if self.rules.wait_rows else self._clock

    def _drop(self, row: HeldRow) -> None:
        self._counts["dropped"] += self.release(row)

    def _warn(self) -> None:
        if not self._has_warned:
            self._has_warned = True
            warnings.warn(
                f"{len(self.rows):,} rows are waiting for labels, which is the most allowed; "
                "new rows are only predicted until there is room",
                stacklevel=4,
            )
