"""The rows of the whole input in a random order, in bounded memory.

Each row draws a lot, which is a hash of the seed and its number, and the rows are sorted by lot. So
the order depends on nothing else, and the next lot is all that a checkpoint needs to know of it.

A shuffle covers the input as far as it went when the shuffle began. Rows that are added later get a
shuffle of their own, when a checkpoint is resumed.
"""

from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import replace
from itertools import zip_longest
from threading import Event
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .._core.maps.hashing import splitmix64
from .._encoding.outcomes import MOST_CLASSES
from .._sources import InputError, Reader, RowBatch
from .._sources.batch import Position, changed
from .external_sort import ExternalSort
from .late.waiting import MAX_WAITING
from .listener import Listener
from .position import START, is_amid_shuffle, reading_start
from .run import Run
from .skipped import Skipped

FEATURE = "x:"  # sets the features' columns apart from the others
ROLES = ("labels", "weights", "ids", "times", "rows", "keys")

Batches = Generator[RowBatch, None, None]


def lots(rows: NDArray[np.int64], seed: int) -> NDArray[np.uint64]:
    (key,) = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    return splitmix64(key, rows)


def in_random_order(batches: Iterable[RowBatch], seed: int, batch_rows: int) -> Batches:
    """Only the rows, for a pass that is never resumed."""
    with closing(ExternalSort("lot")) as sort:
        for batch in batches:
            sort.add(_as_table(batch, lots(batch.rows, seed)))
        for table in sort:
            for start in range(0, len(table), batch_rows):
                yield _as_batch(table[start : start + batch_rows], batch)


def shuffles(
    reader: Reader, run: Run, seed: int, batch_rows: int, listener: Listener, stop: Event
) -> Generator[tuple[set[Any], Batches], None, None]:
    """The classes and batches of the shuffle that the run is amid, if any, and then of the rest.

    The reader must be at the run's `reading_start`. Malformed rows go straight to `run.skipped`,
    and a batch ends at every multiple of `batch_rows`.
    """
    resumed = run.position if is_amid_shuffle(run.position) else None
    start = _plain(reading_start(run.position) or START)
    cut_at = resumed["shuffle"]["end"] if resumed else None
    with closing(reader.batches(cut_at, ahead=True)) as batches:
        for unfinished in [resumed, None] if resumed else [None]:
            with closing(_Shuffle(seed, start, unfinished)) as shuffle:
                with listener.one_pass():
                    for batch in batches:
                        listener.pass_on(reader.notes)
                        listener.progress(batch.position["rows"], batch.share_done)
                        if shuffle.add(batch):
                            break
                if stop.is_set():
                    return
                start = shuffle.finish_reading(run.skipped, listener)
                yield shuffle.classes, shuffle.batches(batch_rows, stop)


class _Shuffle:
    """The rows from `start` on. To resume, it reads them again and keeps those not yet given."""

    def __init__(self, seed: int, start: Position, resumed: Position | None) -> None:
        self._seed, self._start, self._resumed = seed, start, resumed
        self._next_lot: int = resumed["shuffle"]["next_lot"] if resumed else 0
        self._end, self._n_left = start, 0
        self._sort, self._skipped = ExternalSort("lot"), Skipped()
        self._blank: RowBatch | None = None
        self._unlabelled: set[str] = set()
        self.classes: set[Any] = set()

    def add(self, batch: RowBatch) -> bool:
        """Take in a batch, and return whether the shuffle can have no more."""
        self._refuse_late_labels(batch)
        self._skipped.add(batch.skipped, Listener())
        if not pa.types.is_floating(batch.labels.type) and len(self.classes) < MOST_CLASSES:
            self.classes.update(batch.labels.unique().drop_null().to_pylist())
        self._end = _plain(batch.position)
        self._blank = replace(batch.part(0, 0), skipped=[])
        table = _as_table(batch, drawn := lots(batch.rows, self._seed))
        if self._next_lot:
            table = table.filter(drawn >= self._next_lot)
        self._sort.add(table)
        self._n_left += len(table)
        return bool(self._resumed and self._end["rows"] >= self._resumed["shuffle"]["end"])

    def finish_reading(self, skipped: Skipped, listener: Listener) -> Position:
        """Returns the reader's position after the rows."""
        if self._resumed is None:
            skipped.merge(self._skipped, listener)
            return self._end
        for now, then in zip_longest(*map(_places, (self._end, self._resumed)), fillvalue=()):
            if now[1:] != then[1:]:
                raise changed((now or then)[0])
        return self._end

    def batches(self, batch_rows: int, stop: Event) -> Batches:
        """The first has no rows, and moves the position past the malformed ones."""
        if self._blank is None:
            return
        yield self._placed(self._blank)
        for table in self._sort:
            while len(table):
                if stop.is_set():
                    return
                size = batch_rows - (self._end["rows"] - self._n_left) % batch_rows
                part, table = table[:size], table[size:]
                self._n_left -= len(part)
                self._next_lot = part["lot"][-1].as_py() + 1
                yield self._placed(_as_batch(part, self._blank))

    def close(self) -> None:
        self._sort.close()

    def _placed(self, batch: RowBatch) -> RowBatch:
        first, end = self._start["rows"], self._end["rows"]
        shuffle = {"seed": self._seed, "start": self._start, "end": end, "next_lot": self._next_lot}
        position = self._end | {"rows": end - self._n_left, "shuffle": shuffle}
        done = position["rows"] - first
        return replace(batch, position=position, bytes_done=done, bytes_total=end - first)

    def _refuse_late_labels(self, batch: RowBatch) -> None:
        """Shuffled, a late label would be learned as a row of its own."""
        if batch.ids is None or not (self._unlabelled or batch.labels.null_count):
            return
        have_labels = batch.labels.is_valid().to_pylist()
        for row, id, has_label in zip(batch.rows, batch.ids.to_pylist(), have_labels, strict=True):
            if has_label and id in self._unlabelled:
                raise InputError(
                    f"row {row} is a late label for an earlier row, so the rows cannot be shuffled"
                )
            if not has_label and id is not None and len(self._unlabelled) < MAX_WAITING:
                self._unlabelled.add(id)


def _plain(position: Position) -> Position:
    """Only the counts and the marks. A last line without its end is shuffled like any other."""
    return {key: position[key] for key in START}


def _places(position: Position) -> list[tuple[Any, ...]]:
    """Each source's name, with how far it was read and the checksum of that."""
    return [(name, mark["offset"], mark["crc"]) for name, mark in position["sources"].items()]


def _as_table(batch: RowBatch, drawn: NDArray[np.uint64]) -> pa.Table:
    features = zip(batch.features.column_names, batch.features.columns, strict=True)
    roles = {role: column for role in ROLES if (column := getattr(batch, role)) is not None}
    return pa.table({"lot": drawn, **roles, **{FEATURE + name: cells for name, cells in features}})


def _as_batch(table: pa.Table, like: RowBatch) -> RowBatch:
    columns = dict(zip(table.column_names, table.columns, strict=True))
    features = {n.removeprefix(FEATURE): c for n, c in columns.items() if n.startswith(FEATURE)}
    roles: dict[str, Any] = dict.fromkeys(ROLES)
    roles |= {role: columns[role].combine_chunks() for role in ROLES if role in columns}
    roles["rows"] = roles["rows"].to_numpy()
    if (weights := roles["weights"]) is not None:  # some sources may have none
        roles["weights"] = weights.fill_null(1.0).to_numpy()
    return replace(like, features=pa.table(features), **roles)
