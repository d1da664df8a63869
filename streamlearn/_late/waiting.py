"""Which rows wait for a label, and when each is learned."""

import math
import warnings
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from .. import _checks

MAX_WAITING = 100_000


@dataclass(frozen=True)
class Rules:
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
        return self.wait_rows or self.wait_seconds


@dataclass(slots=True, eq=False)
class Held:
    """A predicted row. What `x` and `prediction` hold is the caller's business."""

    id: Any
    x: Any
    weight: float
    label: Any = None
    prediction: Any = None
    since: float = 0.0


class Waiting:
    """`admit` and `label` return the rows to learn now, oldest first."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.rows: OrderedDict[Held, None] = OrderedDict()
        self._unlabelled: dict[Any, Held] = {}  # the latest row of each id
        self._clock = -math.inf if rules.wait_seconds else 0.0
        self._counts = dict.fromkeys(["matched", "unmatched", "defaulted", "dropped"], 0)
        self._has_warned = False

    def counts(self) -> dict[str, int]:
        return {"waiting": len(self.rows), **self._counts}

    def expects(self, id: Any) -> bool:
        return id in self._unlabelled

    def admit(self, row: Held, time: float | None) -> list[Held]:
        """The rows returned are due before this one is predicted."""
        rules = self.rules
        due = self._advance(self._clock + 1 if rules.wait_rows else time)
        if row.id is None and row.label is None:  # no label can ever find it
            return due
        if rules.wait is None:
            if row.id in self._unlabelled:
                self._drop(self._unlabelled[row.id])
            elif len(self.rows) == rules.max_waiting:
                self._drop(next(iter(self.rows)))
        elif len(self.rows) == rules.max_waiting:
            # Cutting a wait short would favour the default label. Turning a row away does not.
            self._unlabelled.pop(row.id, None)
            self._counts["dropped"] += 1
            self._warn()
            return due
        row.since = self._clock
        self.rows[row] = None
        if row.label is None:
            self._unlabelled[row.id] = row
        return due

    def label(self, id: Any, label: Any, time: float | None) -> list[Held]:
        due = self._advance(time) if self.rules.wait_seconds else []
        row = self._unlabelled.pop(id, None)
        self._counts["matched" if row else "unmatched"] += 1
        if row:
            row.label = label
            if self.rules.wait is None:
                del self.rows[row]
                due.append(row)
        return due

    def to_tree(self) -> dict[str, Any]:
        """All but the rules and the rows."""
        expected = [self._unlabelled.get(row.id) is row for row in self.rows]
        return {"clock": self._clock, "counts": self._counts, "expected": expected}

    def restore(self, tree: dict[str, Any], rows: Iterable[Held]) -> None:
        self._clock, self._counts = tree["clock"], tree["counts"]
        self.rows = OrderedDict.fromkeys(rows)
        pairs = zip(self.rows, tree["expected"], strict=True)
        self._unlabelled = {row.id: row for row, is_expected in pairs if is_expected}

    def _advance(self, clock: float | None) -> list[Held]:
        """The clock never goes back."""
        wait, due = self.rules.wait, list[Held]()
        if wait is None or clock is None or clock <= self._clock:
            return due
        if self._clock == -math.inf:  # rows that came before any time was known
            for row in self.rows:
                row.since = clock
        self._clock = clock
        while self.rows and clock - (row := next(iter(self.rows))).since > wait:
            if row.label is None and self.rules.default_label is None:
                self._drop(row)
                continue
            self._remove(row)
            if row.label is None:
                row.label = self.rules.default_label
                self._counts["defaulted"] += 1
            due.append(row)
        return due

    def _drop(self, row: Held) -> None:
        self._remove(row)
        self._counts["dropped"] += 1

    def _remove(self, row: Held) -> None:
        del self.rows[row]
        if self._unlabelled.get(row.id) is row:
            del self._unlabelled[row.id]

    def _warn(self) -> None:
        if not self._has_warned:
            self._has_warned = True
            warnings.warn(
                f"{len(self.rows):,} rows are waiting for labels, which is the most allowed; "
                "new rows are only predicted until there is room",
                stacklevel=4,
            )
