"""The requests that a live run has taken since its checkpoint, in an SQLite file beside that."""

import errno
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_SET_UP = (
    "PRAGMA page_size = 1024",  # a commit writes a whole page
    "PRAGMA locking_mode = EXCLUSIVE",  # which spares each entry the taking of locks
    "PRAGMA journal_mode = WAL",
    "PRAGMA synchronous = NORMAL",  # a commit waits for the operating system, but not for the disk
    """CREATE TABLE IF NOT EXISTS entries (
        number INTEGER PRIMARY KEY, time REAL NOT NULL, action TEXT NOT NULL, body BLOB NOT NULL
    )""",
)


class Mark(NamedTuple):
    """How much of which journal a checkpoint holds."""

    owner: int  # drawn at random when the run began
    last: int  # the number of the last entry


class Journal:
    """An entry outlives the process once `append` returns, and the machine once `sync` does.

    Use it from one thread at a time. Its faults are OSErrors.
    """

    def __init__(self, checkpoint: str, mark: Mark) -> None:
        self.path, (self._owner, self._last) = journal_path(checkpoint), mark
        self._is_synced = True
        try:
            self._db = sqlite3.connect(self.path, 0, isolation_level=None, check_same_thread=False)
        except sqlite3.Error as error:
            raise self._fault(error) from None
        try:
            for statement in _SET_UP:
                self._execute(statement)
            if (owner := self._execute("PRAGMA user_version").fetchone()[0]) == 0:
                self._execute(f"PRAGMA user_version = {mark.owner:d}")
            elif owner != mark.owner:
                raise self._stranger()
        except BaseException:
            self.close()
            raise

    @property
    def mark(self) -> Mark:
        return Mark(self._owner, self._last)

    def replay(self) -> Iterator[tuple[float, str, bytes]]:
        """The entries after the `mark`, which follows them."""
        query = "SELECT number, time, action, body FROM entries WHERE number > ? ORDER BY number"
        try:
            for number, time, action, body in self._execute(query, self._last):
                if number != self._last + 1:
                    raise self._stranger()
                self._last = number
                yield time, action, body
        except sqlite3.Error as error:
            raise self._fault(error) from None

    def append(self, time: float, action: str, body: bytes) -> None:
        insert = "INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?)"
        self._execute(insert, self._last + 1, time, action, body)
        self._last, self._is_synced = self._last + 1, False

    def sync(self) -> None:
        if not self._is_synced:
            self._execute("PRAGMA wal_checkpoint")
            self._is_synced = True

    def forget(self, saved: Mark) -> None:
        """Drop the entries that are now in the checkpoint."""
        self._execute("DELETE FROM entries WHERE number <= ?", saved.last)

    def close(self) -> None:
        self._db.close()

    def _execute(self, statement: str, *values: object) -> sqlite3.Cursor:
        try:
            return self._db.execute(statement, values)
        except sqlite3.Error as error:
            raise self._fault(error) from None

    def _fault(self, error: sqlite3.Error) -> OSError:
        return OSError(errno.EIO, str(error), str(self.path))

    def _stranger(self) -> ValueError:
        return ValueError(
            f"{self.path} does not go on from the checkpoint beside it; restore the checkpoint "
            "that it belongs to, or delete it and lose the labels that it holds"
        )


def journal_path(checkpoint: str) -> Path:
    return Path(f"{Path(checkpoint).resolve()}.journal")


def remove_journal(checkpoint: str) -> None:
    for suffix in "-wal", "":
        Path(f"{journal_path(checkpoint)}{suffix}").unlink(missing_ok=True)
